//! Gathers what the plans need to know about the tools, as plain values.

use std::path::{Path, PathBuf};

use super::Toolchain;
use super::host::ALLOW_ANY_COMPILER;
use crate::args::{Audience, Language, Role};
use crate::binary::fatbin::Fatbin;
use crate::error::Result;
use crate::exec::Scratch;
use crate::host::precedence::Origin;
use crate::host::{Compiler, compiler_command};
use crate::paths::{entries, resolved, same_file};
use crate::plan::host_compile::Host;
use crate::plan::nvcc::{HeaderRank, Nvcc};
use crate::plan::nvcc_options::{is_safe_between_quotes, is_safe_for_nvcc};
use crate::plan::route::{Reader, reader_of};
use crate::plan::{Policy, prefix_maps, targets};
use crate::text::{file_name, os};
use crate::toolkit::{REAL_NVCC_IN_VIEW, Toolkit};
use crate::whole_build;

pub const NVCC_FLAG_VARIABLES: [&str; 2] = ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"];

/// Says what nvcc is to do, as far as it decides which path nvcc is run by.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NvccJob {
    Plain,
    /// pip's nvcc has to be shown NVIDIA's layout for this.
    LinkTimeOptimization,
    /// A build system may read what nvcc prints, and must learn the paths of the view.
    WholeLine,
}

