//! Compiles sources, each with its own compiler process.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::nvcc;
use super::session::Session;
use super::unit::{Recipe, Unit, goes_to_nvcc};
use crate::args::nvcc::Effect;
use crate::args::{Dialect, Language, Mode, Role, Source};
use crate::binary;
use crate::error::{Error, IoContext, Result};
use crate::exec::jobs::Slots;
use crate::exec::{self, Outcome, OutputGuard};
use crate::plan::nvcc_options::{Dependencies, for_make};
use crate::text::{shown, words};
use crate::verify;

fn recipe(session: &Session, sources: &[Source], mode: Mode) -> Result<Recipe> {
    let line = &session.line;
    let uses_nvcc = sources.iter().any(|source| goes_to_nvcc(session, source));
    Ok(Recipe {
        mode,
        relocatable: line.relocatable() == Some(true),
        position_independent: false,
        architectures: if uses_nvcc {
            nvcc::architecture_options(session)?
        } else {
            Vec::new()
        },
    })
}

/// Runs the units together. Their messages are not printed yet.
fn run(session: &Session, recipe: &Recipe, mut units: Vec<Unit>) -> Result<Vec<Outcome>> {
    let line = &session.line;
    let through: BTreeSet<_> = nvcc::targets_of(&recipe.architectures)
        .unwrap_or_default()
        .iter()
        .map(|target| target.through)
        .collect();
    // With a cache in front, the command must be the same however busy the machine is.
    let can_use_threads = through.len() > 1
        && !line.has_nvcc(Effect::Threads)
        && session.launcher().is_empty()
        && recipe.mode >= Mode::DeviceOutput;
    let heavy = units.iter().filter(|unit| unit.by_nvcc).count();
    // A Fortran source, or a C++ one with modules, may need the module file of the one before it.
    let is_ordered = line.has_language(Language::Other) || line.has_prefix(&["-fmodule"]);
    let slots = Slots::detect(if is_ordered || (units.len() == 1 && !can_use_threads) {
        1
    } else {
        session.settings.jobs
    });
    let spare = slots.spare(
        heavy,
        if can_use_threads {
            heavy * (through.len() - 1)
        } else {
            0
        },
    );
    let threads = 1 + spare.count / heavy.max(1);
    for unit in units.iter_mut().filter(|unit| unit.by_nvcc && threads > 1) {
        unit.command
            .arg(format!("--threads={threads}"))
            .because("--threads gives idle cores to the architectures");
    }

    // The slow ones start first, so that no core waits for the last of them.
    let mut order: Vec<usize> = (0..units.len()).collect();
    order.sort_by_key(|&index| !units[index].by_nvcc);
    let commands = order
        .iter()
        .filter_map(|&index| session.prepare(&units[index].command).transpose())
        .collect::<Result<Vec<_>>>()?;
    let mut outcomes: Vec<_> = order
        .into_iter()
        .zip(slots.run_all(&commands, session.settings.progress.0)?)
        .collect();
    outcomes.sort_by_key(|(index, _)| *index);
    for (index, outcome) in outcomes
        .iter_mut()
        .filter(|(_, outcome)| outcome.is_success())
    {
        units[*index].finish(&mut outcome.stdout)?;
    }
    Ok(outcomes.into_iter().map(|(_, outcome)| outcome).collect())
}

/// Prints the compilers' messages in the order of the line, then cudald's, and fails if a compile
/// did.
fn conclude(
    session: &Session,
    sources: &[Source],
    objects: &[Option<PathBuf>],
    outcomes: &[Outcome],
) -> Result<()> {
    // nvcc is not given gcc's -w, which would hide the warnings that show a need for -rdc.
    let is_quiet = session.line.dialect == Dialect::Gcc && session.line.has(&["-w"]);
    for outcome in outcomes {
        // For -E and -M this is the result itself, so failing to write it is a failure.
        crate::diagnostic::answer(&outcome.stdout)?;
        if !(is_quiet && outcome.is_success()) {
            outcome.replay_messages();
        }
    }
    let mut result = Ok(());
    for ((source, object), outcome) in sources.iter().zip(objects).zip(outcomes) {
        let status = if goes_to_nvcc(session, source) {
            nvcc::check(session, outcome)
        } else {
            outcome.check()
        };
        if source.language == Language::Cuda && session.verifies() {
            let findings = verify::compile::findings(
                source,
                outcome,
                object.as_deref(),
                session.toolkit()?,
                &session.compiler_for(Language::Cuda)?,
            );
            result = result.and(if status.is_ok() {
                session.judge(findings)
            } else {
                session.explain(findings);
                Ok(())
            });
        }
        result = result.and(status);
    }
    result
}

