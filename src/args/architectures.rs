//! Parses the values of `-arch`, `-code` and `-gencode`.

use super::nvcc::Effect;
use super::{Arg, Invocation, Role};
use crate::gpu_arch::Arch;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    Cubin(Arch),
    Ptx(Arch),
    Lto(Arch),
}

impl Code {
    pub fn arch(self) -> Arch {
        let (Code::Cubin(arch) | Code::Ptx(arch) | Code::Lto(arch)) = self;
        arch
    }

    pub fn name(self) -> String {
        match self {
            Code::Cubin(arch) => arch.sm(),
            Code::Ptx(arch) => arch.compute(),
            Code::Lto(arch) => format!("lto_{arch}"),
        }
    }

    fn parse(name: &str) -> Option<Self> {
        let code = match name.split_once('_')?.0 {
            "sm" => Code::Cubin,
            "compute" => Code::Ptx,
            "lto" => Code::Lto,
            _ => return None,
        };
        name.parse().ok().map(code)
    }
}

/// An image, and the virtual architecture that it is compiled through.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    pub through: Arch,
    pub code: Code,
}

pub fn is_architecture_option(arg: &Arg) -> bool {
    matches!(
        arg.role,
        Role::Nvcc(Effect::Architecture | Effect::Code | Effect::GenerateCode)
    )
}

fn names(value: &str) -> impl Iterator<Item = &str> {
    value
        .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        .filter(|name| !["", "arch", "code"].contains(name))
}

/// Returns the targets that the line asks for, or `None` if it says `native`, `all` or something
/// else that only nvcc can read.
pub fn requested(line: &Invocation) -> Option<Vec<Target>> {
    let mut targets = Vec::new();
    let mut add = |through: Code, codes: Vec<Code>| {
        targets.extend(codes.into_iter().map(|code| Target {
            through: through.arch(),
            code,
        }))
    };
    let codes_of = |arg: &Arg| {
        names(arg.value.to_str()?)
            .map(Code::parse)
            .collect::<Option<Vec<_>>>()
    };
    for arg in line.with_role(Role::Nvcc(Effect::GenerateCode)) {
        let mut codes = codes_of(arg).filter(|codes| codes.len() > 1)?;
        let through = if arg
            .value
            .to_str()?
            .trim_start_matches('"')
            .starts_with("code")
        {
            codes.pop()?
        } else {
            codes.remove(0)
        };
        add(through, codes);
    }
    let codes = line
        .with_role(Role::Nvcc(Effect::Code))
        .map(codes_of)
        .collect::<Option<Vec<_>>>()?
        .concat();
    match line
        .nvcc_value(Effect::Architecture)
        .map(|name| Code::parse(name.to_str()?))
    {
        Some(None) => return None,
        Some(Some(through)) if !codes.is_empty() => add(through, codes),
        Some(Some(through @ Code::Ptx(_))) => add(through, vec![through]),
        Some(Some(through)) => add(through, vec![through, Code::Ptx(through.arch())]),
        None => codes.into_iter().for_each(|code| add(code, vec![code])),
    }
    Some(targets)
}
