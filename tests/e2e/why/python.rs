//! Advice that keeps to what the packages of a Python environment require.

use crate::diagnoses::{Builds, Findings};
use crate::support::{Project, system_lacks};

/// Records a package with these files, as pip does.
fn record(p: &Project, site: &str, name_and_version: &str, requires: &str, files: &[&str]) {
    let folder = format!("{site}/{name_and_version}.dist-info");
    let requires = requires
        .split_terminator(' ')
        .map(|it| format!("Requires-Dist: {it}\n"));
    let files = files.iter().map(|file| format!("{file},,\n"));
    p.write(format!("{folder}/METADATA"), String::from_iter(requires))
        .write(format!("{folder}/RECORD"), String::from_iter(files));
}

const NCCL: &str = "nvidia/nccl/lib/libnccl.so.2";
const IMPORT: &str = "cudald why .venv/bin/python -c 'import fast'";

/// Makes an environment in which the package `fast` needs NCCL 2.21 from its wheel.
fn with_nccl() -> (Project, String) {
    let p = Project::new(None);
    let site = p.environment(".venv");
    let link = format!("{site}/{NCCL} -Wl,-rpath,'$ORIGIN/../nvidia/nccl/lib'");
    let import = "import ctypes; ctypes.CDLL(__path__[0] + '/core.so')";
    p.c_library(&format!("{site}/{NCCL}"), "int ncclCommRegister() {}", "")
        .c_library(
            &format!("{site}/fast/core.so"),
            "int go() { ncclCommRegister(); }",
            &link,
        )
        .write(format!("{site}/fast/__init__.py"), import);
    record(
        &p,
        &site,
        "fast-1.0",
        "nvidia-nccl-cu12==2.21.5",
        &["fast/core.so"],
    );
    record(&p, &site, "nvidia_nccl_cu12-2.21.5", "", &[NCCL]);
    (p, site)
}

#[test]
fn a_wheel_that_is_old_overwritten_or_deleted_gets_the_required_version() {
    if !system_lacks(&["libnccl.so.2"]) {
        return;
    }
    let (p, site) = with_nccl();
    p.sh(IMPORT).is_silent();
    p.sh("cudald doctor").finds_nothing().says("site-packages");
    p.sh("cudald check fast")
        .says("core.so: shared library: ok");

    p.c_library(&format!("{site}/{NCCL}"), "int ncclGetVersion() {}", "");
    record(&p, &site, "nvidia_nccl_cu11-2.14.3", "", &[NCCL]);
    let again = "--force-reinstall --no-deps";
    let pin = "nvidia-nccl-cu12==2.21.5";
    p.fails(IMPORT)
        .finds_only("error[stale-library]", &["overwrite", again, pin]);
    p.sh("cudald doctor")
        .finds_only("warning[mixed-toolkits]", &["nvidia-nccl-cu11"]);

    p.sh(&format!(
        "cd {site}; rm -r *_cu11-*; mv nvidia_nccl_cu12-2.{{21.5,18.1}}.dist-info"
    ));
    for command in [IMPORT, "cudald check fast"] {
        p.fails(command)
            .finds_only("error[stale-library]", &[pin])
            .never_says("-lnccl");
    }
    p.fails("cudald doctor")
        .finds_only("error[unmet-requirement]", &[pin, "2.18.1"]);

    p.sh(&format!(
        "cd {site}; rm {NCCL}; mv nvidia_nccl_cu12-2.{{18.1,21.5}}.dist-info"
    ));
    p.fails(IMPORT)
        .finds_only("error[library-not-found]", &[again, pin]);

    // The command must install into this environment, and not with whichever pip is on PATH.
    p.sh(&format!("rm -r {site}/nvidia*"));
    p.fails(IMPORT)
        .finds_only("error", &[".venv/bin/python3 -m pip install nvidia-nccl"]);
}

#[test]
fn an_installed_wheel_is_not_installed_again() {
    if !system_lacks(&["libnccl.so.2"]) {
        return;
    }
    let (p, site) = with_nccl();
    let link = format!("{site}/{NCCL}");
    p.c_library(
        &format!("{site}/fast/core.so"),
        "int go() { ncclCommRegister(); }",
        &link,
    );
    let failed = p.fails(IMPORT);
    p.sh(&failed.never_says("pip install").advised_commands());
    p.sh("mv .venv moved; moved/bin/python -c 'import fast'");
}

#[test]
fn the_optional_plugins_of_nvidias_wheels_pass() {
    let p = Project::new(None);
    let site = p.environment("venv");
    let needs_mpi = |path: &str| {
        p.c_library(
            &format!("{site}/{path}"),
            "int go() { mpi(); }",
            "gone/libgone.so",
        )
    };
    p.c_library("gone/libgone.so", "int mpi() {}", "");
    needs_mpi("nvidia/nvshmem/lib/bootstrap.so")
        .sh("cudald check venv")
        .says("optional");
    needs_mpi("mine/core.so")
        .fails("cudald check venv")
        .finds_only("error", &["mine/core.so"]);
}

#[test]
fn a_build_gets_the_toolkit_that_suits_torch_and_is_told_of_isolation() {
    let p = Project::with_pip();
    let site = p.environment(".venv");
    let old = "mkdir -p old/{bin,include,lib64}; printf '#!/bin/sh\\n' >old/bin/nvcc
        chmod +x old/bin/nvcc; touch old/bin/nvcc.profile old/include/cuda_runtime.h
        echo '#define CUDART_VERSION 11080' >old/include/cuda_runtime_api.h";
    p.torch(&site).sh(old);
    let version =
        "import os; print(os.path.realpath(os.environ[\"CUDA_HOME\"] + \"/include/cuda.h\"))";
    let both = "PATH=$PWD/old/bin:$CUDA_HOME/bin:$PATH; unset CUDA_HOME";
    p.sh(&format!(
        "{both}; cudald run .venv/bin/python -c '{version}'"
    ))
    .has_notes(1)
    .says("cu13/include/cuda.h");
    p.try_sh("CUDA_HOME=$PWD/old cudald doctor")
        .finds("warning[mixed-toolkits]", &["cudald toolkit install 13.2"]);

    p.write("setup.py", "from torch.utils import cpp_extension\n")
        .write(
            "pyproject.toml",
            "[build-system]\nrequires = ['setuptools']\n",
        )
        .write("tools/uv", "#!/bin/sh\nexit 1\n")
        .sh("chmod +x tools/uv");
    p.fails("cudald run tools/uv pip install .")
        .says("isolated-build")
        .says("uv pip install --no-build-isolation .");
    p.fails("cudald run tools/uv pip install --no-build-isolation .")
        .never_says("isolated-build");
}
