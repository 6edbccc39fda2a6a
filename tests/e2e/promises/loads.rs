//! A silent CUDA link loads, and loads what was linked.

use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};

use crate::support::{Project, has};

const FOLDERS: [&str; 3] = ["x", "y", "z"];
const LIBRARIES: [&str; 3] = ["a", "b", "d"];

/// In `all`, each library for each folder. Its one function prints that folder.
fn with_namesakes() -> Project {
    let p = Project::with_pip();
    p.objects("whole").write(
        "app.c",
        "void a(void), b(void), d(void); int main(void) { a(); b(); d(); }",
    );
    p.sh(r#"gcc -c app.c; for folder in x y z; do mkdir -p all/$folder; for name in a b d; do
          echo "int putchar(int); void $name(void) { putchar('$folder'); }" | gcc -shared -fPIC -x c - -o all/$folder/lib$name.so -Wl,-soname,lib$name.so
        done; done"#);
    p
}

/// Whether some order of the folders gives each library its linked file.
fn can_be_ordered(holders: &[Vec<&str>], linked: &[&str]) -> bool {
    ["xyz", "xzy", "yxz", "yzx", "zxy", "zyx"]
        .iter()
        .any(|order| {
            let on_path = |folder: &&&str| linked.contains(folder);
            let first = |holders: &Vec<&str>| {
                holders
                    .iter()
                    .filter(on_path)
                    .min_by_key(|folder| order.find(**folder))
                    .map(|folder| folder.to_string())
            };
            holders
                .iter()
                .zip(linked)
                .all(|(holders, linked)| first(holders).as_deref() == Some(linked))
        })
}

#[test]
fn among_namesakes_what_loads_is_what_was_linked() {
    let p = with_namesakes();
    let shuffled = |names: [&'static str; 3]| Just(names.to_vec()).prop_shuffle();
    // Each library gets the folders that hold it, and whether the line names the first of them by
    // its path.
    let placing = (shuffled(FOLDERS), 1..=3usize, any::<bool>())
        .prop_map(|(folders, count, by_path)| (folders[..count].to_vec(), by_path));
    let line = (
        prop::collection::vec(placing, 3),
        shuffled(FOLDERS),
        shuffled(LIBRARIES),
    );
    let default = ProptestConfig::with_cases(40);
    let rng_seed = if default.rng_seed == RngSeed::Random {
        RngSeed::Fixed(1)
    } else {
        default.rng_seed
    };
    let outcomes = std::cell::RefCell::new(Vec::new());
    let mut runner = TestRunner::new(ProptestConfig {
        rng_seed,
        max_shrink_iters: 20,
        failure_persistence: None,
        ..default
    });
    let result = runner.run(&line, |(placings, searched, named)| {
        let mut script = "rm -rf x y z app; mkdir x y z\n".to_owned();
        let (mut linked, mut words) = (Vec::new(), Vec::new());
        for (name, (holders, by_path)) in LIBRARIES.iter().zip(&placings) {
            script.extend(
                holders
                    .iter()
                    .map(|folder| format!("cp all/{folder}/lib{name}.so {folder}\n")),
            );
            let found = searched.iter().find(|folder| holders.contains(folder));
            linked.push(if *by_path { holders[0] } else { found.unwrap() });
            words.push(if *by_path {
                format!("{}/lib{name}.so", holders[0])
            } else {
                format!("-l{name}")
            });
        }
        let word_for =
            |name| words[LIBRARIES.iter().position(|other| other == name).unwrap()].as_str();
        let libraries: Vec<_> = named.iter().map(word_for).collect();
        script += &format!(
            "cudald app.o whole.o -L{} {} -o app; cd /; $OLDPWD/app",
            searched.join(" -L"),
            libraries.join(" ")
        );
        let holders: Vec<_> = placings.into_iter().map(|(holders, _)| holders).collect();
        let is_possible = can_be_ordered(&holders, &linked);
        outcomes.borrow_mut().push(is_possible);
        match is_possible {
            true => p.sh(&script).prints(&linked.concat()).is_silent(),
            false => p.try_sh(&script).exits(1).says("error[shadowed-library]"),
        };
        Ok(())
    });
    result.unwrap();
    assert!(outcomes.borrow().contains(&true) && outcomes.borrow().contains(&false));
}

#[test]
fn the_help_for_a_library_that_no_order_can_save_works() {
    let p = with_namesakes();
    let line = "cudald app.o whole.o all/x/liba.so all/y/libb.so all/y/libd.so -o app";
    let run = p.try_sh(line);
    run.exits(1).says("linked against all/x/liba.so");
    let help = run
        .stderr
        .split_once("run paths: ")
        .unwrap()
        .1
        .lines()
        .next()
        .unwrap();
    let (commands, option) = help.split_once(", and link with ").unwrap();
    p.sh(&format!("{commands}; {line} {option}; ./app"))
        .prints("xyy")
        .is_silent();
    p.sh("cudald app.o whole.o -Lall/x -la -lb -ld -Wl,-rpath,$PWD/all/z -o app")
        .says("warning[shadowed-library]");
}

#[test]
fn a_vendors_own_runtime_does_not_replace_the_linked_one() {
    let p = with_namesakes();
    p.sh("cp $LIB/libcudart.so.13 all/x; echo >>all/x/libcudart.so.13; cudald app.o whole.o -Lall/x -la -lb -ld -o app").is_silent();
    p.sh("ldd app | grep libcudart")
        .says(p.toolkit().lib.to_str().unwrap());
}

#[test]
fn the_output_decides_whether_a_link_has_cuda() {
    let p = Project::with_pip();
    p.objects("whole").relocatable_objects("user helper");
    p.sh("mkdir -p root/lib; ar rcs libwhole.a whole.o; ar rcs libdev.a user.o helper.o; ar rcS libbare.a user.o helper.o; gcc -fPIC -c bridge.c");
    let mut lines = vec![
        "-Wl,--defsym=other=compute libwhole.a",
        "-Wl,--defsym=other=compute libdev.a",
        "bridge.o -L=$PWD -ldev",
    ];
    if has(&["ld.lld"]) {
        lines.push("-fuse-ld=lld bridge.o libbare.a");
    }
    for line in lines {
        p.sh(&format!("cudald -shared {line} -o lib.so"))
            .is_silent();
        p.loads("lib.so", "compute");
    }
    p.write(
        "alias.c",
        "int printf(const char *, ...), other(void); int main(void) { printf(\"%d\", other()); }",
    );
    p.sh("gcc -c alias.c; cudald alias.o -Wl,--defsym=other=compute libdev.a -o app")
        .is_silent();
    p.runs("app");
}

#[test]
fn a_member_that_a_common_symbol_pulls_in_gets_the_runtime() {
    let p = Project::with_pip();
    p.write("common.c", "int table[4];").objects("whole");
    p.sh("gcc -fcommon -fPIC -c common.c; echo 'int table[4] = {1};' | gcc -fPIC -c -x c - -o data.o
        ld -r data.o whole.o -o both.o; ar rcs libboth.a both.o; cudald -shared common.o libboth.a -o lib.so").is_silent();
    p.loads("lib.so", "compute");
}

#[test]
fn two_libraries_with_one_module_each_register_it_in_one_process() {
    let p = Project::with_pip();
    let counter = "static int count; void *__cudaRegisterFatBinary(void *code) { count++; return code; } int registered(void) { return count; }
        void __cudaRegisterFunction() {} void __cudaRegisterFatBinaryEnd() {} void __cudaUnregisterFatBinary() {}";
    p.relocatable_objects("user helper")
        .write("counter.c", counter);
    p.write("count.c", "int printf(const char *, ...), registered(void); int main(void) { printf(\"%d\", registered()); }");
    for (setting, wanted) in [("", "2"), ("--cudald-no-private-kernels", "1")] {
        p.sh(&format!(
            "for name in one two; do cudald {setting} -shared user.o helper.o -o lib$name.so; done
            gcc -rdynamic count.c counter.c -Wl,--no-as-needed ./libone.so ./libtwo.so -o count; ./count"
        ))
        .prints(wanted);
    }
}

#[test]
fn a_users_own_libcuda_gets_a_run_path() {
    let p = Project::with_pip();
    p.objects("whole").sh("mkdir own; cudald -shared whole.o -o own/libcuda.so; cudald main.c -Lown -lcuda -o app").is_silent();
    p.runs("app");
}

#[test]
fn a_partial_link_finds_the_toolkits_libraries() {
    let p = Project::with_pip();
    p.objects("whole")
        .sh("cudald -r whole.o -lcudart_static -o both.o; gcc main.c both.o -lstdc++ -o app")
        .is_silent();
    p.runs("app");
}

#[test]
fn a_loader_that_does_not_exist_is_found_out() {
    let p = Project::with_pip();
    p.objects("whole")
        .try_sh("cudald main.c whole.o -Wl,--dynamic-linker=/nowhere/ld.so -o app")
        .exits(1)
        .says("needs the loader /nowhere/ld.so");
}

#[test]
fn a_damaged_library_of_another_class_is_passed_over() {
    let p = with_namesakes();
    p.sh(r"mkdir first; head -c 200 all/y/liba.so >first/liba.so; printf '\1' | dd of=first/liba.so bs=1 seek=4 conv=notrunc status=none
        gcc app.o -Lall/x -la -lb -ld -Wl,-rpath,$PWD/first:$PWD/all/x -o app; cudald check app >/dev/null; ./app").prints("xxx").is_silent();
}

#[test]
fn a_failed_device_link_leaves_no_old_output() {
    let p = Project::with_pip();
    p.relocatable_objects("user")
        .try_sh("echo old >app; cudald main.c user.o -o app")
        .exits(1);
    assert!(!p.path("app").exists());
}

#[test]
fn nvml_links_without_a_driver_a_stub_or_a_header() {
    let p = Project::with_pip();
    p.write(
        "watch.c",
        "int nvmlInit_v2(void); int watch(void) { return nvmlInit_v2(); }",
    );
    p.objects("whole")
        .sh("cudald main.c watch.c whole.o -lnvidia-ml -o app")
        .is_silent();
    p.dynamic("app").says("[libnvidia-ml.so.1]");
}
