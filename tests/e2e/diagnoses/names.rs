//! A definition that is there, under a name or a visibility that does not serve.

use super::{Builds, Findings, calling};
use crate::support::{Project, has, with_each_toolkit};

/// caller.o misses what callee.o defines: in a program, in a CUDA library, and in `check`.
#[track_caller]
fn is_found_everywhere(project: &Project, name: &str, texts: &[&str]) {
    let (error, warning) = (format!("error[{name}]"), format!("warning[{name}]"));
    project.objects("whole");
    let failed = project.fails("cudald caller.o callee.o");
    failed
        .finds_only(&error, texts)
        .finds(&error, &["caller.o", "callee.o"]);
    project
        .sh("cudald -shared caller.o callee.o whole.o -o libboth.so")
        .finds_only(&warning, texts);
    project.sh("gcc -shared callee.o -o libcallee.so -Wl,--as-needed -lstdc++");
    project.sh(
        "gcc -shared caller.o -Wl,--no-as-needed -L. -lcallee -lstdc++ -Wl,-rpath,$PWD -o \
         libcaller.so",
    );
    project
        .sh("cudald check libcaller.so")
        .finds_only(&warning, &["libcaller.so", "libcallee.so"]);
}

fn with_cxx_caller(declaration: &str, call: &str) -> Project {
    let project = Project::with_pip();
    project.compiled(
        "caller.cpp",
        &format!("{declaration};\nint main() {{ {call}; }}"),
    );
    project
}

#[test]
fn a_c_caller_and_a_cxx_definition() {
    let project = calling("answer");
    project.compiled("callee.cpp", "int answer() { return 0; }");
    is_found_everywhere(
        &project,
        "missing-extern-c",
        &["answer()  (_Z6answerv)", "extern \"C\"", "callee.cpp"],
    );
    project
        .fails("ar rc libpart.a callee.o; cudald caller.o libpart.a")
        .finds("error[missing", &["libpart.a(callee.o)"]);
}

#[test]
fn the_fix_names_the_cuda_source_behind_an_object() {
    with_each_toolkit(|project| {
        let failed = project
            .objects("cxx_linkage")
            .fails("cudald main.c cxx_linkage.o");
        failed.finds_only(
            "error[missing-extern-c]",
            &["main.c calls `compute`", "in cxx_linkage.cu,"],
        );
    });
}

#[test]
fn a_method_or_a_function_in_a_namespace_is_no_twin_of_a_c_function() {
    let project = calling("init");
    project.compiled(
        "callee.cpp",
        "struct S { int init(); }; int S::init() { return 0; } namespace n { void init() {} }",
    );
    project.fails("cudald caller.o callee.o").finds_nothing();
}

#[test]
fn a_cxx_caller_and_a_c_definition() {
    let project = with_cxx_caller("int answer(int)", "answer(1)");
    project.compiled("callee.c", "int answer(int n) { return n; }");
    is_found_everywhere(
        &project,
        "caller-missing-extern-c",
        &["answer(int)  (_Z6answeri)", "extern \"C\" { }"],
    );
}

#[test]
fn a_c_variable_or_a_namespace_is_no_missing_extern_c() {
    let project = with_cxx_caller(
        "int count(int); namespace n { int answer(); }",
        "count(n::answer())",
    );
    project.compiled("callee.c", "int count = 1; int answer(void) { return 0; }");
    project.fails("cudald caller.o callee.o").finds_nothing();
}

#[test]
fn names_are_diagnosed_with_every_linker() {
    let project = with_cxx_caller(
        "int scale(float*); extern \"C\" int answer()",
        "scale(0); answer()",
    );
    project.compiled(
        "callee.cpp",
        "int scale(double*) { return 0; } int answer() { return 0; }",
    );
    for linker in ["bfd", "gold", "lld", "mold"]
        .into_iter()
        .filter(|name| has(&[&format!("ld.{name}")]))
    {
        project
            .fails(&format!("cudald -fuse-ld={linker} caller.o callee.o"))
            .finds("error[missing-extern-c]", &["_Z6answerv"])
            .finds(
                "error[signature-mismatch]",
                &["scale(float*)", "scale(double*)"],
            );
    }
}

