//! NVIDIA's parts: their headers and libraries, and what each supplier calls them.

use crate::text::{has_prefix_then_capital, library_stem};

/// In a list of names, `*` at the end stands for the rest of a name.
#[derive(Debug, PartialEq, Eq)]
pub struct Part {
    /// The name that `cudald toolkit install` takes. NVIDIA's `cuda-toolkit` package has an extra
    /// of the same name.
    pub name: &'static str,
    pub title: &'static str,
    pub group: Group,
    /// The headers that sources include. Every installation has the first.
    pub headers: &'static [&'static str],
    /// The part's functions, and its entries in an include folder, start with these prefixes.
    prefixes: &'static [&'static str],
    /// The libraries, as they are written after `-l`. Every installation has the first.
    pub libraries: &'static [&'static str],
    /// Libraries that only some releases have.
    optional_libraries: &'static [&'static str],
    /// The parts that it does not work without.
    needs: &'static [&'static str],
    /// conda-forge's package. Empty for a part that cudald does not install.
    pub conda: &'static str,
    pub debian: &'static str,
    /// The package's name in NVIDIA's own repositories, if it is not conda's name followed by the
    /// version.
    pub nvidia: Option<&'static str>,
    /// The wheel of its shared libraries: `cuda_nvrtc` for nvidia-cuda-nvrtc.
    pub wheel: Option<&'static str>,
    /// Whether the number in its libraries' SONAMEs is CUDA's major version.
    pub is_numbered_as_cuda: bool,
    /// If not: the numbers that its SONAMEs once had, each with the last CUDA that has it.
    pub old_numbers: &'static [(u32, u32)],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Group {
    /// Every toolkit has it.
    Compiler,
    /// `--libraries` brings it.
    Common,
    Rare,
    /// The part has releases of its own, and no toolkit has it unless someone adds it.
    Separate,
    /// The part comes with the toolkit, but other vendors have it too.
    Standard,
}

use Group::{Common, Compiler, Rare, Separate, Standard};

#[rustfmt::skip]
const PART: Part = Part { name: "", title: "", group: Common, headers: &[], prefixes: &[],
    libraries: &[], optional_libraries: &[], needs: &[], conda: "", debian: "nvidia-cuda-dev",
    nvidia: None, wheel: None, is_numbered_as_cuda: false, old_numbers: &[] };

