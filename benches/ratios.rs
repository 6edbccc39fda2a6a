//! Runs cudald and its peers in turns and prints the median ratio of their times.
//! docs/performance.md has the results.
//!
//! `CUDA_HOME=TOOLKIT cargo bench --bench ratios [-- WORD...]` runs the rows that a WORD names.
//! `CUDALD` names another build to measure.

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

struct Row {
    name: String,
    /// Shell lines that make the inputs.
    setup: String,
    ours: String,
    /// Each peer has a name, and commands that are divided by `;`.
    peers: Vec<(&'static str, String)>,
    rounds: usize,
}

fn row(name: &str, rounds: usize, setup: &str, ours: &str, peers: &[(&'static str, &str)]) -> Row {
    let peers = peers
        .iter()
        .map(|&(name, commands)| (name, commands.to_owned()))
        .collect();
    Row {
        name: name.into(),
        setup: setup.into(),
        ours: ours.into(),
        peers,
        rounds,
    }
}

const SOURCES: &str = r#"
printf 'int helper(void);\nint main(void)\n{ return helper(); }\n' >main.c
echo 'int helper(void) { return 0; }' >helper.c
for n in $(seq 32); do
  echo "__global__ void k$n(int *p) { *p = $n; }
  void launch$n(int *p) { k$n<<<1, 1>>>(p); }" >k$n.cu
done
echo '__device__ int twice(int); __global__ void user(int *p) { *p = twice(*p); }
void go(int *p) { user<<<1, 1>>>(p); }' >user.cu
echo '__device__ int twice(int x) { return 2 * x; }' >twice.cu
printf '#include <thrust/device_vector.h>\n#include <thrust/sort.h>
int top(int n) { thrust::device_vector<int> v(n); thrust::sort(v.begin(), v.end());
return thrust::reduce(v.begin(), v.end()); }\n' >heavy.cu
printf '#include <cublas_v2.h>\n#include <curand.h>
int main(void) { cublasHandle_t h; int v;
return cublasCreate(&h) + curandGetVersion(&v); }\n' >blas.c
"#;
const DEVICE_OBJECTS: &str = "[ -e k1.o ] || { nvcc -arch=sm_80 -Xcompiler -fPIC -c k1.cu; nvcc \
    -arch=sm_80 -Xcompiler -fPIC -dc user.cu twice.cu; }";

fn list(pattern: &str, numbers: impl Iterator<Item = usize>) -> String {
    numbers
        .map(|n| pattern.replace('#', &n.to_string()))
        .collect::<Vec<_>>()
        .join(" ")
}

/// Half of the objects are loose and half are in five archives. Each calls the next, so all are
/// used.
fn many_objects(count: usize) -> Row {
    let (loose, each) = (count / 2, count / 10);
    let setup = format!(
        r#"{DEVICE_OBJECTS}; mkdir -p m{count} && cd m{count}
        for n in $(seq {count}); do
          printf '.globl f%s, data%s\nf%s: call puts@PLT; call f%s@PLT; ret
            .data\ndata%s: .quad f%s\n.section .note.GNU-stack\n' \
            $n $n $n $((n % {count} + 1)) $n $n | as -o $n.o
        done
        for a in 0 1 2 3 4; do
          last=$(({loose} + (a + 1) * {each}))
          ar rcs lib$a.a $(seq -f %g.o $((last - {each} + 1)) $last)
        done
        ar rs lib4.a ../twice.o"#
    );
    let (objects, archives) = (
        list(&format!("m{count}/#.o"), 1..=loose),
        list(&format!("m{count}/lib#.a"), 0..5),
    );
    let by_hand = format!(
        "nvcc -arch=sm_80 -Xcompiler -fPIC -dlink user.o m{count}/lib4.a -o dl.o; \
         g++ -shared {objects} k1.o user.o dl.o {archives} $CUDART -Wl,-rpath,$LIB -o peer.so"
    );
    row(
        &format!("link {count} objects"),
        21,
        &setup,
        &format!("cudald -shared {objects} k1.o user.o {archives} -o ours.so"),
        &[("by hand", &by_hand)],
    )
}

/// Each library lies in a folder of its own, so each needs a run path.
fn many_libraries(count: usize) -> Row {
    let setup = format!(
        r#"{DEVICE_OBJECTS}; mkdir l{count}
        for n in $(seq {count}); do
          mkdir l{count}/$n
          printf '.globl f%s\n.type f%s, @function\nf%s: ret\n.section .note.GNU-stack\n' $n $n $n |
            as -o f.o
          ld -shared f.o -o l{count}/$n/libl$n.so
          echo "void f$n(void); void g$n(void) {{ f$n(); }}"
        done >uses.c
        echo 'int main(void) {{}}' >>uses.c; gcc -c uses.c"#
    );
    let line = format!(
        "uses.o k1.o {}",
        list(&format!("-Ll{count}/# -ll#"), 1..=count)
    );
    let run_paths = list(&format!("-Wl,-rpath,$ORIGIN/l{count}/#"), 1..=count);
    let gcc = format!("gcc {line} {run_paths} $CUDART -lstdc++ -Wl,-rpath,$LIB -o peer");
    let name = format!("link {count} libraries in their own folders");
    row(
        &name,
        21,
        &setup,
        &format!("cudald {line} -o ours"),
        &[("gcc", &gcc)],
    )
}

/// `peer` is nvcc with its options, if any.
fn one_source(name: &str, rounds: usize, line: &str, peer: &'static str) -> Row {
    row(
        name,
        rounds,
        "",
        &format!("cudald {line}"),
        &[(peer, &format!("{peer} {line}"))],
    )
}

fn sources_into_a_library(name: &str, count: usize, rounds: usize, setting: &str) -> Row {
    let line = format!("-arch=sm_80 -shared {}", list("k#.cu", 1..=count));
    let nvcc = format!("nvcc {line} -Xcompiler -fPIC -cudart shared -L$LIB -o peer.so");
    let peers = [
        ("nvcc", nvcc.as_str()),
        ("nvcc -t0", &format!("{nvcc} -t0")),
    ];
    row(
        name,
        rounds,
        "",
        &format!("cudald {line} -o ours.so{setting}"),
        &peers[usize::from(count > 6)..],
    )
}

/// Shaped like lua and zlib: 30 C files of about 0.2 s each, an archive and a program.
fn make_without_cuda(name: &str, options: &str) -> Row {
    let setup = r#"mkdir -p plain && cd plain
        for n in $(seq 30); do
          for f in $(seq 12); do
            echo "int f${n}_$f(int *p, int n) { int s = $f; for (int i = 0; i < n; i++)" \
              "switch (p[i] % 4) { case 0: s += printf(\"%d\", s); break; case 1: s ^= p[s & 7];" \
              "break; default: p[i] = s * $n; } return s; }"
          done | sed '1i #include <stdio.h>' >part$n.c
        done
        printf '%s\n' 'CFLAGS = -O2' 'app: ../main.c ../helper.c libparts.a' \
          $'\t$(CC) -o $@ $^' 'libparts.a: $(patsubst %.c,%.o,$(wildcard *.c))' \
          $'\tar rc $@ $^ && ranlib $@' >Makefile"#;
    let make = format!("make -s -B -C plain {options}");
    row(
        name,
        9,
        setup,
        &format!("cudald run {make}"),
        &[("make", &make)],
    )
}

/// Shaped like NVIDIA's samples: a CMake project of many small programs, each with a CUDA source for
/// two architectures and three C++ sources. There are two programs for each core.
fn parallel_build() -> Row {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let programs = 2 * cores;
    let setup = format!(
        r##"mkdir samples && cd samples
        printf '%s\n' 'cmake_minimum_required(VERSION 3.20)' 'set(CMAKE_CUDA_ARCHITECTURES 75 90)' \
          'project(samples CXX CUDA)' 'find_package(CUDAToolkit REQUIRED)' >CMakeLists.txt
        for n in $(seq {programs}); do
          echo "__constant__ int step; __global__ void k(int *p) {{ p[threadIdx.x] += step * $n; }}
          int launch(int *p) {{ cudaMemcpyToSymbol(step, p, 4); k<<<1, 32>>>(p); return 0; }}" >k$n.cu
          for part in a b main; do
            echo "#include <vector>
            #include <cuda_runtime.h>
            int launch(int *); int $part() {{ std::vector<int> v($n); return launch(v.data()); }}" >$part$n.cpp
          done
          echo "add_executable(p$n k$n.cu a$n.cpp b$n.cpp main$n.cpp)
          target_link_libraries(p$n CUDA::cudart_static)" >>CMakeLists.txt
        done
        cudald run cmake -B ours; cmake -B peer"##
    );
    let build = |folder| format!("cmake --build samples/{folder} --clean-first -j{cores}");
    row(
        "a whole parallel build with CMake",
        5,
        &setup,
        &format!("cudald run {}", build("ours")),
        &[("cmake", &build("peer"))],
    )
}

/// old.cu needs seven mends on CUDA 13, and ported.cu is the same source without them.
fn mended_compile(name: &str, rounds: usize, options: &str) -> Row {
    let setup = concat!("cp '", env!("CARGO_MANIFEST_DIR"), "'/benches/*.cu .");
    let line = |source| format!("-w -arch=sm_80 {options} -c {source}.cu");
    let peer = format!("nvcc {}", line("ported"));
    row(
        name,
        rounds,
        setup,
        &format!("cudald {}", line("old")),
        &[("nvcc", &peer)],
    )
}

/// The source also includes a header of NVIDIA's samples, which its port does without.
fn mended_with_sample_kit() -> Row {
    let mut row = mended_compile("mend the same with helper_cuda.h", 31, "");
    row.setup += "; sed -i '1i #include <helper_cuda.h>' old.cu";
    row
}

/// The peer has the option that cudald finds out, and prints nothing.
fn narrowed_table(count: usize) -> Row {
    let setup = format!(
        "{{ echo 'char table[] = {{'; yes '0xc8, 0xd0, 0xff, 0x90,' | head -n {}; echo '}};'; }} >table.cpp",
        count / 4
    );
    row(
        &format!("mend a table of {count} narrowed bytes"),
        5,
        &setup,
        "cudald g++ --cudald-written-for=7.5 -c table.cpp",
        &[("g++", "g++ -Wno-narrowing -c table.cpp")],
    )
}

/// Each of the 25,000 warnings has a text of 4 KB. gcc would take minutes to quote their lines.
fn flood_of_warnings() -> Row {
    let setup = r"yes \#warning $(printf %04000d 0) | head -n 25000 >flood.c";
    let line = "gcc -fno-diagnostics-show-caret -c flood.c";
    row(
        "compile with 100 MB of warnings",
        3,
        setup,
        &format!("cudald {line}"),
        &[("gcc", line)],
    )
}

/// This row uses the torch 2.11 of the `python3` on PATH. Both sides go through cudald, so that the ratio
/// is the cost of the mends alone.
fn mended_torch(suffix: &str) -> Row {
    let setup = format!(
        "for name in old ported; do cp '{}'/benches/${{name}}_torch.cpp ${{name}}_torch.{suffix}; done
        ln -sfn \"$(cd /; python3 -c 'import torch; print(torch.__path__[0])')\" torch
        ln -sfn \"$(python3 -c 'import sysconfig; print(sysconfig.get_path(\"include\"))')\" python",
        env!("CARGO_MANIFEST_DIR")
    );
    let folders = "-Itorch/include -Itorch/include/torch/csrc/api/include -Ipython";
    let line = |std, name| format!("cudald -w -std=c++{std} {folders} -c {name}_torch.{suffix}");
    row(
        &format!("torch: mend a .{suffix} file"),
        3,
        &setup,
        &line(14, "old"),
        &[("ported", &line(17, "ported"))],
    )
}

fn rows() -> Vec<Row> {
    let link = |objects: &str| {
        format!(
            "nvcc -arch=sm_80 -Xcompiler -fPIC -shared -cudart shared -L$LIB {objects} -o peer.so"
        )
    };
    let gencode =
        |numbers: &[usize]| list("-gencode arch=compute_#,code=sm_#", numbers.iter().copied());
    let four = format!("-O2 {} -c heavy.cu", gencode(&[75, 80, 86, 90]));
    vec![
        row(
            "compile a three-line C file",
            301,
            "",
            "cudald -c main.c",
            &[("gcc", "gcc -c main.c")],
        ),
        row(
            "link two small objects, no CUDA",
            301,
            "gcc -c main.c helper.c",
            "cudald main.o helper.o -o ours",
            &[("gcc", "gcc main.o helper.o -o peer")],
        ),
        row(
            "link a whole-program CUDA object",
            61,
            DEVICE_OBJECTS,
            "cudald -shared k1.o -o ours.so",
            &[("nvcc", &link("k1.o"))],
        ),
        row(
            "the same with a device link",
            61,
            DEVICE_OBJECTS,
            "cudald -shared user.o twice.o -o ours.so",
            &[("nvcc", &link("user.o twice.o"))],
        ),
        one_source("one small source, -c", 15, "-arch=sm_80 -c k2.cu", "nvcc"),
        one_source("one small source, -dc", 15, "-arch=sm_80 -dc k2.cu", "nvcc"),
        one_source(
            "one Thrust source",
            3,
            "-O2 -arch=sm_80 -c heavy.cu",
            "nvcc",
        ),
        one_source(
            "the same for two architectures",
            3,
            &format!("-O2 {} -c heavy.cu", gencode(&[80, 90])),
            "nvcc -t0",
        ),
        sources_into_a_library("six .cu files into a library", 6, 7, ""),
        // ccache does not trust files that were written in the last second.
        Row {
            setup: "sleep 2".into(),
            ..sources_into_a_library(
                "the same again through ccache",
                6,
                3,
                " --cudald-launcher=ccache",
            )
        },
        row(
            "check of a cuBLAS and cuRAND program",
            61,
            "cudald blas.c -o blas",
            "cudald check blas",
            &[("ldd -r", "ldd -r blas")],
        ),
        row(
            "why of a script that starts 1,000 programs",
            11,
            "echo 'for n in $(seq 1000); do /bin/true; done' >many.sh",
            "cudald why sh many.sh",
            &[("the script alone", "sh many.sh")],
        ),
        make_without_cuda("a C library under `cudald run make`", ""),
        make_without_cuda(
            "the same with CC=/usr/bin/gcc and -j2",
            "CC=/usr/bin/gcc -j2",
        ),
        row(
            "a C++ plugin from source",
            101,
            "echo 'int host(int); int plugin() { return host(1); }' >plugin.cpp",
            "cudald g++ -shared -fPIC plugin.cpp -o ours.so",
            &[("g++", "g++ -shared -fPIC plugin.cpp -o peer.so")],
        ),
        parallel_build(),
        many_libraries(30),
        many_libraries(300),
        mended_compile("mend a source seven times, against a ported one", 31, ""),
        mended_compile("mend the same with old Thrust", 3, "-DWITH_THRUST"),
        mended_with_sample_kit(),
        narrowed_table(16_000),
        narrowed_table(64_000),
        flood_of_warnings(),
        many_objects(500),
        many_objects(5000),
        mended_torch("cpp"),
        mended_torch("cu"),
        sources_into_a_library("large: 32 .cu files into a library", 32, 5, ""),
        row(
            "large: one Thrust source for four architectures",
            3,
            "",
            &format!("cudald {four}"),
            &[
                ("nvcc", &format!("nvcc {four}")),
                ("nvcc -t0", &format!("nvcc -t0 {four}")),
            ],
        ),
    ]
}

struct Bench {
    folder: tempfile::TempDir,
    cudald: PathBuf,
    toolkit: PathBuf,
    lib: PathBuf,
}

impl Bench {
    fn command(&self, program: &str) -> Command {
        let ours = [
            self.cudald.parent().unwrap().to_owned(),
            self.toolkit.join("bin"),
        ];
        let path = env::join_paths(
            ours.into_iter()
                .chain(env::split_paths(&env::var_os("PATH").unwrap())),
        )
        .unwrap();
        let mut command = Command::new(
            which::which_in(program, Some(&path), ".")
                .unwrap_or_else(|_| panic!("{program} is not installed")),
        );
        // cargo sets LD_LIBRARY_PATH, which would slow the start of every program.
        command
            .current_dir(&self.folder)
            .env_remove("LD_LIBRARY_PATH")
            .env_remove("MAKEFLAGS")
            .env_remove("CARGO_MAKEFLAGS");
        command
            .env("PATH", path)
            .env("CCACHE_DIR", self.folder.path().join("ccache"))
            .stdout(Stdio::null());
        command
    }

    fn sh(&self, script: &str) {
        assert!(
            self.command("bash")
                .args(["-ec", script])
                .status()
                .unwrap()
                .success(),
            "{script}"
        );
    }

    /// Without a shell, whose start would hide what is being measured.
    fn prepare(&self, line: &str) -> Command {
        let cudart = (10..20)
            .map(|major| self.lib.join(format!("libcudart.so.{major}")))
            .find(|path| path.exists())
            .unwrap();
        let line = line
            .replace("$CUDART", cudart.to_str().unwrap())
            .replace("$LIB", self.lib.to_str().unwrap());
        let mut words = line.split_whitespace();
        let mut command = self.command(words.next().unwrap());
        command.args(words).stderr(Stdio::null());
        command
    }

    fn time(&self, lines: &str) -> Time {
        let mut commands: Vec<_> = lines.split(';').map(|line| self.prepare(line)).collect();
        let (start, cpu_before) = (Instant::now(), cpu_time_of_children());
        commands
            .iter_mut()
            .for_each(|command| assert!(command.status().unwrap().success(), "{command:?}"));
        Time {
            wall: start.elapsed().as_secs_f64(),
            cpu: cpu_time_of_children() - cpu_before,
        }
    }

    fn measure(&self, row: &Row) {
        self.sh(&row.setup);
        let heap = peak_heap(self.prepare(&row.ours).spawn().unwrap());
        let lines: Vec<&str> = [&row.ours]
            .into_iter()
            .chain(row.peers.iter().map(|(_, lines)| lines))
            .map(String::as_str)
            .collect();
        let round = |number: usize| {
            let mut times = vec![Time::default(); lines.len()];
            // Each takes its turn at going first.
            (0..lines.len())
                .map(|at| (at + number) % lines.len())
                .for_each(|at| times[at] = self.time(lines[at]));
            times
        };
        let rounds: Vec<_> = (0..row.rounds).map(round).collect();
        let median = |value: &dyn Fn(&[Time]) -> f64| {
            let mut values: Vec<_> = rounds.iter().map(|times| value(times)).collect();
            values.sort_by(f64::total_cmp);
            values[values.len() / 2]
        };
        for (index, (peer, _)) in row
            .peers
            .iter()
            .enumerate()
            .map(|(index, peer)| (index + 1, peer))
        {
            let (ratio, cpu, added) = (
                median(&|times| times[0].wall / times[index].wall),
                median(&|times| times[0].cpu / times[index].cpu),
                median(&|times| times[0].wall - times[index].wall),
            );
            let (theirs, name) = (median(&|times| times[index].wall) * 1e3, &row.name);
            println!(
                "{name:<48} {peer:<9} {ratio:>6.3} {cpu:>6.3} {theirs:>10.1} {:>+10.1} {heap:>8.1}",
                added * 1e3
            );
        }
    }
}

/// Both times are in seconds.
#[derive(Clone, Copy, Default)]
struct Time {
    wall: f64,
    cpu: f64,
}

/// The user and system time, in seconds, of all processes that have ended below this one.
fn cpu_time_of_children() -> f64 {
    // SAFETY: rusage is plain numbers, and getrusage only fills it in.
    let usage = unsafe {
        let mut usage = std::mem::zeroed::<libc::rusage>();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    let times = [usage.ru_utime, usage.ru_stime];
    times
        .iter()
        .map(|it| it.tv_sec as f64 + it.tv_usec as f64 / 1e6)
        .sum()
}

/// The most anonymous memory, in MB, that the process is seen to hold while it is still cudald.
fn peak_heap(mut child: Child) -> f64 {
    let mut peak: f64 = 0.0;
    while child.try_wait().unwrap().is_none() {
        let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let field = status
            .lines()
            .find_map(|line| line.strip_prefix("RssAnon:"))
            .filter(|_| status.starts_with("Name:\tcudald"));
        peak = peak.max(
            field
                .and_then(|text| text.trim().strip_suffix(" kB")?.parse().ok())
                .unwrap_or(0.0),
        );
        thread::sleep(Duration::from_micros(100));
    }
    peak / 1e3
}

fn main() {
    let Some(toolkit) = env::var_os("CUDA_HOME").map(PathBuf::from) else {
        return println!(
            "Set CUDA_HOME to a toolkit with cuBLAS, cuRAND and unversioned library names, as \
             conda's and NVIDIA's have."
        );
    };
    let lib = ["targets/x86_64-linux/lib", "lib64", "lib"]
        .map(|name| toolkit.join(name))
        .into_iter()
        .find(|lib| Path::is_dir(lib))
        .unwrap();
    let cudald =
        env::var_os("CUDALD").map_or_else(|| env!("CARGO_BIN_EXE_cudald").into(), PathBuf::from);
    println!("measuring {} with {}", cudald.display(), toolkit.display());
    let bench = Bench {
        folder: tempfile::tempdir().unwrap(),
        cudald,
        toolkit,
        lib,
    };
    bench.sh(SOURCES);
    let words: Vec<_> = env::args()
        .skip(1)
        .filter(|arg| !arg.starts_with('-'))
        .collect();
    println!(
        "{:<48} {:<9} {:>6} {:>6} {:>10} {:>10} {:>8}",
        "work", "peer", "ratio", "CPU", "peer, ms", "added, ms", "heap, MB"
    );
    // The rows of a group such as `large:` take minutes, so they run only when they are named so.
    let is_wanted = |row: &&Row| match row.name.contains(':') {
        true => words.iter().any(|word| row.name.starts_with(word)),
        false => words.is_empty() || words.iter().any(|word| row.name.contains(word)),
    };
    rows()
        .iter()
        .filter(is_wanted)
        .for_each(|row| bench.measure(row));
}
