//! Works out what a line lacks for the GPUs that its code is meant to run on.
//!
//! Code is only ever added, and only through a virtual architecture that the line has already. A
//! newer one would change how warps are scheduled, and what compiles.
//!
//! PTX is enough for a line that the toolkit builds as it is written. A line with a retired
//! architecture gets machine code, so that the driver need not compile it when the program starts.

use std::ffi::OsString;
use std::path::Path;

use super::architectures::option_for;
use crate::args::architectures::{Code, Target};
use crate::diagnostic::{Finding, Kind};
use crate::gpu_arch::Arch;
use crate::text::{list, shown};

/// A GPU that the code is meant for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wanted {
    pub gpu: Arch,
    pub reason: Reason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    Setting,
    Machine,
    /// The machine's driver is older than the toolkit, so it cannot compile the toolkit's PTX.
    MachineWithoutJit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gap {
    pub wanted: Wanted,
    /// The code to add. `None` if the GPU is older than all of the line's architectures.
    pub addition: Option<Target>,
    /// The line's PTX runs on the GPU, so the addition only saves time when the program starts.
    has_ptx: bool,
    /// The addition takes the place of a retired architecture, whose note mentions it.
    is_replacement: bool,
}

impl Wanted {
    fn runs(self, code: Code) -> bool {
        match code {
            Code::Cubin(arch) => arch.cubin_runs_on(self.gpu),
            Code::Ptx(_) if self.reason == Reason::MachineWithoutJit => false,
            Code::Ptx(arch) | Code::Lto(arch) => arch.ptx_runs_on(self.gpu),
        }
    }

    fn name(self) -> String {
        match self.reason {
            Reason::Setting => format!("{}, which the `arch` setting names", self.gpu.sm()),
            _ => format!("this machine's GPU, an {}", self.gpu.sm()),
        }
    }
}

/// Finds the wanted GPUs that the line has no suitable code for. `written` is what the line asks
/// for, including retired architectures. `supported` is what the toolkit builds for, oldest first.
pub fn gaps(written: &[Target], wanted: &[Wanted], supported: &[Arch]) -> Vec<Gap> {
    let (Some(&oldest), [_, ..]) = (supported.first(), written) else {
        return Vec::new();
    };
    let is_retired = |target: &Target| target.code.arch().number < oldest.number;
    let has_retired = written.iter().any(is_retired);
    let mut present = Vec::from_iter(written.iter().map(|target| match is_retired(target) {
        true => Code::Ptx(oldest),
        false => target.code,
    }));
    let mut gaps = Vec::new();
    for &wanted in wanted {
        let usable = Vec::from_iter(present.iter().filter(|&&code| wanted.runs(code)));
        let has_cubin = usable.iter().any(|code| matches!(code, Code::Cubin(_)));
        let has_ptx = !has_cubin && !usable.is_empty();
        let is_ptx_enough = !has_retired || !supported.contains(&wanted.gpu);
        let is_known = |gap: &Gap| gap.wanted.gpu == wanted.gpu;
        if has_cubin || (has_ptx && is_ptx_enough) || gaps.iter().any(is_known) {
            continue;
        }
        let sources = written.iter().map(|target| target.through.max(oldest));
        let through = sources
            .filter(|through| through.ptx_runs_on(wanted.gpu))
            .max();
        let addition = through.map(|through| Target {
            through,
            // A toolkit that is older than the GPU can only give it PTX, which the driver compiles.
            code: if supported.contains(&wanted.gpu) {
                Code::Cubin(wanted.gpu)
            } else {
                Code::Ptx(through)
            },
        });
        present.extend(addition.map(|target| target.code));
        gaps.push(Gap {
            wanted,
            addition,
            has_ptx,
            is_replacement: has_retired && through == Some(oldest),
        });
    }
    gaps
}

impl Gap {
    pub fn option(&self) -> Option<OsString> {
        self.addition.map(option_for)
    }

