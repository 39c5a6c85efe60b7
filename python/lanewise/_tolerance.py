"""How far apart two values may be. This mirrors `lanewise::Tolerance`."""

import operator
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias, get_args

import torch

Rule: TypeAlias = Literal["asymmetric", "symmetric", "ulps"]
Precision: TypeAlias = Literal["half", "single", "double"]

_PRECISIONS: tuple[Precision, ...] = get_args(Precision)
_ByPrecision: TypeAlias = tuple[float | None, ...]
_NO_OVERRIDES: _ByPrecision = (None, None, None)


def _coarser(*dtypes: torch.dtype) -> torch.finfo | None:
    """Of the float types among them, the one with the fewest digits."""
    floats = [torch.finfo(each) for each in dtypes if each.is_floating_point or each.is_complex]
    return max(floats, key=lambda info: info.eps) if floats else None


def _with(values: _ByPrecision, precision: Precision, value: float) -> _ByPrecision:
    if precision not in _PRECISIONS:
        raise ValueError(f"Tolerance: precision must be one of {_PRECISIONS}, but is {precision!r}")
    at = _PRECISIONS.index(precision)
    return (*values[:at], float(value), *values[at + 1 :])


@dataclass(frozen=True, repr=False, kw_only=True)
class Tolerance:
    """A rule for when two values are close. Make one with the static methods.

    Equal values are always close, and an infinity is close only to itself.
    """

    rule: Rule = "asymmetric"
    rtol: float = 1e-5
    atol: float = 1e-8
    max_ulps: int = 0
    equal_nan: bool = False
    _normals: float = 0  # That many of the dtype's smallest normal number are added to atol.
    _rtols: _ByPrecision = _NO_OVERRIDES
    _atols: _ByPrecision = _NO_OVERRIDES

    def __post_init__(self) -> None:
        if self.rule not in get_args(Rule):
            raise ValueError(
                f"Tolerance: rule must be one of {get_args(Rule)}, but is {self.rule!r}"
            )
        for name, values in (
            ("rtol", (self.rtol, *self._rtols)),
            ("atol", (self.atol, *self._atols)),
        ):
            for value in values:
                if value is not None and not value >= 0:
                    raise ValueError(
                        f"Tolerance: {name} must be greater than or equal to zero, but is {value}"
                    )
                if value and name == "rtol" and self.rule == "symmetric" and value > 1:
                    raise ValueError(
                        f"Tolerance: a symmetric rtol must be at most 1, but is {value}"
                    )
                if value and self.rule == "ulps":
                    raise ValueError(
                        f"Tolerance: a tolerance in ULPs has no {name}, but got {value}"
                    )
        if not 0 <= self.max_ulps < 2**63:
            raise ValueError(f"Tolerance: ulps must be in [0, 2**63), but is {self.max_ulps}")

    @staticmethod
    def asymmetric(
        *, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
    ) -> "Tolerance":
        """`|actual - expected| <= atol + rtol * |expected|`, as in torch and NumPy."""
        return Tolerance(rtol=float(rtol), atol=float(atol), equal_nan=bool(equal_nan))

    @staticmethod
    def symmetric(*, rtol: float = 0, atol: float = 0) -> "Tolerance":
        """`|a - b| < max(atol, rtol * max(|a|, |b|))`, with NaN equal to NaN, as in Burn."""
        return Tolerance(rule="symmetric", rtol=float(rtol), atol=float(atol), equal_nan=True)

    @staticmethod
    def strict() -> "Tolerance":
        """Symmetric, with no rtol, and an atol of 64 times the dtype's smallest normal number."""
        return Tolerance(rule="symmetric", rtol=0.0, atol=0.0, equal_nan=True, _normals=64)

    @staticmethod
    def balanced() -> "Tolerance":
        """Symmetric, with rtol 0.005 and atol 1e-5."""
        return Tolerance.symmetric(rtol=0.005, atol=1e-5)

    @staticmethod
    def permissive() -> "Tolerance":
        """Symmetric, with rtol and atol 0.01."""
        return Tolerance.symmetric(rtol=0.01, atol=0.01)

    @staticmethod
    def ulps(most: int, *, equal_nan: bool = False) -> "Tolerance":
        """At most this many steps from one value to the next, in the coarser of the two dtypes."""
        most = operator.index(most)
        return Tolerance(rule="ulps", rtol=0.0, atol=0.0, max_ulps=most, equal_nan=bool(equal_nan))

    def with_rtol(self, precision: Precision, rtol: float) -> "Tolerance":
        """The same, with another rtol where the coarser dtype has that precision."""
        return replace(self, _rtols=_with(self._rtols, precision, rtol))

    def with_atol(self, precision: Precision, atol: float) -> "Tolerance":
        """The same, with another atol where the coarser dtype has that precision."""
        return replace(self, _atols=_with(self._atols, precision, atol))

    def limits_for(self, actual: torch.dtype, expected: torch.dtype) -> tuple[float, float]:
        """The rtol and the atol that hold for these dtypes."""
        is_uniform = not self._normals and self._rtols == self._atols == _NO_OVERRIDES
        if is_uniform or (info := _coarser(actual, expected)) is None:
            return self.rtol, self.atol
        at = max(info.bits, 16) // 32
        rtol, atol = self._rtols[at], self._atols[at]
        own_atol = self.atol + self._normals * info.smallest_normal
        return self.rtol if rtol is None else rtol, own_atol if atol is None else atol

    def __repr__(self) -> str:
        arguments = [f"rtol={self.rtol}", f"atol={self.atol}"]
        if self.rule == "ulps":
            arguments = [str(self.max_ulps)]
        if self.equal_nan and self.rule != "symmetric":
            arguments.append("equal_nan=True")
        text = "strict()" if self._normals else f"{self.rule}({', '.join(arguments)})"
        for name, values in ("rtol", self._rtols), ("atol", self._atols):
            for precision, value in zip(_PRECISIONS, values, strict=True):
                text += "" if value is None else f".with_{name}({precision!r}, {value})"
        return f"Tolerance.{text}"
