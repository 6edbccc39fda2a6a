//! The signs of age in compiler options, whether they stand on a line or in a build file.

use std::ffi::OsStr;
use std::path::Path;

use super::age::Signs;
use crate::args::architectures;
use crate::args::{Invocation, Role};
use crate::text::shown;

/// CMake adds this option with CUDA 12 when a project names no architecture.
const CMAKES_DEFAULT: &str = "arch=compute_52,code=[compute_52,sm_52]";

#[rustfmt::skip]
const ARCHITECTURES: &[u32] = &[10, 11, 12, 13, 20, 21, 30, 32, 35, 37, 50, 52, 53, 60, 61, 62, 70,
    72, 75, 80, 86, 87, 89, 90, 100, 101, 103, 110, 120, 121];

/// Texts in a build file that only the tools of long ago understood, in lower case.
#[rustfmt::skip]
const OUTDATED: &[&str] = &["cmake_minimum_required(version2.", "gcc-4.", "g++-4.", "torch.utils.ffi"];
const OF_THE_OLD_SDK: &[&str] = &["-lcutil", "gpu_computing_sdk", "cuda_sdk/c", "-deviceemu"];

fn add_architecture(signs: &mut Signs, number: u32, place: &dyn Fn() -> String) {
    let sign = || format!("{} names sm_{number}", place());
    let (arrived, dropped) = match number {
        _ if !ARCHITECTURES.contains(&number) => return,
        ..20 => (0, Some(7)),
        20..30 => (3, Some(9)),
        30..35 => (4, Some(11)),
        35..50 => (5, Some(12)),
        50..60 => (6, Some(13)),
        60..70 => (8, Some(13)),
        70..75 => (9, Some(13)),
        75..80 => (10, None),
        80..89 => (11, None),
        _ => (12, None),
    };
    signs.has_cuda = true;
    signs.arrived_with(arrived, sign);
    if let Some(release) = dropped {
        signs.dropped_by(release, sign);
    }
}

/// Takes the two digits of a C++ standard's year, or what stood for them in its drafts.
fn add_standard(signs: &mut Signs, year: &str, place: &dyn Fn() -> String) {
    let sign = || format!("{} asks for C++{year}", place());
    match year {
        "98" | "03" | "0x" => signs.outdated(sign),
        "11" => signs.arrived_with(7, sign),
        "14" | "1y" => signs.arrived_with(9, sign),
        "17" | "1z" => signs.arrived_with(11, sign),
        "20" | "2a" | "23" | "2b" | "26" | "2c" => signs.arrived_with(12, sign),
        _ => {}
    }
}

fn year_in(standard: &OsStr) -> Option<&str> {
    Some(standard.to_str()?.split_once("++")?.1)
}

pub fn asks_for_cxx20(line: &Invocation) -> bool {
    let year = line.value(Role::Standard).and_then(year_in);
    year.is_some_and(|it| it.starts_with('2'))
}

pub fn of_line(line: &Invocation) -> Signs {
    let (mut signs, place) = (Signs::default(), || "the command line".to_owned());
    if let Some(year) = line.value(Role::Standard).and_then(year_in) {
        add_standard(&mut signs, year, &place);
    }
    let mut options = line
        .options()
        .filter(|it| architectures::is_architecture_option(it));
    if options.any(|option| option.value != CMAKES_DEFAULT) {
        for target in architectures::requested(line).unwrap_or_default() {
            add_architecture(&mut signs, target.through.number, &place);
            add_architecture(&mut signs, target.code.arch().number, &place);
        }
    }
    signs
}

/// The texts that follow each occurrence of `start`.
fn after<'a>(text: &'a str, start: &'a str) -> impl Iterator<Item = &'a str> {
    text.match_indices(start)
        .map(move |(at, _)| &text[at + start.len()..])
}

fn leading_number(text: &str) -> Option<u32> {
    text.split(|it: char| !it.is_ascii_digit())
        .next()?
        .parse()
        .ok()
}

/// Whether a folder's name goes on as `7.5` does. A hash such as `5ad2`, which a view has, does not.
fn is_a_release(name: &str) -> bool {
    let rest = name.trim_start_matches(|it: char| it.is_ascii_digit());
    !rest.starts_with(|it: char| it.is_ascii_alphabetic())
}

