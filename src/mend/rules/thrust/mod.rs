//! Thrust, CUB and libcu++. The files beside this one hold what several of these mends need to know.

pub mod cub_accumulators;
pub mod hidden_macros;
pub mod older_thrust;
pub mod own_cub;
mod releases;
mod result_types;
pub mod thrust_in_cxx;
pub mod thrust_namespace;
pub mod thrust_stand_ins;
pub mod using_thrust;
