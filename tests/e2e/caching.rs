//! ccache and sccache: a repeat hits, and any change misses and gives the right program.

use std::process::{Child, Stdio};

use crate::support::{Project, Toolkit, has};

/// Each of nvcc's passes reads a header of its own, and each setting shows in the program.
const SOURCE: &str = r#"
#include <stdio.h>
#include "common.h"
#ifndef __CUDA_ARCH__
#include "host.h"
#define DEVICE_TEXT "nothing yet"
#elif __CUDA_ARCH__ == 800
#include "device.h"
#else
#define DEVICE_TEXT "other-gpu"
#endif
__device__ char marker[32] = DEVICE_TEXT;
__global__ void read_marker(char *letter, int at) { *letter = marker[at]; }
#ifndef __CUDA_ARCH__
extern "C" int compute(void) { return printf("%d %d %d %d\n", COMMON, HOST, DEFINED, (char)-1 > 0), 0; }
#endif
"#;

#[derive(Clone, Copy, PartialEq)]
enum Tool {
    Ccache,
    Sccache,
}

/// A project with a cache, and for sccache a server, of its own.
struct Cached {
    project: Project,
    tool: Tool,
    exports: String,
}

impl Cached {
    fn new(tool: Tool, toolkit: Toolkit) -> Option<Self> {
        has(&[if tool == Tool::Ccache {
            "ccache"
        } else {
            "sccache"
        }])
        .then_some(())?;
        let project = Project::new(Some(toolkit));
        project
            .write("value.cu", SOURCE)
            .write("common.h", "#define COMMON 1\n")
            .write("host.h", "#define HOST 1\n");
        project.write("device.h", "#define DEVICE_TEXT \"first-text\"\n");
        // The caches distrust files that are as new as the compile.
        project.sh("touch -d '-1 hour' *");
        let cached = Cached {
            project,
            tool,
            exports: r#"export SCCACHE_SERVER_UDS="$HOME/sccache.socket""#.into(),
        };
        // Parallel compiles would each start a server on the socket, and all but one could not be
        // stopped.
        if tool == Tool::Sccache {
            cached.sh("sccache --start-server");
        }
        Some(cached)
    }

    #[track_caller]
    fn sh(&self, script: &str) -> crate::support::Run {
        self.project.sh(&format!("{}\n{script}", self.exports))
    }

    fn edit(&self, header: &str, text: &str) {
        self.project
            .write(header, text)
            .sh(&format!("touch -d '-1 minute' {header}"));
    }

    /// The hits and misses so far.
    fn counts(&self) -> [u64; 2] {
        let (question, prefixes) = match self.tool {
            Tool::Ccache => (
                "ccache --print-stats",
                [
                    &["direct_cache_hit\t", "preprocessed_cache_hit\t"][..],
                    &["cache_miss\t"],
                ],
            ),
            Tool::Sccache => (
                "sccache --show-stats",
                [&["Cache hits  "][..], &["Cache misses  "]],
            ),
        };
        let answer = self.sh(question).stdout;
        let count = |prefix: &&str| {
            answer
                .lines()
                .find_map(|line| line.strip_prefix(prefix)?.trim().parse::<u64>().ok())
                .unwrap()
        };
        prefixes.map(|prefixes| prefixes.iter().map(count).sum())
    }

    /// Runs a silent build, and gives the hits and misses that it caused.
    #[track_caller]
    fn counted(&self, script: &str) -> [u64; 2] {
        let before = self.counts();
        self.sh(script).is_silent();
        let after = self.counts();
        [after[0] - before[0], after[1] - before[1]]
    }

    #[track_caller]
    fn hits(&self, script: &str) -> &Self {
        let [hits, misses] = self.counted(script);
        assert!(
            hits > 0 && misses == 0,
            "wanted only hits, got {hits} hits and {misses} misses from\n{script}"
        );
        self
    }

    #[track_caller]
    fn misses(&self, script: &str) -> &Self {
        assert!(self.counted(script)[1] > 0, "wanted a miss from\n{script}");
        self
    }

