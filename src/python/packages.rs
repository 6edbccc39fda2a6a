//! The packages that are installed in an environment, read from their .dist-info folders.

use std::cell::OnceCell;
use std::fs;
use std::path::{Path, PathBuf};

use pep440_rs::{Version, VersionSpecifiers};

use super::environment::Environment;
use super::marker::normalized;
use super::nvidia::Wheel;
use super::requirements::{Requirements, USUAL_PYTHON};
use crate::paths::{entries, folder_of, resolved};
use crate::text::pasteable;

pub struct Package {
    /// The name as pip compares it, such as `nvidia-cublas-cu12`.
    pub name: String,
    pub version: String,
    record: PathBuf,
}

impl Package {
    fn at(record: PathBuf) -> Option<Self> {
        let folder = record.file_name()?.to_str()?.strip_suffix(".dist-info")?;
        let (name, version) = folder.split_once('-')?;
        Some(Package {
            name: normalized(name),
            version: version.to_owned(),
            record,
        })
    }

    fn read(&self, file: &str) -> String {
        let bytes = fs::read(self.record.join(file)).unwrap_or_default();
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// Returns the files that were installed with the package. Some may be gone by now.
    pub fn files(&self) -> Vec<PathBuf> {
        let path = |line: &str| {
            let name = line.rsplitn(3, ',').nth(2)?.trim_matches('"');
            Some(folder_of(&self.record).join(name))
        };
        self.read("RECORD").lines().filter_map(path).collect()
    }

    /// Whether `file`, whose folder must be resolved, was installed with the package.
    fn owns(&self, file: &Path) -> bool {
        let inside = file.strip_prefix(folder_of(&self.record)).ok();
        let start = inside.and_then(Path::to_str).map(|it| format!("{it},"));
        start.is_some_and(|start| self.read("RECORD").lines().any(|it| it.starts_with(&start)))
    }

    /// Returns the folder that pip has built the package from, if that is still there.
    pub fn source_folder(&self) -> Option<PathBuf> {
        let origin: serde_json::Value = serde_json::from_str(&self.read("direct_url.json")).ok()?;
        let folder = PathBuf::from(origin["url"].as_str()?.strip_prefix("file://")?);
        folder.is_dir().then_some(folder)
    }

    /// Returns the name and the version, as in `torch 2.5.1`.
    pub fn title(&self) -> String {
        crate::text::shown(format!("{} {}", self.name, self.version))
    }

    /// Returns the requirement that gives this very version.
    pub fn exactly(&self) -> String {
        format!("{}=={}", self.name, self.version)
    }
}

/// What one installed package requires of another.
pub struct Pin<'a> {
    pub by: &'a Package,
    pub name: &'a str,
    pub limits: &'a VersionSpecifiers,
    pub installed: Option<&'a Package>,
}

impl Pin<'_> {
    /// Returns the requirement for pip, such as `nvidia-nccl-cu12==2.21.5`.
    pub fn requirement(&self) -> String {
        format!("{}{}", self.name, self.limits).replace(' ', "")
    }

    fn installed_version(&self) -> Option<Version> {
        // The parser of versions may panic on other text than ASCII, and on huge numbers.
        let text = &self.installed?.version;
        (text.is_ascii() && text.len() < 40).then(|| text.parse().ok())?
    }

    /// Whether the installed version is later than all that are named, in the same major version.
    pub fn is_exceeded(&self) -> bool {
        self.installed_version().is_some_and(|version| {
            let is_earlier =
                |named: &Version| *named < version && named.release()[0] == version.release()[0];
            self.limits.iter().all(|limit| is_earlier(limit.version()))
        })
    }

    pub fn is_met(&self) -> bool {
        let version = self.installed_version();
        self.installed.is_some() && version.is_none_or(|it| self.limits.contains(&it))
    }
}

pub struct Packages {
    pub environment: Environment,
    all: Vec<Package>,
    /// The requirements that hold here, each with the index of its package.
    requirements: OnceCell<Vec<(usize, Requirements)>>,
}

impl Packages {
    pub fn of(environment: Environment) -> Self {
        let mut all: Vec<Package> = Vec::new();
        let records = environment.sites.iter().flat_map(|site| entries(site));
        for package in records.filter_map(Package::at) {
            if all.iter().all(|earlier| earlier.name != package.name) {
                all.push(package);
            }
        }
        Packages {
            environment,
            all,
            requirements: OnceCell::new(),
        }
    }

