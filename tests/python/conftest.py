import os

import pytest
import torch
from hypothesis import HealthCheck, settings

from lanewise import _library
from support import DEVICE

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=300,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def reason_for_no_gpu():
    if not _library.HAS_CUDA:
        return f"Lanewise's CUDA kernels: {_library.BUILD['cuda']}"
    return None if torch.cuda.is_available() else "there is no GPU, and no mock runtime"


def pytest_configure():
    if DEVICE == "cuda" and (reason := reason_for_no_gpu()):
        raise pytest.UsageError(f"LANEWISE_TEST_DEVICE is cuda, but {reason}")


def reason_to_skip(item):
    marks = {mark.name for mark in item.iter_markers()}
    if "cuda" not in marks:
        if DEVICE == "cpu":
            return None
        if "cpu_only" in marks:
            return "only for the CPU"
    if reason := reason_for_no_gpu():
        return reason
    is_mock = torch.cuda.get_device_name() == "mock"
    if is_mock and "real_gpu" in marks:
        return "needs a real GPU, and not the mock runtime"
    if not is_mock and "mock_gpu" in marks:
        return "needs the mock runtime"
    return None


def gpu_is_lost():
    """After a kernel's fault, every CUDA call in the process fails."""
    try:
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
    except RuntimeError:
        return True
    return False


def pytest_runtest_setup(item):
    if reason := reason_to_skip(item):
        pytest.skip(reason)
    if "PYTEST_XDIST_WORKER" in os.environ and gpu_is_lost():
        os._exit(1)  # xdist counts this test as failed too, and starts a new worker for the rest.


def fail_for_a_missing_package(report):
    reason = str(report.longrepr) if report.skipped else ""
    is_turned_off = os.environ.get("LANEWISE_EXECUTORCH") == "OFF" and "'executorch'" in reason
    if os.environ.get("CI") and "could not import" in reason and not is_turned_off:
        report.outcome = "failed"
        report.longrepr = f"CI may not skip for a missing package. {report.longrepr[2]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_for_a_missing_package((yield))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return fail_for_a_missing_package((yield))


@pytest.fixture(autouse=True)
def restore_torch_settings():
    torch.default_generator.manual_seed(0)
    threads, dtype = torch.get_num_threads(), torch.get_default_dtype()
    yield
    torch.set_num_threads(threads)
    torch.set_default_dtype(dtype)
