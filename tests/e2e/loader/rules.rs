//! Each of the loader's rules has a test here, which compares the model, the real loader and the
//! rule's statement.

use super::{Start, compare};
use crate::support::Project;

/// `lib PATH FLAGS...` makes a library, and `app FLAGS...` the program. Both find their `-l` in the
/// folder `link`.
const PRELUDE: &str = r#"
echo 'int marker;' > lib.c; echo 'int main(void) {}' > app.c
link() { gcc -Wl,--no-as-needed,--allow-shlib-undefined -Llink "$@" 2> >(grep -v 'warning' >&2); }
lib() { mkdir -p "$(dirname "$1")"; link -shared -fPIC -nostdlib lib.c -o "$@"; }
app() { link app.c -o app "$@"; }
lib link/libx.so; lib link/liby.so
RPATH=-Wl,--disable-new-dtags,-rpath RUNPATH=-Wl,--enable-new-dtags,-rpath
"#;

#[track_caller]
fn start(library_path: &str, script: &str) -> Start {
    let project = Project::new(None);
    project.sh(&format!("{PRELUDE}{script}"));
    compare(&project, library_path, "app")
}

#[track_caller]
fn loads(library_path: &str, script: &str, files: &str) {
    assert_eq!(
        start(library_path, script),
        Start::Loads(files.split(' ').map(String::from).collect())
    );
}

#[track_caller]
fn fails(script: &str) {
    assert_eq!(start("", script), Start::Fails);
}

#[test]
fn rpath_comes_before_ld_library_path() {
    loads(
        "b",
        "lib a/libx.so; lib b/libx.so; app -lx $RPATH,a",
        "a/libx.so",
    );
}

#[test]
fn ld_library_path_comes_before_runpath() {
    loads(
        "b",
        "lib a/libx.so; lib b/libx.so; app -lx $RUNPATH,a",
        "b/libx.so",
    );
}

#[test]
fn ld_library_path_is_divided_by_semicolons_too_and_takes_origin() {
    loads("a;$ORIGIN/b", "lib b/libx.so; app -lx", "b/libx.so");
}

#[test]
fn rpath_is_inherited() {
    loads(
        "",
        "lib a/libx.so -ly; lib a/liby.so; app -lx $RPATH,a",
        "a/libx.so a/liby.so",
    );
}

#[test]
fn runpath_is_not_inherited() {
    fails("lib a/libx.so -ly; lib a/liby.so; app -lx $RUNPATH,a");
}

#[test]
fn a_runpath_turns_off_inherited_rpaths() {
    fails("lib a/libx.so -ly $RUNPATH,b; lib a/liby.so; app -lx $RPATH,a");
}

#[test]
fn a_loaded_name_is_reused_breadth_first() {
    loads(
        "",
        "lib a/libx.so -ly $RPATH,b; lib a/liby.so; lib b/liby.so; app -lx -ly $RUNPATH,a",
        "a/libx.so a/liby.so",
    );
}

#[test]
fn a_loaded_soname_is_reused() {
    loads(
        "",
        "lib a/libx.so -Wl,-soname,liby.so; app -lx -ly $RUNPATH,a",
        "a/libx.so",
    );
}

#[test]
fn one_file_under_two_names_is_loaded_once() {
    loads(
        "",
        "lib a/libx.so; ln -s libx.so a/liby.so; app -lx -ly $RUNPATH,a",
        "a/libx.so",
    );
}

#[test]
fn libraries_may_need_each_other() {
    loads(
        "a",
        "lib a/libx.so -ly; lib a/liby.so -lx; app -lx",
        "a/libx.so a/liby.so",
    );
}

#[test]
fn a_name_with_a_slash_is_a_path_from_the_current_folder() {
    loads("", "lib a/libx.so; app a/libx.so", "a/libx.so");
    fails("lib a/libx.so; app a/libx.so $RUNPATH,b; mkdir b; mv a b");
}

#[test]
fn origin_in_a_name_differs_for_each_file_that_needs_it() {
    let script = "lib link/libz.so -Wl,-soname,'$ORIGIN/libz.so'; lib a/libz.so; lib b/libz.so
        lib a/libx.so -lz; lib b/liby.so -lz; app -lx -ly";
    loads("a:b", script, "a/libx.so b/liby.so a/libz.so b/libz.so");
}

#[test]
fn a_programs_origin_is_its_real_folder() {
    let script =
        "lib a/libx.so; lib libx.so; app -lx $RUNPATH,'${ORIGIN}'; mv app a; ln -s a/app app";
    loads("", script, "a/libx.so");
}

#[test]
fn a_librarys_origin_is_where_it_was_found() {
    let script = "lib b/libx.so -ly $RUNPATH,'$ORIGIN'; lib a/liby.so; lib b/liby.so; ln -s \
        ../b/libx.so a; app -lx $RUNPATH,a";
    loads("", script, "b/libx.so a/liby.so");
}

