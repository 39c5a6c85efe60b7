"""The names that wrappers of a model add to its keys: removes them, and notices them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from lanewise._diff.entries import Entry
from lanewise._diff.keys import Contents
from lanewise._diff.objects import dotted
from lanewise._diff.trouble import Trouble

# Of DistributedDataParallel, torch.compile, FSDP and activation checkpointing.
_WRAPPERS = ("module.", "_orig_mod.", "_fsdp_wrapped_module.", "_checkpoint_wrapped_module.")


class Hint(NamedTuple):
    """Prefixes whose removal would pair these missing and extra keys."""

    prefixes: Sequence[str] = ()
    keys: frozenset[str] = frozenset()


def _without(key: str, prefixes: Iterable[str]) -> str:
    """A wrapper may be around any submodule, so a prefix goes wherever a name begins with it."""
    for prefix in prefixes:
        key = re.sub(rf"(?<![^.]){re.escape(prefix)}", "", key)
    return key


def _renamed(keys: Iterable[str], prefixes: Sequence[str]) -> list[str]:
    origins: dict[str, str] = {}
    names = []
    for key in keys:
        names.append(name := _without(key, prefixes))
        if name in origins and not name == key == origins[name]:
            raise Trouble(f"--strip-prefix makes both {origins[name]!r} and {key!r} into {name!r}")
        origins[name] = key
    return names


def strip(contents: Contents, prefixes: Sequence[str]) -> Contents:
    names = _renamed(map(dotted, contents), prefixes)
    return {
        steps if name == dotted(steps) else (name,): load
        for name, (steps, load) in zip(names, contents.items(), strict=True)
    }


def hint_for(entries: list[Entry]) -> Hint:
    extra, missing = ([e.key for e in entries if e.status == s] for s in ("extra", "missing"))
    for prefixes in [*_WRAPPERS, *_leading(extra, missing)], list(_WRAPPERS):
        paired = _paired(extra, missing, prefixes)
        for prefix in tuple(prefixes):
            fewer = [each for each in prefixes if each != prefix]
            if _paired(extra, missing, fewer) >= paired:
                prefixes = fewer
        try:
            for absent in "missing", "extra":
                _renamed((each.key for each in entries if each.status != absent), prefixes)
        except Trouble:
            continue
        return Hint(prefixes, _paired(extra, missing, prefixes))
    return Hint()


def _paired(extra: list[str], missing: list[str], prefixes: Sequence[str]) -> frozenset[str]:
    left, right = ({_without(key, prefixes): key for key in side} for side in (extra, missing))
    return frozenset(side[name] for name in left.keys() & right.keys() for side in (left, right))


def _leading(extra: list[str], missing: list[str]) -> list[str]:
    """A prefix such as `state_dict.`, if it is all that parts most of one file's lone keys."""
    left, right = ({_without(key, _WRAPPERS) for key in side} for side in (extra, missing))
    left, right = left - right, right - left
    votes = Counter(
        key[: dot.end()]
        for longer, shorter in ((left, right), (right, left))
        for key in sorted(longer)
        for dot in re.finditer(r"\.", key)
        if key[dot.end() :] in shorter
    )
    most = min(len(left), len(right))
    return [prefix for prefix, count in votes.most_common(1) if 2 * count > most]
