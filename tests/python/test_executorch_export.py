"""lanewise.export: models from PyTorch to ExecuTorch's Python runtime, and their build options."""

import random
import runpy
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
from torch.export import Dim

import lanewise
from catalogue import FUNCTIONAL
from lanewise import _library
from lanewise.export import print_build_options, to_executorch
from programs import Out, Runtime, assemble, load, ops_in, stock
from support import Formula, assert_same, released_fused, run_python

pytestmark = pytest.mark.cpu_only

EXAMPLE = runpy.run_path(str(Path(__file__).parents[2] / "examples/executorch/export_models.py"))
STORED = Path(__file__).with_name("released.pte")


def assert_all_same(actual, expected):
    for one, other in zip(actual, expected, strict=True):
        assert_same(one, other)


def test_a_causal_mask_of_any_length():
    model, inputs, length = EXAMPLE["CausalMask"](), EXAMPLE["attention_inputs"], Dim("n", max=64)
    program = to_executorch(model, inputs(8), dynamic_shapes=({2: length, 3: length}, {1: length}))
    assert "lanewise::masked_fill.Scalar_out" in ops_in(program)
    forward = load(program.buffer)
    for given in map(inputs, (3, 64, 1, 17)):
        assert_same(forward(*given)[0], model(*given))


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last], ids=str)
def test_image_normalisation(layout):
    model = EXAMPLE["Normalize"]()
    image = torch.randint(256, (2, 3, 17, 19), dtype=torch.uint8).contiguous(memory_format=layout)
    program = to_executorch(model, image)
    assert ops_in(program) == {f"lanewise::{op}" for op in ("div.Scalar_out", "sub.out", "div.out")}
    (actual,) = load(program.buffer)(image)
    assert_same(actual, model(image))
    assert actual.stride() == model(image).stride()


def test_allclose_and_equal_however_they_are_spelled():
    def verdicts(a, b):
        return (
            torch.allclose(a, b, 0, 0.5),
            torch.allclose(input=a, other=b, atol=0.5),
            a.allclose(b, equal_nan=True),
            lanewise.allclose(a, b, atol=0.5),
            torch.ops.lanewise.allclose(a, b),
            torch.equal(a, b),
            a.equal(b),
            lanewise.equal(a, b),
        )

    x = torch.randn(67)
    forward = load(to_executorch(Formula(verdicts), (x, x + 9)).buffer)
    for a, b in [(x, x), (x, x + 0.25), (x, x + 1), (x.log(), x.log())]:
        assert list(map(bool, forward(a, b))) == list(map(bool, verdicts(a, b)))


def test_every_functional_overload_exports_to_its_out_twin():
    calls = [(overload.op, *overload.inputs(torch.float32)) for overload in FUNCTIONAL]
    tensors = [x for _, operands, _ in calls for x in operands if torch.is_tensor(x)]

    def function(*inputs):
        given = iter(inputs)
        return [
            op(*(next(given) if torch.is_tensor(x) else x for x in operands), **options)
            for op, operands, options in calls
        ]

    program = to_executorch(Formula(function), tensors)
    registered = Runtime.get().operator_registry.operator_names
    ours = {name for name in registered if name.startswith("lanewise::")}
    assert ops_in(program) == ours - {
        f"lanewise::{x}.out" for x in ("compare", "fused", "fused_multi")
    }
    assert_all_same(load(program.buffer)(*tensors), function(*tensors))


def test_a_model_checks_itself(capsys):
    def function(x, golden):
        words = lanewise.compare_as_tensor(x * 2, golden, lanewise.Tolerance.ulps(1))
        return words, words[0] == 0

    x, rows = torch.randn(9, 7), {0: Dim("rows", max=20)}
    program = to_executorch(Formula(function), (x, x.double()), dynamic_shapes=[(rows, rows)])
    forward = load(program.buffer)
    assert forward(x, x.double() * 2)[1]
    given = x[:4], torch.where(torch.arange(7) < 5, x[:4] * 2, 0).double()
    assert_all_same(forward(*given), function(*given))
    report = lanewise.Report.from_tensor(forward(*given)[0])
    assert report.pattern == "exactly the last 2 columns: [:, 5:7]"
    print_build_options(program.buffer)
    assert "-DLANEWISE_OPS=compare,eq,mul\n" in capsys.readouterr().out


