//! Link lines that must end in an output that loads and runs.

mod device_code;

use crate::support::{Project, Toolkit, has, with_each_toolkit};

#[track_caller]
fn has_a_run_path_if_needed(p: &Project, file: &str) {
    if p.toolkit().is_the_systems() {
        p.dynamic(file).never_says("RUNPATH");
    } else {
        p.dynamic(file).says("RUNPATH");
    }
}

#[test]
fn objects_and_a_cuda_source_make_a_library() {
    with_each_toolkit(|p| {
        p.sh("gcc -fPIC -c bridge.c && cudald -shared -o libA.so bridge.o whole.cu")
            .is_silent();
        p.loads("libA.so", "bridge")
            .dynamic("libA.so")
            .says("libcudart");
        has_a_run_path_if_needed(p, "libA.so");
        p.sh("ls -A . $TMPDIR")
            .never_says("whole.o")
            .never_says("cudald-");
    });
}

#[test]
fn a_c_program_gets_the_runtime_with_every_linker() {
    with_each_toolkit(|p| {
        p.objects("whole");
        for linker in ["bfd", "gold", "lld", "mold"]
            .into_iter()
            .filter(|linker| has(&[&format!("ld.{linker}")]))
        {
            p.sh(&format!("cudald -fuse-ld={linker} main.c whole.o -o app"))
                .is_silent();
            p.runs("app");
        }
    });
}

#[test]
fn the_drivers_stub_has_a_function_whose_declaration_takes_two_lines() {
    Project::with_pip()
        .write(
            "a.c",
            "#include <cuda.h>\nint main(void) { return cuLinkDestroy(0); }\n",
        )
        .sh("cudald a.c -lcuda -o app");
}

#[test]
fn an_undefined_option_does_not_keep_a_shared_library_that_stands_too_early() {
    let p = Project::with_pip();
    p.objects("whole")
        .sh("cudald -shared whole.o -o libshared.so && gcc -c main.c")
        .is_silent();
    p.sh("cudald -Wl,--as-needed,-u,compute -L. -lshared main.o -o app");
    p.runs("app");
}

#[test]
fn libraries_before_their_users_are_repaired_with_one_note() {
    let p = Project::with_pip();
    p.objects("whole").sh(
        "ar rcs libwhole.a whole.o && mkdir tree && cudald -shared whole.o -o \
         tree/libshared.so && gcc -fPIC -c bridge.c main.c",
    );
    p.sh("cudald -L. -lwhole -lcudart main.o -o app")
        .says_once("cudald: note: -lwhole stands before");
    p.sh("cudald -shared -Ltree -lshared bridge.o -o tree/libA.so && mv tree moved")
        .says_once("cudald: note");
    p.runs("app").loads("moved/libA.so", "bridge");
    p.try_sh("CUDALD_ORDER=never cudald -L. -lwhole main.o -o never")
        .exits(1)
        .says("compute");
    p.sh("CUDALD_ORDER=always cudald -L. -Wl,-Bstatic -lwhole -Wl,-Bdynamic main.o -o always")
        .is_silent();
    p.runs("always");
}

#[test]
fn inputs_may_hide_in_linker_options() {
    let p = Project::with_pip();
    p.objects("whole").sh(
        "ar rcs libwhole.a whole.o && cudald -shared -Wl,--whole-archive,libwhole.a \
         -Wl,--no-whole-archive -o lib.so",
    );
    p.loads("lib.so", "compute");
}

#[test]
fn the_runtime_is_static_when_the_line_says_so() {
    with_each_toolkit(|p| {
        p.objects("whole").sh("gcc -c main.c");
        // A fully static program cannot load the driver, so it is not run.
        p.sh("cudald -static -lcudart main.o whole.o -o app && readelf -d app")
            .says("no dynamic section");
        for words in [
            "-cudart static",
            "-lcudart_static",
            "--cudald-cudart=static",
        ] {
            p.sh(&format!("cudald {words} main.o whole.o -o app"));
            p.runs("app")
                .dynamic("app")
                .never_says("libcudart")
                .never_says("RUNPATH");
        }
        p.sh(
            "cudald nvcc main.o whole.o -o as-nvcc && cudald nvcc -cudart shared main.o whole.o \
             -o shared",
        )
        .is_silent();
        p.runs("as-nvcc").dynamic("as-nvcc").never_says("libcudart");
        p.runs("shared").dynamic("shared").says("libcudart");
    });
}

