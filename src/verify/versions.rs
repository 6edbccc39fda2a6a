//! Parts from different toolkits.

use crate::binary::DeviceCode;
use crate::diagnostic::{Finding, Kind};
use crate::gpu_arch::Version;
use crate::loader::Graph;
use crate::text::{os, shown};
use crate::toolkit::names;

/// The toolkit that compiled an object.
pub fn toolkit_of(device: &DeviceCode) -> Option<Version> {
    let module = device
        .modules()
        .into_iter()
        .find(|module| !module.is_cudadevrt())
        .map(|module| module.fatbin);
    module
        .into_iter()
        .chain(device.complete())
        .find_map(|fatbin| fatbin.toolkit())
}

/// The linker lets this pass, but structures such as `cudaDeviceProp` differ between major
/// versions.
pub fn code_against_runtime(
    mut code: impl Iterator<Item = (String, Version)>,
    runtime: &str,
    runtime_major: u32,
) -> Option<Finding> {
    let (label, version) = code.find(|(_, version)| version.major != runtime_major)?;
    Some(
        Finding::warning(
            Kind::MixedToolkits,
            format!(
                "{label} was compiled by CUDA {version}, but {runtime} is CUDA \
                 {runtime_major}'s runtime"
            ),
        )
        .evidence([
            "structures and parameters differ between major versions, even where the \
             symbols agree"
                .into(),
        ])
        .help(format!(
            "compile it again with CUDA {runtime_major}, or link with CUDA_HOME set to a CUDA {} \
             toolkit",
            version.major
        )),
    )
}

pub fn code_against_nvlink(
    mut code: impl Iterator<Item = (String, Version)>,
    nvlink: Version,
) -> Option<Finding> {
    let (label, version) = code.find(|(_, version)| *version > nvlink)?;
    Some(
        Finding::error(
            Kind::MixedToolkits,
            format!(
                "{label} was compiled by CUDA {version}, which the nvlink of CUDA {nvlink} \
                 cannot read"
            ),
        )
        .help(format!(
            "set CUDA_HOME to a toolkit of version {version} or later, or compile it \
             again with this one"
        )),
    )
}

pub fn two_runtimes(graph: &Graph) -> Option<Finding> {
    let mut users: Vec<_> = graph
        .edges
        .iter()
        .filter_map(|edge| Some((names::cudart_major(edge.name)?, edge)))
        .collect();
    users.sort_by_key(|(major, _)| *major);
    users.dedup_by_key(|(major, _)| *major);
    let evidence = users.iter().map(|(_, edge)| {
        format!(
            "{} needs {}",
            shown(&graph.nodes[edge.from].path),
            shown(os(edge.name))
        )
    });
    (users.len() > 1).then(|| {
        Finding::warning(
            Kind::MixedCudart,
            format!(
                "{} loads two major versions of the CUDA runtime",
                shown(&graph.nodes[graph.root].path)
            ),
        )
        .evidence(evidence)
        .help(
            "build all of them with one toolkit; each runtime keeps its own errors, current \
             device and kernels",
        )
    })
}
