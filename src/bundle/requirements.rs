//! What a bundle needs of the machine that it runs on: GPU, driver, glibc and other libraries.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::PathBuf;

use super::system_libraries::{Provider, provider};
use crate::binary::{Linked, MappedFiles};
use crate::catalogue::Part;
use crate::diagnostic::Severity;
use crate::error::{IoContext, Result};
use crate::gpu_arch::{Arch, Version};
use crate::text::{file_name, list, os, shown};
use crate::verify::gpu::{Code, Machine, Verdict};

/// For each major version of CUDA: the first series of Linux drivers that runs it, and the oldest
/// GPU that its libraries support.
const RELEASES: &[(u32, u32, u32)] = &[(10, 410, 30), (11, 450, 35), (12, 525, 50), (13, 580, 75)];
/// The GPUs that are always asked about. Those that the bundle has code for are added.
const USUAL_GPUS: &[u32] = &[35, 50, 52, 60, 61, 70, 75, 80, 86, 89, 90, 100, 103, 120];
/// This architecture stands for the GPUs that do not exist yet.
const FUTURE_GPU: u32 = 990;

#[derive(Default)]
pub struct Requirements {
    files: usize,
    bytes: u64,
    /// The major version of the newest CUDA that any file comes from.
    cuda: Option<u32>,
    /// The worst verdict for each GPU. It is empty if only NVIDIA's libraries hold kernels.
    gpus: BTreeMap<u32, Verdict>,
    /// The CUDA version that a driver must support to compile the bundle's PTX.
    ptx: Option<Version>,
    /// The newest symbol version of each family, such as GLIBC, that the machine must provide.
    versions: BTreeMap<String, Vec<u32>>,
    system_libraries: BTreeSet<String>,
    /// The ELF interpreters that the programs name, if they lie outside the usual folders.
    interpreters: BTreeSet<String>,
}

impl Requirements {
    pub fn of(paths: &[PathBuf], mapped: &MappedFiles) -> Result<Self> {
        let mut requirements = Requirements::default();
        let mut codes = Vec::new();
        let is_bundled = |name: &[u8]| paths.iter().any(|path| file_name(path) == name);
        for path in paths {
            requirements.files += 1;
            requirements.bytes += path.metadata().cannot("read", path)?.len();
            let Some(file) = mapped.open(path).cannot("read", path)?.into_linked() else {
                continue;
            };
            requirements.add_system_needs(&file, is_bundled);
            // NVIDIA's libraries have code for every GPU of their release.
            match file
                .soname
                .and_then(|name| Some((name, Part::with_file(name)?)))
            {
                Some((name, part)) if part.is_numbered_as_cuda => {
                    let number = shown(os(name));
                    let number = number.split('.').find_map(|word| word.parse().ok());
                    requirements.cuda = requirements.cuda.max(number);
                }
                Some(_) => {}
                None => codes.push(Code::of(&[file.device()])),
            }
        }
        requirements.add_device_code(&codes);
        Ok(requirements)
    }

    fn add_system_needs(&mut self, file: &Linked, is_bundled: impl Fn(&[u8]) -> bool) {
        for &name in file.needs.libraries.iter().filter(|name| !is_bundled(name)) {
            if provider(name).is_some_and(|it| it != Provider::Glibc) {
                self.system_libraries.insert(shown(os(name)));
            }
        }
        let versions = file.needed_versions.iter().filter(|it| !it.is_weak);
        for version in versions.filter(|it| !is_bundled(it.library)) {
            let version = match version.name {
                b"GLIBC_ABI_DT_RELR" => "GLIBC_2.36".into(),
                name => shown(os(name)),
            };
            if let Some((family, number)) = version.rsplit_once('_')
                && let Ok(number) = number.split('.').map(str::parse).collect()
            {
                let newest = self.versions.entry(family.into()).or_default();
                *newest = newest.clone().max(number);
            }
        }
        let unusual = file.interpreter.filter(|path| !path.starts_with(b"/lib"));
        self.interpreters
            .extend(unusual.map(|path| shown(os(path))));
    }

