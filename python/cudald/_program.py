"""Finds the cudald program, and takes over the environment that it sets up."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

# The shell sets these by itself.
_SHELLS_OWN = {"_", "PWD", "OLDPWD", "SHLVL"}


class Error(RuntimeError):
    """cudald is missing, or cannot set up a build."""


def executable() -> str:
    """Returns the path of the program that was installed with this module, or else PATH's."""
    # The module lies in TARGET/cudald or in PREFIX/lib/pythonX.Y/site-packages/cudald.
    folders = [str(parent / "bin") for parent in list(Path(__file__).parents)[1:5:3]]
    folders += [sysconfig.get_path("scripts"), *os.get_exec_path()]
    program = shutil.which("cudald", path=os.pathsep.join(folders))
    if program is None:
        raise Error("the cudald program was not found; install its wheel again")
    return program


def interpreter() -> str:
    """Returns the Python whose environment's wheels are to serve the build."""
    return os.environ.get("CUDALD_PYTHON") or sys.executable


def activate() -> None:
    """Puts cudald in place of every compiler that this process starts from now on.

    It sets what `cudald env` prints. It may be called again, and before or after importing torch.
    """
    script = 'exports=$("$1" env) && eval "$exports" && exec /usr/bin/env -0'
    shell = subprocess.run(
        ["/bin/sh", "-c", script, "sh", executable()],
        env={**os.environ, "CUDALD_PYTHON": interpreter()},
        capture_output=True,
        check=False,
    )
    # A notebook shows only what passes through sys.stderr.
    messages = os.fsdecode(shell.stderr)
    if shell.returncode != 0:
        raise Error(messages.strip())
    sys.stderr.write(messages)
    for entry in shell.stdout.split(b"\0")[:-1]:
        name, _, value = os.fsdecode(entry).partition("=")
        if name not in _SHELLS_OWN:
            os.environ[name] = value

    # torch looks for ninja on PATH, and a notebook's environment is seldom activated.
    folders = [*os.get_exec_path(), sysconfig.get_path("scripts")]
    os.environ["PATH"] = os.pathsep.join(dict.fromkeys(folders))

    # torch reads CUDA_HOME once, when this module of its is imported.
    builder = sys.modules.get("torch.utils.cpp_extension")
    if builder is not None and "CUDA_HOME" in os.environ:
        vars(builder)["CUDA_HOME"] = os.environ["CUDA_HOME"]
