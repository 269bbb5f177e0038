"""Task-aligned assignment of cells to boxes, with quality focal and GIoU losses."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from heeler.training.detector.families.cells import covers, generalised_iou, iou

CELLS_PER_OBJECT = 10
BOX_WEIGHT = 2.0


def detection_loss(boxes: Tensor, logits: Tensor, centres: Tensor, truth: Tensor, ignored: Tensor) -> Tensor:
    """`truth` and `ignored` are (batch, n, 4), padded with boxes of no size."""
    matched, quality = _assign(boxes.detach(), logits.detach().sigmoid(), centres, truth)
    counts = (quality > 0) | ~covers(ignored, centres).any(dim=1)
    focus = (logits.sigmoid() - quality).square()
    score_loss = binary_cross_entropy_with_logits(logits, quality, reduction="none") * focus * counts
    box_loss = (1 - generalised_iou(boxes, matched)) * quality
    return (score_loss.sum() + BOX_WEIGHT * box_loss.sum()) / quality.sum().clamp(min=1)


def _assign(boxes: Tensor, scores: Tensor, centres: Tensor, truth: Tensor) -> tuple[Tensor, Tensor]:
    """Each cell's true box and wanted score. An object takes the cells that already fit it best."""
    overlap = iou(boxes[:, None], truth[:, :, None])  # (batch, objects, cells)
    fit = scores[:, None].sqrt() * (overlap**3).square() * covers(truth, centres)
    chosen = (fit > 0) & (fit >= fit.topk(CELLS_PER_OBJECT, dim=2).values[..., -1:])
    owner = (overlap * chosen).max(dim=1, keepdim=True).indices
    chosen &= torch.arange(truth.shape[1], device=truth.device)[:, None] == owner
    fit = fit * chosen
    best_overlap = (overlap * chosen).amax(dim=2, keepdim=True)
    quality = fit * (best_overlap / fit.amax(dim=2, keepdim=True).clamp(min=1e-30))
    return truth.gather(1, owner.transpose(1, 2).expand(-1, -1, 4)), quality.amax(dim=1)