    fn add_device_code(&mut self, codes: &[Code]) {
        let mut gpus = BTreeSet::from_iter(USUAL_GPUS.iter().copied().chain([FUTURE_GPU]));
        for fatbin in codes.iter().flat_map(Code::all) {
            gpus.extend(fatbin.images.iter().map(|image| image.arch.number));
            let needed = fatbin
                .images
                .iter()
                .filter_map(|image| image.driver_needed());
            self.ptx = self.ptx.max(needed.max());
        }
        let first_fatbins = codes.iter().filter_map(|code| code.all().next());
        let majors = first_fatbins.filter_map(|fatbin| Some(fatbin.toolkit()?.major));
        self.cuda = self.cuda.max(majors.max());
        for number in gpus {
            let machine = Machine {
                gpu: Arch::portable(number),
                driver: None,
                doubt: Severity::Warning,
            };
            let verdicts = codes.iter().filter_map(|code| code.runs_on(machine, ""));
            let worst = verdicts.map(|(verdict, _)| verdict).max();
            self.gpus.extend(worst.map(|verdict| (number, verdict)));
        }
    }

    fn release(&self) -> Option<(u32, u32, u32)> {
        RELEASES
            .iter()
            .copied()
            .find(|&(major, ..)| Some(major) == self.cuda)
    }

    fn gpus_with(&self, verdict: Verdict) -> Option<String> {
        let gpus = self.gpus.iter().filter(|(_, its)| **its == verdict);
        let name = |(&number, _): (&u32, _)| match number {
            FUTURE_GPU => "later ones".to_owned(),
            _ => format!("sm_{number}"),
        };
        Some(list(gpus.map(name))).filter(|names| !names.is_empty())
    }

    fn gpu_line(&self) -> Option<String> {
        if self.gpus.is_empty() {
            let (.., oldest) = self.release()?;
            return Some(format!("sm_{oldest} or later"));
        }
        let ways = [
            (Verdict::Native, "natively"),
            (Verdict::Jit, "from PTX"),
            (Verdict::Unknown, "perhaps, since some code cannot be read"),
        ];
        let parts = ways.map(|(verdict, how)| Some(format!("{} {how}", self.gpus_with(verdict)?)));
        let line = Vec::from_iter(parts.into_iter().flatten()).join("; ");
        Some(match line.is_empty() {
            true => "none can run all of its kernels".into(),
            false => line,
        })
    }

    fn driver_line(&self) -> Option<String> {
        let cuda = self.cuda?;
        let mut line = format!("one that supports CUDA {cuda}");
        if let Some((_, series, _)) = self.release() {
            line += &format!(" (version {series} or later)");
        }
        if let Some(ptx) = self.ptx.filter(|ptx| ptx.minor > 0)
            && self.gpus_with(Verdict::Jit).is_some()
        {
            line += &format!(", and CUDA {ptx} on the GPUs that run PTX");
        }
        Some(line)
    }

    fn version(&self, family: &str) -> Option<String> {
        let numbers = self.versions.get(family)?.iter().map(u32::to_string);
        Some(Vec::from_iter(numbers).join("."))
    }

    fn libraries_line(&self) -> Option<String> {
        let describe = |name: &String| match self.version("GLIBCXX") {
            Some(version) if name == "libstdc++.so.6" => format!("{name} with GLIBCXX_{version}"),
            _ => name.clone(),
        };
        let names = self.system_libraries.iter().chain(&self.interpreters);
        Some(list(names.map(describe))).filter(|line| !line.is_empty())
    }
}

impl fmt::Display for Requirements {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let megabytes = self.bytes as f64 / 1e6;
        let files = if self.files == 1 { "file" } else { "files" };
        writeln!(f, "{} {files}, {megabytes:.1} MB", self.files)?;
        let lines = [
            ("GPUs", self.gpu_line()),
            ("driver", self.driver_line()),
            (
                "glibc",
                self.version("GLIBC").map(|version| version + " or later"),
            ),
            ("from the system", self.libraries_line()),
        ];
        for (label, line) in lines {
            if let Some(line) = line {
                writeln!(f, "  {label}: {line}")?;
            }
        }
        Ok(())
    }
}
