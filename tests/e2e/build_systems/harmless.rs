//! Builds that work without cudald, and must do the same under `cudald run`.

use super::make::with_each_make;
use crate::support::{Project, has};

/// Each Makefile prints `done` with plain make, and must print just that under cudald.
fn like_make(prepare: &str, cases: &[(&str, &str)]) {
    with_each_make(|project, sh| {
        sh(prepare);
        for (number, (arguments, makefile)) in cases.iter().enumerate() {
            for (side, make) in ["make", "timeout 60 cudald run make"].iter().enumerate() {
                let folder = format!("../{number}-{side}");
                project.write("Makefile", makefile);
                sh(&format!(
                    "cp -a . {folder}; cd {folder}; {make} -s {arguments} 2>&1"
                ))
                .prints("done");
            }
        }
    });
}

#[test]
fn the_rule_for_cuda_disturbs_no_other() {
    let no_built_in_rule = "all: main.o ; @test ! -e main.o && echo done\nmain.o:\n";
    like_make(
        r"echo 'int main() {}' >part.cu; echo 'all: ; @echo done' >own.mk
          printf '%%.cpp: %%.cu ; @cp $< $@; echo done\n' >chain.mk",
        &[
            ("html", ".PHONY: Makefile\n%: Makefile ; @echo done"),
            ("-B stage", "Makefile F: ;\n%: F ; @echo >$@; echo done"),
            ("x.o", ".SUFFIXES:\n%: ; @echo done"),
            ("-r part.o", "%: ; @echo done"),
            ("part.o", ".DEFAULT: ; @echo done"),
            ("x.cu", "%: %.in ; @echo done\nx.cu.in: ;"),
            ("x", ".SUFFIXES:\nx: x.o\nx.o: ; @touch $@; echo done"),
            ("", &format!("MAKEFLAGS += -r\n{no_built_in_rule}")),
            ("part.o", "include $(wildcard ch*.mk)"),
            ("part.o", "include $(shell echo ch)ain.mk\n%.o: %.cpp ; @:"),
            ("part.o", ".SUFFIXES: .cu\n.cu.cc: ; @touch $@; echo done"),
            ("--makef=own.mk", "$(error the wrong Makefile)"),
            ("-- all", ".RECIPEPREFIX = >\nall:\n>@echo done"),
        ],
    );
}

#[test]
fn a_folder_that_the_build_makes_is_no_toolkit() {
    let install =
        "all: ; @test -d $(D)/lib || $(MAKE_IT) $(D)/lib; cp main.c $(D)/lib && echo done";
    let with = |start: &str| format!("{start}\nMAKE_IT ?= sh make-it\n{install}");
    let link = "D = $(CURDIR)-out/cuda-12\nall: ; @$(CC) -shared -o x.so -fPIC main.c \
        -Wl,-rpath,$(D)/lib; readelf -d x.so | grep -qF $(D)/lib && echo done\ninstall: ; mkdir $(D)";
    like_make(
        "echo 'mkdir -p $1' >make-it",
        &[
            ("", &with("PREFIX = $(CURDIR)-out/cuda-12\nD = $(PREFIX)")),
            ("PREFIX=$PWD-out/cuda-12", &with("D = $(PREFIX)")),
            ("", &with("CUDA_DIR = $(CURDIR)/gen\nD = $(CUDA_DIR)")),
            ("", &with("D = $(CURDIR)-out/cuda-12\nMAKE_IT = mkdir -p")),
            ("", &with("D = $(CURDIR)-out/cuda-12")),
            ("", link),
        ],
    );
}

#[test]
fn only_a_compiler_gets_a_compilers_options() {
    let tool = |name| format!("all: ; @$(CURDIR)/own/{name} main.c out.txt");
    like_make(
        r#"mkdir -p own tools/gcc; printf '#!/bin/sh\n[ "$*" = "main.c out.txt" ] && echo done' >tool
           for name in gen-cc run-clang cc c++11 cc1; do install tool own/$name; done
           mkdir real; printf '#!/bin/sh\necho done' >tool; install tool real/gcc-99"#,
        &[
            ("", &tool("gen-cc")),
            ("", &tool("run-clang")),
            ("", &tool("cc")),
            ("", &tool("c++11")),
            ("", &tool("cc1")),
            (
                "",
                "all: ; @env PATH=$(CURDIR)/tools:/usr/bin gcc -c main.c && echo done",
            ),
            (
                "",
                "export PATH := /no/bin:$(CURDIR)/real:$(PATH)\nall: ; @gcc-99 -dumpversion",
            ),
        ],
    );
}

