"""What an assertion checks, and the tolerance that holds for a pair of dtypes."""

from functools import lru_cache
from typing import NamedTuple

import torch

from lanewise._tolerance import Tolerance

__tracebackhide__ = True

EXACT = Tolerance.asymmetric(rtol=0, atol=0, equal_nan=True)

_QUANTIZED = (torch.quint8, torch.quint2x4, torch.quint4x2, torch.qint8, torch.qint32)
# The rtol and atol that torch.testing.assert_close documents. Any other dtype has zeros.
_DEFAULTS = {
    torch.bfloat16: (1.6e-2, 1e-5),
    **dict.fromkeys((torch.float16, torch.complex32), (1e-3, 1e-5)),
    **dict.fromkeys((torch.float32, torch.complex64, *_QUANTIZED), (1.3e-6, 1e-5)),
    **dict.fromkeys((torch.float64, torch.complex128), (1e-7, 1e-7)),
}


class Options(NamedTuple):
    """The defaults check the values and nothing else."""

    tolerance: Tolerance | None
    rtol: float | None = None
    atol: float | None = None
    equal_nan: bool = False
    allow_subclasses: bool = True
    check_device: bool = False
    check_dtype: bool = False
    check_layout: bool = False
    check_stride: bool = False

    def tolerance_for(self, actual: torch.dtype, expected: torch.dtype) -> Tolerance:
        """It has no overrides left, so its `rtol` and `atol` hold in whatever dtype is compared."""
        if self.tolerance is not None:
            return _resolved(self.tolerance, actual, expected, self.equal_nan)
        rtol, atol = self.rtol, self.atol
        if rtol is None and atol is None:
            return _default(actual, expected, self.equal_nan)
        if rtol is None or atol is None:
            missing = "rtol" if rtol is None else "atol"
            raise ValueError(
                f"assert_close: give both rtol and atol or neither, but got no {missing}"
            )
        if not (rtol >= 0 and atol >= 0):
            raise RuntimeError(  # The type that torch raises.
                "assert_close: rtol and atol must be greater than or equal to zero, "
                f"but are {rtol} and {atol}"
            )
        return _asymmetric(float(rtol), float(atol), self.equal_nan)


# Making a Tolerance takes longer than comparing two small tensors.
@lru_cache
def _asymmetric(rtol: float, atol: float, equal_nan: bool) -> Tolerance:
    return Tolerance.asymmetric(rtol=rtol, atol=atol, equal_nan=equal_nan)


@lru_cache
def _default(actual: torch.dtype, expected: torch.dtype, equal_nan: bool) -> Tolerance:
    rtols, atols = zip(*(_DEFAULTS.get(each, (0, 0)) for each in (actual, expected)), strict=True)
    return _asymmetric(max(rtols), max(atols), equal_nan)


@lru_cache
def _resolved(
    given: Tolerance, actual: torch.dtype, expected: torch.dtype, equal_nan: bool
) -> Tolerance:
    if given == EXACT:  # It needs no finfo, which packed floats lack.
        return given
    dtypes = (torch.float32 if each in _QUANTIZED else each for each in (actual, expected))
    rtol, atol = given.limits_for(*dtypes)
    equal_nan = given.equal_nan or bool(equal_nan)
    return Tolerance(
        rule=given.rule, rtol=rtol, atol=atol, max_ulps=given.max_ulps, equal_nan=equal_nan
    )
