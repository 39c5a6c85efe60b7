"""Builds the NumPy array or scalar that a pickle describes, unless it holds pointers."""

import math
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanewise._diff.pickles import Call, as_bytes


def build_dtype(value: object) -> np.dtype[Any] | None:
    """None for a dtype of objects, and for one that NumPy's own kinds cannot spell."""
    match value:
        case Call(
            name="numpy.dtype",
            args=(str(code), *_),
            state=(_, "<" | ">" | "|" | "=" as order, *rest),
        ):
            subarray, names, fields, itemsize = rest[:4]
        case _:
            return None
    if not re.fullmatch(r"[biufcSUVMm]\d+", code):
        return None
    if subarray:
        base = build_dtype(subarray[0])
        return None if base is None else np.dtype((base, subarray[1]))
    if names:
        formats = [build_dtype(fields[name][0]) for name in names]
        if any(each is None for each in formats):
            return None
        offsets = [fields[name][1] for name in names]
        layout: Any = {"names": names, "formats": formats, "offsets": offsets, "itemsize": itemsize}
        record: np.dtype[np.void] = np.dtype(layout)
        return record
    if code[0] in "Mm":
        unit, count, *_ = rest[-1][1]
        code += f"[{count:d}{as_bytes(unit).decode()}]"
    return np.dtype(f"{order}{code}")


def build_array(call: Call) -> NDArray[Any] | None:
    """A scalar becomes an array of no dimensions. None if the call is of neither."""
    axes = None
    match call.name.removeprefix("numpy._core."), call.args, call.state:
        case "multiarray.scalar", (kind, data), None:
            shape, order = (), "C"
        case "multiarray._reconstruct", _, (_, shape, kind, is_fortran, data):
            order = "F" if is_fortran else "C"
        case "numeric._frombuffer", (data, kind, shape, order), None:
            pass
        case "numeric._frombuffer", (data, kind, shape, "K", axes), None:
            order = "C"
        case _:
            return None
    if (dtype := build_dtype(kind)) is None:
        return None
    data, size = as_bytes(data), math.prod(shape) * dtype.itemsize
    if size and len(data) != size:
        raise ValueError(f"an array of {size} bytes has {len(data)}")
    array = np.ndarray(shape, dtype, data, order="F" if order == "F" else "C")
    return array if axes is None else array.transpose(axes)
