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


def reason_to_skip(item):
    marks = {mark.name: mark for mark in item.iter_markers()}
    on_cuda = DEVICE == "cuda"
    if on_cuda and "cpu_only" in marks:
        return "only for the CPU"
    if not (on_cuda or "cuda" in marks):
        return None
    if not _library.HAS_CUDA:
        return f"Lanewise's CUDA kernels: {_library.BUILD['cuda']}"
    if not torch.cuda.is_available():
        return "there is no GPU"
    is_mock = torch.cuda.get_device_name() == "mock"
    if is_mock and "real_gpu" in marks:
        return "needs a real GPU, and not the mock runtime"
    if not is_mock and "mock_gpu" in marks:
        return "needs the mock runtime"
    return None


def pytest_runtest_setup(item):
    if reason := reason_to_skip(item):
        pytest.skip(reason)


@pytest.fixture(autouse=True)
def restore_torch_settings():
    torch.default_generator.manual_seed(0)
    threads, dtype = torch.get_num_threads(), torch.get_default_dtype()
    yield
    torch.set_num_threads(threads)
    torch.set_default_dtype(dtype)
