//! A fresh folder with the files of `sources/`, and a clean environment to run shell lines in.

use std::collections::HashMap;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, LazyLock, Mutex, OnceLock};
use std::{env, fs};

use tempfile::TempDir;

use super::{Run, Toolkit, tools};

/// `real_nvcc` is the toolkit's own, and `$RT` is what a link by hand needs for the runtime.
const PRELUDE: &str = r#"
real_nvcc() { "$CUDA_HOME/bin/nvcc" -Wno-deprecated-gpu-targets -L"$LIB" "$@"; }
"#;

pub struct Project {
    /// Holds `work`, where commands run, beside a home folder, a temporary folder and `bin/cudald`.
    root: TempDir,
    toolkit: Option<Toolkit>,
}

/// `compute()` returns 42 on a GPU, and otherwise the negated error for a missing driver.
static ANSWER: LazyLock<&str> = LazyLock::new(|| {
    let has_gpu = Command::new("nvidia-smi")
        .arg("-L")
        .output()
        .is_ok_and(|output| output.status.success());
    if has_gpu { "42" } else { "-35" }
});

impl Project {
    pub fn new(toolkit: Option<Toolkit>) -> Self {
        let project = Project {
            root: tempfile::tempdir().unwrap(),
            toolkit,
        };
        for folder in ["work", "home", "tmp", "bin"] {
            fs::create_dir(project.root.path().join(folder)).unwrap();
        }
        std::os::unix::fs::symlink(
            env!("CARGO_BIN_EXE_cudald"),
            project.root.path().join("bin/cudald"),
        )
        .unwrap();
        for source in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/sources"))
            .unwrap()
            .flatten()
        {
            fs::copy(source.path(), project.path(source.file_name())).unwrap();
        }
        project
    }

    /// Makes a project with CUDA 13.0, for behaviour that is the same with every toolkit.
    pub fn with_pip() -> Self {
        Project::new(Some(Toolkit::pip()))
    }

    /// Puts the older releases of Thrust and CUB into the project's own data folder.
    pub fn with_old_thrusts(self) -> Self {
        let parts = self.root.path().join("home/.local/share/cudald/parts");
        fs::create_dir_all(&parts).unwrap();
        for name in ["thrust1", "thrust2.7", "thrust2.8"] {
            let fetched = tools::tools_folder().join("cudald/parts").join(name);
            assert!(fetched.is_dir(), "no {name}; run the tests with tests/run");
            std::os::unix::fs::symlink(fetched, parts.join(name)).unwrap();
        }
        self
    }

    pub fn toolkit(&self) -> &Toolkit {
        self.toolkit.as_ref().unwrap()
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root.path().join("work").join(name)
    }

