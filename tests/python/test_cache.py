"""The cache of large result buffers."""

import copy
import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import lanewise
from lanewise import cache_info, configure_cache
from support import run_python

pytestmark = pytest.mark.cpu_only

MIB = 2**20


@pytest.fixture(autouse=True)
def fresh_cache():
    lanewise.empty_cache()
    yield
    configure_cache(limit=128 * MIB, all_ops=False)


def result(mebibytes=1):
    return lanewise.add(torch.ones(1).expand(int(mebibytes * MIB) // 4), 1)


def test_a_freed_result_serves_the_next():
    first = result().data_ptr()
    assert cache_info()[:3] == (128 * MIB, MIB, False)
    hits = cache_info().hits
    kept, other = result(0.9), result()
    assert (kept.data_ptr(), cache_info().hits, cache_info().bytes) == (first, hits + 1, 0)
    assert other.data_ptr() != first
    assert kept.untyped_storage().nbytes() == kept.nbytes


def test_the_limit_holds_and_zero_turns_it_off():
    configure_cache(limit=3 * MIB)
    del [result() for _ in range(5)][:]
    result(4)
    assert cache_info().bytes == 3 * MIB
    configure_cache(limit=0)
    result()
    assert cache_info().bytes == 0
    with pytest.raises(ValueError, match="configure_cache: limit must be .*, but is -1"):
        configure_cache(limit=-1)
    code = "import lanewise; print(lanewise.cache_info().limit)"
    assert run_python("-c", code, LANEWISE_CACHE_MIB="2").stdout == f"{2 * MIB}\n"


def test_leaving_enabled_gives_the_memory_back():
    x = torch.ones(MIB)
    with lanewise.enabled():
        with lanewise.enabled():
            y = x * 2 + 1
        assert cache_info().bytes == 4 * MIB
    del y
    assert cache_info().bytes == 0


def test_other_ops_are_served_on_request():
    x, layer = torch.ones(4, 16, 64, 64), torch.nn.Conv2d(16, 16, 3).requires_grad_(False)
    expected = layer(x)
    x.tan()
    assert cache_info().bytes == 0
    configure_cache(all_ops=True)
    kept = x.tan()
    x.tan()
    assert cache_info().bytes == MIB
    assert torch.equal(layer(x), expected)
    configure_cache(all_ops=False)
    del kept, expected
    assert cache_info().bytes >= 2 * MIB


def test_storages_still_resize_and_share():
    grown, shared, lazy = result().resize_(MIB), result().share_memory_(), result()._lazy_clone()
    lazy += 1
    assert (grown[: MIB // 4].unique().item(), shared.unique().item()) == (2, 2)
    assert shared.is_shared() and lazy.unique().item() == 3
    for twin in copy.deepcopy(result()), pickle.loads(pickle.dumps(result())), result().numpy():
        result().zero_()
        assert twin.min() == 2


def fill_and_check(value):
    results = (lanewise.mul(torch.ones(1).expand(2**16 + i), value) for i in range(200))
    return all(x.min() == x.max() == value for x in results)


@pytest.mark.filterwarnings("ignore:.*multi-threaded")
def test_threads_and_fork():
    torch.set_num_threads(1)
    with ThreadPoolExecutor(3) as threads:
        running = threads.map(fill_and_check, range(12))
        with multiprocessing.get_context("fork").Pool(3) as processes:
            assert all(processes.map_async(fill_and_check, range(3)).get(60))
        assert all(running)
