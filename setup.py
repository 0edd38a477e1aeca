"""For `pip install .`: make builds librankbench, and it goes into the package."""

import os
import re
import subprocess
from pathlib import Path

from setuptools import Distribution, setup
from setuptools.command.build_py import build_py

BUILD, LIBRARY = "build-pip", "librankbench.so.1"


class BuildWithLibrary(build_py):
    def run(self) -> None:
        super().run()
        jobs = min(len(os.sched_getaffinity(0)), 8)  # few enough for a login node
        subprocess.run(["make", f"-j{jobs}", f"BUILD={BUILD}", f"{BUILD}/{LIBRARY}"], check=True)
        self.copy_file(f"{BUILD}/{LIBRARY}", f"{self.build_lib}/rankbench/library")


class PlatformDistribution(Distribution):
    def has_ext_modules(self) -> bool:
        return True


setup(
    version=re.findall(r"^VERSION := (.*)", Path("Makefile").read_text(encoding="utf-8"), re.M)[0],
    cmdclass={"build_py": BuildWithLibrary},
    distclass=PlatformDistribution,
    options={"build": {"build_base": f"{BUILD}/python"}},
)
