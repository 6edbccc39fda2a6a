import importlib
import sys
from pathlib import Path

import torch

if "--load" in sys.argv:
    import cudald
    from torch.utils.cpp_extension import load

    cudald.activate()
    sources = [str(Path(__file__).with_name(name)) for name in ("module.cpp", "cube.cu")]
    cubes = load("cubes", sources, extra_ldflags=["-lcublas"])
else:
    cubes = importlib.import_module("cubes")

print("cubes is imported")
if torch.cuda.is_available():
    print("sum of cubes:", cubes.sum_of_cubes(torch.tensor([1.0, 2, 2, 2, 2, 2, 1], device="cuda")))
else:
    print("No GPU is present, so the kernel was not run")
