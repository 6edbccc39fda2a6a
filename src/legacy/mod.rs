//! Mends for sources that were written for an older toolkit. Nothing here runs or writes anything.

mod code;
mod declarations;
pub mod diagnose;
pub mod edit;
pub mod foresight;
mod macro_clash;
pub mod mend;
pub mod messages;
pub mod project;
pub mod removed_calls;
pub mod retired_libraries;
pub mod samples;
pub mod string_symbols;
pub mod supplied;
pub mod tables;
