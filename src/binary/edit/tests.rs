//! The real loader judges each edited file.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;

use super::*;
use crate::binary::Binary;
use crate::testing::Folder;

/// The program succeeds only if it and the library agree on the address of `puts`.
const PROGRAM: &str = "#include <stdio.h>
    void *theirs(void); static int zeroes[5000];
    int main(int n, char **v) { return theirs() != (void *)puts || zeroes[n]; }";
const LIBRARY: &str = "#include <stdio.h>
    int extra(void); void *theirs(void) { return extra() ? (void *)puts : 0; }";

/// Writes `name` again with a run path to `lib`, and with these further libraries.
fn edit(folder: &Folder, name: &str, libraries: &[&str]) -> io::Result<()> {
    let original = fs::read(folder.path(name))?;
    let file = Binary::parse(&original).ok().and_then(Binary::into_linked);
    let mut needs = file.ok_or_else(damaged)?.needs;
    let run_path = folder.path("lib");
    needs.runpath = Some(run_path.as_os_str().as_bytes());
    needs
        .libraries
        .extend(libraries.iter().map(|it| it.as_bytes()));
    fs::remove_file(folder.path(name))?;
    let mut options = fs::File::options();
    let output = options
        .write(true)
        .create(true)
        .mode(0o755)
        .open(folder.path(name))?;
    write_with_needs(&original, &needs, output)
}

fn build(folder: &Folder, options: &str) {
    folder.write("main.c", PROGRAM);
    folder.write("theirs.c", LIBRARY);
    folder.sh(&format!(
        "mkdir -p lib; echo 'int extra(void) {{ return 1; }}' | gcc -shared -xc - -o lib/libextra.so
         gcc {options} -shared -fPIC theirs.c -o lib/libtheirs.so
         gcc {options} main.c -Llib -ltheirs -Wl,--allow-shlib-undefined -o app"
    ));
}

#[test]
fn files_from_every_linker_load_after_one_edit_and_after_many() {
    let linkers = [
        ("bfd", "ld.bfd"),
        ("gold", "ld.gold"),
        ("lld", "ld.lld"),
        ("mold", "mold"),
    ];
    for (linker, _) in linkers.iter().filter(|(_, it)| which::which(it).is_ok()) {
        for kind in ["-pie", "-fno-pie -no-pie -s"] {
            let folder = Folder::new();
            build(&folder, &format!("-fuse-ld={linker} {kind}"));
            edit(&folder, "app", &[]).unwrap();
            edit(&folder, "lib/libtheirs.so", &["libextra.so"]).unwrap();
            folder.sh("./app");
            for library in ["m.so.6", "dl.so.2", "rt.so.1", "pthread.so.0", "util.so.1"] {
                for file in ["app", "lib/libtheirs.so"] {
                    edit(&folder, file, &[&format!("lib{library}")]).unwrap();
                }
            }
            folder.sh("./app; test -z \"$(readelf -a app lib/libtheirs.so 2>&1 >/dev/null)\"");
        }
    }
}

#[test]
fn packed_relocations_survive_an_edit() {
    let folder = Folder::new();
    build(&folder, "-Wl,-z,pack-relative-relocs");
    edit(&folder, "app", &["libextra.so"]).unwrap();
    folder.sh("./app");
}

#[test]
fn a_file_that_would_break_is_refused() {
    let folder = Folder::new();
    build(&folder, "");
    folder.sh(
        "(cat app; echo payload) >packed; echo 'int main() {}' | gcc -static-pie -xc - -o alone",
    );
    for (name, reason) in [
        ("packed", "after its last section"),
        ("alone", "statically"),
    ] {
        let error = edit(&folder, name, &[]).unwrap_err().to_string();
        assert!(error.contains(reason), "{error}");
    }
    let original = fs::read(folder.path("app")).unwrap();
    let error = write_with_needs(&original, &Needs::default(), io::sink()).unwrap_err();
    assert!(error.to_string().contains("symbol versions"), "{error}");
}

#[test]
fn damaged_headers_give_an_error_or_a_file_and_never_a_panic() {
    let folder = Folder::new();
    build(&folder, "-s");
    let original = fs::read(folder.path("app")).unwrap();
    let mut needs = Binary::parse(&original)
        .unwrap()
        .into_linked()
        .unwrap()
        .needs;
    needs.runpath = Some(b"/a/new/folder");
    let mut refused = 0;
    let section_headers = Elf::parse(&original).unwrap().header.e_shoff as usize;
    for at in (16..800).chain(section_headers..original.len()) {
        let mut bytes = original.clone();
        bytes[at] ^= 0xff;
        refused += usize::from(write_with_needs(&bytes, &needs, io::sink()).is_err());
    }
    assert!(refused > 0);
}
