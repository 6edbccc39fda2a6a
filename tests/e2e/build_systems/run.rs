//! `cudald run` and `cudald env`.

use std::os::unix::process::ExitStatusExt;

use crate::support::{Project, has, with_each_toolkit};

#[test]
fn the_view_has_nvidias_layout_and_the_toolkit_is_untouched() {
    with_each_toolkit(|project| {
        project.sh("touch started");
        let parts = "bin/nvcc bin/ptxas include/cuda_runtime.h lib64/libcudart.so \
            lib64/libcudart_static.a lib/libcublas.so \
            lib64/stubs/libcuda.so nvvm/bin/cicc nvvm/libdevice nvvm/lib64/libnvvm.so";
        project
            .sh(&format!(
                r#"cudald run sh -c 'cd "$CUDA_HOME" && ls -dL {parts}'"#
            ))
            .is_silent();
        project
            .sh(r#"find "$CUDA_HOME/" -newer started"#)
            .prints("");
        let real = project.sh("real_nvcc --version").stdout;
        project
            .sh("cudald run nvcc --version")
            .prints(real.trim_end());
    });
}

#[test]
fn variables_and_compilers_lead_to_the_view() {
    let project = Project::with_pip();
    let view = project
        .sh("cudald run printenv CUDA_HOME")
        .stdout
        .trim_end()
        .to_owned();
    assert!(view.contains("/home/.local/share/cudald/"), "{view}");
    for name in [
        "CUDA_PATH",
        "CUDAPATH",
        "CUDA_DIR",
        "CUDA_ROOT",
        "CUDAToolkit_ROOT",
    ] {
        project
            .sh(&format!("cudald run printenv {name}"))
            .prints(&view);
    }
    project
        .sh("cudald run printenv CUDACXX")
        .prints(&format!("{view}/bin/nvcc"));
    project.sh(r#"eval "$(cudald env)"; for name in gcc cc g++ c++ nvcc; do test "$(command -v $name)" -ef ../bin/cudald; done"#);
    let listing = "env | grep -E '^(CUDA|PATH)' | sort";
    let under_run = project.sh(&format!("cudald run {listing}")).stdout;
    project
        .sh(&format!(r#"eval "$(cudald env)"; {listing}"#))
        .prints(under_run.trim_end());
}

#[test]
fn compilers_that_the_environment_names_get_cudald_in_front() {
    let project = Project::with_pip();
    let makefile =
        "app: main.o whole.o\n\t$(CC) -o $@ $^\nhelper.o:\n\tnvcc -ccbin $(CXX) -dc helper.cu\n";
    project.objects("whole").write("Makefile", makefile);
    for name in ["gcc", "g++"] {
        project.write(
            format!("own/{name}"),
            format!("#!/bin/sh\ntouch used-{name}\nexec /usr/bin/{name} \"$@\"\n"),
        );
    }
    project
        .sh(r#"chmod +x own/*; export CC="$PWD/own/gcc -O1" CXX=$PWD/own/g++; cudald run make app helper.o"#)
        .says("gcc -O1")
        .is_silent();
    project.runs("app").sh("rm used-gcc used-g++ app");
    project
        .sh(r#"mv own/gcc ../bin/gcc-99; export CC=gcc-99; eval "$(cudald env)"; once=$CC; eval "$(cudald env)"
        test $CC = $once; make; rm used-gcc"#)
        .is_silent();
    project.runs("app");
    for value in [
        "gcc -O2",
        "ccache gcc",
        "cudald",
        "tcc",
        "own/g++",
        "/no/such/gcc",
    ] {
        project
            .sh(&format!("CC='{value}' cudald run printenv CC"))
            .prints(value);
    }
}

#[test]
fn the_view_is_stable_also_from_inside_itself() {
    let project = Project::with_pip();
    let view = project
        .sh("cudald run printenv CUDA_HOME; touch made")
        .stdout;
    project
        .sh("cd /; cudald run printenv CUDA_HOME")
        .prints(view.trim_end());
    project
        .sh("cudald run cudald run printenv CUDA_HOME")
        .prints(view.trim_end());
    project.sh(r#"find "$HOME" -newer made"#).prints("");
}

#[test]
fn several_processes_can_make_the_view_at_once() {
    let project = Project::with_pip();
    let use_it = r#"cudald run sh -c 'ls -L "$CUDA_HOME"/lib64/stubs/libcuda.so "$CUDA_HOME"/lib64/libcudart.so'"#;
    project
        .sh(&format!(
            "for i in 1 2 3 4 5 6; do {use_it} & ids+=($!); done; for id in ${{ids[@]}}; \
             do wait $id; done"
        ))
        .is_silent();
    project
        .sh(r#"find "$HOME/.local" -name '.tmp*'"#)
        .prints("");
}

#[test]
fn outputs_outlive_the_view() {
    with_each_toolkit(|project| {
        project.objects("whole").sh(
            r#"cudald run sh -c 'gcc -o app main.c whole.o -L"$CUDA_HOME/lib64" -lcudart && nvcc -cudart shared -shared -o libw.so whole.o'
               rm -r "$HOME/.local""#,
        ).is_silent();
        project
            .runs("app")
            .loads("libw.so", "compute")
            .dynamic("app libw.so")
            .never_says("views");
    });
}

#[test]
fn the_status_and_signals_are_the_commands() {
    let project = Project::with_pip();
    project
        .try_sh("cudald run sh -c 'exit 7'")
        .exits(7)
        .says("error[failed-step]: sh (exit status: 7) failed");
    project
        .try_sh("cudald run no-such-program")
        .exits(127)
        .says("no-such-program");
    project.try_sh("cudald run ./main.c").exits(126);
    project.try_sh("cudald run").exits(2);
    project.sh("echo text | cudald run cat").prints("text");
    project
        .sh("cudald run printf '%s|' --help -- -x ''")
        .prints("--help|--|-x||");
    let mut command = project.command("cudald");
    assert_eq!(
        command
            .args(["run", "sh", "-c", "kill -TERM $$"])
            .status()
            .unwrap()
            .signal(),
        Some(15)
    );
}

#[test]
fn a_signal_to_cudald_alone_reaches_the_build() {
    let project = Project::with_pip();
    for (signal, status) in [("TERM", 143), ("KILL", 137)] {
        let script = format!("cudald run sh -c 'kill -{signal} $PPID; exec sleep 600' | cat");
        project.try_sh(&script).exits(status);
    }
    project.sh("cudald run sh -c 'trap \"echo caught; exit 0\" TERM; kill $PPID; while :; do sleep 0.1; done'").prints("caught");
}

/// The first run starts a compiler, and watches for signals while it does.
#[test]
fn ignored_signals_stay_ignored_and_no_others_are() {
    let project = Project::with_pip();
    let masks = "grep -E '^Sig(Ign|Blk)' /proc/self/status";
    let plain = project.sh(&format!("trap '' HUP; {masks}")).stdout;
    project
        .sh(&format!("trap '' HUP; cudald run {masks}"))
        .prints(plain.trim_end());
}

const ODD_FOLDER: &str =
    r#"export XDG_DATA_HOME=$HOME/'a b $(touch ran) `touch ran` $x "q" '\''s'"#;

#[test]
fn odd_characters_in_the_data_folder_stay_text() {
    let project = Project::with_pip();
    project
        .objects("whole")
        .write("Makefile", "app: main.o whole.o\n\t$(CC) -o $@ $^\n");
    project
        .sh(&format!(
            r#"{ODD_FOLDER}; eval "$(cudald env)"; [[ $CUDA_HOME == "$XDG_DATA_HOME"/* ]]; make; test ! -e ran"#
        ))
        .is_silent();
    project.runs("app");
    project
        .try_sh("XDG_DATA_HOME=$HOME/a:b cudald env")
        .exits(1)
        .says("colon")
        .prints("");
}

#[test]
fn odd_characters_stay_text_in_the_cmake_file() {
    if !has(&["cmake", "ninja"]) {
        return;
    }
    let project = Project::with_pip();
    project.objects("whole").write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.20)\nproject(p C)\nadd_executable(app main.c whole.o)\n",
    );
    for (generator, folder) in [("Ninja", "ninja"), ("'Unix Makefiles'", "make")] {
        project.sh(&format!(
            r#"{ODD_FOLDER}; cmake -G {generator} -B {folder} -DCMAKE_PROJECT_INCLUDE_BEFORE="$(cudald cmake-file)"; cmake --build {folder}"#
        ));
        project
            .runs(&format!("{folder}/app"))
            .sh("find . -name ran")
            .prints("");
    }
}

#[test]
fn without_a_toolkit_plain_builds_still_work() {
    let project = Project::new(None);
    if project.try_sh("cudald toolkit list").status == 0 {
        return eprintln!("skipped: this machine has a toolkit in a usual place");
    }
    project.write("plain.c", "int main(void) { return 0; }\n");
    project
        .sh("cudald run make plain; cc plain.c -o by-gcc; cmp plain by-gcc")
        .is_silent();
    project
        .sh("cudald env")
        .never_says("CUDA_HOME")
        .says("PATH=");
    project.try_sh("cudald run nvcc --version").exits(127);
    project
        .try_sh("cudald run make whole.o")
        .exits(2)
        .says("cudald toolkit install");
    project
        .try_sh("CUDALD_TOOLKIT=/no/such/toolkit cudald run true")
        .exits(1)
        .says("not a CUDA toolkit");
}

#[test]
fn pips_toolkit_links_the_driver_api_without_a_driver() {
    let project = Project::with_pip();
    project.write(
        "driver.c",
        "#include <cuda.h>\nint main(void) { return cuInit(0); }\n",
    );
    project.sh(r#"cudald run sh -c 'gcc -o one driver.c -lcuda && nvcc -o two driver.c -L"$CUDA_HOME/lib64/stubs" -lcuda'"#).is_silent();
    for program in ["one", "two"] {
        project
            .dynamic(program)
            .says("[libcuda.so.1]")
            .never_says("stubs");
    }
}

#[test]
fn pips_toolkit_does_link_time_optimization() {
    let project = Project::with_pip();
    project
        .sh(
            "cudald run sh -c 'nvcc -arch=sm_80 -dlto -dc user.cu helper.cu && nvcc \
             -arch=sm_80 -dlto -o app main.c user.o helper.o'",
        )
        .is_silent();
    project.runs("app").sh("cudald check --gpu sm_80 app");
}
