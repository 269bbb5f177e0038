"""The map, its places and zones, and the heat map, in plain values."""

import hashlib
import itertools

import cv2
import numpy as np

from heeler.core.grid import FREE, OCCUPIED, Grid
from heeler.core.search import Marks, Survey
from heeler.web.views import Json, data_url, rounded

LONGEST_SIDE_PX = 1024
MOST_SPOTS = 3000
# In BGRA, and half clear, so that they suit a light page and a dark one.
WALL, UNMAPPED = (135, 120, 110, 255), (135, 120, 110, 50)
NO_GO, PRIVATE = (32, 32, 211, 90), (214, 71, 131, 90)


class HomeView:
    """The map's picture is drawn anew only when the map or its zones change."""

    def __init__(self) -> None:
        self._keys = itertools.count()
        self._drawn: tuple[object, str, str] = None, "", ""

    def describe(self, survey: Survey, has_image: str | None) -> Json:
        grid, layers = survey.grid, (survey.grid, survey.no_go, survey.private)
        if self._drawn[0] != layers:
            self._drawn = layers, f"{id(self):x}-{next(self._keys)}", _image(*layers)
        _, key, url = self._drawn
        likeliest = np.argsort(-survey.chances)[:MOST_SPOTS]
        return {
            **survey.marks.model_dump(),
            "revision": revision_of(survey.marks),
            "note": survey.note,
            "origin": list(grid.origin),
            "size_m": rounded(np.array(grid.cells.shape[::-1]) * grid.cell_m, 3),
            "image": {"key": key} if key == has_image else {"key": key, "url": url},
            "heat": {
                "spot_m": survey.spot_m,
                "spots_m": rounded(survey.spots_m[likeliest]),
                "chances": rounded(survey.chances[likeliest], 6),
            },
        }


def revision_of(marks: Marks) -> str:
    return hashlib.sha256(marks.model_dump_json().encode()).hexdigest()[:16]


def _image(grid: Grid, no_go: Grid | None, private: Grid | None) -> str:
    """Its first row is at the origin, as in the grid."""
    shrink = max(1.0, max(grid.cells.shape) / LONGEST_SIDE_PX)
    rows, columns = (max(1, round(side / shrink)) for side in grid.cells.shape)
    is_wall, is_free = (
        cv2.resize((grid.cells == kind) * np.uint8(255), (columns, rows), interpolation=cv2.INTER_AREA) > 0
        for kind in (OCCUPIED, FREE)
    )
    pixels = np.zeros((rows, columns, 4), np.uint8)
    pixels[~is_free] = UNMAPPED
    middles = (np.mgrid[:rows, :columns].reshape(2, -1) + 0.5) * shrink - 0.5
    for zone, colour in ((no_go, NO_GO), (private, PRIVATE)):
        if zone:
            pixels[zone.is_occupied(grid.centres_m(*middles)).reshape(rows, columns)] = colour
    pixels[is_wall] = WALL
    return data_url(cv2.imencode(".png", pixels)[1].tobytes(), "image/png")
