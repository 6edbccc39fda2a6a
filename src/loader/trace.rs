//! Reads the log that glibc's loader writes under `LD_DEBUG=files,libs`.
//!
//! The loader logs no error when it finds no file. A load has failed if the log moves on before the
//! line that ends it: `transferring control` for a program, and `opening file` for dlopen.

use std::path::PathBuf;

use bstr::ByteSlice;
use rustc_hash::FxHashMap;

use crate::paths::same_file;
use crate::text::os;

/// The value of `LD_DEBUG` whose output this module reads.
pub const TOPICS: &str = "files,libs";

/// The list of folders in which the loader has found a file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum List {
    /// The name was a path.
    #[default]
    None,
    /// The RPATH of this file.
    Rpath(PathBuf),
    LdLibraryPath,
    /// The RUNPATH of this file.
    Runpath(PathBuf),
    Cache,
    DefaultFolders,
}

/// One file that the loader was asked for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Request {
    pub name: Vec<u8>,
    /// The file that needs it or has opened it. The program goes by its `argv[0]`.
    pub by: PathBuf,
    /// The last place where the loader has looked, which is the file if that was mapped.
    pub path: PathBuf,
    pub list: List,
    pub is_mapped: bool,
    /// How many loads the process had begun when it closed the file again.
    pub closed_after: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stage {
    /// A load that ends in this stage has failed.
    Mapping,
    /// The files' constructors are running.
    Initializing,
    Done,
}

/// A symbol that the loader has looked for in vain, for a relocation or for dlsym.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Lookup {
    pub file: PathBuf,
    pub symbol: Vec<u8>,
}

/// The start of a program, or one call of dlopen.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Load {
    /// The files in the loader's order. For dlopen, the first is the file that was opened.
    pub requests: Vec<Request>,
    pub stage: Stage,
    /// Another library's constructor has made this call, and that library loaded all the same.
    pub is_optional: bool,
    pub failed_lookup: Option<Lookup>,
}

/// One program that a process has run. A process that calls exec has several.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Run {
    /// The program's `argv[0]`.
    pub program: PathBuf,
    /// The folders of LD_LIBRARY_PATH, each after the hardware subfolders that the loader tries.
    pub library_path: Vec<PathBuf>,
    /// The first load is the program's start.
    pub loads: Vec<Load>,
    /// The last lookup that failed after all loads were done.
    pub last_lookup: Option<Lookup>,
    /// Whether the program reached `exit`. A failed lazy binding ends it without that.
    pub has_exited: bool,
}

/// Returns the runs in one log file. A child that forks without exec shares its parent's file.
pub fn parse(log: &[u8]) -> Vec<Run> {
    let mut finished = Vec::new();
    let mut readers: Vec<Reader> = Vec::new();
    let mut by_process = FxHashMap::<&[u8], usize>::default();
    for line in log.lines() {
        let Some((process, text)) = line.split_once_str(":\t") else {
            continue;
        };
        if !by_process.contains_key(process) {
            // Most forked children load nothing, and need no copy of the parent's state.
            if !text.starts_with(b"file=") && !text.starts_with(b"opening file=") {
                continue;
            }
            by_process.insert(process, readers.len());
            readers.push(readers.first().cloned().unwrap_or_default());
        }
        finished.extend(readers[by_process[process]].read(text.trim_ascii_start()));
    }
    finished.extend(readers.into_iter().map(|reader| reader.run));
    finished.retain(|run| !run.loads.is_empty());
    finished
}

#[derive(Clone, Default)]
struct Reader {
    run: Run,
    /// The loads that are under way, outermost first.
    unfinished: Vec<usize>,
}

fn path_of(text: &[u8]) -> PathBuf {
    os(text).into()
}

/// Splits `NAME [0];  REST` at the number of the namespace.
fn split_name(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let (name, rest) = text.split_once_str("]; ")?;
    Some((name.rsplit_once_str(" [")?.0, rest.trim_ascii_start()))
}

impl Reader {
    /// Returns the earlier run if this line shows that the process has called exec.
    fn read(&mut self, line: &[u8]) -> Option<Run> {
        if let Some(rest) = line.strip_prefix(b"file=") {
            let (name, event) = split_name(rest)?;
            return self.read_file_event(name, event);
        } else if let Some(rest) = line.strip_prefix(b"opening file=") {
            self.finish_dlopen(split_name(rest)?.0);
        } else if let Some(path) = line.strip_prefix(b"trying file=") {
            self.request()?.path = path_of(path);
        } else if let Some(rest) = line.strip_prefix(b"search path=") {
            self.read_search_path(rest);
        } else if line.starts_with(b"search cache=") {
            self.request()?.list = List::Cache;
        } else if line.starts_with(b"calling init:") {
            self.begin_constructors(line.strip_prefix(b"calling init: ")?);
        } else if line.starts_with(b"transferring control:") {
            self.unfinished.truncate(1);
            self.finish();
        } else if line.starts_with(b"calling fini:") {
            self.run.has_exited = true;
        } else if let Some((file, error)) = line.split_once_str(": error: ") {
            self.read_error(file, error);
        }
        None
    }

