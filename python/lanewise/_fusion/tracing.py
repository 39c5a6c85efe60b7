"""Under `torch.compile` and `torch.export`, fuses a fused function's part of the graph."""

import re
from collections.abc import Callable, Collection
from functools import partial
from itertools import takewhile
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

import torch
from torch import Tensor
from torch.fx import Graph, GraphModule, Node
from torch.overrides import TorchFunctionMode

from lanewise import _functions
from lanewise._fusion import nodes
from lanewise._fusion.graphs import Route, fuse_graph
from lanewise._library import native
from lanewise._private import output_of_dynamo, proxy_tracer, while_dynamo_traces

# These change the example value of an earlier node.
_RESHAPES_IN_PLACE = re.compile(r"(t|transpose|(un)?squeeze|swap\w+|resize\w*|as_strided|set)_")
_starts: WeakKeyDictionary[Graph, list[Node | None]] = WeakKeyDictionary()
_regions: WeakKeyDictionary[Graph, WeakSet[Node]] = WeakKeyDictionary()


class VerdictsAsTensors(TorchFunctionMode):
    """torch's allclose and equal give a `bool`, which no graph can hold."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = dict(kwargs or {})
        if func in (torch.allclose, Tensor.allclose, torch.equal, Tensor.equal):
            args = args or [kwargs.pop("input")]
            func = getattr(torch.ops.lanewise, func.__name__).Tensor
        return func(*args, **kwargs)


class _AsLanewise(VerdictsAsTensors):
    """Nor could a graph tell `2 / x` from a reciprocal and a product."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is Tensor.__rtruediv__ and isinstance(args[1], (int, float)):
            return _functions.div(args[1], args[0])
        return super().__torch_function__(func, types, args, kwargs)


_AS_LANEWISE = _AsLanewise()


def _last(graph: Graph) -> Node | None:
    return next(iter(reversed(graph.nodes)), None)


def _begin(graph: Graph) -> None:
    _starts.setdefault(graph, []).append(_last(graph))


def _end(graph: Graph) -> bool:
    """Marks the nodes since the beginning. Returns whether they are the graph's first such."""
    if not _starts.get(graph):  # The graph broke inside the function.
        return False
    start, is_first = _starts[graph].pop(), graph not in _regions
    nodes_since = takewhile(lambda node: node is not start, reversed(graph.nodes))
    _regions.setdefault(graph, WeakSet()).update(nodes_since)
    return is_first


def _fuse(graph: Graph, region: Collection[Node]) -> None:
    fuse_graph(graph, Route(region=region, takes_alone=lambda name: True))


def _begin_in_dynamo(context: Any) -> None:
    _begin(output_of_dynamo(context).graph)


def _end_in_dynamo(context: Any) -> None:
    output = output_of_dynamo(context)
    if _end(output.graph):
        output.add_graph_finalizer(partial(_finalize, _regions[output.graph]))


def _finalize(region: Collection[Node], module: GraphModule) -> None:
    if any(_RESHAPES_IN_PLACE.fullmatch(nodes.step_name(node)) for node in module.graph.nodes):
        return
    for node in module.graph.nodes:
        node.meta["val"] = node.meta.get("example_value")
    _fuse(module.graph, region)
    for node in module.graph.nodes:
        if (value := node.meta.pop("val")) is not None:
            node.meta["example_value"] = value
    module.recompile()


def _fuse_at_the_output(graph: Any) -> None:
    """Only then is it known which values are used."""
    create_node = graph.create_node

    def create_and_fuse(*args: Any, **kwargs: Any) -> Any:
        node = create_node(*args, **kwargs)
        if node.op == "output":
            _fuse(graph, _regions[graph])
        return node

    graph.create_node = create_and_fuse


def call_while_tracing(function: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
    if torch.compiler.is_dynamo_compiling():
        while_dynamo_traces(_begin_in_dynamo)
        with _AS_LANEWISE:
            result = function(*args, **kwargs)
        while_dynamo_traces(_end_in_dynamo)
        return result
    if (tracer := proxy_tracer()) is None:  # It is another thread that exports.
        return native.call_fusing(function, args, kwargs)
    _begin(tracer.graph)
    with _AS_LANEWISE:
        result = function(*args, **kwargs)
    if _end(tracer.graph):
        _fuse_at_the_output(tracer.graph)
    return result
