//! Random link lines: whenever gcc's link resolves everything, cudald's means the same.

use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};

use crate::support::Project;

/// Each defines and uses some of f, g and h. Every call and constructor prints which file it is in.
const UNITS: [(&str, &str, &str); 6] = [
    ("a", "f", "g"),
    ("b", "g", ""),
    ("j", "f g", "h"),
    ("d", "h", ""),
    ("e", "~f rand", ""),
    ("k", "h", ""),
];

fn build_inputs(p: &Project) {
    for (name, defines, uses) in UNITS {
        let calls: String = uses
            .split_whitespace()
            .map(|used| format!("int {used}(void); {used}();"))
            .collect();
        let function = |spec: &str| {
            let (weak, function) = spec
                .strip_prefix('~')
                .map_or(("", spec), |function| ("__attribute__((weak))", function));
            format!(
                "{weak} int {function}(void) {{ puts(\"{function} of {name}\"); {calls} return 0; \
                 }}\n"
            )
        };
        let start = format!(
            "int puts(const char *);\n__attribute__((constructor)) static void start(void) {{ \
             puts(\"start {name}\"); }}\n"
        );
        p.write(
            format!("{name}.c"),
            defines
                .split(' ')
                .map(function)
                .fold(start, |text, function| text + &function),
        );
    }
    p.write(
        "app.c",
        "int f(void), rand(void); int main(void) { f(); rand(); return 0; }",
    )
    .objects("whole");
    p.sh(
        "gcc -fPIC -fno-builtin -c ?.c app.c && for n in a b j d e k; do ar rcs lib$n.a $n.o; \
         gcc -shared $n.o -o lib$n.so; done
        ar rcs libmany.a e.o a.o k.o && echo 'GROUP(libb.a AS_NEEDED(libd.so))' >libscript.so",
    );
}

fn line() -> impl Strategy<Value = String> {
    let name = || prop::sample::select(&["a", "b", "j", "d", "e", "k"][..]);
    let input = prop_oneof![
        1 => name().prop_map(|name| format!("{name}.o")),
        4 => name().prop_map(|name| format!("-l{name}")),
        2 => name().prop_map(|name| format!("lib{name}.a")),
        1 => name().prop_map(|name| format!("./lib{name}.so")),
        1 => prop::sample::select(&["-lmany", "-lscript", "-Wl,--as-needed",
            "-Wl,--no-as-needed"][..]).prop_map(String::from),
    ];
    let around = prop::sample::select(
        &[
            ("", ""),
            ("", ""),
            ("-Wl,-Bstatic", "-Wl,-Bdynamic"),
            ("-Wl,--whole-archive", "-Wl,--no-whole-archive"),
            ("-Wl,--start-group", "-Wl,--end-group"),
        ][..],
    );
    let part = (prop::collection::vec(input, 1..4), around)
        .prop_map(|(inputs, (open, close))| format!("{open} {} {close}", inputs.join(" ")));
    let kind = prop::sample::select(&["", "", "-shared", "-fuse-ld=gold"][..]);
    (
        prop::collection::vec(part, 2..5),
        any::<prop::sample::Index>(),
        kind,
    )
        .prop_map(|(mut parts, at, kind)| {
            parts.insert(at.index(parts.len()), "app.o".into());
            format!("{kind} -L. -Wl,-rpath,$PWD {}", parts.join(" "))
        })
}

#[test]
fn a_complete_link_keeps_its_meaning() {
    let p = Project::with_pip();
    build_inputs(&p);
    let default = ProptestConfig::default();
    let rng_seed = if default.rng_seed == RngSeed::Random {
        RngSeed::Fixed(1)
    } else {
        default.rng_seed
    };
    let compared = std::cell::Cell::new(0);
    let result =
        TestRunner::new(ProptestConfig { rng_seed, max_shrink_iters: 30, failure_persistence: None, ..default }).run(
            &line(),
            |line| {
                let is_complete =
                    p.try_sh(&format!("gcc {line} -o theirs && ! (ldd -r theirs 2>&1 | grep undefined)")).status == 0;
                if is_complete {
                    compared.set(compared.get() + 1);
                    p.sh(&format!("cudald {line} -o ours && cmp theirs ours"));
                    p.sh(&format!(
                        r#"gcc {line} whole.o $RT -o theirs && cudald {line} whole.o -o ours
                run() {{ case "{line}" in -shared*) gcc ./$1 -o $1-app && ./$1-app ;; *) ./$1 ;; esac; }}
                run theirs >wanted && run ours >got && test -s got && diff wanted got"#
                    ));
                }
                Ok(())
            },
        );
    result.unwrap();
    assert!(
        compared.get() > 50,
        "only {} lines linked with gcc",
        compared.get()
    );
}
