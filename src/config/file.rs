//! Finds and reads cudald.toml.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use toml::Spanned;

use super::{Origin, Settings, Value, key_named};
use crate::error::{Error, IoContext, Result};
use crate::paths;
use crate::text::shown;

const FILE_NAME: &str = "cudald.toml";

/// Returns the user's file, then the nearest one upward that is safe to obey. `ignored` gets a warning
/// for each file that is passed over.
pub fn trusted_files(ignored: &mut Vec<String>) -> Vec<PathBuf> {
    let users = paths::user_config()
        .map(|folder| folder.join(FILE_NAME))
        .filter(|path| path.is_file());
    let current = std::env::current_dir().unwrap_or_default();
    let mut candidates = current.ancestors().map(|folder| folder.join(FILE_NAME));
    let nearest = candidates.find(|path| {
        let Some(file) = fs::metadata(path).ok().filter(|file| file.is_file()) else {
            return false;
        };
        let reason = reason_to_distrust(path, &file);
        ignored.extend(reason.map(|reason| format!("ignoring {}: {reason}", shown(path))));
        reason.is_none()
    });
    users.into_iter().chain(nearest).collect()
}

/// The file can name programs to run, so nobody else may have written it.
fn reason_to_distrust(path: &Path, file: &fs::Metadata) -> Option<&'static str> {
    let foreign = |owner: u32| owner != 0 && owner != rustix::process::geteuid().as_raw();
    if foreign(file.uid()) || fs::symlink_metadata(path).is_ok_and(|link| foreign(link.uid())) {
        Some("it belongs to another user")
    } else if file.mode() & 0o002 != 0 {
        Some("anyone may write to it (`chmod o-w` mends that)")
    } else {
        None
    }
}

pub fn read(path: &Path, settings: &mut Settings) -> Result<()> {
    parse(
        &fs::read_to_string(path).cannot("read", path)?,
        path,
        settings,
    )
}

fn parse(text: &str, path: &Path, settings: &mut Settings) -> Result<()> {
    let origin = |offset: usize| {
        let line = 1 + text.bytes().take(offset).filter(|&b| b == b'\n').count();
        Origin::File {
            path: path.to_owned(),
            line,
        }
    };
    let table: BTreeMap<Spanned<String>, toml::Value> = toml::from_str(text).map_err(|error| {
        let place = origin(error.span().map_or(0, |span| span.start));
        Error::Message(format!("{place}: {}", shown(error.message().trim())))
    })?;
    for (name, value) in table {
        let origin = origin(name.span().start);
        let located = |why: String| Error::Message(format!("{origin}: {why}"));
        let scalar = |value: &toml::Value| match value {
            toml::Value::String(text) => Ok(text.into()),
            toml::Value::Table(_) => Err(located(format!(
                "`{}` is a section, but settings stand at the top of the file",
                shown(name.get_ref())
            ))),
            other => Ok(other.to_string().into()),
        };
        let value = match &value {
            toml::Value::Array(items) => {
                Value::Many(items.iter().map(scalar).collect::<Result<_>>()?)
            }
            other => Value::One(scalar(other)?),
        };
        let key = key_named(name.get_ref()).map_err(located)?;
        settings.set(key, value, origin)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::{KEYS, Order};
    use crate::text::words;

    fn parsed(text: &str) -> std::result::Result<Settings, String> {
        let mut settings = Settings::default();
        parse(text, Path::new("/project/cudald.toml"), &mut settings)
            .map_err(|error| error.to_string())?;
        Ok(settings)
    }

    fn values(text: &str) -> Settings {
        Settings {
            origins: BTreeMap::new(),
            ..parsed(text).unwrap()
        }
    }

    #[test]
    fn the_example_lists_every_key_with_its_default() {
        let example = include_str!("../../cudald.toml.example");
        assert_eq!(parsed(example).unwrap().origins.len(), KEYS.len());
        assert_eq!(values(example), Settings::default());
    }

    #[test]
    fn files_as_people_save_them() {
        let clean = values("arch = [\"sm_80\"]\norder = \"never\"\n");
        assert_eq!(
            (clean.order, &clean.arch_options),
            (
                Order::Never,
                &words(["-gencode=arch=compute_80,code=[sm_80,compute_80]"])
            )
        );
        for text in [
            "\u{feff}arch = [\"sm_80\"]\r\norder = \"never\"\r\n",
            "arch = 'SM_80'\norder = 'Never'",
            "arch = 80\nORDER = ['never']",
            "arch = [8.0]\norder = ' never '",
        ] {
            assert_eq!(values(text), clean, "{text}");
        }
    }

    #[test]
    fn paths_start_from_the_file_or_from_home() {
        let settings =
            values("toolkit = 'cuda'\ncc = 'ccache ~/bin/gcc -B tools/bin'\ncxx = ['tools/g++']");
        assert_eq!(settings.toolkit.unwrap(), Path::new("/project/cuda"));
        assert_eq!(
            settings.cc[1],
            std::env::home_dir().unwrap().join("bin/gcc")
        );
        assert_eq!(settings.cc[3], "tools/bin");
        assert_eq!(settings.cxx, ["/project/tools/g++"]);
    }

    #[test]
    fn mistakes_get_the_file_the_line_and_the_nearest_name() {
        for (text, wanted) in [
            (
                "\nverfy = 'off'",
                "cudald.toml:2: unknown setting `verfy`; did you mean `verify`?",
            ),
            (
                "\n\norder = 'allways'",
                "cudald.toml:3: bad value for `order`",
            ),
            ("order = 'allways'", "did you mean `always`?"),
            ("allow = 'stale-lib'", "did you mean `stale-library`?"),
            ("arch = 'ampere'", "`ampere` is not a GPU architecture"),
            ("pic = true\norder = never", "cudald.toml:2: "),
            (
                "[cudald]\npic = true",
                "cudald.toml:1: `cudald` is a section",
            ),
        ] {
            let error = parsed(text).unwrap_err();
            assert!(error.contains(wanted), "{error}");
        }
    }
}
