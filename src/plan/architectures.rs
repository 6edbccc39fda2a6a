//! Which architectures to compile and to device-link for.

use std::collections::BTreeSet;
use std::ffi::OsString;

use crate::args::architectures::{Code, Target};
use crate::binary::fatbin::{Fatbin, Image, Kind};
use crate::gpu_arch::{Arch, Variant};
use crate::text::list;

pub struct Replacement {
    /// They take the place of all the line's architecture options.
    pub options: Vec<OsString>,
    pub note: String,
}

/// Puts the oldest supported architecture, with its PTX, in place of older ones. `None` if there
/// are none.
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
    let mut targets: Vec<Target> = Vec::new();
    for target in requested {
        let only_lto = matches!(target.code, Code::Lto(_));
        let codes = match is_retired(target.code.arch()) {
            true if only_lto => vec![Code::Lto(oldest)],
            true => vec![Code::Cubin(oldest), Code::Ptx(oldest)],
            false => vec![target.code],
        };
        for new in codes.into_iter().map(|code| Target {
            through: target.through.max(oldest),
            code,
        }) {
            if !targets.contains(&new) {
                targets.push(new);
            }
        }
    }
    Some(Replacement {
        options: options_for(&targets),
        note: format!(
            "this toolkit no longer builds for {}; using {} with its PTX, which newer GPUs can run",
            list(retired.iter().map(|arch| arch.sm())),
            oldest.sm()
        ),
    })
}

pub fn options_for(targets: &[Target]) -> Vec<OsString> {
    // Unlike two -gencode options, this form also suits -ptx, -cubin and -dlto.
    if let [cubin, ptx] = targets
        && (cubin.code, ptx.code) == (Code::Cubin(cubin.through), Code::Ptx(cubin.through))
    {
        return vec![format!("-arch={}", cubin.through.sm()).into()];
    }
    let option = |target: &Target| {
        let (through, code) = (target.through.compute(), target.code.name());
        format!("-gencode=arch={through},code={code}").into()
    };
    targets.iter().map(option).collect()
}

/// The architectures of a device link: the modules' own, and those of `asked` that they can all
/// serve. For any other, nvlink would make an image without kernels.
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
    // nvcc refuses sm_100 beside sm_100f, whose machine code it takes for the same.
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
