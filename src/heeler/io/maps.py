"""Maps as ROS's map_server reads them: a YAML file and a picture."""

import os
from difflib import get_close_matches
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any, Literal

import cv2
import numpy as np
from pydantic import BaseModel, BeforeValidator, Field, ValidationError, model_validator
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from heeler.core.arrays import Floats, Ints
from heeler.core.errors import InputError
from heeler.core.grid import FREE, OCCUPIED, UNKNOWN, Grid
from heeler.core.kinematics import Pose
from heeler.core.store import MB, read_text, user_path
from heeler.io.images import PICTURE_SUFFIXES, read_image

SAVED_FOR_UNKNOWN = 205
Coordinate = Annotated[float, Field(ge=-1e8, le=1e8)]


class _MapFile(BaseModel, allow_inf_nan=False):
    image: str = Field(pattern=r"^[^\x00]+$", max_length=1000)
    resolution: float = Field(ge=0.001, le=10)
    origin: tuple[Coordinate, Coordinate, Coordinate]
    negate: bool = False
    occupied_thresh: float = Field(default=0.65, ge=0, le=1)
    free_thresh: float = Field(default=0.196, ge=0, le=1)
    mode: Annotated[Literal["trinary", "scale", "raw"], BeforeValidator(lambda v: str(v).lower())] = "trinary"

    @model_validator(mode="before")
    @classmethod
    def _has_no_slips(cls, content: Any) -> dict[str, Any]:
        """Other tools add keys of their own, but a misspelt `negate` would swap walls and floor."""
        if not isinstance(content, dict):
            raise ValueError("it holds no `key: value` lines")
        keys = {str(key).lower(): value for key, value in content.items()}
        for key in keys:
            lacking = [name for name in cls.model_fields if name not in keys]
            if key not in cls.model_fields and (nearest := get_close_matches(key, lacking, cutoff=0.8)):
                raise ValueError(f"there is no key {key} (the nearest is {nearest[0]})")
        return keys

    @model_validator(mode="after")
    def _has_ordered_thresholds(self) -> "_MapFile":
        if self.free_thresh > self.occupied_thresh:
            raise ValueError("free_thresh is above occupied_thresh")
        return self


def load_map(path: str | Path) -> Grid:
    path = user_path(path)
    spec = _read_spec(path)
    picture = read_image(picture_of(path), cv2.IMREAD_UNCHANGED)
    if picture.dtype.kind != "u":
        raise InputError(f"The picture of {path} must have 8 or 16 bits a channel, not {picture.dtype}.")
    channels, top = np.atleast_3d(picture)[::-1], np.iinfo(picture.dtype).max
    count = min(channels.shape[2], 3)
    sums = (
        channels[..., 0]
        if count == 1
        else channels[..., :count].sum(axis=2, dtype=np.min_scalar_type(count * top))
    )
    # Each shade is judged once, so that a huge canvas costs only a look-up.
    cells = _kinds(np.arange(count * top + 1) * 255 / (count * top), spec)[sums]
    if channels.shape[2] == 4:
        cells[channels[..., 3] < top * 254.5 / 255] = UNKNOWN
    return Grid(cells, spec.resolution, Pose(*spec.origin))


def picture_of(path: Path) -> Path:
    """A map from another computer may name it with backslashes, another folder or another letter case."""
    image = PureWindowsPath(_read_spec(path).image)
    named = path.parent / image.as_posix()
    if os.path.isfile(named):  # noqa: PTH113 - Path.is_file raises on a name that is too long.
        return named
    beside = [file for file in path.parent.iterdir() if file.name.casefold() == image.name.casefold()]
    return min(beside, key=lambda file: file.name != image.name, default=named)


def _kinds(shades: Floats, spec: _MapFile) -> Ints:
    if spec.mode == "raw":
        occupancy, unknown = shades / 100, shades > 100
    else:
        occupancy = shades / 255 if spec.negate else 1 - shades / 255
        # Nav2 saves unknown as this grey, yet its usual free_thresh of 0.25 would read it as free.
        unknown = (shades.round() == SAVED_FOR_UNKNOWN) & (spec.mode == "trinary" and not spec.negate)
    kinds = [unknown, occupancy >= spec.occupied_thresh, occupancy <= spec.free_thresh]
    return np.select(kinds, [UNKNOWN, OCCUPIED, FREE], UNKNOWN).astype(np.int8)


def _read_spec(path: Path) -> _MapFile:
    if path.suffix.lower() in PICTURE_SUFFIXES:
        raise InputError(f"{path} is a picture. Give the map's YAML file, which names the picture.")
    text = read_text(path, most_bytes=MB)
    try:
        content = YAML(typ="base").load(text)  # Every value as text: a picture may be called 2024 or no.
    except (YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = f"line {mark.line + 1}: {error.problem}" if mark else " ".join(str(error).split())  # type: ignore[union-attr]
        raise InputError(f"{path} is not valid YAML: {cause}.") from error
    try:
        return _MapFile.model_validate(content)
    except ValidationError as error:
        raise InputError(f"{path} is not a map's YAML file: {_explain(error.errors()[0])}.") from error


def _explain(error: ErrorDetails) -> str:
    if error["type"] == "value_error":
        return str(error["ctx"]["error"])
    key, *within = error["loc"]
    if error["type"] == "missing":
        return f"{key} takes [x, y, yaw]" if within else f"it has no {key}"
    return f"{key} has {error['input']!r:.60}: {error['msg'].lower()}"
