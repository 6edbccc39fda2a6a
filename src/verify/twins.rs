//! Definitions that were meant to satisfy a missing symbol, and why they do not.

use std::path::Path;

use rustc_hash::FxHashMap;

use super::Missing;
use super::mangling::{
    self, both_forms, identifier, is_mangled, qualified_name, readable, without_abi,
};
use crate::binary::{Archive, Binding, Linked, Object, Symbol};
use crate::diagnostic::{Finding, Kind};
use crate::text::{contains, os, shown};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    Visible,
    /// Local to its object.
    Static,
    /// Local to its program or library.
    Hidden,
    /// Global in a program, but missing from its dynamic symbols.
    Unexported,
}

struct Definition {
    symbol: Symbol<'static>,
    reach: Reach,
    file: String,
    /// Where the fix goes: the source if it is known, else the file.
    source: String,
    is_fortran: bool,
    is_object: bool,
    /// The host side of a kernel.
    is_kernel: bool,
}

/// Collects, from the files it is shown, the definitions that resemble some missing symbol.
pub struct Twins {
    by_likeness: FxHashMap<u64, Vec<Definition>>,
}

pub fn is_fortran_object(object: &Object) -> bool {
    let extension = object
        .source_name()
        .and_then(|name| Path::new(os(name)).extension());
    extension.is_some_and(|extension| {
        extension
            .as_encoded_bytes()
            .first()
            .is_some_and(|first| first.eq_ignore_ascii_case(&b'f'))
    })
}

pub fn is_fortran_file(file: &Linked) -> bool {
    file.needs
        .libraries
        .iter()
        .any(|name| name.starts_with(b"libgfortran"))
}

impl Twins {
    pub fn new(missing: &[Missing]) -> Self {
        Twins {
            by_likeness: missing
                .iter()
                .map(|one| (mangling::likeness(one.name), Vec::new()))
                .collect(),
        }
    }

