//! Finds definitions that were meant to satisfy a missing symbol, and says why they do not.

use std::path::Path;

use bstr::ByteSlice;
use rustc_hash::FxHashMap;

use super::mangling::{
    self, both_forms, comparison, identifier, is_mangled, qualified_name, readable, without_abi,
};
use super::missing::Missing;
use crate::binary::{Archive, Binding, Linked, Object, Symbol};
use crate::diagnostic::{Finding, Kind};
use crate::text::{os, shown};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    Visible,
    /// The symbol is local to its object.
    Static,
    /// The symbol is local to its program or library.
    Hidden,
    /// The symbol is global in a program, but the program does not export it.
    Unexported,
}

struct Definition<'a> {
    symbol: Symbol<'a>,
    reach: Reach,
    file: String,
    /// The place that the user has to change: the source if it is known, or else the file.
    source: String,
    is_fortran: bool,
    is_object: bool,
    /// Whether the symbol is the host's side of a kernel.
    is_kernel: bool,
}

/// Collects, from the files it is shown, the definitions that resemble some missing symbol.
pub struct SimilarSymbols<'a> {
    by_likeness: FxHashMap<u64, Vec<Definition<'a>>>,
}

pub fn is_fortran_object(object: &Object) -> bool {
    let source = object.source_name().unwrap_or_default();
    matches!(source.rsplit_once_str("."), Some((_, [b'f' | b'F', ..])))
}

pub fn is_fortran_file(file: &Linked) -> bool {
    file.needs
        .libraries
        .iter()
        .any(|name| name.starts_with(b"libgfortran"))
}

impl<'a> SimilarSymbols<'a> {
    pub fn new(missing: &[Missing]) -> Self {
        SimilarSymbols {
            by_likeness: missing
                .iter()
                .map(|one| (mangling::likeness(one.name), Vec::new()))
                .collect(),
        }
    }

    pub fn add_object(&mut self, object: &Object<'a>, label: impl Fn() -> String) {
        for symbol in object.definitions() {
            let Some(found) = self.by_likeness.get_mut(&mangling::likeness(symbol.name)) else {
                continue;
            };
            // In a namespace, a static kernel's own name is mangled with an `L` that its stub's lacks.
            let identifier = mangling::identifier(symbol.name);
            let is_stub = |other: Symbol| {
                let kernel = other.name.split_once_str("__device_stub_");
                kernel.is_some_and(|(_, kernel)| mangling::identifier(kernel) == identifier)
            };
            found.push(Definition {
                symbol,
                reach: if symbol.binding == Binding::Local {
                    Reach::Static
                } else {
                    Reach::Visible
                },
                file: label(),
                source: object.users_source_name().unwrap_or_else(&label),
                is_fortran: is_fortran_object(object),
                is_object: true,
                is_kernel: object.local_symbols().any(is_stub),
            });
        }
    }

    /// Adds the members for which `is_wanted` holds. Unless `thorough` is set, only members that
    /// the archive's index points to are read.
    pub fn add_archive(
        &mut self,
        archive: &Archive<'static>,
        path: &Path,
        thorough: bool,
        is_wanted: impl Fn(usize) -> bool,
    ) {
        let resembles = |name| self.by_likeness.contains_key(&mangling::likeness(name));
        let mut offsets: Vec<_> = match thorough {
            true => archive.members().map(|member| member.offset).collect(),
            false => archive
                .symbols()
                .filter(|it| resembles(it.0))
                .map(|it| it.1)
                .collect(),
        };
        offsets.dedup();
        for offset in offsets {
            if is_wanted(offset)
                && let Some(member) = archive.member_at(offset)
                && let Some(object) = member.object(path)
            {
                self.add_object(&object, || member.label(&shown(path)));
            }
        }
    }

