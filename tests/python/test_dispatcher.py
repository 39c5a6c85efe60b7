"""The schemas, and how the ops behave inside torch."""

import threading
from pathlib import Path

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from support import DEVICE, assert_same, ops

direct = torch.ops.lanewise  # For the tests that make their own tensors on the device.

RELEASED = Path(__file__).with_name("released_schemas.txt").read_text().splitlines()
SCHEMAS = [s for s in torch._C._jit_get_all_schemas() if s.name.startswith("lanewise::")]


def test_released_schemas_never_change():
    assert sorted(map(str, SCHEMAS)) == RELEASED


@pytest.mark.parametrize("key", ["CPU", "CUDA"])
def test_every_overload_has_a_kernel(key):
    names = [f"{s.name}.{s.overload_name}".rstrip(".") for s in SCHEMAS]
    assert [n for n in names if not torch._C._dispatch_has_kernel_for_dispatch_key(n, key)] == []


def test_every_aten_overload_has_its_twin():
    names = {s.name.replace("lanewise", "aten") for s in SCHEMAS} - {
        "aten::allclose",
        "aten::equal",
    }
    wanted = [
        str(s).replace("aten::", "lanewise::")
        for s in torch._C._jit_get_all_schemas()
        if s.name in names and [str(r.type) for r in s.returns] == ["Tensor"]
    ]
    assert len(wanted) > 70
    assert set(wanted) <= set(map(str, SCHEMAS))


@pytest.mark.parametrize("schema", SCHEMAS, ids=lambda s: f"{s.name}.{s.overload_name}")
def test_each_overload_gives_what_the_tensor_form_gives(schema):
    packet = getattr(ops, schema.name.removeprefix("lanewise::"))
    names = [argument.name for argument in schema.arguments]
    options = {
        k: v for k, v in {"alpha": 2, "rounding_mode": "floor", "atol": 4}.items() if k in names
    }
    operands = [
        torch.tensor([7.0, -3.0, 2.0]) * sign if str(argument.type) == "Tensor" else 2.0
        for argument, sign in zip(schema.arguments, (1, -0.5), strict=False)
    ]
    expected = packet(*map(torch.as_tensor, operands), **options)
    if "out" in names:
        options["out"] = torch.empty_like(expected)
    assert_same(getattr(packet, schema.overload_name or "default")(*operands, **options), expected)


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
def test_backward_raises_instead_of_giving_no_gradient():
    x = torch.ones(3, requires_grad=True, device=DEVICE)
    result = direct.mul(x, 2)
    assert result.tolist() == [2, 2, 2]
    with pytest.raises(RuntimeError, match="derivative for lanewise::mul is not implemented"):
        result.sum().backward()
    assert not direct.lt(x, 2).requires_grad
    with torch.no_grad():
        assert not direct.mul(x, 2).requires_grad


@pytest.mark.real_gpu
def test_forward_mode_raises_too():
    with torch.autograd.forward_ad.dual_level():
        dual = torch.autograd.forward_ad.make_dual(
            torch.ones(3, device=DEVICE), torch.ones(3, device=DEVICE)
        )
        with pytest.raises(NotImplementedError, match="forward AD"):
            direct.mul(dual, 2)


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
