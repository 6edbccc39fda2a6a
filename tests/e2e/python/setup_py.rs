//! Tests what a Python that imports torch is told under `cudald run`.

use crate::support::Project;

const TORCH: &str = "from . import cuda, version\ndef sees_gpu(): return cuda.is_available()\n";
const CUDA: &str = "def is_available(): return False
def device_count(): return 0
def current_device(): raise RuntimeError
def get_device_capability(device=None): raise RuntimeError
def get_device_properties(device=None): raise RuntimeError
def mem_get_info(): raise RuntimeError('no driver')
";
const ASKS: &str = "import torch\nprint(torch.cuda.is_available(), torch.sees_gpu())\n";
const RUN: &str = "cudald run env/bin/python";

/// Also returns the folder of packages.
fn with_torch() -> (Project, String) {
    let p = Project::with_pip();
    let site = p.environment_with_pip("env");
    p.write(format!("{site}/torch/__init__.py"), TORCH)
        .write(format!("{site}/torch/cuda.py"), CUDA)
        .write(
            format!("{site}/torch/version.py"),
            "__version__ = '2.11.0'\ncuda = '13.0'\n",
        )
        .write(format!("{site}/torch/utils/__init__.py"), "");
    (p, site)
}

#[test]
fn only_a_setup_py_with_kernels_is_told_of_a_gpu() {
    let (p, _) = with_torch();
    p.write("ext/setup.py", ASKS)
        .write("ext/train.py", ASKS)
        .write("ext/imports.py", "import setup")
        .write("ext/.cache/other.cu", "");
    let gets_truth = |line: &str| {
        p.sh(line).prints("False False").has_no_message();
    };
    gets_truth(&format!("{RUN} ext/setup.py"));
    p.write("ext/src/kernel.cu", "");
    p.sh(&format!("{RUN} ext/setup.py"))
        .prints("True False")
        .has_notes(1)
        .says("mended: torch sees no GPU");
    gets_truth(&format!("{RUN} ext/train.py"));
    gets_truth(&format!("{RUN} ext/imports.py"));
    gets_truth(&format!("CUDALD_ASSUME_GPU=0 {RUN} ext/setup.py"));

    p.write(
        "ext/setup.py",
        "import setuptools, torch
assert torch.cuda.is_available() and torch.cuda.get_device_capability() == (9, 0)
setuptools.setup(name='ext', py_modules=['train'])",
    );
    p.sh("env/bin/pip install setuptools");
    let install = "env/bin/pip install --no-build-isolation ./ext";
    p.try_sh(install).exits(1);
    p.sh(&format!("CUDAARCHS=90 cudald run {install}"))
        .says_once("mended: torch sees no GPU");
}

#[test]
fn a_setup_py_that_needs_more_than_the_architecture_gets_the_truth() {
    let (p, _) = with_torch();
    p.write("ext/kernel.cu", "");
    for (question, answer, notes) in [
        ("get_device_properties(0).major", "9", 1),
        ("get_device_properties(0).multi_processor_count", "none", 2),
        ("mem_get_info()", "none", 2),
    ] {
        let text = format!(
            "import os, torch\nos.chdir('ext')\n\
             print(torch.cuda.{question} if torch.cuda.is_available() else 'none')"
        );
        p.write("ext/setup.py", text)
            .sh(&format!("CUDAARCHS=90 {RUN} ext/setup.py"))
            .prints(answer)
            .has_notes(notes);
    }
}

#[test]
fn python_starts_as_it_would_and_finds_its_ninja() {
    let (p, site) = with_torch();
    p.write("own/sitecustomize.py", "print('own')")
        .write("env/bin/ninja", "")
        .write(
            "a.py",
            "import sys, sitecustomize; print(sys.path, sitecustomize.__file__)",
        );
    p.sh(&format!(
        "export PYTHONPATH=own; diff <(env/bin/python a.py) <({RUN} a.py)"
    ))
    .is_silent();
    p.write("a.py", "import os, shutil\nos.environ['PATH'] = '/none'\nimport torch\nprint(shutil.which('ninja'))");
    p.sh(&format!("chmod +x env/bin/ninja; {RUN} a.py"))
        .is_silent()
        .says("env/bin/ninja");
    p.sh(&format!(
        "rm -r {site}/torch; {RUN} -c 'import os; print(os.getenv(\"PYTHONPATH\"))'"
    ))
    .prints("None");
}

#[test]
fn removed_modules_are_named_where_they_stop_a_program() {
    let (p, _) = with_torch();
    for (code, name) in [
        (
            "from torch.utils.ffi import create_extension",
            "torch.utils.ffi",
        ),
        ("from torch._six import inf", "torch._six"),
        ("from torch import _six", "torch._six"),
        ("import torch; torch._six.PY3", "torch._six"),
    ] {
        p.try_sh(&format!("{RUN} -c '{code}'"))
            .exits(1)
            .says("Traceback")
            .says(&format!(
                "error[removed-torch-api]: torch has removed `{name}`"
            ));
    }
    p.write(
        "a.py",
        "try: import torch._six\nexcept ImportError: pass\nimport torch.other",
    );
    p.try_sh(&format!("{RUN} a.py"))
        .exits(1)
        .says("error[failed-step]")
        .never_tells("removed-torch-api");
}

#[test]
fn an_architecture_that_torch_lacks_becomes_one_that_runs_there() {
    let (p, site) = with_torch();
    p.write(
        format!("{site}/torch/utils/cpp_extension.py"),
        "supported_arches = ['8.0', '8.6', '8.7',\n '9.0a', '10.0']\nothers = ['8.8']",
    );
    let list = |wanted: &str| {
        p.sh(&format!(
            "CUDAARCHS='{wanted}' {RUN} -c 'import os; print(os.environ[\"TORCH_CUDA_ARCH_LIST\"])'"
        ))
    };
    list("80-real;90a").prints("8.0;9.0a+PTX").is_silent();
    list("88")
        .prints("8.6+PTX")
        .says_once("has no name for sm_88");
    list("100f-real")
        .prints("10.0")
        .says("-gencode=arch=compute_100f,code=sm_100f");
    list("120-real").prints("12.0").says("it will refuse");
}
