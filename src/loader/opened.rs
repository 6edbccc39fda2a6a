//! Finds the CUDA libraries that a file opens while it runs, as cuDNN opens its engines and NVRTC its
//! builtins. No DT_NEEDED entry names them, but the file holds their names as strings.

use std::collections::BTreeSet;

use bstr::ByteSlice;

use crate::binary::Linked;
use crate::catalogue::Part;
use crate::text::{c_string, library_stem};

/// Returns the names of the toolkit's libraries that `file` may pass to `dlopen`.
pub fn libraries_opened_by<'f>(file: &Linked<'f>) -> BTreeSet<&'f [u8]> {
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

/// Returns the parts that cuDNN or NVRTC opens and cannot work without. Any other file has none.
pub fn own_parts<'f>(file: &Linked<'f>) -> BTreeSet<&'f [u8]> {
    let soname = file.soname.unwrap_or_default();
    let prefix: &[u8] = match library_stem(soname) {
        b"cudnn" | b"cudnn_graph" => b"libcudnn_",
        b"nvrtc" => b"libnvrtc-builtins",
        _ => return BTreeSet::new(),
    };
    let constants = file.constants();
    let strings = constants
        .find_iter(prefix)
        .filter_map(|start| c_string(constants, start));
    let names = strings.filter(|text| is_library_name(text));
    let names = names.filter_map(|name| with_version(name, soname));
    // Only attention, recurrent networks and training need these, so small images leave them out.
    let is_optional = |name: &[u8]| {
        ["_adv", "_ext", "_train"]
            .iter()
            .any(|it| name.contains_str(it))
    };
    names
        .filter(|name| *name != soname && !is_optional(name))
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
fn with_version<'f>(name: &'f [u8], opener: &[u8]) -> Option<&'f [u8]> {
    let part = Part::with_file(name)?;
    match opener.split_once_str(".so") {
        Some((_, version)) if name.ends_with(b".so") && Part::with_file(opener) == Some(part) => {
            Some([name, version].concat().leak())
        }
        _ => Some(name),
    }
}
