//! Virtual environments, with small libraries in the place of torch and of NVIDIA's large ones.

use super::Project;

impl Project {
    /// Makes a virtual environment without pip, and returns its folder of packages.
    pub fn environment(&self, name: &str) -> String {
        let script =
            format!("python3 -m venv --without-pip {name}; echo {name}/lib/*/site-packages");
        self.sh(&script).stdout.trim().to_owned()
    }

    /// A shared library from C++, with its file's name as its SONAME.
    pub fn library(&self, path: &str, source: &str, options: &str) -> &Self {
        self.write("library.cpp", source).sh(&format!(
            "mkdir -p $(dirname {path})
             g++ -shared -fPIC library.cpp -Wl,-soname,$(basename {path}) {options} -o {path}"
        ));
        self
    }

    /// A torch for CUDA 13.2 whose import loads its libraries as the real one's does. libc10.so has
    /// `c10::answer(int)`, and libtorch_cpu.so has `at::answer()`.
    pub fn torch(&self, site: &str) -> &Self {
        const IMPORT: &str = "import ctypes, os
lib = os.path.dirname(__file__) + '/lib/'
if os.path.exists(lib + 'libtorch_global_deps.so'):
    ctypes.CDLL(lib + 'libtorch_global_deps.so', os.RTLD_GLOBAL)
ctypes.CDLL(lib + 'libtorch_cpu.so')\n";
        const VERSION: &str = "__version__ = '2.16.0+cu132'\ncuda: str = '13.2'\n";
        self.write(format!("{site}/torch/__init__.py"), IMPORT)
            .write(format!("{site}/torch/version.py"), VERSION)
            .library(
                &format!("{site}/torch/lib/libc10.so"),
                "namespace c10 { int answer(int half) { return 2 * half; } }",
                "",
            )
            .library(
                &format!("{site}/torch/lib/libtorch_cpu.so"),
                "namespace c10 { int answer(int); }
                 namespace at { int answer() { return c10::answer(21); } }",
                &format!("-L{site}/torch/lib -lc10 -Wl,-rpath,'$ORIGIN'"),
            )
    }
}
