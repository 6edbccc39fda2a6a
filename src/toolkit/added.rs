//! The names and headers that later releases of CUDA and cuDNN have gained.

use crate::gpu_arch::Version;

/// Each line has a release and its new names. `PREFIX*` stands for a family, and `<NAME>` for a header.
const LISTS: [&str; 2] = [
    include_str!("added_cuda.txt"),
    include_str!("added_cudnn.txt"),
];

/// Returns the first release that has `name`, among the releases that the lists were made from.
pub fn first_with(name: &str) -> Option<Version> {
    let is_it = |entry: &str| match entry.strip_suffix('*') {
        Some(prefix) => name.starts_with(prefix),
        None => entry == name,
    };
    let lines = LISTS.iter().flat_map(|list| list.lines());
    let mut releases = lines.filter_map(|line| line.split_once(' '));
    releases
        .find_map(|(version, names)| names.split(' ').any(is_it).then(|| version.parse().ok())?)
}
