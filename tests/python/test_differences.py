"""The examples of docs/differences.md that no other module holds."""

import math

import pytest
import torch
from torch.autograd import forward_ad

from support import ops

T = torch.tensor
BYTE = T([1], dtype=torch.uint8)


@pytest.mark.parametrize(
    "call, expected",
    [
        (
            lambda: ops.add(T([complex(math.inf, math.inf)]), complex(math.inf, math.inf)),
            [complex(math.inf, math.inf)],
        ),
        (lambda: ops.bitwise_left_shift(BYTE, 256), [0]),
        (lambda: ops.clamp(BYTE, 300), [44]),
        (lambda: ops.logical_and(BYTE, T(256)), [True]),
        (lambda: ops.addcmul(BYTE, BYTE, BYTE, value=300), [45]),
        (lambda: ops.clamp(T([-0.0] * 67), T(0.0)).signbit(), [True] * 67),
        (lambda: ops.clamp(T([2.0]), 0, 1, out=T([0.0]).double()), [1]),
        (lambda: ops.where(T([True]), BYTE, BYTE, out=T([0.0])), [1]),
        (lambda: ops.copy(BYTE, T([3e9 + 261], dtype=torch.float64)), [0]),
        (lambda: ops.lerp(BYTE, BYTE * 5, 0.5), [3]),
        (lambda: ops.fmod(T([2048.0]).half(), 2049), [2048]),
        (lambda: ops.where(T([True]), -1e6, T([0.0]).half()), [-math.inf]),
        (lambda: T(ops.copy(torch.ones(6)[::2], 2).stride()), [1]),
        (lambda: T(ops.isinf(BYTE[:0:2]).stride()), [1]),
    ],
)
def test_an_example(call, expected):
    assert call().tolist() == expected


def test_a_number_times_its_conjugate_is_real():
    z = torch.randn(67, dtype=torch.complex64)
    assert not ops.mul(z, z.conj().resolve_conj()).imag.any()


def test_where_with_a_number_past_float32():
    with pytest.raises(RuntimeError, match="1e\\+39 cannot be converted to float32"):
        ops.where(T([True]), 1e39, T([0.0]).half())


def test_pow_of_two_bools():
    with pytest.raises(NotImplementedError, match="not defined for bool"):
        ops.pow(T([True]), True)


@pytest.mark.cpu_only
@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_the_tangent_of_atan2_at_the_origin():
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(T(0.0), T(1.0))
        assert forward_ad.unpack_dual(ops.atan2(dual, dual)).tangent == 0
