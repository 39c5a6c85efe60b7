"""`python -m lanewise diff` on Hugging Face folders, their indexes and their shards."""

import json
import sys
from pathlib import Path

import pytest
import torch

from diff_fixtures import diff as diff
from diff_fixtures import in_a_folder_of_its_own as in_a_folder_of_its_own
from diff_fixtures import places
from diff_fixtures import trouble as trouble
from lanewise.__main__ import main
from support import run_python

pytestmark = [pytest.mark.cpu_only, pytest.mark.filterwarnings("ignore")]

INDEX = "m/model.safetensors.index.json"
FIRST, LAST = (f"model-0000{n}-of-00003.safetensors" for n in (1, 3))


def weights():
    return {name: torch.full((4,), float(at)) for at, name in enumerate("abcdef")}


def save(state, folder, pattern="model{suffix}.safetensors", shard_bytes=32):
    """As Hugging Face's own library writes a folder."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    pytest.importorskip("huggingface_hub").save_torch_state_dict(
        state,
        folder,
        filename_pattern=pattern,
        max_shard_size=shard_bytes,
        safe_serialization=pattern.endswith(".safetensors"),
    )
    return folder


def remap(**changes):
    document = json.loads(Path(INDEX).read_text())
    merged = document["weight_map"] | changes
    document["weight_map"] = {key: name for key, name in merged.items() if name is not ...}
    Path(INDEX).write_text(json.dumps(document))


@pytest.fixture(autouse=True)
def one_file(in_a_folder_of_its_own):
    torch.save(weights(), "one.pt")


@pytest.mark.parametrize("shard_bytes", [32, 1000])
@pytest.mark.parametrize(
    "pattern",
    [
        "model{suffix}.safetensors",
        "pytorch_model{suffix}.bin",
        "diffusion_pytorch_model{suffix}.safetensors",
        "adapter_model{suffix}.safetensors",
        "model.fp16{suffix}.safetensors",
        "consolidated{suffix}.safetensors",
    ],
)
def test_a_folder_against_one_file(diff, pattern, shard_bytes):
    save(weights(), "m", pattern, shard_bytes)
    Path("m/config.json").write_text("{}")
    Path("m/flax_model.msgpack.index.json").write_text("{}")
    for name in "optimizer.pt", "training_args.bin", "rng_state_0.pth", "._model.safetensors":
        torch.save(1, f"m/{name}")
    assert diff("m", "one.pt") == diff("one.pt", "m/") == {}
    other = weights()
    other["e"][2] += 1
    found = diff("m", save(other, "other", shard_bytes=48))
    assert (list(found), places(found["e"])) == (["e"], [[2]])


@pytest.mark.parametrize("name", ["index.fp16.json", "fp16.index.json"])
def test_an_index_with_a_variant(diff, name):
    save(weights(), "m")
    index = Path(INDEX).rename(f"m/model.safetensors.{name}")
    assert diff("m", "one.pt") == diff(str(index), "one.pt") == {}


def test_the_output_names_the_file_that_was_read(capsys):
    assert main(["diff", save(weights(), "m"), "one.pt"]) == 0
    assert capsys.readouterr().out == f"6 keys: 6 the same.\nThe files were {INDEX} and one.pt.\n"
    main(["diff", "m", "one.pt", "--json"])
    assert json.loads(capsys.readouterr().out)["actual"] == INDEX


def test_an_index_of_one_file(diff):
    save(weights(), "m", shard_bytes=1000)
    Path(INDEX).write_text(json.dumps({"weight_map": dict.fromkeys("abcdef", "model.safetensors")}))
    assert diff("m", "one.pt") == {}


def test_a_snapshot_of_links_into_the_cache(diff):
    snapshot = Path("snapshots/main")
    snapshot.mkdir(parents=True)
    for at, path in enumerate(list(Path(save(weights(), "blobs")).iterdir())):
        path.rename(f"blobs/{at}")
        (snapshot / path.name).symlink_to(f"../../blobs/{at}")
    assert diff(str(snapshot), "one.pt") == diff(f"{snapshot}/{Path(INDEX).name}", "one.pt") == {}


def test_folders_with_no_single_checkpoint(trouble):
    save(weights(), "formats")
    torch.save(weights(), "formats/pytorch_model.bin")
    assert "name one of model.safetensors.index.json, pytorch_model.bin" in trouble("formats")
    for name in "model.safetensors", "model.fp16.safetensors":
        save(weights(), "variants", name.replace(".s", "{suffix}.s"), 1000)
    assert "name one of model.fp16.safetensors, model.safetensors" in trouble("variants")
    for part in "unet", "vae":
        save(weights(), f"pipeline/{part}", "diffusion_pytorch_model{suffix}.safetensors", 1000)
    assert "name one of unet, vae" in trouble("pipeline")
    save(weights(), "m")
    Path(INDEX).unlink()
    torch.save(1, "m/other.pt")
    assert f"shards such as {FIRST}, but no index" in trouble("m")


@pytest.mark.parametrize(
    "name", ["../one.pt", "x/../../one.pt", "{}/one.pt", "..\\one.pt", "C:one.pt", "\\one.pt", ".."]
)
def test_an_index_may_not_leave_its_folder(trouble, name):
    Path("m/x").mkdir(parents=True)
    weight_map = dict.fromkeys(weights(), name.format(Path.cwd()))
    Path(INDEX).write_text(json.dumps({"weight_map": weight_map}))
    assert "outside its folder" in trouble(INDEX) and "outside its folder" in trouble("m")


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"new": FIRST}, f"maps 'new' to {FIRST}, which lacks it"),
        ({"a": ...}, f"does not map 'a' to {FIRST}, which holds it"),
        ({"a": LAST}, f"maps 'a' to {LAST}, which lacks it"),
        ({"e": ..., "f": ...}, f"maps no key to the shard {LAST}"),
        ({"new": "gone.bin"}, "m/gone.bin: No such file"),
        ({"new": "."}, "is a directory"),
        ({"new": Path(INDEX).name}, "is not a safetensors"),
        *(({"a": name}, "no file name") for name in ("", None, 1, [FIRST], "a\0")),
    ],
)
def test_an_index_that_disagrees_with_its_shards(trouble, changes, reason):
    save(weights(), "m")
    remap(**changes)
    assert reason in trouble(INDEX)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ('{"weight_map": {"a": ', "not valid JSON"),
        ("<html>", "not valid JSON"),
        ('{"weight_map": {"a": "x", "a": "y"}}', "'a' more than once"),
        *((text, '"weight_map"') for text in ("[]", "{}", '{"weight_map": {}}')),
        ('{"weight_map": ["a"]}', '"weight_map"'),
    ],
)
def test_a_malformed_index(trouble, text, reason):
    save(weights(), "m")
    Path(INDEX).write_text(text)
    assert reason in trouble(INDEX) and reason in trouble("m")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_name_and_encoding_of_an_index_do_not_matter(diff, encoding):
    save(weights(), "m")
    remap(a=f"./{FIRST}")
    Path("m/list").write_text('{"meta":{},' + Path(INDEX).read_text()[1:], encoding)
    assert diff("m/list", "one.pt") == {}


MEMORY = """
import re
from lanewise.__main__ import main

def peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])

main(["diff", "warm.pt", "warm.pt"])
before = peak()
assert main(["diff", "safe", "bin"]) == 0
print(peak() - before)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_stays_near_one_pair_of_tensors():
    state = {f"w{at}": torch.ones(2**18) for at in range(64)}
    torch.save(state["w0"], "warm.pt")
    save(state, "safe", shard_bytes=2**25)
    save(state, "bin", "pytorch_model{suffix}.bin", 2**25)
    done = run_python("-c", MEMORY)
    assert done.returncode == 0, done.stderr
    assert int(done.stdout.split()[-1]) < 16 * 1024
