//! The steps of one nvcc compile, and which of them can run side by side.
//!
//! nvcc runs a host chain (preprocess, cudafe++) and, for each architecture, a device chain
//! (preprocess, cicc, ptxas) in turn, then fatbinary and the host compiler. All that the device
//! chains take from the host chain is the module's id, which cicc can also work out by itself.
//!
//! The steps change between releases. So they are taken from this nvcc's `--dryrun`, for this line,
//! and a list that holds anything else than is described here is left to nvcc.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::args::Invocation;
use crate::args::nvcc::Effect;
use crate::exec::Command;
use crate::text::{joined, os, shell_quoted};
use crate::variables;

const MAKES_MODULE_ID: &str = "--gen_module_id_file";

/// A step of a chain.
#[derive(Clone, Debug)]
pub struct Task {
    /// The command as nvcc would run it.
    pub command: Command,
    /// The indices of the earlier tasks whose files this task reads.
    pub needs: Vec<usize>,
    /// A form of cicc's command that makes its own module id, and the file that it writes the id
    /// to.
    pub on_its_own: Option<(Command, PathBuf)>,
}

impl Task {
    /// Returns the form of the command that does not wait for the host chain.
    pub fn at_once(&self) -> &Command {
        self.on_its_own
            .as_ref()
            .map_or(&self.command, |(own, _)| own)
    }
}

#[derive(Debug)]
pub struct Overlap {
    /// nvcc's own warnings about the line.
    pub messages: Vec<u8>,
    /// The tasks in nvcc's order, which is also the order of their messages.
    pub chains: Vec<Task>,
    /// The file in which cudafe++ leaves the module's id.
    pub module_id: PathBuf,
    /// fatbinary and the host compiler, which follow all chains.
    pub tail: Vec<Command>,
    /// nvcc writes a dependency file by itself, after this many tasks. The command makes nvcc do
    /// only that.
    pub dependencies: Option<(usize, Command)>,
}

/// An sccache that caches and distributes the steps one by one. sccache usually takes nvcc apart by
/// itself, but it cannot where cudald wraps one of nvcc's tools.
#[derive(Clone, Debug)]
pub struct StepCache {
    pub sccache: OsString,
    pub is_cicc_wrapped: bool,
    pub is_host_compiler_wrapped: bool,
}

impl StepCache {
    /// Makes NVIDIA's tools run inside `folder`, so that the name of that temporary folder is no part
    /// of their cache keys.
    fn script(&self, step: &Listed, folder: &Path) -> Vec<u8> {
        let is_wrapped = match step.kind {
            Kind::Cudafe | Kind::Ptxas => false,
            // Line information names each file by its path from the current folder.
            Kind::Cicc
                if [" -g ", " -generate-line-info "]
                    .iter()
                    .any(|it| step.text.contains_str(it)) =>
            {
                return step.text.into();
            }
            Kind::Cicc => self.is_cicc_wrapped,
            Kind::HostCompile => self.is_host_compiler_wrapped,
            Kind::Preprocess | Kind::Dependencies | Kind::Fatbinary => return step.text.into(),
        };
        let sccache = shell_quoted(&self.sccache);
        let start = match is_wrapped {
            true => joined(format!("{}=", variables::EDITED_TOOLS_CACHE), sccache),
            false => sccache,
        };
        let text = [start.as_bytes(), b" ", step.text].concat();
        if step.kind == Kind::HostCompile {
            // In its direct mode, sccache would hash the line markers, which name the folder.
            return [&b"SCCACHE_DIRECT=false "[..], &text].concat();
        }
        let text = text.replace(joined(folder, "/").as_bytes(), "");
        [
            b"cd ",
            shell_quoted(folder.as_os_str()).as_bytes(),
            b" && ",
            &text,
        ]
        .concat()
    }
}

/// Whether the line asks for something that only one whole run of nvcc gives, or prints its steps.
pub fn is_ruled_out(line: &Invocation) -> bool {
    const OPTIONS: &[&str] = &[
        "-keep",
        "--keep",
        "-save-temps",
        "--save-temps",
        "-time",
        "--time",
        "-objtemp",
        "--objdir-as-tempdir",
        "-split-compile",
        "--split-compile",
    ];
    line.has_prefix(OPTIONS) || line.has(&["-v"]) || line.has_nvcc(Effect::Verbose)
}

/// Returns the command that makes nvcc list the steps of `compile`, with their files in `folder`.
/// Returns `None` if the list, which has one step on each line, could not be read safely.
pub fn dry_run(compile: &Command, folder: &Path) -> Option<Command> {
    let mut dry_run = compile.clone();
    dry_run
        .args(["--dryrun", "--keep", "--keep-dir"])
        .arg(folder);
    let has_line_break = |word: &OsString| word.as_bytes().contains(&b'\n');
    (!compile.replays_input && !compile.words.iter().any(has_line_break)).then_some(dry_run)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Preprocess,
    Dependencies,
    Cudafe,
    Cicc,
    Ptxas,
    Fatbinary,
    HostCompile,
}

