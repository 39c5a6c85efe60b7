"""One call to be timed, and the ways in which Lanewise and its peers make it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch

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
}
_WITHOUT_ATEN_OUT = {"isclose", "allclose", "equal"}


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


def _overload(packet: Any, scalar: bool, out: bool, mode: bool) -> Any:
    """The overload itself, since a packet tries each in turn at a cost of microseconds."""
    for name in packet.overloads():
        overload = getattr(packet, name)
        types = {argument.name: str(argument.type) for argument in overload._schema.arguments}
        if (
            types.get("self") == "Tensor"
            and types.get("other") == ("number" if scalar else "Tensor")
            and ("out" in types, "rounding_mode" in types) == (out, mode)
        ):
            return overload
    raise LookupError(f"{packet} has no such overload")


@dataclass
class Case:
    op: str
    a: torch.Tensor
    b: torch.Tensor | float
    allocates: bool = False
    rounding_mode: str | None = None
    out: torch.Tensor | None = None  # By default, a dense one that all sides share.

    def __post_init__(self) -> None:
        self.allocates |= self.op in _WITHOUT_ATEN_OUT
        if self.out is None and not self.allocates:
            self.out = self.aten()()

    def _bind(self, namespace: Any, scalar_overload: bool = True) -> Call:
        options: dict[str, Any] = {} if self.out is None else {"out": self.out}
        if self.rounding_mode:
            options["rounding_mode"] = self.rounding_mode
        overload = _overload(
            getattr(namespace, self.op),
            scalar=scalar_overload and not isinstance(self.b, torch.Tensor),
            out=self.out is not None,
            mode=self.rounding_mode is not None,
        )
        return partial(overload, self.a, self.b, **options)

    def lanewise(self) -> Call:
        return self._bind(torch.ops.lanewise)

    def aten(self) -> Call:
        # ATen's Scalar_out overloads of arithmetic compute into a temporary and copy it. Its
        # Tensor overloads take a number too, as torch.add does, and are its best setting.
        takes_numbers = self.op in ("add", "sub", "mul", "div", "floor_divide")
        return self._bind(torch.ops.aten, scalar_overload=not takes_numbers)

    def numpy(self) -> Call | None:
        if self.a.dtype == torch.bfloat16 or self.a.is_cuda:
            return None
        b = self.b.numpy() if isinstance(self.b, torch.Tensor) else self.b
        options = {} if self.out is None else {"out": self.out.numpy()}
        return partial(_NUMPY[self.op], self.a.numpy(), b, **options)

    def memory_copy(self) -> Call:
        """A copy whose reads and writes add up to the bytes that the op must move."""
        tensors = [t for t in (self.a, self.b, self.lanewise()()) if isinstance(t, torch.Tensor)]
        half = sum(t.nbytes for t in tensors) // 2
        if self.a.is_cuda:
            noise = torch.randint(256, (half,), dtype=torch.uint8, device=self.a.device)
            return partial(torch.empty_like(noise).copy_, noise)
        source, target = torch.ones(2, half, dtype=torch.uint8).numpy()
        return partial(np.copyto, target, source)

    def _reference(self) -> torch.Tensor:
        """ATen's result on the CPU, from wider floats where its own would round too early."""
        a, b = self.a.cpu(), self.b.cpu() if isinstance(self.b, torch.Tensor) else self.b

        def aten(a: torch.Tensor, b: torch.Tensor | float) -> torch.Tensor:
            case = Case(self.op, a, b, allocates=True, rounding_mode=self.rounding_mode)
            return torch.as_tensor(case.aten()())

        result = aten(a, b)
        is_closeness = self.op in ("isclose", "allclose")
        if not (a.is_floating_point() and (a.itemsize == 2 or is_closeness)):
            return result
        wide = torch.float64 if is_closeness else torch.float32
        if isinstance(b, torch.Tensor):
            b = b.to(torch.result_type(a, b)).to(wide)
        return aten(a.to(wide), b).to(result.dtype)

    def is_right(self) -> bool:
        expected = self._reference()
        if self.out is not None:
            self.out.copy_(expected.logical_not())  # So that a call that writes nothing fails.
        actual = self.lanewise()().cpu()
        same = (actual == expected) | (actual.isnan() & expected.isnan())
        return actual.dtype == expected.dtype and bool(same.all())
