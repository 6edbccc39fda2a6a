//! `cudald explain`: the manual's entry for a finding or a mend.

use crate::diagnostic::{Kind, answer};
use crate::error::{Error, Result};
use crate::mend::manual;
use crate::text::{nearest, shown};

const FINDINGS: &str = include_str!("../../docs/diagnostics.md");

fn of_finding(name: &str) -> Option<String> {
    let (_, rest) = FINDINGS.split_once(&format!("\n### {name}\n"))?;
    let lines = rest
        .lines()
        .take_while(|line| !line.starts_with("### ") && !line.starts_with("## "));
    Some(Vec::from_iter(lines).join("\n").trim().to_owned() + "\n")
}

/// Prints the entry for a name, which may be pasted from a message, as in `error[not-pic]`. Without a
/// name, the command lists all names.
pub fn run(pasted: Option<&str>) -> Result<()> {
    let mends = manual::all();
    let findings = Vec::from_iter(Kind::ALL.iter().map(|kind| kind.name()));
    let mend_names = Vec::from_iter(mends.iter().map(|about| about.name));
    let Some(pasted) = pasted else {
        let (findings, mends) = (findings.join("\n  "), mend_names.join("\n  "));
        return answer(format!("Findings:\n  {findings}\n\nMends:\n  {mends}\n"));
    };
    let name = pasted
        .rsplit('[')
        .next()
        .unwrap_or_default()
        .trim_matches([']', ':', '`', ' ']);
    let name = name.to_lowercase().replace('_', "-");
    if let Some(about) = mends.iter().find(|about| about.name == name) {
        let switch = format!("CUDALD_SKIP_MENDS={name} turns this mend off.");
        answer(format!("{name} (a mend)\n\n{}{switch}\n", about.entry()))
    } else if let Some(entry) = of_finding(&name) {
        answer(format!("{name} (a finding)\n\n{entry}"))
    } else {
        let meant = nearest(&name, findings.into_iter().chain(mend_names));
        let name = shown(name);
        Err(Error::Message(format!(
            "no finding or mend is called `{name}`; did you mean `{meant}`?"
        )))
    }
}
