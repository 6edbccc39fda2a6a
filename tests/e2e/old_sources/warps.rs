//! Which sources get the warp scheduling from before Volta. The PTX's target says it.

use crate::support::{Project, Toolkit, has, with_each_toolkit};

const PLAIN: &str = "__global__ void add(volatile int *n) { n[0] += n[threadIdx.x]; }\n";
const SHUFFLES: &str = "__global__ void add(int *n) { *n += __shfl_down(*n, 1); }\n";
const WAITS: &str = "void wait() { cudaThreadSynchronize(); }\n";
const COMPILE: &str = "-Xfatbin=-compress=false -c a.cu";
const WARNING: &str = "warning[unsynced-warp-call]";

/// The targets of the PTX in a.o.
fn targets(p: &Project) -> String {
    let found = p.sh(r"grep -aoP '(?<=\.target sm_)\d+' a.o | sort -u | xargs");
    found.stdout.trim().into()
}

#[track_caller]
fn has_target(p: &Project, source: &str, line: &str, target: &str) {
    p.write("a.cu", source)
        .sh(&format!("{line} {COMPILE}"))
        .never_finds("unsynced-warp-call");
    assert_eq!(targets(p), target, "{line}\n{source}");
}

#[test]
fn a_line_for_old_gpus_keeps_it_and_any_other_does_not() {
    for toolkit in [Toolkit::pip(), Toolkit::newest()] {
        let p = Project::new(Some(toolkit));
        has_target(&p, PLAIN, "cudald nvcc -arch=sm_30", "60");
        has_target(&p, PLAIN, "cudald -G -rdc=true -arch=sm_61", "61");
    }
    let p = Project::with_pip();
    has_target(&p, PLAIN, "CUDAARCHS=52 cudald", "60");
    has_target(
        &p,
        PLAIN,
        "cudald -gencode arch=compute_35,code=sm_35 -arch=sm_80",
        "75 80",
    );
    has_target(&p, PLAIN, "cudald", "75");
}

#[test]
fn code_for_the_users_gpu_has_it_too() {
    let p = Project::with_pip();
    p.write("a.cu", SHUFFLES)
        .sh("CUDAARCHS=90 cudald -gencode arch=compute_35,code=sm_35 -c a.cu; cudald check --gpu sm_90 a.o")
        .says("machine code for sm_90; PTX")
        .never_finds("unsynced-warp-call");
}

#[test]
fn warp_calls_get_it_on_any_line() {
    with_each_toolkit(|p| {
        let vote = "__global__ void vote(int *n) { *n = __ballot(*n); }\n";
        let inline =
            "__global__ void up(int *n) { asm(\"shfl.up.b32 %0, %0, 1, 0;\" : \"+r\"(*n)); }\n";
        has_target(p, vote, "cudald -arch=compute_80", "60");
        has_target(p, inline, "cudald -G -arch=sm_90a", "60");
        p.write("a.cu", SHUFFLES)
            .sh("cudald nvcc -arch=sm_80 -cubin a.cu; cudald nvcc -arch=sm_80 -ptx a.cu; cat a.ptx")
            .says(".target sm_60");
    });
}

#[test]
fn a_line_with_no_architecture_gets_it_for_old_code_alone() {
    let p = Project::with_pip();
    let old = format!("{PLAIN}{WAITS}");
    let newer = "__global__ void meet() { __syncwarp(); }\n";
    has_target(&p, &old, "cudald", "60");
    has_target(&p, &old, "CUDAARCHS=90 cudald", "60");
    has_target(&p, &old, "cudald -arch=sm_80", "80");
    has_target(&p, &format!("#include <cutil.h>\n{old}"), "cudald", "60");
    // The preprocessor stops at the missing header, before it has seen what is new.
    has_target(
        &p,
        &format!("#include <cutil.h>\n{old}{newer}"),
        "cudald",
        "75",
    );
}

#[test]
fn the_setting_forces_either() {
    with_each_toolkit(|p| {
        has_target(p, PLAIN, "CUDALD_WARPS=lockstep cudald -arch=sm_80", "60");
        let newest = if p.toolkit().major < 13 {
            "60 70"
        } else {
            "75"
        };
        has_target(
            p,
            PLAIN,
            "CUDALD_WARPS=independent cudald -arch=sm_60",
            newest,
        );
    });
}