    pub fn add_linked(&mut self, file: &Linked<'a>, path: &Path) {
        let listed = file.all_symbols().filter(|symbol| symbol.is_defined);
        for symbol in file.exports().chain(listed) {
            let Some(found) = self.by_likeness.get_mut(&mangling::likeness(symbol.name)) else {
                continue;
            };
            let reach = match symbol.binding {
                _ if file.defines(symbol.name) => Reach::Visible,
                Binding::Global | Binding::Weak if file.is_program && !symbol.is_hidden => {
                    Reach::Unexported
                }
                _ => Reach::Hidden,
            };
            let (label, is_fortran) = (shown(path), is_fortran_file(file));
            if !found
                .iter()
                .any(|known| known.symbol.name == symbol.name && known.file == label)
            {
                let source = format!("the source of {label}");
                found.push(Definition {
                    symbol,
                    reach,
                    file: label,
                    source,
                    is_fortran,
                    is_object: false,
                    is_kernel: false,
                });
            }
        }
    }

    /// `is_used` tells whether another file uses a definition, which is then an overload.
    pub fn explain(&self, missing: &Missing, is_used: &dyn Fn(&[u8]) -> bool) -> Option<Finding> {
        // An object that has both names does so on purpose: it is a wrapper, or holds an overload.
        let candidates = self
            .by_likeness
            .get(&mangling::likeness(missing.name))?
            .iter()
            .filter(|one| !one.is_object || one.file != missing.by);
        let usable = candidates
            .clone()
            .filter(|it| matches!(it.reach, Reach::Visible | Reach::Unexported));
        let first_with = |cause: Cause| usable.clone().find_map(|one| cause(missing, one));
        let mut unused = usable.clone().filter(|one| !is_used(one.symbol.name));
        (candidates.clone().find_map(|one| same_name(missing, one)))
            .or_else(|| {
                [cxx_abi, thrust, fortran, linkage]
                    .into_iter()
                    .find_map(first_with)
            })
            .or_else(|| unused.find_map(|one| signature(missing, one)))
    }
}

type Cause = fn(&Missing, &Definition) -> Option<Finding>;

fn same_name(missing: &Missing, one: &Definition) -> Option<Finding> {
    let (name, file, source) = (one.symbol.name, &one.file, &one.source);
    let is_in_unnamed_namespace = one.reach == Reach::Static
        && readable(name).replace("(anonymous namespace)::", "") == readable(missing.name);
    if name != missing.name && !is_in_unnamed_namespace {
        return None;
    }
    Some(match one.reach {
        Reach::Visible => return None,
        Reach::Static if one.is_kernel && qualified_name(name).contains('<') => {
            let but = format!("but {file} keeps that instance of the kernel template to itself");
            let why = "since CUDA 13, a kernel template cannot be launched from another file in \
                       whole-program mode";
            let help = "compile both files with -dc (-rdc=true), or build again with \
                        CUDALD_WRITTEN_FOR=12, which adds -static-global-template-stub=false";
            missing
                .error(Kind::TemplateKernel, but)
                .because(why)
                .help(help)
        }
        Reach::Static => {
            let but = format!("but the definition in {file} is static");
            missing.error(Kind::StaticDefinition, but).help(format!(
                "in {source}, remove `static` from it or move it out of the unnamed namespace"
            ))
        }
        Reach::Hidden => {
            let but = format!("but {file} defines it without exporting it");
            let why = "it is static, has hidden visibility (as kernels have since CUDA 13), or a \
                       version script leaves it out";
            let help =
                "declare it with __attribute__((visibility(\"default\"))) and without `static`";
            missing
                .error(Kind::HiddenDefinition, but)
                .because(why)
                .help(help)
        }
        Reach::Unexported => {
            let but = format!("but {file} does not export its definition");
            missing.error(Kind::NotExported, but).help(format!(
                "link {file} with -rdynamic, or with -Wl,--export-dynamic-symbol={}",
                shown(os(name))
            ))
        }
    })
}

/// Reports a definition under another symbol, and gives both symbols as evidence.
fn mismatch(kind: Kind, missing: &Missing, one: &Definition, how: &str) -> Finding {
    let finding = missing.error(kind, format!("but {} {how}", one.file));
    finding.evidence(comparison(missing.name, one.symbol.name))
}

fn thrust(missing: &Missing, one: &Definition) -> Option<Finding> {
    let help = super::thrust::help(missing.name, one.symbol.name)?;
    Some(
        mismatch(
            Kind::MixedThrust,
            missing,
            one,
            "defines it for another Thrust",
        )
        .help(help),
    )
}

