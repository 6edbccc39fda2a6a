//! The host compiler: which program it is, and where it looks for libraries.

pub mod identity;
pub mod mpi;
pub mod name;
pub mod precedence;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::error::{Error, Result};
use crate::exec::{Command, Overflow};
use crate::paths::{resolved, same_file};
use crate::text::{file_name, os, shell_split, shown};
pub use name::Family;

/// Wrappers around compilers may nest, but a chain this deep is a loop.
const MOST_DEPTH: u32 = 8;

/// In a view, the symlink `cudald-in-place-of/opt/bin/gcc` stands in for `/opt/bin/gcc` and no
/// other gcc.
pub const MIRROR_FOLDER: &str = "cudald-in-place-of";

pub fn mirrored_compiler(symlink: &Path) -> Option<PathBuf> {
    let mut parts = symlink.components();
    parts
        .find(|part| part.as_os_str() == MIRROR_FOLDER)
        .map(|_| Path::new("/").join(parts))
}

pub fn is_cache(program: &Path) -> bool {
    matches!(file_name(program), b"ccache" | b"sccache")
}

pub fn is_script(program: &Path) -> bool {
    let mut start = [0; 2];
    let file = std::fs::File::open(program);
    let read = file.and_then(|mut file| std::io::Read::read_exact(&mut file, &mut start));
    read.is_ok() && start == *b"#!"
}

/// Whether the word names a compiler cache or cudald, which stand in front of the real compiler.
fn is_wrapper(word: &OsStr) -> bool {
    is_cache(Path::new(word)) || file_name(Path::new(word)).starts_with(b"cudald")
}

/// Returns how many cudald processes lie between the build and this one.
pub fn depth() -> u32 {
    std::env::var(crate::variables::DEPTH)
        .ok()
        .and_then(|depth| depth.parse().ok())
        .unwrap_or(0)
}

/// Starts a command for a compiler. The compiler may reach cudald again through PATH, so the
/// command counts the depth.
pub fn compiler_command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.env(
        crate::variables::DEPTH,
        depth().saturating_add(1).to_string(),
    );
    command
}

/// Finds a program, passing over cudald's own symlinks.
pub fn find_real(name: &OsStr) -> Result<PathBuf> {
    if depth() > MOST_DEPTH {
        return Err(Error::Message(format!(
            "`{}` keeps leading back to cudald\n  help: set CUDALD_CC to the path of the real \
             compiler",
            shown(name)
        )));
    }
    let behind = mirrored_compiler(Path::new(name));
    let name = behind.as_ref().map_or(name, |path| path.as_os_str());
    let is_real = |path: &PathBuf| {
        let target = resolved(path);
        // A cache that poses as the compiler finds cudald's symlink in turn, so a nested cudald
        // skips the cache.
        file_name(&target) != b"cudald"
            && !same_file(path, Path::new("/proc/self/exe"))
            && !(depth() > 0 && is_cache(&target))
    };
    let mut found = which::which_all(name).into_iter().flatten().peekable();
    let exists = found.peek().is_some();
    let by_bare_name = || {
        if !exists {
            return None;
        }
        which::which_all(os(file_name(Path::new(name))))
            .ok()?
            .find(is_real)
    };
    found.find(is_real).or_else(by_bare_name).ok_or_else(|| {
        Error::Message(format!(
            "cannot find the program `{}`\n  help: install it, or name another with CUDALD_CC or \
             CUDALD_CXX",
            shown(name)
        ))
    })
}

#[derive(Clone, Debug, PartialEq)]
pub struct Compiler {
    pub program: PathBuf,
    /// The flags from a setting such as `gcc -m64`.
    pub flags: Vec<OsString>,
    pub family: Family,
}

impl Compiler {
    pub fn named(name: impl AsRef<OsStr>) -> Result<Self> {
        let program = find_real(name.as_ref())?;
        Ok(Compiler {
            family: Family::of(&program).unwrap_or(Family::C),
            program,
            flags: Vec::new(),
        })
    }

    /// Returns the compiler that a setting names, or else the first of `defaults` that is
    /// installed. The cache in `ccache gcc` is left out, because it is a launcher for compiles
    /// only.
    pub fn from_setting(words: &[OsString], defaults: [&str; 2]) -> Result<Self> {
        let mut words = words.iter().skip_while(|word| is_wrapper(word)).peekable();
        let compiler = match words.next_if(|word| !word.as_bytes().starts_with(b"-")) {
            Some(name) => Compiler::named(name)?,
            None => Compiler::named(defaults[0])
                .or_else(|error| Compiler::named(defaults[1]).map_err(|_| error))?,
        };
        Ok(Compiler {
            flags: words.cloned().collect(),
            ..compiler
        })
    }

    pub fn command(&self) -> Command {
        let mut command = compiler_command(&self.program);
        command.args(&self.flags);
        command.overflow = Overflow::ResponseFile(command.words.len());
        command
    }

    pub fn is_clang(&self) -> bool {
        file_name(&resolved(&self.program)).contains_str("clang")
    }

