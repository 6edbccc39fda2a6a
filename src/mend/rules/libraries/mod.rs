//! Mends for what NVIDIA's libraries, its sample kits, torch and protobuf have removed or changed.

pub mod both_cublas;
pub mod cudnn;
pub mod cusparse;
pub mod npp;
pub mod old_nvtx;
pub mod old_protobuf;
pub mod old_torch;
pub mod own_functions;
pub mod sample_kits;
