"""`python -m lanewise diff` on files as their own libraries save them, whole and damaged."""

import itertools
import os
import pickle
import shutil
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch

from diff_fixtures import diff as diff
from diff_fixtures import in_a_folder_of_its_own as in_a_folder_of_its_own
from diff_fixtures import places
from diff_fixtures import trouble as trouble
from lanewise.__main__ import main
from support import COMPLEX, DTYPES, FLOAT8, needs_torchscript

pytestmark = [pytest.mark.cpu_only, pytest.mark.filterwarnings("ignore")]

FORMATS = ["safetensors", "pt", "legacy", "npz", "compressed"]


def save(value, name, kind="pt"):
    if kind == "safetensors":
        pytest.importorskip("safetensors.torch").save_file(value, name)
    elif kind in ("pt", "legacy"):
        torch.save(value, name, _use_new_zipfile_serialization=kind == "pt")
    else:
        with Path(name).open("wb") as file:
            if kind == "npy":
                np.save(file, value)
            else:
                (np.savez if kind == "npz" else np.savez_compressed)(file, **value)
    return name


@pytest.mark.parametrize(
    ("left", "right"), list(itertools.combinations_with_replacement(FORMATS, 2))
)
def test_one_format_against_another(diff, left, right):
    a = {"w": torch.randn(3, 4), "scalar": torch.tensor(7), "empty": torch.ones(0, 2)}
    assert diff(save(a, "a", left), save(a, "b", right)) == {}
    a["w"][2, 1] += 1
    found = diff("a", save(a, "c", right))
    assert (list(found), places(found["w"])) == (["w"], [[2, 1]])


@pytest.mark.parametrize("name", ["a.PT", "a.pth", "a.bin", "a.ckpt", "a.npz", "a.safetensors"])
@pytest.mark.parametrize("kind", ["pt", "legacy", "npz", "safetensors"])
def test_the_name_does_not_matter(diff, name, kind):
    saved = {"w": torch.randn(3)}
    assert diff(save(saved, name, kind), save(saved, "b")) == {}


@pytest.mark.parametrize("kind", FORMATS)
def test_an_unnamed_array_pairs_with_a_single_named_one(diff, kind):
    x = torch.randn(5)
    named = save({"logits": x}, "named", kind)
    np.savez("positional.npz", x)
    for unnamed in save(x, "a.npy", "npy"), save(x, "a.pt"), "positional.npz":
        assert diff(unnamed, named) == diff(named, unnamed) == diff(unnamed, "a.npy") == {}
    assert list(diff(save(x + 1, "b.npy", "npy"), named)) == ["logits"]
    assert list(diff(save({"other": x}, "c.pt"), named)) == ["logits", "other"]


def test_a_nested_file_against_a_flat_one(diff):
    w = torch.randn(2)
    nested = save({"layers": [{"w": w}, {"w": w}]}, "a.pt")
    flat = save({"layers.0.w": w, "layers.1.w": -w}, "b.npz", "npz")
    assert list(diff(nested, flat)) == ["layers.1.w"]


@pytest.mark.parametrize("kind", ["pt", "legacy"])
def test_a_training_checkpoint(diff, kind):
    model = torch.nn.Sequential(torch.nn.Embedding(5, 3), torch.nn.Linear(3, 5))
    model[1].weight = model[0].weight
    model(torch.arange(5)).sum().backward()
    optimizer = torch.optim.RMSprop(model.parameters())
    optimizer.step()
    saved = {
        "model": model.state_dict(keep_vars=True),
        "optimizer": optimizer.state_dict(),
        "by_parameter": dict(optimizer.state),
        "rng": torch.get_rng_state(),
        "rest": [3, 0.5, "run", None, b"x", {1, 2}, torch.Size([2]), torch.device("cpu"), {}],
    }
    assert diff(save(saved, "a", kind), save(saved, "b")) == {}
    model[0].weight.data[4, 0] += 1
    saved["optimizer"]["param_groups"][0]["lr"] /= 2
    assert set(diff("a", save(saved, "c"))) == {
        "model.0.weight",
        "model.1.weight",
        "optimizer.param_groups.0.lr",
    }


def test_tensors_saved_from_a_gpu(diff, monkeypatch):
    x = torch.randn(3)
    with monkeypatch.context() as patch:
        patch.setattr(torch.serialization, "location_tag", lambda _: "cuda:7")
        save(x, "a.pt")
    assert b"cuda:7" in Path("a.pt").read_bytes()
    assert diff("a.pt", save(x, "b.pt")) == {}


