//! Edits copies of a project's CMake scripts, to mend what no variable can overrule.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::has_nvcc;
use super::mends::Mend;
use super::project::{Project, is_definition};
use crate::config::Settings;
use crate::host::find_real;
use crate::paths::resolved;
use crate::text::os;
use crate::whole_build::missing::{compilers, folders};

/// CMake 4 has dropped the OLD behaviour of these policies. Their NEW behaviour only refuses more, or
/// concerns another system, so a project that configures with it keeps its meaning.
#[rustfmt::skip]
const STRICTER_POLICIES: &[u8] = &[0, 2, 4, 6, 10, 13, 14, 20, 23, 24, 25, 26, 27, 28, 37, 38, 39, 40,
    41, 42, 45, 46, 47, 49, 50, 52, 55];

#[rustfmt::skip]
const COMPILER_VARIABLES: &[&str] = &["CMAKE_C_COMPILER", "CMAKE_CXX_COMPILER",
    "CMAKE_Fortran_COMPILER", "CMAKE_CUDA_HOST_COMPILER", "CUDA_HOST_COMPILER"];
/// A path on a line with one of these words is where the project writes.
const DESTINATIONS: &[&str] = &["DESTINATION", "INSTALL_PREFIX", "OUTPUT"];
const SEPARATORS: &[u8] = b" \t\r\n\"();=,";

/// Returns the missing toolkit that `path` leads into, and the same place in the view.
pub fn in_view(path: &Path, view: &Path) -> Option<(PathBuf, PathBuf)> {
    if path.is_absolute() && path.ends_with("nvcc") && !path.exists() {
        let nvcc = Some(view.join("bin/nvcc")).filter(|it| it.exists())?;
        return Some((folders::missing_part_of(path), nvcc));
    }
    let root = folders::root_by_name(path).filter(|it| !it.exists())?;
    let rest = path.as_os_str().as_bytes().get(root.as_os_str().len()..)?;
    let new = PathBuf::from(crate::text::joined(view, os(rest)));
    (new.exists() && has_nvcc(view)).then(|| (root.into(), new))
}

pub struct Editor<'a> {
    pub view: &'a Path,
    pub settings: &'a Settings,
    pub mends: &'a BTreeSet<Mend>,
    pub hides_shims: bool,
    /// Collects the paths and names that have been replaced.
    pub replaced: Vec<PathBuf>,
    pub notes: Vec<String>,
}

impl Editor<'_> {
    /// Returns each script that the mends change, with its new text.
    pub fn edited_scripts(&mut self, project: &Project) -> Vec<(PathBuf, Vec<u8>)> {
        let top = resolved(&project.source.join("CMakeLists.txt"));
        let mut edited = Vec::new();
        if self.mends.is_empty() {
            return edited;
        }
        for (file, text) in &project.scripts {
            let new = self.script(text, *file == top);
            edited.extend((new != *text).then(|| (file.clone(), new)));
        }
        edited
    }

    /// Each line stays where it is, so CMake's messages keep their places.
    fn script(&mut self, text: &[u8], is_top: bool) -> Vec<u8> {
        let lines = text.lines_with_terminator();
        let mut text = Vec::from_iter(lines.flat_map(|line| self.line(line)));
        if !self.settings.retired.is_on() {
            return text;
        }
        if self.mends.contains(&Mend::Policies) {
            let note = "CMake has dropped the OLD behaviour of some policies; they are set to NEW \
                        where that only refuses more";
            for number in STRICTER_POLICIES {
                let [old, new] = ["OLD", "NEW"].map(|it| format!("CMP{number:04} {it}"));
                self.replace(&mut text, &old, &new, note);
            }
        }
        if self.mends.contains(&Mend::Nvtx) {
            let note =
                "NVTX is now a header with no library; CUDA::nvtx3 replaces CUDA::nvToolsExt";
            self.replace(&mut text, "CUDA::nvToolsExt", "CUDA::nvtx3", note);
        }
        let has_minimum = || {
            text.to_ascii_lowercase()
                .lines()
                .any(|it| it.trim_ascii().starts_with(b"cmake_minimum_required"))
        };
        if is_top && self.mends.contains(&Mend::MinimumVersion) && !has_minimum() {
            let oldest = super::OLDEST_POLICIES.1;
            text.extend(format!("\ncmake_minimum_required(VERSION {oldest})\n").bytes());
            self.replaced.push("cmake_minimum_required".into());
            self.notes.push(format!(
                "the project names no version of CMake; it is configured as one for {oldest}"
            ));
        }
        text
    }

    /// Among CMake's own arguments, only a `-D` can name a toolkit or a compiler.
    pub fn argument(&mut self, word: &OsString) -> OsString {
        match is_definition(word) {
            true => OsString::from_vec(self.line(word.as_bytes())),
            false => word.clone(),
        }
    }

    fn replace(&mut self, text: &mut Vec<u8>, old: &str, new: &str, note: &str) {
        if text.contains_str(old) {
            *text = text.replace(old, new);
            self.replaced.push(old.into());
            self.notes.push(note.into());
        }
    }

    /// Puts this machine's toolkit and compilers in the place of missing ones.
    fn line(&mut self, line: &[u8]) -> Vec<u8> {
        // Every build runs this over all scripts, and few lines have a path or a compiler.
        if !line.contains(&b'/') && !self.mends.contains(&Mend::Compilers)
            || line.trim_ascii_start().starts_with(b"#")
            || DESTINATIONS.iter().any(|it| line.contains_str(it))
        {
            return line.into();
        }
        let (mut edited, mut previous) = (Vec::new(), &line[..0]);
        for piece in line.split_inclusive(|byte| SEPARATORS.contains(byte)) {
            let (word, end) = piece.split_at(piece.find_byteset(SEPARATORS).unwrap_or(piece.len()));
            // In a preset file, a colon stands between a variable and its value.
            let is_word = !word.is_empty() && word != b":";
            let replacement = is_word.then(|| self.replacement(Path::new(os(word)), previous));
            match replacement.flatten() {
                Some(new) => edited.extend([new.as_os_str().as_bytes(), end].concat()),
                None => edited.extend(piece),
            }
            previous = if is_word { word } else { previous };
        }
        edited
    }

    /// Returns what takes the place of `word`. `previous` is the word before it.
    fn replacement(&mut self, word: &Path, previous: &[u8]) -> Option<PathBuf> {
        if word.as_os_str().as_bytes().contains(&b'$') {
            return None;
        }
        if self.mends.contains(&Mend::Toolkits)
            && self.settings.make_variables.is_on()
            && let Some((missing, new)) = in_view(word, self.view)
        {
            self.notes.push(folders::note_for(&missing));
            self.replaced.push(missing);
            return Some(new);
        }
        let variable = previous.strip_prefix(b"-D").unwrap_or(previous);
        let variable = variable.split_str(":").next()?.to_str().ok()?;
        let is_compiler =
            self.mends.contains(&Mend::Compilers) && COMPILER_VARIABLES.contains(&variable);
        if !is_compiler || find_real(word.as_os_str()).is_ok() {
            return None;
        }
        let found = compilers::replacement(word, self.settings).ok()?;
        let program = match self.hides_shims {
            true => find_real(found.compiler.as_ref()).ok()?,
            false => which::which(found.compiler).ok()?,
        };
        self.notes.push(found.note);
        self.replaced.push(word.into());
        Some(program)
    }
}
