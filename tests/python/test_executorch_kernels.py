"""The kernels in ExecuTorch's runtime, called by programs that are put together by hand."""

import re
from math import inf, nan

import pytest
import torch

import lanewise
from programs import (
    OUT_OVERLOADS,
    Formula,
    Input,
    Out,
    assemble,
    call_of,
    drop_in_calls,
    load,
    schema,
)
from support import COMPLEX, DTYPES, FLOAT8, assert_same, edges, op_named, run_python
from test_cases import CASES

pytestmark = pytest.mark.cpu_only

STATIC = schema.TensorShapeDynamism.STATIC


def load_with_drop_in(*calls):
    with lanewise.export.drop_in():
        return load(assemble(*calls))


def run(*call):
    return load_with_drop_in(call)()[0]


def test_every_out_overload_gives_the_bits_of_eager_mode():
    calls, expected = zip(*(call_of("lanewise", each) for each in OUT_OVERLOADS), strict=True)
    for actual, wanted in zip(load(assemble(*calls))(), expected, strict=True):
        assert_same(actual, wanted)


def test_every_drop_in_kernel_agrees_with_aten():
    calls, expected = zip(*drop_in_calls(), strict=True)
    for call, actual, wanted in zip(calls, load_with_drop_in(*calls)(), expected, strict=True):
        torch.testing.assert_close(actual, wanted, check_stride=True, msg=call[0])


@pytest.mark.parametrize("dtype", [*DTYPES, *COMPLEX], ids=str)
def test_each_dtype_is_read_and_written_as_itself(dtype):
    x = torch.randn(67, dtype=dtype) if dtype.is_complex else edges(dtype)
    wide = x.to(torch.complex128 if dtype.is_complex else torch.float64)
    same = torch.zeros(x.shape, dtype=torch.bool)
    assert_same(run("aten::_to_copy.out", x, False, None, Out(wide)), wide)
    bytes_back = run(
        "aten::_to_copy.out", torch.ones(3), False, None, Out(torch.zeros(3).to(dtype))
    )
    assert bytes_back.tolist() == [1, 1, 1]
    assert_same(run("aten::eq.Tensor_out", x, x, Out(same)), wide == wide)


@pytest.mark.parametrize("dtype", FLOAT8, ids=str)
def test_closeness_reads_float8(dtype):
    x, y = torch.tensor([0.5, 3.0, 96.0]), torch.tensor([0.5, 3.5, 96.0])
    close = run("lanewise::isclose.out", x.to(dtype), y, 0.0, 0.0, False, Out(x == y))
    assert close.tolist() == [True, False, True]


def test_the_cases_that_other_libraries_get_wrong():
    cases = [case for case in CASES if case[1] != torch.uint64]  # ExecuTorch exports no uint64.

    def function(*tensors):
        given = iter(tensors)
        return [
            op_named(name)(next(given), b[0] if isinstance(b, tuple) else next(given), **options)
            for name, _, _, b, options, _ in cases
        ]

    tensors = [
        torch.tensor([value] * 67, dtype=dtype)
        for _, dtype, a, b, _, _ in cases
        for value in (a, b)
        if not isinstance(value, tuple)
    ]
    program = lanewise.export.to_executorch(Formula(function), tensors)
    for case, actual in zip(cases, load(program.buffer)(*tensors), strict=True):
        assert_same(actual, torch.tensor([case[-1]] * 67, dtype=actual.dtype), case)


@pytest.mark.parametrize(
    ("name", "dtype", "a", "b", "result"),
    [
        ("remainder.Tensor_out", torch.int32, -9, 4, 3),
        ("remainder.Tensor_out", torch.float64, 0.1, 1, 0.1),
        ("floor_divide.out", torch.float32, 9, 0.3, 29),
        ("floor_divide.out", torch.int32, -(2**31), -1, -(2**31)),
    ],
)
def test_the_drop_in_mends_the_portable_math(name, dtype, a, b, result):
    a, b, result = (torch.tensor([value] * 67, dtype=dtype) for value in (a, b, result))
    assert_same(run(f"aten::{name}", a, b, Out(result)), result)


