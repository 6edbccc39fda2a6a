"""Adapts torch to a build under `cudald run`. Until torch is imported, this imports nothing."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from importlib.machinery import ModuleSpec
    from types import FrameType, ModuleType, TracebackType
    from typing import Any

# This variable lists the architectures to assume. If it is unset, a setup.py gets the truth.
ASSUMED = "_CUDALD_ASSUMED_GPU"
ARCHITECTURES = "TORCH_CUDA_ARCH_LIST"

REMOVED = {
    "torch._six": "write True for PY3, str for string_classes, int for int_classes, "
    "collections.abc for container_abcs, and math.inf for inf",
    "torch.utils.ffi": "port the C files to C++ and at::Tensor, and build them with "
    "torch.utils.cpp_extension",
}

# This is set once setup.py has been told of a GPU.
start_again: Callable[[BaseException], None] | None = None
first_folder = os.path.realpath("/proc/self/cwd")


def record(topic: str, text: str) -> None:
    """Adds to the build's summary, in the form of diagnostic/build_log.rs."""
    entry = f"{topic}{text}\0".encode(errors="replace")
    try:
        with open(os.environ["_CUDALD_LOG"], "r+b", buffering=0) as log:
            if entry not in log.read():
                log.write(entry)
    except (KeyError, OSError):
        pass


class UnknownProperty(AttributeError):
    """Raised for a property of the assumed GPU that does not follow from its architecture."""


class AssumedProperties:
    """Stands for the result of get_device_properties. No size or count is made up."""

    def __init__(self, major: int, minor: int) -> None:
        self.major, self.minor, self.warp_size = major, minor, 32
        self.name = f"assumed GPU (sm_{major}{minor})"

    def __repr__(self) -> str:
        return self.name

    def __getattr__(self, name: str) -> Any:
        raise UnknownProperty(f"only a real GPU has `{name}`")


def is_about_the_gpu(error: BaseException, trace: TracebackType | None) -> bool:
    """Returns whether the program has died because it needs more of a GPU than its architecture."""
    while trace and trace.tb_next:
        trace = trace.tb_next
    module = trace.tb_frame.f_globals.get("__name__", "") if trace else ""
    return isinstance(error, UnknownProperty) or f"{module}.".startswith("torch.cuda.")


def restarter() -> Callable[[BaseException], None]:
    """Returns a function that runs this Python again, and lets it see that there is no GPU."""
    environment = {name: value for name, value in os.environ.items() if name != ASSUMED}

    def restart(error: BaseException) -> None:
        note = (
            f"setup.py needs a real GPU ({error}), so it runs again and is told that there is "
            "none; it may leave its kernels out"
        )
        print(f"cudald: note: {note}", file=sys.stderr, flush=True)
        record("n", note)
        sys.stdout.flush()
        with open("/proc/self/cmdline", "rb") as line:
            words = line.read().split(b"\0")[:-1]
        os.chdir(first_folder)
        os.execve(sys.executable, words, environment)

    return restart


def explain(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
    """Handles the exception that ends a program, and names what torch has removed."""
    if start_again and is_about_the_gpu(error, trace):
        start_again(error)
    outer_hook(kind, error, trace)
    if isinstance(error, (ImportError, AttributeError)):
        for name, fix in REMOVED.items():
            package, _, member = name.rpartition(".")
            forms = [f"'{name}'", f"'{package}' has no attribute '{member}'"]
            forms += [f"'{member}' from '{package}'", f"{name} is deprecated"]
            if any(form in str(error) for form in forms):
                text = f"error[removed-torch-api]: torch has removed `{name}`\n  help: {fix}"
                print(f"cudald: {text}", file=sys.stderr)
                record("e", text)


def callers() -> Iterator[tuple[str, object]]:
    """Yields the file and module of each running function, innermost first.

    The code's own file name would not do, since pip runs setup.py from a string.
    """
    frame: FrameType | None = sys._getframe()
    while frame:
        names = frame.f_globals
        if names is not globals():
            yield os.path.abspath(names.get("__file__") or os.sep), names.get("__name__")
        frame = frame.f_back


def running_project() -> str | None:
    for file, module in callers():
        if module == "__main__" and os.path.basename(file) == "setup.py":
            return os.path.dirname(file)
    return None


def has_kernels(project: str) -> bool:
    for folder, folders, files in os.walk(project):
        if any(file.endswith(".cu") for file in files):
            return True
        folders[:] = [it for it in folders if it != "site-packages" and not it.startswith(".")]
        if folder != project and "pyvenv.cfg" in files:
            folders.clear()
    return False


def assume_gpu(cuda: Any, project: str) -> None:
    """Shows one GPU to the project's own files. torch itself and other packages get the truth."""
    is_available = cuda.is_available

    def capability() -> tuple[int, int]:
        import re

        first = re.search(r"(\d+)\.(\d)", f"{os.environ[ARCHITECTURES]} {os.environ[ASSUMED]}")
        assert first
        return int(first[1]), int(first[2])

    def is_assumed() -> bool:
        global start_again
        asker = os.path.relpath(next(callers())[0], project).split(os.sep)
        if {"..", "site-packages"} & set(asker) or not running_project() or is_available():
            return False
        if not start_again:
            start_again = restarter()
            os.environ[ARCHITECTURES] = os.environ.get(ARCHITECTURES) or os.environ[ASSUMED]
            note = (
                "torch sees no GPU, but setup.py was told of one, so that it builds its kernels "
                f"(for {os.environ[ARCHITECTURES]}; see CUDAARCHS and CUDALD_ASSUME_GPU)"
            )
            print(f"cudald: note: {note}", file=sys.stderr)
            record("n", note)
        return True

    def answer(name: str, assumed: Callable[[], object]) -> None:
        import functools

        real = getattr(cuda, name, None)
        if real is None:
            return

        @functools.wraps(real)
        def function(*arguments: object, **named: object) -> object:
            return assumed() if is_assumed() else real(*arguments, **named)

        setattr(cuda, name, function)

    answer("is_available", lambda: True)
    answer("device_count", lambda: 1)
    answer("current_device", lambda: 0)
    answer("get_device_capability", capability)
    answer("get_device_properties", lambda: AssumedProperties(*capability()))
    answer("get_device_name", lambda: AssumedProperties(*capability()).name)


def after_import(torch: Any) -> None:
    import shutil
    import sysconfig

    # torch looks for ninja on PATH, which lacks an environment that is not activated.
    scripts = sysconfig.get_path("scripts")
    if not shutil.which("ninja") and shutil.which("ninja", path=scripts):
        os.environ["PATH"] = os.pathsep.join([*os.get_exec_path(), scripts])

    project = running_project()
    is_for_cuda = getattr(getattr(torch, "version", None), "cuda", None)
    if project and is_for_cuda and os.environ.get(ASSUMED) and has_kernels(project):
        assume_gpu(torch.cuda, project)


class Watcher:
    """Notices the import of torch, and leaves the search for it to the other finders."""

    @classmethod
    def find_spec(cls, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name != "torch":
            return None
        others = (it for it in sys.meta_path if it is not cls and hasattr(it, "find_spec"))
        spec = next(filter(None, (it.find_spec(name, path, target) for it in others)), None)
        loader: Any = spec and spec.loader
        if type(loader).__name__ == "SourceFileLoader":

            def exec_module(module: ModuleType) -> None:
                del loader.exec_module
                loader.exec_module(module)
                after_import(module)

            loader.exec_module = exec_module
        return spec


outer_hook, sys.excepthook = sys.excepthook, explain
sys.meta_path.insert(0, Watcher)
