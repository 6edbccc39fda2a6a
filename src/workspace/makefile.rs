//! Skims a Makefile for the folders in which it expects a toolkit. make alone evaluates it, and
//! nothing that is found here changes a variable, so every branch of a conditional is read.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::ROOT_VARIABLES;
use super::foreign::folders::{root_by_name, root_of};

const MOST_FILES: usize = 200;
const LONGEST_VALUE: usize = 4096;
/// Compilers write these, and they can be large.
const DEPENDENCY_FILES: [&str; 3] = ["d", "Po", "Plo"];
#[rustfmt::skip]
const MORE_ROOT_VARIABLES: &[&str] = &["CUDA", "CUDA_TOOLKIT", "CUDA_TOOLKIT_DIR",
    "CUDA_TOOLKIT_ROOT", "CUDA_BASE", "CUDA_PREFIX", "CUDA_LOCATION"];
/// Stands for a value that only make can work out. No path holds it.
const UNKNOWN: char = '\0';

#[derive(Default)]
pub struct Scan {
    /// Where make runs.
    folder: PathBuf,
    /// Set on make's command line, which beats the Makefile.
    given: BTreeMap<String, String>,
    values: BTreeMap<String, String>,
    files: Vec<PathBuf>,
    toolkits: BTreeSet<PathBuf>,
    targets: Vec<PathBuf>,
    needs_common_mk: bool,
    pub has_cu_suffix_rule: bool,
    pub is_from_cmake: bool,
}

impl Scan {
    pub fn new(folder: &Path, given: BTreeMap<String, String>) -> Self {
        let folder = crate::paths::resolved(&Path::new(".").join(folder));
        Scan {
            values: [("CURDIR".into(), folder.to_string_lossy().into())].into(),
            folder,
            given,
            ..Scan::default()
        }
    }

    /// Each is a toolkit's folder or an nvcc, and may exist or not. What the user chose and what
    /// the Makefile builds are left out.
    pub fn toolkits(&self) -> impl Iterator<Item = &PathBuf> {
        self.toolkits.iter().filter(|toolkit| {
            !self.given.values().any(|value| {
                Path::new(value).is_absolute() && root_of(value.as_ref()) == root_of(toolkit)
            }) && !self
                .targets
                .iter()
                .any(|target| target.starts_with(toolkit))
        })
    }

    /// Whether it describes a program for the rules of the GPU Computing SDK.
    pub fn is_for_the_sdk(&self) -> bool {
        let sets = |start: &str| self.values.keys().any(|name| name.starts_with(start));
        self.needs_common_mk
            && (sets("EXECUTABLE") || sets("STATIC_LIB"))
            && ["CUFILES", "CUBINFILES", "PTXFILES"].into_iter().any(sets)
    }

    pub fn read(&mut self, file: &Path) {
        let path = self.folder.join(file);
        let extension = path.extension().unwrap_or_default();
        if self.files.len() >= MOST_FILES
            || self.files.contains(&path)
            || DEPENDENCY_FILES.iter().any(|known| extension == *known)
            || !path.is_file()
        {
            return;
        }
        let bytes = std::fs::read(&path).unwrap_or_default();
        self.files.push(path);
        if bytes.starts_with(b"# CMAKE generated file") {
            self.is_from_cmake = true;
            return;
        }
        let text = String::from_utf8_lossy(&bytes);
        let text = text
            .trim_start_matches('\u{feff}')
            .replace("\\\r\n", " ")
            .replace("\\\n", " ");
        let mut in_recipe = false;
        for line in text.lines() {
            let content = self.expand(line.split('#').next().unwrap_or_default().trim());
            self.look_at_paths(&content);
            if content.is_empty() || (in_recipe && line.starts_with('\t')) {
                continue;
            }
            let (first, rest) = content.split_once([' ', '\t']).unwrap_or((&content, ""));
            match first {
                "include" | "-include" | "sinclude" => {
                    self.needs_common_mk |= first == "include" && rest.ends_with("/common.mk");
                    rest.split_whitespace()
                        .for_each(|file| self.read(Path::new(file)));
                }
                "ifeq" | "ifneq" | "ifdef" | "ifndef" | "else" | "endif" => {}
                _ => in_recipe = self.read_rule_or_assignment(&content),
            }
        }
    }

    /// Returns whether it is a rule.
    fn read_rule_or_assignment(&mut self, line: &str) -> bool {
        let (left, value) = line.split_once('=').unwrap_or((line, ""));
        let name = if line.contains('=') {
            left.trim_end_matches([':', '?', '+', '!'])
        } else {
            left
        };
        if let Some((targets, _)) = name.split_once(':') {
            for target in targets.split_whitespace() {
                self.has_cu_suffix_rule |= target == ".cu.o";
                if target.starts_with('/') {
                    self.targets.push(target.into());
                }
            }
            return true;
        }
        // Words such as `export` and `override` stand before the name.
        let name = name.split_whitespace().next_back().unwrap_or_default();
        let is_set = self.value(name).is_some_and(|value| !value.is_empty());
        if line.contains('=') && !(left.ends_with(['?', '+']) && is_set) {
            self.assign(name, value.trim());
        }
        false
    }

