//! The project that a line belongs to: whether it has CUDA, and how old it is.

mod age;
mod options;
mod sources;
mod special_functions;
mod tree;

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::args::Invocation;
use crate::gpu_arch::Version;
use crate::paths::{entries, folder_of, resolved, user_cache};
use crate::text::file_name;
use crate::{exec, store};
use age::Signs;
pub use age::{Age, Era};
pub use special_functions::is_special_function;
pub use tree::{MOST_FILES, root};

/// Bounds the reading of a large project. A larger file is generated, and shows no age.
const MOST_BYTES: u64 = 32 << 20;
const LARGEST_FILE: u64 = 1 << 20;

/// Reads the project's files only when an answer is first needed.
#[derive(Default)]
pub struct Project {
    stated: Option<Version>,
    of_line: Signs,
    asks_for_cxx20: bool,
    sources: Vec<PathBuf>,
    of_files: OnceLock<Signs>,
    age: OnceLock<Age>,
}

impl Project {
    /// Takes the line as the build wrote it. `stated` is the setting `written-for`.
    pub fn around(line: &Invocation, stated: Option<Version>) -> Self {
        Project {
            stated,
            of_line: options::of_line(line),
            asks_for_cxx20: options::asks_for_cxx20(line),
            sources: line.sources().into_iter().map(|it| it.path).collect(),
            ..Project::default()
        }
    }

    pub fn has_cuda(&self) -> bool {
        self.stated.is_some() || self.of_files().has_cuda
    }

    pub fn uses_thrust(&self) -> bool {
        self.of_files().uses_thrust
    }

    pub fn has_plain_inline(&self) -> bool {
        !self.of_files().plain_inline.is_empty()
    }

    pub fn has_own_special_function(&self) -> bool {
        self.of_files().has_own_special_function
    }

    pub fn is_plain_inline(&self, function: &str) -> bool {
        self.of_files().plain_inline.contains(function)
    }

    /// A text that changes whenever an answer about the project does, for the key of a compiler cache.
    pub fn fingerprint(&self) -> String {
        let age = self.age();
        let bounds = Vec::from_iter((1..20).map(|it| (age.is_since(it), age.is_before(it))));
        let eras = [Era::OldCompilers, Era::EarlierCompilers].map(|it| age.is_from(it));
        let uses = (
            self.uses_thrust(),
            self.has_plain_inline(),
            self.has_own_special_function(),
        );
        format!("{bounds:?} {eras:?} {:?} {uses:?}", age.thrust())
    }

    /// Like `age`, but ignores the command line, on which a user names today's GPU for code of any age.
    pub fn age_of_files(&self) -> Age {
        self.stated
            .map_or_else(|| self.of_files().clone().into(), Age::stated)
    }

    pub fn age(&self) -> &Age {
        self.age.get_or_init(|| match self.stated {
            Some(release) => Age::stated(release),
            None => {
                let mut signs = self.of_files().clone();
                signs.add_line(self.of_line.clone(), self.asks_for_cxx20);
                signs.into()
            }
        })
    }

    /// The line's sources count even where the project's tree leaves them out. Without a build file,
    /// nothing says that the files beside them belong together.
    fn of_files(&self) -> &Signs {
        self.of_files.get_or_init(|| {
            let sources = self.sources.iter().filter(|it| it.is_file());
            let folders = BTreeSet::from_iter(sources.clone().map(|it| folder_of(it)));
            let mut roots = BTreeSet::from_iter(folders.iter().filter_map(|it| root(it)));
            if roots.is_empty() && (folders.is_empty() || exec::build_tool().is_some()) {
                roots.extend(root(".".as_ref()));
            }
            let mut signs = Signs::default();
            roots.iter().for_each(|root| signs.add(of_tree(root)));
            if roots.is_empty() {
                let is_cuda = |file: &PathBuf| file.extension().is_some_and(|it| it == "cu");
                signs.has_cuda = folders.iter().any(|it| entries(it).iter().any(is_cuda));
            }
            signs.add(of_sources(sources.cloned().collect(), roots.is_empty()));
            signs
        })
    }
}

