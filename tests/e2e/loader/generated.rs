//! Random graphs of libraries, from fixed seeds. `CUDALD_TEST_GRAPHS` asks for more of them.

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::{Start, compare};
use crate::support::Project;

const FOLDERS: [&str; 3] = ["a", "b", "c"];
const NAMES: [&str; 4] = ["p", "q", "r", "s"];
const SUBFOLDERS: [&str; 6] = [
    "glibc-hwcaps/x86-64-v2",
    "glibc-hwcaps/x86-64-v3",
    "glibc-hwcaps/x86-64-v4",
    "tls",
    "haswell",
    "x86_64",
];

/// Library N defines the function N, and uses that of each library that it needs. `link` has what
/// all link against.
const PRELUDE: &str = r#"
for n in p q r s; do
    echo "int $n(void) { return 0; }" > $n.c; echo "int $n(void); static void *use __attribute__((used)) = $n;" > use_$n.c
    echo "V1 { $n; };" > old_$n; echo "V1 {}; V2 { $n; } V1;" > new_$n
done
echo 'int main(void) {}' > main.c; echo 'int unrelated;' > none.c
gcc -fPIC -c [pqrs].c use_?.c main.c none.c; mkdir link; ln -s a alias
for n in p q; do ld -shared $n.o -o link/lib$n.so; done
for n in r s; do ld -shared $n.o --version-script=new_$n -o link/lib$n.so; done
gcc -m32 -shared -nostdlib none.c -o narrow.so; gcc main.o -o program
"#;

struct Generator(TestRng);

impl Generator {
    fn below(&mut self, bound: usize) -> usize {
        self.0.next_u32() as usize % bound
    }

    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.below(choices.len())]
    }

    fn folder_list(&mut self) -> String {
        let entry = |this: &mut Self| {
            let folder = this.pick(&["a", "b", "c", "a", "b", "c", "alias", "absent"]);
            let forms = [
                "@/#",
                "@/#/",
                "#",
                "$ORIGIN/../#",
                "${ORIGIN}/../#",
                "$ORIGIN",
                "@/#",
                "",
            ];
            this.pick(&forms).replace('#', folder)
        };
        (0..=self.below(4))
            .map(|_| entry(self))
            .collect::<Vec<_>>()
            .join(":")
    }

    /// The part of a link line that gives a file its needs and its run path.
    fn needs(&mut self, own: &str, one_in: usize) -> String {
        let first = self.below(NAMES.len());
        let names = NAMES
            .iter()
            .cycle()
            .skip(first)
            .take(NAMES.len())
            .filter(|name| **name != own);
        let libraries: String = names
            .filter(|_| self.below(one_in) == 0)
            .map(|name| format!(" use_{name}.o -l{name}"))
            .collect();
        let tags = self.pick(&[
            "",
            "--enable-new-dtags",
            "--disable-new-dtags",
            "--disable-new-dtags",
        ]);
        let list = format!("'{}'", self.folder_list().replace('@', "'$PWD'"));
        let run_path = if tags.is_empty() {
            String::new()
        } else {
            format!("{tags} -rpath={list}")
        };
        format!("--no-as-needed -Llink {libraries} {run_path}")
    }

    /// A line that puts something, or nothing, at `folder/libNAME.so`.
    fn file(&mut self, folder: &str, name: &str) -> String {
        let path = format!("{folder}/lib{name}.so");
        let (object, map, soname) = match self.below(40) {
            0..7 => return String::new(),
            7..10 => return format!("ln -s $PWD/{}/lib{name}.so {path}", self.pick(&FOLDERS)),
            10..12 => return format!("cp narrow.so {path}"),
            12 => {
                return format!(
                    "{} {path}",
                    self.pick(&["touch", "mkdir", "seq 99 >", "cp program", "cp none.o"])
                );
            }
            13 => ("none", "new", name),
            14 => (name, "old", name),
            15 => (name, "new", self.pick(&NAMES)),
            _ => (name, "new", name),
        };
        format!(
            "ld -shared {object}.o --version-script={map}_{name} -soname lib{soname}.so {} -o \
             {path}",
            self.needs(name, 4)
        )
    }

    fn script(&mut self, programs: usize) -> String {
        let mut lines = vec![format!("{PRELUDE} mkdir a b c bin")];
        for (folder, name) in FOLDERS
            .iter()
            .flat_map(|folder| NAMES.map(|name| (folder, name)))
        {
            lines.push(self.file(folder, name));
            if self.below(4) == 0 {
                let subfolder = format!("{folder}/{}", self.pick(&SUBFOLDERS));
                lines.extend([format!("mkdir -p {subfolder}"), self.file(&subfolder, name)]);
            }
        }
        for index in 0..programs {
            let (folder, needs) = (self.pick(&FOLDERS), self.needs("", 2));
            let words: String = needs
                .split_whitespace()
                .map(|word| format!(" -Xlinker {word}"))
                .collect();
            lines.push(format!(
                "gcc main.o {words} -o {folder}/app{index}; ln -s ../{folder}/app{index} bin"
            ));
        }
        lines.join("\n")
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn the_model_agrees_with_the_loader_on_random_graphs() {
    const PROGRAMS: usize = 4;
    let graphs =
        std::env::var("CUDALD_TEST_GRAPHS").map_or(20, |count| count.parse::<u128>().unwrap());
    let (mut loaded, mut failed) = (0, 0);
    for seed in 0..graphs {
        let mut generator = Generator(TestRng::from_seed(
            RngAlgorithm::ChaCha,
            &seed.to_le_bytes().repeat(2),
        ));
        let (project, script) = (Project::new(None), generator.script(PROGRAMS));
        println!("seed {seed}:\n{script}");
        project.sh(&script);
        for (index, has_library_path) in
            (0..PROGRAMS).flat_map(|index| [(index, false), (index, true)])
        {
            let folders = generator
                .folder_list()
                .replace('@', project.path("").to_str().unwrap());
            match compare(
                &project,
                if has_library_path { &folders } else { "" },
                &format!("bin/app{index}"),
            ) {
                Start::Loads(files) => loaded += u128::from(files.len() > 1),
                Start::Fails => failed += 1,
            }
        }
    }
    println!("{loaded} starts loaded several libraries, and {failed} failed");
    assert!(
        loaded >= graphs && failed >= graphs,
        "the graphs are too alike to prove much"
    );
}
