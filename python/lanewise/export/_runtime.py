"""Lanewise's kernels in ExecuTorch's Python runtime."""

import ctypes
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module

from lanewise import _imports, _library

_RUNTIME = "executorch.extension.pybindings.portable_lib"

_lock = threading.Lock()
_open_blocks = 0


@cache
def _kernels() -> ctypes.CDLL:
    # The runtime goes first: it aborts on a name that we registered before it.
    import_module(_RUNTIME)
    return _library.load_executorch_kernels(import_module("executorch.version").__version__)


def _register() -> None:
    try:
        _kernels().lanewise_register_kernels()
    except ImportError as error:  # The runtime is still good for programs without our ops.
        warnings.warn(str(error), stacklevel=1)


@contextmanager
def drop_in() -> Iterator[None]:
    """A method that is loaded in this block runs Lanewise's kernels for its `aten::` ops too,
    and for the quantize and dequantize ops of `quantized_decomposed`.

    It keeps them after the block. Blocks may nest, and act on every thread.
    """
    global _open_blocks
    # Its kernels register as it loads, and would abort on a name that the drop-in had added.
    import_module("executorch.kernels.quantized")
    with _lock:
        if _open_blocks == 0:
            _kernels().lanewise_begin_drop_in()
        _open_blocks += 1
    try:
        yield
    finally:
        with _lock:
            _open_blocks -= 1
            if _open_blocks == 0:
                _kernels().lanewise_end_drop_in()


_imports.when_imported(_RUNTIME, _register)
