//! Skims a Makefile for the folders in which it expects a toolkit, and for rules that cudald's own
//! rule must not disturb. Only make evaluates the Makefile, and nothing found here changes a
//! variable. So the skim can read every branch of a conditional.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use wildmatch::WildMatch;

use super::MakeLine;
use crate::paths::{entries, folder_of, resolved};
use crate::whole_build::ROOT_VARIABLES;
use crate::whole_build::missing::folders::{root_by_name, root_of};

const MOST_FILES: usize = 200;
const LONGEST_VALUE: usize = 4096;
/// Dependency files have these extensions. They can be large, and the skim does not read them.
const DEPENDENCY_FILES: [&str; 3] = ["d", "Po", "Plo"];
#[rustfmt::skip]
const MORE_ROOT_VARIABLES: &[&str] = &["CUDA", "CUDA_TOOLKIT", "CUDA_TOOLKIT_DIR",
    "CUDA_TOOLKIT_ROOT", "CUDA_BASE", "CUDA_PREFIX", "CUDA_LOCATION"];
/// A variable with one of these words in its name says where the build writes.
const OUTPUT_WORDS: [&str; 5] = ["PREFIX", "DEST", "INSTALL", "OUT", "BUILD"];
/// The names of a toolkit's files and folders begin with these letters.
const TOOLKIT_NAMES: [&str; 6] = ["cu", "libcu", "nv", "libnv", "lib64", "ptxas"];
/// Files with these extensions are made from a .cu file, but do not lead on to its object.
const DEAD_ENDS: [&str; 4] = ["d", "ptx", "cubin", "fatbin"];
/// This character stands for a value that only make can work out. No path contains it.
const UNKNOWN: char = '\0';

#[derive(Default)]
pub struct Skim {
    /// make runs in this folder.
    folder: PathBuf,
    include_dirs: Vec<PathBuf>,
    /// Holds the variables from make's command line, which beat the Makefile's.
    given: BTreeMap<String, String>,
    values: BTreeMap<String, String>,
    files: Vec<PathBuf>,
    /// The skim follows includes only if this is set.
    reads_files: bool,
    /// Holds the folders and nvccs that may belong to a toolkit.
    candidates: BTreeMap<PathBuf, Evidence>,
    targets: BTreeSet<PathBuf>,
    /// Holds the folders that recipes create.
    created: BTreeSet<PathBuf>,
    /// Recipes are expanded last, as in make, when every variable is set.
    recipes: Vec<String>,
    needs_common_mk: bool,
    has_cu_rule: bool,
    has_catch_all_rule: bool,
    may_drop_built_in_rules: bool,
    is_incomplete: bool,
}

/// The reasons why a folder may be a toolkit, from the weakest to the strongest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Evidence {
    /// A name alone is too weak to act on, because a build may as well write to a folder of that
    /// name.
    Name,
    NameAndUse,
    Variable,
    Nvcc,
}

impl Skim {
    /// Skims every file that make will read for this line.
    pub fn of(line: &MakeLine) -> Self {
        let folder = resolved(&Path::new(".").join(&line.folder));
        let mut skim = Skim {
            values: [("CURDIR".into(), folder.to_string_lossy().into())].into(),
            include_dirs: line.include_dirs.iter().map(|it| folder.join(it)).collect(),
            folder,
            given: line.variables.clone(),
            reads_files: true,
            may_drop_built_in_rules: line.drops_built_in_rules,
            ..Skim::default()
        };
        skim.read_text(&format!("{}include $(MAKEFILES)", line.evaluated), None);
        for file in line.files.iter().chain(&line.default_file()) {
            // The Makefile may be standard input, which the skim cannot read.
            skim.is_incomplete |= !skim.folder.join(file).is_file();
            skim.read(&skim.folder.join(file));
        }
        skim.finished()
    }

    #[cfg(any(test, fuzzing))]
    pub fn of_text(text: &str) -> Self {
        let mut skim = Skim::default();
        skim.read_text(text, None);
        skim.finished()
    }

