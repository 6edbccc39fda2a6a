//! The device link: cudald's own before a link, and the user's `-dlink` line.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::nvcc::{self, NO_DEPRECATION_WARNING};
use super::session::Session;
use crate::args::architectures::Code;
use crate::args::nvcc::Effect;
use crate::args::{Audience, Dialect, Role};
use crate::binary::fatbin::{Fatbin, Kind};
use crate::binary::{self, Machine, write};
use crate::error::{Error, IoContext, Result};
use crate::exec::{Command, Outcome, is_safe_for_nvcc};
use crate::gpu_arch::Arch;
use crate::inspect::{Resolution, Selected};
use crate::plan::architectures::{device_link_option, for_device_link};
use crate::plan::nvcc_options::{Step, for_host};
use crate::text::{joined, list};
use crate::verify;

/// nvcc passes its inputs on in one shell command, whose length is limited.
const MOST_INPUTS_ON_THE_LINE: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Program,
    Library,
    /// There is another way to go, so a failure is not reported.
    Trial,
}

fn has_lto(fatbins: &[&Fatbin]) -> bool {
    fatbins
        .iter()
        .any(|fatbin| fatbin.of_kind(Kind::Lto).next().is_some())
}

fn nvcc_for(session: &Session, uses_lto: bool) -> Result<PathBuf> {
    if uses_lto {
        nvcc::nvcc_for_lto(session)
    } else {
        Ok(session.toolkit()?.nvcc.clone())
    }
}

/// Gives `command` the architectures that suit the modules.
fn add_architectures(session: &Session, command: &mut Command, fatbins: &[&Fatbin]) -> Result<()> {
    let options = nvcc::architecture_options(session)?;
    let targets = nvcc::targets_of(&options).unwrap_or_default();
    let asked: Vec<Arch> = targets
        .iter()
        .filter(|target| !matches!(target.code, Code::Ptx(_)))
        .map(|target| target.code.arch())
        .collect();
    let toolkit = session.toolkit()?;
    // Asking nvcc costs a process, and it has not retired what it compiled itself.
    let is_own_code = toolkit
        .version()
        .is_some_and(|own| fatbins.iter().all(|fatbin| fatbin.toolkit() == Some(own)));
    let oldest = if is_own_code {
        None
    } else {
        toolkit.oldest_architecture()
    };
    let chosen = for_device_link(fatbins, &asked, oldest);
    if chosen.is_empty() {
        command.args(options);
        return Ok(());
    }
    let names = list(chosen.iter().map(|arch| arch.sm()));
    let refused: Vec<_> = asked
        .iter()
        .filter(|arch| chosen.iter().all(|one| one.number != arch.number))
        .map(|arch| arch.sm())
        .collect();
    if !refused.is_empty() {
        session.note(format!(
            "the objects have no code for {}, so the device link is for {names}",
            list(refused)
        ));
    }
    command
        .args(chosen.into_iter().map(device_link_option))
        .arg(NO_DEPRECATION_WARNING);
    command.because(format!("the objects have code for {names}"));
    Ok(())
}

/// The options of a link line that bear on its device link, in nvcc's spelling.
fn start_own_command(session: &Session, uses_lto: bool) -> Result<Command> {
    let mut command = nvcc::bare_command(session, &nvcc_for(session, uses_lto)?)?;
    for arg in session.line.options() {
        let picks_target = ["--sysroot", "--target", "-target", "--gcc-toolchain", "-B"]
            .iter()
            .any(|name| arg.first_word().starts_with(name.as_bytes()));
        match (arg.role, arg.audience) {
            (
                Role::Nvcc(Effect::Passed | Effect::Cudadevrt | Effect::Verbose | Effect::Threads),
                _,
            ) => command.args(&arg.words),
            (Role::Host, Audience::Both | Audience::Host) if picks_target => {
                command.args(arg.words.iter().flat_map(for_host))
            }
            _ => continue,
        };
    }
    command.args(
        session
            .toolkit()?
            .library_dirs
            .iter()
            .map(|folder| joined("-L", folder)),
    );
    command
        .args(uses_lto.then_some("-dlto"))
        .args(for_host("-fPIC"))
        .arg("-dlink");
    Ok(command)
}

