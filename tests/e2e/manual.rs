//! Tests what a reader is given: the completions, the manual page, and the commands that the README and the
//! guides show.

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

/// Runs the page's blocks of shell commands one after another, in the project's folder.
fn follow(p: &Project, page: &str) -> crate::support::Run {
    let text = fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(page)).unwrap();
    let blocks = text
        .split("```sh\n")
        .skip(1)
        .filter_map(|rest| rest.split("```").next());
    let script = String::from_iter(blocks);
    assert!(script.contains("cudald"), "{page} shows no command");
    p.sh(&script)
}

#[test]
fn the_readmes_three_uses_work() {
    let p = Project::with_pip();
    p.write("Makefile", "old.o: ; nvcc -arch=sm_20 -c kernel.cu -o $@\n")
        .write(
            "my_extension.py",
            "import ctypes; ctypes.CDLL('./libA.so')\n",
        )
        .sh("cp whole.cu kernel.cu; gcc -fPIC -c bridge.c");
    follow(&p, "README.md").says("sm_20");
    p.loads("libA.so", "compute");
}

#[test]
fn the_guide_to_a_first_build_works() {
    let p = Project::with_pip();
    p.sh("cp whole.cu kernel.cu");
    follow(&p, "docs/guides/first-build.md").says("is added");
    p.runs("app");
}

#[test]
fn the_guide_to_an_old_project_works() {
    let p = Project::with_pip();
    p.sh(r#"rm ./*; cp "$REPOSITORY"/examples/old-makefile/* ."#);
    follow(&p, "docs/guides/old-project.md").says("withheld-mend (a finding)");
    p.sh("python3 -m json.tool places.json").says("places");
}
