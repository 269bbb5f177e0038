"""Scores, and the comparison of detectors."""

import json
import re
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from dataset_files import coco, picture, put
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from heeler import Detections, InputError
from heeler.evaluation.detection import study
from heeler.evaluation.detection.advice import advise
from heeler.evaluation.detection.matching import match
from heeler.evaluation.detection.results import Study
from heeler.evaluation.detection.scores import precision_curve, score
from heeler.io.datasets import LabelledPicture, load_dataset

NONE = np.empty((0, 4))
CLASS, LOOK_ALIKE = "<b>slab</b>", "<script>box"
DETECTORS = """
import cv2
import numpy as np
from heeler import Detections

class Careful:
    "Finds bright things that are not tiny."
    least_px = 65

    def __init__(self, config):
        pass

    def detect(self, image):
        found = cv2.connectedComponentsWithStats((image[..., 0] > 100).astype(np.uint8))[2][1:]
        found = found[found[:, 4] >= self.least_px, :4].astype(float)
        return Detections(found, np.full(len(found), 0.9))

class Eager(Careful):
    "Takes tiny things too, and reports each thing twice."
    least_px = 1

    def detect(self, image):
        found = super().detect(image)
        return Detections(np.vstack([found.boxes] * 2), np.tile(found.scores, 2))
"""


def by_pycocotools(truth, found):
    labels = [
        {"image_id": index, "category_id": 1, "bbox": list(box), "iscrowd": crowd, "area": 1}
        for index, one in enumerate(truth)
        for crowd, some in ((1, one.ignored), (0, one.boxes))
        for box in some
    ]
    results = [
        {"image_id": index, "category_id": 1, "bbox": list(box), "score": confidence}
        for index, one in enumerate(found)
        for box, confidence in zip(one.boxes, one.scores, strict=True)
    ]
    reference = COCO()
    reference.dataset = {
        "info": {},
        "images": [{"id": index} for index in range(len(truth))],
        "categories": [{"id": 1}],
        "annotations": [label | {"id": index + 1} for index, label in enumerate(labels)],
    }
    reference.createIndex()
    evaluation = COCOeval(reference, reference.loadRes(results), "bbox")
    evaluation.evaluate(), evaluation.accumulate(), evaluation.summarize()
    return evaluation


@pytest.mark.parametrize("seed", range(4))
def test_average_precision_agrees_with_pycocotools(seed):
    # Boxes on a coarse grid and scores in tenths give ties of both; one picture passes COCO's 100 detections.
    rng, truth, found = np.random.default_rng(seed), [], []
    for guessed in (130, 0, *rng.integers(1, 12, 25)):
        real = 4.0 * np.hstack([rng.integers(0, 4, (7, 2)), rng.integers(5, 9, (7, 2))])
        guesses = real[rng.integers(0, 7, guessed)] + 4 * rng.integers(-1, 2, (guessed, 4))
        crowds, objects = rng.integers(0, 2), rng.integers(0, 7)
        truth.append(LabelledPicture(Path("a.png"), real[1 : 1 + objects], real[:crowds]))
        found.append(Detections(guesses, rng.integers(1, 10, guessed) / 10))
    matchings, reference = list(map(match, found, truth)), by_pycocotools(truth, found)
    scores = score(matchings, 0.5)
    assert (scores.ap50_95, scores.ap50) == pytest.approx(reference.stats[:2], abs=1e-9)
    assert precision_curve(matchings) == pytest.approx(reference.eval["precision"][0, :, 0, 0, -1])
    assert scores.best_f1 == pytest.approx(max(score(matchings, n / 10).f1 for n in range(1, 10)))


def test_each_kind_of_error_is_told_apart():
    targets, crowd, dog = np.array([[0.0, 0, 40, 40], [50, 0, 40, 40]]), [0, 50, 90, 40], [100, 0, 20, 20]
    labels = LabelledPicture(Path("a.png"), targets, np.array([crowd]), np.array([dog]), ("dog",))
    guesses = [targets[0], [5, 5, 10, 10], dog, [5, 55, 10, 10], targets[1]]
    matching = match(Detections(np.array(guesses), np.array([0.9, 0.8, 0.7, 0.6, 0.4])), labels)
    scores = score([matching], 0.5)
    assert (scores.precision, scores.recall, scores.f1, scores.duplicates) == (1 / 3, 0.5, 0.4, 1)
    assert matching.at(0.5).mistaken == ["dog"]
    assert matching.at(0.5).missed.tolist() == [[50, 0, 40, 40]]


@pytest.mark.parametrize(("found", "scores"), [([[0, 0, 1]], [1]), ([[0, 0, 1, np.nan]], [1]), ([], [1])])
def test_malformed_detections_are_refused(found, scores):
    with pytest.raises(InputError, match="detector"):
        match(Detections(found, scores), LabelledPicture(Path("a.png"), NONE, NONE))


