"""Reads each public set as examples in their true shape, with the boxes that its makers gave."""

import io
import re
import zlib
from pathlib import Path

import cv2
import numpy as np
from repositories import Repository
from scipy.io import loadmat

from heeler.core import boxes
from heeler.io.datasets.dataset import no_boxes
from heeler.io.datasets.writer import Example

LONGEST_SIDE_PX = 512
USUAL_ASPECT = 1.25  # For images that were stretched square, when their shape cannot be recovered.
COCO_SIDES_PX = np.array([640, 480, 427, 500, 375, 426, 428, 425, 333, *range(639, 199, -1)])
JOINT_MARGIN = 0.07  # Of the longer side of the joints' box: hands, feet and hair lie beyond them.
FALLEN = 0
IN_WHEELCHAIR = 1


class Sources:
    def __init__(self, clones):
        self._coco = Repository(clones, "nsimsiri")
        self._coco_labels = Repository(clones, "insigh1")
        self._human = Repository(clones, "brianhuster")
        self._capston = Repository(clones, "ahsanirfan961")
        self._falls = Repository(clones, "laifiilhem")
        self._wheelchairs = Repository(clones, "lexra")
        self._sports = Repository(clones, "MiraiLouis")
        self._street = Repository(clones, "bearpaw")
        self._flickr = Repository(clones, "RlNZLER")
        self._houses = Repository(clones, "emanhamed")

    def test_images(self):
        """Pedestrians that others use as a test set. They are read only to keep their copies out."""
        yield from map(self._human.image, self._human.files(r"/img_\d+.*jpg$"))
        yield from map(self._wheelchairs.image, self._wheelchairs.files(r"^datasets/person/.*jpg$"))

    def coco(self, is_wanted):
        """`is_wanted` is asked about each COCO id."""
        larger = {_coco_id(path): (self._human, path) for path in self._human.files(r"/\d{12}_jpg.*jpg$")}
        smaller = {_coco_id(path): (self._coco, path) for path in self._coco.files(r"resized2014/.*jpg$")}
        for number, (repository, path) in sorted((smaller | larger).items()):
            if not is_wanted(number) or (image := repository.image(path)) is None:
                continue
            files = (f"coco/labels/{part}2017/{number}.txt" for part in ("train", "val"))
            rows = np.vstack([self._coco_labels.yolo_rows(file) for file in files])
            # Roboflow may have mirrored its copy, so that one goes with its own boxes.
            people = rows[rows[:, 0] == 0] if repository is self._coco else _rows_of(repository, path)
            yield _example(f"coco_{number}", image, people, _coco_aspect(rows))

    def crossings(self):
        return _roboflow("crossing", self._human, r"/((train|val)_all_data|crossing_people)")

    def meetings(self):
        return _roboflow("meeting", self._human, r"/\d+_human_tracking_\d+_avi-image\d*0_")

    def robot_views(self):
        names = r"/(img\d|youtube-|frame_|opencv_frame|output\d*_mp4|clip_main_lobby)"
        return _roboflow("capston", self._capston, names)

    def fall_videos(self):
        return _roboflow("fall_video", self._falls, r"^datasets/.*/(rgb_\d+[05]_|frame_\d*[05]_|not-fallen)")

    def fallen(self):
        """Photographs of people on the floor, from no video of `fall_videos`."""
        for name, path in _one_copy_each(self._falls, r"^datasets/.*/fall\d+\.jpg").items():
            if (image := self._falls.image(path)) is not None:
                yield _of_class(f"fallen_{name}", image, _rows_of(self._falls, path), FALLEN)

    def wheelchairs(self, folders, only_users=False):
        for path in self._wheelchairs.files(rf"^datasets/({folders})/.*jpg$"):
            name = "wheelchair_" + "_".join(Path(path).with_suffix("").parts[1:])
            image = self._wheelchairs.image(path)
            rows = _rows_of(self._wheelchairs, path)
            if image is not None:
                yield (
                    _of_class(name, image, rows, IN_WHEELCHAIR) if only_users else _example(name, image, rows)
                )

    def street(self, numbers):
        """Whole people, close. The first 1,004 come with a mask of the main person."""
        for number in numbers:
            image = self._street.image(f"photos/{number:04}.jpg")
            rows = np.empty((0, 5))
            if content := self._street.read(f"annotations/pixel-level/{number:04}.mat"):
                mask = loadmat(io.BytesIO(content))["groundtruth"] > 0
                rows = _as_rows(np.array(cv2.boundingRect(mask.astype(np.uint8)), float), image)
            yield _example(f"street_{number:04}", image, rows)

    def sports(self, count):
        """People in every posture, each with the joints of one of them."""
        joints = loadmat(io.BytesIO(self._sports.read("joints.mat")))["joints"]
        for index in np.linspace(0, joints.shape[2] - 1, count).astype(int):
            image = self._sports.image(f"images/im{index + 1:05}.jpg")
            points = joints[joints[:, 2, index] > 0, :2, index]
            if image is not None and len(points) >= 12:
                size = np.ptp(points, axis=0)
                box = boxes.about(points.min(axis=0) + size / 2, size + 2 * JOINT_MARGIN * size.max())
                yield _example(f"sport_{index + 1:05}", image, _as_rows(box, image))

    def flickr(self, count):
        for path in self._flickr.files(r"^data/images/.*jpg$")[:count]:
            yield _example(f"flickr_{Path(path).stem}", self._flickr.image(path), aspect=USUAL_ASPECT)

    def rooms(self, is_wanted):
        """Homes for sale, with nobody in them. `is_wanted` is asked about each home's number."""
        for path in self._houses.files(r"_(bathroom|bedroom|kitchen)\.jpg$"):
            name = Path(path).stem
            if is_wanted(name.partition("_")[0]) and (image := self._houses.image(path)) is not None:
                yield _example(f"room_{name}", image)


