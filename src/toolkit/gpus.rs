//! Asks the installed driver about itself and its GPUs.

use std::ffi::{CStr, c_char, c_int, c_uint};

use libloading::Library;

use crate::gpu_arch::{Arch, Version};

const COMPUTE_CAPABILITY_MAJOR: c_int = 75;
const COMPUTE_CAPABILITY_MINOR: c_int = 76;

pub struct Gpu {
    pub name: String,
    pub arch: Arch,
}

pub struct Driver {
    /// The newest CUDA that it supports.
    pub version: Version,
    pub gpus: Vec<Gpu>,
}

/// Loads it, which costs little, and does not start it.
pub fn has_driver() -> bool {
    // SAFETY: loading the driver has no precondition, and it is never unloaded.
    unsafe { Library::new("libcuda.so.1") }
        .map(std::mem::forget)
        .is_ok()
}

/// `None` without a working driver.
pub fn driver() -> Option<Driver> {
    // SAFETY: the signatures are those of cuda.h, and every pointer is to a live local of the right
    // size.
    unsafe {
        // The driver starts threads, so it must never be unloaded.
        let library = Box::leak(Box::new(Library::new("libcuda.so.1").ok()?));
        let read_number = |name: &[u8]| {
            let mut number = 0;
            (library
                .get::<unsafe extern "C" fn(*mut c_int) -> c_int>(name)
                .ok()?(&mut number)
                == 0)
                .then_some(number)
        };
        let version = Version::from_code(read_number(b"cuDriverGetVersion")?.unsigned_abs());
        let is_ready = library
            .get::<unsafe extern "C" fn(c_uint) -> c_int>(b"cuInit")
            .ok()?(0)
            == 0;
        let get_device = library
            .get::<unsafe extern "C" fn(*mut c_int, c_int) -> c_int>(b"cuDeviceGet")
            .ok()?;
        let get_name = library
            .get::<unsafe extern "C" fn(*mut c_char, c_int, c_int) -> c_int>(b"cuDeviceGetName")
            .ok()?;
        let get_attribute = library
            .get::<unsafe extern "C" fn(*mut c_int, c_int, c_int) -> c_int>(b"cuDeviceGetAttribute")
            .ok()?;
        let gpu = |ordinal| {
            let (mut device, mut major, mut minor, mut name) = (0, 0, 0, [0u8; 256]);
            let status = get_device(&mut device, ordinal)
                | get_name(name.as_mut_ptr().cast(), 255, device)
                | get_attribute(&mut major, COMPUTE_CAPABILITY_MAJOR, device)
                | get_attribute(&mut minor, COMPUTE_CAPABILITY_MINOR, device);
            let name = CStr::from_bytes_until_nul(&name)
                .ok()?
                .to_string_lossy()
                .into_owned();
            (status == 0).then(|| Gpu {
                name,
                arch: Arch::portable((major * 10 + minor).unsigned_abs()),
            })
        };
        let count = if is_ready {
            read_number(b"cuDeviceGetCount")?
        } else {
            0
        };
        Some(Driver {
            version,
            gpus: (0..count).filter_map(gpu).collect(),
        })
    }
}
