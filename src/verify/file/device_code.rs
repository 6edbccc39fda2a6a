//! What device code a checked file holds, and whether it runs on the GPUs in question.

use std::collections::BTreeSet;
use std::path::Path;

use super::{OnGpu, Options, Report, Summary};
use crate::binary::DeviceCode;
use crate::binary::fatbin::Kind as ImageKind;
use crate::gpu_arch::Version;
use crate::text::file_name;
use crate::toolkit::names;
use crate::verify::gpu::Code;

pub fn code_of<'a>(devices: &[DeviceCode<'a>]) -> Code<'a> {
    let mut code = Code::default();
    devices.iter().for_each(|device| code.add(device));
    code
}

/// Reading a version can mean decompressing, and NVIDIA's own libraries hold gigabytes, so only the
/// first fatbins are asked.
pub fn toolkits_of(code: &Code) -> BTreeSet<Version> {
    const MOST_BYTES: u64 = 16 << 20;
    let (mut toolkits, mut bytes) = (BTreeSet::new(), 0u64);
    for fatbin in code.all() {
        toolkits.extend(fatbin.toolkit());
        bytes = bytes.saturating_add(fatbin.images.first().map_or(0, |image| image.size));
        if bytes > MOST_BYTES {
            break;
        }
    }
    toolkits
}

/// `libraries` are the user's own that the file loads; their kernels must run too.
pub fn describe_device_code(
    devices: &[DeviceCode<'static>],
    needs_device_link: bool,
    libraries: Vec<(String, DeviceCode<'static>)>,
    options: &Options,
    report: &mut Report,
) {
    let code = code_of(devices);
    let of_kind = |kind, prefix: &str| {
        let all: BTreeSet<_> = code
            .all()
            .flat_map(|fatbin| fatbin.of_kind(kind))
            .map(|image| image.arch)
            .collect();
        all.iter().map(|arch| format!("{prefix}_{arch}")).collect()
    };
    let toolkits = toolkits_of(&code);
    report.device_code = code.all().next().map(|_| Summary {
        architectures: of_kind(ImageKind::Cubin, "sm"),
        ptx: of_kind(ImageKind::Ptx, "compute"),
        lto: of_kind(ImageKind::Lto, "lto"),
        toolkits: toolkits.iter().map(ToString::to_string).collect(),
        needs_device_link,
    });
    // NVIDIA's libraries keep separate code for each GPU and choose among it themselves.
    let own = Some((report.path.clone(), code))
        .filter(|(path, _)| !names::is_toolkit_library(file_name(Path::new(path))));
    let mut codes: Vec<_> = own
        .into_iter()
        .chain(
            libraries
                .into_iter()
                .map(|(label, device)| (label, code_of(&[device]))),
        )
        .collect();
    codes.retain(|(_, code)| code.all().next().is_some());
    for &machine in if codes.is_empty() {
        &[]
    } else {
        (options.machines)()
    } {
        let (verdicts, findings): (Vec<_>, Vec<_>) = codes
            .iter()
            .filter_map(|(label, code)| code.runs_on(machine, label))
            .unzip();
        report
            .gpus
            .extend(verdicts.into_iter().max().map(|runs| OnGpu {
                gpu: machine.gpu.sm(),
                runs,
            }));
        report.findings.extend(findings.into_iter().flatten());
    }
}
