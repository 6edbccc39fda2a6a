//! The table of settings, and how each reads its value.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::{Cudart, Order, Settings, Switch, Thrust, Value, Verify, Warps};
use crate::diagnostic::Kind;
use crate::gpu_arch::{Arch, Version};
use crate::text::{list, nearest, shell_split, shown};

type Parsed<T> = Result<T, String>;

pub struct Key {
    pub name: &'static str,
    /// May be given as a bare option.
    pub is_switch: bool,
    /// The path is the folder that relative paths start from.
    pub(super) set: fn(&mut Settings, &Value, &Path) -> Parsed<()>,
}

impl Key {
    pub fn variable(&self) -> String {
        format!("CUDALD_{}", self.name.to_uppercase().replace('-', "_"))
    }
}

macro_rules! key {
    ($name:literal, $field:ident, switch $wrap:expr) => {
        Key {
            is_switch: true,
            ..key!($name, $field, |value, _| boolean(value).map($wrap))
        }
    };
    ($name:literal, $field:ident, $parse:expr) => {
        Key {
            name: $name,
            is_switch: false,
            set: |settings, value, base| $parse(value, base).map(|parsed| settings.$field = parsed),
        }
    };
}

pub static KEYS: &[Key] = &[
    key!("cc", cc, command),
    key!("cxx", cxx, command),
    key!("launcher", launcher, command),
    key!("toolkit", toolkit, folder),
    key!("python", python, folder),
    key!("arch", arch_options, |value, _| architectures(value)),
    key!("flags", flags, |value, _| options(value)),
    key!("order", order, |value, _| choice(value, ORDERS)),
    key!("verify", verify, |value, _| choice(value, LEVELS)),
    key!("allow", allow, |value, _| findings(value)),
    key!("cudart", cudart, |value, _| choice(value, RUNTIMES)),
    key!("jobs", jobs, |value, _| count(value)),
    key!("verbose", verbose, switch bool::from),
    key!("dry-run", dry_run, switch bool::from),
    key!("progress", progress, switch Switch),
    key!("overlap", overlap, switch Switch),
    key!("headers", headers, switch Switch),
    key!("pic", pic, switch Switch),
    key!("auto-rdc", auto_rdc, switch Switch),
    key!("retired", retired, switch Switch),
    key!("add-gpu-code", add_gpu_code, switch Switch),
    key!("mend", mend, switch Switch),
    key!("skip-mends", skip_mends, |value, _| names(value)),
    key!("written-for", written_for, |value, _| release(value)),
    key!("warps", warps, |value, _| choice(value, SCHEDULES)),
    key!("thrust", thrust, |value, _| choice(value, THRUSTS)),
    key!("device-link", device_link, switch Switch),
    key!("private-kernels", private_kernels, switch Switch),
    key!("add-libraries", add_libraries, switch Switch),
    key!("run-paths", run_paths, switch Switch),
    key!("python-wheels", python_wheels, switch Switch),
    key!("cudnn8", cudnn8, switch bool::from),
    key!("wheel", wheel, switch bool::from),
    key!("wheel-depth", wheel_depth, |value, _| depth(value)),
    key!("assume-gpu", assume_gpu, switch Switch),
    key!("make-variables", make_variables, switch Switch),
    key!("make-rules", make_rules, switch Switch),
    key!("intercept", intercept, switch Switch),
    key!("replace-compilers", replace_compilers, switch Switch),
];

const ORDERS: &[(&str, Order)] = &[
    ("auto", Order::Auto),
    ("always", Order::Always),
    ("never", Order::Never),
];
const LEVELS: &[(&str, Verify)] = &[
    ("strict", Verify::Strict),
    ("error", Verify::Error),
    ("warn", Verify::Warn),
    ("off", Verify::Off),
];
const RUNTIMES: &[(&str, Cudart)] = &[
    ("auto", Cudart::Auto),
    ("shared", Cudart::Shared),
    ("static", Cudart::Static),
    ("none", Cudart::None),
];
const SCHEDULES: &[(&str, Warps)] = &[
    ("auto", Warps::Auto),
    ("lockstep", Warps::Lockstep),
    ("independent", Warps::Independent),
];
const THRUSTS: &[(&str, Thrust)] = &[
    ("auto", Thrust::Auto),
    ("1", Thrust::One),
    ("2.7", Thrust::TwoSeven),
    ("2.8", Thrust::TwoEight),
    ("toolkit", Thrust::Toolkit),
];

fn single(value: &Value) -> Parsed<&OsStr> {
    match value {
        Value::One(word) => Ok(word),
        Value::Many(words) if words.len() == 1 => Ok(&words[0]),
        Value::Many(_) => Err("it takes one value, not a list".into()),
    }
}

fn lowercase(value: &Value) -> Parsed<String> {
    Ok(shown(single(value)?).trim().to_lowercase())
}