def test_the_build_options_of_a_fused_program_name_its_steps(capsys):
    def function(x, n):
        return torch.ops.lanewise.fused([x, n], "1 float32; neg x0; sqrt x1; lt t0 t1")

    inputs = torch.randn(3, 5).half(), torch.arange(5)
    program = to_executorch(Formula(function), inputs)
    assert_same(load(program.buffer)(*inputs)[0], -inputs[0] < inputs[1].sqrt())
    print_build_options(program.buffer)
    assert capsys.readouterr().out.split()[:2] == [
        "-DLANEWISE_OPS=fused,lt,neg",
        "-DLANEWISE_DTYPES=bool,float16,float32,int64",
    ]


def test_fusing_changes_no_bit_and_plans_less_memory():
    def function(x, weight):
        wide = x.float()
        scale = torch.rsqrt(wide.square().amax(-1, keepdim=True) + 1e-6)
        y = weight * (wide * scale).to(x.dtype)
        return 3 * y**2 - 4 * y + 5, torch.allclose(x * 2 - x, x)

    def inputs(rows):
        return torch.randn(rows, 67).half(), torch.randn(67).half()

    shapes = [({0: Dim("rows", max=20)}, None)]
    plain, fused = (
        to_executorch(Formula(function), inputs(4), dynamic_shapes=shapes, fuse=fuse)
        for fuse in (False, True)
    )
    assert "lanewise::fused.out" in ops_in(fused) - ops_in(plain)
    assert not {"aten::rsqrt.out", "lanewise::allclose.out"} & ops_in(fused)
    plans = [each.executorch_program.execution_plan[0] for each in (plain, fused)]
    assert sum(plans[1].non_const_buffer_sizes) < sum(plans[0].non_const_buffer_sizes)
    for given in map(inputs, (20, 2, 7)):
        assert_all_same(load(fused.buffer)(*given), load(plain.buffer)(*given))


