"""Why there is no verdict, and which file is to blame."""

import re
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager


class Trouble(Exception):
    """Why there is no verdict, in one line."""


def gist(error: BaseException) -> str:
    """Its first sentence."""
    return textwrap.shorten(re.split(r"\n|\. ", str(error))[0], 160) or type(error).__name__


@contextmanager
def blaming(place: object) -> Iterator[None]:
    try:
        yield
    except Trouble as error:
        raise Trouble(f"{place}: {error}") from error
    except Exception as error:  # The libraries raise almost any type for a damaged file.
        reason = getattr(error, "strerror", None) or f"damaged or unreadable ({gist(error)})"
        raise Trouble(f"{place}: {reason}") from error
