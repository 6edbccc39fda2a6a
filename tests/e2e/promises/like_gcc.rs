//! Without CUDA it is gcc, and does no more work.

use crate::support::{Project, has};

/// With `-Bspy/`, the compiler proper and the linker each leave a line in a file when they run.
fn with_spies() -> Project {
    let p = Project::with_pip();
    p.sh(r#"mkdir spy; for name in cc1 cc1plus collect2; do
          printf '#!/bin/sh\necho %s >>%s/ran\nexec %s "$@"\n' $name "$PWD" "$(gcc -print-prog-name=$name)" >spy/$name
        done; chmod +x spy/*"#);
    p.write(
        "plugin.cpp",
        "int host(int); int plugin() { return host(1); }",
    )
    .write(
        "hello.cpp",
        "#include <cstdio>\nint main() { std::printf(\"%d\", *new int(7)); }",
    );
    p
}

#[test]
fn each_source_is_compiled_and_linked_once() {
    let p = with_spies();
    for line in [
        "g++ -shared -fPIC plugin.cpp -o plugin.so",
        "g++ -shared -fPIC --coverage plugin.cpp -o plugin.so",
        "-shared -fPIC -MD plugin.cpp -o plugin.so",
        "-MMD hello.cpp -o hello",
        "--coverage hello.cpp -o hello",
        "-flto hello.cpp -o hello",
        "-Wl,--gc-sections hello.cpp -o hello",
    ] {
        p.sh(&format!("rm -f ran; cudald {line} -Bspy/; sort ran"))
            .prints("cc1plus\ncollect2")
            .is_silent();
    }
    p.sh("./hello; grep -q '^hello: hello.cpp' hello.d; test -e hello.gcno")
        .prints("7");
}

#[test]
fn a_cxx_runtime_that_the_linker_does_not_need_is_not_kept() {
    let p = Project::new(None);
    p.write(
        "spare.cpp",
        "int *spare() { return new int; }\nint main() {}",
    );
    p.sh("gcc -ffunction-sections -c spare.cpp
        gcc -Wl,--gc-sections spare.o -o theirs; cudald -Wl,--gc-sections spare.o -o ours; cmp theirs ours");
}

#[test]
fn a_source_on_standard_input_or_a_missing_tmpdir_changes_nothing() {
    let p = with_spies();
    for line in [
        "-g -MMD -shared -fPIC -x c++ - <plugin.cpp",
        "-shared -fPIC plugin.cpp",
    ] {
        p.sh(&format!("export TMPDIR=/gone; g++ {line} -o out; mv out theirs; cudald g++ {line} -o out; cmp theirs out")).is_silent();
    }
}

#[test]
fn objects_after_start_lib_count_only_if_they_are_used() {
    let p = Project::with_pip();
    p.relocatable_objects("user helper dangling")
        .sh("echo 'int main(void) {}' | gcc -c -x c - -o plain.o");
    for linker in ["gold", "lld"]
        .into_iter()
        .filter(|name| has(&[&format!("ld.{name}")]))
    {
        let lib =
            format!("-fuse-ld={linker} -Wl,--start-lib helper.o dangling.o user.o -Wl,--end-lib");
        p.sh(&format!("gcc plain.o {lib} -o theirs; cudald plain.o {lib} -o ours; cmp theirs ours; cudald main.c {lib} -o app")).is_silent();
        p.runs("app");
    }
}

#[test]
fn only_fortran_makes_a_line_compile_in_turn() {
    let p = Project::with_pip();
    // Each compile waits until the other has begun, so in turn they would not both succeed.
    let waiting = r#"#!/bin/sh
        case "$*" in *meet.[cS]*) touch began.$$; for n in $(seq 100); do [ $(ls began.* | wc -l) = 2 ] && exec gcc "$@"; sleep 0.1; done; exit 1 ;; esac
        exec gcc "$@""#;
    p.objects("whole")
        .write("waiting-gcc", waiting)
        .write("meet.c", "int met;")
        .write("meet.S", ".section .note.GNU-stack");
    p.sh("chmod +x waiting-gcc; CUDALD_CC=./waiting-gcc cudald --cudald-jobs=2 -shared meet.c meet.S whole.o");
}
