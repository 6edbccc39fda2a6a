use std::collections::BTreeSet;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;
use std::process::Command;

use bstr::ByteSlice;
use proptest::prelude::*;

use super::linker::{LinkLine, Name};
use super::nvcc::{Effect, Takes};
use super::*;
use crate::testing::{line, nvcc_line, text, toolkit_roots};

fn role(words: &str) -> Role {
    line(words).args[0].role
}

#[test]
fn with_toolkit_every_option_in_nvccs_help_is_known_with_its_arity() {
    for root in toolkit_roots() {
        let help = Command::new(root.join("bin/nvcc"))
            .arg("--help")
            .output()
            .unwrap()
            .stdout;
        let help = String::from_utf8(help).unwrap();
        let vocabulary = Vocabulary::from_help(&help);
        let options: Vec<_> = help.lines().filter(|line| line.starts_with("--")).collect();
        assert!(options.len() > 100);
        for option in options {
            let (long, short) = option
                .split_once(" (-")
                .map_or((option, None), |(long, short)| {
                    (long, short.split(')').next())
                });
            let mut long = long.split_whitespace();
            let name = long.next().unwrap();
            // The help text leaves out some values, so nvcc itself is asked too.
            let alone = Command::new(root.join("bin/nvcc"))
                .arg(name)
                .output()
                .unwrap()
                .stderr;
            let has_value = long.next().is_some_and(|word| word != name)
                || alone.contains_str("argument expected");
            for name in [
                Some(name.to_owned()),
                short.map(|short| format!("-{short}")),
            ]
            .into_iter()
            .flatten()
            {
                let value = [("Werror", "reorder"), ("std", "c++17")]
                    .iter()
                    .find(|(end, _)| name.ends_with(end))
                    .map_or("1", |(_, value)| value);
                let read = nvcc::read(
                    &[name.as_str().into(), value.into()],
                    Dialect::Nvcc,
                    &vocabulary,
                );
                assert_eq!(
                    read.map(|read| read.arg.words.len()),
                    Some(1 + usize::from(has_value)),
                    "{option}"
                );
            }
        }
    }
}

#[test]
fn no_long_name_is_in_nvccs_table_twice() {
    let mut seen = BTreeSet::new();
    let mut names = nvcc::OPTIONS
        .iter()
        .flat_map(|(_, _, names): &(Role, Takes, _)| names.iter().map(|(long, _)| long));
    assert_eq!(names.find(|name| !seen.insert(*name)), None);
}

#[test]
fn all_spellings_of_a_value_agree() {
    for words in [
        "-o x",
        "-ox",
        "--output x",
        "--output=x",
        "--output-file x",
        "--output-file=x",
    ] {
        assert_eq!(line(words).output_or("default"), Path::new("x"), "{words}");
    }
    for words in [
        "-arch sm_80",
        "-arch=sm_80",
        "--gpu-architecture sm_80",
        "--gpu-architecture=sm_80",
    ] {
        assert_eq!(
            line(words).nvcc_value(Effect::Architecture).unwrap(),
            "sm_80",
            "{words}"
        );
    }
    assert_eq!(line("-o=x").output_or(""), Path::new("=x"));
    assert_eq!(nvcc_line("-o=x").output_or(""), Path::new("x"));
}

#[test]
fn an_exact_nvcc_name_beats_a_gcc_prefix() {
    assert_eq!(role("-lib"), Role::Mode(Mode::Archive));
    assert_eq!(role("-dc"), Role::Mode(Mode::Compile));
    for words in [
        "-lineinfo",
        "-use_fast_math",
        "-ewp",
        "-objtemp",
        "-expt-relaxed-constexpr",
        "-Werror all-warnings",
    ] {
        assert_eq!(role(words), Role::Nvcc(Effect::Passed), "{words}");
    }
    assert_eq!(
        [role("-libverbs"), role("-ldl"), role("-e main")],
        [Role::Library, Role::Library, Role::Linker]
    );
}

#[test]
fn shared_spellings_are_gccs_unless_cudald_is_nvcc() {
    for words in [
        "-Werror a.c",
        "-Werror=reorder a.c",
        "-O a.c",
        "-t a.c",
        "-time a.c",
        "-G 0 a.c",
        "-L. -ldir a.c",
        "-Xarch_sm_80 -c a.c",
        "-Xoffload-linker-nvptx64 b.c a.c",
        "-dependency-file b.c --dumpbase-ext .c a.c",
        "--sanitize=address a.c",
        "-DA=1,2 a.c",
        "-Xlinker a,b a.c",
    ] {
        let line = line(words);
        assert_eq!(
            (text(&line.host_words()), line.sources().len()),
            (words.to_owned(), 1)
        );
    }
    assert_eq!(
        text(&nvcc_line("-O 2 -DA=1,B -Xlinker a,b -lx,y").host_words()),
        "-O2 -DA=1 -DB -Xlinker a -Xlinker b -lx -ly"
    );
    assert_eq!(nvcc_line("-ldir bitcode a.cu").inputs().count(), 1);
}

#[test]
fn compiler_options_are_cut_as_nvcc_and_its_shell_cut_them() {
    let words = [
        "-Xcompiler",
        "-fPIC,-Wall",
        "--compiler-options",
        "'-O2' -DX",
        r"-Xcompiler=-Wl\,-z\,now",
        "-Xcompiler",
        "-isystem",
        "-Xcompiler",
        "dir",
    ];
    let line = Invocation::parse(words.map(OsString::from).into(), Dialect::Gcc).unwrap();
    assert_eq!(
        text(&line.host_words()),
        "-fPIC -Wall -O2 -DX -Wl,-z,now -isystem dir"
    );
    assert_eq!(line.inputs().count(), 0);
}

