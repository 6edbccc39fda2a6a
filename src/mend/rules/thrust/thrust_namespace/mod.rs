//! Thrust's types in an interface between sources of nvcc and of the host compiler.

use crate::args::Language;
use crate::mend::*;

pub struct ThrustNamespace;

about!(
    ThrustNamespace,
    About {
        name: "thrust-namespace",
        class: Class::Lenient(Era::EarlierCompilers),
        scope: Scope::CudaProject,
        explanation: "Since release 2.3, Thrust puts the GPU architectures of a compile into the names of \
            its types. A function that takes a `thrust::host_vector` then does not link between \
            a source of g++ and a source of nvcc. cudald switches that namespace off in all \
            sources of an old project that uses Thrust.",
        example: "int total(const thrust::host_vector<int> &);   // defined in a .cu file, called \
            from a .cpp file",
        port: "compile every source that uses Thrust as CUDA, for the same architectures",
    }
);

impl SourceMend for ThrustNamespace {
    fn in_line(&self, case: &Case) -> Found {
        only_if(
            case.language() != Language::C
                && case.allows(self)
                && case.setup.policy.project.uses_thrust(),
        )
    }

    fn fix(&self, _: &Subjects, _: Setup, fix: &mut Fix) {
        fix.add(super::releases::WITHOUT_NAMESPACE);
    }

    fn note(&self, _: &Subjects) -> Vec<String> {
        Vec::new()
    }
}
