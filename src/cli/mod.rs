//! cudald's own commands. Compiler lines never come here, since clap cannot read them.

mod check;
mod doctor;
mod explain;
mod fix;
pub mod run;
mod run_outputs;
mod why;

use std::ffi::OsString;

use clap::{CommandFactory, Parser, Subcommand};

use crate::config::Settings;
use crate::diagnostic::{answer, note};
use crate::error::{Error, IoContext, Result};
use crate::python::{self, Environment, Torch};
use crate::text::joined;
use crate::toolkit::runtimes::Runtime;
use crate::toolkit::{discover, install, standalone};
use crate::whole_build::{self, View};

const USAGE: &str = "\
cudald [gcc or nvcc arguments]...
       cudald COMPILER [arguments]...
       cudald COMMAND [arguments]...";

const AFTER_HELP: &str = "\
On a compiler line:
  --cudald-dry-run    Print each command and the reason for each change; build nothing
  --cudald-verbose    Print what runs
  --cudald-KEY=VALUE  Any setting, such as --cudald-verify=warn; also CUDALD_KEY, or KEY in \
    cudald.toml

Examples:
  cudald -shared -o libA.so *.o *.cu
  make CC=cudald
  cudald run make
  cudald why python3 train.py
  cudald check libA.so";

/// A drop-in cc for builds that contain CUDA
///
/// It compiles and device-links .cu files with nvcc, adds the libraries and run paths that the
/// output needs, runs the real linker, and checks that the result loads. A line without CUDA gives
/// what gcc gives.
#[derive(Parser)]
#[command(name = "cudald", version, disable_version_flag = true)]
#[command(override_usage = USAGE, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Own,
}

#[derive(Subcommand)]
enum Own {
    /// Say whether programs and libraries will load and run, without running them
    Check(check::Arguments),
    /// Copy programs and libraries, with all that they need, into a folder that works anywhere
    Bundle {
        /// Programs and shared libraries, including the plugins that they open
        #[arg(required = true, value_name = "FILE")]
        files: Vec<std::path::PathBuf>,
        /// The folder to write `bin` and `lib` into
        #[arg(long, short, value_name = "FOLDER")]
        output: std::path::PathBuf,
    },
    /// Run a command once, and explain why it does not load or cannot use the GPU
    Why(why::Arguments),
    /// Give built programs and libraries the run paths and CUDA libraries that they lack
    Fix(fix::Arguments),
    /// Show the toolkits, compiler, driver and settings, and try a small build
    Doctor,
    /// Print the manual's entry for a finding or a mend
    Explain {
        /// A name from one of cudald's messages, such as missing-extern-c [default: list all names]
        name: Option<String>,
    },
    /// Run a whole build with cudald in place of every compiler
    Run {
        /// Write every place that needed a mend to this file, as JSON, with what to write there
        #[arg(long, value_name = "FILE")]
        report: Option<std::path::PathBuf>,
        /// Write or update compile_commands.json in the current folder, for clangd and other editors
        #[arg(long)]
        compile_commands: bool,
        /// The build command, such as `make -j8`
        #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
        #[arg(value_hint = clap::ValueHint::CommandWithArguments)]
        command: Vec<OsString>,
    },
    /// Print what `run` sets, as shell exports: eval "$(cudald env)"
    Env,
    /// Print the path of the file for -DCMAKE_PROJECT_INCLUDE_BEFORE
    CmakeFile,
    /// Install or list CUDA toolkits
    #[command(subcommand)]
    Toolkit(ToolkitCommand),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the manual page, in roff
    Man,
}

#[derive(Subcommand)]
enum ToolkitCommand {
    /// Download a toolkit, or more of its parts, into the user's data folder
    #[command(override_usage = "cudald toolkit install [VERSION] [PART]... [--libraries]")]
    Install {
        /// A CUDA version such as 13.2 or 12.9 [default: one that suits the driver and GPU], then
        /// parts such as cublas, cufft or nvtx; thrust1, thrust2.7, thrust2.8, cudnn7 or cudnn8 alone
        /// installs no toolkit. Versions from 9.2 to 11.8 bring only the runtime libraries
        #[arg(value_name = "VERSION|PART")]
        wanted: Vec<String>,
        /// Also get all the common libraries and headers
        #[arg(long)]
        libraries: bool,
    },
    /// List the toolkits that can be found; * marks the one in use
    List,
}

