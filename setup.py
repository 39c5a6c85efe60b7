"""Builds the native code with CMake, against the torch that it will run with."""

import os
import subprocess
import sys
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

ROOT = Path(__file__).parent.resolve()
FIND_TORCH = "import importlib.util as u; s = u.find_spec('torch'); print(s.origin if s else '')"


def find_torch(*flags: str) -> Path | None:
    origin = subprocess.check_output([sys.executable, *flags, "-c", FIND_TORCH], text=True).strip()
    return Path(origin).parent if origin else None


# pip hides the environment's packages from a build through PYTHONPATH, which -E ignores. A torch
# fetched for the build alone could be another version, and the result would not import.
INSTALLED_TORCH = find_torch("-E")


class BuildWithCMake(build_ext):
    def run(self) -> None:
        torch = INSTALLED_TORCH or find_torch()
        if torch is None:
            raise RuntimeError("lanewise needs torch to build: pip install torch")
        about: dict[str, str] = {}
        exec((torch / "version.py").read_text(), about)
        version = about["__version__"]
        if [int(part) for part in version.split(".")[:2]] < [2, 11]:
            raise RuntimeError(f"lanewise needs torch 2.11 or later, but {torch} is {version}")

        library = Path(self.get_ext_fullpath(self.extensions[0].name)).resolve()
        build = Path(self.build_temp).resolve() / f"torch-{version}"
        jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(os.cpu_count())
        options = [f"-DLANEWISE_TORCH_DIR={torch}", f"-DLANEWISE_TORCH_VERSION={version}"]
        options.append(f"-DPython_EXECUTABLE={sys.executable}")
        for arguments in (
            ["--fresh", "-S", ROOT, "-B", build, "-G", "Ninja", *options],
            ["--build", build, "--parallel", jobs],
            ["--install", build, "--prefix", library.parent],
        ):
            subprocess.check_call(["cmake", *map(str, arguments)])


setup(
    ext_modules=[Extension("lanewise._C", sources=[])],
    cmdclass={"build_ext": BuildWithCMake},
    setup_requires=[] if INSTALLED_TORCH else ["torch>=2.11"],
)
