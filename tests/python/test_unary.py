"""The ops of one operand, against ATen."""

import math

import pytest
import torch

import lanewise
from lanewise._fusion.values import Input, Value, encode
from lanewise._table import OPS
from support import ATEN_DTYPES, Formula, assert_same, edges, ops

UNARY = [op.name for op in OPS.values() if len(op.operands) == 1]


@pytest.mark.every_path
@pytest.mark.parametrize("dtype", ATEN_DTYPES, ids=str)
@pytest.mark.parametrize("name", UNARY)
def test_edge_values_alone_and_fused(name, dtype):
    x = edges(dtype).repeat(7, 1).T
    if dtype == torch.bool and name in ("neg", "abs"):
        with pytest.raises(NotImplementedError, match=f"{name}: not defined for bool, and self is"):
            getattr(ops, name)(x)
        return
    actual, expected = getattr(ops, name)(x), getattr(torch, name)(x)
    assert actual.stride() == expected.stride()
    torch.testing.assert_close(actual, expected, equal_nan=True)
    zeros = expected == 0
    assert_same(actual[zeros], expected[zeros])
    assert_same(ops.fused([x], f"2 float32; {name} x0"), actual)
    assert_same(getattr(ops, name)(x[:, 0]), actual[:, 0])


@pytest.mark.cpu_only
def test_a_program_has_the_lowest_version_that_serves():
    x = Input(None, torch.float32, 1)
    assert encode([Value("sqrt", x)], [x]) == "1 float32; sqrt x0"
    assert encode([Value("exp", x)], [x]) == "2 float32; exp x0"
    with pytest.raises(RuntimeError, match="program has version 1, but exp needs version 2"):
        ops.fused([torch.ones(3)], "1 float32; exp x0")


@pytest.mark.cpu_only
def test_exp_joins_a_chain_on_every_route():
    def logistic(x):
        return 1 / (1 + torch.exp(-x))

    x = torch.linspace(-20, 20, 67)
    torch.testing.assert_close(lanewise.fuse(logistic)(x), x.sigmoid())
    program, report = lanewise.optimize(torch.export.export(Formula(logistic), (x,)))
    assert len(report.chains) == 1
    torch.testing.assert_close(program.module()(x), x.sigmoid())
    with lanewise.enabled():
        logistic(x)
    assert lanewise.stats()["aten::exp"].taken == 1


@pytest.mark.cpu_only
def test_the_gradient_of_abs_is_the_sign():
    x = torch.tensor([-math.inf, -2, 0, 3, math.inf], requires_grad=True)
    lanewise.abs(x).sum().backward()
    assert x.grad.tolist() == [-1, -1, 0, 1, 1]
