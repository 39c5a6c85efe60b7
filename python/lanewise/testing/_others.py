"""Values that no tensor holds: dates, strings, long doubles, records and other objects."""

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanewise.testing._convert import is_number
from lanewise.testing._failure import Failure, brief

__tracebackhide__ = True

_NO_ANSWER = (TypeError, ValueError, ArithmeticError)


@np.errstate(all="ignore")
def are_alike(a: Any, b: Any, atol: float) -> bool:
    """Whether two objects are equal, less than `atol` apart, or both the NaN of their kind."""
    with suppress(*_NO_ANSWER):
        if a == b:
            return True
    try:
        if a != a and b != b:
            return type(a) is type(b) or (is_number(a) and is_number(b))
    except _NO_ANSWER:  # As for pandas.NA.
        return a is b
    with suppress(*_NO_ANSWER):
        return bool(atol and abs(a - b) < atol)
    return False


@np.errstate(all="ignore")
def array_failure(a: NDArray[Any], b: NDArray[Any], atol: float) -> Failure | None:
    """For two arrays of one shape. `atol` holds only for numbers."""
    try:
        alike = a == b
    except _NO_ANSWER:  # Records of other fields, or units of time that have none in common.
        alike = np.zeros(a.shape, bool)
    are_numbers = a.dtype.kind in "biufc" and b.dtype.kind in "biufc"
    if are_numbers or (a.dtype.kind == b.dtype.kind and not a.dtype.names):
        alike = alike | ((a != a) & (b != b))
    is_approximate = are_numbers and atol > 0
    if is_approximate:
        alike = alike | (abs(a - b) < atol)
    if np.all(alike):
        return None
    wrong = np.argwhere(~alike)
    dtypes = " vs ".join(dict.fromkeys(map(str, (a.dtype, b.dtype))))
    lines = [f"{len(wrong)} of {a.size} elements differ in {dtypes} {list(a.shape)}"]
    lines[0] += f"; atol {atol:.3g}" if is_approximate else ""
    lines += [f"  {at} {brief(a[tuple(at)])} vs {brief(b[tuple(at)])}" for at in wrong[:5].tolist()]
    if a.dtype.names and np.any((a != a) & (b != b)):
        lines.append("  As in NumPy, a record with a NaN equals nothing; compare field by field.")
    return Failure(f"Arrays are not {'close' if is_approximate else 'equal'}", "\n".join(lines))
