//! Unpacks a .whl file into a private folder, laid out as if pip had installed it.

use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Component, Path, PathBuf};

use tempfile::TempDir;
use zip::ZipArchive;

use super::{Environment, Requirements, USUAL_PYTHON, site_of};
use crate::error::{IoContext, Result};
use crate::exec::signals;
use crate::paths::{entries, folder_of, resolved};
use crate::text::{file_name, os, shown};

/// torch's own wheel has about 12,000 files and 2 GiB.
const MOST_FILES: usize = 100_000;
const MOST_GIB: u64 = 8;

pub struct Unpacked {
    _folder: TempDir,
    /// The folder that stands for the root of the environment.
    pub prefix: PathBuf,
    site: PathBuf,
    /// The wheel's own folder NAME.data, whose files pip moves elsewhere.
    data: PathBuf,
    pub requires: Requirements,
}

impl Unpacked {
    /// Adds the environment's packages beside the wheel's own, as symlinks. No entry of the wheel
    /// is ever written through them.
    pub fn add_packages_of(&self, environment: &Environment) -> Result<()> {
        let sites = environment.sites.iter();
        for theirs in sites.filter(|folder| site_of(folder) == Some(folder)) {
            show_entries(theirs, &self.site).cannot("write to", &self.site)?;
            // Packages such as mkl install their libraries there.
            let (theirs, own) = (folder_of(folder_of(theirs)), self.prefix.join("lib"));
            if theirs.ends_with("lib") {
                show_entries(theirs, &own).cannot("write to", &own)?;
            }
        }
        Ok(())
    }

    /// Replaces the temporary folders in `text` with the matching places in `wheel`.
    pub fn in_terms_of(&self, wheel: &Path, text: &str) -> String {
        let data = wheel.join(&self.data);
        text.replace(&shown(&self.site), &shown(wheel))
            .replace(
                &shown(self.prefix.join("bin/")),
                &shown(data.join("scripts/")),
            )
            .replace(&shown(&self.prefix), &shown(data.join("data")))
    }
}

pub fn unpack(wheel: &Path, environment: Option<&Environment>) -> Result<Unpacked> {
    signals::watch();
    let folder = tempfile::Builder::new()
        .prefix("cudald-")
        .permissions(fs::Permissions::from_mode(0o700))
        .tempdir()
        .cannot("create a folder in", std::env::temp_dir())?;
    let users = environment.and_then(Environment::python_version);
    let python = python_of(wheel).unwrap_or_else(|| users.unwrap_or(USUAL_PYTHON).into());
    let packages = PathBuf::from(format!("lib/python{python}/site-packages"));
    let prefix = resolved(folder.path()).join("prefix");
    let extracted = extract(wheel, &prefix, &packages);
    signals::check()?;
    let site = prefix.join(packages);
    Ok(Unpacked {
        _folder: folder,
        data: extracted.cannot("check", wheel)?,
        requires: Requirements::parse(&metadata(&site), &python, None),
        prefix,
        site,
    })
}

/// Returns 3.11 for NAME-VERSION-cp311-cp311-PLATFORM.whl. A wheel for `abi3` or `none` suits any
/// Python, and gives `None`.
fn python_of(wheel: &Path) -> Option<String> {
    let abi = wheel.file_name()?.to_str()?.rsplit('-').nth(1)?;
    let minor = abi
        .strip_prefix("cp3")?
        .trim_end_matches(char::is_alphabetic);
    Some(format!("3.{}", minor.parse::<u32>().ok()?))
}

