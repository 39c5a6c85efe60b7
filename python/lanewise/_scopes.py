"""Applies a setting to a decorated function's body, also if that runs after the call returns."""

import inspect
import types
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from contextlib import AbstractContextManager
from functools import wraps
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])
_Scope = AbstractContextManager[Any]


def _each_step_in(scope: _Scope, steps: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
    resume: Callable[[Any], Any] = steps.send
    value = None
    while True:
        try:
            with scope:
                item = resume(value)
        except StopIteration as stop:
            return stop.value
        try:
            resume, value = steps.send, (yield item)
        except BaseException as error:
            resume, value = steps.throw, error


def decorate(
    function: Function, new_scope: Callable[[], _Scope], *, spans_awaits: bool
) -> Function:
    """Each call gets a scope, which a generator leaves at every `yield` and enters again.

    A coroutine does the same at every `await`, unless the scope spans those.
    """

    @types.coroutine
    def awaited_in(scope: _Scope, awaitable: Awaitable[Any]) -> Generator[Any, Any, Any]:
        if not spans_awaits:
            return (yield from _each_step_in(scope, awaitable.__await__()))
        with scope:
            return (yield from awaitable.__await__())

    def plain(*args: Any, **kwargs: Any) -> Any:
        with new_scope():
            return function(*args, **kwargs)

    def generator(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        return (yield from _each_step_in(new_scope(), function(*args, **kwargs)))

    async def coroutine(*args: Any, **kwargs: Any) -> Any:
        return await awaited_in(new_scope(), function(*args, **kwargs))

    async def async_generator(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        scope, items = new_scope(), function(*args, **kwargs)
        step = items.asend(None)
        while True:
            try:
                item = await awaited_in(scope, step)
            except StopAsyncIteration:
                return
            try:
                step = items.asend((yield item))
            except BaseException as error:
                step = items.athrow(error)

    wrapper: Callable[..., Any] = plain
    if inspect.isgeneratorfunction(function):
        wrapper = generator
    elif inspect.iscoroutinefunction(function):
        wrapper = coroutine
    elif inspect.isasyncgenfunction(function):
        wrapper = async_generator
    return cast(Function, wraps(function)(wrapper))
