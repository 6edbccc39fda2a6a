//! Parses the messages of nvcc, gcc or clang into kinds, once. The wording that tells the kinds apart
//! is in `phrases`, and no other module matches a compiler's sentences.

pub mod build_tools;
mod phrases;
pub mod plain;

use std::io::{self, BufRead, Write};
use std::mem::{Discriminant, discriminant};
use std::path::PathBuf;

use rustc_hash::FxHashMap;

pub use phrases::Symptom;
use phrases::Symptoms;

/// A generated table can have thousands of errors of one kind, and the first ones tell enough.
const MOST_OF_A_KIND: usize = 200;
/// The bytes that are kept of the lines after a message's first.
const LONGEST_DETAILS: usize = 16 * 1024;

/// A file, and a line in it.
pub type Place = (PathBuf, usize);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    /// `Message::names` has the candidates.
    UnknownName,
    MissingHeader(String),
    /// A call's arguments do not fit.
    Arguments,
    /// A name has two meanings.
    Clash,
    /// `what` needs the architecture of this number.
    NeedsArchitecture {
        number: u32,
        what: String,
    },
    /// PTX has this warp instruction without `.sync`.
    UnsyncedInstruction(String),
    /// Device code calls this function of the host's.
    HostFunctionInKernel(String),
    /// The source needs relocatable device code.
    NeedsRdc(Need),
    Other,
}

/// Why a source needs relocatable device code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Need {
    /// The source calls the device function that has this symbol.
    Function(Vec<u8>),
    Variable(String),
    Launch,
    KernelTemplate,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    pub place: Option<Place>,
    pub fault: Fault,
    pub text: String,
    /// The lines after the first: the source's line, the arguments' types, and notes.
    pub details: String,
    /// The message comes from ptxas or from nvcc itself, so the source has passed the front end.
    pub is_from_a_tool: bool,
    symptoms: Symptoms,
}

#[derive(Clone, Debug, Default)]
pub struct Messages {
    pub errors: Vec<Message>,
    pub warnings: Vec<Message>,
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_ascii_alphanumeric() && it != '_')
        .filter(|word| !word.is_empty())
}

/// Splits `a.cu(3): rest`, `a.c:3:7: rest` or `a.c:3: rest`.
fn after_place(line: &str) -> Option<(Place, &str)> {
    let (place, rest) = line.split_once(": ")?;
    let (file, number) = match place.strip_suffix(')') {
        Some(place) => place.rsplit_once('(')?,
        None => {
            let (start, last) = place.rsplit_once(':')?;
            let before_column = start.rsplit_once(':');
            let before_column = before_column.filter(|it| it.1.parse::<usize>().is_ok());
            before_column.unwrap_or((start, last))
        }
    };
    Some(((file.into(), number.parse().ok()?), rest))
}

fn is_from_a_tool(line: &str) -> bool {
    line.starts_with("ptxas") || line.starts_with("nvcc ")
}

/// The place, severity and text of a line that starts a message.
fn heading(line: &str) -> Option<(Option<Place>, &str, &str)> {
    if line.starts_with(' ') {
        return None;
    }
    if let Some((place, rest)) = after_place(line) {
        let (severity, text) = rest.split_once(": ")?;
        let is_heading = !rest.starts_with(' ') && !severity.starts_with("note");
        return is_heading.then_some((Some(place), severity, text));
    }
    if is_from_a_tool(line) {
        let (start, text) = line.split_once(" : ")?;
        return Some((None, start.trim_end().rsplit(' ').next()?, text));
    }
    // gfortran has given the place some lines earlier.
    if let Some(text) = line.trim_start_matches("Fatal ").strip_prefix("Error: ") {
        return Some((None, "error", text));
    }
    // The assembler names no line, and neither does gcc for a header that `-include` names.
    let (_, text) = (line.split_once(": fatal error: "))
        .or_else(|| line.split_once("Fatal error: "))
        .or_else(|| line.strip_prefix("error: ").map(|text| ("", text)))?;
    Some((None, "error", text))
}

pub fn without_colours(printed: &[u8]) -> String {
    anstream::adapter::strip_str(&String::from_utf8_lossy(printed)).to_string()
}

