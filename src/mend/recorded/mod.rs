//! Messages that real compilers have printed, held against the mends that they must call for.
//!
//! A file is named `MEND.COMPILER.txt`. It has the source's name, the source, a line `----`, and what
//! the compiler printed for it in the C locale. The toolkit is CUDA 13.0.

use std::path::Path;
use std::rc::Rc;

use super::rules::source_mends;
use super::{Case, Class, Mends, Setup, Text};
use crate::gpu_arch::Version;
use crate::inspect::compiled::Compiled;
use crate::inspect::messages::Messages;
use crate::inspect::project::Project;
use crate::paths::entries;
use crate::plan::Policy;
use crate::testing::{Folder, line};
use crate::toolkit::Toolkit;

/// The mends that the record calls for in a project that was written for this release.
fn mends_for(record: &str, toolkit: &Toolkit, release: &str) -> Mends {
    let (name, rest) = record.split_once('\n').unwrap();
    let (source, printed) = rest.split_once("\n----\n").unwrap();
    // Some mends are only for a source that is a file.
    let folder = Folder::new();
    folder.write(name, source);
    let (line, written_for) = (
        &line(&format!("-c {}", folder.path(name).display())),
        release.parse::<Version>().ok(),
    );
    let mut policy = Policy {
        project: Project::around(line, written_for),
        ..Policy::default()
    };
    policy.settings.written_for = written_for;
    let (none, toolkit) = (&Mends::default(), Some(toolkit));
    let case = Case {
        setup: Setup {
            line,
            policy: &policy,
            toolkit,
        },
        compiled: Compiled {
            line,
            source: &line.sources()[0],
            is_by_nvcc: name.ends_with(".cu"),
            is_success: false,
            messages: &Messages::parse(printed.as_bytes()),
            output: None,
            toolkit,
        },
        tried: none,
        mends: none,
        preprocessor: &Rc::new(Text::example("", source)),
    };
    let mut mends = Mends::default();
    mends.after(&case);
    if mends.is_empty() {
        mends.give_way(&case);
    }
    mends
}

#[test]
fn each_record_calls_for_its_mend_and_a_lenient_one_only_in_an_old_project() {
    // The mends ask the toolkit only for its version here, so a real one is not needed.
    let folder = Folder::new();
    folder.sh("mkdir bin include lib; touch bin/nvcc include/cuda_runtime.h lib/libcudart.so; echo '#define CUDART_VERSION 13000' >include/cuda_runtime_api.h");
    let toolkit = Toolkit::at(&folder.path("")).unwrap();
    let mut records = entries(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src/mend/recorded"));
    records.retain(|it| it.extension() == Some("txt".as_ref()));
    assert!(!records.is_empty());
    for path in records {
        let name = path.file_prefix().unwrap();
        let mend = source_mends().find(|it| it.name() == name).unwrap();
        let record = std::fs::read_to_string(&path).unwrap();
        assert!(mends_for(&record, &toolkit, "7.5").has(mend), "{path:?}");
        let is_for_any_age = mend.about().class == Class::Safe;
        assert_eq!(
            mends_for(&record, &toolkit, "13").has(mend),
            is_for_any_age,
            "{path:?}"
        );
    }
}
