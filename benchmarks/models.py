"""Runs two real models with and without `lanewise.enabled()`, and compares answers and times.

It needs transformers, timm and matplotlib, and downloads the weights from Hugging Face.
"""

import argparse
import sys
from collections.abc import Callable
from contextlib import nullcontext
from time import perf_counter

import timm
import torch
from matplotlib import cbook, image
from torch.profiler import ProfilerActivity, profile
from transformers import AutoModelForCausalLM, AutoTokenizer

import lanewise
from recording import Row, add_json_option, record

Run = Callable[[], torch.Tensor]
SIDES = {"ATen": nullcontext, "Lanewise": lanewise.enabled}


def generation() -> Run:
    """40 greedy tokens after a prompt."""
    name = "distilbert/distilgpt2"
    tokenizer, model = (
        AutoTokenizer.from_pretrained(name),
        AutoModelForCausalLM.from_pretrained(name),
    )
    prompt = tokenizer("The two tensors had different shapes, so the library", return_tensors="pt")
    options = {"max_new_tokens": 40, "do_sample": False, "pad_token_id": tokenizer.eos_token_id}
    return lambda: model.generate(**prompt, **options)


def classification() -> Run:
    """The five best classes of each of 16 uint8 crops of a photograph, normalised on the way in."""
    model = timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True).eval()
    mean, std = (torch.tensor(model.pretrained_cfg[key]) for key in ("mean", "std"))
    photo = torch.tensor(image.imread(cbook.get_sample_data("grace_hopper.jpg")))
    crops = torch.stack(
        [photo[y : y + 224, x : x + 224] for y in range(0, 376, 94) for x in range(0, 288, 72)]
    )
    return lambda: model(((crops / 255 - mean) / std).permute(0, 3, 1, 2)).topk(5).indices


def seconds_in(ops: set[str], run: Run) -> float:
    """In the calls of these ops that no other of them made, by torch's profiler."""
    with profile(activities=[ProfilerActivity.CPU]) as recording:
        run()

    def is_outermost(event: torch.autograd.profiler_util.FunctionEvent) -> bool:
        parent = event.cpu_parent
        return parent is None or (parent.name not in ops and is_outermost(parent))

    return (
        sum(e.cpu_time_total for e in recording.events() if e.name in ops and is_outermost(e)) / 1e6
    )


def compare(name: str, run: Run, rounds: int) -> Row:
    expected = run()
    with lanewise.enabled():
        actual = run()
    stats = lanewise.stats()
    ops = {op.partition(".")[0] for op, calls in stats.items() if calls.taken}
    whole = dict.fromkeys(SIDES, float("inf"))
    inside = dict(whole)
    for _ in range(rounds):
        for side, context in SIDES.items():
            with context():
                start = perf_counter()
                run()
                whole[side] = min(whole[side], perf_counter() - start)
                inside[side] = min(inside[side], seconds_in(ops, run))

    agrees = torch.equal(actual, expected)
    taken, left = map(sum, zip(*stats.values(), strict=True))
    verdict = "the same" if agrees else "A DIFFERENT"
    print(f"{name}: {verdict} answer; {taken} calls taken, {left} left")
    for side in SIDES if rounds else ():
        total, part = whole[side] * 1e3, inside[side] * 1e3
        print(f"  {side:<9}{total:8.1f} ms in all{part:8.1f} ms in those ops")
    return {"name": name, "agrees": agrees, "taken": taken, "seconds": whole, "inside": inside}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=10, help="0 only checks (default: 10)")
    parser.add_argument("--threads", type=int, default=1)
    add_json_option(parser)
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    with torch.inference_mode():
        models = {"distilgpt2": generation(), "resnet18": classification()}
        rows = [compare(name, run, args.rounds) for name, run in models.items()]
    record(rows, args.json)
    return 0 if all(row["agrees"] for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
