import numpy as np
import pytest
from scipy.special import expit, logit

from heeler import InputError, OnnxDetector
from heeler.evaluation.detection.matching import match
from heeler.evaluation.detection.scores import ranked
from heeler.io.datasets import load_dataset
from heeler.io.images import read_image
from heeler.perception.calibration import FIRST_SHIPPED, Calibration, stated_calibration
from heeler.perception.decoders.own import FORMAT_KEY
from heeler.perception.detector import SHIPPED_MODEL

SCORES = np.array([0.0, 0.05, 0.3, 0.8, 1.0])


def with_metadata(path, **entries):
    import onnx

    model = onnx.load(SHIPPED_MODEL)
    onnx.helper.set_model_props(model, {FORMAT_KEY: "1", **entries})
    onnx.save(model, path)
    return path


def test_calibrations_compose_and_invert():
    first, second = Calibration(2.0, 1.0), Calibration(0.7, -0.4)
    both = first.then(second)
    assert both.probabilities(SCORES) == pytest.approx(second.probabilities(first.probabilities(SCORES)))
    assert [both.raw_score(each) for each in both.probabilities(SCORES)] == pytest.approx(SCORES)


def test_files_of_the_first_release_keep_their_meaning():
    tuned = stated_calibration({FORMAT_KEY: "1", "even_score": "0.300"})
    assert tuned.probabilities(SCORES) == pytest.approx(SCORES / (SCORES + (1 - SCORES) * 0.3 / 0.7))
    assert stated_calibration({FORMAT_KEY: "1"}) == FIRST_SHIPPED
    assert stated_calibration({}) == Calibration()


@pytest.mark.parametrize("slope", ["-1", "nan", "steep"])
def test_a_damaged_calibration_is_named(train_extra, tmp_path, slope):
    with pytest.raises(InputError, match=r"calibration in .*a\.onnx"):
        OnnxDetector(with_metadata(tmp_path / "a.onnx", calibration_slope=slope))


def test_the_fit_recovers_a_known_law_and_is_never_certain_of_little(train_extra):
    from heeler.training.detector.calibrate import fit_platt

    rng = np.random.default_rng(0)
    scores = rng.uniform(0.05, 0.95, 5000)
    fitted = fit_platt(scores, rng.random(5000) < expit(2 * logit(scores) + 1))
    assert (fitted.slope, fitted.intercept) == pytest.approx((2, 1), abs=0.15)
    few = np.array([0.9, 0.1])
    assert fit_platt(few, few > 0.5).probabilities(few) == pytest.approx([2 / 3, 1 / 3], abs=0.01)
    assert fit_platt(np.empty(0), np.empty(0, bool)) == Calibration()


@pytest.mark.slow
def test_the_shipped_scores_are_probabilities_on_other_images(data):
    detector = OnnxDetector()
    pictures = load_dataset(data / "detection/people_train").validation
    scores, is_right = ranked([match(detector.detect(read_image(each.path)), each) for each in pictures], 0)
    for low, high in ((0.1, 0.3), (0.3, 0.7), (0.7, 1.0)):
        within = (low <= scores) & (scores <= high)
        assert is_right[within].mean() == pytest.approx(scores[within].mean(), abs=0.1)


@pytest.mark.slow
def test_the_command_corrects_an_overconfident_file(train_extra, heeler, data, tmp_path):
    bold = with_metadata(tmp_path / "bold.onnx", calibration_slope="1", calibration_intercept="4")
    out = tmp_path / "calibrated.onnx"
    heeler("detector", "calibrate", data / "detection/people_train", "--detector", bold, "--out", out)
    wanted = OnnxDetector().calibration.raw_score(0.5)
    assert OnnxDetector(out).calibration.raw_score(0.5) == pytest.approx(wanted, abs=0.05)
