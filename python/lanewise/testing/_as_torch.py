"""Which things `torch.testing.assert_close` holds against each other, and how."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from lanewise.testing._convert import as_tensor, is_dtensor, is_number
from lanewise.testing._failure import Failure, unlike
from lanewise.testing._masks import filled, is_masked, mask_failure
from lanewise.testing._nesting import failures, object_failure
from lanewise.testing._numbers import number_failure
from lanewise.testing._options import Options
from lanewise.testing._tensors import tensor_failure

__tracebackhide__ = True


def failures_as_torch(actual: Any, expected: Any, options: Options) -> Iterator[Failure]:
    # Bare DTensors are judged by each rank alone. Those in a container are judged whole.
    if is_dtensor(actual) != is_dtensor(expected):
        raise TypeError(
            "assert_close: only one side is a DTensor; call its full_tensor() or to_local() first"
        )
    if is_dtensor(actual):
        if actual.placements != expected.placements:
            return iter([unlike("Placements", actual.placements, expected.placements)])
        if actual.device_mesh != expected.device_mesh:
            return iter([unlike("Device meshes", actual.device_mesh, expected.device_mesh)])
        actual, expected = actual.to_local(), expected.to_local()
    return failures(actual, expected, lambda a, b: [_failure(a, b, options)])


def _failure(a: Any, b: Any, options: Options) -> Failure | None:
    if a is None or b is None:
        return None if a is b else object_failure(a, b)
    if isinstance(a, bool | np.bool_) and isinstance(b, bool | np.bool_):
        return None if a == b else object_failure(a, b)
    if is_number(a) and is_number(b):
        return number_failure(a, b, options)
    are_related = isinstance(a, type(b)) or isinstance(b, type(a))
    if not are_related or not (options.allow_subclasses or type(a) is type(b)):
        reason = "allow_subclasses is False" if are_related else "neither is a kind of the other"
        raise TypeError(
            f"assert_close: actual is a {type(a).__name__} and expected is a {type(b).__name__}, "
            f"and {reason}"
        )
    x, y = as_tensor(a), as_tensor(b)
    if options.check_stride and isinstance(a, np.ndarray) and a.shape == b.shape:
        # Their own strides count, since a tensor may be a copy.
        if [s * b.itemsize for s in a.strides] != [s * a.itemsize for s in b.strides]:
            return unlike("Strides", f"{list(a.strides)} bytes", f"{list(b.strides)} bytes")
        options = options._replace(check_stride=False)
    if isinstance(a, np.ndarray) and (is_masked(a) or is_masked(b)) and a.shape == b.shape:
        if failure := mask_failure(a, b):
            return failure
        x, y = as_tensor(filled(a)), as_tensor(filled(b))
    return tensor_failure(x, y, options)
