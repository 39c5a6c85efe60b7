"""The values of two tensors of one shape. This is where the kernels are called."""

import torch
from torch import Tensor

from lanewise._functions import allclose
from lanewise._library import MAX_RANK
from lanewise._report import Report, compare
from lanewise._tolerance import Tolerance
from lanewise.testing._convert import KERNEL_DTYPES, PLAIN_TYPES, has_kernels, plain
from lanewise.testing._failure import Failure

__tracebackhide__ = True

_PACKED = torch.float4_e2m1fn_x2


def mismatch(actual: Tensor, expected: Tensor, tolerance: Tolerance) -> Report | None:
    """The report, unless they are close. The tolerance has no overrides."""
    if tolerance.rule == "asymmetric" and allclose(
        actual, expected, tolerance.rtol, tolerance.atol, tolerance.equal_nan
    ):
        return None
    report = compare(actual, expected, tolerance)
    return None if report else report


def failure_in(subject: str, report: Report | None, note: str = "") -> Failure | None:
    if report is None:
        return None
    tolerance = report.tolerance
    verb = "close" if tolerance.rtol or tolerance.atol or tolerance.max_ulps else "equal"
    return Failure(f"{subject} are not {verb}{note}", report)


def is_ready(x: Tensor) -> bool:
    """Whether the kernels take it as it is."""
    return (
        type(x) in PLAIN_TYPES
        and x.dtype in KERNEL_DTYPES
        and x.layout is torch.strided
        and x.ndim <= MAX_RANK
        and has_kernels(x)
    )


def _widened(x: Tensor, tolerance: Tolerance) -> Tensor:
    if x.dtype in KERNEL_DTYPES or not (x.is_floating_point() or x.is_complex()):
        return x
    if tolerance.max_ulps:
        raise NotImplementedError(f"lanewise.testing cannot count ULPs in {x.dtype}")
    return x.to(torch.complex64 if x.is_complex() else torch.float32)


def dense_failure(
    subject: str, actual: Tensor, expected: Tensor, tolerance: Tolerance
) -> Failure | None:
    """Converts whatever the kernels do not take, and says so in the headline."""
    a, b = plain(actual), plain(expected)
    if a.device != b.device:
        a, b = a.cpu(), b.cpu()
    dtypes = a.dtype, b.dtype
    if dtypes == (_PACKED, _PACKED):
        if tolerance.rtol or tolerance.atol or tolerance.max_ulps:
            raise NotImplementedError(f"lanewise.testing compares {_PACKED} only for equality")
        a, b = a.view(torch.uint8), b.view(torch.uint8)
    a, b = _widened(a, tolerance), _widened(b, tolerance)
    notes = [f"{was} as {x.dtype}" for was, x in zip(dtypes, (a, b), strict=True) if was != x.dtype]
    if a.ndim > MAX_RANK:
        a, b = a.flatten(), b.flatten()
        notes.append("flattened")
    note = f" ({', '.join(dict.fromkeys(notes))})".replace("torch.", "") if notes else ""
    return failure_in(subject, mismatch(a, b, tolerance), note)