/// The numbers in a line such as `SMS ?= 30 35` or `set(CUDA_ARCH_BIN "3.0 3.5")`.
fn listed_architectures(line: &str) -> impl Iterator<Item = u32> {
    let is_about_gpus = ["cuda", "gpu", "nvcc"].iter().any(|it| line.contains(it));
    let is_a_list = line.starts_with("sms") || is_about_gpus && line.contains("arch");
    let items = line.split(|it: char| !it.is_ascii_alphanumeric() && !"._".contains(it));
    let items = items.filter(move |_| is_a_list && !line.contains("version"));
    let numbers = items.filter_map(|it| {
        it.trim_end_matches(['a', 'f'])
            .replace('.', "")
            .parse()
            .ok()
    });
    // Such lines also name CUDA's own versions, from 10.0 on.
    numbers.filter(|number| (20..100).contains(number))
}

/// automake 1.15 and gcc 5 both came in 2015. The rest of aclocal.m4 is not the project's own.
fn of_aclocal(name: &Path, text: &str) -> Signs {
    let mut signs = Signs::default();
    let release = after(text, "am__api_version='1.").find_map(leading_number);
    if let Some(minor) = release.filter(|&it| it < 15) {
        signs.outdated(|| format!("{} was made by automake 1.{minor}", shown(name)));
    }
    signs
}

/// Comments are no signs. Every build language that cudald reads starts them with `#` or `dnl`.
pub fn of_build_file(name: &Path, text: &str) -> Signs {
    if name.ends_with("aclocal.m4") {
        return of_aclocal(name, text);
    }
    let mut signs = Signs::default();
    for (number, line) in (1..).zip(text.lines()) {
        let place = || format!("{}:{number}", shown(name));
        let line = line
            .split('#')
            .next()
            .unwrap_or_default()
            .trim()
            .to_lowercase();
        if line.starts_with("dnl") {
            continue;
        }
        signs.has_cuda |= line.contains("nvcc");
        let named = after(&line, "sm_").chain(after(&line, "compute_"));
        for number in named
            .filter_map(leading_number)
            .chain(listed_architectures(&line))
        {
            add_architecture(&mut signs, number, &place);
        }
        let starts = [
            "std=c++",
            "std=gnu++",
            "std c++",
            "cxx_std_",
            "cxx_standard ",
            "cuda_standard ",
        ];
        for rest in starts.iter().flat_map(|start| after(&line, start)) {
            add_standard(
                &mut signs,
                rest.trim_start().get(..2).unwrap_or_default(),
                &place,
            );
        }
        let toolkits = after(&line, "/cuda-").chain(after(&line, "/cuda/"));
        for release in toolkits
            .filter(|it| is_a_release(it))
            .filter_map(leading_number)
            .filter(|it| (2..20).contains(it))
        {
            let sign = || format!("{} names a folder of CUDA {release}", place());
            signs.arrived_with(release, sign);
            if release < 12 {
                signs.dropped_by(release + 1, sign);
            }
        }
        let dense = line.replace(' ', "");
        if OF_THE_OLD_SDK.iter().any(|it| dense.contains(it)) {
            signs.dropped_by(5, || format!("{} uses the GPU Computing SDK", place()));
        }
        if OUTDATED.iter().any(|it| dense.contains(it)) {
            signs.outdated(|| format!("{} is written for tools that are long retired", place()));
        }
    }
    signs
}

#[cfg(test)]
mod tests {
    use super::super::age::{Age, Era};
    use super::*;

    #[test]
    fn a_build_file_is_dated_by_what_it_names() {
        for (text, is_old) in [
            ("NVCC = nvcc -arch=sm_20", true),
            ("SMS ?= 30 35 50", true),
            ("set(CUDA_ARCH_BIN \"3.0 3.5\")", true),
            ("CUDA = /usr/local/cuda-7.5", true),
            ("CUDA = /data/cudald/views/cuda-5ad2d3757f64", false),
            ("cmake_minimum_required (VERSION 2.8)", true),
            ("CXXFLAGS = -std=c++0x", true),
            ("NVCC = nvcc # -arch=sm_20", false),
            (
                "A = -gencode arch=compute_35,code=sm_35\nB = -arch=sm_90",
                false,
            ),
            ("A = -arch=sm_35\nset(CMAKE_CXX_STANDARD 20)", false),
            ("set(CMAKE_CUDA_ARCHITECTURES 35 90a-real)", false),
            ("A = -arch=sm_70", false),
        ] {
            let age = Age::from(of_build_file("Makefile".as_ref(), text));
            assert_eq!(age.is_from(Era::OldCompilers), is_old, "{text}");
        }
    }
}
