//! The architectures that a line is compiled for: its own, or else those of the `arch` setting.

use std::ffi::OsString;

use super::architectures::{Replacement, options_for, without_retired};
use super::newer_architectures;
use crate::args::architectures::{self, Target, is_architecture_option};
use crate::args::nvcc::Effect;
use crate::args::{Dialect, Invocation, Mode};
use crate::config::Settings;
use crate::gpu_arch::Arch;

pub const NO_DEPRECATION_WARNING: &str = "-Wno-deprecated-gpu-targets";

#[derive(Clone, Default)]
pub struct Targets {
    /// The architecture options that nvcc gets.
    pub options: Vec<OsString>,
    /// The options ask for these targets. The list is empty for nvcc's default, and for values such as
    /// `native` that only nvcc can read.
    pub known: Vec<Target>,
    pub notes: Vec<String>,
}

/// Whether the choice depends on the toolkit's oldest architecture, which costs a process to learn.
pub fn may_be_retired(line: &Invocation, settings: &Settings) -> bool {
    settings.retired.is_on()
        && (!settings.arch_options.is_empty() || line.options().any(is_architecture_option))
}

impl Targets {
    pub fn from_options(options: Vec<OsString>) -> Self {
        let line = Invocation::parse(options.clone(), Dialect::Nvcc).ok();
        let known = line.as_ref().and_then(architectures::requested);
        Targets {
            options,
            known: known.unwrap_or_default(),
            notes: Vec::new(),
        }
    }

    /// Chooses the line's targets. `oldest` is the oldest architecture that the toolkit builds for.
    pub fn of(line: &Invocation, settings: &Settings, oldest: Option<Arch>) -> Self {
        let written = line.options().filter(|arg| is_architecture_option(arg));
        let written: Vec<_> = written.flat_map(|arg| arg.words.clone()).collect();
        let mut targets = match written.is_empty() {
            true => Targets::from_settings(line, settings),
            false => Targets::from_options(written),
        };
        // nvcc 12 warns about its own default.
        if targets.options.is_empty() && line.dialect == Dialect::Gcc {
            targets.options.push(NO_DEPRECATION_WARNING.into());
        }
        if settings.retired.is_on()
            && let Some(replacement) =
                oldest.and_then(|oldest| without_retired(&targets.known, oldest))
        {
            targets.replace(replacement, line);
            targets.options.push(NO_DEPRECATION_WARNING.into());
        }
        targets
    }

    /// Replaces the architectures that are newer than the toolkit. A `-cubin` line is left alone,
    /// because it cannot hold PTX.
    pub fn lower_to(&mut self, supported: &[Arch], line: &Invocation) {
        if !line.has(&["-cubin", "--cubin"])
            && let Some(replacement) = newer_architectures::lowered(&self.known, supported)
        {
            self.replace(replacement, line);
        }
    }

    fn from_settings(line: &Invocation, settings: &Settings) -> Self {
        let mut targets = Targets::from_options(settings.arch_options.clone());
        let unread = settings.unread_variable.iter();
        targets
            .notes
            .extend(unread.map(|why| format!("{why}; it is ignored")));
        let compiles_for_lto =
            line.has_nvcc(Effect::LinkTimeOptimization) && !line.sources().is_empty();
        let makes_one_image =
            line.mode == Mode::DeviceOutput && !line.has(&["-fatbin", "--fatbin"]);
        let Some(first) = targets.known.first().map(|target| target.through.sm()) else {
            return targets;
        };
        if compiles_for_lto || makes_one_image {
            if targets.passes().len() > 1 {
                targets.notes.push(format!(
                    "this line can take only one of the default architectures; using {first}"
                ));
            }
            let notes = targets.notes;
            targets = Targets {
                notes,
                ..Targets::from_options(vec![format!("-arch={first}").into()])
            };
        }
        targets
    }

    fn replace(&mut self, Replacement { targets, note }: Replacement, line: &Invocation) {
        let notes = [std::mem::take(&mut self.notes), vec![note]].concat();
        *self = Targets {
            notes,
            ..Targets::from_options(options_for(&targets, line))
        };
    }

    /// The virtual architectures, for each of which nvcc compiles the source once.
    pub fn passes(&self) -> Vec<Arch> {
        let mut passes: Vec<_> = self.known.iter().map(|target| target.through).collect();
        passes.sort();
        passes.dedup();
        passes
    }
}
