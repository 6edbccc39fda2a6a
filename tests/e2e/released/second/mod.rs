//! Tests what the second release stores in the data folder. Build folders, dependency files
//! and run paths name these files.

use crate::support::Project;

/// `digits` gives the hash in a stored name.
const FOLDERS: &str = r#"
data=~/.local/share/cudald; nvcc=$CUDA_HOME/bin/nvcc
digits() { printf '%s\0' "$@" | sha256sum | cut -c-12; }
"#;

/// This script uses each thing that is stored. The wheel's runtime is of another release than the
/// toolkit.
const STORE_EVERYTHING: &str = r#"
PATH=${PATH%%:*}:/usr/bin:/bin
view=$data/views/cuda-$(printf '%s\0%s' $nvcc "$(realpath "$(which cudald)")" | sha256sum | cut -c-12)
printf '#!/bin/sh\n' >meson; chmod +x meson
CC=/usr/bin/gcc cudald run ./meson setup

wheel=$PWD/$site/nvidia/cu13; mkdir -p $wheel/include; touch $wheel/include/curand.h
echo '#define CUDART_VERSION 13990' >$wheel/include/cuda_runtime_api.h
selected=$data/selections/wheels-$(digits $wheel/include)
CUDALD_PYTHON=env cudald run cc -c main.c

target=prefix/targets/$(uname -m)-linux; mkdir -p $target prefix/{bin,include,conda-meta}
ln -s $CUDA_HOME/{include,lib} $target; cp $nvcc prefix/bin; touch prefix/include/cudnn.h
CUDALD_TOOLKIT=prefix cudald -c main.c
"#;

#[test]
fn stored_files_keep_their_names() {
    let p = Project::with_pip();
    let site = p.environment("env");
    let names = include_str!("stored.txt");
    p.sh(&format!(
        "site={site}; {FOLDERS} {STORE_EVERYTHING} paths=({names}); ls -dL \"${{paths[@]}}\""
    ));
}

/// A folder is named by its contents, so another release's headers lie beside these.
#[test]
fn supplied_headers_of_another_release_stay_whole() {
    let p = Project::with_pip();
    let source = "#include <cuda_runtime.h>\nint main() { return cudaThreadSynchronize(); }\n";
    p.write("old.cpp", source).sh(&format!(
        r#"{FOLDERS}
        for label in runtime driver functions cublas glibc header cccl macro samples; do
            folder=$data/supplied/$label-0123456789ab
            mkdir -p $folder; echo '#error earlier' >$folder/cuda_runtime.h
        done
        earlier() {{ grep -r '' $data/supplied/*-0123456789ab; }}
        earlier >before; cudald -MD -c old.cpp; earlier | diff before -
        grep -E "$data/supplied/[a-z-]+-[0-9a-f]{{12}}/" old.d
        test -z "$(ls $data/supplied | grep -vE '^[a-z-]+-[0-9a-f]{{12}}$')""#
    ));
}
