//! Advice in the terms of pip, which keeps to what the installed packages require.

use std::path::{Path, PathBuf};

use crate::gpu_arch::{Arch, Version};
use crate::python::nvidia::Wheel;
use crate::python::{Package, Packages, Pin, Torch, torch_name};
use crate::text::{file_name, os, pasteable};
use crate::toolkit::names;
use crate::toolkit::runtimes::Release;

/// The major versions of CUDA for which NVIDIA has wheels, newest first.
const MAJORS: [u32; 3] = [13, 12, 11];

pub struct Pip<'a> {
    packages: &'a Packages,
    /// The package that the failing file belongs to.
    owner: Option<&'a Package>,
    torch: Option<Torch>,
}

impl<'a> Pip<'a> {
    pub fn new(packages: &'a Packages, file: &Path) -> Self {
        Pip {
            packages,
            owner: packages.owners_of(file).first().copied(),
            torch: Torch::in_environment(&packages.environment),
        }
    }

    pub fn owner(&self) -> Option<&'a Package> {
        self.owner
    }

    fn run(&self, words: &[impl AsRef<str>]) -> String {
        format!("run `{}`", self.packages.install_command(words))
    }

    /// Returns a requirement on the package `name`, and prefers one that is not met.
    fn pin_on(&self, name: &str) -> Option<Pin<'a>> {
        let pins = self.packages.pins().filter(|pin| pin.name == name);
        pins.min_by_key(|pin| (pin.is_met(), pin.limits.is_empty()))
    }

    fn torchs_major(&self) -> Option<u32> {
        Some(self.torch.as_ref()?.cuda()?.major)
    }

    /// Returns the wheels that could hold `library`, those for torch's CUDA first.
    fn wheels_with(&self, library: &[u8]) -> impl Iterator<Item = Wheel> {
        let majors = self.torchs_major().into_iter().chain(MAJORS);
        majors.filter_map(move |major| Wheel::with_library(library, major))
    }

    /// Returns the file called `library` in the environment's wheels.
    pub fn own_copy(&self, library: &[u8]) -> Option<PathBuf> {
        let sites = &self.packages.environment.sites;
        let places = self.wheels_with(library).flat_map(|wheel| {
            let inside = wheel.library_dir().join(os(library));
            sites.iter().map(move |site| site.join(&inside))
        });
        places.into_iter().find(|path| path.is_file())
    }

    /// Whether an extra of the failing package brings `library`.
    pub fn offers(&self, library: &[u8]) -> bool {
        let mut wheels = self.wheels_with(library);
        wheels.any(|wheel| self.extra_with(wheel).is_some())
    }

    /// Returns the requirement for the failing package with the extra that brings `wheel`.
    fn extra_with(&self, wheel: Wheel) -> Option<String> {
        let owner = self.owner?;
        let extra = self.packages.extra_with(owner, wheel)?;
        Some(format!("{}[{extra}]=={}", owner.name, owner.version))
    }

    /// Returns the advice for missing `libraries` if the cause is in the environment: a package for
    /// another torch, a required wheel that is absent or in another version, or a damaged wheel.
    pub fn repair(&self, libraries: &[&[u8]], needs_torch: bool) -> Option<String> {
        let is_for_another_cuda = |name: &&[u8]| {
            let major = Release::with_library(name, self.torchs_major()).map(Release::major);
            major.zip(self.torchs_major()).is_some_and(|(a, b)| a != b)
                && !name.starts_with(b"libcudnn")
        };
        if needs_torch && !self.is_torch() && libraries.iter().any(is_for_another_cuda) {
            return self.for_another_torch();
        }
        let (mut required, mut damaged) = (Vec::new(), Vec::new());
        for &library in libraries {
            for wheel in self.wheels_with(library) {
                let (name, installed) = (wheel.package(), self.packages.named(&wheel.package()));
                let is_gone = |file: &PathBuf| file_name(file) == library && !file.exists();
                match (self.pin_on(&name), installed) {
                    (Some(pin), _) if !pin.is_met() => required.push(pin.requirement()),
                    (_, Some(it)) if it.files().iter().any(is_gone) => damaged.push(it.exactly()),
                    _ => continue,
                }
                break;
            }
        }
        // torch requires NVIDIA's wheels through `cuda-toolkit`, and only that package has the versions.
        if let Some(pin) = self.pin_on("cuda-toolkit")
            && pin.installed.is_none()
            && damaged.is_empty()
            && libraries.iter().any(|it| names::is_toolkit_library(it))
        {
            required = vec![pin.by.exactly()];
        }
        for list in [&mut required, &mut damaged] {
            list.sort();
            list.dedup();
        }
        if !damaged.is_empty() {
            let options = ["--force-reinstall", "--no-deps"].map(String::from);
            let run = self.run(&[&options[..], &damaged, &required].concat());
            return Some(format!(
                "files of an installed wheel have been deleted; {run}"
            ));
        }
        let run = (!required.is_empty()).then(|| self.run(&required))?;
        Some(format!(
            "the environment lacks what its packages require; {run}"
        ))
    }

    /// Returns the command that installs the wheels with `libraries`, unless one of them would
    /// replace a wheel that is installed, or overwrite its files.
    pub fn install_wheels(&self, libraries: &[&[u8]], major: Option<u32>) -> Option<String> {
        let major = major.or(self.torchs_major()).unwrap_or(12);
        // An extra installs the versions that its package was tested with. It also brings wheels that
        // are not missing, which could replace those that another package requires.
        let mut pins = self.packages.pins();
        let may_use_extra =
            !pins.any(|it| it.name.starts_with("nvidia-") && !it.by.name.starts_with("nvidia-"));
        let mut requirements = Vec::new();
        for &library in libraries {
            // NCCL and cuDNN bring their own runtime, so the oldest wheel serves older programs too.
            let oldest =
                Wheel::with_library(library, MAJORS[2]).filter(|it| !it.is_part_of_toolkit());
            let wheel = Wheel::with_library(library, major).or(oldest)?;
            let mut sites = self.packages.environment.sites.iter();
            let is_taken = |site: &PathBuf| {
                let files = crate::paths::entries(&site.join(wheel.library_dir()));
                files
                    .iter()
                    .any(|it| names::stem(file_name(it)) == names::stem(library))
            };
            if sites.any(is_taken) {
                return None;
            }
            let extra = self.extra_with(wheel).filter(|_| may_use_extra);
            let requirement = extra.unwrap_or_else(|| wheel.requirement());
            if !requirements.contains(&requirement) {
                requirements.push(requirement);
            }
        }
        Some(self.run(&requirements))
    }

    /// Returns the advice for a library that lacks a symbol, if pip can replace it.
    pub fn replace_stale(&self, loaded: &Path, has_good_copy: bool) -> Option<String> {
        let owners = self.packages.owners_of(loaded);
        if owners.iter().any(|owner| owner.name == "torch") {
            return self.for_another_torch();
        }
        let wheels = Vec::from_iter(self.wheels_with(file_name(loaded)).map(Wheel::package));
        let pins = Vec::from_iter(wheels.iter().filter_map(|name| self.pin_on(name)));
        if let Some(pin) = pins.iter().find(|pin| !pin.is_met()) {
            let run = self.run(&[pin.requirement()]);
            return Some(format!(
                "{} requires another version; {run}",
                pin.by.title()
            ));
        }
        let pinned = pins.iter().find(|pin| !pin.limits.is_empty());
        match (&owners[..], pinned) {
            ([first, second, ..], _) => {
                let right = pinned.and_then(|pin| pin.installed).unwrap_or(first);
                let run = self.run(&["--force-reinstall", "--no-deps", &right.exactly()]);
                let (first, second) = (first.title(), second.title());
                Some(format!(
                    "{first} and {second} overwrite each other's files; {run}"
                ))
            }
            _ if has_good_copy || wheels.is_empty() => None,
            ([only], Some(pin)) => Some(format!(
                "{} requires {}, which is too old for this file; install a newer {0}, or an older \
                 release of {}",
                pin.by.title(),
                only.title(),
                self.owner.map_or("what needs it", |owner| &owner.name)
            )),
            ([only], None) => Some(self.run(&["--upgrade", &only.name])),
            ([], _) => None,
        }
    }

    fn is_torch(&self) -> bool {
        self.owner.is_some_and(|owner| owner.name == "torch")
    }

    /// Returns the command that builds the failing package from its source, against this torch.
    fn rebuild(&self, owner: &Package) -> String {
        let options = [
            "--no-build-isolation",
            "--no-deps",
            "--no-cache-dir",
            "--force-reinstall",
        ];
        let source = match owner.source_folder() {
            Some(folder) => vec![folder.to_string_lossy().into_owned()],
            None => vec!["--no-binary".into(), owner.name.clone(), owner.name.clone()],
        };
        let words = [&options.map(String::from)[..], &source].concat();
        format!("cudald run {}", self.packages.install_command(&words))
    }

    /// Returns the advice for a package that was built for another torch than the installed one.
    pub fn for_another_torch(&self) -> Option<String> {
        let (owner, torch) = (self.owner?, self.packages.named("torch")?);
        if self.is_torch() {
            let run = self.run(&["--force-reinstall", "--no-deps", &torch.exactly()]);
            return Some(format!("the files of torch do not belong together; {run}"));
        }
        let (title, torchs) = (owner.title(), torch.title());
        // torchaudio is numbered as torch is, and its latest releases do not say which they need.
        let release = |package: &Package| package.version.parse::<Version>().ok();
        if owner.name == "torchaudio" && release(owner) > release(torch) {
            let version = torch.version.split('+').next()?;
            let run = self.run(&[format!("torchaudio=={version}"), torch.exactly()]);
            return Some(format!("{title} is too new for {torchs}; {run}"));
        }
        let mut pins = self.packages.pins();
        let pin = pins.find(|pin| pin.by.name == owner.name && pin.name == "torch");
        Some(match pin.filter(|pin| !pin.is_met()) {
            // pip then picks the release of the package that allows this torch.
            Some(pin) => format!(
                "{title} requires {}; to get the release for {torchs}, {}",
                pasteable(pin.requirement()),
                self.run(&[&owner.name, &torch.exactly()])
            ),
            None => {
                let cuda = self.torch.as_ref().and_then(Torch::cuda);
                let cuda = cuda.map_or(String::new(), |it| format!(" with CUDA {it}"));
                format!(
                    "{title} was built for another torch; install its wheel for {torchs}{cuda}, or \
                     build it from its source with `{}`",
                    self.rebuild(owner)
                )
            }
        })
    }

    /// Returns the advice for a package of torch's or for torch that has no code for `gpu`.
    pub fn for_gpu(&self, gpu: Arch) -> Option<String> {
        let owner = self.owner?;
        if self.is_torch() {
            return Some(format!(
                "install a build of torch for {}; each release has builds for several versions of \
                 CUDA, and new GPUs need a new one while old GPUs need an old one",
                gpu.sm()
            ));
        }
        let mut pins = self.packages.pins();
        pins.find(|pin| pin.by.name == owner.name && pin.name == "torch")?;
        let (list, rebuild) = (torch_name(gpu), self.rebuild(owner));
        Some(format!(
            "build it for this GPU with `TORCH_CUDA_ARCH_LIST={list} {rebuild}`"
        ))
    }
}
