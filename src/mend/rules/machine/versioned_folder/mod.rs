//! Libraries that have moved their headers one folder down, as OpenCV has to /usr/include/opencv4.

use crate::mend::*;
use crate::paths::{entries, list_from_variable};
use crate::text::file_name;

pub struct VersionedFolder;

about!(
    VersionedFolder,
    About {
        name: "versioned-folder",
        class: Class::Safe,
        scope: Scope::CudaProject,
        explanation: "A header such as `opencv2/core.hpp` or `Eigen/Dense` now lies in a folder with a \
            version in its name. cudald adds that folder, if `/usr/include`, \
            `/usr/local/include` and `CPATH` hold just one that has the header.",
        example: "#include <opencv2/core.hpp>",
        port: "name the folder with -I, or ask pkg-config for it",
    }
);

impl SourceMend for VersionedFolder {
    fn in_errors(&self, case: &Case) -> Found {
        let header = case.messages().missing_header();
        let Some(header) = header.filter(|it| it.contains('/') && !it.starts_with(['/', '.']))
        else {
            return Found::new();
        };
        let mut tops = list_from_variable("CPATH");
        tops.extend(["/usr/local/include".into(), "/usr/include".into()]);
        let mut folders = Vec::from_iter(tops.iter().flat_map(|top| entries(top)));
        folders.retain(|it| {
            file_name(it).last().is_some_and(u8::is_ascii_digit) && it.join(header).is_file()
        });
        match &folders[..] {
            [only] => Found::from_iter(only.to_str().map(String::from)),
            _ => Found::new(),
        }
    }

    fn fix(&self, folders: &Subjects, _: Setup, fix: &mut Fix) {
        folders
            .iter()
            .for_each(|folder| fix.add([format!("-I{folder}")]));
    }

    fn port(&self, folder: &str) -> String {
        format!("compile with -I{folder}")
    }

    fn note(&self, folders: &Subjects) -> Vec<String> {
        let note = |folder| format!("headers that have moved to {folder}");
        folders.iter().map(note).collect()
    }
}
