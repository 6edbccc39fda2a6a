//! Objects that were compiled with different choices never meet in one program unnoticed.

use crate::support::Project;

/// Builds each source by itself, expects the finding, follows its help, and runs the program.
fn is_refused_until_they_agree(p: &Project, finding: &str) {
    let build = "cudald -c fill.cpp && cudald -c use.cpp && cudald fill.o use.o -o app";
    let refused = p.try_sh(build);
    refused.exits(1).says(finding).says("`fill(");
    assert!(!p.path("app").exists());
    let setting = refused.stderr.rsplit_once("build with ").unwrap().1.trim();
    p.try_sh(&format!("export {setting}; {build} && ./app"))
        .exits(42);
}

const USES: &str =
    "#include \"edge.h\"\nint main() { static Edge edges[4]; fill(edges); return edges[1].id; }\n";
const FILLS: &str = "#include \"edge.h\"\nvoid fill(Edge *edges) { edges[1].id = 42; }\n";
const IN_CXX03: &str =
    "#include <cuda_runtime.h>\n#define LOG(text) \"log: \"text\nconst char *said = LOG(\"a\");\n";

#[test]
fn two_releases_of_thrust() {
    let p = Project::with_pip().with_old_thrusts();
    p.write("edge.h", "#include <thrust/tuple.h>\nstruct Edge { thrust::tuple<int, int, double> data; int id; };\nvoid fill(Edge *);\n")
        .write("use.cpp", USES)
        .write("fill.cpp", format!("#include <thrust/functional.h>\nstruct F : thrust::unary_function<int, int> {{}};\n{FILLS}"));
    is_refused_until_they_agree(&p, "error[mixed-thrust]");
}

#[test]
fn two_standards() {
    let p = Project::with_pip();
    p.write("edge.h", "struct Edge {\n#if __cplusplus >= 201103L\nlong weight;\n#endif\nint id; };\nvoid fill(Edge *);\n")
        .write("use.cpp", USES)
        .write("fill.cpp", format!("{IN_CXX03}{FILLS}"));
    is_refused_until_they_agree(&p, "error[mixed-dialects]");
}

#[test]
fn a_function_with_the_name_of_its_namespace_does_not_stand_for_its_neighbours() {
    let p = Project::with_pip();
    let build = "cudald -c fill.cpp && cudald -c use.cpp && cudald fill.o use.o -o app";
    p.write("edge.h", "struct Edge {\n#if __cplusplus >= 201103L\nlong weight;\n#endif\nint id; };\nnamespace graph { void graph(Edge *); }\n")
        .write("fill.cpp", format!("{IN_CXX03}#include \"edge.h\"\nnamespace graph {{ void graph(Edge *) {{}} void tick() {{}} }}\n"))
        .write("use.cpp", "namespace graph { void tick(); }\nint main() { graph::tick(); }\n")
        .sh(build);
    p.write(
        "use.cpp",
        "#include \"edge.h\"\nint main() { graph::graph(0); }\n",
    )
    .try_sh(build)
    .says("error[mixed-dialects]");
}

#[test]
fn a_header_that_means_the_same_or_a_mere_pointer_is_no_conflict() {
    let p = Project::with_pip();
    let build = "cudald -c fill.cpp && cudald -c use.cpp && cudald fill.o use.o -o app";
    p.write("edge.h", "#if __cplusplus >= 201103L\n#define SAFE noexcept\n#else\n#define SAFE throw()\n#endif\nstruct Edge { int id; void clear() SAFE; };\nvoid fill(Edge *);\n")
        .write("use.cpp", USES)
        .write("fill.cpp", format!("{IN_CXX03}{FILLS}"))
        .sh(build);
    p.write(
        "inner.h",
        "struct Edge {\n#if __cplusplus >= 201103L\nlong weight;\n#endif\nint id; };\n",
    )
    .write("edge.h", "struct Edge;\nvoid fill(Edge *);\n")
    .write("use.cpp", "#include \"edge.h\"\nint main() { fill(0); }\n")
    .write(
        "fill.cpp",
        format!("#include \"inner.h\"\n{IN_CXX03}{FILLS}"),
    )
    .sh(build);
}
