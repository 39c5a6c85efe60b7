"""`python -m lanewise diff` on what `torch.save` pickles beside the tensors."""

import argparse
import collections
import copyreg
import dataclasses
import datetime
import enum
import functools
import os
import random
import sys
import types
import zipfile
from decimal import Decimal
from pathlib import Path, PurePosixPath, PureWindowsPath

import numpy as np
import pytest
import torch
from torch.testing._internal.two_tensor import TwoTensor

from diff_fixtures import diff as diff
from diff_fixtures import in_a_folder_of_its_own as in_a_folder_of_its_own
from diff_fixtures import places
from diff_fixtures import trouble as trouble
from lanewise.__main__ import main

pytestmark = [pytest.mark.cpu_only, pytest.mark.filterwarnings("ignore")]

WAYS = [(protocol, is_zip) for protocol in (2, 3, 4, 5) for is_zip in (True, False)]
every_way = pytest.mark.parametrize("way", WAYS, ids=str)


def save(value, name, way=WAYS[0]):
    torch.save(value, name, pickle_protocol=way[0], _use_new_zipfile_serialization=way[1])
    return name


class Reduces:
    def __init__(self, *parts):
        self.parts = parts

    def __reduce__(self):
        return self.parts


class Mode(enum.Enum):
    TRAIN, TEST = 1, 2


@dataclasses.dataclass(frozen=True)
class Config:
    @dataclasses.dataclass(slots=True)
    class Inner:
        value: object

    value: object


class Attributes(dict):
    pass


class Items(list):
    pass


class Tagged(torch.Tensor):
    pass


Pair = collections.namedtuple("Pair", "first second")


def with_attribute(target, value):
    target.note = value
    return target


def training_state(n):
    """Every value depends on n, which is 1 or 2."""
    x, zone = torch.full((2,), float(n)), datetime.timezone(datetime.timedelta(hours=n))
    return {
        "tensor": x,
        "scalar": np.float32(n),
        "word": np.str_("a" * (n - 1)),
        "array": np.arange(3) * n,
        "dates": np.array([1], ["m8[Y]", "m8[M]"][n - 1]),
        "objects": np.array([None, n], object),
        "masked": np.ma.masked_array([1, 1], [0, n - 1]),
        "numpy_dtype": np.dtype(f"i{n}"),
        "numpy_state": np.random.RandomState(n).get_state(),
        "random_state": np.random.RandomState(n),
        "generator": np.random.default_rng(n),
        "python_state": random.Random(n).getstate(),
        "python_random": random.Random(n),
        "torch_generator": torch.Generator().manual_seed(n),
        "args": argparse.Namespace(lr=n / 10, nested=types.SimpleNamespace(x=x)),
        "class": [argparse.Namespace, types.SimpleNamespace][n - 1](lr=1),
        "path": Path("runs") / str(n),
        "windows": PureWindowsPath(f"C:\\runs\\{n}"),
        "flavour": [PurePosixPath, PureWindowsPath][n - 1]("runs"),
        "set": {Mode(n), "a", (1, Path()), frozenset([np.int64(3)]), Config("b")},
        "set_of_tensors": {x},
        "deque": collections.deque([x, 0.5], maxlen=4),
        "counter": collections.Counter(a=n),
        "default": collections.defaultdict(list, a=[n]),
        "when": datetime.datetime(2024, 1, n),
        "zone": datetime.datetime(2024, 1, 1, tzinfo=zone),
        "span": datetime.timedelta(n),
        "enum": Mode(n),
        "dataclass": Config(x),
        "slots": Config.Inner(x),
        "pair": Pair(x, None),
        "dict_subclass": with_attribute(Attributes(note=0), n),
        "list_subclass": Items([x]),
        "by_object": {Mode(n): 0, np.int64(1): 0},
        "by_holder": {Config(x): 0},
        "by_twins": {object(): n, object(): 0},
        "function": functools.partial([min, max][n - 1], key=abs),
        "keywords": Reduces(copyreg.__newobj_ex__, (Reduces, (n,), {})),
        "setter": Reduces(Config, (), {"value": n}, None, None, setattr),
        "decimal": Decimal(n),
        "range": range(n),
        "complex": complex(0, n),
        "bytes": b"\xff" * (n - 1),
        "bytearray": bytearray(n - 1),
        "size": torch.Size([3] * (n - 1)),
        "device": torch.device("cuda", n),
        "module": torch.nn.Dropout(n / 10),
        "attribute": with_attribute(torch.ones(1), n),
        "parameter": with_attribute(torch.nn.Parameter(torch.ones(1)), n),
        "subclass": x.as_subclass(Tagged),
        "wrapper": TwoTensor(torch.ones(2), x),
        "nested": torch.nested.nested_tensor([x, x[:1]]),
        "storage": x.storage(),
        "untyped": x.clone().untyped_storage(),
    }


