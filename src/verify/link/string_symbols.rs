//! Finds a symbol that is named by a string, and that the link does not hold.

use crate::diagnostic::{Finding, Kind};
use crate::inspect::{Resolution, Used};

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
        Finding::error(Kind::StringSymbol, message)
            .because("a name cannot be looked up in another library or program")
            .help("link the object together with the .cu file that defines the symbol")
    })
}
