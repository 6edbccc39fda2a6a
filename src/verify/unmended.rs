//! Explains a failed compile that no mend applies to.

use std::fs;

use bstr::ByteSlice;

use super::removed;
use crate::args::{Arg, Invocation};
use crate::diagnostic::{Finding, Kind, without_editing};
use crate::inspect::compiled::Compiled;
use crate::inspect::messages::{Fault, Message, Symptom};
use crate::text::shown;

static CHECKS: &[fn(&Compiled) -> Option<Finding>] = &[
    synchronize_in_kernel,
    cublas_in_kernel,
    missing_mpi,
    old_openssl,
    for_32_bits,
];

pub fn findings(compiled: &Compiled) -> Vec<Finding> {
    let checks = CHECKS.iter().filter(|_| !compiled.is_success);
    checks.filter_map(|check| check(compiled)).collect()
}

/// Returns the host functions that device code calls, each with its error.
fn called_in_kernels<'a>(compiled: &Compiled<'a>) -> impl Iterator<Item = (&'a Message, &'a str)> {
    compiled
        .messages
        .errors
        .iter()
        .filter_map(|error| match &error.fault {
            Fault::HostFunctionInKernel(name) => Some((error, name.as_str())),
            _ => None,
        })
}

fn synchronize_in_kernel(compiled: &Compiled) -> Option<Finding> {
    let (error, _) = called_in_kernels(compiled)
        .find(|(_, name)| matches!(*name, "cudaDeviceSynchronize" | "cudaThreadSynchronize"))?;
    let place = compiled.place_of(error);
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

/// Explains a call of cuBLAS in a kernel. Only CUDA 13 refuses it in the compiler's front end; with
/// earlier toolkits it fails in ptxas or the device link.
fn cublas_in_kernel(compiled: &Compiled) -> Option<Finding> {
    let source = shown(&compiled.source.path);
    called_in_kernels(compiled)
        .find_map(|(_, name)| removed::cublas_in_a_kernel(&source, name.as_bytes()))
}

fn missing_mpi(compiled: &Compiled) -> Option<Finding> {
    if compiled.messages.missing_header()? != "mpi.h" {
        return None;
    }
    let message = format!(
        "{} includes mpi.h, whose folder only MPI's own compiler wrappers know",
        shown(&compiled.source.path)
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

/// OpenSSL 1.1 hid the fields of these structures.
#[rustfmt::skip]
const HIDDEN_BY_OPENSSL: &[&str] = &["EVP_CIPHER_CTX", "EVP_MD_CTX", "HMAC_CTX", "EVP_CIPHER", "EVP_MD",
    "EVP_PKEY", "BIGNUM", "BN_CTX", "BN_MONT_CTX", "ECDSA_SIG"];

fn old_openssl(compiled: &Compiled) -> Option<Finding> {
    let errors = compiled.messages.errors.iter();
    let (error, name) = errors
        .filter(|error| error.shows(Symptom::IncompleteType))
        .find_map(|error| {
            let mut hidden = HIDDEN_BY_OPENSSL.iter();
            Some((error, hidden.find(|name| error.mentions_anywhere(name))?))
        })?;
    let place = compiled.place_of(error);
    let message = format!("{place}: the fields of `{name}` are hidden since OpenSSL 1.1");
    Some(Finding::error(Kind::OldOpenssl, message).help(format!(
        "port the code to OpenSSL's functions, or install OpenSSL 1.0 in a folder of its own; {}",
        without_editing("'-IFOLDER/include -LFOLDER/lib -Wl,-rpath,FOLDER/lib'")
    )))
}

/// Explains a 32-bit compile that uses CUDA. CUDA's headers stop the preprocessor under -m32, so the
/// preprocessor cannot be asked whether the source includes them.
fn for_32_bits(compiled: &Compiled) -> Option<Finding> {
    let finding = cuda_for_32_bits(compiled.line)?;
    let source = Some(&compiled.source.path).filter(|path| path.is_file());
    let uses_cuda = || {
        source
            .and_then(|it| fs::read(it).ok())
            .is_some_and(|it| it.contains_str("cuda"))
    };
    (compiled.is_by_nvcc || uses_cuda()).then_some(finding)
}

/// Explains a failed compile or link with CUDA, if the line asks for 32-bit code.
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