#[test]
fn lib_and_platform_are_expanded() {
    let script = "for f in lib lib64 lib/$(gcc -print-multiarch); do lib a/$f/libx.so; done
        for f in haswell xeon_phi $(uname -m); do lib b/$f/liby.so; done; app -lx -ly \
        $RUNPATH,'a/$LIB:b/${PLATFORM}'";
    assert_ne!(start("", script), Start::Fails);
}

#[test]
fn an_unknown_token_stays_as_it_is() {
    loads(
        "",
        "lib '$ORIGINAL/libx.so'; app -lx $RUNPATH,'$ORIGINAL'",
        "$ORIGINAL/libx.so",
    );
}

#[test]
fn an_empty_entry_is_the_current_folder() {
    loads("", "lib libx.so; app -lx $RUNPATH,a:", "libx.so");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_hardware_subfolder_comes_before_its_folder() {
    let script = "lib a/libx.so; lib a/glibc-hwcaps/x86-64-v2/libx.so; lib \
        a/glibc-hwcaps/other/libx.so; app -lx";
    loads("a", script, "a/glibc-hwcaps/x86-64-v2/libx.so");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn the_wrong_class_and_a_dangling_symlink_are_skipped() {
    loads(
        "a:b:c",
        "lib a/libx.so -m32; mkdir b; ln -s gone b/libx.so; lib c/libx.so; app -lx",
        "c/libx.so",
    );
}

#[test]
fn a_symlink_loop_ends_its_list_of_folders() {
    let script =
        "mkdir a; ln -s libx.so a/libx.so; lib b/libx.so; lib c/libx.so; app -lx $RUNPATH,c";
    loads("a:b", script, "c/libx.so");
}

#[test]
fn a_file_that_is_no_library_is_fatal() {
    for make in [
        "seq 100 >",
        "touch",
        "mkdir",
        "gcc app.c -pie -fPIE -o",
        "gcc app.c -no-pie -o",
        "gcc -c lib.c -o",
    ] {
        fails(&format!(
            "mkdir a; {make} a/libx.so; lib b/libx.so; app -lx $RUNPATH,a:b"
        ));
    }
}

#[test]
fn nodefaultlib_hides_the_systems_libraries() {
    fails("lib a/libx.so -lm -Wl,-z,nodefaultlib; app -lx $RUNPATH,a");
}

/// The program wants `f`, of version V2 unless the library in `link` is made again.
const VERSIONS: &str = r#"
echo 'int f(void) { return 0; }' > lib.c; echo 'int f(void); int main(void) { return f(); }' > app.c
versioned() { echo "$2" > map; lib "$1" -Wl,--version-script=map "${@:3}"; }
versioned link/libx.so 'V2 { f; };'
"#;

#[test]
fn a_missing_version_is_fatal_though_a_later_folder_has_it() {
    fails(&format!(
        "{VERSIONS} versioned a/libx.so 'V1 {{ f; }};'; app -lx $RUNPATH,a:link"
    ));
}

#[test]
fn a_reference_without_a_version_takes_the_default_one() {
    let script = "versioned a/libx.so 'V1 {}; V2 { f; } V1;'; lib link/libx.so; app -lx";
    loads("a", &format!("{VERSIONS}{script}"), "a/libx.so");
}

#[test]
fn a_library_that_defines_no_versions_is_accepted_if_it_has_a_version_table() {
    let script = "echo 'int getpid(void); int g(void) { return getpid(); }' >> lib.c; lib \
        a/libx.so -lc; app -lx";
    loads("a", &format!("{VERSIONS}{script}"), "a/libx.so");
}

#[test]
fn a_symbol_may_come_from_another_library_than_its_version_names() {
    let script =
        "app -lx -ly; versioned a/libx.so 'V2 { local: f; };'; versioned a/liby.so 'V2 { f; };'";
    loads("a", &format!("{VERSIONS} {script}"), "a/libx.so a/liby.so");
}

#[test]
fn a_weak_reference_may_stay_unbound_and_a_strong_one_may_not() {
    let script = |kind| {
        format!(
            "echo '{kind} int f(void); void *p = f;' > lib.c; lib a/libx.so; app -lx $RUNPATH,a"
        )
    };
    loads("", &script("__attribute__((weak))"), "a/libx.so");
    fails(&script(""));
}

#[test]
fn a_variable_that_the_program_copies_must_still_exist() {
    fails(
        "echo 'extern int marker; int main(void) { return marker; }' > app.c; app -no-pie \
         -fno-pic -lx $RUNPATH,a
        echo 'int other;' > lib.c; lib a/libx.so",
    );
}
