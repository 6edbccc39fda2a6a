//! Reports a toolkit that does not support its host compiler, or whose parts do not match.

use crate::diagnostic::{Finding, Kind};
use crate::host::Compiler;
use crate::host::identity::{Identity, Limits, Vendor, best_accepted};
use crate::paths::folder_of;
use crate::text::{pasteable, shown};
use crate::toolkit::folders::wheel_version;
use crate::toolkit::{Toolkit, supplier};

/// Returns `None` if the compiler is within the toolkit's limits.
pub fn unsupported_host(toolkit: &Toolkit, host: &Compiler) -> Option<Finding> {
    let (limits, identity) = (toolkit.host_limits(), host.identity().ok()?);
    if limits.accept(identity) {
        return None;
    }
    let message = format!(
        "{} does not support the host compiler {}, which is {identity}",
        toolkit.title(),
        shown(&host.program)
    );
    let limit = |vendor| {
        Some(format!(
            "it takes {vendor} up to version {}",
            limits.of(vendor)?
        ))
    };
    let help = match identity
        .processor
        .and_then(|processor| best_accepted(limits, processor))
    {
        Some(accepted) => format!(
            "{0} is installed and accepted: set CUDALD_CXX={0}, or where the line names a \
             compiler, pass -ccbin {0}",
            pasteable(accepted.program)
        ),
        None => how_to_get_a_compiler(limits, identity),
    };
    let finding = Finding::error(Kind::UnsupportedHostCompiler, message);
    Some(
        finding
            .evidence([Vendor::Gcc, Vendor::Clang].into_iter().filter_map(limit))
            .help(help),
    )
}

/// nvcc often cannot read the headers of a newer compiler, so overriding its check is only offered
/// for the very next version. gcc 16 also defaults to C++20, which such an nvcc does not expect.
fn how_to_get_a_compiler(limits: Limits, refused: Identity) -> String {
    let mut help = match limits.gcc {
        Some(major) => format!(
            "install g++ {major} (Debian and Ubuntu: `sudo apt install g++-{major}`); cudald finds \
             it on PATH, unless the build names another compiler"
        ),
        None => "install an older g++, and name it with CUDALD_CXX".into(),
    };
    if limits.of(refused.vendor) == refused.major.checked_sub(1) {
        help += "; simple sources may also compile with -allow-unsupported-compiler -std=c++17";
    }
    help
}

/// Explains a toolkit whose ptxas has refused the PTX from its own nvvm.
pub fn mismatched_parts(toolkit: &Toolkit) -> Finding {
    let packages = folder_of(folder_of(&toolkit.root));
    let installed = |name| {
        Some(format!(
            "installed: {name}-{}",
            wheel_version(packages, name)?
        ))
    };
    let wheels = ["nvidia_cuda_crt", "nvidia_cuda_nvcc", "nvidia_nvvm"];
    let message = format!(
        "the parts of {} do not match: its nvvm writes PTX that is too new for its ptxas",
        toolkit.title()
    );
    let another = "get another with `cudald toolkit install`, and set CUDA_HOME to that";
    let help = match supplier::matching_wheels_command(toolkit) {
        Some(command) => format!("run `{command}`; or {another}"),
        None => another.to_owned(),
    };
    Finding::error(Kind::BrokenToolkit, message)
        .evidence(wheels.into_iter().filter_map(installed))
        .help(help)
}
