//! Chooses the `cudald toolkit install` commands that bring the libraries which this machine lacks.

use std::path::Path;

use crate::catalogue::{Group, Part};
use crate::diagnostic::Kind;
use crate::text::{file_name, os, shown};
use crate::toolkit::names;
use crate::toolkit::runtimes::{Release, Runtime};

const FIRST_WITH_COMPILER: u32 = 12;

/// Returns the advice that gets all of `names`, for a program of this major version of CUDA.
/// Returns `None` if one of them is not NVIDIA's.
pub fn advice(names: &[&[u8]], major: Option<u32>) -> Option<String> {
    let is_cudnn =
        |name: &[u8], end: &str| name.starts_with(b"libcudnn") && name.ends_with(end.as_bytes());
    let of_runtime = names
        .iter()
        .find(|name| names::cudart_major(name).is_some());
    let of_runtime = of_runtime.and_then(|name| Release::with_library(name, None));
    // Each entry holds the words of one command, and the version comes first.
    let mut commands: Vec<Vec<String>> = Vec::new();
    for &name in names {
        let mut words = Vec::new();
        if is_cudnn(name, ".so.7") || is_cudnn(name, ".so.8") {
            words.push(format!("cudnn{}", char::from(name[name.len() - 1])));
        } else {
            let part = Part::with_file(name);
            // The old runtimes lack NCCL and cuDNN 9, whose builds for CUDA 12 serve as well.
            let is_separate = part.is_some_and(|it| it.group == Group::Separate);
            let major = major.filter(|&it| !is_separate || it >= FIRST_WITH_COMPILER);
            let release = match Release::with_library(name, major.or(Some(FIRST_WITH_COMPILER)))? {
                Release::Major(major) => of_runtime
                    .filter(|it| it.major() == major)
                    .unwrap_or(Release::Major(major)),
                exact => exact,
            };
            words.push(release.to_string());
            if release.major() >= FIRST_WITH_COMPILER {
                let part = part.filter(|it| it.is_installable() || it.group == Group::Compiler)?;
                words.extend(part.is_installable().then(|| part.name.to_owned()));
            } else if Runtime::named(&words[0]).is_none() {
                return Some(format!(
                    "get the libraries of CUDA {release} from NVIDIA's archive, since cudald cannot \
                     install them; add their folder to LD_LIBRARY_PATH"
                ));
            }
        }
        match commands.iter_mut().find(|known| known[0] == words[0]) {
            Some(known) => {
                words.retain(|word| !known.contains(word));
                known.extend(words);
            }
            None => commands.push(words),
        }
    }
    let spelled = |words: &Vec<String>| format!("`cudald toolkit install {}`", words.join(" "));
    Some(format!(
        "run {}",
        Vec::from_iter(commands.iter().map(spelled)).join(" and ")
    ))
}

/// Returns the advice that gets `part` for a program of this major version of CUDA.
pub fn for_part(part: &Part, major: u32) -> Option<String> {
    let words = match Runtime::named(&major.to_string()) {
        Some(runtime) if part.group != Group::Separate => runtime.name(),
        _ if major < FIRST_WITH_COMPILER => return None,
        _ if part.is_installable() => format!("{major} {}", part.name),
        _ if part.group == Group::Compiler => major.to_string(),
        _ => return None,
    };
    Some(format!("run `cudald toolkit install {words}`"))
}

/// Returns the advice for the library `loaded`, if it is too old and this machine has no newer copy.
pub fn for_outdated(loaded: &Path, kind: Kind) -> Option<String> {
    let name = file_name(loaded);
    if kind == Kind::MissingSymbolVersion && matches!(names::stem(name), b"c" | b"m") {
        return Some(
            "the file was built for a newer Linux than this one; get a build for this system, or \
             run it in a container of a newer one"
                .into(),
        );
    }
    let part = Part::with_file(name).filter(|part| part.is_installable())?;
    Some(format!(
        "this {} is older than the one that the file was built with; install a newer {}",
        part.title,
        shown(os(name))
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn libraries_of_one_release_share_a_command() {
        let commands = |names: &str, major| {
            let names = Vec::from_iter(names.split(' ').map(str::as_bytes));
            advice(&names, major).map(|it| it.replace("cudald toolkit install ", ""))
        };
        let old = "libcublas.so.10 libcudart.so.10.1 libcurand.so.10 libcudnn.so.7";
        assert_eq!(commands(old, Some(10)).unwrap(), "run `10.1` and `cudnn7`");
        let new = "libcudart.so.12 libcublas.so.12 libcublasLt.so.12 libcufft.so.11";
        assert_eq!(commands(new, Some(12)).unwrap(), "run `12 cublas cufft`");
        assert!(
            commands("libcudart.so.8.0", None)
                .unwrap()
                .contains("archive")
        );
        assert_eq!(commands("libnccl.so.2", Some(10)).unwrap(), "run `12 nccl`");
        assert_eq!(commands("libcudart.so.12 libz.so.1", None), None);
    }
}
