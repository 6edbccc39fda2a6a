//! The result of checking one file. docs/check.md describes these fields as those of `--json`.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::diagnostic::Finding;
use crate::verify::gpu::Verdict;

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum FileKind {
    #[default]
    Program,
    Library,
    PythonExtension,
    Object,
    Archive,
}

#[derive(Default, Serialize)]
pub struct Report {
    pub path: String,
    pub kind: FileKind,
    /// This is `None` if the libraries were not looked for, as for a file for another kind of
    /// machine.
    pub dependencies: Option<Vec<Dependency>>,
    pub host_symbols: Vec<String>,
    pub device_code: Option<Summary>,
    pub gpus: Vec<OnGpu>,
    /// What the file lacks here, if it is a plugin that its package can do without.
    #[serde(skip)]
    pub optional_needs: BTreeSet<String>,
    pub findings: Vec<Finding>,
}

#[derive(Serialize)]
pub struct Dependency {
    pub name: String,
    pub needed_by: String,
    pub path: Option<String>,
    pub found_by: Option<&'static str>,
}

impl Dependency {
    pub fn is_already_loaded(&self) -> bool {
        self.found_by == Some(ALREADY_LOADED)
    }
}

#[derive(Serialize)]
pub struct Summary {
    pub architectures: Vec<String>,
    pub ptx: Vec<String>,
    pub lto: Vec<String>,
    pub toolkits: Vec<String>,
    pub needs_device_link: bool,
}

#[derive(Serialize)]
pub struct OnGpu {
    pub gpu: String,
    pub runs: Verdict,
}

pub const ALREADY_LOADED: &str = "already loaded";
