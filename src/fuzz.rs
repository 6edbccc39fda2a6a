//! Entry points for the fuzzers in fuzz/. Each takes any bytes through one of cudald's parsers and
//! all that reads its result.

use std::ffi::OsString;
use std::hint::black_box;
use std::path::Path;

use bstr::ByteSlice;

use crate::args::linker::LinkLine;
use crate::args::{Dialect, Invocation, architectures, response};
use crate::binary::{self, Binary, DeviceCode, DeviceSymbols, Object};
use crate::gpu_arch::Arch;
use crate::inspect::messages::{Messages, copy_without_warnings};
use crate::loader::cache::Cache;
use crate::mend::{EditedFile, Edits, Text};
use crate::plan::dependencies::Dependencies;
use crate::plan::nvcc_options::{Purpose, Translation};
use crate::plan::{self, host_compile};
use crate::python::{Requirements, nvidia::Wheel};
use crate::text::os;
use crate::whole_build::make::{MakeLine, Skim};

/// Words are divided by line breaks. Those that would make cudald read a file are left out.
pub fn arguments(bytes: &[u8]) {
    let reads_file = |word: &[u8]| word.contains(&b'@') || word.contains_str("opt");
    let words = bytes
        .split(|&byte| byte == b'\n' || byte == 0)
        .filter(|word| !reads_file(word));
    let words: Vec<OsString> = words.map(|word| os(word).into()).collect();
    for line in [Dialect::Gcc, Dialect::Nvcc]
        .into_iter()
        .filter_map(|dialect| Invocation::parse(words.clone(), dialect).ok())
    {
        let args = host_compile::link_args(&line, &[]);
        black_box((
            LinkLine::read(&args),
            plan::library_order::with_libraries_moved(&args),
            line.host_words(),
        ));
        black_box((
            Translation::of(&line, Purpose::WholeLine, crate::config::Switch(true), 20),
            Dependencies::of(&line).options(),
        ));
        let targets = architectures::requested(&line).unwrap_or_default();
        black_box(plan::architectures::without_retired(
            &targets,
            Arch::portable(75),
        ));
        line.sources()
            .iter()
            .for_each(|source| drop(black_box(host_compile::options_for(&line, source))));
    }
}

pub fn response_file(bytes: &[u8]) {
    black_box(response::split(bytes, Dialect::Nvcc));
    let words = response::split(bytes, Dialect::Gcc);
    assert_eq!(
        response::split(&response::join(&words), Dialect::Gcc),
        words
    );
    black_box(binary::script::inputs(bytes));
}

/// The first line is make's arguments. Includes are not followed.
pub fn makefile(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let words = text.lines().take(1).flat_map(|line| line.split(' '));
    black_box(MakeLine::read(
        &Vec::from_iter(words.map(Into::into)),
        &text,
    ));
    let skim = Skim::of_text(&text);
    black_box((
        skim.toolkits_and_outputs(),
        skim.lacks_cu_rule(),
        skim.is_for_the_sdk(),
    ));
}

/// Reads the bytes as a source, and then as the preprocessor's output that every mend edits.
pub fn c_source(bytes: &[u8]) {
    let text = Text::with_folders(bytes.to_vec(), |_| None);
    black_box(Text::as_written(bytes.to_vec()));
    let edits = Edits::all();
    for file in [
        EditedFile::Preprocessed,
        EditedFile::Generated,
        EditedFile::Stub,
    ] {
        black_box(edits.apply(file, &text));
    }
    for (word, at) in text.words().zip(text.all()) {
        black_box((text.needs(word), text.place(at)));
    }
    black_box(crate::inspect::lanes::Lanes::of(&String::from_utf8_lossy(
        bytes,
    )));
    black_box(crate::mend::rules::warps::lockstep::ptx::retargeted(
        bytes, 60,
    ));
}

pub fn messages(bytes: &[u8]) {
    let messages = Messages::parse(bytes);
    black_box((
        messages.unknown_names().count(),
        copy_without_warnings(bytes, &mut std::io::sink()).is_ok(),
    ));
    black_box(messages.all().flat_map(|it| it.places()).count());
}

/// Parses what `nvcc --dryrun` prints.
pub fn nvcc_steps(bytes: &[u8]) {
    let mut compile = crate::exec::Command::new("nvcc");
    compile.args(["-c", "-MD", "k.cu", "-o", "k.o"]);
    black_box(plan::overlap::Overlap::read(
        bytes,
        &compile,
        Path::new("/keep"),
        None,
    ));
    black_box(plan::overlap::variables(bytes).count());
}

pub fn fatbin(bytes: &[u8]) {
    binary::fatbin::parse(bytes).iter().for_each(read_fatbin);
}

pub fn archive(bytes: &[u8]) {
    let Ok(Binary::Archive(archive)) = Binary::parse(bytes) else {
        return;
    };
    black_box((archive.is_cut_short(), archive.definer(b"main")));
    let members = archive.members().chain(
        archive
            .symbols()
            .filter_map(|(_, offset)| archive.member_at(offset)),
    );
    // The members of a thin archive are files, and an absolute name could lead anywhere.
    for member in members
        .filter(|member| !member.name.starts_with(b"/"))
        .take(100)
    {
        member
            .object(Path::new("/nonexistent/archive.a"))
            .iter()
            .for_each(read_object);
    }
}