/// The line of a failed compile or link that says most.
pub fn first_error(printed: &[u8]) -> Option<String> {
    let text = without_colours(printed);
    let error = text.lines().find(|line| phrases::is_an_error_line(line));
    Some(error.or(text.lines().next())?.trim().into())
}

/// Collects messages one line at a time, so that a flood of them needs little memory.
#[derive(Default)]
struct Parser {
    messages: Messages,
    /// The message that is still getting its details, and whether it is an error.
    open: Option<(Message, bool)>,
    counts: FxHashMap<(bool, Discriminant<Fault>, Symptoms), usize>,
}

impl Parser {
    fn read_line(&mut self, line: &str) {
        let Some((place, severity, text)) = heading(line) else {
            if let Some((message, _)) = &mut self.open
                && message.details.len() < LONGEST_DETAILS
            {
                let end = line.floor_char_boundary(LONGEST_DETAILS);
                message.details.extend([&line[..end], "\n"]);
            }
            return;
        };
        self.close();
        let is_error = !words(severity).any(|it| matches!(it, "warning" | "remark" | "info"));
        let message = Message {
            fault: phrases::fault(severity, text),
            is_from_a_tool: is_from_a_tool(line),
            place,
            text: text.into(),
            details: String::new(),
            symptoms: Symptoms::default(),
        };
        self.open = Some((message, is_error));
    }

    fn close(&mut self) {
        let Some((mut message, mut is_error)) = self.open.take() else {
            return;
        };
        message.symptoms = Symptoms::of(&message.text, &message.details);
        // C only warns of an unknown function, but the link will fail.
        is_error |=
            message.fault == Fault::UnknownName && message.shows(Symptom::ImplicitDeclaration);
        let kind = (is_error, discriminant(&message.fault), message.symptoms);
        let count = self.counts.entry(kind).or_default();
        *count += 1;
        match (*count, is_error) {
            (..=MOST_OF_A_KIND, true) => self.messages.errors.push(message),
            (..=MOST_OF_A_KIND, false) => self.messages.warnings.push(message),
            _ => {}
        }
    }
}

impl Messages {
    pub fn parse(printed: impl BufRead) -> Self {
        let mut parser = Parser::default();
        for line in printed.split(b'\n').map_while(Result::ok) {
            // gcc's English has typographic quotes in a UTF-8 locale.
            parser.read_line(&without_colours(&line).replace(['‘', '’'], "'"));
        }
        parser.close();
        parser.messages
    }

    pub fn all(&self) -> impl Iterator<Item = &Message> {
        self.errors.iter().chain(&self.warnings)
    }

    /// Whether an error shows the symptom.
    pub fn show(&self, symptom: Symptom) -> bool {
        self.errors.iter().any(|error| error.shows(symptom))
    }

    pub fn miss(&self, name: &str) -> bool {
        self.errors.iter().any(|error| error.misses(name))
    }

    /// Each name that may be the one that an error misses, with that error.
    pub fn unknown_names(&self) -> impl Iterator<Item = (&Message, &str)> {
        let errors = self.errors.iter();
        errors.flat_map(|error| error.names().map(move |name| (error, name)))
    }

    /// Returns what a preprocessor reports if it does not find the header that this place includes.
    pub fn of_missing_header(header: &str, place: Place) -> Self {
        let error = Message {
            place: Some(place),
            fault: Fault::MissingHeader(header.into()),
            text: String::new(),
            details: String::new(),
            is_from_a_tool: false,
            symptoms: Symptoms::default(),
        };
        Messages {
            errors: vec![error],
            warnings: Vec::new(),
        }
    }

    /// The preprocessor stops at the first header that it does not find.
    pub fn missing_header(&self) -> Option<&str> {
        self.errors.iter().find_map(|error| match &error.fault {
            Fault::MissingHeader(name) => Some(name.as_str()),
            _ => None,
        })
    }
}

impl Message {
    pub fn shows(&self, symptom: Symptom) -> bool {
        self.symptoms.contains(symptom)
    }

    /// Whether the message's first line has this identifier of the source.
    pub fn mentions(&self, identifier: &str) -> bool {
        words(&self.text).any(|word| word == identifier)
    }

    /// Like `mentions`, but also looks at the quoted source and the notes.
    pub fn mentions_anywhere(&self, identifier: &str) -> bool {
        self.mentions(identifier) || words(&self.details).any(|word| word == identifier)
    }

