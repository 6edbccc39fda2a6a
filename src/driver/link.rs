//! Runs the link, tries again when the result shows that a repair is needed, and verifies the
//! output.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::evidence::{Evidence, left_undefined};
use super::link_plan::{Link, Plan, driver_library, implicit_libraries};
use super::session::Session;
use crate::args::linker::{LinkLine, State};
use crate::args::{Arg, Dialect, Invocation, Language, Mode, Source};
use crate::binary;
use crate::config::Order;
use crate::error::{IoContext, Result};
use crate::exec::{Command, Outcome};
use crate::host::Compiler;
use crate::inspect::{Finder, Implicit, Input, Inputs, Resolution};
use crate::loader::{Graph, Loader, Node, System};
use crate::plan::host_compile::link_args;
use crate::plan::nvcc_options::for_make;
use crate::plan::order;
use crate::text::contains;
use crate::toolkit::names;
use crate::verify;

const MOVED: &str = "order = \"always\" moves every -l after the objects";

/// The options that decide which machine is built for, and so where the compiler looks.
fn target_flags(args: &[Arg]) -> Vec<OsString> {
    const PREFIXES: &[&str] = &[
        "--sysroot",
        "--target",
        "-target",
        "--gcc-toolchain",
        "-B",
        "-m32",
        "-mx32",
        "-stdlib=",
        "-specs",
        "--specs",
    ];
    let picks_target = |arg: &&Arg| {
        PREFIXES
            .iter()
            .any(|prefix| arg.first_word().starts_with(prefix.as_bytes()))
    };
    args.iter()
        .filter(picks_target)
        .flat_map(|arg| arg.words.clone())
        .collect()
}

/// The toolkit's file for a `-l` that the line's own folders lack.
fn from_toolkit(
    session: &Session,
    compiler: &Compiler,
    finder: &Finder,
    name: &OsStr,
    state: State,
) -> Option<PathBuf> {
    let name = name.to_str()?;
    let file = name
        .strip_prefix(':')
        .map_or_else(|| format!("lib{name}.so"), String::from);
    // Code from this toolkit's nvcc needs this toolkit's libraries. Any other line keeps what gcc
    // would find.
    let comes_first = names::is_toolkit_library(file.as_bytes())
        && (session.line.dialect == Dialect::Nvcc || session.line.has_language(Language::Cuda));
    if !comes_first
        && finder
            .in_compiler_dirs(OsStr::new(name), state.is_static)
            .is_some()
    {
        return None;
    }
    let path = match name {
        "cuda" | "nvidia-ml" => driver_library(session, compiler, name),
        _ if name.starts_with(':') => finder.search(
            &session.toolkit().ok()?.library_dirs,
            OsStr::new(name),
            false,
        ),
        _ => session.toolkit().ok()?.library(name, state.is_static),
    };
    path.filter(|path| finder.suits(path))
}

fn with_link<T>(
    session: &Session,
    args: Vec<Arg>,
    output: &Path,
    work: impl FnOnce(&Link, Option<&str>) -> Result<T>,
) -> Result<T> {
    let moved = if session.settings.order == Order::Always && !session.is_probe {
        order::with_libraries_moved(&args)
    } else {
        None
    };
    let reason = moved.is_some().then_some(MOVED);
    let args = moved.map_or(Ok(args), |words| {
        Invocation::parse(words, Dialect::Gcc).map(|line| link_args(&line, &[], true))
    })?;
    let (line, compiler, flags) = (
        LinkLine::read(&args),
        session.compiler_for_line()?,
        target_flags(&args),
    );
    let ask_compiler = || compiler.library_dirs(&flags).unwrap_or_default();
    let finder = Finder::new(&line, &ask_compiler);
    let inputs = Inputs::load(&finder, |name, state| {
        from_toolkit(session, &compiler, &finder, name, state)
    });
    let implicit = Implicit::new(&finder, &implicit_libraries(session, &compiler, &line));

    let sysroot = args
        .iter()
        .rfind(|arg| arg.first_word().starts_with(b"--sysroot"))
        .map(|arg| PathBuf::from(&arg.value));
    let system = match sysroot.filter(|sysroot| sysroot != Path::new("/")) {
        None if finder.machine().runs_here() => System::this_machine(finder.machine()),
        sysroot => target_system(&compiler, &flags, &finder, finder.machine(), sysroot),
    };
    let loader = Loader::new(system);
    let (compiler, args, line, finder, implicit, inputs, loader) = (
        &compiler, &args, &line, &finder, &implicit, &inputs, &loader,
    );
    work(
        &Link {
            session,
            compiler,
            args,
            line,
            output,
            finder,
            implicit,
            inputs,
            loader,
            made: Default::default(),
        },
        reason,
    )
}

fn target_system(
    compiler: &Compiler,
    flags: &[OsString],
    finder: &Finder,
    machine: binary::Machine,
    sysroot: Option<PathBuf>,
) -> System {
    let sysroot = sysroot.or_else(|| compiler.sysroot(flags));
    System::target(
        machine,
        sysroot.as_deref().unwrap_or(Path::new("/")),
        finder.compiler_dirs().to_vec(),
    )
}

