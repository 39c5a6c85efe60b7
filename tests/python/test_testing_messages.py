"""What a user of `lanewise.testing` sees: messages, tracebacks and memory."""

import gc
import math
import pickle
import re
import sys
import unittest
import weakref
from pathlib import Path

import pytest
import torch

import lanewise
from lanewise.testing import assert_almost_equal, assert_close, assert_equal, assert_within_range
from support import DEVICE, run_python


def error_of(function, *arguments, **options):
    with pytest.raises(AssertionError) as caught:
        function(*arguments, **options)
    assert caught.type is AssertionError
    return caught.value


def test_the_message_is_the_place_and_the_report():
    expected = torch.arange(48.0).reshape(6, 8)
    actual = expected.clone()
    actual[:, 7] += 0.5
    actual, expected = actual.to(DEVICE), expected.to(DEVICE)
    report = lanewise.compare(actual, expected, lanewise.Tolerance(rtol=1.3e-6, atol=1e-5))
    error = error_of(assert_close, {"layer": [actual]}, {"layer": [expected]})
    assert str(error) == f"Tensors are not close at ['layer'][0]:\n{report}"
    assert report.pattern in str(error)
    assert error.report == report == pickle.loads(pickle.dumps(error)).report
    assert str(error_of(assert_close, actual, expected)) == f"Tensors are not close:\n{report}"
    assert str(error_of(assert_equal, actual, expected)).startswith("Tensors are not equal:\n")


def test_later_failures_are_named_in_the_order_of_expected():
    keys = ["z", 1, "two\nlines", (3,), None, "y", "x", "w"]
    error = error_of(assert_close, dict.fromkeys(keys[::-1], 1), dict.fromkeys(keys, 2))
    first, *_, last = str(error).splitlines()
    assert first == "Numbers are not equal at ['z']:"
    assert last == r"Also failed: [1], ['two\nlines'], [(3,)], [None], ['y'] and 2 more"


@pytest.mark.parametrize(
    "actual, expected, text",
    [
        ([[1]], [[1, 2]], "Lengths differ at [0]: actual 1, expected 2"),
        ({"a": 1, 3: 1}, {"b": 1}, "Keys differ: actual lacks 'b'; expected lacks 'a', 3"),
        (torch.ones(2), torch.ones(1, 2), "Shapes differ: actual [2], expected [1, 2]"),
        (1, 1.0, "Types differ: actual int, expected float"),
        ([None], [1], "Values differ at [0]: actual None, expected 1"),
    ],
)
def test_a_difference_in_structure_takes_one_line(actual, expected, text):
    error = error_of(assert_close, actual, expected)
    assert (str(error), error.report) == (text, None)


def test_the_headline_says_which_part_was_compared():
    x = torch.eye(3)
    for a, b, headline in [
        (x.to_sparse(), (2 * x).to_sparse(), "Sparse values are not close:"),
        (x.to_sparse_csr(), x.flip(0).to_sparse_csr(), "Sparse col_indices are not equal:"),
        (*(y.to(torch.float8_e5m2fnuz) for y in (x, -x)), "(float8_e5m2fnuz as float32):"),
    ]:
        assert str(error_of(assert_close, a, b)).splitlines()[0].endswith(headline)


@pytest.mark.parametrize(
    "function, rest",
    [
        (assert_close, []),
        (assert_equal, []),
        (assert_almost_equal, [3]),
        (assert_within_range, [2]),
    ],
)
def test_msg_replaces_or_rewrites_the_message(function, rest):
    arguments = [torch.zeros(2).to(DEVICE), torch.ones(2).to(DEVICE), *rest]
    usual = error_of(function, *arguments)
    for msg, text in ("mine", "mine"), ("", ""), ("<{}>".format, f"<{usual}>"):
        error = error_of(function, *arguments, msg=msg)
        assert (str(error), error.report) == (text, usual.report)


