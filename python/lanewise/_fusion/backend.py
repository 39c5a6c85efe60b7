"""`torch.compile(backend="lanewise")`."""

from collections.abc import Callable, Sequence
from typing import Any

from torch.fx import GraphModule

from lanewise._fusion.graphs import Route, fuse_chains
from lanewise._fusion.write_back import remove_copies_of_temporaries
from lanewise._private import aot_autograd, register_dynamo_backend


def _compile(module: GraphModule, example_inputs: Sequence[Any]) -> Any:
    from functorch.compile import make_boxed_func

    remove_copies_of_temporaries(module.graph)
    fuse_chains(module, Route(is_functional=True))
    return make_boxed_func(module.forward)


def backend(
    module: GraphModule, example_inputs: Sequence[Any], **settings: Any
) -> Callable[..., Any]:
    """The settings, such as `mode` and `options`, are Inductor's, and have no effect here."""
    from functorch.compile import min_cut_rematerialization_partition

    # The default partition would save most of a chain's values for backward, and so cut it there.
    compiler = aot_autograd(
        fw_compiler=_compile,
        partition_fn=min_cut_rematerialization_partition,
        keep_inference_input_mutations=True,
    )
    return compiler(module, example_inputs)


def register() -> None:
    register_dynamo_backend(backend, "lanewise")
