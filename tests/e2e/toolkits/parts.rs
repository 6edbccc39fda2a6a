//! Parts that a toolkit lacks, and installing them. The real pip installs small wheels that the
//! tests make; `tests/run` has it install NVIDIA's.

use super::{TOOLS, without_toolkit};
use crate::diagnoses::{Builds, Findings};
use crate::support::{Project, Run, Toolkit, system_lacks};

/// Fills `index` with `cuda-toolkit` 13.0.2 and 13.1.0, and the wheels that they pin.
pub const INDEX: &str = r##"
wheel() {
  local info=w/$1-$2.dist-info; mkdir -p $info index
  printf 'Metadata-Version: 2.1\nName: %s\nVersion: %s\n%b' $1 $2 "$3" > $info/METADATA
  printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' > $info/WHEEL
  touch $info/RECORD; python3 -m zipfile -c index/$1-$2-py3-none-any.whl w/*; rm -r w
}
pins() { for extra in "${@:2}"; do
  printf '%s' "Provides-Extra: $extra\nRequires-Dist: nvidia-$extra==$1.*; extra == '$extra'\n"
done; }
top=w/nvidia/cu13
for minor in 0 1; do
  mkdir -p $top/{bin,include,lib}; touch $top/{bin/nvcc,include/cuda_runtime.h,lib/libcudart.so.13}
  echo "#define CUDART_VERSION 130${minor}0" > $top/include/cuda_runtime_api.h
  wheel nvidia_nvcc 13.$minor.1
done
for name in cufft nvJitLink; do
  mkdir -p $top/{include,lib}; echo "int ${name}Answer(void);" > $top/include/$name.h
  gcc -shared -fPIC -xc - -Wl,-soname,lib$name.so.12 -o $top/lib/lib$name.so.12 <<< "int ${name}Answer() { return 42; }"
  wheel nvidia_${name,,} 13.0.1
done
for file in thrust/version.h cub/cub.cuh cuda/atomic; do
  install -D /dev/null w/nvidia/cuda_cccl/include/$file
done
wheel nvidia_cuda_cccl_cu11 11.8.89
for version in 12.8.90 12.9.27; do
  install -D /dev/null w/nvidia/cuda_cccl/include/cub/cub.cuh; wheel nvidia_cuda_cccl_cu12 $version
done
mkdir -p $top/lib; gcc -c -xc - -o os.o <<< "int culibosAnswer() { return 0; }"
ar rc $top/lib/libculibos.a os.o; wheel nvidia_culibos 13.0.1
wheel cuda_toolkit 13.0.2 "$(pins 13.0 nvcc cufft nvjitlink culibos)"
wheel cuda_toolkit 13.1.0 "$(pins 13.1 nvcc)"
"##;
pub const OFFLINE: &str = "export PIP_NO_INDEX=1 PIP_FIND_LINKS=$PWD/index";
const USE_FFT: &str =
    "#include <cufft.h>\n#include <stdio.h>\nint main(void) { printf(\"%d\", cufftAnswer()); }";

/// `wheels FOLDER`: CUDA 13.0 as pip leaves it there, with no library but the runtime.
pub fn with_wheels(script: &str) -> String {
    without_toolkit(&format!(
        "{TOOLS}; {OFFLINE}
         wheels() {{
           tools $1/nvidia/cu13; mkdir $1/nvidia/cu13/{{include,lib}} $1/nvidia_cuda_nvcc-13.0.88.dist-info
           ln -s $PIP/include/* $1/nvidia/cu13/include; ln -s $PIP/lib/libcuda* $1/nvidia/cu13/lib
         }}; {script}"
    ))
}

pub fn advised_command(run: &Run) -> &str {
    let (_, help) = run.stderr.split_once("help: run `").unwrap();
    help.split('`').next().unwrap()
}

/// The folders are those that cudald 0.1 made: no `cuda-toolkit` among the wheels, and a view.
#[test]
fn a_toolkit_and_a_view_of_the_first_release_work_and_take_new_parts() {
    if !system_lacks(&["cufft.h"]) {
        return;
    }
    let p = Project::new(None).with_old_thrusts();
    p.write("fft.c", USE_FFT).sh(INDEX);
    p.sh(&with_wheels(
        "data=~/.local/share/cudald; wheels $data/toolkits/13.0
         kit=$data/toolkits/13.0/nvidia/cu13 view=$data/views/cuda-0123456789ab
         mkdir -p $view/{bin,lib64}; ln -s $view view
         ln -s $kit/bin/{crt,cudafe++,fatbinary,nvcc.profile,nvlink,ptxas} $view/bin
         ln -s $kit/bin/nvcc $view/bin/nvcc.real; ln -s $(command -v cudald) $view/bin/nvcc
         ln -s $kit/{include,nvvm} $view; ln -s lib64 $view/lib; ln -s $kit/lib/* $view/lib64
         ln -s $kit/lib/libcudart.so.13 $view/lib64/libcudart.so
         $view/bin/nvcc main.c whole.cu -cudart shared -L$view/lib64 -o app
         cudald toolkit install; ls -iR $kit/bin > before",
    ))
    .says("CUDA 13.0")
    .is_silent();

    let failed = p.fails("CUDA_HOME=view cudald fft.c -lcufft -o fft");
    failed.finds_only("error[missing-toolkit-part]", &["cufft.h", "cuFFT"]);
    assert_eq!(
        advised_command(&failed),
        "cudald toolkit install 13.0 cufft"
    );
    p.sh(&format!("{OFFLINE}; {}", advised_command(&failed)))
        .says("nvJitLink, cuFFT");
    p.sh("CUDA_HOME=view cudald fft.c -lcufft -o fft; ./fft")
        .prints("42");
    p.sh("ls -iR ~/.local/share/cudald/toolkits/13.0/nvidia/cu13/bin | cmp - before");
    p.runs("app");
}

#[test]
fn the_help_for_pips_toolkit_works() {
    if !system_lacks(&["cufft.h"]) {
        return;
    }
    let p = Project::new(None);
    p.write("fft.c", USE_FFT).sh(INDEX);
    p.sh(&with_wheels("wheels packages"));
    let build = "CUDA_HOME=$PWD/packages/nvidia/cu13 cudald fft.c -lcufft -o fft";
    let failed = p.fails(build);
    failed.finds_only(
        "error[missing-toolkit-part]",
        &["'cuda-toolkit[nvjitlink,cufft]==13.0.*'"],
    );
    p.sh(&format!(
        "{OFFLINE}; {}; {build}; ./fft >&2",
        advised_command(&failed)
    ))
    .says("42");
}

#[test]
fn headers_libraries_and_symbols_name_their_part() {
    if !system_lacks(&["cusolverDn.h", "libcudnn.so", "libcurand_static.a"]) {
        return;
    }
    let p = Project::with_pip();
    p.write("solve.cu", "#include <cusolverDn.h>")
        .write("other.c", "#include <cusolver_helper.h>")
        .compiled(
            "call.c",
            "int ncclAllReduce(void); int main(void) { return ncclAllReduce(); }",
        );
    for (line, texts) in [
        (
            "-c solve.cu",
            ["cusolverDn.h", "toolkit install 13.0 cusolver"],
        ),
        (
            "call.o -lcudnn",
            ["library-not-found]: -lcudnn", "toolkit install 13.0 cudnn"],
        ),
        (
            "call.o -lcudart",
            ["ncclAllReduce", "toolkit install 13.0 nccl"],
        ),
        (
            "call.o -Wl,-Bstatic -lcurand_static -Wl,-Bdynamic",
            ["static", "with -lcurand"],
        ),
    ] {
        p.fails(&format!("cudald {line}")).finds("error[", &texts);
    }
    p.fails("cudald -c other.c").finds_nothing();
    if let Some(conda) = Toolkit::conda() {
        p.fails(&format!(
            "CUDA_HOME={} cudald -xc -c solve.cu",
            conda.root.display()
        ))
        .finds_only(
            "error[missing-toolkit-part]",
            &["cuda-version=12.9 libcusolver-dev"],
        );
    }
}

#[test]
fn a_shared_library_stands_in_for_an_archive_that_the_toolkit_lacks() {
    if !system_lacks(&["libcurand_static.a"]) {
        return;
    }
    let p = Project::with_pip();
    p.compiled(
        "call.c",
        "int curandGetVersion(int *); int main(void) { int it; return curandGetVersion(&it); }",
    )
    .sh("cudald call.o -lcurand_static && ./a.out")
    .says("has no libcurand_static.a")
    .has_notes(1);
    p.fails("CUDALD_ADD_LIBRARIES=0 cudald call.o -lcurand_static")
        .finds("error[library-not-found]", &["with -lcurand"]);
}

#[test]
fn doctor_lists_the_parts_and_misses_cccl() {
    let p = Project::new(None);
    p.sh(&with_wheels(
        "wheels packages; export CUDA_HOME=$PWD/packages/nvidia/cu13
         rm $CUDA_HOME/include/cccl; ln -s $PIP/lib/libcurand* $CUDA_HOME/lib; cudald doctor",
    ))
    .says("installed: curand\n")
    .says("`cudald toolkit install thrust1`")
    .says("missing: cccl, cublas, cufft")
    .finds_only(
        "warning[missing-toolkit-part]",
        &["CCCL", "cuda-toolkit[cccl]"],
    );
}

#[test]
fn the_version_suits_the_driver_and_pips_settings_do_not_get_in_the_way() {
    let p = Project::new(None);
    p.sh(INDEX);
    p.compiled("driver.c", crate::check::DRIVER)
        .sh("gcc -shared driver.o -o libcuda.so.1");
    let install = |words: &str| {
        p.sh(&format!(
            "{OFFLINE} PIP_REQUIRE_VIRTUALENV=1 PIP_PREFIX=$PWD/elsewhere LD_LIBRARY_PATH=$PWD
             cudald toolkit install {words}; test ! -e elsewhere"
        ))
    };
    install("").says("CUDA 13.0 (pip layout)");
    install("13.1").says("CUDA 13.1 (pip layout)");
    p.fails(&format!("{OFFLINE}; cudald toolkit install 13.1 npp"))
        .says("no wheel of NPP");
    p.fails("cudald toolkit install blas")
        .says("the parts are cccl, cublas");
    p.fails("PATH=$(dirname $(command -v cudald)) cudald toolkit install 12.9")
        .says("micromamba");
}

#[test]
fn the_demanglers_header_is_a_part() {
    Project::with_pip()
        .write("a.cu", "#include <nv_decode.h>\n")
        .try_sh("cudald -c a.cu")
        .says("error[missing-toolkit-part]: nv_decode.h")
        .says("cuxxfilt");
}
