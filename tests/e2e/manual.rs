//! What a reader is given: the completions, the manual page, and the links between the pages.

use std::fs;
use std::path::Path;

use crate::support::Project;

#[test]
fn bash_completes_commands_and_their_options() {
    let p = Project::new(None);
    let complete = |words: &str| {
        p.sh(&format!(
            r#"eval "$(cudald completions bash)"; COMP_WORDS=(cudald {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _cudald cudald "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"; echo "${{COMPREPLY[@]}}""#
        ))
    };
    complete("doc").prints("doctor");
    complete("check --g").prints("--gpu");
    complete("toolkit ins").prints("install");
    p.try_sh("cudald completions csh").exits(2).says("bash");
}

#[test]
fn the_manual_page_has_the_commands_and_the_compiler_options() {
    Project::new(None)
        .sh("cudald man")
        .says(".TH cudald 1")
        .says(r"cudald\-doctor")
        .says(r"\-\-cudald\-dry\-run");
}

#[test]
fn every_link_in_the_manual_leads_to_a_file_and_a_heading() {
    let pages = Project::new(None)
        .sh(r#"find "$REPOSITORY"/{README.md,docs,examples} -name '*.md'"#)
        .stdout;
    let mut followed = 0;
    for page in pages.lines().map(Path::new) {
        let text = fs::read_to_string(page).unwrap();
        let links = text
            .split("](")
            .skip(1)
            .filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() {
                page.to_owned()
            } else {
                page.with_file_name(file)
            };
            assert!(target.exists(), "{} links to {link}", page.display());
            let is_anchor = |line: &str| {
                line.starts_with('#')
                    && line
                        .replace(['#', '`', '\''], "")
                        .trim()
                        .replace(' ', "-")
                        .to_lowercase()
                        == anchor
            };
            assert!(
                anchor.is_empty() || fs::read_to_string(target).unwrap().lines().any(is_anchor),
                "{} links to {link}",
                page.display()
            );
            followed += 1;
        }
    }
    assert!(followed > 0);
}
