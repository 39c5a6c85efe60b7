"""Finds the one file in a folder that holds a model's weights, or their index."""

import re
from pathlib import Path

from lanewise._diff.shards import SHARD_NUMBER, read_index
from lanewise._diff.trouble import Trouble, blaming

_FORMAT = r"\.(safetensors|bin|pt|pth|ckpt|npz|npy)"
_VARIANT = r"(\.[^.]+)?"  # Such as .fp16.
_WEIGHTS = re.compile(rf"[^.].*{_FORMAT}", re.IGNORECASE)
_INDEX = re.compile(rf"[^.].*{_FORMAT}{_VARIANT}\.index{_VARIANT}\.json", re.IGNORECASE)
# What transformers, diffusers and peft call a model, and what a Trainer saves beside it.
_MODEL = re.compile(r"(pytorch_|diffusion_pytorch_|adapter_)?model\.")
_TRAINING = re.compile(r"(training_args|optimizer|scheduler|scaler|rng_state)(_\d+)?\.")


def file_for(name: str) -> str:
    """The name itself, unless it is a folder's."""
    folder = Path(name)
    with blaming(name):
        if not folder.is_dir():
            return name
        found = _candidates(folder)
        if len(found) == 1:
            return str(found[0])
        if found:
            raise Trouble(f"holds several checkpoints; name one of {_listed(found, folder)}")
        if shards := sorted(folder.glob("*-[0-9]*-of-[0-9]*")):
            raise Trouble(f"holds shards such as {shards[0].name}, but no index of them")
        if inner := sorted({path.parent for path in folder.glob("*/*") if _MODEL.match(path.name)}):
            raise Trouble(f"holds no weights itself; name one of {_listed(inner, folder)}")
        raise Trouble("is a directory with no weights file and no index")


def _candidates(folder: Path) -> list[Path]:
    paths = [path for path in sorted(folder.iterdir()) if not path.is_dir()]
    indexes = [path for path in paths if _INDEX.fullmatch(path.name)]
    shards = {path for path in paths if SHARD_NUMBER.search(path.name)}
    lacks_index = bool(shards) and not indexes
    for index in indexes:
        with blaming(index.name):
            if not index.is_file():
                raise Trouble("is not a regular file")
            shards.update(read_index(index))
    files = [path for path in paths if _WEIGHTS.fullmatch(path.name) and path not in shards]
    found = indexes + [path for path in files if not _TRAINING.match(path.name)]
    return [path for path in found if _MODEL.match(path.name)] or ([] if lacks_index else found)


def _listed(paths: list[Path], folder: Path) -> str:
    names = ", ".join(str(path.relative_to(folder)) for path in paths[:8])
    return names + (f" and {len(paths) - 8:,} more" if len(paths) > 8 else "")