impl Toolchain<'_> {
    pub fn host(&self, compiler: &Compiler) -> Host {
        Host {
            command: compiler.command(),
            is_clang: compiler.is_clang(),
            headers: self.headers(compiler),
        }
    }

    pub fn nvcc(&self, job: NvccJob, policy: &Policy, scratch: &Scratch) -> Result<Nvcc> {
        let toolkit = self.toolkit()?;
        // CMake compares the header folders that one probe lists with those that nvcc names in
        // another. If they are spelled differently, it never marks them as system folders.
        let job = match policy.is_probe && self.line.has(&["-v"]) {
            true => NvccJob::WholeLine,
            false => job,
        };
        let (program, view_to_make) = self.nvcc_program(job, toolkit, scratch);
        let is_script = program != toolkit.nvcc && program == toolkit.compiler();
        let host = self.cuda_host()?;
        let scripts_host_compiler =
            (is_script && host.origin == Origin::NvccScript).then(|| host.compiler.program.clone());
        let mut command = compiler_command(program);
        // Their flags have become part of the line.
        let set = NVCC_FLAG_VARIABLES
            .into_iter()
            .filter(|name| std::env::var_os(name).is_some());
        command.environment.extend(set.map(|name| (name, None)));
        if reader_of(self.line) == Reader::Host && self.allows_any_compiler() {
            // The variables do not become part of a link line, but its device link needs this.
            command.arg(ALLOW_ANY_COMPILER);
        }

        let Compiler {
            program: mut host_compiler,
            flags: mut host_flags,
            ..
        } = self.compiler_for(Language::Cuda)?;
        let folders = toolkit
            .wheels
            .include_dirs
            .iter()
            .chain(&toolkit.include_dirs);
        host_flags.extend(prefix_maps::for_stored_folders(self.line, folders));
        // CMake links CUDA targets with whichever host compiler nvcc names to its probe.
        if policy.is_probe
            && let Some(nvcc) = self.nvcc_in_view()
        {
            host_compiler = whole_build::shim_for(&nvcc, &host_compiler).unwrap_or(host_compiler);
        }
        let may_be_retired = targets::may_be_retired(self.line, self.settings);
        Ok(Nvcc {
            command,
            view_to_make,
            newest_standard: self.newest_standard(&host_compiler),
            host_compiler,
            scripts_host_compiler,
            host_flags,
            header_folders: self.not_on_the_line(toolkit.include_dirs[1..].to_vec()),
            leading_headers: self.leading_headers(toolkit),
            library_folders: toolkit.library_dirs.clone(),
            oldest_architecture: if may_be_retired {
                self.oldest_architecture()
            } else {
                None
            },
            // A build system that probes for an architecture wants the toolkit's own answer.
            architectures: match may_be_retired && !policy.is_probe {
                true => self.architectures().to_vec(),
                false => Vec::new(),
            },
            awkward_files: self.awkward_files(),
            is_launched: !self.launcher().is_empty(),
        })
    }

    /// nvcc names its own folder with `-I`, so a wheel's header can come before a namesake there only
    /// by another `-I`. But if the line makes CUDA's headers system headers, every folder that holds
    /// them must be a system folder, or their warnings would stop a build with `-Werror`.
    fn leading_headers(&self, toolkit: &Toolkit) -> Vec<(HeaderRank, PathBuf)> {
        let (own, wheels) = (&toolkit.include_dirs[0], &toolkit.wheels.include_dirs);
        // The view's header folder may be a selection of symlinks, which gcc takes for another folder.
        let holds_cuda = |named: &&Path| {
            let mut folders = wheels.iter().chain([own]);
            folders.any(|folder| same_file(&named.join("cuda.h"), &folder.join("cuda.h")))
        };
        let named = self.line.with_role(Role::SystemIncludeDir);
        let system = Vec::from_iter(named.map(|arg| Path::new(&arg.value)).filter(holds_cuda));
        let has_namesake = |header: &PathBuf| own.join(os(file_name(header))).exists();
        let with_rank = |folder: PathBuf| match entries(&folder).iter().any(has_namesake) {
            true if system.is_empty() => (HeaderRank::Plain, folder),
            true => (HeaderRank::FirstSystem, folder),
            false => (HeaderRank::LastSystem, folder),
        };
        let lacks_own = !system.is_empty() && !system.iter().any(|named| same_file(named, own));
        let folders = self.not_on_the_line(wheels.clone()).into_iter();
        let as_system = lacks_own.then(|| (HeaderRank::LastSystem, own.clone()));
        folders.map(with_rank).chain(as_system).collect()
    }

    /// Prepares `nvcc` for a device link of this code. Asking nvcc which architectures it has
    /// retired costs a process, and is needless for code that this nvcc has compiled.
    pub fn consider_code(&self, nvcc: &mut Nvcc, fatbins: &[&Fatbin]) {
        let own = self.toolkit().ok().and_then(Toolkit::version);
        if fatbins
            .iter()
            .any(|fatbin| own.is_none() || fatbin.toolkit() != own)
        {
            nvcc.oldest_architecture = self.oldest_architecture();
        }
    }

    fn nvcc_program(
        &self,
        job: NvccJob,
        toolkit: &Toolkit,
        scratch: &Scratch,
    ) -> (PathBuf, Option<(PathBuf, PathBuf)>) {
        let needs_view =
            job == NvccJob::LinkTimeOptimization && !toolkit.has_lto_library_in_place();
        if job != NvccJob::WholeLine && !needs_view {
            return (toolkit.compiler().into(), None);
        }
        match self.nvcc_in_view() {
            Some(in_view) if !needs_view || is_safe_for_nvcc(&in_view) => (in_view, None),
            _ if needs_view => {
                let view = scratch.path("toolkit", (), "");
                (
                    view.join(REAL_NVCC_IN_VIEW),
                    Some((toolkit.nvcc.clone(), view)),
                )
            }
            _ => (toolkit.compiler().into(), None),
        }
    }

    fn awkward_files(&self) -> Vec<(PathBuf, PathBuf)> {
        let mut files = Vec::new();
        for arg in &self.line.args {
            let path = Path::new(&arg.value);
            let is_awkward = match arg.role {
                Role::PreInclude => arg.audience == Audience::Both && !is_safe_for_nvcc(path),
                // nvcc also passes the resolved name on, but only between quotes.
                Role::Input(Language::Cuda | Language::C | Language::Cxx) => {
                    !is_safe_for_nvcc(path) || !is_safe_between_quotes(&resolved(path))
                }
                _ => false,
            };
            if is_awkward && path != Path::new("-") {
                // A header that is not here is one to be searched for.
                let whole = std::path::absolute(path)
                    .ok()
                    .filter(|whole| whole.exists());
                files.push((path.to_owned(), whole.unwrap_or_else(|| path.to_owned())));
            }
        }
        files
    }
}
