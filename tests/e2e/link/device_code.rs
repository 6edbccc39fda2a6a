//! Links with relocatable device code.

use crate::support::{Project, with_each_toolkit};

#[test]
fn the_device_link_is_for_the_objects_architecture() {
    with_each_toolkit(|p| {
        p.relocatable_objects("user helper");
        p.sh(
            "cudald main.c user.o helper.o -o app && objcopy -O binary -j .nv_fatbin app image \
             && grep -aq use_twice image",
        )
        .is_silent();
        p.runs("app");
        p.sh("cudald -arch=sm_75 -dlink user.o helper.o -o dl.o && grep -aq use_twice dl.o")
            .says_once("no code for sm_75");
        p.sh("cudald --cudald-verbose main.c user.o helper.o dl.o -o again")
            .never_says("-dlink");
        p.runs("again");
    });
}

#[test]
fn only_the_used_members_of_an_archive_are_device_linked() {
    with_each_toolkit(|p| {
        p.relocatable_objects("user helper dangling");
        for (name, flags) in [("libdev.a", "rcs"), ("libthin.a", "rcsT")] {
            p.sh(&format!(
                "ar {flags} {name} dangling.o helper.o user.o && cudald main.c {name} \
                 -o app && nm app"
            ))
            .never_says("use_absent");
            p.runs("app");
        }
        p.sh("cudald -L. -ldev main.c -o early");
        p.runs("early");
    });
}

#[test]
fn device_code_pulls_members_whatever_their_functions_are_called() {
    let p = Project::with_pip();
    p.write(
        "use.cu",
        "extern \"C\" __device__ int cudaHelper(); extern __shared__ int \
         tile[];\n__global__ void k(int *p) { *p = cudaHelper() + tile[0]; } int main() {}",
    );
    p.write(
        "def.cu",
        "extern \"C\" __device__ int cudaHelper() { return 1; }",
    );
    p.sh("cudald -dc def.cu && ar rcs libdef.a def.o && cudald use.cu -L. -ldef -o app && ./app")
        .says_once("-rdc=true");
}

#[test]
fn every_module_of_a_partial_link_is_device_linked() {
    let p = Project::with_pip();
    p.relocatable_objects("user helper")
        .sh("cudald -r user.o helper.o -o both.lo && cudald main.c both.lo -o app")
        .is_silent();
    p.runs("app");
}

#[test]
fn a_library_may_leave_its_device_link_to_the_program() {
    let p = Project::with_pip();
    p.relocatable_objects("user helper");
    p.try_sh("cudald -shared user.o -o libuser.so")
        .exits(1)
        .says("-nodlink");
    p.sh(
        "cudald -shared -nodlink user.o -o libuser.so && cudald main.c helper.o -L. -luser -o app",
    )
    .is_silent();
    p.runs("app");
}

#[test]
fn each_library_registers_its_own_kernels() {
    let p = Project::with_pip();
    p.relocatable_objects("user helper")
        .write("exports", "{ global: *; };");
    p.sh(
        "cudald -shared user.o helper.o -Wl,--version-script=exports -o libours.so && cudald \
         -dlink user.o helper.o -o dl.o",
    );
    p.sh("cudald -shared user.o helper.o dl.o -o libtheirs.so && nm -D libours.so libtheirs.so")
        .never_says("RegisterLinkedBinary")
        .never_says("fatbinwrap");
    p.sh(
        "ar rcs liball.a user.o helper.o dl.o && cudald -shared -fPIC bridge.c liball.a -o \
         libpacked.so && nm -D libpacked.so",
    )
    .never_says("RegisterLinkedBinary");
    p.loads("libpacked.so", "bridge")
        .loads("libours.so", "compute")
        .loads("libtheirs.so", "compute");
    p.sh(
        "cudald --cudald-no-private-kernels -shared user.o helper.o -o libopen.so && nm -D \
         libopen.so",
    )
    .says("RegisterLinkedBinary");
}

