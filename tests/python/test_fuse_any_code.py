"""`fuse` gives what eager mode does, whatever else the function does between its steps."""

import copy
import ctypes
import gc
import math
import operator
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.checkpoint import checkpoint

import lanewise
from lanewise import explain, fuse
from support import assert_same, run_python

pytestmark = pytest.mark.cpu_only


def assert_as_eager(function, *inputs):
    """The same results and strides as on the same kernels, and the same effect on the inputs."""
    ours, theirs = ([x.clone() for x in inputs] for _ in range(2))
    actual = fuse(function)(*ours)
    with lanewise.enabled():
        expected = function(*theirs)
    results = (x if isinstance(x, list | tuple) else [x] for x in (actual, expected))
    for one, other in zip([*next(results), *ours], [*next(results), *theirs], strict=True):
        if torch.is_tensor(other):
            assert_same(one, other)
            assert one.stride() == other.stride()
        else:
            assert one == other


def assigns(x):
    y = x * 2
    y[0], y[:, 1] = 7, y[:, 2] + 1
    x[1:] += y[:-1] * 3
    return y


def changes_its_input_between(x):
    before, view = x + 1, x.T
    x.mul_(x).add_(before)
    return before * 2, view - 1, x


def writes_through_numpy(x):
    y = x * 2
    array = x.numpy()
    z = x + 1
    array += 5
    return y, z, x * 3


def changes_the_default_dtype(x):
    halves = x.long() / 2
    torch.set_default_dtype(torch.float64)
    thirds = x.long() / 3
    torch.set_default_dtype(torch.float32)
    return halves, thirds


def updates_statistics(x):
    mean, variance = x[0] * 2, x[1].abs() + 1
    old = mean + 1
    return F.batch_norm(x, mean, variance, training=True), old, mean


def autocasts(x):
    with torch.autocast("cpu"):
        return (x + 1) @ x.T * 2 + 1


FUNCTIONS = [
    assigns, changes_its_input_between, writes_through_numpy, changes_the_default_dtype,
    updates_statistics, autocasts,
    lambda x: torch.tan(x + 1) * 2,
    lambda x: (x + 1).prod(0),
    lambda x: (x > 0).any(dim=()),
    lambda x: (x * 9).sum(dtype=torch.int32),
    lambda x: F.elu(x - 1) @ (x * 2).T,
    lambda x: (x * 9).round(decimals=1),
    lambda x: lanewise.dist(x + 1, x * 2),
    lambda x: torch.from_numpy(np.sin((x + 1).numpy())) * 2,
    lambda x: [*(x + 1)],
    lambda x: (x + 1).max(0),
    lambda x: (x + 1)[x > 0],
    lambda x: (x + 1)[(x[:, 0] > 0).long()],
    lambda x: torch.where(x * 2 > 0),
    lambda x: (x + 1).shape,
    lambda x: (float((x + 1)[0, 0]), (x * 2).tolist(), repr(x - 1), f"{(x - 1)[0, 0]:.2f}"),
    lambda x: torch.tensor([(x + 1).amax(), (x * 2)[1, 1]]),
    lambda x: x + 1 if (x > 0).any() else -x,
    lambda x: lanewise.mul_(x.add_(1), 2) + 1,
    lambda x: operator.iadd(x, x * 2),
    lambda x: F.relu(x - 0.5, inplace=True),
    lambda x: torch.add(x * 2, 1, out=x),
    lambda x: torch.add(x * 2, 1, out=torch.empty(0)),
    lambda x: x.half().mul_(x),
    lambda x: (x + 1) * 1j,
    lambda x: (x + 1).cfloat().conj() * 2,
    lambda x: (x + 1).view(torch.int32) & 255,
    lambda x: (x + 1).t_().unsqueeze_(0) * 2,
    lambda x: (x + 1).resize_(3) * 2,
    lambda x: torch.empty(0).set_((x + 1)[1]) * 2,
    lambda x: (x + 1).to_sparse().to_dense() * 2,
    lambda x: (x + 1)[:0] * 2,
    lambda x: (x + 1).tensor_split(torch.tensor([0, 2]) + 1),
    lambda x: torch.where(x > 0, torch.zeros_like(x), torch.full_like(x, 3)).fill_diagonal_(1),
    lambda x: torch.cat([x.T + 1, x.T, (x * 2).T], 1),
    lambda x: torch.cat([x + 1, x.double(), x[:0]]),
    lambda x: torch.stack([x.floor(), x.ceil(), x.floor()], -1)[..., 1] * 2,
    lambda x: (x.long() + 9) // (x.long().abs() + 1) % 3,
    lambda x: torch._foreach_add([x * 2, x + 1], 1),
    lambda x: (x * 2)._lazy_clone().add_(1),
    lambda x: (x + 1).diagonal() * (x * 2).unfold(1, 2, 1).flip(0)[:, 0, 0],
    torch.no_grad()(lambda x: x + 1),
    torch.inference_mode()(lambda x: (x + 1).mul_(2)),
]  # fmt: skip