#[test]
fn toolkit_libraries_resolve_whether_named_or_forgotten() {
    with_each_toolkit(|p| {
        p.write(
            "version.c",
            "#include <curand.h>\nint main(void) { int v = 0; curandGetVersion(&v); return !v; }",
        );
        for words in [
            "",
            "-L/no/such/lib64 -lcurand",
            "-Wl,-lcurand,-lm",
            "-L$LIB/stubs -lcurand",
        ] {
            p.sh(&format!("cudald version.c {words} -o app && ./app"))
                .is_silent();
            p.dynamic("app").never_says("stubs");
        }
        p.try_sh("cudald --cudald-no-add-libraries version.c -o app")
            .exits(1)
            .says("-lcurand");
    });
}

#[test]
fn nvrtc_finds_its_builtins() {
    with_each_toolkit(|p| {
        let source = r#"#include <nvrtc.h>
            int main(void) { nvrtcProgram p; nvrtcCreateProgram(&p, "__global__ void k() {}", 0, 0, 0, 0); return nvrtcCompileProgram(p, 0, 0); }"#;
        p.write("jit.c", source)
            .sh("cudald jit.c -lnvrtc -o app && ./app")
            .is_silent();
        // The name of the builtins holds the toolkit's minor version.
        p.dynamic("app").never_says("builtins");
    });
}

#[test]
fn the_driver_links_on_a_machine_without_one() {
    with_each_toolkit(|p| {
        p.write(
            "driver.c",
            "#include <cuda.h>\nint compute(void) { CUdeviceptr at; return cuInit(0) + \
             cuMemAlloc(&at, 1); }",
        );
        p.sh(
            "cudald -shared -fPIC driver.c -lcuda -o libdriver.so && cudald main.c -L. -ldriver \
             -o app && cudald main.c driver.c -o forgot",
        )
        .is_silent();
        p.dynamic("libdriver.so")
            .says("libcuda.so.1")
            .never_says("stubs");
        p.dynamic("app").never_says("libcuda.so.1");
        p.dynamic("forgot").says("libcuda.so.1");
        p.sh("cudald -shared -fPIC driver.c -o libplugin.so && readelf -d libplugin.so")
            .never_says("libcuda.so.1");
    });
}

#[test]
fn run_paths_are_relative_for_the_projects_own_libraries() {
    let p = Project::with_pip();
    p.objects("whole").sh(
        "mkdir -p tree/bin tree/a,b ../far && cudald -shared whole.o -o tree/a,b/libk.so && cp \
         tree/a,b/libk.so ../far",
    );
    p.sh(
        "cudald main.c -Ltree/a,b -lk -o tree/bin/app && cudald main.c tree/a,b/libk.so -o \
         tree/by-path && mv tree moved",
    )
    .is_silent();
    p.runs("moved/bin/app")
        .runs("moved/by-path")
        .dynamic("moved/bin/app")
        .says("[$ORIGIN/../a,b]");
    p.sh("cudald main.c -L$(realpath ../far) -lk -o far && readelf -d far")
        .says("/far]")
        .never_says("ORIGIN");
    p.sh("cudald main.c whole.o -Wl,-rpath,/mine -o first && readelf -d first")
        .says("[/mine:/");
    p.sh("LD_RUN_PATH=/mine cudald main.c whole.o -o first && readelf -d first")
        .says("[/mine:/");
    p.sh("cudald main.c whole.o -Wl,-rpath,/padded: -o padded && readelf -d padded")
        .says("/lib:/padded:]");
    p.try_sh("mv moved/a,b a:b && cudald main.c -La:b -lk -o colon")
        .exits(1)
        .says("cannot spell a colon");
}

