"""Loads the compiled library, once it is known to match the running torch."""

import ctypes
import json
import shlex
import sys
from pathlib import Path

import torch

_FOLDER = Path(__file__).parent
_REBUILD = (
    f"{shlex.quote(sys.executable)} -m pip install --force-reinstall --no-deps --no-cache-dir "
    "<the checkout or git URL of lanewise>"
)


def _read_build() -> dict[str, str]:
    record = _FOLDER / "_build.json"
    if not record.exists():
        raise ImportError(f"lanewise at {_FOLDER} has not been built. Build it with:\n  {_REBUILD}")
    build: dict[str, str] = json.loads(record.read_text())
    if build["torch"] != str(torch.__version__):
        raise ImportError(
            f"lanewise was built against torch {build['torch']}, but torch {torch.__version__} "
            f"is installed, and torch's C++ interface changes between builds. Rebuild it with:\n"
            f"  {_REBUILD}"
        )
    return build


BUILD = _read_build()
from lanewise import _C as native  # noqa: E402

HAS_CUDA = not BUILD["cuda"].startswith("none")
MAX_RANK = 16  # The core's kMaxRank.
CPU_PATHS, CPU_PATH, _error = native.cpu_paths()
if _error:
    raise ImportError(_error.decode(errors="replace"))


def load_executorch_kernels(version: str) -> ctypes.CDLL:
    """The kernels for ExecuTorch, if they were built against that version of it."""
    if BUILD["executorch"] != version:
        built = f"against executorch {BUILD['executorch']}" if BUILD["executorch"] else "without it"
        raise ImportError(
            f"lanewise has no kernels for executorch {version}, since it was built {built}. "
            f"Rebuild it with:\n  {_REBUILD}"
        )
    return ctypes.CDLL(str(_FOLDER / "liblanewise_executorch.so"))


cmake_prefix_path = str(_FOLDER / "share" / "cmake")
"""Where `find_package(lanewise)` finds the library, for a LibTorch or ExecuTorch program."""

__all__ = [
    "BUILD", "CPU_PATH", "CPU_PATHS", "HAS_CUDA", "cmake_prefix_path", "load_executorch_kernels",
    "native",
]  # fmt: skip
