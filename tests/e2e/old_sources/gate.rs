//! When a mend applies: the project's age, the purpose of a line, and the settings.

use super::NOTE;
use crate::support::{Project, has};

const NARROWS: &str = "char bytes[] = {200};\n";
const MISSES_A_HEADER: &str =
    "#include <stddef.h>\nsize_t low(char *at) { return (std::uintptr_t)at & 7; }\n";
const WAITS: &str = "#include <cuda_runtime.h>\n\nint wait() { return cudaThreadSynchronize(); }\n";

/// A project of its own in the folder `p`, away from the sources that every test has.
fn project(makefile: &str) -> Project {
    let p = Project::with_pip();
    p.write("p/Makefile", makefile)
        .write("p/kernel.cu", "")
        .write("p/a.cpp", NARROWS);
    p
}

#[test]
fn a_withheld_mend_ends_with_the_setting_that_allows_it() {
    let p = project("");
    let failed = p.try_sh("cudald run make -C p a.o");
    failed
        .exits(2)
        .says("a.cpp:1:17: error")
        .says("error[withheld-mend]")
        .says("nothing shows")
        .has_notes(0);
    assert!(
        failed
            .stderr
            .trim_end()
            .lines()
            .last()
            .unwrap()
            .contains("CUDALD_WRITTEN_FOR=11")
    );
    p.sh("CUDALD_WRITTEN_FOR=11 cudald run make -C p a.o")
        .says_once(NOTE);
    p.write(
        "p/cudald.toml",
        "written-for = 7.5\nskip-mends = ['Narrowing']\n",
    )
    .try_sh("cudald run make -BC p a.o")
    .exits(2)
    .says("take `narrowing` out of that setting");
    p.write("p/cudald.toml", "written-for = 7.5\n")
        .sh("cudald run make -BC p a.o");
    p.try_sh("CUDALD_SKIP_MENDS=narowing cudald -c main.c")
        .exits(1)
        .says("did you mean `narrowing`?");
    p.try_sh("CUDALD_WRITTEN_FOR=2012 cudald -c main.c")
        .exits(1)
        .says("not a release of CUDA");
}

#[test]
fn only_the_projects_own_files_date_it() {
    let old = "NVCC = nvcc -arch=sm_20\n";
    for (name, text, is_old) in [
        ("p/Makefile", old, true),
        ("p/src/read.cu", "texture<float> table;\n", true),
        ("p/Makefile", "# NVCC = nvcc -arch=sm_20\n", false),
        ("p/Makefile", "A = -arch=sm_35\nB = -arch=sm_90\n", false),
        ("p/neighbour/Makefile", old, false),
        ("p/.venv/lib/old.cu", "texture<float> table;\n", false),
        ("Makefile", old, false),
        ("p/aclocal.m4", "[am__api_version='1.14'\n", true),
        ("p/aclocal.m4", "[am__api_version='1.16'\n", false),
    ] {
        let run = project("")
            .write(name, text)
            .try_sh("cudald run make -C p a.o");
        run.exits(if is_old { 0 } else { 2 });
    }
}

#[test]
fn what_configure_has_written_does_not_make_a_project_new() {
    project("ARCH = -arch=sm_90\nCUDA = /usr/local/cuda-13.0\n")
        .write("p/Makefile.in", "ARCH = @ARCH@\nCUDA = @CUDA@\n")
        .write("p/kernel.cu", "texture<float> table;\n")
        .sh("cudald run make -C p a.o");
}

#[test]
fn a_link_that_misses_an_inline_function_names_the_withheld_mend() {
    let p = project("app: main.o kernel.o\n\tnvcc $^ -o $@\nkernel.o:\n\tnvcc -c kernel.cu\n");
    p.write("p/kernel.cu", "int twice(int n) { return n + n; }\n")
        .write(
            "p/main.c",
            "inline int twice(int n) { return 2 * n; }\nint main(void) { return twice(0); }\n",
        )
        .try_sh("cudald run make -C p")
        .exits(2)
        .says("the mend `plain-inline`")
        .never_says("missing-extern-c");
    p.sh("CUDALD_WRITTEN_FOR=11 cudald run make -BC p && p/app");
}

