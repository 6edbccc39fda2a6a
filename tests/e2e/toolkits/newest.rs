//! Tests what only the newest release has.

use crate::diagnoses::{Builds, Findings};
use crate::support::{Project, Toolkit};

fn project() -> Project {
    Project::new(Some(Toolkit::newest()))
}

#[test]
fn its_options_reach_nvcc_and_those_that_gcc_has_too_stay_gccs() {
    let p = project();
    let flags = "-utf-8 -fmax-errors 3 --skip-ptx-semantics-check -Werror conversion";
    p.sh(&format!("cudald {flags} main.c whole.cu -o app"))
        .is_silent();
    p.runs("app");
    p.sh("cudald --cudald-dry-run -enable-tile -Wconversion -fmax-errors=2 -c main.c whole.cu")
        .says(" -enable-tile -Xcompiler -Wconversion -Xcompiler -fmax-errors=2")
        .says("gcc -Wconversion -fmax-errors=2");
    p.objects("whole")
        .sh("cudald -enable-tile main.c whole.o -o app")
        .is_silent();
    p.runs("app");
}

/// nvcc takes C++23 only with a host compiler that has it, and otherwise falls back to C++17.
#[test]
fn a_standard_is_lowered_only_as_far_as_it_must_be() {
    let p = project();
    p.write("twenty.cu", "static_assert(__cplusplus >= 202002L);");
    p.sh("cudald -std=c++23 -ptx twenty.cu");
    p.write(
        "g++-14",
        "#!/bin/sh\nexec g++ -U__GNUC__ -D__GNUC__=14 \"$@\"\n",
    );
    p.sh("chmod +x g++-14; cudald --cudald-dry-run -ccbin ./g++-14 -std=c++2b -c twenty.cu")
        .says(" -std=c++23 ")
        .is_silent();
}

#[test]
fn concatenated_code_is_read_and_every_architecture_is_linked() {
    let p = project();
    p.sh(
        "for a in 120 120a 100f 100a; do set -- \"$@\" -gencode arch=compute_$a,code=sm_$a; done
          real_nvcc -concat -G -t2 \"$@\" -dc whole.cu -o whole.o
          cudald main.c whole.o -o app; cudald -dlink whole.o -o linked.o",
    )
    .is_silent();
    for file in ["whole.o", "linked.o"] {
        p.sh(&format!("cudald check {file}"))
            .says("machine code for sm_100f, sm_100a, sm_120, sm_120a;");
    }
    p.sh("cudald check --gpu sm_103,sm_121 app")
        .says("on sm_121: its kernels run natively");
    p.fails("cudald check --gpu sm_101 app")
        .finds_only("error[no-code-for-gpu]", &["sm_101"]);
}

#[test]
fn code_of_an_unknown_kind_is_not_judged_and_loses_no_architecture() {
    let p = project();
    p.sh(
        "real_nvcc -gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=sm_90 \
          -dc whole.cu -o whole.o",
    );
    let mut object = std::fs::read(p.path("whole.o")).unwrap();
    let container = object
        .windows(4)
        .position(|magic| magic == b"\x50\xed\x55\xba")
        .unwrap();
    object[container + 17] = 0x7f;
    p.write("future.o", object);
    p.fails("cudald check --gpu sm_80 future.o")
        .says("cannot tell")
        .finds_only("error[unreadable-device-code]", &["future.o", "sm_80"]);
    p.sh("cudald check --gpu sm_90 future.o").is_silent();
    p.sh("cudald --cudald-dry-run -dlink future.o")
        .says("code=sm_80")
        .says("code=sm_90");
}

/// In this release, Thrust's functors are those of libcu++, whose namespace has a `not_fn` too.
#[test]
fn the_stand_in_for_not2_takes_thrusts_own_functors() {
    let p = project();
    p.write(
        "negate.cu",
        "#include <thrust/functional.h>\n#include <stdio.h>\n\
         int main() { printf(\"%d\", thrust::not2(thrust::less<int>())(2, 1)); }\n",
    );
    p.sh("CUDALD_THRUST=toolkit cudald negate.cu -o app; ./app")
        .prints("1");
}
