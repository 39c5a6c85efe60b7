"""Finds the results that a graph only copies into another tensor, and so can go straight there."""

from torch.fx import Node

from lanewise._fusion import nodes
from lanewise._fusion.layouts import has_same_shape
from lanewise._fusion.partition import Group


def _may_write(copy: Node, group: Group) -> bool:
    if nodes.op_name(copy) != "aten::copy_" or len(copy.all_input_nodes) != 2:
        return False
    target, result = copy.all_input_nodes
    to, value = target.meta["val"], result.meta["val"]
    return (
        result in group.outputs
        and target not in group.steps
        and all(user is copy or user in group.steps for user in result.users)
        and all(user.op != "output" for user in copy.users)
        and nodes.is_plain(to)
        and (to.dtype, to.device) == (value.dtype, value.device)
        and has_same_shape(to, value)
    )


def find_copies(group: Group) -> list[Node] | None:
    """The `copy_` of each output, if those come next. Any two tensors may share memory."""
    copies, node = dict[Node, Node](), group.before
    while node and len(copies) < len(group.outputs) and _may_write(node, group):
        copies[node.all_input_nodes[1]], node = node, node.next
    if len({copy.all_input_nodes[0] for copy in copies.values()}) < len(group.outputs):
        return None
    return [copies[result] for result in group.outputs]
