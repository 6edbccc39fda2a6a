//! Decides which GPUs a line is written for, as far as that bears on the scheduling of warps.

use std::fs;
use std::path::Path;

use crate::args::Mode;
use crate::args::architectures::is_architecture_option;
use crate::config::Warps;
use crate::inspect::messages::words;
use crate::mend::Case;
use crate::paths::resolved;
use crate::plan::architectures::VOLTA;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Gpus {
    /// Every virtual architecture is from before Volta.
    Old,
    OldAndNew,
    New,
    /// The build names no architecture. Until CUDA 13, that meant the old scheduling. CMake's default
    /// and the `arch` setting say which GPU the user has, and nothing about the source.
    Unnamed,
}

/// The virtual architectures that the line or the `arch` setting names, or that a mend has chosen.
pub fn numbers(case: &Case) -> Vec<u32> {
    let named = case
        .setup
        .named_targets()
        .into_iter()
        .map(|it| it.through.number);
    named.chain(case.choices().architecture).collect()
}

impl Gpus {
    pub fn of(case: &Case) -> Self {
        let numbers = numbers(case);
        let old = numbers.iter().filter(|&&it| it < VOLTA).count();
        let is_named = || {
            case.choices().architecture.is_some()
                || case.setup.line.options().any(is_architecture_option)
                    && !is_cmakes_default(case, &numbers)
        };
        match old {
            1.. if old == numbers.len() => Gpus::Old,
            _ if !is_named() => Gpus::Unnamed,
            1.. => Gpus::OldAndNew,
            0 => Gpus::New,
        }
    }
}

/// Whether CMake has put the architectures on the line because the project names none. CMake then
/// stores nvcc's default, or CUDAARCHS, in its cache under a description of its own.
fn is_cmakes_default(case: &Case, numbers: &[u32]) -> bool {
    let in_cache = || {
        let here = std::env::current_dir().ok()?;
        let cache = here
            .ancestors()
            .find_map(|it| text_of(&it.join("CMakeCache.txt")))?;
        let (_, rest) =
            cache.split_once("//CUDA architectures\nCMAKE_CUDA_ARCHITECTURES:STRING=")?;
        Some(rest.lines().next()?.to_owned())
    };
    let has = |text: &str, number: &u32| words(text).any(|it| it == number.to_string());
    // A project may set the same architecture after CMake has stored it.
    let is_set_by_project = || {
        let source = resolved(&case.compiled.source.path);
        let mut lists = source
            .ancestors()
            .filter_map(|it| text_of(&it.join("CMakeLists.txt")));
        let sets_it = |line: &str| {
            line.contains("CUDA_ARCHITECTURES") && numbers.iter().any(|it| has(line, it))
        };
        lists.any(|text| {
            text.lines()
                .any(|line| sets_it(line.split('#').next().unwrap_or_default()))
        })
    };
    case.setup.line.has_prefix(&["--generate-code="])
        && in_cache().is_some_and(|stored| numbers.iter().all(|it| has(&stored, it)))
        && !is_set_by_project()
}

fn text_of(file: &Path) -> Option<String> {
    Some(String::from_utf8_lossy(&fs::read(file).ok()?).into_owned())
}

/// Whether nvcc, left to itself, compiles some of the source's code with the old scheduling.
pub fn has_old_code(case: &Case) -> bool {
    let is_default = !case.setup.names_an_architecture() && case.choices().architecture.is_none();
    case.is_cuda()
        && case.setup.oldest() < VOLTA
        && (is_default || numbers(case).iter().any(|&it| it < VOLTA))
}

/// Whether all code of the next compile has the old scheduling, from a mend or from nvcc itself.
pub fn has_old_scheduling(case: &Case) -> bool {
    let by_nvcc = || has_old_code(case) && numbers(case).iter().all(|&it| it < VOLTA);
    case.choices().is_lockstep.unwrap_or_else(by_nvcc)
}

/// Whether the PTX of a compile that has worked is worth reading. A line that names only Volta and
/// later GPUs keeps what nvcc gives it.
pub fn reads_ptx(case: &Case) -> bool {
    let policy = case.setup.policy;
    case.is_cuda()
        && !policy.is_probe
        && case.compiled.is_success
        && case.compiled.output.is_some()
        && case.setup.line.mode >= Mode::Assembly
        && match policy.settings.warps {
            Warps::Auto => Gpus::of(case) != Gpus::New || case.choices().is_lockstep == Some(true),
            Warps::Lockstep => true,
            Warps::Independent => false,
        }
}
