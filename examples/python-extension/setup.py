from cudald import build_ext
from setuptools import Extension, setup

setup(
    ext_modules=[Extension("collatz", sources=["module.c", "steps.cu"])],
    cmdclass={"build_ext": build_ext},
)
