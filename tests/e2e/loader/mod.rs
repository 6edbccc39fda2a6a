//! The model of the loader against the real one.

mod generated;
mod rules;

use std::path::PathBuf;

use serde_json::Value;

use crate::support::Project;

/// Says what starting a program comes to.
#[derive(Debug, PartialEq)]
enum Start {
    /// The project's libraries in the order in which they are loaded, as real paths from the
    /// project's folder.
    Loads(Vec<String>),
    Fails,
}

fn own_files<'a>(project: &Project, paths: impl Iterator<Item = &'a str>) -> Vec<String> {
    let folder = project.path("").canonicalize().unwrap();
    let real = paths.map(|path| folder.join(path).canonicalize().unwrap());
    real.filter_map(|path: PathBuf| Some(path.strip_prefix(&folder).ok()?.display().to_string()))
        .collect()
}

/// Starts `program` with every symbol bound, and asserts that `cudald check` foretold the result.
#[track_caller]
fn compare(project: &Project, library_path: &str, program: &str) -> Start {
    let output = |command: &mut std::process::Command| {
        command
            .env("LD_LIBRARY_PATH", library_path)
            .output()
            .unwrap()
    };
    let start = || project.command(project.path(program).to_str().unwrap());
    let started = output(start().env("LD_BIND_NOW", "1"));
    let real = if started.status.success() {
        let trace =
            String::from_utf8(output(start().env("LD_TRACE_LOADED_OBJECTS", "1")).stdout).unwrap();
        let paths = trace
            .lines()
            .filter_map(|line| line.rsplit_once(" (0x")?.0.trim().rsplit(" => ").next());
        Start::Loads(own_files(
            project,
            paths.filter(|path| !path.starts_with("linux-vdso")),
        ))
    } else {
        Start::Fails
    };

    let checked = output(
        project
            .command(env!("CARGO_BIN_EXE_cudald"))
            .args(["check", "--json", program]),
    );
    let report = serde_json::from_slice::<Value>(&checked.stdout).unwrap()["files"][0].take();
    let dependencies = report["dependencies"].as_array().unwrap();
    let first_loads = dependencies
        .iter()
        .filter(|one| one["found_by"] != "already loaded");
    let model = match checked.status.code() {
        Some(0) => Start::Loads(own_files(
            project,
            first_loads.filter_map(|one| one["path"].as_str()),
        )),
        status => status
            .filter(|&status| status == 1)
            .map(|_| Start::Fails)
            .unwrap(),
    };
    let complaint = String::from_utf8_lossy(&started.stderr);
    let context =
        format!("{program}, LD_LIBRARY_PATH={library_path}\nld.so: {complaint}\n{report:#}");
    assert_eq!(model, real, "{context}");
    if let Some((name, _)) = complaint.split_once(": cannot open shared object file") {
        let lost = dependencies
            .iter()
            .find(|one| one["path"].is_null())
            .and_then(|one| one["name"].as_str());
        assert!(
            lost.is_some_and(|lost| name.ends_with(lost.rsplit('/').next().unwrap())),
            "{context}"
        );
    }
    real
}
