use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use proptest::prelude::*;

use super::dependencies::Dependencies;
use super::nvcc_options::{Purpose, Translation};
use super::{architectures, host_compile, library_order};
use crate::args::{self, Dialect, Invocation};
use crate::config::Switch;
use crate::gpu_arch::Arch;
use crate::testing::{awkward_word, line, nvcc_line, seeded, text, toolkit_roots};
use crate::text::joined;

fn for_nvcc(words: &str) -> String {
    text(&Translation::of(&line(words), Purpose::Compile, Switch(true), 20).words)
}

#[test]
fn gcc_options_are_translated_for_nvcc() {
    for (words, wanted) in [
        (
            "-Os -Wall -Iinc -lm -Wl,-z,now -shared",
            "-Xcompiler -Os -Xcompiler -Wall -Iinc",
        ),
        (
            "-fsanitize=address,undefined -DA=1,2",
            r"-Xcompiler -fsanitize=address\,undefined -DA=1\,2",
        ),
        (
            "-pedantic -flto=auto -std=c99 -Werror=strict-prototypes -lineinfo",
            "-lineinfo",
        ),
        ("-std=gnu++11 -std=c++1z", "-std=c++17"),
        ("-std=gnu++17", "-std=c++17 -Xcompiler=-std=gnu++17"),
        ("-Ia -Ib,c", r"-Xcompiler -Ia -Xcompiler -Ib\,c"),
        ("-Xcompiler -fPIC,-flto -deviceemu", "-Xcompiler -fPIC"),
    ] {
        assert_eq!(for_nvcc(words), wanted);
    }
}

#[test]
fn dependency_options_are_translated_for_nvcc() {
    let options = |words| text(&Dependencies::of(&line(words)).options());
    assert_eq!(
        options("-MMD -MFx.d -MT a -MQ $b -MP"),
        "-MMD -MF x.d -MT a $$b -MP"
    );
    assert_eq!(options("-Wp,-MD,x.d"), "-MD -MF x.d");
    assert_eq!(
        options("--generate-dependencies-with-compile --dependency-output=y"),
        "-MD -MF y"
    );
    assert_eq!(options("-Xcompiler -MMD"), "");
}

#[test]
fn retired_architectures_become_the_oldest_with_its_ptx() {
    let replaced = |words| {
        let targets = args::architectures::requested(&line(words))?;
        architectures::without_retired(&targets, Arch::portable(75)).map(|replacement| {
            text(&architectures::options_for(
                &replacement.targets,
                &line(words),
            ))
        })
    };
    for words in [
        "-arch sm_13",
        "-arch=compute_20 -code=sm_20,sm_21",
        "-gencode arch=compute_30,code=sm_30 -gencode arch=compute_50,code=[sm_50,compute_50]",
    ] {
        assert_eq!(replaced(words).unwrap(), "-arch=sm_75", "{words}");
    }
    assert_eq!(
        replaced("-gencode arch=compute_35,code=sm_35 -gencode=arch=compute_90a,code=\"sm_90a\"")
            .unwrap(),
        "-gencode=arch=compute_75,code=sm_75 -gencode=arch=compute_75,code=compute_75 \
         -gencode=arch=compute_90a,code=sm_90a"
    );
    assert_eq!(
        [
            replaced("-arch=sm_80"),
            replaced("-arch=native"),
            replaced("-c")
        ],
        [None, None, None]
    );
}

#[test]
fn moved_libraries_take_their_state_along() {
    let moved =
        |words| library_order::with_libraries_moved(&line(words).args).map(|words| text(&words));
    assert_eq!(moved("-la m.o -lb -o x").unwrap(), "m.o -la -lb -o x");
    assert_eq!(
        moved("-Wl,-Bstatic,-la,-Bdynamic -lb m.o").unwrap(),
        "-Wl,-Bstatic -Wl,-Bdynamic m.o -Wl,--push-state,-Bstatic -la -Wl,--pop-state -lb"
    );
    assert_eq!(moved("m.o -la"), None);
}

#[test]
fn standing_in_for_nvcc_links_one_group_in_its_order() {
    let args = host_compile::link_args(
        &nvcc_line("-lfoo -Xlinker -Bstatic m.o -Xcompiler -pthread a.o -o x"),
        &[],
    );
    let words: Vec<_> = args.into_iter().flat_map(|arg| arg.words).collect();
    assert_eq!(
        text(&words),
        "-pthread -o x -Wl,--start-group m.o a.o -Xlinker -Bstatic -lfoo -Wl,--end-group"
    );
}

/// Returns the arguments that the real nvcc passes to a host compiler that records them.
fn reaching_the_host(nvcc: &std::path::Path, words: Vec<OsString>) -> Vec<Vec<u8>> {
    let folder = tempfile::tempdir().unwrap();
    let recorder = folder.path().join("gcc");
    // A child of another thread could still hold this process's own handle on the script open.
    let script = "#!/bin/sh\ncase \"$*\" in *empty.cu*) printf '%s\\0' \"$@\" >recorded ;; *) \
        exec gcc \"$@\" ;; esac\n";
    assert!(
        Command::new("sh")
            .args(["-c", "printf %s \"$1\" >gcc; : >empty.cu", "sh", script])
            .current_dir(&folder)
            .status()
            .unwrap()
            .success()
    );
    std::fs::set_permissions(&recorder, std::fs::Permissions::from_mode(0o755)).unwrap();
    let translated = Translation::of(
        &Invocation::parse(words, Dialect::Gcc).unwrap(),
        Purpose::Compile,
        Switch(true),
        20,
    )
    .words;
    let output = Command::new(nvcc)
        .arg("-ccbin")
        .arg(recorder)
        .args(translated)
        .args(["-E", "empty.cu"])
        .current_dir(&folder)
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    std::fs::read(folder.path().join("recorded"))
        .unwrap()
        .split(|&byte| byte == 0)
        .map(Vec::from)
        .collect()
}

proptest! {
    #![proptest_config(seeded(25))]
    #[test]
    fn with_toolkit_any_argument_survives_the_way_to_nvccs_host_compiler(values in prop::collection::vec(awkward_word(), 4)) {
        let with = |prefix: &str| values.iter().map(|value| joined(prefix, value)).collect::<Vec<_>>();
        for root in toolkit_roots() {
            let reached = reaching_the_host(&root.join("bin/nvcc"), [with("-DM="), with("-Idir"), with("-fdebug-prefix-map=a=")].concat());
            // nvcc drops blanks at the end of a macro, as the preprocessor would.
            for word in with("M=") {
                prop_assert!(reached.iter().any(|seen| seen.trim_ascii_end() == word.as_bytes().trim_ascii_end()), "{word:?} is missing");
            }
            for word in [with("-Idir"), with("-fdebug-prefix-map=a=")].concat() {
                prop_assert!(reached.iter().any(|seen| seen == word.as_bytes()), "{word:?} is missing");
            }
        }
    }
}
