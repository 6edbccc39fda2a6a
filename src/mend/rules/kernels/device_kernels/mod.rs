//! Removes `__device__` from a kernel. The first toolkits allowed it there, and it meant nothing.

use crate::mend::editor::Editor;
use crate::mend::*;

pub struct DeviceKernels;

about!(
    DeviceKernels,
    About {
        name: "device-kernels",
        class: Class::Safe,
        scope: Scope::Cuda,
        explanation: "A kernel is also declared `__device__`, which the first toolkits allowed. The \
            second qualifier never added anything, so cudald leaves it out.",
        example: "__global__ __device__ void scale(float *x);",
        port: "remove `__device__` from the kernel",
    }
);

impl SourceMend for DeviceKernels {
    fn in_errors(&self, case: &Case) -> Found {
        let is_refused = case.messages().show(Symptom::KernelAlsoDevice);
        only_if(is_refused && would_edit(self, &case.text()))
    }

    fn likely(&self, _: &Case, text: &Text) -> Found {
        only_if(would_edit(self, text))
    }

    fn fix(&self, subjects: &Subjects, _: Setup, fix: &mut Fix) {
        fix.edit(self, subjects);
    }

    fn edit(&self, _: &Subjects, editor: &mut Editor) {
        let text = editor.text;
        let attribute = |name| ["__attribute__", "(", "(", name, ")", ")"];
        let (global, device) = (attribute("global"), attribute("device"));
        for &at in text
            .uses("__attribute__")
            .iter()
            .filter(|&&at| text.has_at(at, &device))
        {
            let end = at + device.len();
            if text.has_at(end, &global) || text.has_at(at.wrapping_sub(global.len()), &global) {
                editor.remove(at..end);
            }
        }
    }

    fn note(&self, _: &Subjects) -> Vec<String> {
        vec!["kernels that are also declared __device__".into()]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_kernel_loses_its_device_qualifier() {
        let spelled = |text: &str| {
            text.replace('G', "__attribute__((global))")
                .replace('D', "__attribute__((device))")
        };
        let source = spelled("G D void a(); D G void b(); D int c; G void d();");
        assert_eq!(
            editor::edited(&DeviceKernels, "", &source),
            spelled("G void a(); G void b(); D int c; G void d();")
        );
    }
}
