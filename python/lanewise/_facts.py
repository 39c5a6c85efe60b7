"""What a bug report or a benchmark needs to say about this build and machine."""

import platform

import torch

import lanewise
from lanewise import _library


def facts() -> dict[str, str]:
    return {
        "lanewise": lanewise.__version__,
        "torch": _library.BUILD["torch"],
        "compiler": _library.BUILD["compiler"],
        "cuda kernels": _library.BUILD["cuda"],
        "executorch": _library.BUILD["executorch"] or "none when lanewise was built",
        "gpu": torch.cuda.get_device_name() if torch.cuda.is_available() else "none",
        "cpu": str(torch.cpu.get_capabilities().get("cpu_name") or platform.machine()),
        "cpu path": _library.CPU_PATH,
        "cpu paths here": ", ".join(_library.CPU_PATHS),
        "ATen's cpu path": torch.backends.cpu.get_cpu_capability().lower(),
        "threads": str(torch.get_num_threads()),
    }


def format_facts() -> str:
    return "\n".join(f"{name:<17}{value}" for name, value in facts().items())
