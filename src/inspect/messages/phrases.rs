//! Every phrase of nvcc, gcc, clang and gfortran that cudald recognises. The phrases are English,
//! because cudald reads messages only from a run in the C locale and in the compiler's plain format.

use super::{Fault, Message, Need, words};

/// Says what a message complains about. A message can show several symptoms, or none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Symptom {
    /// A name has more than one meaning in its scope.
    Ambiguous,
    /// The message is about a member of a class or a namespace.
    Member,
    /// C calls a function that nothing has declared.
    ImplicitDeclaration,
    /// A parameter, a typedef or a base class has a type that the message does not name.
    UnknownType,
    /// A name before `::` is not a namespace.
    UnknownNamespace,
    /// A type is declared and not defined.
    IncompleteType,
    NoMatchingOverload,
    TooFewArguments,
    Redefinition,
    RedefinedDefaultArgument,
    /// `static` stands before the definition of a static member.
    RepeatedStatic,
    ExceptionSpecificationClash,
    /// The expression was expected to be constant, and is not.
    NotConstant,
    /// A function that has a result can end without `return`.
    MissingReturn,

    /// The source has `register` or `throw(TYPES)`, which C++17 dropped.
    DroppedKeyword,
    /// The source increments a `bool`, which C++17 dropped.
    IncrementedBool,
    /// A macro touches the string before it, which C++11 reads as a suffix.
    MacroAfterString,
    /// A container's comparison is not `const`, which C++17's library demands.
    MutableComparison,
    /// The source uses a conversion that C++11 took away.
    LostConversion,
    Narrowing,
    /// gcc accepts the code with `-fpermissive`, whatever that does to its meaning.
    NeedsPermissive,
    /// gcc accepts the code with `-fpermissive`, and gives it the meaning that it always had.
    HarmlessWhenPermitted,
    NegativeShift,
    /// The C code means something else in C23.
    RefusedByC23,
    /// The toolkit's templates refuse the line's dialect.
    NeedsCxx17,
    /// Thrust 2 and later refuse to ask a `__device__` lambda for its result's type on the host.
    DeviceLambdaResult,
    FortranArgumentMismatch,
    FortranBozConstant,

    BothCublasHeaders,
    Deprecated,
    /// A function is declared both `__global__` and `__device__`.
    KernelAlsoDevice,
    /// Inline PTX has 32 bits for an address or for a 64-bit value.
    ShortPtxOperand,
    /// ptxas is older than the compiler that wrote the PTX.
    UnsupportedPtxVersion,
}

