//! Explains names that several objects of a link define. They nearly always come from a header.

use std::collections::BTreeMap;

use bstr::ByteSlice;

use super::mangling::{identifier, readable};
use crate::binary::{Binding, DeviceSymbols, Module, Object, Symbol, source_of_module};
use crate::diagnostic::{Finding, Kind, without_editing};
use crate::inspect::Resolution;
use crate::text::list;
use crate::toolkit::names;

/// nvcc gives each kernel a host function whose name holds this prefix and the kernel's symbol.
const KERNEL_STUB: &[u8] = b"__device_stub__";

/// The kind of thing that is defined more than once, which decides the help.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Entity {
    Function,
    Kernel,
    Variable,
    /// Before gcc 10, C variables without a value were common symbols, which the linker merges.
    CVariable,
}

/// Maps each symbol to its kind and to the sources that define it.
type Definitions<'a> = BTreeMap<&'a [u8], (Entity, Vec<String>)>;

/// Explains a failed host link. Common symbols and inline variables may rightly be defined twice,
/// so the linker's `messages` must confirm each name.
pub fn on_host(resolution: &Resolution, messages: &str) -> Vec<Finding> {
    let complaints = complaints(messages);
    if complaints.is_empty() {
        return Vec::new();
    }
    let mut definitions = Definitions::new();
    for used in &resolution.objects {
        let source = used
            .object
            .users_source_name()
            .unwrap_or_else(|| resolution.label(used));
        for symbol in used.object.global_symbols() {
            let is_strong = symbol.is_defined && symbol.binding == Binding::Global;
            if is_strong && is_named_in(&complaints, symbol.name) {
                let entity = entity_of(&symbol, &used.object, &source);
                let (_, sources) = definitions
                    .entry(symbol.name)
                    .or_insert((entity, Vec::new()));
                sources.push(source.clone());
            }
        }
    }
    findings(definitions)
}

/// Explains a failed device link.
pub fn on_device(modules: &[Module], messages: &str) -> Vec<Finding> {
    let complaints = complaints(messages);
    let read = |module: &Module| {
        Some((
            source_of_module(module.id),
            DeviceSymbols::of(&module.fatbin)?,
        ))
    };
    let modules: Vec<_> = modules.iter().filter_map(read).collect();
    let mut definitions = Definitions::new();
    for (source, symbols) in &modules {
        for name in &symbols.defined {
            let quoted = [b"'", &name[..], b"'"].concat();
            if !complaints
                .iter()
                .any(|it| it.as_bytes().contains_str(&quoted))
            {
                continue;
            }
            let entity = if symbols.kernels.contains(name) {
                Entity::Kernel
            } else if readable(name).contains('(') {
                Entity::Function
            } else {
                Entity::Variable
            };
            let (_, sources) = definitions.entry(name).or_insert((entity, Vec::new()));
            sources.push(source.clone());
        }
    }
    findings(definitions)
}

/// Returns the lines in which nvlink, ld, gold, lld or mold complain of multiple definitions.
fn complaints(messages: &str) -> Vec<&str> {
    let phrases = ["ultiple definition of", "duplicate symbol"];
    let is_one = |line: &&str| phrases.iter().any(|phrase| line.contains(phrase));
    messages.lines().filter(is_one).collect()
}

fn is_named_in(complaints: &[&str], symbol: &[u8]) -> bool {
    let is_separator = |c: char| !c.is_alphanumeric() && c != '_';
    let mut words = complaints.iter().flat_map(|line| line.split(is_separator));
    words.any(|word| word.as_bytes() == identifier(symbol))
}

fn entity_of(symbol: &Symbol, object: &Object, source: &str) -> Entity {
    // The stub's prefix ends with the underscore that begins `_Z`.
    let name = symbol.name.strip_prefix(b"_").unwrap_or(symbol.name);
    let stub = [KERNEL_STUB, name].concat();
    if object
        .global_symbols()
        .any(|it| it.name.contains_str(&stub))
    {
        Entity::Kernel
    } else if symbol.is_function {
        Entity::Function
    } else if source.ends_with(".c") {
        Entity::CVariable
    } else {
        Entity::Variable
    }
}

/// Returns one finding for all the names of one kind that the same sources define.
fn findings(definitions: Definitions) -> Vec<Finding> {
    const MOST_NAMED: usize = 5;
    let mut groups: BTreeMap<(Entity, Vec<String>), Vec<String>> = BTreeMap::new();
    for (name, (entity, sources)) in definitions {
        let is_users = !names::is_internal_symbol(name) && !name.contains_str(KERNEL_STUB);
        // Two definitions of `main` mean two programs, and no header is at fault.
        if sources.len() > 1 && is_users && name != b"main" {
            let names = groups.entry((entity, sources)).or_default();
            names.push(format!("`{}`", readable(name)));
        }
    }
    let finding = |((entity, sources), names): ((Entity, Vec<String>), Vec<String>)| {
        let message = format!("{} is defined in each of {}", names[0], list(&sources));
        let others = list(names.iter().skip(1).take(MOST_NAMED));
        Finding::error(Kind::MultipleDefinition, message)
            .evidence((names.len() > 1).then(|| format!("and so are others: {others}")))
            .help(help(entity, &sources))
    };
    groups.into_iter().map(finding).collect()
}

fn help(entity: Entity, sources: &[String]) -> String {
    if sources.iter().all(|source| *source == sources[0]) {
        return format!("link only one object of {}", sources[0]);
    }
    let in_header = match entity {
        Entity::Function => "mark it `inline` there (in C, `static inline`)".to_owned(),
        Entity::Kernel => "mark it `static` there".to_owned(),
        Entity::Variable => {
            "declare it `extern` there, and define it in one source (`static` would give each \
             source its own copy)"
                .to_owned()
        }
        Entity::CVariable => {
            return format!(
                "if a header declares it without `extern` or a value, compile with -fcommon, the \
                 default before gcc 10; {}",
                without_editing("-fcommon")
            );
        }
    };
    format!(
        "if a header defines it, {in_header}; a source that another one includes must not be \
         compiled as well"
    )
}
