"""No check passes because it did not run, and a package names the torch that it needs."""

import os
import shutil
import tarfile
from importlib.metadata import requires, version
from pathlib import Path

import pytest

from support import run_python

pytestmark = pytest.mark.cpu_only

HERE = Path(__file__).parent
ROOT = HERE.parents[1]


def test_cuda_without_a_device_fails():
    done = run_python(
        "-m", "pytest", HERE / "test_cases.py", LANEWISE_TEST_DEVICE="cuda", CUDA_VISIBLE_DEVICES=""
    )
    assert done.returncode == pytest.ExitCode.USAGE_ERROR
    assert "LANEWISE_TEST_DEVICE is cuda, but" in done.stderr


@pytest.mark.parametrize(("ci", "outcome"), [("true", "1 failed, 1 error"), ("", "2 skipped")])
def test_in_ci_a_missing_package_fails(ci, outcome, tmp_path):
    skip = "import pytest; pytest.importorskip('no_such_package')"
    (tmp_path / "test_module.py").write_text(skip)
    (tmp_path / "test_function.py").write_text(f"def test_it(): {skip}")
    path = os.pathsep.join([str(HERE), os.environ.get("PYTHONPATH", "")])
    arguments = "-m", "pytest", "-p", "conftest", "--continue-on-collection-errors"
    settings = {"CI": ci, "PYTHONPATH": path, "LANEWISE_EXECUTORCH": "OFF"}  # It excuses no other.
    assert outcome in run_python(*arguments, cwd=tmp_path, **settings).stdout


def test_the_vectorization_check_refuses_an_instruction_set_that_it_does_not_know(tmp_path):
    (tmp_path / "CMakeFiles" / "lanewise_core_isa_sve.dir").mkdir(parents=True)
    done = run_python(ROOT / "tests/targets/check_compiled_code.py", "objdump", "nm", tmp_path)
    assert done.returncode == 1
    assert "sve is an instruction set that this check does not know" in done.stdout


def test_the_generated_files_are_current():
    done = run_python(ROOT / "scripts/generate.py", "--check")
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_build_requires_its_own_torch():
    assert f"torch=={version('torch')}" in requires("lanewise")


def test_a_source_package_takes_any_torch(tmp_path):
    for name in "setup.py", "pyproject.toml", "README.md":
        shutil.copy(ROOT / name, tmp_path)
    shutil.copytree(ROOT / "python", tmp_path / "python", ignore=shutil.ignore_patterns("*.so"))
    code = "from setuptools import build_meta; build_meta.build_sdist('.')"
    done = run_python("-c", code, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    with tarfile.open(next(tmp_path.glob("*.tar.gz"))) as archive:
        about = archive.extractfile(f"lanewise-{version('lanewise')}/PKG-INFO").read().decode()
    assert "Requires-Dist: torch>=2.11\n" in about
    assert "Dynamic: requires-dist\n" in about