    fn finished(mut self) -> Self {
        let given = Vec::from_iter(self.given.values().cloned());
        for line in std::mem::take(&mut self.recipes).iter().chain(&given) {
            let line = self.expand(line);
            self.look_at_paths(&line);
        }
        self
    }

    /// Returns two lists. The first has the toolkits and nvccs that the Makefile names, whether
    /// they exist or not. The second has the folders that only look like toolkits, because the
    /// build makes them. A folder that the user has chosen is in neither list.
    pub fn toolkits_and_outputs(&self) -> (Vec<PathBuf>, Vec<PathBuf>) {
        let is_chosen = |path: &Path| {
            let mut values = self.given.values().map(Path::new);
            values.any(|value| value.is_absolute() && root_of(value) == root_of(path))
        };
        let (mut toolkits, mut outputs) = (Vec::new(), Vec::new());
        for (path, &evidence) in &self.candidates {
            if self.is_output(path, evidence) {
                outputs.push(path.clone());
            } else if evidence > Evidence::Name && !is_chosen(path) {
                toolkits.push(path.clone());
            }
        }
        (toolkits, outputs)
    }

    fn is_output(&self, path: &Path, evidence: Evidence) -> bool {
        let has_one_inside = |paths: &BTreeSet<PathBuf>| {
            let next = paths.range(path.to_owned()..).next();
            next.is_some_and(|next| next.starts_with(path))
        };
        let is_destination = || {
            let variables = self.values.iter().chain(&self.given);
            let inherited = ["PREFIX", "DESTDIR"]
                .map(std::env::var)
                .into_iter()
                .flatten();
            let mut named = variables.filter(|(name, _)| is_for_outputs(name));
            named.any(|(_, value)| Path::new(value).starts_with(path))
                || inherited.map(PathBuf::from).any(|it| it.starts_with(path))
        };
        (path.starts_with(&self.folder) && self.folder.parent().is_some())
            || has_one_inside(&self.targets)
            || (evidence < Evidence::Nvcc && has_one_inside(&self.created))
            || (evidence < Evidence::Variable && is_destination())
    }

    /// Returns false if the Makefile may have its own way to compile a .cu file. A catch-all rule
    /// applies to an object only while there is no rule for `%.o` at all, so cudald's rule would
    /// switch it off.
    pub fn lacks_cu_rule(&self) -> bool {
        let catches_objects = self.has_catch_all_rule && self.may_drop_built_in_rules;
        !(self.has_cu_rule || catches_objects || self.is_incomplete)
    }

    /// Returns whether the Makefile describes a program for the rules of the GPU Computing SDK.
    pub fn is_for_the_sdk(&self) -> bool {
        let sets = |start: &str| self.values.keys().any(|name| name.starts_with(start));
        self.needs_common_mk
            && (sets("EXECUTABLE") || sets("STATIC_LIB"))
            && ["CUFILES", "CUBINFILES", "PTXFILES"].into_iter().any(sets)
    }

    fn read(&mut self, path: &Path) {
        let extension = path.extension().unwrap_or_default();
        if self.files.len() >= MOST_FILES
            || self.files.iter().any(|known| known == path)
            || DEPENDENCY_FILES.iter().any(|known| extension == *known)
            || !path.is_file()
        {
            return;
        }
        self.files.push(path.into());
        let bytes = std::fs::read(path).unwrap_or_default();
        // CMake writes a rule for each source.
        if bytes.starts_with(b"# CMAKE generated file") {
            self.has_cu_rule = true;
        } else {
            self.read_text(&String::from_utf8_lossy(&bytes), Some(path));
        }
    }