#[test]
fn an_indirect_library_is_reached_in_the_mildest_way() {
    let p = Project::with_pip();
    p.objects("whole").write(
        "outer.c",
        "int inner(void); int outer(void) { return inner(); }",
    );
    p.write(
        "app.c",
        "int outer(void), compute(void); int main(void) { compute(); return outer(); }",
    );
    for (inner, tag) in [
        ("", "(RUNPATH)"),
        ("int rand(void) { return 4; }", "(RPATH)"),
    ] {
        p.write(
            "inner.c",
            format!("int inner(void) {{ return 0; }} {inner}"),
        );
        p.sh(
            "mkdir -p lib && gcc -shared -fPIC inner.c -o lib/libinner.so && gcc -shared -fPIC \
             outer.c -Llib -linner -o lib/libouter.so",
        );
        p.sh("cudald app.c whole.o -Llib -louter -o app && cd / && $OLDPWD/app")
            .is_silent();
        p.dynamic("app").says(tag);
    }
}

#[test]
fn a_linker_with_a_sysroot_finds_the_libraries_of_a_library() {
    let Some(gcc) = crate::support::newer_gcc(14) else {
        return;
    };
    let p = Project::with_pip();
    let source = "#include <cuda_runtime_api.h>\n\
                  int inner(void) { int it; return cudaRuntimeGetVersion(&it); }";
    p.write("inner.c", source)
        .write(
            "outer.c",
            "int inner(void); int outer(void) { return inner(); }",
        )
        .sh(
            "mkdir lib && cudald -shared -fPIC inner.c -o lib/libinner.so && \
             cudald -shared -fPIC outer.c -Llib -linner -o libouter.so",
        );
    for name in ["inner", "outer"] {
        let main = format!("int {name}(void); int main(void) {{ {name}(); }}");
        let line = format!("{gcc} app.c -L. -Llib -l{name} -Wl,-rpath,$PWD:$PWD/lib -o app");
        p.write("app.c", main)
            .try_sh(&line)
            .exits(1)
            .says("libcudart.so.13");
        p.sh(&format!("cudald {line} && ./app")).is_silent();
    }
}

#[test]
fn a_conda_prefix_does_not_replace_the_systems_libraries() {
    let Some(conda) = Toolkit::conda() else {
        return;
    };
    let p = Project::new(Some(conda));
    p.objects("whole")
        .sh("cudald main.c whole.o $CUDA_HOME/lib/libcudart.so -o app")
        .is_silent();
    p.runs("app")
        .dynamic("app")
        .says("targets/x86_64-linux/lib]")
        .never_says("conda/lib");
}

#[test]
fn inputs_that_cannot_be_read_still_get_what_they_need() {
    let p = Project::with_pip();
    p.write(
        "call.c",
        "#include <cuda_runtime_api.h>\nint main(void) { int v; \
         cudaRuntimeGetVersion(&v); return !v; }",
    );
    p.sh("cudald -flto -c call.c && cudald -flto call.o -o gcc-lto && ./gcc-lto")
        .is_silent();
    p.relocatable_objects("user helper")
        .write("script", "INPUT(user.o helper.o)");
    p.sh("cudald main.c script -o scripted").is_silent();
    p.runs("scripted");
    if has(&["clang", "ld.lld"]) {
        p.sh(
            "cudald clang -flto -c call.c main.c && cudald clang -flto -fuse-ld=lld call.o -o \
             bitcode && ./bitcode",
        )
        .is_silent();
        p.sh(
            "ar rcs libdev.a user.o helper.o && cudald clang -flto -fuse-ld=lld main.o libdev.a \
             -o pulled",
        )
        .is_silent();
        p.runs("pulled");
    }
}

#[test]
fn as_itself_cudald_serves_as_cxx() {
    let p = Project::new(None);
    p.write(
        "hello.cpp",
        "#include <iostream>\nint main() { std::cout << \"hello\"; }",
    );
    p.write(
        "power.cpp",
        "extern \"C\" double pow(double, double); int main(int n, char **) { return pow(n, n) != \
         1; }",
    );
    p.sh(
        "cudald hello.cpp -o app && ./app && cudald -c power.cpp && cudald power.o -o power && \
         ./power",
    )
    .prints("hello")
    .is_silent();
    p.sh("echo 'int x;' >conftest.cpp && cudald -c conftest.cpp && cudald -shared -v conftest.o")
        .says(" -lstdc++ -lm ");
    p.sh(
        "cudald -c hello.cpp && cudald hello.o -Wl,--gc-sections -static-libstdc++ -o app && \
         ./app && readelf -d app",
    )
    .never_says("libstdc++");
}

