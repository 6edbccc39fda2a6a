//! Why a compile fails, where cudald cannot be certain of a mend.

use std::path::Path;

use super::retired;
use crate::args::architectures::requested;
use crate::args::{Arg, Invocation, Language};
use crate::diagnostic::{Finding, Kind, without_editing};
use crate::inspect::compiled::Compiled;
use crate::legacy::diagnose::needed_architecture;
use crate::legacy::mend::Mend;
use crate::legacy::messages::{self, Error, words};
use crate::legacy::project::Project;
use crate::legacy::retired_libraries::Origin;
use crate::legacy::samples;
use crate::text::{list, shown};

struct Failure<'a> {
    compiled: &'a Compiled<'a>,
    source: String,
    errors: Vec<Error>,
}

static CHECKS: &[fn(&Failure) -> Option<Finding>] = &[
    synchronize_in_kernel,
    cublas_in_kernel,
    unsynced_ptx,
    architecture_too_old,
    pointer_attributes,
    missing_mpi,
    missing_kit_header,
    left_out_of_kit,
    for_32_bits,
    ptx_with_short_addresses,
];

pub fn findings(compiled: &Compiled) -> Vec<Finding> {
    if compiled.is_success {
        return Vec::new();
    }
    let failure = Failure {
        compiled,
        source: shown(&compiled.source.path),
        errors: messages::errors(&compiled.messages),
    };
    let mut findings = removed_from_libraries(&failure);
    findings.extend(CHECKS.iter().filter_map(|check| check(&failure)));
    findings
}

impl Failure<'_> {
    /// The file and line of an error, or else the source.
    fn place_of(&self, error: &Error) -> String {
        match &error.place {
            Some((file, line)) => format!("{}:{line}", shown(file)),
            None => self.source.clone(),
        }
    }

    /// The words of the errors about unknown names, of which some are those names.
    fn unknown_names(&self) -> impl Iterator<Item = (&Error, &str)> {
        self.errors.iter().flat_map(|error| {
            let names = words(&error.text).filter(|word| error.misses(word));
            names.map(move |name| (error, name))
        })
    }

    fn project(&self) -> Project {
        Project::of(self.compiled.line, self.compiled.source)
    }
}

fn synchronize_in_kernel(failure: &Failure) -> Option<Finding> {
    let is_it = |error: &&Error| {
        error.says(&["\"cudaDeviceSynchronize\"", "\"cudaThreadSynchronize\""])
            && error.says(&["in device code", "calling a __host__ function"])
    };
    let place = failure.place_of(failure.errors.iter().find(is_it)?);
    let message = format!("{place}: a kernel waits for the kernels that it has launched");
    let evidence = "CUDA 12 removed cudaDeviceSynchronize from device code; where \
        -DCUDA_FORCE_CDP1_IF_SUPPORTED brings it back, the launch fails on sm_90 and later";
    let help = "move what follows the call into a kernel of its own, and launch that with \
        <<<grid, block, 0, cudaStreamTailLaunch>>>; if nothing follows, remove the call";
    Some(
        Finding::error(Kind::SynchronizeInKernel, message)
            .evidence([evidence.into()])
            .help(help),
    )
}

/// Before CUDA 13 the header lets such a call through, and it fails in ptxas or the device link.
fn cublas_in_kernel(failure: &Failure) -> Option<Finding> {
    let mut called = failure
        .compiled
        .between("calling a __host__ function(\"", "\"");
    called.find_map(|name| retired::cublas_in_a_kernel(&failure.source, name.as_bytes()))
}

