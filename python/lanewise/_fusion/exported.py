"""`lanewise.optimize`."""

from copy import deepcopy

from torch.export import ExportedProgram

from lanewise._fusion.graphs import Route, fuse_chains
from lanewise._fusion.report import FusionReport


def copy_of(old: ExportedProgram) -> ExportedProgram:
    """It shares the parameters and buffers."""
    module = deepcopy(old.graph_module)
    # A copy renames a node such as `input`, but the signature knows it by name.
    for before, node in zip(old.graph.nodes, module.graph.nodes, strict=True):
        node.name = before.name
    return ExportedProgram(
        root=module,
        graph=module.graph,
        graph_signature=deepcopy(old.graph_signature),
        state_dict=dict(old.state_dict),
        range_constraints=dict(old.range_constraints),
        module_call_graph=deepcopy(old.module_call_graph),
        example_inputs=old.example_inputs,
        constants=dict(old.constants),
        verifiers=old.verifiers,
    )


def optimize(exported_program: ExportedProgram) -> tuple[ExportedProgram, FusionReport]:
    """A program in which each chain of elementwise ops is one op, and a report of those chains.

    The argument stays as it is. The two programs share their parameters and buffers.
    """
    old = exported_program
    if not isinstance(old, ExportedProgram):
        raise TypeError(
            f"lanewise.optimize takes what torch.export.export gives, not a {type(old).__name__}"
        )
    program = copy_of(old)
    signatures = [call.signature for call in program.module_call_graph if call.signature]
    kept = {argument.name for each in signatures for argument in (*each.inputs, *each.outputs)}
    report = fuse_chains(program.graph_module, Route(kept=kept))
    program.validate()
    return program, report