def test_a_checkpoint_that_was_zipped_again(diff):
    save({"w": torch.zeros(1000)}, "a.pt")
    with zipfile.ZipFile("a.pt") as old, zipfile.ZipFile("b.pt", "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, old.read(name))
    assert diff("a.pt", "b.pt") == {}


@pytest.mark.parametrize("kind", ["pt", "safetensors"])
def test_every_dtype(diff, kind):
    dtypes = [*DTYPES, *FLOAT8]
    if kind == "pt":
        dtypes += [*COMPLEX, torch.complex32, torch.float8_e4m3fnuz, torch.float8_e5m2fnuz]
    a, b = ({str(d): torch.tensor([1.0, x]).to(d) for d in dtypes} for x in (0, 1))
    assert diff(save(a, "a", kind), save(a, "same")) == {}
    found = diff("a", save(b, "b", kind))
    assert set(found) == set(a)
    assert all(places(e) == [[1]] and e["report"]["max_absolute"] == 1 for e in found.values())


def test_packed_bits_are_equal_or_not(diff):
    a, b = (torch.tensor([1, x], dtype=torch.uint8).view(torch.float4_e2m1fn_x2) for x in (2, 3))
    assert places(diff(save(a, "a"), save(b, "b"), "--atol", "9")[""]) == [[1]]


def test_views(diff):
    z = torch.randn(4, 6, dtype=torch.complex64)
    views = [z.T, z[1:, ::2], z.conj(), z.clone().conj().imag, z[0].expand(3, 6)]
    assert diff(save(views, "a"), save([each.contiguous().clone() for each in views], "b")) == {}


def test_meta_tensors_have_only_shapes(diff):
    meta = save(torch.empty(2, device="meta"), "a")
    assert diff(meta, meta) == {}
    assert diff(meta, save(torch.ones(2), "b"))[""]["status"] == "values"


SPARSE = {
    "coo": lambda x: x.to_sparse(),
    "hybrid": lambda x: x.to_sparse(1),
    "csr": lambda x: x.to_sparse_csr(),
    "bsc": lambda x: x.to_sparse_bsc((2, 2)),
    "dense": lambda x: x,
}


@pytest.mark.parametrize(
    ("left", "right"), list(itertools.combinations_with_replacement(SPARSE, 2))
)
def test_sparse_tensors(diff, left, right):
    a = torch.eye(4)
    a[2, 2] = 0
    assert diff(save(SPARSE[left](a), "a"), save(SPARSE[right](a), "b")) == {}
    a[2, 3], a[0, 0] = 5, 0
    found = diff("a", save(SPARSE[right](a), "c"))[""]
    assert places(found) == [[0, 0], [2, 3]]
    assert (found["report"]["count"], found["report"]["max_absolute_at"]["position"]) == (
        16,
        [2, 3],
    )


def test_sparse_tensors_too_large_to_be_dense(diff):
    size = (10**9, 10**9)
    a = torch.sparse_coo_tensor([[5, 5], [10**8, 10**8]], [1.0, 2.0], size)
    b = torch.sparse_coo_tensor([[5], [10**8]], [3.0], size)
    nothing = torch.sparse_coo_tensor(torch.empty(2, 0), [], size)
    assert diff(save(a, "a"), save(b, "b")) == diff(save(nothing, "c"), "c") == {}
    assert places(diff("a", "c")[""]) == [[5, 10**8]]


@pytest.mark.skipif(not hasattr(torch, "quantize_per_tensor"), reason="no quantized tensors")
def test_quantized_tensors(diff):
    x = torch.tensor([[0.5, 1.0], [2.0, -1.0]])
    a = save(torch.quantize_per_tensor(x, 0.5, 0, torch.qint8), "a")
    by_row = torch.quantize_per_channel(x, torch.ones(2) / 4, torch.zeros(2).long(), 0, torch.qint8)
    assert diff(a, save(by_row, "b")) == diff(a, save(x, "c"), "--ignore-dtype") == {}
    assert diff(a, "c")[""]["actual"]["dtype"] == "qint8"
    same_integers = save(torch.quantize_per_tensor(2 * x, 1.0, 0, torch.qint8), "d")
    assert diff(a, same_integers)[""]["report"]["max_absolute"] == 2


@pytest.mark.parametrize("kind", ["npy", "npz", "compressed"])
@pytest.mark.parametrize("dtype", ["<f4", ">f2", ">f8", ">i2", ">u8", ">c8", "?"])
def test_fortran_order_and_big_endian(diff, kind, dtype):
    x = np.arange(12).reshape(3, 4).astype(np.dtype(dtype).newbyteorder("="))
    odd = np.asfortranarray(x).astype(dtype)
    a = save(odd if kind == "npy" else {"x": odd}, "a", kind)
    assert diff(a, save({"x": torch.from_numpy(x)}, "b")) == {}
    x[2, 1] = 0
    assert places(diff(a, save({"x": torch.from_numpy(x)}, "c"))["x"]) == [[2, 1]]


@pytest.mark.parametrize("shape", [(), (0,), (3, 0)])
def test_npy_of_one_element_or_none(diff, shape):
    assert diff(save(np.ones(shape, ">f4"), "a", "npy"), save(torch.ones(shape), "b")) == {}


def test_arrays_that_are_not_numbers(diff):
    def arrays(last):
        inner = [("tag", "U2"), ("z", "c8")]
        return {
            "words": np.array(["a", str(last)], f"U{last + 3}"),
            "bytes": np.array([b"\xff", b"%d" % last]),
            "dates": np.array(["NaT", f"202{last}"], "M8[D]"),
            "long": np.array([1, last], np.longdouble),
            "rows": np.array(
                [(1, 0.5, ("x", 1j)), (1, last, ("y", 2j))],
                [("id", "u1"), ("score", ">f8"), ("inner", inner)],
            ),
        }

    a = save(arrays(1), "a", "npz")
    assert diff(a, a) == {}
    found = diff(a, save(arrays(2), "b", "npz"))
    assert {key: places(entry) for key, entry in found.items()} == dict.fromkeys(
        ["rows.score", "words", "bytes", "dates", "long"], [[1]]
    )
    assert "rows.score" not in diff("a", "b", "--atol", "1")
    assert main(["diff", "a", "b"]) == 1


def test_plain_values_against_an_npz(diff):
    saved = {"epoch": 3, "lr": 0.1, "name": "run", "done": True}
    assert diff(save(saved, "a"), save(saved, "b", "npz")) == {}
    assert diff("b", save(saved | {"name": 1}, "c", "npz"))["name"]["status"] == "dtype"


@pytest.mark.parametrize("kind", [*FORMATS, "npy"])
def test_truncated_files(trouble, kind):
    x = torch.randn(1000)
    whole = Path(save(x if kind == "npy" else {"w": x}, "whole", kind)).read_bytes()
    for size in 1, 7, 20, 100, len(whole) // 2, len(whole) - 1:
        Path("cut").write_bytes(whole[:size])
        trouble("cut")


def test_a_damaged_member_is_named(trouble):
    data = bytearray(Path(save({"w": np.arange(1000)}, "a", "npz")).read_bytes())
    data[4000] ^= 1
    Path("a").write_bytes(data)
    assert "a: w: damaged" in trouble("a")


def test_what_is_no_checkpoint(trouble):
    Path("empty.pt").touch()
    Path("folder.pt").mkdir()
    Path("lfs.bin").write_text("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n")
    Path("page.pt").write_text("<html>Not found</html>")
    Path("plain.pt").write_bytes(pickle.dumps({"a": 1}))
    shutil.make_archive("other", "zip", base_dir="page.pt")
    os.mkfifo("pipe")
    reasons = {
        "absent.pt": "No such file",
        "empty.pt": "is empty",
        "folder.pt": "is a directory",
        "lfs.bin": "git lfs pull",
        "page.pt": "is not a safetensors",
        "plain.pt": "plain pickle",
        "other.zip": "is a zip archive",
        "pipe": "not a regular file",
    }
    for name, reason in reasons.items():
        assert reason in trouble(name)


@needs_torchscript
def test_torchscript(trouble):
    torch.jit.script(torch.nn.Linear(1, 1)).save("a.pt")
    assert "TorchScript" in trouble("a.pt")


class MakesAMarker:
    def __reduce__(self):
        return open, ("marker", "w")


@pytest.mark.parametrize("kind", ["npy", "npz", "pickle"])
def test_other_pickles_are_refused(trouble, kind):
    if kind == "pickle":
        Path("a").write_bytes(pickle.dumps(MakesAMarker()))
    else:
        objects = np.array([MakesAMarker()])
        save(objects if kind == "npy" else {"w": objects}, "a", kind)
    assert "pickle" in trouble("a")
    assert not Path("marker").exists()
    pickle.loads(pickle.dumps(MakesAMarker())).close()
    assert Path("marker").exists()


def test_without_safetensors(trouble, monkeypatch):
    save({"w": torch.ones(1)}, "a", "safetensors")
    monkeypatch.setitem(sys.modules, "safetensors", None)
    assert "pip install safetensors" in trouble("a")
