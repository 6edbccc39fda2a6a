//! Parts that come from different toolkits, or do not suit the toolkit.

use super::{Builds, Findings};
use crate::support::{Project, Toolkit, has};

/// A project with CUDA 12.9, which also holds NAME13.o from CUDA 13.0.
fn with_objects_from_13(relocatable: bool, names: &str) -> Option<Project> {
    let (old, new) = (Project::new(Some(Toolkit::conda()?)), Project::with_pip());
    if relocatable {
        new.relocatable_objects(names)
    } else {
        new.objects(names)
    };
    for name in names.split(' ') {
        old.write(
            format!("{name}13.o"),
            std::fs::read(new.path(format!("{name}.o"))).unwrap(),
        );
    }
    Some(old)
}

#[test]
fn an_object_and_a_runtime_of_different_major_versions() {
    let Some(project) = with_objects_from_13(false, "whole") else {
        return;
    };
    let texts = ["compiled by CUDA 13.0", "CUDA 12's runtime", "CUDA_HOME"];
    for line in ["main.c -cudart static", "-shared", "main.c"] {
        project
            .sh(&format!("cudald {line} whole13.o -o out"))
            .finds_only("warning[mixed-toolkits]", &texts)
            .says("whole13.o");
    }
    project
        .sh("cudald check out")
        .finds_only("warning[mixed-toolkits]", &texts);
    project
        .objects("whole")
        .sh("cudald main.c whole.o -o out; cudald check out")
        .is_silent();
}

#[test]
fn objects_newer_than_nvlink() {
    let Some(project) = with_objects_from_13(true, "user helper") else {
        return;
    };
    let failed = project.fails("cudald main.c user13.o helper13.o");
    failed.finds_only(
        "error[mixed-toolkits]",
        &["user13.o was compiled by CUDA 13.0", "nvlink of CUDA 12.9"],
    );
}

#[test]
fn two_runtimes_in_one_program() {
    let Some(conda) = Toolkit::conda() else {
        return;
    };
    let project = Project::with_pip();
    project.objects("whole").compiled(
        "reset.c",
        "int cudaDeviceReset(void); int reset(void) { return cudaDeviceReset(); }",
    );
    project.compiled(
        "app.c",
        "int reset(void), compute(void); int main(void) { reset(); compute(); }",
    );
    project.sh(&format!(
        "CUDA_HOME={} cudald -shared reset.o -o libreset.so",
        conda.root.display()
    ));
    let texts = [
        "libreset.so needs libcudart.so.12",
        "app needs libcudart.so.13",
        "one toolkit",
    ];
    project
        .sh("cudald app.o whole.o -L. -lreset -o app")
        .finds_only("warning[mixed-cudart]", &texts);
    project
        .sh("cudald check app")
        .finds_only("warning[mixed-cudart]", &texts);
    project
        .sh("cudald -shared reset.o -o libreset.so; cudald check app")
        .is_silent();
}

#[test]
fn a_host_compiler_that_nvcc_refuses() {
    if !has(&["g++"]) {
        return;
    }
    let project = Project::with_pip();
    project
        .write(
            "future/g++",
            "#!/bin/sh\nexec g++ -U__GNUC__ -D__GNUC__=99 \"$@\"\n",
        )
        .sh("chmod +x future/g++");
    let failed = project
        .fails("mv future/g++ future/g++-99; CUDALD_CXX=$PWD/future/g++-99 cudald -c helper.cu");
    failed.finds_only(
        "error[unsupported-host-compiler]",
        &["CUDA 13.0", "future/g++-99", "gcc up to version 15"],
    );
    let advice = failed
        .stderr
        .split("set ")
        .last()
        .and_then(|rest| rest.split(',').next())
        .unwrap();
    project
        .sh(&format!("{advice} cudald -c helper.cu"))
        .is_silent();
    project
        .write("typo.cu", "#error a fault of the source\n")
        .fails("cudald -c typo.cu")
        .finds_nothing();
}

/// Makes the toolkit `broken/nvidia/cu13`, whose nvvm writes PTX of a later version, as a newer
/// wheel does.
const BREAK_TOOLKIT: &str = r#"
root=broken/nvidia/cu13
mkdir -p $root/bin $root/nvvm/bin broken/nvidia_nvvm-13.9.1.dist-info broken/nvidia_cuda_nvcc-13.0.88.dist-info
ln -s $CUDA_HOME/{include,lib} $root; ln -s $CUDA_HOME/nvvm/libdevice $root/nvvm; ln -s $CUDA_HOME/bin/* $root/bin
cp --remove-destination $CUDA_HOME/bin/nvcc $root/bin
cat > $root/nvvm/bin/cicc <<END
#!/bin/bash
$CUDA_HOME/nvvm/bin/cicc "\$@" && sed -i 's/^\.version .*/.version 9.9/' "\${@: -1}"
END
chmod +x $root/nvvm/bin/cicc
"#;

#[test]
fn a_toolkit_whose_wheels_do_not_match() {
    let project = Project::with_pip();
    project.sh(BREAK_TOOLKIT);
    let texts = [
        "installed: nvidia_nvvm-13.9.1",
        "pip install",
        "cuda-toolkit[nvcc,nvvm,crt,cudart,cccl]==13.0.*",
    ];
    for command in ["-c helper.cu", "doctor"] {
        let failed = project.fails(&format!(
            "CUDA_HOME=$PWD/broken/nvidia/cu13 cudald {command}"
        ));
        failed.finds_only("error[broken-toolkit]", &texts);
    }
}