@pytest.mark.parametrize("function", FUNCTIONS)
def test_ordinary_code(function):
    assert_as_eager(function, torch.randn(5, 67))


def test_functions_of_libraries():
    ops = pytest.importorskip("torchvision.ops")
    color = pytest.importorskip("kornia.color")
    boxes = [torch.rand(count, 2, 2).cumsum(1).flatten(1) for count in (90, 70)]
    for function in ops.box_iou, ops.generalized_box_iou, ops.complete_box_iou:
        assert_as_eager(function, *boxes)
    assert explain(ops.box_iou, *boxes).ops_after <= 3
    for there, back in (color.rgb_to_hsv, color.hsv_to_rgb), (color.rgb_to_lab, color.lab_to_rgb):
        assert_as_eager(lambda x, a=there, b=back: (a(x), b(a(x))), torch.rand(2, 3, 9, 67))


def test_training_steps():
    def train(model, optimizer, x):
        optimizer.zero_grad()
        loss = (checkpoint(model, x, use_reentrant=False) - 1).square().amax()
        loss.backward()
        optimizer.step()

    layers = torch.nn.Linear(7, 7), torch.nn.GELU(), torch.nn.Linear(7, 7), torch.nn.Sigmoid()
    models = [torch.nn.Sequential(*copy.deepcopy(layers)) for _ in range(2)]
    x = torch.randn(9, 7)
    for model, route in zip(models, (fuse, lanewise.enabled()), strict=True):
        optimizer = torch.optim.AdamW(model.parameters(), foreach=False)
        for _ in range(3):
            route(train)(model, optimizer, x)
    torch.testing.assert_close(*(list(model.parameters()) for model in models))


def test_a_branch_on_identity_or_type():
    x, y = torch.randn(2, 67)
    same = fuse(lambda q, k: q * q if q is k else q * k + 1)
    assert_same(same(x, y), x * y + 1)
    assert_same(same(x, x), x * x)
    assert fuse(lambda v: isinstance(v + 1, torch.ByteTensor))(x.byte())
    assert fuse(lambda v: type(v) is type(v + 1) is torch.Tensor)(x)


def test_attributes_and_code_are_read_on_each_call():
    class Scaler:
        fitted = False

        @property
        def mean(self):
            return self.learned

        @fuse
        def __call__(self, x):
            return (x - self.mean) * 2 if self.fitted else x

    def helper(x):
        return x + 1

    (x, w), scaler = torch.randn(2, 67), Scaler()
    scale, through = fuse(lambda x, w: x * w * getattr(w, "scale", 1.0)), fuse(lambda x: helper(x))
    assert scaler(x) is x
    assert_same(scale(x, w), x * w)
    assert_same(through(x), x + 1)
    w.scale, scaler.fitted, scaler.learned = 0.5, True, w
    helper.__code__ = (lambda x: x * 3).__code__
    assert_same(scaler(x), (x - w) * 2)
    assert_same(scale(x, w), x * w * 0.5)
    assert_same(through(x), x * 3)