@pytest.mark.parametrize("dummy_param", [False, True])
@pytest.mark.parametrize(
    ("a", "b", "equal_nan"),
    [(inf, inf, False), (inf, -inf, False), (nan, nan, True), (nan, nan, False), (1, 1.1, True)],
)
def test_the_drop_in_allclose_agrees_with_torch(a, b, equal_nan, dummy_param):
    a, b, out = torch.full([2, 67], float(a)), torch.full([67], b), torch.zeros(1, dtype=torch.bool)
    verdict = run("aten::allclose.out", a, b, 1e-5, 1e-8, equal_nan, dummy_param, Out(out))
    assert verdict.tolist() == [torch.allclose(a, b, equal_nan=equal_nan)]


@pytest.mark.parametrize("namespace", ["aten", "lanewise"])
def test_out_follows_the_inputs_as_they_shrink_and_grow(namespace):
    most = torch.empty(3, 4, 5, 5)
    sub = load_with_drop_in((f"{namespace}::sub.out", Input(most), Input(most), 1, Out(most)))
    for left, right in [
        ((3, 4, 5, 5), (3, 1, 5, 5)),
        ((1, 1, 1, 2), (1, 1, 2, 1)),
        ((1, 1, 1, 3), (1, 1, 3, 1)),
        ((1, 0, 1, 3), (1, 1, 3, 1)),
        ((3, 1, 5, 1), (1, 4, 1, 5)),
    ]:
        a, b = torch.randn(left), torch.randn(right)
        assert_same(sub(a, b)[0], a - b)


@pytest.mark.parametrize("orders", range(16))
def test_any_mix_of_dim_orders_at_any_size(orders):
    def laid_out(index, x):
        return x.contiguous(memory_format=torch.channels_last) if orders >> index & 1 else x

    def inputs(*shape):
        given = [torch.randn(shape) > 0, torch.randn(shape), torch.randn(1, *shape[1:])]
        return [laid_out(index, x) for index, x in enumerate(given)]

    most = inputs(3, 6, 7, 9)
    out = Out(laid_out(3, torch.empty(3, 6, 7, 9)))
    where = load_with_drop_in(("aten::where.self_out", *map(Input, most), out))
    for given in (inputs(2, 5, 3, 4), most):
        assert_same(where(*given)[0], torch.where(*given))


def test_integers_divide_into_the_default_dtype_of_the_export():
    a, b = torch.tensor([1, 2**40 + 1]), torch.tensor([3, 7])
    assert_same(run("aten::div.out", a, b, Out(a.double())), a.double() / b.double())


