"""What `lanewise.testing.assert_close` takes, against `torch.testing.assert_close`."""

import enum
import inspect
import itertools
import math
import sys
import warnings
from collections import OrderedDict, deque, namedtuple
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import timedelta
from fractions import Fraction
from types import MappingProxyType

import numpy as np
import pytest
import torch
from torch.testing._internal.two_tensor import TwoTensor
from torch.utils._pytree import tree_map_only

import lanewise
from lanewise.testing import assert_close, assert_equal, assert_within_range
from lanewise.testing._convert import as_tensor
from support import COMPLEX, DTYPES, run_python

pytestmark = [pytest.mark.cpu_only, pytest.mark.filterwarnings("ignore::UserWarning")]

FLAGS = ["allow_subclasses", "check_device", "check_dtype", "check_layout"]
OPTIONS = [
    {},
    *({flag: False} for flag in FLAGS),
    dict.fromkeys(FLAGS[1:], False),
    {"check_stride": True},
    {"equal_nan": True},
    {"rtol": 0, "atol": 1.5},
    {"rtol": 0.5},
]


def outcome(function, *arguments, **options):
    try:
        function(*arguments, **options)
    except Exception as error:
        return type(error)
    return None


def check_every_pair(items, options=OPTIONS):
    """torch raises RuntimeError where it breaks down, and then it has no verdict."""
    for a, b, given in itertools.product(items, items, options):
        theirs = outcome(torch.testing.assert_close, a, b, **given)
        if theirs is not RuntimeError:
            assert outcome(assert_close, a, b, **given) is theirs, (a, b, given)


def check_passes_and_fails(same, twin, other, **options):
    assert_close(same, twin, **options)
    with pytest.raises(AssertionError):
        assert_close(other, twin, **options)


class Subclass(torch.Tensor):
    pass


class AtenOnly(torch.Tensor):
    """A wrapper that keeps half of each value, and knows no ops but ATen's."""

    @staticmethod
    def __new__(cls, x):
        self = torch.Tensor._make_wrapper_subclass(cls, x.shape, dtype=x.dtype)
        self.half_of = x / 2
        return self

    @classmethod
    def __torch_dispatch__(cls, op, types, arguments, options=None):
        assert op.namespace == "aten"
        return op(*tree_map_only(cls, lambda x: x.half_of * 2, arguments), **(options or {}))


def test_the_signature_is_torchs_and_a_tolerance():
    ours, theirs = (
        [(p.name, p.kind, p.default) for p in inspect.signature(f).parameters.values()]
        for f in (assert_close, torch.testing.assert_close)
    )
    assert ours == [*theirs, ("tolerance", inspect.Parameter.KEYWORD_ONLY, None)]


def test_numbers_and_other_objects():
    numbers = [0, 1, 2, 1.0, 1 + 1e-8, 1 + 1e-6, 1 + 0j, 1j, math.nan, math.inf, -math.inf, 2**70]
    scalars = [np.float32(1), np.float32(1 + 2**-22), np.float64(1), np.uint8(2), np.complex64(1)]
    check_every_pair(
        [*numbers, *scalars, True, False, None, "a", {1}, Fraction(1), torch.tensor(1)]
    )
    check_every_pair([True, False, np.True_, np.False_, None, np.array(True)])


def test_containers():
    x, pair = torch.ones(2), namedtuple("pair", "a b")
    sequences = [[], (), [x], (x, 1.0), pair(x, 1.0), deque([x, 2.0]), [[x], None], [x + 1, "a"]]
    mappings = [{}, {"a": x, "b": [2]}, OrderedDict(b=(2,), a=x), MappingProxyType({"a": x})]
    check_every_pair([*sequences, x, None])
    check_every_pair([*mappings, {"a": x + 1}, [], b"\0\1", range(2), bytearray(b"\0\2")])


def test_a_mapping_that_does_not_iterate_over_its_keys():
    class Batch(dict):
        def __iter__(self):
            return iter(self.values())

    check_every_pair([Batch(a=1), Batch(a=2), Batch(b=1), {"a": 1}], [{}])


def test_dataclasses():
    @dataclass
    class Output:
        logits: object
        seconds: float = field(default=0, compare=False)

    x = torch.ones(3)
    check_passes_and_fails(Output(x + 1e-7, 1), Output(x, 2), Output(x + 1))
    check_passes_and_fails(Output(np.ones(3)), Output(np.ones(3)), Output(np.zeros(3)))
    check_passes_and_fails(Output("a"), Output("a"), Output("b"))


def test_dense_tensors():
    x = torch.tensor([[1.0, 2], [0, 4]])
    kinds = [torch.nn.Parameter(x), x.as_subclass(Subclass), x.clone().requires_grad_() * 1]
    views = [x.T.contiguous().T, torch._neg_view(-x), x[:1], x[:0], x[:1].expand(2, 2)]
    others = [x.double(), x.int(), x.to("meta"), x.to_mkldnn(), x.numpy()]
    check_every_pair([x, x + 1, x / x, *kinds, *views, *others])


