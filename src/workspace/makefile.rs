//! Reads just enough of a Makefile to see the toolkit paths that it sets. Nothing in it is run.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::ROOT_VARIABLES;
use crate::paths::same_file;
use crate::text::{joined, os};
use crate::toolkit::REAL_NVCC_IN_VIEW;

const MOST_FILES: usize = 200;
const LONGEST_VALUE: usize = 4096;

fn with_dollars_doubled(text: &OsStr) -> OsString {
    text.as_bytes()
        .split(|&byte| byte == b'$')
        .map(os)
        .collect::<Vec<_>>()
        .join(OsStr::new("$$"))
}

fn architectures_in(line: &str) -> impl Iterator<Item = u32> {
    line.split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        .filter_map(|word| {
            word.strip_prefix("sm_")
                .or(word.strip_prefix("compute_"))?
                .parse()
                .ok()
        })
}

/// A path in the Makefile, and the value for make's command line that takes its place.
pub struct Override {
    pub path: String,
    pub value: OsString,
}

pub struct Scan<'a> {
    /// Where make runs.
    folder: &'a Path,
    /// The view, if it has a toolkit.
    toolkit: Option<&'a Path>,
    /// Set on make's command line, which beats the Makefile.
    given: BTreeMap<String, String>,
    /// `None` for a value that only make can work out.
    values: BTreeMap<String, Option<String>>,
    /// `None` once any assignment gives a value that may work.
    overrides: BTreeMap<String, Option<Override>>,
    files: Vec<PathBuf>,
    pub has_cu_suffix_rule: bool,
    pub is_from_cmake: bool,
    /// The lowest `sm_NN` or `compute_NN` outside comments.
    pub oldest_architecture: Option<u32>,
    /// Whether a variable leads to the toolkit behind the view, whose nvcc is not cudald.
    pub bypasses_view: bool,
    /// Whether to override such variables too.
    pub redirects_to_view: bool,
}

impl<'a> Scan<'a> {
    pub fn new(
        folder: &'a Path,
        toolkit: Option<&'a Path>,
        given: BTreeMap<String, String>,
    ) -> Self {
        let values = [(
            "CURDIR".to_owned(),
            crate::paths::resolved(folder).to_str().map(String::from),
        )]
        .into();
        Scan {
            folder,
            toolkit,
            given,
            values,
            overrides: BTreeMap::new(),
            files: Vec::new(),
            has_cu_suffix_rule: false,
            is_from_cmake: false,
            oldest_architecture: None,
            bypasses_view: false,
            redirects_to_view: false,
        }
    }

    pub fn overrides(self) -> impl Iterator<Item = (String, Override)> {
        self.overrides
            .into_iter()
            .filter_map(|(name, new)| Some((name, new?)))
    }

    pub fn read(&mut self, file: &Path) {
        let path = self.folder.join(file);
        let is_new = self.files.len() < MOST_FILES
            && !self.files.contains(&path)
            && path.extension().is_none_or(|extension| extension != "d");
        let Some(bytes) = is_new.then(|| crate::binary::load(&path).ok()).flatten() else {
            return;
        };
        self.files.push(path);
        self.is_from_cmake |= bytes.starts_with(b"# CMAKE generated file");
        let text = String::from_utf8_lossy(bytes)
            .replace("\\\r\n", " ")
            .replace("\\\n", " ");
        let mut in_recipe = false;
        for line in text.lines() {
            let content = line.split('#').next().unwrap_or_default().trim();
            self.oldest_architecture = architectures_in(content)
                .chain(self.oldest_architecture)
                .min();
            if content.is_empty() || (in_recipe && line.starts_with('\t')) {
                continue;
            }
            let (first, rest) = content.split_once([' ', '\t']).unwrap_or((content, ""));
            match first {
                "include" | "-include" | "sinclude" => self
                    .expand(rest)
                    .unwrap_or_default()
                    .split_whitespace()
                    .for_each(|file| self.read(Path::new(file))),
                "ifeq" | "ifneq" | "ifdef" | "ifndef" | "else" | "endif" => {}
                _ => {
                    in_recipe = self
                        .assign(if first == "export" { rest } else { content })
                        .is_none()
                        && content.contains(':');
                    self.has_cu_suffix_rule |= in_recipe
                        && content
                            .split([' ', '\t', ':'])
                            .any(|target| target == ".cu.o");
                }
            }
        }
    }

