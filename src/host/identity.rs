//! Identifies a compiler as nvcc does, and finds an installed one that a toolkit accepts.

use std::fmt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::{Compiler, Family};
use crate::error::{Error, Result};
use crate::paths::{entries, list_from_variable, resolved};
use crate::store::remembered;
use crate::text::{file_name, shown};

/// cudald prefers the vendors in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Vendor {
    Gcc,
    Clang,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Identity {
    pub vendor: Vendor,
    pub major: u32,
    /// The target's processor, spelled as in a triplet. It is `None` for one that CUDA does not run
    /// on.
    pub processor: Option<&'static str>,
    /// NVIDIA's HPC compilers and Intel's classic one define gcc's macros, and lack many of its options.
    pub is_imitation: bool,
}

impl Identity {
    fn from_macros(macros: &str) -> Option<Self> {
        let number = |name: &str| {
            let (_, rest) = macros.split_once(&format!("#define {name} "))?;
            rest.lines().next()?.parse().ok()
        };
        let (vendor, major) = match number("__clang_major__") {
            Some(major) => (Vendor::Clang, major),
            None => (Vendor::Gcc, number("__GNUC__")?),
        };
        let mut processors = ["x86_64", "aarch64", "powerpc64"].into_iter();
        let processor = processors.find(|name| number(&format!("__{name}__")).is_some());
        Some(Identity {
            vendor,
            major,
            processor,
            is_imitation: ["__NVCOMPILER", "__PGI", "__INTEL_COMPILER"]
                .into_iter()
                .any(|it| number(it).is_some()),
        })
    }
}

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.vendor, self.major)
    }
}

impl fmt::Display for Vendor {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Vendor::Gcc => "gcc",
            Vendor::Clang => "clang",
        })
    }
}

/// The newest major versions that a toolkit accepts, as far as they are known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub gcc: Option<u32>,
    pub clang: Option<u32>,
}

impl Limits {
    pub fn of(self, vendor: Vendor) -> Option<u32> {
        match vendor {
            Vendor::Gcc => self.gcc,
            Vendor::Clang => self.clang,
        }
    }

    pub fn accept(self, identity: Identity) -> bool {
        self.of(identity.vendor)
            .is_none_or(|limit| identity.major <= limit)
    }
}

impl Compiler {
    /// Asks the compiler for its vendor, version and target. This fails if it cannot compile C++.
    pub fn identity(&self) -> Result<Identity> {
        let ask = || self.ask(&["-x", "c++", "-E", "-dM"].map(Into::into), "/dev/null");
        // A script or a cache may lead to another compiler next time, so its answer is not cached.
        let is_the_compiler =
            !super::is_script(&self.program) && Family::of(&resolved(&self.program)).is_some();
        let macros = if is_the_compiler && self.flags.is_empty() {
            remembered("macros", &self.program, "", ask)?
        } else {
            ask()?
        };
        Identity::from_macros(&String::from_utf8_lossy(&macros)).ok_or_else(|| {
            Error::Message(format!("{} is neither gcc nor clang", shown(&self.program)))
        })
    }
}

/// Returns every g++ and clang++ on this machine. A compiler may appear under several names.
pub fn installed() -> impl Iterator<Item = Compiler> {
    // Red Hat keeps its other releases of gcc off PATH.
    let toolsets = entries(Path::new("/opt/rh"))
        .into_iter()
        .map(|top| top.join("root/usr/bin"));
    let folders = list_from_variable("PATH").into_iter().chain(toolsets);
    let is_candidate = |path: &PathBuf| {
        file_name(path).contains_str("g++")
            && Family::of(path) == Some(Family::Cxx)
            && !super::is_wrapper(resolved(path).as_os_str())
    };
    let programs = folders
        .flat_map(|folder| entries(&folder))
        .filter(is_candidate);
    programs.map(|program| Compiler {
        program,
        flags: Vec::new(),
        family: Family::Cxx,
    })
}

/// Returns the newest g++, or else clang++, that is within `limits` and builds for `processor`.
pub fn best_accepted(limits: Limits, processor: &str) -> Option<Compiler> {
    let ranked = |compiler: Compiler| {
        let identity = compiler.identity().ok()?;
        let suits = limits.accept(identity) && identity.processor == Some(processor);
        suits.then_some((
            (identity.vendor, std::cmp::Reverse(identity.major)),
            compiler,
        ))
    };
    let (_, best) = installed()
        .filter_map(ranked)
        .min_by_key(|(rank, _)| *rank)?;
    Some(best)
}
