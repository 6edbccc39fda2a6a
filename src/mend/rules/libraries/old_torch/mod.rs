//! Mends for extensions that were written for torch 1.0 or later. They apply to lines that name torch's
//! headers.

mod headers;
mod installation;
mod line;
mod names;
mod operators;

pub use headers::TorchHeaders;
pub use line::{RelativeFolders, TorchDialect};
pub use names::TorchNames;
pub use operators::TorchOperators;
