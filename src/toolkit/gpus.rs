//! Asks the installed driver about itself and its GPUs.

use std::ffi::{CStr, OsStr, c_char, c_int, c_uint, c_void};
use std::path::PathBuf;

use libloading::Library;

use crate::gpu_arch::{Arch, Version};
use crate::text::{os, shown};

pub const SONAME: &str = "libcuda.so.1";
const COMPUTE_CAPABILITY_MAJOR: c_int = 75;
const COMPUTE_CAPABILITY_MINOR: c_int = 76;

pub struct Gpu {
    pub name: String,
    pub arch: Arch,
}

pub struct Driver {
    /// The newest CUDA version that the driver supports.
    pub version: Version,
    pub gpus: Vec<Gpu>,
}

/// Whether the driver can be loaded. Loading is fast, and this function does not start the driver.
pub fn has_driver() -> bool {
    // SAFETY: loading the driver has no precondition, and it is never unloaded.
    unsafe { Library::new(SONAME) }
        .map(std::mem::forget)
        .is_ok()
}

/// Holds what one copy of libcuda.so.1 says about itself.
pub struct Answer {
    /// The file that the loader has taken.
    pub path: PathBuf,
    /// `None` if the library does not even tell its version, as with a stub.
    pub driver: Option<Driver>,
    pub failure: Option<Failure>,
}

/// The error with which `cuInit` has failed.
pub struct Failure {
    pub code: i32,
    /// The driver's own words for the error.
    pub text: Option<String>,
}

/// Returns `None` without a working driver.
pub fn driver() -> Option<Driver> {
    ask(SONAME.as_ref())?.driver
}

/// Loads and starts the driver `library`, which is a path or a name for the loader to find.
/// Returns `None` if it cannot be loaded.
pub fn ask(library: &OsStr) -> Option<Answer> {
    // SAFETY: the signatures are those of cuda.h, and every pointer is to a live local of the right
    // size.
    unsafe {
        // The driver starts threads, so it must never be unloaded.
        let library = Box::leak(Box::new(Library::new(library).ok()?));
        let init = library.get::<unsafe extern "C" fn(c_uint) -> c_int>(b"cuInit");
        let init = *init.ok()?;
        let code = init(0);
        let text = || {
            type Describe = unsafe extern "C" fn(c_int, *mut *const c_char) -> c_int;
            let mut text = std::ptr::null();
            library.get::<Describe>(b"cuGetErrorString").ok()?(code, &mut text);
            (!text.is_null()).then(|| shown(os(CStr::from_ptr(text).to_bytes())))
        };
        let mut place: libc::Dl_info = std::mem::zeroed();
        if libc::dladdr(init as *const c_void, &mut place) == 0 {
            return None;
        }
        Some(Answer {
            path: os(CStr::from_ptr(place.dli_fname).to_bytes()).into(),
            driver: describe(library, code == 0),
            failure: (code != 0).then(|| Failure { code, text: text() }),
        })
    }
}

/// # Safety
///
/// `library` must be a driver on which `cuInit` has been called.
unsafe fn describe(library: &Library, has_started: bool) -> Option<Driver> {
    type GetNumber = unsafe extern "C" fn(*mut c_int) -> c_int;
    type GetDevice = unsafe extern "C" fn(*mut c_int, c_int) -> c_int;
    type GetName = unsafe extern "C" fn(*mut c_char, c_int, c_int) -> c_int;
    type GetAttribute = unsafe extern "C" fn(*mut c_int, c_int, c_int) -> c_int;
    // SAFETY: the signatures are those of cuda.h, and every pointer is to a live local of the right
    // size.
    unsafe {
        let read_number = |name: &[u8]| {
            let mut number = 0;
            (library.get::<GetNumber>(name).ok()?(&mut number) == 0).then_some(number)
        };
        let gpu = |ordinal| {
            let get_attribute = library.get::<GetAttribute>(b"cuDeviceGetAttribute").ok()?;
            let get_name = library.get::<GetName>(b"cuDeviceGetName").ok()?;
            let (mut device, mut major, mut minor, mut name) = (0, 0, 0, [0u8; 256]);
            let status = library.get::<GetDevice>(b"cuDeviceGet").ok()?(&mut device, ordinal)
                | get_name(name.as_mut_ptr().cast(), 255, device)
                | get_attribute(&mut major, COMPUTE_CAPABILITY_MAJOR, device)
                | get_attribute(&mut minor, COMPUTE_CAPABILITY_MINOR, device);
            let name = CStr::from_bytes_until_nul(&name).ok()?.to_string_lossy();
            (status == 0).then(|| Gpu {
                name: name.into_owned(),
                arch: Arch::portable((major * 10 + minor).unsigned_abs()),
            })
        };
        let version = Version::from_code(read_number(b"cuDriverGetVersion")?.unsigned_abs());
        let count = match has_started {
            true => read_number(b"cuDeviceGetCount")?,
            false => 0,
        };
        let gpus = (0..count).filter_map(gpu).collect();
        Some(Driver { version, gpus })
    }
}

/// Returns the version of NVIDIA's kernel module, such as 550.54.15, if one is loaded.
pub fn kernel_module_version() -> Option<String> {
    let text = std::fs::read_to_string("/proc/driver/nvidia/version").ok()?;
    let is_version = |word: &&str| word.contains('.') && word.starts_with(char::is_numeric);
    text.split_whitespace().find(is_version).map(String::from)
}
