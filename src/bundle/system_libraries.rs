//! The libraries that a bundle takes from the machine that it runs on.

use wildmatch::WildMatch;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Provider {
    /// The library must match the loader.
    Glibc,
    /// The library must match the machine's kernel driver or display.
    Driver,
    /// Every system has the library, though perhaps in an older version.
    Distribution,
}

#[rustfmt::skip]
const LIBRARIES: &[(Provider, &[&str])] = &[
    (Provider::Glibc, &["ld-linux*", "ld64.so.*", "libc.so.6", "libm.so.6", "libdl.so.2",
        "librt.so.1", "libpthread.so.0", "libutil.so.1", "libresolv.so.2", "libnsl.so.1",
        "libanl.so.1", "libmvec.so.1", "libBrokenLocale.so.1", "libthread_db.so.1"]),
    (Provider::Driver, &["libcuda.so.1", "libcudadebugger.so.1", "libnvidia-*", "libnvcuvid.so.1",
        "libnvoptix.so.1", "libGL.so.1", "libEGL.so.1", "libGLX.so.0", "libOpenGL.so.0",
        "libGLESv2.so.2", "libGLdispatch.so.0", "libvulkan.so.1", "libdrm.so.2", "libX11.so.6",
        "libXext.so.6", "libxcb.so.1"]),
    (Provider::Distribution, &["libstdc++.so.6", "libgcc_s.so.1", "libz.so.1"]),
];

/// Returns who provides the library that a file needs under this name. `None` means the bundle.
pub fn provider(name: &[u8]) -> Option<Provider> {
    let name = str::from_utf8(name).ok()?;
    let fits = |pattern: &&str| WildMatch::new(pattern).matches(name);
    let mut rows = LIBRARIES.iter();
    let (provider, _) = rows.find(|(_, patterns)| patterns.iter().any(fits))?;
    Some(*provider)
}
