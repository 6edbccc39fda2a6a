//! Random mistakes in new code stay the compiler's errors, and an old project gives the same objects
//! however its recipes are written.

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::{RngSeed, TestRunner};

use crate::support::Project;

/// Each is a whole line at file scope. Most would be forgiven in an old project.
const IN_CXX: &[&str] = &[
    "unsigned none{-1};",
    "char bytes[] = {200};",
    "const char *text = \"a\"; char *changed = text;",
    "struct Image { int Image::width(); };",
    "int cut(char *at) { return (int)at; }",
    "char *nothing() { return false; }",
    "template <class T> struct Derived : T { int f() { return size(); } };",
    "int typo() { return cudaFre(0); }",
    "int forgets(int n) { if (n) return 1; }",
    "int unused(int n) { int spare; if (n)\n n++;\n n++;\n return n; }",
    "int correct = 1;",
];
const IN_C: &[&str] = &[
    "int *address = 5;",
    "static count;",
    "float *wrong(int *at) { return at; }",
    "int call(void) { return undeclared(); }",
    "int broken = ;",
    "inline int twice(int n) { return 2 * n; } int four(void) { return twice(2); }",
    "int correct = 1;",
];

fn runner(cases: u32) -> TestRunner {
    let mut config = ProptestConfig::with_cases(cases);
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(1);
    }
    config.failure_persistence = None;
    TestRunner::new(config)
}

#[test]
fn mistakes_in_a_new_project_get_the_compilers_own_errors_and_bytes() {
    let p = Project::with_pip();
    let source = prop_oneof![
        (subsequence(IN_CXX, 1..3), select(&["", "-std=c++20"][..])).prop_map(|it| ("cpp", it)),
        (
            subsequence(IN_C, 1..3),
            select(&["", "-pedantic-errors"][..])
        )
            .prop_map(|it| ("c", it)),
    ];
    let options = select(&["", "-O2", "-Wall -Werror", "-w"][..]);
    let makefile = select(
        &[
            "NVCC = nvcc",
            "NVCC = nvcc -arch=sm_90",
            "OLD = -arch=sm_35\nNEW = -arch=sm_90",
        ][..],
    );
    let compare =
        |((extension, (lines, standard)), options, makefile): ((_, (Vec<&str>, _)), _, _)| {
            p.sh("rm -rf p");
            p.write(format!("p/a.{extension}"), lines.join("\n") + "\n")
                .write("p/kernel.cu", "")
                .write(
                    "p/Makefile",
                    format!("{makefile}\nCPPFLAGS = {standard} {options}\n"),
                );
            let outcome = |prefix: &str| {
                let run = p.try_sh(&format!(
                    "cd p; rm -f a.o; {prefix} make -s a.o; md5sum a.o"
                ));
                let own = run.stderr.split("cudald: ").next().unwrap().lines();
                let errors =
                    Vec::from_iter(own.filter(|it| it.starts_with("a.")).map(String::from));
                (
                    run.status,
                    errors,
                    run.stdout,
                    run.stderr.contains("cudald: note"),
                )
            };
            prop_assert_eq!(outcome("cudald run"), outcome(""));
            Ok(())
        };
    runner(60)
        .run(&(source, options, makefile), compare)
        .unwrap();
}

#[test]
fn an_old_project_gives_the_same_object_however_it_is_built() {
    let p = Project::with_pip();
    let recipe = select(
        &[
            "CC",
            "CC 2>&1 | tee log",
            "CC >/dev/null 2>&1",
            "CC -Iexif 2>log || (cat log; exit 1)",
            "if CC; then echo done; fi",
            "touch -d '+3 hours' a.cpp; CC",
            "cp a.cpp b; rm a.cpp; mv b a.cpp; CC",
            "CC -fdiagnostics-format=json",
            "LC_ALL=C.UTF-8 LANGUAGE=fr CC",
        ][..],
    );
    let command = select(
        &[
            "cudald run make",
            "cudald run make -j2 -O",
            "cudald run make >/dev/null 2>&1",
            "cudald run make 2>&1 | cat",
            "make CXX='cudald g++'",
        ][..],
    );
    p.write("p/a.cpp", "struct Old { int Old::size(); };\nchar bytes[] = {200};\nint f(int *at) { *at = bytes[0]; }\n");
    let object = |recipe: &str, command: &str| {
        let recipe = recipe.replace("CC", "$(CXX) -O2 -c a.cpp");
        p.write(
            "p/Makefile",
            format!("NVCC = nvcc -arch=sm_20\nall: ; {recipe}\n"),
        );
        p.sh(&format!("cd p; rm -f a.o; {command}"));
        std::fs::read(p.path("p/a.o")).unwrap()
    };
    let first = object("CC", "cudald run make");
    let is_the_same = |(recipe, command)| {
        prop_assert!(object(recipe, command) == first);
        Ok(())
    };
    runner(24).run(&(recipe, command), is_the_same).unwrap();
}
