"""Walks two nested containers side by side."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeAlias

from lanewise.testing._convert import is_sequence
from lanewise.testing._failure import Failure, brief, listed, unlike

__tracebackhide__ = True

# Gives the failures of two things that are not containers of one kind.
Judge: TypeAlias = Callable[[Any, Any], Iterable[Failure | None]]


def object_failure(actual: object, expected: object) -> Failure:
    return unlike("Values", brief(actual), brief(expected))


def _dataclasses_are_equal(actual: object, expected: object) -> bool | None:
    """As in torch, their own `==` decides, unless the tensors in them keep it from an answer."""
    try:
        verdict: object = actual == expected
    except (RuntimeError, ValueError):
        return None
    return verdict if isinstance(verdict, bool) else None


def failures(
    actual: Any, expected: Any, judge: Judge, scalars: tuple[type, ...] = ()
) -> Iterator[Failure]:
    """Every item that fails, in the order of `expected`. `scalars` are not sequences."""
    items: Iterable[tuple[str, Any, Any]] = ()
    are_sequences = is_sequence(actual) and is_sequence(expected)
    if are_sequences and not (isinstance(actual, scalars) or isinstance(expected, scalars)):
        if len(actual) == len(expected):
            items = ((f"[{i}]", actual[i], expected[i]) for i in range(len(actual)))
        else:
            yield unlike("Lengths", len(actual), len(expected))
    elif isinstance(actual, Mapping) and isinstance(expected, Mapping):
        # Not iter(), which in a mapping such as TensorDict gives something other than its keys.
        ours, theirs = dict.fromkeys(actual.keys()), dict.fromkeys(expected.keys())
        if ours == theirs:
            items = ((f"[{key!r}]", actual[key], expected[key]) for key in theirs)
        else:
            missing = listed(repr(key) for key in theirs if key not in ours)
            extra = listed(repr(key) for key in ours if key not in theirs)
            parts = (missing and f"actual lacks {missing}", extra and f"expected lacks {extra}")
            yield Failure("Keys differ", "; ".join(filter(None, parts)))
    elif type(actual) is type(expected) and dataclasses.is_dataclass(type(actual)):
        verdict = _dataclasses_are_equal(actual, expected)
        if verdict is None:
            names = [field.name for field in dataclasses.fields(actual) if field.compare]
            items = ((f".{name}", getattr(actual, name), getattr(expected, name)) for name in names)
        elif not verdict:
            yield Failure("Dataclasses are not equal", f"actual {actual}\nexpected {expected}")
    else:
        yield from filter(None, judge(actual, expected))
    for step, a, b in items:
        for failure in failures(a, b, judge, scalars):
            yield failure.under(step)