/// A row's symptom shows when a message's first line has one of its phrases. A phrase with `…`
/// needs each of its parts, in the first line or in the lines that follow it.
#[rustfmt::skip]
const SYMPTOMS: &[(Symptom, &[&str])] = &[
    (Symptom::Ambiguous, &["is ambiguous"]),
    (Symptom::Member, &["member"]),
    (Symptom::ImplicitDeclaration, &["implicit declaration", "call to undeclared",
        "implicitly declaring"]),
    (Symptom::UnknownType, &["qualified name is not allowed", "not a class or struct name",
        "expected template-name"]),
    (Symptom::UnknownNamespace, &["namespace name"]),
    (Symptom::IncompleteType, &["incomplete type", "incomplete class type", "storage size of",
        "incomplete definition"]),
    (Symptom::NoMatchingOverload, &["no instance of"]),
    (Symptom::TooFewArguments, &["too few arguments"]),
    (Symptom::Redefinition, &["redefinition of"]),
    (Symptom::RedefinedDefaultArgument, &["redefinition of default argument"]),
    (Symptom::RepeatedStatic, &["static data member", "'static' can only be specified"]),
    (Symptom::ExceptionSpecificationClash, &["exception specification is incompatible"]),
    (Symptom::NotConstant, &["is not an integer constant", "is not a constant expression"]),
    (Symptom::MissingReturn, &["return-type]", "missing return statement"]),
    (Symptom::DroppedKeyword, &["dynamic exception specification", "'register' storage class",
        "\"register\" storage class"]),
    (Symptom::IncrementedBool, &["incrementing a bool", "in 'operator++' is forbidden",
        "incrementing expression of type bool"]),
    (Symptom::MacroAfterString, &["string literal operator", "literal operator not found",
        "invalid suffix on literal", "no matching literal operator"]),
    (Symptom::MutableComparison, &["comparison object must be invocable as const"]),
    (Symptom::LostConversion, &["make_pair…match", "make_pair…rvalue reference",
        "stream…operator==", "stream…operator!=", "stream…no operator \"==\"",
        "stream…no operator \"!=\"", "stream…to 'bool'", "stream…to \"bool\"",
        "static_cast…stringstream", "cannot convert…bool' to",
        "forbids comparison between pointer and integer…'\\0'"]),
    (Symptom::Narrowing, &["narrowing conversion", "cannot be narrowed"]),
    (Symptom::NeedsPermissive, &["[-fpermissive]", "[-Wchanges-meaning]"]),
    (Symptom::HarmlessWhenPermitted, &["extra qualification", "that depend on a template parameter",
        "no declarations were found by argument-dependent lookup", 
        "needed for in-class initialization", "from 'const char*' to 'char*'",
        "left operand of shift expression", "changes meaning"]),
    (Symptom::NegativeShift, &["left operand of shift expression"]),
    (Symptom::RefusedByC23, &["too many arguments to function", "conflicting types for",
        "number of arguments doesn", "bool", "false", "true", "nullptr", "constexpr", "(void)",
        "…c23"]),
    (Symptom::NeedsCxx17, &["requires at least C++17", "requires at least C++ 17"]),
    (Symptom::DeviceLambdaResult, &["lambda in a context that requires querying its return type"]),
    (Symptom::FortranArgumentMismatch, &["Type mismatch in argument", "Type mismatch between actual",
        "Rank mismatch in argument", "Rank mismatch between actual", "contains too few elements"]),
    (Symptom::FortranBozConstant, &["BOZ"]),
    (Symptom::Deprecated, &["declared deprecated"]),
    (Symptom::BothCublasHeaders, &["include both cublas.h and cublas_v2.h"]),
    (Symptom::KernelAlsoDevice, &["illegal combination of memory qualifiers"]),
    (Symptom::ShortPtxOperand, &["32-Bit compilation is no longer supported",
        "asm operand type size(8)…constraint 'r'"]),
    (Symptom::UnsupportedPtxVersion, &["Unsupported .version"]),
];

/// The three compilers use these phrases for an unknown name.
#[rustfmt::skip]
const UNKNOWN: &[&str] = &["is undefined", "has no member", "scope has no", "is not a template",
    "not declared", "has not been declared", "implicit declaration", "undeclared", "no member",
    "is not a member", "does not name a", "unknown type name", "there are no arguments to",
    "no template named", "no type named", "incomplete type", "undefined type", "storage size of"];
#[rustfmt::skip]
const CLASHES: &[&str] = &["already been", "redeclaration", "redefinition", "is ambiguous",
    "is incompatible with \"", "incompatible with previous", "incompatible with that of",
    "cannot overload", "more than one instance"];
#[rustfmt::skip]
const ARGUMENTS: &[&str] = &["argument", "convert", "conversion", "no matching", "passing"];

/// A set of symptoms, with one bit for each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Symptoms(u64);

impl Symptoms {
    pub(super) fn of(text: &str, details: &str) -> Self {
        let is_said = |phrase: &&str| match phrase.contains('…') {
            true => (phrase.split('…')).all(|part| text.contains(part) || details.contains(part)),
            false => text.contains(phrase),
        };
        let shown = SYMPTOMS.iter().filter(|row| row.1.iter().any(is_said));
        Symptoms(shown.fold(0, |bits, (symptom, _)| bits | 1 << *symptom as u32))
    }

    pub(super) fn contains(self, symptom: Symptom) -> bool {
        self.0 & 1 << symptom as u32 != 0
    }
}

fn between<'a>(text: &'a str, start: &str, end: &str) -> Option<&'a str> {
    Some(text.split_once(start)?.1.split_once(end)?.0)
}

fn missing_header(text: &str) -> Option<&str> {
    let of_clang = || text.strip_prefix('\'')?.strip_suffix("' file not found");
    let name = of_clang().or_else(|| Some(text.split_once(": ")?.0))?;
    (!name.contains(' ')).then_some(name)
}

