"""PyTorch's own OpInfo database: its sample, reference and error inputs for each op that we have.

Where we may differ from ATen, the name of the reason is a row of docs/differences.md.
"""

import re
from itertools import islice
from pathlib import Path

import pytest
import torch
from torch.utils._pytree import tree_leaves, tree_map_only

import lanewise
from support import COMPLEX, DTYPES, FLOAT8, HALVES

pytestmark = [
    pytest.mark.skipif(torch.__version__ < "2.15", reason="an older ATen differs in more places"),
    pytest.mark.cpu_only,
    pytest.mark.filterwarnings("ignore"),
]

pytest.importorskip("expecttest")  # The database imports it.
from torch.testing._internal.common_methods_invocations import op_db  # noqa: E402


def name_of(info):
    return info.name.removeprefix("nn.functional.")


INFOS = [
    info
    for info in op_db
    if name_of(info) in lanewise.__all__ and not re.search("decimals|complex", info.full_name)
]
DIFFERENCES = (Path(__file__).parents[2] / "docs" / "differences.md").read_text()
CLOSENESS = {"isclose", "allclose", "equal"}
BOUNDS = {"clamp_min", "clamp_max"}
WITH_COMPLEX = {"add", "sub", "rsub", "mul", "div", "eq", "ne", "where", *CLOSENESS}


def documented(row):
    assert f"\n| {row} |" in DIFFERENCES


def covers(name, dtype):
    return (
        dtype in DTYPES
        or (dtype in COMPLEX and name in WITH_COMPLEX)
        or (dtype in FLOAT8 and name in CLOSENESS)
    )


def inputs_of(info, dtype):
    """OpInfo's own methods would walk the stack each time, which takes longer than all the rest."""
    makers = info.sample_inputs_func, info.reference_inputs_func or info.sample_inputs_func
    return [sample for make in makers for sample in make(info, "cpu", dtype, False)]


def operands_of(info, sample):
    given = [sample.input, *sample.args]
    return [*given[1::-1], *given[2:]] if info.name == "where" else given


def ours(info, sample):
    """The package's function picks the overload when there are numbers, which is much faster."""
    operands = operands_of(info, sample)
    namespace = torch.ops.lanewise if all(map(torch.is_tensor, operands)) else lanewise
    return torch.as_tensor(getattr(namespace, name_of(info))(*operands, **sample.kwargs))


def atens(info, sample):
    return torch.as_tensor(info(sample.input, *sample.args, **sample.kwargs))


def complex_product(a, b):
    """Each term is rounded. A part that overflows is that of operands at a smaller scale."""

    def parts(scale):
        p, q, r, s = (x / scale for x in (a.real, a.imag, b.real, b.imag))
        return torch.stack([p * r - q * s, p * s + q * r], -1) * scale * scale

    usual, scaled = parts(1), parts(2.0 ** (70 if a.dtype == torch.complex64 else 600))
    return torch.view_as_complex(torch.where(usual.isfinite() | scaled.isnan(), usual, scaled))


def other_reference(info, sample, dtype):
    """The row that excuses a difference from ATen, and what we must give instead."""
    a, b = (torch.as_tensor(x) for x in (sample.input, sample.args[0]))
    if dtype in HALVES:
        wide = sample.transform(lambda x: x.float() if getattr(x, "dtype", None) == dtype else x)
        return "The 16-bit floats round once", atens(info, wide).to(dtype)
    assert dtype.is_complex, "no reason to differ"
    if info.name == "mul":
        documented("An intermediate does not overflow")
        return "A complex product is never fused", complex_product(a, b)
    parts = info(torch.view_as_real(a), torch.view_as_real(b))
    return "A complex sum adds the parts", torch.view_as_complex(parts)


def agree(actual, expected):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    try:
        if not torch.equal(actual, expected):
            torch.testing.assert_close(actual, expected, equal_nan=True)
    except AssertionError:
        return False
    return True


def lacks_a_dtype(info, sample, result):
    dtypes = [torch.as_tensor(x).dtype for x in operands_of(info, sample) if x is not None]
    return not all(covers(info.name, dtype) for dtype in [*dtypes, result.dtype])


