//! A compile with nvcc's steps side by side gives what nvcc gives.

use crate::support::{Project, Toolkit, with_each_toolkit};

/// `same ARGS` compiles both ways, and compares the status, the messages, the dependency file and
/// the object. Debugging information names the folder of the steps' files, so nvcc gets cudald's.
const SAME: &str = r#"
same() {
  rm -f ours.* theirs.* out.*
  CUDALD_VERIFY=off cudald nvcc --cudald-verbose --cudald-jobs=4 "$@" -o out.o 2>log && echo 0 >ours.status || echo $? >ours.status
  grep -q '^# side by side: .*-E -x c++' log
  sed '/^# \|^[^ ]*nvcc -ccbin /d' log >ours.said
  for file in out.*; do [[ ! -e $file ]] || mv "$file" "ours.${file#out.}"; done
  keep=$(grep -om1 "$TMPDIR/cudald-[0-9a-f]*/[0-9a-f]*-steps" log | sed -n 1p)
  mkdir -p "$keep"
  "$CUDA_HOME/bin/nvcc" -ccbin "$(which g++)" --keep --keep-dir "$keep" "$@" -o out.o 2>theirs.said && echo 0 >theirs.status || echo $? >theirs.status
  for file in out.*; do [[ ! -e $file ]] || mv "$file" "theirs.${file#out.}"; done
  for part in status said d o; do
    [[ ! -e ours.$part && ! -e theirs.$part ]] || diff ours.$part theirs.$part || { echo "$part differs for: $*"; return 1; }
  done
}
"#;

const VARIED: &str = r#"#warning in every pass
namespace { __device__ int hidden; __global__ void unnamed(int *slot) { int unused; *slot = hidden; } }
void launch(int *slot) { unnamed<<<1, 1>>>(slot); }
"#;

#[test]
fn objects_dependency_files_and_messages_are_nvccs() {
    for toolkit in Toolkit::all().into_iter().chain([Toolkit::newest()]) {
        let p = Project::new(Some(toolkit));
        p.write("varied.cu", VARIED);
        p.sh(&format!(
            "{SAME}
            same -arch=sm_80 -O2 -O3 -g -G -MD -MP -dc varied.cu; grep -c 'in every pass' ours.said; test -s ours.d
            same -gencode 'arch=compute_80,code=[sm_80,sm_86]' -gencode arch=compute_90,code=compute_90 -lineinfo -MMD -c varied.cu
            same -arch=sm_80 -dlto -dc varied.cu; test -s ours.o
            same -arch=compute_80 '-DTEXT=\"a b; c\"' -c varied.cu"
        ));
    }
}

#[test]
fn a_source_whose_passes_disagree_on_the_module_id_gets_the_hosts() {
    with_each_toolkit(|p| {
        let kernel = "static __global__ void k() {}\nstatic int start = (k<<<1, 1>>>(), 0);\n";
        p.write("nameless.cu", kernel).write(
            "split.cu",
            format!("#ifdef __CUDA_ARCH__\nvoid device_first() {{}}\n#endif\nvoid second() {{}}\n{kernel}"),
        );
        p.sh(&format!(
            "{SAME}
            same -arch=sm_80 -w -dc split.cu; grep -c 'side by side: .*cicc\"' log
            same -arch=sm_80 -w -frandom-seed=1 -dc nameless.cu"
        ))
        .prints("2");
    });
    let p = Project::with_pip();
    p.write(
        "nameless.cu",
        "static __global__ void k() {}\nstatic int start = (k<<<1, 1>>>(), 0);",
    );
    p.relocatable_objects("user helper")
        .sh("cudald --cudald-jobs=2 -w -arch=sm_80 -dc nameless.cu; cudald main.c nameless.o user.o helper.o -o app");
    p.runs("app");
}