def test_complex_tensors():
    z = torch.tensor([1 + 2j, 3j])
    special = [torch.tensor([complex(*parts), 3j]) for parts in ((math.nan, 1), (1, math.inf))]
    halves = [each.to(torch.complex32) for each in (z, z + 2**-10, z + 1)]
    check_every_pair(
        [z, z.conj(), z.conj().resolve_conj(), z.real, z.conj().imag, *special, *halves]
    )


@pytest.mark.parametrize("dtype", [*DTYPES, *COMPLEX, torch.complex32], ids=str)
def test_default_tolerances(dtype):
    for base, power in itertools.product((0, 100), range(-27, 2)):
        a, b = (torch.tensor([x], dtype=torch.float64) for x in (base + 2.0**power, base))
        for other in dtype, torch.float64:
            pair = a.to(dtype), b.to(other)
            theirs = outcome(torch.testing.assert_close, *pair, check_dtype=False)
            assert outcome(assert_close, *pair, check_dtype=False) is theirs, pair


@pytest.mark.parametrize("name", ["e4m3fn", "e5m2", "e4m3fnuz", "e5m2fnuz", "e8m0fnu"])
def test_float8(name):
    rows = [[1, 2], [1, 4], [1, math.nan], [1, 0.0], [1, -0.0]]
    items = [torch.tensor(row).to(getattr(torch, f"float8_{name}")) for row in rows]
    check_every_pair(items, [{}, {"equal_nan": True}])
    check_passes_and_fails(items[0], items[1], items[3], rtol=0.5, atol=0)
    check_passes_and_fails(items[0], items[0].float(), items[1], check_dtype=False)


def test_packed_floats_are_compared_by_their_bits():
    a, b = (torch.tensor([1, x], dtype=torch.uint8).view(torch.float4_e2m1fn_x2) for x in (2, 3))
    check_passes_and_fails(a, a, b)
    assert outcome(assert_close, a, b, rtol=1, atol=1) is NotImplementedError


def test_sparse_tensors():
    x = torch.tensor([[1.0, 0, 0, 0], [0, 2, 0, 0], [0, 0, 0, 3], [0, 0, 0, 0]])
    makers = [
        torch.Tensor.to_sparse,
        torch.Tensor.to_sparse_csr,
        torch.Tensor.to_sparse_csc,
        lambda dense: dense.to_sparse_bsr((2, 2)),
        lambda dense: dense.to_sparse_bsc((2, 2)),
    ]
    for make in makers:
        variants = [x, x * (1 + 1e-7), x * 1.25, x.flip(0), x.T, x.tril(), x.double()]
        check_every_pair(list(map(make, variants)), OPTIONS[::3] + OPTIONS[-2:])
    csr = x.to_sparse_csr()
    narrow = torch.sparse_csr_tensor(
        csr.crow_indices().int(), csr.col_indices().int(), csr.values()
    )
    unsorted = torch.sparse_coo_tensor([[1, 0, 2], [1, 0, 3]], [2.0, 1, 3], (4, 4))
    check_every_pair([x, x + 1, x.to_sparse(1), narrow, unsorted, *(make(x) for make in makers)])


@pytest.mark.skipif(
    not hasattr(torch, "quantize_per_tensor"), reason="torch has no quantized tensors"
)
def test_quantized_tensors():
    x = torch.tensor([[1.0, 2], [3, 4]])
    settings = [(0.5, 0, torch.quint8), (0.25, 3, torch.quint8), (0.3, 0, torch.quint8)]
    settings += [(0.5, 0, torch.qint8), (0.5, 0, torch.qint32), (0.5, 0, torch.quint4x2)]
    items = [torch.quantize_per_tensor(x, *each) for each in settings]
    by_channel = torch.quantize_per_channel(x, x[0] / 2, torch.zeros(2).long(), 0, torch.quint8)
    check_every_pair([x, by_channel, *items])
    assert_close(items[0], items[3], check_dtype=False)
    assert_equal(items[0], x)


def test_nested_tensors():
    parts = [torch.ones(2, 3), torch.ones(1, 3)]
    jagged, other = (torch.nested.nested_tensor(parts, layout=torch.jagged) for _ in range(2))
    check_every_pair([jagged, jagged + 1e-7, jagged + 1, other, torch.ones(2, 2, 3)])
    strided = torch.nested.nested_tensor(parts)
    check_passes_and_fails(strided.clone(), strided, strided * 2)
    check_passes_and_fails(
        jagged, strided, torch.nested.nested_tensor(parts[:1]), check_layout=False
    )
    assert_equal(jagged, other)
    assert_within_range(jagged, 1, 1)


def test_storages():
    tensors = [torch.ones(4), torch.ones(4), torch.zeros(4), torch.ones(2)]
    check_every_pair([x.untyped_storage() for x in tensors] + [x.storage() for x in tensors])
    a, b = (torch.tensor([x], dtype=torch.uint8).untyped_storage() for x in (1, 2))
    check_passes_and_fails(a, a, b)