    /// Checks what `app` prints, and a text in its device code.
    #[track_caller]
    fn gives(&self, numbers: &str, device_text: &str) {
        self.sh("./app").prints(&format!("{numbers}\n0"));
        self.sh("readelf -p .nv_fatbin app").says(device_text);
    }

    /// `template` makes `app`, with FLAGS among its options.
    fn notices_every_change(&self, template: &str) {
        let build =
            |flags: &str| format!("rm -f value.o app\n{}", template.replace("FLAGS", flags));
        let first = build("-arch=sm_80 -DDEFINED=1");
        self.misses(&first).gives("1 1 1 0", "first-text");
        self.hits(&first).gives("1 1 1 0", "first-text");
        self.misses(&build("-arch=sm_80 -DDEFINED=2"))
            .gives("1 1 2 0", "first-text");
        self.misses(&build("-arch=sm_80 -DDEFINED=1 -funsigned-char"))
            .gives("1 1 1 1", "first-text");
        self.misses(&build("-arch=sm_90 -DDEFINED=1"))
            .gives("1 1 1 0", "other-gpu");
        self.edit("host.h", "#define HOST 2\n");
        self.misses(&first).gives("1 2 1 0", "first-text");
        self.edit("device.h", "#define DEVICE_TEXT \"second-text\"\n");
        self.misses(&first).gives("1 2 1 0", "second-text");
        self.edit("common.h", "#define COMMON 2\n");
        self.misses(&first).gives("2 2 1 0", "second-text");
    }
}

impl Drop for Cached {
    fn drop(&mut self) {
        if self.tool == Tool::Sccache {
            self.project
                .try_sh(&format!("{}\nsccache --stop-server", self.exports));
        }
    }
}

#[test]
fn ccache_as_the_launcher_notices_every_change() {
    let Some(cached) = Cached::new(Tool::Ccache, Toolkit::pip()) else {
        return;
    };
    cached.notices_every_change("CUDALD_LAUNCHER=ccache cudald FLAGS -o app main.c value.cu");
}

#[test]
fn sccache_as_the_launcher_notices_every_change() {
    let Some(cached) = Cached::new(Tool::Sccache, Toolkit::pip()) else {
        return;
    };
    cached.notices_every_change("CUDALD_LAUNCHER=sccache cudald FLAGS -o app main.c value.cu");
}

#[test]
fn ccache_in_front_of_cudald_notices_every_change() {
    let Some(cached) = Cached::new(Tool::Ccache, Toolkit::pip()) else {
        return;
    };
    cached.notices_every_change("ccache cudald FLAGS -c value.cu\ncudald -o app main.c value.o");
}

#[test]
fn ccache_in_front_of_cudald_sees_its_settings() {
    sees_cudalds_settings_and_the_host_pass(Tool::Ccache, "ccache");
}

#[test]
fn ccache_in_depend_mode_never_returns_an_object_of_other_settings() {
    let Some(cached) = Cached::new(Tool::Ccache, Toolkit::pip()) else {
        return;
    };
    cached.edit("n.c", "#include \"host.h\"\nint n;\n");
    cached.edit("Makefile", "n.o: ; $(CC) -MD -c n.c\n-include n.d\n");
    let build = |how: &str| format!("rm -f n.o; export CCACHE_DEPEND=1; {how} make -s; nm n.o");
    let in_front = "CC='ccache cudald'";
    cached.sh(&build(in_front)).says(" B n").has_notes(1);
    cached
        .sh(&build(&format!("CUDALD_FLAGS=-fcommon {in_front}")))
        .says(" C n");
    cached.sh("make -q; touch -d '+1 hour' host.h; if make -q; then exit 1; fi");
    cached.edit("host.h", "");
    let as_launcher = build("CC=cudald CUDALD_LAUNCHER=ccache");
    cached.misses(&as_launcher).hits(&as_launcher);
}

