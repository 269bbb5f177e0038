"""The training loop: a family's phases within a time budget, with checkpoints."""

import copy
import hashlib
import os
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from torch import Tensor
from torch.utils.data import DataLoader

from heeler.core.config.perception import PERSON, is_same_class
from heeler.io.datasets import LabelledPicture
from heeler.training.checkpoint import Checkpoint, Progress
from heeler.training.detector.export import load_exported
from heeler.training.detector.families.catalogue import FAMILIES
from heeler.training.detector.families.network import Network
from heeler.training.detector.learner import Learner
from heeler.training.detector.team import Team
from heeler.training.detector.views import Batches, Source, read_small

CHECKPOINT_EVERY_S = 60.0
TUNING_RATE_SHARE = 0.4
LYING_SHARE = 0.25  # Photographs rarely show a person on the floor, and a robot must see one.


@dataclass(frozen=True)
class Recipe:
    minutes: float
    class_name: str = PERSON
    family: str = "small"
    start_from: Path | None = None  # An exported detector; otherwise the family's own beginning.
    teacher: bool = False
    rate_share: float = 1.0
    kept_share: float = 0.0  # Of the starting weights, in the result.
    seed: int = 0


def train(
    pictures: Sequence[LabelledPicture],
    recipe: Recipe,
    checkpoint_path: Path,
    team: Team,
    report: Callable[[Progress], None] = lambda progress: None,
) -> tuple[Network, Progress]:
    """Train until the budget is spent, going on from the checkpoint if there is one."""
    network = _starting_network(pictures, recipe)
    source = Source(pictures, network.square_px, LYING_SHARE * is_same_class(recipe.class_name, PERSON))
    for picture in pictures:  # A broken file fails now, not hours on. Only the last are kept in memory.
        read_small(picture, source.square_px)
    starting_state = copy.deepcopy(network.state_dict())
    phases, rate_share = network.phases, recipe.rate_share
    if recipe.start_from:  # Its statistics are settled, and small batches would only shake them.
        sides_px = phases[-1].sides_px
        phases = tuple(
            replace(phase, sides_px=sides_px, is_stem_frozen=True, has_live_statistics=False)
            for phase in phases
        )
        rate_share *= TUNING_RATE_SHARE
    learner = Learner(network, team, rate_share, recipe.teacher)
    checkpoint = Checkpoint(checkpoint_path, _run_id(pictures, recipe), learner.modules, learner.optimiser)
    progress, budget_s = checkpoint.restore(), 60 * recipe.minutes
    torch.manual_seed(hash((recipe.seed, team.rank, progress.steps)))
    began_s, saved_s = time.monotonic() - progress.elapsed_s, progress.elapsed_s
    for phase in phases:
        if progress.elapsed_s >= phase.until_share * budget_s:
            continue
        learner.begin(phase)
        seed = (recipe.seed, team.rank, progress.steps)
        for batch in _loader(Batches(source, phase.sides_px, learner.batch_pixels, seed), team):
            loss = learner.step(batch, progress.elapsed_s / budget_s, progress.steps)
            if progress.steps % 10 == 0:  # Reading the loss makes the CPU wait for the GPU.
                progress.loss = loss.item()
            progress.steps += 1
            progress.views += len(batch[0]) * team.size
            progress.elapsed_s = team.leaders(time.monotonic() - began_s)
            if team.is_leader and progress.elapsed_s - saved_s >= min(CHECKPOINT_EVERY_S, budget_s / 4):
                checkpoint.save(progress)
                saved_s = progress.elapsed_s
            report(progress)
            if progress.elapsed_s >= phase.until_share * budget_s:
                break
    if team.is_leader:
        checkpoint.save(progress)
    return blend(learner.averaged.cpu().eval(), starting_state, recipe.kept_share), progress


def blend(network: Network, other_state: Mapping[str, Tensor], share: float) -> Network:
    """Between a tuned network and its start lie ones that keep most of what each can do."""
    for name, value in network.state_dict().items():
        if value.is_floating_point():
            value.lerp_(other_state[name], share)
    return network


def _starting_network(pictures: Sequence[LabelledPicture], recipe: Recipe) -> Network:
    torch.manual_seed(recipe.seed)
    network = FAMILIES[recipe.family]()
    if recipe.start_from:
        load_exported(network, recipe.start_from)
    else:
        network.prepare(pictures)
    return network


def _loader(batches: Batches, team: Team) -> DataLoader[tuple[Tensor, ...]]:
    on_gpu = team.device.type == "cuda"
    workers = min(8, (os.cpu_count() or 1) // team.size - 1) if on_gpu else 0
    return DataLoader(batches, batch_size=None, num_workers=max(0, workers), pin_memory=on_gpu)


def _run_id(pictures: Sequence[LabelledPicture], recipe: Recipe) -> str:
    """A digest of all that must stay the same for a run to go on. Its budget may change."""
    digest = hashlib.sha256(repr(replace(recipe, minutes=0, start_from=None, kept_share=0)).encode())
    digest.update(recipe.start_from.read_bytes() if recipe.start_from else b"")
    for picture in pictures:
        digest.update(picture.path.name.encode() + picture.boxes.tobytes())
    return digest.hexdigest()
