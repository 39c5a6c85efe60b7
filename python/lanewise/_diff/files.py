"""Opens a file through its format's own library. Its content tells the format, not its name."""

import pickle
import re
import stat
import textwrap
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import torch

from lanewise._diff.keys import Contents, flatten

_LEGACY_MAGIC = torch.serialization.MAGIC_NUMBER.to_bytes(10, "little")
_UNKNOWN = "not a safetensors, torch.save, .npy or .npz file"


class Trouble(Exception):
    """Why there is no verdict, in one line."""


def gist(error: BaseException) -> str:
    """Its first sentence."""
    return textwrap.shorten(re.split(r"\n|\. ", str(error))[0], 160) or type(error).__name__


@contextmanager
def _blaming(place: str) -> Iterator[None]:
    try:
        yield
    except Trouble as error:
        raise Trouble(f"{place}: {error}") from error
    except Exception as error:  # The libraries raise almost any type for a damaged file.
        reason = getattr(error, "strerror", None) or f"damaged or unreadable ({gist(error)})"
        raise Trouble(f"{place}: {reason}") from error


def open_file(name: str, stack: ExitStack) -> Contents:
    """Its values, each read when it is called for. The file stays open as long as the stack."""
    with _blaming(name):
        path = Path(name)
        if not stat.S_ISREG(path.stat().st_mode):
            raise Trouble("is a directory" if path.is_dir() else "is not a regular file")
        with path.open("rb") as file:
            head = file.read(64)
        if head.startswith(np.lib.format.MAGIC_PREFIX):
            return flatten(_numpy(partial(np.load, path, mmap_mode="r", allow_pickle=False)))
        if head[8:9] == b"{":
            return _safetensors(name, stack)
        if head.startswith(b"PK"):
            return _archive(name, stack)
        if head.startswith(pickle.PROTO):
            if _LEGACY_MAGIC not in head:
                raise Trouble("is a plain pickle, or damaged; only torch.save's pickles are read")
            return _torch(path, mmap=False)
        if head.startswith(b"version https://git-lfs"):
            raise Trouble("is a Git LFS pointer; fetch the file itself with: git lfs pull")
        raise Trouble(f"is {_UNKNOWN}" if head else "is empty")


def _lazily(name: str, keys: list[str], read: Callable[[str], object]) -> Contents:
    def load(key: str) -> object:
        with _blaming(f"{name}: {key}"):
            return read(key)

    return {(key,): partial(load, key) for key in keys}


def _safetensors(name: str, stack: ExitStack) -> Contents:
    try:
        from safetensors import safe_open
    except ImportError as error:
        raise Trouble("reading it needs safetensors: pip install safetensors") from error
    file = stack.enter_context(safe_open(name, framework="pt"))
    return _lazily(name, file.keys(), file.get_tensor)


def _archive(name: str, stack: ExitStack) -> Contents:
    try:
        with zipfile.ZipFile(name) as archive:
            members = archive.infolist()
    except zipfile.BadZipFile as error:
        raise Trouble("damaged or truncated (its zip directory is unreadable)") from error
    if all(member.filename.endswith(".npy") for member in members):
        file = stack.enter_context(np.load(name, allow_pickle=False))
        contents = _lazily(name, file.files, lambda key: _numpy(lambda: file[f"{key}.npy"]))
        # "arr_0" is what numpy.savez calls an array that was given no name.
        return {(): contents["arr_0",]} if file.files == ["arr_0"] else contents
    records = {member.filename.partition("/")[2] for member in members}
    if "constants.pkl" in records:
        raise Trouble("is a TorchScript archive, which holds code; save its state_dict() instead")
    if "data.pkl" not in records:
        raise Trouble(f"is a zip archive, but {_UNKNOWN}")
    # A mapping would show a compressed member's raw bytes, and torch.load gives any path that ends
    # in .safetensors to that library.
    is_stored = all(member.compress_type == zipfile.ZIP_STORED for member in members)
    return _torch(Path(name), mmap=is_stored and not name.endswith(".safetensors"))


def _numpy(load: Callable[[], object]) -> object:
    try:
        return load()
    except ValueError as error:
        if re.search("Object arrays|Python objects", str(error)):
            raise Trouble(
                "holds pickled Python objects, and loading them could run code"
            ) from error
        raise


def _torch(path: Path, *, mmap: bool) -> Contents:
    try:
        with path.open("rb") as file:
            saved = torch.load(path if mmap else file, "cpu", weights_only=True, mmap=mmap)
    except pickle.UnpicklingError as error:
        # torch's own message is a page long, and advises loading the file unsafely.
        if found := re.search(r"GLOBAL (\S+)", str(error)):
            raise Trouble(
                f"holds a pickled {found[1]}, and loading that could run code; "
                "save only tensors and plain values, such as a state_dict()"
            ) from error
        reason = gist(error.__context__ or error)
        raise Trouble(f"damaged, or more than weights_only=True can read ({reason})") from error
    return flatten(saved)
