"""Gets a graph's numbers into the .pte file whole, and with nothing left to compute."""

import math
from typing import Any

import torch
from torch.export import ExportedProgram
from torch.fx import GraphModule, Node

from lanewise._fusion.nodes import COPIES, op_name


class _NegativeZero(float):
    """FlatBuffers leaves out a field unless it is `!=` its default, 0.0, and so loses the sign."""

    def __ne__(self, other: object) -> bool:
        return True


def _marked(argument: Any) -> Any:
    is_negative_zero = type(argument) is float and argument == 0 and math.copysign(1, argument) < 0
    return _NegativeZero(argument) if is_negative_zero else argument


def _graph_modules(program: ExportedProgram) -> list[GraphModule]:
    return [each for each in program.graph_module.modules() if isinstance(each, GraphModule)]


def keep_negative_zeros(program: ExportedProgram) -> None:
    for module in _graph_modules(program):
        for node in module.graph.nodes:
            node.args, node.kwargs = torch.fx.node.map_aggregate((node.args, node.kwargs), _marked)


def _cast_number(program: ExportedProgram, module: GraphModule, node: Node, like: Any) -> bool:
    """Gives the node that dtype, if it is the tensor that ExecuTorch has made of a number."""
    name = program.graph_signature.inputs_to_buffers.get(node.name, "")
    if module is program.graph_module and name.startswith("_lifted_tensor_constant"):
        value = program.state_dict[name] = program.state_dict[name].to(like.dtype)
    elif node.op == "get_attr":
        value = getattr(module, str(node.target)).to(like.dtype)
        setattr(module, str(node.target), value)
    else:
        return False
    node.meta["val"] = like.fake_mode.from_tensor(value, static_shapes=True)
    return True


def fold_casts_of_numbers(program: ExportedProgram) -> None:
    """Lowering turns a number into a 0-dim tensor, and then casts that to its op's dtype."""
    for module in _graph_modules(program):
        for cast in list(module.graph.nodes):
            if op_name(cast) not in COPIES or cast.meta["val"].dim() > 0:
                continue
            source = cast.args[0]
            if len(source.users) == 1 and _cast_number(program, module, source, cast.meta["val"]):
                cast.replace_all_uses_with(source)
                module.graph.erase_node(cast)
        module.recompile()
