//! Makes the accesses `volatile` by which the lanes of a warp pass values through shared memory.
//!
//! The PTX shows whether a source needs that, and whether the edit has worked. The text only says
//! which arrays to edit.

mod accesses;

use super::gpus::reads_ptx;
use crate::diagnostic::{Finding, Kind};
use crate::inspect::lanes::readable;
use crate::mend::fix::headers;
use crate::mend::*;
use crate::text::shown;

pub struct VolatileSums;

about!(
    VolatileSums,
    About {
        name: "volatile-sums",
        class: Class::Lenient(Era::OldCompilers),
        scope: Scope::Cuda,
        explanation: "The lanes of a warp add up values in shared memory that is not `volatile`. The \
            first compilers wrote each step to memory. Today's compiler keeps the steps in a \
            register, where no other lane sees them. cudald makes those accesses volatile.",
        example: "sums[t] += sums[t + 2];\nsums[t] += sums[t + 1];",
        port: "declare the array volatile, or call __syncwarp() between the steps",
    }
);

/// Returns the first function with such a sum. With `-G`, every access goes to memory.
fn lost_sum(case: &Case) -> Option<String> {
    let is_optimised = !case.setup.line.has(&["-G", "--device-debug"]);
    let is_open = is_optimised && reads_ptx(case) && case.allows(&VolatileSums);
    let lanes = is_open.then(|| case.preprocessor.lanes())?;
    lanes
        .lost_sum
        .clone()
        .filter(|_| lanes.for_new_gpus.is_none())
}

impl SourceMend for VolatileSums {
    fn in_output(&self, case: &Case) -> Found {
        only_if(lost_sum(case).is_some() && would_edit(self, &case.text()))
    }

    /// Such a sum counts on lanes that move in step, which dates the source.
    fn shows_age(&self, _: &Case) -> bool {
        true
    }

    fn is_to_blame(&self, case: &Case) -> bool {
        let words = ["volatile", "cudald_volatile"];
        case.errors()
            .any(|error| words.iter().any(|it| error.mentions_anywhere(it)))
    }

    fn fix(&self, subjects: &Subjects, _: Setup, fix: &mut Fix) {
        fix.after_runtime(self.name(), headers!["volatile_sums.h"]);
        fix.edit(self, subjects);
    }

    fn edit(&self, _: &Subjects, editor: &mut Editor) {
        for access in accesses::between_lanes(editor.text) {
            editor.wrap(access, b"::cudald_volatile");
        }
    }

    fn note(&self, _: &Subjects) -> Vec<String> {
        vec!["sums of a warp in shared memory that is not volatile".into()]
    }

    /// The edit finds only plain subscripts, and works only for the built-in types.
    fn findings(&self, case: &Case) -> Vec<Finding> {
        let Some(function) = lost_sum(case) else {
            return Vec::new();
        };
        let source = shown(&case.compiled.source.path);
        let message =
            format!("{source} adds up a warp's values in a way that today's compiler breaks");
        let finding = Finding::error(Kind::UnsyncedWarpCall, message)
            .because(format!(
                "in {}, the steps of a sum in shared memory are not volatile, and cudald cannot make them so",
                readable(&function)
            ))
            .help(format!(
                "{}; or CUDALD_FLAGS=-G builds the source without optimisation; if the source is \
                 right as it is, build with CUDALD_SKIP_MENDS={}",
                self.about().port,
                self.name()
            ));
        vec![finding]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_array_that_passes_values_to_a_neighbour_is_edited() {
        // Each `@` marks an access that is to become volatile.
        for body in [
            "__attribute__((shared)) int n, s[64]; @s[t] = in[t]; @s[t] += @s[t + 1]; *out = 2 * @s[0];",
            "int v = @s[w][t - 1]; @s[w][t] = v; add(&s[w][0], sizeof s[0], p->s[t]);",
            "if (t) @s[t] = f(@s[t], @s[16 + t]); else @s[t]++;",
            "int own[4]; own[t] += own[t + 1];",
            "tile[y][x] = in[x + 1]; sum += tile[y][k];",
            "if (s[t] == s[t + 1] || s[t] <= s[t + 2]) return;",
        ] {
            let function = |body: &str| format!("__attribute__((device)) void f() {{ {body} }}");
            let edited = editor::edited(&VolatileSums, "", &function(&body.replace('@', "")));
            let marked = edited.replace("::cudald_volatile(", "@");
            let squeezed = |text: &str| text.replace([' ', ')'], "");
            assert_eq!(squeezed(&marked), squeezed(&function(body)));
        }
        let on_host = "void f() { s[t] += s[t + 1]; }";
        assert_eq!(editor::edited(&VolatileSums, "", on_host), on_host);
    }
}
