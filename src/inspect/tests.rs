//! The linker's model, on small objects from the real gcc.

use std::path::Path;

use super::missing_libraries::{Allowed, LibraryAdder, has_cxx};
use super::openmp::{self, Openmp};
use super::*;
use crate::config::Cudart;
use crate::testing::Folder;
use crate::text::{file_name, list, os, shown};
use crate::toolkit::Toolkit;

/// main.o calls `a`; liba.a has that and calls `b`; libb.a has `b`, and calls `c` of liba.a.
fn archives() -> Folder {
    let folder = Folder::new();
    folder.compile("main.c", "int a(); int main() { return a(); }");
    folder.compile("a.c", "int b(); int a() { return b(); }");
    folder.compile("b.c", "int c(); int b() { return c(); }");
    folder.compile("c.c", "int c() { return 0; }");
    folder.compile("spare.c", "int spare() { return 0; }");
    folder.sh("ar rc liba.a a.o c.o spare.o; ar rc libb.a b.o");
    folder
}

fn undefined(resolution: &Resolution) -> String {
    list(resolution.undefined().map(|(name, _)| shown(os(name))))
}

fn names<'a>(inputs: impl Iterator<Item = &'a Input>) -> String {
    list(inputs.map(|input| shown(os(file_name(&input.path)))))
}

#[test]
fn the_model_leaves_undefined_what_the_real_linker_does() {
    let folder = archives();
    folder.write("libboth.a", "GROUP(liba.a -lb)");
    folder.sh("gcc -shared a.o b.o c.o -o libshared.so");
    for (line, wanted) in [
        ("@main.o -la -lb -la", ""),
        ("@main.o -la -lb", "c"),
        ("-la -lb @main.o", "a"),
        ("@main.o -Wl,--start-group -la -lb -Wl,--end-group", ""),
        ("@main.o -lboth", ""),
        (
            "-Wl,--whole-archive -la -lb -Wl,--no-whole-archive @main.o",
            "",
        ),
        ("-Wl,-u,c @main.o -la -lb", ""),
        ("@main.o -Wl,--defsym,c=0 -la -lb", ""),
        ("@main.o -Wl,--wrap,a -la", "__wrap_a"),
        ("-Wl,--no-as-needed -lshared @main.o", ""),
        ("-Wl,--as-needed -lshared @main.o", "a"),
    ] {
        let line = format!("-L@ {line}");
        assert_eq!(undefined(&folder.resolve(&line).1), wanted, "{line}");
        assert_eq!(folder.link(&line).is_success(), wanted.is_empty(), "{line}");
    }
}

#[test]
fn only_needed_members_are_used_and_they_are_named_with_their_archive() {
    let folder = archives();
    let (_, resolution) = folder.resolve("-L@ @main.o -la -lb -la");
    let labels = list(resolution.objects.iter().map(|used| resolution.label(used)));
    assert_eq!(
        labels,
        folder.expand("@main.o, @liba.a(a.o), @libb.a(b.o), @liba.a(c.o)")
    );
    assert!(!resolution.is_uncertain && !resolution.has_cuda());
}

#[test]
fn looking_back_finds_the_libraries_that_stand_too_early() {
    let folder = archives();
    for (line, late) in [
        ("-la -lb @main.o", "liba.a, libb.a"),
        ("-lb @main.o @a.o @c.o -la", "libb.a"),
        ("@main.o -la -lb -la", ""),
    ] {
        let (finder, mut resolution) = folder.resolve(&format!("-L@ {line}"));
        resolution.look_back(&finder, &|_, _| true);
        assert_eq!(names(resolution.late_inputs()), late, "{line}");
        assert_eq!(undefined(&resolution), "", "{line}");
    }
}

#[test]
fn an_early_library_does_not_take_a_symbol_from_the_c_library() {
    let folder = Folder::new();
    folder.compile(
        "main.c",
        "int a(), rand(); int main() { return a() + rand(); }",
    );
    folder.compile("a.c", "int a() { return 0; }");
    folder.compile("rand.c", "int rand() { return 4; }");
    folder.sh("ar rc liba.a a.o rand.o");
    let (finder, mut resolution) = folder.resolve("-L@ -la @main.o");
    resolution.look_back(&finder, &|_, _| true);
    assert_eq!(resolution.late_symbols, [b"a"]);
    assert_eq!(resolution.guards, ["c"]);
}

#[test]
fn which_file_a_library_option_gets() {
    let folder = archives();
    folder.sh("gcc -shared c.o -o liba.so; mkdir old; cp libb.a old/liba.a");
    for (line, wanted) in [
        ("-L@ -la", "@liba.so"),
        ("-L@ -Wl,-Bstatic -la", "@liba.a"),
        ("-L@ -l:liba.a", "@liba.a"),
        ("-L@old -L@ -la", "@old/liba.a"),
    ] {
        let (_, resolution) = folder.resolve(line);
        assert_eq!(
            resolution.inputs[0].label(),
            folder.expand(wanted),
            "{line}"
        );
    }
}

