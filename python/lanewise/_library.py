"""Loads the compiled library, once it is known to match the running torch."""

import ctypes
import itertools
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


def _load() -> ctypes.CDLL:
    library = ctypes.CDLL(str(_FOLDER / "liblanewise_torch.so"))
    library.lanewise_cpu_error.restype = ctypes.c_char_p
    library.lanewise_chosen_cpu_path.restype = ctypes.c_char_p
    library.lanewise_available_cpu_path.restype = ctypes.c_char_p
    if error := library.lanewise_cpu_error():
        raise ImportError(error.decode(errors="replace"))
    return library


BUILD = _read_build()
_LIBRARY = _load()

HAS_CUDA = not BUILD["cuda"].startswith("none")
CPU_PATH: str = _LIBRARY.lanewise_chosen_cpu_path().decode()
CPU_PATHS: list[str] = [
    name.decode()
    for name in itertools.takewhile(
        bool, map(_LIBRARY.lanewise_available_cpu_path, itertools.count())
    )
]
