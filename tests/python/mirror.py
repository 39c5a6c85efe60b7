"""Runs an op on the GPU for a test that holds CPU tensors, so that one suite serves both.

The tensors go there with their strides, offsets, alignment and shared storages, and what the op
writes comes back. Only memory is copied, so no result depends on one of ATen's GPU kernels.
"""

import torch


def _tensor_over(storage, like):
    empty = torch.empty(0, dtype=like.dtype, device=storage.device)
    return empty.set_(storage, like.storage_offset(), like.shape, like.stride())


class _Transfer:
    def __init__(self):
        self.tensors = {}
        self.storages = {}

    def send(self, x):
        if isinstance(x, list):
            return list(map(self.send, x))
        if not torch.is_tensor(x) or x.layout != torch.strided or x.is_quantized or x.is_nested:
            return x
        if id(x) not in self.tensors:
            storage = self._send_storage(x.untyped_storage())
            size = storage.nbytes()
            twin = _tensor_over(storage, x).requires_grad_(x.requires_grad)
            if storage.nbytes() != size:  # set_ has grown a storage that the test made too small.
                storage.resize_(size)
            self.tensors[id(x)] = torch._neg_view(twin) if x.is_neg() else twin
        return self.tensors[id(x)]

    def _send_storage(self, storage):
        if storage._cdata not in self.storages:
            shift = storage.data_ptr() % 16
            twin = torch.UntypedStorage(shift + storage.nbytes(), device="cuda")
            self.storages[storage._cdata] = (twin[shift:] if shift else twin).copy_(storage)
        return self.storages[storage._cdata]

    def write_back(self, out, version):
        twin = self.tensors[id(out)]
        storage, written = out.untyped_storage(), twin.untyped_storage()
        if storage.nbytes() != written.nbytes():
            storage.resize_(written.nbytes())
        storage.copy_(written)
        if twin._version > version:
            out.set_(storage, twin.storage_offset(), twin.shape, twin.stride())


class OnGpu:
    """Stands for torch.ops.lanewise, or one of its ops or overloads."""

    def __init__(self, target):
        self._target = target

    def __getattr__(self, name):
        return OnGpu(getattr(self._target, name))

    def __repr__(self):
        return str(self._target)

    def __call__(self, *arguments, out=None, **options):
        transfer = _Transfer()
        in_place = str(self._target).split(".")[1].endswith("_")
        target = arguments[0] if in_place else out
        arguments = list(map(transfer.send, arguments))
        options = {name: transfer.send(value) for name, value in options.items()}
        if target is None:
            result = self._target(*arguments, **options)
            assert result.is_cuda
            return _tensor_over(result.untyped_storage().cpu(), result)
        twin = transfer.send(target)
        version = twin._version
        try:
            assert (
                self._target(*arguments, **options, **({} if in_place else {"out": twin})) is twin
            )
        finally:
            transfer.write_back(target, version)
        return target
