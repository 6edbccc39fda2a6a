//! Holds what one compile has shown.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use bstr::ByteSlice;

use super::messages::{Fault, Message, Messages, Need};
use crate::args::{Invocation, Mode, Source};
use crate::binary::fatbin::{Fatbin, Kind};
use crate::binary::{self, DeviceSymbols, Object};
use crate::text::shown;
use crate::toolkit::{Toolkit, removed};

/// The file that a compile has written. Many mends look at its symbols, so it is opened only once.
#[derive(Clone)]
pub struct Output {
    path: PathBuf,
    object: OnceCell<Option<Rc<Object<'static>>>>,
}

impl Output {
    pub fn at(path: &Path) -> Self {
        Output {
            path: path.into(),
            object: OnceCell::new(),
        }
    }

    /// A device or a pipe cannot be read back.
    fn file(&self) -> Option<&Path> {
        self.path.is_file().then_some(&self.path)
    }

    pub fn object(&self) -> Option<&Object<'static>> {
        let open = || binary::open_object(self.file()?).map(Rc::new);
        self.object.get_or_init(open).as_deref()
    }
}

/// The evidence that repairs and findings for a compile work from.
#[derive(Clone, Copy)]
pub struct Compiled<'a> {
    pub line: &'a Invocation,
    pub source: &'a Source,
    pub is_by_nvcc: bool,
    pub is_success: bool,
    pub messages: &'a Messages,
    /// The output of the compile, if that is a file of its own.
    pub output: Option<&'a Output>,
    pub toolkit: Option<&'a Toolkit>,
}

impl Compiled<'_> {
    /// The file and line of a message, or else the source.
    pub fn place_of(&self, message: &Message) -> String {
        match &message.place {
            Some((file, line)) => format!("{}:{line}", shown(file)),
            None => shown(&self.source.path),
        }
    }

    pub fn has_only_ptx(&self) -> bool {
        self.with_only_ptx(|_| Some(())).is_some()
    }

    pub fn need_for_rdc(&self) -> Option<Need> {
        if !self.is_by_nvcc {
            return None;
        }
        let said = self.messages.all().find_map(|it| match &it.fault {
            Fault::NeedsRdc(need) => Some(need.clone()),
            _ => None,
        });
        // With PTX only, ptxas does not run, and nothing notices until the GPU loads the code.
        let undefined = |ptx: &Fatbin| DeviceSymbols::of(ptx)?.undefined.first().cloned();
        said.or_else(|| self.with_only_ptx(undefined).map(Need::Function))
    }

    fn with_only_ptx<T>(&self, read: impl FnOnce(&Fatbin) -> Option<T>) -> Option<T> {
        let object = self.output.filter(|_| self.is_success)?.object()?;
        let fatbin = object.device.complete().into_iter().next()?;
        let is_ptx = fatbin.images.iter().all(|image| image.kind == Kind::Ptx);
        is_ptx.then(|| read(&fatbin))?
    }

    /// Whether the output may refer to a function of NVIDIA's that passes the test. Assembly and
    /// LLVM bitcode have no symbol table that cudald reads, so any such name in them counts.
    pub fn may_call(&self, test: impl Fn(&str) -> bool) -> bool {
        let Some(output) = self.output.filter(|_| self.is_success) else {
            return false;
        };
        let Some(object) = output.object() else {
            let starts = ["cuda", "cudnn", "cusparse", "nppi", "npps"];
            // Bitcode joins its names with nothing between them, so a name may end at any letter.
            let starts_with_one = |rest: &[u8]| {
                let is_in_a_name = |it: &&u8| it.is_ascii_alphanumeric() || **it == b'_';
                let mut ends = 1..=rest.iter().take(80).take_while(is_in_a_name).count();
                ends.any(|end| str::from_utf8(&rest[..end]).is_ok_and(&test))
            };
            let has_one = |bytes: &[u8]| {
                let mut places = starts.iter().flat_map(|it| bytes.find_iter(it));
                places.any(|at| starts_with_one(&bytes[at..]))
            };
            let file = output.file().filter(|_| self.line.mode >= Mode::Assembly);
            return file.is_some_and(|it| binary::load(it).is_ok_and(has_one));
        };
        let undefined = object.global_symbols().filter(|it| !it.is_defined);
        let mut names = undefined.filter_map(|it| str::from_utf8(it.name).ok());
        names.any(|name| removed::may_be_nvidias(name) && test(name))
    }

    /// Whether the object that it wrote has a symbol, global or local, that passes the test.
    pub fn has_symbol(&self, test: impl Fn(&[u8]) -> bool) -> bool {
        let object = self.output.and_then(Output::object);
        object.is_some_and(|it| {
            let mut symbols = it.global_symbols().chain(it.local_symbols());
            symbols.any(|it| test(it.name))
        })
    }
}