#[test]
fn a_compiler_is_known_however_it_is_named_and_started() {
    let project = Project::with_pip();
    project
        .write("use.c", "#include <cuda_runtime.h>\n")
        .write("g++44", "#!/bin/sh\nexec /usr/bin/g++ \"$@\"\n")
        .write(
            "Makefile",
            "all:\n\t$(CURDIR)/g++44 -c use.c\n\tcd . && g++-4.8 -o prototype -c use.c\n\
             \tfind . -type l; type ls; echo type $$0; g++-4.8 -c use.c\n\
             \tif type g++-4.8; then exit 1; fi\n\trealpath /no/cuda-5.0/lib64\n",
        )
        .sh("chmod +x g++44; cudald run make -s")
        .says("using g++ (2 times)")
        .says("/no/cuda-5.0/lib64\n");
    if has(&["perl"]) {
        project
            .sh(r#"cudald run perl -e 'system("/no/cuda-5.0/bin/nvcc --version && true")'"#)
            .says("release 13.0");
    }
}

#[test]
fn what_the_build_has_made_never_sees_the_interposer() {
    let project = Project::with_pip();
    project
        .write(
            "maps.c",
            r#"#include <stdlib.h>
               int main(void) { return !system("grep interposer /proc/$PPID/maps"); }"#,
        )
        .write(
            "start.c",
            "#include <unistd.h>\nint main(int n, char **words) { execv(words[1], words + 1); }",
        )
        .sh(r#"gcc -fsanitize=address maps.c -o python; mkdir bin; gcc -static start.c -o bin/ninja
            echo '#!'$PWD/python >script; echo '#!/usr/bin/env python' >by-env; chmod +x script by-env
            export ASAN_OPTIONS=detect_leaks=0 PATH=$PWD:$PATH
            cudald run sh -ec './script; ./by-env; $PWD/python; $PWD/bin/ninja ./python'"#)
        .is_silent();
}

#[test]
fn an_interposer_that_is_out_of_reach_is_left_out() {
    let project = Project::with_pip();
    project
        .sh(r#"cudald run sh -c 'rm -r ~/.local; /usr/bin/gcc -c main.c; ls main.o'"#)
        .is_silent();
    // Only root can become another user.
    if project.sh("id -u").stdout == "0\n" && has(&["setpriv"]) {
        project
            .sh("chmod 700 ~; cudald run setpriv --reuid=65534 sh -c '/bin/echo done'")
            .is_silent();
    }
}

#[test]
fn stored_files_that_are_cut_short_are_made_again() {
    let project = Project::with_pip();
    let build = "cudald run sh -c '/usr/bin/gcc -c main.c; nvcc -arch=sm_80 -ptx whole.cu'";
    let sizes = r"find ~ -type f -printf '%p %s\n' | sort";
    let whole = project.sh(&format!("{build}; {sizes}")).stdout;
    project
        .sh(&format!(
            "find ~ -type f -size +8k -exec truncate -s 5000 {{}} +; {build}; {sizes}"
        ))
        .prints(whole.trim_end())
        .is_silent();
}

#[test]
fn a_home_folder_is_not_needed() {
    let project = Project::with_pip();
    project
        .write("use.c", "#include <cuda_runtime.h>\n")
        .sh("HOME=/proc/none cudald run make use.o CC=/usr/bin/gcc")
        .is_silent();
    project
        .write("old.c", "#include <cuda_runtime.h>\nint rate(struct cudaDeviceProp it) { return it.clockRate; }\n")
        .sh("HOME=/proc/none cudald -c old.c")
        .has_notes(1);
    // Another user could have put programs into a folder that is not private.
    let build = "HOME=/proc/none cudald run make -B main.o";
    project
        .sh(&format!("chmod 777 $TMPDIR/cudald-data-*; {build}"))
        .says("warning: cannot create")
        .says("set XDG_DATA_HOME");
    project
        .sh(&format!("XDG_DATA_HOME=$PWD/data {build}"))
        .is_silent();
}

#[test]
fn a_deleted_data_folder_does_not_stop_the_next_build() {
    let project = Project::with_pip();
    let source =
        "#include <cuda_runtime.h>\nint rate(cudaDeviceProp it) { return it.clockRate; }\n";
    project
        .write("old.cpp", source)
        .write("kit.cu", "#include <helper_cuda.h>\n")
        .write(
            "Makefile",
            "all: old.o kit.d\nold.o: ; cudald -MMD -c old.cpp\n\
             kit.d: ; cudald nvcc -MM -MT $@ kit.cu >$@\n-include $(wildcard *.d)\n",
        )
        .sh(r#"export XDG_DATA_HOME="$HOME/my data"
            make; grep -c /supplied/ old.d kit.d; rm -r "$XDG_DATA_HOME"; make; make --question"#);
}

#[test]
fn a_named_target_lies_in_the_output_folder_as_with_nvcc() {
    let project = Project::with_pip();
    let line = "-odir obj -MMD -MT other.o -MF main.d -c main.c; cut -d: -f1 main.d";
    let wanted = project.sh(&format!("mkdir obj; real_nvcc {line}")).stdout;
    project
        .sh(&format!("rm main.d; cudald nvcc {line}"))
        .says("obj/other.o")
        .prints(wanted.trim_end());
}

#[test]
fn installed_files_do_not_name_the_view_unnoticed() {
    let project = Project::with_pip();
    project.write(
        "Makefile",
        "links:\n\tln -s $(CUDA_HOME)/lib64/libcudart.so one\n\tln -s /no/cuda-5.0/include/cuda.h two\n\
         \techo prefix=/usr >plain.pc\n\
         more:\n\tln -s $(CUDA_HOME)/lib64 three\n\techo prefix=$(CUDA_HOME) >made\n\
         \tmkdir -p to; install made to/kit.pc\n",
    );
    project
        .sh("cudald run make links; rm -r ~/.local; ls -dL one two")
        .never_finds("view-path");
    project
        .sh("cudald run make -s more")
        .says("warning[view-path]")
        .says("/three, ")
        .says("/to/kit.pc\n");
    project.sh("rm -r ~/.local; cudald env; ls three/libcudart.so");
    project
        .sh("rm three; CUDALD_ALLOW=view-path cudald run make more")
        .is_silent();
    // With a wheel's headers, the view's folder is a stored one too.
    let wheel = format!("{}/nvidia/cu13/include", project.environment("env"));
    project
        .write(
            format!("{wheel}/cuda_runtime_api.h"),
            "#define CUDART_VERSION 13990\n",
        )
        .write(format!("{wheel}/curand.h"), "")
        .sh("CUDALD_PYTHON=env cudald run sh -c 'ln -s $CUDA_HOME/include four'")
        .says("warning[view-path]");
}

#[test]
fn a_copied_tree_depends_on_its_own_headers() {
    Project::with_pip()
        .write("one/Inc/Sizes.h", "#define WIDTH 2\n")
        .write("one/a.c", "#include \"inc\\sizes.h\"\nint a[WIDTH];\n")
        .write("one/Makefile", "a.o: ; gcc -MD -c a.c\n-include a.d\n")
        .sh("cp whole.cu one; cudald run make -C one; cp -a one two
             echo '#define WIDTH 3' >two/Inc/Sizes.h; touch -d '1 min ago' two/a.{c,o}
             cudald run make -C two; nm -S two/a.o")
        .says("0000c B a");
}

#[test]
fn a_reproducible_object_does_not_name_cudalds_folders() {
    let old = "#include <cuda_runtime.h>\n#include <helper_cuda.h>\n\
               void f() { checkCudaErrors(cudaThreadSynchronize()); }\n";
    Project::with_pip()
        .write("a.cpp", old)
        .write("b.cu", old)
        .write(
            "Makefile",
            "MAP = -ffile-prefix-map=$(CURDIR)=.\nall:\n\tg++ -g $(MAP) -I$(CUDA_HOME)/include -c a.cpp\n\
             \tnvcc -g -Xcompiler $(MAP) -c b.cu\n",
        )
        .sh("cudald run make -s; strings a.o b.o")
        .says("helper_cuda.h")
        .never_says(".local/share");
}

#[test]
fn the_views_headers_can_be_system_headers() {
    let project = Project::new(Some(crate::support::Toolkit::with_libraries()));
    let strict = "-Xcompiler=-Wall,-Wextra,-Werror -c strict.cu";
    project
        .write("strict.cu", "#include <cuda_fp4.h>\n")
        .sh(&format!(
            "cudald run sh -c 'nvcc -isystem $CUDA_HOME/include {strict} -MMD'; cat strict.d"
        ))
        .never_says("cuda_fp4.h");
}
