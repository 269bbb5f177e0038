"""The output cells of a single-shot network, and how their boxes overlap others."""

import torch
from torch import Tensor

STRIDES_PX = (8, 16, 32)


def cell_grid(height_px: int, width_px: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """The centre (cells, 2) and stride (cells, 1) of every output cell, finest level first."""
    centres, strides = [], []
    for stride in STRIDES_PX:
        rows, columns = (torch.arange(side // stride, device=device) for side in (height_px, width_px))
        y, x = torch.meshgrid(rows, columns, indexing="ij")
        centres.append((torch.stack([x.flatten(), y.flatten()], dim=1).float() + 0.5) * stride)
        strides.append(torch.full_like(centres[-1][:, :1], stride))
    return torch.cat(centres), torch.cat(strides)


def covers(boxes: Tensor, centres: Tensor) -> Tensor:
    """Which cells lie in each box. A thin box is widened, or it could fall between the cells."""
    x, y, w, h = boxes[:, :, None].unbind(3)
    columns, rows = centres.T.contiguous()
    across = (columns - (x + w / 2)).abs() <= torch.where(w > 0, w.clamp(min=10.0) / 2, -1)
    return across & ((rows - (y + h / 2)).abs() <= torch.where(h > 0, h.clamp(min=10.0) / 2, -1))


def iou(a: Tensor, b: Tensor) -> Tensor:
    """Of boxes that broadcast."""
    common, union = _common_and_union(a, b)
    return common / union


def generalised_iou(a: Tensor, b: Tensor) -> Tensor:
    common, union = _common_and_union(a, b)
    size = (a[..., :2] + a[..., 2:]).maximum(b[..., :2] + b[..., 2:]) - a[..., :2].minimum(b[..., :2])
    hull = size[..., 0] * size[..., 1] + 1e-6
    return common / union - (hull - union) / hull


def _common_and_union(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    # One coordinate at a time: a last axis of two is not vectorised.
    ax, ay, aw, ah = a.movedim(-1, 0).contiguous()
    bx, by, bw, bh = b.movedim(-1, 0).contiguous()
    width = ((ax + aw).minimum(bx + bw) - ax.maximum(bx)).clamp(min=0)
    height = ((ay + ah).minimum(by + bh) - ay.maximum(by)).clamp(min=0)
    common = width * height
    return common, aw * ah + bw * bh + 1e-6 - common