def test_wrapper_subclasses():
    x = torch.tensor([1.0, 2])
    check_every_pair([x, AtenOnly(x), AtenOnly(x + 1)], [{}])
    for odd in TwoTensor(x + 1, x), TwoTensor(x, x + 1):
        check_passes_and_fails(TwoTensor(x, x), TwoTensor(x, x), odd)
        check_passes_and_fails(TwoTensor(x, x), x, odd)
    masked = [torch.masked.masked_tensor(each, x < 2) for each in (x, x * x, x + 1)]
    check_passes_and_fails(*masked)


def test_more_dimensions_than_the_kernel_has():
    x = torch.randn([2] * 17).permute(*range(16, -1, -1))
    check_passes_and_fails(x.contiguous(), x, x + 1)
    assert_within_range(x, -9, 9)


def test_numpy_arrays():
    x = np.array([[1.0, 2], [3, 4]])
    kinds = [x.astype(each) for each in ("f2", "f4", "i8", "u2", "c16", "?", object, str)]
    check_every_pair(
        [x, x + 1, x[0], np.asfortranarray(x), x.view(np.recarray), np.array(1.0), *kinds]
    )


@pytest.mark.filterwarnings("error")
def test_numpy_arrays_that_torch_refuses_or_warns_of():
    x = np.arange(6.0).reshape(2, 3)
    frozen = np.frombuffer(x.tobytes()).reshape(2, 3)
    record = np.zeros((2, 3), dtype=[("flag", "u1"), ("value", "f8")])
    record["value"] = x
    backwards = x[::-1, ::-1].copy()[::-1, ::-1]
    for array in frozen, backwards, x.astype(">f8"), record["value"]:
        check_passes_and_fails(array, x, array + 1)
    stretched = np.broadcast_arrays(x[0], x)[0]
    for array in frozen, stretched, np.asfortranarray(x), x[:, ::2]:
        assert as_tensor(array).data_ptr() == array.ctypes.data
    assert not frozen.flags.writeable
    check_passes_and_fails(x.astype(">f8"), x, backwards, check_stride=True)


def test_numbers_on_which_torch_breaks_down():
    one = enum.IntEnum("Count", "one").one
    check_passes_and_fails(one, 1, 2)
    check_passes_and_fails(1, 1, True)
    assert_close(True, 1, check_dtype=False)


@pytest.mark.parametrize("bad", [-1, math.nan])
def test_a_bad_tolerance_is_torchs_error(bad):
    x = torch.ones(2)
    for options in {"rtol": bad, "atol": 0}, {"rtol": 0, "atol": bad}:
        assert outcome(torch.testing.assert_close, x, x, **options) is RuntimeError
        assert outcome(assert_close, x, x, **options) is RuntimeError
        assert outcome(assert_close, 1, 1, **options) is RuntimeError


def test_tolerances_may_be_tensors_or_numpy_scalars():
    x = torch.ones(2)
    check_passes_and_fails(x + 1, x, x + 2, rtol=torch.tensor(0.5), atol=np.float32(0.5))


def test_torchs_and_lanewises_modes_change_nothing():
    x = torch.ones(3, requires_grad=True)
    off, array = x + 1e-3, np.ones(3)
    modes = [torch.inference_mode, lanewise.enabled, lambda: torch.autocast("cpu")]
    for mode in [*modes, lambda: lanewise.broadcasting("strict"), lambda: torch.device("meta")]:
        with mode(), warnings.catch_warnings():
            warnings.simplefilter("error")
            check_passes_and_fails(x, x, off)
            check_passes_and_fails([array, 1 + 1e-9], [array, 1.0], [array, 2.0])
            assert_equal(x, 1)
            assert_within_range(x, 0, array[:1])


def test_dtensors_on_two_ranks(tmp_path):
    def run(rank):
        return run_python(__file__, rank, tmp_path / "store", GLOO_SOCKET_IFNAME="lo")

    for done in ThreadPoolExecutor(2).map(run, range(2)):
        assert done.returncode == 0, done.stderr


def work(rank, store):
    from torch.distributed import tensor as dt

    torch.distributed.init_process_group("gloo", f"file://{store}", timedelta(seconds=60), 2, rank)
    mesh = dt.init_device_mesh("cpu", (2,))
    x = torch.arange(12.0).reshape(4, 3)
    rows, wrong, columns = (
        dt.distribute_tensor(each, mesh, [dt.Shard(dim)], src_data_rank=None)
        for each, dim in ((x, 0), (x.clamp(max=10), 0), (x, 1))
    )
    assert_close(rows, rows)
    assert outcome(assert_close, wrong, rows) is (AssertionError if rank == 1 else None)
    assert outcome(assert_close, columns, rows) is AssertionError
    assert outcome(assert_close, rows, x) is TypeError
    check_passes_and_fails([columns], [rows], [wrong])
    assert_equal(rows, x)
    assert outcome(assert_within_range, rows, 0, 10) is AssertionError
    torch.distributed.barrier()
    torch.distributed.destroy_process_group()


if __name__ == "__main__":
    work(int(sys.argv[1]), sys.argv[2])
