"""cudald from Python: `activate()` for notebooks and torch, and `build_ext` for setuptools."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ._program import Error, activate, executable

if TYPE_CHECKING:
    from ._build_ext import build_ext
else:

    def __getattr__(name: str) -> object:
        # Only those who ask for the class need setuptools.
        if name == "build_ext":
            from ._build_ext import build_ext

            return build_ext
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


__all__ = ["Error", "activate", "build_ext", "executable"]
