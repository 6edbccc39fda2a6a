//! Unpacks a .whl file into a private folder, laid out as if pip had installed it.

use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Component, Path, PathBuf};

use tempfile::TempDir;
use zip::ZipArchive;

use super::Environment;
use crate::error::{IoContext, Result};
use crate::exec::signals;
use crate::paths::{entries, folder_of, resolved};
use crate::text::{file_name, os, shown};

/// torch's own wheel has about 12,000 files and 2 GiB.
const MOST_FILES: usize = 100_000;
const MOST_GIB: u64 = 8;

pub struct Unpacked {
    _folder: TempDir,
    /// Stands for the folder of packages.
    pub site: PathBuf,
    /// The names of the packages that it requires, in lower case and with hyphens.
    pub requires: Vec<String>,
}

impl Unpacked {
    /// They appear beside the wheel's own, as symlinks. No entry is ever written through those.
    pub fn add_packages_of(&self, environment: &Environment) -> Result<()> {
        let mut sites = environment.sites.iter();
        sites
            .try_for_each(|theirs| show_packages(theirs, &self.site))
            .cannot("write to", &self.site)
    }
}

pub fn unpack(wheel: &Path) -> Result<Unpacked> {
    signals::watch();
    let folder = tempfile::Builder::new()
        .prefix("cudald-")
        .permissions(fs::Permissions::from_mode(0o700))
        .tempdir()
        .cannot("create a folder in", std::env::temp_dir())?;
    let site = resolved(folder.path()).join("site-packages");
    let extracted = extract(wheel, &site);
    signals::check()?;
    extracted.cannot("check", wheel)?;
    let requires = requirements(&site);
    Ok(Unpacked {
        _folder: folder,
        site,
        requires,
    })
}

fn extract(wheel: &Path, site: &Path) -> io::Result<()> {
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
    fs::create_dir(site)?;
    for index in 0..archive.len() {
        signals::check().map_err(io::Error::other)?;
        let entry = archive.by_index(index)?;
        let name = Path::new(os(entry.name_raw()));
        let place = installed_place(name).ok_or_else(|| {
            io::Error::other(format!("its entry {} leads outside the wheel", shown(name)))
        })?;
        if entry.is_dir() {
            continue;
        }
        // Like pip, this makes a plain file of an entry that is a symlink.
        let (path, size) = (site.join(place), entry.size());
        fs::create_dir_all(folder_of(&path))?;
        // One byte more lets the reader reach the end, where it compares the checksum.
        let written = io::copy(&mut entry.take(size + 1), &mut File::create(path)?)?;
        if written != size {
            return Err(io::Error::other("an entry's size is not the stated one"));
        }
    }
    Ok(())
}

/// Where pip puts an entry, from the folder of packages. `None` for a name that leads outside.
fn installed_place(name: &Path) -> Option<PathBuf> {
    let mut parts = Vec::new();
    for part in name.components() {
        match part {
            Component::Normal(part) => parts.push(part),
            Component::CurDir => {}
            _ => return None,
        }
    }
    let is_moved = matches!(parts[..], [data, scheme, _, ..]
        if data.as_encoded_bytes().ends_with(b".data")
            && (scheme == "platlib" || scheme == "purelib"));
    let skipped = if is_moved { 2 } else { 0 };
    Some(parts[skipped..].iter().collect())
}

fn requirements(site: &Path) -> Vec<String> {
    const MOST_BYTES: u64 = 1 << 20;
    let mut records = entries(site).into_iter();
    let record = records.find(|path| file_name(path).ends_with(b".dist-info"));
    let mut metadata = Vec::new();
    if let Some(Ok(file)) = record.map(|record| File::open(record.join("METADATA"))) {
        let _ = file.take(MOST_BYTES).read_to_end(&mut metadata);
    }
    let name_of = |line: &str| {
        let is_in_name = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
        let requirement = line.strip_prefix("Requires-Dist:")?.trim();
        let name = requirement.split(|c| !is_in_name(c)).next()?;
        Some(name.to_lowercase().replace(['_', '.'], "-"))
    };
    let metadata = String::from_utf8_lossy(&metadata);
    let always = metadata.lines().filter(|line| !line.contains("extra =="));
    always.filter_map(name_of).collect()
}

/// The wheel replaces a package of the same name, but shares the namespace `nvidia`.
fn show_packages(theirs: &Path, site: &Path) -> io::Result<()> {
    for package in entries(theirs) {
        let place = site.join(os(file_name(&package)));
        match place.symlink_metadata() {
            Err(_) => symlink(&package, place)?,
            Ok(present) if present.is_dir() && place.ends_with("nvidia") => {
                show_packages(&package, &place)?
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
            ("pkg/a.so", Some("pkg/a.so")),
            ("./pkg//a.so", Some("pkg/a.so")),
            ("p-1.data/platlib/pkg/a.so", Some("pkg/a.so")),
            ("p-1.data/scripts/tool", Some("p-1.data/scripts/tool")),
            ("pkg/../../a.so", None),
            ("/pkg/a.so", None),
        ];
        for (name, place) in cases {
            assert_eq!(installed_place(Path::new(name)), place.map(PathBuf::from));
        }
    }
}
