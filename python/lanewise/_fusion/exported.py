"""`lanewise.optimize`."""

from copy import deepcopy

from torch.export import ExportedProgram
from torch.fx import GraphModule

from lanewise._fusion.graphs import Route, fuse_chains
from lanewise._fusion.report import FusionReport


def _copy(original: GraphModule) -> GraphModule:
    module = deepcopy(original)
    # A copy renames a node such as `input`, but the signature knows it by name.
    for old, new in zip(original.graph.nodes, module.graph.nodes, strict=True):
        new.name = old.name
    return module


def optimize(exported_program: ExportedProgram) -> tuple[ExportedProgram, FusionReport]:
    """A program in which each chain of elementwise ops is one op, and a report of those chains.

    The argument stays as it is. The two programs share their parameters and buffers.
    """
    old = exported_program
    if not isinstance(old, ExportedProgram):
        raise TypeError(
            f"lanewise.optimize takes what torch.export.export gives, not a {type(old).__name__}"
        )
    module, calls = _copy(old.graph_module), deepcopy(old.module_call_graph)
    signatures = [call.signature for call in calls if call.signature]
    kept = {argument.name for each in signatures for argument in (*each.inputs, *each.outputs)}
    report = fuse_chains(module, Route(kept=kept))
    program = ExportedProgram(
        root=module,
        graph=module.graph,
        graph_signature=deepcopy(old.graph_signature),
        state_dict=dict(old.state_dict),
        range_constraints=dict(old.range_constraints),
        module_call_graph=calls,
        example_inputs=old.example_inputs,
        constants=dict(old.constants),
        verifiers=old.verifiers,
    )
    return program, report
