//! The one place that decides whether a mend may apply, from its class, the project's age, the
//! purpose of the line and the settings.

use super::{Class, Mend, Scope, Setup};
use crate::args::Language;
use crate::diagnostic::{Finding, Kind};
use crate::exec;
use crate::inspect::purpose::Purpose;
use crate::plan::route::{Reader, reader_of};

/// Why a mend that the evidence calls for is withheld.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    SwitchedOff,
    /// The setting `skip-mends` names the mend.
    Skipped,
    NoCuda,
    NotOld,
    FeatureTest,
}

/// Holds what a compile or a link knows beyond its line.
pub struct Request<'a> {
    pub setup: Setup<'a>,
    /// Whether the source or the link uses CUDA. The answer may cost a run of the preprocessor.
    pub uses_cuda: &'a dyn Fn() -> bool,
    /// Whether the fault is itself a sign of age.
    pub shows_age: &'a dyn Fn() -> bool,
}

impl<'a> Request<'a> {
    /// Makes a request that knows nothing beyond the line.
    pub fn of_line(setup: Setup<'a>) -> Self {
        Request {
            setup,
            uses_cuda: &|| false,
            shows_age: &|| false,
        }
    }

    /// A single command beside a CUDA project is no step of it, and must give what gcc gives.
    pub fn is_in_a_cuda_project(&self) -> bool {
        let Setup { line, policy, .. } = self.setup;
        let is_in_a_build = || policy.is_in_a_build || exec::build_tool().is_some();
        reader_of(line) == Reader::Nvcc
            || policy.settings.written_for.is_some()
            || is_in_a_build() && policy.project.has_cuda()
            || (self.uses_cuda)()
    }

    /// The cheap checks come first, because every compile asks this for some mends.
    pub fn decide(&self, mend: &dyn Mend) -> Result<(), Refusal> {
        let (Setup { line, policy, .. }, about) = (self.setup, mend.about());
        let is_for_any_code = about.scope == Scope::CudaProject;
        // A feature test of CUDA code gets what the build's own CUDA sources would get for certain.
        let spares_feature_tests = is_for_any_code
            && !(about.class == Class::Safe
                && policy.is_probe
                && line.has_language(Language::Cuda));
        if !mend.is_switched_on(&policy.settings) {
            Err(Refusal::SwitchedOff)
        } else if policy.settings.skip_mends.iter().any(|it| it == about.name) {
            Err(Refusal::Skipped)
        } else if spares_feature_tests && policy.is_probe {
            Err(Refusal::FeatureTest)
        } else if is_for_any_code && !self.is_in_a_cuda_project() {
            Err(Refusal::NoCuda)
        } else if let Class::Lenient(era) = about.class
            && !(self.shows_age)()
            && !self.setup.age().is_from(era)
        {
            Err(Refusal::NotOld)
        } else if spares_feature_tests && self.setup.purpose() != Purpose::BuildStep {
            Err(Refusal::FeatureTest)
        } else {
            Ok(())
        }
    }

    /// The finding for a failure that the mend might have fixed, if the gate withholds it. A user who
    /// has switched all mends off, or whose code has nothing to do with CUDA, is not told.
    pub fn withheld(&self, mend: &dyn Mend) -> Option<Finding> {
        let name = mend.name();
        let (why, help) = match self.decide(mend).err()? {
            Refusal::SwitchedOff | Refusal::NoCuda => return None,
            Refusal::Skipped => (
                "the setting `skip-mends` names it".into(),
                format!("take `{name}` out of that setting"),
            ),
            Refusal::NotOld => (
                self.setup.age().to_string(),
                format!(
                    "if the code is new, {}; if it was written for an older CUDA, build again with \
                     CUDALD_WRITTEN_FOR=11, or with the release that it was written for",
                    mend.about().port
                ),
            ),
            Refusal::FeatureTest => (
                "this line is a feature test, so the build may expect it to fail".into(),
                format!("if the test should pass, {}", mend.about().port),
            ),
        };
        let message = format!("the mend `{name}` might answer this failure, and was not applied");
        Some(
            Finding::error(Kind::WithheldMend, message)
                .because(why)
                .help(help),
        )
    }
}
