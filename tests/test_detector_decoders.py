import json
import math

import numpy as np
import pytest

from heeler import ConfigError, InputError, OnnxDetector
from heeler.perception.hub import HubName, hub_name

LABELS = {"0": "person", "1": "cart", "2": "dog"}
NAMES = {int(number): name for number, name in LABELS.items()}
SOFTMAX = [np.log([0.08, 0.72, 0.1, 0.1]), np.log([0.01, 0.09, 0.01, 0.89]), np.log([0.5, 0.4, 0.05, 0.05])]
SIGMOID = [[2.0, math.log(0.72 / 0.28), -5.0], [-5.0, -5.0, -5.0]]


@pytest.fixture
def exports(train_extra):
    import exports

    return exports


def picture(size, box, colour=(0, 0, 255)):
    image, (x, y, w, h) = np.full((*size[::-1], 3), 40, np.uint8), box
    image[y : y + h, x : x + w] = colour
    return image


def described(path, model_type, preparation=None):
    (path.parent / "config.json").write_text(json.dumps({"model_type": model_type, "id2label": LABELS}))
    if preparation:
        (path.parent / "preprocessor_config.json").write_text("\ufeff" + json.dumps(preparation), "utf-8")
    return path


LAYOUTS = {
    "yolov5": lambda e, p: e.yolo5(p, names=NAMES, stride=32),
    "yolov5, names as a list": lambda e, p: e.yolo5(p, names=list(NAMES.values())),
    "yolov5, any size": lambda e, p: e.yolo5(p, size=None, names=NAMES),
    "yolov5, half": lambda e, p: e.yolo5(p, half=True, names=NAMES),
    "yolov5, one class": lambda e, p: e.yolo5(p, classes=1, names={0: "cart"}),
    "yolov5, one class, no names": lambda e, p: e.yolo5(p, classes=1),
    "yolov8": lambda e, p: e.yolo8(p, names=NAMES, task="detect"),
    "yolov8, oblong": lambda e, p: e.yolo8(p, size=(416, 256), names=NAMES),
    "yolov8, any size": lambda e, p: e.yolo8(p, size=None, names=NAMES, imgsz=[320, 320]),
    "yolov8, rows first": lambda e, p: e.yolo8(p, turned=False, names=NAMES),
    "yolov8, two classes": lambda e, p: e.yolo8(p, tail=(0.1, 0.72), names={0: "dog", 1: "Cart"}),
    "with NMS": lambda e, p: e.finished(p, names=NAMES),
    "rt-detr as a table": lambda e, p: e.queries(p, names=NAMES),
    "detr": lambda e, p: described(e.hub_detr(p, SOFTMAX, mask_shape=[1, "h", "w"]), "detr"),
    "detr, fixed mask": lambda e, p: described(e.hub_detr(p, SOFTMAX, mask_shape=[1, 64, 64]), "detr"),
    "detr, fixed size": lambda e, p: described(e.hub_detr(p, SOFTMAX, size=(320, 256)), "detr"),
    "deformable detr": lambda e, p: described(e.hub_detr(p, SIGMOID), "deformable_detr"),
    "rt-detr": lambda e, p: described(e.hub_detr(p, SIGMOID, red=1.0), "rt_detr"),
    "other colours": lambda e, p: described(
        e.hub_detr(p, SOFTMAX, red=5.0),
        "yolos",
        {"image_mean": [0.5] * 3, "image_std": [0.1] * 3, "size": 300},
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_box_and_its_score(exports, tmp_path, layout):
    detector = OnnxDetector(LAYOUTS[layout](exports, tmp_path / "model.onnx"), class_name="cart")
    for size, box, region in [
        ((640, 360), (400, 100, 120, 80), None),
        ((300, 500), (20, 350, 90, 120), None),
        ((1920, 1080), (1000, 500, 200, 100), (900, 400, 500, 300)),
    ]:
        found = detector.detect(picture(size, box), region)
        assert found.boxes == pytest.approx(np.array([box]), abs=4)
        assert found.scores == pytest.approx([0.72], abs=0.01)
    assert detector.card.class_name.lower() == "cart"


def test_rt_detrs_own_export_is_told_the_width_first(exports, tmp_path):
    detector = OnnxDetector(exports.rt_detr(tmp_path / "a.onnx"), class_name="1")
    found = detector.detect(picture((640, 360), box := (400, 100, 120, 80)))
    assert found.boxes == pytest.approx(np.array([box]), abs=4)


@pytest.mark.parametrize("size", [None, (300, 300)])
def test_our_own_layout_may_be_stretched_or_empty(exports, tmp_path, size):
    image = picture((640, 360), box := (400, 100, 120, 80), (255, 0, 0))
    detector = OnnxDetector(
        exports.own(tmp_path / "a.onnx", size, class_name="cart", family="ssd", training_s=9)
    )
    assert detector.detect(image).boxes == pytest.approx(np.array([box]), abs=4)
    assert (detector.card.class_name, detector.card.family, detector.card.training_s) == ("cart", "ssd", 9)
    assert not len(OnnxDetector(exports.own(tmp_path / "b.onnx", size, count=0)).detect(image))


def test_duplicates_of_a_finished_model_are_left_to_be_counted(exports, tmp_path):
    detector = OnnxDetector(exports.finished(tmp_path / "a.onnx", twice=True, names=NAMES), class_name="cart")
    assert len(detector.detect(picture((640, 360), (400, 100, 120, 80)))) == 2


UNKNOWN = {
    "classifier": lambda e, p: e.Graph((224, 224)).save(p, {"logits": np.zeros((1, 1000), "f")}),
    "features": lambda e, p: e.Graph((224, 224)).save(p, {"tokens": np.full((1, 197, 768), -3, "f")}),
    "pose": lambda e, p: e.yolo8(p, tail=[0.9] + [150.0] * 51, task="pose", names={0: "person"}),
    "pose, unmarked": lambda e, p: e.yolo8(p, tail=[0.9] + [150.0] * 51),
    "masks": lambda e, p: e.yolo8(p, more={"output1": np.zeros((1, 32, 80, 80), "f")}),
    "turned boxes": lambda e, p: e.yolo8(p, tail=(0.1, 0.7, 0, 0.3), names=NAMES),
    "yolox": lambda e, p: e.yolo8(p, turned=False, tail=[0.5] * 81),
    "detr without its config": lambda e, p: e.hub_detr(p, SIGMOID),
    "broken names": lambda e, p: e.yolo8(p, names="{0: "),
}


@pytest.mark.parametrize("kind", UNKNOWN)
def test_an_unknown_layout_is_refused_with_its_shapes(exports, tmp_path, kind):
    with pytest.raises(InputError, match=r"It takes \w+ \[.*3, .* and gives \w+ \["):
        OnnxDetector(UNKNOWN[kind](exports, tmp_path / "a.onnx"))


def test_classes_are_chosen_by_name_or_number_and_a_wrong_one_is_named(exports, tmp_path):
    named, unnamed = exports.yolo8(tmp_path / "a.onnx", names=NAMES), exports.yolo8(tmp_path / "b.onnx")
    assert OnnxDetector(named).card.class_name == "person"
    assert OnnxDetector(named, class_name="2").card.class_name == "dog"
    assert len(OnnxDetector(unnamed, class_name="1").detect(picture((99, 99), (9, 9, 50, 50)))) == 1
    assert OnnxDetector(exports.yolo5(tmp_path / "c.onnx", classes=80)).card.class_name == "person"
    with pytest.raises(ConfigError, match="It knows: person, cart, dog"):
        OnnxDetector(named, class_name="trolley")
    with pytest.raises(ConfigError, match="number from 0 to 2"):
        OnnxDetector(unnamed)
    with pytest.raises(ConfigError, match="no class 'cart'"):
        OnnxDetector(class_name="cart")


def test_a_mistyped_path_is_not_taken_for_a_name_on_the_hub(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "models").mkdir()
    for path in (
        "cart.onnx",
        "gone/cart.ONNX",
        "models/cart",
        "gone/far/cart",
        "/gone/cart",
        "./cart",
        "~/cart",
    ):
        assert hub_name(path) is None
    assert hub_name("acme/cart@v2") == HubName("acme/cart", "v2", None)
    assert hub_name("hf://models/cart/onnx/small.onnx") == HubName("models/cart", None, "onnx/small.onnx")


def test_a_model_from_the_hub_comes_with_its_settings_and_is_fetched_once(exports, tmp_path, monkeypatch):
    import huggingface_hub as hub

    fetched = []

    def download(repo, revision, allow_patterns, local_files_only=False):
        if local_files_only and not fetched:
            raise hub.errors.LocalEntryNotFoundError(repo)
        fetched.extend(allow_patterns)
        return str(tmp_path)

    (tmp_path / "onnx").mkdir()
    exports.hub_detr(described(tmp_path / "onnx", "detr") / "model.onnx", SOFTMAX)
    monkeypatch.setattr(hub, "list_repo_files", lambda *_, **__: ["onnx/model_q4.onnx", "onnx/model.onnx"])
    monkeypatch.setattr(hub, "snapshot_download", download)
    for source in ("acme/cart", "acme/cart", tmp_path):
        assert OnnxDetector(source, class_name="cart").card.class_name == "cart"
    assert fetched.count("onnx/model.onnx") == fetched.count("config.json") == 1
