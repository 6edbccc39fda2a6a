//! Explains why a device link has failed.

use std::path::PathBuf;

use rustc_hash::FxHashSet;

use super::mangling::readable;
use super::{duplicates, removed, versions};
use crate::binary::fatbin::Fatbin;
use crate::binary::{self, DeviceSymbols, Module, Object};
use crate::diagnostic::{Finding, Kind};
use crate::plan::architectures::for_device_link;
use crate::text::file_name;
use crate::toolkit::{Toolkit, names};

/// Returns the device symbols that `modules` need and that neither they nor `providers` define.
/// Each symbol comes with the index of the module that needs it.
pub fn unresolved(modules: &[Module], providers: &[Module]) -> Vec<(usize, Vec<u8>)> {
    // Code that cannot be read may define anything.
    let all = DeviceSymbols::of_all(modules.iter().chain(providers).map(|it| &it.fatbin));
    let all = all.unwrap_or_default();
    let defined: FxHashSet<_> = all.iter().flat_map(|one| &one.defined).collect();
    let mut unresolved = Vec::new();
    for (index, symbols) in all.iter().take(modules.len()).enumerate() {
        let names = symbols.undefined.iter().filter(|it| !defined.contains(it));
        unresolved.extend(names.map(|name| (index, name.clone())));
    }
    unresolved
}

pub struct Facts<'a> {
    /// The modules of the device link, each with the name to show for it.
    pub modules: Vec<(String, Module<'static>)>,
    /// All files of the link, each with the name to show for it.
    pub files: Vec<(String, PathBuf)>,
    pub toolkit: &'a Toolkit,
    pub is_library: bool,
}

impl Facts<'_> {
    pub fn after_failure(&self, messages: &str) -> Vec<Finding> {
        let labelled = self.modules.iter();
        let made_by =
            labelled.filter_map(|(label, it)| Some((label.clone(), it.fatbin.toolkit()?)));
        if let Some(nvlink) = self.toolkit.nvcc_version()
            && let Some(finding) = versions::code_against_nvlink(made_by, nvlink)
        {
            return vec![finding];
        }
        let modules: Vec<_> = self.modules.iter().map(|(_, it)| it.clone()).collect();
        let mut findings: Vec<_> = unresolved(&modules, &[])
            .iter()
            .map(|(index, name)| self.undefined(&self.modules[*index].0, name))
            .collect();
        findings.extend(duplicates::on_device(&modules, messages));
        findings.extend(self.no_common_architecture());
        findings
    }

    /// Looks for a definition in the places where nvlink cannot use one.
    fn undefined(&self, by: &str, name: &[u8]) -> Finding {
        if let Some(finding) = removed::cublas_in_a_kernel(by, name) {
            return finding;
        }
        let error = |kind, rest: String| {
            let name = readable(name);
            Finding::error(kind, format!("device code in {by} needs `{name}`, {rest}"))
        };
        let defines =
            |fatbin: &Fatbin| DeviceSymbols::of(fatbin).is_some_and(|it| it.defines(name));
        let mut objects = Vec::new();
        for (label, path) in self
            .files
            .iter()
            .filter(|it| !names::is_cuda_library(file_name(&it.1)))
        {
            objects.extend(binary::objects_in(path, label));
            if let Some(code) = binary::open_linked(path).map(|file| file.device())
                && (code.modules().iter().any(|it| defines(&it.fatbin))
                    || code.complete().iter().any(defines))
            {
                let rest = format!("which is inside the shared library {label}");
                let help = "link its objects directly, or put them in a static library (an \
                            archive made with ar)";
                return error(Kind::DeviceSymbolInSharedLibrary, rest)
                    .because("a device link cannot look into a shared library")
                    .help(help);
            }
        }
        // Whole-program code keeps a host placeholder for each device function, even when the
        // function itself is gone.
        let has_placeholder = |object: &Object| {
            let is_whole = object.device.is_present() && !object.device.is_relocatable();
            is_whole && object.definitions().any(|it| it.name == name)
        };
        if let Some((label, _)) = objects.iter().find(|(_, it)| has_placeholder(it)) {
            let rest = format!("but {label}, which defines it, was compiled without -dc");
            let help = format!("compile {label} with -dc (-rdc=true) too");
            return error(Kind::NeedsRdc, rest).help(help);
        }
        let covers = |link: &Object, id: &[u8]| link.device.covered().any(|other| other == id);
        let mut modules = objects.iter().flat_map(|(_, it)| it.device.own_modules());
        if let Some(module) = modules.find(|module| defines(&module.fatbin))
            && let Some((label, _)) = objects.iter().find(|(_, object)| covers(object, module.id))
        {
            let rest = format!("which is inside the finished device link {label}");
            return error(Kind::UndefinedDeviceSymbol, rest).help(format!(
                "link the objects that {label} was made from without it; cudald makes one device \
                 link for all"
            ));
        }
        let mut help = "add the object that defines it, compiled with -dc".to_owned();
        if self.is_library {
            help += "; if the program is to do the device link, pass -nodlink here";
        }
        let rest = "and no relocatable device code defines it";
        error(Kind::UndefinedDeviceSymbol, rest.into()).help(help)
    }

    fn no_common_architecture(&self) -> Option<Finding> {
        let fatbins: Vec<_> = self.modules.iter().map(|(_, it)| &it.fatbin).collect();
        let chosen = for_device_link(&fatbins, &[], self.toolkit.oldest_architecture());
        chosen
            .iter()
            .find(|&&arch| !fatbins.iter().all(|it| it.serves(arch)))?;
        let labelled = self.modules.iter();
        let mut kinds = Vec::from_iter(labelled.map(|(label, it)| (it.fatbin.targets(), label)));
        kinds.sort();
        kinds.dedup_by(|a, b| a.0 == b.0);
        let message =
            "the relocatable objects have no architecture in common that this toolkit can link for";
        let finding = Finding::error(Kind::DeviceLinkArchitecture, message.into())
            .evidence(kinds.iter().map(|(it, label)| format!("{label}: {it}")))
            .help("compile all of them with the same -arch");
        Some(finding)
    }
}