X = torch.ones(2, 3)
WHOLE = torch.tensor([[1, 2, 0]] * 2)
# A call without its `out`, which is like X, and the message.
FAULTS = [
    (("add.out", X, torch.ones(4), 1), r"add: .*self \[2, 3\].*other \[4\]"),
    (("where.self_out", X > 0, X, torch.ones(4)), r"where: .*other \[4\]"),
    (("where.self_out", X, X, X), "where: condition must be bool, but is float32"),
    (("mul.out", X, torch.ones(7, 1, 1)), r"mul: out has shape \[2, 3\], .* \[7, 2, 3\]"),
    (("mul.out", torch.ones(3, 3), X[0]), r"mul: out has shape \[2, 3\], .* \[3, 3\]"),
    (("remainder.Tensor_out", WHOLE[:1], WHOLE[:1]), "remainder: .*division by zero"),
    (("bitwise_and.Tensor_out", X, X), "bitwise_and: not defined for floats"),
    (("add.out", X, X, "two"), "add: alpha must be a number, but is a string"),
    (("add.out", X, X, X), "add: alpha must be a number, but is a tensor"),
    (("add.out", None, X, 1), "add: self must be a tensor or a number, but is None"),
    (("mul.out", X, schema.BoolList([True])), "mul: other must be .*, but is a list"),
    (("add.out", X, X), "add: takes 3 arguments before out, but was given 2"),
    (("mul.out", X, X, X), "mul: takes 2 arguments before out, but was given 3"),
    (("mul.out",), "mul: takes 2 arguments before out, but was given 0"),
    (("div.out_mode", X, X, "up\n%s"), r"div: .* but found 'up\?%s'"),
    (("div.out_mode", X, X, 1), "div: rounding_mode must be a string or None, but is a number"),
    (("clamp.out", X, None, None), "clamp: At least one of 'min' or 'max' must not be None"),
    (("isclose.out", X, X, -1, 0, False), "isclose: rtol must be .*, but is -1"),
    (("allclose.out", X, X, 0.0, 0.0, False), "allclose: out must be bool, but is float32"),
    (("copy.out", X, torch.ones(4, 1, 3), False), r"copy: src \[4, 1, 3\] does not broadcast"),
    (("masked_scatter.out", X, X > 0, X[0]), "masked_scatter: .*source"),
    (("compare.out", X, X, 0.0, 0.0, False, "ulps", 0), "compare: out must be int64, but is float"),
    (("compare.out", X, 1, 0.0, 0.0, False, "ulps", 0), "compare: expected must be a tensor"),
    (("compare.out", X, X, 0.0, 0.0, False, "ul", 0), "compare: expected rule .* found 'ul'"),
    (("compare.out", X, X, 0.0, 0.0, False, 2, 0), "compare: rule must be a string"),
    (("compare.out", X, X, 0.0, 0.0, False, "ulps", 0.5), "compare: ulps must be an integer"),
    (("fused.out", X, "1 float32; neg x0"), "fused: inputs must be a list of tensors"),
    (("fused_multi.out", [X], "1 float32; neg x0"), "fused: out must be a list of tensors"),
    (("fused.out", [X], "2 float32; neg x0; abs x0; out t0 t1"), "fused: program has 2 outputs"),
    (("fused.out", [X], 1), "fused: program must be a string, but is a number"),
    (("fused.out", [X] * 17, "2 float32; neg x0"), "fused: takes 1 to 16 inputs, but was given 17"),
    (("fused.out", [X], "1 float32; neg t0"), "fused: expected an earlier result at byte 15"),
    (("fused.out", [WHOLE], "1 float32; neg x0"), "fused: out must be int64, but is float32"),
    (("fused.out", [X[0]], "1 float32; neg x0"), r"fused: out has shape \[2, 3\], .* \[3\]"),
    (("compare.out", X, X), "compare: takes 7 arguments before out, but was given 2"),
]


@pytest.mark.parametrize(("call", "message"), FAULTS, ids=[message for _, message in FAULTS])
def test_a_fault_fails_the_method_by_name_and_leaves_out_alone(call, message, capfd):
    out = torch.full_like(X, 7)
    method = load(assemble((f"lanewise::{call[0]}", *call[1:], Input(out))))
    with pytest.raises(RuntimeError, match="0x1[02]"):
        method(out)
    assert re.search(f"lanewise::{message}", capfd.readouterr().err)
    assert (out == 7).all()


@pytest.mark.parametrize(
    ("size", "rtol", "message"),
    [(112, 0.0, r"out has shape \[112\], .* \[113\]"), (113, -1.0, "rtol must be .*, but is -1")],
)
def test_a_fault_of_compare_leaves_out_alone(size, rtol, message, capfd):
    out = torch.full((size,), 7)
    call = "lanewise::compare.out", X, X, rtol, 0.0, False, "asymmetric", 0, Input(out)
    with pytest.raises(RuntimeError, match="0x12"):
        load(assemble(call))(out)
    assert re.search(f"lanewise::compare: {message}", capfd.readouterr().err)
    assert (out == 7).all()


def test_a_call_that_succeeds_writes_to_that_same_out():
    out = torch.full_like(X, 7)
    load(assemble(("lanewise::add.out", X, X, 1, Input(out))))(out)
    assert (out == 2).all()


def described(scalar_type, sizes):
    """A planned tensor that torch cannot make."""
    place = schema.AllocationDetails(1, 0, 0)
    return schema.Tensor(scalar_type, 0, sizes, list(range(len(sizes))), False, 0, 0, place, STATIC)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ((X, X, 3), "out must be a tensor"),
        ((X[:1], 2, Out(X, STATIC)), r"out has shape \[2, 3\], and cannot be resized .* \[1, 3\]"),
        ((described(schema.ScalarType.QINT8, [3]), X, Out(X)), "self has dtype QInt8"),
        ((), "out must be a tensor"),
    ],
)
def test_what_only_a_damaged_program_holds_is_an_error_too(call, message, capfd):
    with pytest.raises(RuntimeError):
        run("lanewise::mul.out", *call)
    assert re.search(f"lanewise::mul: {message}", capfd.readouterr().err)