/// A line that ends before the link.
pub fn line(session: &Session) -> Result<()> {
    let (line, sources) = (&session.line, session.line.sources());
    if sources.len() > 1 && line.value(Role::Output).is_some() {
        return Err(Error::Message(format!(
            "-o names one file, but the line compiles {} sources without linking",
            sources.len()
        )));
    }
    let recipe = recipe(session, &sources, line.mode)?;
    if line.mode == Mode::Preprocess
        && line.has_language(Language::Cuda)
        && exec::ancestors()
            .next()
            .is_some_and(|name| name.ends_with("ccache"))
    {
        return preprocess_for_cache(session, recipe, &sources[0]);
    }
    let outputs: Vec<_> = sources
        .iter()
        .map(|source| output_of(session, source))
        .collect();
    let guards: Vec<_> = outputs
        .iter()
        .map(|output| output.as_deref().map(OutputGuard::new))
        .collect();
    let unit = |(source, output): (&Source, &Option<PathBuf>)| {
        Unit::new(
            session,
            &recipe,
            source,
            output.as_deref(),
            Dependencies::of(line),
        )
    };
    let outcomes = run(
        session,
        &recipe,
        sources
            .iter()
            .zip(&outputs)
            .map(unit)
            .collect::<Result<_>>()?,
    )?;
    let result = conclude(session, &sources, &outputs, &outcomes);
    // As with gcc, one source's failure does not undo the others.
    let is_rejected = result.is_err() && outcomes.iter().all(Outcome::is_success);
    guards
        .into_iter()
        .zip(&outcomes)
        .filter(|(_, outcome)| outcome.is_success() && !is_rejected)
        .filter_map(|(guard, _)| guard)
        .for_each(OutputGuard::keep);
    result
}

fn output_of(session: &Session, source: &Source) -> Option<PathBuf> {
    let line = &session.line;
    let extension = match line.mode {
        Mode::SyntaxOnly => return goes_to_nvcc(session, source).then(|| "/dev/null".into()),
        Mode::Dependencies | Mode::Preprocess => {
            return line
                .value(Role::Output)
                .filter(|output| *output != "-")
                .map(PathBuf::from);
        }
        Mode::Assembly => "s".to_owned(),
        Mode::DeviceOutput => {
            match shown(&line.with_role(Role::Mode(line.mode)).next()?.words[0]).replace('-', "") {
                name if name == "cuda" => "cu.cpp.ii".to_owned(),
                name => name,
            }
        }
        _ => "o".to_owned(),
    };
    Some(line.output_or(Path::new(source.path.file_name()?).with_extension(extension)))
}

/// `ccache cudald` takes the output of -E for the whole source, but nvcc prints one device pass
/// only.
fn preprocess_for_cache(session: &Session, recipe: Recipe, source: &Source) -> Result<()> {
    let through: BTreeSet<_> = nvcc::targets_of(&recipe.architectures)
        .unwrap_or_default()
        .iter()
        .map(|target| target.through)
        .collect();
    let mut passes: Vec<_> = through
        .iter()
        .map(|arch| {
            words([
                &format!("-arch={}", arch.compute()),
                nvcc::NO_DEPRECATION_WARNING,
            ])
        })
        .collect();
    passes.extend(passes.is_empty().then(|| recipe.architectures.clone()));
    passes.push([passes[0].clone(), words(["-U__CUDA_ARCH__"])].concat());
    let unit = |architectures| {
        Unit::new(
            session,
            &Recipe {
                architectures,
                ..recipe
            },
            source,
            None,
            Dependencies::default(),
        )
    };
    let outcomes = run(
        session,
        &recipe,
        passes.into_iter().map(unit).collect::<Result<_>>()?,
    )?;
    if let Some(failed) = outcomes.iter().find(|outcome| !outcome.is_success()) {
        failed.replay();
        return nvcc::check(session, failed);
    }
    let mut text: Vec<u8> = outcomes
        .into_iter()
        .flat_map(|outcome| outcome.stdout)
        .collect();
    // ccache cannot see cudald's settings. The real command puts them into its hash, and a header
    // that cannot exist turns off its direct mode, which would not ask cudald again.
    let compile = Unit::new(
        session,
        &Recipe {
            mode: Mode::Compile,
            ..recipe
        },
        source,
        None,
        Dependencies::default(),
    )?;
    text.extend(format!("# 1 \"/dev/null/cudald\"\n{}\n", compile.command.line()).bytes());
    output_of(session, source).map_or_else(
        || crate::diagnostic::answer(&text),
        |output| fs::write(&output, &text).cannot("write", &output),
    )
}

/// Temporary objects for a later step of the same line.
pub fn for_link(session: &Session, sources: &[Source]) -> Result<Vec<PathBuf>> {
    Batch::new(session, sources, session.line.has_language(Language::Cuda))?.compile(false)
}

pub struct Batch<'a> {
    session: &'a Session,
    sources: &'a [Source],
    recipe: Recipe,
}

impl<'a> Batch<'a> {
    pub fn new(session: &'a Session, sources: &'a [Source], is_cuda: bool) -> Result<Self> {
        let line = &session.line;
        let mut recipe = recipe(session, sources, Mode::Compile)?;
        recipe.position_independent = is_cuda
            && session.settings.pic.0
            && line.has(&["-shared", "--shared"])
            && !line.has(&["-fPIC", "-fpic"]);
        Ok(Batch {
            session,
            sources,
            recipe,
        })
    }

    pub fn is_position_independent(&self) -> bool {
        self.recipe.position_independent
    }

