//! Caches the list of this machine's GPUs, because starting the driver can take seconds and a build
//! has many compiles.

use std::fs::{self, File};
use std::io::{Read, Seek, Write};
use std::path::Path;

use super::gpus;
use crate::gpu_arch::{Arch, Version};
use crate::paths::{entries, folder_of, user_data};
use crate::text::file_name;

/// The file has a line for each machine, since the nodes of a cluster may share it.
const MOST_ANSWERS: usize = 64;

pub struct KnownGpus {
    /// The newest CUDA that the driver supports.
    pub driver: Version,
    pub architectures: Vec<Arch>,
}

/// Returns `None` if the machine has no driver.
pub fn get() -> Option<KnownGpus> {
    let path = user_data().ok()?.join("gpus");
    let key = circumstances();
    if let Some(known) = look_up(&fs::read_to_string(&path).unwrap_or_default(), &key) {
        return Some(known);
    }
    if !gpus::has_driver() {
        return None;
    }
    let _ = fs::create_dir_all(folder_of(&path));
    let mut options = File::options();
    let Ok(mut file) = options.read(true).write(true).create(true).open(&path) else {
        return ask_driver();
    };
    // The first compile of a parallel build asks, and the others wait for its answer.
    let _ = file.lock();
    let mut answers = String::new();
    let _ = file.read_to_string(&mut answers);
    look_up(&answers, &key).or_else(|| {
        let known = ask_driver()?;
        let numbers: String = known
            .architectures
            .iter()
            .map(|arch| format!(" {arch}"))
            .collect();
        let earlier: String = answers
            .split_inclusive('\n')
            .take(MOST_ANSWERS - 1)
            .collect();
        let text = format!("{key} {}{numbers}\n{earlier}", known.driver);
        let _ = file
            .set_len(0)
            .and(file.rewind())
            .and(file.write_all(text.as_bytes()));
        Some(known)
    })
}

fn ask_driver() -> Option<KnownGpus> {
    let driver = gpus::driver()?;
    let mut architectures: Vec<Arch> = driver.gpus.iter().map(|gpu| gpu.arch).collect();
    architectures.sort();
    architectures.dedup();
    Some(KnownGpus {
        driver: driver.version,
        architectures,
    })
}

/// Each line holds a key, the driver's version and the architectures.
fn look_up(answers: &str, key: &str) -> Option<KnownGpus> {
    let line = answers
        .split_inclusive('\n')
        .find_map(|line| line.strip_prefix(key))?;
    let mut words = line.strip_suffix('\n')?.split_whitespace();
    Some(KnownGpus {
        driver: words.next()?.parse().ok()?,
        architectures: words.map(|word| word.parse().ok()).collect::<Option<_>>()?,
    })
}

/// Returns a digest of everything that the driver's answer depends on.
fn circumstances() -> String {
    let mut facts = Vec::new();
    for file in [
        "/proc/sys/kernel/random/boot_id",
        "/proc/driver/nvidia/version",
    ] {
        facts.extend(fs::read(file).unwrap_or_default());
    }
    for device in entries(Path::new("/dev")) {
        if file_name(&device).starts_with(b"nvidia") {
            facts.extend(file_name(&device));
        }
    }
    for name in ["CUDA_VISIBLE_DEVICES", "LD_LIBRARY_PATH"] {
        facts.extend(format!("{:?}", std::env::var_os(name)).bytes());
    }
    crate::store::digest(facts)[..16].into()
}
