//! The part of a survey that is about device links: cudald's own, and the user's.

use std::path::PathBuf;

use super::{Surveyor, USED_BY_ALL_NVCC_OBJECTS, leaves_device_link};
use crate::args::nvcc::Effect;
use crate::args::{Dialect, Language};
use crate::binary::{REGISTER_PREFIX, WRAPPER_PREFIX};
use crate::driver::context::Context;
use crate::error::Result;
use crate::inspect::{
    Input, Location, Resolution, Selected, are_self_contained, select_modules, unused_wrappers,
    wrapper_of,
};
use crate::plan::device_link::{DeviceLink, has_lto};
use crate::plan::link::UsersDeviceLink;
use crate::toolchain::NvccJob;

impl Surveyor<'_> {
    /// The link as it will be with its device-link object in front, if it needs one.
    pub(super) fn with_device_link(&self) -> Result<(Resolution, Option<DeviceLink>)> {
        let link = &self.files.link;
        if link.is_partial || leaves_device_link(self.files.context) {
            return Ok((self.resolve(&[]), None));
        }
        // nvcc links every relocatable member of an archive, and builds rely on that. A dry run
        // cannot know which of them its unbuilt objects use.
        let is_unknown = self.policy.settings.dry_run && !self.files.objects.is_empty();
        let mut forced = Vec::new();
        if (self.line.dialect == Dialect::Nvcc || is_unknown)
            && !self.changes.takes_only_used_members
        {
            forced = unused_wrappers(&self.resolve(&[]));
        }
        let (resolution, mut modules) =
            select_modules(|wanted| self.resolve(&[&forced, wanted].concat()), link);
        for unforeseen in &self.changes.modules {
            if !modules.contains(unforeseen) {
                modules.push(unforeseen.clone());
            }
        }
        let unbuilt = self.unbuilt_relocatable_objects();
        if modules.is_empty() && unbuilt.is_empty() {
            return Ok((resolution, None));
        }
        let device_link = self.device_link(&resolution, modules, unbuilt)?;
        // Two symbol tables of a large link would double the peak memory.
        drop(resolution);
        let ids = || device_link.modules.iter().map(|one| one.module.id);
        let wanted = ids().map(wrapper_of).chain([USED_BY_ALL_NVCC_OBJECTS]);
        let mut resolution = self.resolve(&Vec::from_iter(wanted));
        ids().for_each(|id| resolution.define([REGISTER_PREFIX, id].concat().leak()));
        Ok((resolution, Some(device_link)))
    }

    fn unbuilt_relocatable_objects(&self) -> Vec<PathBuf> {
        if !self.policy.settings.dry_run || self.line.relocatable() != Some(true) {
            return Vec::new();
        }
        let pairs = self.line.sources().into_iter().zip(&self.files.objects);
        let from_cuda = pairs.filter(|(source, _)| source.language == Language::Cuda);
        from_cuda.map(|(_, (object, _))| object.clone()).collect()
    }

    fn device_link(
        &self,
        resolution: &Resolution,
        modules: Vec<Selected>,
        unbuilt: Vec<PathBuf>,
    ) -> Result<DeviceLink> {
        let fatbins: Vec<_> = modules.iter().map(|one| &one.module.fatbin).collect();
        let uses_lto = has_lto(fatbins.iter().copied())
            || (!unbuilt.is_empty() && self.line.has_nvcc(Effect::LinkTimeOptimization));
        let Context {
            toolchain, runner, ..
        } = self.files.context;
        let job = match uses_lto {
            true => NvccJob::LinkTimeOptimization,
            false => NvccJob::Plain,
        };
        let mut nvcc = toolchain.nvcc(job, self.policy, &runner.scratch)?;
        toolchain.consider_code(&mut nvcc, &fatbins);
        let users_objects = resolution
            .objects
            .iter()
            .filter(|used| !resolution.inputs[used.input].is_toolkit_library());
        let has_other_code = (self.files.link.is_shared && self.line.dialect == Dialect::Gcc)
            || resolution.is_uncertain
            || !self.changes.undefined.is_empty()
            || users_objects.count() > modules.len();
        let may_need_cudadevrt = self.changes.offers_cudadevrt
            || uses_lto
            || !unbuilt.is_empty()
            || !are_self_contained(&modules);
        Ok(DeviceLink {
            nvcc,
            may_need_cudadevrt,
            modules,
            unbuilt,
            uses_lto,
            machine: self.files.finder.machine(),
            has_other_code,
        })
    }

    /// The user's device-link objects whose registration symbols can be hidden, since all of their
    /// modules are in this library.
    pub(super) fn users_device_links(
        &self,
        resolution: &Resolution,
        own: Option<&DeviceLink>,
    ) -> Vec<UsersDeviceLink> {
        let mut links = Vec::new();
        if !self.files.link.is_shared || !self.policy.settings.private_kernels.is_on() {
            return links;
        }
        let is_elsewhere = |name| {
            let mut libraries = resolution.inputs.iter().flat_map(Input::shared);
            resolution.referrer(name).is_some() || libraries.any(|library| library.defines(name))
        };
        let own = own.map_or(&[][..], |own| &own.modules);
        let is_taken_over = |id| own.iter().any(|one| one.module.id == id);
        for used in &resolution.objects {
            let input = &resolution.inputs[used.input];
            let is_replaceable =
                !input.is_from_script && (used.member.is_none() || !input.state.whole_archive);
            let mut symbols = used.object.global_symbols();
            if let Some(request) = input.request
                && used.object.device.is_device_link()
                && !used.object.device.covered().any(is_taken_over)
                && is_replaceable
                && !symbols.any(|it| it.name.starts_with(WRAPPER_PREFIX) && is_elsewhere(it.name))
            {
                links.push(UsersDeviceLink {
                    label: resolution.label(used),
                    location: Location::of(resolution, used),
                    request,
                });
            }
        }
        links
    }
}