    /// With `hosts_again`, the link will compile the host sources a second time, so their messages
    /// are dropped now.
    pub fn compile(mut self, hosts_again: bool) -> Result<Vec<PathBuf>> {
        let (session, line) = (self.session, &self.session.line);
        let all: Vec<usize> = (0..self.sources.len()).collect();
        let (mut objects, listings, mut outcomes) = self.attempt(&all)?;

        let may_retry = session.settings.auto_rdc.0
            && line.relocatable().is_none()
            && matches!(line.mode, Mode::Link);
        let cuda: Vec<usize> = all
            .into_iter()
            .filter(|&index| self.sources[index].language == Language::Cuda)
            .collect();
        let need = |&index: &usize| {
            Some((
                index,
                verify::compile::need_for_rdc(outcomes.get(index)?, Some(&objects[index]))?,
            ))
        };
        if session.settings.dry_run && may_retry && !cuda.is_empty() {
            session.show(|| {
                "# only if a source turns out to need it: the CUDA sources again, with \
                 -rdc=true\n"
                    .into()
            })?;
        } else if let Some((needy, need)) = cuda.iter().filter(|_| may_retry).find_map(need) {
            self.recipe.relocatable = true;
            let (new_objects, _, new_outcomes) = self.attempt(&cuda)?;
            // A variable that is defined nowhere links only as a private copy, which is what worked
            // before.
            if !cuda.iter().all(|&index| outcomes[index].is_success())
                || self.is_self_contained(&new_objects)
            {
                session.note(format!(
                    "{} {need}, so the CUDA sources were compiled again with -rdc=true; pass it \
                     to save the time",
                    shown(&self.sources[needy].path)
                ));
                for ((index, object), outcome) in
                    cuda.into_iter().zip(new_objects).zip(new_outcomes)
                {
                    (objects[index], outcomes[index]) = (object, outcome);
                }
            }
        }
        for (source, outcome) in self.sources.iter().zip(&mut outcomes) {
            if hosts_again && outcome.is_success() && !goes_to_nvcc(session, source) {
                *outcome = Outcome::default();
            }
        }
        conclude(
            session,
            self.sources,
            &objects.iter().cloned().map(Some).collect::<Vec<_>>(),
            &outcomes,
        )?;
        self.write_dependency_file(&listings)?;
        Ok(objects)
    }

    /// Returns the objects, their dependency files and the outcomes.
    fn attempt(&self, which: &[usize]) -> Result<(Vec<PathBuf>, Vec<PathBuf>, Vec<Outcome>)> {
        let (mut objects, mut listings, mut units) = (Vec::new(), Vec::new(), Vec::new());
        for source in which.iter().map(|&index| &self.sources[index]) {
            let object = self.session.scratch.path(&source.path, "o")?;
            let mut dependencies = Dependencies::of(&self.session.line);
            if dependencies.write.is_some() {
                listings.push(object.with_extension("d"));
                dependencies.file = Some(object.with_extension("d").into());
                if dependencies.targets.is_empty() {
                    dependencies
                        .targets
                        .push(for_make(self.session.line.output_or("a.out").as_os_str()));
                }
            }
            units.push(Unit::new(
                self.session,
                &self.recipe,
                source,
                Some(&object),
                dependencies,
            )?);
            objects.push(object);
        }
        Ok((objects, listings, run(self.session, &self.recipe, units)?))
    }

    /// Whether the device code of these objects and of the line's other inputs could supply all
    /// that they need.
    fn is_self_contained(&self, objects: &[PathBuf]) -> bool {
        let line = &self.session.line;
        let has_others = line.value(Role::Library).is_some()
            || line.value(Role::Input(Language::None)).is_some();
        let others = line
            .with_role(Role::Input(Language::None))
            .map(|arg| PathBuf::from(&arg.value));
        let libraries = line.with_role(Role::LibraryDir).flat_map(|folder| {
            line.with_role(Role::Library).map(|name| {
                Path::new(&folder.value).join(format!("lib{}.a", name.value.to_string_lossy()))
            })
        });
        let modules_of = |paths: Vec<PathBuf>| {
            paths
                .iter()
                .flat_map(|path| binary::modules_in(path))
                .map(|(_, module)| module)
                .collect::<Vec<_>>()
        };
        let providers = if has_others {
            modules_of(others.chain(libraries).collect())
        } else {
            Vec::new()
        };
        verify::device_link::unresolved(&modules_of(objects.to_vec()), &providers).is_empty()
    }

    /// One file for the whole line, named as gcc would name it.
    fn write_dependency_file(&self, listings: &[PathBuf]) -> Result<()> {
        let line = &self.session.line;
        if listings.is_empty() || self.session.settings.dry_run {
            return Ok(());
        }
        let file = Dependencies::of(line).file.map_or_else(
            || line.output_or("a.out").with_extension("d"),
            PathBuf::from,
        );
        let text: Vec<u8> = listings
            .iter()
            .flat_map(|listing| fs::read(listing).unwrap_or_default())
            .collect();
        fs::write(&file, text).cannot("write", &file)
    }
}