#[test]
fn an_error_at_any_step_is_printed_once_with_nvccs_status() {
    with_each_toolkit(|p| {
        p.write("missing.cu", "#include \"nowhere.h\"")
            .write("both.cu", "int x = nonsense;")
            .write(
                "device.cu",
                "#ifdef __CUDA_ARCH__\nint x = nonsense;\n#endif",
            )
            .write("host.cu", "void f() { asm(\"\" :: \"?!\"(1)); }");
        p.sh(&format!(
            "{SAME} for name in missing both device user host; do same -arch=sm_80 -MMD -c $name.cu; test $(cat ours.status) != 0; done"
        ));
    });
}

/// No release has the step that this nvcc lists.
const NVCC_WITH_A_NEW_STEP: &str = r#"#!/bin/bash
[[ $* == *--dryrun* ]] || { echo whole >>runs; exec "$REAL" "$@"; }
"$REAL" "$@" 2>&1 | sed 's/^#$ fatbinary/#$ touch optimised\n&/' >&2
"#;

#[test]
fn a_changed_list_of_steps_is_left_to_nvcc() {
    let p = Project::with_pip();
    p.write("new-nvcc", NVCC_WITH_A_NEW_STEP)
        .sh("cp -as $CUDA_HOME next; rm next/bin/nvcc; install new-nvcc next/bin/nvcc");
    p.sh("REAL=$CUDA_HOME/bin/nvcc CUDA_HOME=$PWD/next cudald --cudald-verbose --cudald-jobs=2 -c whole.cu; grep -q whole runs; test ! -e optimised")
        .never_tells("side by side");
    p.sh("cudald main.c whole.o -o app");
    p.runs("app");
}

#[test]
fn nvcc_runs_whole_without_an_idle_core_or_when_the_line_needs_it() {
    let p = Project::with_pip();
    let line = "cudald --cudald-dry-run -c whole.cu";
    p.sh(&format!("{line} --cudald-jobs=2; ls -A $TMPDIR"))
        .says("side by side")
        .says("#   cudafe++")
        .never_says("\ncudald-");
    for words in [
        "--cudald-jobs=1",
        "--cudald-no-overlap",
        "--cudald-launcher=ccache",
        "--keep",
        "--time=t.csv",
        "$'-DA=\\n'",
    ] {
        p.sh(&format!("CUDALD_JOBS=2 {line} {words}"))
            .never_tells("side by side");
    }
    let server =
        "mkfifo tokens; exec 7<>tokens; export MAKEFLAGS='-j2 --jobserver-auth=fifo:tokens'";
    p.sh(&format!("{server}; {line}; rm tokens"))
        .never_tells("side by side");
    p.sh(&format!(
        "{server}; printf + >&7; cudald --cudald-verbose -c helper.cu; read -r -t 1 -N 1 <&7"
    ))
    .says("side by side");
}

/// This host compiler records the tunables that nvcc's steps run with.
const RECORDING_COMPILER: &str = r#"#!/bin/sh
case "$*" in *.cudafe1.cpp* | *plain.c*) echo "[${GLIBC_TUNABLES-}]" >>seen ;; esac
exec g++ "$@"
"#;

#[test]
fn only_a_cuda_compile_gets_huge_pages_and_the_users_tunables_win() {
    let p = Project::with_pip();
    p.write("recorder", RECORDING_COMPILER)
        .write("plain.c", "int plain;")
        .write(
            "tell.cu",
            "#include <cstdlib>\nint main() { return getenv(\"GLIBC_TUNABLES\") != 0; }",
        );
    p.sh("unset GLIBC_TUNABLES; install recorder my-g++; export CUDALD_CC=$PWD/my-g++ CUDALD_CXX=$PWD/my-g++
        cudald --cudald-jobs=1 -c whole.cu
        cudald --cudald-jobs=2 -c whole.cu
        cudald -c plain.c
        GLIBC_TUNABLES=glibc.malloc.perturb=0 cudald -c whole.cu
        tr -d '\n' <seen")
        .prints("[glibc.malloc.hugetlb=1][glibc.malloc.hugetlb=1][][glibc.malloc.perturb=0]");
    p.sh("unset GLIBC_TUNABLES; cudald nvcc --run tell.cu");
}
