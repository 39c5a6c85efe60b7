"""The schemas, and how the ops behave inside torch."""

import threading
from pathlib import Path

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from catalogue import ALL_SCHEMAS, OVERLOADS, SCHEMAS, cloned
from support import DEVICE, assert_same, ops

direct = torch.ops.lanewise  # For the tests that make their own tensors on the device.

RELEASED = Path(__file__).with_name("released_schemas.txt").read_text().splitlines()


def test_released_schemas_never_change():
    assert set(RELEASED) <= set(map(str, ALL_SCHEMAS))


@pytest.mark.parametrize("key", ["CPU", "CUDA"])
def test_every_overload_has_a_kernel(key):
    names = [f"{s.name}.{s.overload_name}".rstrip(".") for s in SCHEMAS]
    assert [n for n in names if not torch._C._dispatch_has_kernel_for_dispatch_key(n, key)] == []


def test_every_aten_overload_has_its_twin():
    names = {s.name.replace("lanewise", "aten") for s in SCHEMAS} - {
        "aten::allclose",
        "aten::equal",
        "aten::dequantize",  # That takes a quantized tensor.
    }
    wanted = [
        str(s).replace("aten::", "lanewise::")
        for s in torch._C._jit_get_all_schemas()
        if s.name in names
        and "decimals" not in s.overload_name
        and [str(r.type) for r in s.returns] == ["Tensor"]
        and torch._C._dispatch_has_kernel(f"{s.name}.{s.overload_name}".rstrip("."))
    ]
    assert len(wanted) > 190
    assert set(wanted) <= set(map(str, SCHEMAS))


@pytest.mark.parametrize("overload", OVERLOADS, ids=str)
def test_each_overload_gives_what_the_functional_tensor_form_gives(overload):
    operands, options = overload.arguments()
    tensors = list(map(torch.as_tensor, operands))
    plain = {name: value for name, value in options.items() if name != "out"}
    expected = getattr(ops, overload.name.rstrip("_"))(*cloned(tensors), **plain)
    target = operands[0] if overload.in_place else options.get("out")
    version = None if target is None else target._version
    actual = overload.of(ops)(*operands, **options)
    assert_same(actual, expected.to(actual.dtype) if overload.in_place else expected)
    if target is not None:
        assert actual is target
        assert target._version == version + 1


@pytest.mark.real_gpu
def test_only_our_op_is_dispatched():
    class Recorder(TorchDispatchMode):
        def __torch_dispatch__(self, op, types, args=(), kwargs=None):
            seen.append(op)
            return op(*args, **(kwargs or {}))

    seen = []
    a, b = torch.ones(3, 2, device=DEVICE).T, torch.ones(3, dtype=torch.int8, device=DEVICE)
    with Recorder():
        direct.add(a, b)
    assert seen == [direct.add.Tensor]
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        direct.add(a, b)
    assert [event.name for event in profile.events() if "::" in event.name] == ["lanewise::add"]


@pytest.mark.real_gpu
def test_writing_to_out_invalidates_a_saved_tensor():
    saved = torch.ones(3, device=DEVICE)
    loss = (torch.ones(3, requires_grad=True, device=DEVICE) * saved).sum()
    direct.add(saved, 1, out=saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@pytest.mark.real_gpu
def test_inference_mode():
    with torch.inference_mode():
        x = torch.ones(3, device=DEVICE)
        assert direct.add(x, x, out=x).tolist() == [2, 2, 2]
    with pytest.raises(RuntimeError, match="inference tensor"):
        direct.add_(x, 1)
    assert x.tolist() == [2, 2, 2]


@pytest.mark.every_path
def test_every_thread_count_gives_the_same_bits():
    a, b = torch.randn(701, 703), torch.randn(703, 701).T
    for threads in (1, 2, 3, 7):
        torch.set_num_threads(threads)
        assert_same(ops.div(a, b), a / b)
        assert_same(ops.add(a.half(), a[0]), a.half() + a[0])
        assert_same(ops.lt(a.flatten(), 0.5), a.flatten() < 0.5)
        assert ops.equal(b, b.contiguous())


def test_calls_from_many_python_threads():
    def work(index):
        x = torch.full((300, 300), index)
        results[index] = all(torch.equal(ops.mul(x, x.T.float()), x * x.float()) for _ in range(20))

    results = {}
    threads = [threading.Thread(target=work, args=(index,)) for index in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == dict.fromkeys(range(4), True)
