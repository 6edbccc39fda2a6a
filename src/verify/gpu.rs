//! Decides whether the kernels of a file will run on a GPU.

use bstr::ByteSlice;
use serde::Serialize;

use crate::binary::fatbin::{Fatbin, Image, Kind as ImageKind};
use crate::binary::{DeviceCode, DeviceSymbols};
use crate::diagnostic::{Finding, Kind, Severity, Subject};
use crate::gpu_arch::{Arch, Version};

pub(super) const LINKED_AT_EACH_START: &str =
    "the driver then has to link the objects' code each time the program starts";

const PTX_ERROR: &str =
    "the driver refuses such PTX with CUDA error 222, \"unsupported toolchain\"";
const NO_CODE_ERROR: &str = "a launch fails with CUDA error 209, \"no kernel image is available\"";

/// The verdicts are ordered from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Native,
    /// The driver compiles PTX when the code is loaded.
    Jit,
    /// Some of the code is in a format that cudald cannot read.
    Unknown,
    No,
}

#[derive(Clone, Copy)]
pub struct Machine {
    pub gpu: Arch,
    /// The newest CUDA that the driver supports, if it is known.
    pub driver: Option<Version>,
    /// The severity to use if cudald cannot tell. It is an error if the user has named the GPU.
    pub doubt: Severity,
}

/// The fatbins of some files.
pub struct Code<'a> {
    complete: Vec<Fatbin<'a>>,
    relocatable: Vec<Fatbin<'a>>,
}

fn kernels(fatbin: &Fatbin) -> Option<Vec<Vec<u8>>> {
    DeviceSymbols::of(fatbin).map(|symbols| symbols.kernels)
}

/// nvcc gives every program an image with nothing in it, for its default architecture.
fn is_empty_image(fatbin: &Fatbin) -> bool {
    let is_small_cubin = fatbin
        .images
        .iter()
        .all(|image| image.kind == ImageKind::Cubin && image.size < 4096);
    let is_empty = |symbols: DeviceSymbols| {
        symbols.kernels.is_empty() && symbols.defined.iter().all(|name| name.starts_with(b"."))
    };
    fatbin.is_understood && is_small_cubin && DeviceSymbols::of(fatbin).is_none_or(is_empty)
}

