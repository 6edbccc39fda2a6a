//! Options of a link that gcc ignored before version 4.6, and now refuses.

use std::ffi::OsString;

use crate::args::{Arg, Dialect, Mode};
use crate::mend::*;
use crate::text::{list, shown};

pub struct StrayOptions;

about!(
    StrayOptions,
    About {
        name: "stray-options",
        class: Class::Lenient(Era::OldCompilers),
        scope: Scope::CudaProject,
        explanation: "A link gives gcc a bare `-Wl`, or `--as-needed` or `--no-undefined` without `-Wl,` in \
            front. gcc ignored these options before version 4.6, so cudald leaves them out.",
        example: "gcc -shared -Wl a.o -o liba.so",
        port: "remove the option, or write it after `-Wl,`",
    }
);

const IGNORED: &[&str] = &["-Wl", "--as-needed", "--no-as-needed", "--no-undefined"];

impl LineMend for StrayOptions {
    fn rewritten(&self, WrittenLine { line, .. }: &WrittenLine) -> Option<(Vec<OsString>, String)> {
        let is_stray =
            |arg: &&Arg| matches!(&arg.words[..], [word] if IGNORED.iter().any(|it| word == it));
        let (stray, kept): (Vec<_>, Vec<_>) = line.args.iter().partition(is_stray);
        if stray.is_empty() || line.mode != Mode::Link || line.dialect == Dialect::Nvcc {
            return None;
        }
        let names = list(stray.iter().map(|arg| shown(&arg.words[0])));
        let words = kept.into_iter().flat_map(|arg| arg.words.clone());
        let note = format!("options that gcc used to ignore are left out: {names}");
        Some((words.collect(), note))
    }
}
