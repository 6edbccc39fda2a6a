//! The commands of the guide do what it says.

use crate::support::{Project, system_lacks};

#[test]
fn the_guide_leads_from_a_failing_command_to_a_working_one() {
    if !system_lacks(&["libcudart.so.13"]) {
        return;
    }
    let p = Project::with_pip();
    p.c_program("app", "cudaFree(0);", "-L$LIB -l:libcudart.so.13")
        .write(
            "train.py",
            "import subprocess; subprocess.check_call('./app')",
        );
    let guide = include_str!("../../../docs/guides/failing-command.md");
    let blocks = guide.split("```sh\n").skip(1);
    let commands = blocks.flat_map(|block| block.split("```").next().unwrap().lines());
    let runs = Vec::from_iter(commands.map(|command| p.try_sh(command)));
    let statuses = Vec::from_iter(runs.iter().map(|run| run.status));
    assert_eq!(statuses, [1, 1, 0, 0, 0, 0]);
    let shown = guide.split("```\n./app: ").nth(1).unwrap();
    for line in shown.lines().take_while(|line| *line != "```") {
        runs[0].says(line.trim_end_matches("..."));
    }
}