    fn read_file_event(&mut self, name: &[u8], event: &[u8]) -> Option<Run> {
        let request = |by: &[u8]| {
            Some(Request {
                name: name.to_vec(),
                by: path_of(by.strip_suffix(b"]")?.rsplit_once_str(" [")?.0),
                path: path_of(name),
                ..Request::default()
            })
        };
        if let Some(by) = event.strip_prefix(b"needed by ") {
            return self.add_needed(request(by)?);
        } else if let Some(by) = event.strip_prefix(b"dynamically loaded by ") {
            self.abandon();
            self.begin(request(by)?);
        } else if event == b"generating link map" {
            self.request()?.is_mapped = true;
        } else if event == b"destroying link map" {
            self.abandon();
            let count = self.run.loads.len();
            let mut all = self.run.loads.iter_mut().flat_map(|it| &mut it.requests);
            let closed = all.rfind(|it| it.is_mapped && it.path == path_of(name))?;
            closed.closed_after = Some(count);
        }
        None
    }

    fn add_needed(&mut self, request: Request) -> Option<Run> {
        let is_start = self.unfinished == [0];
        if let Some(load) = self.mapping()
            && (is_start || load.requests[0].is_mapped)
        {
            load.requests.push(request);
            return None;
        }
        let earlier = std::mem::take(self).run;
        self.run.program = request.by.clone();
        self.begin(request);
        Some(earlier)
    }

    fn begin(&mut self, request: Request) {
        self.unfinished.push(self.run.loads.len());
        self.run.last_lookup = None;
        self.run.loads.push(Load {
            requests: vec![request],
            stage: Stage::Mapping,
            is_optional: false,
            failed_lookup: None,
        });
    }

    fn mapping(&mut self) -> Option<&mut Load> {
        let load = &mut self.run.loads[*self.unfinished.last()?];
        (load.stage == Stage::Mapping).then_some(load)
    }

    fn request(&mut self) -> Option<&mut Request> {
        self.mapping()?.requests.last_mut()
    }

    /// Leaves behind a load that has failed.
    fn abandon(&mut self) {
        if self.mapping().is_some() {
            self.unfinished.pop();
        }
    }

    /// Leaves behind a dlopen that has found no file, as the log goes on with the file `path`.
    fn abandon_unless_it_is(&mut self, path: &[u8]) {
        let is_dlopen = self.unfinished != [0];
        let is_another = |load: &mut Load| {
            let opened = &load.requests[0];
            // A file that is loaded already under another name is not mapped again.
            !opened.is_mapped && !same_file(&opened.path, os(path).as_ref())
        };
        if is_dlopen && self.mapping().is_some_and(is_another) {
            self.abandon();
        }
    }

    fn begin_constructors(&mut self, path: &[u8]) {
        self.abandon_unless_it_is(path);
        if let Some(load) = self.mapping() {
            load.stage = Stage::Initializing;
        }
    }

    fn finish_dlopen(&mut self, path: &[u8]) {
        self.abandon_unless_it_is(path);
        let opened = self.unfinished.last().filter(|&&index| index > 0);
        let opened = opened.map(|&index| &self.run.loads[index]);
        let is_it =
            |load: &Load| load.stage == Stage::Mapping || load.requests[0].path == *os(path);
        if !opened.is_some_and(is_it) {
            // The loader logs only this line for a file that it has loaded already.
            self.begin(Request {
                name: path.to_vec(),
                path: path_of(path),
                ..Request::default()
            });
        }
        self.finish();
    }

    fn finish(&mut self) {
        if let Some(index) = self.unfinished.pop() {
            self.run.loads[index].stage = Stage::Done;
            self.run.last_lookup = None;
            for nested in &mut self.run.loads[index + 1..] {
                nested.is_optional = true;
            }
        }
    }

    fn read_search_path(&mut self, text: &[u8]) -> Option<()> {
        let (folders, label) = text.rsplit_once_str("\t\t(")?;
        let label = label.strip_suffix(b")")?;
        let list = match label.split_once_str(" from file ") {
            Some((b"RPATH", file)) => List::Rpath(path_of(file)),
            Some((_, file)) => List::Runpath(path_of(file)),
            None if label == b"LD_LIBRARY_PATH" => List::LdLibraryPath,
            None => List::DefaultFolders,
        };
        if list == List::LdLibraryPath && self.run.library_path.is_empty() {
            self.run.library_path = folders.split_str(":").map(path_of).collect();
        }
        self.request()?.list = list;
        Some(())
    }

    fn read_error(&mut self, file: &[u8], error: &[u8]) -> Option<()> {
        let (_, rest) = error.split_once_str("undefined symbol: ")?;
        let lookup = Some(Lookup {
            file: path_of(file),
            symbol: rest.split(|byte| b" ,".contains(byte)).next()?.to_vec(),
        });
        let is_start = self.unfinished == [0];
        match self.mapping() {
            Some(load) if is_start || load.requests[0].is_mapped => load.failed_lookup = lookup,
            _ => self.run.last_lookup = lookup,
        }
        Some(())
    }
}