/// ptxas and libcu++ name the architecture that an instruction or a header needs.
fn needed_architecture(text: &str) -> Option<Fault> {
    let phrases = [" requires .target sm_", " are only supported for sm_"];
    let (what, rest) = phrases.iter().find_map(|it| text.split_once(it))?;
    Some(Fault::NeedsArchitecture {
        number: words(rest).next()?.parse().ok()?,
        what: what.trim_start_matches("#error ").trim_matches('"').into(),
    })
}

fn need_for_rdc(severity: &str, text: &str) -> Option<Need> {
    let is_static = " is treated as a static definition";
    if let Some(symbol) = between(text, "Unresolved extern function '", "'") {
        Some(Need::Function(symbol.into()))
    } else if let Some(name) = between(text, "extern declaration of the entity ", is_static) {
        Some(Need::Variable(crate::text::shown(name)))
    } else if text.contains("requires separate compilation mode") {
        Some(Need::Launch)
    } else {
        severity
            .contains("#20280-D")
            .then_some(Need::KernelTemplate)
    }
}

pub(super) fn fault(severity: &str, text: &str) -> Fault {
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| text.contains(phrase));
    let host_function = between(text, "calling a __host__ function(\"", "\"")
        .or_else(|| between(text, "identifier \"", "\" is undefined in device code"));
    if let Some(need) = need_for_rdc(severity, text) {
        Fault::NeedsRdc(need)
    } else if let Some(instruction) = between(text, "Instruction '", "' without '.sync'") {
        Fault::UnsyncedInstruction(instruction.into())
    } else if text.contains("is not valid on compute_70") {
        Fault::UnsyncedInstruction("vote".into())
    } else if let Some(fault) = needed_architecture(text) {
        fault
    } else if let Some(name) = host_function {
        Fault::HostFunctionInKernel(name.into())
    } else if let Some(name) = missing_header(text) {
        Fault::MissingHeader(name.into())
    } else if says(UNKNOWN) {
        Fault::UnknownName
    } else if says(CLASHES) {
        Fault::Clash
    } else if says(ARGUMENTS) {
        Fault::Arguments
    } else {
        Fault::Other
    }
}

impl Message {
    /// The words of an error about an unknown name, without any name that it only suggests.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        words(match self.fault {
            Fault::UnknownName => self.text.split("did you mean").next().unwrap_or_default(),
            _ => "",
        })
    }

    /// The option that the message ends with, such as `-Wnarrowing` or `-Werror=unused`.
    pub fn warning_option(&self) -> Option<&str> {
        let options = self.text.strip_suffix(']')?.rsplit_once('[')?.1;
        options.starts_with("-W").then_some(options)
    }

    /// The standard header that gcc or clang suggests for an unknown name.
    pub fn suggested_header(&self) -> Option<&str> {
        #[rustfmt::skip]
        const PHRASES: &[&str] = &["is defined in header", "or provide a declaration",
            "include the header"];
        let notes = self.details.lines();
        let mut notes = notes.filter_map(|line| Some(line.split_once("note: ")?.1));
        between(
            notes.find(|note| PHRASES.iter().any(|it| note.contains(it)))?,
            "<",
            ">",
        )
    }

    /// The instruction that ptxas refuses, and the architecture that it was asked for.
    pub fn refused_instruction(&self) -> Option<(&str, &str)> {
        let (what, rest) = self.text.split_once("' not supported on .target 'sm_")?;
        Some((what.split_once('\'')?.1, words(rest).next()?))
    }

    /// The types of a refused call's arguments, as nvcc lists them.
    pub fn argument_types(&self) -> Option<&str> {
        between(&self.details, "argument types are: (", "\n")
    }

    /// Whether nvcc says that a template was sound until it got its arguments.
    pub fn is_in_an_instantiation(&self) -> bool {
        self.details.contains("detected during")
    }
}

pub(super) fn is_a_macro_expansion(note: &str) -> bool {
    note.contains("in expansion of macro")
}

/// Whether a line of a failed compile or link says what went wrong.
pub(super) fn is_an_error_line(line: &str) -> bool {
    #[rustfmt::skip]
    const SIGNS: &[&str] = &["error:", "error #", "error  ", "Error:", "fatal ", "undefined reference",
        "cannot find", "multiple definition", "relocation "];
    !line.starts_with(' ')
        && !line.starts_with("collect2")
        && SIGNS.iter().any(|it| line.contains(it))
}
