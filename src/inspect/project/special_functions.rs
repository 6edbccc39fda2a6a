//! The names of the special functions of mathematics that C++17 added to `<cmath>`.

/// The last four names are extensions of libstdc++. Each function also has a form that ends in `f`,
/// and one that ends in `l`.
#[rustfmt::skip]
const NAMES: &[&str] = &["assoc_laguerre", "assoc_legendre", "beta", "comp_ellint_1", "comp_ellint_2",
    "comp_ellint_3", "cyl_bessel_i", "cyl_bessel_j", "cyl_bessel_k", "cyl_neumann", "ellint_1",
    "ellint_2", "ellint_3", "expint", "hermite", "laguerre", "legendre", "riemann_zeta", "sph_bessel",
    "sph_legendre", "sph_neumann", "airy_ai", "airy_bi", "conf_hyperg", "hyperg"];

pub fn is_special_function(name: &str) -> bool {
    let mut endings = NAMES.iter().filter_map(|it| name.strip_prefix(it));
    endings.any(|ending| ["", "f", "l"].contains(&ending))
}
