"""Plots of a predictor's scores, and of a simulated carry."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from heeler.core.extras import needs_extra
from heeler.core.store import replacing
from heeler.costmap.payload import handle_m
from heeler.evaluation.carry.predictions import AHEAD_S, Curves, Report
from heeler.evaluation.carry.tables import TITLES
from heeler.sim.carry.episode import Episode

with needs_extra("train", "Plotting"):
    from matplotlib.figure import Figure


def plot_report(report: Report, folder: Path) -> None:
    errors = report["errors"]
    _plot_curves(errors, ("force_n", "force_hits", "velocity", "velocity_hits"), folder / "errors.png")
    _plot_curves(report["paths"], ("path_m",), folder / "paths.png")
    if report["ablation"]:
        _plot_curves(errors | report["ablation"], ("force_hits", "velocity_hits"), folder / "ablation.png")


def plot_sweeps(sweeps: Mapping[str, Mapping[int, Curves]], path: Path) -> None:
    """As the paper's Fig. 4: for each size that was swept, the hits at 1 s for each of its values."""
    figure = Figure((4 * len(sweeps), 3.2), layout="constrained")
    for axes, (name, results) in zip(
        figure.subplots(1, len(sweeps), squeeze=False, sharey=True)[0], sweeps.items(), strict=True
    ):
        for what in ("force", "velocity"):
            hits = np.array([curves[f"{what}_hits"][-1] for curves in results.values()], dtype=float)
            axes.plot(list(results), 100 * hits, "o-", label=what)
        axes.set(xlabel=name, ylabel="Within 10% at 1 s (%)", xticks=list(results))
    figure.axes[0].legend()
    _save(figure, path)


def plot_carry(episode: Episode, path: Path) -> None:
    figure, moments, grid = Figure((11, 4), layout="constrained"), episode.moments, episode.room.grid
    axes = figure.subplot_mosaic([["room", "force"], ["room", "speed"]], width_ratios=(2, 3))
    end_m = np.array([[0.0, 0.0], [handle_m(episode.config), 0.0]])
    axes["room"].imshow(grid.blocked, "Greys", origin="lower", vmax=1.5)
    for moment in moments[::20]:
        axes["room"].plot(*(grid.to_cells(moment.pose.to_parent(end_m)) - 0.5).T, color="0.75")
    for name, path_m in (
        ("robot", [m.pose[:2] for m in moments]),
        ("partner", [m.partner_m for m in moments]),
    ):
        axes["room"].plot(*(grid.to_cells(np.array(path_m)) - 0.5).T, label=name)
    axes["room"].set(xticks=[], yticks=[])
    figure.suptitle(f"Simulated carry: {episode.outcome}")
    times_s = [moment.observation.time_s for moment in moments]
    axes["force"].plot(
        times_s, [(m.force_n.real, m.force_n.imag) for m in moments], label=["forwards", "left"]
    )
    axes["force"].set(ylabel="Partner's force (N)")
    axes["speed"].plot(times_s, np.array([m.velocity for m in moments]) * (1, end_m[1, 0]))
    axes["speed"].set(xlabel="Time (s)", ylabel="The load's end (m/s)")
    for name in ("room", "force"):
        axes[name].legend()
    _save(figure, path)


def _plot_curves(rows: Mapping[str, Curves], measures: tuple[str, ...], path: Path) -> None:
    figure = Figure((max(7, 3.6 * len(measures)), 4.2), layout="constrained")
    for axes, measure in zip(figure.subplots(1, len(measures), squeeze=False)[0], measures, strict=True):
        for name, curves in rows.items():
            values = np.array(curves[measure], dtype=float) * (100 if measure.endswith("hits") else 1)
            axes.plot(1000 * AHEAD_S, values, ".-", label=name.replace("$", r"\$"))
        axes.set_title(TITLES[measure], fontsize="medium")
        axes.set(xlabel="Ahead (ms)")
    figure.legend(
        *figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=max(2, len(measures))
    )
    _save(figure, path)


def _save(figure: Figure, path: Path) -> None:
    with replacing(path) as draft:
        figure.savefig(draft, format="png", dpi=90)