    fn read_text(&mut self, text: &str, file: Option<&Path>) {
        let text = text
            .trim_start_matches('\u{feff}')
            .replace("\\\r\n", " ")
            .replace("\\\n", " ");
        let mut in_recipe = false;
        for line in text.lines() {
            let content = line.split('#').next().unwrap_or_default().trim();
            if content.is_empty() || (in_recipe && line.starts_with('\t')) {
                self.recipes.push(content.into());
                continue;
            }
            let expanded = self.expand(content);
            self.look_at_paths(&expanded);
            let (first, rest) = expanded.split_once([' ', '\t']).unwrap_or((&expanded, ""));
            match first {
                "include" | "-include" | "sinclude" if self.reads_files => {
                    self.needs_common_mk |= first == "include" && rest.ends_with("/common.mk");
                    for word in rest.split_whitespace() {
                        self.include(word, file);
                    }
                }
                "ifeq" | "ifneq" | "ifdef" | "ifndef" | "else" | "endif" => {}
                _ => {
                    in_recipe = self.read_rule_or_assignment(&expanded);
                    let recipe = content.split_once(';').filter(|_| in_recipe);
                    self.recipes.extend(recipe.map(|(_, recipe)| recipe.into()));
                }
            }
        }
    }

    /// Reads an included file. If only make knows the start of its name, as in `$(TOP)/rules.mk`,
    /// the rest is looked for beside the including file and in the folders above.
    fn include(&mut self, word: &str, includer: Option<&Path>) {
        let word = word.trim_end_matches([')', UNKNOWN]);
        let (name, places): (_, Vec<&Path>) = match (word.rsplit_once(UNKNOWN), includer) {
            (Some((_, rest)), Some(includer)) => {
                let above = folder_of(includer).ancestors();
                (rest.trim_start_matches([')', '/']), above.collect())
            }
            _ => {
                let folders = [&self.folder].into_iter().chain(&self.include_dirs);
                (word, folders.map(PathBuf::as_path).collect())
            }
        };
        // `$(PARTS)/*` could lead to any file at all.
        if !name.contains(char::is_alphanumeric) {
            return;
        }
        let mut found = places.iter().map(|place| files_like(&place.join(name)));
        for file in found.find(|files| !files.is_empty()).unwrap_or_default() {
            self.read(&file);
        }
    }

    /// Returns whether the line is a rule.
    fn read_rule_or_assignment(&mut self, line: &str) -> bool {
        let (left, value) = line.split_once('=').unwrap_or((line, ""));
        let name = if line.contains('=') {
            left.trim_end_matches([':', '?', '+', '!'])
        } else {
            left
        };
        if let Some((targets, rest)) = name.split_once(':') {
            let sources = rest.split(';').next().unwrap_or_default();
            for target in targets.split_whitespace() {
                self.read_rule(target, sources.trim_start_matches(':'));
            }
            return true;
        }
        // Words such as `export` and `override` stand before the name.
        let name = name.split_whitespace().next_back().unwrap_or_default();
        self.may_drop_built_in_rules |= name.ends_with("MAKEFLAGS");
        let is_set = self.value(name).is_some_and(|value| !value.is_empty());
        if line.contains('=') && !(left.ends_with(['?', '+']) && is_set) {
            self.assign(name, value.trim());
        }
        false
    }

    fn read_rule(&mut self, target: &str, sources: &str) {
        let has_source = |is_it: fn(&str) -> bool| sources.split_whitespace().any(is_it);
        let is_from_cu = target.starts_with(".cu.")
            || (target.contains('%') && has_source(|it| it.contains('%') && it.ends_with(".cu")));
        let leads_to_object = match target.rsplit_once('.') {
            // `obj/%.o` leaves the other objects without a rule.
            Some((stem, "o")) => stem == "%" || stem == ".cu",
            other => other.is_some_and(|(_, extension)| !DEAD_ENDS.contains(&extension)),
        };
        self.has_cu_rule |= (is_from_cu && leads_to_object) || target == ".DEFAULT";
        self.has_catch_all_rule |= target == "%" && !has_source(|it| it.starts_with("%."));
        self.may_drop_built_in_rules |= target == ".SUFFIXES";
        if target.starts_with('/') {
            self.targets.insert(target.into());
        }
    }

