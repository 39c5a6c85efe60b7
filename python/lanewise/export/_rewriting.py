"""Puts Lanewise's ops in the place of ATen's, in a graph without mutation."""

from torch.fx import GraphModule

from lanewise._fusion.graphs import Route, fuse_chains
from lanewise._fusion.nodes import in_dialect
from lanewise._fusion.partition import COMPACT_LIMITS
from lanewise._fusion.quantized import left_to_backends, take_quantization
from lanewise._fusion.twins import twin_of
from lanewise._table import OPS
from lanewise.export._copies import remove_idle_copies
from lanewise.export._decompositions import decompose_formulas


def use_lanewise_ops(root: GraphModule) -> None:
    """Rewrites a graph of ATen or Edge ops, and its branches."""
    from executorch.exir.dialects._ops import ops as dialects
    from executorch.exir.dialects.edge._ops import EdgeOpOverload

    for module in root.modules():
        if not isinstance(module, GraphModule):
            continue
        left = left_to_backends(module.graph)
        for node in module.graph.nodes:
            if node not in left and (twin := twin_of(node)):
                op, node.args, node.kwargs = twin
                is_edge = isinstance(node.target, EdgeOpOverload)
                node.target = in_dialect(op, dialects.edge) if is_edge else op
        module.recompile()


def rewrite_edge_ops(root: GraphModule, fuse: bool) -> None:
    """The same for a graph of Edge ops, with its quantization and, if asked, its chains."""
    from executorch.exir.dialects._ops import ops as dialects

    for module in root.modules():
        if not isinstance(module, GraphModule):
            continue
        if fuse:
            remove_idle_copies(module)
            decompose_formulas(module)
        else:
            take_quantization(module.graph, dialects.edge)
    use_lanewise_ops(root)
    if fuse:
        # The file may go to a microcontroller.
        fuse_chains(
            root,
            Route(dialects.edge, limits=COMPACT_LIMITS, takes_alone=lambda name: name not in OPS),
        )