#[test]
fn sccache_in_front_of_cudald_sees_its_settings() {
    sees_cudalds_settings_and_the_host_pass(Tool::Sccache, "sccache");
}

fn sees_cudalds_settings_and_the_host_pass(tool: Tool, launcher: &str) {
    let Some(cached) = Cached::new(tool, Toolkit::pip()) else {
        return;
    };
    let build = |arch| {
        format!(
            "CUDAARCHS={arch} {launcher} cudald -DDEFINED=1 -c value.cu\ncudald -o app main.c \
             value.o"
        )
    };
    cached
        .misses(&build("80"))
        .sh("cudald check app")
        .says("PTX");
    cached
        .misses(&build("80-real"))
        .sh("cudald check app")
        .says("sm_80")
        .never_tells("PTX for");
    cached.hits(&build("80")).edit("host.h", "#define HOST 2\n");
    cached.misses(&build("80")).gives("1 2 1 0", "first-text");
}

#[test]
fn a_cache_in_front_of_a_host_compile_sees_the_settings_and_the_toolkit() {
    let (Some(cached), Some(conda)) = (Cached::new(Tool::Ccache, Toolkit::pip()), Toolkit::conda())
    else {
        return;
    };
    cached.edit(
        "size.c",
        "#include <cuda_runtime.h>\nchar tentative[CUDART_VERSION / 1000];\n",
    );
    cached.edit(
        "old.c",
        "#include <cuda_runtime.h>\nint rate(struct cudaDeviceProp gpu) { return gpu.clockRate; }\n",
    );
    let other_toolkit = format!("CUDA_HOME={}", conda.root.display());
    for compiler in [
        "cudald run ccache gcc",
        "CUDALD_INTERCEPT=false cudald run ccache gcc",
        "ccache cudald",
    ] {
        let build = |setting| format!("{setting} {compiler} -c size.c; nm -St d size.o");
        cached.sh(&build("")).says("13 B tentative");
        cached.hits(&build(""));
        cached.sh(&build("CUDALD_FLAGS=-fcommon")).says("13 C ");
        cached.sh(&build(&other_toolkit)).says("12 B ");
        cached.sh(&format!(
            "{compiler} -c old.c; if CUDALD_MEND=false {compiler} -c old.c; then exit 1; fi"
        ));
    }
    // Only behind cudald can the cache do without the preprocessor.
    cached
        .sh("ccache -z; cudald run ccache gcc -c size.c; ccache --print-stats")
        .says("direct_cache_hit\t1");
}

/// With two architectures, of which only the first reads device.h.
fn caches_a_compile_line_with_its_dependency_file(tool: Tool, launcher: &str) {
    let Some(cached) = Toolkit::conda().and_then(|toolkit| Cached::new(tool, toolkit)) else {
        return;
    };
    cached.sh("mkdir system; mv common.h system");
    let architectures = "-gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=sm_90";
    let build = format!(
        "rm -f value.o value.d\nCUDALD_LAUNCHER={launcher} cudald {architectures} -DDEFINED=1 \
         -isystem system -MMD -c value.cu\ncudald -o app main.c value.o"
    );
    cached
        .misses(&build)
        .hits(&build)
        .gives("1 1 1 0", "first-text");
    cached
        .sh("cat value.d")
        .says("value.o")
        .says("host.h")
        .says("device.h");
    cached.edit("device.h", "#define DEVICE_TEXT \"second-text\"\n");
    cached.misses(&build).gives("1 1 1 0", "second-text");
    cached.edit("host.h", "#define HOST 2\n");
    cached.misses(&build).gives("1 2 1 0", "second-text");
    // -MMD does not list this one.
    cached.edit("system/common.h", "#define COMMON 2\n");
    cached.misses(&build).gives("2 2 1 0", "second-text");
}

#[test]
fn ccache_caches_a_compile_line_with_its_dependency_file() {
    caches_a_compile_line_with_its_dependency_file(Tool::Ccache, "ccache");
}

