//! A toolkit that version 0.1.0 installed, and the view of it that build folders point into.

use crate::support::{Project, Toolkit};

/// Lays both out as that version did. nvcc is a copy, since it takes its real place for the
/// toolkit's.
const AS_RELEASED: &str = r#"
data=~/.local/share/cudald; toolkit=$data/toolkits/13.0/nvidia/cu13
cudald=$(realpath "$(which cudald)")
mkdir -p $toolkit/bin; ln -s $WHEELS/{include,lib,nvvm} $toolkit; ln -s $WHEELS/bin/* $toolkit/bin
cp --remove-destination $WHEELS/bin/nvcc $toolkit/bin
view=$data/views/cuda-$(printf '%s\0%s' $toolkit/bin/nvcc "$cudald" | sha256sum | cut -c-12)
mkdir -p $view/{bin,lib64,nvvm,share,shims}
for name in bin/nvcc shims/{cudald,gcc,cc,g++,c++,make}; do ln -s "$cudald" $view/$name; done
ln -s $toolkit/bin/{nvcc.profile,nvlink,ptxas,fatbinary,cudafe++,crt} $view/bin
ln -s $toolkit/bin/nvcc $view/bin/nvcc.real; ln -s $toolkit/include $view; ln -s lib64 $view/lib
ln -s $toolkit/nvvm/* $view/nvvm; ln -s $toolkit/lib/* $view/lib64
ln -s $toolkit/lib/libcudart.so.13 $view/lib64/libcudart.so
touch $view/share/cu-{rule,suffix}.mk
"#;

const MAKEFILE: &str = "app: ; $(VIEW)/bin/nvcc -c whole.cu && \
    $(VIEW)/shims/cc main.c whole.o $(VIEW)/lib64/libcudart.so -o app\n";

#[test]
fn an_installed_toolkit_and_its_view_keep_working() {
    let p = Project::new(None);
    p.write("Makefile", MAKEFILE).sh(&format!(
        r#"WHEELS={}; {AS_RELEASED}
        $view/shims/make VIEW=$view
        export CUDALD_TOOLKIT=$toolkit
        PIP_NO_INDEX=1 cudald toolkit install 13.0 | grep -F "$toolkit is installed"
        targets() {{ xargs realpath -e <links; }}
        find $view -type l >links; targets >before
        test "$(cudald run printenv CUDA_HOME)" = $view
        targets | diff before -"#,
        Toolkit::pip().root.display()
    ));
    p.runs("app");
}
