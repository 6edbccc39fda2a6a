//! Mends for what the CUDA runtime and the driver have removed or changed.

pub mod device_properties;
pub mod old_parameters;
pub mod reference_definitions;
pub mod references;
pub mod removed_functions;
pub mod removed_headers;
pub mod renamed;
pub mod string_symbols;