/// A file that shows nvlink exactly this module.
fn file_for(
    session: &Session,
    resolution: &Resolution,
    selected: &Selected,
    machine: Machine,
) -> Result<PathBuf> {
    let path = &resolution.inputs[selected.input].path;
    match selected
        .used
        .as_ref()
        .filter(|used| used.object.device.modules().len() == 1)
    {
        Some(used)
            if used.member.is_none()
                && is_safe_for_nvcc(path)
                && path.extension().is_some_and(|e| e == "o") =>
        {
            Ok(path.clone())
        }
        Some(used) => session.scratch.write(
            used.member
                .map_or(path.as_os_str(), |member| crate::text::os(member.name)),
            "o",
            used.object.bytes(),
        ),
        None => {
            let bytes = write::module_object(&selected.module, machine)
                .ok_or_else(|| Error::message("cannot repack a device module"))?;
            session.scratch.write(path, "o", &bytes)
        }
    }
}

/// Given only nvcc's objects, nvlink takes them for the whole program and keeps just the kernels
/// that they name.
fn may_be_used_elsewhere(
    session: &Session,
    resolution: &Resolution,
    selected: &[Selected],
    purpose: Purpose,
) -> bool {
    let users_objects = resolution
        .objects
        .iter()
        .filter(|used| !resolution.inputs[used.input].is_toolkit_library());
    (purpose == Purpose::Library && session.line.dialect == Dialect::Gcc)
        || resolution.is_uncertain
        || users_objects.count() > selected.len()
}

/// Device-links the modules that a link uses, and returns the object.
pub fn for_link(
    session: &Session,
    resolution: &Resolution,
    selected: &[Selected],
    machine: Machine,
    purpose: Purpose,
) -> Result<PathBuf> {
    let fatbins: Vec<_> = selected.iter().map(|one| &one.module.fatbin).collect();
    let mut command = start_own_command(session, has_lto(&fatbins))?;
    let labels: Vec<_> = selected.iter().map(|one| one.label(resolution)).collect();
    let more = if labels.len() > 5 {
        format!(" and {} more", labels.len() - 5)
    } else {
        String::new()
    };
    command.because(format!(
        "no device link covers the relocatable device code of {}{more}",
        list(labels.iter().take(5))
    ));
    add_architectures(session, &mut command, &fatbins)?;

    let mut files = selected
        .iter()
        .map(|one| file_for(session, resolution, one, machine).map(OsString::from))
        .collect::<Result<Vec<_>>>()?;
    if may_be_used_elsewhere(session, resolution, selected, purpose) {
        let bytes = write::empty_object(machine)
            .ok_or_else(|| Error::message("cannot make an empty object"))?;
        files.push(session.scratch.write("other-code", "o", &bytes)?.into());
        command.because(
            "an empty object stands for the other code, or nvlink would drop kernels \
             that only it launches",
        );
    }
    if files.len() > MOST_INPUTS_ON_THE_LINE {
        let listing = session.scratch.write(
            "modules",
            "txt",
            &crate::args::response::join(&files.split_off(1)),
        )?;
        command.arg("-Xnvlink").arg(joined("-optf=", listing));
    }
    if selected
        .iter()
        .any(|one| one.used.as_ref().is_none_or(|used| used.member.is_some()))
    {
        command.because(
            "the modules that are used are copied out of their libraries, since nvlink would take \
             every member",
        );
    }
    let object = session.scratch.path("device-link", "o")?;
    let outcome = session.capture(command.args(files).arg("-o").arg(&object))?;
    if !outcome.is_success() && purpose == Purpose::Trial {
        return Err(Error::Exit(1));
    }
    outcome.replay();
    if !outcome.is_success() && session.verifies() {
        let modules: Vec<_> = labels
            .into_iter()
            .zip(selected.iter().map(|one| one.module.clone()))
            .collect();
        let files: Vec<_> = resolution
            .inputs
            .iter()
            .map(|input| input.path.clone())
            .collect();
        session.explain(verify::device_link::after_failure(
            &modules,
            &files,
            session.toolkit()?,
            purpose == Purpose::Library,
        ));
    }
    nvcc::check(session, &outcome)?;
    Ok(object)
}

