"""Pictures with boxes around one class of object, from COCO JSON or YOLO text."""

import json
import zlib
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import numpy as np

from heeler.core.arrays import Floats
from heeler.core.errors import InputError
from heeler.core.store import read_text
from heeler.io.images import list_pictures, read_image

HELD_OUT_ONE_IN = 10


@dataclass(frozen=True)
class LabelledPicture:
    path: Path
    boxes: Floats  # (n, 4)
    ignored: Floats  # (m, 4): crowds and the like, which count as neither object nor background

    @property
    def held_out(self) -> bool:
        """Whether it is kept for validation. It goes by name, so adding pictures moves none."""
        return zlib.crc32(self.path.name.encode()) % HELD_OUT_ONE_IN == 0


def load_dataset(path: Path, class_name: str = "person") -> list[LabelledPicture]:
    """Read a COCO file, a folder that holds one, or a folder with YOLO's images/ and labels/."""
    if path.is_file():
        return _load_coco(path, class_name)
    if not path.is_dir():
        raise InputError(f"Cannot read {path}: no such file or folder.")
    if (path / "labels").is_dir():
        return _load_yolo(path, class_name)
    files = sorted(path.glob("*.json"))
    if len(files) > 1:
        raise InputError(f"{path} holds {len(files)} JSON files. Name the one with the labels.")
    if not files:
        raise InputError(f"{path} holds neither a COCO JSON file nor YOLO's images/ and labels/.")
    return _load_coco(files[0], class_name)


def _load_coco(file: Path, class_name: str) -> list[LabelledPicture]:
    folder = file.parent / "images" if (file.parent / "images").is_dir() else file.parent
    boxes: dict[tuple[int, bool], list[Floats]] = defaultdict(list)
    try:
        coco = json.loads(read_text(file))
        ids = {category["name"].lower(): category["id"] for category in coco["categories"]}
        wanted = _class_id(ids, class_name, file)
        names = {image["id"]: PureWindowsPath(image["file_name"]) for image in coco["images"]}
        for label in coco["annotations"]:
            if label["category_id"] == wanted:
                where = f"{file}, a box of {names[label['image_id']]}"
                crowd = bool(int(label.get("iscrowd", 0)))
                boxes[label["image_id"], crowd].append(_checked_box(label["bbox"], where))
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"{file} is not complete COCO JSON: {error} is missing.") from error
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{file} is not valid COCO JSON: {error}.") from error
    return [
        LabelledPicture(folder / name.as_posix(), _stack(boxes[key, False]), _stack(boxes[key, True]))
        for key, name in names.items()
    ]


def _load_yolo(folder: Path, class_name: str) -> list[LabelledPicture]:
    classes = folder / "classes.txt"
    names = read_text(classes).strip().splitlines() if classes.is_file() else ["person"]
    ids = {name.strip().lower(): index for index, name in enumerate(names)}
    wanted = int(class_name) if class_name.isdigit() else _class_id(ids, class_name, folder)
    paths = list_pictures(folder / "images", "**/*")
    if not paths:
        raise InputError(f"There are no pictures in {folder / 'images'}.")
    pictures = []
    for path in paths:
        file = (folder / "labels" / path.relative_to(folder / "images")).with_suffix(".txt")
        shares = _read_yolo_labels(file, wanted) if file.is_file() else _stack([])
        height_px, width_px = read_image(path).shape[:2]
        shares[:, :2] -= shares[:, 2:] / 2
        pictures.append(LabelledPicture(path, shares * np.tile([width_px, height_px], 2), _stack([])))
    return pictures


def _read_yolo_labels(file: Path, wanted: int) -> Floats:
    """Centre and size of each box of the wanted class, as shares of the picture."""
    boxes = []
    for number, line in enumerate(read_text(file).splitlines(), start=1):
        if not (fields := line.split()):
            continue
        where = f"{file}, line {number}"
        box = _checked_box(fields[1:], where)
        if not fields[0].isdigit() or box.max() > 1.5:
            raise InputError(f"{where}: expected a class number and four shares from 0 to 1.")
        if int(fields[0]) == wanted:
            boxes.append(box)
    return _stack(boxes)


def _class_id(ids: dict[str, int], class_name: str, source: Path) -> int:
    if class_name.lower() not in ids:
        raise InputError(f"{source} has no class {class_name!r}. Choose from: {', '.join(ids)}.")
    return ids[class_name.lower()]


def _checked_box(values: object, where: str) -> Floats:
    problem = InputError(f"{where}: a box needs four numbers and no negative size, got {values}.")
    try:
        box = np.array(values, dtype=float)
    except ValueError as error:
        raise problem from error
    if box.shape != (4,) or not np.isfinite(box).all() or box[2:].min() < 0:
        raise problem
    return box


def _stack(boxes: list[Floats]) -> Floats:
    return np.array(boxes, dtype=float).reshape(-1, 4)
