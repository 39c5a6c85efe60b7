"""Finds each function's greatest error over every float32, against ATen's result in float64.

An error is in ULPs of the result, or for gelu of the operand. NaN and infinities must match.
"""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import torch

import lanewise

BOUNDS = dict.fromkeys(["exp", "expm1", "log", "log1p", "sin", "cos", "tanh", "erf", "rsqrt"], 2)
BOUNDS |= {"sigmoid": 4, "silu": 4, "gelu": 2, "gelu_tanh": 2}
BLOCK = 2**15
EXPONENT_BITS = 0x7FF << 52


def function_of(library: Any, name: str) -> Callable[[torch.Tensor], torch.Tensor]:
    op = getattr(library, name.removesuffix("_tanh"))
    return partial(op, approximate="tanh") if name == "gelu_tanh" else op


def greatest_error(name: str, blocks: range) -> tuple[float, float]:
    """The error, and the operand at which it is."""
    ours, oracle = function_of(lanewise, name), function_of(torch.ops.aten, name)
    offsets, greatest = torch.arange(BLOCK, dtype=torch.int32), (0.0, 0.0)
    for first in blocks:
        x = (offsets + first).view(torch.float32)
        wide = x.double()
        actual, exact = ours(x), oracle(wide)
        binade = (wide if "gelu" in name else exact).view(torch.int64) & EXPONENT_BITS
        errors = (actual - exact).abs_().div_(binade.view(torch.float64).clamp_min_(2.0**-126))
        if not errors.sum().isfinite():
            rounded = exact.float()
            errors[(actual == rounded) & rounded.isinf() | actual.isnan() & exact.isnan()] = 0
            errors.nan_to_num_(nan=torch.inf, posinf=torch.inf)
        if (error := errors.amax().item() * 2**23) > greatest[0]:
            greatest = error, x[errors.argmax()].item()
    return greatest


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ops", nargs="*", default=list(BOUNDS), help="by default all")
    parser.add_argument("--every", type=int, default=1, help="takes one in so many blocks")
    options = parser.parse_args()
    torch.set_num_threads(1)
    passes = True
    for name in options.ops:
        error, x = greatest_error(name, range(-(2**31), 2**31, BLOCK * options.every))
        print(
            f"{name:<10}{error:6.3f} ULP at {x.hex()}, and the bound is {BOUNDS[name]}", flush=True
        )
        passes &= error <= BOUNDS[name]
    sys.exit(0 if passes else 1)


if __name__ == "__main__":
    main()
