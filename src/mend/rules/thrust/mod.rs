//! Thrust, CUB and libcu++.

pub mod hidden_macros;
pub mod own_cub;
pub mod thrust1;
pub mod thrust_in_cxx;
pub mod thrust_stand_ins;
pub mod toolkits_cub;
pub mod using_thrust;