fn cxx_abi(missing: &Missing, one: &Definition) -> Option<Finding> {
    let is_new = |name: &[u8]| name.contains_str("cxx11");
    let (wanted, name) = (missing.name, one.symbol.name);
    let differs_in_abi_only = is_new(wanted) != is_new(name)
        && without_abi(&readable(wanted)) == without_abi(&readable(name));
    differs_in_abi_only.then(|| {
        let theirs = format!("_GLIBCXX_USE_CXX11_ABI={}", u8::from(is_new(name)));
        let by = &missing.by;
        mismatch(
            Kind::CxxAbiMismatch,
            missing,
            one,
            &format!("was compiled with {theirs}"),
        )
        .help(format!(
            "compile {by} with -D{theirs} too, or both with the same value"
        ))
    })
}

fn fortran(missing: &Missing, one: &Definition) -> Option<Finding> {
    let (wanted, name) = (missing.name, one.symbol.name);
    let is_fortran_spelling = |name: &[u8]| name.ends_with(b"_") || name.contains_str("_MOD_");
    if !one.symbol.is_function || wanted == name || !mangling::stem(wanted).eq(mangling::stem(name))
    {
        return None;
    }
    // A linked file may hold both languages, so the spelling must agree too.
    let defined_in_fortran = one.is_fortran && is_fortran_spelling(name);
    let called_from_fortran = missing.by_fortran && is_fortran_spelling(wanted);
    let (how, help) = if defined_in_fortran && !called_from_fortran {
        let (wanted, name) = (shown(os(identifier(wanted))), readable(name));
        let help = format!(
            "give the Fortran procedure bind(C, name=\"{wanted}\"), or call it as `{name}`"
        );
        ("changes the names that it defines", help)
    } else if called_from_fortran
        && !defined_in_fortran
        && wanted.ends_with(b"_")
        && identifier(name) != wanted
    {
        let plain = shown(os(identifier(name)));
        let mut help = format!("give the Fortran interface bind(C, name=\"{plain}\")");
        if is_mangled(name) {
            help += ", and declare the definition `extern \"C\"`";
        }
        ("lowers the case of a name and adds an underscore", help)
    } else {
        return None;
    };
    let how = format!("spells it differently: Fortran {how}");
    Some(mismatch(Kind::FortranName, missing, one, &how).help(help))
}

fn linkage(missing: &Missing, one: &Definition) -> Option<Finding> {
    let (wanted, name) = (missing.name, one.symbol.name);
    // Names in namespaces never match, because a method `init` is not meant for a C function
    // `init`.
    let is_same_name =
        is_mangled(wanted) != is_mangled(name) && qualified_name(wanted) == qualified_name(name);
    if !one.symbol.is_function || !is_same_name {
        return None;
    }
    let (by, file, source) = (&missing.by, &one.file, &one.source);
    let calls = format!("{by} calls `{}`", readable(wanted));
    let mut finding = if is_mangled(name) {
        let message = format!("{calls}, but {file} defines it with C++ linkage");
        Finding::error(Kind::MissingExternC, message)
            .because(format!("defined as: {}", both_forms(name)))
            .help(format!(
                "declare it `extern \"C\"` before its definition in {source}, with the same \
                 parameter types"
            ))
    } else {
        let message = format!("{calls} as C++, but {file} defines it with C linkage");
        Finding::error(Kind::CallerMissingExternC, message)
            .evidence(comparison(wanted, name))
            .help(format!(
                "put the declaration that {by} sees, or its #include, inside extern \"C\" {{ }}"
            ))
    };
    if one.reach == Reach::Unexported {
        finding.help += &format!(", and link {file} with -rdynamic");
    }
    Some(finding)
}

fn signature(missing: &Missing, one: &Definition) -> Option<Finding> {
    let (wanted, name) = (missing.name, one.symbol.name);
    // Weak definitions are inline functions and templates, which come in many forms.
    let is_candidate =
        one.symbol.binding == Binding::Global && is_mangled(wanted) && is_mangled(name);
    if !is_candidate
        || qualified_name(wanted) != qualified_name(name)
        || readable(wanted) == readable(name)
    {
        return None;
    }
    let help = format!(
        "make the declaration match the definition in {}; a header that both include keeps them \
         in step",
        one.source
    );
    let how = "defines it with other parameters";
    Some(mismatch(Kind::SignatureMismatch, missing, one, how).help(help))
}