#[test]
fn other_parameters() {
    let project = with_cxx_caller("namespace n { int scale(float*); }", "n::scale(0)");
    project.compiled(
        "callee.cpp",
        "namespace n { int scale(const float*) { return 0; } }",
    );
    is_found_everywhere(
        &project,
        "signature-mismatch",
        &["n::scale(float*)", "n::scale(float const*)"],
    );
}

#[test]
fn an_overload_that_is_in_use_is_no_slip() {
    let project = with_cxx_caller("int scale(float); int scale(int)", "scale(1); scale(1.f)");
    project
        .compiled("callee.cpp", "int scale(int) { return 0; }")
        .objects("whole");
    project.fails("cudald caller.o callee.o").finds_nothing();
    project
        .sh("cudald -shared caller.o callee.o whole.o -o libboth.so; cudald check libboth.so")
        .finds_nothing();
}

#[test]
fn an_exact_definition_nearby_outranks_a_resemblance() {
    let project = with_cxx_caller("int scale(float)", "scale(1)");
    project
        .compiled("ints.cpp", "int scale(int) { return 0; }")
        .compiled("floats.cpp", "int scale(float) { return 0; }");
    project
        .fails("cudald caller.o ints.o")
        .finds_only("error[forgotten-input]", &["add floats.o"]);
}

#[test]
fn a_plugin_with_a_cxx_wrapper_of_its_hosts_function_is_fine() {
    let project = Project::with_pip();
    project.compiled(
        "plugin.cpp",
        "extern \"C\" void report(int); void report(double n) { report(int(n)); }",
    );
    project
        .objects("whole")
        .sh("cudald -shared plugin.o whole.o -o plugin.so")
        .finds_nothing();
}

#[test]
fn c_calls_fortran() {
    if has(&["gfortran"]) {
        let project = calling("relax");
        project.compiled("callee.f90", "subroutine relax()\nend");
        let texts = ["relax_", "bind(C, name=\"relax\")"];
        project
            .fails("cudald caller.o callee.o")
            .finds_only("error[fortran-name]", &texts);
        project
            .objects("whole")
            .sh("cudald -shared caller.o callee.o whole.o")
            .finds_only("warning[fortran-name]", &texts);
        project.sh("gfortran -shared -Wl,--no-as-needed caller.o callee.o -lgfortran -o lib.so");
        project
            .sh("cudald check lib.so")
            .finds_only("warning[fortran-name]", &texts);
        project.compiled(
            "callee.f90",
            "module solver\ncontains\nsubroutine relax()\nend\nend",
        );
        project
            .fails("cudald caller.o callee.o")
            .finds_only("error[fortran-name]", &["__solver_MOD_relax"]);
    }
}

#[test]
fn fortran_calls_c() {
    if has(&["gfortran"]) {
        let project = Project::with_pip();
        project
            .compiled("caller.f90", "call Launch()\nend")
            .compiled("callee.cpp", "void Launch() {}");
        let failed = project.fails("cudald gfortran caller.o callee.o");
        failed.finds_only(
            "error[fortran-name]",
            &["`launch_`", "bind(C, name=\"Launch\")", "extern \"C\""],
        );
    }
}

#[test]
fn an_underscore_in_c_is_not_fortran() {
    calling("relax")
        .compiled("callee.c", "void relax_(void) {}")
        .fails("cudald caller.o callee.o")
        .finds_nothing();
}

#[test]
fn the_two_string_abis() {
    let project = with_cxx_caller(
        "#include <string>\nvoid greet(const std::string&)",
        "greet({})",
    );
    let callee = |parameter: &str| {
        format!("#define _GLIBCXX_USE_CXX11_ABI 0\n#include <string>\nvoid greet({parameter}) {{}}")
    };
    project.compiled("callee.cpp", &callee("const std::string&"));
    is_found_everywhere(
        &project,
        "cxx-abi-mismatch",
        &["-D_GLIBCXX_USE_CXX11_ABI=0", "greet(std::string const&)"],
    );
    project
        .compiled("callee.cpp", &callee("std::string*"))
        .sh("rm lib*.so");
    project
        .fails("cudald caller.o callee.o")
        .finds_only("error[signature-mismatch]", &[]);
}

