"""One step of training: take the loss, and move the weights and their average."""

import copy
import math

import torch
from torch import Tensor, nn

from heeler.training.detector.families.network import Network, Phase
from heeler.training.detector.fast_layers import speed_up
from heeler.training.detector.team import Team

GPU_RATE_FACTOR = 2.5
TEACHER_WEIGHT = 4.0
TAUGHT_SHARE = 0.5  # The teacher costs several times the student, so it sees part of each batch.


class Learner:
    def __init__(self, network: Network, team: Team, rate_share: float, has_teacher: bool) -> None:
        self._network, self._team = network, team
        on_gpu = team.device.type == "cuda"
        self.batch_pixels = network.batch_pixels * (network.gpu_batch_factor if on_gpu else 1)
        self._warm_up_steps = 200 if on_gpu else 30
        self.averaged = copy.deepcopy(network).requires_grad_(False)
        self._lesson = _Lesson(network, team.device, has_teacher)
        self._shared_lesson: nn.Module = self._lesson
        self.modules = nn.ModuleDict({"lesson": self._lesson, "averaged": self.averaged})
        self.modules.to(team.device).to(memory_format=torch.channels_last)
        peak_rate = network.peak_rate * rate_share * (GPU_RATE_FACTOR if on_gpu else 1)
        self.optimiser = torch.optim.AdamW(self._weight_groups(peak_rate), fused=True)
        self._averaged_state, self._live_state = (
            [value for value in each.state_dict().values() if value.is_floating_point()]
            for each in (self.averaged, network)
        )

    def _weight_groups(self, peak_rate: float) -> list[dict[str, object]]:
        groups: dict[tuple[float, float], list[Tensor]] = {}
        backbone = set(self._network.backbone_weights())
        for weight in self._lesson.parameters():
            share = self._network.backbone_rate_share if weight in backbone else 1.0
            groups.setdefault((peak_rate * share, 0.05 if weight.dim() > 1 else 0.0), []).append(weight)
        return [
            {"params": v, "peak_rate": rate, "weight_decay": decay} for (rate, decay), v in groups.items()
        ]

    def begin(self, phase: Phase) -> None:
        for weight in self._network.backbone_weights():
            weight.requires_grad_(not phase.is_backbone_frozen)
        for weight in self._network.early_weights() if phase.is_stem_frozen else ():
            weight.requires_grad_(False)
        for layer in self._network.modules():
            if isinstance(layer, nn.BatchNorm2d):
                layer.train(phase.has_live_statistics)
        self._shared_lesson = self._team.sharing(self._lesson)  # Anew, as other weights learn now.

    def step(self, batch: tuple[Tensor, ...], share_done: float, steps: int) -> Tensor:
        warmth = min(1.0, (steps + 1) / self._warm_up_steps)
        for group in self.optimiser.param_groups:
            group["lr"] = group["peak_rate"] * warmth * (0.51 + 0.49 * math.cos(math.pi * share_done))
        loss = self._shared_lesson(*(x.to(self._team.device, non_blocking=True) for x in batch))
        self.optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self._lesson.parameters(), 10.0)
        self.optimiser.step()
        average = torch.optim.swa_utils.get_ema_multi_avg_fn(min(0.999, steps / (steps + 15)))
        average(self._averaged_state, self._live_state, None)
        return loss.detach()


class _Lesson(nn.Module):
    """From a batch to its loss, as one module so that a team can share it."""

    def __init__(self, network: Network, device: torch.device, has_teacher: bool) -> None:
        super().__init__()
        self.network, self._teacher = network, None
        if has_teacher:
            from heeler.training.detector.teacher import Mimic, Teacher

            self._teacher, self.mimic = Teacher(device), Mimic()
        # Where 16-bit floats are only emulated, they are slower than 32.
        self._is_halved = (
            torch.cuda.is_bf16_supported(including_emulation=False)
            if device.type == "cuda"
            else bool(torch.cpu.get_capabilities().get("avx512_bf16"))
        )
        speed_up(network)

    def forward(self, spoilt: Tensor, clean: Tensor, truth: Tensor, ignored: Tensor) -> Tensor:
        taught = clean[: int(len(clean) * TAUGHT_SHARE)].permute(0, 3, 1, 2)
        wanted = self._teacher.describe(taught.float()) if self._teacher else None
        with torch.autocast(clean.device.type, torch.bfloat16, enabled=self._is_halved):
            features = self.network.features(spoilt.float().permute(0, 3, 1, 2))
            loss = self.network.loss(features, clean.shape[2], truth, ignored)
            return loss if wanted is None else loss + TEACHER_WEIGHT * self.mimic(features, wanted)
