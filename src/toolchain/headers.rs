//! Decides how a host compile finds the toolkit's headers.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::Toolchain;
use crate::args::Role;
use crate::host::Compiler;
use crate::paths::{FileId, folder_of, list_from_variable, resolved};
use crate::plan::host_compile::Headers;
use crate::plan::prefix_maps;
use crate::text::os;
use crate::toolkit::front::{self, holds_cuda_headers};

/// A compiler searches their folders after all of the line's own, and before the system's.
const SEARCH_VARIABLES: [&str; 2] = ["C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"];

impl Toolchain<'_> {
    pub(super) fn headers(&self, compiler: &Compiler) -> Headers {
        let has_source = self.line.args.iter().any(|arg| match arg.role {
            Role::Input(language) => language.may_include_cuda_headers() || arg.value == "-",
            _ => false,
        });
        if !has_source || !self.settings.headers.is_on() || self.line.has(&["-nostdinc"]) {
            return Headers::default();
        }
        let Ok(toolkit) = self.toolkit() else {
            return Headers::default();
        };
        let last = self.not_on_the_line(toolkit.host_include_dirs());
        let (mut variables, mut front) = (Vec::new(), Vec::new());
        // A wheel's library beats a copy in the system's folders, so its header must too.
        let has_wheels = !toolkit.wheels.include_dirs.is_empty();
        if !last.is_empty() && (has_wheels || self.may_meet_another_toolkit(compiler)) {
            front = front::folders(&last);
            for name in SEARCH_VARIABLES {
                let folders = list_from_variable(name).into_iter().chain(front.clone());
                variables.extend(std::env::join_paths(folders).map(|value| (name, value)));
            }
        }
        Headers {
            prefix_maps: prefix_maps::for_stored_folders(self.line, last.iter().chain(&front)),
            last,
            variables,
        }
    }

    /// Only the system's own compiler is known to search just the system's folders.
    fn may_meet_another_toolkit(&self, compiler: &Compiler) -> bool {
        let is_users_choice = |arg: &crate::args::Arg| {
            arg.first_word().starts_with(b"-idirafter") && holds_cuda_headers(Path::new(&arg.value))
        };
        if self.line.options().any(is_users_choice) {
            return false;
        }
        folder_of(&resolved(&compiler.program)) != Path::new("/usr/bin")
            || !compiler.flags.is_empty()
            || self
                .line
                .options()
                .any(|arg| arg.picks_target() || arg.is("-isysroot"))
            || ["/usr/include", "/usr/local/include"]
                .map(Path::new)
                .into_iter()
                .any(holds_cuda_headers)
    }

    /// gcc drops a `-I` that is also a system folder, so naming one of the user's again would send
    /// it to the back.
    pub(super) fn not_on_the_line(&self, mut folders: Vec<PathBuf>) -> Vec<PathBuf> {
        let mut named = list_from_variable("CPATH");
        for arg in &self.line.args {
            if arg.role == Role::IncludeDir || arg.first_word().starts_with(b"-iquote") {
                named.push(arg.value.clone().into());
            }
        }
        for word in self.settings.cc.iter().chain(&self.settings.cxx) {
            named.extend(
                word.as_bytes()
                    .strip_prefix(b"-I")
                    .map(|folder| os(folder).into()),
            );
        }
        let named: Vec<_> = named
            .iter()
            .filter_map(|folder| FileId::of(folder))
            .collect();
        if !named.is_empty() {
            folders.retain(|folder| FileId::of(folder).is_none_or(|id| !named.contains(&id)));
        }
        folders
    }
}