#[test]
fn a_source_without_cudnn_gets_no_mend_for_it_in_any_form_of_output() {
    project("")
        .write(
            "p/a.cpp",
            "#include <cuda_runtime.h>\nint use() { return cudaFree(0); }\n",
        )
        .sh("CUDALD_WRITTEN_FOR=7 cudald -S p/a.cpp")
        .has_no_message();
}

#[test]
fn only_an_old_project_may_link_with_options_that_gcc_once_ignored() {
    let p = project("libb.so: b.o\n\tgcc -shared -Wl --no-undefined b.o -o $@\n");
    p.write("p/b.c", "int b(void) { return 1; }\n")
        .try_sh("cudald run make -C p")
        .exits(2);
    p.write("p/kernel.cu", "texture<float> table;\n")
        .sh("cudald run make -C p; nm -D p/libb.so")
        .says("are left out: -Wl, --no-undefined")
        .says("T b");
}

#[test]
fn a_project_that_changes_is_dated_again() {
    let p = project("NVCC = nvcc -arch=sm_20\n");
    p.sh("make -C p a.o CXX=cudald");
    p.write("p/Makefile", "NVCC = nvcc -arch=sm_90\n")
        .try_sh("make -BC p a.o CXX=cudald")
        .exits(2)
        .says("Makefile:1 names sm_90");
}

#[test]
fn a_feature_test_keeps_its_answer_and_stays_out_of_the_summary() {
    let p = project(
        "all:\n\techo $(shell g++ -c a.cpp; test -e a.o || echo no)\n\
         \techo $(if $(shell g++ -c a.cpp >/dev/null 2>&1 && echo yes),yes,no)\n\tsh configure\n\
         \tg++ -c a.cpp -o /dev/null || echo no\n\tg++ -fsyntax-only a.cpp || echo no\n\
         \tg++ -xc++ -c - <a.cpp || echo no\n",
    );
    p.write("p/a.cpp", MISSES_A_HEADER)
        .write("p/configure", "g++ -c a.cpp || echo no\n")
        .sh("cd p; cudald run make -s")
        .prints("no\nno\nno\nno\nno\nno")
        .says("this line is a feature test")
        .never_says("summary");
}

#[test]
fn messages_in_any_format_and_language_are_read_and_stay_the_users() {
    let p = Project::with_pip();
    p.write("wait.cpp", WAITS)
        .write("wrong.cpp", format!("{WAITS}int a = nothing;\n"));
    for option in [
        "-fno-show-column",
        "-fmessage-length=30",
        "-fdiagnostics-format=json",
        "-Wfatal-errors",
    ] {
        p.sh(&format!("cudald g++ {option} -c wait.cpp"))
            .says_once(NOTE);
    }
    p.sh("cudald nvcc -Xcompiler -O1,-fdiagnostics-format=json -c wait.cpp")
        .says_once(NOTE);
    p.try_sh("cudald g++ -fdiagnostics-format=json -c wrong.cpp")
        .exits(1)
        .says_once("\"kind\": \"error\"")
        .never_says("wrong.cpp:4:9: error");
    let in_chinese = "LC_ALL=C.UTF-8 LANGUAGE=zh_CN";
    if crate::support::is_present(
        "gcc's translations",
        p.try_sh(&format!("{in_chinese} g++ -c wrong.cpp"))
            .stderr
            .contains("错误"),
    ) {
        p.try_sh(&format!("{in_chinese} cudald g++ -c wrong.cpp"))
            .exits(1)
            .says_once(NOTE)
            .says_once("错误");
    }
}

