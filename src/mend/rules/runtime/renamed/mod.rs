//! Defines old names as macros for their successors, or for the values that they had.

use crate::mend::*;
use crate::toolkit::removed;

pub struct Renamed;

about!(
    Renamed,
    About {
        name: "renamed",
        class: Class::Safe,
        scope: Scope::Cuda,
        explanation: "The source uses an old name for something that still exists. cudald defines the old \
            name as a macro for the new one, or for the same value.",
        example: "cusparseSpMV(..., CUSPARSE_MV_ALG_DEFAULT, buffer);",
        port: "write the new name",
    }
);

impl SourceMend for Renamed {
    fn in_errors(&self, case: &Case) -> Found {
        case.missed("renamed")
    }

    fn in_output(&self, case: &Case) -> Found {
        case.removed_calls("renamed")
    }

    fn fix(&self, names: &Subjects, _: Setup, fix: &mut Fix) {
        for row in names.iter().filter_map(|name| removed::named(name).next()) {
            fix.add([format!("-D{}={}", row.name, row.successor)]);
        }
    }
}