def test_the_gradient_at_infinity():
    x = torch.full((67,), -math.inf, requires_grad=True)
    fuse(lambda x: x.abs().clamp(max=10) + x * 0.5)(x).sum().backward()
    assert x.grad.tolist() == [0.5] * 67


def test_masked_fill_has_the_strides_of_eager_mode():
    x = torch.randn(2, 3, 4, 5).contiguous(memory_format=torch.channels_last)
    assert fuse(lambda x: x.masked_fill(x > 0, 1))(x).stride() == x.masked_fill(x > 0, 1).stride()


@pytest.mark.parametrize(
    "body",
    [
        "x, y = x * x - y * y + a, 2 * x * y + b; n = n + (x * x + y * y < 4)",
        "x = x.sin() + a; y = y + x * b; n = n + (x > 1)",
        "x = x + torch.tan(a)",
    ],
    ids=["Mandelbrot", "two sums", "a sum of other ops' results"],
)
def test_a_long_loop_takes_little_memory(body):
    code = f"""
import re, torch, lanewise
def loop(a, b):
    x = y = n = a * 0
    for _ in range(100):
        {body}
    return x, y, n
a, b = torch.rand(2, 2**20)
peak = lambda: int(re.search("VmHWM:(.*)kB", open("/proc/self/status").read())[1]) >> 10
lanewise.fuse(loop)(a[:9], b[:9])
before = peak()
lanewise.fuse(loop)(a, b)
print(peak() - before)
"""
    # With that setting glibc gives each freed tensor back.
    assert int(run_python("-c", code, MALLOC_MMAP_THRESHOLD_="131072").stdout) <= 72


def test_no_tensor_is_kept():
    fused, x = fuse(lambda f, x: f(x) + 1), torch.randn(67)
    seen = weakref.ref(x)
    fused(lambda y, x=x: y * x, torch.ones(67))
    del x
    gc.collect()
    assert seen() is None


def test_errors_are_raised_where_the_op_is_called():
    def function(x, fail):
        x.add_(1)
        escaped.append(x * 2)
        fail(x * 3)
        raise AssertionError("it went on")

    for fail, error, text in [
        (lambda y: y + torch.ones(4), RuntimeError, "must match the size"),
        (lambda y: y.long().add_(y), RuntimeError, "can't be cast"),
        (lambda y: y & y, NotImplementedError, "not implemented for 'Float'"),
        (lambda y: y.long() // (y.long() * 0), RuntimeError, "ZeroDivisionError"),
        (lambda y: y.long() % 0, RuntimeError, "ZeroDivisionError"),
        (lambda y: y.sum(1), IndexError, "out of range"),
        (lambda y: y.expand(2, 3).add_(y), RuntimeError, "single memory location"),
        (lambda y: y[1:].add_(y[:-1]), RuntimeError, "single memory location"),
        (lambda y: y.byte().fill_(300), RuntimeError, "overflow"),
        (lambda y: lanewise.sub(y, torch.ones(4)), RuntimeError, "lanewise::sub.*broadcast"),
        (lambda y: lanewise.quantize(y, y * 0, 0), RuntimeError, "scale must be positive"),
    ]:
        x, escaped = torch.ones(3), []
        with pytest.raises(error, match=text):
            fuse(function)(x, fail)
        assert (x.tolist(), escaped[0].tolist()) == ([2] * 3, [4] * 3)


def test_the_broadcasting_policy_applies_at_each_op():
    with lanewise.broadcasting("strict"), pytest.raises(RuntimeError, match="lanewise::add: self"):
        fuse(lambda x: x * 2 + x[0])(torch.ones(2, 3))


def test_memory_is_never_read_before_it_is_computed():
    def in_another_thread(y):
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(y.tolist).result()

    for read in (lambda y: ctypes.string_at(y.data_ptr(), 4)), np.from_dlpack, in_another_thread:
        for make in (lambda x: x * 2), (lambda x: x.mul_(2)), (lambda x: (x * 2)[1:]):
            with pytest.raises(RuntimeError, match="lanewise.fuse has not computed this tensor"):
                fuse(lambda x, read=read, make=make: read(make(x)))(torch.ones(3))


@pytest.mark.parametrize("shape", [(3, 67), (67,)])
def test_an_array_is_read_before_it_can_change(shape):
    def function(x):
        y = shared * x
        array[:] = 7
        shared.add_(x[0])
        return y, float(array.max())

    array = np.ones(shape, np.float32)
    shared = torch.from_numpy(array)
    y, most = fuse(function)(torch.ones(3, 67))
    assert (y.unique().tolist(), most) == ([1], 8)


def test_threads_share_inputs_and_write_rows_of_one_tensor():
    x, out, barrier = torch.randn(4, 999), torch.zeros(4, 999), threading.Barrier(4)

    @fuse
    def fill(row):
        y = x[row] * 2
        barrier.wait()
        out[row] += y + x[0]

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(fill, range(4)))
    assert_same(out, x * 2 + x[0])