/// The output as the loader would see it. `None` if the loader's model has nothing to say about it.
fn load_output(link: &Link) -> Option<Graph> {
    let file = binary::open_linked(link.output)
        .filter(|file| file.machine() == link.loader.system.machine)?;
    let is_glibc = |name: &[u8]| !contains(name, "musl") && name != b"libc.so";
    (file.interpreter.is_none_or(is_glibc)
        && file.needs.libraries.iter().all(|name| is_glibc(name)))
    .then(|| {
        link.loader
            .load(Node::root(link.output, Rc::new(file)), &[])
    })
}

fn facts<'a>(link: &'a Link, resolution: &'a Resolution, is_cuda: bool) -> verify::link::Facts<'a> {
    verify::link::Facts {
        line: link.line,
        inputs: link.inputs,
        resolution,
        finder: link.finder,
        implicit: link.implicit,
        loader: link.loader,
        output: link.output,
        is_cuda,
        leaves_device_link: link.leaves_device_link(),
        toolkit: link.session.toolkit().ok(),
    }
}

pub enum Trial {
    Done,
    /// The other inputs make it a CUDA link.
    HasCuda,
    /// The sources must be compiled and looked at.
    Undecided,
}

/// Runs a line with host sources as it stands, if `may_run` and nothing on it is known to be CUDA.
pub fn try_whole(session: &Session, output: &Path, may_run: bool) -> Result<Trial> {
    with_link(
        session,
        link_args(&session.line, &[], true),
        output,
        |link, reason| {
            if link.has_cuda() || !link.inputs.substituted.is_empty() {
                return Ok(Trial::HasCuda);
            } else if !may_run {
                return Ok(Trial::Undecided);
            }
            let mut command = link.compiler.command();
            command
                .args(link.args.iter().flat_map(|arg| &arg.words))
                .reasons
                .extend(reason.map(String::from));
            session.add_toolkit_headers(&mut command);
            let outcome = session.capture(&command)?;
            if session.settings.dry_run {
                session.show(|| {
                    "# only if that leaves symbols undefined: each source is compiled \
                     by itself, and the link repaired\n"
                        .into()
                })?;
                return Ok(Trial::Done);
            }
            // The names of the programs that link are the same in every language.
            if !outcome.is_success()
                && (outcome.says("collect2") || outcome.says("linker command failed"))
            {
                let has_device_code = |input: &Input| {
                    binary::objects_in(&input.path)
                        .iter()
                        .any(|(_, object)| object.device.is_present())
                };
                return Ok(
                    if link.line.is_shared && link.inputs.files.iter().any(has_device_code) {
                        Trial::HasCuda
                    } else {
                        Trial::Undecided
                    },
                );
            }
            let graph = outcome.is_success().then(|| load_output(link)).flatten();
            let can_be_repaired = |name: &[u8]| {
                name.starts_with(b"_Z")
                    || names::may_be_toolkit_symbol(name)
                    || link.inputs.files.iter().any(|input| input.defines(name))
            };
            if link.line.is_shared
                && !link.line.reads_pipe
                && graph.as_ref().is_some_and(|graph| {
                    left_undefined(link, graph).into_iter().any(can_be_repaired)
                })
            {
                return Ok(Trial::Undecided);
            }
            outcome.replay();
            outcome.check()?;
            if let Some(graph) = graph.filter(|_| session.verifies()) {
                let resolution = Resolution::new(link.line, link.inputs.files.clone(), &[], false);
                session.judge(verify::link::after_success(
                    &facts(link, &resolution, false),
                    &graph,
                ))?;
            }
            Ok(Trial::Done)
        },
    )
}

/// Sources that were compiled only to be looked at, and go back on the line in place of their
/// objects.
pub struct Stay<'a> {
    pub sources: Vec<(&'a Source, &'a Path)>,
    pub position_independent: bool,
}

/// Links a line whose sources have been compiled.
pub fn objects(session: &Session, args: Vec<Arg>, stay: &Stay, output: &Path) -> Result<()> {
    with_link(session, args, output, |link, reason| {
        let finished = |plan: &Plan| {
            let mut command = plan.command.clone();
            command.reasons.extend(reason.map(String::from));
            restore_sources(session, &mut command, stay);
            command
        };
        if session.line.mode == Mode::PartialLink || link.line.is_partial {
            let mut command = link.compiler.command();
            restore_sources(
                session,
                command.args(link.args.iter().flat_map(|arg| &arg.words)),
                stay,
            );
            let outcome = session.capture(&command)?;
            outcome.replay();
            return outcome.check();
        }
        if session.settings.dry_run {
            return show(link, finished);
        }
        let (plan, outcome, graph) = attempt(link, finished)?;
        outcome.replay();
        if !outcome.is_success() {
            if session.verifies() {
                session.explain(verify::link::after_failure(
                    &facts(link, &plan.resolution, plan.is_cuda),
                    &outcome,
                ));
            }
            return outcome.check();
        }
        link.line
            .dependency_file
            .iter()
            .try_for_each(|file| forget_temporary_files(session, file))?;
        plan.note.iter().for_each(|note| session.note(note.clone()));
        match graph.filter(|_| session.verifies()) {
            Some(graph) => session.judge(verify::link::after_success(
                &facts(link, &plan.resolution, plan.is_cuda),
                &graph,
            )),
            None => Ok(()),
        }
    })
}

