//! Has a symbol's name looked up when the program runs, as CUDA 4 did. Merely taking the quotes off
//! would go wrong where a local variable has the same name, or the symbol is declared further down.

use std::collections::BTreeSet;

use super::Unit;
use crate::legacy::declarations;
use crate::legacy::string_symbols::{Spelling, Use};

pub fn look_up_names(unit: &mut Unit) {
    let code = unit.code;
    let declarations = declarations::all(code);
    let variables: BTreeSet<_> = declarations
        .iter()
        .filter(|declaration| unit.is_the_projects(declaration.tokens.start))
        .flat_map(|declaration| declaration.device_variables(code))
        .collect();
    let mut is_needed = false;
    for at in unit.project_tokens() {
        if let Some(used) = Use::at(code, at, &variables)
            && used.is_of_a_variable
            && used.spelling != Spelling::Other
        {
            unit.insert_before(used.argument.start, "cudald_symbol_named(");
            unit.insert_after(used.argument.end - 1, ")");
            is_needed = true;
        }
    }
    if !is_needed {
        return;
    }
    let strings = unit.project_tokens().filter_map(|at| code.string(at));
    let named: BTreeSet<_> = strings.filter(|text| variables.contains(*text)).collect();
    let mut function = b"static const char &cudald_symbol_named(const char *name) {".to_vec();
    for name in named {
        function.extend([b" if (!strcmp(name, \"", name, b"\"))"].concat());
        function.extend([b" return *(const char *)&::", name, b";"].concat());
    }
    function.extend(b" return *name; }\n");
    unit.insert_before(code.all().end, function);
}