#[test]
fn the_note_and_the_report_say_where_and_what_to_write() {
    let p = project("NVCC = nvcc -arch=sm_20\nall: a.o wait.o\n");
    p.write(
        "p/wait.cpp",
        format!("{WAITS}int again() {{ return cudaThreadSynchronize(); }}\n"),
    )
    .sh("cd p; cudald run --report ../places.json make")
    .says("wait.cpp:3: cudaThreadSynchronize is now cudaDeviceSynchronize\n  and 1 more");
    let report: serde_json::Value =
        serde_json::from_slice(&std::fs::read(p.path("places.json")).unwrap()).unwrap();
    let places = report["places"].as_array().unwrap().iter();
    let places = places.map(|it| {
        format!(
            "{}:{} {}",
            it["file"].as_str().unwrap().rsplit('/').next().unwrap(),
            it["line"],
            it["mend"]
        )
    });
    assert_eq!(
        Vec::from_iter(places),
        [
            "a.cpp:1 \"narrowing\"",
            "wait.cpp:3 \"removed-functions\"",
            "wait.cpp:4 \"removed-functions\""
        ]
    );
    p.sh("cudald run --report line.json /opt/cuda-4.0/bin/nvcc -arch=sm_13 -E whole.cu >whole.ii; cat line.json")
        .says(r#""/opt/cuda-4.0"#);
    p.try_sh("cudald run --report gone/places.json touch ran")
        .exits(1)
        .says("gone/places.json");
    assert!(!p.path("ran").exists());
}

#[test]
fn explain_has_an_entry_for_every_finding_and_mend() {
    let p = Project::new(None);
    p.sh("cudald explain | sed -n 's/^  //p' | while read name; do cudald explain $name | sed -n 3p | grep -q .; done");
    p.sh("cudald explain 'error[not-pic]:'").says("-fPIC");
    p.sh("cudald explain narrowing")
        .says("lenient")
        .says("char bytes[] = {200};");
    p.try_sh("cudald explain narowing")
        .exits(1)
        .says("did you mean `narrowing`?");
}

#[test]
fn old_host_code_runs_as_it_did_and_new_code_keeps_its_bytes() {
    let source = "struct List { List *next; int length(); };\n\
        int List::length() { return this ? 1 + next->length() : 0; }\n\
        __attribute__((noinline)) int fill(int *cells, int count) { for (int i = 0; i < count; i++) cells[i] = i; }\n\
        int main(int count, char **) { int cells[64]; fill(cells, 41 + count); List one = {0}; return cells[41] + one.length(); }\n";
    let p = project("NVCC = nvcc -arch=sm_35\nCXXFLAGS = -O2 -w\n");
    p.write("p/a.cpp", source);
    for compiler in ["g++", "clang++"].into_iter().filter(|it| has(&[it])) {
        p.try_sh(&format!(
            "cudald run make -BC p a CXX={compiler} && timeout 10 p/a"
        ))
        .exits(42)
        .has_no_message();
    }
    p.write("p/Makefile", "NVCC = nvcc -arch=sm_90\nCXXFLAGS = -O2 -w\n")
        .sh("cd p; make a.o; mv a.o plain.o; cudald run make a.o; cmp a.o plain.o");
}

#[test]
fn a_missing_folder_is_made_only_after_a_step_has_failed_for_it() {
    // The compiler reads its source from a pipe, which the other recipe fills after its mkdir.
    project("all: late early\nlate: ; gcc -xc -c pipe -o obj/a.o\nearly: ; { mkdir obj; echo 'int a;'; } >pipe\n")
        .sh("cd p; mkfifo pipe; cudald run make -j2; ls obj/a.o")
        .has_no_message();
    let p = project("all: ; gcc -c b.c -o obj/b.o\n");
    p.write("p/b.c", "int b = ;\n")
        .try_sh("cudald run make -C p")
        .exits(2);
    assert!(!p.path("p/obj").exists());
}

#[test]
fn floods_of_messages_need_little_memory() {
    let p = project("NVCC = nvcc -arch=sm_20\n");
    p.write(
        "p/a.cpp",
        format!(
            "char table[] = {{\n{}}};\n",
            "0xc8, 0xd0, 0xff, 0x90,\n".repeat(4000)
        ),
    )
    .sh("ulimit -t 60 -v 1000000; cudald run make -C p a.o")
    .says_once(NOTE);
}
