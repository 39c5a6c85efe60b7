"""The cases that are no single op of ATen's: a fused formula, and the report of `compare`."""

from contextlib import suppress
from functools import partial

import torch

import lanewise
from lanewise.bench.case import Call, Case

_POLYNOMIAL = "1 float32; pow x0 2; mul 3 t0; mul 4 x0; sub t1 t2; add t3 5"
_RTOL, _ATOL = 1e-5, 1e-8


def _polynomial(x: torch.Tensor) -> torch.Tensor:
    return 3 * x**2 - 4 * x + 5


class FusedPolynomial(Case):
    """Beside eager mode."""

    def __init__(self, x: torch.Tensor) -> None:
        super().__init__("fused", x, 0, allocates=True)

    def lanewise(self) -> Call:
        return partial(torch.ops.lanewise.fused.default, [self.a], _POLYNOMIAL)

    def aten(self) -> Call:
        return partial(_polynomial, self.a)

    def _reference(self) -> torch.Tensor:
        return _polynomial(self.a.cpu())


class Comparison(Case):
    """Beside `torch.testing.assert_close`. Both wait for their answer."""

    def __init__(self, actual: torch.Tensor, expected: torch.Tensor) -> None:
        super().__init__("compare", actual, expected, allocates=True)
        self._expected = expected

    def lanewise(self) -> Call:
        tolerance = lanewise.Tolerance.asymmetric(rtol=_RTOL, atol=_ATOL)
        return partial(lanewise.compare, self.a, self._expected, tolerance)

    def aten(self) -> Call:
        def call() -> None:
            with suppress(AssertionError):
                torch.testing.assert_close(self.a, self._expected, rtol=_RTOL, atol=_ATOL)

        return call

    def is_right(self) -> bool:
        is_close = torch.isclose(self.a.cpu().double(), self._expected.cpu().double(), _RTOL, _ATOL)
        return bool(self.lanewise()().mismatches == is_close.logical_not().count_nonzero())
