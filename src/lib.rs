//! cudald is a drop-in `cc` for builds that contain CUDA. This library is the program: [`main`] is
//! all that it offers.

mod args;
mod binary;
mod bundle;
mod call;
mod catalogue;
mod cli;
mod config;
mod diagnostic;
mod driver;
mod error;
mod exec;
#[cfg(any(test, fuzzing))]
#[doc(hidden)]
pub mod fuzz;
mod gpu_arch;
mod host;
mod inspect;
mod loader;
mod mend;
mod paths;
mod plan;
mod python;
#[cfg(test)]
mod repository;
mod retry;
mod store;
#[cfg(test)]
mod testing;
mod text;
mod tool_wrapper;
mod toolchain;
mod toolkit;
mod variables;
mod verify;
mod whole_build;

use std::ffi::OsString;
use std::process::ExitCode;

use call::Call;
use error::Error;

/// Runs cudald with these arguments, the first of which is the name that it was called by.
///
/// This function may replace the process with the compiler, and does not return after a signal.
pub fn main(arguments: Vec<OsString>) -> ExitCode {
    let result = answer(Call::of(arguments));
    match exec::signals::check().and(result) {
        Ok(()) => ExitCode::SUCCESS,
        Err(Error::Exit(status)) => ExitCode::from(status),
        Err(Error::Signal(signal)) => die_of(signal),
        Err(Error::Io { source, .. }) if source.kind() == std::io::ErrorKind::BrokenPipe => {
            die_of(libc::SIGPIPE)
        }
        Err(error) => {
            diagnostic::error(error);
            ExitCode::FAILURE
        }
    }
}

fn answer(call: Call) -> error::Result<()> {
    match call {
        Call::Compiler {
            persona,
            launcher,
            args,
        } => driver::run(persona, launcher, args),
        Call::WrappedCompiler { compiler, args } => tool_wrapper::host_compiler(&compiler, args),
        Call::Cicc(args) => tool_wrapper::cicc(args),
        Call::Step(words) => driver::steps::from_script(&words),
        Call::Own(words) => cli::run(words),
        Call::Start(words) => cli::run::start(words),
        Call::Intercepted(words) => {
            answer(Call::as_itself(cli::run::with_present_compiler(words)?))
        }
        Call::Cmake(words) => whole_build::cmake::configure(&words),
        Call::GpuQuery { program, args } => whole_build::assumed_gpu::answer(&program, &args),
        Call::Make { shim, args } => whole_build::make::run(&shim, args),
        Call::Tool(words) => Err(exec::Command::new(&words[0]).args(&words[1..]).exec()),
    }
}

fn die_of(signal: i32) -> ExitCode {
    exec::signals::die_of(signal);
    ExitCode::from(128 + signal as u8)
}
