//! Lines that put one of the promises in docs/usage.md to the test.

mod accounted_for;
mod like_gcc;
mod loads;
mod names;
