"""`broadcasting()`: allow, warn and strict."""

import asyncio
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import lanewise

pytestmark = [pytest.mark.cpu_only, pytest.mark.filterwarnings("error::lanewise.BroadcastWarning")]

COLUMN, ROW = torch.ones(4, 1), torch.ones(4)


@pytest.mark.parametrize(
    "shapes, warns, passes_strict",
    [
        ([(4, 1), (4,)], True, False),
        ([(4, 1), (1, 4)], True, False),
        ([(8, 4), (4,)], False, False),
        ([(1, 4), (4,)], False, False),
        ([(4,), (1,)], False, False),
        ([(4, 1), (4, 1)], False, True),
        ([(4, 1), ()], False, True),
        ([(8, 4), (4,), (8, 1)], True, False),
        ([(8, 4), (4,), ()], False, False),
        ([(), (4,), (4,)], False, True),
    ],
    ids=str,
)
def test_which_shapes_pass(shapes, warns, passes_strict):
    def fails(policy, error):
        try:
            with lanewise.broadcasting(policy):
                (lanewise.sub if len(shapes) == 2 else lanewise.affine)(*map(torch.ones, shapes))
        except error:
            return True
        return False

    assert not fails("allow", Exception)
    assert fails("warn", lanewise.BroadcastWarning) == warns
    assert fails("strict", RuntimeError) != passes_strict


@pytest.mark.parametrize(
    "loss",
    [
        lambda prediction, target: lanewise.sub(prediction, target),
        lambda prediction, target: torch.ops.lanewise.sub(prediction, target),
        lambda prediction, target: ((prediction - target) ** 2).mean(),
        lambda prediction, target: prediction // target,  # Through a wrapper in torch's Python.
    ],
)
def test_a_warning_points_at_the_users_line(loss):
    with (
        lanewise.enabled(),
        lanewise.broadcasting("warn"),
        warnings.catch_warnings(record=True) as seen,
    ):
        warnings.simplefilter("always")
        loss(COLUMN, ROW)
    assert [(w.filename, w.lineno) for w in seen] == [(__file__, loss.__code__.co_firstlineno)]
    assert "self [4, 1] and other [4] are each stretched, to [4, 4]" in str(seen[0].message)


@pytest.mark.parametrize(
    "policy, error", [("strict", RuntimeError), ("warn", lanewise.BroadcastWarning)]
)
def test_a_refused_call_leaves_out_untouched(policy, error):
    out = torch.zeros(4, 4)
    for add in (lanewise.add, torch.add, torch.ops.lanewise.add.out):
        refusal = pytest.raises(error, match=r"lanewise::add: self \[4, 1\] and other \[4\]")
        with lanewise.enabled(), lanewise.broadcasting(policy), refusal:
            add(COLUMN, ROW, out=out)
    assert not out.any()


def test_derivatives_and_vmap_add_no_broadcasts_of_their_own():
    x = torch.ones(4, 3, requires_grad=True)
    with lanewise.enabled(), lanewise.broadcasting("strict"):
        lanewise.mul(x, x).softmax(1).norm(dim=1).sum().backward()
        assert torch.vmap(lanewise.mul, (0, None))(x, x[0]).shape == (4, 3)
        assert torch.func.jacfwd(lambda x: lanewise.mul(x, x))(ROW).shape == (4, 4)
        assert not lanewise.equal(COLUMN, ROW)
        with pytest.raises(RuntimeError, match="strict"):
            torch.vmap(lanewise.mul, (0, None))(x, x)


def test_it_is_for_one_thread_and_is_restored():
    results = []
    strict = lanewise.broadcasting("strict")
    lanewise.broadcasting("allow")
    for _ in range(2):
        with strict:
            thread = threading.Thread(
                target=lambda: results.append(lanewise.add(COLUMN, ROW).shape)
            )
            thread.start()
            thread.join()
            with lanewise.broadcasting("allow"):
                lanewise.add(COLUMN, ROW)
            with pytest.raises(RuntimeError, match="strict"):
                lanewise.add(COLUMN, ROW)
        lanewise.add(COLUMN, ROW)
    assert results == [(4, 4)] * 2


def test_an_unknown_policy():
    with pytest.raises(ValueError, match="policy must be one of .* but is 'never'"):
        lanewise.broadcasting("never")


def is_strict():
    try:
        lanewise.add(COLUMN, COLUMN[:1])
    except RuntimeError:
        return True
    return False


def test_as_a_decorator():
    @lanewise.broadcasting("strict")
    @lanewise.broadcasting("strict")
    def nested(depth):
        return is_strict() and (depth == 0 or nested(depth - 1))

    assert not is_strict()
    assert nested(2)
    assert not is_strict()
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(lambda n: (nested(n), is_strict()), range(9))) == [(True, False)] * 9


def test_a_generator_or_a_coroutine_keeps_its_policy_to_itself():
    @lanewise.broadcasting("strict")
    def answers():
        yield is_strict()
        with lanewise.broadcasting("allow"):
            yield is_strict()
            yield is_strict()
        yield is_strict()

    async def answer():
        await asyncio.sleep(0)
        return is_strict()

    async def main():
        return await asyncio.gather(lanewise.broadcasting("strict")(answer)(), answer())

    assert [(each, is_strict()) for each in answers()] == [
        (each, False) for each in (True, False, False, True)
    ]
    assert asyncio.run(main()) == [True, False]


def test_threads_may_share_one_object():
    with lanewise.broadcasting("allow"):
        strict, barrier = lanewise.broadcasting("strict"), threading.Barrier(2, timeout=60)

    def work(before):
        with lanewise.broadcasting(before):
            with strict:
                barrier.wait()
            return is_strict()

    assert list(ThreadPoolExecutor(2).map(work, ["allow", "strict"])) == [False, True]


@pytest.mark.parametrize(
    "policy, error", [("strict", RuntimeError), ("warn", lanewise.BroadcastWarning)]
)
def test_libraries_may_be_left_out(policy, error):
    box_iou, boxes = pytest.importorskip("torchvision").ops.box_iou, torch.rand(3, 4)
    with lanewise.enabled(), lanewise.broadcasting(policy, libraries=False):
        box_iou(boxes, boxes)
        torch.distributions.Normal(ROW, 1).log_prob(COLUMN)
        for own in (lambda: COLUMN - ROW, lambda: COLUMN // ROW, lambda: lanewise.sub(COLUMN, ROW)):
            with torch.device("cpu"), pytest.raises(error):
                own()
        with lanewise.broadcasting(policy), pytest.raises(error):
            box_iou(boxes, boxes)
