//! What one compile has shown. A failed one leaves no symbol table, so this is the one place that
//! reads a compiler's messages. nvcc speaks only English.

use std::collections::BTreeSet;
use std::path::Path;

use crate::args::{Invocation, Source};
use crate::binary::fatbin::{Fatbin, Kind};
use crate::binary::{self, DeviceSymbols};
use crate::exec::Outcome;
use crate::legacy::mend::Mend;
use crate::legacy::messages;
use crate::text::shown;
use crate::toolkit::Toolkit;

/// The evidence that repairs and findings for a compile work from.
pub struct Compiled<'a> {
    pub line: &'a Invocation,
    pub source: &'a Source,
    pub is_by_nvcc: bool,
    pub is_success: bool,
    /// Without colours.
    pub messages: String,
    /// What it wrote, if that is a file of its own.
    pub output: Option<&'a Path>,
    pub toolkit: Option<&'a Toolkit>,
    /// It was called as `cudald`, and not in front of a host compiler.
    pub is_for_cudald_itself: bool,
    pub mends: &'a BTreeSet<Mend>,
    pub is_probe: bool,
}

/// Why a source needs relocatable device code.
#[derive(Debug, PartialEq, Eq)]
pub enum Need {
    /// By its symbol.
    Function(Vec<u8>),
    Variable(String),
    Launch,
    KernelTemplate,
}

pub fn messages_of(outcome: &Outcome) -> String {
    anstream::adapter::strip_str(&String::from_utf8_lossy(&outcome.stderr)).to_string()
}

impl Compiled<'_> {
    /// Whether it failed, and said this.
    pub fn failed_with(&self, text: &str) -> bool {
        !self.is_success && self.messages.contains(text)
    }

    /// Each piece of the messages that stands between these two.
    pub fn between(&self, start: &str, end: &str) -> impl Iterator<Item = &str> {
        let after_starts = self.messages.split(start).skip(1);
        after_starts.filter_map(move |rest| Some(rest.split_once(end)?.0))
    }

    /// The preprocessor stops at the first that it does not find.
    pub fn missed_header(&self) -> Option<String> {
        if self.is_success {
            return None;
        }
        let errors = messages::errors(&self.messages);
        errors
            .iter()
            .find_map(|error| Some(error.missed_header()?.to_owned()))
    }

    pub fn has_only_ptx(&self) -> bool {
        self.output.and_then(only_ptx).is_some()
    }

    pub fn need_for_rdc(&self) -> Option<Need> {
        let variable_end = " is treated as a static definition";
        if !self.is_by_nvcc {
            None
        } else if let Some(name) = self.between("Unresolved extern function '", "'").next() {
            Some(Need::Function(name.into()))
        } else if let Some(name) = self
            .between("extern declaration of the entity ", variable_end)
            .next()
        {
            Some(Need::Variable(shown(name)))
        } else if self.messages.contains("requires separate compilation mode") {
            Some(Need::Launch)
        } else if self.messages.contains("#20280-D") {
            Some(Need::KernelTemplate)
        } else if self.is_success {
            undefined_in_ptx(self.output?).map(Need::Function)
        } else {
            None
        }
    }
}

/// With PTX only, ptxas does not run, and nothing notices until the GPU loads the code.
fn undefined_in_ptx(object: &Path) -> Option<Vec<u8>> {
    DeviceSymbols::of(&only_ptx(object)?)?
        .undefined
        .first()
        .cloned()
}

fn only_ptx(object: &Path) -> Option<Fatbin<'static>> {
    let device = binary::open_object(object)?.device;
    let fatbin = device.complete().into_iter().next()?;
    let is_ptx = fatbin.images.iter().all(|image| image.kind == Kind::Ptx);
    is_ptx.then_some(fatbin)
}

/// nvcc's messages as its `-w` would have left them. A warning of its front end runs on, with the
/// lines that it quotes, up to an empty line; those of its other programs are one line each.
pub fn without_warnings(messages: &[u8]) -> Vec<u8> {
    let (mut kept, mut is_in_warning) = (Vec::new(), false);
    for line in messages.split_inclusive(|&byte| byte == b'\n') {
        let text = anstream::adapter::strip_str(&String::from_utf8_lossy(line)).to_string();
        let starts_warning =
            text.contains("): warning") || text.starts_with("Remark: The warnings");
        let program_says = |word: &str| {
            ["nvcc ", "ptxas ", "nvlink "]
                .iter()
                .any(|program| text.starts_with(program) && text.contains(word))
        };
        if is_in_warning && text.trim().is_empty() {
            is_in_warning = false;
            continue;
        }
        is_in_warning = starts_warning || (is_in_warning && text.starts_with(' '));
        if !is_in_warning && !program_says("warning") {
            kept.extend(line);
        }
    }
    kept
}
