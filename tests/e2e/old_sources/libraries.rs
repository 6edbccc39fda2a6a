//! Tests what NVIDIA's libraries have lost or gained, beyond the fixtures of their mends.

use super::NOTE;
use crate::support::{Project, Toolkit};

fn with_libraries() -> Project {
    Project::new(Some(Toolkit::with_libraries()))
}

/// Each name of the table that has a forwarder, with a letter for each `?` of its pattern.
#[test]
fn every_call_of_cusparse_compiles_and_links_in_old_dialects() {
    let table = include_str!("../../../src/toolkit/removed.txt");
    let rows = table.split("\n\n").filter(|it| it.contains(" cusparse: "));
    let patterns = rows.flat_map(|it| it.lines().skip(1).flat_map(str::split_whitespace));
    let functions = patterns.filter(|it| it.starts_with("cusparse") && !it.ends_with("_t"));
    let mut addresses = String::new();
    for pattern in functions {
        for letters in [["S", "csr", "v"], ["Z", "csc", "m"]] {
            let name = pattern
                .replace("cusparse?", &format!("cusparse{}", letters[0]))
                .replace("cs?", letters[1])
                .replace('?', letters[2]);
            addresses += &format!("(void (*)(void)){name},\n");
        }
    }
    let source = format!(
        "#include <cusparse.h>\nvoid (*all[])(void) = {{\n{addresses}}};\nint main(void) {{ return !all[0]; }}\n"
    );
    with_libraries()
        .write("a.c", &source)
        .write("b.cpp", &source)
        .sh(
            "cudald -std=gnu89 -Wall -Wextra -Werror a.c -lcusparse && ./a.out
             cudald -std=c++11 -Wall -Wextra -Werror -fsyntax-only b.cpp",
        );
}

