"""What is particular to CUDA. The other modules run there too, given LANEWISE_TEST_DEVICE=cuda."""

import ctypes
import re

import pytest
import torch

import lanewise
from catalogue import FUNCTIONAL
from support import (
    APPROXIMATE,
    ARITHMETIC,
    COMPARISONS,
    COMPLEX,
    DIVISIONS,
    DTYPES,
    FLOAT8,
    INTEGERS,
    LOGICAL,
    assert_same,
    op_named,
)

pytestmark = pytest.mark.cuda

ops = torch.ops.lanewise
EVERY_OP = [*ARITHMETIC, *COMPARISONS, *LOGICAL, *APPROXIMATE[:2], "isclose", "allclose", "equal"]


def operands(dtype=torch.float32):
    return (torch.randint(1, 9, (67, 48)).to(dtype) for _ in range(2))


def assert_still_works():
    assert ops.add(torch.ones(3).cuda(), 1).tolist() == [2, 2, 2]


@pytest.fixture
def runtime():
    return ctypes.CDLL("libcuda.so.1")


def calls_made(runtime):
    runtime.mock_take_log.restype = ctypes.c_char_p
    lines = runtime.mock_take_log().decode().splitlines()
    return [(name, int(device), int(stream)) for name, device, stream in map(str.split, lines)]


@pytest.mark.parametrize("name", EVERY_OP)
def test_a_0_dim_cpu_tensor_is_a_scalar_of_its_own_dtype(name):
    op = op_named(name, ops)
    for dtype in (torch.int8, torch.float16):
        x, _ = operands(dtype)
        for single in (torch.tensor(200), torch.tensor(0.1, dtype=torch.float64)):
            assert_same(op(x.cuda(), single).cpu(), op(x, single))
            assert_same(op(single, x.cuda()).cpu(), op(single, x))
            assert_same(op(x[0, 0].cuda(), single).cpu(), op(x[0, 0], single))


def test_a_0_dim_cpu_tensor_is_read_during_the_call():
    x, single = torch.ones(2**20).cuda(), torch.tensor(2.0)
    result = ops.mul(x, single)
    single.zero_()
    assert (result.cpu() == 2).all()


def test_only_out_is_on_the_gpu():
    out = torch.zeros(()).cuda()
    assert ops.add(torch.tensor(1.0), torch.tensor(2.0), out=out).tolist() == 3
    verdict = torch.tensor(True).cuda()
    assert ops.equal(torch.tensor(1), 2, out=verdict).tolist() is False


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
@pytest.mark.parametrize("name", DIVISIONS)
def test_integer_division_by_zero_gives_zero(name, dtype):
    op = op_named(name, ops)
    x = torch.full((67,), 7).to(dtype).cuda()
    divisor = torch.tensor([0, 2] * 33 + [0]).to(dtype)
    right = op(torch.tensor(7), 2).item()
    assert op(x, divisor.cuda()).tolist() == [0, right] * 33 + [0]
    for zero in (0, divisor[0], divisor[0].cuda()):
        assert op(x, zero).tolist() == [0] * 67


@pytest.mark.parametrize(
    "places, text",
    [
        (("cuda:0", "cpu", "cuda:0"), "self is on cuda:0 and other [3] is on cpu"),
        (("cpu", "cuda:0", "cuda:0"), "other is on cuda:0 and self [3] is on cpu"),
        (("cuda:0", "cuda:0", "cpu"), "self is on cuda:0 and out [3] is on cpu"),
        (("cpu", "cpu", "cuda:0"), "out is on cuda:0 and self [3] is on cpu"),
        (("cuda:0", "cuda:1", "cuda:0"), "self is on cuda:0 and other [3] is on cuda:1"),
        (("cuda:1", "cuda:1", "cuda:0"), "self is on cuda:1 and out [3] is on cuda:0"),
    ],
    ids=str,
)
def test_operands_on_different_devices(places, text):
    if "cuda:1" in places and torch.cuda.device_count() < 2:
        pytest.skip("needs two GPUs")
    a, b, out = (torch.ones(3).to(place) for place in places)
    with pytest.raises(RuntimeError, match=f"lanewise::add: .*same device.*{re.escape(text)}"):
        ops.add(a, b, out=out)
    assert out.tolist() == [1, 1, 1]
    assert_still_works()


