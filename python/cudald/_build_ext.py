"""setuptools' build_ext, with cudald in front of the compiler."""

from __future__ import annotations

import copy
import os
from typing import Any

import setuptools.command.build_ext
from setuptools import Extension

from ._program import executable, interpreter


class build_ext(setuptools.command.build_ext.build_ext):
    """Builds extensions whose `sources` may hold .cu files.

    `extra_compile_args` is a list for all sources, or `{"cxx": [...], "nvcc": [...]}`.
    """

    def build_extensions(self) -> None:
        self.compiler.src_extensions = [*self.compiler.src_extensions, ".cu"]
        # setuptools takes its compiler commands apart and joins them again, so cudald goes in
        # front only when one is run. That method was called `spawn` before it was `call`.
        method = "call" if hasattr(self.compiler, "call") else "spawn"
        run = getattr(self.compiler, method)
        program, setting = executable(), f"--cudald-python={interpreter()}"

        def run_behind_cudald(command: list[str], **options: Any) -> None:
            run([program, *command, setting], **options)

        setattr(self.compiler, method, run_behind_cudald)
        super().build_extensions()

    def build_extension(self, ext: Extension) -> None:
        sources = [os.fspath(source) for source in ext.sources]
        kernels = [source for source in sources if source.endswith(".cu")]
        host = copy.copy(ext)
        host.sources = [source for source in sources if source not in kernels]
        host.extra_compile_args = _arguments(ext, "cxx")
        host.depends = [*ext.depends, *kernels]
        host.extra_link_args = [*ext.extra_link_args, f"--cudald-wheel-depth={self._depth(ext)}"]
        if kernels and self._is_outdated(ext):
            host.extra_objects = [*self._compile(ext, kernels), *ext.extra_objects]
        super().build_extension(host)

    def _depth(self, ext: Extension) -> int:
        return self.get_ext_fullname(ext.name).count(".")

    def _is_outdated(self, ext: Extension) -> bool:
        output = self.get_ext_fullpath(ext.name)
        if self.force or not os.path.exists(output):
            return True
        built = os.path.getmtime(output)
        inputs = [*ext.sources, *ext.depends]
        return any(not os.path.exists(path) or os.path.getmtime(path) > built for path in inputs)

    def _compile(self, ext: Extension, kernels: list[str]) -> list[str]:
        objects: list[str] = self.compiler.compile(
            kernels,
            # A folder of their own keeps the objects of add.cu and add.cpp apart.
            output_dir=os.path.join(self.build_temp, "cuda", ext.name),
            macros=[*ext.define_macros, *((name,) for name in ext.undef_macros)],
            include_dirs=ext.include_dirs,
            debug=bool(self.debug),
            extra_postargs=_arguments(ext, "nvcc"),
            depends=ext.depends,
        )
        return objects


def _arguments(ext: Extension, compiler: str) -> list[str]:
    arguments: list[str] | dict[str, list[str]] = ext.extra_compile_args
    return list(arguments.get(compiler, []) if isinstance(arguments, dict) else arguments)