def test_a_method_works_again_after_a_failure():
    a, b = torch.tensor([7, -9, 5]), torch.tensor([2, 4, 3])
    remainder = load(assemble(("lanewise::remainder.Tensor_out", Input(a), Input(b), Out(a))))
    with pytest.raises(RuntimeError):
        remainder(a[:2], torch.tensor([1, 0]))
    assert_same(remainder(a, b)[0], a % b)


def test_a_method_keeps_the_kernels_that_it_was_loaded_with():
    last = torch.randn(2, 3, 4, 5).contiguous(memory_format=torch.channels_last)
    plain = torch.randn(2, 3, 4, 5)
    mixed = assemble(("aten::add.out", last, plain, 1, Out(last)))
    with lanewise.export.drop_in():
        with lanewise.export.drop_in():
            pass
        ours = load(mixed)
    assert_same(ours()[0], last + plain)
    with pytest.raises(RuntimeError):  # ExecuTorch's kernel is back, and it refuses the mix.
        load(mixed)()


IN_THE_POOL = """
import os, sys, torch, lanewise
from executorch.extension.pybindings import portable_lib

def ticks():
    others = set(os.listdir("/proc/self/task")) - {str(os.getpid())}
    return sum(int(open(f"/proc/self/task/{thread}/stat").read().split()[13]) for thread in others)

torch.set_num_threads(1)
portable_lib._unsafe_reset_threadpool(3)
method = portable_lib._load_program(sys.argv[1]).load_method("forward")
x, y = torch.rand(2, 1_000_003)
expected, before = lanewise.atan2(x, y), ticks()
for _ in range(1000):
    assert torch.equal(method((x, y))[0], expected)
    if ticks() > before + 5:
        sys.exit(0)
sys.exit("no other thread did any work")
"""


def test_large_calls_use_the_thread_pool_and_give_the_same_bits(tmp_path):
    x, path = torch.empty(1_000_003), tmp_path / "atan2.pte"
    path.write_bytes(assemble(("lanewise::atan2.out", Input(x), Input(x), Out(x))))
    done = run_python("-c", IN_THE_POOL, path, OPENBLAS_NUM_THREADS="1")
    assert done.returncode == 0, done.stderr


@pytest.mark.filterwarnings("ignore:ComplexHalf")
def test_the_drop_in_leaves_complex32_to_executorch(capfd):
    wide = torch.complex(torch.arange(67.0), torch.ones(67)) / 8
    z = wide.to(torch.complex32)
    for call, expected in [
        (("aten::add.out", z, z, 1, Out(z)), wide * 2),
        (("aten::mul.out", z, z, Out(z)), wide * wide),
        (("dim_order_ops::_to_dim_order_copy.out", z, False, None, Out(z)), wide),
    ]:
        for _ in range(2):  # The second block finds the registry as the first has left it.
            actual = run(*call).to(torch.complex64)
            assert_same(actual, load(assemble(call))()[0].to(torch.complex64))
            torch.testing.assert_close(actual, expected, rtol=2e-3, atol=0)
    assert "lanewise" not in capfd.readouterr().err
    with pytest.raises(RuntimeError):
        run("aten::maximum.out", z, z, Out(z))
    assert "lanewise::maximum: out has dtype ComplexHalf" in capfd.readouterr().err


def test_the_drop_in_takes_what_executorch_refuses():
    byte, x = torch.ones(3, dtype=torch.uint8), torch.ones(2, 3)
    for call, expected in [
        (("aten::add.out", byte, byte, 300, Out(byte)), 45),
        (("aten::clamp.out", byte, 300, None, Out(byte)), 44),
        (("aten::clamp.out", x, 2, None, Out(x.double())), 2),
        (("aten::_to_copy.out", x, True, 1, Out(x.int())), 1),
    ]:
        assert (run(*call) == expected).all()
        with pytest.raises(RuntimeError):
            load(assemble(call))()
