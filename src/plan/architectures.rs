//! Which architectures to compile and to device-link for.

use std::collections::BTreeSet;
use std::ffi::OsString;

use crate::args::architectures::{Code, Target};
use crate::binary::fatbin::Fatbin;
use crate::gpu_arch::Arch;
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
    let option = |target: &Target| {
        format!(
            "-gencode=arch={},code={}",
            target.through.compute(),
            target.code.name()
        )
        .into()
    };
    // Unlike two -gencode options, this form also suits -ptx, -cubin and -dlto.
    let is_plain = targets
        .iter()
        .map(|target| target.code)
        .eq([Code::Cubin(oldest), Code::Ptx(oldest)]);
    Some(Replacement {
        options: if is_plain {
            vec![format!("-arch={}", oldest.sm()).into()]
        } else {
            targets.iter().map(option).collect()
        },
        note: format!(
            "this toolkit no longer builds for {}; using {} with its PTX, which newer GPUs can run",
            list(retired.iter().map(|arch| arch.sm())),
            oldest.sm()
        ),
    })
}

/// The architectures of a device link: the modules' own, and those of `asked` that they can all
/// serve. For any other, nvlink would make an image without kernels.
pub fn for_device_link(modules: &[&Fatbin], asked: &[Arch], oldest: Option<Arch>) -> Vec<Arch> {
    let buildable = |arch: Arch| {
        oldest
            .filter(|oldest| arch.number < oldest.number)
            .unwrap_or(arch)
    };
    let own: BTreeSet<Arch> = modules
        .iter()
        .flat_map(|module| &module.images)
        .map(|image| buildable(image.arch))
        .collect();
    let candidates: BTreeSet<Arch> = own
        .iter()
        .copied()
        .chain(asked.iter().map(|&arch| buildable(arch)))
        .collect();
    let mut common: Vec<Arch> = candidates
        .into_iter()
        .filter(|&arch| modules.iter().all(|module| module.serves(arch)))
        .collect();
    if common.is_empty() {
        common.extend(own);
    }
    // `-arch=sm_90a` also embeds plain compute_90 PTX, which needs no image of its own.
    common.reverse();
    common.dedup_by_key(|arch| arch.number);
    common.reverse();
    common
}

pub fn device_link_option(arch: Arch) -> OsString {
    format!("-gencode=arch={},code={}", arch.compute(), arch.sm()).into()
}
