"""Opens a file. Its content tells the format, not its name."""

import math
import pickle
import re
import stat
import zipfile
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
import torch

from lanewise._diff.keys import Contents, Load, flatten
from lanewise._diff.objects import dotted
from lanewise._diff.shards import open_shards
from lanewise._diff.torch_save import load_legacy, load_zip
from lanewise._diff.trouble import Trouble, blaming

_LEGACY_MAGIC = torch.serialization.MAGIC_NUMBER.to_bytes(10, "little")
_UNKNOWN = "not a safetensors, torch.save, .npy or .npz file"
_JSON = re.compile(rb"[\s\0\xbb\xbf\xef\xfe\xff]*\{")  # Perhaps after a byte order mark.
_LARGE = 2**16  # Elements that are worth a mapping of their own.


def open_file(name: str, stack: ExitStack, *, is_shard: bool = False) -> Contents:
    """Its values, each read when it is called for. The file stays open as long as the stack."""
    with blaming(name):
        path = Path(name)
        if not stat.S_ISREG(path.stat().st_mode):
            raise Trouble("is a directory" if path.is_dir() else "is not a regular file")
        with path.open("rb") as file:
            head = file.read(64)
        if head.startswith(np.lib.format.MAGIC_PREFIX):
            contents = flatten(_numpy(partial(np.load, path, mmap_mode="r", allow_pickle=False)))
        elif head[4:9] == b"\0\0\0\0{":
            contents = _safetensors(name, stack)
        elif head.startswith(b"PK"):
            contents = _archive(name, stack)
        elif head.startswith(pickle.PROTO):
            if _LEGACY_MAGIC not in head:
                raise Trouble("is a plain pickle, or damaged; only torch.save's pickles are read")
            contents = flatten(load_legacy(path))
        elif head.startswith(b"version https://git-lfs"):
            raise Trouble("is a Git LFS pointer; fetch the file itself with: git lfs pull")
        elif head and not is_shard and (_JSON.match(head) or path.suffix == ".json"):
            return open_shards(path, lambda shard: open_file(str(shard), stack, is_shard=True))
        else:
            raise Trouble(f"is {_UNKNOWN}" if head else "is empty")
    return {
        steps: partial(_read, f"{name}: {dotted(steps)}" if steps else name, load)
        for steps, load in contents.items()
    }


def _read(place: str, load: Load) -> object:
    with blaming(place):
        return load()


def _safetensors(name: str, stack: ExitStack) -> Contents:
    try:
        from safetensors import safe_open
    except ImportError as error:
        raise Trouble("reading it needs safetensors: pip install safetensors") from error
    file = stack.enter_context(safe_open(name, framework="pt"))

    def read(key: str) -> object:
        # Pages stay resident until their mapping ends, and this one ends with the tensor.
        is_large = math.prod(file.get_slice(key).get_shape()) >= _LARGE
        return (safe_open(name, framework="pt") if is_large else file).get_tensor(key)

    return {(key,): partial(read, key) for key in file.keys()}  # noqa: SIM118


def _archive(name: str, stack: ExitStack) -> Contents:
    try:
        with zipfile.ZipFile(name) as archive:
            members = archive.infolist()
    except zipfile.BadZipFile as error:
        raise Trouble("damaged or truncated (its zip directory is unreadable)") from error
    if all(member.filename.endswith(".npy") for member in members):
        file = stack.enter_context(np.load(name, allow_pickle=False))
        contents: Contents = {
            (key,): partial(_numpy, partial(file.__getitem__, f"{key}.npy")) for key in file.files
        }
        # "arr_0" is what numpy.savez calls an array that was given no name.
        return {(): contents["arr_0",]} if file.files == ["arr_0"] else contents
    records = {member.filename.partition("/")[2]: member for member in members}
    if "constants.pkl" in records:
        raise Trouble("is a TorchScript archive, which holds code; save its state_dict() instead")
    if "data.pkl" not in records:
        raise Trouble(f"is a zip archive, but {_UNKNOWN}")
    return flatten(load_zip(Path(name), records))


def _numpy(load: Callable[[], object]) -> object:
    try:
        return load()
    except ValueError as error:
        if re.search("Object arrays|Python objects", str(error)):
            raise Trouble(
                "holds pickled Python objects, and loading them could run code"
            ) from error
        raise