class Formulas(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = torch.nn.BatchNorm2d(3)
        self.norm(torch.randn(2, 3, 4, 5) * 3 + 1)

    def forward(self, x, mask):
        y = F.hardswish(self.norm(x))
        gated = y * F.hardsigmoid(y.mean((-1, -2), keepdim=True))
        weights = torch.where(mask, gated, torch.full_like(gated, -9)).clone().softmax(-1)
        turned = weights.permute(0, 2, 1, 3).contiguous().permute(1, 0, 3, 2)
        return turned, x.sin(), x.cos(), mask.long(), mask.any(0), x.half().softmax(1)


def test_fusing_leaves_no_formula_to_executorch(capsys):
    def inputs(width):
        return torch.randn(2, 3, 4, width), torch.rand(4, width) < 0.7

    model, width = Formulas().eval(), Dim("width", min=2, max=70)
    program = to_executorch(model, inputs(5), dynamic_shapes=[{3: width}, {1: width}], fuse=True)
    others = {name for name in ops_in(program) if not name.startswith("lanewise::")}
    assert others == {"aten::full.out", "aten::permute_copy.out"}
    assert "lanewise::fused_multi.out" in ops_in(program)
    for given in map(inputs, (2, 67)):
        torch.testing.assert_close(load(program.buffer)(*given), list(model(*given)))
    print_build_options(program.buffer)
    assert "-DLANEWISE_DTYPES=bool,float16,float32,int64\n" in capsys.readouterr().out


def test_a_fused_export_keeps_to_the_limits_of_the_compact_core():
    inputs = torch.randn(12, 5).unbind()
    program = to_executorch(Formula(lambda *xs: sum(xs[1:], xs[0])), inputs, fuse=True)
    calls = [node for node in program.exported_program().graph.nodes if "fused" in str(node.target)]
    assert [len(node.args[0]) for node in calls] == [8, 5]


def test_a_fused_chain_keeps_the_dim_order():
    model = EXAMPLE["Normalize"]()
    image = torch.randint(256, (2, 3, 17, 19), dtype=torch.uint8)
    image = image.contiguous(memory_format=torch.channels_last)
    program = to_executorch(model, image, fuse=True)
    assert ops_in(program) == {"lanewise::fused.out"}
    (actual,) = load(program.buffer)(image)
    assert_same(actual, model(image))
    assert actual.stride() == model(image).stride()


def test_plain_pytorch_becomes_our_ops_with_dynamic_sizes():
    def function(x, n):
        changed = (x + 1).mul_(x).clamp_min_(0.25)
        lanewise.sub_(changed, 3)
        branch = torch.cond(n.sum() > 0, lambda t: t * 3, lambda t: t - 1, (x,))
        return (
            changed, branch, 2 - x, x.double() * 0.1, x * x.shape[0], x.half() + n, n // -3, n % 5,
            n << 2, n & 6, n / 2, torch.div(n, 4, rounding_mode="trunc"), torch.max(x, x * x),
            torch.where(x > 0, x, 0.5), torch.isclose(x, x * 1.1, atol=0.05), x.clamp(max=n),
            lanewise.add(x, x, out=torch.empty_like(x)),
        )  # fmt: skip

    def inputs(rows):
        return torch.randn(rows, 7), torch.randint(-50, 50, (rows, 1), dtype=torch.int32)

    rows = {0: Dim("rows", max=20)}
    program = to_executorch(Formula(function), inputs(4), dynamic_shapes=[(rows, rows)])
    covered = {overload.name for overload in FUNCTIONAL} - {"copy"}
    assert not {name.removeprefix("aten::").split(".")[0] for name in ops_in(program)} & covered
    forward = load(program.buffer)
    for given in map(inputs, (20, 2, 9, 3)):
        assert_all_same(forward(*given), function(*given))


class Counter(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.scale = torch.nn.Parameter(torch.randn(5))
        self.register_buffer("total", torch.zeros(5))

    def forward(self, x):
        return self.total.add_(x * self.scale) > 0.5


def test_parameters_and_a_buffer_that_changes():
    from executorch.exir import ExecutorchBackendConfig
    from executorch.exir.passes.init_mutable_pass import InitializedMutableBufferPass

    model, config = Counter(), ExecutorchBackendConfig([InitializedMutableBufferPass(["total"])])
    forward = load(to_executorch(model, torch.ones(5), config=config).buffer)
    for x in torch.randn(4, 5):
        assert_same(forward(x)[0], model(x))


def test_a_delegate_has_the_first_pick():
    from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner

    model, x = Formula(lambda a, b: torch.where(a < b, a + b, a)), torch.randn(2, 4, 9).unbind()
    program = to_executorch(model, x, partitioner=[XnnpackPartitioner()])
    assert ops_in(program) == {"lanewise::lt.Tensor_out", "lanewise::where.self_out"}
    assert_same(load(program.buffer)(*x)[0], model(*x))


def test_an_op_that_refuses_the_dtypes_is_left_to_executorch():
    z = torch.randn(3, dtype=torch.complex64)
    exported = torch.export.export(Formula(lambda a: (a**3, a * a)), (z,))
    lanewise.export._rewriting.use_lanewise_ops(exported.graph_module)
    targets = [node.target for node in exported.graph.nodes if node.op == "call_function"]
    assert targets == [torch.ops.aten.pow.Tensor_Scalar, torch.ops.lanewise.mul.Tensor]


def test_an_existing_program_runs_on_the_drop_in():
    def function(image, plain):
        return torch.where(image > 99, image * 0.5, plain) + plain[:, :1]

    image = torch.randint(256, (3, 4, 5, 5), dtype=torch.uint8)
    inputs = image.contiguous(memory_format=torch.channels_last), torch.randn(3, 4, 5, 5)
    with lanewise.export.drop_in():
        forward = load(stock(function, *inputs))
    assert_same(forward(*inputs)[0], function(*inputs))


def test_the_profiler_sees_each_call(tmp_path):
    pte = assemble(("lanewise::mul.Scalar_out", torch.ones(3), 2, Out(torch.ones(3))))
    program = Runtime.get().load_program(pte, enable_etdump=True, debug_buffer_size=4096)
    program.load_method("forward").execute([])
    program.write_etdump_result_to_file(str(tmp_path / "dump"), str(tmp_path / "debug"))
    assert b"native_call_lanewise::mul" in (tmp_path / "dump").read_bytes()


def released(x, n):
    """What released.pte computes, for up to 8 rows. That file must never be made again."""
    scaled = torch.add(x, n, alpha=2).clamp(min=-1)
    halves = torch.div(n, 2, rounding_mode="floor")
    return torch.where(x < 0, scaled, 0.5), halves, torch.allclose(x, scaled, atol=100)


def test_a_stored_program_still_runs():
    x, n = torch.randn(5, 3), torch.tensor([-7, 0, 9])
    assert_all_same(load(STORED)(x, n), map(torch.as_tensor, released(x, n)))


def test_a_stored_fused_program_still_runs():
    inputs = torch.randn(5, 3), torch.tensor([-1, 0, 1])
    assert_same(load(STORED.with_name("released_fused.pte"))(*inputs)[0], released_fused(*inputs))


def test_importing_lanewise_is_enough_before_or_after_the_runtime():
    code = (
        "import sys, torch; from executorch.runtime import Runtime; import lanewise\n"
        "method = Runtime.get().load_program(sys.argv[1]).load_method('forward')\n"
        "print(method.execute([torch.ones(2, 3), torch.tensor([4, 5, 6])])[1].tolist())"
    )
    assert run_python("-c", code, STORED).stdout == "[2, 2, 3]\n"


def test_importing_lanewise_does_not_import_executorch():
    done = run_python("-c", "import sys, lanewise.export; print('executorch' in sys.modules)")
    assert done.stdout == "False\n"


@pytest.mark.parametrize(("built", "said"), [("", "without it"), ("1.0", "against executorch 1.0")])
def test_kernels_for_another_executorch_are_refused(built, said, monkeypatch):
    monkeypatch.setitem(_library.BUILD, "executorch", built)
    with pytest.raises(ImportError, match=f"for executorch 1.6.0, since it was built {said}"):
        _library.load_executorch_kernels("1.6.0")


def test_build_options_cover_all_the_programs(capsys):
    other = stock(lambda x: (x.half() * 2).atan(), torch.ones(3, dtype=torch.uint8))
    print_build_options(STORED, other)
    assert capsys.readouterr().out.split()[:3] == [
        "-DLANEWISE_OPS=add,allclose,clamp_min,copy,floor_divide,lt,mul,where",
        "-DLANEWISE_DTYPES=bool,float16,float32,int64,uint8",
        "-DEXECUTORCH_SELECT_OPS_LIST=aten::atan.out",
    ]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("aten::a $(b)\n.out", r"an op named 'aten::a \$\(b\)\\n.out'"),
        ("lanewise::newer.out", "lanewise::newer.out, which this version of Lanewise does not"),
    ],
)
def test_build_options_pass_on_no_strange_name(name, message, capsys):
    with pytest.raises(ValueError, match=message):
        print_build_options(assemble((name, 1)))
    assert capsys.readouterr().out == ""


