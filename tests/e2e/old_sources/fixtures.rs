//! Builds the fixture of each mend in src/mend/rules. Its opening comment says how:
//!
//! - `As:` the extensions that it is compiled under
//! - `Mended:` what the note must say, or `silently`
//! - `Written for:` the setting `written-for`, for a lenient mend
//! - `With:` options, `Libraries:` those of the link, `Needs:` older Thrust, protobuf or a header of the toolkit
//! - `Compiler:` `gcc 14` or `gcc 15`, in place of the system's
//! - `Toolkits:` `each`, `12`, `newest` or `libraries`, in place of CUDA 13.0

use std::fs;
use std::path::Path;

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
        "newest" => vec![Toolkit::newest()],
        "libraries" => vec![Toolkit::with_libraries()],
        "12" => Vec::from_iter(Toolkit::conda()),
        _ => vec![Toolkit::pip()],
    };
    assert!(
        !field("As:").is_empty() && !field("Mended:").is_empty(),
        "{}",
        folder.display()
    );
    let compiler = match field("Compiler:").strip_prefix("gcc ") {
        Some(version) => crate::support::newer_gcc(version.parse().unwrap()),
        None => Some(String::new()),
    };
    let Some(compiler) = compiler else { return };
    for toolkit in toolkits {
        let p = match field("Needs:") {
            // tests/torch builds it.
            "torch" => continue,
            "protobuf" if !crate::support::has_system_header(PROTOBUF) => continue,
            "protobuf" => Project::new(Some(toolkit)),
            "older Thrust" => Project::new(Some(toolkit)).with_old_thrusts(),
            header if crate::support::has_header(&toolkit, header) => Project::new(Some(toolkit)),
            _ => continue,
        };
        p.sh(&format!(
            "cp -r '{}'/* '{RULES}'/check.h .; rm -f cuda*.h cublas*.h",
            folder.display()
        ));
        for extension in field("As:").split(' ') {
            let options = field("With:");
            let compiled = p.write(format!("source.{extension}"), &text).sh(&format!(
                "CUDALD_WRITTEN_FOR={} cudald {compiler} {options} -c source.{extension}",
                field("Written for:")
            ));
            match field("Mended:") {
                "silently" => compiled.has_no_message(),
                note => compiled
                    .says_once(NOTE)
                    .says(note)
                    .never_says("cudald: warning"),
            };
            p.sh(&format!(
                "cudald main.c source.o {} -o app",
                field("Libraries:")
            ));
            p.computes("app");
        }
    }
}

/// Makes one test for each folder, so that `tests/run fixtures::NAME` builds one fixture alone.
macro_rules! fixtures {
    ($($group:ident: $($name:ident)*;)*) => {
        const LISTED: &[&str] = &[$($(concat!(stringify!($group), "/", stringify!($name)),)*)*];
        $($(
            #[test]
            fn $name() {
                build(&Path::new(RULES).join(stringify!($group)).join(stringify!($name)));
            }
        )*)*
    };
}

fixtures! {
    kernels:
        device_functions
        device_kernels
        half_bits
        kernels_in_cxx
        new_glibc
        own_overloads
        template_kernels
        ;
    language:
        missing_includes
        missing_return
        narrowing
        new_warnings
        newer_dialect
        object_lifetime
        special_functions
        old_c
        old_syntax
        older_dialect
        own_libc_names
        permissive
        plain_inline
        ;
    libraries:
        both_cublas
        cudnn
        cusparse
        npp
        old_nvtx
        old_protobuf
        old_torch
        own_functions
        sample_kits
        ;
    machine:
        windows_includes
        ;
    runtime:
        device_properties
        old_parameters
        reference_definitions
        references
        removed_functions
        removed_headers
        renamed
        string_symbols
        ;
    thrust:
        hidden_macros
        older_thrust
        own_cub
        thrust_in_cxx
        thrust_stand_ins
        using_thrust
        ;
    warps:
        architecture
        lockstep
        sync_forms
        volatile_sums
        ;
}

#[test]
fn every_fixture_is_listed() {
    let entries = walkdir::WalkDir::new(RULES).min_depth(3).max_depth(3);
    for path in entries.into_iter().map(|entry| entry.unwrap().into_path()) {
        let folder = path.parent().unwrap().strip_prefix(RULES).unwrap();
        let is_listed = LISTED.contains(&folder.to_str().unwrap());
        assert!(
            is_listed || path.file_stem().unwrap() != "fixture",
            "add {folder:?} to `fixtures!`"
        );
    }
}
