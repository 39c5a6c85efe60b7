"""Reads a checkpoint that is split into shards, through its index in Hugging Face's form."""

import json
import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

from lanewise._diff.keys import Contents
from lanewise._diff.trouble import Trouble

SHARD_NUMBER = re.compile(r"-\d+(?=-of-\d+)")  # As in model-00001-of-00002.safetensors.


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, count in Counter(key for key, _ in pairs).most_common(1):
        if count > 1:
            raise Trouble(f"has the key {key!r} more than once")
    return dict(pairs)


def read_index(index: Path) -> dict[Path, list[str]]:
    """Each shard, with its keys."""
    try:
        document = json.loads(index.read_bytes(), object_pairs_hook=_unique)
    except ValueError as error:
        raise Trouble(f"is not valid JSON ({error})") from error
    weight_map = document.get("weight_map") if isinstance(document, dict) else None
    if not (weight_map and isinstance(weight_map, dict)):
        raise Trouble('is JSON, but no index: it needs a "weight_map" from keys to file names')
    shards: dict[Path, list[str]] = {}
    for key, name in weight_map.items():
        if not (isinstance(name, str) and name and "\0" not in name):
            raise Trouble(f"maps {key!r} to {name!r}, which is no file name")
        # Only the name is judged. In Hugging Face's cache every file is a link to another folder.
        spellings = PurePosixPath(name), PureWindowsPath(name)
        if any(each.anchor or ".." in each.parts for each in spellings):
            raise Trouble(f"maps {key!r} to {name!r}, which is outside its folder")
        shards.setdefault(index.parent / name, []).append(key)
    return shards


def open_shards(index: Path, open_shard: Callable[[Path], Contents]) -> Contents:
    """The index and the shards must agree, or some values would go unseen."""
    shards = read_index(index)
    contents: Contents = {}
    for shard, keys in shards.items():
        found = open_shard(shard)
        held = dict.fromkeys(steps[0] if steps else "" for steps in found)
        if lacking := [key for key in keys if key not in held]:
            raise Trouble(f"maps {_some(lacking)} to {shard.name}, which lacks it")
        if unlisted := sorted(held.keys() - keys, key=str):
            raise Trouble(f"does not map {_some(unlisted)} to {shard.name}, which holds it")
        contents |= found
    series = {SHARD_NUMBER.sub("-*", shard.name) for shard in shards}
    for path in sorted(index.parent.iterdir()):
        if path not in shards and SHARD_NUMBER.sub("-*", path.name) in series - {path.name}:
            raise Trouble(f"maps no key to the shard {path.name}")
    return contents


def _some(keys: list[Any]) -> str:
    return repr(keys[0]) + (f" (and {len(keys) - 1:,} more)" if len(keys) > 1 else "")
