//! Tests of the repository itself. They are unit tests so that `tests/quick` builds only one program.

mod layers;
mod links;
