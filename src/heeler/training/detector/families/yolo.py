"""A network in the style of YOLOv5s: a CSP backbone, a PAN neck and three anchors a cell."""

import math
from collections.abc import Sequence

import numpy as np
import timm
import torch
from timm.layers import ConvNormAct
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, interpolate, max_pool2d

from heeler.io.datasets import LabelledPicture
from heeler.training.detector.families.cells import STRIDES_PX, cell_grid, covers, generalised_iou, iou
from heeler.training.detector.families.network import Network, Phase, normalise
from heeler.training.detector.views import read_small

SIDE_PX = 640
CHANNELS = (128, 256, 512)
ANCHORS = 3
MOST_STRETCH = 4.0  # Of an anchor's side, either way.
BOX_WEIGHT = 2.0


class Yolo(Network):
    name = "yolo"
    # The hub's CSP backbones are several times larger, so this one learns from nothing and is never frozen.
    phases = (Phase(0.9, (256,), has_live_statistics=True), Phase(1.0, (256, 416)))
    square_px = SIDE_PX
    batch_pixels = 4 * 256**2
    peak_rate = 1.5e-3
    backbone_rate_share = 1.0

    def __init__(self) -> None:
        super().__init__()
        fine, middle, coarse = CHANNELS
        self.backbone = timm.create_model("cs3darknet_focus_s", features_only=True, out_indices=(-3, -2, -1))
        self.before_pools, self.after_pools = _convolution(coarse, middle), _convolution(4 * middle, coarse)
        self.narrowings = nn.ModuleList([_convolution(coarse, middle), _convolution(middle, fine)])
        self.downwards = nn.ModuleList([_Stage(coarse, middle), _Stage(middle, fine)])
        self.shrinks = nn.ModuleList(_convolution(n, n, size=3, stride=2) for n in (fine, middle))
        self.upwards = nn.ModuleList([_Stage(middle, middle), _Stage(coarse, coarse)])
        self.heads = nn.ModuleList(_head(n) for n in CHANNELS)
        self.anchors_px = nn.Buffer(torch.full((len(STRIDES_PX), ANCHORS, 2), 64.0))

    def backbone_weights(self) -> list[nn.Parameter]:
        return list(self.backbone.parameters())

    def prepare(self, pictures: Sequence[LabelledPicture]) -> None:
        """The anchors are the mean shapes of nine equal groups of boxes, from small to large."""
        shapes = np.vstack([read_small(picture, SIDE_PX).boxes[:, 2:] for picture in pictures])
        count = len(STRIDES_PX) * ANCHORS
        by_area = np.repeat(shapes[np.argsort(shapes.prod(axis=1))], count, axis=0).reshape(count, -1, 2)
        self.anchors_px.copy_(torch.from_numpy(by_area.mean(axis=1)).view_as(self.anchors_px).clamp(min=2))

    def features(self, images: Tensor) -> list[Tensor]:
        *laterals, x = self.backbone(normalise(images))
        pools = [self.before_pools(x)]
        for _ in range(3):
            pools.append(max_pool2d(pools[-1], 5, stride=1, padding=2))
        x, narrowed = self.after_pools(torch.cat(pools, dim=1)), []
        for narrowing, stage in zip(self.narrowings, self.downwards, strict=True):
            narrowed.append(narrowing(x))
            x = stage(torch.cat([interpolate(narrowed[-1], scale_factor=2.0), laterals.pop()], dim=1))
        levels = [x]
        for shrink, stage in zip(self.shrinks, self.upwards, strict=True):
            levels.append(stage(torch.cat([shrink(levels[-1]), narrowed.pop()], dim=1)))
        return levels

    def loss(self, features: list[Tensor], side_px: int, truth: Tensor, ignored: Tensor) -> Tensor:
        """An anchor learns the boxes of about its shape whose centres are within a cell of its own."""
        centres, strides, anchors = self._anchor_grid(side_px)
        boxes, logits = self._predict(features, side_px)
        corner, size = truth[:, :, None].split(2, dim=3)
        stretch = (size / anchors).maximum(anchors / size).amax(dim=3)  # (batch, objects, anchors)
        is_near = ((corner + size / 2 - centres).abs() < strides).all(dim=3)
        least_stretch, owner = stretch.where(is_near, math.inf).min(dim=1)
        is_taught = least_stretch < MOST_STRETCH
        matched = truth.gather(1, owner[..., None].expand(-1, -1, 4))
        overlap = iou(boxes, matched)
        generalised = generalised_iou(boxes, matched)
        counts = is_taught | ~covers(ignored, centres).any(dim=1)
        score_loss = binary_cross_entropy_with_logits(logits, overlap.detach() * is_taught, reduction="none")
        box_loss = (1 - generalised) * is_taught
        return (score_loss * counts + BOX_WEIGHT * box_loss).sum() / is_taught.sum().clamp(min=1)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        boxes, logits = self._predict(self.features(image), SIDE_PX)
        return boxes, logits.sigmoid()

    def _predict(self, levels: list[Tensor], side_px: int) -> tuple[Tensor, Tensor]:
        outputs = [head(x).permute(0, 2, 3, 1) for head, x in zip(self.heads, levels, strict=True)]
        raw = torch.cat([output.reshape(len(output), -1, 5) for output in outputs], dim=1).float()
        centres, strides, anchors = self._anchor_grid(side_px)
        shifts, growth = (2 * raw[..., :4].sigmoid()).split(2, dim=2)
        sizes = anchors * growth.square()
        return torch.cat([centres + strides * (shifts - 1) - sizes / 2, sizes], dim=2), raw[..., 4]

    def _anchor_grid(self, side_px: int) -> tuple[Tensor, Tensor, Tensor]:
        """The centre, stride and size of every anchor."""
        grid = cell_grid(side_px, side_px, self.anchors_px.device)
        centres, strides = (values[:, None].expand(-1, ANCHORS, -1).flatten(0, 1) for values in grid)
        sizes = [self.anchors_px[i].repeat((side_px // px) ** 2, 1) for i, px in enumerate(STRIDES_PX)]
        return centres, strides, torch.cat(sizes)


class _Stage(nn.Module):
    """A cross-stage block: half of the channels go through a bottleneck, and half go round it."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        half = outputs // 2
        self.split, self.join = _convolution(inputs, outputs), _convolution(outputs, outputs)
        self.bottleneck = nn.Sequential(_convolution(half, half), _convolution(half, half, size=3))

    def forward(self, x: Tensor) -> Tensor:
        through, around = self.split(x).chunk(2, dim=1)
        return self.join(torch.cat([self.bottleneck(through), around], dim=1))


def _convolution(inputs: int, outputs: int, size: int = 1, stride: int = 1) -> nn.Module:
    return ConvNormAct(inputs, outputs, size, stride, act_layer=nn.SiLU)


def _head(inputs: int) -> nn.Module:
    output = nn.Conv2d(inputs, 5 * ANCHORS, 1)
    output.bias = nn.Parameter(torch.tensor([0.0, 0.0, 0.0, 0.0, math.log(0.01)] * ANCHORS))
    return output
