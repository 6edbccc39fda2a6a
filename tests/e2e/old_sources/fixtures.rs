//! Builds the fixture of each mend in src/mend/rules. Its opening comment says how:
//!
//! - `As:` the extensions that it is compiled under
//! - `Mended:` what the note must say
//! - `With:` options, `Libraries:` those of the link, `Needs:` thrust1, protobuf or a header of the toolkit
//! - `Toolkits:` `each`, `12` or `libraries`, in place of CUDA 13.0

use std::fs;
use std::path::{Path, PathBuf};

use super::NOTE;
use crate::support::{Project, Toolkit};

const RULES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/mend/rules");
const PROTOBUF: &str = "google/protobuf/io/coded_stream.h";

fn fixture_in(folder: &Path) -> String {
    let mut texts = ["cu", "cpp", "c"]
        .iter()
        .map(|it| fs::read_to_string(folder.join("fixture").with_extension(it)));
    texts
        .find_map(Result::ok)
        .unwrap_or_else(|| panic!("{} has no fixture", folder.display()))
}

fn build(folder: &Path) {
    let text = fixture_in(folder);
    let heading = text.split("*/").next().unwrap().trim_start_matches("/*");
    let field = |name: &str| {
        heading
            .lines()
            .find_map(|it| it.trim().strip_prefix(name))
            .unwrap_or("")
            .trim()
    };
    let toolkits = match field("Toolkits:") {
        "each" => Toolkit::all(),
        "libraries" => vec![Toolkit::with_libraries()],
        "12" => Vec::from_iter(Toolkit::conda()),
        _ => vec![Toolkit::pip()],
    };
    assert!(
        !field("As:").is_empty() && !field("Mended:").is_empty(),
        "{}",
        folder.display()
    );
    for toolkit in toolkits {
        let p = match field("Needs:") {
            // tests/torch builds it.
            "torch" => continue,
            "protobuf" if !crate::support::has_system_header(PROTOBUF) => continue,
            "protobuf" => Project::new(Some(toolkit)),
            "thrust1" => Project::new(Some(toolkit)).with_thrust1(),
            header if crate::support::has_header(&toolkit, header) => Project::new(Some(toolkit)),
            _ => continue,
        };
        p.sh(&format!(
            "cp -r '{}'/* '{RULES}'/check.h .; rm -f cuda*.h cublas*.h",
            folder.display()
        ));
        for extension in field("As:").split(' ') {
            let options = field("With:");
            p.write(format!("source.{extension}"), &text)
                .sh(&format!("cudald {options} -c source.{extension}"))
                .says_once(NOTE)
                .says(field("Mended:"))
                .never_says("cudald: warning");
            p.sh(&format!(
                "cudald main.c source.o {} -o app",
                field("Libraries:")
            ));
            p.computes("app");
        }
    }
}

/// The fixtures are shared among a few tests, so that they run side by side.
fn share(part: usize) {
    let entries = walkdir::WalkDir::new(RULES).min_depth(2).max_depth(2);
    let entries = entries.into_iter().map(|entry| entry.unwrap().into_path());
    let mut folders: Vec<PathBuf> = entries.filter(|path| path.is_dir()).collect();
    folders.sort();
    assert!(folders.len() > 3);
    let only = std::env::var("CUDALD_TEST_MEND").ok();
    for folder in folders.iter().skip(part).step_by(3) {
        if only.as_ref().is_none_or(|name| folder.ends_with(name)) {
            build(folder);
        }
    }
}

#[test]
fn first_third() {
    share(0);
}

#[test]
fn second_third() {
    share(1);
}

#[test]
fn last_third() {
    share(2);
}
