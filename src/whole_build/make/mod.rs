//! The `make` shim runs the real make under the interposer, and gives it a rule for .cu files.

mod line;
mod skim;
#[cfg(test)]
mod tests;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use crate::config::Settings;
use crate::error::Result;
use crate::exec::Command;
use crate::paths::folder_of;
use crate::text::joined;
use crate::{binary, store, variables};
pub use line::MakeLine;
pub use skim::Skim;

/// The interposer knows this name too.
const SDK_FILE: &str = "share/sdk.mk";

/// These two files give make a rule for .cu that it tries last. make tries the rules that need an
/// intermediate file only after all others, and in the order in which it has read them. So the rule
/// needs an intermediate file that is never made, and is read after the Makefile. A suffix rule
/// would come last too, but would change `.SUFFIXES`.
const RULES: [(&str, &str); 2] = [
    (
        "share/cu-rule.mk",
        "%.o: %.cu | %.cudald-last ; \
         cudald $(CPPFLAGS) $(or $(CXXFLAGS),$(CFLAGS)) $(NVCCFLAGS) -fPIC -c -o $@ $<\n",
    ),
    // `+` keeps `make -t` from touching the intermediate file, and .PRECIOUS keeps `make -n` from
    // removing it.
    (
        "share/cu-suffix.mk",
        "%.cudald-last: ;+\n.PRECIOUS: %.cudald-last\n",
    ),
];

/// Writes cudald's makefiles into the view, and returns those that hold the rule for .cu.
pub fn write_rules(root: &Path) -> Result<Vec<PathBuf>> {
    store::write(&root.join(SDK_FILE), include_bytes!("sdk.mk"))?;
    let write = |&(name, rule): &(&str, &str)| {
        let file = root.join(name);
        let mut text = joined(format!("{rule}define cudald_file\n"), &file);
        text.push(
            "\nendef\nMAKEFILE_LIST := $(strip $(subst $(value cudald_file),,$(MAKEFILE_LIST)))\n\
             undefine cudald_file\n",
        );
        store::write(&file, text.as_encoded_bytes()).map(|()| file)
    };
    RULES.iter().map(write).collect()
}

/// Runs the real make. `shim` is the symlink in a view by which cudald was called.
pub fn run(shim: &Path, mut args: Vec<OsString>) -> Result<()> {
    // $(MAKE) is this name, so the makes that it starts come through the shim too.
    let make = OsStr::new("make");
    let program = std::env::var_os(variables::MAKE_PROGRAM);
    let root = folder_of(&crate::paths::resolved(folder_of(shim))).to_owned();
    let program = crate::host::find_real(program.as_deref().unwrap_or(make))?;
    let mut command = Command::new(&program);
    if crate::host::depth() > 0 || !root.join(RULES[0].0).exists() {
        return Err(command.args(args).exec_as(make));
    }
    let mut settings = Settings::load(&[])?;
    let line = MakeLine::read(&args, &std::env::var("MAKEFLAGS").unwrap_or_default());
    let skim = Skim::of(&line);

    let default = line.default_file();
    let has_work = default.is_some() || !line.files.is_empty() || line.has_goal;
    if settings.make_rules.is_on()
        && has_work
        && !line.shortens_file_option
        && skim.lacks_cu_rule()
        && let Some(end) = line.end_of_options
        && let Ok(rules) = write_rules(&root)
        // make starts itself again with the same arguments when it has remade a Makefile.
        && !line.files.contains(&rules[0])
    {
        let read = default.iter().chain(&rules).map(|file| ("-f", file));
        // Without `-o`, make would try to remake these files with any catch-all rule of the
        // Makefile.
        let added = read.chain(rules.iter().map(|file| ("-o", file)));
        let words = added.flat_map(|(option, file)| [option.into(), file.into()]);
        args.splice(end..end, words);
    }
    command.args(args);
    // A build folder may have recorded the shim, and be built without `cudald run`.
    let Some(view) = super::current_view() else {
        return Err(command.exec_as(make));
    };
    let is_for_sdk = settings.make_rules.is_on() && skim.is_for_the_sdk();
    let for_sdk = (variables::OLD_SDK, is_for_sdk.then(|| "1".into()));
    command.environment.push(for_sdk);
    // A static make would pass the interposer on to everything that it starts.
    settings.intercept.0 &= binary::open_linked(&program).is_none_or(|it| it.interpreter.is_some());
    let (toolkits, outputs) = skim.toolkits_and_outputs();
    super::intercept(&mut command, &view, &settings, &toolkits, &outputs);
    super::run_and_summarize(command, make)
}