@pytest.fixture
def slabs(tmp_path):
    labels = {f"{n}&'.png": [(CLASS, 20 + n, 15, 24, 30), (LOOK_ALIKE, 68, 2, 8, 8)] for n in range(8)}
    for name, some in labels.items():
        picture(tmp_path / "set" / name, some)
    put(tmp_path / "mine.py", DETECTORS)
    return put(tmp_path / "set/labels.json", coco(labels, [CLASS, LOOK_ALIKE]))


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("href", "src")]

    def handle_data(self, data):
        self.text += data


def test_the_report_and_its_figures(heeler, slabs, tmp_path):
    options = ["--class", CLASS, "--training-minutes", "mine:Careful=30", "--sweep-pictures", 4]
    result = heeler("detector", "compare", "set", "mine:Eager", "mine:Careful", *options)
    assert result.stderr.startswith("set: COCO, 8 pictures")
    figures = json.loads((tmp_path / "report.json").read_text())
    eager, careful = figures["detectors"]
    assert [careful["sets"][name]["f1"] for name in ("plain", "erased", "cut-off")] == [1, 1, 1]
    assert careful["sets"]["plain"]["p"] == pytest.approx(careful["frames_per_s"] / 0.5)
    assert [careful["recall_by_exposure_stops"][stops] for stops in ("-3", "-2", "5")] == [0, 1, 1]
    assert careful["worst_failures"] == [] and careful["taken_for_the_target"] == {}
    assert eager["sets"]["plain"]["p"] is None and "unknown" in eager["why_no_p"]
    assert (eager["sets"]["plain"]["duplicates"], eager["sets"]["plain"]["precision"]) == (8, 0.25)
    assert eager["taken_for_the_target"] == {LOOK_ALIKE: 8}

    page = Page((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert not page.tags & {"script", "b", "link"}
    assert CLASS in page.text and LOOK_ALIKE in page.text and "&'.png" in page.text
    assert len(page.links) == 6 and all(link.startswith("data:image/jpeg") for link in page.links)
    assert "Use mine:Careful" in page.text and "from -2 to +5 stops" in page.text


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--out", "set/labels.html"], "no earlier comparison"),
        (["--training-minutes", "other.onnx=5"], "for one of shipped"),
        (["--min-score", "50"], "at most 1"),
    ],
)
def test_bad_options_are_refused_before_the_work(refusal, slabs, options, words):
    assert words in refusal("detector", "compare", "set", *options)


@pytest.mark.slow
def test_eval_scores_the_validation_part_of_a_split_set(heeler, slabs):
    put(slabs.with_name("val.txt"), "0&'\n1&'\n")
    command = ["detector", "eval", "set", "--class", CLASS, "--detector", "mine:Careful", "--json"]
    result = heeler(*command)
    assert "Using the 2 validation pictures" in result.stderr
    assert [json.loads(result.stdout)[key] for key in ("pictures", "ap50", "f1")] == [2, 1, 1]
    scores = json.loads(heeler(*command, "--all", "--min-score", 0.95).stdout)
    assert (scores["pictures"], scores["ap50"], scores["f1"]) == (8, 1, 0)


def test_the_advice_weighs_accuracy_speed_and_chance(slabs):
    kinds = {}
    exec(DETECTORS, kinds)
    dataset = load_dataset(slabs, CLASS)
    contenders = [study.Contender(name, kinds[name]) for name in ("Careful", "Eager")]
    good, poor = study.run_tests(contenders, [50, 50], dataset.pictures, [], min_score=0.5, seed=0)
    fair = replace(good, name="Fair", sets=good.sets | {"erased": poor.sets["erased"]})

    def advice(*results):
        name, paragraphs = advise(Study(dataset, "all", 0.5, 0, 1, 0, list(results)))
        return name, " ".join(paragraphs)

    for results, chosen, words in [
        ((fair, good), "Careful", "more than chance"),
        ((good, replace(good, name="Twin", frames_per_s=90)), "Twin", "cannot tell the two apart"),
        ((replace(good, frames_per_s=2), fair), "Fair", "Careful has a higher mean"),
        ((replace(good, frames_per_s=2), poor), "Careful", "too slow"),
        ((poor,), None, "No detector does well"),
        (
            (replace(good, training_s=600), replace(good, name="Slow", frames_per_s=5, training_s=600)),
            "Careful",
            r"P, 10\.0 times that of Slow.*under-trained",
        ),
    ]:
        name, text = advice(*results)
        assert name == chosen and re.search(words, text)


def test_slow_detectors_get_shorter_sweeps():
    assert study.affordable_sweep([1.0]) == 10
    assert study.affordable_sweep([100.0, 30.0]) == 50
