//! Whole builds: `cudald run`, and the build systems and compilers that cudald works with.

mod aged;
mod autotools;
mod cmake;
mod compilers;
mod configure;
mod editors;
mod generated;
mod harmless;
mod make;
mod meson;
mod missing;
mod no_gpu;
mod run;
mod setuptools;
mod summary;
