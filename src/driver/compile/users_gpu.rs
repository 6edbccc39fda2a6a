//! Adds code for the user's GPU to a line's compiles, and takes it back where it does not compile.

use std::ffi::OsString;

use super::recipe::Recipe;
use crate::args::architectures::{self, Target};
use crate::args::nvcc::Effect;
use crate::args::{Language, Mode};
use crate::diagnostic::Finding;
use crate::driver::context::Context;
use crate::gpu_arch::Arch;
use crate::inspect::compiled::Compiled;
use crate::plan::compile::Unit;
use crate::plan::targets::Targets;
use crate::plan::users_gpu::{self, Gap, Reason, Wanted};
use crate::toolkit::{Toolkit, known_gpus};
use crate::whole_build::missing::compilers::is_cross;

#[derive(Default)]
pub struct UsersGpu {
    written: Vec<Target>,
    gaps: Vec<Gap>,
}

pub fn makes_device_object(unit: &Unit, recipe: &Recipe) -> bool {
    recipe.mends.language_of(unit.source.language) == Language::Cuda
        && matches!(unit.mode, Mode::Compile | Mode::DeviceOutput)
}

impl UsersGpu {
    pub fn gather(context: Context) -> Self {
        let Context {
            line,
            policy,
            toolchain,
            ..
        } = context;
        if !policy.settings.add_gpu_code.is_on() || line.has_nvcc(Effect::LinkTimeOptimization) {
            return UsersGpu::default();
        }
        let written = architectures::requested(line).unwrap_or_default();
        let (false, Ok(toolkit)) = (written.is_empty(), toolchain.toolkit()) else {
            return UsersGpu::default();
        };
        // A line such as -cubin makes exactly the code that it asks for, unless all its
        // architectures are retired.
        let is_device_file = line.mode == Mode::DeviceOutput;
        let is_cubin = line.has(&["-cubin", "--cubin"]);
        let is_retired = |it: &Target| Some(it.code.arch()) < toolkit.oldest_architecture();
        let holds_machine_code = is_cubin || line.has(&["-fatbin", "--fatbin"]);
        if is_device_file && !(holds_machine_code && written.iter().all(is_retired)) {
            return UsersGpu::default();
        }
        let setting = Targets::from_options(policy.settings.arch_options.clone()).known;
        let mut wanted: Vec<_> = setting
            .iter()
            .map(|target| Wanted {
                gpu: Arch::portable(target.code.arch().number),
                reason: Reason::Setting,
            })
            .collect();

        if toolchain
            .compiler_for(Language::Cuda)
            .is_ok_and(|host| !is_cross(&host.program))
        {
            wanted.extend(in_this_machine(toolkit));
        }
        if wanted.is_empty() {
            return UsersGpu::default();
        }
        let mut gaps = users_gpu::gaps(
            &written,
            &wanted,
            toolkit.architectures().unwrap_or_default(),
        );
        // With the `arch` setting, the user has said which GPUs matter.
        gaps.retain(|gap| {
            gap.addition.is_some() || setting.is_empty() || gap.wanted.reason == Reason::Setting
        });
        if is_cubin {
            gaps.truncate(1);
        }
        UsersGpu { written, gaps }
    }

    fn options(&self) -> Vec<OsString> {
        self.gaps.iter().filter_map(Gap::option).collect()
    }

    pub fn add_to(&self, recipe: &mut Recipe) {
        recipe.added.extend(self.options());
    }

    /// Removes the additions after a failure that no repair has an answer to. The added code shares
    /// its PTX with the line's, so only nvcc's driver and ptxas can refuse it.
    pub fn take_back(&self, compiled: &Compiled, recipe: &mut Recipe) {
        if !compiled.is_success && compiled.messages.errors.iter().any(|it| it.is_from_a_tool) {
            let options = self.options();
            recipe.added.retain(|option| !options.contains(option));
        }
    }

    pub fn notes(&self, recipe: &Recipe) -> Vec<String> {
        let closed = self.gaps.iter().filter(|gap| is_closed(gap, recipe));
        closed.filter_map(Gap::note).collect()
    }

    /// Warns of each GPU that the result of a successful compile cannot run on.
    pub fn findings(&self, unit: &Unit, recipe: &Recipe) -> Vec<Finding> {
        let open = self.gaps.iter().filter(|gap| !is_closed(gap, recipe));
        open.filter_map(|gap| gap.finding(&unit.source.path, &self.written))
            .collect()
    }
}

fn is_closed(gap: &Gap, recipe: &Recipe) -> bool {
    gap.option()
        .is_some_and(|option| recipe.added.contains(&option))
}

fn in_this_machine(toolkit: &Toolkit) -> Vec<Wanted> {
    let Some(known) = known_gpus::get() else {
        return Vec::new();
    };
    let reason = match toolkit.version() {
        Some(version) if version > known.driver => Reason::MachineWithoutJit,
        _ => Reason::Machine,
    };
    known
        .architectures
        .iter()
        .map(|&gpu| Wanted { gpu, reason })
        .collect()
}