#[test]
fn coverage_notes_keep_the_names_that_gcc_gives_them() {
    let p = Project::with_pip();
    p.objects("whole")
        .sh("cudald --coverage -MD main.c whole.o -o app && ./app && ls && cat app.d")
        .says("app-main.gcno")
        .says("app-main.gcda")
        .says("app: main.c");
}

#[test]
fn the_dry_run_builds_nothing_and_pastes_back() {
    let p = Project::with_pip();
    p.objects("whole")
        .sh("gcc -c main.c && ar rcs libwhole.a whole.o && mv whole.o \"it's here.o\"");
    p.sh(
        "cudald --cudald-dry-run main.o \"it's here.o\" -o app | tee plan && test ! -e app && sh \
         plan",
    )
    .says("# libcudart.so.13 is added: it defines");
    p.runs("app");
    p.sh("cudald --cudald-dry-run -L. -lwhole main.o -o early")
        .says("# only if that leaves symbols undefined");
    p.sh(
        "cudald --cudald-dry-run main.c whole.cu -o fresh | tee plan && test ! -e fresh && sh plan",
    )
    .says("-dlink");
    p.runs("fresh");
}

#[test]
fn verification_has_levels() {
    let p = Project::with_pip();
    p.objects("whole")
        .write(
            "old.c",
            "int cudaLaunch(void); int old(void) { return cudaLaunch(); }",
        )
        .sh("gcc -fPIC -c old.c");
    let link = "cudald -shared old.o whole.o -o lib.so";
    p.try_sh(link).exits(1).says("error[removed-cuda-api]");
    assert!(!p.path("lib.so").exists());
    p.sh(&format!("CUDALD_VERIFY=warn {link} && test -e lib.so"))
        .says("warning[removed-cuda-api]");
    for quiet in [
        "--cudald-verify=off",
        "--cudald-allow=removed-cuda-api",
        "-Wl,--unresolved-symbols=ignore-all",
        "-o conftest.so",
    ] {
        p.sh(&format!("{link} {quiet}")).is_silent();
    }
    p.sh("echo 'int compute(void) { return 1; }' | gcc -shared -x c - -o libplain.so");
    p.sh("cudald main.c -L. -lplain -o app")
        .says("warning[library-not-found]");
    p.try_sh("CUDALD_VERIFY=strict cudald main.c -L. -lplain -o strict")
        .exits(1);
    assert!(!p.path("strict").exists());
}

#[test]
fn host_sources_are_repaired_however_they_reach_cuda() {
    let p = Project::with_pip();
    p.write(
        "counting.c",
        "int compute(void), count; int counted(void) { return count + compute(); }",
    );
    p.write(
        "calling.c",
        "int cudaFree(void *); int release(void) { return cudaFree(0); }",
    );
    p.objects("whole")
        .sh("ar rcs libwhole.a whole.o && cudald -shared counting.c libwhole.a -o archived.so")
        .is_silent();
    p.sh(
        "cudald -shared --coverage counting.c whole.o -o covered.so && cudald -shared -fPIC -x c \
         - -o piped.so <calling.c",
    )
    .is_silent();
    p.loads("archived.so", "counted")
        .loads("covered.so", "counted")
        .dynamic("piped.so")
        .says("libcudart");
    p.try_sh("cudald -shared -fPIC -cudart none calling.c -o bare.so")
        .exits(1)
        .says("error[undefined-cuda-symbol]");
}

#[test]
fn a_library_named_like_a_system_one_is_still_the_one_linked() {
    let p = Project::with_pip();
    p.objects("whole")
        .sh(
            "cudald -shared whole.o -o libresolv.so && cudald main.c ./libresolv.so -Wl,-R \
             -Wl,/padded: -o app",
        )
        .is_silent();
    p.runs("app");
}

#[test]
fn the_linkers_dependency_file_names_no_temporary_file() {
    let p = Project::with_pip();
    p.relocatable_objects("user helper")
        .sh("cudald main.c user.o helper.o -Wl,--dependency-file=app.d -o app");
    p.sh("cat app.d")
        .never_says("/tmp/cudald-")
        .says("main.c")
        .says("user.o");
}
