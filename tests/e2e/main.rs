//! End-to-end tests: the built cudald with the real nvcc, linkers and loader. `tests/run` gets what
//! they need.

mod support;

mod build_systems;
mod bundle;
mod caching;
mod check;
mod compile;
mod diagnoses;
mod examples;
mod faults;
mod fix;
mod link;
mod loader;
mod machines;
mod manual;
mod old_lines;
mod old_sources;
mod overlap;
mod promises;
mod properties;
mod python;
mod released;
mod sample_kits;
mod settings;
mod switches;
mod toolkits;
mod unchanged;
mod users_gpu;
mod why;
