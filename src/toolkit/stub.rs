//! Recognises NVIDIA's stub libraries, which serve a link and whose functions only fail. Cluster
//! modules copy them into folders of any name, so the contents decide.

use std::path::Path;

use bstr::ByteSlice;

use super::names;
use crate::binary::{self, Linked};
use crate::paths::{folder_of, resolved};

/// A stub of cuBLAS or its kind imports only a function to print with. Real ones import hundreds.
const MOST_IMPORTS: usize = 8;

/// Whether `library`, which was read from `path`, is a stub of the driver or of a toolkit library.
pub fn is_stub(path: &Path, library: &Linked) -> bool {
    let name = library.soname.unwrap_or_default();
    if names::is_driver_soname(name) {
        // The real driver opens the GPU's device files.
        let opens = |name: &[u8]| matches!(name, b"ioctl" | b"dlopen" | b"open" | b"open64");
        return !library.imports().any(|import| opens(import.name));
    }
    let says_so =
        || binary::load(path).is_ok_and(|bytes| bytes.contains_str("the stub version of"));
    names::is_toolkit_library(name)
        && (is_in_stubs(path) || (library.imports().nth(MOST_IMPORTS).is_none() && says_so()))
}

/// Whether a link uses this file in place of the library that will load. That holds for NVIDIA's
/// stubs anywhere, and for any library in a folder named `stubs`.
pub fn is_for_linking_only(path: &Path) -> bool {
    is_in_stubs(path) || binary::open_linked(path).is_some_and(|library| is_stub(path, &library))
}

fn is_in_stubs(path: &Path) -> bool {
    folder_of(&resolved(path)).ends_with("stubs")
}
