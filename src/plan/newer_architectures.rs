//! Replaces architectures that are newer than the toolkit with PTX.

use std::collections::BTreeSet;

use super::architectures::Replacement;
use crate::args::architectures::{Code, Target};
use crate::gpu_arch::Arch;
use crate::text::list;

/// These GPUs came out after others with a higher number. Any other number that a toolkit's list
/// skips is a typing mistake, which nvcc reports.
const LATECOMERS: &[u32] = &[87, 88, 89, 101, 103, 110];

/// Replaces the architectures that the toolkit does not know, or returns `None` if there are none.
/// `supported` is in ascending order.
pub fn lowered(requested: &[Target], supported: &[Arch]) -> Option<Replacement> {
    let newest = supported.last()?.number;
    let is_unknown = |arch: &Arch| {
        let is_real = arch.number > newest || LATECOMERS.contains(&arch.number);
        is_real && supported.iter().all(|known| known.number != arch.number)
    };
    let (mut unknown, mut used) = (BTreeSet::new(), BTreeSet::new());
    let mut targets = Vec::new();
    for target in requested {
        let mut new = vec![*target];
        if is_unknown(&target.code.arch()) {
            let through = match is_unknown(&target.through) {
                true => ancestor(target.through, supported)?,
                false => Arch::portable(target.through.number),
            };
            // Asking for machine code too makes ptxas check the PTX. Otherwise errors would show
            // only on a GPU.
            let codes = match target.code {
                Code::Lto(_) => vec![Code::Lto(through)],
                _ => vec![Code::Cubin(through), Code::Ptx(through)],
            };
            new = codes
                .into_iter()
                .map(|code| Target { through, code })
                .collect();
            unknown.insert(target.code.arch());
            used.insert(through);
        }
        new.retain(|one| !targets.contains(one));
        targets.extend(new);
    }
    (!unknown.is_empty()).then(|| Replacement {
        targets,
        note: format!(
            "this toolkit does not know {}; using PTX for {}, which the driver compiles for such \
             a GPU",
            list(unknown.iter().map(|arch| arch.sm())),
            list(used.iter().map(|arch| arch.compute()))
        ),
    })
}

/// Returns the first architecture of the latest generation before `arch`. A generation's later
/// members are often made for one product.
fn ancestor(arch: Arch, supported: &[Arch]) -> Option<Arch> {
    let numbers = supported.iter().map(|known| known.number);
    let mut earlier = numbers.filter(|&number| number < arch.number);
    earlier.rfind(|number| number % 10 == 0).map(Arch::portable)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::args::architectures::requested;
    use crate::plan::architectures::options_for;
    use crate::testing::line;

    #[test]
    fn only_real_and_unknown_architectures_are_lowered() {
        let supported = [75, 80, 86, 90, 100, 101, 120].map(Arch::portable);
        for (written, wanted) in [
            ("-arch=sm_110", "-arch=sm_100"),
            ("-arch=sm_89", "-arch=sm_80"),
            ("-arch=compute_130f", "-arch=sm_120"),
            ("-gencode arch=compute_90,code=sm_130", "-arch=sm_90"),
            (
                "-gencode arch=compute_80,code=sm_86 -gencode arch=compute_121,code=sm_121",
                "-gencode=arch=compute_80,code=sm_86 -gencode=arch=compute_120,code=sm_120 \
                 -gencode=arch=compute_120,code=compute_120",
            ),
            ("-arch=sm_90a", ""),
            ("-arch=sm_85", ""),
        ] {
            let replacement = lowered(&requested(&line(written)).unwrap(), &supported);
            let options = replacement.map_or(Vec::new(), |it| options_for(&it.targets, &line("")));
            assert_eq!(options.join(" ".as_ref()), wanted, "{written}");
        }
    }
}