def test_within_range_says_how_many_where_and_the_worst():
    x = torch.full((6, 8), 0.5)
    x[2] = torch.tensor([1.5, math.nan, 1.5, -0.1, 1.5, 2.25, 1.5, 1.5])
    pattern = lanewise.compare(x, torch.tensor(0.5)).pattern
    assert str(error_of(assert_within_range, {"p": x.to(DEVICE)}, 0, 1)).splitlines() == [
        "Values are outside [0, 1] at ['p']:",
        "8 of 48 outside in float32 [6, 8]",
        f"  pattern {pattern}",
        "  below   1, the worst at [2, 3] -0.1 < 0",
        "  above   6, the worst at [2, 5] 2.25 > 1",
        "  NaN     1",
        "  first   [2, 0] 1.5, [2, 1] nan, [2, 2] 1.5, [2, 3] -0.1, [2, 4] 1.5",
    ]
    for values, high, worst in [
        ([5, math.inf, 9], 1, "[1] inf > 1"),
        ([2**62 + 1, 2**62 + 2], 2**62, f"[1] {2**62 + 2} > {2**62}"),
        ([9, 5], [8, 1], "[1] 5 > 1"),
    ]:
        assert worst in str(error_of(assert_within_range, torch.tensor(values).to(DEVICE), 0, high))
    assert str(error_of(assert_within_range, torch.tensor(3), 0, 1)).endswith("[0, 1]: 3")


FAILING = [
    lambda: assert_close(torch.ones(2), torch.zeros(2)),
    lambda: assert_close({"a": [1]}, {"a": []}),
    lambda: assert_equal([1], [2]),
    lambda: assert_almost_equal(1, 2),
    lambda: assert_within_range([3], 0, 1),
]
MISUSED = [
    lambda: assert_close(["a"], ["a"]),
    lambda: assert_close(1, 1, rtol=1),
    lambda: assert_within_range([3], 1, 0),
]


@pytest.mark.cpu_only
def test_pytest_shows_none_of_our_frames(tmp_path):
    (tmp_path / "test_user.py").write_text(
        f"import pytest\nfrom {Path(__file__).stem} import FAILING, MISUSED\n"
        "@pytest.mark.parametrize('call', FAILING + MISUSED)\n"
        "def test(call): call()\n"
    )
    options = ["--tb=short", "-o", f"pythonpath='{Path(__file__).parent}'"]
    done = run_python("-m", "pytest", *options, cwd=tmp_path, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    assert f"{len(FAILING + MISUSED)} failed" in done.stdout, done.stdout
    files = re.findall(r"(\w+\.py):\d+: in", done.stdout)
    assert set(files) == {"test_user.py", Path(__file__).name}


@pytest.mark.parametrize("call", FAILING)
def test_unittest_shows_none_of_our_frames(call):
    result = unittest.TestResult()
    unittest.FunctionTestCase(call).run(result)
    [(_, traceback)] = result.failures
    assert re.findall(r'File "(.*)"', traceback) == [__file__]


def test_a_caught_failure_frees_its_tensors_without_the_collector():
    x = torch.ones(2)
    storage = weakref.ref(x.untyped_storage())
    gc.disable()
    try:
        for wrap in (lambda y: y), (lambda y: [y]):
            unittest.TestCase().assertRaises(AssertionError, assert_close, wrap(x), wrap(x + 1))
        del x
        assert storage() is None
    finally:
        gc.enable()


MEMORY = """
import contextlib, re, torch
from lanewise.testing import *

def peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])

def check(a, same, other):
    assert_close(a, same)
    assert_close({"a": a.numpy().T}, {"a": same.numpy().T})
    assert_almost_equal(a, same)
    assert_equal(a, 1)
    assert_within_range(a.T, 0, 1)
    with contextlib.suppress(AssertionError):
        assert_close(a, other)

tensors = [torch.full((2048, 2048), value) for value in (1.0, 1.0, 2.0)]
check(*(x[:256] for x in tensors))  # Loads the code and starts the threads.
before = peak()
check(*tensors)
print(peak() - before)
"""


@pytest.mark.cpu_only
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_large_tensors_take_under_1_mib():
    done = run_python("-c", MEMORY)
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) < 1024


@pytest.mark.cuda
def test_large_cuda_tensors_take_under_1_mib():
    a, b = (torch.full((1024, 1024), value).cuda() for value in (1.0, 2.0))
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    assert_close(a, a)
    assert_within_range(a, 0, 1)
    assert error_of(assert_close, a, b).report.mismatches == a.numel()
    assert torch.cuda.max_memory_allocated() - before < 2**20
