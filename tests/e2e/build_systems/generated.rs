//! Random Makefiles: whenever plain make builds one, `cudald run make` runs the same recipes and
//! leaves the same files.

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::{RngSeed, TestRunner};

use super::make::with_each_make;

/// This tool prints its arguments and writes them into the last one. It is also installed under the
/// names in `TOOLS`.
const TOOL: &str =
    "#!/bin/sh\necho \"${0##*/} $*\"\nfor last; do :; done\necho \"$*\" >\"$last\"\n";
const TOOLS: [&str; 6] = ["tool", "gen-cc", "cc", "my-g++", "cc1", "gcc-ar"];

/// `RUN` stands for a recipe. Built-in rules have one through `CC` and `CXX`.
const RULES: &[&str] = &[
    "%.o: %.c ; RUN",
    "%.o: %.cu ; RUN",
    "%.o: %.cpp ; RUN",
    "%.cpp: %.cu ; RUN",
    "%.c: %.in ; RUN",
    "%.ptx: %.cu ; RUN",
    "%: %.in ; RUN",
    "%: %.o ; RUN",
    "%.o: %.c",
    ".c.o: ; RUN",
    ".SUFFIXES: .cu .o\n.cu.o: ; RUN",
    ".SUFFIXES: .cu .cxx .o\n.cu.cxx: ; RUN\n.cxx.o: ; RUN",
    "kernel.cpp: kernel.cu ; RUN",
    "made.mk: ; @echo 'MADE = yes' >$@\n-include made.mk",
    "other: other.o\nother.o: ; RUN",
];
const LAST_RESORTS: &[&str] = &[
    "",
    "",
    "%: ; RUN",
    "%:: ; RUN",
    "%: Makefile ; RUN",
    "FORCE: ;\n%: FORCE ; RUN",
    ".DEFAULT: ; RUN",
];
const SWITCHES: &[&str] = &[
    "",
    "",
    ".SUFFIXES:",
    ".SUFFIXES:\n.SUFFIXES: .c .o",
    "MAKEFLAGS += -r",
    "MAKEFLAGS += --no-builtin-rules",
    ".SECONDARY:",
    ".SECONDEXPANSION:",
    "export",
];
const INCLUDES: &[&str] = &[
    "include rules.mk",
    "-include $(wildcard rule*.mk)",
    "include $(dir $(lastword $(MAKEFILE_LIST)))rules.mk",
];
const OPTIONS: &[&str] = &[
    "",
    "",
    "-r",
    "-k",
    "-n",
    "-B",
    "--makef Makefile",
    "-C . --",
];
const GOALS: &[&str] = &[
    "plain.o", "kernel.o", "both.o", "plain", "other", "text.cu", "html", "absent.o",
];

#[derive(Clone, Debug)]
struct Build {
    makefile: String,
    included: String,
    /// The arguments of the top make, which may hand the goals to a second.
    arguments: String,
}

fn build() -> impl Strategy<Value = Build> {
    let rules = subsequence(RULES, 1..7).prop_shuffle();
    let parts = (select(SWITCHES), select(LAST_RESORTS), select(INCLUDES));
    let line = (select(OPTIONS), subsequence(GOALS, 1..3), any::<bool>());
    let place = any::<prop::sample::Index>();
    (rules, place, parts, line, select(&TOOLS[..])).prop_map(
        |(mut rules, place, (switch, last_resort, include), (options, goals, recurses), tool)| {
            rules.insert(place.index(rules.len()), last_resort);
            let (own, included) = rules.split_at(rules.len() / 2);
            let recipe = format!("$(CURDIR)/{tool} $(MADE) $(MAKEFILE_LIST) $(MAKEFLAGS) $^ $@");
            let text = |rules: &[&str]| rules.join("\n").replace("RUN", &recipe) + "\n";
            let goals = goals.join(" ");
            Build {
                makefile: format!(
                    "{switch}\nCC = ./tool\nCXX = ./tool\nMakefile rules.mk: ;\n\
                     .PHONY: top\ntop: ; @$(MAKE) {goals}\n{}{include}\n",
                    text(own)
                ),
                included: text(included),
                arguments: format!("{options} {}", if recurses { "top" } else { &goals }),
            }
        },
    )
}

#[test]
fn a_makefile_that_works_does_the_same() {
    with_each_make(|project, sh| {
        project.write("template/tool", TOOL);
        sh(&format!(
            "cd template; chmod +x tool; for name in {}; do cp tool $name; done
             touch -d '-1 hour' plain.c kernel.cu both.c both.cu text.cu.in absent.in",
            TOOLS[1..].join(" ")
        ));
        let mut config = ProptestConfig::with_cases(120);
        (config.max_shrink_iters, config.failure_persistence) = (30, None);
        if config.rng_seed == RngSeed::Random {
            config.rng_seed = RngSeed::Fixed(1);
        }
        let compared = std::cell::Cell::new(0);
        let result = TestRunner::new(config).run(&build(), |build| {
            project.write("template/Makefile", &build.makefile);
            project.write("template/rules.mk", &build.included);
            let run = |make: &str| {
                project.try_sh(&format!(
                    "rm -rf copy; cp -a template copy; cd copy; timeout 60 {make} {} 2>&1; cksum *",
                    build.arguments
                ))
            };
            let plain = run("make");
            if plain.status == 0 {
                compared.set(compared.get() + 1);
                run("cudald run make").prints(plain.stdout.trim_end());
            }
            Ok(())
        });
        result.unwrap();
        assert!(compared.get() > 40, "only {} were built", compared.get());
    });
}
