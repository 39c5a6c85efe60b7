"""Times the ops that the sweep lacks beside ATen, on contiguous tensors and one thread.

Each side is called through its Python function, and writes to an existing tensor where it can.
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from types import ModuleType

import torch

import lanewise
from lanewise._facts import format_facts
from lanewise.bench.case import random_tensor
from lanewise.bench.timing import best_times
from recording import Row, add_json_option, record

SIZES = {"32K": 2**15, "4M": 2**22}
INTEGERS = ["uint8", "int16", "int32", "int64"]
FLOATS = ["float16", "bfloat16", "float32", "float64"]

# The ops, their number of operands, and their dtypes.
GROUPS = [
    (["neg", "abs", "sign", "square", "relu", "logical_not"], 1, INTEGERS + FLOATS),
    (["bitwise_not"], 1, INTEGERS),
    (["reciprocal", "sqrt", "floor", "ceil", "round", "trunc"], 1, FLOATS),
    (["isnan", "isinf", "isfinite"], 1, FLOATS),
    (["exp", "expm1", "log", "log1p", "sin", "cos", "tanh", "erf", "rsqrt"], 1, FLOATS),
    (["sigmoid", "silu", "gelu"], 1, FLOATS),
    (["pow", "atan2", "hypot", "copysign"], 2, FLOATS),
    (["bitwise_and", "bitwise_left_shift", "bitwise_right_shift"], 2, INTEGERS),
    (["logical_and"], 2, INTEGERS + FLOATS),
    (["clamp"], 3, INTEGERS + FLOATS),
    (["lerp", "addcmul", "addcdiv"], 3, FLOATS),
]

WITHOUT_OUT = {"relu", "isnan", "isinf", "isfinite"}  # In torch.

Call = Callable[[ModuleType], torch.Tensor]  # Takes torch or lanewise.


def with_out(op: str, *operands: torch.Tensor | float, **options: str) -> Call:
    theirs = getattr(torch, op, None) or getattr(torch._C._nn, op)
    out = theirs(*operands, **options)
    keywords = options if op in WITHOUT_OUT else options | {"out": out}
    ours = getattr(lanewise, op)
    return lambda library: (theirs if library is torch else ours)(*operands, **keywords)


def copy_into(out: torch.Tensor, source: torch.Tensor) -> Call:
    return lambda library: (torch.Tensor if library is torch else library).copy_(out, source)


def operand(count: int, dtype: str) -> torch.Tensor:
    """Positive, and small enough to be an exponent or the count of a shift."""
    return random_tensor((count,), getattr(torch, dtype), 8).abs() + 1


def cases(count: int) -> Iterator[tuple[str, str, Call]]:
    for ops, arity, dtypes in GROUPS:
        for dtype in dtypes:
            operands = [operand(count, dtype) for _ in range(arity)]
            yield from ((op, dtype, with_out(op, *operands)) for op in ops)
    for dtype in FLOATS:
        x, y = operand(count, dtype), operand(count, dtype)
        yield "gelu, tanh", dtype, with_out("gelu", x, approximate="tanh")
        for exponent in 0, 1, -1, -2, 0.5:
            yield f"pow to {exponent}", dtype, with_out("pow", x, exponent)
        yield "copy_ from a 0-dim tensor", dtype, copy_into(torch.empty_like(x), x[0])
        yield "copy_ from float32", dtype, copy_into(torch.empty_like(x), x.float())
        if x.itemsize > 2:
            for p in 1, 2, 3:
                yield f"dist, p = {p}", dtype, lambda library, a=(x, y, p): library.dist(*a)


def measure(call: Call, seconds: float) -> dict[str, float]:
    result = call(torch)
    expected = result.clone()
    result.zero_()  # So that a call that writes nothing fails.
    # This allows for ATen's own rounding in bfloat16. The tests check the exact values.
    torch.testing.assert_close(call(lanewise), expected, rtol=0.02, atol=0.05)
    sides = {"lanewise": partial(call, lanewise), "aten": partial(call, torch)}
    return best_times(sides, seconds, "cpu")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=0.1, help="of timing for each case")
    add_json_option(parser)
    options = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    print(format_facts(), "\nATen's time over ours.", sep="\n")
    rows: list[Row] = []
    for size, count in SIZES.items():
        for op, dtype, call in cases(count):
            times = measure(call, options.seconds)
            rows.append({"name": op, "dtype": dtype, "size": size, "seconds": times})
            print(f"{op:<28}{dtype:<10}{size:<5}{times['aten'] / times['lanewise']:6.2f}")
    record(rows, options.json)


if __name__ == "__main__":
    main()
