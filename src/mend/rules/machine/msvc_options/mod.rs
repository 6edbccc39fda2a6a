//! Options for Microsoft's compiler in the `-Xcompiler` of a project from Windows.

use std::ffi::OsString;
use std::path::Path;

use crate::args::nvcc::Effect;
use crate::config::Settings;
use crate::mend::*;
use crate::text::{joined, list, shown};

pub struct MsvcOptions;

impl Mend for MsvcOptions {
    fn about(&self) -> &'static About {
        &About {
            name: "msvc-options",
            class: Class::Safe,
            scope: Scope::Cuda,
            explanation: "The line passes options for Microsoft's compiler in `-Xcompiler`. cudald gives \
            gcc's options for `/D`, `/O2`, `/openmp` and `/J`, and leaves out those for \
            warnings, debugging and the runtime.",
            example: "nvcc -Xcompiler /wd4996,/EHsc -c a.cu",
            port: "pass those options only on Windows",
        }
    }

    fn is_switched_on(&self, settings: &Settings) -> bool {
        settings.retired.is_on()
    }
}

/// Options that choose MSVC's warnings, runtime and debugging, and none of what a program computes.
#[rustfmt::skip]
const MSVC_ONLY: &[&str] = &["/wd*", "/we*", "/W?", "/Wall", "/w", "/EH*", "/MD", "/MDd", "/MT", "/MTd",
    "/MP*", "/nologo", "/Z?", "/Zc:*", "/Zm*", "/FS", "/Fd*", "/bigobj", "/RTC*", "/G?", "/GS-", "/Gm-",
    "/Ob?", "/Oi", "/Ot", "/Oy*", "/utf-8", "/permissive-", "/fp:precise"];
#[rustfmt::skip]
const MSVC_AND_GCC: &[(&str, &str)] = &[("/Od", "-O0"), ("/O1", "-Os"), ("/O2", "-O2"), ("/Ox", "-O2"),
    ("/openmp", "-fopenmp"), ("/J", "-funsigned-char")];

/// gcc's words for an option of MSVC's, which gcc would take for a missing file.
fn from_msvc(word: &OsString) -> Option<Vec<OsString>> {
    let text = word.to_str().filter(|it| it.rfind('/') == Some(0))?;
    if Path::new(text).exists() {
        None
    } else if let Some((_, same)) = MSVC_AND_GCC.iter().find(|(name, _)| *name == text) {
        Some(vec![same.into()])
    } else if let Some(name) = text.strip_prefix("/D").filter(|it| !it.is_empty()) {
        Some(vec![joined("-D", name)])
    } else {
        let is_it = |pattern: &&str| wildmatch::WildMatch::new(pattern).matches(text);
        MSVC_ONLY.iter().any(is_it).then(Vec::new)
    }
}

impl LineMend for MsvcOptions {
    fn rewritten(&self, WrittenLine { line, .. }: &WrittenLine) -> Option<(Vec<OsString>, String)> {
        line.nvcc_value(Effect::CompilerOptions)?;
        // As the value of one of gcc's options, such a word is a path.
        let stands_alone =
            |word: &OsString| line.args.iter().any(|arg| arg.words.first() == Some(word));
        let mut found = Vec::new();
        let words = line.words_with_compiler_options(|word| {
            let translated = from_msvc(word).filter(|_| stands_alone(word));
            translated.inspect(|_| found.push(shown(word)))
        });
        let note = format!(
            "MSVC's options are translated or left out: {}",
            list(&found)
        );
        (!found.is_empty()).then_some((words, note))
    }
}
