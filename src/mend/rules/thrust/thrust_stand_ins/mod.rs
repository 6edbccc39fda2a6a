//! Names that Thrust and CUB have removed, for a source that gets no older release of them.

use super::releases::{lacking_names, misses_a_name, would_serve};
use super::result_types;
use crate::diagnostic::{Finding, Kind};
use crate::mend::fix::headers;
use crate::mend::*;
use crate::text::shown;
use crate::toolkit::old_thrust::OldThrust;

pub struct ThrustStandIns;

about!(
    ThrustStandIns,
    About {
        name: "thrust-stand-ins",
        class: Class::Safe,
        scope: Scope::Cuda,
        explanation: "The source uses a name that Thrust or CUB has removed, and no older release is \
            installed. cudald defines the commonest names on top of the toolkit's release. \
            Where that release would compute something else, the compile stops and names the \
            part to install.",
        example: "struct Twice : thrust::unary_function<int, int> { ... };",
        port: "use today's names, such as cuda::maximum for cub::Max",
    }
);

impl SourceMend for ThrustStandIns {
    fn in_errors(&self, case: &Case) -> Found {
        match misses_a_name(case) {
            true => self.likely(case, &case.text()),
            false => Found::new(),
        }
    }

    fn likely(&self, case: &Case, text: &Text) -> Found {
        let rows = lacking_names(case, text).into_iter();
        let rows = rows.filter(|_| case.may_put_thrust_first(text));
        rows.map(|row| row.qualified()).collect()
    }

    fn fix(&self, names: &Subjects, _: Setup, fix: &mut Fix) {
        fix.put_first(self.name(), headers!["stand_ins.h"]);
        fix.add(["-include", "cudald/stand_ins.h"]);
        fix.want(names);
    }

    fn port(&self, name: &str) -> String {
        format!("{name} is gone from today's Thrust and CUB")
    }

    fn findings(&self, case: &Case) -> Vec<Finding> {
        let names = case.tried.of(self);
        let has_base = names.is_some_and(|it| it.iter().any(|name| name.ends_with("ary_function")));
        let functor = match has_base {
            true => result_types::differing(&case.text()),
            false => result_types::ignored_in_output(case)
                .filter(|_| case.tried.choices().thrust.is_none()),
        };
        let Some(at) = functor else {
            return Vec::new();
        };
        let ((file, line), release) = (case.text().place(at), OldThrust::V2_7);
        let message = format!(
            "{}:{line}: a functor returns another type than its base says, and only Thrust before 2.8 believes the base",
            shown(file)
        );
        let help = match would_serve(case, release) && release.folder().is_none() {
            true => format!(
                "run `{}`, and the source gets {}",
                release.install_command(),
                release.part().title
            ),
            false => "make the two types the same".into(),
        };
        let otherwise = match names {
            Some(_) => "",
            None => "; if the source means what it returns, set CUDALD_THRUST=toolkit",
        };
        vec![Finding::error(Kind::RemovedCudaApi, message).help(format!("{help}{otherwise}"))]
    }
}
