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
    p.fails("cudald why tools/uv pip install .")
        .finds_only("error[isolated-build]", &[]);
    let build = "tools/uv pip install --no-build-isolation .";
    p.fails(&format!("{both}; cudald why {build}"))
        .finds_only("error[mixed-toolkits]", &[&format!("cudald run {build}")]);
    for command in ["run", "why"] {
        p.fails(&format!("cudald {command} tools/uv pip install flash-attn"))
            .says("cudald run tools/uv pip install --no-build-isolation flash-attn");
    }
}

/// Installs a package whose import loads these files of its own, and survives those that end in `?`.
fn loading_package(p: &Project, site: &str, name: &str, files: &[&str]) {
    let mut script = String::from("import contextlib, ctypes\n");
    for file in files {
        let load = format!("ctypes.CDLL(__path__[0] + '/{}')", file.trim_matches('?'));
        script += &match file.ends_with('?') {
            true => format!("with contextlib.suppress(OSError): {load}\n"),
            false => format!("{load}\n"),
        };
    }
    p.write(format!("{site}/{name}/__init__.py"), script);
}

#[test]
fn a_torchaudio_that_is_newer_than_torch_gets_the_release_of_torchs_number() {
    let p = Project::new(None);
    let site = p.environment(".venv");
    let build = |function: &str| {
        let source =
            format!("namespace at {{ int {function}(); }} int go() {{ return at::{function}(); }}");
        let link = format!("-Wl,--no-as-needed {site}/torch/lib/libtorch_cpu.so");
        p.library(&format!("{site}/torchaudio/core.so"), &source, &link);
    };
    p.torch(&site);
    build("newer");
    loading_package(&p, &site, "torchaudio", &["core.so"]);
    record(&p, &site, "torch-2.16.0+cu132", "", &[]);
    record(&p, &site, "torchaudio-2.17.0", "", &["torchaudio/core.so"]);
    let import = "cudald why .venv/bin/python -c 'import torch, torchaudio'";
    let command = ".venv/bin/python3 -m pip install torchaudio==2.16.0 torch==2.16.0+cu132";
    p.fails(import)
        .finds_only("error[torch-mismatch]", &["too new", command]);

    // The number of an older torchaudio says nothing, since its last release serves later torches.
    p.sh(&format!("mv {site}/torchaudio-2.{{17,9}}.0.dist-info"));
    p.fails(import).never_says("too new");
    build("answer");
    p.sh(import).is_silent();
}

#[test]
fn a_packages_optional_and_preloaded_libraries_are_no_fault() {
    if !system_lacks(&["libnccl.so.2", "libcudart.so.12"]) {
        return;
    }
    let p = Project::new(None);
    let site = p.environment(".venv");
    let part = |name: &str, needs: &str| {
        let link = format!("-Wl,--no-as-needed {needs}");
        p.c_library(&format!("{site}/audio/{name}"), "", &link);
    };
    for name in ["libcodec.so.1", "libnccl.so.2", "libcudart.so.12"] {
        p.c_library(&format!("gone/{name}"), "", "");
    }
    p.torch(&site);
    let torch = format!("{site}/torch/lib/libc10.so");
    part("cpu.so", "");
    part("libbase.so", "");
    part("user.so", &format!("{site}/audio/libbase.so"));
    part("codec.so", &format!("{torch} gone/libcodec.so.1"));
    part("cluster.so", "gone/libnccl.so.2");
    part("cuda121.so", "gone/libcudart.so.12");
    part("cuda124.so", "gone/libcudart.so.12");
    loading_package(&p, &site, "audio", &["libbase.so", "user.so", "codec.so?"]);
    p.sh("cudald why .venv/bin/python -c 'import torch, audio'")
        .is_silent();
    p.sh("cudald check audio")
        .finds_nothing()
        .says("codec.so: shared library: ok, as an optional plugin that needs libcodec.so.1");

    loading_package(&p, &site, "audio", &["user.so", "codec.so?"]);
    record(&p, &site, "other-1.0", "nvidia-nccl-cu12", &[]);
    p.sh(&format!("rm {site}/audio/cuda124.so"));
    let failed = p.fails("cudald check audio");
    for name in ["user.so", "cluster.so", "cuda121.so"] {
        failed.says(&format!("{name}: shared library: FAILS"));
    }

    p.sh(&format!(
        "cd {site}; rm audio/{{user,cluster}}.so; mkdir -p nvidia/cuda_runtime/lib
         cp $OLDPWD/gone/libcudart.so.12 nvidia/cuda_runtime/lib"
    ));
    p.fails("cudald check audio");
    let files = ["audio/cuda121.so"];
    record(&p, &site, "audio-1.0", "cuda-pathfinder", &files);
    p.sh("cudald check audio").finds_nothing();

    let link = "-Wl,--no-as-needed gone/libcodec.so.1";
    p.c_library(
        &format!("{site}/audio/pool.so"),
        "int PyInit_pool() {}",
        link,
    )
    .write(format!("{site}/audio/a.py"), "def f():\n  import pool\n");
    let by_folder = format!("cudald check {site}/audio");
    p.sh(&by_folder).finds_nothing();
    p.write(format!("{site}/audio/b.py"), "from . import pool\n")
        .fails(&by_folder);
}