/// A step, as nvcc has listed it.
struct Listed<'a> {
    kind: Kind,
    text: &'a [u8],
    /// The step's files that lie in the folder, in the order in which it names them.
    files: Vec<&'a [u8]>,
}

impl<'a> Listed<'a> {
    fn read(text: &'a [u8], folder: &[u8]) -> Option<Self> {
        // nvcc puts each of these names last between a pair of double quotes.
        let in_folder = |piece: &'a [u8]| Some(&piece[piece.find(folder)?..]);
        let files: Vec<_> = text
            .split(|&byte| byte == b'"')
            .filter_map(in_folder)
            .collect();
        let only = |ending: &str| matches!(files[..], [file] if file.ends_with(ending.as_bytes()));
        let kind = match text.split_once_str(" ")?.0 {
            b"--" if text.starts_with(b"-- Filter Dependencies -- > ") => Kind::Dependencies,
            b"cudafe++" if text.contains_str(MAKES_MODULE_ID) => Kind::Cudafe,
            b"\"$CICC_PATH/cicc\"" | b"cicc" if !text.contains_str(MAKES_MODULE_ID) => Kind::Cicc,
            b"ptxas" => Kind::Ptxas,
            b"fatbinary" => Kind::Fatbinary,
            _ if text.contains_str(" -E -x c++ ") && (only(".cpp1.ii") || only(".cpp4.ii")) => {
                Kind::Preprocess
            }
            _ if text.contains_str(" -c -x c++ ") && only(".cudafe1.cpp") => Kind::HostCompile,
            _ => return None,
        };
        Some(Listed { kind, text, files })
    }
}

/// Reads a line `NAME=VALUE`, by which nvcc sets a variable for its steps.
fn variable(text: &[u8]) -> Option<(&'static str, &OsStr)> {
    let (name, value) = text.split_once_str("=")?;
    let is_name = name
        .iter()
        .all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
    is_name.then(|| {
        (
            &*String::from_utf8_lossy(name).into_owned().leak(),
            os(value),
        )
    })
}

/// The variables among the steps that nvcc has listed.
pub fn variables(answer: &[u8]) -> impl Iterator<Item = (&'static str, &OsStr)> {
    let lines = answer.split(|&byte| byte == b'\n');
    lines.filter_map(|line| variable(line.strip_prefix(b"#$ ")?))
}

impl Overlap {
    /// Reads nvcc's list of steps. Returns `None` unless every line is recognised.
    pub fn read(
        answer: &[u8],
        compile: &Command,
        folder: &Path,
        cache: Option<&StepCache>,
    ) -> Option<Self> {
        let mut shell = Command::new("/bin/sh");
        shell.arg("-c").environment = compile.environment.clone();
        let (mut messages, mut listed) = (Vec::new(), Vec::new());
        for line in answer.split_inclusive(|&byte| byte == b'\n') {
            let Some(text) = line.strip_prefix(b"#$ ") else {
                if !line.starts_with(b"nvcc warning") || !listed.is_empty() {
                    return None;
                }
                messages.extend(line);
                continue;
            };
            let text = text.strip_suffix(b"\n")?;
            match variable(text) {
                Some((name, value)) if listed.is_empty() => drop(shell.env(name, value)),
                _ => listed.push(Listed::read(text, folder.as_os_str().as_bytes())?),
            }
        }
        let in_shell = |text: &[u8]| shell.clone().arg(os(text)).clone();
        let command = |step: &Listed| match cache {
            Some(cache) => in_shell(&cache.script(step, folder)),
            None => in_shell(step.text),
        };
        let (chains, tail) = listed.split_at_checked(listed.len().checked_sub(2)?)?;
        if [tail[0].kind, tail[1].kind] != [Kind::Fatbinary, Kind::HostCompile] {
            return None;
        }
        let mut cudafes = chains.iter().filter(|step| step.kind == Kind::Cudafe);
        let (cudafe, None) = (cudafes.next()?, cudafes.next()) else {
            return None;
        };
        let module_id = cudafe
            .files
            .iter()
            .find(|file| file.ends_with(b".module_id"))?;
        let mut overlap = Overlap {
            messages,
            chains: Vec::new(),
            module_id: os(module_id).into(),
            tail: tail.iter().map(command).collect(),
            dependencies: None,
        };
        let mut earlier: Vec<&Listed> = Vec::new();
        for step in chains {
            if step.kind == Kind::Dependencies {
                overlap.dependencies = Some((earlier.len(), only_dependencies(compile)?));
                continue;
            }
            let (mut needs, mut on_its_own) = (needs(step, &earlier, module_id)?, None);
            // A module id may differ from run to run, so a cached cicc takes the cached one.
            if step.kind == Kind::Cicc && cache.is_some() {
                needs.push(earlier.iter().position(|it| it.kind == Kind::Cudafe)?);
            } else if step.kind == Kind::Cicc {
                on_its_own = Some(with_own_module_id(step.text, module_id, earlier.len())?);
            }
            overlap.chains.push(Task {
                command: command(step),
                needs,
                on_its_own: on_its_own.map(|(text, file)| (in_shell(&text), file)),
            });
            earlier.push(step);
        }
        Some(overlap)
    }
}

