//! Mends for sources that were written for an older toolkit. Nothing here runs or writes anything.

mod code;
mod declarations;
pub mod diagnose;
pub mod edit;
pub mod foresight;
pub mod mend;
pub mod messages;
pub mod project;
pub mod string_symbols;
pub mod supplied;
pub mod tables;
