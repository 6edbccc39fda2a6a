//! Tests which sources get the warp scheduling from before Volta. The target of their PTX shows that.

use crate::support::{Project, Toolkit, has, with_each_toolkit};

const PLAIN: &str = "__global__ void add(volatile int *n) { n[0] += n[threadIdx.x]; }\n";
const SHUFFLES: &str = "__global__ void add(int *n) { *n += __shfl_down(*n, 1); }\n";
const WAITS: &str = "void wait() { cudaThreadSynchronize(); }\n";
const COMPILE: &str = "-Xfatbin=-compress=false -c a.cu";
const IN_STEP: &str = "__global__ void sum(int *n) {
    __shared__ volatile int cells[64];
    cells[threadIdx.x] = *n;
    n[threadIdx.x] = cells[threadIdx.x + 1];
}\n";
const LOCK: &str = "__global__ void count(int *n) {
    while (atomicCAS(n, 0, 1)) {}
    n[1]++, __threadfence(), atomicExch(n, 0);
}\n";
const BRANCHES: &str = "__global__ void set(int *n) {\n#if __CUDA_ARCH__ >= 700\n*n = 1234567;\n#else\n*n = 1;\n#endif\n}\n";
const MATCHES: &str = "__global__ void same(int *n) { *n = __match_any_sync(~0u, *n); }\n";
const OLD_AND_NEW: &str =
    "-gencode arch=compute_35,code=sm_35 -gencode arch=compute_80,code=compute_80";
const ERROR: &str = "error[unsynced-warp-call]";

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

/// Checks that the build stops, and that its help names `remedy`.
#[track_caller]
fn stops(p: &Project, source: &str, line: &str, remedy: &str) {
    p.write("a.cu", source)
        .try_sh(&format!("rm -f a.o; {line} {COMPILE}"))
        .exits(1)
        .says_once(ERROR)
        .says(remedy);
    p.sh("test ! -e a.o");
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
fn lanes_that_share_memory_get_it_unless_the_line_names_only_new_gpus() {
    let p = Project::with_pip();
    for line in [
        "CUDAARCHS=90 cudald",
        "cudald -G",
        "CUDALD_OVERLAP=0 cudald",
        &format!("cudald {OLD_AND_NEW}"),
        "CUDALD_OVERLAP=0 cudald -gencode arch=compute_50,code=compute_50 -gencode arch=compute_80,code=sm_80",
    ] {
        has_target(&p, IN_STEP, line, "60");
    }
    has_target(&p, IN_STEP, "cudald -arch=sm_80", "80");
    has_target(&p, &format!("{IN_STEP}{MATCHES}"), "cudald", "75");
}

#[test]
fn the_architecture_that_cmake_adds_is_not_the_projects() {
    let p = Project::with_pip();
    let line = "cudald nvcc '--generate-code=arch=compute_75,code=[compute_75,sm_75]'";
    p.write(
        "CMakeCache.txt",
        "//CUDA architectures\nCMAKE_CUDA_ARCHITECTURES:STRING=75\n",
    );
    has_target(&p, IN_STEP, line, "60");
    p.write("CMakeLists.txt", "set(CMAKE_CUDA_ARCHITECTURES 75)\n");
    has_target(&p, IN_STEP, line, "75");
}

#[test]
fn an_old_project_gets_it_unless_the_source_needs_independent_lanes() {
    let p = Project::with_pip();
    let rate = "int rate(cudaDeviceProp gpu) { return gpu.clockRate; }\n";
    has_target(&p, &format!("{PLAIN}{rate}"), "cudald", "75");
    p.write("Makefile", "old.o: ; nvcc -arch=sm_20 -c old.cu\n");
    has_target(
        &p,
        &format!("#include <cutil.h>\n{PLAIN}{WAITS}"),
        "cudald",
        "60",
    );
    has_target(&p, LOCK, "cudald", "75");
    has_target(&p, BRANCHES, "cudald", "75");
}

#[test]
fn a_lock_for_old_gpus_stays_inside_its_loop() {
    with_each_toolkit(|p| {
        p.write(
            "a.cu",
            "__global__ void add(int *lock, volatile int *n) {
                bool is_mine;
                do {
                    is_mine = !atomicCAS(lock, 0, 1);
                    if (is_mine) *n += 1, __threadfence();
                    if (is_mine) *lock = 0;
                } while (!is_mine);
            }",
        )
        .sh("cudald -arch=sm_52 -ptx a.cu; grep -oE 'membar|bra' a.ptx | xargs")
        .says("bra membar bra");
    });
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
fn the_old_branch_is_taken_only_if_the_build_was_meant_to_take_it() {
    let p = Project::with_pip();
    let (shuffles, in_step) = (
        format!("{SHUFFLES}{BRANCHES}"),
        format!("{IN_STEP}{BRANCHES}"),
    );
    has_target(&p, &shuffles, &format!("cudald {OLD_AND_NEW}"), "60");
    stops(
        &p,
        &shuffles,
        "cudald -arch=sm_80",
        "CUDALD_FLAGS=-arch=sm_60",
    );
    has_target(
        &p,
        &shuffles,
        "CUDALD_FLAGS=-arch=sm_60 cudald -arch=sm_80",
        "60",
    );
    stops(&p, &in_step, "cudald", "CUDALD_WARPS=lockstep");
    has_target(&p, &in_step, "CUDALD_WARPS=lockstep cudald", "60");

    let emptied = shuffles.replace("*n = 1;", "");
    stops(
        &p,
        &emptied,
        &format!("cudald {OLD_AND_NEW}"),
        "the kernel `set(int*)` does nothing",
    );
    p.sh(&format!(
        "CUDALD_WARPS=lockstep cudald {OLD_AND_NEW} {COMPILE}"
    ));
}

#[test]
fn a_source_that_needs_both_kinds_of_lanes_stops_the_build() {
    let (p, both) = (Project::with_pip(), format!("{IN_STEP}{LOCK}"));
    stops(&p, &both, "cudald", "in `count(int*)`, a lane waits");
    has_target(&p, &both, "CUDALD_WARPS=independent cudald", "75");
    // With the toolkit of its time, a line without an architecture had the old scheduling.
    has_target(&p, &format!("{both}texture<int> old;\n"), "cudald", "60");
}

const SUM: &str = "__global__ void sum(int *io) {
    __shared__ int cells[64];
    const unsigned t = threadIdx.x;
    cells[t] = io[t];
    if (t < 4) cells[t] += cells[t + 4], cells[t] += cells[t + 2], cells[t] += cells[t + 1];
    io[t] = cells[t];
}\n";

