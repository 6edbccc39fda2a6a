//! `cudald why`, with the real loader.

mod gpu;
mod guide;
mod loading;
mod process;
mod python;

use crate::support::Project;

impl Project {
    /// Builds a shared library from C, with its file's name as its SONAME.
    #[track_caller]
    pub fn c_library(&self, path: &str, source: &str, options: &str) -> &Self {
        self.write("library.c", source).sh(&format!(
            "mkdir -p $(dirname {path})
             gcc -w -shared -fPIC library.c -Wl,-soname,$(basename {path}) {options} -o {path}"
        ));
        self
    }

    /// Builds a program whose `main` has this body.
    #[track_caller]
    pub fn c_program(&self, path: &str, body: &str, options: &str) -> &Self {
        let headers = "#include <dlfcn.h>\n#include <stdio.h>\n";
        self.write("program.c", format!("{headers}int main(void) {{ {body} }}"))
            .sh(&format!("gcc -w program.c {options} -o {path}"));
        self
    }
}
