//! Faults of old sources that are only named. Each help is followed.

use super::{Builds, Findings};
use crate::support::{Project, has, system_lacks, with_each_toolkit};

#[test]
fn a_kernel_that_waits_for_its_children() {
    let p = Project::with_pip();
    let source = |rest: &str| {
        format!(
            "#include \"launch.h\"\n\
             __global__ void fill(int *cell) {{ *cell = 21; }}\n\
             __global__ void twice(int *cell) {{ *cell *= 2; }}\n\
             __global__ void parent(int *cell) {{ fill<<<1, 1>>>(cell); {rest}; }}\n\
             extern \"C\" int compute(void) {{ return RUN(parent); }}\n"
        )
    };
    p.write("a.cu", source("cudaDeviceSynchronize(); *cell *= 2"))
        .fails("cudald -dc a.cu")
        .finds_only(
            "error[synchronize-in-kernel]",
            &["a.cu:4", "cudaStreamTailLaunch"],
        );
    p.write(
        "a.cu",
        source("twice<<<1, 1, 0, cudaStreamTailLaunch>>>(cell)"),
    )
    .sh("cudald -rdc=true main.c a.cu -o app");
    p.runs("app");
}

#[test]
fn inline_ptx_without_sync() {
    let p = Project::with_pip();
    p.write("a.cu", "#include \"scan.h\"\n").write(
        "scan.h",
        "__global__ void up(int *n) {\n  asm(\"shfl.up.b32 %0, %0, 1, 0;\" : \"+r\"(*n));\n}\n",
    );
    p.fails("CUDALD_WARPS=independent cudald -c a.cu")
        .finds_only("error[unsynced-ptx]", &["scan.h:2", "shfl.sync.up.b32"]);
    // A project's copy of CUB counts as a toolkit's header.
    p.sh("mkdir -p third/cub; cp scan.h third/cub/cub.cuh");
    p.write("b.cu", "#include \"third/cub/cub.cuh\"\n");
    p.fails("CUDALD_WARPS=independent cudald -c b.cu")
        .finds_only("error[unsynced-ptx]", &["cub.cuh:2"]);
    p.sh("sed -i 's/shfl/&.sync/; s/1, 0/&, 0xffffffff/' scan.h; CUDALD_WARPS=independent cudald -c a.cu");
}

#[test]
fn a_function_that_the_users_architecture_lacks() {
    let p = Project::with_pip();
    p.write(
        "a.cu",
        "__global__ void sum(int *n) { *n = __reduce_add_sync(~0u, *n); }\n",
    )
    .write(
        "Makefile",
        "a.o:\n\tnvcc -gencode arch=compute_75,code=sm_75 -c a.cu\n",
    );
    let texts = [
        "`__reduce_add_sync`",
        "for sm_75",
        "CUDALD_FLAGS=-arch=sm_80 cudald run make",
    ];
    p.try_sh("cudald run make")
        .exits(2)
        .finds("error[architecture-too-old]", &texts);
    p.sh("CUDALD_FLAGS=-arch=sm_80 cudald run make; cudald check --gpu sm_80 a.o");
}

#[test]
fn removed_library_calls_in_any_language() {
    let p = Project::with_pip();
    p.write(
        "a.c",
        "int main() {\n  cusparseHybMat_t a;\n  cusparseDcsrmv(0);\n}\n",
    );
    for compiler in ["gcc", "g++", "-x cu"] {
        p.fails(&format!("cudald {compiler} -c a.c")).finds(
            "error[removed-cuda-api]",
            &["a.c:2", "cusparseHybMat_t", "cusparseSpMV"],
        );
    }
    // C only warns of an unknown function.
    p.fails("sed -i 2d a.c; gcc -w -c a.c; cudald a.o")
        .finds_only("error[removed-cuda-api]", &["`cusparseDcsrmv`", "CUDA 11"]);
}

#[test]
fn cublas_in_a_kernel() {
    with_each_toolkit(|p| {
        let source = "#include <cublas_v2.h>\n__global__ void k() { cublasDestroy(0); }\n";
        p.write("a.cu", source)
            .fails("cudald main.c a.cu -lcublas -lcublas_device")
            .finds_only(
                "error[removed-cuda-api]",
                &["cublasDestroy", "from the host"],
            );
    });
}

#[test]
fn device_code_that_a_header_defines() {
    let p = Project::with_pip();
    let header = |variable, function, kernel| {
        format!(
            "{variable} __constant__ float table[4];\n\
             {function} __device__ float first() {{ return table[0]; }}\n\
             {kernel} __global__ void copy(float *cell) {{ *cell = first(); }}\n"
        )
    };
    p.write("table.h", header("", "", ""))
        .write("left.cu", "#include \"table.h\"\n")
        .write("right.cu", "#include \"table.h\"\n");
    let (heading, sources) = ("error[multiple-definition]", "each of left.cu, right.cu");
    p.fails("cudald -rdc=true -shared left.cu right.cu")
        .finds(heading, &["`table`", sources, "`extern`"])
        .finds(heading, &["`first()`", sources, "`inline`"])
        .finds(heading, &["`copy(float*)`", sources, "`static`"]);
    let run = p.fails("cudald -shared left.cu right.cu");
    run.finds(heading, &["`first()`", sources, "`inline`"])
        .finds(heading, &["`copy(float*)`", sources, "`static`"]);
    assert_eq!(run.findings().len(), 2);
    p.write("table.h", header("extern", "inline", "static"))
        .write(
            "left.cu",
            "#include \"table.h\"\n__constant__ float table[4];\n",
        )
        .sh("cudald -rdc=true -shared left.cu right.cu");
}

