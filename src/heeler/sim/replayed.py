"""A scene made of recorded walks: one of the walkers is the target, and the others are the crowd."""

from collections.abc import Sequence

import numpy as np

from heeler.core.arrays import Floats
from heeler.core.errors import InputError
from heeler.core.grid import Grid
from heeler.core.kinematics import Pose
from heeler.sim.scene import Scene
from heeler.sim.tours import start_behind

LEAST_SPAN_M, WIDEST_M = 6.0, 200.0
LONGEST_S, SETTLING_S = 60.0, 3.0
LONGEST_BREAK_S = 2.0
PACE_SHARE = 0.8  # Of the robot's top speed. A recording of anyone faster is played more slowly.
START_ROOM_M = 1.0
CELL_M, BORDER_M = 0.1, 10.0


def replayed(walks: Sequence[Floats], grid: Grid | None, top_mps: float, rng: np.random.Generator) -> Scene:
    """`walks` hold rows of time, x and y on one clock."""
    pieces = [
        piece
        for walk in walks
        for piece in np.split(walk, 1 + np.flatnonzero(np.diff(walk[:, 0]) > LONGEST_BREAK_S))
        if piece[-1, 0] > piece[0, 0]
    ]
    grid = grid or _open_floor(np.vstack(walks)[:, 1:])
    for target in rng.permutation(len(pieces)):
        walk, others = _excerpt(pieces[target], rng), pieces[:target] + pieces[target + 1 :]
        if np.linalg.norm(walk[:, 1:] - walk[0, 1:], axis=1).max() >= LEAST_SPAN_M:
            scene = _scene(walk, others, grid, top_mps)
            if _has_room(scene):
                return scene
    raise InputError(f"Nobody in these walks goes {LEAST_SPAN_M:g} m from a start with room for the robot.")


def _excerpt(walk: Floats, rng: np.random.Generator) -> Floats:
    start_s = rng.uniform(walk[0, 0], max(walk[0, 0], walk[-1, 0] - LONGEST_S))
    return walk[(start_s <= walk[:, 0]) & (walk[:, 0] <= start_s + LONGEST_S)]


def _scene(walk: Floats, others: list[Floats], grid: Grid, top_mps: float) -> Scene:
    pace_mps = np.linalg.norm(np.diff(walk[:, 1:], axis=0), axis=1).sum() / np.ptp(walk[:, 0])
    slowing = max(1.0, pace_mps / (PACE_SHARE * top_mps))
    start, rest_m = start_behind(walk[:, 1:])
    walk = walk[-len(rest_m) :]
    first_s, last_s = walk[0, 0], walk[-1, 0] + SETTLING_S / slowing
    cast = [walk, *(other for other in others if other[0, 0] < last_s and other[-1, 0] > first_s)]
    return Scene(
        grid,
        start,
        [each[:, 1:] for each in cast],
        np.zeros(len(cast)),
        (last_s - first_s) * slowing,
        times_s=[(each[:, 0] - first_s) * slowing for each in cast],
    )


def _has_room(scene: Scene) -> bool:
    """At the start, where the robot stands still and the recorded people know nothing of it."""
    assert scene.times_s
    early_m = [r[np.abs(times_s) <= 1.0] for r, times_s in zip(scene.routes_m, scene.times_s, strict=True)]
    start_m = scene.start.position_m
    nearest_m = np.linalg.norm(np.vstack(early_m) - start_m, axis=1).min()
    return bool(min(nearest_m, 2 * scene.grid.clearance_at_m(start_m[None])[0]) >= START_ROOM_M)


def _open_floor(points_m: Floats) -> Grid:
    if (span_m := np.ptp(points_m, axis=0)).max() > WIDEST_M:
        raise InputError(
            f"The walks span {span_m.max():.0f} m, and {WIDEST_M:g} is the most. Are they in metres?"
        )
    columns, rows = ((span_m + 2 * BORDER_M) / CELL_M).astype(int)
    return Grid(np.zeros((rows, columns), np.int8), CELL_M, Pose(*(points_m.min(axis=0) - BORDER_M).tolist()))
