"""DTensors on two gloo processes, over loopback. Run as a script, this is one of the two."""

import itertools
import math
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import torch

import lanewise
from catalogue import OVERLOADS, cloned
from support import run_python

pytestmark = pytest.mark.cpu_only


def test_two_ranks(tmp_path):
    def run(rank):
        return run_python(__file__, rank, tmp_path / "store", GLOO_SOCKET_IFNAME="lo")

    for done in ThreadPoolExecutor(2).map(run, range(2)):
        assert done.returncode == 0, done.stderr


def check_every_overload(spread, placements):
    for overload, first in itertools.product(OVERLOADS, placements):
        operands, options = overload.arguments(shape=(3, 5))  # Neither divides by two.
        expected = overload.op(*cloned(operands), **cloned(options))
        others = itertools.chain([first], itertools.cycle(placements[1:]))
        operands = [spread(x, next(others)) for x in operands]
        options = {name: spread(x, first) for name, x in options.items()}
        actual = overload.op(*operands, **options)
        torch.testing.assert_close(actual.full_tensor(), expected, msg=f"{overload} on {first}")
        assert overload.is_functional or actual is options.get("out", operands[0])


def work(rank, store):
    from torch.distributed import tensor as dt
    from torch.distributed.tensor.debug import CommDebugMode

    torch.distributed.init_process_group("gloo", f"file://{store}", timedelta(seconds=60), 2, rank)
    mesh = dt.init_device_mesh("cpu", (2,))
    rows, columns, whole = dt.Shard(0), dt.Shard(1), dt.Replicate()
    torch.manual_seed(0)

    def spread(x, placement):
        if not torch.is_tensor(x):
            return x
        fits = not placement.is_shard() or placement.dim < x.dim()
        return dt.distribute_tensor(x, mesh, [placement if fits else whole], src_data_rank=None)

    check_every_overload(spread, [whole, rows, columns])

    x, y = (spread(torch.full((3, 2), v), rows).requires_grad_() for v in (3.0, 4.0))
    lanewise.hypot(x, y).sum().backward()  # Its derivative is a fused program.
    torch.testing.assert_close(x.grad.full_tensor(), torch.full((3, 2), 0.6))

    x, bias = torch.randn(5, 4), torch.randn(4)
    a, b = spread(x, rows).requires_grad_(), spread(bias, whole).requires_grad_()
    with CommDebugMode() as traffic:
        result = lanewise.mul(lanewise.sub(1, a), b)
    assert (result.placements, traffic.get_total_counts()) == ((rows,), 0)
    result.sum().backward()
    torch.testing.assert_close(a.grad.full_tensor(), -bias.expand(5, 4))
    torch.testing.assert_close(b.grad.full_tensor(), (1 - x).sum(0))

    for placement, dims in itertools.product((rows, columns), ("", " 0", " 1 keepdim")):
        program = f"2 float32; mul x0 x1; amax t0{dims}"
        result = torch.ops.lanewise.fused([spread(x, placement), spread(bias, whole)], program)
        assert torch.equal(result.full_tensor(), torch.ops.lanewise.fused([x, bias], program))
    both = torch.ops.lanewise.fused_multi([a.detach()], "2 float32; neg x0; abs x0; out t0 t1")
    torch.testing.assert_close([each.full_tensor() for each in both], [-x, x.abs()])

    whole_numbers = spread(torch.arange(4), rows)
    for number in (2, 2.0):
        assert (
            lanewise.add(lanewise.mul(whole_numbers, number), 1).full_tensor().dtype
            == (torch.arange(4) * number).dtype
        )

    # A sum that is still pending is made before a comparison.
    halves = dt.DTensor.from_local(x / 2, mesh, [dt.Partial()])
    assert lanewise.equal(halves, a)
    assert torch.equal(lanewise.gt(halves, 0.5).full_tensor(), x > 0.5)

    # Only one rank holds the difference, and both must hear of it.
    for row, name in itertools.product((0, 4), ("allclose", "equal")):
        changed = x.clone()
        changed[row, 0] += 1
        other = spread(changed, rows)
        with CommDebugMode() as traffic:
            assert not getattr(lanewise, name)(a, other)
        assert traffic.get_total_counts() == 1
        assert getattr(lanewise, name)(a, spread(x, columns))
    assert not lanewise.equal(a, b)
    assert lanewise.allclose(spread(x[:1], rows), spread(x[0], whole))  # One rank has no part.
    for p in (0, 1, 2, 3, math.inf):
        torch.testing.assert_close(lanewise.dist(a, b, p).to_local(), torch.dist(x, bias, p))
    with pytest.raises(RuntimeError, match=r"lanewise::allclose.*other \[4\] is not a DTensor"):
        lanewise.allclose(a, bias)

    with lanewise.enabled():
        assert torch.equal((a + b).full_tensor(), x + bias)
    assert lanewise.stats()["aten::add.Tensor"].taken == 2
    torch.distributed.barrier()


if __name__ == "__main__":
    work(int(sys.argv[1]), sys.argv[2])
    os._exit(0)  # gloo's threads can abort a Python that shuts down while they free a tensor.
