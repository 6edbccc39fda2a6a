//! The symbols of device code, from a cubin's symbol table or from PTX declarations.

use super::Binding;
use super::elf::Elf;
use super::fatbin::{Fatbin, Image, Kind};

/// This bit is set in `st_other` for a kernel.
const ENTRY_POINT: u8 = 0x10;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct DeviceSymbols {
    pub defined: Vec<Vec<u8>>,
    pub undefined: Vec<Vec<u8>>,
    /// Undefined symbols whose names suggest that the driver, nvlink or cudadevrt provides them.
    pub probably_built_in: Vec<Vec<u8>>,
    pub kernels: Vec<Vec<u8>>,
    /// The variables that the code defines, whether other modules can see them or not.
    pub variables: Vec<Vec<u8>>,
}

impl DeviceSymbols {
    /// Collects the symbols of all images, since `__CUDA_ARCH__` can make them differ. Returns
    /// `None` if no image can be read.
    pub fn of(fatbin: &Fatbin) -> Option<Self> {
        let kind = if fatbin.of_kind(Kind::Cubin).next().is_some() {
            Kind::Cubin
        } else {
            Kind::Ptx
        };
        let mut all: Option<DeviceSymbols> = None;
        for image in fatbin.of_kind(kind) {
            all.get_or_insert_default().add(image)?;
        }
        let mut all = all?;
        all.probably_built_in = all
            .undefined
            .extract_if(.., |name| is_built_in(name))
            .collect();
        for names in [
            &mut all.defined,
            &mut all.undefined,
            &mut all.kernels,
            &mut all.variables,
        ] {
            names.sort();
            names.dedup();
        }
        Some(all)
    }

    /// Returns `None` if any of the fatbins cannot be read.
    pub fn of_all<'a>(fatbins: impl Iterator<Item = &'a Fatbin<'a>>) -> Option<Vec<Self>> {
        fatbins.map(DeviceSymbols::of).collect()
    }

    pub fn defines(&self, name: &[u8]) -> bool {
        self.defined.iter().any(|defined| defined == name)
    }

    pub fn references(&self) -> impl Iterator<Item = &[u8]> {
        self.undefined
            .iter()
            .chain(&self.probably_built_in)
            .map(Vec::as_slice)
    }

    fn add(&mut self, image: &Image) -> Option<()> {
        let contents = image.contents()?;
        if image.kind == Kind::Ptx {
            contents
                .split(|&byte| byte == b'\n')
                .filter(|line| line.starts_with(b"."))
                .for_each(|line| self.add_ptx(line));
            return Some(());
        }
        let table = Elf::parse(&contents).ok()?.symbol_table();
        for (raw, symbol) in
            (1..table.len()).filter_map(|index| table.raw(index).zip(table.get(index)))
        {
            if symbol.is_function && symbol.is_defined && raw.st_other & ENTRY_POINT != 0 {
                self.kernels.push(symbol.name.to_vec());
            }
            if !symbol.is_function && symbol.is_defined && raw.st_size > 0 {
                self.variables.push(symbol.name.to_vec());
            }
            // Shared memory sized at launch is declared extern and defined nowhere.
            let is_shared_memory = !symbol.is_function && raw.st_other & 0xe0 == 0x40;
            match (symbol.is_defined, symbol.binding) {
                (true, Binding::Global | Binding::Weak) => self.defined.push(symbol.name.to_vec()),
                (false, Binding::Global) if !is_shared_memory => {
                    self.undefined.push(symbol.name.to_vec())
                }
                _ => {}
            }
        }
        Some(())
    }

    /// Reads a declaration such as `.extern .func (.param .b32 result) name` or `.visible .global
    /// .align 4 .u32 name = 1;`.
    fn add_ptx(&mut self, line: &[u8]) {
        let line = String::from_utf8_lossy(line);
        let has = |directive| line.split_whitespace().any(|word| word == directive);
        let after_result = match line.split_once(".func").map(|(_, rest)| rest.trim_start()) {
            Some(rest) if rest.starts_with('(') => {
                rest.split_once(')').map_or("", |(_, name)| name)
            }
            _ => &line,
        };
        let is_name = |word: &&str| {
            word.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_' || c == '$')
        };
        let Some(name) = after_result
            .split([' ', '\t', '(', '[', ';', '='])
            .find(is_name)
        else {
            return;
        };
        if has(".entry") && !has(".extern") {
            self.kernels.push(name.into());
        }
        if (has(".const") || has(".global")) && !has(".extern") {
            self.variables.push(name.into());
        }
        if has(".visible") || has(".weak") {
            self.defined.push(name.into());
        } else if has(".extern") && !has(".shared") {
            self.undefined.push(name.into());
        }
    }
}

fn is_built_in(name: &[u8]) -> bool {
    let is_runtime = name.starts_with(b"cuda") && name.get(4).is_some_and(u8::is_ascii_uppercase);
    is_runtime
        || name.starts_with(b"__")
        || name.starts_with(b".")
        || matches!(name, b"vprintf" | b"malloc" | b"free")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ptx_declarations() {
        let mut symbols = DeviceSymbols::default();
        for line in [
            ".target sm_80",
            ".extern .func  (.param .b32 func_retval0) _Z6triplei",
            ".extern .global .align 4 .u32 stored;",
            ".extern .shared .align 16 .b8 tile[];",
            ".visible .const .align 4 .b8 table[8] = {1, 2};",
            ".visible .entry _Z5applyPi(",
        ] {
            symbols.add_ptx(line.as_bytes());
        }
        assert_eq!(symbols.undefined, [&b"_Z6triplei"[..], b"stored"]);
        assert_eq!(symbols.defined, [&b"table"[..], b"_Z5applyPi"]);
        assert_eq!(symbols.kernels, [b"_Z5applyPi"]);
        assert_eq!(symbols.variables, [b"table"]);
    }
}