def test_a_damaged_program_gets_a_clear_error():
    whole, rng = STORED.read_bytes(), random.Random(0)
    for data in (b"", b"not a program" * 9, whole[:30], whole[: len(whole) // 2]):
        with pytest.raises(ValueError, match="cannot read the data as an ExecuTorch program"):
            print_build_options(data)
    refused = 0
    for _ in range(200):
        data = bytearray(whole)
        data[rng.randrange(len(data))] ^= 1 << rng.randrange(8)
        try:
            print_build_options(bytes(data))
        except ValueError:
            refused += 1
    assert 0 < refused < 200


def test_the_command_line_says_which_file_is_missing(tmp_path):
    done = run_python("-m", "lanewise.export", tmp_path / "absent.pte")
    assert (done.returncode, done.stdout) == (1, "")
    assert "absent.pte" in done.stderr
    assert "Traceback" not in done.stderr


def xnnpack():
    from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner

    return [XnnpackPartitioner()]


@pytest.mark.parametrize(
    "options", [dict, lambda: {"fuse": True}, lambda: {"partitioner": xnnpack()}]
)
def test_a_negative_zero_keeps_its_sign(options):
    def function(x):
        return (
            x / -0.0, x / 0.0, torch.where(x > 0, -0.0, x), x.masked_fill(x > 0, -0.0),
            torch.full_like(x, -0.0),
            torch.cond(x.sum() > 0, lambda t: t * -0.0, lambda t: t + 1, (x,)),
        )  # fmt: skip

    x = torch.ones(67)
    program = to_executorch(Formula(function), x, **options())
    assert_all_same(load(program.buffer)(x), function(x))


@pytest.mark.parametrize(
    ("dtype", "options"),
    [
        (torch.float32, dict),
        (torch.float16, dict),
        (torch.float32, lambda: {"partitioner": xnnpack()}),
    ],
)
def test_no_number_is_cast_at_run_time(dtype, options):
    def function(x):
        branch = torch.cond(x.sum() > 0, F.hardsigmoid, torch.neg, (x,))
        return F.hardswish(x), F.hardsigmoid(x), branch

    x = torch.linspace(-4, 5, 67).to(dtype)
    program = to_executorch(Formula(function), x, **options())
    for module in program.exported_program().graph_module.modules():
        if not isinstance(module, torch.fx.GraphModule):  # A delegate.
            continue
        casts = [n for n in module.graph.nodes if "_to_dim_order_copy" in str(n.target)]
        assert all(node.meta["val"].dim() > 0 for node in casts)
    torch.testing.assert_close(load(program.buffer)(x), list(function(x)))
