//! Reports objects that were compiled with the wrong options for their use.

use std::path::Path;

use crate::binary::{self, Binary, Machine, Object, Symbol};
use crate::diagnostic::{Finding, Kind};
use crate::text::shown;

/// Reports an object, archive or library that was built for another system than `machine`, which
/// the link is for.
pub fn for_another_system(path: &Path, machine: Machine) -> Option<Finding> {
    let system = |bytes: &[u8]| match bytes {
        [0xCE | 0xCF, 0xFA, 0xED, 0xFE, ..] | [0xCA, 0xFE, 0xBA, 0xBE, ..] => Some("macOS".into()),
        [0x64, 0x86, ..] | [0x4C, 0x01, ..] | [b'M', b'Z', ..] => Some("Windows".into()),
        _ => Machine::in_header(bytes)
            .filter(|it| *it != machine)
            .map(Machine::name),
    };
    let bytes = binary::load(path).ok()?;
    let system: String = match Binary::parse(bytes) {
        Ok(Binary::Archive(archive)) => archive.members().find_map(|it| system(it.contents?)),
        _ => system(bytes),
    }?;
    let message = format!(
        "{} is built for {system}, and this link is for {} Linux",
        shown(path),
        machine.name()
    );
    Some(Finding::error(Kind::ForeignObject, message).help(
        "if the project has its source, build it again, as with `make clean` or `make -B`; \
         otherwise get its version for this system",
    ))
}

pub fn not_position_independent(
    object: &Object,
    label: &str,
    for_library: bool,
) -> Option<Finding> {
    let relocation = object.fixed_position_relocation(for_library)?;
    let output = match for_library {
        true => "a shared library",
        false => "a position-independent program",
    };
    let option = match object.device.is_present() {
        true => "-Xcompiler -fPIC",
        false => "-fPIC",
    };
    let message = format!("{label} is not position independent, so it cannot go into {output}");
    let finding = Finding::error(Kind::NotPic, message)
        .because(format!("it has the relocation R_{relocation}"))
        .help(format!("build it again with {option}"));
    Some(finding)
}

pub fn emptied_by_host_lto(object: &Object, label: impl Fn() -> String) -> Option<Finding> {
    if !object.is_host_lto() || object.device.is_present() {
        return None;
    }
    let mut symbols = object.global_symbols();
    symbols.find(|it| !it.is_defined && it.name.starts_with(b"__cudaRegister"))?;
    let label = label();
    let message =
        format!("{label} was compiled by nvcc with host LTO, which hides its device code");
    let finding = Finding::warning(Kind::HostLto, message)
        .because("a device link cannot see it, and two such objects clash over `fatbinData`")
        .help("compile .cu files without -flto; -dlto is the form for device code");
    Some(finding)
}

/// Reports clang's relocatable device code in a link that does not ask clang to link such code.
pub fn with_clangs_device_code(object: &Object, label: impl Fn() -> String) -> Option<Finding> {
    // Objects for OpenMP and HIP have the same section, but only CUDA's kernel stubs call this
    // function.
    let is_launch = |symbol: Symbol| symbol.name == b"__cudaPopCallConfiguration";
    if !object.device.has_clangs_offloading || !object.global_symbols().any(is_launch) {
        return None;
    }
    let message = format!(
        "{} holds clang's relocatable device code, which this link leaves out",
        label()
    );
    let finding = Finding::error(Kind::ClangDeviceCode, message)
        .because("the result would have no kernels, and every launch would fail")
        .help("link with `cudald run clang++ --offload-link`, or compile it without -fgpu-rdc");
    Some(finding)
}