#[test]
fn a_c_variable_that_a_header_defines() {
    let p = Project::with_pip();
    p.write("a.c", "int verbose; int main() { return verbose; }\n")
        .write("b.c", "int verbose;\n")
        .write("Makefile", "app:\n\tgcc -c a.c b.c\n\tgcc a.o b.o -o app\n");
    let texts = [
        "`verbose`",
        "a.c, b.c",
        "CUDALD_FLAGS=-fcommon cudald run make",
    ];
    p.try_sh("cudald run make")
        .exits(2)
        .finds("error[multiple-definition]", &texts);
    if has(&["ld.lld"]) {
        p.fails("cudald -fuse-ld=lld a.o b.o")
            .finds_only("error[multiple-definition]", &texts);
    }
    p.sh("CUDALD_FLAGS=-fcommon cudald run make; ./app");
    // Now the variable is common, and no fault.
    p.fails("cudald a.o b.o a.o").finds_nothing();
}

#[test]
fn a_field_of_the_pointer_attributes_whose_successor_differs() {
    let p = Project::with_pip();
    p.write("a.c", "#include <cuda_runtime.h>\nint f(struct cudaPointerAttributes a) { return a.memoryType; }\n")
        .fails("cudald -c a.c")
        .finds_only("error[removed-cuda-api]", &["a.c:2", "read `type`"]);
    p.sh("sed -i s/memoryType/type/ a.c; cudald -c a.c");
}

#[test]
fn a_structure_that_openssl_has_hidden() {
    let p = Project::with_pip();
    let declared = "typedef struct evp_md_ctx_st EVP_MD_CTX;\n";
    p.write("new/openssl/evp.h", declared)
        .write(
            "old/include/openssl/evp.h",
            format!("{declared}struct evp_md_ctx_st {{ int flags; }};\n"),
        )
        .write(
            "a.c",
            "#include <openssl/evp.h>\nvoid hash(void) { EVP_MD_CTX context; }\n",
        )
        .write("Makefile", "a.o: ; nvcc $(AS_WHAT) -c a.c\n");
    for language in ["", "'-x c++'", "'-x cu'"] {
        let make = format!("CPATH=new cudald run make -B AS_WHAT={language}");
        p.try_sh(&make)
            .finds("error[old-openssl]", &["a.c:2", "-IFOLDER/include"]);
        p.sh(&format!(
            "CUDALD_FLAGS='-Iold/include -Lold/lib -Wl,-rpath,old/lib' {make}"
        ));
    }
}

#[test]
fn a_missing_mpi_header() {
    if !system_lacks(&["mpi.h"]) {
        return;
    }
    if !has(&["mpicxx"]) {
        return;
    }
    let p = Project::with_pip();
    p.write(
        "a.c",
        "#include <mpi.h>\nint done(int *n) { return MPI_Finalized(n); }\n",
    )
    .write(
        "Makefile",
        "app:\n\tgcc -c a.c\n\tnvcc main.c whole.cu a.o -o app\n",
    );
    // With a second MPI, cudald cannot choose.
    let run = p.try_sh(
        "mkdir other; install /dev/null other/mpicc; PATH=$PATH:$PWD/other cudald run make",
    );
    run.finds("error[missing-mpi]", &["a.c", "mpicc"]);
    let help = run.findings()[0].clone();
    p.sh(help
        .split("make clean; ")
        .nth(1)
        .unwrap()
        .lines()
        .next()
        .unwrap());
    p.runs("app");
}

#[test]
fn inline_ptx_with_an_address_of_32_bits() {
    let p = Project::with_pip();
    let source = |operand: &str| {
        format!(
            "__global__ void early(int *n) {{ asm(\"st.shared.u32 [%0], 0;\" :: \"r\"(*n));\n\
             asm(\"prefetch.global.L2 [%0];\" :: {operand}); }}"
        )
    };
    p.write("a.cu", "#include \"b.cuh\"\n");
    for operand in ["\"r\"(n)", "\"r\"(*n)"] {
        p.write("b.cuh", source(operand))
            .fails("cudald -c a.cu")
            .finds_only("error[needs-64-bits]", &["b.cuh:2", "constraint \"l\""]);
    }
    p.write("b.cuh", source("\"l\"(n)")).sh("cudald -c a.cu");
}

#[test]
fn a_line_for_32_bits() {
    let p = Project::with_pip();
    p.objects("whole").sh("gcc -c main.c");
    for line in ["nvcc -m32 -c whole.cu -o a.o", "-m32 main.o whole.o"] {
        p.fails(&format!("cudald {line}"))
            .finds_only("error[needs-64-bits]", &["-m32"]);
    }
    p.fails("cudald -m32 main.o").never_finds("needs-64-bits");
}
