//! The sections in which nvcc keeps device code, and the modules that they describe.

use bstr::ByteSlice;

use super::fatbin::{self, Fatbin};
use crate::text::{os, shown};

/// Followed by a module's id, this names the function that a device link defines for the module.
pub const REGISTER_PREFIX: &[u8] = b"__cudaRegisterLinkedBinary";
/// Followed by a module's id, this names the data that the module's object defines and the device
/// link refers to.
pub const WRAPPER_PREFIX: &[u8] = b"__fatbinwrap";

pub(super) const RELOCATABLE_SECTION: &[u8] = b"__nv_relfatbin\0";
pub(super) const IDS_SECTION: &[u8] = b"__nv_module_id\0";

#[derive(Clone, Copy, Default)]
pub struct DeviceCode<'a> {
    complete: &'a [u8],
    relocatable: &'a [u8],
    ids: &'a [u8],
    /// clang's `-fgpu-rdc` keeps its code where only clang's own link step looks.
    pub has_clangs_offloading: bool,
}

/// The relocatable device code of one source file.
#[derive(Clone)]
pub struct Module<'a> {
    pub id: &'a [u8],
    pub fatbin: Fatbin<'a>,
}

impl Module<'_> {
    /// Whether the module belongs to NVIDIA's device runtime, which nvcc adds to a device link by
    /// itself.
    pub fn is_cudadevrt(&self) -> bool {
        self.id.contains_str("_cuda_device_runtime_cu_")
    }
}

impl<'a> DeviceCode<'a> {
    /// Keeps the section if it holds device code. `name` may go on past its terminating NUL.
    pub(super) fn take_section(&mut self, name: &[u8], contents: impl FnOnce() -> &'a [u8]) {
        if name.starts_with(b".nv_fatbin\0") {
            self.complete = contents();
        } else if name.starts_with(RELOCATABLE_SECTION) {
            self.relocatable = contents();
        } else if name.starts_with(IDS_SECTION) {
            self.ids = contents();
        } else if name.starts_with(b".llvm.offloading\0") {
            self.has_clangs_offloading = true;
        }
    }

    pub fn is_present(&self) -> bool {
        !self.complete.is_empty() || self.is_relocatable()
    }

    pub fn is_relocatable(&self) -> bool {
        !self.relocatable.is_empty()
    }

    /// Returns the fatbins that need no device link: whole-program code, and the results of device
    /// links.
    pub fn complete(&self) -> Vec<Fatbin<'a>> {
        fatbin::parse(self.complete)
    }

    fn ids(&self) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        self.ids
            .split(|&byte| byte == 0)
            .filter(|id| !id.is_empty() && *id != b"__NV_MODULE_ID")
    }

    pub fn modules(&self) -> Vec<Module<'a>> {
        let ids = self.ids().filter(|id| !id.starts_with(b"def "));
        ids.zip(fatbin::parse(self.relocatable))
            .map(|(id, fatbin)| Module { id, fatbin })
            .collect()
    }

    /// The modules apart from cudadevrt's.
    pub fn own_modules(&self) -> impl Iterator<Item = Module<'a>> + use<'a> {
        self.modules().into_iter().filter(|it| !it.is_cudadevrt())
    }

    pub fn is_device_link(&self) -> bool {
        self.covered().next().is_some()
    }

    /// The ids of the modules that a device link in this file has covered.
    pub fn covered(&self) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        self.ids().filter_map(|id| id.strip_prefix(b"def "))
    }
}

/// The source file that a module id such as `_6e8876aa_9_caller_cu_faf016d1` names.
pub fn source_of_module(id: &[u8]) -> String {
    let name = || {
        let [_, _hash, length, rest] = id.splitn(4, |&byte| byte == b'_').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let name = shown(os(rest.get(..str::from_utf8(length).ok()?.parse().ok()?)?));
        name.rsplit_once('_')
            .map(|(stem, extension)| format!("{stem}.{extension}"))
    };
    name().unwrap_or_else(|| shown(os(id)))
}
