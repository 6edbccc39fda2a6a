//! Tests which finding a link or a file gets, on small files that the real gcc builds.

use std::path::Path;
use std::rc::Rc;

use super::process::Opener;
use super::{file, link, versions};
use crate::binary::{self, Machine, MappedFiles};
use crate::config::Settings;
use crate::diagnostic::{Finding, Severity, Subject};
use crate::gpu_arch::Version;
use crate::loader::{Loader, Node, System};
use crate::testing::Folder;
use crate::text::list;
use crate::toolkit::libraries::Libraries;

/// Lists the findings' names, as in `not-pic, stale-library?`. A question mark stands for a warning.
fn names(findings: &[Finding]) -> String {
    list(findings.iter().map(|finding| match finding.severity {
        Severity::Error => finding.kind.name().to_owned(),
        Severity::Warning => format!("{}?", finding.kind.name()),
    }))
}

fn linked(folder: &Folder, line: &str, is_cuda: bool) -> Vec<Finding> {
    let outcome = folder.link(line);
    let (finder, mut resolution) = folder.resolve(line);
    resolution.look_back(&finder, &|_, _| true);
    let loader = Loader::new(
        System::this_machine(Machine::THIS),
        MappedFiles::until_exit(),
    );
    let output = folder.path("output");
    let facts = link::Facts {
        link: &finder.link,
        not_found: &crate::inspect::Inputs::load(&finder, &[], |_, _| None).not_found,
        resolution: &resolution,
        needed: &[],
        added_run_path: &[],
        finder: &finder,
        loader: &loader,
        output: &output,
        is_cuda,
        leaves_device_link: false,
        omits_run_paths: false,
        links_clangs_code: false,
        toolkit: None,
    };
    if !outcome.is_success() {
        return facts.after_failure(&outcome);
    }
    let file = Rc::new(binary::open_linked(&output).unwrap());
    facts.after_success(&loader.load(Node::root(&output, file), &[]))
}

fn checked(folder: &Folder, name: &str, host: Option<&Path>) -> file::Report {
    let settings = Settings::default();
    let options = file::Options {
        opener: Opener {
            host,
            ..Opener::default()
        },
        wheel_requires: None,
        sysroot: None,
        machines: &|| &[],
        libraries: &Libraries::new(&settings, &[]),
        may_be_builder: true,
        toolkit: None,
    };
    file::check(&folder.path(name), &options).unwrap()
}

const CALLS_F: &str = "int f(void); int main() { return f(); }";
const DEFINES_F: &str = "int f(void) { return 0; }";

#[test]
fn a_similar_definition_explains_an_undefined_symbol() {
    let folder = Folder::new();
    folder.compile("c.c", CALLS_F);
    folder.compile("cxx.cpp", CALLS_F);
    for (caller, file, definition, wanted) in [
        ("c", "d.cpp", DEFINES_F, "missing-extern-c"),
        ("cxx", "d.c", DEFINES_F, "caller-missing-extern-c"),
        (
            "cxx",
            "d.cpp",
            "int f(int) { return 0; }",
            "signature-mismatch",
        ),
        (
            "c",
            "d.c",
            "static int f() { return 0; } int g() { return f(); }",
            "static-definition",
        ),
        (
            "cxx",
            "d.cpp",
            "namespace { int f() { return 0; } } int g() { return f(); }",
            "static-definition",
        ),
        (
            "c",
            "d.cpp",
            "namespace other { int f() { return 0; } }",
            "",
        ),
        ("c", "d.c", "int F(void) { return 0; }", ""),
        (
            "cxx",
            "d.cpp",
            "inline int f(int) { return 0; } int g() { return f(1); }",
            "",
        ),
    ] {
        folder.compile(file, definition);
        let findings = linked(&folder, &format!("@{caller}.o @d.o"), false);
        assert_eq!(names(&findings), wanted, "{definition}");
    }
}

#[test]
fn an_overload_that_is_in_use_is_no_mistake() {
    let folder = Folder::new();
    folder.compile(
        "main.cpp",
        "int f(), f(int); int main() { return f() + f(1); }",
    );
    folder.compile("d.cpp", "int f(int) { return 0; }");
    assert_eq!(names(&linked(&folder, "@main.o @d.o", false)), "");
}

#[test]
fn a_file_that_is_forgotten_misnamed_or_too_early_is_found() {
    let folder = Folder::new();
    folder.compile("main.c", "int f(), g(); int main() { return f() + g(); }");
    folder.compile(
        "math.c",
        "double cos(double), x; int main() { return cos(x); }",
    );
    folder.compile("d.c", "int f() { return 0; } int g() { return 0; }");
    folder.sh("ar rc libd.a d.o; cp libd.a bare.a");
    for (line, wanted) in [
        ("@main.o", "forgotten-input"),
        ("@math.o", "forgotten-input"),
        ("-L@ -ld @main.o", "library-order"),
        ("-L@ @main.o -lbare", "library-file-name"),
        ("-L@ @main.o -lnowhere", ""),
        ("@main.o @d.o @d.o", "multiple-definition"),
        ("@main.o @math.o @d.o -lm", ""),
    ] {
        assert_eq!(names(&linked(&folder, line, false)), wanted, "{line}");
    }
}

#[test]
fn an_object_with_its_own_main_is_not_offered() {
    let folder = Folder::new();
    folder.compile("main.c", CALLS_F);
    folder.compile("other.c", "int f() { return 0; } int main() {}");
    assert_eq!(names(&linked(&folder, "@main.o", false)), "");
}