/// Lists the files under `top`, apart from hidden folders and CMake's own, which hold its feature tests.
pub fn files(top: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = WalkDir::new(top).into_iter().filter_entry(|entry| {
        let name = file_name(entry.path());
        entry.depth() == 0 || !(name.starts_with(b".") || name == b"CMakeFiles")
    });
    entries.flatten().take(MOST_FILES).map(|it| it.into_path())
}

fn read_small(file: &Path) -> Option<Vec<u8>> {
    let facts = fs::metadata(file).ok()?;
    (facts.is_file() && facts.len() <= LARGEST_FILE).then(|| fs::read(file).ok())?
}

fn of_sources(mut left: Vec<PathBuf>, follows_includes: bool) -> Signs {
    let (mut signs, mut seen) = (Signs::default(), BTreeSet::new());
    while let Some(file) = left.pop() {
        if let Some(bytes) = read_small(&file).filter(|_| seen.insert(resolved(&file))) {
            let (own, headers) = sources::read(&file, bytes);
            signs.add(own);
            let headers = headers.iter().filter(|_| follows_includes);
            left.extend(headers.map(|it| folder_of(&file).join(it)));
        }
    }
    signs
}

fn read_tree(root: &Path, mut files: tree::OwnFiles) -> Signs {
    let mut signs = Signs::default();
    let name = |file: &Path| file.strip_prefix(root).unwrap_or(file).to_owned();
    for file in &files.build_files {
        let text = read_small(file).unwrap_or_default();
        signs.add(options::of_build_file(
            &name(file),
            &String::from_utf8_lossy(&text),
        ));
    }
    let is_cuda = |file: &PathBuf| file.extension().is_some_and(|it| it == "cu" || it == "cuh");
    // The age of a project without CUDA decides nothing.
    if !signs.has_cuda && !files.sources.iter().any(is_cuda) {
        return signs;
    }
    files.sources.sort_by_key(|file| !is_cuda(file));
    let mut bytes_read = 0;
    for file in &files.sources {
        let bytes = read_small(file).unwrap_or_default();
        bytes_read += bytes.len() as u64;
        signs.add(sources::read(&name(file), bytes).0);
        if bytes_read > MOST_BYTES {
            break;
        }
    }
    signs
}

/// The signs of a tree, as the user's cache keeps them.
#[derive(Serialize, Deserialize)]
struct Remembered {
    /// The run of make or ninja that last looked at the files. Its other steps do not look again.
    build: Option<String>,
    /// Changes whenever one of the files does.
    stamp: String,
    signs: Signs,
}

fn of_tree(root: &Path) -> Signs {
    let name = store::name("project", [root, env!("VERSION_AND_COMMIT").as_ref()]);
    let file = user_cache().map(|cache| cache.join("projects").join(name));
    let build = exec::build_tool();
    let recall = || serde_json::from_slice::<Remembered>(&fs::read(file.as_ref()?).ok()?).ok();
    let of_this_build = || recall().filter(|it| build.is_some() && it.build == build);
    if let Some(remembered) = of_this_build() {
        return remembered.signs;
    }
    // The first steps of a parallel build wait for one of them to read the tree.
    let lock = file.as_ref().map(|it| it.with_extension("lock"));
    let lock = lock.filter(|it| store::write(it, b"").is_ok());
    let _lock = lock.and_then(|it| File::open(it).ok().filter(|it| it.lock().is_ok()));
    if let Some(remembered) = of_this_build() {
        return remembered.signs;
    }
    let files = tree::OwnFiles::under(root);
    let all = files.build_files.iter().chain(&files.sources);
    let stamps = all.map(|it| crate::text::joined(it, store::stamp(it).unwrap_or_default()));
    let stamp = store::name("files", stamps);
    let unchanged = recall().filter(|it| it.stamp == stamp);
    let signs = unchanged.map_or_else(|| read_tree(root, files), |it| it.signs);
    let remembered = Remembered {
        build,
        stamp,
        signs,
    };
    if let (Some(file), Ok(json)) = (&file, serde_json::to_vec(&remembered)) {
        // Without a cache, the tree is only read again.
        let _ = store::write(file, &json);
    }
    remembered.signs
}
