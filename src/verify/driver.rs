//! Reports a GPU driver that is absent or does not start.

use std::path::{Path, PathBuf};

use crate::binary::Machine;
use crate::diagnostic::{Finding, Kind, Severity};
use crate::loader::{System, library_path_from_environment};
use crate::paths::{folder_of, from_variable, resolved, same_file};
use crate::text::{pasteable, shown};
use crate::toolkit::gpus::{self, Failure};

const NO_DEVICE: i32 = 100;
const STUB_LIBRARY: i32 = 34;
const SYSTEM_NOT_READY: i32 = 802;
const SYSTEM_DRIVER_MISMATCH: i32 = 803;
const COMPAT_NOT_SUPPORTED: i32 = 804;

/// Reports that the file `user` has looked for the driver, and has not found it.
pub fn absent(user: &str) -> Finding {
    let message = format!("{user} needs the GPU driver, but the loader finds no libcuda.so.1");
    let is_in_container = ["/.dockerenv", "/run/.containerenv", "/.singularity.d"]
        .iter()
        .any(|mark| Path::new(mark).exists());
    let for_container = "start it with `docker run --gpus all` or `apptainer run --nv`";
    let module = gpus::kernel_module_version();
    let help = match (&module, is_in_container) {
        (_, true) => format!("this is a container: on a machine with a GPU, {for_container}"),
        (Some(version), false) => format!(
            "install the libraries of NVIDIA's driver {version}; if this is a container, \
             {for_container}"
        ),
        (None, false) => format!(
            "install NVIDIA's driver, or go to a machine that has a GPU; if this is a container, \
             {for_container}"
        ),
    };
    Finding::error(Kind::NoDriver, message)
        .because(
            "without a driver, CUDA reports error 35 or no device, and programs may use the CPU",
        )
        .evidence(module.map(|it| format!("the kernel has NVIDIA's module {it}")))
        .help(help)
}

/// Reports that `cuInit` fails in the driver at `path`. Returns `None` if the user has hidden the GPUs.
pub fn not_starting(path: &Path, failure: &Failure, is_from_library_path: bool) -> Option<Finding> {
    let folder = shown(folder_of(path));
    let is_compat = resolved(path).iter().any(|part| part == "compat");
    let module = gpus::kernel_module_version();
    let help = match failure.code {
        NO_DEVICE if from_variable("CUDA_VISIBLE_DEVICES").is_some() => {
            "check the numbers in CUDA_VISIBLE_DEVICES against `nvidia-smi -L`, or unset it".into()
        }
        NO_DEVICE if std::env::var_os("CUDA_VISIBLE_DEVICES").is_some() => return None,
        NO_DEVICE => "see whether `nvidia-smi` lists a GPU; a container needs `--gpus all`, and a \
                      batch job must ask for a GPU"
            .into(),
        STUB_LIBRARY | SYSTEM_DRIVER_MISMATCH | COMPAT_NOT_SUPPORTED if is_from_library_path => {
            format!("take {folder} out of LD_LIBRARY_PATH, so that the machine's own driver loads")
        }
        STUB_LIBRARY => format!("this is a stub; keep {folder} off the loader's search paths"),
        SYSTEM_DRIVER_MISMATCH | COMPAT_NOT_SUPPORTED => {
            match module.as_deref().and_then(own_folder) {
                Some(own) if is_compat => format!(
                    "put the machine's own driver first: export LD_LIBRARY_PATH={}:$LD_LIBRARY_PATH",
                    pasteable(own)
                ),
                _ if is_compat => "uninstall the package cuda-compat, which does not suit this \
                               machine's driver"
                    .into(),
                _ => "restart the machine, so that the kernel loads the module that was installed \
                  with this library"
                    .into(),
            }
        }
        SYSTEM_NOT_READY => {
            "start the service nvidia-fabricmanager, in the version of the driver".into()
        }
        _ => "run `nvidia-smi`, and look for NVRM in `dmesg`; after a suspend or an update of the \
              driver, restart the machine"
            .into(),
    };
    let message = format!(
        "the GPU driver {} does not start: {}",
        shown(path),
        describe(failure)
    );
    let compat = "it is a forward-compatibility driver, which works only on data centre GPUs with \
                  certain older kernel modules";
    let finding = Finding::error(Kind::DriverDoesNotStart, message)
        .evidence(is_compat.then(|| compat.into()))
        .evidence(module.map(|it| format!("the kernel has NVIDIA's module {it}")));
    // A login node has the driver and no GPU, and nothing is wrong with it.
    let severity = match failure.code {
        NO_DEVICE => Severity::Warning,
        _ => Severity::Error,
    };
    Some(finding.severity(severity).help(help))
}

/// Returns the error's number and the driver's own text, as in "CUDA error 100 (no CUDA-capable ...)".
pub fn describe(failure: &Failure) -> String {
    match &failure.text {
        Some(text) => format!("CUDA error {} ({text})", failure.code),
        None => format!("CUDA error {}", failure.code),
    }
}

/// Whether cudald's own LD_LIBRARY_PATH leads to the library at `path`.
pub fn is_in_library_path(path: &Path) -> bool {
    let folders = library_path_from_environment();
    folders.iter().any(|it| same_file(it, folder_of(path)))
}

/// Returns the system folder with the driver that belongs to this version of the kernel module.
fn own_folder(version: &str) -> Option<PathBuf> {
    let system = System::this_machine(Machine::THIS);
    let mut folders = system.default_folders().iter();
    let has_it = |folder: &&PathBuf| folder.join(format!("libcuda.so.{version}")).exists();
    folders.find(has_it).cloned()
}
