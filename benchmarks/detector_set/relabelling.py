"""DETR tightens loose boxes and adds missing ones. What it doubts counts neither way."""

import json
from dataclasses import replace
from itertools import pairwise

import cv2
import numpy as np
import torch
from torch.nn.utils.fusion import fuse_conv_bn_weights
from transformers import DetrForObjectDetection

from heeler.core import boxes
from heeler.training.detector.families.network import normalise
from heeler.training.detector.teacher import TEACHER

SURE_SCORE = 0.9
AGREEING_SCORE = 0.7  # Enough where an annotator saw a person too.
DOUBTFUL_SCORE = 0.3
SAME_IOU = 0.5
PART_SHARE = 0.85  # DETR often boxes a person twice, once in part.


class Detr:
    """Keeps each answer in a file, so that a build that is cut short goes on from there."""

    def __init__(self, answers_path):
        answers_path.touch()
        self._path = answers_path
        lines = answers_path.read_text().splitlines(keepends=True)
        self._answers = dict(json.loads(line) for line in lines if line.endswith("]]\n"))
        name, revision = TEACHER
        model = DetrForObjectDetection.from_pretrained(name, revision=revision).eval()
        _fold_batch_norm(model.model.backbone)
        self._model = model.to(memory_format=torch.channels_last)
        self._model.model.backbone.bfloat16()

    def find(self, example, pixels):
        """Boxes and scores, best first, from a look at about so many pixels."""
        if example.name not in self._answers:
            self._answers[example.name] = self._run(example.image, pixels)
            with self._path.open("a") as file:
                print(json.dumps([example.name, self._answers[example.name]]), file=file)
        rows = np.reshape(self._answers[example.name], (-1, 5))
        size = example.image.shape[1::-1]
        return boxes.clip(boxes.about(rows[:, :2], rows[:, 2:4]) * np.tile(size, 2), *size), rows[:, 4]

    @torch.no_grad()
    def _run(self, image, pixels):
        size = np.array(image.shape[1::-1])
        size = 32 * np.maximum(1, (size * np.sqrt(pixels / size.prod()) / 32).round().astype(int))
        given = torch.from_numpy(cv2.resize(image, size.tolist()))[None].permute(0, 3, 1, 2).float()
        with torch.autocast("cpu", torch.bfloat16):
            hidden = self._model.model(pixel_values=normalise(given)).last_hidden_state[0].float()
        scores = self._model.class_labels_classifier(hidden).softmax(dim=1)
        scores = scores[:, self._model.config.label2id["person"]]
        rows = torch.column_stack([self._model.bbox_predictor(hidden).sigmoid(), scores])
        rows = rows[scores.argsort(descending=True)].double().numpy()
        return rows[rows[:, 4] >= DOUBTFUL_SCORE].round(4).tolist()


def relabel(example, found, scores):
    people = example.boxes.copy()
    is_spare = np.ones(len(found), bool)
    for index, box in enumerate(example.boxes):
        overlaps = boxes.iou(box, found) * is_spare * (scores >= AGREEING_SCORE)
        if overlaps.max(initial=0) > SAME_IOU:
            people[index] = found[overlaps.argmax()]
            is_spare[overlaps.argmax()] = False
    ignored = example.ignored
    for box, score in zip(found[is_spare], scores[is_spare], strict=True):
        if (boxes.iou(box, people) > SAME_IOU).any():
            continue
        nested = np.maximum(boxes.share_inside(box, people), boxes.share_inside(people, box))
        if score >= SURE_SCORE and not (nested > PART_SHARE).any():
            people = np.vstack([people, box])
        else:
            ignored = np.vstack([ignored, box])
    return replace(example, boxes=people, ignored=ignored)


def ignore_bystanders(example, found, scores):
    """For a held-out set: its boxes stay as they are, and the people whom it skips do not count."""
    is_other = boxes.iou(found[:, None], example.boxes).max(axis=1, initial=0) < 0.3
    return replace(example, ignored=np.vstack([example.ignored, found[is_other]]))


def _fold_batch_norm(backbone):
    """Apart, they take a quarter of DETR's time."""
    for parent in list(backbone.modules()):
        children = list(parent.named_children())
        for (_, layer), (name, norm) in pairwise(children):
            if isinstance(layer, torch.nn.Conv2d) and hasattr(norm, "running_var"):
                layer.weight, layer.bias = fuse_conv_bn_weights(
                    layer.weight,
                    layer.bias,
                    norm.running_mean,
                    norm.running_var,
                    1e-5,
                    norm.weight,
                    norm.bias,
                )
                setattr(parent, name, torch.nn.Identity())
