"""What training and export need of a network, whatever its family."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d

from heeler.io.datasets import LabelledPicture


@dataclass(frozen=True)
class Phase:
    until_share: float  # Of the time budget.
    sides_px: tuple[int, ...]  # Of the square views, taken in turn.
    is_backbone_frozen: bool = False
    is_stem_frozen: bool = False
    has_live_statistics: bool = False  # Whether batch norm still gathers them.


class Network(nn.Module, ABC):
    """Detects one class. Pictures are BGR from 0 to 255, and boxes are x, y, w, h in pixels."""

    name: ClassVar[str]
    phases: ClassVar[tuple[Phase, ...]]
    square_px: ClassVar[int | None] = None  # The side to which it stretches a picture, if it takes only one.
    batch_pixels: ClassVar[int]  # On a CPU, as is the rate.
    gpu_batch_factor: ClassVar[int] = 16
    peak_rate: ClassVar[float]
    backbone_rate_share: ClassVar[float]

    @abstractmethod
    def backbone_weights(self) -> list[nn.Parameter]:
        """Those that stand still in a frozen phase, and learn more slowly after it."""

    def early_weights(self) -> list[nn.Parameter]:
        """The stem's, which are the dearest to train and have the least to learn in a trained detector."""
        return []

    @abstractmethod
    def prepare(self, pictures: Sequence[LabelledPicture]) -> None:
        """Take on what is known before training: a backbone from the hub, or anchors from the data."""

    @abstractmethod
    def features(self, images: Tensor) -> list[Tensor]: ...

    @abstractmethod
    def loss(self, features: list[Tensor], side_px: int, truth: Tensor, ignored: Tensor) -> Tensor:
        """`truth` and `ignored` are (batch, n, 4), padded with boxes of no size."""

    @abstractmethod
    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        """Candidate boxes (1, n, 4) and their scores (1, n), with duplicates left in."""


def normalise(images: Tensor) -> Tensor:
    """BGR from 0 to 255, as OpenCV gives it, to the RGB that ImageNet weights expect."""
    mean = images.new_tensor([123.675, 116.28, 103.53]).view(1, 3, 1, 1)
    spread = images.new_tensor([58.395, 57.12, 57.375]).view(1, 3, 1, 1)
    if torch.is_autocast_enabled("cpu"):  # In training the colours are interleaved, which suits only this.
        return conv2d(
            images, (1 / spread).flatten().diag().flip(1)[..., None, None], -(mean / spread).flatten()
        )
    return (images.flip(1) - mean) / spread
