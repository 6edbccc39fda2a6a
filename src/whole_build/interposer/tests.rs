use std::process::Command;

use super::*;
use crate::host::name::{CompilerName, USUAL, is_triplet};

const WARNINGS: &str = "-std=gnu99 -O2 -Wall -Wextra -Wshadow -Wformat=2 -Werror";

/// Runs lines of bash in a folder with `library.c`, which holds the library's source followed by
/// `more`.
fn sh(more: &str, script: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("library.c"), source() + more).unwrap();
    let mut bash = Command::new("bash");
    bash.args(["-ec", script]).current_dir(&folder);
    let output = bash.env("WARNINGS", WARNINGS).output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && said.is_empty(), "{said}");
    String::from_utf8_lossy(&output.stdout).into()
}

#[test]
fn it_reads_the_names_of_compilers_as_cudald_does() {
    let targets = ["", "x", "gen-", "-", "arm-none-eabi-", "x86_64-gcc-"];
    let drivers = USUAL.iter().chain(&["mpicc", "icx", "ld", ""]);
    let versions = ["", "44", "-4.8", "-", ".1", "-ar", "1plus", "++"];
    let mut names = Vec::new();
    for (driver, target) in drivers.flat_map(|it| targets.map(|target| (it, target))) {
        names.extend(versions.map(|version| format!("/bin/{target}{driver}{version}")));
    }
    let main = "int main(int count, char **names) { \
        while (--count) if (is_compiler(*++names)) puts(*names); }";
    let script = format!("gcc -w library.c -ldl && ./a.out {}", names.join(" "));
    let is_certain = |it: CompilerName| {
        USUAL.contains(&it.driver) && (it.target.is_empty() || is_triplet(it.target))
    };
    names.retain(|name| CompilerName::of(Path::new(name)).is_some_and(is_certain));
    assert!(names.len() > 50);
    assert_eq!(Vec::from_iter(sh(main, &script).lines()), names);
}

/// The sanitizers run in the system's tools, which get paths of every length.
#[test]
fn compilers_and_sanitizers_find_no_fault() {
    let script = r#"
        mkdir -p view/{share,shims,include}; ln -s /bin/echo view/shims/cudald; touch log
        echo found >view/include/cuda.h
        gcc $WARNINGS -fsanitize=address,undefined -fno-sanitize-recover=all -shared -fPIC \
            library.c -ldl -o view/share/library.so
        if command -v clang >/dev/null; then clang $WARNINGS -fsyntax-only library.c; fi
        long=$(printf '/%0199d' $(seq 20))/$(printf %094d 1)
        cat >recipe <<'END'
            cat /no/kit/include/cuda.h; realpath /no/kit/include; test -d $1
            for path in $1/include $1$1 ./ $1/gcc-4 $1$1/cc; do
                { ls "$path"; "$path"; ln -sfn "$path" link; cp log "$path.pc"; } >out 2>&1 || true
            done
            PATH=:$1$1:$PATH /usr/bin/env /no/bin/g++44 -c a.c
END
        ASAN_OPTIONS=detect_leaks=0:log_path=$PWD/report UBSAN_OPTIONS=log_path=$PWD/report \
            _CUDALD_LOG=$PWD/log _CUDALD_PATHS=/no/kit:$PWD/view:$long:$PWD/view \
            LD_PRELOAD=$(gcc -print-file-name=libasan.so):$PWD/view/share/library.so \
            sh -e recipe $long
        find . -name 'report*' -exec cat {} + >&2
        tr '\0' '\n' <log | grep ^t | awk '{ print length }' | sort -un"#;
    let wanted = "found\n/no/kit/include\n/no/bin/g++44 -c a.c\n8\n4095\n";
    assert_eq!(sh("", script), wanted);
}
