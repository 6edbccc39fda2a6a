//! Mends for device code that today's nvcc refuses.

pub mod device_functions;
pub mod device_kernels;
pub mod half_bits;
pub mod kernels_in_cxx;
pub mod new_glibc;
pub mod own_overloads;
pub mod template_kernels;