@every_way
def test_training_state(diff, way):
    state = training_state(1)
    assert diff(save(state, "a", way), save(training_state(1), "same", way)) == {}
    found = diff("a", save(training_state(2), "b", way))
    assert {key.split(".")[0] for key in found} == set(state)
    for key in "tensor", "args.nested.x", "dataclass.value", "slots.value", "deque.0", "storage":
        assert places(found[key]) == [[0], [1]]
    assert [key for key in found if key.startswith("python_state")] == ["python_state.1"]
    assert found["path"]["expected"] == {"value": "Path('runs/2')"}
    assert found["when"]["expected"] == {"value": "2024-01-02 00:00:00"}
    assert found["device"]["expected"] == {"value": "cuda:2"}
    assert main(["diff", "a", "b"]) == 1


@every_way
def test_one_protocol_against_another(diff, way):
    for n in 1, 2:
        state = training_state(n)
        del state["keywords"]  # Protocol 4 changed how keyword arguments are spelled.
        assert diff(save(state, "a", way), save(state, "b")) == {}


@every_way
def test_numpy_values_against_numpys_own_file(diff, way):
    x = np.arange(24).reshape(2, 3, 4)
    record = np.dtype([("n", "u1"), ("v", ">f4", 2), ("s", [("t", "M8[2D]")])], align=True)
    arrays = [
        x.astype(each) for each in ("?", "f2", ">i4", "c8", "g", "U3", "S2", "m8[ns]", record)
    ]
    arrays += [x.T, x.transpose(1, 0, 2), x[:, ::2], x[:0], np.array(1.5), np.array([""])]
    saved = {str(at): each for at, each in enumerate(arrays)}
    saved |= {f"scalar{key}": each.flat[-1] for key, each in saved.items() if each.size}
    np.savez("b.npz", **saved)
    assert diff(save(saved, "a", way), "b.npz") == {}


def test_numbers_in_objects_take_the_tolerance(diff):
    a, b = ({"best": np.float64(x), "args": argparse.Namespace(lr=x)} for x in (1, 1.001))
    assert set(diff(save(a, "a"), save(b, "b"))) == {"best", "args.lr"}
    assert diff("a", "b", "--rtol", "0.01") == {}


def test_a_whole_model_that_holds_itself(diff):
    model = torch.nn.Sequential(torch.nn.Linear(2, 2))
    model.owner = Config(model)
    save(model, "a", (2, False))
    model[0].bias.data[1] += 1
    assert list(diff("a", save(model, "b"))) == ["_modules.0._parameters.bias"]