#[test]
fn sources_that_share_device_code_get_rdc() {
    with_each_toolkit(|p| {
        p.sh("cudald main.c user.cu helper.cu -o app")
            .says_once("compiled again with -rdc=true")
            .never_says("Unresolved");
        p.runs("app");
    });
    let p = Project::with_pip();
    p.write(
        "reader.cu",
        "extern __device__ int shared_value;\n__global__ void read(int *slot) { *slot = \
         shared_value; }\nint main() {}",
    );
    p.write("owner.cu", "__device__ int shared_value = 1;");
    p.sh("cudald -w reader.cu owner.cu -o both && readelf -S both")
        .says("__nv_relfatbin");
    // Alone, it builds with nvcc, so it must build here.
    p.sh("cudald reader.cu -o alone && readelf -S alone")
        .never_says("__nv_relfatbin")
        .says("20044");
}

#[test]
fn a_kernel_that_launches_a_kernel_gets_cudadevrt() {
    with_each_toolkit(|p| {
        p.relocatable_objects("nested")
            .sh("cudald main.c nested.o -o app && ar rcs libnested.a nested.o")
            .is_silent();
        p.sh("cudald main.c -L. -lnested -lcudadevrt -o named")
            .is_silent();
        p.runs("app").runs("named");
    });
}

#[test]
fn device_link_time_optimization() {
    with_each_toolkit(|p| {
        p.sh("cudald -arch=sm_80 -dlto -dc user.cu helper.cu && ar rcs libhelper.a helper.o")
            .is_silent();
        let link = "cudald --cudald-verbose main.c user.o libhelper.a -o app";
        if p.toolkit().is_the_systems() {
            // Debian's nvlink looks for libnvvm where the package does not put it.
            for line in [link, "real_nvcc -arch=sm_80 -dlto -dlink user.o helper.o"] {
                p.try_sh(line).says("linker library load error");
            }
            return;
        }
        p.sh(link).says("-dlto");
        p.runs("app");
    });
}

#[test]
fn a_kernel_that_only_other_code_launches_is_kept() {
    with_each_toolkit(|p| {
        let launch = r#"#include "launch.h"
            extern "C" void lonely(int *);
            extern "C" int elsewhere(void) {
                return result_of([](int *slot) { void *args[] = {&slot}; cudaLaunchKernel((void *)lonely, 1, 1, args, 0, 0); });
            }"#;
        p.write(
            "lonely.cu",
            r#"extern "C" __global__ void lonely(int *slot) { *slot = 42; }"#,
        )
        .write("launch.cpp", launch);
        p.relocatable_objects("user helper")
            .sh("cudald -arch=sm_80 -fPIC -dc lonely.cu && cudald -fPIC -c launch.cpp");
        for line in ["cudald", "cudald nvcc launch.o", "cudald launch.o"] {
            p.sh(&format!(
                "{line} -shared lonely.o user.o helper.o -o lib.so"
            ))
            .is_silent();
            p.sh("objcopy -O binary -j .nv_fatbin lib.so image && grep -aq text.lonely image");
        }
        p.loads("lib.so", "elsewhere");
    });
}

#[test]
fn cudadevrt_is_left_out_unless_some_image_needs_it() {
    let p = Project::with_pip();
    p.relocatable_objects("user helper")
        .sh("cudald --cudald-verbose main.c user.o helper.o -o app")
        .says("-cudadevrt=none")
        .never_says("libcudadevrt.a");
    p.runs("app");
    // Only the cubin is read beforehand, and only the PTX makes the call.
    let source = "__global__ void which(int *slot) {\n#if __CUDA_ARCH__ >= 900\n\
        cudaGetDevice(slot);\n#endif\n}\n";
    p.write("late.cu", source)
        .sh(
            "real_nvcc -gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=compute_90 \
               -Xcompiler -fPIC -dc late.cu
             cudald --cudald-verbose -arch=sm_90 -shared late.o -o late.so",
        )
        .says("-cudadevrt=none")
        .says("libcudadevrt.a is added")
        .never_says("Undefined reference");
}
