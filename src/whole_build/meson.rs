//! Gives `meson setup` a machine file with the shims' full paths. Meson would otherwise record the
//! compilers by their bare names, and a later `ninja` would bypass cudald or find no nvcc.

use std::ffi::OsString;
use std::path::Path;

use super::View;
use crate::error::Result;
use crate::paths::from_variable;
use crate::store;
use crate::text::{file_name, joined};

/// Each row has Meson's name for a language, the variable that names its compiler, and the shim to
/// use if that variable is unset.
const HOST_COMPILERS: [(&str, &str, &str); 3] = [
    ("c", "CC", "cc"),
    ("cpp", "CXX", "c++"),
    ("fortran", "FC", "gfortran"),
];

/// Changes `words` only if they are `meson setup ...`.
pub fn add_machine_file(view: &View, words: &mut Vec<OsString>) -> Result<()> {
    let is_setup = matches!(&words[..], [program, command, ..]
        if matches!(file_name(Path::new(program)), b"meson" | b"meson.py") && command == "setup");
    if !is_setup {
        return Ok(());
    }
    let unnamed = HOST_COMPILERS
        .into_iter()
        .filter(|(_, variable, _)| from_variable(variable).is_none())
        .map(|(language, _, shim)| (language, view.shim(shim)));
    let mut text = String::from("[binaries]\n");
    for (language, program) in unnamed.chain([("cuda", view.root.join("bin/nvcc"))]) {
        // A machine file cannot spell a quote or a line break in a path.
        let spelled = program.to_str().filter(|path| !path.contains(['\'', '\n']));
        if let Some(path) = spelled
            && program.exists()
        {
            text += &format!("{language} = '{path}'\n");
        }
    }
    let name = format!("share/{}.ini", store::name("meson", [&text]));
    let file = view.root.join(name);
    store::write(&file, text.as_bytes())?;
    // The user's own machine files come later on the line, so they win.
    words.insert(2, joined("--native-file=", file));
    Ok(())
}
