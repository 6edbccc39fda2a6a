//! NVIDIA's wheels and torch in the Python environment.

use crate::support::Project;

#[test]
fn the_architectures_reach_torch() {
    let project = Project::with_pip();
    let list = "cudald run sh -c 'echo ${TORCH_CUDA_ARCH_LIST-unset}'";
    for (variables, wanted) in [
        (
            "CUDAARCHS='80-real;90a;100-virtual'",
            "8.0;9.0a+PTX;10.0+PTX",
        ),
        ("CUDAARCHS=all", "7.5;8.0;9.0;10.0;11.0;12.0+PTX"),
        ("CUDAARCHS=80 TORCH_CUDA_ARCH_LIST=Hopper", "Hopper"),
        ("", "unset"),
    ] {
        project.sh(&format!("{variables} {list}")).prints(wanted);
    }
    project.torch(&project.environment("env"));
    let has_gpu = project.try_sh("nvidia-smi -L").status == 0;
    project
        .sh(&format!(". env/bin/activate; {list}"))
        .prints(if has_gpu { "unset" } else { "7.5+PTX" });
}

#[test]
fn the_toolkit_to_install_is_the_one_that_torch_pins() {
    let project = Project::new(None);
    let site = project.environment("env");
    project.torch(&site);
    let doctor = || project.try_sh(". env/bin/activate; CUDALD_TOOLKIT= cudald doctor");
    doctor().says("`cudald toolkit install 13.2`");
    project.write(
        format!("{site}/torch-2.16.0.dist-info/METADATA"),
        "Requires-Dist: cuda-toolkit[cudart,cufft]==13.2.2; platform_system == \"Linux\"\n",
    );
    doctor().says("`cudald toolkit install 13.2.2`");
    // This environment has no pip, so nothing is downloaded.
    project
        .try_sh(". env/bin/activate; PIP_NO_INDEX=1 cudald toolkit install")
        .says("CUDA 13.2.2");
}
