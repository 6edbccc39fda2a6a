//! Records the steps of a build that fail, so that its summary can end with a cause and a help line.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;
use std::time::SystemTime;

use super::assumed_gpu;
use crate::config::Settings;
use crate::diagnostic::build_log::{self, Record, Topic};
use crate::diagnostic::{Finding, Kind};
use crate::exec::Outcome;
use crate::inspect::messages::{build_tools, first_error, without_colours};
use crate::text::{file_name, shown};
use crate::verify::failed_build::{self, Failure};
use crate::verify::failed_command;

const OWN_MESSAGES: &str = "its own last messages, above, say more; the project's instructions may \
                            name a variable or a tool that it needs";

pub fn record(finding: &Finding) {
    build_log::record(Topic::Failure, &finding.for_summary());
}

/// Returns the line of a compiler's or a linker's messages that says most about its failure.
pub fn error_of(outcome: &Outcome) -> String {
    let printed = without_colours(&outcome.stderr);
    if let Some(libc::SIGKILL | libc::SIGXCPU) = outcome.status.signal() {
        return "Killed".into();
    }
    let kill = build_tools::line_about_kill(&printed).map(String::from);
    kill.or_else(|| first_error(printed.as_bytes()))
        .unwrap_or_default()
}

/// Records a compile or a link. If a finding explains the failure, the help line comes from there.
pub fn record_line(failure: &Failure, is_explained: bool) {
    let unknown = "cudald does not know the cause; correct that place, or give every line an option \
                   with CUDALD_FLAGS; CUDALD_VERBOSE=1 shows the commands";
    if is_explained {
        build_log::record(Topic::Explained, &failure.message());
    } else {
        record(&failure.finding(unknown));
    }
}

/// Records an error of cudald's own, whose message may end with a help line.
pub fn record_refusal(message: &str) {
    let mut lines = message.lines();
    let first = lines.next().unwrap_or_default();
    let help = lines.find_map(|line| line.trim().strip_prefix("help: "));
    let kind = match first.starts_with("no CUDA toolkit") {
        true => Kind::MissingToolkit,
        false => Kind::FailedStep,
    };
    let help =
        help.unwrap_or("correct that line of the build; CUDALD_VERBOSE=1 shows the commands");
    record(&Finding::error(kind, format!("a compiler line failed: {first}")).help(help));
}

/// Returns whether the command has failed. A user's interrupt is no failure, and neither is the
/// status 1 by which `make -q` answers.
pub fn has_failed(program: &OsStr, status: ExitStatus) -> bool {
    let is_make = matches!(file_name(Path::new(program)), b"make" | b"gmake");
    let is_answer = is_make && status.code() == Some(1);
    let is_interrupted = matches!(
        status.signal(),
        Some(libc::SIGINT | libc::SIGTERM | libc::SIGHUP | libc::SIGPIPE)
    );
    !status.success() && !is_answer && !is_interrupted
}

/// Returns the cause that only the end of a failed build shows. `start` is when the build began.
pub fn at_end(
    records: &[Record],
    words: &[OsString],
    status: ExitStatus,
    start: SystemTime,
) -> Option<Finding> {
    let program = &words[0];
    let settings = &Settings::load(&[]).unwrap_or_default();
    let texts = |topic| {
        Vec::from_iter(
            records
                .iter()
                .filter(|it| it.topic == topic)
                .map(|it| it.text.as_str()),
        )
    };
    let failure = |step: String, error| Failure {
        step,
        error,
        line: None,
        folder: ".".as_ref(),
        settings,
    };
    let log = config_log_since(start);
    let whole = format!("{} ({status})", shown(program));
    let finding = if let Some(error) = build_tools::autoconf_error(&log) {
        let help = "config.log has the last test and its messages; install what that test misses";
        Some(failure("the configure script".into(), error).finding(help))
    } else if records.iter().any(|it| it.topic.is_about_failure()) {
        None
    } else if let Some(error) = build_tools::make_error(&texts(Topic::MakeError)) {
        Some(failure("a step of make".into(), error).finding(OWN_MESSAGES))
    } else if let findings @ [_, ..] = &failed_command::causes(words, status, settings)[..] {
        crate::diagnostic::print_findings(findings);
        return None;
    } else {
        let error = if status.signal() == Some(libc::SIGKILL) {
            "Killed"
        } else {
            ""
        };
        let next_step = failed_command::if_isolated(words, settings).unwrap_or_else(|| {
            "if a library does not load, `cudald why COMMAND` finds the cause".into()
        });
        let help = format!("{OWN_MESSAGES}; {next_step}");
        Some(failure(whole.clone(), error).finding(&help))
    };

    // The interposer's evidence only suggests a cause, so it never replaces a known one.
    let is_vague = |it: &&Finding| matches!(it.kind, Kind::FailedStep | Kind::MissingDependency);
    let vague = finding
        .as_ref()
        .filter(is_vague)
        .map(|it| it.message.clone());
    let label = format!("[{}]", Kind::MissingToolkit.name());
    let has_lost_toolkit =
        texts(Topic::Failure).iter().any(|it| it.contains(&label)) && !super::lacks_a_toolkit();
    let sought = texts(Topic::Sought);
    if !texts(Topic::ClearedEnvironment).is_empty() && (vague.is_some() || has_lost_toolkit) {
        return Some(cleared_environment(
            vague.unwrap_or(format!("{whole} failed")),
        ));
    }
    let suggested = vague.and_then(|message| {
        let toolkit = sought
            .contains(&"nvcc")
            .then(|| failed_build::no_toolkit(message.clone(), settings));
        toolkit.flatten().or_else(|| {
            sought
                .contains(&"nvidia-smi")
                .then(|| unknown_gpu(message, settings))?
        })
    });
    suggested.or(finding)
}

fn config_log_since(start: SystemTime) -> String {
    let is_new = fs::metadata("config.log")
        .and_then(|it| it.modified())
        .is_ok_and(|it| it >= start);
    let log = is_new.then(|| fs::read("config.log").ok()).flatten();
    String::from_utf8_lossy(&log.unwrap_or_default()).into()
}

fn cleared_environment(message: String) -> Finding {
    let message = format!(
        "{message}; the build has cleared the environment of its commands, so they find neither \
         cudald nor the toolkit"
    );
    Finding::error(Kind::ClearedEnvironment, message).help(
        "have the build pass its environment on, or at least PATH and CUDA_HOME; in SCons, write \
         `Environment(ENV=os.environ)`, and in a script, leave out `env -i`",
    )
}

fn unknown_gpu(message: String, settings: &Settings) -> Option<Finding> {
    let message =
        format!("{message}; the build has looked for nvidia-smi, and this machine has no GPU");
    let finding = Finding::error(Kind::UnknownGpu, message).help(failed_build::NAME_THE_GPU);
    (settings.arch_options.is_empty() && !assumed_gpu::has_real_gpu()).then_some(finding)
}