impl<'a> Code<'a> {
    pub fn of(devices: &[DeviceCode<'a>]) -> Self {
        let complete = devices.iter().flat_map(DeviceCode::complete);
        let modules = devices.iter().flat_map(DeviceCode::own_modules);
        Code {
            complete: complete.filter(|it| !is_empty_image(it)).collect(),
            relocatable: modules.map(|module| module.fatbin).collect(),
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &Fatbin<'a>> {
        self.complete.iter().chain(&self.relocatable)
    }

    /// Returns the verdict for the file and the fatbin that decides it, or `None` if the file has
    /// no kernels.
    fn worst(&self, machine: Machine) -> Option<(Verdict, &Fatbin<'a>)> {
        let of_modules = Vec::from_iter(self.relocatable.iter().filter_map(kernels).flatten());
        // LTO modules do not show their kernels.
        let is_of_modules = |name| of_modules.is_empty() || of_modules.contains(&name);
        let is_device_link = |fatbin: &&Fatbin| {
            !self.relocatable.is_empty()
                && fatbin.images.iter().all(|it| it.kind == ImageKind::Cubin)
                && kernels(fatbin).into_iter().flatten().any(is_of_modules)
        };
        let (mut linked, whole): (Vec<_>, Vec<_>) = self.complete.iter().partition(is_device_link);
        // Where no linked image fits, the driver links the modules' own code.
        if linked.is_empty()
            || linked
                .iter()
                .any(|it| verdict(it, machine) != Verdict::Native)
        {
            linked = self.relocatable.iter().collect();
        }
        let whole = whole.into_iter().map(|fatbin| (fatbin, false));
        let mut all =
            Vec::from_iter(whole.chain(linked.into_iter().map(|it| (it, !of_modules.is_empty()))));
        all.sort_by_cached_key(|(fatbin, _)| std::cmp::Reverse(verdict(fatbin, machine)));
        // Reading kernels is slow, so the search stops at the worst fatbin that may have any.
        let (fatbin, _) = all.into_iter().find(|(fatbin, has_kernels)| {
            *has_kernels || !fatbin.is_understood || kernels(fatbin).is_none_or(|it| !it.is_empty())
        })?;
        Some((verdict(fatbin, machine), fatbin))
    }

    /// Whether any of the code runs on the machine, even if the rest does not.
    pub fn runs_in_part_on(&self, machine: Machine) -> bool {
        self.all().any(|it| verdict(it, machine) != Verdict::No)
    }

    /// Returns the verdict and the finding that explains it, or `None` if there are no kernels.
    pub fn runs_on(&self, machine: Machine, label: &str) -> Option<(Verdict, Option<Finding>)> {
        let (runs, fatbin) = self.worst(machine)?;
        let gpu = machine.gpu.sm();
        if runs == Verdict::Unknown {
            return Some((runs, Some(unreadable(label, &gpu).severity(machine.doubt))));
        }
        if let Some((made_by, driver)) = fatbin.toolkit().zip(machine.driver)
            && made_by.major > driver.major
        {
            let message = format!(
                "{label} was built with CUDA {made_by}, but the driver supports CUDA {driver} at \
                 most"
            );
            let major = driver.major;
            let help = format!("update the driver, or build with a CUDA {major} toolkit");
            let finding = Finding::error(Kind::DriverTooOld, message).help(help);
            return Some((Verdict::No, Some(finding)));
        }
        if runs != Verdict::No {
            return Some((runs, None));
        }
        let mut with_any_driver = machine;
        let finding = match with_any_driver.driver.take() {
            Some(driver) if verdict(fatbin, with_any_driver) == Verdict::Jit => {
                let message = format!(
                    "{label} can run on {gpu} only from its PTX, which is too new for a CUDA \
                     {driver} driver"
                );
                Finding::error(Kind::DriverTooOld, message)
                    .because(PTX_ERROR)
                    .help(format!("update the driver, or build with -arch={gpu}"))
            }
            _ => {
                let message = format!("the kernels in {label} cannot run on {gpu}");
                Finding::error(Kind::NoCodeForGpu, message)
                    .because(NO_CODE_ERROR)
                    .help(format!("build it with -arch={gpu}"))
            }
        };
        let has = format!("it has code for: {}", fatbin.targets());
        let finding = finding.about(Subject::Gpu(machine.gpu)).because(has);
        Some((runs, Some(finding)))
    }
}

fn verdict(fatbin: &Fatbin, machine: Machine) -> Verdict {
    let can_be_compiled = |image: &Image| {
        let versions = machine.driver.zip(image.driver_needed());
        matches!(image.kind, ImageKind::Ptx | ImageKind::Tile)
            && image.serves(machine.gpu)
            && versions.is_none_or(|(driver, needed)| needed <= driver)
    };
    // Finding the toolkit may take decompressing an image, so it is asked only where it matters.
    let runs = |Image { arch, .. }: &Image| {
        arch.cubin_runs_on(machine.gpu)
            || arch.cubin_suits(machine.gpu)
                && arch.cubin_of_release_runs_on(machine.gpu, fatbin.toolkit())
    };
    if fatbin.of_kind(ImageKind::Cubin).any(runs) {
        Verdict::Native
    } else if fatbin.images.iter().any(can_be_compiled) {
        Verdict::Jit
    } else if fatbin.is_understood {
        Verdict::No
    } else {
        Verdict::Unknown
    }
}

/// Judges the text of a .ptx file, which a program hands to the driver when it runs.
pub fn ptx_file(text: &[u8], machine: Machine, label: &str) -> Option<Finding> {
    let stated = |directive: &str| {
        let mut lines = text.lines().map(<[u8]>::trim_ascii_start);
        let rest = lines.find_map(|line| line.strip_prefix(directive.as_bytes()))?;
        let mut words = rest.to_str().ok()?.split([' ', '\t', ',']);
        words.find(|word| !word.is_empty())
    };
    let (target, gpu): (Arch, _) = (stated(".target")?.parse().ok()?, machine.gpu.sm());
    if !target.ptx_runs_on(machine.gpu) {
        let message = format!("the kernels in {label} cannot run on {gpu}");
        let finding = Finding::error(Kind::NoCodeForGpu, message)
            .because(format!("it has code for: {}", target.compute()));
        return Some(finding.help(format!("build it with -arch={}", machine.gpu.compute())));
    }
    let needed = Version::of_ptx(stated(".version")?.parse().ok()?)?;
    let driver = machine.driver.filter(|driver| *driver < needed)?;
    let message =
        format!("{label} is PTX from CUDA {needed}, which is too new for a CUDA {driver} driver");
    let help = format!("update the driver, or get the file as CUDA {driver} or earlier makes it");
    let finding = Finding::error(Kind::DriverTooOld, message);
    Some(finding.because(PTX_ERROR).help(help))
}

fn unreadable(label: &str, gpu: &str) -> Finding {
    let message = format!("cannot tell whether the kernels in {label} run on {gpu}");
    Finding::error(Kind::UnreadableDeviceCode, message)
        .because("some of its device code is damaged, or newer than this cudald")
        .help("update cudald, or list the code with `cuobjdump -all` of the toolkit that built it")
}

/// Returns the option with which a device link suits this relocatable code.
pub(super) fn arch_option(fatbin: &Fatbin) -> String {
    match fatbin.images.first() {
        Some(image) => format!("-arch={}", image.arch.sm()),
        None => "the -arch of the compiles".into(),
    }
}

/// Reports relocatable kernels in a linked file that were device-linked but are in none of its
/// linked images.
pub fn empty_device_link(device: &DeviceCode, label: &str) -> Option<Finding> {
    let covered: Vec<_> = device.covered().collect();
    let modules = device.own_modules().filter(|it| covered.contains(&it.id));
    let modules: Vec<_> = modules.map(|module| module.fatbin).collect();
    let wanted: Vec<_> = modules.iter().filter_map(kernels).flatten().collect();
    // nvlink also drops kernels that nothing launches, so the architectures must be at odds too.
    let fits = |image: &Image| modules.iter().all(|module| module.serves(image.arch));
    let is_sound_link = |fatbin: &Fatbin| {
        !fatbin.is_understood
            || kernels(fatbin).is_some_and(|names| names.iter().any(|name| wanted.contains(name)))
            || (is_empty_image(fatbin) && fatbin.images.iter().any(fits))
    };
    if wanted.is_empty() || device.complete().iter().any(is_sound_link) {
        return None;
    }
    let message = format!(
        "the device link of {label} was for another architecture than its objects, so its image is \
         empty"
    );
    let option = arch_option(&modules[0]);
    let help =
        format!("give nvcc's link or -dlink step {option}, or let cudald do the device link");
    let finding = Finding::warning(Kind::DeviceLinkArchitecture, message)
        .because(format!("the objects: {}", modules[0].targets()))
        .because(LINKED_AT_EACH_START);
    Some(finding.help(help))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::binary::fatbin::parse;

    const PTX: u8 = 1;
    const CUBIN: u8 = 2;

    /// Returns a fatbin with one image for sm_80, whose PTX is that of CUDA 12.8.
    fn fatbin(kind: u8, contents: &str) -> Vec<u8> {
        let mut bytes = vec![0; 16 + 64];
        bytes[..8].copy_from_slice(b"\x50\xED\x55\xBA\x01\0\x10\0");
        (bytes[8], bytes[16], bytes[16 + 4]) = (64 + contents.len() as u8, kind, 64);
        (bytes[16 + 8], bytes[16 + 28]) = (contents.len() as u8, 80);
        (bytes[16 + 26], bytes[16 + 24]) = (8, 7);
        [&bytes, contents.as_bytes()].concat()
    }

    fn on(gpu: u32, driver: &str, section: &[u8]) -> Option<(Verdict, Option<Kind>)> {
        let code = Code {
            complete: parse(section),
            relocatable: Vec::new(),
        };
        let machine = Machine {
            gpu: Arch::portable(gpu),
            driver: driver.parse().ok(),
            doubt: Severity::Error,
        };
        let (verdict, finding) = code.runs_on(machine, "a.o")?;
        Some((verdict, finding.map(|finding| finding.kind)))
    }

    #[test]
    fn which_code_runs_on_which_gpu_and_driver() {
        use {Kind::*, Verdict::*};
        let (cubin, ptx) = (fatbin(CUBIN, ""), fatbin(PTX, ".visible .entry k("));
        let both_files = [&ptx[..], &cubin].concat();
        for (section, gpu, driver, wanted) in [
            (&cubin, 86, "", (Native, None)),
            (&cubin, 90, "", (No, Some(NoCodeForGpu))),
            (&ptx, 90, "12.8", (Jit, None)),
            (&ptx, 75, "12.8", (No, Some(NoCodeForGpu))),
            (&ptx, 90, "12.4", (No, Some(DriverTooOld))),
            (&ptx, 75, "11.8", (No, Some(DriverTooOld))),
            (&both_files, 80, "", (Jit, None)),
            (&both_files, 90, "", (No, Some(NoCodeForGpu))),
            (
                &fatbin(99, ""),
                80,
                "",
                (Unknown, Some(UnreadableDeviceCode)),
            ),
        ] {
            assert_eq!(on(gpu, driver, section), Some(wanted), "sm_{gpu}, {driver}");
        }
    }

    #[test]
    fn code_without_kernels_has_no_verdict() {
        assert_eq!(on(75, "", &fatbin(PTX, ".visible .func f(")), None);
    }
}
