//! Installations that only `tests/toolkits` sets up.

use crate::diagnoses::{Builds, Findings};
use crate::support::{Project, Toolkit, with_each_toolkit};

#[test]
#[ignore = "tests/toolkits debian"]
fn debians_package_alone_and_beside_another_toolkit() {
    let p = Project::new(None);
    p.sh(
        "CUDA_HOME=/usr/lib/cuda cudald main.c whole.cu -o app; cudald g++ -c whole.cu
          cudald run sh -c '$CUDA_HOME/bin/cuobjdump app'",
    )
    .is_silent();
    p.runs("app").dynamic("app").says("libcudart.so.11.0");
    p.fails("cudald -ccbin g++-12 -c whole.cu")
        .finds_only("error[unsupported-host-compiler]", &["g++-11"]);

    let p = Project::new(Some(Toolkit::pip()));
    p.write(
        "versions.c",
        "#include <cuda_runtime_api.h>\n#include <stdio.h>\n\
         int main(void) { cudaFree(0); printf(\"%d\", CUDART_VERSION); }",
    );
    p.sh("cudald -c versions.c; cudald versions.o -lcudart -o app; ./app")
        .is_silent()
        .prints("13000");
    p.dynamic("app").says("libcudart.so.13");
}

#[test]
#[ignore = "tests/toolkits conda-13.2"]
fn condas_compiler_and_the_systems_make_one_program() {
    with_each_toolkit(|p| {
        // Since gcc 13, this header needs a function that older C++ runtimes lack.
        p.write("new.cu", "#include <iostream>\n#include \"whole.cu\"");
        p.sh("cudald -Xcompiler -fPIC -c new.cu; cudald -c main.c; readelf -p .comment main.o new.o; nm -u new.o")
            .says("Debian")
            .says("conda-forge")
            .says("ios_base_library_init");
        p.sh(
            "cudald main.o new.o -o app; cudald /usr/bin/g++ main.o new.o -o named
              cudald /usr/bin/gcc -shared new.o -o libnew.so; readelf -p .comment app",
        )
        .is_silent();
        p.runs("app").runs("named").loads("libnew.so", "compute");
    });
}

#[test]
#[ignore = "tests/toolkits cross"]
fn cross_builds_for_aarch64() {
    with_each_toolkit(|p| {
        p.sh(
            "cudald aarch64-linux-gnu-g++ -dc user.cu helper.cu nested.cu
              cudald aarch64-linux-gnu-gcc main.c user.o helper.o -o app
              cudald aarch64-linux-gnu-gcc -shared -rdc=true nested.cu -o libnested.so
              cudald nvcc -ccbin aarch64-linux-gnu-g++ -dlink nested.o -o linked.o
              NVCC_CCBIN=aarch64-linux-gnu-g++ cudald main.c whole.cu -lcudart -o whole",
        )
        .is_silent();
        for file in ["app", "libnested.so", "linked.o", "whole"] {
            p.sh(&format!("readelf -h {file}; cudald check {file}"))
                .says("AArch64")
                .says("machine code for sm_75");
        }
    });
}

#[test]
#[ignore = "tests/toolkits clang"]
fn clangs_relocatable_code_is_linked_by_clang_or_refused() {
    with_each_toolkit(|p| {
        let flags = "--cuda-path=$(cudald run printenv CUDA_HOME) --offload-arch=sm_80 -w";
        p.sh(&format!(
            "cudald clang++-21 {flags} -fgpu-rdc -c user.cu helper.cu; cudald -c main.c"
        ));
        p.fails("cudald main.o user.o helper.o -o app")
            .finds_only("error[clang-device-code]", &["user.o", "--offload-link"]);
        p.sh(&format!(
            "test ! -e app; cudald run cudald clang++-21 {flags} --offload-link main.o user.o helper.o -o app"
        ));
        p.runs("app")
            .sh("cudald check --gpu sm_80 app")
            .says("its kernels run natively");
    });
}