    /// Whether this is one of MPI's wrappers, which add libraries to a link.
    pub fn is_for_mpi(&self) -> bool {
        name::CompilerName::of(&self.program).is_some_and(|it| name::MPI.contains(&it.driver))
    }

    /// Returns the `-L` folders that the compiler passes to the linker, including those that a
    /// wrapper adds.
    pub fn link_folders(&self) -> Result<Vec<PathBuf>> {
        let mut command = self.command();
        let printed = command.args(["-###", "/dev/null"]).capture()?.stderr;
        let lines = printed.split(|&byte| byte == b'\n');
        let commands = lines.filter(|line| line.starts_with(b" "));
        let words = commands.flat_map(|line| shell_split(os(line))).flatten();
        let folder = |word: OsString| Some(os(word.as_encoded_bytes().strip_prefix(b"-L")?).into());
        Ok(words.filter_map(folder).collect())
    }

    /// Returns what the compiler prints for an option such as `-dumpmachine`. If it fails, the
    /// error holds its messages.
    fn ask(&self, flags: &[OsString], query: &str) -> Result<Vec<u8>> {
        let mut command = self.command();
        command.args(flags).arg(query).env("LC_ALL", "C");
        let outcome = command.capture()?;
        if outcome.is_success() {
            return Ok(outcome.stdout);
        }
        let said = String::from_utf8_lossy(&outcome.stderr);
        let said: String = said.lines().map(|line| format!("\n  {line}")).collect();
        Err(Error::Message(format!("`{}` failed{said}", command.line())))
    }

    /// Returns the C compiler of the same installation, such as gcc-11 beside g++-11.
    pub fn c_driver(&self) -> Option<Compiler> {
        if self.family == Family::C {
            return Some(self.clone());
        }
        let name = self.program.file_name()?.to_str()?;
        let name = name
            .replace("clang++", "clang")
            .replace("g++", "gcc")
            .replace("c++", "cc");
        let driver = Compiler::named(self.program.with_file_name(name)).ok()?;
        (driver.family == Family::C && driver.program != self.program).then_some(driver)
    }

    /// Asks the compiler for its target, such as aarch64-linux-gnu.
    pub fn triplet(&self) -> Option<String> {
        let answer = self.ask(&[], "-dumpmachine").ok()?;
        Some(shown(os(answer.trim_ascii())))
    }

    /// Like `triplet`, but only reads a name such as aarch64-linux-gnu-gcc, and starts no process.
    pub fn triplet_in_name(&self) -> Option<String> {
        let names = [self.program.clone(), resolved(&self.program)];
        let mut names = names.iter().map(|path| shown(os(file_name(path))));
        names.find(|name| name.contains("-linux-"))
    }

    /// Whether the compiler accepts this option without a warning.
    pub fn takes(&self, option: &OsStr) -> bool {
        let flags = [option, "-Werror".as_ref(), "-E".as_ref(), "-xc++".as_ref()];
        self.ask(&flags.map(Into::into), "/dev/null").is_ok()
    }

    /// Returns the file that the compiler would link for a library of its own, such as
    /// libstdc++.so.
    pub fn own_library(&self, name: &str) -> Option<PathBuf> {
        let answer = self.ask(&[], &format!("-print-file-name={name}")).ok()?;
        let path = Path::new(os(answer.trim_ascii()));
        path.is_absolute().then(|| path.to_owned())
    }

    /// Returns the first line of `--version`.
    pub fn version(&self) -> Result<String> {
        let answer = self.ask(&[], "--version")?;
        let first = answer.split(|&byte| byte == b'\n').next();
        Ok(shown(os(first.unwrap_or_default())))
    }

    /// Returns the folders that `-l` searches after the line's own. `flags` are the options that
    /// choose a target.
    pub fn library_dirs(&self, flags: &[OsString]) -> Result<Vec<PathBuf>> {
        let answer = self.ask(flags, "-print-search-dirs")?;
        let listed = answer
            .split(|&byte| byte == b'\n')
            .find_map(|line| line.strip_prefix(b"libraries: ="))
            .ok_or_else(|| {
                Error::Message(format!(
                    "`{} -print-search-dirs` lists no library folders",
                    shown(&self.program)
                ))
            })?;
        let mut folders: Vec<PathBuf> = std::env::split_paths(os(listed)).collect();
        // clang does not list LIBRARY_PATH, and no compiler lists the linker's built-in folders.
        folders.extend(crate::paths::list_from_variable("LIBRARY_PATH"));
        folders.extend(["/usr/local/lib64", "/usr/local/lib"].map(PathBuf::from));
        folders.retain(|folder| folder.is_dir());
        Ok(folders)
    }

    /// Returns `None` if the compiler has no sysroot, or, like clang, cannot print it.
    pub fn sysroot(&self, flags: &[OsString]) -> Option<PathBuf> {
        let answer = self.ask(flags, "-print-sysroot").ok()?;
        let sysroot = answer.trim_ascii();
        (!sysroot.is_empty()).then(|| os(sysroot).into())
    }
}
