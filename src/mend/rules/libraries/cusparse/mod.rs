//! Forwards the calls that cuSPARSE lost in CUDA 11 and 12 to today's library.

use crate::mend::fix::{LANGUAGE, headers};
use crate::mend::supplied::File;
use crate::mend::*;

pub struct Cusparse;

/// The kernel in multiply.ptx for one type of value, as a C string.
fn kernel_for(real: &str, is_complex: bool) -> String {
    let part = if real == "f32" { 4 } else { 8 };
    let mut text = String::new();
    for line in include_str!("multiply.ptx").lines() {
        let mut line = line.split("//").next().unwrap_or_default().trim();
        let mut applies = true;
        while let Some((tag, rest)) = line.strip_prefix('[').and_then(|it| it.split_once("] ")) {
            applies &= tag == real || tag == "complex" && is_complex;
            line = rest;
        }
        if applies && !line.is_empty() {
            text += &format!("\"{line}\\n\" \\\n");
        }
    }
    text.replace("$REAL", real)
        .replace("$PART", &part.to_string())
        .replace("$SIZE", &(part << u32::from(is_complex)).to_string())
}

fn files() -> impl Iterator<Item = File> {
    let types = [("f32", false), ("f64", false), ("f32", true), ("f64", true)];
    let kernels = types.map(|(real, is_complex)| kernel_for(real, is_complex));
    let kernels = format!("#define CUDALD_SPARSE_KERNELS {}\n", kernels.join(", "));
    let written = headers![
        "sparse.h",
        "sparse_matrix.h",
        "sparse_products.h",
        "sparse_typed.h"
    ];
    let made = ("cudald/sparse_kernels.h".into(), kernels.into());
    written.into_iter().chain([made])
}

about!(
    Cusparse,
    About {
        name: "old-cusparse",
        class: Class::Safe,
        scope: Scope::Cuda,
        explanation: "The code calls functions that cuSPARSE lost in CUDA 11 and 12. cudald forwards them \
            to the generic interface of today's cuSPARSE.",
        example: "cusparseScsrmv(handle, operation, m, n, nnz, &alpha, descr, values, rows, columns, \
            x, &beta, y);",
        port: "call cuSPARSE's generic functions, such as cusparseSpMV",
    }
);

impl SourceMend for Cusparse {
    fn in_errors(&self, case: &Case) -> Found {
        case.missed("cusparse")
    }

    fn in_output(&self, case: &Case) -> Found {
        case.removed_calls("cusparse")
    }

    fn likely(&self, case: &Case, text: &Text) -> Found {
        case.removed_in(text, "cusparse")
    }

    fn fix(&self, names: &Subjects, _: Setup, fix: &mut Fix) {
        let wrapped = ["cusparse.h", "cusparse_v2.h", "cusolverSp.h"];
        fix.after(&wrapped, "CUSPARSE_H_", self.name(), files());
        fix.want(names);
    }

    fn note(&self, _: &Subjects) -> Vec<String> {
        vec!["calls that cuSPARSE has lost".into()]
    }
}

impl BuildMend for Cusparse {
    fn definitions(&self, link: &Link, fix: &mut Fix) -> Option<Definitions> {
        let mended = link.missing("cusparse")?;
        link.setup.toolkit?.header("cusparse.h")?;
        fix.want(&mended);
        let own = headers!["definitions.c"].into_iter().chain(files());
        let folder = fix.supply(self.name(), own.chain([fix::file(LANGUAGE)]));
        Some(Definitions {
            source: folder.join("cudald/definitions.c"),
            reason: "an object calls a function that cuSPARSE has lost",
            mended,
        })
    }
}