/// The parts stand in the order in which their libraries are searched for a symbol.
#[rustfmt::skip]
pub static PARTS: &[Part] = &[
    Part { name: "cudart", group: Compiler, wheel: Some("cuda_runtime"), is_numbered_as_cuda: true,
        prefixes: &["cuda", "cuComplex", "nv", "crt", "sm_", "cooperative_groups", "device_",
            "driver_", "surface_", "texture_", "vector_", "fatbinary", "builtin_types.h",
            "channel_descriptor.h", "common_functions.h", "host_config.h", "host_defines.h",
            "library_types.h", "math_constants.h", "math_functions.h", "mma.h"],
        libraries: &["cudart", "cudadevrt"], ..PART },
    Part { name: "cccl", title: "CCCL (Thrust, CUB and libcu++)", conda: "cuda-cccl",
        debian: "libthrust-dev libcub-dev libcu++-dev", prefixes: &["thrust", "cub"],
        headers: &["thrust/version.h", "thrust/*", "cub/*", "nv/target", "cuda/std/*",
            "cuda/atomic", "cuda/barrier", "cuda/functional", "cuda/pipeline", "cuda/semaphore"],
        ..PART },
    Part { name: "cublas", title: "cuBLAS", conda: "libcublas-dev", wheel: Some("cublas"),
        headers: &["cublas_v2.h", "cublas.h", "cublas_api.h", "cublasLt.h", "cublasXt.h",
            "nvblas.h"], prefixes: &["cublas", "nvblas"],
        libraries: &["cublas", "cublasLt", "nvblas"], is_numbered_as_cuda: true, ..PART },
    Part { name: "cufft", title: "cuFFT", conda: "libcufft-dev", wheel: Some("cufft"),
        headers: &["cufft.h", "cufftXt.h", "cufftw.h"], prefixes: &["cufft", "cudalibxt"],
        libraries: &["cufft", "cufftw"], needs: &["nvjitlink"],
        old_numbers: &[(10, 11), (11, 12)], ..PART },
    Part { name: "curand", title: "cuRAND", conda: "libcurand-dev", wheel: Some("curand"),
        headers: &["curand.h", "curand_kernel.h", "curand_mtgp32*", "curand_normal.h",
            "curand_uniform.h", "curand_philox4x32_x.h"], prefixes: &["curand"],
        libraries: &["curand"], ..PART },
    Part { name: "cusolver", title: "cuSOLVER", conda: "libcusolver-dev", wheel: Some("cusolver"),
        headers: &["cusolverDn.h", "cusolverSp*", "cusolverRf.h", "cusolverMg.h",
            "cusolver_common.h"], prefixes: &["cusolver"], libraries: &["cusolver", "cusolverMg"],
        needs: &["cublas", "cusparse", "nvjitlink"], old_numbers: &[(10, 11), (11, 12)], ..PART },
    Part { name: "cusparse", title: "cuSPARSE", conda: "libcusparse-dev", wheel: Some("cusparse"),
        headers: &["cusparse.h", "cusparse_v2.h"], prefixes: &["cusparse"],
        libraries: &["cusparse"], needs: &["nvjitlink"], old_numbers: &[(10, 10), (11, 11)], ..PART },
    Part { name: "npp", title: "NPP", conda: "libnpp-dev", wheel: Some("npp"),
        headers: &["npp.h", "nppcore.h", "nppdefs.h", "nppi*", "npps*"],
        prefixes: &["npp", "nppi", "npps"], is_numbered_as_cuda: true,
        libraries: &["nppc", "nppial", "nppicc", "nppidei", "nppif", "nppig", "nppim", "nppist",
            "nppisu", "nppitc", "npps"], ..PART },
    Part { name: "nvjpeg", title: "nvJPEG", conda: "libnvjpeg-dev", wheel: Some("nvjpeg"),
        headers: &["nvjpeg.h"], prefixes: &["nvjpeg"], libraries: &["nvjpeg"],
        is_numbered_as_cuda: true, ..PART },
    Part { name: "nvjitlink", title: "nvJitLink", conda: "libnvjitlink-dev",
        wheel: Some("nvjitlink"), headers: &["nvJitLink.h"], prefixes: &["nvJitLink"],
        libraries: &["nvJitLink"], is_numbered_as_cuda: true, ..PART },
    Part { name: "nvrtc", title: "NVRTC", conda: "cuda-nvrtc-dev", wheel: Some("cuda_nvrtc"),
        headers: &["nvrtc.h"], prefixes: &["nvrtc"], libraries: &["nvrtc", "nvrtc-builtins"],
        is_numbered_as_cuda: true, ..PART },
    Part { name: "nvml", title: "NVML", conda: "cuda-nvml-dev", debian: "libnvidia-ml-dev",
        headers: &["nvml.h"], ..PART },
    Part { name: "nvtx", title: "NVTX", conda: "cuda-nvtx-dev", wheel: Some("nvtx"),
        nvidia: Some("cuda-nvtx-MAJOR-MINOR"), prefixes: &["nvtx3"],
        headers: &["nvtx3/nvToolsExt.h", "nvtx3/*", "nvToolsExt*"],
        optional_libraries: &["nvToolsExt", "nvtx3interop"], ..PART },
    Part { name: "profiler", title: "the profiler API", conda: "cuda-profiler-api",
        headers: &["cuda_profiler_api.h", "cudaProfiler.h"], ..PART },
    Part { name: "opencl", title: "OpenCL", group: Standard, conda: "cuda-opencl-dev",
        debian: "ocl-icd-opencl-dev", libraries: &["OpenCL"],
        headers: &["CL/cl.h", "CL/opencl.h", "CL/cl_ext.h", "CL/cl_gl.h", "CL/cl_platform.h"],
        ..PART },
    Part { name: "cufile", title: "cuFile", group: Rare, conda: "libcufile-dev",
        wheel: Some("cufile"), headers: &["cufile.h"], prefixes: &["cufile"],
        libraries: &["cufile", "cufile_rdma"], ..PART },
    Part { name: "cupti", title: "CUPTI", group: Rare, conda: "cuda-cupti-dev",
        debian: "libcupti-dev", headers: &["cupti.h", "cupti_*"],
        wheel: Some("cuda_cupti"), is_numbered_as_cuda: true,
        prefixes: &["cupti", "nvperf", "Openacc", "Openmp", "cuda_stdint", "generated_"],
        libraries: &["cupti", "nvperf_host", "nvperf_target", "pcsamplingutil"], ..PART },
    Part { name: "nvfatbin", title: "nvFatbin", group: Rare, conda: "libnvfatbin-dev",
        headers: &["nvFatbin.h"], wheel: Some("nvfatbin"), is_numbered_as_cuda: true,
        prefixes: &["nvFatbin"], libraries: &["nvfatbin"], ..PART },
    // The wheel of CUDA 13.0 has the header and lacks libcufilt, so the header alone marks this part.
    Part { name: "cuxxfilt", title: "cu++filt", group: Rare, conda: "cuda-cuxxfilt",
        nvidia: Some("cuda-cuxxfilt-MAJOR-MINOR"), headers: &["nv_decode.h"],
        wheel: Some("cuda_cuxxfilt"), is_numbered_as_cuda: true, ..PART },
    Part { name: "nvptxcompiler", title: "the PTX compiler library", group: Rare,
        conda: "libnvptxcompiler-dev", nvidia: Some("libnvptxcompiler-MAJOR-MINOR"),
        headers: &["nvPTXCompiler.h"], prefixes: &["nvPTXCompiler"],
        libraries: &["nvptxcompiler"], ..PART },
    Part { name: "culibos", title: "cuLIBOS", group: Rare, conda: "cuda-culibos-static",
        nvidia: Some("cuda-culibos-dev-MAJOR-MINOR"), libraries: &["culibos"], ..PART },
    Part { name: "nvvm", group: Compiler, libraries: &["nvvm"], ..PART },
    Part { name: "cudnn", title: "cuDNN", group: Separate, conda: "cudnn", debian: "nvidia-cudnn",
        nvidia: Some("libcudnn9-dev-cuda-MAJOR"), wheel: Some("cudnn"), prefixes: &["cudnn"],
        headers: &["cudnn.h", "cudnn_version.h"], libraries: &["cudnn"],
        old_numbers: &[(5, 8), (6, 8), (7, 10), (8, 12)],
        optional_libraries: &["cudnn_adv*", "cudnn_cnn*", "cudnn_ops*", "cudnn_engines_*",
            "cudnn_ext", "cudnn_graph", "cudnn_heuristic"], needs: &["cublas", "nvrtc"], ..PART },
    Part { name: "nccl", title: "NCCL", group: Separate, conda: "nccl", debian: "libnccl-dev",
        nvidia: Some("libnccl-dev"), wheel: Some("nccl"), headers: &["nccl.h"],
        prefixes: &["nccl"], libraries: &["nccl"], ..PART },
    Part { name: "cusparselt", group: Separate, wheel: Some("cusparselt"),
        prefixes: &["cusparseLt"], libraries: &["cusparseLt"], ..PART },
    Part { name: "nvshmem", group: Separate, wheel: Some("nvshmem"),
        libraries: &["nvshmem_host"], ..PART },
    Part { name: "cutensor", group: Separate, prefixes: &["cutensor"], libraries: &["cutensor"],
        optional_libraries: &["cutensorMg"], ..PART },
];

