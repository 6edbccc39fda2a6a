//! Everything that a release offered keeps working. The files here are the first release's. Those in `second` and
//! `third` belong to the next two, and none of them ever changes.

mod second;
mod stored;
mod third;

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::Project;

const SETTINGS: [&str; 3] = [
    include_str!("cudald.toml"),
    include_str!("second/cudald.toml"),
    include_str!("third/cudald.toml"),
];
const FINDINGS: [&str; 3] = [
    include_str!("findings.txt"),
    include_str!("second/findings.txt"),
    include_str!("third/findings.txt"),
];
const COMPILE: &str = "cudald --cudald-dry-run -c main.c";

#[test]
fn every_setting_works_in_a_file_as_a_variable_and_as_an_option() {
    let p = Project::new(None);
    for line in BTreeSet::from_iter(SETTINGS.into_iter().flat_map(str::lines)) {
        let (key, value) = line.split_once(" = ").unwrap();
        let value = value.trim_matches(['"', '[', ']']);
        let variable = format!("CUDALD_{}", key.to_uppercase().replace('-', "_"));
        p.sh(&format!(
            "{variable}='{value}' cudald -c main.c; cudald --cudald-{key}='{value}' -c main.c"
        ))
        .is_silent();
        // A name that is merely ignored would pass that too.
        if !value.is_empty() {
            p.try_sh(&format!("{variable}=nonsense {COMPILE}"))
                .exits(1)
                .says(&variable);
        }
    }
    for file in SETTINGS {
        p.write("cudald.toml", file).sh(COMPILE).is_silent();
    }
}

#[test]
fn every_finding_can_be_allowed_by_its_name() {
    let names: Vec<_> = FINDINGS.into_iter().flat_map(str::lines).collect();
    Project::new(None)
        .sh(&format!("CUDALD_ALLOW={} {COMPILE}", names.join(",")))
        .is_silent();
}

#[test]
fn every_command_has_its_flags() {
    let p = Project::with_pip();
    p.sh("cudald check --help")
        .says("--host")
        .says("--gpu")
        .says("--driver")
        .says("--sysroot")
        .says("--json");
    p.sh("cudald toolkit install --help").says("--libraries");
    p.sh("cudald doctor --help; cudald toolkit list; cudald env; cudald cmake-file; cudald run true; cudald completions bash; cudald man; cudald help");
    p.try_sh("cudald check --nonsense").exits(2);
    p.try_sh("cudald check missing").exits(2);
}

/// New fields may come, and `*` stands for any text.
#[track_caller]
fn assert_keeps(released: &Value, now: &Value, place: &str) {
    match released {
        Value::Object(fields) => {
            for (name, value) in fields {
                let present = now
                    .get(name)
                    .unwrap_or_else(|| panic!("{place}.{name} is gone"));
                assert_keeps(value, present, &format!("{place}.{name}"));
            }
        }
        Value::Array(items) if !items.is_empty() => {
            for (index, item) in items.iter().enumerate() {
                assert_keeps(item, &now[index], &format!("{place}[{index}]"));
            }
        }
        Value::String(text) if text == "*" => assert!(now.is_string(), "{place} is {now}"),
        _ => assert_eq!(released, now, "{place}"),
    }
}

#[test]
fn the_json_report_keeps_its_fields_and_their_values() {
    let p = Project::with_pip();
    p.objects("whole").sh(
        "echo 'int near(void) { return 0; }' | gcc -shared -nostdlib -x c - -o libnear.so
        gcc -shared -nostdlib whole.o -Wl,--no-as-needed -L. -lnear -Wl,-rpath,'$ORIGIN' -o lib.so",
    );
    let run = p.try_sh("cudald check --json lib.so --gpu sm_80,sm_75 --driver 13.0");
    run.exits(1);
    let released = serde_json::from_str(include_str!("report.json")).unwrap();
    assert_keeps(
        &released,
        &serde_json::from_str(&run.stdout).unwrap(),
        "report",
    );
}
