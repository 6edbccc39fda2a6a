//! The build script. It gives `cudald --version` the commit that a release build is made from.

use std::path::Path;
use std::process::Command;

fn git(arguments: &[&str]) -> Option<String> {
    let output = Command::new("git").args(arguments).output().ok()?;
    let answer = String::from_utf8(output.stdout).ok()?;
    output.status.success().then(|| answer.trim().to_owned())
}

/// Returns `None` for sources that are not a git checkout, even if they lie inside another one.
fn commit() -> Option<String> {
    if !Path::new(".git").exists() {
        return None;
    }
    for name in ["HEAD", "logs/HEAD"] {
        let path = git(&["rev-parse", "--git-path", name])?;
        if Path::new(&path).exists() {
            println!("cargo::rerun-if-changed={path}");
        }
    }
    git(&["rev-parse", "--short=10", "HEAD"])
}

fn main() {
    println!("cargo::rerun-if-changed=packaging/version.rs");
    // A debug build names no commit, because every commit would then compile it again.
    let origin = match std::env::var("PROFILE").as_deref() {
        Ok("release") => commit().unwrap_or("unknown commit".into()),
        _ => "debug build".into(),
    };
    let version = env!("CARGO_PKG_VERSION");
    println!("cargo::rustc-env=VERSION_AND_COMMIT={version} ({origin})");
}
