"""Quantized models in ExecuTorch: the drop-in's kernels, and exports from the PT2E flow."""

import runpy
from collections import Counter
from pathlib import Path

import pytest
import torch

import lanewise
from lanewise._fusion.nodes import op_name
from lanewise.export import drop_in, edge_pass, print_build_options
from programs import Out, assemble, decomposed_calls, load, ops_in, to_edge
from support import assert_same

pytestmark = pytest.mark.cpu_only

EXAMPLE = runpy.run_path(str(Path(__file__).parents[2] / "examples/executorch/quantized.py"))
INPUTS = (torch.linspace(-9, 9, 8 * 24 * 24).sin().view(1, 24, 24, 8).permute(0, 3, 1, 2),)


def run_in_drop_in(*calls):
    with drop_in():
        return load(assemble(*calls))()


def test_the_drop_in_has_the_references_bits():
    calls, expected = zip(*decomposed_calls(), strict=True)
    for actual, right in zip(run_in_drop_in(*calls), expected, strict=True):
        assert_same(actual, right)


def test_float64_stays_with_executorch():
    x, out = torch.tensor([0.3, -7, 99], dtype=torch.float64), Out(torch.zeros(3, dtype=torch.int8))
    (actual,) = run_in_drop_in(
        ("quantized_decomposed::quantize_per_tensor.out", x, 0.5, 1, -128, 127, 1, out)
    )
    assert actual.tolist() == [2, -13, 127]


def test_what_would_abort_executorch_is_an_error(capfd):
    x, out = torch.ones(2, 3), Out(torch.zeros(2, 3, dtype=torch.int8))
    scales, zero_points = torch.ones(3, dtype=torch.float64), torch.zeros(3, dtype=torch.int64)
    for name, *arguments, message in [
        ("per_tensor.out", x, 0.0, 0, -128, 127, 1, "scale must be positive and finite, but has 0"),
        (
            "per_tensor.out",
            x,
            1.0,
            0,
            -128,
            128,
            1,
            "quant_max 128 must be in order, and within int8",
        ),
        ("per_tensor.out", x, 1.0, 0, 0, 127, 0, "out must be uint8, but is int8"),
        ("per_tensor.out", x, 1.0, 0, 0, 127, 999, "dtype has dtype"),
        ("per_tensor.out", x, 1.0, 0, 0.5, 127, 1, "quant_min must be an integer or None"),
        ("per_tensor.out", x.int(), 1.0, 0, 0, 127, 1, "self has dtype int32"),
        ("per_tensor.out", x, 1.0, 0, "takes 6 arguments before out, but was given 3"),
        (
            "per_tensor.Tensor_out",
            x,
            scales,
            zero_points,
            0,
            9,
            1,
            "scale has shape [3], but self [2, 3] needs []",
        ),
        (
            "per_channel.out",
            x,
            scales,
            zero_points,
            2,
            0,
            9,
            1,
            "axis 2 is out of range for self [2, 3]",
        ),
        ("per_channel.out", x, scales, zero_points, 0, 0, 9, 1, "self [2, 3] needs [2, 1]"),
        ("per_channel.out", x, -scales, zero_points, 1, 0, 9, 1, "but has -1"),
    ]:
        with pytest.raises(RuntimeError):
            run_in_drop_in((f"quantized_decomposed::quantize_{name}", *arguments, out))
        assert message in capfd.readouterr().err


def test_the_build_options_name_both_ops(capsys):
    print_build_options(assemble(*(call for call, _ in decomposed_calls())))
    options = capsys.readouterr().out
    assert "-DLANEWISE_OPS=dequantize,quantize\n" in options and "EXECUTORCH" not in options


@pytest.fixture(scope="module")
def block():
    torch.manual_seed(0)
    return EXAMPLE["quantize"](EXAMPLE["Block"](8), INPUTS)


def names_in(program):
    return Counter(op_name(node) for node in program.graph.nodes)


def assert_convolutions_are_quantized(program, name):
    convolutions = [node for node in program.graph.nodes if op_name(node) == name]
    assert len(convolutions) == 5
    for node in convolutions:
        (after,) = node.users
        (after,) = after.users if op_name(after) == "aten::relu" else [after]
        assert op_name(after) == "quantized_decomposed::quantize_per_tensor"
        assert all("quantized_decomposed::dequantize" in op_name(x) for x in node.args[:2])


def assert_within_a_step(actual, model):
    """The sigmoids and the mean are not exact."""
    step = model.graph.output_node().all_input_nodes[0].args[1]
    expected = model(*INPUTS)
    assert (actual - expected).abs().max() <= 1.001 * step
    assert (actual == expected).float().mean() > 0.99


def test_optimize_leaves_what_a_delegate_needs(block):
    program, report = lanewise.optimize(torch.export.export(block, INPUTS))
    assert_convolutions_are_quantized(program, "aten::conv2d")
    assert not {"aten::mul", "aten::add", "aten::sigmoid"} & names_in(program).keys()
    assert all(chain.ops[0] == "dequantize" for chain in report.chains)
    assert_within_a_step(program.module()(*INPUTS), block)


def test_the_pass_goes_into_a_pipeline_and_leaves_its_input(block):
    edge = to_edge(torch.export.export(block, INPUTS))
    before = names_in(edge.exported_program())
    for fuse in False, True:
        rewritten = edge.transform([edge_pass(fuse=fuse)])
        assert_convolutions_are_quantized(rewritten.exported_program(), "aten::convolution")
        assert ("lanewise::mul" in names_in(rewritten.exported_program())) != fuse
        with drop_in():
            assert_within_a_step(load(rewritten.to_executorch().buffer)(*INPUTS)[0], block)
    assert names_in(edge.exported_program()) == before


def test_after_xnnpack_every_other_op_is_lanewises(block):
    x = INPUTS[0].contiguous()  # XNNPACK mistakes the shape of one channel that comes last.
    program = EXAMPLE["for_xnnpack"](block, (x,))
    assert ops_in(program) <= {"lanewise::fused.out", "lanewise::quantize.Scalar_out"}
    torch.testing.assert_close(load(program.buffer)(x)[0], block(x), rtol=0, atol=0.03)


def test_after_the_cortex_m_passes_no_float_is_left():
    pytest.importorskip("tosa_serializer")
    from executorch.backends.cortex_m.edge_compile_config import cortex_m_edge_compile_config
    from executorch.backends.cortex_m.passes.cortex_m_pass_manager import CortexMPassManager
    from executorch.backends.cortex_m.quantizer.quantizer import CortexMQuantizer

    model = EXAMPLE["quantize"](EXAMPLE["Block"](8), INPUTS, CortexMQuantizer())
    edge = to_edge(
        torch.export.export(model, INPUTS), compile_config=cortex_m_edge_compile_config()
    )
    theirs = edge.transform(CortexMPassManager())
    ours = theirs.transform([edge_pass(fuse=True)]).exported_program()
    assert "aten::mul" in names_in(theirs.exported_program())
    assert not any(name.startswith("aten::") for name in names_in(ours))
    assert_same(ours.module()(*INPUTS), theirs.exported_program().module()(*INPUTS))
    ops = ops_in(EXAMPLE["for_cortex_m"](model, INPUTS))
    assert {"lanewise::fused.out", "cortex_m::quantized_conv2d.out"} <= ops
