"""Builds the native code with CMake, against the torch and ExecuTorch that it will run with."""

import os
import subprocess
import sys
from importlib.metadata import distributions
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

ROOT = Path(__file__).parent.resolve()
FIND = """
import importlib.util, sys
spec = importlib.util.find_spec(sys.argv[1])
print(*spec.submodule_search_locations if spec else (), sep="\\n")
"""


def find(package: str, *flags: str) -> Path | None:
    found = subprocess.check_output([sys.executable, *flags, "-c", FIND, package], text=True)
    folders = map(Path, found.splitlines())
    return next((folder for folder in folders if (folder / "version.py").exists()), None)


def version_of(package: Path) -> str:
    about: dict[str, str] = {}
    exec((package / "version.py").read_text(), about)
    return about["__version__"]


def is_before(version: str, major: int, minor: int) -> bool:
    return [int(part) for part in version.split(".")[:2]] < [major, minor]


# pip hides the environment's packages from a build through PYTHONPATH, which -E ignores. A torch
# fetched for the build alone could be another version, and the result would not import.
INSTALLED_TORCH = find("torch", "-E")
TORCH = INSTALLED_TORCH or find("torch")
ANY_TORCH = "torch>=2.11"


def torch_requirement() -> str:
    """A source package takes any torch, and a build only the one that it is compiled against."""
    if TORCH is None or "sdist" in sys.argv or is_before(version_of(TORCH), 2, 11):
        return ANY_TORCH
    # pip goes by the metadata, whose version may lack the suffix that torch.__version__ has.
    versions = [each.version for each in distributions(name="torch", path=[str(TORCH.parent)])]
    return f"torch=={versions[0]}" if versions else ANY_TORCH


def executorch_options() -> list[str]:
    folder = find("executorch", "-E")
    if folder is None or is_before(version := version_of(folder), 1, 6):
        return []
    return [f"-DLANEWISE_EXECUTORCH_DIR={folder}", f"-DLANEWISE_EXECUTORCH_VERSION={version}"]


class BuildWithCMake(build_ext):
    def run(self) -> None:
        if TORCH is None:
            raise RuntimeError("lanewise needs torch to build: pip install torch")
        version = version_of(TORCH)
        if is_before(version, 2, 11):
            raise RuntimeError(f"lanewise needs torch 2.11 or later, but {TORCH} is {version}")

        library = Path(self.get_ext_fullpath(self.extensions[0].name)).resolve()
        build = Path(self.build_temp).resolve() / f"torch-{version}"
        jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(os.cpu_count())
        options = [f"-DLANEWISE_TORCH_DIR={TORCH}", f"-DLANEWISE_TORCH_VERSION={version}"]
        options += [f"-DPython_EXECUTABLE={sys.executable}", *executorch_options()]
        for arguments in (
            ["--fresh", "-S", ROOT, "-B", build, "-G", "Ninja", *options],
            ["--build", build, "--parallel", jobs],
            ["--install", build, "--prefix", library.parent],
        ):
            subprocess.check_call(["cmake", *map(str, arguments)])


setup(
    ext_modules=[Extension("lanewise._C", sources=[])],
    cmdclass={"build_ext": BuildWithCMake},
    install_requires=[torch_requirement(), "numpy"],
    setup_requires=[] if INSTALLED_TORCH else [ANY_TORCH],
)