def is_held_out(name):
    return zlib.crc32(name.encode()) % 10 == 0


def _coco_id(path):
    return re.search(r"\d{12}", path)[0]


def _coco_aspect(rows):
    """COCO's boxes are in hundredths of a pixel, so their shares give away the image's size."""
    sides_px = []
    for middle, size in (rows[:, [1, 3]].T, rows[:, [2, 4]].T):
        hundredths = 100 * np.outer(COCO_SIDES_PX, [*size, *(middle - size / 2)])
        fits = (np.abs(hundredths - hundredths.round()) < 0.06).all(axis=1)
        if not (len(rows) and fits.any()):
            return USUAL_ASPECT
        sides_px.append(COCO_SIDES_PX[fits.argmax()])
    return float(np.clip(sides_px[0] / sides_px[1], 0.56, 1.8))


def _one_copy_each(repository, pattern):
    """Roboflow repeats an image under one name, and augments only the copies for training."""
    paths = [path for path in repository.files(pattern) if path.endswith(".jpg")]
    paths.sort(key=lambda path: "train/" not in path)
    return {re.sub(r"\W", "_", Path(path).stem.partition(".rf.")[0]): path for path in paths}


def _roboflow(prefix, repository, pattern):
    for name, path in sorted(_one_copy_each(repository, pattern).items()):
        if (image := repository.image(path)) is not None and len(rows := _rows_of(repository, path)):
            yield _example(f"{prefix}_{name}", image, rows, USUAL_ASPECT)


def _rows_of(repository, path):
    return repository.yolo_rows(path.replace("images/", "labels/").removesuffix("jpg") + "txt")


def _as_rows(box, image):
    return np.array([[0, *np.hstack([boxes.centre(box), box[2:]]) / np.tile(image.shape[1::-1], 2)]])


def _of_class(name, image, rows, kind):
    """The other people count neither way."""
    whole = _example(name, image, rows)
    return Example(whole.name, whole.image, whole.boxes[rows[:, 0] == kind], whole.boxes[rows[:, 0] != kind])


def _example(name, image, rows=None, aspect=None):
    size = np.array([aspect, 1]) / np.sqrt(aspect) * len(image) if aspect else np.array(image.shape[1::-1])
    size = (size * min(1, LONGEST_SIDE_PX / size.max())).round().astype(int)
    method = cv2.INTER_AREA if (size <= image.shape[1::-1]).all() else cv2.INTER_CUBIC
    found = no_boxes() if rows is None else boxes.about(rows[:, 1:3], rows[:, 3:]) * np.tile(size, 2)
    return Example(
        f"{name}.jpg", cv2.resize(image, size.tolist(), interpolation=method), boxes.clip(found, *size)
    )
