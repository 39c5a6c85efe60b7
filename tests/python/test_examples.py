"""Whole programs: the LibTorch and GoogleTest examples, and real models under `enabled()`."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import lanewise
from support import needs_torchscript, run_python

pytestmark = pytest.mark.cpu_only

ROOT = Path(__file__).parents[2]


def output_of(*command):
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@needs_torchscript
def test_a_cpp_program_finds_the_package_and_runs_a_scripted_model(tmp_path):
    example, model = ROOT / "examples" / "libtorch", tmp_path / "model.pt"
    assert run_python(example / "save_model.py", model).returncode == 0
    output_of(
        "cmake", "-S", example, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={lanewise.cmake_prefix_path}"
    )
    output_of("cmake", "--build", tmp_path)
    program = tmp_path / "run_model"
    assert list(map(float, output_of(program, model).split())) == [
        -1.5,
        0.1875,
        1.5,
        -0.9375,
        -0.8125,
        -0.625,
    ]
    assert not re.search(r"lib(torch_)?python", output_of("ldd", program))


def test_the_gtest_matcher_for_tensors_passes_or_shows_the_report(tmp_path):
    prefix = f"-DCMAKE_PREFIX_PATH={lanewise.cmake_prefix_path}"
    output_of("cmake", "-S", ROOT / "examples" / "gtest", "-B", tmp_path, prefix)
    output_of("cmake", "--build", tmp_path)
    said = subprocess.run(tmp_path / "softmax_test", capture_output=True, text=True).stdout
    assert "[       OK ] Softmax.IsCloseInHalfPrecision" in said
    assert "Expected: is close to float32 [8, 50] on cpu\n  Actual: float16 [8, 50] on cpu" in said
    assert "exactly the last 2 columns: [:, 48:50]" in said


def test_real_models_give_the_same_tokens_and_classes():
    pytest.importorskip("transformers")
    pytest.importorskip("timm")
    report = output_of(sys.executable, ROOT / "benchmarks" / "models.py", "--rounds", "0")
    taken = re.findall(r"the same answer; (\d+) calls taken", report)
    assert len(taken) == 2
    assert min(map(int, taken)) > 10
