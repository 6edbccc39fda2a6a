//! Notes once in a build, and what `cudald run` prints at its end.

use crate::support::Project;

#[test]
fn a_note_appears_once_and_is_counted_at_the_end() {
    let project = Project::with_pip();
    let makefile = "all: a b c\na b c:\n\t@cp main.c $@.c; nvcc -arch=sm_20 -E whole.cu >$@.ii; \
                    nvcc -ptx $@.c\n";
    project
        .write("Makefile", makefile)
        .sh("cudald run sh -c 'make -j3; echo done' 2>&1 | sed -n '/^done/,$p;/note/p'; ls $TMPDIR")
        .says_once("note: this toolkit no longer builds for sm_20")
        .says_once(".c is not a CUDA source")
        .says("done\ncudald: summary: in this build\n  mended: this toolkit no longer builds")
        .says("mended: a source is not a CUDA source")
        .says("(3 times)")
        .never_says("cudald-log");
}

#[test]
fn a_hidden_finding_comes_back_and_the_status_stays_the_commands() {
    let project = Project::with_pip();
    project.objects("cxx_linkage");
    for status in [0, 7] {
        project
            .try_sh(&format!(
                "cudald run cudald run sh -c 'gcc main.c cxx_linkage.o 2>/dev/null; exit {status}'"
            ))
            .exits(status)
            .says_once("\n  error[missing-extern-c]: main.c calls `compute`")
            .says_once("help: declare it");
    }
}

#[test]
fn what_a_probe_lacked_is_told_but_not_its_own_mistakes() {
    let project = Project::with_pip();
    project.objects("cxx_linkage").sh("cp main.c conftest.c");
    let probe = |line| {
        project.sh(&format!(
            "cudald run sh -c '{line} 2>config.log || echo no'"
        ))
    };
    probe("gcc conftest.c cxx_linkage.o")
        .prints("no")
        .is_silent();
    probe("/no/bin/mpicc conftest.c")
        .prints("no")
        .says("a probe failed: the build uses the MPI");
}

/// Returns the last two lines of a build that fails.
fn ending(project: &Project, build: &str) -> crate::support::Run {
    project.sh(&format!(
        "if cudald run {build} 2>said; then exit 1; fi; tail -2 said >&2"
    ))
}

#[test]
fn a_failed_build_ends_with_what_failed_and_what_to_try() {
    let project = Project::with_pip();
    project
        .write("broken.c", "\nint broken = ;\n")
        .write("unused.c", "static int unused;\n")
        .write(
            "Makefile",
            "link: ; gcc main.c -lnone\nother: ; false\nstrict: ; gcc -Wall -Werror -c unused.c\n\
             outer: ; $(MAKE) tool\ntool: ; no-such-tool\nmac: ; gcc main.c -framework GLUT\n",
        )
        .sh("mkdir empty");
    for (build, what, help) in [
        (
            "make broken.o",
            "compile of broken.c failed: broken.c:2:14: error",
            "does not know",
        ),
        ("make link", "link of a.out failed: ", "development package"),
        (
            "make other",
            "[Makefile:2: other] Error 1",
            "its own last messages",
        ),
        (
            "make outer",
            "[Makefile:5: tool] Error 127",
            "install the program",
        ),
        (
            "make gone",
            "No rule to make target 'gone'",
            "lacks that file",
        ),
        ("make -C empty", "no makefile found", "go to the folder"),
        ("make mac", "-framework", "for macOS"),
        ("make strict", "compile of unused.c", "CUDALD_FLAGS=-w"),
    ] {
        ending(&project, build).says(what).says(help);
    }
    project.sh("CUDALD_FLAGS=-w cudald run make strict");
    project
        .try_sh("cudald run make -q link")
        .exits(1)
        .is_silent();
    project.sh("cudald run make -i broken.o").has_no_message();
}

#[test]
fn a_failed_configure_step_ends_with_its_error() {
    let project = Project::with_pip();
    project.write(
        "configure",
        "echo 'configure:9: error: no zlib' >config.log; exit 1",
    );
    ending(&project, "sh configure").says("the configure script failed: no zlib");
    if crate::support::has(&["cmake"]) {
        project.write(
            "CMakeLists.txt",
            "project(a NONE)\nfind_package(Absent REQUIRED)\n",
        );
        ending(&project, "cmake -B build")
            .says("configure step failed: CMake Error at CMakeLists.txt:2")
            .says("development package");
    }
}

#[test]
fn without_a_toolkit_the_help_is_the_install_command() {
    let project = Project::new(None);
    project.write("Makefile", "all: ; nvcc -c whole.cu\n");
    if project.try_sh("cudald -c whole.cu").status != 0 {
        ending(&project, "make").says("help: run `cudald toolkit install`");
        project
            .sh("sed -n '/summary/,$p' said")
            .says_once("error[missing-toolkit]")
            .never_says("mended");
        project
            .write("cuda.c", "#include <absent.h>\n")
            .write("use.c", "#include <cuda_runtime.h>\n");
        ending(&project, "gcc -c use.c").says("error[missing-toolkit]");
        for other in ["false", "gcc -c cuda.c"] {
            ending(&project, other).says("help: ").never_says("toolkit");
        }
    }
}

