//! Names that stand for the same thing as another does today, and constants that have only lost
//! their names.

use crate::mend::*;
use crate::toolkit::removed;

pub struct Renamed;

impl SourceMend for Renamed {
    fn name(&self) -> &'static str {
        "renamed"
    }

    fn in_errors(&self, case: &Case) -> Found {
        case.missed("renamed")
    }

    fn fix(&self, names: &Subjects, _: Setup, fix: &mut Fix) {
        for row in names.iter().filter_map(|name| removed::named(name).next()) {
            fix.add([format!("-D{}={}", row.name, row.successor)]);
        }
    }
}
