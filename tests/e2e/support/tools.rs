//! The toolkits and programs that `tests/run` has set up. In CI a missing one fails the test;
//! elsewhere it skips it.

use std::env;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

pub fn tools_folder() -> PathBuf {
    let cache = env::var_os("XDG_CACHE_HOME")
        .map_or_else(|| env::home_dir().unwrap().join(".cache"), PathBuf::from);
    cache.join("cudald-tests")
}

/// PATH, with the programs that came from pip at its end.
pub fn search_path() -> Vec<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap())
        .chain([tools_folder().join("python/bin")])
        .collect()
}

/// The path of the real gcc 14 or 15, or `None` if the test must skip it.
pub fn newer_gcc(version: u32) -> Option<String> {
    let gcc = tools_folder().join(format!("gcc{version}/bin/x86_64-conda-linux-gnu-gcc"));
    is_present(&format!("gcc {version}"), gcc.is_file()).then(|| gcc.display().to_string())
}

/// If not, the test is to skip what needs it.
pub fn is_present(what: &str, present: bool) -> bool {
    assert!(
        present || env::var_os("CI").is_none(),
        "{what} is missing, and CI must not skip tests"
    );
    if !present {
        record_skip(what);
    }
    present
}

/// The harness hides what a passing test prints, so `tests/run` counts the skips in a file.
pub(super) fn record_skip(what: &str) {
    let test = std::thread::current().name().unwrap_or_default().to_owned();
    let line = format!("skipped in {test}: {what} is missing\n");
    let mut record: Box<dyn Write> = match env::var_os("CUDALD_TEST_SKIPS") {
        Some(file) => Box::new(std::fs::File::options().append(true).open(file).unwrap()),
        None => Box::new(std::io::stderr()),
    };
    record.write_all(line.as_bytes()).unwrap();
}

/// Whether all these programs are installed.
pub fn has(programs: &[&str]) -> bool {
    programs.iter().all(|name| {
        is_present(
            name,
            search_path()
                .iter()
                .any(|folder| folder.join(name).is_file()),
        )
    })
}

/// Whether gcc and the loader find none of these headers and libraries by themselves. A test of
/// what happens without one has no way to hide it.
pub fn system_lacks(files: &[&str]) -> bool {
    files.iter().all(|file| {
        let script = r##"echo "#include <$0>" | gcc -E - || test -e "$(gcc -print-file-name=$0)" ||
            /sbin/ldconfig -p | grep -F "$0 (""##;
        let mut shell = Command::new("sh");
        shell.env_clear().env("PATH", env::var_os("PATH").unwrap());
        let is_found = shell.args(["-c", script, file]).output().unwrap().status;
        is_present(&format!("a system without {file}"), !is_found.success())
    })
}

pub fn has_system_header(header: &str) -> bool {
    is_present(header, Path::new("/usr/include").join(header).exists())
}

/// Whether the toolkit has a header that `tests/run` does not install. No name is always there.
pub fn has_header(toolkit: &Toolkit, header: &str) -> bool {
    let is_there = toolkit.lib.with_file_name("include").join(header).exists();
    if !is_there {
        record_skip(header);
    }
    is_there
}

#[derive(Clone, Debug)]
pub struct Toolkit {
    pub root: PathBuf,
    pub lib: PathBuf,
    pub major: u32,
}

impl Toolkit {
    /// CUDA 13.0 from NVIDIA's wheels.
    pub fn pip() -> Self {
        Self::installed_in(tools_folder())
    }

    /// CUDA 13.0 with cuSPARSE, NPP and cuDNN.
    pub fn with_libraries() -> Self {
        Self::installed_in(tools_folder().join("libraries"))
    }

    fn installed_in(data: PathBuf) -> Self {
        let root = data.join("cudald/toolkits/13.0/nvidia/cu13");
        assert!(
            root.is_dir(),
            "{} is missing; run the tests with tests/run",
            root.display()
        );
        Toolkit {
            lib: root.join("lib"),
            root,
            major: 13,
        }
    }

    /// CUDA 12.9 from conda-forge.
    pub fn conda() -> Option<Self> {
        let root = tools_folder().join("conda");
        let lib = root.join("targets/x86_64-linux/lib");
        is_present("the conda toolkit", lib.is_dir()).then_some(Toolkit {
            root,
            lib,
            major: 12,
        })
    }

    /// The newest release of the wheels when `tests/run` first ran.
    pub fn newest() -> Self {
        let installed = tools_folder().join("newest/cudald/toolkits").read_dir();
        let releases = installed.expect("run the tests with tests/run").flatten();
        let newest = releases.map(|release| release.path()).max().unwrap();
        Toolkit::at(newest.join("nvidia/cu13"))
    }

    fn at(root: PathBuf) -> Self {
        let machine = env::consts::ARCH;
        let folders = [
            format!("targets/{machine}-linux/lib"),
            format!("lib/{machine}-linux-gnu"),
            "lib".into(),
        ];
        let lib = folders
            .iter()
            .map(|name| root.join(name))
            .find(|lib| lib.is_dir())
            .unwrap();
        let has_runtime = |&major: &u32| lib.join(runtime_name(major)).exists();
        let major = (11..20).find(has_runtime).unwrap();
        Toolkit { root, lib, major }
    }

    /// Debian's package, which lies where the compiler and the loader look anyway.
    pub fn is_the_systems(&self) -> bool {
        self.root == Path::new("/usr")
    }

    /// `tests/toolkits` names one in place of the usual two.
    pub fn all() -> Vec<Self> {
        if let Some(root) = env::var_os("CUDALD_TEST_TOOLKIT") {
            return vec![Toolkit::at(root.into())];
        }
        [Some(Toolkit::pip()), Toolkit::conda()]
            .into_iter()
            .flatten()
            .collect()
    }
}

pub fn runtime_name(major: u32) -> String {
    let suffix = if major == 11 { ".0" } else { "" };
    format!("libcudart.so.{major}{suffix}")
}
