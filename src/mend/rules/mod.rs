//! The list of mends. Each has a folder, with its headers and a fixture that the tests build.

use super::{BuildMend, LineMend, LinkMend, Mend, SourceMend};
use Rule::{Build, Folder, Line, Link, Source};

pub mod kernels;
pub mod language;
pub mod libraries;
pub mod machine;
pub mod runtime;
pub mod thrust;
pub mod warps;

/// Says what a mend looks at. A mend that looks at two things is in the list twice.
pub enum Rule {
    Line(&'static dyn LineMend),
    Source(&'static dyn SourceMend),
    Build(&'static dyn BuildMend),
    Link(&'static dyn LinkMend),
    /// The runner applies this mend, because any step can fail for want of a folder.
    Folder(&'static dyn Mend),
}

/// The note lists the mends in this order. Each mend sees what those before it have chosen.
pub static ALL: &[Rule] = &[
    Line(&machine::msvc_options::MsvcOptions),
    Line(&machine::empty_architecture::EmptyArchitecture),
    Line(&machine::x86_options::X86Options),
    Line(&machine::stray_options::StrayOptions),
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
    Source(&kernels::template_kernels::TemplateKernels),
    Source(&libraries::own_functions::OwnFunctions),
    Source(&language::own_libc_names::OwnLibcNames),
    Source(&libraries::old_nvtx::OldNvtx),
    Source(&libraries::cusparse::Cusparse),
    Source(&libraries::npp::Npp),
    Source(&libraries::cudnn::Cudnn),
    Source(&thrust::using_thrust::UsingThrust),
    Source(&thrust::older_thrust::OlderThrust),
    Source(&thrust::own_cub::OwnCub),
    Source(&thrust::thrust_namespace::ThrustNamespace),
    Source(&thrust::thrust_stand_ins::ThrustStandIns),
    Source(&thrust::cub_accumulators::CubAccumulators),
    Source(&runtime::removed_headers::RemovedHeaders),
    Source(&libraries::sample_kits::SampleKits),
    Source(&machine::windows_includes::WindowsIncludes),
    Source(&machine::angle_includes::AngleIncludes),
    Source(&machine::mpi::MachinesMpi),
    Source(&machine::versioned_folder::VersionedFolder),
    Source(&machine::variant_folder::VariantFolder),
    Source(&libraries::old_torch::TorchDialect),
    Source(&language::older_dialect::OlderDialect),
    Source(&language::newer_dialect::NewerDialect),
    Source(&language::old_c::OldC),
    Source(&language::narrowing::Narrowing),
    Source(&language::permissive::Permissive),
    Source(&language::new_warnings::NewWarnings),
    Source(&language::plain_inline::PlainInline),
    Source(&language::old_fortran::OldFortran),
    Source(&language::missing_return::MissingReturn),
    Source(&language::object_lifetime::ObjectLifetime),
    Source(&language::special_functions::SpecialFunctions),
    Source(&libraries::old_protobuf::OldProtobuf),
    Source(&libraries::old_torch::RelativeFolders),
    Source(&libraries::old_torch::TorchHeaders),
    // This mend's header must be the first that includes ATen.
    Source(&libraries::old_torch::TorchOperators),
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
    Source(&warps::volatile_sums::VolatileSums),
    Source(&language::agreement::Agreement),
    Build(&runtime::removed_functions::RemovedFunctions),
    Build(&runtime::references::References),
    Build(&libraries::cusparse::Cusparse),
    Build(&libraries::npp::Npp),
    Build(&libraries::sample_kits::SampleKits),
    Link(&machine::mpi::MachinesMpi),
    Link(&machine::variant_folder::VariantFolder),
    Link(&machine::no_pie::NoPie),
    Link(&language::common_variables::CommonVariables),
    Folder(&machine::output_folder::OutputFolder),
];

impl Rule {
    pub fn mend(&self) -> &'static dyn Mend {
        match *self {
            Line(mend) => mend,
            Source(mend) => mend,
            Build(mend) => mend,
            Link(mend) => mend,
            Folder(mend) => mend,
        }
    }
}

pub fn line_mends() -> impl Iterator<Item = &'static dyn LineMend> {
    ALL.iter().filter_map(|rule| match *rule {
        Line(mend) => Some(mend),
        _ => None,
    })
}

pub fn source_mends() -> impl Iterator<Item = &'static dyn SourceMend> {
    ALL.iter().filter_map(|rule| match *rule {
        Source(mend) => Some(mend),
        _ => None,
    })
}

pub fn build_mends() -> impl Iterator<Item = &'static dyn BuildMend> {
    ALL.iter().filter_map(|rule| match *rule {
        Build(mend) => Some(mend),
        _ => None,
    })
}

pub fn link_mends() -> impl Iterator<Item = &'static dyn LinkMend> {
    ALL.iter().filter_map(|rule| match *rule {
        Link(mend) => Some(mend),
        _ => None,
    })
}
