"""What needs a fresh process: importing, CPU paths, threads, memory and the command lines."""

import json
import re
import shutil
from pathlib import Path

import pytest

import lanewise
from lanewise import _library
from support import run_python

pytestmark = pytest.mark.cpu_only


def output_of(code, **environment):
    done = run_python("-c", f"import os, sys, torch, lanewise\n{code}", **environment)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.mark.parametrize("path", [p for p in _library.CPU_PATHS if p != _library.CPU_PATH])
def test_the_suite_passes_on_each_other_cpu_path(path):
    assert output_of("print(lanewise._library.CPU_PATH)", LANEWISE_CPU=path) == path
    # Some of the other modules take long to import.
    modules = Path(__file__).parent.glob("test_*.py")
    marked = sorted(each for each in modules if re.search(r"mark\.every_path", each.read_text()))
    done = run_python("-m", "pytest", "-qx", "-m", "every_path", *marked, LANEWISE_CPU=path)
    assert done.returncode == 0, done.stdout


def test_an_unknown_cpu_path_is_an_import_error():
    error = run_python("-c", "import lanewise", LANEWISE_CPU="sse9").stderr
    assert "ImportError: LANEWISE_CPU is 'sse9'" in error
    assert "baseline" in error


def test_another_torch_is_an_import_error_that_says_how_to_rebuild(tmp_path):
    package = shutil.copytree(Path(lanewise.__file__).parent, tmp_path / "lanewise")
    (package / "_build.json").write_text(json.dumps(_library.BUILD | {"torch": "2.0.1"}))
    error = run_python("-c", "import lanewise", cwd=tmp_path).stderr
    assert "ImportError: lanewise was built against torch 2.0.1" in error
    assert "pip install --force-reinstall" in error


@pytest.mark.parametrize(
    "order", ["lanewise, torch.distributed.tensor", "torch.distributed.tensor, lanewise"]
)
def test_dynamo_and_dtensor_may_be_imported_before_or_after(order):
    code = f"""
import sys, torch, {order}
assert "lanewise._sharding" in sys.modules
print(torch.compile(lambda x: lanewise.add(x, 1), fullgraph=True, backend="eager")(torch.ones(())))
"""
    done = run_python("-c", code)
    assert done.stdout == "tensor(2.)\n", done.stderr


def test_importing_leaves_the_slow_parts_of_torch_alone():
    assert (
        output_of("print({'torch._dynamo', 'torch.distributed.tensor'} & {*sys.modules})")
        == "set()"
    )


def test_work_runs_on_as_many_threads_as_torch_is_given():
    code = """
import numpy as np
x = torch.from_numpy(np.ones(10**6))
for threads in (1, 3):
    torch.set_num_threads(threads)
    before = len(os.listdir("/proc/self/task"))
    torch.ops.lanewise.add(x, x)
    print(len(os.listdir("/proc/self/task")) - before)
"""
    assert output_of(code).split() == ["0", "2"]


def test_the_gil_is_released():
    # Python never takes the GIL away here, so this thread can only see the other one busy if the
    # call itself lets go.
    code = """
import threading
sys.setswitchinterval(1000)
x = torch.ones(2**16, 1).expand(-1, 2**16)
state = []
def work():
    state.append("busy")
    torch.ops.lanewise.allclose(x, x.T)
    state.append("done")
threading.Thread(target=work).start()
print(state[-1])
"""
    assert output_of(code) == "busy"


def test_no_operand_is_copied_at_full_size():
    code = """
import re
def peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
ops = torch.ops.lanewise
def work(n):
    a, b = torch.ones(n, n, dtype=torch.int32), torch.ones(n, n, dtype=torch.int16).T
    out = torch.ones(n, 2 * n, dtype=torch.float64)[:, ::2]
    before = peak()
    ops.floor_divide(a, b, out=out), ops.add(b, a[0], out=out)
    ops.allclose(a, b), ops.equal(out, b)
    return peak() - before
work(500)
print(work(4000))
"""
    assert int(output_of(code)) < 512  # KiB; the smallest operand has 31,250.


def test_the_self_check(tmp_path):
    done = run_python("-m", "lanewise", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert _library.CPU_PATH in done.stdout
    assert done.stdout.count("same as ATen") == 6


def test_the_benchmark_writes_json_and_a_chart(tmp_path):
    arguments = ["--filter", "int32 // scalar", "--filter", "small", "--threads", 2]
    done = run_python(
        "-m", "lanewise.bench", *arguments, "--json", "--chart", "c.png", cwd=tmp_path
    )
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    [result] = report["results"]
    assert result["right"]
    assert set(result["seconds"]) == {"lanewise", "aten", "numpy", "copy"}
    assert report["facts"]["threads"] == "2"
    assert (tmp_path / "c.png").read_bytes().startswith(b"\x89PNG")


def test_the_benchmark_refuses_a_filter_that_matches_nothing():
    done = run_python("-m", "lanewise.bench", "--filter", "no such case")
    assert (done.returncode, "no case matches" in done.stderr) == (2, True)


def test_with_no_gpu_the_cpu_ops_work_and_the_gpu_benchmark_says_why_it_cannot():
    code = "print(torch.ops.lanewise.add(torch.ones(1), 2).item(), torch.cuda.is_initialized())"
    assert output_of(code, CUDA_VISIBLE_DEVICES="") == "3.0 False"
    done = run_python("-m", "lanewise.bench", "--device", "cuda", CUDA_VISIBLE_DEVICES="")
    assert (done.returncode, "--device cuda, but" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    "damage",
    [
        "import torch.jit._builtins as m; del m._register_builtin",
        "import torch.distributed.tensor.experimental as m; del m.register_sharding",
    ],
)
def test_a_private_api_that_has_moved_costs_only_its_feature(damage):
    code = f"{damage}; import lanewise, torch; print(lanewise.add(torch.ones(()), 2).item())"
    done = run_python("-W", "error::UserWarning", "-c", code)
    assert (done.returncode, done.stdout) == (0, "3.0\n"), done.stderr
    assert "lanewise does not work with" in done.stderr


def test_a_failed_registration_does_not_fail_the_import_that_sets_it_off():
    code = "import sys, lanewise; sys.modules['lanewise._sharding'] = None; "
    done = run_python("-c", code + "import torch.distributed.tensor")
    assert done.returncode == 0, done.stderr
    assert "lanewise does not work with torch.distributed.tensor" in done.stderr


SMALL_STACKS = """
import threading, torch, lanewise
x = torch.rand(700, 700) + 1
mask, powers = x > 1.5, x.T.double() ** x
def work():
    assert lanewise.compare(lanewise.pow(x.T.double(), x), powers).mismatches == 0
    assert lanewise.allclose(torch.ops.lanewise.fused([x.T, x.double()], "1 float32; pow x0 x1; neg t0"), -powers)
    assert lanewise.equal(lanewise.masked_scatter(x, mask, x.T), scattered)
    assert lanewise.dist(x, x.T, 3) > 0
    print("done")
scattered = x.masked_scatter(mask, x.T)
threading.stack_size(64 * 1024)
threading.Thread(target=work).start()
"""  # noqa: E501


def test_threads_with_stacks_of_64_kib():
    done = run_python("-c", SMALL_STACKS, OMP_STACKSIZE="64K", OMP_NUM_THREADS="3")
    assert (done.returncode, done.stdout) == (0, "done\n"), done.stderr
