"""Our own detector: a MobileNet, a depthwise feature pyramid and an anchor-free head."""

import math
from collections.abc import Sequence

import timm
import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate

from heeler.io.datasets import LabelledPicture
from heeler.training.detector.families import hub
from heeler.training.detector.families.cells import STRIDES_PX, cell_grid
from heeler.training.detector.families.network import Network, Phase, normalise
from heeler.training.detector.families.task_aligned import detection_loss

PYRAMID_CHANNELS = 96


class Small(Network):
    name = "small"
    # Batch norm's statistics differ with the input's size, and the exported network has only one set.
    # So they are gathered at one size, then frozen while the network meets crops and whole frames.
    phases = (
        Phase(0.03, (320,), is_backbone_frozen=True, has_live_statistics=True),
        Phase(0.7, (320,), has_live_statistics=True),
        Phase(1.0, (320, 128, 416, 224)),
    )
    batch_pixels = 8 * 320**2
    gpu_batch_factor = 8
    peak_rate = 1e-3
    backbone_rate_share = 0.5

    def __init__(self) -> None:
        super().__init__()
        self.backbone = _Backbone()
        self.laterals = nn.ModuleList(_convolution(n, PYRAMID_CHANNELS) for n in self.backbone.channels)
        self.context = nn.Sequential(_Mixer(4), _Mixer(4))
        self.downwards = nn.ModuleList([_Mixer(1), _Mixer(2)])
        self.shrinks = nn.ModuleList(_separable(stride=2) for _ in range(2))
        self.upwards = nn.ModuleList([_Mixer(2), _Mixer(4)])
        self.heads = nn.ModuleList(_head() for _ in STRIDES_PX)

    def backbone_weights(self) -> list[nn.Parameter]:
        return list(self.backbone.parameters())

    def early_weights(self) -> list[nn.Parameter]:
        return [*self.backbone.stem.parameters(), *self.backbone.stages[0].parameters()]

    def prepare(self, pictures: Sequence[LabelledPicture]) -> None:
        self.backbone.load_imagenet()

    def features(self, images: Tensor) -> list[Tensor]:
        features = self.backbone(normalise(images))
        levels = [lateral(x) for lateral, x in zip(self.laterals, features, strict=True)]
        levels[2] = self.context(levels[2])
        for i in (1, 0):
            levels[i] = self.downwards[i](levels[i] + interpolate(levels[i + 1], scale_factor=2.0))
        for i in (0, 1):
            levels[i + 1] = self.upwards[i](levels[i + 1] + self.shrinks[i](levels[i]))
        return levels

    def loss(self, features: list[Tensor], side_px: int, truth: Tensor, ignored: Tensor) -> Tensor:
        centres, _ = cell_grid(side_px, side_px, truth.device)
        return detection_loss(*self._predict(features), centres, truth, ignored)

    def _predict(self, levels: list[Tensor]) -> tuple[Tensor, Tensor]:
        """Each cell's box (batch, cells, 4) as x, y, w, h, and its logit (batch, cells)."""
        outputs = [head(x).flatten(2) for head, x in zip(self.heads, levels, strict=True)]
        raw = torch.cat(outputs, dim=2).transpose(1, 2).float()
        height_px, width_px = (side * STRIDES_PX[0] for side in levels[0].shape[2:])
        centres, strides = cell_grid(height_px, width_px, raw.device)
        sizes = 4 * strides * raw[..., 2:4].clamp(max=4.0).exp()
        corners = centres + strides * raw[..., :2] - sizes / 2
        return torch.cat([corners, sizes], dim=2), raw[..., 4]

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        boxes, logits = self._predict(self.features(image))
        return boxes, logits.sigmoid()


class _Backbone(nn.Module):
    """A timm MobileNet up to its last block, which only widens the features for a classifier."""

    def __init__(self) -> None:
        super().__init__()
        model = timm.create_model("mobilenetv4_conv_small")
        self.stem = nn.Sequential(model.conv_stem, model.bn1)
        self.stages = model.blocks[:-1]
        with torch.no_grad():
            self.channels = [x.shape[1] for x in self.eval()(torch.zeros(1, 3, 64, 64))]
        self.train()

    def load_imagenet(self) -> None:
        stored = hub.weights_of(*hub.MOBILENET)
        for prefix, part in (("conv_stem", self.stem[0]), ("bn1", self.stem[1]), ("blocks", self.stages)):
            part.load_state_dict({name: stored[f"{prefix}.{name}"] for name in part.state_dict()})

    def forward(self, x: Tensor) -> list[Tensor]:
        x, outputs = self.stem(x), []
        for stage in self.stages:
            if any(getattr(layer, "stride", None) == (2, 2) for layer in stage.modules()):
                outputs.append(x)
            x = stage(x)
        return [*outputs[-2:], x]


class _Mixer(nn.Module):
    """A residual block: a wide depthwise filter, then a small network on each cell."""

    def __init__(self, expansion: int) -> None:
        super().__init__()
        wide = PYRAMID_CHANNELS * expansion
        self.layers = nn.Sequential(
            _convolution(PYRAMID_CHANNELS, PYRAMID_CHANNELS, size=5, groups=PYRAMID_CHANNELS),
            _convolution(PYRAMID_CHANNELS, wide),
            nn.ReLU(),
            _convolution(wide, PYRAMID_CHANNELS),
        )

    def forward(self, x: Tensor) -> Tensor:
        return x + self.layers(x)


def _convolution(inputs: int, outputs: int, size: int = 1, stride: int = 1, groups: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


def _separable(stride: int = 1) -> nn.Module:
    depthwise = _convolution(PYRAMID_CHANNELS, PYRAMID_CHANNELS, 3, stride, PYRAMID_CHANNELS)
    return nn.Sequential(depthwise, _convolution(PYRAMID_CHANNELS, PYRAMID_CHANNELS), nn.ReLU())


def _head() -> nn.Module:
    output = nn.Conv2d(PYRAMID_CHANNELS, 5, 1)
    assert output.bias is not None
    nn.init.normal_(output.weight, std=0.01)
    # Nearly all cells are background; starting there keeps the first steps from wrecking the backbone.
    output.bias.data = torch.tensor([0.0, 0.0, -0.3, 0.3, math.log(0.01)])
    return nn.Sequential(_separable(), _separable(), output)
