//! The manual's page about the mends, and the entry of one mend for `cudald explain`.

use super::{About, rules};
use crate::config::Settings;
use crate::error::{Error, Result};
use crate::text::nearest;

/// Every mend once, in the order of the alphabet.
pub fn all() -> Vec<&'static About> {
    let mut all = Vec::from_iter(rules::ALL.iter().map(|rule| rule.mend().about()));
    all.sort_by_key(|about| about.name);
    all.dedup_by_key(|about| about.name);
    all
}

/// Refuses a name in the setting `skip-mends` that no mend has.
pub fn check_names(settings: &Settings) -> Result<()> {
    let names = || all().into_iter().map(|about| about.name);
    let mut skipped = settings.skip_mends.iter();
    match skipped.find(|name| names().all(|it| it != *name)) {
        None => Ok(()),
        Some(name) => Err(Error::Message(format!(
            "{}: bad value for `skip-mends`: no mend is called `{name}`; did you mean `{}`?",
            settings
                .origin("skip-mends")
                .map(ToString::to_string)
                .unwrap_or_default(),
            nearest(name, names())
        ))),
    }
}

#[cfg(test)]
mod tests {
    use std::fmt::Write;

    use super::*;

    const START: &str = "# The mends\n\n\
        [Old sources](old-sources.md) explains when a mend applies. `cudald explain NAME` prints one entry of this page,\n\
        and `CUDALD_SKIP_MENDS=NAME` turns one mend off. This page is generated from the list in `src/mend/rules`.\n\n\
        | Mend | Class | The fault |\n|---|---|---|\n";

    fn page() -> String {
        let mut page = String::from(START);
        for About {
            name,
            class,
            explanation,
            ..
        } in all()
        {
            let fault = explanation.split_inclusive(". ").next().unwrap().trim();
            writeln!(page, "| [{name}](#{name}) | {} | {fault} |", class.word()).unwrap();
        }
        for about in all() {
            write!(page, "\n## {}\n\n{}", about.name, about.entry()).unwrap();
        }
        page
    }

    #[test]
    fn the_manuals_page_is_made_from_the_list() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/mends.md");
        if std::env::var_os("CUDALD_UPDATE_DOCS").is_some() {
            std::fs::write(path, page()).unwrap();
        }
        assert!(
            std::fs::read_to_string(path).unwrap_or_default() == page(),
            "docs/mends.md is out of date; run `CUDALD_UPDATE_DOCS=1 cargo test --lib manual`"
        );
    }

    #[test]
    fn no_mend_has_the_name_of_a_finding() {
        for kind in crate::diagnostic::Kind::ALL {
            assert!(all().iter().all(|it| it.name != kind.name()), "{kind:?}");
        }
    }
}
