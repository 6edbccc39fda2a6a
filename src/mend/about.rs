//! Every mend describes itself. The manual's page and `cudald explain` are made from that description.

use crate::config::Settings;
use crate::inspect::project::Era;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// The mend supplies something that was taken away, and changes the meaning of nothing.
    Safe,
    /// The mend accepts what may be a mistake in new code, or restores an older meaning. The project
    /// must be from this era, unless the fault itself shows its age.
    Lenient(Era),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// The fault can only occur in code that uses CUDA.
    Cuda,
    /// The fault can occur in any code. cudald mends it only in the build steps of a CUDA project.
    CudaProject,
}

pub struct About {
    /// Users write this name in settings, so it must not change.
    pub name: &'static str,
    pub class: Class,
    pub scope: Scope,
    /// Says what the fault is in its first sentence, and then what cudald does about it.
    pub explanation: &'static str,
    /// Some code or a command that needs the mend.
    pub example: &'static str,
    /// Says what a maintainer writes so that the mend is no longer needed.
    pub port: &'static str,
}

pub trait Mend: Sync {
    fn about(&self) -> &'static About;

    fn name(&self) -> &'static str {
        self.about().name
    }

    fn is_switched_on(&self, settings: &Settings) -> bool {
        settings.mend.is_on()
    }
}

/// Implements `Mend` from the fields of `About`.
macro_rules! about {
    ($mend:ident, $about:expr) => {
        impl $crate::mend::Mend for $mend {
            fn about(&self) -> &'static $crate::mend::About {
                &$about
            }
        }
    };
}
pub(crate) use about;

impl Class {
    pub fn word(self) -> &'static str {
        match self {
            Class::Safe => "safe",
            Class::Lenient(_) => "lenient",
        }
    }
}

impl About {
    /// The mend's entry in the manual, in Markdown and without a heading.
    pub fn entry(&self) -> String {
        let age = match self.class {
            Class::Safe => "",
            Class::Lenient(Era::OldCompilers) => ", for projects from before CUDA 11 or 12",
            Class::Lenient(Era::EarlierCompilers) => ", for projects from before CUDA 12 or 13",
        };
        let scope = match self.scope {
            Scope::Cuda => "",
            Scope::CudaProject => " It applies only to the build steps of a CUDA project.",
        };
        format!(
            "{}\n\n```\n{}\n```\n\nThis mend is {}{age}.{scope} To do without it, {}.\n",
            self.explanation,
            self.example,
            self.class.word(),
            self.port
        )
    }
}
