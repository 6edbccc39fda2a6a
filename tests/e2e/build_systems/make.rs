//! The make of `cudald run`, with the system's make and with make 4.4.

use crate::support::{Project, Run, Toolkit};

/// `test` gets a way to run lines in which `make` is the version under test.
pub fn with_each_make(test: impl Fn(&Project, &dyn Fn(&str) -> Run)) {
    for other in [None]
        .into_iter()
        .chain(Toolkit::conda().map(|conda| Some(conda.root.join("bin/make"))))
    {
        let project = Project::with_pip();
        if let Some(other) = other {
            std::os::unix::fs::symlink(other, project.path("../bin/make")).unwrap();
        }
        test(&project, &|script| project.sh(script));
    }
}

const SHOW: &str = "show:\n\t@test -x $(CUDA_PATH)/bin/nvcc && echo found || echo $(CUDA_PATH)\n";

#[test]
fn a_missing_toolkit_folder_is_mapped() {
    with_each_make(|project, sh| {
        project.write("Makefile", format!("CUDA_PATH := /no/cuda-7.5\n{SHOW}"));
        sh("cudald run make")
            .prints("found")
            .says_once("mended: /no/cuda-7.5 does not exist");
        sh(r#"cudald run "$(command -v make)""#).prints("found");
        sh("cudald run sh -c make").prints("found");
        sh(r#"eval "$(cudald env)"; make"#)
            .prints("found")
            .says_once("mended:");
        sh("cudald run make CUDA_PATH=/mine")
            .prints("/mine")
            .is_silent();
        sh("CUDALD_MAKE_VARIABLES=false cudald run make")
            .prints("/no/cuda-7.5")
            .is_silent();
        project.write("Makefile", format!("CUDA_PATH ?= /no/cuda-7.5\n{SHOW}"));
        sh("cudald run make").prints("found").is_silent();
        project.write("Makefile", format!("CUDA_PATH = /proc\n{SHOW}"));
        sh("cudald run make").prints("/proc").is_silent();
    });
}

#[test]
fn includes_folders_and_other_names_are_followed() {
    with_each_make(|project, sh| {
        project.write("common/site.mk", "CUDA_PATH = /no/cuda\n");
        project.write(
            "sub/build.mk",
            format!("TOP = ..\ninclude $(TOP)/common/site.mk\n{SHOW}"),
        );
        for options in [
            "-s -C sub -f build.mk",
            "-sCsub -fbuild.mk",
            "-s --directory=sub --file build.mk -j 2",
            "-sC sub -f build.mk -- show",
        ] {
            sh(&format!("cudald run make {options}"))
                .prints("found")
                .says_once("mended:");
        }
    });
}

#[test]
fn sub_makes_get_the_mapping_too() {
    with_each_make(|project, sh| {
        project.write("sub/Makefile", format!("CUDA_PATH = /no/cuda\n{SHOW}"));
        for top in [
            "all:\n\t$(MAKE) -C sub\n",
            "all:\n\t+cd sub && make\n",
            "CUDA_PATH = /no/cuda\nall:\n\t$(MAKE) -C sub\n",
        ] {
            project.write("Makefile", top);
            sh("cudald run make -s -j2")
                .prints("found")
                .says_once("mended:")
                .never_says("warning");
        }
        sh(r#"ln -s "$(command -v make)" gmake; cudald run ./gmake -s"#).prints("found");
    });
}

#[test]
fn a_cuda_source_without_a_rule_gets_one() {
    with_each_make(|project, sh| {
        project.write(
            "Makefile",
            ".SUFFIXES:\nCFLAGS = -O1\napp: whole.o\n\t$(CC) -o $@ main.c whole.o\n",
        );
        project
            .try_sh("CUDALD_MAKE_RULES=false cudald run make")
            .exits(2)
            .says("No rule to make target");
        sh("cudald run make").is_silent().says("-O1");
        project.runs("app");
        sh("cudald run make --question");
    });
}

#[test]
fn the_makefiles_own_rules_win_silently() {
    with_each_make(|project, sh| {
        for rule in [
            "%.o: %.cu",
            "whole.o: whole.cu",
            ".SUFFIXES: .cu\n.cu.o:",
            "whole.o: %.o: %.cu",
        ] {
            project.write("rules.mk", format!("{rule}\n\t@echo own $<\n"));
            project.write("Makefile", "all: whole.o\ninclude rules.mk\n");
            sh("cudald run make").prints("own whole.cu").is_silent();
            // Only make itself can follow this include.
            project.write("Makefile", "all: whole.o\ninclude $(wildcard rule*.mk)\n");
            sh("cudald run make").prints("own whole.cu");
        }
    });
}

#[test]
fn a_host_source_of_the_same_name_wins_silently() {
    with_each_make(|project, sh| {
        project
            .write("Makefile", "all: one.o two.o\n")
            .write("one.c", "")
            .write("two.cpp", "");
        project
            .write("one.cu", "#error\n")
            .write("two.cu", "#error\n");
        sh("cudald run make")
            .is_silent()
            .says("one.c\n")
            .says("two.cpp\n");
    });
}

#[test]
fn the_makefile_sees_what_it_sees_without_cudald() {
    with_each_make(|project, sh| {
        let makefile = "FIRST := $(MAKEFILE_LIST)\ninclude other.mk\n\
            all:\n\t@echo '[$(FIRST)] [$(MAKEFILE_LIST)] [$(MAKECMDGOALS)] \
            [$(MAKELEVEL)] [$(MAKEFLAGS)]'\n";
        project.write("Makefile", makefile).write("other.mk", "");
        for arguments in ["", "-k all", "-f Makefile", "-f - < Makefile"] {
            let plain = sh(&format!("make {arguments}")).stdout;
            // make 4.4 copies standard input to a file with a random name.
            let wanted = if arguments.contains('<') {
                &plain[plain.find("other.mk").unwrap()..]
            } else {
                &plain
            };
            sh(&format!("cudald run make {arguments}"))
                .says(wanted)
                .is_silent();
        }
        sh("cudald run make --version").prints(sh("make --version").stdout.trim_end());
        project
            .try_sh("mkdir empty; cudald run make -C empty")
            .exits(2)
            .says("no makefile found");
    });
}

#[test]
fn a_remade_include_restarts_make_cleanly() {
    with_each_make(|project, sh| {
        project.write(
            "Makefile",
            format!(
                "CUDA_PATH = /no/cuda\n{SHOW}-include made.mk\nmade.mk:\n\t@echo 'X = 1' > $@\n"
            ),
        );
        sh("cudald run make")
            .prints("found")
            .says_once("mended:")
            .never_says("warning");
    });
}
