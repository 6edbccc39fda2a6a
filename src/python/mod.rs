//! Python environments, and what pip installs into them: NVIDIA's wheels and torch.

mod environment;
pub mod nvidia;
mod torch;
pub mod wheel_file;

pub use environment::{Environment, interpreter_of, is_installed, is_temporary, site_of};
pub use torch::{Torch, torch_name};
