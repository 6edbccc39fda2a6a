//! Objects that were compiled with the wrong options for their use.

use crate::binary::Object;
use crate::diagnostic::{Finding, Kind};

pub fn not_position_independent(
    object: &Object,
    label: &str,
    for_library: bool,
) -> Option<Finding> {
    let relocation = object.fixed_position_relocation(for_library)?;
    let output = if for_library {
        "a shared library"
    } else {
        "a position-independent program"
    };
    let option = if object.device.is_present() {
        "-Xcompiler -fPIC"
    } else {
        "-fPIC"
    };
    Some(
        Finding::error(
            Kind::NotPic,
            format!("{label} is not position independent, so it cannot go into {output}"),
        )
        .evidence([format!("it has the relocation R_{relocation}")])
        .help(format!("build it again with {option}")),
    )
}

pub fn emptied_by_host_lto(object: &Object, label: impl Fn() -> String) -> Option<Finding> {
    let registers = || {
        object
            .global_symbols()
            .any(|symbol| !symbol.is_defined && symbol.name.starts_with(b"__cudaRegister"))
    };
    (object.is_host_lto() && !object.device.is_present() && registers()).then(|| {
        Finding::warning(
            Kind::HostLto,
            format!(
                "{} was compiled by nvcc with host LTO, which hides its device code",
                label()
            ),
        )
        .evidence([
            "a device link cannot see it, and two such objects clash over `fatbinData`".into(),
        ])
        .help("compile .cu files without -flto; -dlto is the form for device code")
    })
}

/// For a link in which clang is not asked to link device code.
pub fn with_clangs_device_code(object: &Object, label: impl Fn() -> String) -> Option<Finding> {
    // OpenMP's and HIP's objects have the section too. This function is called by kernels' stubs.
    let has_kernels = || {
        object
            .global_symbols()
            .any(|symbol| symbol.name == b"__cudaPopCallConfiguration")
    };
    if !object.device.has_clangs_offloading || !has_kernels() {
        return None;
    }
    let message = format!(
        "{} holds clang's relocatable device code, which this link leaves out",
        label()
    );
    let finding = Finding::error(Kind::ClangDeviceCode, message)
        .evidence(["the result would have no kernels, and every launch would fail".into()])
        .help("link with `cudald run clang++ --offload-link`, or compile it without -fgpu-rdc");
    Some(finding)
}
