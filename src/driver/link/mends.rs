//! Shows a failed link to the mends, and gives the line that they make of it.

use super::attempt::Attempt;
use crate::args::{Audience, Invocation, Role};
use crate::error::Result;
use crate::mend::{FailedLink, LinkFix};

/// Returns what the mends may know of the attempt, if it has failed in a way that they could answer.
pub fn failed_link<'a>(attempt: &'a Attempt) -> Option<FailedLink<'a>> {
    let (files, survey) = (&attempt.files, &attempt.survey);
    let link = &files.link;
    if attempt.outcome.is_success()
        || !attempt.device_link.is_success()
        || link.is_partial
        || link.reads_pipe
    {
        return None;
    }
    let missing = survey
        .not_found
        .iter()
        .filter_map(|&request| link.requests[request].name.library());
    let undefined = survey.resolution.undefined().map(|(name, _)| name);
    Some(FailedLink {
        setup: files.context.setup(),
        is_cuda: survey.is_cuda,
        is_shared: link.is_shared,
        family: files.linker.compiler.family,
        missing_libraries: missing.map(Into::into).collect(),
        undefined: undefined
            .filter_map(|name| str::from_utf8(name).ok())
            .collect(),
        fixed_in_position: fixed_in_position(attempt),
        has_tentative_variables: attempt.evidence.has_tentative_variables,
    })
}

/// Every linker names `-fPIC` or `-fPIE` when it refuses such a file, in every language.
fn fixed_in_position(attempt: &Attempt) -> Vec<String> {
    let resolution = &attempt.survey.resolution;
    let is_refused = attempt.outcome.says("-fPI");
    let objects = resolution.objects.iter().filter(|_| is_refused);
    let fixed = objects.filter(|used| used.object.fixed_position_relocation(false).is_some());
    let mut labels = Vec::from_iter(fixed.map(|used| resolution.inputs[used.input].label()));
    labels.dedup();
    labels
}

pub fn mended_line<'a>(line: &'a Invocation, fix: &LinkFix) -> Result<&'a Invocation> {
    if fix.added.is_empty() && fix.dropped_libraries.is_empty() {
        return Ok(line);
    }
    let mut line = line.clone();
    // The dropped libraries keep their places, since the places of the sources must not change.
    let libraries = line.args.iter_mut().filter(|arg| arg.role == Role::Library);
    for arg in libraries.filter(|arg| fix.dropped_libraries.contains(&arg.value)) {
        arg.audience = Audience::Nvcc;
    }
    // The attempts borrow the line until the process ends, as they do its mapped inputs.
    Ok(Box::leak(Box::new(line.amended(&[], &fix.added)?)))
}