@every_way
def test_no_code_runs(diff, monkeypatch, way):
    monkeypatch.setenv("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD", "1")
    monkeypatch.syspath_prepend(Path.cwd())
    Path("trap.py").write_text("open('marker', 'w').close()\nclass Trap: pass")
    opens = Reduces(open, ("marker", "w"))
    payloads = [
        opens,
        __import__("trap").Trap(),
        Reduces(os.mkdir, ("marker",)),
        Reduces(exec, ("open('marker', 'w')",)),
        Reduces(torch._tensor._rebuild_from_type_v2, (open, torch.Tensor, ("marker", "w"), {})),
        Reduces(torch.storage._load_from_bytes, (Path(save(opens, "inner")).read_bytes(),)),
        Reduces(Path, (), "marker", None, None, os.symlink),
        np.array([opens]),
        {opens: {opens}},
    ]
    names = [save(payload, f"{at}.pt", way) for at, payload in enumerate(payloads)]
    del sys.modules["trap"]
    Path("marker").unlink()
    for name in names:
        assert diff(name, name) == {}
    assert not os.path.lexists("marker") and "trap" not in sys.modules
    torch.load(names[0], weights_only=False).close()
    assert Path("marker").exists()


def test_torchs_own_setting_changes_nothing(diff, monkeypatch):
    monkeypatch.setenv("TORCH_FORCE_WEIGHTS_ONLY_LOAD", "1")
    assert diff(save(Config(1), "a"), "a") == {}


def test_a_storage_is_its_elements(diff):
    x = torch.arange(4.0)
    assert diff(save(x.storage(), "a"), save(x, "b")) == {}
    assert diff(save(x.untyped_storage(), "a"), save(x.view(torch.uint8), "b")) == {}


def test_a_big_endian_file(diff):
    for dtype in "i2", "f8", "c8":
        x = np.arange(3).astype(dtype)
        save(torch.from_numpy(x.byteswap()), "little")
        with zipfile.ZipFile("little") as old, zipfile.ZipFile("big", "w") as new:
            for name in old.namelist():
                new.writestr(name, b"big" if name.endswith("byteorder") else old.read(name))
        assert torch.load("big").tolist() == x.tolist()
        assert diff("big", save(torch.from_numpy(x), "b")) == {}


@pytest.mark.parametrize(
    ("offset", "size", "stride"), [(0, 5, 1), (1, 4, 1), (-1, 2, 1), (3, 2, -1), (0, 3, 2**63 - 1)]
)
@pytest.mark.parametrize("way", WAYS[:2], ids=str)
def test_a_tensor_beyond_its_storage(trouble, way, offset, size, stride):
    tensors = [torch.ones(4)]
    if hasattr(torch, "quantize_per_tensor"):
        tensors.append(torch.quantize_per_tensor(tensors[0], 1.0, 0, torch.qint8))
    for x in tensors:
        build, (storage, _, _, _, *rest) = x.__reduce_ex__(2)
        bad = Reduces(build, (storage, offset, (size,), (stride,), *rest))
        assert "a: w: damaged" in trouble(save({"w": bad, "next": torch.ones(9)}, "a", way))


@pytest.mark.parametrize("layout", ["coo", "csr", "csc", "bsr", "bsc"])
@pytest.mark.parametrize("index", [-1, 4, 2**40])
def test_a_sparse_tensor_with_a_bad_index(trouble, layout, index):
    blocks = {"blocksize": (2, 2)} if layout[0] == "b" else {}
    for part in range(1 if layout == "coo" else 2):
        x = torch.eye(4).to_sparse(layout=getattr(torch, f"sparse_{layout}"), **blocks)
        x.__reduce_ex__(2)[1][1][part].view(-1)[1] = index
        assert "a: w: damaged" in trouble(save({"w": x}, "a"))


@pytest.mark.parametrize("way", [WAYS[0], WAYS[-1]], ids=str)
def test_any_damage_gives_a_verdict_or_one_line(capsys, way):
    saved = {"w": torch.eye(2).to_sparse_csr(), "n": np.ones(2), "c": Config({Path("a")})}
    whole, draw, codes = Path(save(saved, "a", way)).read_bytes(), random.Random(0), set()
    for _ in range(150):
        data = bytearray(whole)
        data[draw.randrange(900)] = draw.randrange(256)
        Path("b").write_bytes(data)
        codes.add(code := main(["diff", "a", "b"]))
        assert capsys.readouterr().err.count("\n") == (code == 2)
    assert codes == {0, 1, 2}
