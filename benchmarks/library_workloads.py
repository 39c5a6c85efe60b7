"""Other people's functions, called as their users call them."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import kornia
import torch
import torchvision
from torch import Tensor
from torch.distributions import Categorical, Independent, MixtureSameFamily, Normal
from torchao.quantization.qat import FakeQuantizedLinear, IntxFakeQuantizeConfig
from torchvision.models.detection._utils import Matcher
from torchvision.transforms import v2

Wrap = Callable[[Callable[..., Any]], Callable[..., Any]]


class Workload(NamedTuple):
    name: str
    # Takes what is to be applied to the library's function, and gives one whole call. Every call of
    # `make` starts from the same state.
    make: Callable[[Wrap], Callable[[], Any]]
    has_backward: bool = False


def _forward(name: str, function: Callable[..., Any], *inputs: Tensor) -> Workload:
    def make(wrap: Wrap) -> Callable[[], Any]:
        wrapped = wrap(function)
        return torch.no_grad()(lambda: wrapped(*inputs))

    return Workload(name, make)


def _with_gradient(name: str, loss: Callable[..., Tensor], *inputs: Tensor) -> Workload:
    def make(wrap: Wrap) -> Callable[[], Any]:
        wrapped, leaves = wrap(loss), [x for x in inputs if x.requires_grad]
        return lambda: (value := wrapped(*inputs), *torch.autograd.grad(value, leaves))

    return Workload(name, make, has_backward=True)


def _boxes(count: int) -> Tensor:
    corners = torch.rand(count, 2) * 600
    return torch.cat([corners, corners + torch.rand(count, 2) * 200 + 1], 1)


def _diffuse(u: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
    """One step of the Gray-Scott model."""

    def laplacian(z: Tensor) -> Tensor:
        return z[:-2, 1:-1] + z[2:, 1:-1] + z[1:-1, :-2] + z[1:-1, 2:] - 4 * z[1:-1, 1:-1]

    a, b = u[1:-1, 1:-1], v[1:-1, 1:-1]
    reaction = a * b * b
    return (
        a + 0.16 * laplacian(u) - reaction + 0.035 * (1 - a),
        b + 0.08 * laplacian(v) + reaction - 0.1 * b,
    )


def _accelerations(positions: Tensor, masses: Tensor) -> Tensor:
    offsets = positions[None] - positions[:, None]
    squares = (offsets * offsets).sum(-1) + 0.01
    return (offsets * (masses / (squares * squares.sqrt()))[..., None]).sum(1)


def _log_likelihood(points: Tensor, logits: Tensor, means: Tensor, log_scales: Tensor) -> Tensor:
    weights = Categorical(logits=logits, validate_args=False)
    parts = Independent(Normal(means, log_scales.exp(), validate_args=False), 1)
    return MixtureSameFamily(weights, parts, validate_args=False).log_prob(points).mean()


def _adamw(wrap: Wrap) -> Callable[[], Any]:
    torch.manual_seed(0)
    parameters = list(torchvision.models.resnet18().parameters())
    for each in parameters:
        each.grad = torch.randn_like(each)
    optimizer = torch.optim.AdamW(parameters, foreach=False)
    step = wrap(lambda: optimizer.step())
    return lambda: (step(), parameters)[1]


def workloads() -> Iterator[Workload]:
    torch.manual_seed(0)
    color, ops = kornia.color, torchvision.ops
    preprocess = v2.Compose(
        [
            v2.Resize(256),
            v2.CenterCrop(224),
            v2.ToDtype(torch.float32, scale=True),
            v2.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
        ]
    )
    photos = torch.randint(256, (8, 375, 500, 3), dtype=torch.uint8).permute(0, 3, 1, 2)
    yield _forward("torchvision v2: resize, crop, to float, normalize", preprocess, photos)
    yield _forward(
        "generalized_box_iou, 900 x 300", ops.generalized_box_iou, *map(_boxes, (900, 300))
    )
    matcher = Matcher(0.7, 0.3, allow_low_quality_matches=True)
    yield _forward(
        "box_iou and Matcher, 20 x 120,000",
        lambda truth, anchors: matcher(ops.box_iou(truth, anchors)),
        *map(_boxes, (20, 120_000)),
    )
    yield _with_gradient(
        "sigmoid_focal_loss with backward, 10,000 x 80",
        lambda logits, targets: ops.sigmoid_focal_loss(logits, targets, reduction="sum"),
        torch.randn(10_000, 80, requires_grad=True),
        (torch.rand(10_000, 80) < 0.01).float(),
    )
    images = torch.rand(2, 3, 256, 256)
    yield _forward(
        "kornia RGB to Lab and back, 2 x 3 x 256 x 256",
        lambda x: color.lab_to_rgb(color.rgb_to_lab(x)),
        images,
    )
    yield _forward(
        "kornia RGB to HSV and back", lambda x: color.hsv_to_rgb(color.rgb_to_hsv(x)), images
    )
    yield _forward("reaction-diffusion stencil, 512 x 512", _diffuse, *torch.rand(2, 512, 512))
    yield _forward(
        "N-body accelerations, 768 bodies", _accelerations, torch.randn(768, 3), torch.rand(768)
    )
    yield _with_gradient(
        "Gaussian mixture with gradient, 4,096 x 16 x 32",
        _log_likelihood,
        torch.randn(4096, 32),
        *(torch.randn(size).mul(0.3).requires_grad_() for size in (16, (16, 32), (16, 32))),
    )
    layer = FakeQuantizedLinear(
        1024,
        1024,
        activation_config=IntxFakeQuantizeConfig(torch.int8, "per_token", is_symmetric=False),
        weight_config=IntxFakeQuantizeConfig(torch.int4, group_size=32),
    )
    yield _forward("torchao fake quantization, 1024 x 1024", layer, torch.randn(16, 1024))
    yield Workload("AdamW step for resnet18, foreach=False", _adamw)
