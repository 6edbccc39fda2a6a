//! Symbols that are named by a string. The look-up needs no GPU, so these tests ask it directly.

use super::NOTE;
use crate::support::{Project, has};

const TABLES: &str = r#"__constant__ int table;
namespace n { __device__ int bias; }
static __device__ int hidden;
extern "C" __global__ void run() { hidden++; }
extern "C" const void *address(int n) { const void *all[] = {&table, &n::bias, &hidden, (void *)run}; return all[n]; }
"#;
const USER: &str = r#"#include <cuda_runtime.h>
typedef const char *Name;
const void *address(int n);
int fill(Name name) { return cudaMemcpyToSymbol(name, &name, 4, 0, cudaMemcpyHostToDevice); }
#ifdef CUDALD_WANTS_strings
int main(void) {
    const char *names[] = {"table", "n::bias", "hidden", "run", "n::b"};
    for (int n = 0; n < 5; n++) printf("%d", cudald_symbol_named(names[n]) == address(n % 4));
}
#endif
"#;

#[test]
fn the_note_gives_the_line_of_the_call() {
    let source = "__constant__ int k;\nvoid set(int v) { cudaMemcpyToSymbol(\"k\", &v, 4); }\n";
    Project::with_pip()
        .write("a.cu", source)
        .sh("cudald -c a.cu")
        .says("a.cu:2: pass the variable itself");
}

#[test]
fn a_name_is_found_in_another_file_with_each_linker() {
    let p = Project::with_pip();
    p.write("tables.cu", TABLES).write("user.c", USER);
    p.sh("cudald -w -O2 -c user.c").says_once(NOTE);
    p.sh("cudald -dc tables.cu").is_silent();
    for linker in ["bfd", "gold", "lld", "mold"] {
        if has(&[&format!("ld.{linker}")]) {
            let link = format!("cudald -fuse-ld={linker} -cudart static user.o tables.o");
            p.sh(&format!("{link}; ./a.out")).prints("11110");
        }
    }
    p.try_sh("gcc user.o tables.o -L$CUDA_HOME/lib -l:libcudart.so.13")
        .says("__real___cudaRegisterVar");
    p.sh("cudald -shared -fPIC tables.cu -o libtables.so");
    p.try_sh("cudald user.o -L. -ltables")
        .exits(1)
        .says("error[string-symbol]: user.o");
}

#[test]
fn a_name_that_lies_in_another_loaded_file_stops_the_link() {
    let p = Project::with_pip();
    let source =
        "__constant__ int own;\nextern \"C\" void put() { cudaMemcpyToSymbol(NAME, \"\", 1); }\n";
    p.write("tables.cu", TABLES)
        .write("other.cu", "__global__ void other() {}")
        .write("put.cu", source)
        .write(
            "start.c",
            "void put(), address(); int main(int n) { if (n > 1) put(), address(); }",
        );
    p.sh(r#"export CUDALD_FLAGS=-fPIC; cudald -c other.cu start.c
        cudald -DNAME='"table"' -c put.cu; cudald -DNAME='"own"' -c put.cu -o own.o
        cudald -arch=compute_80 -c tables.cu -o ptx.o; cudald -c tables.cu
        cudald -shared tables.o -o libtables.so; cudald -shared ptx.o -o libptx.so
        cudald -shared put.o other.o -o libput.so"#);
    for line in [
        "-s put.o other.o -ltables",
        "put.o other.o -lptx",
        "tables.o -lput",
    ] {
        p.try_sh(&format!("cudald start.o -L. {line}"))
            .exits(1)
            .says_once("error[string-symbol]")
            .says("names `table` by a string");
    }
    p.sh("cudald start.o own.o -L. -ltables; cudald start.o put.o tables.o")
        .is_silent();
}

#[test]
fn c_that_calls_the_runtime_without_its_header_gets_the_look_up_too() {
    let p = Project::with_pip();
    p.write("tables.cu", TABLES).write(
        "user.c",
        "#include <driver_types.h>\nint main(void) {\n  int one = 1;\n  \
         cudaMemcpyToSymbol(\"table\", &one, 4, 0, cudaMemcpyHostToDevice);\n  \
         cudaMemcpyToSymbol(\"chair\", &one, 4, 0, cudaMemcpyHostToDevice);\n  return 0;\n}\n",
    );
    p.sh("cudald -w user.c tables.cu -o app").says_once(NOTE);
    p.sh("./app")
        .says_once("no device variable or kernel is called")
        .says("called chair");
}

#[test]
fn an_address_that_is_cast_to_a_string_is_looked_up() {
    let p = Project::with_pip();
    let source = |cast: &str| {
        format!(
            "__constant__ int table;\nvoid put() {{ cudaMemcpyToSymbol(({cast})&table, \"\", 1); }}\n"
        )
    };
    for cast in ["char *", "const char *"] {
        p.write("a.cu", source(cast))
            .sh("cudald -c a.cu && nm a.o")
            .says_once(NOTE)
            .says("cudald_symbol_named");
    }
    p.write("a.cu", source("const void *"))
        .sh("cudald -c a.cu")
        .is_silent();
}

#[test]
fn the_compiler_decides_whether_a_templates_argument_is_a_string() {
    let p = Project::with_pip();
    let source = |symbol: &str| {
        format!(
            "__device__ int table;\n\
             template <class T> void put(const T &symbol) {{ cudaMemcpyToSymbol(symbol, \"\", 1); }}\n\
             void start() {{ put({symbol}); }}\n"
        )
    };
    p.write("a.cu", source("table"))
        .sh("cudald -O2 -c a.cu")
        .is_silent();
    p.write("a.cu", source("\"table\""))
        .sh("cudald -O2 -arch=sm_90 -c a.cu")
        .says_once("named by a string");
}

#[test]
fn without_the_mend_a_string_gets_a_warning() {
    Project::with_pip()
        .write(
            "a.cpp",
            "#include <cuda_runtime.h>\nvoid f() { cudaMemcpyToSymbol(\"table\", 0, 4); }\n",
        )
        .sh("CUDALD_MEND=0 cudald -c a.cpp")
        .says("warning[string-symbol]: a.cpp:2");
}