/// The items of a list, which may also be written as one string.
fn items(value: &Value) -> Vec<String> {
    let words = match value {
        Value::One(word) => std::slice::from_ref(word),
        Value::Many(words) => words,
    };
    let text = list(words.iter().map(shown)).to_lowercase();
    text.split([',', ';', ' '])
        .filter(|item| !item.is_empty())
        .map(String::from)
        .collect()
}

fn choice<T: Copy>(value: &Value, choices: &[(&str, T)]) -> Parsed<T> {
    let text = lowercase(value)?;
    let names = || choices.iter().map(|(name, _)| *name);
    let found = choices
        .iter()
        .find(|(name, _)| *name == text)
        .map(|(_, chosen)| *chosen);
    found.ok_or_else(|| {
        format!(
            "`{text}` is not one of {}; did you mean `{}`?",
            list(names()),
            nearest(&text, names())
        )
    })
}

fn boolean(value: &Value) -> Parsed<bool> {
    match lowercase(value)?.as_str() {
        "1" | "on" | "yes" => Ok(true),
        "0" | "off" | "no" => Ok(false),
        _ => choice(value, &[("true", true), ("false", false)]),
    }
}

fn count(value: &Value) -> Parsed<usize> {
    let text = lowercase(value)?;
    text.parse()
        .map_err(|_| format!("`{text}` is not a whole number"))
}

fn depth(value: &Value) -> Parsed<Option<usize>> {
    const MOST: usize = 100;
    if lowercase(value)? == "auto" {
        return Ok(None);
    }
    match count(value)? {
        depth @ ..=MOST => Ok(Some(depth)),
        depth => Err(format!("{depth} is more than {MOST}")),
    }
}

/// Takes `7.5`, and also the ways in which people write a release: `CUDA 7.5`, `cuda-7.5`, `v7.5`.
fn release(value: &Value) -> Parsed<Option<Version>> {
    let text = lowercase(value)?;
    if text == "auto" {
        return Ok(None);
    }
    let release: Version = text
        .trim_start_matches("cuda")
        .trim_start_matches([' ', '-', 'v'])
        .parse()?;
    match release.major {
        1..=30 => Ok(Some(release)),
        _ => Err(format!("`{text}` is not a release of CUDA such as 7.5")),
    }
}

fn names(value: &Value) -> Parsed<Vec<String>> {
    Ok(items(value).iter().map(|it| it.replace('_', "-")).collect())
}

fn path_from(word: &OsStr, base: &Path) -> PathBuf {
    match (Path::new(word).strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => base.join(word),
    }
}

fn folder(value: &Value, base: &Path) -> Parsed<Option<PathBuf>> {
    Ok(Some(single(value)?)
        .filter(|word| !word.is_empty())
        .map(|word| path_from(word, base)))
}

fn options(value: &Value) -> Parsed<Vec<OsString>> {
    Ok(match value {
        Value::One(line) => shell_split(line).ok_or("a quote is not closed")?,
        Value::Many(words) => words.clone(),
    })
}

fn command(value: &Value, base: &Path) -> Parsed<Vec<OsString>> {
    let mut words = options(value)?;
    for word in &mut words {
        if !word.as_bytes().starts_with(b"-") && word.as_bytes().contains(&b'/') {
            *word = path_from(word, base).into();
        } else if word.as_bytes().starts_with(b"-") {
            break;
        }
    }
    Ok(words)
}

fn findings(value: &Value) -> Parsed<Vec<Kind>> {
    let named = |item: &String| {
        Kind::ALL
            .iter()
            .copied()
            .find(|kind| kind.name() == item.replace('_', "-"))
            .ok_or_else(|| {
                let meant = nearest(item, Kind::ALL.iter().map(|kind| kind.name()));
                format!("no finding is called `{item}`; did you mean `{meant}`?")
            })
    };
    items(value).iter().map(named).collect()
}

/// Takes nvcc's names and CMake's (`80-real`, `80-virtual`).
fn architectures(value: &Value) -> Parsed<Vec<OsString>> {
    let option = |item: &String| {
        if ["native", "all", "all-major"].contains(&item.as_str()) {
            return Ok(format!("-arch={item}").into());
        }
        let (name, form) = item.split_once('-').unwrap_or((item, ""));
        let arch: Arch = name.parse()?;
        let code = match form {
            "real" => arch.sm(),
            "virtual" => arch.compute(),
            "" if name.starts_with("compute") => arch.compute(),
            "" => format!("[{},{}]", arch.sm(), arch.compute()),
            _ => return Err(format!("`{item}` may end in -real or -virtual only")),
        };
        Ok(format!("-gencode=arch={},code={code}", arch.compute()).into())
    };
    // CMake's way to ask for the compiler's own default.
    items(value)
        .iter()
        .filter(|item| *item != "off")
        .map(option)
        .collect()
}
