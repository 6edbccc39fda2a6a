//! Why a device link failed.

use std::path::PathBuf;

use rustc_hash::FxHashSet;

use super::mangling::readable;
use super::{duplicates, retired, versions};
use crate::binary::{self, DeviceSymbols, Module};
use crate::diagnostic::{Finding, Kind};
use crate::plan::architectures::for_device_link;
use crate::text::shown;
use crate::toolkit::Toolkit;

/// The device symbols that `modules` need and that neither they nor `providers` define, each with
/// its module's place.
pub fn unresolved(modules: &[Module], providers: &[Module]) -> Vec<(usize, Vec<u8>)> {
    let symbols = modules
        .iter()
        .chain(providers)
        .map(|module| DeviceSymbols::of(&module.fatbin))
        .collect::<Option<Vec<_>>>();
    // Code that cannot be read may define anything.
    let Some(symbols) = symbols else {
        return Vec::new();
    };
    let defined: FxHashSet<_> = symbols.iter().flat_map(|one| &one.defined).collect();
    let wanted = symbols[..modules.len()]
        .iter()
        .enumerate()
        .flat_map(|(index, one)| one.undefined.iter().map(move |name| (index, name)));
    wanted
        .filter(|(_, name)| !defined.contains(name))
        .map(|(index, name)| (index, name.clone()))
        .collect()
}

/// `others` are the link's other files, in which nvlink cannot use a definition.
pub fn after_failure(
    labelled: &[(String, Module)],
    others: &[PathBuf],
    toolkit: &Toolkit,
    is_library: bool,
    messages: &str,
) -> Vec<Finding> {
    let modules: Vec<_> = labelled.iter().map(|(_, module)| module.clone()).collect();
    let made_by = labelled
        .iter()
        .filter_map(|(label, module)| Some((label.clone(), module.fatbin.toolkit()?)));
    if let Some(finding) = toolkit
        .nvcc_version()
        .and_then(|nvlink| versions::code_against_nvlink(made_by, nvlink))
    {
        return vec![finding];
    }
    let mut findings: Vec<_> = unresolved(&modules, &[])
        .iter()
        .map(|(index, name)| undefined(&labelled[*index].0, name, others, is_library))
        .collect();
    findings.extend(duplicates::on_device(&modules, messages));
    findings.extend(no_common_architecture(labelled, toolkit));
    findings
}

fn undefined(by: &str, name: &[u8], others: &[PathBuf], is_library: bool) -> Finding {
    if let Some(finding) = retired::cublas_in_a_kernel(by, name) {
        return finding;
    }
    let defines = |device: binary::DeviceCode| {
        let fatbins = device
            .modules()
            .into_iter()
            .map(|module| module.fatbin)
            .chain(device.complete());
        fatbins
            .filter_map(|fatbin| DeviceSymbols::of(&fatbin))
            .any(|symbols| symbols.defined.iter().any(|defined| defined == name))
    };
    let is_users =
        |path: &&PathBuf| !crate::toolkit::names::is_cuda_library(crate::text::file_name(path));
    let needs = format!("device code in {by} needs `{}`", readable(name));
    if let Some(library) = others
        .iter()
        .filter(is_users)
        .find(|path| binary::open_linked(path).is_some_and(|file| defines(file.device())))
    {
        return Finding::error(
            Kind::DeviceSymbolInSharedLibrary,
            format!(
                "{needs}, which is inside the shared library {}",
                shown(library)
            ),
        )
        .evidence(["a device link cannot look into a shared library".into()])
        .help(
            "link its objects directly, or put them in a static library (an archive made with ar)",
        );
    }
    // Whole-program code keeps a host placeholder for each device function, even when the function
    // itself is gone.
    let has_placeholder = |object: &binary::Object| {
        object
            .local_symbols()
            .chain(object.global_symbols())
            .any(|s| s.is_defined && s.name == name)
    };
    let mut objects = others
        .iter()
        .filter(is_users)
        .flat_map(|path| binary::objects_in(path));
    if let Some((label, _)) = objects.find(|(_, object)| {
        object.device.is_present() && !object.device.is_relocatable() && has_placeholder(object)
    }) {
        return Finding::error(
            Kind::NeedsRdc,
            format!("{needs}, but {label}, which defines it, was compiled without -dc"),
        )
        .help(format!("compile {label} with -dc (-rdc=true) too"));
    }
    if let Some(label) = device_link_that_holds(name, others) {
        let message = format!("{needs}, which is inside the finished device link {label}");
        return Finding::error(Kind::UndefinedDeviceSymbol, message).help(format!(
            "link the objects that {label} was made from without it; cudald makes one device \
             link for all"
        ));
    }
    let later = if is_library {
        "; if the program is to do the device link, pass -nodlink here"
    } else {
        ""
    };
    Finding::error(
        Kind::UndefinedDeviceSymbol,
        format!("{needs}, and no relocatable device code defines it"),
    )
    .help(format!(
        "add the object that defines it, compiled with -dc{later}"
    ))
}

/// The user's device-link object that covers a module with this symbol.
fn device_link_that_holds(name: &[u8], files: &[PathBuf]) -> Option<String> {
    let has_it = |module: &Module| {
        DeviceSymbols::of(&module.fatbin).is_some_and(|it| it.defined.iter().any(|one| one == name))
    };
    let mut modules = files.iter().flat_map(|path| binary::modules_in(path));
    let (_, module) = modules.find(|(_, module)| has_it(module))?;
    let mut objects = files.iter().flat_map(|path| binary::objects_in(path));
    let link = objects.find(|(_, object)| object.device.covered().any(|id| id == module.id));
    link.map(|(label, _)| label)
}

fn no_common_architecture(labelled: &[(String, Module)], toolkit: &Toolkit) -> Option<Finding> {
    let fatbins: Vec<_> = labelled.iter().map(|(_, module)| &module.fatbin).collect();
    let chosen = for_device_link(&fatbins, &[], toolkit.oldest_architecture());
    let is_common = chosen
        .iter()
        .all(|&arch| fatbins.iter().all(|fatbin| fatbin.serves(arch)));
    let mut kinds: Vec<_> = labelled
        .iter()
        .map(|(label, module)| (module.fatbin.targets(), label))
        .collect();
    kinds.sort();
    kinds.dedup_by(|a, b| a.0 == b.0);
    (!is_common).then(|| {
        Finding::error(
            Kind::DeviceLinkArchitecture,
            "the relocatable objects have no architecture in common that this toolkit can link for"
                .into(),
        )
        .evidence(
            kinds
                .iter()
                .map(|(targets, label)| format!("{label}: {targets}")),
        )
        .help("compile all of them with the same -arch")
    })
}
