"""The cache of large result buffers on the CPU."""

from operator import index
from typing import NamedTuple

from lanewise._library import native


class CacheInfo(NamedTuple):
    """The settings, the bytes that are kept now, and how often a buffer was found or was not."""

    limit: int
    bytes: int
    all_ops: bool
    hits: int
    misses: int


def cache_info() -> CacheInfo:
    """The state of the cache in which freed results wait to be used again."""
    return CacheInfo(*native.cache_info())


def configure_cache(*, limit: int | None = None, all_ops: bool | None = None) -> None:
    """Sets the most bytes that the cache keeps, and whether it serves torch's other ops too.

    A limit of 0 turns it off. An argument that is left out stays as it is.
    """
    now = cache_info()
    limit = now.limit if limit is None else index(limit)
    if not 0 <= limit < 2**63:
        raise ValueError(f"lanewise.configure_cache: limit must be 0 to 2**63 - 1, but is {limit}")
    native.configure_cache(limit, now.all_ops if all_ops is None else bool(all_ops))


def empty_cache() -> None:
    """Frees the buffers that are kept. Those that are in use will be freed with their tensors."""
    native.empty_cache()