pub fn run(words: Vec<OsString>) -> Result<()> {
    let cli = match Cli::try_parse_from(words) {
        Ok(cli) => cli,
        Err(error) => {
            let _ = error.print();
            return if error.use_stderr() {
                Err(Error::Exit(2))
            } else {
                Ok(())
            };
        }
    };
    if let Ok(settings) = Settings::load(&[]) {
        settings.warn_of_ignored_files();
    }
    let view = || View::open(&Settings::load(&[])?);
    match cli.command {
        Own::Check(arguments) => check::run(&arguments),
        Own::Bundle { files, output } => {
            answer(crate::bundle::make(&files, &output, &Settings::load(&[])?)?)
        }
        Own::Why(arguments) => why::run(&arguments),
        Own::Fix(arguments) => fix::run(&arguments),
        Own::Doctor => doctor::run(&Settings::load(&[])?),
        Own::Explain { name } => explain::run(name.as_deref()),
        Own::Run {
            report,
            compile_commands,
            command,
        } => {
            let outputs = run_outputs::wanted(report.as_deref(), compile_commands)?;
            if !outputs.is_empty() {
                return run_outputs::run(&outputs);
            }
            let mut settings = Settings::load(&[])?;
            settings.python = settings
                .python
                .or_else(|| python::interpreter_of(&command[0]));
            if settings.python.is_some()
                && let Ok(found) = discover::choose(&settings)
                && let Some(other) = &found.place.passed_over
            {
                let chosen = found.toolkit.title();
                note(format!(
                    "using {chosen}, because {other} does not suit this environment's torch"
                ));
            }
            run::run(&settings, command)
        }
        Own::Env => answer(whole_build::exports(&view()?)),
        Own::CmakeFile => answer(joined(view()?.cmake_file(), "\n").into_encoded_bytes()),
        Own::Toolkit(ToolkitCommand::Install { wanted, libraries }) => install(&wanted, libraries),
        Own::Toolkit(ToolkitCommand::List) => {
            let settings = Settings::load(&[])?;
            let chosen = discover::choose(&settings);
            answer(doctor::toolkit_lines(&settings, chosen.as_ref().ok()).concat())?;
            for part in standalone::ALL.iter().filter(|part| part.root().is_some()) {
                answer(format!("+ {}\n", part.status()))?;
            }
            for status in Runtime::all().filter_map(Runtime::status) {
                answer(format!("+ {status}\n"))?;
            }
            chosen.map(drop)
        }
        Own::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "cudald", &mut script);
            answer(script)
        }
        Own::Man => {
            let mut page = Vec::new();
            clap_mangen::Man::new(Cli::command())
                .render(&mut page)
                .cannot("render", "the manual page")?;
            answer(page)
        }
    }
}

fn install(wanted: &[String], libraries: bool) -> Result<()> {
    let mut request = install::Request::parse(wanted, libraries)?;
    let mut parts = Ok(());
    if request.needs_a_toolkit() {
        if request.version.is_none() {
            let environment = Environment::asked(Settings::load(&[])?.python.as_deref());
            let torch = environment.and_then(Torch::in_environment);
            request.version = torch.and_then(|torch| torch.pinned_cuda());
        }
        let installed = install::install(&request)?;
        parts = installed.parts;
        answer(format!("{} is installed\n", installed.toolkit.title()))?;
        if !request.standalone.contains(&&standalone::THRUST1) {
            install::standalone::install_default()?;
        }
    }
    for runtime in request.runtimes {
        install::runtime::install(runtime)?;
        answer(format!(
            "installed: {}\n",
            runtime.status().unwrap_or_default()
        ))?;
    }
    for part in request.standalone {
        install::standalone::install(part)?;
        answer(format!("installed: {}\n", part.status()))?;
    }
    parts
}
