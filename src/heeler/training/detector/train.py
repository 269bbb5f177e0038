"""The training loop: a time budget, a cosine schedule, averaged weights and checkpoints."""

import copy
import hashlib
import math
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader

from heeler.io.datasets import LabelledPicture
from heeler.training.detector.checkpoint import Checkpoint, Progress
from heeler.training.detector.export import load_exported
from heeler.training.detector.lighting import spoil
from heeler.training.detector.loss import detection_loss
from heeler.training.detector.network import Network, cell_grid
from heeler.training.detector.views import Batches

CHECKPOINT_EVERY_S = 60.0
BACKBONE_RATE_SHARE = 0.5
TEACHER_WEIGHT = 4.0
TAUGHT_SHARE = 0.5  # The teacher costs several times the student, so it sees part of each batch.


@dataclass(frozen=True)
class Phase:
    until_share: float
    sides_px: tuple[int, ...]
    live_statistics: bool


# Batch norm's statistics differ with the input's size, and the exported network has only one set.
# So they are gathered at one size, then frozen while the network meets crops and whole frames.
PHASES = (Phase(0.7, (320,), True), Phase(1.0, (320, 128, 416, 224), False))


@dataclass(frozen=True)
class Recipe:
    minutes: float
    teacher: bool = False
    start_from: Path | None = None  # An exported detector; otherwise ImageNet weights from the hub.
    seed: int = 0


def train(
    pictures: Sequence[LabelledPicture],
    recipe: Recipe,
    checkpoint_path: Path,
    report: Callable[[Progress], None] = lambda progress: None,
) -> Network:
    """Train until the budget is spent, going on from the checkpoint if there is one."""
    torch.manual_seed(recipe.seed)
    learner = _Learner(recipe, torch.device("cuda" if torch.cuda.is_available() else "cpu"))
    checkpoint = Checkpoint(checkpoint_path, _run_id(pictures, recipe), learner.modules, learner.optimiser)
    progress = checkpoint.restore()
    began_s, saved_s = time.monotonic() - progress.elapsed_s, progress.elapsed_s
    for phase in PHASES:
        if progress.elapsed_s >= phase.until_share * 60 * recipe.minutes:
            continue
        learner.set_statistics_live(phase.live_statistics)
        for images, truth, ignored in learner.batches(pictures, phase.sides_px, progress.steps):
            if (share_done := progress.elapsed_s / (60 * recipe.minutes)) >= phase.until_share:
                break
            loss = learner.step(images, truth, ignored, share_done, progress.steps)
            if progress.steps % 10 == 0:  # Reading the loss makes the CPU wait for the GPU.
                progress.loss = loss.item()
            progress.steps += 1
            progress.views += len(images)
            progress.elapsed_s = time.monotonic() - began_s
            if progress.elapsed_s - saved_s >= min(CHECKPOINT_EVERY_S, 15 * recipe.minutes):
                checkpoint.save(progress)
                saved_s = progress.elapsed_s
            report(progress)
    checkpoint.save(progress)
    return learner.averaged.cpu().eval()


class _Learner:
    def __init__(self, recipe: Recipe, device: torch.device) -> None:
        self.recipe, self.device = recipe, device
        on_gpu = device.type == "cuda"
        self._warm_up_steps = 200 if on_gpu else 30
        self.network = Network(pretrained=recipe.start_from is None)
        if recipe.start_from:
            load_exported(self.network, recipe.start_from)
        self.averaged = copy.deepcopy(self.network).requires_grad_(False)
        self.modules = nn.ModuleDict({"network": self.network, "averaged": self.averaged})
        if recipe.teacher:
            from heeler.training.detector.teacher import Mimic, Teacher

            self.teacher, self.modules["mimic"] = Teacher(device), Mimic()
        self.modules.to(device).to(memory_format=torch.channels_last)
        self.optimiser = torch.optim.AdamW(self._weight_groups(2.5e-3 if on_gpu else 1e-3), fused=True)
        self._learned = [weight for weight in self.modules.parameters() if weight.requires_grad]
        self._averaged_state, self._live_state = (
            [value for value in network.state_dict().values() if value.is_floating_point()]
            for network in (self.averaged, self.network)
        )

    def _weight_groups(self, peak_rate: float) -> list[dict[str, object]]:
        groups: dict[tuple[float, float], list[Tensor]] = {}
        for name, weight in self.modules.named_parameters():
            if weight.requires_grad:
                share = BACKBONE_RATE_SHARE if ".backbone." in name else 1.0
                groups.setdefault((peak_rate * share, 0.05 if weight.dim() > 1 else 0.0), []).append(weight)
        return [
            {"params": v, "peak_rate": rate, "weight_decay": decay} for (rate, decay), v in groups.items()
        ]

    def batches(
        self, pictures: Sequence[LabelledPicture], sides_px: Sequence[int], steps: int
    ) -> DataLoader[tuple[Tensor, Tensor, Tensor]]:
        on_gpu = self.device.type == "cuda"
        return DataLoader(
            Batches(pictures, sides_px, (64 if on_gpu else 8) * 320**2, seed=(self.recipe.seed, steps)),
            batch_size=None,
            num_workers=min(8, (os.cpu_count() or 1) - 1) if on_gpu else 0,
            pin_memory=on_gpu,
        )

    def set_statistics_live(self, live: bool) -> None:
        self.network.train(live)  # Batch norm is its only layer with a training mode.

    def step(self, images: Tensor, truth: Tensor, ignored: Tensor, share_done: float, steps: int) -> Tensor:
        schedule = min(1.0, (steps + 1) / self._warm_up_steps) * (
            0.51 + 0.49 * math.cos(math.pi * share_done)
        )
        for group in self.optimiser.param_groups:
            group["lr"] = group["peak_rate"] * schedule
        loss = self._loss(*(x.to(self.device, non_blocking=True) for x in (images, truth, ignored)))
        self.optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self._learned, 10.0)
        self.optimiser.step()
        average = torch.optim.swa_utils.get_ema_multi_avg_fn(min(0.999, steps / (steps + 15)))
        average(self._averaged_state, self._live_state, None)
        return loss.detach()

    def _loss(self, images: Tensor, truth: Tensor, ignored: Tensor) -> Tensor:
        clean = images.permute(0, 3, 1, 2).float()
        spoilt = spoil(clean).contiguous(memory_format=torch.channels_last)
        wanted = (
            self.teacher.describe(clean[: int(len(clean) * TAUGHT_SHARE)])
            if "mimic" in self.modules
            else None
        )
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.device.type == "cuda"):
            levels = self.network.pyramid(spoilt)
            boxes, logits = self.network.predict(levels)
            mimic_loss = 0.0 if wanted is None else self.modules["mimic"](levels, wanted)
        centres, _ = cell_grid(clean.shape[2], clean.shape[3], self.device)
        return detection_loss(boxes, logits, centres, truth, ignored) + TEACHER_WEIGHT * mimic_loss


def _run_id(pictures: Sequence[LabelledPicture], recipe: Recipe) -> str:
    """A digest of all that must stay the same for a run to go on. Its budget may change."""
    digest = hashlib.sha256(repr(replace(recipe, minutes=0)).encode())
    for picture in pictures:
        digest.update(picture.path.name.encode() + picture.boxes.tobytes())
    return digest.hexdigest()
