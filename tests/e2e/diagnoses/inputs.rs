//! Inputs that the line forgot, misnamed, misplaced, or compiled for another use.

use super::{Builds, Findings, calling};
use crate::support::{Project, with_each_toolkit};

fn with_callee() -> Project {
    let project = calling("answer");
    project.compiled("callee.c", "int answer(void) { return 0; }");
    project
}

#[test]
fn a_forgotten_object_or_library() {
    let project = with_callee();
    let texts = ["caller.o needs `answer`", "add callee.o"];
    project
        .fails("cudald caller.o")
        .finds_only("error[forgotten-input]", &texts);
    project.sh("mkdir lib; gcc -shared callee.o -o lib/libcallee.so; rm callee.o");
    project.fails("cudald caller.o -Llib").finds_only(
        "error[forgotten-input]",
        &["lib/libcallee.so", "add -Llib -lcallee"],
    );
    project.fails("cudald caller.o").finds_nothing();
}

#[test]
fn a_forgotten_system_library() {
    calling("GOMP_barrier")
        .fails("cudald caller.o")
        .finds_only("error[forgotten-input]", &["add -lgomp"]);
}

#[test]
fn a_forgotten_file_is_reported_once_for_all_its_symbols() {
    let project = Project::with_pip();
    project
        .compiled("caller.c", "int a(), b(); int main() { a(); b(); }")
        .compiled("callee.c", "int a() {} int b() {}");
    project
        .fails("cudald caller.o")
        .finds_only("error[forgotten-input]", &["add callee.o"]);
}

#[test]
fn another_programs_object_is_not_offered() {
    let project = calling("answer");
    project
        .compiled(
            "other.c",
            "int answer(void) { return 0; } int main(void) {}",
        )
        .fails("cudald caller.o")
        .finds_nothing();
    project
        .compiled("part.c", "int part;")
        .fails("cudald part.o")
        .finds_nothing();
}

#[test]
fn a_forgotten_input_of_a_library_that_links() {
    let project = calling("cudaFunction1");
    project
        .compiled("callee.c", "int cudaFunction1(void) { return 0; }")
        .objects("whole");
    project
        .sh("cudald -shared caller.o whole.o -o lib.so")
        .finds_only("warning[forgotten-input]", &["callee.o"]);
    project
        .sh("cudald check lib.so")
        .finds_only("warning[forgotten-input]", &["lib.so", "callee.o"]);
    // A plugin's host is often built in the same folder.
    with_callee()
        .objects("whole")
        .sh("cudald -shared caller.o whole.o -o lib.so; cudald check lib.so")
        .is_silent();
}

#[test]
fn a_library_whose_name_the_linker_does_not_try() {
    let project = with_callee();
    for (file, option) in [
        ("calc.so", "-lcalc"),
        ("libcalc.so.2", "-lcalc"),
        ("libcalc.so", "-llibcalc"),
    ] {
        project.sh(&format!("rm -f *calc*; gcc -shared callee.o -o {file}"));
        let failed = project.fails(&format!("cudald caller.o -L. {option}"));
        failed.finds_only(
            "error[library-file-name]",
            &[option, &format!("write -l:{file} in its place")],
        );
        project
            .sh(&format!("cudald caller.o -L. -l:{file} -Wl,-rpath,$PWD"))
            .is_silent();
    }
    project
        .fails("mv libcalc.so libcalculus.so; cudald caller.o -L. -lcalc")
        .finds_nothing();
}

#[test]
fn a_library_in_a_folder_that_the_linker_does_not_search() {
    let project = with_callee();
    project.sh("gcc -shared callee.o -o calc.so");
    project
        .fails("cudald caller.o -lcalc")
        .finds_only("error[library-file-name]", &["write -L. -l:calc.so"]);
    project
        .fails("mv calc.so libcalc.so; cudald caller.o -lcalc")
        .finds_only("error[library-file-name]", &["add -L."]);
}

#[test]
fn a_library_before_its_user_when_the_repair_is_off() {
    let project = with_callee();
    project.sh("ar rc libcallee.a callee.o; rm callee.o");
    let texts = ["libcallee.a defines `answer`", "move it after"];
    project
        .fails("CUDALD_ORDER=never cudald -L. -lcallee caller.o")
        .finds_only("error[library-order]", &texts);
    // This is how a plugin says that it wants its host's copy.
    project
        .objects("whole")
        .sh("CUDALD_ORDER=never cudald -shared -L. -lcallee caller.o whole.o -o lib.so")
        .is_silent();
    project
        .sh("CUDALD_ORDER=never cudald -L. caller.o -lcallee")
        .is_silent();
}

#[test]
fn an_object_that_is_not_position_independent() {
    let project = Project::with_pip();
    project
        .write("fixed.c", "int total; int *where(void) { return &total; }")
        .compiled("good.c", "int good;");
    project.sh("gcc -fno-pic -c fixed.c; ar rc libfixed.a fixed.o");
    for linker in ["bfd", "gold", "lld", "mold"]
        .into_iter()
        .filter(|name| crate::support::has(&[&format!("ld.{name}")]))
    {
        let failed = project.fails(&format!("cudald -fuse-ld={linker} -shared good.o fixed.o"));
        failed.finds_only(
            "error[not-pic]",
            &["fixed.o", "a shared library", "with -fPIC"],
        );
    }
    project
        .fails("cudald -shared -u where libfixed.a")
        .finds_only("error[not-pic]", &["libfixed.a(fixed.o)"]);
    // This link fails for another reason, and takes such an object.
    project.write(
        "wrong.c",
        "int NO_SUCH_R_(void); int main(void) { NO_SUCH_R_(); }",
    );
    project
        .fails("cudald -no-pie -fno-pic -r wrong.c fixed.o -o all.o; cudald -no-pie all.o")
        .finds_nothing();
}

#[test]
fn a_device_link_object_that_is_not_position_independent() {
    with_each_toolkit(|project| {
        project
            .relocatable_objects("user helper")
            .sh("real_nvcc -arch=sm_80 -dlink user.o helper.o -o link.o");
        // The private copy that cudald links in its place needs no such relocation.
        project
            .sh("cudald -shared user.o helper.o link.o")
            .is_silent();
        let failed =
            project.fails("cudald --cudald-private-kernels=false -shared user.o helper.o link.o");
        failed.finds_only("error[not-pic]", &[": link.o is not", "-Xcompiler -fPIC"]);
    });
}

#[test]
fn an_object_that_host_lto_emptied() {
    let project = Project::with_pip();
    project.sh("real_nvcc -Xcompiler -flto -c whole.cu; gcc -flto -c main.c");
    let texts = ["whole.o", "without -flto"];
    project
        .sh("cudald check whole.o")
        .finds_only("warning[host-lto]", &texts);
    project
        .sh("cudald main.o whole.o")
        .finds_only("warning[host-lto]", &texts);
    project.sh("cp whole.o copy.o");
    project
        .fails("cudald main.o whole.o copy.o")
        .finds("warning[host-lto]", &texts);
    project
        .objects("whole")
        .sh("cudald -flto main.o whole.o; cudald check main.o")
        .is_silent();
}