fn fits(pattern: &str, name: &[u8]) -> bool {
    match pattern.strip_suffix('*') {
        Some(start) => name.starts_with(start.as_bytes()),
        None => name == pattern.as_bytes(),
    }
}

pub fn installable() -> impl Iterator<Item = &'static Part> {
    PARTS.iter().filter(|part| part.is_installable())
}

/// The names of CUDA's libraries, as for `-l`.
pub fn libraries() -> impl Iterator<Item = &'static str> {
    let parts = PARTS.iter().filter(|part| part.group != Standard);
    parts
        .flat_map(Part::all_libraries)
        .filter(|name| !name.ends_with('*'))
}

impl Part {
    pub fn named(name: &str) -> Option<&'static Part> {
        installable().find(|part| part.name.eq_ignore_ascii_case(name))
    }

    /// `header` is spelled as in an `#include`.
    pub fn with_header(header: &[u8]) -> Option<&'static Part> {
        installable().find(|part| part.headers.iter().any(|one| fits(one, header)))
    }

    /// `name` is spelled as for `-l`.
    pub fn with_library(name: &[u8]) -> Option<&'static Part> {
        let name = name.strip_suffix(b"_static").unwrap_or(name);
        let has_it = |part: &&Part| part.all_libraries().any(|one| fits(one, name));
        PARTS.iter().find(has_it)
    }

    /// Finds the part for a file name such as libcublas.so.13. Only CUDA's own libraries count.
    pub fn with_file(file_name: &[u8]) -> Option<&'static Part> {
        Part::with_library(library_stem(file_name)).filter(|part| part.group != Standard)
    }

    /// The part whose functions are spelled like `symbol`, as `cufftPlan1d` is like cuFFT's.
    pub fn with_symbol(symbol: &[u8]) -> Option<&'static Part> {
        let is_like = |prefix: &&str| has_prefix_then_capital(symbol, prefix);
        installable().find(|part| part.has_libraries() && part.prefixes.iter().any(is_like))
    }

    pub fn is_installable(&self) -> bool {
        !self.conda.is_empty()
    }

    /// Whether programs commonly do without this part, as they do without cuTENSOR or NCCL.
    pub fn is_add_on(&self) -> bool {
        matches!(self.group, Group::Rare | Group::Separate) && self.name != "cudnn"
    }

    fn all_libraries(&self) -> impl Iterator<Item = &'static str> {
        let all = self.libraries.iter().chain(self.optional_libraries);
        all.copied()
    }

    pub fn has_libraries(&self) -> bool {
        self.all_libraries().next().is_some()
    }

    /// Whether an entry of an include folder is named like this part's.
    pub fn owns_header(&self, name: &[u8]) -> bool {
        let mut prefixes = self.prefixes.iter();
        prefixes.any(|prefix| name.starts_with(prefix.as_bytes()))
    }

    /// Itself, after the parts that it needs.
    pub fn with_needs(&'static self) -> impl Iterator<Item = &'static Part> {
        let needed = PARTS
            .iter()
            .filter(|other| self.needs.contains(&other.name));
        needed.chain([self])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_lead_to_their_parts() {
        let name = |part: Option<&Part>| part.map_or("none", |part| part.name);
        #[rustfmt::skip]
        let headers = [("cusolverDn.h", "cusolver"), ("nv/target", "cccl"),
            ("nppi_filtering_functions.h", "npp"), ("nvToolsExt.h", "nvtx"),
            ("cublas_helper.h", "none"), ("cuda/mine.h", "none")];
        for (header, part) in headers {
            assert_eq!(name(Part::with_header(header.as_bytes())), part);
        }
        for (library, part) in [
            ("nppial", "npp"),
            ("curand_static", "curand"),
            ("cuda", "none"),
        ] {
            assert_eq!(name(Part::with_library(library.as_bytes())), part);
        }
        for (symbol, part) in [("cusolverDnCreate", "cusolver"), ("cufft_mine", "none")] {
            assert_eq!(name(Part::with_symbol(symbol.as_bytes())), part);
        }
    }

    #[test]
    fn what_a_part_needs_is_a_part() {
        for part in PARTS {
            assert_eq!(part.with_needs().count(), part.needs.len() + 1);
        }
    }
}