#[test]
fn a_substitute_serves_only_where_the_lines_folders_fail() {
    let folder = archives();
    let (finder, _) = folder.resolve("-L@ @main.o -la -lsupplied -lnowhere");
    let supplied = folder.path("libb.a");
    let sources = [(folder.path("main.o"), "main.c".into())];
    let inputs = Inputs::load(&finder, &sources, |name, _| {
        (name != "nowhere").then(|| supplied.clone())
    });
    assert_eq!(names(inputs.files.iter()), "main.o, liba.a, libb.a");
    assert_eq!(inputs.files[0].label(), "main.c");
    assert_eq!(
        (inputs.substituted, inputs.not_found),
        (vec![(2, supplied)], vec![3])
    );
}

#[test]
fn an_input_that_cannot_be_read_makes_the_model_uncertain() {
    let folder = archives();
    folder.write("full.ld", "SECTIONS { }");
    folder.write("libloop.so", "INPUT(libloop.so)");
    folder.sh("gcc -flto -c c.c -o lto.o");
    for file in ["full.ld", "libloop.so", "lto.o", "absent.o"] {
        assert!(
            folder.resolve(&format!("@main.o @{file}")).1.is_uncertain,
            "{file}"
        );
    }
}

#[test]
fn with_toolkit_a_toolkit_library_is_added_for_a_symbol_that_it_exports_and_only_if_allowed() {
    let folder = Folder::new();
    let source = "int cudaFree(), curandGetVersion(), cudaMine();
        int main() { return cudaFree() + curandGetVersion() + cudaMine(); }";
    folder.compile("main.c", source);
    let toolkit = Toolkit::at(&crate::testing::toolkit_roots()[0]).unwrap();
    for (cudart, toolkit_libraries, is_static, left) in [
        (Cudart::Shared, true, false, "cudaMine"),
        (Cudart::Static, false, true, "curandGetVersion, cudaMine"),
        (
            Cudart::None,
            false,
            false,
            "cudaFree, curandGetVersion, cudaMine",
        ),
    ] {
        let (finder, resolution) = folder.resolve("@main.o");
        let mut adder = LibraryAdder {
            finder: &finder,
            library_really_needs: &|_, _| true,
            resolution,
            additions: Vec::new(),
        };
        let allowed = Allowed {
            cudart,
            toolkit_libraries,
            ..Allowed::NOTHING
        };
        adder.add_toolkit_libraries(&allowed, || Some(&toolkit));
        let resolution = adder.resolution;
        let own = resolution
            .undefined()
            .filter(|it| it.1 == Referrer::Object(0));
        assert_eq!(list(own.map(|(name, _)| shown(os(name)))), left);
        let has_archive = |input: &Input| input.path.ends_with("libcudart_static.a");
        assert_eq!(resolution.inputs.iter().any(has_archive), is_static);
        assert_eq!(resolution.has_cuda(), cudart != Cudart::None);
    }
}

#[test]
fn cxx_shows_in_a_sources_name_or_in_a_mangled_reference() {
    let folder = archives();
    folder.compile("plain.cpp", "extern \"C\" int f() { return 0; }");
    folder.compile("calls.c", "int _Z1gv(); int f() { return _Z1gv(); }");
    for (object, wanted) in [("main", false), ("plain", true), ("calls", true)] {
        assert_eq!(
            has_cxx(&folder.resolve(&format!("@{object}.o")).1),
            wanted,
            "{object}"
        );
    }
}

#[test]
fn openmp_is_told_from_the_objects_and_from_their_sources() {
    let folder = Folder::new();
    let source = "int omp_get_thread_num(void); void f() {
        #pragma omp parallel
        omp_get_thread_num(); }";
    folder.compile("region.c", source);
    folder.compile(
        "timer.c",
        "double omp_get_wtime(); void f() { omp_get_wtime(); }",
    );
    folder.compile("none.c", "void f() {}");
    folder.sh("gcc -fopenmp -c region.c -o flagged.o; mkdir far; cp region.o far");
    for (object, wanted) in [
        ("none", Openmp::Unused),
        ("flagged", Openmp::Compiled("gomp")),
        ("timer", Openmp::Compiled("gomp")),
        ("region", Openmp::Ignored(folder.path("region.c"))),
        ("far/region", Openmp::ProbablyIgnored),
    ] {
        assert_eq!(
            openmp::of(&folder.resolve(&format!("@{object}.o")).1),
            wanted,
            "{object}"
        );
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn variables_are_merged_only_where_fcommon_would_have_merged_them() {
    let folder = Folder::new();
    for name in ["bare.c", "bare2.c", "bare_cxx.cpp"] {
        folder.compile(name, "int n;");
    }
    folder.compile("one.c", "int n = 1;");
    folder.compile("two.c", "int n = 2;");
    folder.compile("function.c", "void n() {}");
    for (line, wanted) in [
        ("@bare.o", ""),
        ("@bare.o @bare2.o", "bare.o, bare2.o"),
        ("@bare.o @one.o", "bare.o"),
        ("@bare.o @one.o @two.o", ""),
        ("@bare.o @function.o", ""),
        ("@bare_cxx.o @one.o", ""),
    ] {
        let found = tentative::find(&folder.resolve(line).1);
        let name = |path: &Path| shown(os(file_name(path)));
        assert_eq!(
            list(found.iter().map(|it| name(&it.path))),
            wanted,
            "{line}"
        );
    }
}
