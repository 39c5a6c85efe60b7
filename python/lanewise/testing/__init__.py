"""Assertions for tests. `assert_close` stands in for `torch.testing.assert_close`."""

from lanewise.testing._asserts import (
    assert_almost_equal,
    assert_close,
    assert_equal,
    assert_within_range,
)

__all__ = ["assert_almost_equal", "assert_close", "assert_equal", "assert_within_range"]
