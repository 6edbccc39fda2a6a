//! Judges a Python environment: NVIDIA's wheels against what requires them, and torch against the
//! driver, the GPUs and the toolkit.

use std::collections::BTreeSet;

use super::gpu::{Code, Machine};
use crate::binary;
use crate::diagnostic::{Finding, Kind, Severity};
use crate::python::{Package, Packages, Pin, Torch};
use crate::text::file_name;
use crate::toolkit::Toolkit;
use crate::toolkit::gpus::Driver;

pub fn findings(
    packages: &Packages,
    driver: Option<&Driver>,
    toolkit: Option<&Toolkit>,
) -> Vec<Finding> {
    let mut findings = unmet_requirements(packages);
    findings.extend(overwritten_wheels(packages));
    if let Some(torch) = Torch::in_environment(&packages.environment) {
        findings.extend(driver.and_then(|driver| against_machine(&torch, driver, packages)));
        let build = packages.install_command(&["--no-build-isolation", "."]);
        let mismatch = toolkit.and_then(|toolkit| against_toolkit(&torch, toolkit, &build));
        findings.extend(mismatch.map(|it| it.severity(Severity::Warning)));
    }
    findings
}

fn unmet_requirements(packages: &Packages) -> Vec<Finding> {
    let is_about_cuda =
        |pin: &Pin| pin.name.starts_with("nvidia-") || matches!(pin.name, "cuda-toolkit" | "torch");
    let unmet = Vec::from_iter(
        packages
            .pins()
            .filter(|pin| is_about_cuda(pin) && !pin.is_met()),
    );
    let users = BTreeSet::from_iter(unmet.iter().map(|pin| pin.by.title()));
    let finding = |user: String| {
        let pins = Vec::from_iter(unmet.iter().filter(|pin| pin.by.title() == user));
        let line = |pin: &&Pin| {
            let installed = pin.installed.map_or("none".into(), Package::title);
            format!("required: {}; installed: {installed}", pin.requirement())
        };
        let requirements = Vec::from_iter(pins.iter().map(|pin| pin.requirement()));
        let words = match pins.iter().find(|pin| pin.name == "torch") {
            // pip then picks the release of that package which allows the installed torch.
            Some(Pin {
                by,
                installed: Some(torch),
                ..
            }) => vec![by.name.clone(), torch.exactly()],
            // pip then also installs the extras of `cuda-toolkit` that the package asks for.
            _ if pins.iter().any(|pin| pin.name == "cuda-toolkit") => vec![pins[0].by.exactly()],
            _ => requirements,
        };
        // NVIDIA's later wheels of one major version usually work too.
        let may_work = pins
            .iter()
            .all(|pin| pin.name != "torch" && pin.is_exceeded());
        let message = format!("{user} requires other packages than those that are installed");
        Finding::error(Kind::UnmetRequirement, message)
            .severity(if may_work {
                Severity::Warning
            } else {
                Severity::Error
            })
            .evidence(pins.iter().map(line))
            .help(format!("run `{}`", packages.install_command(&words)))
    };
    users.into_iter().map(finding).collect()
}

/// Reports wheels for two versions of CUDA, such as nvidia-nccl-cu12 and -cu13, that share a file.
fn overwritten_wheels(packages: &Packages) -> Vec<Finding> {
    let libraries = |package: &Package| {
        let files = package.files().into_iter();
        BTreeSet::from_iter(files.filter(|file| file_name(file).starts_with(b"lib")))
    };
    let nvidias = packages
        .all()
        .iter()
        .filter(|it| it.name.starts_with("nvidia-"));
    let nvidias = Vec::from_iter(nvidias.map(|package| (package, libraries(package))));
    let is_torchs = |package: &Package| {
        packages
            .pins()
            .any(|pin| pin.name == package.name && pin.by.name == "torch")
    };
    let mut findings = Vec::new();
    for (index, (first, files)) in nvidias.iter().enumerate() {
        for (second, _) in nvidias[index + 1..]
            .iter()
            .filter(|(_, its)| !its.is_disjoint(files))
        {
            let wanted = if is_torchs(first) { first } else { second };
            let message = format!(
                "{} and {} overwrite each other's files",
                first.title(),
                second.title()
            );
            let command =
                packages.install_command(&["--force-reinstall", "--no-deps", &wanted.exactly()]);
            let help = format!(
                "the files are those of the wheel that was installed last; to get {}, run `{command}`",
                wanted.name
            );
            findings.push(Finding::warning(Kind::MixedToolkits, message).help(help));
        }
    }
    findings
}

fn against_machine(torch: &Torch, driver: &Driver, packages: &Packages) -> Option<Finding> {
    let (title, supported) = (torch.title(), driver.version);
    let build_for = |major: u32| {
        let index = match major {
            ..12 => "cu118",
            12 => "cu126",
            _ => "cu130",
        };
        let index = format!("https://download.pytorch.org/whl/{index}");
        packages.install_command(&["--force-reinstall", "torch", "--index-url", &index])
    };
    let Some(cuda) = torch.cuda() else {
        let message = format!("{title} is built without CUDA, so it cannot use this machine's GPU");
        let finding = Finding::warning(Kind::TorchMismatch, message);
        let help = format!("run `{}`", build_for(supported.major));
        return (!driver.gpus.is_empty()).then(|| finding.help(help));
    };
    if cuda.major > supported.major {
        let message =
            format!("{title} needs CUDA {cuda}, but the driver supports CUDA {supported} at most");
        let help = format!("update the driver, or run `{}`", build_for(supported.major));
        return Some(Finding::error(Kind::DriverTooOld, message).help(help));
    }
    let library = binary::open_linked(&torch.library_dir().join("libtorch_cuda.so"))?;
    let code = Code::of(&[library.device()]);
    driver.gpus.iter().find_map(|gpu| {
        let machine = Machine {
            gpu: gpu.arch,
            driver: Some(supported),
            doubt: Severity::Warning,
        };
        let finding = code.runs_on(machine, &title)?.1.filter(Finding::is_error)?;
        // Builds for CUDA 13 leave out the GPUs before Turing.
        let major = supported
            .major
            .min(if gpu.arch.number < 75 { 12 } else { u32::MAX });
        Some(finding.help(format!(
            "install a build of torch for this GPU, as with `{}`",
            build_for(major)
        )))
    })
}

/// Reports an nvcc of another major version than torch's CUDA, with which torch refuses to build.
/// `build` is the command that builds the extension.
pub fn against_toolkit(torch: &Torch, toolkit: &Toolkit, build: &str) -> Option<Finding> {
    let cuda = torch.cuda()?;
    toolkit
        .version()
        .filter(|version| version.major != cuda.major)?;
    let message = format!(
        "{} is for CUDA {cuda}, so its extensions cannot be built with {}",
        torch.title(),
        toolkit.title()
    );
    let help = format!(
        "run `cudald toolkit install {}`, and build with `cudald run {build}` while CUDA_HOME is \
         unset",
        torch.pinned_cuda()?
    );
    Some(Finding::error(Kind::MixedToolkits, message).help(help))
}
