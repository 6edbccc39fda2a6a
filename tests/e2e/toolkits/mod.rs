//! Finding and installing toolkits. Layouts that cannot be installed here are rebuilt from the
//! files of a real one.

mod any;
mod cudnn;
mod host;
mod install;
mod mixed;
mod newest;
mod options;
mod parts;
mod real;

use crate::support::{Project, Toolkit, is_present, tools_folder};

/// No toolkit is named, and `$PIP` is a real one to take parts from.
fn without_toolkit(script: &str) -> String {
    format!("PIP={}; {script}", Toolkit::pip().root.display())
}

/// `tools FOLDER` copies nvcc there, since it takes its real place for the toolkit's, and links its
/// helpers.
const TOOLS: &str = "tools() { mkdir -p $1/bin; ln -s $PIP/bin/* $1/bin; rm $1/bin/nvcc; cp \
    $PIP/bin/nvcc $1/bin; ln -s $PIP/nvvm $1; }";

fn machine_has_a_toolkit(p: &Project) -> bool {
    !is_present(
        "a system without a toolkit",
        p.try_sh("cudald toolkit list").status != 0,
    )
}

#[test]
fn with_no_toolkit_the_places_and_the_remedy_are_listed() {
    let p = Project::new(None);
    if !machine_has_a_toolkit(&p) {
        let run = p.try_sh("CUDA_HOME=/gone cudald -c whole.cu");
        run.exits(1)
            .says("not in /gone (CUDA_HOME)")
            .says("not in /usr/local/cuda")
            .says("cudald toolkit install");
    }
}

#[test]
fn wheels_are_found_in_the_active_virtual_environment() {
    let p = Project::new(None);
    let script = "mkdir -p venv/lib/python3.11/site-packages && ln -s $PIP/.. \
        venv/lib/python3.11/site-packages/nvidia
        VIRTUAL_ENV=$PWD/venv cudald toolkit list";
    p.sh(&without_toolkit(script))
        .says("CUDA 13.0 (pip layout)")
        .says("from the Python environment");
}

#[test]
fn a_variable_beats_the_path_and_a_symlinked_nvcc_is_resolved() {
    let Some(conda) = Toolkit::conda() else {
        return;
    };
    let p = Project::new(None);
    let setup = format!(
        "mkdir -p links && ln -sf $PIP/bin/nvcc links && export PATH=$PWD/links:$PATH \
         CONDA_PREFIX={}",
        conda.root.display()
    );
    p.sh(&without_toolkit(&format!(
        "{setup}; cudald toolkit list; cudald -c helper.cu"
    )))
    .says("* CUDA 13.0")
    .says("  CUDA 12.9 (conda layout)");
    p.sh(&without_toolkit(&format!(
        "{setup}; CUDA_PATH=$CONDA_PREFIX/targets/x86_64-linux cudald toolkit list"
    )))
    .says("* CUDA 12.9");
}

#[test]
fn nvidias_debians_and_the_hpc_sdks_layouts() {
    let nvidia = "tools cuda; mkdir -p cuda/targets/x86_64-linux; ln -s $PIP/include $PIP/lib \
        cuda/targets/x86_64-linux; export CUDA_HOME=$PWD/cuda";
    let debian = "tools usr/lib/nvidia-cuda-toolkit; ln -s $PIP/include usr; ln -s $PIP/include \
        usr/lib/nvidia-cuda-toolkit
        ln -s $PIP/lib usr/lib/x86_64-linux-gnu; mkdir usr/bin; touch usr/bin/nvcc; export \
        CUDA_HOME=$PWD/usr";
    let sdk = "tools sdk/cuda/13.0; ln -s $PIP/include sdk/cuda/13.0; mkdir -p \
        sdk/cuda/13.0/lib64 sdk/math_libs/13.0/lib64 sdk/compilers/bin
        cp $PIP/lib/libcudart.so.13 sdk/cuda/13.0/lib64; ln -s $PIP/lib/libcurand* \
        sdk/math_libs/13.0/lib64
        touch sdk/compilers/bin/nvcc; export CUDA_HOME=$PWD/sdk";
    for (name, layout) in [("NVIDIA", nvidia), ("Debian", debian), ("HPC SDK", sdk)] {
        let p = Project::new(None);
        p.sh(&without_toolkit(&format!(
            "{TOOLS}; {layout}; cudald toolkit list; cudald main.c whole.cu -lcurand -o app"
        )))
        .says(&format!("* CUDA 13.0 ({name} layout)"));
        p.runs("app");
    }
}

#[test]
fn an_installed_toolkit_is_found_and_not_installed_again() {
    let run = Project::new(None).sh(&format!(
        "export XDG_DATA_HOME={}; cudald toolkit install; cudald toolkit list",
        tools_folder().display()
    ));
    run.says("is installed")
        .says("from cudald toolkit install")
        .is_silent();
}

#[test]
fn an_install_that_fails_or_is_killed_leaves_nothing_usable() {
    let p = Project::new(None);
    p.try_sh("PIP_NO_INDEX=1 cudald toolkit install")
        .exits(1)
        .says("nothing was installed")
        .says("docs.nvidia.com/cuda/eula");
    p.try_sh("cudald toolkit install 8.0")
        .exits(1)
        .says("the versions on offer are 12.0 and later");
    p.sh("ls -A ~/.local/share/cudald/toolkits").prints("");
    // A pip that has put everything in place when cudald is killed.
    p.write(
        "fake/python3",
        format!(
            "#!/bin/sh\n{}",
            without_toolkit(
                "[ $# = 3 ] && exit; while [ \"$1\" != --target ]; do shift; done
                mkdir $2 && ln -s $PIP/.. $2/nvidia && kill -KILL $PPID"
            )
        ),
    );
    p.try_sh("chmod +x fake/python3; PATH=$PWD/fake:$PATH cudald toolkit install")
        .exits(137);
    p.sh("ls ~/.local/share/cudald/toolkits/.unfinished*/packages/nvidia/cu13/bin/nvcc");
    p.try_sh("cudald toolkit list")
        .never_says(".unfinished")
        .never_says(Toolkit::pip().root.to_str().unwrap());
    p.sh("if PIP_NO_INDEX=1 cudald toolkit install; then exit 1; fi; ls -A ~/.local/share/cudald/toolkits")
        .prints("");
}
