"""Writes a trained network as the ONNX file that `OnnxDetector` runs, once it agrees with PyTorch."""

import copy
import logging
import warnings
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import cv2
import numpy as np
import onnx
import torch
from torch import nn

from heeler.core.arrays import Pixels
from heeler.core.errors import HeelerError, InputError
from heeler.core.store import replacing
from heeler.io.datasets import LabelledPicture
from heeler.io.images import read_image
from heeler.perception.calibration import Calibration
from heeler.perception.decoders.own import FORMAT_KEY, FORMAT_VERSION, STRIDE_PX
from heeler.perception.detector import Card, OnnxDetector
from heeler.perception.onnx_models import open_model
from heeler.training.detector.calibrate import calibrate
from heeler.training.detector.families.network import Network
from heeler.training.onnx_files import save_program

CHECKED_BOXES = 20  # The best; far down the list, rounding reorders Faster R-CNN's proposals.
MOST_SHIFT_PX, MOST_SCORE_ERROR = 0.5, 0.005


def export(network: Network, card: Card, pictures: Sequence[LabelledPicture], path: Path) -> None:
    """The file is checked and calibrated on `pictures`."""
    network = copy.deepcopy(network).eval().to(memory_format=torch.contiguous_format)
    for layer in network.modules():
        # A missing bias is exported as a computed one, which stops ONNX Runtime fusing the layer.
        if isinstance(layer, nn.Conv2d) and layer.bias is None:
            layer.bias = nn.Parameter(torch.zeros(layer.out_channels))
    # torchvision's suppression makes the exporter warn of matters that no user can change.
    warnings.filterwarnings("ignore", category=FutureWarning, module="torchvision")
    logging.getLogger("onnx_ir").setLevel(logging.ERROR)
    side_px = network.square_px
    rows, columns = torch.export.Dim("rows", max=256), torch.export.Dim("columns", max=256)
    program = torch.onnx.export(
        network,
        (torch.zeros(1, 3, side_px or 128, side_px or 160),),
        input_names=["image"],
        output_names=["boxes", "scores"],
        dynamic_shapes=None if side_px else [{2: STRIDE_PX * rows, 3: STRIDE_PX * columns}],
        opset_version=18,
        optimize=False,  # The weights keep their names and values, so training can start from the file.
        verbose=False,
    )
    notes = {name: str(value) for name, value in asdict(card).items() if value is not None}
    notes[FORMAT_KEY] = FORMAT_VERSION
    with replacing(path) as draft:
        save_program(program, draft, notes | Calibration().as_metadata())
        require_agreement(network, draft, read_image(max(pictures, key=lambda each: len(each.boxes)).path))
        calibrate(draft, pictures, draft)


def require_agreement(network: Network, path: Path, sample: Pixels) -> None:
    """Each of PyTorch's best boxes must be among the file's, with the same score."""
    resized = cv2.resize(sample, (network.square_px or 416, network.square_px or 320))
    image = resized.transpose(2, 0, 1)[None].astype(np.float32, order="C")
    with torch.no_grad():
        boxes, scores = (output[0].numpy() for output in network(torch.from_numpy(image)))
    file_boxes, file_scores = (output[0] for output in open_model(path, 1).run(None, {"image": image}))
    best = np.argsort(-scores)[:CHECKED_BOXES]
    is_near = np.abs(boxes[best, None] - file_boxes).max(axis=2) <= MOST_SHIFT_PX
    is_same = is_near & (np.abs(scores[best, None] - file_scores) <= MOST_SCORE_ERROR)
    if wrong := int((~is_same.any(axis=1)).sum()):
        raise HeelerError(f"The export differs from PyTorch in {wrong} of its {len(best)} best boxes.")


def load_exported(network: Network, path: Path) -> None:
    """Give a network the weights of a file that `export` wrote."""
    OnnxDetector(path)  # Names the cause if it is no such file.
    stored = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in onnx.load(path).graph.initializer}
    for name, weight in network.state_dict().items():
        if weight.is_floating_point():
            if name not in stored or stored[name].shape != weight.shape:
                raise InputError(f"Cannot start from {path}: it is not of the family {network.name!r}.")
            weight.copy_(torch.tensor(stored[name]))
