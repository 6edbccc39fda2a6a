//! Asks the toolkit about the options and standards that cudald's tables may not know.

use std::path::Path;
use std::rc::Rc;

use super::Toolchain;
use crate::args::{Arg, Audience, Dialect, Invocation, Language, Role, gcc};
use crate::error::Result;
use crate::plan::nvcc_options::{USUAL_NEWEST_STANDARD, year_of_standard};
use crate::plan::route::{Reader, reader_of};

impl Toolchain<'_> {
    /// The line as this toolkit's nvcc would understand it. `None` if the tables are enough, as
    /// they are for every ordinary line of gcc's.
    pub fn line_with_learned_options(&self) -> Result<Option<Invocation>> {
        let line = self.line;
        if reader_of(line) == Reader::Host && !may_hold_newer_options(&line.args) {
            return Ok(None);
        }
        let Some(mut vocabulary) = self.native_toolkit().ok().and_then(|its| its.vocabulary())
        else {
            return Ok(None);
        };
        let read = |vocabulary| {
            Invocation::parse_knowing(line.raw.clone(), line.dialect, Rc::new(vocabulary))
        };
        let learned = read(vocabulary.clone())?;
        if line.dialect == Dialect::Nvcc {
            return Ok(Some(learned));
        }
        // An example is -Wconversion, which nvcc has gained and gcc has always had.
        let was_the_hosts = |arg: &&Arg| {
            let mut before = line.options();
            arg.audience == Audience::Nvcc
                && !gcc::swallows(arg.first_word())
                && before.any(|old| old.audience == Audience::Both && old.words == arg.words)
        };
        let contested: Vec<_> = learned.options().filter(was_the_hosts).collect();
        if contested.is_empty() {
            return Ok(Some(learned));
        }
        let host = self.compiler_for_line()?;
        for arg in contested {
            if host.takes(&arg.words[0]) {
                vocabulary.leave_to_host(&arg.words[0]);
            }
        }
        read(vocabulary).map(Some)
    }

    /// The newest C++, as a year, that nvcc compiles with this host compiler. Only the standards
    /// up to the line's own are tried.
    pub(super) fn newest_standard(&self, host: &Path) -> u32 {
        let written = self
            .line
            .with_role(Role::Standard)
            .filter(|arg| arg.audience == Audience::Both);
        let asked = written
            .filter_map(|arg| year_of_standard(arg.value.to_str()?))
            .max();
        let (Some(asked), Ok(toolkit)) = (asked, self.toolkit()) else {
            return USUAL_NEWEST_STANDARD;
        };
        let is_usable = |&(year, name): &(u32, &String)| {
            year <= USUAL_NEWEST_STANDARD
                || (year <= asked && !toolkit.ignores_standard(name, host))
        };
        let listed = self.line.vocabulary.values_of("--std").iter();
        let years = listed.filter_map(|name| Some((year_of_standard(name)?, name)));
        years
            .filter(is_usable)
            .map(|(year, _)| year)
            .max()
            .unwrap_or(USUAL_NEWEST_STANDARD)
    }
}

fn may_hold_newer_options(args: &[Arg]) -> bool {
    // The value of an unknown option, as in `-fmax-errors 3`, has been read as a file.
    let is_stray_value = |pair: &[Arg]| {
        pair[0].role == Role::Host
            && pair[1].role == Role::Input(Language::None)
            && !pair[1].first_word().contains(&b'.')
    };
    args.iter()
        .any(|arg| arg.audience == Audience::Nvcc || !gcc::is_ordinary(arg))
        || args.windows(2).any(is_stray_value)
}