/// Only the driver would otherwise notice a mistake in this PTX.
#[test]
fn the_kernel_of_csrmv_assembles_for_each_type() {
    let source = "#include <cusparse.h>\nvoid *old = cusparseScsrmv;\n\
        const char *kernels[] = {CUDALD_SPARSE_KERNELS};\n\
        int main(int n, char **words) { return fputs(kernels[atoi(words[1])], stdout) < 0; }\n";
    with_libraries()
        .write("a.c", source)
        .sh("cudald a.c -lcusparse
             for type in 0 1 2 3; do ./a.out $type >a.ptx; $CUDA_HOME/bin/ptxas -arch=sm_90 a.ptx; done");
}

#[test]
fn objects_of_another_compiler_get_their_calls_at_the_link() {
    let p = with_libraries();
    p.write(
        "a.c",
        "#include <npp.h>\nint cusparseDcsrmv();\nint (*product)() = cusparseDcsrmv;\n\
         int copy(Npp8u *at, NppiSize size) { return nppiCopy_8u_C4CR(at, 1, at, 1, size); }\n",
    )
    .sh("gcc -fPIC -I$CUDA_HOME/include -c a.c && gcc -shared a.o -o libplain.so");
    p.try_sh("cudald check libplain.so")
        .exits(1)
        .says("error[removed-cuda-api]")
        .says("nppiCopy_8u_C4CR");
    p.sh("cudald -shared a.o -o liba.so").says(NOTE);
    p.sh("cudald check liba.so; ldd -r liba.so | grep -c undefined || true")
        .says("0\n");

    // Without a prototype, the caller has passed a double.
    p.write(
        "b.c",
        "#include <npp.h>\nint add(float *at) { return nppsAddC_32f_I(1.5f, at, 1); }\n",
    )
    .try_sh("gcc -std=gnu89 -fPIC -I$CUDA_HOME/include -c b.c && cudald -shared b.o")
    .exits(1)
    .says("error[removed-cuda-api]");
    p.sh("cudald -fPIC -c b.c && cudald -shared b.o");
}

#[test]
fn c_gets_the_libraries_mends_without_any_warning() {
    let p = with_libraries();
    let size = |of: &str| {
        format!(
            "#include <npp.h>\n{of} bytes;\n\
             int ask(void) {{ return nppiAverageErrorGetBufferHostSize_32f_C1R((NppiSize){{4, 3}}, &bytes); }}\n"
        )
    };
    p.write("a.c", size("int"))
        .sh("cudald -w -O2 -c a.c")
        .says("NPP's sizes in an int");
    p.write("a.c", size("size_t"))
        .sh("cudald -Wall -c a.c")
        .is_silent();
    p.write(
        "a.c",
        "#include <cudnn.h>\nint set(void) { return cudnnSetFilter4dDescriptor_v4(0, 0, 0, 1, 1, 1, 1); }\n",
    )
    .sh("cudald -std=gnu89 -w -c a.c")
    .says("cudnnSetFilter4dDescriptor_v4");
}

/// A library of a few lines stands in for cuDNN, which needs a GPU, and tells what it was asked for.
#[test]
fn a_convolution_in_another_file_keeps_its_precision() {
    let p = with_libraries();
    let describe = "#include <cudnn.h>\n\
        int describe(void) { return cudnnSetConvolution2dDescriptor(0, 0, 0, 1, 1, 1, 1, CUDNN_CONVOLUTION); }\n";
    let convolve = "#include <cudnn.h>\n\
        int main(void) { return cudnnConvolutionForward(0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0); }\n";
    let library = "#include <stdio.h>\n\
        int cudnnGetFilterNdDescriptor(void *filter, int room, int *type) { return *type = 0; }\n\
        int cudnnGetConvolutionMathType(void *convolution, int *math) { return *math = 0; }\n\
        int cudnnGetConvolutionNdDescriptor(void *a, int b, int *c, int *d, int *e, int *f, int *g, int *type) { return *type = 0; }\n\
        int cudnnSetConvolutionMathType(void *convolution, int math) { return !printf(\"math %d, \", math); }\n\
        int cudnnConvolutionForward(void) { return !printf(\"forward\"); }\n";
    p.write("describe.c", describe)
        .write("convolve.c", convolve)
        .write("few.c", library)
        .sh("gcc -shared -fPIC few.c -o libfew.so");
    let run = "-lcudnn; LD_PRELOAD=./libfew.so ./a.out";
    p.sh(&format!("cudald convolve.c describe.c {run}"))
        .prints("math 3, forward");
    p.sh(&format!("cudald convolve.c {run}")).prints("forward");
    p.sh(&format!("CUDALD_WRITTEN_FOR=10.2 cudald convolve.c {run}"))
        .prints("math 3, forward");
}

#[test]
fn a_source_that_refuses_a_mend_for_its_results_stops_the_build() {
    let p = with_libraries();
    p.write(
        "a.c",
        "#include <npp.h>\n#ifdef CUDALD_HAS_npp\n#error refused\n#endif\n\
        int ask(int *bytes) { return nppsSumGetBufferSize_32f(2, bytes); }\n",
    )
    .try_sh("cudald -std=gnu89 -w -c a.c")
    .exits(1)
    .says("CUDALD_SKIP_MENDS=old-npp");
    p.sh("CUDALD_SKIP_MENDS=old-npp cudald -std=gnu89 -w -c a.c");
}

#[test]
fn a_mistaken_declaration_of_a_toolkits_function_stays_an_error_in_new_code() {
    let p = Project::with_pip();
    p.write(
        "a.cpp",
        "#include <cuda_runtime.h>\nint cudaGetErrorName(cudaError_t);\n",
    )
    .try_sh("cudald -c a.cpp")
    .exits(1)
    .says("CUDALD_WRITTEN_FOR=11");
    p.sh("CUDALD_WRITTEN_FOR=11 cudald -c a.cpp");
}

#[test]
fn a_projects_own_forwarder_stays() {
    with_libraries()
        .write(
            "a.cpp",
            "#include <cusparse.h>\n#include <npp.h>\nstatic long cusparseScsrmv(int n) { return n; }\n\
             static long nppSetStream(int n) { return n; }\n\
             long use() { return cusparseScsrmv(1) + nppSetStream(2) + !cusparseDcsrmv + !nppsAdd_32f; }\n",
        )
        .sh("cudald -c a.cpp")
        .says_once(NOTE);
}

#[test]
fn what_has_no_forwarder_is_named_in_each_language() {
    let p = with_libraries();
    for (header, name, help) in [
        ("cudnn.h", "cudnnRNNForwardInference", "install cudnn8"),
        ("cusparse.h", "cusparseSgemmi", "cusparseSpMM"),
        ("cudaTypedefs.h", "PFN_cuInit", "ends in a version"),
        ("cuda_runtime.h", "cudaDevicePropDontCare", "write {}"),
    ] {
        for source in ["a.c", "a.cpp", "a.cu"] {
            p.write(
                source,
                format!("#include <{header}>\nint size = sizeof({name});\n"),
            )
            .try_sh(&format!("cudald -c {source}"))
            .exits(1)
            .says(&format!(
                "error[removed-cuda-api]: {source}:2 uses `{name}`"
            ))
            .says(help);
        }
    }
}

#[test]
fn an_rnn_of_cudnn_7_is_led_to_cudnn_8() {
    let p = with_libraries();
    let call = |arguments: &str| {
        format!("#include <cudnn.h>\nint set() {{ return cudnnSetRNNDescriptor({arguments}); }}\n")
    };
    p.write("a.cpp", call("0, 0, 0, 0, 0, 0, 0, 0, 0, 0"))
        .write("b.cpp", call("0, 0, 0, 0, 0, 0, 0, 0"))
        .try_sh("cudald -c a.cpp")
        .says("`cudald toolkit install cudnn8`, and build with CUDALD_CUDNN8=1");
    // The real one has two gigabytes.
    let eight = "#include <cudnn_ops.h>\n#include <cudnn_cnn.h>\n#undef CUDNN_MAJOR\n\
        #define CUDNN_MAJOR 8\nint cudnnSetRNNDescriptor_v6(...);\n";
    p.write("eight/cudnn.h", eight)
        .sh("cudald -Ieight -c a.cpp && nm a.o")
        .says("cudnnSetRNNDescriptor_v6");
    p.try_sh("cudald -Ieight -c b.cpp")
        .says("`cudnnSetRNNDescriptor_v5`, which was removed");
}

#[test]
fn the_bits_of_a_half_are_only_named_beside_pairs() {
    let p = Project::with_pip();
    let start = "#include <cuda_fp16.h>\nhalf2 pair;\n";
    p.write(
        "a.cpp",
        format!("{start}int bits(half it) {{ return it.x; }}\n"),
    )
    .try_sh("cudald -c a.cpp")
    .says("error[removed-cuda-api]: a.cpp:3")
    .says("`__half_raw`");
    let ported = "int bits(half it) { return __half_raw(it).x; }\n";
    p.write("a.cpp", format!("{start}{ported}"))
        .sh("cudald -c a.cpp");
}

#[test]
fn thrust_1_has_the_rest_of_what_thrust_and_cub_have_lost() {
    let sources = [
        "#include <thrust/optional.h>\n",
        "#include <cub/util_type.cuh>\nfloat least() { return cub::FpLimits<float>::Lowest(); }\n",
        "#include <cub/util_type.cuh>\nusing namespace cub;\nFpLimits<float> limits;\n",
        "#include <cub/util_type.cuh>\nint pairs = CUB_QUOTIENT_CEILING(3, 2);\n",
    ];
    let (without, with) = (Project::with_pip(), Project::with_pip().with_old_thrusts());
    for source in sources {
        without
            .write("a.cu", source)
            .try_sh("cudald -ptx a.cu")
            .says_once("error[removed-cuda-api]")
            .says("cudald toolkit install thrust1");
        with.write("a.cu", source)
            .sh("cudald -ptx a.cu")
            .says_once(NOTE);
    }
}

#[test]
fn a_newer_name_says_which_release_has_it() {
    let (p, newest) = (Project::with_pip(), Project::new(Some(Toolkit::newest())));
    for source in [
        "#include <thrust/host_vector.h>\nthrust::host_vector<int> cells(4, thrust::default_init);\n",
        "#include <cuda/std/charconv>\n",
    ] {
        p.write("a.cpp", source)
            .try_sh("cudald -c a.cpp")
            .says("error[needs-newer-cuda]")
            .says("cudald toolkit install 13.");
        newest.write("a.cpp", source).sh("cudald -c a.cpp");
    }
    // This toolkit has the name, in a header that the source has forgotten.
    p.write("a.cpp", "int size = sizeof(cudaLibrary_t);\n")
        .try_sh("cudald -c a.cpp")
        .exits(1)
        .never_finds("needs-newer-cuda");
    p.write(
        "old/cudnn.h",
        "#define CUDNN_MAJOR 7\n#define CUDNN_MINOR 6\n",
    )
    .write(
        "a.c",
        "#include <cudnn.h>\ncudnnBackendDescriptor_t plan;\n",
    )
    .try_sh("cudald -Iold -c a.c")
    .says("error[needs-newer-cuda]")
    .says("cuDNN 8.9 has it");
}

#[test]
fn an_instruction_of_one_gpu_is_shown_in_its_header() {
    let p = Project::with_pip();
    p.write(
        "fence.cuh",
        "__device__ inline void fence() {\n  asm volatile(\"wgmma.fence.sync.aligned;\");\n}\n",
    )
    .write(
        "a.cu",
        "#include \"fence.cuh\"\n__global__ void run() { fence(); }\n",
    );
    let option = "-gencode=arch=compute_90a,code=sm_90a";
    p.try_sh("cudald -arch=sm_90 -c a.cu")
        .says("error[architecture-too-old]: fence.cuh:2")
        .says(option);
    p.sh(&format!("CUDALD_FLAGS={option} cudald -arch=sm_90 -c a.cu"));
}

#[test]
fn another_toolkits_headers_are_named() {
    let (p, other) = (Project::with_pip(), Toolkit::newest().root);
    p.write("solo.cu", "__global__ void run() {}\n");
    p.try_sh(&format!("cudald -I{}/include -c solo.cu", other.display()))
        .says("error[mixed-toolkits]");
    p.sh(&format!(
        "CUDA_HOME={0} cudald -I{0}/include -c solo.cu",
        other.display()
    ));
}

#[test]
fn using_namespace_thrust_before_a_use_of_cuda_is_named() {
    let p = Project::with_pip();
    let start = "#include <thrust/execution_policy.h>\nusing namespace thrust;\n";
    p.write("a.cpp", format!("{start}cuda::std::size_t size;\n"))
        .try_sh("cudald -c a.cpp")
        .says("error[ambiguous-namespace]: a.cpp:2");
    p.write("a.cpp", format!("{start}::cuda::std::size_t size;\n"))
        .sh("cudald -c a.cpp");
}

#[test]
fn an_old_cub_on_the_path_is_noticed_where_another_header_brings_in_thrust() {
    Project::with_pip()
        .write("ext/cub/util_namespace.cuh", "#define CUB_NS_PREFIX\n")
        .write(
            "a.cu",
            "#define IN(folder) <folder/device_ptr.h>\n#include IN(thrust)\n",
        )
        .sh("cudald -Iext -ptx a.cu")
        .says_once("the project's own CUB (Thrust gets a private one)");
}
