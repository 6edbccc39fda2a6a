//! Tests what the third release stores: the parts that it installed, and its objects with texture references.

use crate::support::Project;

#[test]
fn installed_parts_are_still_found() {
    Project::with_pip()
        .sh(r#"parts=~/.local/share/cudald/parts
            for file in thrust1/include/{thrust/version.h,cub/cub.cuh} \
                cudnn8/{cudnn/lib/libcudnn.so.8,cublas/lib/libcublas.so.12,nvrtc/lib/libnvrtc.so.12}; do
                install -D /dev/null $parts/$file
            done
            cudald toolkit list"#)
        .says("cudald/parts/thrust1")
        .says("cudald/parts/cudnn8");
}

#[test]
fn its_objects_and_todays_read_each_others_texture_references() {
    let source = r#"texture<char, 2, cudaReadModeNormalizedFloat> image;
        __global__ void read(float *out) { *out = tex2D(image, 0, 0); }
        extern "C" int unbind(const textureReference *old) { return cudaUnbindTexture(old); }"#;
    Project::with_pip()
        .write("new.cu", source)
        .write("old.c", include_str!("references.c"))
        .sh("cudald old.c new.cu -o app && ./app")
        .prints("image 0 1 2 999");
}
