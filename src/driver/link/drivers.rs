//! What `-lcuda` and `-lnvidia-ml` link against on a machine that may have no driver.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;

use crate::args::linker::LinkLine;
use crate::binary::{self, Machine};
use crate::driver::runner::Runner;
use crate::error::Result;
use crate::host::Compiler;
use crate::inspect::{Inputs, Resolution, UnusedLibraries};
use crate::loader::System;
use crate::plan::job::{Job, Step};
use crate::toolchain::Toolchain;
use crate::toolkit::{driver_stub, names};

pub struct Drivers<'a> {
    toolchain: &'a Toolchain<'a>,
    runner: &'a Runner,
    compiler: &'a Compiler,
    /// The options that choose the machine to build for.
    target: &'a [OsString],
    built: RefCell<Vec<&'static str>>,
}

impl<'a> Drivers<'a> {
    pub fn new(
        toolchain: &'a Toolchain,
        runner: &'a Runner,
        compiler: &'a Compiler,
        target: &'a [OsString],
    ) -> Self {
        Drivers {
            toolchain,
            runner,
            compiler,
            target,
            built: RefCell::default(),
        }
    }

    /// The toolkit's stub, the installed driver, or else the path of a stub that has to be built.
    pub fn library(&self, name: &str) -> Option<PathBuf> {
        let toolkit = self.toolchain.toolkit().ok();
        let installed = || {
            let cached =
                System::this_machine(Machine::THIS).cached(format!("lib{name}.so.1").as_bytes());
            let is_for_here = |path: &PathBuf| {
                binary::open_linked(path).is_some_and(|file| file.machine() == Machine::THIS)
            };
            cached.into_iter().find(is_for_here)
        };
        let shipped = toolkit.and_then(|toolkit| toolkit.stub(name));
        shipped
            .or_else(installed)
            .or_else(|| toolkit.map(|_| self.stub(name)))
    }

    fn stub(&self, name: &str) -> PathBuf {
        self.runner.scratch.folder().join(format!("lib{name}.so"))
    }

    /// Builds the stubs that the line names. False if there are none.
    pub fn build_stubs(&self, link: &LinkLine, inputs: &Inputs) -> Result<bool> {
        let mut has_built = false;
        for name in ["cuda", "nvidia-ml"] {
            if inputs
                .substituted
                .iter()
                .any(|(_, path)| *path == self.stub(name))
            {
                let mut functions = driver_stub::functions(self.toolchain.toolkit()?, name);
                // Without a header, the line's word that it uses the library has to do.
                if functions.is_empty() {
                    functions = called_functions(name, link, inputs);
                }
                has_built |= self.build(name, &functions)?;
            }
        }
        Ok(has_built)
    }

    /// For a line that does not name the library. Its stub is built now, if it needs one.
    pub fn provide(&self, name: &'static str) -> Result<()> {
        if self.library(name) == Some(self.stub(name)) {
            self.build(
                name,
                &driver_stub::functions(self.toolchain.toolkit()?, name),
            )?;
        }
        Ok(())
    }

    fn build(&self, name: &'static str, functions: &BTreeSet<String>) -> Result<bool> {
        if self.built.borrow().contains(&name) {
            return Ok(false);
        }
        self.built.borrow_mut().push(name);
        let (stub, mut compiler) = (self.stub(name), self.compiler.command());
        let source = stub.with_extension("c");
        compiler.args(self.target);
        let mut job = Job::from(driver_stub::build_command(compiler, name, &source, &stub));
        job.before.push(Step::write(
            source,
            driver_stub::source(functions).into_bytes(),
        ));
        let outcome = self.runner.run(&job)?;
        outcome.replay();
        outcome.check().map(|()| true)
    }
}

fn called_functions(library: &str, link: &LinkLine, inputs: &Inputs) -> BTreeSet<String> {
    let resolution = Resolution::new(link, inputs.files.clone(), &[], UnusedLibraries::Kept);
    let called = resolution.undefined().map(|(symbol, _)| symbol);
    let is_function = |symbol: &&[u8]| {
        names::driver_library_for(symbol) == Some(library)
            && symbol
                .iter()
                .all(|byte| byte.is_ascii_alphanumeric() || *byte == b'_')
    };
    called
        .filter(is_function)
        .map(|symbol| String::from_utf8_lossy(symbol).into_owned())
        .collect()
}