fn restore_sources(session: &Session, command: &mut Command, stay: &Stay) {
    for (source, object) in &stay.sources {
        let mut words = vec![source.path.clone().into()];
        if let Some(language) = &source.named_language {
            words = [
                vec!["-x".into(), language.clone()],
                words,
                crate::text::words(["-x", "none"]),
            ]
            .concat();
        }
        if let Some(at) = command.words.iter().position(|word| word == object) {
            command.words.splice(at..=at, words);
        }
    }
    if !stay.sources.is_empty() {
        session.add_toolkit_headers(command.args(stay.position_independent.then_some("-fPIC")));
    }
}

/// A build tool would link again for ever if the linker's list named files that are gone.
/// Each becomes the file that it was made from, or else cudald, which made it.
fn forget_temporary_files(session: &Session, listing: &Path) -> Result<()> {
    let Some(mut text) = session
        .scratch
        .folder_if_made()
        .and_then(|_| std::fs::read(listing).ok())
    else {
        return Ok(());
    };
    let cudald = std::env::current_exe().cannot("find", "cudald's own file")?;
    for (temporary, origin) in session.scratch.stand_ins() {
        let origin = if Path::new(&origin).is_file() {
            &origin
        } else {
            cudald.as_os_str()
        };
        text = crate::text::replaced(&text, temporary.as_os_str(), &for_make(origin));
    }
    std::fs::write(listing, text).cannot("write", listing)
}

/// Returns the attempt that counts, with its output loaded.
fn attempt(
    link: &Link,
    finished: impl Fn(&Plan) -> Command,
) -> Result<(Plan, Outcome, Option<Graph>)> {
    let session = link.session;
    let mut evidence = Evidence::default();
    let mut plan = link.plan(&evidence)?;
    let mut outcome = session.capture(&finished(&plan))?;
    loop {
        let is_worth_loading =
            outcome.is_success() && (session.verifies() || plan.is_cuda || plan.awaits_evidence);
        let graph = is_worth_loading.then(|| load_output(link)).flatten();
        let has_news = match &graph {
            Some(graph) => !link.line.reads_pipe && evidence.learn_from_output(link, &plan, graph),
            None => {
                outcome.status.code().is_some_and(|code| code != 0)
                    && evidence.learn_from_failure(link, &plan)?
            }
        };
        if !has_news {
            return Ok((plan, outcome, graph));
        }
        let next = link.plan(&evidence)?;
        if next.command.words == plan.command.words {
            return Ok((next, outcome, graph));
        }
        let retry = session.capture(&finished(&next))?;
        match (outcome.is_success(), retry.is_success()) {
            // A repair must never cost a link that worked.
            (true, false) => {
                let outcome = session.capture(&finished(&plan))?;
                return Ok((plan, outcome, load_output(link)));
            }
            // Without CUDA, the failure to show is gcc's own.
            (false, false) if !next.is_cuda && !plan.holds_back_runtime => {
                return Ok((next, outcome, None));
            }
            _ => (plan, outcome) = (next, retry),
        }
    }
}

fn show(link: &Link, finished: impl Fn(&Plan) -> Command) -> Result<()> {
    let session = link.session;
    // The objects do not exist, so they are taken to need what all of their kind need.
    let usual: &[(Language, &[u8])] = &[
        (Language::Cuda, b"__cudaRegisterFatBinary"),
        (Language::Cuda, b"__gxx_personality_v0"),
        (Language::Cxx, b"__gxx_personality_v0"),
    ];
    let undefined = usual
        .iter()
        .filter(|(language, _)| session.line.has_language(*language))
        .map(|(_, name)| *name)
        .collect();
    let evidence = Evidence {
        undefined,
        ..Evidence::default()
    };
    let first = link.plan(&evidence)?;
    session.capture(&finished(&first))?;
    let second = link.plan(&Evidence {
        has_failed: true,
        ..evidence
    })?;
    if second.command.words != first.command.words {
        let why = second
            .note
            .as_ref()
            .map(|note| format!(" ({note})"))
            .unwrap_or_default();
        session.show_conditional(
            &format!("that leaves symbols undefined{why}"),
            &finished(&second),
        )?;
    } else if !session.line.sources().is_empty() {
        session.show(|| {
            "# only if the new objects need them: more libraries, and those that stand too early \
             once more\n"
                .into()
        })?;
    }
    Ok(())
}
