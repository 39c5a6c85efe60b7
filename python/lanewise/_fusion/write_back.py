"""Finds the results that a graph only copies into another tensor, and so can go straight there."""

from collections.abc import Collection, Mapping, Sequence

from torch import Tensor
from torch.fx import Graph, Node

from lanewise._fusion import nodes
from lanewise._fusion.layouts import has_same_shape, is_laid_out_like
from lanewise._private import schema_of


def _is_alike(a: Tensor, b: Tensor) -> bool:
    return nodes.is_plain(a) and (a.dtype, a.device) == (b.dtype, b.device) and has_same_shape(a, b)


def _is_new(node: Node) -> bool:
    """Whether it is an op whose results are no views."""
    return bool(nodes.op_name(node)) and all(
        each.alias_info is None for each in schema_of(node.target).returns
    )


def remove_copies_of_temporaries(graph: Graph) -> None:
    """In a functional graph, where a `copy_` has become a `copy` that nothing needs."""
    if any("as_strided" in nodes.op_name(node) for node in graph.nodes):
        return  # It could tell their storage offsets apart.
    for node in list(graph.nodes):
        source = node.args[1] if nodes.op_name(node) == "aten::copy" else None
        if isinstance(source, Node) and _is_new(source) and len(source.users) == 1:
            old, new = node.meta["val"], source.meta["val"]
            if _is_alike(old, new) and is_laid_out_like(new, old):
                node.replace_all_uses_with(source)
                graph.erase_node(node)


def _copy_of(result: Node, members: Collection[Node]) -> Node | None:
    users = [user for user in result.users if user not in members]
    if len(users) != 1 or nodes.op_name(users[0]) != "aten::copy_":
        return None
    copy, value = users[0], result.meta["val"]
    target = copy.all_input_nodes[0]
    if target is result or any(user.op == "output" for user in copy.users):
        return None
    return copy if _is_alike(target.meta["val"], value) else None


def _is_done_with(user: Node, position: Mapping[Node, int], now: int) -> bool:
    """Whether the user has read the target by now, and has kept no view of it."""
    return position.get(user, now) < now and _is_new(user)


def find_copies(
    results: Sequence[Node],
    members: Collection[Node],
    anchor: Node,
    position: Mapping[Node, int],
    is_functional: bool,
) -> list[Node] | None:
    """The `copy_` of every result, if each may be done at the anchor instead.

    In a functional graph no two placeholders share memory. In any other they may, and then nothing
    else can stand between the anchor and the copies.
    """
    copies = [copy for result in results if (copy := _copy_of(result, members))]
    targets = [copy.all_input_nodes[0] for copy in copies]
    now = position[anchor]
    if len(set(targets)) < len(results) or any(position.get(x, now) >= now for x in targets):
        return None
    own = {*members, *copies}
    if is_functional:
        is_unseen = all(
            target.op == "placeholder"
            and all(x in own or _is_done_with(x, position, now) for x in target.users)
            for target in targets
        )
        return copies if is_unseen else None
    node, waiting = anchor, set(copies)
    while waiting and node in own:
        waiting.discard(node)
        node = node.next
    return None if waiting else copies