/// Unpacks the wheel, and returns the name of its folder NAME.data. The name is empty if there is
/// no such folder.
fn extract(wheel: &Path, prefix: &Path, packages: &Path) -> io::Result<PathBuf> {
    if !wheel.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut archive = ZipArchive::new(BufReader::new(File::open(wheel)?))?;
    if archive.len() > MOST_FILES {
        return Err(io::Error::other(format!(
            "it holds more than {MOST_FILES} files"
        )));
    }
    let mut total: u64 = 0;
    for index in 0..archive.len() {
        total = total.saturating_add(archive.by_index_raw(index)?.size());
    }
    if total > MOST_GIB << 30 {
        return Err(io::Error::other(format!(
            "it unpacks to more than {MOST_GIB} GiB"
        )));
    }
    fs::create_dir_all(prefix.join(packages))?;
    let mut data = PathBuf::new();
    for index in 0..archive.len() {
        signals::check().map_err(io::Error::other)?;
        let entry = archive.by_index(index)?;
        let name = Path::new(os(entry.name_raw()));
        let place = installed_place(name, packages).ok_or_else(|| {
            io::Error::other(format!("its entry {} leads outside the wheel", shown(name)))
        })?;
        if entry.is_dir() {
            continue;
        }
        if !place.starts_with(packages) {
            data = name.iter().take(1).collect();
        }
        // Like pip, this makes a plain file of an entry that is a symlink.
        let (path, size) = (prefix.join(place), entry.size());
        fs::create_dir_all(folder_of(&path))?;
        // One byte more lets the reader reach the end, where it compares the checksum.
        let written = io::copy(&mut entry.take(size + 1), &mut File::create(path)?)?;
        if written != size {
            return Err(io::Error::other("an entry's size is not the stated one"));
        }
    }
    Ok(data)
}

/// Returns where pip puts an entry, relative to the prefix, or `None` if the name leads outside.
fn installed_place(name: &Path, packages: &Path) -> Option<PathBuf> {
    let mut parts = Vec::new();
    for part in name.components() {
        match part {
            Component::Normal(part) => parts.push(part),
            Component::CurDir => {}
            _ => return None,
        }
    }
    let scheme = match parts[..] {
        [data, scheme, _, ..] if data.as_encoded_bytes().ends_with(b".data") => scheme.to_str(),
        _ => None,
    };
    let (folder, skipped) = match scheme {
        Some("platlib" | "purelib") => (packages, 2),
        Some("scripts") => (Path::new("bin"), 2),
        Some("data") => (Path::new(""), 2),
        _ => (packages, 0),
    };
    Some(
        folder
            .iter()
            .chain(parts.into_iter().skip(skipped))
            .collect(),
    )
}

fn metadata(site: &Path) -> String {
    const MOST_BYTES: u64 = 1 << 20;
    let mut records = entries(site).into_iter();
    let record = records.find(|path| file_name(path).ends_with(b".dist-info"));
    let mut metadata = Vec::new();
    if let Some(Ok(file)) = record.map(|record| File::open(record.join("METADATA"))) {
        let _ = file.take(MOST_BYTES).read_to_end(&mut metadata);
    }
    String::from_utf8_lossy(&metadata).into_owned()
}

/// The wheel replaces a package of the same name, but shares the namespace `nvidia`.
fn show_entries(theirs: &Path, site: &Path) -> io::Result<()> {
    for package in entries(theirs) {
        let place = site.join(os(file_name(&package)));
        match place.symlink_metadata() {
            // This folder holds the packages of another version of Python.
            _ if file_name(&place).starts_with(b"python3.") => {}
            Err(_) => symlink(&package, place)?,
            Ok(present) if present.is_dir() && place.ends_with("nvidia") => {
                show_entries(&package, &place)?
            }
            Ok(_) => {}
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_go_where_pip_puts_them_or_nowhere() {
        let cases = [
            ("pkg/a.so", Some("site/pkg/a.so")),
            ("./pkg//a.so", Some("site/pkg/a.so")),
            ("p-1.data/platlib/pkg/a.so", Some("site/pkg/a.so")),
            ("p-1.data/scripts/tool", Some("bin/tool")),
            ("p-1.data/data/lib/a.so", Some("lib/a.so")),
            ("p-1.data/data/../../../a.so", None),
            ("pkg/../../a.so", None),
            ("/pkg/a.so", None),
        ];
        for (name, place) in cases {
            assert_eq!(
                installed_place(Path::new(name), Path::new("site")),
                place.map(PathBuf::from)
            );
        }
    }
}
