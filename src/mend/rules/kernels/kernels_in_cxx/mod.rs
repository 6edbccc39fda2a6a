//! Compiles a C++ file as CUDA if it has kernels and is given to nvcc or to cudald itself.

use crate::args::{Dialect, Language};
use crate::inspect::messages::Message;
use crate::mend::*;

pub struct KernelsInCxx;

about!(
    KernelsInCxx,
    About {
        name: "kernels-in-cxx",
        class: Class::Safe,
        scope: Scope::Cuda,
        explanation: "A C++ file that is given to nvcc or to cudald itself holds kernels. cudald compiles \
            the file as CUDA.",
        example: "cudald -c kernels.cpp",
        port: "name the file .cu, or compile it with -x cu",
    }
);

impl SourceMend for KernelsInCxx {
    fn in_errors(&self, case: &Case) -> Found {
        let Setup { line, policy, .. } = case.setup;
        let is_cudas = |word: &String| matches!(&word[..], "__global__" | "threadIdx" | "blockIdx");
        let is_about_one = |error: &Message| {
            let file = error.place.iter().map(|(file, _)| file);
            // Thrust's own device code can fail in a C++ file that has no kernels.
            file.into_iter()
                .all(|it| markers::toolkit_folder(it).is_none())
                && (Case::words_about(error).iter().any(is_cudas) || error.details.contains("<<<"))
        };
        only_if(
            (line.dialect == Dialect::Nvcc || policy.serves_as_cxx)
                && case.language() == Language::Cxx
                && case.errors().any(is_about_one)
                // The toolkit's headers define `__global__` as nothing for the host.
                && case.text().mentions(&["__global__", "<<<"]),
        )
    }

    fn choose(&self, _: &Subjects, choices: &mut Choices) {
        choices.language = Some(Language::Cuda);
    }

    fn note(&self, _: &Subjects) -> Vec<String> {
        vec!["kernels in a C++ file (compiled as CUDA; -x cu saves the time)".into()]
    }
}
