//! Writes the files that plans ask for.

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use bstr::ByteSlice;
use clap::ValueEnum;

use crate::binary::{self, write};
use crate::config::STEP_OPTION;
use crate::error::{Error, IoContext, Result};
use crate::plan::dependencies::{with_names_escaped, with_phony_headers, with_relative_names};
use crate::plan::job::{Special, Step};
use crate::text::shown;
use crate::toolkit::Toolkit;
use crate::{store, whole_build};

/// Takes one step, and adds its standard output to `printed`.
pub(super) fn take(step: &Step, printed: &mut Vec<u8>) -> Result<()> {
    match step {
        Step::Write { path, contents } => store::write(path, contents),
        Step::Excerpt {
            from,
            start,
            length,
            to,
        } => {
            let mut part = vec![0; *length];
            let file = fs::File::open(from).cannot("read", from)?;
            std::os::unix::fs::FileExt::read_exact_at(&file, &mut part, *start as u64)
                .cannot("read", from)?;
            fs::write(to, part).cannot("write", to)
        }
        Step::Join { parts, to } => {
            let mut whole = Vec::new();
            // A compiler lists no dependencies for a source that it does not preprocess.
            for part in parts
                .iter()
                .filter(|part| parts.len() == 1 || part.exists())
            {
                whole.extend(fs::read(part).cannot("read", part)?);
            }
            match to {
                Some(to) => fs::write(to, whole).cannot("write", to)?,
                None => printed.extend(whole),
            }
            Ok(())
        }
        Step::Move { from, to } => fs::copy(from, to)
            .and_then(|_| fs::remove_file(from))
            .cannot("move", from),
        Step::Special(Special::PhonyHeaders, args) if args == &["-"] => {
            *printed = for_stored_headers(printed);
            Ok(())
        }
        Step::Link { target, path } => crate::store::link(target, path),
        Step::Special(kind, args) => special(*kind, args),
    }
}

/// `cudald --cudald-step KIND ARGS`, as a dry run's script calls it.
pub fn from_script(words: &[OsString]) -> Result<()> {
    let name = words.first().map(shown).unwrap_or_default();
    let kind = Special::from_str(&name, false)
        .map_err(|_| Error::Message(format!("{STEP_OPTION} has no step `{name}`")))?;
    special(kind, &words[1..])
}

fn write_copy(object: &OsString, copy: &OsString, changed: Option<Vec<u8>>) -> Result<()> {
    let changed = changed
        .ok_or(std::io::Error::other("it is not a sound object"))
        .cannot("read", object)?;
    store::write(Path::new(copy), &changed)
}

fn special(kind: Special, args: &[OsString]) -> Result<()> {
    match (kind, args) {
        (Special::HideRegistration, [object, copy]) => {
            let opened = binary::open_object(Path::new(object));
            let changed = opened.as_ref().and_then(write::with_private_registration);
            write_copy(object, copy, changed)
        }
        (Special::MakeCommon, [file, copy, names @ ..]) => {
            let names: Vec<_> = names.iter().map(|name| name.as_encoded_bytes()).collect();
            let bytes = fs::read(file).cannot("read", file)?;
            write_copy(file, copy, write::with_common_symbols(&bytes, &names))
        }
        (Special::EscapeDependencies, [file]) => edit(Path::new(file), with_names_escaped),
        (Special::PhonyHeaders, [file]) => edit(Path::new(file), for_stored_headers),
        (Special::Replace, [file, old, new]) if !old.is_empty() => edit(Path::new(file), |text| {
            text.replace(old.as_bytes(), new.as_bytes())
        }),
        (Special::LayOutToolkit, [nvcc, folder]) => {
            let toolkit = Toolkit::of_nvcc(Path::new(nvcc));
            let toolkit = toolkit.ok_or_else(|| {
                Error::Message(format!("{} is not the nvcc of a toolkit", shown(nvcc)))
            })?;
            whole_build::lay_out_toolkit(&toolkit, Path::new(folder))
        }
        _ => Err(Error::Message(format!(
            "{STEP_OPTION} got the wrong arguments"
        ))),
    }
}

/// Adapts the dependency listing of a compile that has read cudald's stored headers.
fn for_stored_headers(listing: &[u8]) -> Vec<u8> {
    let here = std::env::current_dir().unwrap_or_default();
    with_phony_headers(&with_relative_names(listing, &here))
}

/// Leaves alone a stream such as /dev/stdout, which cannot be read back.
fn edit(file: &Path, change: impl FnOnce(&[u8]) -> Vec<u8>) -> Result<()> {
    if !file.is_file() || file.starts_with("/dev") {
        return Ok(());
    }
    let text = fs::read(file).cannot("read", file)?;
    fs::write(file, change(&text)).cannot("write", file)
}
