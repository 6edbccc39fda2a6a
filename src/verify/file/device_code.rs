//! Summarizes the device code of a checked file, and says whether it runs on the GPUs in question.

use std::collections::BTreeSet;
use std::path::Path;

use super::options::Options;
use super::report::{OnGpu, Report, Summary};
use crate::binary::fatbin::Kind as ImageKind;
use crate::gpu_arch::Version;
use crate::text::file_name;
use crate::toolkit::names;
use crate::verify::gpu::Code;

/// Returns the toolkits that made the code. Reading a version can mean decompressing, and NVIDIA's
/// libraries hold gigabytes, so only the first fatbins are read.
fn toolkits_of(code: &Code) -> BTreeSet<Version> {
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

/// Adds the summary to the report, and returns the toolkits that made the code.
pub fn summarize(code: &Code, needs_device_link: bool, report: &mut Report) -> BTreeSet<Version> {
    let of_kind = |kind, prefix: &str| {
        let images = code.all().flat_map(|fatbin| fatbin.of_kind(kind));
        let all = BTreeSet::from_iter(images.map(|image| image.arch));
        all.iter().map(|arch| format!("{prefix}_{arch}")).collect()
    };
    let toolkits = toolkits_of(code);
    report.device_code = code.all().next().map(|_| Summary {
        architectures: of_kind(ImageKind::Cubin, "sm"),
        ptx: of_kind(ImageKind::Ptx, "compute"),
        lto: of_kind(ImageKind::Lto, "lto"),
        toolkits: toolkits.iter().map(ToString::to_string).collect(),
        needs_device_link,
    });
    toolkits
}

/// Judges `codes`, which belong to the file and to the user's libraries that it loads. Each comes
/// with the name to show for it.
pub fn check_gpus(mut codes: Vec<(String, Code)>, options: &Options, report: &mut Report) {
    // NVIDIA's libraries keep separate code for each GPU and choose among it themselves.
    codes.retain(|(path, code)| {
        code.all().next().is_some()
            && !names::is_toolkit_library_or_copy(file_name(Path::new(path)))
    });
    if codes.is_empty() {
        return;
    }
    for &machine in (options.machines)() {
        let results = codes
            .iter()
            .filter_map(|(it, code)| code.runs_on(machine, it));
        let (verdicts, findings): (Vec<_>, Vec<_>) = results.unzip();
        if let Some(runs) = verdicts.into_iter().max() {
            let gpu = machine.gpu.sm();
            report.gpus.push(OnGpu { gpu, runs });
        }
        report.findings.extend(findings.into_iter().flatten());
    }
}
