//! Tests which host compiler CUDA code gets.

use crate::diagnoses::{Builds, Findings};
use crate::support::{Project, has};

/// `logging NAME` makes a g++ of that name, which writes its name and its words to `log`.
const LOGGING: &str = r#"logging() {
  printf '#!/bin/sh\necho "%s $*" >> %s/log\nexec g++ "$@"\n' $1 $PWD > $1; chmod +x $1
}"#;

/// `defaults SCRIPT` puts that script first on PATH as gcc and g++, and the real g++ as g++-9.
const DEFAULTS: &str = r#"defaults() {
  mkdir -p bin; ln -sf $(command -v g++) bin/g++-9
  for name in gcc g++; do printf '#!/bin/sh\nreal=%s\n%s\n' $(command -v $name) "$1" > bin/$name; done
  chmod +x bin/gcc bin/g++; PATH=$PWD/bin:$PATH
}"#;
const TOO_NEW: &str = r#"defaults 'exec $real -U__GNUC__ -D__GNUC__=99 "$@"'"#;

#[test]
fn one_order_decides_and_doctor_shows_it() {
    let p = Project::with_pip();
    p.sh(&format!("{LOGGING}; logging first-g++; logging second-g++"));
    for line in [
        "NVCC_CCBIN=./first-g++ cudald",
        "NVCC_CCBIN=./second-g++ NVCC_PREPEND_FLAGS=-ccbin=./first-g++ cudald nvcc",
        "NVCC_PREPEND_FLAGS=-ccbin=./second-g++ cudald ./first-g++",
        "NVCC_APPEND_FLAGS=-ccbin=./second-g++ CUDALD_CXX=./first-g++ cudald",
        "NVCC_APPEND_FLAGS=-ccbin=./second-g++ cudald ./second-g++ -ccbin ./first-g++",
        "CUDALD_CC=./second-g++ NVCC_CCBIN=./first-g++ cudald",
    ] {
        let planned = p.sh(&format!("{line} --cudald-dry-run -c whole.cu"));
        planned.says("first-g++").never_says("second-g++");
    }
    p.sh("NVCC_CCBIN=$PWD/first-g++ cudald doctor")
        .says("first-g++: g++")
        .says("* NVCC_CCBIN");
}

#[test]
fn the_environments_compiler_links_cuda_and_nothing_else() {
    let p = Project::with_pip();
    p.objects("whole")
        .sh(&format!("{LOGGING}; logging env-g++"));
    p.write("plain.c", "int main(void) {}");
    let sh = |line| {
        p.sh(&format!(
            "export NVCC_PREPEND_FLAGS=-ccbin=$PWD/env-g++; {line}"
        ))
    };
    sh("cudald -c main.c plain.c; cudald plain.o -o plain; cudald plain.c; test ! -e log");
    sh("cudald main.o whole.o -o app; grep -c -- '-o app' log")
        .is_silent()
        .prints("1");
    p.runs("app");
    // This compiler cannot link what gcc could, just as conda's cannot find the system's
    // libraries.
    p.write("env-g++", "#!/bin/sh\nexec g++ \"$@\" -lnone-such\n");
    sh("rm app; cudald main.o whole.o -o app").never_says("none-such");
    p.runs("app");
}

#[test]
fn a_default_that_nvcc_cannot_use_gives_way_to_one_that_it_can() {
    let lacks_cxx =
        r#"defaults 'case "$*" in *c++*) echo no cc1plus >&2; exit 1; esac; exec $real "$@"'"#;
    for (defaults, why) in [(TOO_NEW, "gcc 99"), (lacks_cxx, "cannot compile C++")] {
        let p = Project::with_pip();
        p.sh(&format!(
            "{DEFAULTS}; {defaults}; cudald main.c whole.cu -o app"
        ))
        .says_once("cudald: note")
        .says(why);
        p.runs("app");
    }
}

#[test]
fn a_refused_compiler_is_named_after_the_risk_was_taken_and_under_a_probe() {
    let p = Project::with_pip();
    p.write("bad.cu", "#error as a newer C++ library would");
    p.fails(&format!(
        "{DEFAULTS}; {TOO_NEW}; cudald -allow-unsupported-compiler -c bad.cu"
    ))
    .finds_only(
        "error[unsupported-host-compiler]",
        &["gcc 99", "up to version 15"],
    );
    if has(&["cmake"]) {
        p.write(
            "CMakeLists.txt",
            "cmake_minimum_required(VERSION 3.18)\nproject(p CUDA)",
        );
        p.fails("CUDAHOSTCXX=$PWD/bin/g++ cudald run cmake -B build")
            .says("unsupported-host-compiler");
    }
}

/// `new-g++` stands for a later gcc: its libstdc++ has one more function, which its objects use.
#[test]
fn a_link_gets_the_newer_cxx_runtime_that_an_object_needs() {
    let p = Project::with_pip();
    p.write("new/new.c", "int __cxa_new_feature(void) { return 0; }");
    p.write(
        "new-g++",
        "#!/bin/sh\nexec g++ -B\"$(dirname $0)/new\" \"$@\"\n",
    );
    p.compiled(
        "use.c",
        "int __cxa_new_feature(void); int use(void) { return __cxa_new_feature(); }",
    );
    p.objects("whole").sh("chmod +x new-g++; cd new
         gcc -shared -fPIC new.c -Wl,-soname,libstdc++.so.6,--whole-archive \
           $(g++ -print-file-name=libstdc++.a) -Wl,--no-whole-archive -lm -o libstdc++.so.6 \
           -Wl,--version-script=<(echo 'GLIBCXX_3.4 { *; }; CXXABI_1.3 { __cxa_*; __gxx*; };')
         ln -s libstdc++.so.6 libstdc++.so");
    p.sh("export NVCC_CCBIN=$PWD/new-g++; gcc -c main.c
          cudald g++ main.o use.o whole.o -o app; cudald gcc -shared use.o whole.o -o libuse.so");
    p.runs("app").loads("libuse.so", "compute");
}
