//! Reports code and libraries that come from different toolkits.

use std::collections::BTreeMap;

use crate::binary::DeviceCode;
use crate::catalogue::Part;
use crate::diagnostic::{Finding, Kind};
use crate::gpu_arch::Version;
use crate::loader::Graph;
use crate::text::{os, shown};
use crate::toolkit::names;

/// Returns the version of the toolkit that compiled an object.
pub fn toolkit_of(device: &DeviceCode) -> Option<Version> {
    let module = device.own_modules().take(1).map(|module| module.fatbin);
    module.chain(device.complete()).find_map(|it| it.toolkit())
}

/// Reports device code from another major version than the runtime's. The linker accepts that, but
/// structures such as `cudaDeviceProp` differ between major versions.
pub fn code_against_runtime(
    mut code: impl Iterator<Item = (String, Version)>,
    runtime: &str,
    major: u32,
) -> Option<Finding> {
    let (label, version) = code.find(|(_, version)| version.major != major)?;
    let message =
        format!("{label} was compiled by CUDA {version}, but {runtime} is CUDA {major}'s runtime");
    let help = format!(
        "compile it again with CUDA {major}, or link with CUDA_HOME set to a CUDA {} toolkit",
        version.major
    );
    let why =
        "structures and parameters differ between major versions, even where the symbols agree";
    Some(
        Finding::warning(Kind::MixedToolkits, message)
            .because(why)
            .help(help),
    )
}

pub fn code_against_nvlink(
    mut code: impl Iterator<Item = (String, Version)>,
    nvlink: Version,
) -> Option<Finding> {
    let (label, version) = code.find(|(_, version)| *version > nvlink)?;
    let message = format!(
        "{label} was compiled by CUDA {version}, which the nvlink of CUDA {nvlink} cannot read"
    );
    let help = format!(
        "set CUDA_HOME to a toolkit of version {version} or later, or compile it again with this one"
    );
    Some(Finding::error(Kind::MixedToolkits, message).help(help))
}

/// Returns the major version of CUDA that the root of `graph` was built for, if anything shows it.
pub fn cuda_major(graph: &Graph) -> Option<u32> {
    let names = || graph.edges.iter().rev().map(|edge| edge.name);
    let own = || graph.edges_from(graph.root).map(|edge| edge.name);
    let of_code = || Some(toolkit_of(&graph.root_node().file.as_ref()?.device())?.major);
    major_of_libraries(&Vec::from_iter(own()))
        .or_else(of_code)
        .or_else(|| major_of_libraries(&Vec::from_iter(names())))
}

/// Returns the major version of CUDA that the names of these libraries show.
pub fn major_of_libraries(libraries: &[&[u8]]) -> Option<u32> {
    let of_library = |name: &&[u8]| {
        Part::with_file(name).filter(|part| part.is_numbered_as_cuda)?;
        str::from_utf8(name).ok()?.split('.').nth(2)?.parse().ok()
    };
    let of_runtime = libraries.iter().find_map(|it| names::cudart_major(it));
    of_runtime.or_else(|| libraries.iter().find_map(of_library))
}

pub fn two_runtimes(graph: &Graph) -> Option<Finding> {
    let mut users = BTreeMap::new();
    for edge in &graph.edges {
        // dlopen may have been given a path.
        let soname = graph
            .target(edge)
            .and_then(|node| node.file.as_ref()?.soname);
        if let Some(major) = names::cudart_major(soname.unwrap_or(edge.name)) {
            let needs = || format!("{} needs {}", graph.label(edge.from), shown(os(edge.name)));
            users.entry(major).or_insert_with(needs);
        }
    }
    if users.len() < 2 {
        return None;
    }
    let file = graph.label(graph.root);
    let message = format!("{file} loads two major versions of the CUDA runtime");
    let help = "build all of them with one toolkit; each runtime keeps its own errors, current \
                device and kernels";
    let finding = Finding::warning(Kind::MixedCudart, message);
    Some(finding.evidence(users.into_values()).help(help))
}