#[test]
fn a_source_counts_once_and_each_mend_has_one_line() {
    let old = "#include <cuda_runtime.h>\nint f() { return cudaThreadSynchronize(); }\n";
    Project::with_pip()
        .write("a.cpp", old)
        .write("b.cpp", format!("{old}int g() {{ return getpid(); }}\n"))
        .sh("cudald run sh -c 'g++ -c a.cpp; g++ -c ./a.cpp; g++ -c b.cpp'")
        .says("mended: cudaThreadSynchronize (2 times)\n  mended: headers that");
}

#[test]
fn a_submodule_that_was_not_fetched_is_named() {
    let project = Project::with_pip();
    project
        .write(
            ".gitmodules",
            "[submodule \"t\"]\r\n\tpath = third/lib\r\n\turl = ../t.git\r\n",
        )
        .write("a.c", "#include <tiles.h>\n")
        .write(
            "Makefile",
            "a: ; gcc -Ithird/lib/include -c a.c\nb: third/lib/b.c\nc: ; gcc -c a.c\n",
        )
        .sh("mkdir -p third/lib .git");
    for goal in ["make a", "make b"] {
        ending(&project, goal)
            .says("error[missing-submodule]")
            .says("third/lib was not fetched; run `git submodule update --init --recursive`");
    }
    ending(&project, "make c")
        .says("error[missing-file]")
        .says("third/lib");
    project.sh("rmdir .git");
    ending(&project, "make a").says("git clone --recursive");
}

#[test]
fn missing_python_headers_are_named() {
    let project = Project::with_pip();
    project.write("a.c", "#include <Python.h>\n");
    ending(&project, "gcc -I/no/include/python3.4 -c a.c").says("python3.4-dev");
    let help = ending(&project, "gcc -c a.c");
    help.says("error[missing-python-headers]");
    if let Some((_, option)) = help.stderr.split_once("CUDALD_FLAGS=") {
        let option = option.split(' ').next().unwrap();
        project.sh(&format!("CUDALD_FLAGS={option} cudald run gcc -E a.c >a.i"));
    }
}

#[test]
fn a_compiler_that_the_system_kills_is_named() {
    let project = Project::with_pip();
    let endless = "#define T(x) x x x x x x x x x x\n\
                   int a[] = {T(T(T(T(T(T(T(T(T(1 +))))))))) 1};\n";
    project.write("a.cpp", endless).sh("cp a.cpp a.cu");
    for line in [
        "ulimit -t 1; g++ -c a.cpp",
        "ulimit -t 1; nvcc -c a.cu",
        "ulimit -v 300000; g++ -c a.cpp",
        "kill -KILL $$",
    ] {
        ending(&project, &format!("sh -c '{line}'"))
            .says("error[compiler-killed]")
            .says("MAX_JOBS");
    }
}

#[test]
fn a_name_that_the_toolkits_cccl_lacks_is_told_from_a_missing_include() {
    let project = Project::with_pip();
    let using = |name| {
        format!(
            "#include <cuda/std/cstdint>\nusing cuda::std::{name};\nint a = cuda::std::{name};\n"
        )
    };
    project
        .write("new.cu", using("of_next_year"))
        .write("slip.cu", using("optional"));
    project
        .try_sh("cudald -c new.cu")
        .exits(1)
        .says("error[needs-newer-cuda]")
        .says("a newer CCCL");
    project
        .try_sh("cudald -c slip.cu")
        .exits(1)
        .has_no_message();
}

#[test]
fn a_source_that_a_library_leaves_out_is_named() {
    let project = Project::with_pip();
    project
        .write("lib/one.cpp", "namespace own { int two(int); }\nint one() { return own::two(1); }\n")
        .write("lib/two.cpp", "namespace own {\nint two(int n)\n{ return n; } }\n")
        .write("app.cpp", "int one();\nint main() { return one(); }\n")
        .write(
            "Makefile",
            "SOURCES = lib/one.cpp\napp:\n\tg++ -shared -fPIC $(SOURCES) -o libown.so\n\tg++ app.cpp -L. -lown -o app\n",
        );
    ending(&project, "make")
        .says("error[source-left-out]")
        .says("add lib/two.cpp to");
    project.sh("cudald run make SOURCES='lib/one.cpp lib/two.cpp'");
}

#[test]
fn a_build_tool_that_clears_the_environment_is_named() {
    if !crate::support::has(&["scons"]) {
        return;
    }
    let project = Project::with_pip();
    let with = |environment: &str, command: &str| {
        let text =
            format!("import os\nEnvironment({environment}).Command('out', [], '{command}')\n");
        project.write("SConstruct", text)
    };
    let compile = "nvcc -E whole.cu -o out";
    ending(with("", compile), "scons")
        .says("error[cleared-environment]")
        .says("ENV=os.environ");
    with("ENV=os.environ", compile).sh("cudald run scons; rm out");
    ending(
        with("", "gcc -c broken.c").write("broken.c", "int = ;\n"),
        "scons",
    )
    .says("the compile of broken.c failed");
    project.sh("cudald run env -i /usr/bin/env").prints("");
}
