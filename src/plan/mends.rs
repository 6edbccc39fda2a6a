//! What the mends of an old source make of its compile.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;

use super::compile::Recipe;
use super::host_compile::Host;
use super::job::{Job, Step};
use super::nvcc::Nvcc;
use super::route::Reader;
use crate::args::Role;
use crate::legacy::edit::COMPILER_VARIABLE;
use crate::legacy::mend::{self, Mend};
use crate::legacy::supplied::Supplied;
use crate::text::joined;

pub struct Mending<'a> {
    mends: &'a BTreeSet<Mend>,
    /// The recipe with the mends' options.
    pub recipe: Recipe,
    headers: Vec<Supplied>,
    /// cudald itself, if it has to stand in for the host compiler.
    editor: Option<&'a Path>,
}

impl<'a> Mending<'a> {
    /// `data` is the user's data folder.
    pub fn new(original: &'a Recipe, reader: Reader, data: &Path, cudald: &'a Path) -> Self {
        let (mut recipe, mut headers) = (original.clone(), Vec::new());
        let mut editor = None;
        for mend in &original.mends {
            let additions = mend.additions(data);
            for options in &additions.options {
                recipe.add(options);
            }
            headers.extend(additions.headers.filter(|new| !headers.contains(new)));
            match mend {
                Mend::Edit(_) => editor = Some(cudald),
                Mend::Standard(standard) => {
                    // nvcc's dialects have GNU's extensions, and so does gcc's default.
                    let family = if reader == Reader::Nvcc { "c" } else { "gnu" };
                    recipe.dropped.push(Role::Standard);
                    recipe
                        .added
                        .retain(|word| !word.as_encoded_bytes().starts_with(b"-std="));
                    recipe.add(&[format!("-std={family}++{}", standard.year())]);
                }
                _ => {}
            }
        }
        Mending {
            mends: &original.mends,
            recipe,
            headers,
            editor,
        }
    }

    /// They must come before a `-I` that names the toolkit.
    fn header_options(&self) -> impl Iterator<Item = OsString> {
        self.headers.iter().map(|it| joined("-I", it.folder()))
    }

    pub fn change_host(&self, host: &mut Host) {
        if let Some(editor) = self.editor {
            let real = std::mem::replace(&mut host.command.words[0], editor.into());
            host.command.env(COMPILER_VARIABLE, real);
        }
        host.command.args(self.header_options());
    }

    pub fn change_nvcc(&self, nvcc: &mut Nvcc) {
        if let Some(editor) = self.editor {
            let real = std::mem::replace(&mut nvcc.host_compiler, editor.into());
            nvcc.command.env(COMPILER_VARIABLE, real);
        }
        nvcc.host_flags.splice(..0, self.header_options());
    }

    pub fn finish(&self, job: &mut Job) {
        if self.mends.is_empty() {
            return;
        }
        let files = self.headers.iter().flat_map(Supplied::files);
        let writes = files.map(|(path, text)| Step::write(path, text.to_vec()));
        job.before.splice(..0, writes);
        let note = mend::note(self.mends);
        job.command.because(&note);
        job.notes.push(note);
    }
}
