"""DETR and its successors, as Hugging Face's exporter writes them and as RT-DETR's own does."""

from pathlib import Path
from typing import TypeVar

import numpy as np
from pydantic import BaseModel, ValidationError
from scipy.special import expit, softmax

from heeler.core.arrays import Floats, Pixels
from heeler.core.errors import InputError
from heeler.core.store import read_text
from heeler.perception.decoders.classes import choose_class
from heeler.perception.decoders.network import (
    Network,
    Size,
    from_centres,
    from_corners,
    from_shares,
    resize,
    scaled_size,
    unit_rgb,
)

HUB_OUTPUTS = {"logits", "pred_boxes"}
RT_DETR_OUTPUTS = {"labels", "boxes", "scores"}
RT_DETR_SIZE = (640, 640)
COCO_LOGITS = 92  # The first DETR's 91 classes, and one for no object.
# Their last logit stands for no object, and the classes compete. Later models score each class alone.
SOFTMAX_MODELS = ("detr", "yolos", "table-transformer")
STRETCHING_MODELS = ("rt_detr", "rt_detr_v2", "d_fine")
SHORTEST_PX, LONGEST_PX = 800, 1333
Settings = TypeVar("Settings", bound=BaseModel)


class Description(BaseModel):
    """What is used of config.json."""

    model_type: str = "detr"
    id2label: dict[int, str] = {}


class Preparation(BaseModel):
    """What is used of preprocessor_config.json. The defaults are the first DETR's."""

    size: int | dict[str, int | None] = SHORTEST_PX
    max_size: int | None = None
    do_rescale: bool = True
    rescale_factor: float = 1 / 255
    do_normalize: bool = True
    image_mean: tuple[float, float, float] = (0.485, 0.456, 0.406)
    image_std: tuple[float, float, float] = (0.229, 0.224, 0.225)

    def size_for(self, image: Pixels) -> Size:
        sides = {"shortest_edge": self.size} if isinstance(self.size, int) else self.size
        if (width_px := sides.get("width")) and (height_px := sides.get("height")):
            return width_px, height_px
        if (width_px := sides.get("max_width")) and (height_px := sides.get("max_height")):
            return scaled_size(image, min(width_px / image.shape[1], height_px / image.shape[0]))
        shortest_px = sides.get("shortest_edge") or SHORTEST_PX
        longest_px = sides.get("longest_edge") or self.max_size or LONGEST_PX
        return scaled_size(image, min(shortest_px / min(image.shape[:2]), longest_px / max(image.shape[:2])))

    def prepare(self, image: Pixels) -> Floats:
        rgb = image[..., ::-1] * np.float32(self.rescale_factor if self.do_rescale else 1)
        return (rgb - self.image_mean) / self.image_std if self.do_normalize else rgb


STRETCHING = Preparation(size=dict(zip(("width", "height"), RT_DETR_SIZE, strict=True)), do_normalize=False)


class DetrDecoder:
    """`logits` for each query and class, and `pred_boxes` as centres and sizes in shares of the picture."""

    repeats = has_cheap_crops = False

    def __init__(self, network: Network, wanted: str | None) -> None:
        if network.extra_inputs - {"pixel_mask"}:
            raise network.refusal("a DETR-style model may take a pixel_mask, but nothing else")
        self._network = network
        described, prepared = (_beside(network.path, n) for n in ("config.json", "preprocessor_config.json"))
        about = _read(described, Description()) if described else Description()
        usual = STRETCHING if about.model_type in STRETCHING_MODELS else Preparation()
        self._preparation = _read(prepared, usual) if prepared else usual
        logits, found = self._run(np.zeros((480, 640, 3), np.uint8))
        if logits.ndim != 2 or found.shape != (len(logits), 4):
            raise network.refusal("logits and pred_boxes must have one row for each query")
        if not described and logits.shape[1] != COCO_LOGITS:
            raise network.refusal("it needs its config.json beside it, which says what its scores mean")
        self._is_softmax = about.model_type in SOFTMAX_MODELS
        count = logits.shape[1] - self._is_softmax
        if about.id2label and max(about.id2label) >= count:
            raise network.refusal(f"{described} names more classes than it has")
        self._number, self.class_name = choose_class(network.path, wanted, about.id2label, count)

    def find(self, image: Pixels, is_crop: bool) -> tuple[Floats, Floats]:
        logits, found = self._run(image)
        if not self._is_softmax:
            return from_shares(from_centres(found), image), expit(logits[:, self._number])
        by_class = softmax(logits, axis=1)[:, :-1]
        is_ours = by_class.argmax(axis=1) == self._number
        return from_shares(from_centres(found[is_ours]), image), by_class[is_ours, self._number]

    def _run(self, image: Pixels) -> tuple[Floats, Floats]:
        network, size = self._network, self._network.fixed_size() or self._preparation.size_for(image)
        # Nothing is padded, so the mask is all ones. Some exports fix its size apart from the picture's.
        masks = {
            name: np.ones((1, *(network.fixed_size(name) or size)[::-1])) for name in network.extra_inputs
        }
        outputs = network.run(self._preparation.prepare(resize(image, size)), **masks)
        return outputs["logits"][0].astype(float), outputs["pred_boxes"][0].astype(float)


class RtDetrDecoder:
    """It is told the picture's size, and gives finished `labels`, corner `boxes` and `scores`."""

    repeats = has_cheap_crops = False

    def __init__(self, network: Network, wanted: str | None) -> None:
        self._network = network
        self._number, self.class_name = choose_class(network.path, wanted, {}, None)

    def find(self, image: Pixels, is_crop: bool) -> tuple[Floats, Floats]:
        picture = unit_rgb(resize(image, self._network.fixed_size() or RT_DETR_SIZE))
        outputs = self._network.run(picture, orig_target_sizes=np.array([image.shape[1::-1]]))
        is_ours = outputs["labels"] == self._number
        return from_corners(outputs["boxes"][is_ours].astype(float)), outputs["scores"][is_ours]


def _beside(model: Path, name: str) -> Path | None:
    """The hub keeps the model in onnx/, a folder below its settings."""
    folders = [model.parent, model.parent.parent] if model.parent.name == "onnx" else [model.parent]
    return next((folder / name for folder in folders if (folder / name).is_file()), None)


def _read(path: Path, defaults: Settings) -> Settings:
    try:
        given = defaults.model_validate_json(read_text(path))
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(
            f"Cannot read {path}: {' '.join([*map(str, first['loc']), first['msg']])}."
        ) from error
    return defaults.model_copy(update=given.model_dump(exclude_unset=True))
