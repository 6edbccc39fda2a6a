//! Libraries that old link lines name and that today's toolkit does not have.

/// Says where a library or a header came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    Toolkit,
    /// A feature test must not find these libraries, because the project has its own way to do
    /// without them.
    SampleKit,
}

pub struct Retired {
    /// The name as written after `-l`, without a suffix for the machine or for a static or debug
    /// build.
    stem: &'static str,
    pub origin: Origin,
    /// Why a link can do without the library.
    pub reason: &'static str,
    /// The libraries that a link gets in its place.
    pub instead: &'static [&'static str],
}

const SPLIT_NPP: &str = "NPP is split into smaller libraries, which cudald adds as needed";

const SDK_WINDOWS: &str = "it belongs to the old SDK, whose Makefiles link it with OpenGL";

static RETIRED: &[Retired] = &[
    Retired {
        stem: "cutil",
        origin: Origin::SampleKit,
        reason: "it belongs to the old SDK, and cudald supplies its functions",
        instead: &[],
    },
    Retired {
        stem: "shrutil",
        origin: Origin::SampleKit,
        reason: "it belongs to the old SDK, whose Makefiles link it into every program",
        instead: &[],
    },
    Retired {
        stem: "nvToolsExt",
        origin: Origin::Toolkit,
        reason: "NVTX is now a header with no library",
        // NVTX's header calls dlopen, which was in libdl before glibc 2.34.
        instead: &["-ldl"],
    },
    Retired {
        stem: "GLEW_x86_64",
        origin: Origin::SampleKit,
        reason: "it is the old SDK's name for GLEW, which the link gets from the system",
        instead: &["-lGLEW"],
    },
    Retired::unneeded(
        "cublas_device",
        "cuBLAS has had no device library since CUDA 10",
    ),
    Retired::unneeded("tlshook", "the runtime no longer needs it"),
    Retired::unneeded("paramgl", SDK_WINDOWS),
    Retired::unneeded("rendercheckgl", SDK_WINDOWS),
    Retired::unneeded("npp", SPLIT_NPP),
    Retired::unneeded("nppi", SPLIT_NPP),
    Retired::unneeded("nppicom", SPLIT_NPP),
];

/// The names under which build files look for these libraries on this machine.
pub fn usual_names() -> impl Iterator<Item = String> {
    let endings = ["", "_static", "_x86_64", "64"];
    RETIRED
        .iter()
        .flat_map(move |it| endings.map(|end| format!("{}{end}", it.stem)))
}

impl Retired {
    const fn unneeded(stem: &'static str, reason: &'static str) -> Self {
        Retired {
            stem,
            origin: Origin::Toolkit,
            reason,
            instead: &[],
        }
    }

    pub fn name(&self) -> &'static str {
        self.stem
    }

    /// Looks a library up by its name as written after `-l`.
    pub fn named(name: &str) -> Option<&'static Self> {
        const ENDINGS: &[&str] = &["", "_static", "_x86_64", "_i386", "_i686", "32", "64"];
        let is_it = |retired: &&Retired| {
            let ending = name.strip_prefix(retired.stem);
            ending.is_some_and(|end| ENDINGS.contains(&end.strip_suffix('D').unwrap_or(end)))
        };
        RETIRED.iter().find(is_it)
    }

    /// Looks a library up by a path such as /sdk/lib/libcutil_x86_64.a.
    pub fn of_file(path: &std::path::Path) -> Option<&'static Self> {
        if !path.extension().is_some_and(|it| it == "a" || it == "so") {
            return None;
        }
        Self::named(path.file_stem()?.to_str()?.strip_prefix("lib")?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_with_their_endings_and_no_look_alikes() {
        let stem = |name| Retired::named(name).map(Retired::name);
        for name in [
            "cutil",
            "cutilD",
            "cutil_x86_64",
            "cutil_x86_64D",
            "cutil64",
        ] {
            assert_eq!(stem(name), Some("cutil"));
        }
        assert_eq!(stem("nppi_static"), Some("nppi"));
        for name in ["cutils", "cutil_extra", "nppial", "npps", "cublas"] {
            assert_eq!(stem(name), None);
        }
    }
}