#[test]
fn missing_wheels_come_from_the_packages_extra_or_its_requirements() {
    if !system_lacks(&["libnvrtc.so.12", "libnvrtc.so.13"]) {
        return;
    }
    let p = Project::new(None);
    let site = p.environment(".venv");
    let tries = "import ctypes; ctypes.CDLL(__path__[0] + '/core.so')
try: ctypes.CDLL('libnvrtc.so.13')
except OSError: ctypes.CDLL('libnvrtc.so.12')";
    p.c_library(&format!("{site}/fast/core.so"), "", "")
        .write(format!("{site}/fast/__init__.py"), tries);
    let extras = "cuda-toolkit[nvrtc]==12.*;extra=='ctk' cuda-toolkit[nvrtc]==12.*;extra=='all' \
        scipy;extra=='all'\nProvides-Extra:all\nProvides-Extra:ctk";
    record(&p, &site, "fast-1.0", extras, &["fast/core.so"]);
    p.fails(IMPORT)
        .finds_only("error", &["libnvrtc.so.12", "install 'fast[ctk]==1.0'`"]);

    let always = "cuda-toolkit[nvrtc]==12.6.3";
    record(&p, &site, "fast-1.0", always, &["fast/core.so"]);
    p.fails(IMPORT).finds_only("error", &["install fast==1.0`"]);
}

#[test]
fn a_wrong_copy_that_loads_is_named_only_if_the_command_fails() {
    let (p, site) = with_nccl();
    let failing = "cudald why .venv/bin/python -c 'import fast; exit(3)'";
    p.try_sh(failing).says("sees no fault");
    p.c_library("old/libnccl.so.2", "int ncclCommRegister() {}", "");
    p.sh(&format!("LD_LIBRARY_PATH=$PWD/old {IMPORT}"))
        .is_silent();
    p.try_sh(&format!("LD_LIBRARY_PATH=$PWD/old {failing}"))
        .exits(3)
        .finds_nothing()
        .says("old out of LD_LIBRARY_PATH");
    p.sh(&format!(
        "mv {site}/nvidia_nccl_cu12-2.{{21.5,18.1}}.dist-info"
    ));
    p.try_sh(failing)
        .finds_nothing()
        .says("pip install nvidia-nccl-cu12==2.21.5");
}

#[test]
fn an_old_runtime_does_not_serve_a_newer_program() {
    if !system_lacks(&["libcurand.so.10"]) {
        return;
    }
    let p = Project::new(None);
    let old = "data/cudald/runtimes/10.2/lib";
    let link = |runtime: &str| format!("-Wl,--no-as-needed {runtime} {old}/libcurand.so.10");
    p.c_library(&format!("{old}/libcudart.so.10.2"), "", "")
        .c_library(&format!("{old}/libcurand.so.10"), "", "")
        .c_library("lib/libcudart.so.12", "", "")
        .c_program("old", "", &link(&format!("{old}/libcudart.so.10.2")))
        .c_program("new", "", &link("lib/libcudart.so.12"));
    p.sh("XDG_DATA_HOME=$PWD/data cudald fix old; ./old");
    p.fails("XDG_DATA_HOME=$PWD/data cudald why ./new")
        .finds_only("error", &["cudald toolkit install 12 curand"]);
}

#[test]
fn a_library_that_is_neither_linked_nor_installed_is_named() {
    if !system_lacks(&["libcudart.so.12", "libcurand.so.10"]) {
        return;
    }
    let p = Project::new(None);
    let site = p.environment(".venv");
    let runtime = format!("{site}/nvidia/cuda_runtime/lib/libcudart.so.12");
    let (core, fix) = (format!("{site}/fast/core.so"), "and then `cudald fix");
    let import = "import ctypes; ctypes.CDLL(__path__[0] + '/core.so')";
    p.c_library(&runtime, "int cudaFree() {}", "")
        .c_library(
            &core,
            "int go() { cudaFree(); curandGetVersion(); }",
            &runtime,
        )
        .write(format!("{site}/fast/__init__.py"), import);
    let advice = "-m pip install nvidia-curand-cu12`";
    let explained = p.try_sh(IMPORT);
    explained.exits(1).says("this machine has that library");
    explained.says(advice).says(fix);
    p.try_sh(&format!("LD_LIBRARY_PATH=$(dirname {runtime}) {IMPORT}"))
        .says(advice);
    p.try_sh(&format!("cudald fix {core}"))
        .exits(1)
        .says("`curandGetVersion` would stay undefined");
    p.try_sh(&format!(
        "cp {core} .; cudald fix core.so --from $(dirname {runtime})"
    ))
    .says("run `cudald toolkit install 12 curand`");

    let installed = format!("{site}/nvidia/curand/lib/libcurand.so.10");
    p.c_library(&installed, "int curandGetVersion() {}", "")
        .sh(&format!("cudald fix {core}; {IMPORT}"));
}