#[test]
fn the_earliest_mode_wins() {
    for (words, mode) in [
        ("a.c", Mode::Link),
        ("-c -E", Mode::Preprocess),
        ("-c -dlink", Mode::Compile),
        ("-shared -dlink", Mode::DeviceLink),
        ("-Xcompiler -c", Mode::Link),
    ] {
        assert_eq!(line(words).mode, mode, "{words}");
    }
}

#[test]
fn languages_follow_each_compilers_rule() {
    let languages = |line: Invocation| {
        line.sources()
            .iter()
            .map(|source| source.language)
            .collect::<Vec<_>>()
    };
    assert_eq!(
        languages(line("a.c -x c++ b.c -x none c.cu d.o")),
        [Language::C, Language::Cxx, Language::Cuda]
    );
    assert_eq!(languages(line("a.cpp b.o -x cu")), [Language::Cuda]);
    assert_eq!(
        languages(nvcc_line("a.cu -x c++ b.c")),
        [Language::Cxx, Language::Cxx]
    );
}

#[test]
fn unknown_options_and_odd_bytes_are_kept() {
    let words = vec![
        "-fnew-thing".into(),
        OsString::from_vec(b"-I\xff".to_vec()),
        OsString::from_vec(b"\xfe.c".to_vec()),
    ];
    let line = Invocation::parse(
        [words.clone(), vec!["--cudald-verbose".into(), "-G".into()]].concat(),
        Dialect::Gcc,
    )
    .unwrap();
    assert_eq!(line.host_words(), words);
}

#[test]
fn probes_are_recognised() {
    assert!(line("-o conftest conftest.c").is_probe(Path::new("/p")));
    assert!(line("a.o -o cmTC_1").is_probe(Path::new("/b/CMakeFiles/CMakeScratch/TryCompile-x")));
    assert!(line("/b/meson-private/tmp/t.c").is_probe(Path::new("/b")));
    assert!(!line("test.c -o contest").is_probe(Path::new("/p/CMakeFiles")));
}

#[test]
fn libraries_carry_their_linker_state() {
    let words = "-Wl,-Bstatic,-la -Wl,--push-state,-Bdynamic,--whole-archive -Xlinker -l -Xlinker \
        b -Wl,--pop-state,--library=c -Wl,-soname -Wl,x.so -Wl,-rpath /r d.o";
    let link = LinkLine::read(&line(words).args);
    let found: Vec<_> = link
        .requests
        .iter()
        .map(|request| {
            (
                request.name.clone(),
                request.state.linkage == linker::Linkage::Static,
                request.state.whole_archive,
            )
        })
        .collect();
    let library = |name: &str| Name::Library(name.into());
    assert_eq!(
        found,
        [
            (library("a"), true, false),
            (library("b"), false, true),
            (library("c"), true, false),
            (Name::Path("d.o".into()), true, false)
        ]
    );
    assert_eq!(link.run_paths[0].0, "/r");
}

#[test]
fn response_files_nest_and_end() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: String| std::fs::write(folder.path().join(name), text).unwrap();
    let parse = |words: String| {
        Invocation::parse(words.split(' ').map(OsString::from).collect(), Dialect::Gcc)
    };
    let at = folder.path().display();
    write(
        "outer",
        format!("-c\r\n@{at}/inner -optf {at}/nvcc @{at}/missing"),
    );
    write("inner", "'a b.c'".into());
    write("nvcc", r#"-I"x y" -DQ='z'"#.into());
    let line = parse(format!("@{at}/outer -G")).unwrap();
    assert_eq!(
        line.host_words(),
        ["-c", "a b.c", "-Ix y", "-DQ='z'", &format!("@{at}/missing")]
    );

    write("loop", format!("@{at}/loop @{at}/loop"));
    write("nvcc-loop", format!("-optf {at}/nvcc-loop"));
    for words in [format!("@{at}/loop"), format!("-optf {at}/nvcc-loop")] {
        assert!(
            parse(words)
                .unwrap_err()
                .to_string()
                .contains("does it include itself?")
        );
    }
    assert!(
        parse(format!("-optf {at}/missing"))
            .unwrap_err()
            .to_string()
            .contains("missing")
    );
}

proptest! {
    #![proptest_config(crate::testing::seeded(150))]
    /// gcc hands the words of `-wrapper` lines on as they are, which shows how it cut the file.
    #[test]
    fn response_files_are_read_as_gcc_reads_them(pieces in prop::collection::vec(r#"[ab#'"\\ \t\r\n$]{0,6}"#, 1..5)) {
        let contents: String = pieces.iter().map(|piece| format!("-DM{piece} ")).collect();
        let ours = response::split(contents.as_bytes(), Dialect::Gcc);
        // Words that are not options would be taken for files.
        prop_assume!(ours.iter().all(|word| word.as_bytes().starts_with(b"-DM")));
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, contents).unwrap();
        let mut gcc = Command::new("gcc");
        let printed = gcc.args(["-E", "-xc", "/dev/null", "-wrapper", "printf,%s\\0"]).arg(crate::text::joined("@", file.path())).output().unwrap().stdout;
        let printed: Vec<_> = printed.split(|&byte| byte == 0).collect();
        let theirs: Vec<_> = printed.windows(2).filter(|pair| pair[0] == b"-D").map(|pair| crate::text::joined("-D", crate::text::os(pair[1]))).collect();
        prop_assert_eq!(ours, theirs);
    }
}
