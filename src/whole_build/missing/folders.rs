//! Recognises the folders of toolkits that are not on this machine, and maps them to the view.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use crate::paths::list_from_variable;
use crate::text::{file_name, shown};

/// Builds look in this folder when they are told nothing.
pub const USUAL_FOLDER: &str = "/usr/local/cuda";

/// A toolkit's folder has these subfolders.
const PARTS: [&str; 6] = ["bin", "include", "lib", "lib64", "nvvm", "targets"];

/// Returns the mappings that the makes above this process have set up, as pairs of a missing path
/// and its replacement.
pub fn inherited() -> Vec<(PathBuf, PathBuf)> {
    let paths = list_from_variable(crate::variables::MAPPINGS);
    let (pairs, _) = paths.as_chunks();
    pairs.iter().cloned().map(|[from, to]| (from, to)).collect()
}

/// Returns the value of `variables::MAPPINGS` with `missing` added. Each of those is a toolkit's
/// folder or an nvcc. `outputs` are the build's own folders that only look like toolkits. Each is
/// mapped to itself, so that no later step takes it for a toolkit.
pub fn variable_with(missing: &[PathBuf], outputs: &[PathBuf], view: &Path) -> OsString {
    let to_itself = |path: &PathBuf| (path.clone(), path.clone());
    let to_view = |path: &PathBuf| match path.ends_with("nvcc") {
        true => (path.clone(), view.join("bin/nvcc")),
        false => (path.clone(), view.to_owned()),
    };
    let all = outputs.iter().map(to_itself).chain(inherited());
    let mut mappings: Vec<(PathBuf, PathBuf)> = Vec::new();
    for (from, to) in all.chain(missing.iter().map(to_view)) {
        let can_be_listed = std::env::join_paths([&from]).is_ok();
        if can_be_listed && !mappings.iter().any(|(known, _)| from.starts_with(known)) {
            mappings.push((from, to));
        }
    }
    let paths = mappings.iter().flat_map(|(from, to)| [from, to]);
    std::env::join_paths(paths).unwrap_or_default()
}

pub fn note_for(missing: impl AsRef<OsStr>) -> String {
    format!(
        "{} does not exist; using this machine's CUDA toolkit",
        shown(missing)
    )
}

/// Returns the path that the note about a missing nvcc names. That is the toolkit's folder if the
/// whole folder is missing.
pub fn missing_part_of(nvcc: &Path) -> PathBuf {
    let root = root_of(nvcc);
    if root.exists() { nvcc.into() } else { root }
}

/// Returns the toolkit's folder for a path that is known to be that folder or to lie in it.
pub fn root_of(path: &Path) -> PathBuf {
    let is_part = |folder: &&Path| PARTS.iter().any(|part| folder.ends_with(part));
    let root = root_by_name(path).or_else(|| path.ancestors().take(2).find(is_part)?.parent());
    root.unwrap_or(path).components().collect()
}

/// Returns the folder in `path` whose name can only be a toolkit's, such as /usr/local/cuda,
/// /opt/cuda-5.0 or /apps/CUDA/8.0.61. A folder that is just called cuda counts only in the usual
/// places, because any project may have one.
pub fn root_by_name(path: &Path) -> Option<&Path> {
    if !path.is_absolute() {
        return None;
    }
    let is_root = |folder: &&Path| {
        let parent = folder.parent().unwrap_or(folder);
        let is_in_usual_place = ["/usr/local", "/opt", "/usr/lib", "/opt/nvidia"]
            .iter()
            .any(|usual| parent == Path::new(usual));
        match after_cuda(folder) {
            Some(rest) => is_version(&rest) || (rest.is_empty() && is_in_usual_place),
            None => {
                is_version(&lowercase_name(folder)) && after_cuda(parent).as_deref() == Some("")
            }
        }
    };
    path.ancestors().find(is_root)
}

fn lowercase_name(path: &Path) -> String {
    String::from_utf8_lossy(file_name(path)).to_lowercase()
}

/// Returns what follows `cuda` or `cuda-toolkit` in a folder's name.
fn after_cuda(folder: &Path) -> Option<String> {
    let name = lowercase_name(folder).replace(['-', '_'], "");
    let rest = name.trim_start_matches("nvidia").strip_prefix("cuda")?;
    Some(rest.trim_start_matches("toolkit").to_owned())
}

fn is_version(text: &str) -> bool {
    let digits = text.trim_start_matches('v');
    digits.starts_with(|c: char| c.is_ascii_digit())
        && digits.chars().all(|c| c.is_ascii_digit() || c == '.')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_toolkit_is_known_by_its_name() {
        for (path, root) in [
            ("/usr/local/cuda/lib64/stubs", Some("/usr/local/cuda")),
            ("/opt/cuda-5.0/", Some("/opt/cuda-5.0")),
            ("/opt/cuda/4.2/include", Some("/opt/cuda/4.2")),
            (
                "/Developer/NVIDIA/CUDA-7.5/bin",
                Some("/Developer/NVIDIA/CUDA-7.5"),
            ),
            (
                "/sw/cudatoolkit/v8.0.61/lib64",
                Some("/sw/cudatoolkit/v8.0.61"),
            ),
            (
                "/usr/lib/nvidia-cuda-toolkit/bin",
                Some("/usr/lib/nvidia-cuda-toolkit"),
            ),
            ("/home/a/project/build/cuda/lib", None),
            ("/usr/local/include/cuda", None),
            ("/opt/cuda-fft-1.0/lib", None),
            ("cuda-5.0/lib64", None),
        ] {
            assert_eq!(root_by_name(Path::new(path)), root.map(Path::new), "{path}");
        }
    }

    #[test]
    fn a_part_of_a_toolkit_is_not_its_root() {
        for path in [
            "/gpu/kit",
            "/gpu/kit/",
            "/gpu/kit/lib64",
            "/gpu/kit/bin/nvcc",
        ] {
            assert_eq!(root_of(Path::new(path)).as_os_str(), "/gpu/kit", "{path}");
        }
    }
}