    pub fn add_object(&mut self, object: &Object<'static>, label: impl Fn() -> String) {
        for symbol in object
            .local_symbols()
            .chain(object.global_symbols())
            .filter(|symbol| symbol.is_defined)
        {
            let Some(found) = self.by_likeness.get_mut(&mangling::likeness(symbol.name)) else {
                continue;
            };
            let is_stub =
                |other: Symbol| contains(other.name, [b"__device_stub_", symbol.name].concat());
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

    /// Looks into the members that `is_wanted`: all of them if `thorough`, else those that the
    /// index points to.
    pub fn add_archive(
        &mut self,
        archive: &Archive<'static>,
        path: &Path,
        thorough: bool,
        is_wanted: impl Fn(usize) -> bool,
    ) {
        let resembling = archive
            .symbols()
            .filter(|(name, _)| self.by_likeness.contains_key(&mangling::likeness(name)));
        let mut offsets: Vec<_> = if thorough {
            archive.members().map(|member| member.offset).collect()
        } else {
            resembling.map(|(_, offset)| offset).collect()
        };
        offsets.dedup();
        for member in offsets
            .into_iter()
            .filter(|&offset| is_wanted(offset))
            .filter_map(|offset| archive.member_at(offset))
        {
            if let Some(object) = member.object(path) {
                self.add_object(&object, || {
                    format!("{}({})", shown(path), shown(os(member.name)))
                });
            }
        }
    }

    pub fn add_linked(&mut self, file: &Linked<'static>, path: &Path) {
        for symbol in file
            .exports()
            .chain(file.all_symbols().filter(|symbol| symbol.is_defined))
        {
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

    /// `is_used` tells whether some other file uses a definition, which makes it an overload and
    /// not a slip.
    pub fn explain(&self, missing: &Missing, is_used: &dyn Fn(&[u8]) -> bool) -> Option<Finding> {
        // An object that has both names means to: it is a wrapper, or holds an overload.
        let candidates = self
            .by_likeness
            .get(&mangling::likeness(missing.name))?
            .iter()
            .filter(|one| !one.is_object || one.file != missing.by);
        let other_parameters = |missing: &Missing, one: &Definition| {
            if is_used(one.symbol.name) {
                return None;
            }
            signature(missing, one)
        };
        let causes: [&Cause; 5] = [&same_name, &cxx_abi, &fortran, &linkage, &other_parameters];
        causes
            .iter()
            .find_map(|cause| candidates.clone().find_map(|one| cause(missing, one)))
    }
}

type Cause<'a> = dyn Fn(&Missing, &Definition) -> Option<Finding> + 'a;

fn finding(kind: Kind, missing: &Missing, but: String) -> Finding {
    Finding::error(
        kind,
        format!(
            "{} needs `{}`, but {but}",
            missing.by,
            readable(missing.name)
        ),
    )
}

fn comparison(missing: &Missing, one: &Definition) -> [String; 2] {
    [
        format!("wanted as:  {}", both_forms(missing.name)),
        format!("defined as: {}", both_forms(one.symbol.name)),
    ]
}

fn same_name(missing: &Missing, one: &Definition) -> Option<Finding> {
    let (name, file, source) = (one.symbol.name, &one.file, &one.source);
    let is_static_twin = one.reach == Reach::Static
        && readable(name).replace("(anonymous namespace)::", "") == readable(missing.name);
    if name != missing.name && !is_static_twin {
        return None;
    }
    Some(match one.reach {
        Reach::Visible => return None,
        Reach::Static if one.is_kernel && qualified_name(name).contains('<') => finding(
            Kind::TemplateKernel,
            missing,
            format!("{file} keeps that instance of the kernel template to itself"),
        )
        .evidence([
            "since CUDA 13, a kernel template cannot be launched from another file \
             in whole-program mode"
                .into(),
        ])
        .help(
            "compile both files with -dc (-rdc=true), or with \
             -static-global-template-stub=false",
        ),
        Reach::Static => finding(
            Kind::StaticDefinition,
            missing,
            format!("the definition in {file} is static"),
        )
        .help(format!(
            "in {source}, remove `static` from it or move it out of the unnamed namespace"
        )),
        Reach::Hidden => finding(
            Kind::HiddenDefinition,
            missing,
            format!("{file} defines it without exporting it"),
        )
        .evidence([
            "it is static, has hidden visibility (as kernels have since CUDA 13), or a \
             version script leaves it out"
                .into(),
        ])
        .help("declare it with __attribute__((visibility(\"default\"))) and without `static`"),
        Reach::Unexported => finding(
            Kind::NotExported,
            missing,
            format!("{file} does not export its definition"),
        )
        .help(format!(
            "link {file} with -rdynamic, or with -Wl,--export-dynamic-symbol={}",
            shown(os(name))
        )),
    })
}

fn is_usable(one: &Definition) -> bool {
    matches!(one.reach, Reach::Visible | Reach::Unexported)
}

fn cxx_abi(missing: &Missing, one: &Definition) -> Option<Finding> {
    let is_new = |name: &[u8]| contains(name, "cxx11");
    let (wanted, name) = (missing.name, one.symbol.name);
    let differs_in_abi_only = is_new(wanted) != is_new(name)
        && without_abi(&readable(wanted)) == without_abi(&readable(name));
    (is_usable(one) && differs_in_abi_only).then(|| {
        let theirs = u8::from(is_new(name));
        finding(
            Kind::CxxAbiMismatch,
            missing,
            format!(
                "{} was compiled with _GLIBCXX_USE_CXX11_ABI={theirs}",
                one.file
            ),
        )
        .evidence(comparison(missing, one))
        .help(format!(
            "compile {} with -D_GLIBCXX_USE_CXX11_ABI={theirs} too, or both with the same value",
            missing.by
        ))
    })
}

fn fortran(missing: &Missing, one: &Definition) -> Option<Finding> {
    let (wanted, name) = (missing.name, one.symbol.name);
    let is_fortran_spelling = |name: &[u8]| name.ends_with(b"_") || contains(name, "_MOD_");
    if !is_usable(one)
        || !one.symbol.is_function
        || wanted == name
        || !mangling::stem(wanted).eq(mangling::stem(name))
    {
        return None;
    }
    // A linked file may hold both languages, so the spelling must agree too.
    let defined_in_fortran = one.is_fortran && is_fortran_spelling(name);
    let called_from_fortran = missing.by_fortran && is_fortran_spelling(wanted);
    let (but, help) = if called_from_fortran
        && !defined_in_fortran
        && wanted.ends_with(b"_")
        && identifier(name) != wanted
    {
        let linkage = if is_mangled(name) {
            ", and declare the definition `extern \"C\"`"
        } else {
            ""
        };
        let help = format!(
            "give the Fortran interface bind(C, name=\"{}\"){linkage}",
            shown(os(identifier(name)))
        );
        (
            "Fortran lowers the case of a name and adds an underscore",
            help,
        )
    } else if defined_in_fortran && !called_from_fortran {
        let help = format!(
            "give the Fortran procedure bind(C, name=\"{}\"), or call it as `{}`",
            shown(os(identifier(wanted))),
            readable(name)
        );
        ("Fortran changes the names that it defines", help)
    } else {
        return None;
    };
    Some(
        finding(
            Kind::FortranName,
            missing,
            format!("{} spells it differently: {but}", one.file),
        )
        .evidence(comparison(missing, one))
        .help(help),
    )
}

fn linkage(missing: &Missing, one: &Definition) -> Option<Finding> {
    let (wanted, name) = (missing.name, one.symbol.name);
    // Only outside namespaces: a method `init` is no twin of a C function `init`.
    let is_twin =
        is_mangled(wanted) != is_mangled(name) && qualified_name(wanted) == qualified_name(name);
    if !is_usable(one) || !one.symbol.is_function || !is_twin {
        return None;
    }
    let export = if one.reach == Reach::Unexported {
        format!(", and link {} with -rdynamic", one.file)
    } else {
        String::new()
    };
    let calls = format!("{} calls `{}`", missing.by, readable(wanted));
    Some(match is_mangled(name) {
        true => Finding::error(
            Kind::MissingExternC,
            format!("{calls}, but {} defines it with C++ linkage", one.file),
        )
        .evidence([format!("defined as: {}", both_forms(name))])
        .help(format!(
            "declare it `extern \"C\"` before its definition in {}, with the same parameter \
             types{export}",
            one.source
        )),
        false => Finding::error(
            Kind::CallerMissingExternC,
            format!("{calls} as C++, but {} defines it with C linkage", one.file),
        )
        .evidence(comparison(missing, one))
        .help(format!(
            "put the declaration that {} sees, or its #include, inside extern \"C\" {{ }}{export}",
            missing.by
        )),
    })
}

fn signature(missing: &Missing, one: &Definition) -> Option<Finding> {
    let (wanted, name) = (missing.name, one.symbol.name);
    // Weak definitions are inline functions and templates, which come in many forms.
    let is_candidate = is_usable(one)
        && one.symbol.binding == Binding::Global
        && is_mangled(wanted)
        && is_mangled(name);
    (is_candidate
        && qualified_name(wanted) == qualified_name(name)
        && readable(wanted) != readable(name))
    .then(|| {
        finding(
            Kind::SignatureMismatch,
            missing,
            format!("{} defines it with other parameters", one.file),
        )
        .evidence(comparison(missing, one))
        .help(format!(
            "make the declaration match the definition in {}; a header that both include \
             keeps them in step",
            one.source
        ))
    })
}
