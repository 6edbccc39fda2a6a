//! C, C++ and Fortran that today's host compilers refuse or treat differently.

pub mod dialect;
pub mod missing_includes;
pub mod old_c;
pub mod old_cxx;
pub mod old_syntax;