/// Finds the earlier steps that make this step's files. Returns `None` unless they are of the kinds
/// that it should depend on.
fn needs(step: &Listed, earlier: &[&Listed], module_id: &[u8]) -> Option<Vec<usize>> {
    let maker = |file: &&[u8]| earlier.iter().position(|other| other.files.contains(file));
    let shared = step
        .files
        .iter()
        .filter(|file| step.kind != Kind::Cicc || **file != module_id);
    let needs: Vec<usize> = shared.filter_map(maker).collect();
    let kinds: Vec<Kind> = needs.iter().map(|&index| earlier[index].kind).collect();
    let is_expected = matches!(
        (step.kind, &kinds[..]),
        (Kind::Preprocess, [])
            | (Kind::Cudafe | Kind::Cicc, [Kind::Preprocess])
            | (Kind::Ptxas, [Kind::Cicc])
    );
    is_expected.then_some(needs)
}

fn with_own_module_id(cicc: &[u8], module_id: &[u8], place: usize) -> Option<(Vec<u8>, PathBuf)> {
    let own = joined(os(module_id), format!(".{place}"));
    let option = |file: &OsStr| joined(joined("--module_id_file_name \"", file), "\"");
    let new = joined(format!("{MAKES_MODULE_ID} "), option(&own));
    let text = cicc.replace(option(os(module_id)).as_bytes(), new.as_bytes());
    (text != cicc).then(|| (text, own.into()))
}

/// Turns a compile into a command that only writes its dependency file. `-M` lists the same files
/// as `-MD`.
fn only_dependencies(compile: &Command) -> Option<Command> {
    let mut command = compile.clone();
    let words = &mut command.words;
    let output = words.len().checked_sub(2).filter(|&at| words[at] == "-o")?;
    words.truncate(output);
    let mode = words.iter().rposition(|word| word == "-c")?;
    words.remove(mode);
    let option = words[mode..]
        .iter_mut()
        .find(|word| *word == "-MD" || *word == "-MMD")?;
    *option = if option == "-MD" { "-M" } else { "-MM" }.into();
    Some(command)
}

#[cfg(test)]
mod tests {
    use super::*;

    const ANSWER: &str = r#"nvcc warning : one
#$ PATH=/cuda/bin
#$ gcc -E -x c++ "k.cu" -o "/keep/k.cpp4.ii"
#$ cudafe++ --gen_c_file_name "/keep/k.cudafe1.cpp" --gen_module_id_file --module_id_file_name "/keep/k.module_id" "/keep/k.cpp4.ii"
#$ gcc -E -x c++ "k.cu" -o "/keep/k.cpp1.ii"
#$ "$CICC_PATH/cicc" --module_id_file_name "/keep/k.module_id" "/keep/k.cpp1.ii" -o "/keep/k.ptx"
#$ ptxas "/keep/k.ptx" -o "/keep/k.sm_80.cubin"
#$ ptxas "/keep/k.ptx" -o "/keep/k.sm_86.cubin"
#$ fatbinary "--image3=file=/keep/k.sm_80.cubin" --embedded-fatbin="/keep/k.fatbin.c"
#$ gcc -c -x c++ "/keep/k.cudafe1.cpp" -o "k.o"
"#;

    fn read(answer: &str) -> Option<Overlap> {
        Overlap::read(
            answer.as_bytes(),
            &Command::new("nvcc"),
            Path::new("/keep"),
            None,
        )
    }

    #[test]
    fn the_device_chain_does_not_wait_for_the_host_chain() {
        let overlap = read(ANSWER).unwrap();
        let needs: Vec<_> = overlap.chains.iter().map(|task| &task.needs[..]).collect();
        assert_eq!(needs, [&[][..], &[0], &[], &[2], &[3], &[3]]);
        let (cicc, own_id) = overlap.chains[3].on_its_own.as_ref().unwrap();
        assert!(
            cicc.line()
                .contains(r#"--gen_module_id_file --module_id_file_name "/keep/k.module_id.3""#)
        );
        assert_eq!(
            (own_id.to_str().unwrap(), &overlap.messages[..]),
            ("/keep/k.module_id.3", &b"nvcc warning : one\n"[..])
        );
    }

    #[test]
    fn any_other_list_is_left_to_nvcc() {
        for (old, new) in [
            ("#$ fatbinary", "#$ tileiras \"/keep/k.ptx\"\n#$ fatbinary"),
            ("#$ fatbinary", "a second line of a step\n#$ fatbinary"),
            ("#$ fatbinary", "#$ LATE=1\n#$ fatbinary"),
            ("-o \"k.o\"\n", "-o \"k.o\"\n#$ ptxas \"/keep/k.ptx\"\n"),
            ("cicc\" ", "cicc\" \"/keep/k.cudafe1.cpp\" "),
            ("cicc\" --module_id_file_name", "cicc\" --id"),
            ("--gen_module_id_file ", ""),
        ] {
            assert!(
                ANSWER.contains(old) && read(&ANSWER.replace(old, new)).is_none(),
                "{new}"
            );
        }
        assert!(read("").is_none());
    }
}
