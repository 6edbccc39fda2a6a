//! Options that are newer than cudald's table.

use crate::support::Project;

/// Makes `next`, a toolkit whose nvcc has three more options and logs its lines.
const NEXT: &str = r#"
mkdir -p next/bin; ln -s $CUDA_HOME/{include,lib,nvvm} next
cat > next/bin/nvcc <<END
#!/bin/bash
echo "\$*" >> $PWD/log
if [[ \$1 == --help ]]; then
  $CUDA_HOME/bin/nvcc --help
  exec printf '%s\n\n' '--use-plan <file>  (-uplan)' '--fuse-blocks  (-fuse-blocks)' '--Wshadow (-Wshadow)'
fi
exec $CUDA_HOME/bin/nvcc \$(sed 's/-uplan [^ ]*//; s/-fuse-blocks//' <<< "\$*")
END
chmod +x next/bin/nvcc
"#;

#[test]
fn they_are_learned_once_and_only_by_lines_that_may_hold_them() {
    let p = Project::with_pip();
    p.sh(NEXT);
    let sh = |line: &str| p.sh(&format!("export CUDA_HOME=$PWD/next; {line}"));
    sh("cudald -O2 -g -Wall -fPIC -pthread --coverage -std=c11 -c main.c; test ! -e log");

    let flags = "-uplan p.txt -fuse-blocks -Wshadow";
    sh(&format!("cudald {flags} -c whole.cu; cat log"))
        .is_silent()
        .says(" -uplan p.txt -fuse-blocks -Xcompiler -Wshadow");
    sh(&format!(
        "cudald {flags} -c main.c; cudald {flags} main.o whole.o -o app"
    ))
    .is_silent();
    p.runs("app");
    p.sh("grep -c -- --help log").prints("1");
    sh("touch next/bin/nvcc; cudald -uplan p.txt -c main.c; grep -c -- --help log").prints("2");
}