#[test]
fn a_static_definition() {
    let project = calling("answer");
    project
        .compiled("callee.c", "static int answer(void) { return 0; }")
        .objects("whole");
    let texts = [
        "caller.o needs `answer`",
        "callee.o",
        "in callee.c, remove `static`",
    ];
    project
        .fails("cudald caller.o callee.o")
        .finds_only("error[static-definition]", &texts);
    project
        .sh("cudald -shared caller.o callee.o whole.o -o lib.so")
        .finds_only("warning[static-definition]", &texts);

    let project = with_cxx_caller("int answer(int)", "answer(1)");
    project.compiled(
        "callee.cpp",
        "namespace { int answer(int n) { return n; } } int use() { return answer(1); }",
    );
    project
        .fails("cudald caller.o callee.o")
        .finds_only("error[static-definition]", &["unnamed namespace"]);
}

#[test]
fn a_static_namesake_is_not_blamed_when_the_real_definition_was_forgotten() {
    let project = calling("sqrt_of");
    project
        .compiled("other.c", "static int sqrt_of(void) { return 0; }")
        .compiled("real.c", "int sqrt_of(void) { return 0; }");
    project
        .fails("cudald caller.o other.o")
        .finds_only("error[forgotten-input]", &["add real.o"]);
}

#[test]
fn a_hidden_definition() {
    let project = calling("answer");
    project.write("callee.c", "int answer(void) { return 0; }");
    project.sh("gcc -shared -fPIC -fvisibility=hidden callee.c -o libcallee.so");
    let texts = [
        "`answer`",
        "libcallee.so defines it without exporting it",
        "visibility(\"default\")",
    ];
    project
        .fails("cudald caller.o -L. -lcallee")
        .finds_only("error[hidden-definition]", &texts);
    project
        .sh("gcc -shared caller.o -Wl,--no-as-needed -L. -lcallee -Wl,-rpath,$PWD -o libcaller.so");
    project
        .sh("cudald check libcaller.so")
        .finds_only("warning[hidden-definition]", &texts);
    // Inside one output, hidden is visible enough.
    project
        .sh("cudald -fvisibility=hidden caller.o callee.c")
        .is_silent();
}

#[test]
fn a_kernel_template_from_another_file() {
    let project = Project::with_pip();
    let template = "namespace gpu { template <class T> __global__ void fill(T *slot)";
    let instance = |how: &str| format!("{template} {{ *slot = 42; }}\n{how} }}");
    project
        .write(
            "instance.cu",
            instance("void clear(int *at) { fill<<<1, 1>>>(at); }"),
        )
        .write(
            "launcher.cu",
            format!("{template}; }}\nint main() {{ gpu::fill<<<1, 1>>>((int *)0); }}"),
        )
        .sh("cudald -c instance.cu launcher.cu")
        .says("a kernel template that another file instantiates");
    let failed = project.fails("cudald launcher.o instance.o");
    failed.finds_only(
        "error[template-kernel]",
        &[
            "launcher.o",
            "instance.o",
            "fill<int>(int*)",
            "CUDALD_WRITTEN_FOR=12",
        ],
    );
    project.sh("CUDALD_WRITTEN_FOR=12 cudald -c instance.cu; cudald launcher.o instance.o");
    project
        .write(
            "instance.cu",
            instance("template __global__ void fill(int *);"),
        )
        .sh("cudald -c instance.cu; cudald launcher.o instance.o")
        .is_silent();
}

#[test]
fn a_host_template_without_its_instance_is_no_kernel() {
    let project = with_cxx_caller("template <class T> void fill(T*)", "fill((int*)0)");
    project.compiled(
        "callee.cpp",
        "template <class T> void fill(T*) {} template void fill(float*);",
    );
    project.fails("cudald caller.o callee.o").finds_nothing();
}
