//! NVIDIA's wheels and torch in the Python environment.

use crate::diagnoses::{Builds, Findings};
use crate::support::{Project, system_lacks, with_each_toolkit};

/// Stand-ins for cuRAND, which the toolkit has too, and for cuDNN. Header and library each give a
/// part of 42.
fn add_wheels(project: &Project, site: &str) {
    let major = project.toolkit().major;
    let curand = if major == 12 { "curand" } else { "cu13" };
    project
        .write(
            format!("{site}/nvidia/{curand}/include/curand.h"),
            "#define FROM_WHEEL 30\nextern \"C\" int curandGetVersion();\n",
        )
        .write(
            format!("{site}/nvidia/cudnn/include/cudnn.h"),
            "extern \"C\" int cudnnGetVersion();\n",
        )
        .write(
            format!("{site}/nvidia_cudnn_cu{major}-9.dist-info/RECORD"),
            "",
        )
        .library(
            &format!("{site}/nvidia/{curand}/lib/libcurand.so.10"),
            "extern \"C\" int curandGetVersion() { return 10; }",
            "",
        )
        .library(
            &format!("{site}/nvidia/cudnn/lib/libcudnn.so.9"),
            "extern \"C\" int cudnnGetVersion() { return 2; }",
            "",
        )
        .write(
            "use.cpp",
            "#include <cstdio>\n#include <cudnn.h>\n#include \"curand.h\"
             int main() { printf(\"%d\", FROM_WHEEL + curandGetVersion() + cudnnGetVersion()); }",
        );
}

#[test]
fn a_wheels_headers_are_system_headers_if_the_toolkits_are() {
    let project = Project::with_pip();
    let include = format!("{}/nvidia/cu13/include", project.environment("env"));
    let source = "#include <curand.h>\n#include <cuda_fp4.h>\nint number = FROM_WHEEL;\n";
    let noisy = "#define FROM_WHEEL 1\ninline void ignore(int unused) {}\n";
    project
        .write(format!("{include}/curand.h"), noisy)
        .write("a.cu", source)
        .sh(&format!(
            "cp $CUDA_HOME/include/{{cuda,cuda_runtime_api}}.h {include}; mkdir {include}/../lib"
        ));
    let line = "nvcc -isystem $CUDA_HOME/include -Xcompiler -Wall,-Wextra,-Werror -c a.cu";
    project
        .sh(&format!(
            ". env/bin/activate; cudald {line}; cudald run sh -c '{line}'"
        ))
        .is_silent();
}

#[test]
fn the_environments_wheels_win_with_header_and_library() {
    if !system_lacks(&["cudnn.h"]) {
        return;
    }
    with_each_toolkit(|project| {
        let site = project.environment("env");
        add_wheels(project, &site);
        project.sh("cp use.cpp use.cu");
        for build in [
            ". env/bin/activate; cudald use.cpp -lcurand -lcudnn",
            "env/bin/python -c 'import os; os.system(\"cudald use.cu -lcurand -lcudnn\")'",
            "cudald run env/bin/python -c 'import os
os.system(\"g++ use.cpp -I$CUDA_HOME/include -L$CUDA_HOME/lib64 -lcurand -lcudnn -Wl,-rpath,$CUDA_HOME/lib64\")'",
        ] {
            project
                .sh(&format!(r#"rm -f a.out; {build}; rm -rf "$HOME/.local"; cd /; $OLDPWD/a.out"#))
                .is_silent()
                .prints("42");
        }
        for unserved in ["", ". env/bin/activate; CUDALD_PYTHON_WHEELS=0"] {
            project
                .fails(&format!("{unserved} cudald -c use.cpp"))
                .says("cudnn.h");
        }
        project
            .fails(&format!(
                "mv {site}/nvidia_cudnn_cu* {site}/nvidia_cudnn_cu11-9.dist-info
                 . env/bin/activate; cudald -c use.cpp"
            ))
            .says("cudnn.h");
    });
}

#[test]
fn nvcc_keeps_its_own_runtime_headers_beside_a_wheel_of_another_release() {
    let project = Project::with_pip();
    let site = project.environment("env");
    add_wheels(&project, &site);
    let include = format!("{site}/nvidia/cu13/include");
    project
        .write(
            format!("{include}/cuda_runtime_api.h"),
            "#define CUDART_VERSION 13990\n",
        )
        .write(
            format!("{include}/cuda_runtime.h"),
            "#error of another release\n",
        )
        .sh(". env/bin/activate; cp use.cpp use.cu; cudald use.cu -lcurand -lcudnn; ./a.out")
        .prints("42");
}

#[test]
fn a_runtime_wheel_that_lacks_what_nvccs_code_needs() {
    let project = Project::with_pip();
    let site = project.environment("env");
    let runtime = format!("{site}/nvidia/cu13/lib/libcudart.so.13");
    project.objects("whole").library(
        &runtime,
        "extern \"C\" void __cudaRegisterFatBinary() {}",
        "",
    );
    let link = ". env/bin/activate; cudald -shared whole.o -o libwhole.so";
    project
        .fails(link)
        .finds_only("error[wheel-too-old]", &[&runtime, "nvidia-cuda-runtime"]);
    project
        .sh(&format!("export CUDALD_PYTHON_WHEELS=0; {link}"))
        .is_silent();
    project
        .sh(&format!("cp $LIB/libcudart.so.13 {runtime}; {link}"))
        .is_silent();
    project
        .loads("libwhole.so", "compute")
        .dynamic("libwhole.so")
        .says(&site);
}

#[test]
fn a_versioned_library_of_nvidias_in_a_named_folder() {
    if !system_lacks(&["libcudnn.so"]) {
        return;
    }
    let project = Project::with_pip();
    project
        .library(
            "cudnn/libcudnn.so.9",
            "extern \"C\" int compute() { return 42; }",
            "",
        )
        .library("cudnn/libother.so.9", "", "")
        .sh("cudald main.c -Lcudnn -lcudnn; ./a.out")
        .prints("42");
    project.fails("cudald main.c -Lcudnn -lcudnn -lother");
    project
        .library("vendor/libcurand.so.9", "", "")
        .sh("cudald main.c -Lcudnn -Lvendor -lcudnn -Wl,--no-as-needed -lcurand")
        .is_silent();
    project.dynamic("a.out").says("libcurand.so.10");
}

#[test]
fn a_library_of_an_environment_in_the_project_is_found_after_the_output_moves() {
    let project = Project::with_pip();
    let site = project.environment(".venv");
    project.torch(&site).objects("whole").sh(&format!(
        "mkdir build; cudald -shared whole.o -Wl,--no-as-needed -L{site}/torch/lib -lc10 -o build/ext.so
         mv build/ext.so ."
    ));
    project.loads("ext.so", "compute");
}

#[test]
fn a_torch_extension_without_cuda_needs_no_run_path() {
    let project = Project::with_pip();
    let link = "-shared -fPIC bridge.c -Wl,--no-as-needed -Lsite/torch/lib -ltorch_cpu";
    project
        .torch("site")
        .sh(&format!(
            "cudald {link} -o ext.so; gcc {link} -o same.so; cmp ext.so same.so"
        ))
        .is_silent();
}

#[test]
fn the_architectures_reach_torch() {
    let project = Project::with_pip();
    let list = "cudald run sh -c 'echo ${TORCH_CUDA_ARCH_LIST-unset}'";
    for (variables, wanted) in [
        (
            "CUDAARCHS='80-real;90a;100-virtual'",
            "8.0;9.0a+PTX;10.0+PTX",
        ),
        ("CUDAARCHS=all", "7.5;8.0;9.0;10.0;11.0;12.0+PTX"),
        ("CUDAARCHS=80 TORCH_CUDA_ARCH_LIST=Hopper", "Hopper"),
        ("", "unset"),
    ] {
        project.sh(&format!("{variables} {list}")).prints(wanted);
    }
    project.torch(&project.environment("env"));
    let has_gpu = project.try_sh("nvidia-smi -L").status == 0;
    project
        .sh(&format!(". env/bin/activate; {list}"))
        .prints(if has_gpu { "unset" } else { "7.5+PTX" });
}

#[test]
fn the_toolkit_to_install_is_the_one_that_torch_pins() {
    let project = Project::new(None);
    let site = project.environment("env");
    project.torch(&site);
    let doctor = || project.try_sh(". env/bin/activate; CUDALD_TOOLKIT= cudald doctor");
    doctor().says("`cudald toolkit install 13.2`");
    project.write(
        format!("{site}/torch-2.16.0.dist-info/METADATA"),
        "Requires-Dist: cuda-toolkit[cudart,cufft]==13.2.2; platform_system == \"Linux\"\n",
    );
    doctor().says("`cudald toolkit install 13.2.2`");
    // This environment has no pip, so nothing is downloaded.
    project
        .try_sh(". env/bin/activate; PIP_NO_INDEX=1 cudald toolkit install")
        .says("CUDA 13.2.2");
}

#[test]
fn any_library_from_nvidias_wheels_gets_a_run_path() {
    let project = Project::with_pip();
    let site = project.environment("env");
    project.write(
        "use.c",
        "int answer(void); int main(void) { return answer() - 42; }",
    );
    for (folder, name) in [
        ("nvshmem", "nvshmem_host"),
        ("cudnn", "cudnn_ops"),
        ("cu13", "checkpoint"),
    ] {
        let path = format!("{site}/nvidia/{folder}/lib/lib{name}.so.3");
        project.library(&path, r#"extern "C" int answer() { return 42; }"#, "");
        for library in [format!("-l{name}"), path] {
            project
                .sh(&format!(
                    ". env/bin/activate; cudald use.c {library}; cd /; $OLDPWD/a.out"
                ))
                .is_silent();
        }
    }
}
