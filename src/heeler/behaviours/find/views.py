"""View points: few poses from which the camera covers the whole floor, and the users' named places."""

import heapq
import math
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import shortest_path

from heeler.behaviours.find.home import Eye, Home
from heeler.core.arrays import Flags, Floats, Ints
from heeler.core.errors import InputError
from heeler.core.kinematics import Pose
from heeler.planning.routes import Flood

HEADINGS = 36
USED_SHARE = 0.9  # Of the field of view: the picture's edge cuts people in half.
LEAST_GAIN_M2 = 0.7  # Less floor hides nobody.
FURTHER_GAIN_M2 = 1.2  # For one more heading at the same place; a better place may yet show a smaller patch.
LEEWAY_RAD = 0.08  # The robot never stands quite on the spot.
GOOD_QUALITY = 0.75
TURNING_ROOM_M = 0.05
NEIGHBOURHOOD_M2 = 120.0
STAND_IN_M = 0.9
PLACE_WITHIN_M = 1.5


class Views:
    """Several may share a station, which is a node of the roadmap."""

    def __init__(self, home: Home) -> None:
        self._home, roadmap = home, home.roadmap
        self.field_of_view_rad = USED_SHARE * home.config.camera.field_of_view_rad
        # The floor still to be covered, with a seat counting for more.
        self._open_m2 = home.floor_shares / home.floor_shares.min() * home.spot_m**2 * ~home.is_private
        is_candidate = self._candidates()
        chosen = [
            *self._named(),
            *self._covering(np.flatnonzero(is_candidate & roadmap.is_main)),
            *self._covering(np.flatnonzero(is_candidate & ~roadmap.is_main)),
        ]
        if not chosen:
            raise InputError("The map has too little free space to search.")
        self.nodes = np.array([node for node, _ in chosen])
        self.poses = np.column_stack([roadmap.points_m[self.nodes], [yaw_rad for _, yaw_rad in chosen]])
        self.cover = _sparse(
            [home.seen_by(self.eye(view))[::-1] for view in range(len(chosen))], len(home.spots_m)
        )
        stations, self.stations = np.unique(self.nodes, return_inverse=True)  # Each view's, from 0 up.
        self.apart_m = self._apart_m(stations)

    def __len__(self) -> int:
        return len(self.nodes)

    def eye(self, view: int) -> Eye:
        return Eye(Pose(*self.poses[view].tolist()), self.field_of_view_rad)

    def reachable_nodes(self, flood: Flood) -> Ints:
        """Each view's node; or where something now stands on it, the nearest that the flood has reached."""
        roadmap, nodes = self._home.roadmap, self.nodes.copy()
        for view in np.flatnonzero(np.isinf(flood.lengths_m[nodes]) & roadmap.is_main[nodes]).tolist():
            place_m = self.poses[view, :2]
            near = np.array(roadmap.tree.query_ball_point(place_m, STAND_IN_M, return_sorted=True))
            if len(near := near[np.isfinite(flood.lengths_m[near])]):
                apart_m = np.hypot(*(roadmap.points_m[near] - place_m).T)
                is_hidden = ~self._home.grid.sees(place_m, roadmap.points_m[near])
                nodes[view] = nodes[view] if is_hidden.all() else near[np.argmin(apart_m + is_hidden)]
        return nodes

    def _candidates(self) -> Flags:
        """A lattice of the nodes with room to turn, and the roomiest nodes of each small room."""
        home, roadmap = self._home, self._home.roadmap
        needed_m = home.config.robot.footprint.turning_radius_m + home.config.guard.margin_m + TURNING_ROOM_M
        stride = round(2 * home.spot_m / roadmap.spacing_m)
        squares = roadmap.rows // stride * (roadmap.columns.max() + 1) + roadmap.columns // stride
        roomiest_first = np.argsort(-roadmap.clearance_m, kind="stable")
        is_candidate = np.zeros(len(squares), bool)
        is_candidate[roomiest_first[np.unique(squares[roomiest_first], return_index=True)[1]]] = True
        return is_candidate & (roadmap.clearance_m >= needed_m)

    def _named(self) -> Iterator[tuple[int, float]]:
        roadmap = self._home.roadmap
        for place in self._home.marks.places.values():
            node = roadmap.nearest(np.array(place[:2]))
            if math.dist(roadmap.points_m[node], place[:2]) <= PLACE_WITHIN_M:  # Or it only names a spot.
                spots, sectors = self._around(node)
                best = (
                    round(place[2] / math.tau * HEADINGS)
                    if len(place) == 3
                    else self._best(spots, sectors)[0]
                )
                self._close(spots, sectors, best)
                yield node, place[2] if len(place) == 3 else best * math.tau / HEADINGS

    def _covering(self, nodes: Ints) -> Iterator[tuple[int, float]]:
        """Greedy set cover. A station's gain only falls, so a stale one is a bound (Minoux's lazy rule)."""
        around = {node: self._around(node) for node in nodes.tolist()}
        queue = [(-float(self._open_m2[spots].sum()), node) for node, (spots, _) in around.items()]
        heapq.heapify(queue)
        while queue:
            node = heapq.heappop(queue)[1]
            spots, sectors = around[node]
            if (gain := float(self._open_m2[spots].sum())) < LEAST_GAIN_M2:
                continue
            if queue and gain < -queue[0][0]:
                heapq.heappush(queue, (-gain, node))
                continue
            needed = LEAST_GAIN_M2
            while (best := self._best(spots, sectors))[1] >= needed:
                self._close(spots, sectors, best[0])
                yield node, best[0] * math.tau / HEADINGS
                needed = FURTHER_GAIN_M2
            if needed > LEAST_GAIN_M2:
                heapq.heappush(queue, (-float(self._open_m2[spots].sum()), node))

    def _around(self, node: int) -> tuple[Ints, Ints]:
        """The spots that show well from a node, and the sector that each lies in."""
        place_m = self._home.roadmap.points_m[node]
        spots, qualities = self._home.seen_by(Eye(Pose(*place_m), math.tau), leeway_rad=LEEWAY_RAD)
        spots = spots[qualities >= GOOD_QUALITY]
        x_m, y_m = (self._home.spots_m[spots] - place_m).T
        return spots, np.round(np.arctan2(y_m, x_m) / math.tau * HEADINGS).astype(int) % HEADINGS

    def _best(self, spots: Ints, sectors: Ints) -> tuple[int, float]:
        """The heading that shows the most floor that is still open, and how much."""
        counts = np.bincount(sectors, self._open_m2[spots], HEADINGS)
        gains = self._is_ahead(np.arange(HEADINGS), np.arange(HEADINGS)[:, None]) @ counts
        return int(gains.argmax()), float(gains.max())

    def _close(self, spots: Ints, sectors: Ints, heading: int) -> None:
        self._open_m2[spots[self._is_ahead(sectors, heading)]] = 0.0

    def _is_ahead(self, sectors: Ints, heading: Ints | int) -> Flags:
        half = round(self.field_of_view_rad / math.tau * HEADINGS / 2 - 0.5)
        return (sectors - heading + half) % HEADINGS <= 2 * half

    def _apart_m(self, stations: Ints) -> Floats:
        """By road between any two stations. Each floods its neighbourhood, and longer ways join those."""
        roadmap = self._home.roadmap
        rows = []
        nodes = round(NEIGHBOURHOOD_M2 * (self._home.config.find.view_range_m / 3.5 / roadmap.spacing_m) ** 2)
        flood = Flood(roadmap, 0)
        for station in stations.tolist():
            flood.restart(station)
            flood.spread(nodes)
            lengths_m = flood.lengths_m[stations]
            near = np.flatnonzero(np.isfinite(lengths_m))
            rows.append((lengths_m[near], near))
        del flood  # It is as large as the map.
        ways = _sparse(rows, len(stations))
        # Older releases of SciPy's graph routines take no wider indices.
        ways.indices, ways.indptr = ways.indices.astype(np.int32), ways.indptr.astype(np.int32)
        return np.ascontiguousarray(shortest_path(ways, directed=False))


def _sparse(rows: Sequence[tuple[Floats, Ints]], width: int) -> csr_array:
    """From each row's values and their columns."""
    values, columns = zip(*rows, strict=True)
    starts = np.cumsum([0, *map(len, columns)])
    return csr_array((np.concatenate(values), np.concatenate(columns), starts), shape=(len(rows), width))
