//! Settings: an option beats a variable, which beats the nearest cudald.toml, which beats the
//! user's.

mod file;
mod keys;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::diagnostic::Kind;
use crate::error::{Error, Result};
use crate::gpu_arch::Version;
use crate::text::{nearest, os, shown};
pub use keys::{KEYS, Key};

pub const OPTION_PREFIX: &str = "--cudald-";
/// The script of a dry run passes this option to cudald for a step that no common tool can take.
pub const STEP_OPTION: &str = "--cudald-step";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    #[default]
    Auto,
    Always,
    Never,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Verify {
    Strict,
    #[default]
    Error,
    Warn,
    Off,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Cudart {
    /// Static when standing in for nvcc, else shared.
    #[default]
    Auto,
    Shared,
    Static,
    None,
}

/// Says how the lanes of a warp are scheduled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Warps {
    /// Each source gets the scheduling that it was written for.
    #[default]
    Auto,
    Lockstep,
    Independent,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Thrust {
    /// The newest release that fits the project's age.
    #[default]
    Auto,
    One,
    TwoSeven,
    TwoEight,
    Toolkit,
}

/// A repair, which is on unless the user turns it off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Switch(pub bool);

impl Switch {
    pub fn is_on(self) -> bool {
        self.0
    }
}

impl Default for Switch {
    fn default() -> Self {
        Switch(true)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    pub cc: Vec<OsString>,
    pub cxx: Vec<OsString>,
    pub launcher: Vec<OsString>,
    pub toolkit: Option<PathBuf>,
    /// A Python, or the folder of its environment.
    pub python: Option<PathBuf>,
    /// nvcc options for lines that name no architecture.
    pub arch_options: Vec<OsString>,
    /// Options for the end of every line.
    pub flags: Vec<OsString>,
    pub order: Order,
    pub verify: Verify,
    pub allow: Vec<Kind>,
    pub cudart: Cudart,
    /// 0 leaves it to the machine and the build tool.
    pub jobs: usize,
    pub verbose: bool,
    pub dry_run: bool,
    pub progress: Switch,
    pub overlap: Switch,
    pub headers: Switch,
    pub pic: Switch,
    pub auto_rdc: Switch,
    pub retired: Switch,
    pub add_gpu_code: Switch,
    pub mend: Switch,
    /// The names of mends that never apply.
    pub skip_mends: Vec<String>,
    /// The release of CUDA that the project was written for, if the user has stated it.
    pub written_for: Option<Version>,
    pub warps: Warps,
    pub thrust: Thrust,
    pub device_link: Switch,
    pub private_kernels: Switch,
    pub add_libraries: Switch,
    pub run_paths: Switch,
    pub python_wheels: Switch,
    pub cudnn8: bool,
    pub wheel: bool,
    /// This many folders lie above an output in its wheel.
    pub wheel_depth: Option<usize>,
    pub assume_gpu: Switch,
    pub make_variables: Switch,
    pub make_rules: Switch,
    pub intercept: Switch,
    pub replace_compilers: Switch,
    /// Says what is wrong with CUDAARCHS. Other tools read that variable too, so it must not stop a build.
    pub unread_variable: Option<String>,
    /// A warning for each cudald.toml that is not safe to obey.
    pub ignored_files: Vec<String>,
    /// The keys that were set, with the value as written and its source.
    pub origins: BTreeMap<&'static str, (String, Origin)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    Option(&'static str),
    Variable(String),
    File { path: PathBuf, line: usize },
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Origin::Option(key) => write!(f, "{OPTION_PREFIX}{key}"),
            Origin::Variable(name) => f.write_str(name),
            Origin::File { path, line } => write!(f, "{}:{line}", shown(path)),
        }
    }
}

/// A setting as written, before its key has read it.
pub enum Value {
    One(OsString),
    Many(Vec<OsString>),
}

impl Settings {
    /// `options` are the line's `--cudald-` words.
    pub fn load(options: &[OsString]) -> Result<Self> {
        let mut settings = Settings::default();
        for path in file::trusted_files(&mut settings.ignored_files) {
            file::read(&path, &mut settings)?;
        }
        let from_cmake = settings.read_variable(
            key_named("arch").map_err(Error::Message)?,
            "CUDAARCHS".into(),
        );
        settings.unread_variable = from_cmake.err().map(|error| error.to_string());
        for key in KEYS {
            settings.read_variable(key, key.variable())?;
        }
        for option in options {
            settings.read_option(option)?;
        }
        Ok(settings)
    }

    /// Warns of the files that were ignored, and keeps later compiles from repeating the warning.
    pub fn warn_of_ignored_files(&self) {
        for warning in &self.ignored_files {
            crate::store::is_first_in_session(warning);
            crate::diagnostic::warning(warning);
        }
    }

    /// Warns of the files that were ignored, unless cudald has already done so in this terminal
    /// session. A build has many compiles, and may run them without `cudald run`.
    pub fn warn_of_ignored_files_once(&self) {
        for warning in &self.ignored_files {
            if crate::store::is_first_in_session(warning) {
                crate::diagnostic::warning(warning);
            }
        }
    }

    fn read_variable(&mut self, key: &'static Key, name: String) -> Result<()> {
        match std::env::var_os(&name).filter(|value| !value.is_empty()) {
            Some(value) => self.set(key, Value::One(value), Origin::Variable(name)),
            None => Ok(()),
        }
    }

    fn read_option(&mut self, option: &OsString) -> Result<()> {
        let word = &option.as_bytes()[OPTION_PREFIX.len()..];
        let (name, value) = match (word.split_once_str("="), word.strip_prefix(b"no-")) {
            (Some(pair), _) => pair,
            (None, Some(name)) => (name, &b"false"[..]),
            (None, None) => (word, &b"true"[..]),
        };
        let key = key_named(&shown(os(name)))
            .map_err(|why| Error::Message(format!("{}: {why}", shown(option))))?;
        if !key.is_switch && !word.contains(&b'=') {
            return Err(Error::Message(format!(
                "{} needs a value: {OPTION_PREFIX}{}=VALUE",
                shown(option),
                key.name
            )));
        }
        self.set(
            key,
            Value::One(os(value).to_owned()),
            Origin::Option(key.name),
        )
    }

    fn set(&mut self, key: &'static Key, value: Value, origin: Origin) -> Result<()> {
        let base = match &origin {
            Origin::File { path, .. } => path.parent(),
            _ => None,
        };
        (key.set)(self, &value, base.unwrap_or(Path::new(""))).map_err(|why| {
            Error::Message(format!("{origin}: bad value for `{}`: {why}", key.name))
        })?;
        let written = match value {
            Value::One(word) => shown(word),
            Value::Many(words) => crate::text::list(words.iter().map(shown)),
        };
        self.origins.insert(key.name, (written, origin));
        Ok(())
    }

    pub fn origin(&self, key: &str) -> Option<&Origin> {
        self.origins.get(key).map(|(_, origin)| origin)
    }
}

fn key_named(name: &str) -> std::result::Result<&'static Key, String> {
    let spelled = name.to_lowercase().replace('_', "-");
    KEYS.iter().find(|key| key.name == spelled).ok_or_else(|| {
        let meant = nearest(name, KEYS.iter().map(|key| key.name));
        format!("unknown setting `{}`; did you mean `{meant}`?", shown(name))
    })
}