def test_a_0_dim_out_on_the_cpu_is_refused():
    x = torch.ones(3).cuda()
    with pytest.raises(RuntimeError, match=r"out \[\] is on cpu"):
        ops.equal(x, x, out=torch.tensor(False))


def test_a_gpu_other_than_the_current_one():
    if torch.cuda.device_count() < 2:
        pytest.skip("needs two GPUs")
    result = ops.add(torch.ones(3).to("cuda:1"), 1)
    assert (result.device.index, result.tolist()) == (1, [2, 2, 2])
    assert torch.cuda.current_device() == 0


def test_a_verdict_may_lie_within_an_input():
    x = torch.tensor([False, True, False]).cuda()
    ops.equal(x, torch.tensor([False, True, False]).cuda(), out=x[:1])
    assert x.tolist() == [True, True, False]


def test_the_result_is_all_that_is_allocated_and_comes_from_torch():
    a, b = (x.cuda() for x in operands())
    for op, size in ((ops.allclose, 512), (ops.add, 13_312)):  # torch rounds up to 512 bytes.
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        op(a.T, b[:, 0])
        assert torch.cuda.max_memory_allocated() - before == size


def test_a_failed_allocation():
    with pytest.raises(torch.OutOfMemoryError):
        ops.add(torch.ones(1).cuda().expand(2**42), 1)
    assert_still_works()


def test_autograd_sees_the_ops():
    saved = torch.ones(3).cuda()
    version = saved._version
    ops.add(saved, 1, out=saved)
    assert saved._version == version + 1
    assert ops.mul(saved.requires_grad_(), 2).grad_fn is not None
    assert not ops.lt(saved, 2).requires_grad


@pytest.mark.mock_gpu
@pytest.mark.parametrize("name", EVERY_OP)
def test_all_that_is_asked_of_the_runtime_is_on_the_tensors_current_stream(runtime, name):
    a, b = (x.to("cuda:1") for x in operands(torch.int32))
    stream = torch.cuda.Stream("cuda:1")
    steps = ["memset", "launch"] if name in ("allclose", "equal") else ["launch"]
    with torch.cuda.stream(stream), torch.cuda.device(0):
        calls_made(runtime)
        op_named(name, ops)(a, b)
        assert calls_made(runtime) == [(step, 1, stream.cuda_stream) for step in steps]


@pytest.mark.mock_gpu
@pytest.mark.parametrize("overload", FUNCTIONAL, ids=str)
def test_no_overload_waits_for_the_gpu_or_keeps_scratch_memory(runtime, overload):
    operands, options = overload.inputs()
    operands = [x.cuda() if torch.is_tensor(x) else x for x in operands]
    before = torch.cuda.memory_allocated()
    calls_made(runtime)
    overload.op(*operands, **options)
    assert {name for name, _, _ in calls_made(runtime)} <= {"launch", "memset"}
    assert torch.cuda.memory_allocated() == before


HOST_PROGRAMS = [
    "1 float32; mul x1 x1; add t0 x0",
    "1 float32; mul x1 3; cast x1 float16; sub x0 t0; affine t2 t1 x1",
    "1 float32; ne x1 0; where t0 x1 x0; sqrt x1; copysign t1 t2; allclose t3 x1",
]


def with_single(x, single):
    results = [ops.compare(x, single), ops.compare(single, x)]
    if single.is_complex() or single.itemsize == 1 and single.is_floating_point():
        return results
    return results + [ops.fused([x, single], program) for program in HOST_PROGRAMS]


@pytest.mark.parametrize("dtype", [*DTYPES, *COMPLEX, *FLOAT8], ids=str)
def test_fused_and_compare_read_a_0_dim_cpu_tensor_on_the_host(dtype):
    single = torch.tensor(2.5 + 1j if dtype.is_complex else 2.5).to(dtype)
    for x in torch.randn(3, 67), torch.randn(5000).bfloat16(), torch.randn(()).double():
        for actual, expected in zip(
            with_single(x.cuda(), single), with_single(x, single), strict=True
        ):
            assert_same(actual.cpu(), expected)


