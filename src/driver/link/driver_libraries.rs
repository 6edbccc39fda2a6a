//! Chooses what `-lcuda` and `-lnvidia-ml` link against on a machine that may have no GPU driver.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::args::linker::LinkLine;
use crate::binary::{self, Machine};
use crate::driver::context::Context;
use crate::error::Result;
use crate::exec::Command;
use crate::inspect::{Inputs, Resolution, UnusedLibraries};
use crate::loader::System;
use crate::plan::job::{Job, Step};
use crate::toolkit::{driver_stub, names};

pub struct DriverLibraries<'a> {
    context: Context<'a>,
    /// The compiler, with the options that choose the machine to build for.
    compiler: Command,
    built: RefCell<BTreeSet<&'static str>>,
}

impl<'a> DriverLibraries<'a> {
    pub fn new(context: Context<'a>, compiler: Command) -> Self {
        DriverLibraries {
            context,
            compiler,
            built: RefCell::default(),
        }
    }

    /// The toolkit's stub, the installed driver, or else the path of a stub that has to be built.
    pub fn library(&self, name: &str) -> Option<PathBuf> {
        let toolkit = self.context.toolchain.toolkit().ok();
        let is_for_here = |path: &PathBuf| {
            binary::open_linked(path).is_some_and(|file| file.machine() == Machine::THIS)
        };
        let installed = || {
            let (system, soname) = (
                System::this_machine(Machine::THIS),
                format!("lib{name}.so.1"),
            );
            system
                .cached(soname.as_bytes())
                .into_iter()
                .find(is_for_here)
        };
        let shipped = toolkit.and_then(|toolkit| toolkit.stub(name));
        shipped
            .or_else(installed)
            .or_else(|| toolkit.map(|_| self.stub(name)))
    }

    fn stub(&self, name: &str) -> PathBuf {
        let folder = self.context.runner.scratch.folder();
        folder.join(format!("lib{name}.so"))
    }

    /// Builds the stubs that the line names. Returns false if there are none.
    pub fn build_stubs(&self, link: &LinkLine, inputs: &Inputs) -> Result<bool> {
        for name in ["cuda", "nvidia-ml"] {
            let mut substitutes = inputs.substituted.iter();
            if substitutes.any(|(_, path)| *path == self.stub(name)) {
                self.build(name, || called_functions(name, link, inputs))?;
            }
        }
        Ok(!self.built.borrow().is_empty())
    }

    /// Makes a library available that the line does not name, and builds its stub if it needs one.
    pub fn provide(&self, name: &'static str) -> Result<()> {
        if self.library(name) == Some(self.stub(name)) {
            self.build(name, BTreeSet::new)?;
        }
        Ok(())
    }

    /// Builds a stub. `without_header` lists its functions if the toolkit has no header that
    /// declares them.
    fn build(
        &self,
        name: &'static str,
        without_header: impl FnOnce() -> BTreeSet<String>,
    ) -> Result<()> {
        if !self.built.borrow_mut().insert(name) {
            return Ok(());
        }
        let mut functions = driver_stub::functions(self.context.toolchain.toolkit()?, name);
        if functions.is_empty() {
            functions = without_header();
        }
        let (stub, compiler) = (self.stub(name), self.compiler.clone());
        let source = stub.with_extension("c");
        let mut job = Job::from(driver_stub::build_command(compiler, name, &source, &stub));
        let text = driver_stub::source(&functions).into_bytes();
        job.before.push(Step::write(source, text));
        let outcome = self.context.runner.run(&job)?;
        outcome.replay();
        outcome.check()
    }
}

fn called_functions(library: &str, link: &LinkLine, inputs: &Inputs) -> BTreeSet<String> {
    let resolution = Resolution::new(link, inputs.files.clone(), &[], UnusedLibraries::Kept);
    let is_identifier = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    resolution
        .undefined()
        .filter(|(symbol, _)| names::driver_library_for(symbol) == Some(library))
        .map(|(symbol, _)| String::from_utf8_lossy(symbol).into_owned())
        .filter(|name| is_identifier(name))
        .collect()
}
