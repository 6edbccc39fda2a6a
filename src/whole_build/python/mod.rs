//! Sets the variables that Python and torch need in a build under `cudald run`.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;

use super::View;
use crate::args::architectures::{self, Code};
use crate::args::{Dialect, Invocation};
use crate::config::Settings;
use crate::error::Result;
use crate::gpu_arch::{Arch, Variant};
use crate::paths::from_variable;
use crate::python::{Torch, torch_name};
use crate::text::joined;
use crate::toolkit::Toolkit;
use crate::{diagnostic, store};

const ARCHITECTURES: &str = "TORCH_CUDA_ARCH_LIST";

pub fn variables(settings: &Settings, toolkit: Option<&Toolkit>) -> Vec<(&'static str, OsString)> {
    let mut variables = Vec::new();
    if let Some(python) = &settings.python {
        let python = std::path::absolute(python).unwrap_or_else(|_| python.clone());
        variables.push(("CUDALD_PYTHON", python.into()));
    }
    if from_variable(ARCHITECTURES).is_none() {
        let torch = Torch::of_user(settings.python.as_deref());
        let mut code = code_for_torch(settings, toolkit, torch.is_some());
        if let Some(torch) = torch {
            let wanted = BTreeSet::from_iter(code.iter().map(|it| it.arch()));
            let taken = BTreeMap::from_iter(wanted.iter().map(|&it| (it, known_to(&torch, it))));
            for Code::Cubin(arch) | Code::Ptx(arch) | Code::Lto(arch) in &mut code {
                *arch = taken[arch];
            }
        }
        let list = as_torch_list(&code);
        if !list.is_empty() {
            variables.push((ARCHITECTURES, list.into()));
        }
    }
    variables
}

/// Returns the variables that make each Python of the build read `_cudald_torch.py` as it starts.
/// There are none unless torch is installed.
pub fn startup(settings: &Settings, view: &View) -> Result<Vec<(&'static str, OsString)>> {
    if Torch::of_user(settings.python.as_deref()).is_none() {
        return Ok(Vec::new());
    }
    let folder = view.root.join("share/python");
    for (name, text) in [
        ("sitecustomize.py", include_str!("sitecustomize.py")),
        ("_cudald_torch.py", include_str!("_cudald_torch.py")),
    ] {
        store::write(&folder.join(name), text.as_bytes())?;
    }
    let path = match from_variable("PYTHONPATH") {
        Some(others) => joined(joined(folder, ":"), others),
        None => folder.into(),
    };
    let oldest = view
        .oldest_architecture
        .filter(|_| settings.assume_gpu.is_on());
    let assumed = as_torch_list(&Vec::from_iter(oldest.map(Code::Ptx)));
    Ok(vec![
        ("PYTHONPATH", path),
        (crate::variables::ASSUMED_GPU, assumed.into()),
    ])
}

/// Returns an architecture that torch knows in place of `wanted`, because torch refuses any other.
/// The code for an earlier architecture of the same major version runs on that GPU too.
fn known_to(torch: &Torch, wanted: Arch) -> Arch {
    let known = torch.architectures();
    let is_known =
        |arch: &Arch| arch.variant != Variant::Family && known.contains(&torch_name(*arch));
    if known.is_empty() || is_known(&wanted) {
        return wanted;
    }
    let earlier = (wanted.number / 10 * 10..=wanted.number).rev();
    let gpu = Arch::portable(wanted.number);
    let mut earlier = earlier.map(Arch::portable);
    let taken = earlier.find(|it| is_known(it) && it.cubin_runs_on(gpu));
    let outcome = match taken {
        Some(taken) => format!("it builds for {}, which runs on the same GPUs", taken.sm()),
        None => "it will refuse to build".into(),
    };
    let (torch, sm, compute) = (torch.title(), wanted.sm(), wanted.compute());
    diagnostic::warning(format!(
        "{torch} has no name for {sm}, so {outcome}\n  help: for what only {sm} has, give nvcc \
         -gencode=arch={compute},code={sm} in extra_compile_args or extra_cuda_cflags"
    ));
    taken.unwrap_or(wanted)
}

/// Returns the code that torch is to build. An empty list leaves the choice to torch, which takes
/// the GPUs that are present.
fn code_for_torch(settings: &Settings, toolkit: Option<&Toolkit>, has_torch: bool) -> Vec<Code> {
    let line = Invocation::parse(settings.arch_options.clone(), Dialect::Nvcc).ok();
    let named = line.and_then(|line| architectures::requested(&line));
    if let Some(targets) = named.filter(|targets| !targets.is_empty()) {
        return targets.iter().map(|target| target.code).collect();
    }
    let supported = || toolkit.and_then(Toolkit::architectures).unwrap_or_default();
    let is_all = |option: &OsString| option == "-arch=all" || option == "-arch=all-major";
    if settings.arch_options.iter().any(is_all) {
        return one_of_each_major(supported());
    }
    // With neither a list nor a GPU, torch fails with an IndexError.
    if !has_torch || super::assumed_gpu::has_real_gpu() {
        return Vec::new();
    }
    supported().iter().copied().take(1).map(Code::Ptx).collect()
}

/// Returns the first architecture of each major version. These serve every GPU, and torch refuses
/// many of the others.
fn one_of_each_major(supported: &[Arch]) -> Vec<Code> {
    let mut oldest = supported.to_vec();
    oldest.dedup_by_key(|arch| arch.number / 10);
    let ptx = oldest.last().copied().map(Code::Ptx);
    oldest.into_iter().map(Code::Cubin).chain(ptx).collect()
}

/// Spells the code as TORCH_CUDA_ARCH_LIST does. That list cannot ask for PTX without the machine
/// code.
fn as_torch_list(code: &[Code]) -> String {
    let mut has_ptx = BTreeMap::new();
    for one in code {
        *has_ptx.entry(one.arch()).or_insert(false) |= matches!(one, Code::Ptx(_));
    }
    let spelled = |(arch, has_ptx)| torch_name(arch) + if has_ptx { "+PTX" } else { "" };
    let items: Vec<_> = has_ptx.into_iter().map(spelled).collect();
    items.join(";")
}