@pytest.mark.mock_gpu
def test_fused_and_compare_do_not_wait_for_a_0_dim_cpu_tensor(runtime):
    x = torch.ones(67).cuda()
    calls_made(runtime)
    with_single(x, torch.tensor(2.0))
    assert {name for name, _, _ in calls_made(runtime)} == {"launch", "memset"}


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32, torch.float64], ids=str)
def test_a_nan_keeps_its_sign_through_moves_and_casts(dtype):
    nan = torch.full((2, 67), torch.nan, dtype=dtype)
    nan[1] = -nan[1]
    ones, mask = torch.ones_like(nan).cuda(), torch.ones(2, 67, dtype=torch.bool).cuda()
    for x in nan.cuda(), nan.T.contiguous().cuda().T:
        moved = [x, ops.where(mask, x, ones)]
        for other in "float16", "float32", "float64":
            moved.append(ops.copy(torch.empty_like(ones, dtype=getattr(torch, other)), x))
            moved.append(ops.fused([x], f"1 float32; cast x0 {other}; cast t0 float32"))
        for each in moved:
            assert ops.copysign(ones, each).tolist() == [[1] * 67, [-1] * 67]


def test_a_short_source_leaves_the_rest_as_it_was():
    x, mask = torch.zeros(4).cuda(), torch.tensor([True, False, True, True]).cuda()
    assert ops.masked_scatter(x, mask, torch.tensor([1.0, 2.0]).cuda()).tolist() == [1, 0, 2, 0]


def test_enabled_takes_calls_on_the_gpu_and_leaves_transfers():
    with lanewise.enabled():
        x = torch.arange(4.0).cuda()
        assert ((x + x) ** 2).tolist() == [0, 4, 16, 36]
    assert lanewise.stats()["aten::add.Tensor"] == (1, 0)
    assert lanewise.stats()["aten::copy_"].taken == 0


@pytest.mark.mock_gpu
def test_a_failed_launch(runtime):
    x = torch.ones(3).cuda()
    runtime.mock_fail_next_launch(209)  # cudaErrorNoKernelImageForDevice
    with pytest.raises(RuntimeError, match="lanewise::mul: CUDA could not launch.*ARCH_LIST"):
        ops.mul(x, x)
    assert runtime.cudaPeekAtLastError() == 0
    assert_still_works()


@pytest.mark.real_gpu
@pytest.mark.parametrize("dtype", [torch.int32, torch.float16], ids=str)
def test_every_op_can_be_captured_in_a_graph(dtype):
    def run_all(x, y):
        pairs = ((x, y), (x, y[0, 0]), (x, 3), (x[:48], y[:48].T))
        results = [op_named(name, ops)(*pair) for name in EVERY_OP for pair in pairs]
        results += [op(x, y) for op in (chained, chained_to_a_verdict, ops.compare)]
        results += with_single(x, torch.tensor(2.0))
        return [*results, ops.masked_scatter(x, ops.lt(x, y), y), ops.dist(x, 0.5, 1)]

    a, b = (x.cuda() for x in operands(dtype))
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        results = run_all(a, b)
    x, y = operands(dtype)
    for values in ((x, y), (x, x), (y, x)):
        a.copy_(values[0])
        b.copy_(values[1])
        graph.replay()
        for result, expected in zip(results, run_all(*values), strict=True):
            assert_same(result.cpu(), expected)


@pytest.mark.real_gpu
def test_work_follows_what_is_queued_on_the_current_stream():
    x = torch.zeros(2**20, device="cuda")
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(10**8)
        x.fill_(1)
        doubled, same = ops.mul(x, 2), ops.allclose(x, 1)
        assert (doubled == 2).all()
        assert same


