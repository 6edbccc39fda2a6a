//! Tests what `cudald toolkit install` brings, and what it says when it cannot.

use super::parts::{INDEX, OFFLINE, advised_command, with_wheels};
use crate::diagnoses::{Builds, Findings};
use crate::support::{Project, has, system_lacks};

#[test]
fn old_thrust_comes_by_default_or_alone_and_a_default_that_fails_is_a_note() {
    let p = Project::with_pip();
    p.sh(INDEX);
    let data = "~/.local/share/cudald";
    let headers = format!("ls {data}/parts/thrust1/include");
    p.sh("mv index/nvidia_cuda_cccl_cu11* .");
    p.fails(&format!("{OFFLINE}; cudald toolkit install thrust1"));
    let without = p.sh(&format!("{OFFLINE}; cudald toolkit install 13.0"));
    without.says("could not be fetched").never_says("ERROR");
    p.sh(&format!("ls -A {data}/parts")).prints("");
    p.sh("cudald toolkit list").never_says("thrust1");

    p.sh(&format!(
        "mv nvidia_cuda_cccl_cu11* index; rm -r {data}/toolkits"
    ));
    let advised = without.stderr.split('`').nth(1).unwrap();
    p.sh(&format!("{OFFLINE}; {advised}; test ! -e {data}/toolkits"));
    p.sh(&headers).prints("cub\nthrust");
    p.sh("cudald toolkit list")
        .says("(thrust1) in ")
        .says("(thrust2.7) in ")
        .says("(thrust2.8) in ");

    // A damaged one counts as missing.
    p.sh(&format!(
        "{OFFLINE}; rm -r {data}/parts/thrust1/include/cub; cudald toolkit install 13.0"
    ));
    p.sh(&headers).prints("cub\nthrust");
}

#[test]
fn nothing_of_the_current_folder_is_run() {
    let p = Project::new(None);
    p.sh(INDEX);
    p.write("pip.py", "open('ran', 'w')").sh(&format!(
        "cp pip.py runpy.py; cp pip.py random.py
         {OFFLINE} PYTHONPATH=.; cudald toolkit install thrust1; test ! -e ran"
    ));
}

#[test]
fn a_failure_is_put_down_to_its_cause() {
    let p = Project::new(None);
    p.sh(&format!(
        "{INDEX} mkdir w; head -c 1M /dev/zero >w/large; wheel nvidia_cuda_cccl_cu11 11.8.90"
    ));
    // The port refuses connections once its listener is dropped.
    let closed = std::net::TcpListener::bind("127.0.0.1:0").and_then(|port| port.local_addr());
    let unreachable = format!(
        "export PIP_RETRIES=1 PIP_INDEX_URL=http://{}",
        closed.unwrap()
    );
    for (setup, cause) in [
        (format!("{OFFLINE}; ulimit -f 500"), "pip ran out of room"),
        (unreachable, "pip cannot reach its index"),
        ("export PIP_NO_INDEX=1".into(), "index does not have"),
    ] {
        p.fails(&format!("{setup}; cudald toolkit install thrust1"))
            .says(cause);
    }
}

#[test]
fn a_part_that_cannot_be_had_does_not_keep_the_others_away() {
    let p = Project::new(None).with_old_thrusts();
    p.sh(INDEX);
    let install = |words: &str| p.try_sh(&format!("{OFFLINE}; cudald toolkit install {words}"));
    let headers = "cd ~/.local/share/cudald/toolkits/13.0/nvidia/cu13/include; ls | grep -v ^cuda";
    // A wheel that is released, and missing from the index, is a failure.
    p.sh("mv index/nvidia_cufft* .");
    install("13.0 cufft")
        .exits(1)
        .says("index has no wheel of cuFFT for CUDA 13.0; the other parts were installed");
    p.sh(headers).prints("nvJitLink.h");
    p.sh("mv nvidia_cufft* index");
    install("13.0 --libraries")
        .exits(0)
        .says("NVIDIA has no wheel of NPP");
    p.sh(headers).prints("cufft.h\nnvJitLink.h");
}

#[test]
fn a_part_that_cannot_be_had_does_not_keep_old_thrust_away() {
    let p = Project::new(None);
    p.sh(INDEX);
    p.fails(&format!("{OFFLINE}; cudald toolkit install 13.0 npp"))
        .says("no wheel of NPP");
    p.sh("ls ~/.local/share/cudald/parts/thrust1/include")
        .prints("cub\nthrust");
}

#[test]
fn the_help_for_a_library_without_headers_works() {
    if !system_lacks(&["libculibos.a"]) {
        return;
    }
    let p = Project::new(None).with_old_thrusts();
    p.sh(INDEX);
    p.write(
        "os.c",
        "int culibosAnswer(void); int main(void) { return culibosAnswer(); }",
    )
    .sh(&with_wheels("wheels ~/.local/share/cudald/toolkits/13.0"));
    let build = "CUDA_HOME=~/.local/share/cudald/toolkits/13.0/nvidia/cu13 cudald os.c -lculibos";
    let failed = p.fails(build);
    failed.finds_only("error[library-not-found]", &["-lculibos"]);
    let advised = advised_command(&failed);
    p.sh(&format!("{OFFLINE}; {advised}; {build}; ./a.out"));
}

#[test]
fn uv_installs_where_no_python_has_pip() {
    if !has(&["uv"]) {
        return;
    }
    let p = Project::new(None).with_old_thrusts();
    p.sh(INDEX);
    p.sh("python3 -m venv --without-pip bare; ln -s $(command -v uv) bare/bin");
    let install = "PATH=$PWD/bare/bin:$PWD/../bin UV_OFFLINE=1 UV_FIND_LINKS=$PWD/index \
        cudald toolkit install";
    p.sh(&format!("{install} 13.0 cufft"));
    p.sh("cd ~/.local/share/cudald/toolkits/13.0/nvidia/cu13; ls bin/nvcc include/cufft.h");
    p.fails(&format!("{install} 13.9"))
        .says("index does not have");
    p.fails(&format!("rm bare/bin/uv; {install} 13.1"))
        .says("there is no uv");
}