    fn assign(&mut self, name: &str, value: &str) {
        let upper = name.to_uppercase();
        let path = Path::new(value.trim_matches('"'));
        let mut root_names = ROOT_VARIABLES.iter().chain(MORE_ROOT_VARIABLES);
        let names_toolkit = root_names.any(|known| known.eq_ignore_ascii_case(name))
            || (path.ends_with("bin") && (upper.contains("CUDA") || upper.contains("NVCC")));
        if names_toolkit && path.is_absolute() && !value.contains(UNKNOWN) {
            self.add_candidate(root_of(path), Evidence::Variable);
        }
        // The nvcc itself is the candidate here, because its folder may exist, as /usr/bin does.
        let program = Path::new(value.split_whitespace().next().unwrap_or_default());
        if program.is_absolute() && program.ends_with("nvcc") && !value.contains(UNKNOWN) {
            self.add_candidate(program.into(), Evidence::Nvcc);
        }
        if value.len() < LONGEST_VALUE {
            self.values.insert(name.into(), value.into());
        }
    }

    fn add_candidate(&mut self, path: PathBuf, evidence: Evidence) {
        let known = self.candidates.entry(path).or_insert(evidence);
        *known = evidence.max(*known);
    }

    fn look_at_paths(&mut self, line: &str) {
        for command in line.split([';', '&', '|']) {
            let words = command.split(|c: char| c.is_whitespace() || "\"'`,:=()".contains(c));
            let creates = command.contains("mkdir")
                || (command.contains("install") && words.clone().any(|word| word == "-d"));
            let mut others = words.clone().filter(|word| !word.contains('/'));
            let is_about_cuda = others.any(|word| word == "wildcard" || speaks_of_cuda(word));
            let mut last = "";
            for word in words.filter(|word| !word.is_empty()) {
                let before = std::mem::replace(&mut last, word);
                let is_searched = [word, before].iter().any(|it| is_search_option(it));
                let word = word.trim_start_matches("-I").trim_start_matches("-L");
                let known = word.trim_start_matches('@').split(UNKNOWN).next();
                let path = Path::new(known.unwrap_or_default());
                if !path.is_absolute() {
                    continue;
                }
                if path.ends_with("nvcc") {
                    self.add_candidate(root_of(path), Evidence::Nvcc);
                } else if let Some(root) = root_by_name(path) {
                    let evidence = match is_about_cuda || is_searched || is_usual(path, root) {
                        true => Evidence::NameAndUse,
                        false => Evidence::Name,
                    };
                    self.add_candidate(root_of(root), evidence);
                }
                if creates || before.to_lowercase().ends_with("prefix") && before.starts_with('-') {
                    self.created.insert(path.into());
                }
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

fn speaks_of_cuda(word: &str) -> bool {
    let word = word.to_uppercase();
    word.starts_with("NV")
        || ["CUDA", "NVCC", "TOOLKIT"]
            .iter()
            .any(|it| word.contains(it))
}

fn is_for_outputs(variable: &str) -> bool {
    let name = variable.to_uppercase();
    OUTPUT_WORDS.iter().any(|word| name.contains(word)) && !speaks_of_cuda(&name)
}

fn is_search_option(word: &str) -> bool {
    ["-I", "-L", "-isystem"]
        .iter()
        .any(|it| word.starts_with(it))
}

/// Returns whether `root` lies where toolkits are installed, or `path` names one of a toolkit's
/// files in it.
fn is_usual(path: &Path, root: &Path) -> bool {
    let mut parts = path
        .iter()
        .skip(root.iter().count())
        .map(OsStr::to_string_lossy);
    let is_toolkits = |part: &str| TOOLKIT_NAMES.iter().any(|it| part.starts_with(it));
    root.starts_with("/opt") || root.starts_with("/usr") || parts.any(|part| is_toolkits(&part))
}

/// Returns the files that match `pattern`, whose last part may have wildcards.
fn files_like(pattern: &Path) -> Vec<PathBuf> {
    let name = |path: &Path| path.file_name().unwrap_or_default().display().to_string();
    let mut files = match name(pattern).contains(['*', '?']) {
        true => entries(folder_of(pattern)),
        false => vec![pattern.into()],
    };
    let wanted = WildMatch::new(&name(pattern));
    files.retain(|file| wanted.matches(&name(file)) && file.is_file());
    files
}
