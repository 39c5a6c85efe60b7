"""Op × dtype × layout × form × size, in search of any case where ATen is faster."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import product
from math import prod
from random import Random
from typing import Any

import torch

from lanewise._table import OPS
from lanewise.bench.case import WITHOUT_ATEN_OUT, Case, Operand, random_tensor
from lanewise.bench.layouts import LAYOUTS
from lanewise.bench.workloads import Workload

FLOOR = 0.9
# The elements, and the threads if they are not the caller's choice.
SIZES = {
    "tiny": (8, None),
    "2K": (2_000, None),
    "50K": (50_000, None),
    "2M": (2_000_000, None),
    "50K/2-threads": (50_000, 2),
    "2M/2-threads": (2_000_000, 2),
}

# What follows a colon is an option, or a number that is the last operand.
_VARIANTS = ["div:trunc", "div:floor", "gelu:tanh", "dist:1", "dist:3"]
_VARIANTS += [f"pow:{exponent}" for exponent in (0, 1, 2, -1, -2, 0.5)]
_NOT_IN_ATEN = {"trunc_divide", "gelu_tanh", "absdiff", "affine", "quantize", "dequantize"}
SWEPT_OPS = [op for op in OPS if op not in _NOT_IN_ATEN] + _VARIANTS

# ATen has no arithmetic on uint16, uint32 or uint64.
_DTYPES = ["bool", "uint8", "int8", "int16", "int32", "int64"]
_DTYPES += ["float16", "bfloat16", "float32", "float64"]

# Other values would time these ops' special cases.
_OF_SMALL_POSITIVES = {"pow", "sqrt", "rsqrt", "log", "log1p"}
_OF_SMALL_POSITIVES |= {"bitwise_left_shift", "bitwise_right_shift"}


@cache
def _pool(dtype: torch.dtype, are_small_positives: bool) -> torch.Tensor:
    """Too many values for a branch predictor to learn. Repeating them is quicker than drawing."""
    with torch.device("cpu"):
        if are_small_positives:
            return random_tensor((2**20 + 7,), dtype, 8).double().abs().clamp(min=0.01).to(dtype)
        return random_tensor((2**20 + 7,), dtype, 30_000)


def _tensor(op: str, *shape: int, dtype: torch.dtype) -> torch.Tensor:
    pool = _pool(dtype, op in _OF_SMALL_POSITIVES)
    start = int(torch.randint(len(pool) // 2, ()))
    values = torch.empty(prod(shape), dtype=dtype)
    for part in values.split(len(pool) - start):
        part.copy_(pool[start : start + len(part)])
    return values.view(shape)


def _operands(op: str, dtype: torch.dtype, layout: str, n: int, count: int) -> list[Operand]:
    first, others, _ = LAYOUTS[layout]
    make, make_mask = partial(_tensor, op, dtype=dtype), partial(_tensor, op, dtype=torch.bool)
    if op == "where":
        operands = [first(make_mask, n), first(make, n), others(make, n)]
    elif op in ("masked_fill", "masked_scatter"):
        operands = [first(make, n), others(make_mask, n), 1 if op == "masked_fill" else make(2 * n)]
    elif op in ("allclose", "equal"):  # Random operands would differ at once.
        operands = [
            x.fill_(1) if torch.is_tensor(x) else x for x in (first(make, n), others(make, n))
        ]
    else:
        operands = [(others if i or count == 1 else first)(make, n) for i in range(count)]
    return [*operands[:-1], 3] if layout == "scalar-last" else operands


def _operand_count(name: str) -> int:
    return 1 if name.startswith("pow:") else len(OPS[name.partition(":")[0]].operands)


def _build(name: str, dtype: str, layout: str, form: str, n: int) -> Case:
    op, _, extra = name.partition(":")
    operands = _operands(op, getattr(torch, dtype), layout, n, _operand_count(name))
    options: dict[str, Any] = {}
    if op in ("pow", "dist") and extra:
        operands.append(float(extra) if "." in extra else int(extra))
    elif extra:
        options["approximate" if op == "gelu" else "rounding_mode"] = extra
    a, b, c = [*operands, None, None][:3]
    case = Case("copy_" if op == "copy" else op, a, b, form == "new", c=c, **options)
    if layout == "strided-out" and case.out is not None:
        case.out = case.out.new_empty(n, 3)[:, 1]
    return case


def _is_distinct(name: str, layout: str, form: str) -> bool:
    op = name.partition(":")[0]
    count = _operand_count(name)
    if form == "out" and {op, op + "_"} & WITHOUT_ATEN_OUT:
        return False
    if layout in ("scalar-last", "strided-out"):
        return count == 3 if layout == "scalar-last" else form == "out"
    return count > 1 or LAYOUTS[layout].for_one_operand


@cache
def _aten_has(name: str, dtype: str, layout: str, form: str) -> bool:
    try:
        with torch.device("cpu"):
            _build(name, dtype, layout, form, 60).aten()()
    except (LookupError, RuntimeError):
        return False
    return True


def sweep(seed: int = 0, keeps: Callable[[str], bool] = lambda name: True) -> Iterator[Workload]:
    """The cases whose name and size `keeps` takes, in an order of which any start is a sample."""
    kinds = [kind for kind in product(SWEPT_OPS, LAYOUTS, ["out", "new"]) if _is_distinct(*kind)]
    cases = list(product(kinds, _DTYPES, SIZES))
    Random(seed).shuffle(cases)
    for (op, layout, form), dtype, size in cases:
        name = f"{op} {dtype} {layout} {form}"
        if keeps(f"{name} {size}") and _aten_has(op, dtype, layout, form):
            n, threads = SIZES[size]
            build = partial(_build, op, dtype, layout, form, n)
            yield Workload(name, size, build, FLOOR, threads=threads)
