//! The signs that a source has code for Volta or a later GPU.

use bstr::ByteSlice;

use super::gpus;
use crate::mend::{Case, Pass, Text};
use crate::plan::architectures::VOLTA;

pub fn uses_voltas_calls(text: &Text) -> bool {
    let is_voltas = |word: &str| {
        word.starts_with("__") && word.ends_with("_sync")
            || matches!(
                word,
                "__syncwarp" | "__activemask" | "__nanosleep" | "cooperative_groups"
            )
    };
    text.words()
        .any(|word| is_voltas(word) && text.has(&[word]))
        || text.includes_under("cooperative_groups")
        || text.includes_under("cuda/")
}

/// Whether the source's own code for the line's newer GPUs differs from its code for compute_60, as
/// it does under `#if __CUDA_ARCH__ >= 700`.
pub fn has_newer_branches(case: &Case) -> bool {
    let text = case.text();
    if text.is_cut_short {
        return true;
    }
    let mut options = case.setup.line.options();
    let is_on_line = options.any(|arg| arg.value.as_encoded_bytes().contains_str("ARCH"));
    if !is_on_line && !text.mentions(&["ARCH", "NV_IF", "NV_DISPATCH"]) {
        return false;
    }
    let tokens = |text: &Text| Vec::from_iter(text.own_tokens().map(|at| text.token(at).to_vec()));
    let tokens_for = |number| tokens(&case.preprocessor.text(Pass::DeviceAs(number)));
    let (old, mut numbers) = (tokens_for(60), gpus::numbers(case));
    numbers.dedup();
    match numbers.is_empty() {
        true => tokens(&text) != old,
        false => numbers
            .into_iter()
            .any(|it| it >= VOLTA && tokens_for(it) != old),
    }
}
