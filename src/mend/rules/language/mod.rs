//! C, C++ and Fortran that today's host compilers refuse or treat differently.

pub mod agreement;
pub mod common_variables;
pub mod missing_includes;
pub mod missing_return;
pub mod narrowing;
pub mod new_warnings;
pub mod newer_dialect;
pub mod object_lifetime;
pub mod old_c;
pub mod old_fortran;
pub mod old_syntax;
pub mod older_dialect;
pub mod own_libc_names;
pub mod permissive;
pub mod plain_inline;
pub mod special_functions;