/// In a dry run, the device link that objects which do not exist yet may need.
pub fn show_for_new_objects(session: &Session, objects: &[PathBuf]) -> Result<()> {
    let mut command =
        start_own_command(session, session.line.has_nvcc(Effect::LinkTimeOptimization))?;
    command
        .args(nvcc::architecture_options(session)?)
        .args(objects)
        .arg("-o")
        .arg(session.scratch.path("device-link", "o")?);
    session.show_conditional(
        "the new objects hold relocatable device code; the result then goes first on the link line",
        &command,
    )
}

/// A copy of a device-link object with which a shared library registers its own kernels.
pub fn private_copy(session: &Session, path: &Path, object: &binary::Object) -> Result<PathBuf> {
    let bytes = write::with_private_registration(object)
        .ok_or(std::io::Error::other("it is damaged"))
        .cannot("read", path)?;
    session.scratch.write(path, "o", &bytes)
}

/// The user's `-dlink`.
pub fn users_line(session: &Session) -> Result<()> {
    let line = &session.line;
    let folders: Vec<_> = line
        .with_role(Role::LibraryDir)
        .filter(|arg| arg.is_for_host())
        .map(|arg| Path::new(&arg.value))
        .collect();
    let libraries = |extension: &str| -> Vec<PathBuf> {
        let file = |name: &OsString| {
            folders
                .iter()
                .map(|folder| folder.join(joined(joined("lib", name), extension)))
                .find(|path| path.is_file())
        };
        line.with_role(Role::Library)
            .filter(|arg| arg.is_for_host())
            .filter_map(|arg| file(&arg.value))
            .collect()
    };
    let modules = |inputs: &[PathBuf]| -> Vec<_> {
        inputs
            .iter()
            .chain(&libraries(".a"))
            .flat_map(|path| binary::modules_in(path))
            .collect()
    };
    let finish = |inputs: &[PathBuf]| {
        let modules = modules(inputs);
        let fatbins: Vec<_> = modules.iter().map(|(_, module)| &module.fatbin).collect();
        let is_asked_for_lto = line.has_nvcc(Effect::LinkTimeOptimization);
        let has_only_lto = fatbins
            .iter()
            .any(|fatbin| fatbin.images.iter().all(|image| image.kind == Kind::Lto))
            && has_lto(&fatbins);
        let mut command = nvcc::command(
            session,
            &nvcc_for(session, is_asked_for_lto || has_only_lto)?,
            Step::DeviceLink,
        )?;
        add_architectures(session, &mut command, &fatbins)?;
        command.args((has_only_lto && !is_asked_for_lto).then_some("-dlto"));
        if session.settings.pic.0 {
            command
                .args(for_host("-fPIC"))
                .because("-fPIC is added, so that the object can also go into a shared library");
        }
        command.arg("-dlink");
        Ok(command)
    };
    let explain = |inputs: &[PathBuf], _: &Outcome| {
        if let (true, Ok(toolkit)) = (session.verifies(), session.toolkit()) {
            session.explain(verify::device_link::after_failure(
                &modules(inputs),
                &[inputs, &libraries(".so")].concat(),
                toolkit,
                false,
            ));
        }
    };
    nvcc::run_on_objects(session, &line.output_or("a_dlink.o"), finish, explain)
}
