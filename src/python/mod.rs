//! Python environments, and what pip installs into them: NVIDIA's wheels and torch.

mod environment;
mod interpreter;
mod marker;
pub mod nvidia;
mod packages;
mod requirements;
mod torch;
pub mod wheel_file;

pub use environment::{Environment, interpreter_of, is_installed, is_temporary, site_of};
pub use interpreter::script;
pub use packages::{Package, Packages, Pin};
pub use requirements::{Requirements, USUAL_PYTHON};
pub use torch::{Torch, torch_name};