    pub fn all(&self) -> &[Package] {
        &self.all
    }

    pub fn named(&self, name: &str) -> Option<&Package> {
        let name = normalized(name);
        self.all.iter().find(|package| package.name == name)
    }

    /// Returns the packages that have installed `file`. NVIDIA's wheels for different versions of
    /// CUDA overwrite each other's files, so there can be several.
    pub fn owners_of(&self, file: &Path) -> Vec<&Package> {
        let file = resolved(folder_of(file)).join(file.file_name().unwrap_or_default());
        self.all.iter().filter(|it| it.owns(&file)).collect()
    }

    /// Returns every requirement of an installed package, with those of the extras that another
    /// package asks for. torch gets NVIDIA's wheels through the extras of `cuda-toolkit`.
    pub fn pins(&self) -> impl Iterator<Item = Pin<'_>> {
        let all = self.requirements.get_or_init(|| self.read_requirements());
        all.iter().flat_map(move |(index, requirements)| {
            requirements.limits().map(move |(name, limits)| Pin {
                by: &self.all[*index],
                name,
                limits,
                installed: self.named(name),
            })
        })
    }

    fn read_requirements(&self) -> Vec<(usize, Requirements)> {
        let python = self.environment.python_version().unwrap_or(USUAL_PYTHON);
        let read = |index: usize, extra| {
            let metadata = self.all[index].read("METADATA");
            (index, Requirements::parse(&metadata, python, extra))
        };
        let plain = Vec::from_iter((0..self.all.len()).map(|index| read(index, None)));
        let mut of_extras = Vec::new();
        for (name, extra) in plain.iter().flat_map(|(_, required)| required.extras()) {
            let index = self.all.iter().position(|package| package.name == name);
            of_extras.extend(index.map(|index| read(index, Some(extra))));
        }
        plain.into_iter().chain(of_extras).collect()
    }

    /// Returns the extra of `package` that brings `wheel`, such as TensorFlow's `and-cuda`. An extra
    /// that also brings other packages than NVIDIA's is passed over.
    pub fn extra_with(&self, package: &Package, wheel: Wheel) -> Option<String> {
        let python = self.environment.python_version().unwrap_or(USUAL_PYTHON);
        let metadata = package.read("METADATA");
        let always = Requirements::parse(&metadata, python, None);
        let is_nvidias = |name: &str| name.starts_with("nvidia-") || name == "cuda-toolkit";
        let brings_it = |extra: &&str| {
            let with_extra = Requirements::parse(&metadata, python, Some(extra));
            let mut required = with_extra.limits();
            required.all(|(name, _)| is_nvidias(name) || always.has(name))
                && with_extra.provider_of(wheel).is_some()
        };
        let lines = metadata.lines();
        let extras = lines.filter_map(|line| line.strip_prefix("Provides-Extra:"));
        let extra = extras.map(str::trim).find(brings_it)?;
        always
            .provider_of(wheel)
            .is_none()
            .then(|| normalized(extra))
    }

    /// Returns a command that installs into this environment, whether or not it is activated.
    pub fn install_command(&self, words: &[impl AsRef<str>]) -> String {
        let words = Vec::from_iter(words.iter().map(|word| pasteable(word.as_ref()))).join(" ");
        let prefix = self.environment.prefix.as_deref();
        let Some(python) = prefix
            .map(|it| it.join("bin/python3"))
            .filter(|it| it.exists())
        else {
            return format!("pip install {words}");
        };
        let configuration = fs::read_to_string(folder_of(folder_of(&python)).join("pyvenv.cfg"));
        let is_from_uv = configuration.is_ok_and(|text| text.contains("\nuv = "));
        let is_beside = |pip: PathBuf| resolved(folder_of(&pip)) == resolved(folder_of(&python));
        if is_from_uv && self.named("pip").is_none() {
            format!("uv pip install --python {} {words}", pasteable(&python))
        } else if which::which("pip").is_ok_and(is_beside) {
            format!("pip install {words}")
        } else {
            format!("{} -m pip install {words}", pasteable(&python))
        }
    }
}
