//! Finds the CUDA libraries that a file opens while it runs, as cuDNN opens its engines and NVRTC its
//! builtins. No DT_NEEDED entry names them, but the file holds their names as strings.

use std::collections::BTreeSet;

use bstr::ByteSlice;

use crate::binary::Linked;
use crate::catalogue::Part;
use crate::text::c_string;

/// Returns the names of the toolkit's libraries that `file` may pass to `dlopen`.
pub fn libraries_opened_by(file: &Linked<'static>) -> BTreeSet<&'static [u8]> {
    if !file.imports().any(|import| import.name == b"dlopen") {
        return BTreeSet::new();
    }
    let constants = file.constants();
    let starts = constants.find_iter("lib");
    let strings = starts.filter_map(|start| c_string(constants, start));
    let names = strings.filter(|text| is_library_name(text));
    names
        .filter_map(|name| with_version(name, file.soname.unwrap_or_default()))
        .collect()
}

fn is_library_name(text: &[u8]) -> bool {
    text.split_once_str(".so").is_some_and(|(stem, version)| {
        let is_of_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"._-".contains(byte);
        stem.iter().all(is_of_name)
            && version.iter().all(|byte| b".0123456789".contains(byte))
            && !version.ends_with(b".")
    })
}

/// cuDNN appends its own version to names such as `libcudnn_ops.so`.
fn with_version(name: &'static [u8], opener: &[u8]) -> Option<&'static [u8]> {
    let part = Part::with_file(name)?;
    match opener.split_once_str(".so") {
        Some((_, version)) if name.ends_with(b".so") && Part::with_file(opener) == Some(part) => {
            Some([name, version].concat().leak())
        }
        _ => Some(name),
    }
}
