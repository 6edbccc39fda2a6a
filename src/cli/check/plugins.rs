//! Recognizes the files of an installed package that the package does not need in every setup, or
//! whose libraries its Python code loads beforehand. `check` cannot see that code run.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use walkdir::WalkDir;

use crate::catalogue::Part;
use crate::diagnostic::{Finding, Subject};
use crate::paths::{entries, resolved};
use crate::python::{Environment, Packages, Torch, nvidia, site_of};
use crate::text::{file_name, library_stem, os, shown, unnumbered};
use crate::toolkit::names;
use crate::verify::file::{FileKind, Report};

struct Installed {
    /// The index of the file's report.
    index: usize,
    path: PathBuf,
    /// The package's top folder.
    package: PathBuf,
    kind: FileKind,
    loads: bool,
}

impl Installed {
    fn of((index, report): (usize, &Report)) -> Option<Self> {
        let path = resolved(Path::new(&report.path));
        let site = site_of(&path)?;
        Some(Installed {
            index,
            package: site.join(path.strip_prefix(site).ok()?.iter().next()?),
            kind: report.kind,
            loads: !report.findings.iter().any(Finding::is_error),
            path,
        })
    }
}

fn missing_library(finding: &Finding) -> Option<&[u8]> {
    match &finding.subject {
        Some(Subject::MissingLibrary(name)) => Some(name),
        _ => None,
    }
}

/// Drops the findings that are normal for such files, and notes in each report what its file lacks.
/// `python` is the setting.
pub fn excuse(reports: &mut [Report], python: Option<&Path>) {
    let all = Vec::from_iter(reports.iter().enumerate().filter_map(Installed::of));
    for file in &all {
        let report = &mut reports[file.index];
        // Only the wheel's builder can act on a bundled runtime, and torchvision ships with one.
        (report.findings).retain(|it| it.subject != Some(Subject::BundledRuntime));
        let packages = LazyCell::new(|| Environment::of_file(&file.path, python).map(Packages::of));
        let missing = Vec::from_iter(report.findings.iter().filter_map(missing_library));
        let others = || all.iter().filter(|it| it.index != file.index);
        let siblings = || others().filter(|it| it.package == file.package);
        let sibling_named = |name: &[u8]| siblings().find(|it| file_name(&it.path) == name);
        // A package in which nothing else loads is broken, whatever it lacks.
        let is_one_part = siblings().any(|it| it.loads && !missing.contains(&file_name(&it.path)));
        // bitsandbytes has a library for each release of CUDA, and picks one when it is imported.
        let is_variant = siblings().any(|it| unnumbered(&it.path) == unnumbered(&file.path));
        let is_preloaded =
            |name: &[u8]| sibling_named(name).is_some() && is_named_in(&file.package, name);
        let is_opened_by_script = LazyCell::new(|| {
            let is_on_demand = match file.kind {
                FileKind::Library => is_named_in(&file.package, file_name(&file.path)),
                FileKind::PythonExtension => is_imported_on_demand(&file.package, &file.path),
                _ => false,
            };
            is_on_demand || missing.iter().any(|name| is_preloaded(name))
        });
        let lacks_add_on = is_one_part
            && (missing.iter()).any(|name| is_unrequired_add_on(name, || packages.as_ref()));
        let is_supplied = |name: &[u8]| {
            let by_pathfinder = |it| is_found_by_pathfinder(name, &file.path, it);
            is_preloaded(name) || packages.as_ref().is_some_and(by_pathfinder)
        };
        let may_lack = |name: &[u8]| {
            let is_foreign = !names::is_cuda_library(name) && !Torch::is_library(name);
            // triton's plugins need its extension module, which is loaded by then.
            let is_host = |it: &Installed| {
                it.kind == FileKind::PythonExtension && file_name(&it.path) == name
            };
            // NVSHMEM has a plugin for each kind of MPI.
            (is_foreign && nvidia::is_in_a_wheel(&file.path))
                || (file.kind == FileKind::Library && others().any(is_host))
                || (is_variant && (is_one_part || is_foreign))
                || lacks_add_on
                || (is_one_part
                    && is_foreign
                    && sibling_named(name).is_none()
                    && *is_opened_by_script)
        };
        let (mut kept, mut needs) = (Vec::new(), BTreeSet::new());
        for finding in &report.findings {
            match &finding.subject {
                Some(Subject::MissingLibrary(name)) if is_supplied(name) => {}
                Some(Subject::MissingLibrary(name)) if may_lack(name) => {
                    needs.extend([shown(os(name))])
                }
                Some(Subject::OptionalPart) => needs.extend(["a library".into()]),
                Some(Subject::TorchSymbol) if is_one_part => needs.extend(["torch".into()]),
                _ => kept.push(finding.clone()),
            }
        }
        (report.findings, report.optional_needs) = (kept, needs);
    }
}

/// Returns the texts of the package's Python files.
fn scripts(package: &Path) -> impl Iterator<Item = Vec<u8>> {
    let files = WalkDir::new(package).into_iter().flatten();
    files
        .filter(|it| it.file_type().is_file() && file_name(it.path()).ends_with(b".py"))
        .flat_map(|it| std::fs::read(it.path()))
}

/// Whether the package imports `module` only within functions or `try` blocks, as Numba imports its
/// module for TBB.
fn is_imported_on_demand(package: &Path, module: &Path) -> bool {
    let name = file_name(module).split_str(".").next();
    let imports_it = |line: &&[u8]| {
        let words = || line.fields_with(|it| it.is_whitespace() || ".,".contains(it));
        words().any(|it| it == b"import") && words().any(|it| Some(it) == name)
    };
    let mut are_indented = Vec::new();
    for text in scripts(package) {
        let imports = text.lines().filter(imports_it);
        are_indented.extend(imports.map(|line| line[0].is_ascii_whitespace()));
    }
    are_indented.contains(&true) && !are_indented.contains(&false)
}

/// Whether the package's Python code spells the name of `library`, to which it may add a number.
fn is_named_in(package: &Path, library: &[u8]) -> bool {
    let stem = match library_stem(library) {
        b"" => library.split_str(".").next().unwrap_or(library),
        stem => &library[.."lib".len() + stem.len()],
    };
    let stem = stem.trim_end_with(|it| it.is_ascii_digit());
    scripts(package).any(|text| text.contains_str(stem))
}

/// Whether `library` is an add-on such as NCCL or TensorRT, and no installed package requires it.
fn is_unrequired_add_on<'a>(library: &[u8], packages: impl Fn() -> Option<&'a Packages>) -> bool {
    let name = match Part::with_file(library) {
        Some(part) if part.is_add_on() => part.name,
        None if library_stem(library) == b"nvinfer" => "tensorrt",
        _ => return false,
    };
    let mut pins = packages().into_iter().flat_map(Packages::pins);
    !pins.any(|pin| pin.name.split('-').any(|word| word == name))
}

/// Whether a wheel has `library`, and the package of `user` loads such libraries with NVIDIA's
/// cuda-pathfinder. CuPy does that, and so its files have no run paths to the wheels.
fn is_found_by_pathfinder(library: &[u8], user: &Path, packages: &Packages) -> bool {
    let nvidias = packages.environment.packages("nvidia");
    let mut wheels = nvidias.flat_map(|folder| entries(&folder));
    let mut pins = packages.pins().filter(|pin| pin.name == "cuda-pathfinder");
    wheels.any(|wheel| wheel.join("lib").join(os(library)).is_file())
        && pins.any(|pin| (packages.owners_of(user).iter()).any(|it| it.name == pin.by.name))
}
