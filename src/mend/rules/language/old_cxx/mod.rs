//! C++ that MSVC or an earlier gcc took, and that gcc still takes on request with the same meaning.

use crate::args::Language;
use crate::inspect::messages::Message;
use crate::mend::*;

pub struct OldCxx;

/// `-fpermissive` also lets a pointer be cut short, so each error of the source must be one of these.
#[rustfmt::skip]
const PERMITTED: &[&str] = &["extra qualification", "that depend on a template parameter",
    "no declarations were found by argument-dependent lookup", "changes meaning of",
    "needed for in-class initialization", "from ‘const char*’ to ‘char*’",
    "from 'const char*' to 'char*'", NEGATIVE_SHIFT];

/// As in `enum { MASK = -1 << 5 }`, which old copies of CUB have.
const NEGATIVE_SHIFT: &str = "left operand of shift expression";

fn option_for(error: &Message) -> Option<&'static str> {
    if error.says(&["[-Wnarrowing]"]) {
        Some("-Wno-narrowing")
    } else {
        let is_on_request = error.says(&["[-fpermissive]", "[-Wchanges-meaning]"]);
        (is_on_request && error.says(PERMITTED)).then_some("-fpermissive")
    }
}

impl SourceMend for OldCxx {
    fn name(&self) -> &'static str {
        "old_cxx"
    }

    /// A header or an older dialect may answer the same errors.
    fn as_last_resort(&self, case: &Case) -> Found {
        let follows_a_shift = |error: &Message| {
            error.says(&["is not an integer constant"]) && case.messages().say(&[NEGATIVE_SHIFT])
        };
        let errors = case.errors().filter(|it| !follows_a_shift(it));
        let options = errors.map(|it| option_for(it).map(String::from));
        let options = Option::<Found>::from_iter(options).filter(|it| !it.is_empty());
        let may_mend = || case.language() != Language::C && case.is_a_step_of_a_cuda_project();
        options.filter(|_| may_mend()).unwrap_or_default()
    }

    fn shows_old_cuda(&self, _: &Subjects) -> bool {
        false
    }

    fn fix(&self, options: &Subjects, _: Setup, fix: &mut Fix) {
        options.iter().for_each(|option| fix.add([option]));
    }

    fn note(&self, options: &Subjects) -> Vec<String> {
        let each = options.iter();
        Vec::from_iter(each.map(|it| format!("C++ that earlier compilers allowed ({it})")))
    }
}
