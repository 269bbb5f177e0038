"""Runs a DETR-style model from the hub in PyTorch, for those that have no ONNX file there."""

import numpy as np
import torch
from transformers import AutoImageProcessor, AutoModelForObjectDetection, logging

from heeler.core.arrays import Floats, Pixels
from heeler.core.errors import InputError
from heeler.perception.calibration import Calibration
from heeler.perception.decoders.classes import choose_class
from heeler.perception.decoders.network import from_corners
from heeler.perception.detector import LEAST_SCORE, Card, DecodingDetector
from heeler.perception.hub import HubName


def hub_detector(
    name: HubName, class_name: str | None = None, min_score: float = LEAST_SCORE, threads: int = 1
) -> DecodingDetector:
    torch.set_num_threads(threads)
    decoder = _TorchDecoder(name, class_name)
    return DecodingDetector(decoder, Card(decoder.class_name), min_score, Calibration())


class _TorchDecoder:
    repeats = has_cheap_crops = False

    def __init__(self, name: HubName, wanted: str | None) -> None:
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        pinned = {"revision": name.revision, "trust_remote_code": False}
        try:
            self._processor = AutoImageProcessor.from_pretrained(name.repo, **pinned)
            model = AutoModelForObjectDetection.from_pretrained(name.repo, use_safetensors=True, **pinned)
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot use {name.repo} as a detector: {str(error).splitlines()[0]}") from error
        names = model.config.id2label
        self._number, self.class_name = choose_class(name.repo, wanted, names, len(names))
        self._model = model.eval().to("cuda" if torch.cuda.is_available() else "cpu")

    @torch.inference_mode()
    def find(self, image: Pixels, is_crop: bool) -> tuple[Floats, Floats]:
        rgb = np.ascontiguousarray(image[..., ::-1])
        given = self._processor(images=rgb, input_data_format="channels_last", return_tensors="pt")
        outputs = self._model(**given.to(self._model.device))
        [found] = self._processor.post_process_object_detection(outputs, 0.0, [image.shape[:2]])
        is_ours = found["labels"] == self._number
        return from_corners(found["boxes"][is_ours].cpu().numpy()), found["scores"][is_ours].cpu().numpy()
