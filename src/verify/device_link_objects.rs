//! Device-link objects that the user made, against the modules that they are linked with.

use std::fs;

use rustc_hash::FxHashMap;

use crate::binary::fatbin::Kind as ImageKind;
use crate::binary::{Module, source_of_module};
use crate::diagnostic::{Finding, Kind};
use crate::inspect::{Resolution, Used};
use crate::text::list;

const REMAKE: &str = "leave it off the line and cudald makes a new one";

pub fn findings(resolution: &Resolution) -> Vec<Finding> {
    let is_users = |used: &&Used| resolution.inputs[used.input].request.is_some();
    let links: Vec<_> = resolution
        .objects
        .iter()
        .filter(is_users)
        .filter(|used| used.object.device.covered().next().is_some())
        .collect();
    if links.is_empty() {
        return Vec::new();
    }
    let modules = resolution.objects.iter().flat_map(|used| {
        used.object
            .device
            .modules()
            .into_iter()
            .map(move |module| (module.id, (used, module)))
    });
    let modules: FxHashMap<_, _> = modules
        .filter(|(_, (_, module))| !module.is_cudadevrt())
        .collect();
    let mut findings = Vec::new();
    for (at, link) in links.iter().enumerate() {
        let covered: Vec<_> = link
            .object
            .device
            .covered()
            .filter_map(|id| modules.get(id))
            .collect();
        findings.extend(
            links[..at]
                .iter()
                .find_map(|earlier| overlap(resolution, earlier, link)),
        );
        findings.extend(stale(resolution, link, &covered));
        findings.extend(architecture(resolution, link, &covered));
    }
    findings
}

fn overlap(resolution: &Resolution, first: &Used, second: &Used) -> Option<Finding> {
    let shared: Vec<_> = first
        .object
        .device
        .covered()
        .filter(|id| second.object.device.covered().any(|other| other == *id))
        .collect();
    (!shared.is_empty()).then(|| {
        let (first, second, sources) = (
            resolution.label(first),
            resolution.label(second),
            list(shared.into_iter().map(source_of_module)),
        );
        Finding::error(
            Kind::OverlappingDeviceLinks,
            format!("{first} and {second} are both device links of {sources}"),
        )
        .help(
            "keep only one device link for each module; with neither on the line, cudald \
             makes one for all",
        )
    })
}

/// A module's id does not change with its code, so only the times can tell. Archives keep no times
/// for their members.
fn stale(resolution: &Resolution, link: &Used, covered: &[&(&Used, Module)]) -> Option<Finding> {
    let modified = |used: &Used| match used.member {
        Some(_) => None,
        None => fs::metadata(&resolution.inputs[used.input].path)
            .ok()?
            .modified()
            .ok(),
    };
    let made = modified(link)?;
    let newer: Vec<_> = covered
        .iter()
        .filter(|(used, _)| modified(used).is_some_and(|time| time > made))
        .map(|(used, _)| resolution.label(used))
        .collect();
    (!newer.is_empty()).then(|| {
        Finding::warning(
            Kind::StaleDeviceLink,
            format!(
                "the device-link object {} is older than {}",
                resolution.label(link),
                list(newer)
            ),
        )
        .evidence(["the GPU runs the code that was linked into it, not the newer code".into()])
        .help(format!("run the -dlink step again, or {REMAKE}"))
    })
}

fn architecture(
    resolution: &Resolution,
    link: &Used,
    covered: &[&(&Used, Module)],
) -> Option<Finding> {
    let image = link
        .object
        .device
        .complete()
        .into_iter()
        .next()
        .filter(|image| image.is_understood && !link.object.device.is_relocatable())?;
    let is_linked_in = |module: &Module| {
        image
            .of_kind(ImageKind::Cubin)
            .any(|cubin| module.fatbin.serves(cubin.arch))
    };
    let (used, module) = covered.iter().find(|(_, module)| !is_linked_in(module))?;
    let (link, object) = (resolution.label(link), resolution.label(used));
    Some(
        Finding::warning(
            Kind::DeviceLinkArchitecture,
            format!(
                "the device-link object {link} is for another architecture than {object}, so \
                 its image is empty"
            ),
        )
        .evidence([
            format!("{link}: {}", image.targets()),
            format!("{object}: {}", module.fatbin.targets()),
        ])
        .evidence([
            "the driver then has to link the objects' code each time the program starts".into(),
        ])
        .help(format!(
            "give the -dlink step {}, or {REMAKE}",
            super::gpu::arch_option(&module.fatbin)
        )),
    )
}
