//! Builds that name the toolkit and the compilers of another machine, under `cudald run`.

use super::make::with_each_make;
use crate::support::{Project, Toolkit, has};

const MAPPED: &str = "note: /no/cuda-5.0 does not exist";

#[test]
fn a_missing_nvcc_is_replaced_however_a_recipe_starts_it() {
    with_each_make(|project, sh| {
        let nvcc = "$(shell echo /no)/cuda-5.0/bin/nvcc";
        let mut recipes = vec![
            format!("{nvcc} --version"),
            format!("cd /; for i in 1; do X=1 \"{nvcc}\" --version; done"),
            format!("env X=1 nice {nvcc} --version"),
            format!("echo --version | xargs {nvcc}"),
            format!("./script {nvcc}"),
            format!("echo '$(shell {nvcc} --version 2>&1)'"),
        ];
        if has(&["ccache"]) {
            recipes.push(format!("ccache {nvcc} --version"));
        }
        project
            .write("script", "#!/bin/sh\n$1 --version\n")
            .sh("chmod +x script");
        for shell in ["", "SHELL := /bin/bash\n.SHELLFLAGS := -o pipefail -c\n"] {
            project.write(
                "Makefile",
                format!("{shell}all:\n\t@{}\n", recipes.join("\n\t@")),
            );
            let said = sh("cudald run make").is_silent().stdout.clone();
            assert_eq!(
                said.matches("release 13.0").count(),
                recipes.len(),
                "{said}"
            );
        }
        sh("cudald run /no/cuda-5.0/bin/nvcc --version").says("release 13.0");
        project
            .try_sh("CUDALD_MAKE_VARIABLES=false cudald run make")
            .exits(2);
        project
            .try_sh("CUDALD_INTERCEPT=false cudald run make")
            .exits(2);
    });
}

#[test]
fn make_works_out_the_options_itself() {
    with_each_make(|project, sh| {
        let show = "\t@$(NVCC) -E -x c -Xcompiler -dM main.c | grep -ow 'IS_[A-Z]*' | sort | xargs";
        project.write(
            "Makefile",
            format!(
                "ifdef DEBUG\nNVCC = /no/cuda-5.0/bin/nvcc -DIS_DEBUG\nelse\n\
                 NVCC = /no/cuda-5.0/bin/nvcc -DIS_RELEASE\nendif\n\
                 all: NVCC += -DIS_TARGET\nall:\n{show}\n\t@$(MAKE) -sf sub.mk\n"
            ),
        );
        project.write(
            "sub.mk",
            format!("NVCC = /no/cuda-5.0/bin/nvcc -DIS_SUB\nall:\n{show}\n"),
        );
        sh("cudald run make DEBUG=1")
            .prints("IS_DEBUG IS_TARGET\nIS_SUB")
            .says_once(MAPPED);
    });
}

#[test]
fn make_and_its_tools_read_the_toolkit_and_text_stays_text() {
    with_each_make(|project, sh| {
        project.write(
            "Makefile",
            "\u{feff}override CUDA_DIR = /no/kit/lib64/\nKIT := /no/kit\n\
             -include $(KIT)/bin/nvcc.profile\n\
             all: $(KIT)/include/cuda.h\n\
             \t@echo $(wildcard $(KIT)/bin/nvcc $(CUDA_DIR)libcudart_*.a $(KIT)/absent)\n\
             \t@echo $(notdir $(MAKEFILE_LIST)) $(notdir $(realpath $(KIT)/include/cuda.h))\n\
             \t@cp $< . && cmp cuda.h $< && ls $< && ln -sf $< link && test -s link\n\
             \t@find $(KIT)/lib64 -name libcudart.so\n\
             \t@$(KIT)/bin/ptxas --version >/dev/null\n",
        );
        sh("cudald run make")
            .says_once("mended: /no/kit does not exist")
            .prints(
                "/no/kit/bin/nvcc /no/kit/lib64/libcudart_static.a\nMakefile nvcc.profile cuda.h\n\
             /no/kit/include/cuda.h\n/no/kit/lib64/libcudart.so",
            );
    });
}

