//! The repairs that mend a source from an older toolkit. docs/old-sources.md lists them.

use std::collections::BTreeSet;
use std::mem;

use crate::args::architectures::is_architecture_option;
use crate::args::{Dialect, Language, Mode, Role, Source};
use crate::driver::context::Context;
use crate::inspect::compiled::Compiled;
use crate::legacy::diagnose::{Failure, Product, needed_architecture};
use crate::legacy::edit::Edit;
use crate::legacy::foresight;
use crate::legacy::mend::Mend;
use crate::legacy::messages::{self, Error};
use crate::legacy::project::Project;
use crate::legacy::string_symbols::StringSymbols;
use crate::paths;
use crate::plan::compile::Recipe;
use crate::text::shown;

/// The mends that the first compile gets. A string in place of a symbol makes no compile fail, so
/// it is always looked for here.
pub fn foreseen(context: Context, source: &Source) -> BTreeSet<Mend> {
    let line = context.line;
    let mut mends = BTreeSet::new();
    if !context.policy.settings.mend.0
        || source.language != Language::Cuda
        || line.mode < Mode::Compile
    {
        return mends;
    }
    let project = Project::of(line, source);
    if !StringSymbols::of(&project).mendable.is_empty() {
        mends.insert(Mend::Edit(Edit::StringSymbols));
    }
    if project
        .files
        .iter()
        .any(|file| foresight::has_sign(&file.text))
        && let Ok(toolkit) = context.toolchain.toolkit()
        && let Some(version) = toolkit.version()
        && project
            .is_complete_with(&[toolkit.host_include_dirs(), vec!["/usr/include".into()]].concat())
        && !line
            .with_role(Role::Define)
            .any(|arg| foresight::has_sign(arg.value.as_encoded_bytes()))
    {
        mends.extend(foresight::certain_mends(&project, version.major));
    }
    if !mends.is_empty() && !paths::user_data().is_ok_and(|data| paths::could_write_in(&data)) {
        mends.clear();
    }
    mends
}

/// The job gives the note, so that there is one however many rounds it takes.
pub fn mend(compiled: &Compiled, recipe: &mut Recipe) -> Option<String> {
    if compiled.is_success {
        if has_vote_that_cannot_load(compiled) {
            recipe.mends.insert(Mend::Edit(Edit::WarpCalls));
        }
        return None;
    }
    let errors = messages::errors(&compiled.messages);
    // A mend that was foreseen must not cost a compile that would have worked.
    let names_symbol = Mend::Edit(Edit::StringSymbols);
    if errors.iter().any(Error::is_about_a_named_symbol) {
        recipe.mends.remove(&names_symbol);
    }
    if errors.iter().any(Error::is_a_clash) {
        let foreseen = mem::take(&mut recipe.foreseen);
        recipe
            .mends
            .retain(|mend| *mend == names_symbol || !foreseen.contains(mend));
    }
    let project = Project::of(compiled.line, compiled.source);
    let failure = failure(compiled, recipe, &errors, &project)?;
    recipe.mends.extend(failure.mends());
    None
}

/// Only ptxas refuses a vote without `.sync`. Where it does not run, the driver will.
fn has_vote_that_cannot_load(compiled: &Compiled) -> bool {
    let is_ptx = compiled.line.has(&["-ptx", "--ptx"]) && compiled.output.is_some();
    compiled.messages.contains("is not valid on compute_70") && (is_ptx || compiled.has_only_ptx())
}

fn failure<'a>(
    compiled: &Compiled,
    recipe: &Recipe,
    errors: &'a [Error],
    project: &'a Project,
) -> Option<Failure<'a>> {
    Some(Failure {
        errors,
        project,
        language: recipe.language.unwrap_or(compiled.source.language),
        toolkit: compiled.toolkit?.version()?.major,
        product: match compiled.line.mode {
            Mode::DeviceOutput => Product::DeviceCode,
            _ => Product::HostAndDeviceCode,
        },
        has_own_standard: compiled.line.value(Role::Standard).is_some(),
    })
}

pub fn compile_as_cuda(compiled: &Compiled, recipe: &mut Recipe) -> Option<String> {
    let may_be_cuda = compiled.line.dialect == Dialect::Nvcc || compiled.is_for_cudald_itself;
    if compiled.is_success || !may_be_cuda {
        return None;
    }
    let errors = messages::errors(&compiled.messages);
    let project = Project::of(compiled.line, compiled.source);
    if !failure(compiled, recipe, &errors, &project)?.has_kernels() {
        return None;
    }
    recipe.language = Some(Language::Cuda);
    Some(format!(
        "{} holds kernels, so it was compiled again as CUDA; pass -x cu to save the time",
        shown(&compiled.source.path)
    ))
}

pub fn raise_architecture(compiled: &Compiled, recipe: &mut Recipe) -> Option<String> {
    if compiled.is_success
        || !compiled.is_by_nvcc
        || compiled.line.options().any(is_architecture_option)
    {
        return None;
    }
    let (number, _) = needed_architecture(&messages::errors(&compiled.messages))?;
    // Where nvcc's default is new enough, the error has another cause.
    let default = compiled.toolkit?.oldest_architecture()?.number;
    let raised = recipe.mends.iter().filter_map(|mend| mend.architecture());
    if number > raised.max().unwrap_or(default) {
        recipe.mends.retain(|mend| mend.architecture().is_none());
        recipe.mends.insert(Mend::Architecture(number));
    }
    None
}
