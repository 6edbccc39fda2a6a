//! An `#include <...>` of a header that lies beside the file which includes it. Such a line works
//! where `CPATH` has an empty entry, which stands for the current folder.

use crate::inspect::messages::Fault;
use crate::mend::*;
use crate::paths::folder_of;

pub struct AngleIncludes;

about!(
    AngleIncludes,
    About {
        name: "angle-includes",
        class: Class::Lenient(Era::EarlierCompilers),
        scope: Scope::CudaProject,
        explanation: "A file includes a header of its own folder in angle brackets, and the line does not \
            name that folder. cudald has the compiler search it after all others.",
        example: "#include <sizes.h>",
        port: "write the name in quotes, or name the folder with -I",
    }
);

impl SourceMend for AngleIncludes {
    fn in_errors(&self, case: &Case) -> Found {
        Found::from_iter(case.errors().find_map(|error| {
            let (Fault::MissingHeader(name), Some((file, _))) = (&error.fault, &error.place) else {
                return None;
            };
            let folder = folder_of(file);
            let folder = folder.to_str().filter(|_| folder.join(name).is_file())?;
            Some(folder.to_owned())
        }))
    }

    fn fix(&self, folders: &Subjects, _: Setup, fix: &mut Fix) {
        for folder in folders {
            fix.add([format!("-idirafter{folder}")]);
        }
    }

    fn note(&self, _: &Subjects) -> Vec<String> {
        vec!["a header of the source's own folder in angle brackets".into()]
    }
}
