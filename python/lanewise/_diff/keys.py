"""Gives each value in a file a key, and pairs the keys of two files."""

from collections import Counter
from collections.abc import Callable, Hashable
from typing import TypeAlias

from torch import Tensor

Steps: TypeAlias = tuple[Hashable, ...]  # From the top of a file down to one value.
Load: TypeAlias = Callable[[], object]
Contents: TypeAlias = dict[Steps, Load]

# A few lists that hold each other can be walked in more ways than there is time for.
_MOST_REPEATS = 1_000_000


def flatten(top: object) -> Contents:
    """The values in nested dicts, lists and tuples. An empty inner container is a value."""
    contents: Contents = {}
    depths: dict[int, int] = {}  # Of the containers around the current value.
    seen: set[int] = set()
    repeats = 0

    def walk(value: object, steps: Steps) -> None:
        nonlocal repeats
        if id(value) in depths:
            value = f"<the container {len(steps) - depths[id(value)]} up>"
        if not isinstance(value, dict | list | tuple) or (steps and not value):
            contents[steps] = lambda: list(value) if isinstance(value, tuple) else value
            return
        repeats += len(value) if id(value) in seen else 0
        if repeats > _MOST_REPEATS:
            raise ValueError(f"its containers repeat more than {_MOST_REPEATS:,} values")
        seen.add(id(value))
        depths[id(value)] = len(steps)
        items = value.items() if isinstance(value, dict) else enumerate(value)
        for index, (step, inner) in enumerate(items):
            # An optimizer's own `state` has Parameters for keys.
            walk(inner, (*steps, f"<tensor {index}>" if isinstance(step, Tensor) else step))
        del depths[id(value)]

    walk(top, ())
    return contents


def _dotted(steps: Steps) -> str:
    return ".".join(map(str, steps))


def pair(actual: Contents, expected: Contents) -> list[tuple[str, Load | None, Load | None]]:
    """Each key, with its value in either file.

    Steps are joined with dots, so that a nested file pairs with a flat one. Where that would give
    two values one key, they are paired by their steps, and written as `['a']['b']` and `['a.b']`.
    """
    if len(actual) == len(expected) == 1 and () in (*actual, *expected):
        (left, a), (right, b) = *actual.items(), *expected.items()
        return [(_dotted(left or right), a, b)]
    counts = Counter(map(_dotted, actual)) | Counter(map(_dotted, expected))

    def keyed(contents: Contents) -> dict[str | Steps, Load]:
        return {
            steps if counts[_dotted(steps)] > 1 else _dotted(steps): load
            for steps, load in contents.items()
        }

    def written(key: str | Steps) -> str:
        return key if isinstance(key, str) else "".join(f"[{step!r}]" for step in key)

    lefts, rights = keyed(actual), keyed(expected)
    return [(written(key), lefts.get(key), rights.get(key)) for key in lefts | rights]