pub fn loader_cache(bytes: &[u8]) {
    black_box(Cache::parse(bytes).paths(b"libc.so.6").count());
}

pub fn loader_log(bytes: &[u8]) {
    black_box(crate::loader::trace::parse(bytes));
}

pub fn requirements(bytes: &[u8]) {
    let required = Requirements::parse(&String::from_utf8_lossy(bytes), "3.11", None);
    let wheel = Wheel::with_library(b"libcudart.so.13", 13);
    black_box(wheel.and_then(|wheel| required.provider_of(wheel)));
}

pub fn elf(bytes: &[u8]) {
    match Binary::parse(bytes) {
        Ok(Binary::Object(object)) => read_object(&object),
        Ok(Binary::Linked(file)) => {
            black_box(
                file.imports()
                    .take(100)
                    .filter(|import| file.provides(import))
                    .count(),
            );
            black_box(
                file.exports()
                    .chain(file.all_symbols())
                    .take(100)
                    .filter(|symbol| file.defines(symbol.name))
                    .count(),
            );
            read_device_code(&file.device());
        }
        _ => {}
    }
}

fn read_object(object: &Object) {
    black_box((
        object.global_symbols().count(),
        object.local_symbols().count(),
        object.source_name(),
    ));
    black_box((
        object.fixed_position_relocation(true),
        binary::write::with_private_registration(object),
    ));
    read_device_code(&object.device);
}

fn read_device_code(device: &DeviceCode) {
    device.complete().iter().for_each(read_fatbin);
    for module in device.modules() {
        black_box((
            binary::source_of_module(module.id),
            binary::write::module_object(&module, binary::Machine::THIS),
        ));
        read_fatbin(&module.fatbin);
    }
}

fn read_fatbin(fatbin: &binary::fatbin::Fatbin) {
    black_box((
        fatbin.targets(),
        fatbin.toolkit(),
        DeviceSymbols::of(fatbin),
    ));
    black_box(plan::architectures::for_device_link(
        &[fatbin],
        &[],
        Some(Arch::portable(75)),
    ));
}

/// A short run of each target, on real files with some bytes changed.
#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[rustfmt::skip]
    const TOKENS: &[&str] = &["texture", "<", ">", "(", ")", "{", "}", "[", "]", ";", ",", "::", "t",
        "1", ".", "->", "clockRate", "cudald_ask_fields", "cudald_no_properties", "static", "=",
        "struct", "namespace", "cudaMemcpyToSymbol", "\"t\"", "__device__", "throw", "register",
        "atomicAdd", "__any", "DeviceReduce", "Sum", "char", "\n# 1 \"a.h\"\n", "#", "R\"", "'", "/*",
        "a.cu(1): ", "error: ", "ptxas : ", "#$ ", "cicc ", "\n"];

    proptest! {
        #![proptest_config(crate::testing::seeded(2000))]
        #[test]
        fn broken_text_causes_no_panic(tokens in prop::collection::vec(prop::sample::select(TOKENS), 0..24)) {
            for target in [c_source, messages, nvcc_steps] {
                target(tokens.join(" ").as_bytes());
            }
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(20))]
        #[test]
        fn with_toolkit_damage_causes_no_panic(
            damage in prop::collection::vec((0..3000usize, any::<u8>()), 1..20),
        ) {
            let toolkit = crate::toolkit::Toolkit::at(&crate::testing::toolkit_roots()[0]).unwrap();
            let cudadevrt = toolkit.library("cudadevrt", crate::args::linker::Linkage::Static);
            let cudadevrt = cudadevrt.unwrap();
            let object = binary::objects_in(&cudadevrt, "")[0].1;
            let line = b"-Wl,-rpath,a,-lb\n-Xcompiler=-g,\"a \
                b\"\n-gencode\narch=compute_30,code=[sm_30]\n-x\ncu\na.c";
            let samples = [
                (arguments as fn(&[u8]), &line[..]),
                (response_file, line),
                (requirements, b"Requires-Dist: cuda-toolkit[all]>=13; python_version > '3'"),
                (makefile, include_bytes!("whole_build/make/sdk.mk")),
                (fatbin, object.device.modules()[0].fatbin.bytes),
                (archive, binary::load(&cudadevrt).unwrap()),
                (loader_log, b"7:\tfile=libc.so.6 [0];  needed by ./app [0]\n\
                    7:\t search path=/a:/b\t\t(RUNPATH from file ./app)\n7:\t  trying file=/a/libc.so.6\n\
                    7:\tfile=libc.so.6 [0];  generating link map\n7:\tcalling init: /a/libc.so.6\n\
                    7:\ttransferring control: ./app\n8:\tfile=./k.so [0];  dynamically loaded by ./app [0]\n\
                    8:\t./k.so: error: symbol lookup error: undefined symbol: f (fatal)\n\
                    8:\tfile=./k.so [0];  destroying link map\n8:\topening file=/a/libc.so.6 [0]; n=1\n"),
                (loader_cache, binary::load(Path::new("/etc/ld.so.cache")).unwrap()),
                (elf, binary::load(Path::new("/bin/true")).unwrap()),
            ];
            for (target, sample) in samples {
                let mut bytes = sample.to_vec();
                damage.iter().for_each(|&(at, byte)| bytes[at % sample.len()] = byte);
                target(&bytes);
            }
        }
    }
}
