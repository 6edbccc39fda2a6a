//! Finds a symbol that is named by a string, and that the link does not hold.

use std::collections::BTreeSet;

use bstr::ByteSlice;

use crate::binary::{DeviceSymbols, Linked};
use crate::diagnostic::{Finding, Kind};
use crate::inspect::{Resolution, Used};
use crate::loader::Graph;
use crate::text::{file_name, os, shown};
use crate::toolkit::names;

/// A mended object requires this symbol when it names a device variable or a kernel of another file.
const NEEDS_OTHER_FILES: &[u8] = b"__real___cudaRegisterVar";

/// Reports an object that names another file's symbol by a string, if no other object has device code.
/// The look-up at run time sees only the objects of the same link.
pub fn out_of_reach(resolution: &Resolution) -> Option<Finding> {
    let needs_others = |used: &&Used| {
        let mut symbols = used.object.global_symbols();
        symbols.any(|it| it.name == NEEDS_OTHER_FILES && it.is_required())
    };
    let has_device_code = |used: &&Used| used.object.device.is_present();
    let objects = &resolution.objects;
    let asking = objects.iter().find(needs_others)?;
    let holders = objects.iter().filter(has_device_code).count();
    (holders == usize::from(has_device_code(&asking))).then(|| {
        let message = format!(
            "{} names a device variable or a kernel by a string, and no other object of this link has device code",
            resolution.label(asking)
        );
        finding(message)
    })
}

fn finding(message: String) -> Finding {
    Finding::error(Kind::StringSymbol, message)
        .because("a name cannot be looked up in another library or program")
        .help("link the object together with the .cu file that defines the symbol")
}

/// The names of a file's device variables and kernels.
fn names_in(file: &Linked) -> BTreeSet<Vec<u8>> {
    let modules = file.device().complete();
    let symbols = modules.iter().filter_map(DeviceSymbols::of);
    symbols
        .flat_map(|it| [it.variables, it.kernels].concat())
        .collect()
}

/// Reports a file that looks names up, and that has a string which spells a symbol of only another file
/// that is loaded with it.
pub fn in_another_file(resolution: &Resolution, graph: &Graph) -> Option<Finding> {
    let is_own = |&(index, file): &(usize, &std::rc::Rc<Linked>)| {
        !names::is_toolkit_library_or_copy(file_name(&graph.nodes[index].path))
            && file.device().is_present()
    };
    let files = Vec::from_iter(graph.files().filter(is_own));
    let is_the_look_up = |name: &[u8]| name.contains_str("cudald_symbol_named");
    // The output may have been stripped, but its objects have not.
    let looks_up = |&&(index, file): &&(usize, &std::rc::Rc<Linked>)| match index == graph.root {
        true => {
            let mut objects = resolution.objects.iter();
            objects.any(|it| it.object.local_symbols().any(|it| is_the_look_up(it.name)))
        }
        false => file.all_symbols().any(|it| is_the_look_up(it.name)),
    };
    let mut asking = files.iter().filter(|_| files.len() > 1).filter(looks_up);
    asking.find_map(|&(index, file)| {
        let (own, strings) = (
            names_in(file),
            BTreeSet::from_iter(file.constants().split_str("\0")),
        );
        let mut others = files.iter().filter(|it| it.0 != index);
        others.find_map(|&(other, holder)| {
            let names = names_in(holder);
            let name = names
                .difference(&own)
                .find(|it| strings.contains(&it[..]))?;
            Some(finding(format!(
                "{} names `{}` by a string, and that symbol lies in {}",
                graph.label(index),
                shown(os(name)),
                graph.label(other)
            )))
        })
    })
}