#[test]
fn where_it_cannot_be_had_there_is_a_warning() {
    let p = Project::with_pip();
    let matches = "__global__ void same(int *n) { *n = __match_any_sync(~0u, *n); }\n";
    let branches =
        "__global__ void set(int *n) {\n#if __CUDA_ARCH__ >= 700\n*n = 1234567;\n#endif\n}\n";
    for (source, architecture, target) in [
        (format!("{PLAIN}{matches}"), "sm_35", "75"),
        (format!("{SHUFFLES}{matches}"), "sm_35", "75"),
        (format!("{SHUFFLES}{branches}"), "sm_80", "80"),
    ] {
        p.write("a.cu", source)
            .sh(&format!("cudald -arch={architecture} {COMPILE}"))
            .says_once(WARNING);
        assert_eq!(targets(&p), target);
    }
    p.sh("grep -q 1234567 a.o");
    p.try_sh("cudald -G -arch=sm_80 -c a.cu")
        .exits(1)
        .says("error[unsynced-warp-call]");
    p.sh("cudald -lineinfo -arch=sm_80 -c a.cu");
    p.sh("cudald --cudald-allow=unsynced-warp-call -G -arch=sm_80 -c a.cu");
    p.sh("sed -i 's/__shfl_down(/__shfl_down_sync(~0u, /' a.cu; cudald -arch=sm_80 -c a.cu")
        .is_silent();
}

#[test]
fn a_line_with_run_gets_it_and_runs_the_program() {
    let p = Project::with_pip();
    let main = "int main(int count, char **words) { return count == 3 ? words[2][0] : 0; }\n";
    p.write("a.cu", format!("{SHUFFLES}{main}"))
        .try_sh("cudald nvcc -arch=sm_35 -Xfatbin=-compress=false --run --run-args a,B a.cu -o a.o")
        .exits(b'B'.into())
        .never_finds("unsynced-warp-call");
    assert_eq!(targets(&p), "60");
}

#[test]
fn ptx_for_an_old_target_holds_only_instructions_of_that_target() {
    let dot = "__global__ void dot(uchar4 *a, unsigned *out) {
        uchar4 p = a[0], q = a[1];
        *out += p.x * q.x + p.y * q.y + p.z * q.z + p.w * q.w;
    }";
    has_target(&Project::with_pip(), dot, "cudald -arch=compute_35", "61");
}

#[test]
fn it_holds_however_nvcc_is_run() {
    let p = Project::with_pip();
    for setting in ["CUDALD_OVERLAP=0", "CUDALD_JOBS=1"] {
        has_target(
            &p,
            PLAIN,
            &format!("rm -f a.o; {setting} cudald -arch=sm_30"),
            "60",
        );
    }
    for (source, option) in [(PLAIN, "-arch=sm_30"), (SHUFFLES, "-arch=sm_80")] {
        p.write("a.cu", source).sh(&format!(
            "rm -r a.o ~/.local; cudald --cudald-dry-run {option} {COMPILE} >script; test ! -e a.o; bash -e script"
        ));
        assert_eq!(targets(&p), "60");
    }
    if has(&["ccache"]) {
        for cache in ["CUDALD_LAUNCHER=ccache cudald", "ccache cudald"] {
            for (warps, target) in [("auto", "60"), ("independent", "75"), ("auto", "60")] {
                has_target(
                    &p,
                    PLAIN,
                    &format!("CUDALD_WARPS={warps} {cache} -arch=sm_30"),
                    target,
                );
            }
        }
    }
}

#[test]
fn it_holds_with_sccache() {
    if !has(&["sccache"]) {
        return;
    }
    let p = Project::with_pip();
    let source = format!("{SHUFFLES}int rate(cudaDeviceProp gpu) {{ return gpu.clockRate; }}\n");
    p.write("a.cu", source).write("plain.cu", PLAIN);
    let cached = |commands: &str| {
        p.sh(&format!(
            "export SCCACHE_SERVER_UDS=$PWD/socket
             sccache --start-server; trap 'sccache --stop-server' EXIT
             rm -f a.o; {commands}"
        ))
    };
    let hits = cached(&format!(
        "export CUDALD_LAUNCHER=sccache
         CUDALD_WARPS=independent cudald -arch=sm_30 {COMPILE}; cudald -arch=sm_30 {COMPILE}
         mv a.o first.o; sccache --zero-stats; cudald -arch=sm_30 {COMPILE}; cmp a.o first.o
         sccache --show-stats | grep -P '^Cache (hits|misses) +[0-9]' | xargs"
    ));
    hits.says("Cache hits 4 Cache misses 0");
    assert_eq!(targets(&p), "60");
    cached(&format!(
        "CUDALD_LAUNCHER=sccache cudald -lineinfo -arch=sm_30 {COMPILE}; grep -aq \"file.*$PWD/a.cu\" a.o"
    ));
    cached("eval \"$(cudald env)\"; if sccache nvcc -arch=sm_30 -c plain.cu -o plain.o; then false; fi")
        .says("error[unsynced-warp-call]");
    cached(&format!("cudald run sccache nvcc -arch=sm_30 {COMPILE}"));
    assert_eq!(targets(&p), "60");
}
