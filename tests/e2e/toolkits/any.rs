//! Tests what must hold with every toolkit. `tests/toolkits` runs these against each kind.

use crate::support::{has, with_each_toolkit};

#[test]
fn separate_steps_make_a_program_with_the_toolkits_own_runtime() {
    with_each_toolkit(|p| {
        p.write(
            "version.c",
            "#include <cuda_runtime_api.h>\n#include <stdio.h>\n\
             int main(void) { printf(\"%d.%d\", CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10); }",
        );
        p.sh(
            "cudald -dc user.cu helper.cu; cudald -c main.c; cudald main.o user.o helper.o -o app",
        )
        .is_silent();
        p.runs("app");
        let version = p.sh("cudald version.c -o version; ./version").stdout;
        let major = p.toolkit().major;
        p.sh("cudald check --gpu sm_90 app")
            .says(&format!("from CUDA {version}\n"))
            .says(&format!("libcudart.so.{major}"));
    });
}

#[test]
fn a_whole_build_finds_the_tools_where_nvidia_puts_them() {
    if !has(&["make"]) {
        return;
    }
    with_each_toolkit(|p| {
        p.write(
            "Makefile",
            "app: main.c whole.o\n\t$(CC) $^ -L$(CUDA_HOME)/lib64 -lcudart -o $@\n\
             whole.o: whole.cu\n\t$(CUDA_HOME)/bin/nvcc -ccbin $(CXX) -c $<\n\
             \tcd $(CUDA_HOME) && ls bin/ptxas bin/fatbinary nvvm/bin/cicc nvvm/libdevice/*.bc\n",
        );
        p.sh("cudald run make");
        p.runs("app");
    });
}
