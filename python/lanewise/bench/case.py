"""One call to be timed, and the ways in which Lanewise and its peers make it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np
import torch

import lanewise
from lanewise._private import schema_of

Call = Callable[[], Any]

_NUMPY: dict[str, Callable[..., Any]] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "floor_divide": np.floor_divide,
    "remainder": np.remainder,
    "eq": np.equal,
    "lt": np.less,
    "isclose": np.isclose,
    "allclose": np.allclose,
    "equal": np.array_equal,
    "pow": np.power,
    "atan2": np.arctan2,
}
# ATen's out forms of the last five compute into a temporary and copy it.
WITHOUT_ATEN_OUT = {"isclose", "allclose", "equal", "masked_scatter", "dist", "copy_", "isfinite"}
WITHOUT_ATEN_OUT |= {"masked_fill", "rsub", "relu", "isnan", "isinf"}

# The ops that are not exact, and their bounds in ULP.
_ULPS = dict.fromkeys(["pow", "atan2", "hypot", "dist", "exp", "expm1", "log", "log1p"], 2)
_ULPS |= dict.fromkeys(["sin", "cos", "tanh", "erf", "rsqrt", "sqrt"], 2) | {
    "sigmoid": 4,
    "silu": 4,
}
# Terms cancel in these, so the bound counts the operands too.
_CANCELLING = {"gelu", "lerp", "addcmul", "addcdiv"}
_ULPS |= dict.fromkeys(_CANCELLING, 2)

Operand = torch.Tensor | float


def random_tensor(shape: tuple[int, ...], dtype: torch.dtype, limit: int = 2**50) -> torch.Tensor:
    """Normal floats, or integers of mixed sign up to `limit` in size that are never 0."""
    if dtype == torch.bool:
        return torch.rand(shape) < 0.5
    if dtype.is_floating_point:
        return torch.randn(shape).to(dtype)
    values = torch.randint(1, min(limit, torch.iinfo(dtype).max), shape)
    if dtype.is_signed:
        values *= torch.randint(0, 2, shape) * 2 - 1
    return values.to(dtype)


@cache
def _overload(packet: Any, kinds: tuple[str, ...], out: bool, mode: bool) -> Any:
    """The overload itself, since a packet tries each in turn at a cost of microseconds."""
    for name in packet.overloads():
        overload = getattr(packet, name)
        types = {argument.name: str(argument.type) for argument in schema_of(overload).arguments}
        leading = [text.removeprefix("Optional[").rstrip("]") for text in types.values()]
        if tuple(leading[: len(kinds)]) == kinds and ("out" in types, "rounding_mode" in types) == (
            out,
            mode,
        ):
            return overload
    raise LookupError(f"{packet} has no such overload")


@dataclass
class Case:
    op: str
    a: Any  # A tensor, unless the second is.
    b: Operand | None
    allocates: bool = False
    rounding_mode: str | None = None
    out: torch.Tensor | None = None  # By default, a dense one that all sides share.
    c: Operand | None = None
    approximate: str | None = None

    @property
    def operands(self) -> list[Operand]:
        return [x for x in (self.a, self.b, self.c) if x is not None]

    def __post_init__(self) -> None:
        self.allocates |= self.op in WITHOUT_ATEN_OUT
        if self.out is None and not self.allocates:
            self.out = self.aten()()

    def _bind(self, namespace: Any, scalar_overload: bool = True) -> Call:
        options: dict[str, Any] = {} if self.out is None else {"out": self.out}
        if self.rounding_mode:
            options["rounding_mode"] = self.rounding_mode
        if self.approximate:
            options["approximate"] = self.approximate
        overload = _overload(
            getattr(namespace, self.op),
            tuple(
                "number" if scalar_overload and not torch.is_tensor(x) else "Tensor"
                for x in self.operands
            ),
            out=self.out is not None,
            mode=self.rounding_mode is not None,
        )
        return partial(overload, *self.operands, **options)

    def lanewise(self) -> Call:
        return self._bind(torch.ops.lanewise)

    def aten(self) -> Call:
        # ATen's Scalar_out overloads of arithmetic compute into a temporary and copy it. Its
        # Tensor overloads take a number too, as torch.add does, and are its best setting.
        takes_numbers = self.op in ("add", "sub", "mul", "div", "floor_divide")
        takes_numbers &= torch.is_tensor(self.a)
        return self._bind(torch.ops.aten, scalar_overload=not takes_numbers)

    def functions(self) -> dict[str, Call]:
        """`lanewise.add` and `torch.add`, as a user calls them."""
        a, b, out = self.a, self.b, self.out

        def call_of(function: Callable[..., torch.Tensor]) -> Call:
            return (lambda: function(a, b)) if out is None else (lambda: function(a, b, out=out))

        return {
            "lanewise": call_of(getattr(lanewise, self.op)),
            "aten": call_of(getattr(torch, self.op)),
        }

    def numpy(self) -> Call | None:
        if self.op not in _NUMPY or self.a.dtype == torch.bfloat16 or self.a.is_cuda:
            return None
        b = self.b.numpy() if isinstance(self.b, torch.Tensor) else self.b
        options = {} if self.out is None else {"out": self.out.numpy()}
        return partial(_NUMPY[self.op], self.a.numpy(), b, **options)

    def memory_copy(self) -> Call:
        """A copy whose reads and writes add up to the bytes that the op must move."""
        read = [self.b] if self.op == "copy_" else self.operands
        tensors = [t for t in (*read, self.lanewise()()) if isinstance(t, torch.Tensor)]
        half = sum(t.nbytes for t in tensors) // 2
        if self.a.is_cuda:
            noise = torch.randint(256, (half,), dtype=torch.uint8, device=self.a.device)
            return partial(torch.empty_like(noise).copy_, noise)
        source, target = torch.ones(2, half, dtype=torch.uint8).numpy()
        return partial(np.copyto, target, source)

    def _reference(self) -> torch.Tensor:
        """ATen's result on the CPU, from wider floats where its own would round too early."""
        operands = [x.cpu() if isinstance(x, torch.Tensor) else x for x in self.operands]
        if self.op == "copy_":
            return torch.as_tensor(operands[1]).to(self.a.dtype, copy=True)

        def aten(a: Any, b: Any = None, c: Any = None) -> torch.Tensor:
            return torch.as_tensor(replace(self, a=a, b=b, c=c, allocates=True, out=None).aten()())

        result = aten(*operands)
        if self.op in ("where", "masked_fill", "masked_scatter"):
            return result
        common = result.dtype
        if common == torch.bool:
            common = torch.result_type(operands[0], operands[-1])
        in_double = self.op in ("isclose", "allclose", *_ULPS)
        if not (common.is_floating_point and (common.itemsize == 2 or in_double)):
            return result
        wide = torch.float64 if in_double else torch.float32
        operands = [x.to(common).to(wide) if isinstance(x, torch.Tensor) else x for x in operands]
        return aten(*operands).to(result.dtype)

    def is_right(self) -> bool:
        expected = self._reference()
        written = self.a if self.op == "copy_" else self.out
        if written is not None:
            written.copy_(expected.logical_not())  # So that a call that writes nothing fails.
        actual = self.lanewise()().cpu()
        same = (actual == expected) | (actual.isnan() & expected.isnan())
        if self.op in _ULPS and expected.is_floating_point():
            size = expected.abs()
            for x in self.operands[:2] if self.op in _CANCELLING else ():
                size = size + torch.as_tensor(x).cpu().to(size.dtype).abs()
            spacing = torch.nextafter(size, torch.tensor(math.inf, dtype=size.dtype)) - size
            same |= (actual - expected).abs() <= _ULPS[self.op] * spacing
        if self.op == "dist":  # Each addition in double may round.
            count = torch.broadcast_tensors(self.a, self.b)[0].numel()
            same |= (actual - expected).abs() <= count * 2**-53 * expected
        return actual.dtype == expected.dtype and bool(same.all())
