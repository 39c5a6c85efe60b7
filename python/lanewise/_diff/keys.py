"""Gives each value in a file a key, and pairs the keys of two files."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import TypeAlias

from lanewise._diff.objects import Steps, dotted, parts_of, value_of

Load: TypeAlias = Callable[[], object]
Contents: TypeAlias = dict[Steps, Load]

# A few lists that hold each other can be walked in more ways than there is time for.
_MOST_REPEATS = 1_000_000


def flatten(top: object) -> Contents:
    """The values in nested containers and objects. An empty inner container is a value."""
    contents: Contents = {}
    depths: dict[int, int] = {}  # Of the containers around the current value.
    seen: dict[int, object] = {}  # Holding each one keeps its id from being used again.
    uses: Counter[Steps] = Counter()
    repeats = 0

    def walk(value: object, steps: Steps) -> None:
        nonlocal repeats
        if id(value) in depths:
            value = f"<the container {len(steps) - depths[id(value)]} up>"
        parts = parts_of(value)
        if parts is None or (steps and not parts):
            uses[steps] += 1
            if uses[steps] > 1:  # Two keys of a dict may be objects that look the same.
                steps = (*steps, f"<value {uses[steps]}>")
            contents[steps] = partial(value_of, value)
            return
        repeats += len(parts) if id(value) in seen else 0
        if repeats > _MOST_REPEATS:
            raise ValueError(f"its containers repeat more than {_MOST_REPEATS:,} values")
        seen[id(value)] = value
        depths[id(value)] = len(steps)
        for inner, part in parts:
            walk(part, (*steps, *inner))
        del depths[id(value)]

    walk(top, ())
    return contents


def pair(actual: Contents, expected: Contents) -> list[tuple[str, Load | None, Load | None]]:
    """Each key, with its value in either file.

    Steps are joined with dots, so that a nested file pairs with a flat one. Where that would give
    two values one key, they are paired by their steps, and written as `['a']['b']` and `['a.b']`.
    """
    if len(actual) == len(expected) == 1 and () in (*actual, *expected):
        (left, a), (right, b) = *actual.items(), *expected.items()
        return [(dotted(left or right), a, b)]
    counts = Counter(map(dotted, actual)) | Counter(map(dotted, expected))

    def keyed(contents: Contents) -> dict[str | Steps, Load]:
        return {
            steps if counts[dotted(steps)] > 1 else dotted(steps): load
            for steps, load in contents.items()
        }

    def written(key: str | Steps) -> str:
        return key if isinstance(key, str) else "".join(f"[{step!r}]" for step in key)

    lefts, rights = keyed(actual), keyed(expected)
    return [(written(key), lefts.get(key), rights.get(key)) for key in lefts | rights]
