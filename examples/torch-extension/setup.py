from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

setup(
    name="cubes",
    version="1.0",
    install_requires=["torch"],
    ext_modules=[CUDAExtension("cubes", ["module.cpp", "cube.cu"], libraries=["cublas"])],
    cmdclass={"build_ext": BuildExtension},
)