#[test]
fn an_old_sum_without_volatile_gets_the_instructions_of_one_with_it() {
    let instructions = r"-ptx a.cu; grep -oP '^\t(ld|st|add)\S*|\.target.*' a.ptx";
    with_each_toolkit(|p| {
        let old = format!("cudald nvcc -arch=sm_13 {instructions}");
        let by_hand = SUM.replace("__shared__", "__shared__ volatile");
        let wanted = p.write("a.cu", by_hand).sh(&old);
        wanted
            .says("st.volatile.shared")
            .never_says("sums of a warp");
        let mended = p.write("a.cu", SUM).sh(&old);
        mended.says("a.cu:4: declare the array volatile");
        assert_eq!(mended.stdout, wanted.stdout);
        // New code keeps what nvcc gives it.
        p.sh(&format!("cudald nvcc -arch=sm_80 {instructions}"))
            .never_says("volatile");
    });
}

#[test]
fn an_old_sum_that_cannot_be_made_volatile_stops_the_build() {
    let p = Project::with_pip();
    let by_pointer = SUM.replace("cells[t + ", "(cells + t)[");
    // The reference cannot be bound to a volatile cell.
    let by_reference = SUM.replace("io[t] = cells[t];", "int &own = cells[t]; io[t] = own;");
    for source in [by_pointer, by_reference] {
        stops(
            &p,
            &source,
            "cudald -arch=sm_13",
            "in `sum(int*)`, the steps of a sum",
        );
        for setting in ["CUDALD_FLAGS=-G", "CUDALD_SKIP_MENDS=volatile-sums"] {
            has_target(&p, &source, &format!("{setting} cudald -arch=sm_13"), "60");
        }
        let by_hand = source
            .replace("int cells", "volatile int cells")
            .replace("int &", "volatile int &");
        has_target(&p, &by_hand, "cudald -arch=sm_13", "60");
    }
}

#[test]
fn where_it_cannot_be_had_the_user_must_accept_independent_lanes() {
    let p = Project::with_pip();
    stops(
        &p,
        IN_STEP,
        "cudald -dlto -rdc=true -arch=sm_52",
        "without -dlto",
    );
    let source = format!("{SHUFFLES}{MATCHES}");
    stops(
        &p,
        &source,
        "cudald -arch=sm_35",
        "CUDALD_WARPS=independent",
    );
    let independent = "CUDALD_WARPS=independent cudald -arch=sm_80 -c a.cu";
    p.try_sh(&format!("{independent} -G")).exits(1).says(ERROR);
    p.sh(&format!("{independent} -lineinfo"))
        .says_once("warning[unsynced-warp-call]");
    p.sh(&format!(
        "{independent} -G --cudald-allow=unsynced-warp-call"
    ));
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
    let whole = "cudald nvcc -arch=sm_35 -lib -hls=gen-lcs a.cu -o a.a";
    p.write("a.cu", PLAIN).try_sh(whole).exits(1).says(ERROR);
    p.try_sh(&format!("CUDALD_WARPS=independent {whole}"))
        .never_finds("unsynced-warp-call");
}

#[test]
fn ptx_for_an_old_target_holds_only_instructions_of_that_target() {
    let dot = "__global__ void dot(uchar4 *a, unsigned *out) {
        uchar4 p = a[0], q = a[1];
        *out += p.x * q.x + p.y * q.y + p.z * q.z + p.w * q.w;
    }";
    Project::with_pip()
        .write("a.cu", dot)
        .sh("cudald -arch=compute_35 -ptx a.cu; \"$CUDA_HOME/bin/ptxas\" -arch=sm_90 a.ptx; cat a.ptx")
        .says(".target sm_61");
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
