//! Virtual environments, with small libraries in the place of torch and of NVIDIA's large ones.

use super::Project;

impl Project {
    /// Makes a virtual environment without pip, and returns its folder of packages.
    pub fn environment(&self, name: &str) -> String {
        let script =
            format!("python3 -m venv --without-pip {name}; echo {name}/lib/*/site-packages");
        self.sh(&script).stdout.trim().to_owned()
    }

    /// Makes an environment whose pip finds only setuptools and a wheel of this cudald.
    pub fn environment_with_pip(&self, name: &str) -> String {
        let site = self.environment(name);
        let tools = super::tools_folder();
        let tools = tools.display();
        self.sh(&format!(
            r#"ln -s '{tools}'/python/lib/*/site-packages/pip {site}
            printf '#!/bin/sh\nexec %s -m pip "$@"\n' $PWD/{name}/bin/python >{name}/bin/pip
            chmod +x {name}/bin/pip
            printf '[global]\nno-index = 1\nno-cache-dir = 1\n' >{name}/pip.conf
            echo 'find-links = {tools}/wheels' $PWD/wheels >>{name}/pip.conf
            mkdir -p wheels parts/cudald-1.data/scripts parts/cudald-1.dist-info; cd parts
            cp -R "$REPOSITORY/python/cudald" .
            printf '#!/bin/sh\nexec %s "$@"\n' $(command -v cudald) >cudald-1.data/scripts/cudald
            chmod +x cudald-1.data/scripts/cudald
            printf 'Metadata-Version: 2.1\nName: cudald\nVersion: 1\n' >cudald-1.dist-info/METADATA
            printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\n' >cudald-1.dist-info/WHEEL
            touch cudald-1.dist-info/RECORD
            python3 -m zipfile -c ../wheels/cudald-1-py3-none-any.whl *"#
        ));
        site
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