    /// `None` if the line is not a plain assignment.
    fn assign(&mut self, line: &str) -> Option<()> {
        let (left, value) = line
            .split_once('=')
            .map(|(left, value)| (left, value.trim()))?;
        let name = Some(left.trim_end_matches([':', '?', '+', '!']).trim())
            .filter(|name| !name.contains([':', ' ', '\t', '$']))?;
        if self.given.contains_key(name) || (left.ends_with('?') && self.value(name).is_some()) {
            return Some(());
        }
        let is_plain = !left.ends_with(['+', '!']);
        let (first, rest) = value.split_once([' ', '\t']).unwrap_or((value, ""));
        let path = self.expand(first.trim_matches('"')).filter(|_| is_plain);
        let replacement = path
            .as_deref()
            .and_then(|path| self.replacement(name, path, rest.is_empty()));
        let expanded = replacement.as_ref().map_or_else(
            || self.expand(value).filter(|_| is_plain),
            |new| new.to_str().map(String::from),
        );
        self.values.insert(name.to_owned(), expanded);
        let new = replacement.zip(path).map(|(new, path)| {
            let options = if rest.is_empty() {
                String::new()
            } else {
                format!(" {rest}")
            };
            Override {
                path,
                value: joined(with_dollars_doubled(new.as_os_str()), options),
            }
        });
        // Which branch of a conditional holds is not known, so every one of them must be wrong.
        if !value.is_empty() && !matches!(self.overrides.get(name), Some(None)) {
            self.overrides.insert(name.to_owned(), new);
        }
        Some(())
    }

    fn replacement(&mut self, name: &str, path: &str, is_whole_value: bool) -> Option<PathBuf> {
        let (toolkit, upper) = (self.toolkit?, name.to_uppercase());
        let is_root = ROOT_VARIABLES
            .iter()
            .any(|known| known.eq_ignore_ascii_case(name))
            || [
                "CUDA",
                "CUDA_TOOLKIT",
                "CUDA_TOOLKIT_DIR",
                "CUDA_TOOLKIT_ROOT",
                "CUDA_BASE",
                "CUDA_PREFIX",
                "CUDA_LOCATION",
            ]
            .contains(&upper.as_str());
        let new = match Path::new(path) {
            path if !path.is_absolute() => return None,
            path if path.ends_with("nvcc") => toolkit.join("bin/nvcc"),
            path if is_whole_value
                && path.ends_with("bin")
                && (upper.contains("CUDA") || upper.contains("NVCC")) =>
            {
                toolkit.join("bin")
            }
            _ if is_whole_value && is_root => toolkit.to_owned(),
            _ => return None,
        };
        let nvcc = ["", "nvcc", "bin/nvcc"]
            .map(|rest| Path::new(path).join(rest).components().collect::<PathBuf>());
        let bypasses_view = nvcc
            .iter()
            .any(|nvcc| same_file(nvcc, &toolkit.join(REAL_NVCC_IN_VIEW)));
        self.bypasses_view |= bypasses_view;
        (!Path::new(path).exists() || (bypasses_view && self.redirects_to_view)).then_some(new)
    }

    fn value(&self, name: &str) -> Option<Option<String>> {
        let given = self.given.get(name).cloned().map(Some);
        given
            .or_else(|| self.values.get(name).cloned())
            .or_else(|| std::env::var(name).ok().map(Some))
    }

    /// `None` if it needs a function, or a variable whose value is not known.
    fn expand(&self, text: &str) -> Option<String> {
        let mut pieces = text.split('$');
        let mut expanded = pieces.next()?.to_owned();
        for piece in pieces {
            let (name, rest) = piece.strip_prefix(['(', '{'])?.split_once([')', '}'])?;
            expanded = Some(expanded + &self.value(name)?? + rest)
                .filter(|text| text.len() < LONGEST_VALUE)?;
        }
        Some(expanded)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn overrides(makefile: &str) -> Vec<String> {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("Makefile"), makefile).unwrap();
        std::fs::write(
            folder.path().join("site.mk"),
            "CUDADIR = /no/cuda\ninclude site.mk\n",
        )
        .unwrap();
        let mut scan = Scan::new(
            folder.path(),
            Some(Path::new("/")),
            [("CUDAROOT".into(), "/mine".into())].into(),
        );
        scan.read(Path::new("Makefile"));
        scan.overrides()
            .map(|(name, new)| format!("{name}={}", new.value.display()))
            .collect()
    }

    #[test]
    fn missing_folders_are_overridden() {
        assert_eq!(
            overrides("export CUDADIR := /no/cuda # here\r\n"),
            ["CUDADIR=/"]
        );
        assert_eq!(
            overrides("BASE = /no\nifdef X\n\tCUDA = ${BASE}/a\nelse\n\tCUDA = /no/b\nendif\n"),
            ["CUDA=/"]
        );
        assert_eq!(
            overrides("NAME = site\ninclude $(NAME).mk\n"),
            ["CUDADIR=/"]
        );
        assert_eq!(
            overrides("NV = /no/bin/nvcc $(FLAGS) -g\n"),
            ["NV=/bin/nvcc $(FLAGS) -g"]
        );
    }

    #[test]
    fn anything_that_may_work_is_left_alone() {
        for makefile in [
            "CUDADIR = /usr\n",
            "CUDA = 1\n",
            "CUDAROOT = /no/cuda\n",
            "PREFIX = /no/cuda\n",
            "CUDADIR = $(shell locate-cuda)\n",
            "ifdef X\nCUDADIR = /usr\nelse\nCUDADIR = /no/cuda\nendif\n",
            "all:\n\tCUDADIR=/no/cuda ./script\n",
        ] {
            assert_eq!(overrides(makefile), [""; 0], "{makefile}");
        }
    }
}