#[test]
fn what_a_library_may_leave_undefined() {
    let folder = Folder::new();
    for (symbol, options, is_cuda, wanted) in [
        ("of_the_host", "", true, ""),
        ("__cudaRegisterFatBinary", "", true, "undefined-cuda-symbol"),
        ("__cudaRegisterFatBinary", "", false, ""),
        ("__cudaRegisterFatBinary", " -Wl,-z,undefs", true, ""),
        (
            "__cudaRegisterLinkedBinary_1_4_a_cu_2",
            "",
            true,
            "missing-device-link",
        ),
        (
            "__fatbinwrap_1_4_a_cu_2",
            "",
            true,
            "device-link-without-modules",
        ),
        ("cudaOfMyOwn", "", true, "suspicious-cuda-name?"),
    ] {
        folder.compile(
            "a.c",
            &format!("int {symbol}(); int f() {{ return {symbol}(); }}"),
        );
        let findings = linked(&folder, &format!("-shared @a.o{options}"), is_cuda);
        assert_eq!(names(&findings), wanted, "{symbol}{options}");
    }
}

/// Returns a folder with main.o and with the library lib/libf.so that it needs.
fn with_library() -> Folder {
    let folder = Folder::new();
    folder.compile("main.c", CALLS_F);
    folder.compile("f.c", DEFINES_F);
    folder.compile("empty.c", "");
    folder.sh("mkdir lib old; gcc -shared f.o -o lib/libf.so; gcc -shared empty.o -o old/libf.so");
    folder
}

#[test]
fn a_fault_at_load_time_is_an_error_only_in_a_cuda_link() {
    let folder = with_library();
    for (run_path, is_cuda, wanted) in [
        ("@lib", true, ""),
        ("@", true, "library-not-found"),
        ("@", false, "library-not-found?"),
        ("@not-yet-installed", true, "library-not-found?"),
        ("@old", true, "stale-library"),
        ("@old", false, "stale-library?"),
    ] {
        let line = format!("@main.o -L@lib -lf -Wl,-rpath,{run_path}");
        assert_eq!(names(&linked(&folder, &line, is_cuda)), wanted, "{line}");
    }
}

#[test]
fn check_says_why_a_program_does_not_load_and_about_what() {
    let folder = with_library();
    folder.write("v.map", "V1 { global: f; };");
    folder.write("w.map", "V0 { local: *; };");
    folder.sh("mkdir bad v w; echo >bad/libf.so
        gcc -shared f.o -Wl,--version-script=v.map -o v/libf.so
        gcc -shared f.o -Wl,--version-script=w.map -o w/libf.so");
    let stale = |loaded, good: Option<&str>| {
        Some(Subject::StaleCopy {
            loaded: folder.path(loaded).into(),
            good: good.map(|good| folder.path(good).into()),
        })
    };
    for (against, run_path, wanted, subject) in [
        (
            "lib",
            "absent",
            "library-not-found",
            Some(Subject::MissingLibrary(b"libf.so".into())),
        ),
        ("lib", "bad:@lib", "unloadable-library", None),
        (
            "lib",
            "old:@lib",
            "stale-library",
            stale("old/libf.so", Some("lib/libf.so")),
        ),
        ("v", "w", "missing-symbol-version", stale("w/libf.so", None)),
    ] {
        folder.link(&format!("@main.o -L@{against} -lf -Wl,-rpath,@{run_path}"));
        let findings = checked(&folder, "output", None).findings;
        assert_eq!(
            (&*names(&findings), &findings[0].subject),
            (wanted, &subject)
        );
    }
}

#[test]
fn only_an_rpath_serves_a_librarys_own_needs() {
    let folder = with_library();
    folder.sh("gcc -shared empty.o -Wl,--no-as-needed -Llib -lf -o lib/libfront.so");
    folder.compile("idle.c", "int main() {}");
    for (tags, wanted) in [("enable", "runpath-not-inherited"), ("disable", "")] {
        folder.link(&format!(
            "@idle.o -L@lib -Wl,--no-as-needed,--{tags}-new-dtags,-rpath,@lib -lfront"
        ));
        assert_eq!(names(&checked(&folder, "output", None).findings), wanted);
    }
}

#[test]
fn a_plugins_symbols_are_judged_only_against_a_host() {
    let folder = with_library();
    folder.compile("plugin.c", "int f(); int entry() { return f(); }");
    folder.compile("idle.c", "int main() {}");
    folder.sh("gcc -shared plugin.o -o plugin.so; gcc idle.o -o lacks
        gcc main.o f.o -o hides; gcc -rdynamic main.o f.o -o exports");
    let alone = checked(&folder, "plugin.so", None);
    assert_eq!(
        (&*names(&alone.findings), alone.host_symbols),
        ("", vec!["f".into()])
    );
    for (host, wanted) in [
        ("lacks", "undefined-symbol"),
        ("hides", "not-exported"),
        ("exports", ""),
    ] {
        let report = checked(&folder, "plugin.so", Some(&folder.path(host)));
        assert_eq!(names(&report.findings), wanted, "{host}");
    }
}

#[test]
fn the_runtime_minds_only_the_major_version_and_nvlink_only_newer_code() {
    let version = |text: &str| text.parse::<Version>().unwrap();
    for (made_by, by_runtime, by_nvlink) in [
        ("12.9", true, false),
        ("13.0", false, false),
        ("13.2", false, true),
        ("14.0", true, true),
    ] {
        let code = || [("a.o".to_owned(), version(made_by))].into_iter();
        let runtime = versions::code_against_runtime(code(), "libcudart.so.13", 13);
        let nvlink = versions::code_against_nvlink(code(), version("13.0"));
        assert_eq!(
            (runtime.is_some(), nvlink.is_some()),
            (by_runtime, by_nvlink),
            "{made_by}"
        );
    }
}
