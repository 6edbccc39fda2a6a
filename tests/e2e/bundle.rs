//! `cudald bundle`: what goes into the folder, that it works elsewhere, and that it harms no file.

use crate::diagnoses::Builds;
use crate::support::{Project, Toolkit, with_each_toolkit};

const NVRTC: &str = r#"#include <nvrtc.h>
    int compute(void) {
      nvrtcProgram it;
      nvrtcCreateProgram(&it, "__global__ void k() {}", 0, 0, 0, 0);
      return nvrtcCompileProgram(it, 0, 0);
    }"#;

/// A project with `app`, which prints what `own/libanswer.so` returns. No CUDA is involved.
fn plain_project() -> Project {
    let project = Project::new(None);
    project
        .compiled("answer.c", "int compute(void) { return 42; }")
        .compiled("other.c", "int compute(void) { return 7; }")
        .sh("mkdir own other; gcc -shared answer.o -o own/libanswer.so
             gcc -shared other.o -o other/libanswer.so
             gcc main.c -Lown -lanswer -Wl,-rpath,$PWD/own -o app");
    project
}

#[test]
fn a_bundle_loads_its_own_libraries_wherever_it_is_put() {
    with_each_toolkit(|project| {
        project
            .objects("whole")
            .sh("cudald -shared whole.o -o libk.so; cudald main.c -L. -lk -o app");
        let major = project.toolkit().major;
        project
            .sh("cudald bundle app -o dist")
            .is_silent()
            .says("dist: 3 files")
            .says("GPUs: sm_80, sm_86, sm_89 natively; sm_90, sm_100, sm_103, sm_120, later ones from PTX")
            .says(&format!("driver: one that supports CUDA {major}"))
            .says("glibc: 2.34 or later");
        project
            .sh("mv dist moved; rm libk.so; ls moved/lib | cut -d. -f1")
            .prints("libcudart\nlibk");
        project.runs("moved/bin/app");
        project
            .sh("LD_LIBRARY_PATH=$LIB ldd moved/bin/app | grep -c moved/")
            .prints("2");
    });
}

#[test]
fn nvrtc_gets_its_builtins_and_both_stay_as_nvidia_made_them() {
    let project = Project::with_pip();
    project
        .write("jit.c", NVRTC)
        .sh("cudald -shared -fPIC jit.c -lnvrtc -o libjit.so; cudald bundle libjit.so -o dist")
        .is_silent()
        .says("GPUs: sm_75 or later");
    project.sh("cd dist/lib; for name in libnvrtc*; do cmp $name $LIB/$name; done");
    project
        .sh(
            r#"python3 -c 'import ctypes; print(ctypes.CDLL("dist/lib/libjit.so").compute())
print(open("/proc/self/maps").read())'"#,
        )
        .says("dist/lib/libnvrtc.so.13")
        .never_says("nvidia/cu13");
    project
        .sh("gcc main.c dist/lib/libjit.so; ./a.out")
        .prints("0");
}

/// The stand-ins open each other as cuDNN 9 does. The real one takes 1.6 GB.
#[test]
fn cudnn_gets_the_libraries_that_it_opens() {
    let project = Project::new(None);
    project
        .compiled(
            "front.c",
            r#"#include <dlfcn.h>
            #include <string.h>
            static void *part(const char *name) {
              char whole[99];
              return dlopen(strcat(strcpy(whole, name), ".9"), RTLD_NOW);
            }
            int compute(void) {
              part("libcudnn_adv.so");
              return ((int (*)(void))dlsym(part("libcudnn_graph.so"), "answer"))();
            }"#,
        )
        .compiled("graph.c", "int answer(void) { return 42; }")
        .sh("mkdir cudnn
             part() { gcc -shared $1 -Wl,-soname,$2,-rpath,'$ORIGIN' -o cudnn/$2; }
             part front.o libcudnn.so.9; part graph.o libcudnn_graph.so.9; part graph.o libcudnn_graph.so.8
             gcc main.c cudnn/libcudnn.so.9 -Wl,-rpath,$PWD/cudnn -o app");
    project
        .sh("cudald bundle app -o dist")
        .says("may open libcudnn_adv.so.9, which was not found");
    project
        .sh("rm -r cudnn; dist/bin/app; ls dist/lib")
        .prints("42\nlibcudnn.so.9\nlibcudnn_graph.so.9");
}

#[test]
fn neither_the_driver_nor_a_stub_goes_into_a_bundle() {
    let Some(conda) = Toolkit::conda() else {
        return;
    };
    let project = Project::new(Some(conda));
    project
        .compiled(
            "use.c",
            "int cuInit(), nvrtcVersion(); int compute(void) { return cuInit() + nvrtcVersion(); }",
        )
        .sh("mkdir copies; cp $LIB/stubs/libcuda.so copies/libcuda.so.1
             cp $LIB/stubs/libnvrtc.so copies/libnvrtc.so.12
             gcc -shared use.o copies/* -Wl,-rpath,$PWD/copies -o libuse.so");
    project
        .sh("cudald bundle libuse.so -o dist; cmp dist/lib/libnvrtc.so.12 $LIB/libnvrtc.so.12")
        .says("from the system: libcuda.so.1");
    project.sh("ls dist/lib").never_says("libcuda");
    project
        .fails("cudald bundle copies/libcuda.so.1 -o dist")
        .says("must come from the machine");
}

#[test]
fn only_files_that_cudald_wrote_are_replaced() {
    let project = plain_project();
    project
        .write("dist/bin/notes", "mine")
        .sh("cp app second; cudald bundle app -o dist; cudald bundle second -o dist")
        .says("3 files");
    project
        .sh("cp other/libanswer.so own; cudald bundle app -o dist >log; dist/bin/second; cat dist/bin/notes")
        .prints("7\nmine");
    for (name, change) in [
        ("dist/bin/app", "echo >>dist/bin/app"),
        (
            "dist/lib/libanswer.so",
            "rm -r dist/{bin,lib}/*; echo >dist/lib/libanswer.so",
        ),
        ("dist/lib", "rm -r dist/lib; ln -s ../other dist/lib"),
    ] {
        let before = project.sh(&format!("{change}; find -L dist -type f | xargs cksum"));
        project
            .fails("cudald bundle app -o dist")
            .says(&format!("{name} is in the way"));
        project
            .sh("find -L dist -type f | xargs cksum")
            .prints(before.stdout.trim_end());
    }
}

#[test]
fn a_bundle_that_would_not_load_is_not_written() {
    let project = plain_project();
    project.sh("gcc main.c -Lother -lanswer -Wl,-rpath,$PWD/other -o second
                gcc main.c -Lown -lanswer -o lost; gcc main.c own/libanswer.so -o by-path
                mkdir empty; gcc -shared -xc /dev/null -o empty/libanswer.so");
    for (files, cause) in [
        ("app second", "both would be called libanswer.so"),
        ("lost", "lost needs libanswer.so, which was not found"),
        ("app empty/libanswer.so", "dist/bin/app needs `compute`"),
        ("main.c", "cannot bundle main.c"),
        ("answer.o", "not a program or a shared library"),
        ("none", "No such file"),
    ] {
        project
            .fails(&format!("cudald bundle {files} -o dist"))
            .says(cause);
        project.sh("test ! -e dist");
    }
    // The help line names both ways to supply a library.
    project
        .sh(
            "cudald bundle lost own/libanswer.so -o a >log; cudald bundle by-path -o b >log
             LD_LIBRARY_PATH=own cudald bundle lost -o c >log; rm -r own
             a/bin/lost; b/bin/by-path; c/bin/lost",
        )
        .prints("42\n42\n42");
}

#[test]
fn a_cxx_runtime_is_bundled_only_if_the_systems_is_too_old() {
    let project = plain_project();
    project.write("new.map", "GLIBCXX_9.9 { *; };").sh(
        "gcc -shared answer.o -Wl,-soname,libstdc++.so.6,--version-script=new.map -o own/libstdc++.so.6
         gcc main.c own/libstdc++.so.6 -Wl,-rpath,$PWD/own -o new
         gcc main.c answer.o -Wl,--no-as-needed -lstdc++ -Wl,-rpath,$PWD/own -o usual",
    );
    project
        .sh("cudald bundle usual -o a; test ! -e a/lib")
        .says("from the system: libstdc++.so.6");
    project
        .sh("cudald bundle new -o b >log; rm -r own; b/bin/new")
        .prints("42");
}