#[test]
fn nothing_is_written_or_removed_through_a_missing_folder() {
    let project = Project::with_pip();
    project.write(
        "Makefile",
        "CUDA_DIR = /no/kit\nall:\n\t-rm -rf $(CUDA_DIR)/shims\n\t-cp main.c $(CUDA_DIR)/share\n\
         \t-echo > $(CUDA_DIR)/share/cu-rule.mk\n",
    );
    project.sh(r#"cudald env; touch made; cudald run make; find "$HOME" -newer made >changed"#);
    project.sh("cat changed; test ! -e /no").prints("");
}

#[test]
fn inputs_and_search_paths_are_mapped_and_macros_are_not() {
    let project = Project::with_pip();
    project.objects("whole").write(
        "Makefile",
        "KIT = $(shell echo /no)/cuda-5.0\nall:\n\
         \t@/usr/bin/gcc main.c whole.o -o app $(KIT)/lib64/libcudart.so -L$(KIT)/lib64/ \
         -Wl,-rpath,/mine:$(KIT)/lib64\n\
         \t@/usr/bin/gcc main.c whole.o -o other /no/where/libcudart_static.a\n\
         \t@echo KIT | gcc -E -P -DKIT=$(KIT)/include -I $(KIT)/include \
         -include builtin_types.h -imacros $(KIT)/include/library_types.h - | tail -n 1\n",
    );
    project
        .sh("cudald run make")
        .prints("/no/cuda-5.0/include")
        .says_once(MAPPED);
    let run_path = format!("[/mine:{}]", project.toolkit().lib.display());
    project
        .runs("app")
        .runs("other")
        .dynamic("app")
        .says(&run_path);
}

#[test]
fn a_source_may_include_a_header_of_the_missing_toolkit() {
    let project = Project::with_pip();
    project.write(
        "version.c",
        "#include \"/no/cuda-5.0/include/cuda.h\"\nint version = CUDA_VERSION;\n",
    );
    project
        .sh("cudald run sh -c 'gcc -c version.c && nvcc -x cu -ptx version.c'")
        .says_once(MAPPED);
}

#[test]
fn a_toolkit_that_exists_is_the_one_used() {
    let Some(conda) = Toolkit::conda() else {
        return;
    };
    let project = Project::with_pip();
    project.write(
        "Makefile",
        format!(
            "KIT := $(firstword $(wildcard /no/cuda-5.0/bin/nvcc {}/bin/nvcc))\nall:\n\
             \t$(KIT) -arch=sm_20 -ptx whole.cu\n",
            conda.root.display()
        ),
    );
    project
        .sh("cudald run make; cat whole.ptx")
        .says("release 12.9")
        .says(".target sm_50");
}

#[test]
fn a_missing_compiler_becomes_this_machines() {
    with_each_make(|project, sh| {
        project.write(
            "Makefile",
            "all:\n\tg++-4.4 -c -x c main.c\n\tcd .; g++-4.4 -c -x c main.c\n\
             \t/no/gcc-4.4/bin/gcc -c main.c\n\tnvcc -ccbin /no/gcc-4.4/bin -c main.c\n",
        );
        sh("cudald run make")
            .says_once("note: g++-4.4 is not on this machine; using g++")
            .says("using g++ (2 times)")
            .says("note: /no/gcc-4.4/bin/gcc is not on this machine; using gcc")
            .says("note: /no/gcc-4.4/bin is not on this machine; using g++");
    });
    let project = Project::with_pip();
    project
        .sh("mkdir old; ln -s /no/g++-4.4 old/g++; cudald nvcc -ccbin old/ -c main.c; rm main.o")
        .says("old/g++ is not on this machine");
    let line = "cudald nvcc -ccbin g++-4.4 -c main.c";
    project
        .try_sh(&format!("CUDALD_REPLACE_COMPILERS=false {line}"))
        .exits(1)
        .says("error[missing-compiler]")
        .says("set CUDALD_REPLACE_COMPILERS=true");
    project.sh(&format!(
        "CUDALD_REPLACE_COMPILERS=true {line}; test -s main.o"
    ));
}

#[test]
fn a_build_that_looks_for_a_compiler_learns_the_truth() {
    with_each_make(|project, sh| {
        project.write(
            "Makefile",
            "all:\n\t@echo [$(shell command -v g++-4.4; which g++-4.4; type mpif90-9 >/dev/null \
             && echo yes; g++-4.4 --version 2>/dev/null)$(wildcard /no/bin/gcc)]\n",
        );
        sh("cudald run make").prints("[]").is_silent();
    });
}

#[test]
fn a_missing_cross_compiler_or_mpi_wrapper_is_named() {
    let project = Project::with_pip();
    project.write("Makefile", "main.o:\n\t$(CC) -c main.c\n");
    for (compiler, sort) in [
        ("mips-none-gcc", "cross compiler"),
        ("/no/bin/mpicc", "MPI wrapper"),
    ] {
        project
            .try_sh(&format!("cudald run make CC={compiler}"))
            .exits(2)
            .says(&format!(
                "error[missing-compiler]: the build uses the {sort} {compiler},"
            ));
        project.sh("test ! -e main.o");
    }
    if has(&["mpicc"]) {
        project.sh(r#"other=$(cudald run make CC=/no/bin/mpicc 2>&1 | sed -n 's/.*give the build \(.*\) instead/\1/p;T;q' || true)
            cudald run make CC="$other"; test -s main.o"#);
    }
}

#[test]
fn recipes_without_cuda_see_no_difference() {
    with_each_make(|project, sh| {
        project.write("plain.c", "int main(void) { return 0; }\n").write(
            "Makefile",
            "SHELL = /bin/bash\nall:\n\t@echo $$0 $${LD_PRELOAD-unset}; printenv LD_PRELOAD || true\n\
             \t@/usr/bin/gcc -fsanitize=address plain.c -o checked && ASAN_OPTIONS=detect_leaks=0 ./checked\n\
             \t@cksum checked; ldd checked | wc -l\n\t-@no-such-program\n\t-@./plain.c\n",
        );
        for before in ["", "LD_PRELOAD="] {
            let plain = sh(&format!("{before} make 2>&1")).stdout;
            sh(&format!("{before} cudald run make 2>&1")).prints(plain.trim_end());
        }
        sh("LD_PRELOAD=libm.so.6 cudald run sh -c 'printenv LD_PRELOAD'").prints("libm.so.6");
    });
}

#[test]
fn bear_may_stand_inside_or_outside() {
    if !crate::support::has(&["bear"]) {
        return;
    }
    let project = Project::with_pip();
    project.write(
        "Makefile",
        "all: /opt/cuda-5.0/include/cuda.h\n\t/opt/cuda-5.0/bin/nvcc --version\n\
         \tcd . && $(MAKE) inner\ninner: ; gcc-4.4 -c main.c\n",
    );
    for start in ["bear -- cudald run", "cudald run bear --"] {
        project
            .sh(&format!(
                "{start} make; cat compile_commands.json; rm compile_commands.json"
            ))
            .says("/main.c\"")
            .says("mended: gcc-4.4 is not on this machine");
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn file_tools_of_other_systems_see_the_mapped_toolkit() {
    let project = Project::with_pip();
    // A tool that was linked before glibc 2.33 calls this version of `fstatat`.
    let old = "int old(int, int, const char *, void *, int);\n\
               asm(\".symver old, __fxstatat@GLIBC_2.4\");\n\
               int main(int count, char **args) { char facts[256]; return old(1, -100, args[1], facts, 0); }\n";
    // Rust's `cp` opens its arguments without the C library.
    let rusts = "#include <sys/syscall.h>\n\
                 long syscall(long, ...);\n\
                 int main(int count, char **args) {\n\
                 return syscall(SYS_openat, -100, args[1], 0) < 0 || syscall(SYS_openat, -100, args[2], 0) >= 0; }\n";
    project
        .write("old.c", old)
        .write("rusts.c", rusts)
        .write(
            "Makefile",
            "H = /opt/cuda-5.0/include/cuda.h\nall: ; $(CURDIR)/bin/stat $H && $(CURDIR)/bin/cp $H $H && ! $(CURDIR)/bin/cp $H $H -f\n",
        )
        .sh("mkdir bin; gcc old.c -o bin/stat; gcc rusts.c -o bin/coreutils; ln -s coreutils bin/cp
             cudald run make");
}
