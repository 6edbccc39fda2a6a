//! Texture references beyond one object. tests/differential holds their values against CUDA 11.8.

use crate::support::{Project, Toolkit, with_each_toolkit};

const TEXTURE: &str = "namespace n { texture<int> numbers; } surface<void, 2> canvas; texture<float> unused;\n\
    extern \"C\" __global__ void read() { surf2Dwrite(tex1Dfetch(n::numbers, 0), canvas, 0, 0); }\n";

#[test]
fn the_driver_finds_them_in_ptx_and_in_a_cubin() {
    for toolkit in Toolkit::all().into_iter().chain([Toolkit::newest()]) {
        Project::new(Some(toolkit))
            .write("a.cu", TEXTURE)
            .sh("cudald nvcc -ptx a.cu; cudald nvcc -cubin a.cu; cat a.ptx; readelf -sW a.cubin")
            .says(".global .texref _ZN1n7numbersE;")
            .says(".global .surfref canvas;")
            .says(".global .texref unused;")
            .says("UND _ZN1n7numbersE")
            .says_once(".entry");
    }
}

#[test]
fn a_program_needs_no_driver_to_start_with_cxx03_and_a_device_link() {
    with_each_toolkit(|p| {
        p.sh(
            r#"cp "$REPOSITORY"/src/mend/rules/{check.h,runtime/references/fixture.*} .
            cudald -rdc=true -std=c++03 main.c fixture.cu -o app"#,
        );
        p.dynamic("app").never_says("libcuda.so");
        // Without this overload, a field that changes after binding would be ignored.
        p.sh("nm -C app").says("t __cudaPopCallConfiguration(dim3*");
        p.computes("app");
    });
}

#[test]
fn a_source_without_them_reads_the_true_error_of_a_bad_bind() {
    let reader = "#include <cuda_runtime_api.h>\n#include <stdio.h>\nint bad_bind(void);\n\
        int main(void) { int own = bad_bind(), peeked = cudaPeekAtLastError();\n\
        printf(\"%d %d %d\", own, peeked, cudaGetLastError()); }\n";
    let binder = "texture<int> t; extern \"C\" int bad_bind() { return cudald_remember(cudaErrorInvalidTexture); }";
    with_each_toolkit(|p| {
        // Without a driver, the real runtime carries no other error than that of the missing driver.
        let carrier =
            "int cudaGetLastError(void) { return 1; } int cudaPeekAtLastError(void) { return 1; }";
        p.write("reader.c", reader)
            .write("a.cu", binder)
            .write("carrier.c", carrier);
        p.sh("cudald -c reader.c a.cu carrier.c; cudald reader.o a.o carrier.o; ./a.out")
            .prints("18 18 18");
        for runtime in ["shared", "static"] {
            let run = p.sh(&format!("cudald -cudart {runtime} reader.o a.o; ./a.out"));
            assert!(
                ["18 18 18", "18 35 35"].contains(&&run.stdout[..]),
                "{}",
                run.stdout
            );
        }
        // The objects still link without cudald.
        p.sh("gcc reader.o a.o $RT");
    });
}

#[test]
fn inline_ptx_may_be_the_only_user_of_one() {
    let source = r#"typedef texture<int> Line; static Line numbers(true);
        __global__ void width(int *n) { asm("txq.width.b32 %0, [numbers];" : "=r"(*n)); }"#;
    with_each_toolkit(|p| drop(p.write("a.cu", source).sh("cudald -c a.cu")));
}

#[test]
fn without_the_mend_they_are_named() {
    let p = Project::with_pip();
    p.write("a.cu", TEXTURE)
        .try_sh("CUDALD_MEND=0 cudald -c a.cu")
        .says("error[removed-cuda-api]: a.cu uses `texture`");
    p.sh("CUDALD_MEND=1 cudald -c a.cu");
}
