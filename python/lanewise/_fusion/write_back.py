"""Finds the results that a graph only copies into another tensor, and so can go straight there."""

from collections.abc import Collection, Mapping, Sequence

from torch.fx import Node

from lanewise._fusion import nodes
from lanewise._fusion.layouts import has_same_shape
from lanewise._private import schema_of


def _copy_of(result: Node, members: Collection[Node]) -> Node | None:
    users = [user for user in result.users if user not in members]
    if len(users) != 1 or nodes.op_name(users[0]) != "aten::copy_":
        return None
    copy, value = users[0], result.meta["val"]
    target = copy.all_input_nodes[0]
    if target is result or any(user.op == "output" for user in copy.users):
        return None
    old = target.meta["val"]
    is_alike = old.dtype == value.dtype and old.device == value.device
    return copy if nodes.is_plain(old) and is_alike and has_same_shape(old, value) else None


def _is_done_with(target: Node, user: Node, position: Mapping[Node, int], now: int) -> bool:
    """Whether the user has read the target by now, and has kept no view of it."""
    if not nodes.op_name(user) or position.get(user, now) >= now:
        return False
    return all(each.alias_info is None for each in schema_of(user.target).returns)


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
            and all(x in own or _is_done_with(target, x, position, now) for x in target.users)
            for target in targets
        )
        return copies if is_unseen else None
    node, waiting = anchor, set(copies)
    while waiting and node in own:
        waiting.discard(node)
        node = node.next
    return None if waiting else copies