def test_it_has_all_of_atens_ops_but_copy():
    missing = {name.rstrip("_") for name in lanewise.__all__ if hasattr(torch.ops.lanewise, name)}
    own = {"absdiff", "affine", "compare", "quantize", "dequantize"}
    assert missing - {*map(name_of, INFOS)} == {*own, "copy"}


@pytest.mark.parametrize("info", INFOS, ids=lambda info: info.full_name)
def test_sample_and_reference_inputs(info):
    for dtype in sorted(info.supported_dtypes("cpu"), key=str):
        if not covers(info.name, dtype):
            continue
        samples = inputs_of(info, dtype)
        with lanewise.enabled():
            while_enabled = [atens(info, sample) for sample in samples]
        assert lanewise.stats()
        for sample, taken in zip(samples, while_enabled, strict=True):
            expected = atens(info, sample)
            if lacks_a_dtype(info, sample, expected):
                documented("Some dtypes are missing")
                with pytest.raises(NotImplementedError, match="not supported"):
                    ours(info, sample)
                assert agree(taken.cdouble(), expected.cdouble())
                continue
            actual = ours(info, sample)
            if info.name in ("isinf", "isfinite") and expected.numel() == 0:
                documented("An empty `isinf` or `isfinite` has no gaps")
                expected = expected.new_empty_strided(expected.shape, actual.stride())
            assert actual.stride() == taken.stride() == expected.stride(), sample
            assert agree(taken, actual), sample
            if not agree(actual, expected):
                row, instead = other_reference(info, sample, actual.dtype)
                documented(row)
                assert agree(actual, instead), sample


@pytest.mark.parametrize(
    "info", [i for i in INFOS if i.error_inputs_func], ids=lambda info: info.full_name
)
def test_error_inputs(info):
    for case in info.error_inputs_func(info, "cpu"):
        sample = case.sample_input
        if info.name in BOUNDS and torch.is_tensor(sample.input):
            # The database expects an error for a number as the bound, which ATen takes.
            assert agree(ours(info, sample), atens(info, sample))
            continue
        with lanewise.enabled(), pytest.raises(case.error_type, match=re.compile(case.error_regex)):
            atens(info, sample)
        has_number = not all(map(torch.is_tensor, operands_of(info, sample)))
        bounds_a_number = info.name in BOUNDS and torch.is_tensor(sample.args[0])
        if has_number and not case.error_regex and not bounds_a_number:
            documented("A number may stand on either side")
            kind = float if info.name == "hypot" else int
            operands = [x if torch.is_tensor(x) else kind(x) for x in operands_of(info, sample)]
            assert torch.is_tensor(getattr(lanewise, info.name)(*operands))
        else:
            with pytest.raises(case.error_type):
                ours(info, sample)


def outcome(info, sample, route):
    """The op's results and gradients, for operands that `fuse` has not computed yet."""

    def function():
        given = (sample.input, *sample.args), sample.kwargs
        args, kwargs = tree_map_only(torch.Tensor, torch.clone, given)
        torch.manual_seed(0)
        results = [*filter(torch.is_tensor, tree_leaves(info(*args, **kwargs)))]
        leaves = [x for x in tree_leaves(given) if getattr(x, "requires_grad", False)]
        ends = [x for x in results if x.requires_grad]
        seeds = [torch.ones_like(x) for x in ends]
        return results, ends and torch.autograd.grad(ends, leaves, seeds, allow_unused=True)

    return route(function)()


def test_every_op_of_torch_runs_inside_fuse():
    is_undefined = re.compile("empty|resize|as_strided")
    faults, compared = [], 0
    for info in op_db:
        if is_undefined.search(info.name) or torch.float32 not in info.supported_dtypes("cpu"):
            continue
        samples = info.sample_inputs_func(info, "cpu", torch.float32, info.supports_autograd)
        for sample in islice(samples, 1, 4):
            try:
                expected = outcome(info, sample, lambda function: function)
            except Exception:  # It needs a GPU, or has no derivative for these arguments.
                continue
            try:
                actual = outcome(info, sample, lanewise.fuse)
                torch.testing.assert_close(actual, expected, rtol=1e-4, atol=1e-4, equal_nan=True)
            except Exception as error:
                faults.append(f"{info.full_name}: {error}"[:200])
            compared += 1
    assert (faults, compared > 1000) == ([], True)
