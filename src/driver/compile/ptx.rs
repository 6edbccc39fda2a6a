//! Finds the optimised PTX of a compile that has worked, for the line's newest architecture.

use std::fs;
use std::path::Path;

use super::job::{self, Goal};
use super::recipe::Recipe;
use crate::binary::fatbin::Kind;
use crate::binary::{self, ptx};
use crate::driver::context::Context;
use crate::mend::{Pass, Preprocessor};
use crate::paths::entries;
use crate::plan::architectures::VOLTA;
use crate::plan::compile::Unit;

/// Lanes cannot share memory or wait for each other in a source that has none of these words.
const SIGNS: [&str; 4] = ["volatile", "shared", "atomicCAS", "atomicExch"];

/// `kept` is the folder with nvcc's intermediate files, if the compile had one. The result is empty
/// if the PTX cannot be had, or if it would show nothing about warps.
pub fn of(
    context: Context,
    unit: &Unit,
    recipe: &Recipe,
    kept: Option<&Path>,
    preprocessor: &dyn Preprocessor,
) -> String {
    if context.runner.is_dry_run() {
        return String::new();
    }
    let is_optimised = !context.line.has(&["-G", "--device-debug"]);
    let output = unit.output.as_deref().filter(|it| it.is_file());
    let at_hand = || match context.line.has(&["-ptx", "--ptx"]) {
        true => read(output?),
        false => kept.and_then(in_folder).or_else(|| in_object(output?)),
    };
    let compiled = || {
        let text = preprocessor.text(Pass::Device);
        SIGNS.iter().find(|it| text.has(&[it]))?;
        let file = context
            .runner
            .scratch
            .path(&unit.source.path, (unit.source.at, "lanes"), "ptx");
        let unit = Unit {
            output: Some(file.clone()),
            ..unit.clone()
        };
        let planned = job::plan(context, &unit, recipe, Goal::Ptx).ok()?;
        context
            .runner
            .run(&planned.job)
            .ok()?
            .is_success()
            .then(|| read(&file))?
    };
    is_optimised
        .then(at_hand)
        .flatten()
        .or_else(compiled)
        .unwrap_or_default()
}

fn read(file: &Path) -> Option<String> {
    Some(String::from_utf8_lossy(&fs::read(file).ok()?).into_owned())
}

fn in_folder(folder: &Path) -> Option<String> {
    let files = entries(folder)
        .into_iter()
        .filter(|it| it.extension() == Some("ptx".as_ref()));
    files
        .filter_map(|it| read(&it))
        .filter(|it| ptx::target(it).is_some())
        .max_by_key(|it| ptx::target(it))
}

/// An object may hold PTX for an old GPU beside machine code that was made from newer PTX.
fn in_object(object: &Path) -> Option<String> {
    let device = &binary::open_object(object)?.device;
    let modules = device.modules().into_iter().map(|it| it.fatbin);
    let fatbin = device.complete().into_iter().chain(modules).next()?;
    let newest = fatbin.of_kind(Kind::Ptx).max_by_key(|it| it.arch)?;
    let is_all_old = fatbin.images.iter().all(|it| it.arch.number < VOLTA);
    let contents = (newest.arch.number >= VOLTA || is_all_old).then(|| newest.contents())??;
    Some(String::from_utf8_lossy(&contents).into_owned())
}