/// Calls of `__shfl` and the votes are mended, so what ptxas still refuses was written as PTX.
fn unsynced_ptx(failure: &Failure) -> Option<Finding> {
    let compiled = failure.compiled;
    let mut refused: Vec<_> = compiled
        .between("Instruction '", "' without '.sync'")
        .collect();
    refused.retain(|instruction| matches!(*instruction, "shfl" | "vote"));
    refused.sort_unstable();
    refused.dedup();
    if refused.is_empty() {
        return None;
    }
    let mut places = Vec::new();
    for file in failure.project().files {
        let is_unsynced = |line: &str| {
            let has = |instruction: &&str| line.contains(&format!("{instruction}."));
            refused.iter().any(has) && !line.contains(".sync")
        };
        let line = String::from_utf8_lossy(&file.text)
            .lines()
            .position(is_unsynced);
        places.extend(line.map(|line| format!("first at {}:{}", shown(&file.path), line + 1)));
    }
    let message = format!(
        "{} has PTX for {} without .sync, which sm_70 and later lack",
        failure.source,
        list(refused)
    );
    let help = "add .sync, and the mask of the threads that take part as a last operand: \
        `shfl.sync.up.b32 d, a, b, c, 0xffffffff;` or `vote.sync.ballot.b32 d, p, 0xffffffff;`";
    Some(
        Finding::error(Kind::UnsyncedPtx, message)
            .evidence(places)
            .help(help),
    )
}

fn architecture_too_old(failure: &Failure) -> Option<Finding> {
    let compiled = failure.compiled;
    if compiled.source.language != Language::Cuda {
        return None;
    }
    let (needed, what) = needed_architecture(&failure.errors)?;
    let targets = requested(compiled.line).unwrap_or_default();
    let written = targets.iter().map(|target| target.through.number).min();
    // A retired architecture has become the toolkit's oldest, which is also its default.
    let oldest = compiled.toolkit?.oldest_architecture()?.number;
    let is_raised = compiled
        .mends
        .iter()
        .any(|mend| mend.architecture().is_some());
    if written.unwrap_or(oldest).max(oldest) >= needed || is_raised {
        return None;
    }
    let asked = written.map_or("an older one".into(), |number| format!("sm_{number}"));
    let message = format!(
        "{} uses `{}`, which needs sm_{needed}, but is compiled for {asked}",
        failure.source,
        shown(what)
    );
    let option = format!("-arch=sm_{needed}");
    Some(
        Finding::error(Kind::ArchitectureTooOld, message).help(format!(
            "compile with {option} in place of the older architectures, or put that code under \
             `#if __CUDA_ARCH__ >= {needed}0`; {}",
            without_editing(&option)
        )),
    )
}

fn removed_from_libraries(failure: &Failure) -> Vec<Finding> {
    let Some(toolkit) = failure.compiled.toolkit else {
        return Vec::new();
    };
    let mut findings: Vec<Finding> = Vec::new();
    for (error, name) in failure.unknown_names() {
        let finding = retired::call(&failure.place_of(error), name, toolkit);
        findings.extend(finding.filter(|new| findings.iter().all(|old| old.help != new.help)));
    }
    findings
}

/// `type` is no successor in the same sense: it differs for managed and for plain host memory.
fn pointer_attributes(failure: &Failure) -> Option<Finding> {
    let (error, field) = failure.unknown_names().find(|(error, name)| {
        matches!(*name, "memoryType" | "isManaged") && error.says(&["cudaPointerAttributes"])
    })?;
    let place = failure.place_of(error);
    let message =
        format!("{place} uses cudaPointerAttributes' `{field}`, which was removed in CUDA 11");
    Some(Finding::error(Kind::RemovedCudaApi, message).help(
        "read `type`, which is cudaMemoryTypeManaged for managed memory; plain host memory now \
         gives cudaMemoryTypeUnregistered, where the call once failed",
    ))
}

