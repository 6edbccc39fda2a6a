//! Chooses the architectures to compile for and to device-link for.

use std::collections::BTreeSet;
use std::ffi::OsString;

use crate::args::Invocation;
use crate::args::architectures::{Code, Target, is_architecture_option};
use crate::binary::fatbin::{Fatbin, Image, Kind};
use crate::gpu_arch::{Arch, Variant};
use crate::text::list;

/// The architectures that a line gets when the toolkit lacks some of those that it names.
pub struct Replacement {
    /// The targets that take the place of all the line's architectures.
    pub targets: Vec<Target>,
    pub note: String,
}

/// Puts the toolkit's oldest architecture, with its PTX, in place of retired ones. Returns `None`
/// if the line has no retired architecture.
pub fn without_retired(requested: &[Target], oldest: Arch) -> Option<Replacement> {
    let is_retired = |arch: Arch| arch.number < oldest.number;
    let retired: BTreeSet<Arch> = requested
        .iter()
        .flat_map(|t| [t.through, t.code.arch()])
        .filter(|&arch| is_retired(arch))
        .collect();
    if retired.is_empty() {
        return None;
    }
    // If the same PTX is also compiled for the user's GPUs, machine code for the oldest
    // architecture is not needed.
    let mut gpus = BTreeSet::from_iter(requested.iter().filter_map(|target| match target.code {
        Code::Cubin(gpu) if target.through <= oldest && !is_retired(gpu) => Some(gpu),
        _ => None,
    }));
    if gpus.is_empty() {
        gpus.insert(oldest);
    }
    let mut targets: Vec<Target> = Vec::new();
    for target in requested {
        let codes = match target.code {
            code if !is_retired(code.arch()) => vec![code],
            Code::Lto(_) => vec![Code::Lto(oldest)],
            _ => Vec::from_iter(
                gpus.iter()
                    .map(|&it| Code::Cubin(it))
                    .chain([Code::Ptx(oldest)]),
            ),
        };
        let through = target.through.max(oldest);
        for new in codes.into_iter().map(|code| Target { through, code }) {
            if !targets.contains(&new) {
                targets.push(new);
            }
        }
    }
    let used = match gpus.iter().eq([&oldest]) {
        true => format!("{} with its PTX", oldest.sm()),
        false => format!(
            "{} with the PTX of {}",
            list(gpus.iter().map(|gpu| gpu.sm())),
            oldest.compute()
        ),
    };
    let retired = list(retired.iter().map(|arch| arch.sm()));
    let note = format!(
        "this toolkit no longer builds for {retired}; using {used}, which newer GPUs can run"
    );
    Some(Replacement { targets, note })
}

/// From this architecture on, the lanes of a warp are scheduled independently.
pub const VOLTA: u32 = 70;

/// Says how warps are scheduled, which follows from the virtual architecture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Schedule {
    /// The source is compiled through the architecture with this number, in place of Volta and
    /// later ones.
    Lockstep(u32),
    Independent,
}

/// Returns options for the same GPUs as `targets`, with that schedule. Returns `None` if the
/// targets have it already.
pub fn scheduled(
    targets: &[Target],
    schedule: Schedule,
    line: &Invocation,
) -> Option<Vec<OsString>> {
    let volta = Arch::portable(VOLTA);
    let through = |through: Arch, target: &Target| Target {
        through,
        code: match target.code {
            Code::Cubin(arch) => Code::Cubin(Arch::portable(arch.number)),
            Code::Ptx(_) => Code::Ptx(through),
            code @ Code::Lto(_) => code,
        },
    };
    let replace = |target: &Target| match (schedule, target.through >= volta, target.code) {
        (Schedule::Lockstep(number), true, _) => vec![through(Arch::portable(number), target)],
        (Schedule::Independent, false, Code::Ptx(_)) => vec![*target, through(volta, target)],
        (Schedule::Independent, false, code) if code.arch() >= volta => {
            vec![through(volta, target)]
        }
        _ => vec![*target],
    };
    let mut new: Vec<Target> = Vec::new();
    for target in targets.iter().flat_map(replace) {
        new.extend(Some(target).filter(|it| !new.contains(it)));
    }
    if schedule == Schedule::Independent
        && new.is_empty()
        && !line.options().any(is_architecture_option)
    {
        return Some(vec![format!("-arch={}", volta.sm()).into()]);
    }
    if new == targets {
        return None;
    }
    Some(options_for(&new, line))
}

/// Returns nvcc's options for the targets, or for the one image that `-cubin` or `-ptx` makes.
pub fn options_for(targets: &[Target], line: &Invocation) -> Vec<OsString> {
    // Unlike two -gencode options, this form also suits -ptx, -cubin and -dlto.
    if let [cubin, ptx] = targets
        && (cubin.code, ptx.code) == (Code::Cubin(cubin.through), Code::Ptx(cubin.through))
    {
        return vec![format!("-arch={}", cubin.through.sm()).into()];
    }
    let mut targets = targets.to_vec();
    if line.has(&["-cubin", "--cubin"]) {
        targets.retain(|target| matches!(target.code, Code::Cubin(_)));
    } else if line.has(&["-ptx", "--ptx"]) {
        let newest = targets.iter().map(|target| target.through).max();
        targets = Vec::from_iter(newest.map(|through| Target {
            through,
            code: Code::Ptx(through),
        }));
    }
    targets.into_iter().map(option_for).collect()
}

pub fn option_for(Target { through, code }: Target) -> OsString {
    format!("-gencode=arch={},code={}", through.compute(), code.name()).into()
}

/// Returns the architectures of a device link: those of the modules, and those in `asked` that all
/// modules have code for. For any other architecture, nvlink would make an image without kernels.
pub fn for_device_link(modules: &[&Fatbin], asked: &[Arch], oldest: Option<Arch>) -> Vec<Arch> {
    let buildable = |arch: Arch| {
        oldest
            .filter(|oldest| arch.number < oldest.number)
            .unwrap_or(arch)
    };
    let images = || modules.iter().flat_map(|module| &module.images);
    // `-arch=sm_90a` also embeds plain compute_90 PTX, which needs no image of its own.
    let is_companion = |ptx: &Image| {
        let is_variant =
            |other: &Image| other.arch.number == ptx.arch.number && other.arch > ptx.arch;
        ptx.kind == Kind::Ptx && images().any(is_variant)
    };
    let unread = modules
        .iter()
        .flat_map(|module| &module.unread_architectures);
    let own: BTreeSet<Arch> = images()
        .filter(|image| !is_companion(image))
        .map(|image| image.arch)
        .chain(unread.copied())
        .map(buildable)
        .collect();
    let mut chosen = own.clone();
    chosen.extend(asked.iter().copied().map(buildable));
    chosen.retain(|&arch| modules.iter().all(|module| module.links_for(arch)));
    if chosen.is_empty() {
        chosen = own;
    }
    // nvcc refuses sm_100 beside sm_100f, because it takes their machine code to be the same.
    let has_family_twin = |arch: &Arch| {
        let twin = Arch {
            variant: Variant::Family,
            ..*arch
        };
        arch.variant == Variant::Portable && chosen.contains(&twin)
    };
    chosen
        .iter()
        .copied()
        .filter(|arch| !has_family_twin(arch))
        .collect()
}

pub fn device_link_option(arch: Arch) -> OsString {
    format!("-gencode=arch={},code={}", arch.compute(), arch.sm()).into()
}