    pub fn misses(&self, name: &str) -> bool {
        self.names().any(|word| word == name)
    }

    pub fn may_be_about_arguments(&self) -> bool {
        self.fault == Fault::Arguments
    }

    /// The message's own place, and the places where the macros around it were used.
    pub fn places(&self) -> impl Iterator<Item = Place> {
        let notes = self.details.lines().filter_map(after_place);
        let uses = notes.filter(|(_, note)| phrases::is_a_macro_expansion(note));
        let uses = uses.map(|(place, _)| place);
        self.place.clone().into_iter().chain(uses)
    }
}

/// Copies nvcc's messages as its `-w` would have left them. A warning of its front end runs on, with
/// the lines that it quotes, up to an empty line. Its other programs print one line for each.
pub fn copy_without_warnings(mut printed: impl BufRead, to: &mut impl Write) -> io::Result<()> {
    let (mut line, mut is_in_warning, mut follows_warning) = (Vec::new(), false, false);
    while printed.read_until(b'\n', &mut line)? > 0 {
        let text = without_colours(&line);
        let ends_warning = is_in_warning && text.trim().is_empty();
        follows_warning = text.contains("): warning") || follows_warning && !text.contains("error");
        is_in_warning = text.contains("): warning")
            || follows_warning && text.contains("): note")
            || text.starts_with("Remark: The warnings")
            || (is_in_warning && !ends_warning && text.starts_with(' '));
        let tools = ["nvcc ", "ptxas ", "nvlink "];
        let is_tools = tools.iter().any(|it| text.starts_with(it)) && text.contains("warning");
        if !is_in_warning && !ends_warning && !is_tools {
            to.write_all(&line)?;
        }
        line.clear();
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_compilers_messages_get_their_kinds() {
        let Messages { errors, warnings } = Messages::parse(
            "a.cu(6): warning #20044-D: extern declaration of the entity x is treated as a static \
             definition\n  one\n\
             a.cu(7): error: identifier \"saturate\" is undefined\n  two\n\
             b.c:3:5: error: ‘mulhi’ undeclared; did you mean ‘mul24’?\n\
             b.c:1:1: note: three\n\
             b.c:4: error: 'mul24' was not declared in this scope\n\
             ptxas /tmp/a.ptx, line 9; error   : Instruction 'vote' without '.sync'\n\
             ptxas a.ptx, line 3; error   : Feature 'movmatrix' requires .target sm_75 or higher\n\
             <command-line>: fatal error: a/b.h: No such file or directory\n\
             c.c:1:10: fatal error: 'c.h' file not found\n\
             a.cu(8): error: argument of type \"int\" is incompatible with parameter of type \"S\"\n\
             a.cu(9): error: function \"atomicAdd(double *, double)\" has already been defined\n"
                .as_bytes(),
        );
        assert_eq!(
            warnings[0].fault,
            Fault::NeedsRdc(Need::Variable("x".into()))
        );
        assert_eq!(errors[0].place, Some(("a.cu".into(), 7)));
        assert!(errors[0].misses("saturate") && errors[0].details == "  two\n");
        assert!(errors[1].misses("mulhi") && !errors[1].misses("mul24"));
        assert!(errors[1].details.contains("three") && errors[2].misses("mul24"));
        let rest: Vec<_> = errors[3..].iter().map(|it| it.fault.clone()).collect();
        let what = "Feature 'movmatrix'".into();
        let expected = [
            Fault::UnsyncedInstruction("vote".into()),
            Fault::NeedsArchitecture { number: 75, what },
            Fault::MissingHeader("a/b.h".into()),
            Fault::MissingHeader("c.h".into()),
            Fault::Arguments,
            Fault::Clash,
        ];
        assert_eq!(rest, expected);
    }

    #[test]
    fn a_flood_of_one_kind_hides_no_error_of_another() {
        let narrowing = "a.cpp:1:2: error: narrowing conversion of '200' [-Wnarrowing]\n";
        let cut = "a.cpp:9:2: error: cast from 'char*' to 'int' loses precision [-fpermissive]\n";
        let messages = Messages::parse((narrowing.repeat(5000) + cut).as_bytes());
        assert_eq!(messages.errors.len(), MOST_OF_A_KIND + 1);
        assert!(messages.show(Symptom::NeedsPermissive));
    }
}