def test_a_mode_sees_lanewises_ops_and_a_subclass_atens():
    from torch.testing._internal.two_tensor import TwoTensor

    class Names(TorchDispatchMode):
        def __torch_dispatch__(self, op, types, args=(), kwargs=None):
            seen.append(str(op))
            return op(*args, **(kwargs or {}))

    seen, (x, y) = [], torch.randn(2, 67)
    with Names():
        fuse(lambda x: (x * 2).tan())(x)
    assert seen == ["lanewise.mul.Scalar", "aten.tan.default"]
    assert_same(fuse(lambda x, y: (TwoTensor(x + 1, y * 2) * 3).b + 1)(x, y), y * 2 * 3 + 1)


def test_other_code_is_left_to_aten():
    x = torch.tensor([200], dtype=torch.uint8)
    assert (fuse(lambda x: x < 300)(x).item(), (x < 300).item()) == (True, False)


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32, torch.float64])
@pytest.mark.parametrize("shape", [(3, 80, 90), (300, 70, 2)])
def test_extremes_give_the_first_index(shape, dtype):
    x = torch.randint(1, 9, shape).to(dtype)
    x[torch.rand(shape) < 0.01] = math.nan
    x[torch.rand(shape) < 0.01] = -math.inf
    for dim, keeps in (0, False), (1, True), (-1, False):

        def extremes(x, dim=dim, keeps=keeps):
            y = x.transpose(0, 1) * 2
            return *y.max(dim, keeps), *x.min(dim, keeps), y.argmax(dim, keeps), x.argmin(dim)

        assert_as_eager(extremes, x)
    assert [chain.ops for chain in explain(lambda x: (x * 2).max(0)[0], x).chains] == [
        ("mul", "amax")
    ]
    leaf = x.nan_to_num().requires_grad_()
    routes = fuse(extremes), extremes
    assert_same(*(torch.autograd.grad(f(leaf)[2].sum(), leaf)[0] for f in routes))


def test_scripted_and_compiled_functions_inside():
    def curve(x):
        return (x * 2 + 1).relu() * x

    x = torch.randn(67)
    twins = [torch.compile(curve, backend="lanewise")]
    twins += [torch.jit.script(curve)] if hasattr(torch.jit, "script") else []
    for twin in twins * 4:
        assert_same(twin(x + 1), curve(x + 1))
        assert_same(fuse(lambda x, twin=twin: twin(x + 1) * 2)(x), curve(x + 1) * 2)


def test_a_tensor_is_fused_again_once_its_array_is_gone():
    x = torch.ones(67)
    array = x.numpy()
    assert explain(lambda x: x * x + x, x).ops_after == 2
    del array
    assert explain(lambda x: x * x + x, x).ops_after == 1
