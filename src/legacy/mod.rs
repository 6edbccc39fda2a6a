//! Mends for sources that were written for an older toolkit. Nothing here runs or writes anything.

// The driver does not call this module yet.
#![allow(dead_code)]

pub mod supplied;
