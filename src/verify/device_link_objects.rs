//! Checks the device-link objects that the user has made against the modules that they are linked
//! with.

use std::fs;

use rustc_hash::FxHashMap;

use super::gpu::{LINKED_AT_EACH_START, arch_option};
use crate::binary::fatbin::Kind as ImageKind;
use crate::binary::{Module, source_of_module};
use crate::diagnostic::{Finding, Kind};
use crate::inspect::{Resolution, Used};
use crate::text::list;

const REMAKE: &str = "leave it off the line and cudald makes a new one";

pub fn findings(resolution: &Resolution) -> Vec<Finding> {
    let is_users_link = |used: &&Used| {
        resolution.inputs[used.input].request.is_some() && used.object.device.is_device_link()
    };
    let links: Vec<_> = resolution.objects.iter().filter(is_users_link).collect();
    if links.is_empty() {
        return Vec::new();
    }
    let mut modules = FxHashMap::default();
    for used in &resolution.objects {
        modules.extend(
            used.object
                .device
                .own_modules()
                .map(|it| (it.id, (used, it))),
        );
    }
    let mut findings = Vec::new();
    for (at, link) in links.iter().enumerate() {
        let ids = link.object.device.covered();
        let covered: Vec<_> = ids.filter_map(|id| modules.get(id)).collect();
        let mut earlier = links[..at].iter();
        findings.extend(earlier.find_map(|earlier| overlap(resolution, earlier, link)));
        findings.extend(stale(resolution, link, &covered));
        findings.extend(architecture(resolution, link, &covered));
    }
    findings
}

fn overlap(resolution: &Resolution, first: &Used, second: &Used) -> Option<Finding> {
    let mut shared = Vec::from_iter(first.object.device.covered());
    shared.retain(|&id| second.object.device.covered().any(|other| other == id));
    if shared.is_empty() {
        return None;
    }
    let (first, second) = (resolution.label(first), resolution.label(second));
    let sources = list(shared.into_iter().map(source_of_module));
    let message = format!("{first} and {second} are both device links of {sources}");
    let help = "keep only one device link for each module; with neither on the line, cudald makes \
                one for all";
    Some(Finding::error(Kind::OverlappingDeviceLinks, message).help(help))
}

/// Reports a device-link object that is older than one of its modules. A module's id does not
/// change with its code, so only file times can tell, and archives keep no times for their members.
fn stale(resolution: &Resolution, link: &Used, covered: &[&(&Used, Module)]) -> Option<Finding> {
    let modified = |used: &Used| {
        let file = fs::metadata(&resolution.inputs[used.input].path).ok()?;
        file.modified().ok().filter(|_| used.member.is_none())
    };
    let made = modified(link)?;
    let newer = covered.iter().filter(|(it, _)| modified(it) > Some(made));
    let newer = list(newer.map(|(used, _)| resolution.label(used)));
    if newer.is_empty() {
        return None;
    }
    let link = resolution.label(link);
    let message = format!("the device-link object {link} is older than {newer}");
    let finding = Finding::warning(Kind::StaleDeviceLink, message)
        .because("the GPU runs the code that was linked into it, not the newer code")
        .help(format!("run the -dlink step again, or {REMAKE}"));
    Some(finding)
}

fn architecture(
    resolution: &Resolution,
    link: &Used,
    covered: &[&(&Used, Module)],
) -> Option<Finding> {
    let image = link.object.device.complete().into_iter().next()?;
    if !image.is_understood || link.object.device.is_relocatable() {
        return None;
    }
    let cubins = || image.of_kind(ImageKind::Cubin);
    let is_linked_in = |module: &Module| cubins().any(|it| module.fatbin.serves(it.arch));
    let (used, module) = covered.iter().find(|(_, module)| !is_linked_in(module))?;
    let (link, object) = (resolution.label(link), resolution.label(used));
    let message = format!(
        "the device-link object {link} is for another architecture than {object}, so its image is \
         empty"
    );
    let option = arch_option(&module.fatbin);
    let finding = Finding::warning(Kind::DeviceLinkArchitecture, message)
        .because(format!("{link}: {}", image.targets()))
        .because(format!("{object}: {}", module.fatbin.targets()))
        .because(LINKED_AT_EACH_START)
        .help(format!("give the -dlink step {option}, or {REMAKE}"));
    Some(finding)
}
