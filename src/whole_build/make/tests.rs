use super::*;

fn skim(makefile: &str) -> Skim {
    let folder = tempfile::tempdir().unwrap();
    let write = |name, text| std::fs::write(folder.path().join(name), text).unwrap();
    write("Makefile", makefile);
    write("site.mk", "CUDADIR = /kit\ninclude site.mk\n");
    write("chain.mk", "%.cpp: %.cu\n");
    Skim::of(&MakeLine {
        folder: folder.path().into(),
        variables: [("CUDAROOT".into(), "/mine".into())].into(),
        ..MakeLine::default()
    })
}

fn toolkits(makefile: &str) -> Vec<String> {
    let (toolkits, _) = skim(makefile).toolkits_and_outputs();
    let folders = toolkits.iter().filter(|path| !path.ends_with("nvcc"));
    folders.map(|path| path.display().to_string()).collect()
}

#[test]
fn a_makefile_with_its_own_way_to_an_object_gets_no_rule() {
    for (makefile, gets_one) in [
        ("%.o: %.c\n%: %.o\n.SUFFIXES:\n", true),
        ("%.ptx: %.cu\nobj/%.o: %.cu\nO = $(S:%.cu=%.o)\n", true),
        ("%: Makefile\n", true),
        ("%: Makefile\n.SUFFIXES:\n", false),
        ("MAKEFLAGS += -r\n%: ; echo %.c\n", false),
        (".DEFAULT:\n", false),
        (".cu.cpp:\n", false),
        ("%.cu.cc :: src/%.cu ; A=1 hipify\n", false),
        ("include $(wildcard cha*.mk)\n", false),
        (
            "include $(dir $(lastword $(MAKEFILE_LIST)))chain.mk\n",
            false,
        ),
        ("TOP := $(shell pwd)\ninclude $(TOP)/chain.mk\n", false),
    ] {
        assert_eq!(skim(makefile).lacks_cu_rule(), gets_one, "{makefile}");
    }
}

#[test]
fn a_toolkit_is_found_however_it_is_written() {
    for makefile in [
        "export CUDADIR := /kit/ # here\r\n",
        "\u{feff}CUDA = /kit\n",
        "override CUDA_BASE += /kit/lib64\n",
        "BASE = /\nifdef X\n\tCUDA = ${BASE}kit\nendif\n",
        "NAME = site\ninclude $(NAME).mk\n",
        "NV = ccache /kit/bin/nvcc $(FLAGS) -g\n",
        "MY_CUDA_TOOLS = \"/kit/bin\"\n",
        "all:\n\t@/kit/bin/nvcc a.cu\n",
        "CUDA = /kit\nPREFIX = /kit\nall:\n\tmkdir -p lib && cp $(CUDA)/lib64/* lib\n",
    ] {
        assert_eq!(toolkits(makefile), ["/kit"], "{makefile}");
    }
    for makefile in [
        "X = $(shell echo /opt/cuda-5.0)/bin\n",
        "V = 5.0\nifneq ($(wildcard /opt/cuda-$(V)/include),)\nendif\n",
        "all:\n\tcc -Wl,-rpath=/opt/cuda-5.0/lib64\n",
    ] {
        assert_eq!(toolkits(makefile), ["/opt/cuda-5.0"], "{makefile}");
    }
}

#[test]
fn a_name_counts_with_a_use() {
    for makefile in [
        "MY_CUDA = /sw/cuda-5.0\n",
        "TK = /sw/cuda-5.0\nCFLAGS = -I $(TK)/include\n",
        "all: /sw/cuda-5.0/include/cuda.h\n",
        "X := $(wildcard /sw/cuda-5.0)\n",
        "all: ; ./configure --with-cuda=/sw/cuda-5.0\n",
    ] {
        assert_eq!(toolkits(makefile), ["/sw/cuda-5.0"], "{makefile}");
    }
}

#[test]
fn other_folders_are_not_toolkits() {
    for makefile in [
        "CUDA = 1\n",
        "CUDAROOT = /mine\nall:\n\t$(CUDAROOT)/bin/nvcc\n",
        "PREFIX = /no/cuda\n# /opt/cuda-5.0\n",
        "CUDADIR = $(shell locate-cuda)/kit\nNV = $(shell locate-cuda)/kit/bin/nvcc\n",
        "CUDA_DIR = /build/objects\n$(CUDA_DIR)/%.o: %.cu\n",
        "OUT = $(CURDIR)/cuda-12\n",
        "CUDA_DIR = $(CURDIR)/gen\n",
        "D = /x/cuda-12\nall: ; ./stage $(D)/lib\n",
        "all: ; ./configure --prefix=/opt/cuda-12\n",
        "prefix ?= /x/lib/cuda-12\n",
        "all: ; test -d $(X)/lib || mkdir -p $(X)/lib\nX = /x/lib/cuda-12\n",
        "CUDA_DIR = /x/gen\nINSTALL = install\nall:\n\t@$(INSTALL) -d $(CUDA_DIR)/bin\n",
        "all:\n\tCUDADIR=/no/cuda ./script\n",
    ] {
        assert_eq!(toolkits(makefile), [""; 0], "{makefile}");
    }
}
