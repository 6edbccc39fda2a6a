//! CI has no GPU. It holds digests of the PTX that passed the differential suite on one.

use crate::support::Project;

const SUITE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/differential");

#[test]
fn the_ptx_is_what_was_verified_on_a_gpu() {
    let built = Project::with_pip().sh(&format!(
        "ONLY=digests CUDALD=cudald JOBS=1 '{SUITE}/build' built >&2
         cat built/*/cudald/digest | LC_ALL=C sort"
    ));
    assert_eq!(
        built.stdout,
        include_str!("../../differential/verified.txt"),
        "verify the new PTX on a GPU, as tests/differential/README.md describes"
    );
}