    pub fn note(&self) -> Option<String> {
        let Target { through, code } = self.addition.filter(|_| !self.is_replacement)?;
        let lacking = if self.has_ptx { "machine code" } else { "code" };
        let added = match code {
            Code::Cubin(arch) => format!("{} code from {}", arch.sm(), through.compute()),
            _ => format!("the PTX of {}", through.compute()),
        };
        Some(format!(
            "the line has no {lacking} for {}; adding {added}",
            self.wanted.name()
        ))
    }

    /// Warns that none of the code suits this GPU, when the addition could not be made.
    pub fn finding(&self, source: &Path, written: &[Target]) -> Option<Finding> {
        if self.has_ptx {
            return None;
        }
        let gpu = self.wanted.gpu;
        let codes = list(written.iter().map(|target| target.code.name()));
        let message = format!(
            "{} is built for {codes}, and will not run on {}",
            shown(source),
            self.wanted.name()
        );
        let finding = Finding::warning(Kind::NoCodeForGpu, message);
        Some(match self.option() {
            Some(option) => finding
                .evidence([format!(
                    "the source does not compile with {}",
                    option.display()
                )])
                .help(format!(
                    "compile it with that option to see why, and port it to {}",
                    gpu.sm()
                )),
            None => finding.help(format!(
                "if the source needs nothing newer, add -gencode arch={},code={}; if it is meant \
                 for another machine, set CUDALD_ARCH to that machine's architecture",
                gpu.compute(),
                gpu.sm()
            )),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::args::{Dialect, Invocation, architectures};

    /// The options to add, with `none` for a gap that cannot be closed.
    fn added(line: &str, gpus: &[u32], reason: Reason) -> String {
        let line = Invocation::parse(line.split(' ').map(Into::into).collect(), Dialect::Nvcc);
        let written = architectures::requested(&line.unwrap()).unwrap();
        let wanted = |&number| Wanted {
            gpu: Arch::portable(number),
            reason,
        };
        let wanted: Vec<_> = gpus.iter().map(wanted).collect();
        let supported = [50, 60, 70, 80, 86, 90, 100].map(Arch::portable);
        let option = |gap: &Gap| gap.option().unwrap_or("none".into()).into_string().unwrap();
        list(gaps(&written, &wanted, &supported).iter().map(option)).replace("-gencode=", "")
    }

    #[test]
    fn only_what_is_needed_is_added_from_the_lines_own_virtual_architecture() {
        let sm_60 = "-gencode arch=compute_60,code=sm_60";
        for (line, gpus, expected) in [
            (sm_60, &[90][..], "arch=compute_60,code=sm_90"),
            (sm_60, &[80, 86], "arch=compute_60,code=sm_80"),
            (sm_60, &[61], ""),
            (sm_60, &[50], "none"),
            (sm_60, &[120], "arch=compute_60,code=compute_60"),
            ("-arch=sm_60", &[90], ""),
            ("-arch=sm_20", &[90], "arch=compute_50,code=sm_90"),
            ("-arch=sm_20", &[120], ""),
            ("-arch=sm_20 -gencode arch=compute_80,code=sm_80", &[86], ""),
            ("-c", &[90], ""),
            (
                "-gencode arch=compute_20,code=sm_20",
                &[90],
                "arch=compute_50,code=sm_90",
            ),
            ("-arch=sm_20", &[50], "arch=compute_50,code=sm_50"),
            ("-gencode arch=compute_20,code=sm_20", &[35], "none"),
            ("-gencode arch=compute_90a,code=sm_90a", &[100], "none"),
            (
                "-arch=compute_60 -code=sm_60 -gencode arch=compute_70,code=sm_70 -gencode \
                 arch=compute_100,code=sm_100",
                &[90],
                "arch=compute_70,code=sm_90",
            ),
        ] {
            assert_eq!(
                added(line, gpus, Reason::Setting),
                expected,
                "{line} on {gpus:?}"
            );
        }
    }

    #[test]
    fn ptx_is_no_use_to_a_driver_older_than_the_toolkit() {
        let added = added("-arch=sm_60", &[90], Reason::MachineWithoutJit);
        assert_eq!(added, "arch=compute_60,code=sm_90");
    }
}