    pub fn write(&self, name: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(&name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
        self
    }

    /// A program in the project's environment. `$REPOSITORY` is this checkout.
    pub fn command(&self, program: &str) -> Command {
        let inside = |name| self.root.path().join(name);
        let mut command = Command::new(program);
        command
            .current_dir(self.path(""))
            .stdin(Stdio::null())
            .env_clear();
        command.env(
            "PATH",
            env::join_paths([vec![inside("bin")], tools::search_path()].concat()).unwrap(),
        );
        command
            .env("HOME", inside("home"))
            .env("TMPDIR", inside("tmp"))
            .env("LC_ALL", "C");
        command.env("REPOSITORY", env!("CARGO_MANIFEST_DIR"));
        // Tests that are run in the background or under nohup inherit these signals as ignored.
        // SAFETY: `signal` may be called between fork and exec.
        unsafe {
            command.pre_exec(|| {
                for signal in [libc::SIGINT, libc::SIGQUIT, libc::SIGHUP] {
                    libc::signal(signal, libc::SIG_DFL);
                }
                Ok(())
            });
        }
        // Version managers keep their programs under the real home folder.
        for (name, folder) in [("RUSTUP_HOME", ".rustup"), ("PYENV_ROOT", ".pyenv")] {
            command.env(
                name,
                env::var_os(name)
                    .map_or_else(|| env::home_dir().unwrap().join(folder), PathBuf::from),
            );
        }
        if let Some(Toolkit { root, lib, major }) = &self.toolkit {
            let runtime = format!(
                "-L{0} -l:{1} -lstdc++ -Wl,-rpath,{0}",
                lib.display(),
                tools::runtime_name(*major)
            );
            command
                .env("CUDA_HOME", root)
                .env("LIB", lib)
                .env("RT", runtime);
            // A conda environment that `tests/toolkits` wants activated.
            if let Some(script) = env::var_os("CUDALD_TEST_ACTIVATE")
                && Path::new(&script).starts_with(root)
            {
                command.env("BASH_ENV", script);
            }
        }
        command
    }

    /// Runs lines of bash, which stop at the first that fails.
    pub fn try_sh(&self, script: &str) -> Run {
        let output = self
            .command("bash")
            .args(["-e", "-o", "pipefail", "-c", &format!("{PRELUDE}{script}")])
            .output()
            .unwrap();
        Run {
            script: format!(
                "{script}\n(toolkit: {:?})",
                self.toolkit.as_ref().map(|toolkit| toolkit.major)
            ),
            status: output
                .status
                .code()
                .or(output.status.signal().map(|signal| 128 + signal))
                .unwrap(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }

    /// Like `try_sh`, but the lines must succeed.
    #[track_caller]
    pub fn sh(&self, script: &str) -> Run {
        let run = self.try_sh(script);
        run.exits(0);
        run
    }

    /// NAME.o for each NAME.cu of `sources/`, from the real nvcc: whole-program, sm_80, position
    /// independent.
    pub fn objects(&self, names: &str) -> &Self {
        self.prebuilt("-c", names)
    }

    /// Like `objects`, but compiles with `-dc`.
    pub fn relocatable_objects(&self, names: &str) -> &Self {
        self.prebuilt("-dc", names)
    }

    /// nvcc is slow, so each object is compiled once for all tests.
    fn prebuilt(&self, mode: &str, names: &str) -> &Self {
        type Object = Arc<OnceLock<Vec<u8>>>;
        static OBJECTS: LazyLock<Mutex<HashMap<String, Object>>> = LazyLock::new(Mutex::default);
        for name in names.split(' ') {
            let object = OBJECTS
                .lock()
                .unwrap()
                .entry(format!("{:?} {mode} {name}", self.toolkit().root))
                .or_default()
                .clone();
            let bytes = object.get_or_init(|| {
                let clean = Project::new(self.toolkit.clone());
                clean.sh(&format!(
                    "real_nvcc -arch=sm_80 -Xcompiler -fPIC {mode} {name}.cu"
                ));
                fs::read(clean.path(format!("{name}.o"))).unwrap()
            });
            self.write(format!("{name}.o"), bytes);
        }
        self
    }

    /// The program must load from another folder and print what its kernel computed.
    #[track_caller]
    pub fn runs(&self, program: &str) -> &Self {
        self.sh(&format!("cd / && \"$OLDPWD\"/{program}"))
            .prints(&ANSWER);
        self
    }

    /// Like `runs`, for a test of the values that a program computes. Without a GPU, the test
    /// counts as skipped.
    #[track_caller]
    pub fn computes(&self, program: &str) -> &Self {
        if *ANSWER != "42" {
            tools::record_skip("a GPU");
        }
        self.runs(program)
    }

    /// Like `runs`, for a function of a library, which is called through Python's ctypes.
    #[track_caller]
    pub fn loads(&self, library: &str, function: &str) -> &Self {
        let python = format!("import ctypes, sys; print(ctypes.CDLL(sys.argv[1]).{function}())");
        self.sh(&format!(
            "cd / && python3 -c '{python}' \"$OLDPWD\"/{library}"
        ))
        .prints(&ANSWER);
        self
    }

    /// The dynamic section, as readelf prints it.
    #[track_caller]
    pub fn dynamic(&self, file: &str) -> Run {
        self.sh(&format!("readelf -d {file}"))
    }
}