    fn assign(&mut self, name: &str, value: &str) {
        let upper = name.to_uppercase();
        let path = Path::new(value.trim_matches('"'));
        let mut root_names = ROOT_VARIABLES.iter().chain(MORE_ROOT_VARIABLES);
        let names_toolkit = root_names.any(|known| known.eq_ignore_ascii_case(name))
            || (path.ends_with("bin") && (upper.contains("CUDA") || upper.contains("NVCC")));
        if names_toolkit && path.is_absolute() && !value.contains(UNKNOWN) {
            self.toolkits.insert(root_of(path));
        }
        // Its folder may exist, as /usr/bin does.
        let program = Path::new(value.split_whitespace().next().unwrap_or_default());
        if program.is_absolute() && program.ends_with("nvcc") && !value.contains(UNKNOWN) {
            self.toolkits.insert(program.into());
        }
        if value.len() < LONGEST_VALUE {
            self.values.insert(name.into(), value.into());
        }
    }

    fn look_at_paths(&mut self, line: &str) {
        for word in line.split(|c: char| c.is_whitespace() || "\"'`,;:=()".contains(c)) {
            let word = word.trim_start_matches("-I").trim_start_matches("-L");
            let path = Path::new(
                word.trim_start_matches('@')
                    .split(UNKNOWN)
                    .next()
                    .unwrap_or(""),
            );
            if path.is_absolute() && path.ends_with("nvcc") {
                self.toolkits.insert(root_of(path));
            } else if let Some(root) = root_by_name(path)
                && !root.starts_with(&self.folder)
            {
                self.toolkits.insert(root_of(root));
            }
        }
    }

    fn value(&self, name: &str) -> Option<String> {
        let known = self.given.get(name).or(self.values.get(name));
        known.cloned().or_else(|| std::env::var(name).ok())
    }

    /// Fills in plain variables. A function's arguments stay, since they may hold paths.
    fn expand(&self, text: &str) -> String {
        let mut pieces = text.split('$');
        let mut expanded = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let reference = piece
                .strip_prefix(['(', '{'])
                .and_then(|r| r.split_once([')', '}']));
            match reference {
                Some((name, rest)) if !name.contains([' ', '\t']) => {
                    expanded += &self.value(name).unwrap_or(UNKNOWN.into());
                    expanded += rest;
                }
                _ => {
                    expanded.push(UNKNOWN);
                    expanded += &piece.replace(')', &format!("){UNKNOWN}"));
                }
            }
        }
        expanded
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn toolkits(makefile: &str) -> Vec<String> {
        let folder = tempfile::tempdir().unwrap();
        let write = |name, text| std::fs::write(folder.path().join(name), text).unwrap();
        write("Makefile", makefile);
        write("site.mk", "CUDADIR = /kit\ninclude site.mk\n");
        let mut scan = Scan::new(folder.path(), [("CUDAROOT".into(), "/mine".into())].into());
        scan.read(Path::new("Makefile"));
        let folders = scan.toolkits().filter(|path| !path.ends_with("nvcc"));
        folders.map(|path| path.display().to_string()).collect()
    }

    #[test]
    fn a_toolkit_is_found_however_it_is_written() {
        for makefile in [
            "export CUDADIR := /kit/ # here\r\n",
            "\u{feff}CUDA = /kit\n",
            "override CUDA_BASE += /kit/lib64\n",
            "BASE = /\nifdef X\n\tCUDA = ${BASE}kit\nendif\n",
            "NAME = site\ninclude $(NAME).mk\n",
            "NV = ccache /kit/bin/nvcc $(FLAGS) -g\n",
            "MY_CUDA_TOOLS = \"/kit/bin\"\n",
            "all:\n\t@/kit/bin/nvcc a.cu\n",
        ] {
            assert_eq!(toolkits(makefile), ["/kit"], "{makefile}");
        }
        for makefile in [
            "X = $(shell echo /opt/cuda-5.0)/bin\n",
            "V = 5.0\nifneq ($(wildcard /opt/cuda-$(V)/include),)\nendif\n",
            "all:\n\tcc -Wl,-rpath=/opt/cuda-5.0/lib64\n",
        ] {
            assert_eq!(toolkits(makefile), ["/opt/cuda-5.0"], "{makefile}");
        }
    }

    #[test]
    fn other_folders_are_not_toolkits() {
        for makefile in [
            "CUDA = 1\n",
            "CUDAROOT = /mine\nall:\n\t$(CUDAROOT)/bin/nvcc\n",
            "PREFIX = /no/cuda\n# /opt/cuda-5.0\n",
            "CUDADIR = $(shell locate-cuda)/kit\nNV = $(shell locate-cuda)/kit/bin/nvcc\n",
            "CUDA_DIR = /build/objects\n$(CUDA_DIR)/%.o: %.cu\n",
            "OUT = $(CURDIR)/cuda-12\n",
            "all:\n\tCUDADIR=/no/cuda ./script\n",
        ] {
            assert_eq!(toolkits(makefile), [""; 0], "{makefile}");
        }
    }
}