#[test]
fn sccache_caches_a_compile_line_with_its_dependency_file() {
    caches_a_compile_line_with_its_dependency_file(Tool::Sccache, "sccache");
}

#[test]
fn plain_c_goes_through_the_launcher() {
    for (tool, launcher) in [(Tool::Ccache, "ccache"), (Tool::Sccache, "sccache")] {
        let Some(cached) = Cached::new(tool, Toolkit::pip()) else {
            continue;
        };
        cached.misses(&format!("CUDALD_LAUNCHER={launcher} cudald -c main.c"));
        cached.hits(&format!(
            "rm main.o; CUDALD_CC='{launcher} gcc' cudald -c main.c"
        ));
        cached.hits(&format!("rm main.o; cudald {launcher} gcc -c main.c"));
        cached.sh("gcc -c main.c -o plain.o; cmp main.o plain.o");
    }
}

#[test]
fn odd_macros_and_the_retry_with_rdc_survive_a_cache() {
    for (tool, launcher) in [(Tool::Ccache, "ccache"), (Tool::Sccache, "sccache")] {
        let Some(mut cached) = Cached::new(tool, Toolkit::pip()) else {
            continue;
        };
        cached.exports += &format!(" CUDALD_LAUNCHER={launcher}");
        cached.edit(
            "owner.cu",
            "__device__ int shared;\nextern \"C\" int puts(const char *);\nint main() { \
             puts(TEXT); }\n",
        );
        cached.edit(
            "reader.cu",
            "extern __device__ int shared;\n__global__ void read(int *slot) { *slot = shared; }\n",
        );
        // Only a warning shows that -rdc is needed, so the cache must replay it.
        let build = r#"cudald -arch=sm_80 '-DTEXT="a,b $HOME `c` \\ \"d\""' -fsanitize-recover=address,undefined -o app owner.cu reader.cu"#;
        cached.sh(build).says("-rdc=true");
        let [_, misses] = cached.counts();
        cached.sh(build).says("-rdc=true");
        assert_eq!(cached.counts()[1], misses);
        cached.sh("./app").prints(r#"a,b $HOME `c` \ "d""#);
    }
}

/// Ends the process with the test.
struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
fn a_second_checkout_hits_a_shared_redis() {
    let Some(mut cached) =
        Cached::new(Tool::Sccache, Toolkit::pip()).filter(|_| has(&["redis-server", "redis-cli"]))
    else {
        return;
    };
    let port = std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port()
        .to_string();
    let mut redis = cached.project.command("redis-server");
    let _redis = Server(
        redis
            .args(["--bind", "127.0.0.1", "--port", &port, "--save", ""])
            .stdout(Stdio::null())
            .spawn()
            .unwrap(),
    );
    cached
        .sh(&format!(
            "for try in $(seq 300); do redis-cli -h 127.0.0.1 -p {port} ping && break; \
             sleep 0.1; done"
        ))
        .says("PONG");
    cached.exports +=
        &format!(" SCCACHE_REDIS_ENDPOINT=redis://127.0.0.1:{port} CUDALD_LAUNCHER=sccache");

    let build = "cudald -arch=sm_80 -DDEFINED=1 -o app main.c value.cu";
    cached
        .sh("sccache --stop-server; sccache --start-server; mkdir first; cp -p *.h *.c *.cu first");
    cached.misses(&format!("cd first; {build}"));
    // A new server has only Redis to go by.
    cached
        .sh("sccache --stop-server; sccache --start-server; sccache --show-stats")
        .says("redis");
    cached.hits(&format!("cd first; rm app; {build}"));
    // nvcc writes the source's folder into its first steps, but the later ones are shared between
    // folders.
    cached.sh(&format!("sccache --zero-stats; {build}"));
    cached
        .sh("sccache --show-stats")
        .says("Cache hits (CUDA)")
        .says("Cache hits (CUBIN)")
        .says("Cache hits (C/C++)");
    cached.gives("1 1 1 0", "first-text");
}
