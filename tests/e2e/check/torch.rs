//! Extensions that are imported after torch. Each verdict is compared with the real loader's.

use crate::diagnoses::{Builds, Findings};
use crate::support::{Project, Run};

/// `declaration` declares what `call` calls.
fn extension(project: &Project, path: &str, declaration: &str, call: &str, options: &str) {
    let source = format!("{declaration}\nextern \"C\" long PyInit_ext() {{ return {call}; }}");
    project.library(path, &source, &format!("-Wl,--no-as-needed {options}"));
}

#[track_caller]
fn checked(project: &Project, path: &str) -> Run {
    let imported = project.try_sh(&format!(
        "env/bin/python -c 'import ctypes, torch; ctypes.CDLL(\"./{path}\")'"
    ));
    let run = project.try_sh(&format!("cudald check {path}"));
    run.exits(imported.status);
    run
}

#[test]
fn torch_serves_the_extensions_that_name_its_libraries() {
    let project = Project::new(None);
    let site = project.environment("env");
    project.torch(&site);
    let (path, c10) = (
        format!("{site}/pkg/ext.so"),
        format!("-L{site}/torch/lib -lc10"),
    );
    let right = "namespace c10 { int answer(int); }";
    extension(&project, &path, right, "c10::answer(1)", &c10);
    checked(&project, &path).exits(0).is_silent();

    project.sh(&format!("cp {path} ext.so"));
    project
        .fails("cudald check ext.so")
        .finds_only("error[library-not-found]", &["pip install torch"]);
    project
        .sh(". env/bin/activate; cudald check ext.so")
        .is_silent();

    let older = "namespace c10 { int answer(long); }";
    extension(&project, &path, older, "c10::answer(1)", &c10);
    let texts = ["torch 2.16.0", "another torch", "c10::answer(int)"];
    checked(&project, &path).finds_only("error[torch-mismatch]", &texts);

    let unlinked = "namespace at { int answer(); }";
    extension(&project, &path, unlinked, "at::answer()", &c10);
    checked(&project, &path).finds_only("error[forgotten-input]", &["-ltorch_cpu"]);
    extension(
        &project,
        &path,
        unlinked,
        "at::answer()",
        &format!("{c10} -ltorch_cpu"),
    );
    checked(&project, &path).exits(0).is_silent();

    project.library("cuda/libc10_cuda.so", "", "");
    extension(&project, &path, "", "0", "-Lcuda -lc10_cuda");
    checked(&project, &path).finds_only("error[torch-mismatch]", &["libc10_cuda.so", "with CUDA"]);
}

#[test]
fn a_library_of_operators_must_be_whole_too() {
    let project = Project::new(None);
    let site = project.environment("env");
    let class = "namespace torch { struct Library { Library(); }; }";
    project.torch(&site).library(
        &format!("{site}/torch/lib/libc10.so"),
        &format!(
            "{class} torch::Library::Library() {{}} namespace c10 {{ void answer(int) {{}} }}"
        ),
        "",
    );
    let path = format!("{site}/ops.so");
    project.library(
        &path,
        &format!("{class} torch::Library operators; void gone(); void call() {{ gone(); }}"),
        &format!("-L{site}/torch/lib -lc10"),
    );
    checked(&project, &path).finds_only("error[undefined-symbol]", &["gone()"]);
}

#[test]
fn the_advice_is_in_torchs_terms() {
    let project = Project::with_pip();
    let site = project.environment("env");
    let torch = format!("-L{site}/torch/lib -lc10");
    project.torch(&site).objects("whole").library(
        &format!("{site}/torch/lib/libtorch_global_deps.so"),
        "",
        "-Wl,--no-as-needed $RT",
    );
    let path = format!("{site}/ext.so");
    extension(
        &project,
        &path,
        "",
        "0",
        &format!("whole.o {torch} -L$LIB -l:libcudart.so.13"),
    );
    checked(&project, &path).exits(0).is_silent();
    project
        .fails(&format!("cudald check --gpu sm_75 {path}"))
        .finds_only("error[no-code-for-gpu]", &["TORCH_CUDA_ARCH_LIST=7.5"]);

    for (runtime, text) in [
        ("libcudart.so.12", "torch has CUDA 13.2"),
        ("libcudart-1a2b.so.13", "--exclude"),
    ] {
        project.library(&format!("{site}/{runtime}"), "", "");
        let options = format!("{torch} {site}/{runtime} -Wl,-rpath,'$ORIGIN'");
        extension(&project, &path, "", "0", &options);
        checked(&project, &path)
            .exits(0)
            .finds_only("warning[mixed-cudart]", &[text]);
    }
}

#[test]
fn an_optional_part_of_torch_does_not_fail_it() {
    let project = Project::new(None);
    let site = project.environment("env");
    project.torch(&site).library("gone/libgone.so", "", "");
    let options = format!("-L{site}/torch/lib -lc10 -Lgone -lgone");
    extension(&project, &format!("{site}/torch/ext.so"), "", "0", &options);
    project
        .sh(&format!("cudald check {site}/torch"))
        .finds_nothing()
        .says("as an optional plugin");
    project
        .sh(&format!("cudald check {site}/torch/ext.so"))
        .finds_only("warning[library-not-found]", &["libgone.so"]);
    project
        .library(
            &format!("{site}/torch/lib/libc10.so"),
            "",
            "-Wl,--no-as-needed -Lgone -lgone",
        )
        .fails(&format!("cudald check {site}/torch"));
}

#[test]
fn torch_is_found_wherever_python_finds_it() {
    const FINDER: &str = "import importlib.machinery, sys
class Finder:
    def find_spec(name, path, target=None):
        return importlib.machinery.PathFinder.find_spec(name, [sys.prefix + '/../elsewhere'])
sys.meta_path.append(Finder)";
    let project = Project::new(None);
    let site = project.environment("env");
    project.torch("elsewhere");
    let inside = format!("{site}/pkg/ext.so");
    let (declaration, c10) = (
        "namespace c10 { int answer(int); }",
        "-Lelsewhere/torch/lib -lc10",
    );
    extension(&project, &inside, declaration, "c10::answer(1)", c10);
    project
        .write(format!("{site}/finder.py"), FINDER)
        .write("importlib.py", "open('ran', 'w')")
        .sh(&format!(
            "cp {inside} ext.so; (cd {site}; python3 -m zipfile -c $OLDPWD/p.whl pkg)"
        ));
    let all = format!("cudald check ext.so {inside} p.whl");
    project
        .fails(&all)
        .says_once("ext.so: Python extension module: FAILS\nin all: 3 failed");
    for setup in [
        "export PYTHONPATH=$PWD/elsewhere".to_owned(),
        format!(". env/bin/activate; echo import finder >{site}/torch.pth"),
        format!(". env/bin/activate; echo $PWD/elsewhere >{site}/torch.pth"),
    ] {
        project
            .sh(&format!("{setup}; {all}; test ! -e ran"))
            .is_silent();
    }
    // An environment that is not the user's is read, and not run.
    project.sh(&format!(
        "echo 'import os; os.mkdir(\"ran\")' >{site}/code.pth; cudald check {inside}; test ! -e ran"
    ));
}