@pytest.mark.real_gpu
@pytest.mark.parametrize("offset", [0, 1], ids=["aligned", "odd"])
def test_more_than_2_to_the_32_elements(offset):
    if torch.cuda.mem_get_info()[0] < 16 * 2**30:
        pytest.skip("needs 16 GiB of free GPU memory")
    column = torch.randint(0, 256, (65_601, 1), dtype=torch.uint8, device="cuda")
    row = torch.randint(0, 256, (65_552,), dtype=torch.uint8, device="cuda")
    expected = column - row
    out = expected.new_empty(expected.numel() + offset)[offset:].view_as(expected)
    assert torch.equal(ops.sub(column, row, out=out), expected)
    assert ops.equal(out, expected)
    out[-1, -1] += 1
    assert not ops.equal(out, expected)


@pytest.mark.real_gpu
def test_a_sparse_tensor_on_the_gpu_is_refused_by_name():
    x = torch.ones(2, 3, device="cuda")
    with pytest.raises(NotImplementedError, match="lanewise::mul: self is a sparse tensor"):
        ops.mul(x.to_sparse(), x)


def chosen(a, b):
    return ops.where(ops.lt(a, b), a, b)


def scattered(a, b):
    return ops.masked_scatter(a, ops.ge(a, b), a)


def with_complex(a, b):
    return ops.mul(ops.copy(a.new_empty(a.shape, dtype=torch.complex64), a), b)


def narrowed(a, b):
    return ops.copy(a.new_empty(a.shape, dtype=torch.bfloat16), b)


def counted(a, b):
    return ops.dist(ops.mul(a, 1.0), ops.mul(b, 1.0), 0)


def chained(a, b):
    return ops.fused([a, b], "1 float32; mul x0 x1; add x0 3; lt t0 t1; where t2 t0 t1")


def chained_to_a_verdict(a, b):
    return ops.fused([a, b], "1 float32; mul x0 x1; mul x1 x0; equal t0 t1")


ONE_FOR_EACH_KERNEL = [ops.mul, ops.lt, ops.logical_xor, ops.allclose, chosen, narrowed]
ONE_FOR_EACH_KERNEL += [
    scattered,
    with_complex,
    counted,
    chained,
    chained_to_a_verdict,
    ops.compare,
]


@pytest.mark.real_gpu
@pytest.mark.parametrize("dtype", [torch.uint8, torch.float16, torch.float32, torch.int64], ids=str)
def test_more_blocks_than_run_at_once(dtype):
    """Stepping on the host runs one thread at a time, and so cannot show a race."""
    a, b = (torch.randint(0, 100, (3001, 3001)).to(dtype) for _ in range(2))
    for other in (b, b.T, b.T.double(), b[0], a.T.contiguous().T):
        on_gpu = a.cuda(), other.cuda()
        for op in ONE_FOR_EACH_KERNEL:
            assert_same(op(*on_gpu).cpu(), op(a, other))


@pytest.mark.real_gpu
def test_dist_has_the_same_bits_on_every_run():
    a, b = torch.randn(2, 5_000_000, dtype=torch.float64)
    on_gpu = a.cuda(), b.cuda()
    (distance,) = {ops.dist(*on_gpu).item() for _ in range(20)}
    assert distance == pytest.approx(ops.dist(a, b).item(), rel=1e-12)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_each_way_of_reaching_a_tensor_with_none_to_spare(dtype):
    """Tensors that end with their storage, so that compute-sanitizer sees any step past them."""
    layouts = [
        ((4099,), lambda x: x, (4099,), lambda x: x),
        ((4100,), lambda x: x[1:], (1,), lambda x: x[0]),
        ((67, 48), lambda x: x, (48,), lambda x: x),
        ((67, 48), lambda x: x, (67, 1), lambda x: x),
        ((1367, 3), lambda x: x, (3,), lambda x: x),
        ((67, 99), lambda x: x, (99, 67), lambda x: x.T),
        ((3, 1031), lambda x: x, (1031, 3), lambda x: x.T),
        ((67, 99), lambda x: x[:, ::2], (50,), lambda x: x),
    ]
    for shape_a, view_a, shape_b, view_b in layouts:
        for other in (dtype, torch.float32):
            a, b = torch.randint(0, 2, shape_a).to(dtype), torch.randint(0, 2, shape_b).to(other)
            for op in ONE_FOR_EACH_KERNEL:
                assert_same(op(view_a(a.cuda()), view_b(b.cuda())).cpu(), op(view_a(a), view_b(b)))