fn missing_mpi(failure: &Failure) -> Option<Finding> {
    if failure.compiled.missed_header()? != "mpi.h" {
        return None;
    }
    let message = format!(
        "{} includes mpi.h, whose folder only MPI's own compiler wrappers know",
        failure.source
    );
    let install = match which::which("mpicxx") {
        Ok(_) => "",
        Err(_) => "install MPI (such as libmpich-dev) or load its module, and then ",
    };
    Some(Finding::error(Kind::MissingMpi, message).help(format!(
        "{install}compile and link with mpicc, mpicxx or nvcc -ccbin mpicxx; {}",
        without_editing(r#""$(mpicxx -show | cut -d' ' -f2-)""#)
    )))
}

const GET_THE_KIT: &str = "name the folder of the real headers with -I (helper_*.h are in Common/ \
    of NVIDIA's cuda-samples, and cutil*.h and shr*.h in the GPU Computing SDK up to 4.2)";

fn missing_kit_header(failure: &Failure) -> Option<Finding> {
    let header = failure.compiled.missed_header()?;
    if !samples::is_kits_header(Path::new(&header))
        || !samples::may_use_a_kit(&failure.project(), failure.compiled.source.language)
    {
        return None;
    }
    let message = format!(
        "{} includes {}, which belongs to NVIDIA's samples and not to the toolkit",
        failure.source,
        shown(&header)
    );
    let help = match header.contains('/') {
        true => "put the header there, or include it by its name alone".to_owned(),
        false => format!("{GET_THE_KIT}; {}", without_editing("-IFOLDER")),
    };
    Some(Finding::error(Kind::SampleKit, message).help(help))
}

fn left_out_of_kit(failure: &Failure) -> Option<Finding> {
    let supplied = failure.compiled.mends.iter().filter_map(|mend| match mend {
        Mend::Header(header) if header.origin == Origin::SampleKit => Some(header.name),
        _ => None,
    });
    let supplied = list(supplied);
    if supplied.is_empty() {
        return None;
    }
    failure.unknown_names().next()?;
    if let Some((error, name)) = failure
        .unknown_names()
        .find(|it| samples::is_kits_name(it.1))
    {
        let place = failure.place_of(error);
        let message = format!("{place}: `{name}` is not in cudald's stand-in for {supplied}");
        let help = format!("{GET_THE_KIT}; {}", without_editing("-IFOLDER"));
        return Some(Finding::error(Kind::SampleKit, message).help(help));
    }
    // Projects give such names to headers of their own, too.
    (!samples::uses_kits_names(&failure.project())).then(|| {
        let message =
            format!("{supplied} was not found, and was taken for that of NVIDIA's samples");
        Finding::warning(Kind::SampleKit, message)
            .help("if it is the project's own, name its folder with -I")
    })
}

fn for_32_bits(failure: &Failure) -> Option<Finding> {
    let compiled = failure.compiled;
    let finding = cuda_for_32_bits(compiled.line)?;
    let is_cudas = |header: &Path| header.to_string_lossy().starts_with("cuda");
    let uses_cuda = || {
        failure
            .project()
            .other_headers
            .iter()
            .any(|it| is_cudas(it))
    };
    (compiled.is_by_nvcc || uses_cuda()).then_some(finding)
}

/// ptxas speaks of a "32-Bit compilation", although the line asks for none.
fn ptx_with_short_addresses(failure: &Failure) -> Option<Finding> {
    let compiled = failure.compiled;
    let is_too_short = |error: &&Error| {
        error.says(&["32-Bit compilation is no longer supported"])
            || error.says(&["asm operand type size(8)"]) && error.says(&["constraint 'r'"])
    };
    let place = failure.place_of(failure.errors.iter().find(is_too_short)?);
    if cuda_for_32_bits(compiled.line).is_some() {
        return None;
    }
    let message = format!("{place} has inline PTX with 32 bits for an address or a 64-bit value");
    Some(Finding::error(Kind::Needs64Bits, message).help(
        "give that operand the constraint \"l\" in place of \"r\"; one that stands in brackets, \
         as in [%0], must be a pointer",
    ))
}

/// For a compile or a link with CUDA that has failed.
pub fn cuda_for_32_bits(line: &Invocation) -> Option<Finding> {
    let is_32 = |arg: &Arg| {
        let words: Vec<_> = arg
            .words
            .iter()
            .map(|word| word.to_string_lossy())
            .collect();
        let spelled = words.concat().replace('=', "");
        matches!(&*spelled, "-m32" | "--machine32" | "-Xcompiler-m32")
    };
    line.options().any(is_32).then(|| {
        let message = "the line asks for 32-bit code, and this CUDA has only 64-bit code".into();
        Finding::error(Kind::Needs64Bits, message).help(
            "leave out -m32 from every compile and link, and build all objects again; on make's \
             command line, a variable such as CFLAGS=-O2 replaces the Makefile's",
        )
    })
}
