//! Every link in the manual leads to a file, and to a heading if it names one.

use std::fs;
use std::path::Path;

use walkdir::WalkDir;

/// The anchor that GitHub makes of a heading.
fn anchor_of(heading: &str) -> String {
    let is_kept = |it: &char| it.is_alphanumeric() || " -_".contains(*it);
    let kept = String::from_iter(heading.chars().filter(is_kept));
    kept.trim().replace(' ', "-").to_lowercase()
}

fn leads_somewhere(page: &Path, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = match file {
        "" => page.to_owned(),
        _ => page.with_file_name(file),
    };
    let is_anchor = |line: &str| line.starts_with('#') && anchor_of(line) == anchor;
    target.exists()
        && (anchor.is_empty() || fs::read_to_string(target).unwrap().lines().any(is_anchor))
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let top = Path::new(env!("CARGO_MANIFEST_DIR"));
    let starts = [
        "README.md",
        "CHANGELOG.md",
        "CONTRIBUTING.md",
        "docs",
        "examples",
        "tests",
    ];
    let entries = starts
        .iter()
        .flat_map(|start| WalkDir::new(top.join(start)));
    let pages = entries.map(|entry| entry.unwrap().into_path());
    let (mut followed, mut broken) = (0, Vec::new());
    for page in pages.filter(|it| it.extension() == Some("md".as_ref())) {
        let text = fs::read_to_string(&page).unwrap();
        let links = text
            .split("](")
            .skip(1)
            .filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.contains("://")) {
            followed += 1;
            if !leads_somewhere(&page, link) {
                broken.push(format!("{} links to {link}", page.display()));
            }
        }
    }
    assert!(followed > 0 && broken.is_empty(), "{broken:#?}");
}
