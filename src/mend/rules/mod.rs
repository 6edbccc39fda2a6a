//! The list of mends. Each has a folder, with its headers and a fixture that the tests build.

use super::Rule::{self, Build, Source};

pub mod kernels;
pub mod language;
pub mod libraries;
pub mod machine;
pub mod runtime;
pub mod thrust;
pub mod warps;

/// In the order of the note. Each sees what those before it have chosen.
pub static ALL: &[Rule] = &[
    Source(&thrust::thrust_in_cxx::ThrustInCxx),
    Source(&kernels::kernels_in_cxx::KernelsInCxx),
    Source(&runtime::removed_functions::RemovedFunctions),
    Source(&runtime::renamed::Renamed),
    Source(&kernels::device_functions::DeviceFunctions),
    Source(&runtime::references::References),
    Source(&runtime::reference_definitions::ReferenceDefinitions),
    Source(&runtime::device_properties::DeviceProperties),
    Source(&kernels::half_bits::HalfBits),
    Source(&runtime::string_symbols::StringSymbols),
    Source(&kernels::own_overloads::OwnOverloads),
    Source(&kernels::device_kernels::DeviceKernels),
    Source(&libraries::cusparse::Cusparse),
    Source(&libraries::npp::Npp),
    Source(&libraries::cudnn::Cudnn),
    Source(&thrust::using_thrust::UsingThrust),
    Source(&thrust::thrust1::Thrust1),
    Source(&thrust::own_cub::OwnCub),
    Source(&thrust::toolkits_cub::ToolkitsCub),
    Source(&thrust::thrust_stand_ins::ThrustStandIns),
    Source(&runtime::removed_headers::RemovedHeaders),
    Source(&libraries::sample_kits::SampleKits),
    Source(&machine::windows_includes::WindowsIncludes),
    Source(&language::dialect::Dialect),
    Source(&language::old_c::OldC),
    Source(&language::old_cxx::OldCxx),
    Source(&libraries::old_protobuf::OldProtobuf),
    Source(&libraries::old_torch::TorchDialect),
    Source(&libraries::old_torch::RelativeFolders),
    Source(&libraries::old_torch::TorchHeaders),
    Source(&libraries::old_torch::TorchNames),
    Source(&language::old_syntax::OldSyntax),
    Source(&language::missing_includes::MissingIncludes),
    Source(&libraries::both_cublas::BothCublas),
    Source(&thrust::hidden_macros::HiddenMacros),
    Source(&kernels::new_glibc::NewGlibc),
    Source(&runtime::old_parameters::OldParameters),
    Source(&warps::architecture::Architecture),
    Source(&warps::lockstep::Lockstep),
    Source(&warps::sync_forms::SyncForms),
    Build(&runtime::removed_functions::RemovedFunctions),
    Build(&runtime::references::References),
    Build(&libraries::cusparse::Cusparse),
    Build(&libraries::npp::Npp),
    Build(&libraries::sample_kits::SampleKits),
];

/// Each word of a mend's own table after the first `N` of its line, with those.
fn table<const N: usize>(
    text: &'static str,
) -> impl Iterator<Item = ([&'static str; N], &'static str)> {
    let lines = text.lines().filter(|line| !line.starts_with('#'));
    lines.flat_map(|line| {
        let mut words = line.split_whitespace();
        let keys = [(); N].map(|()| words.next().unwrap_or_default());
        words.map(move |word| (keys, word))
    })
}
