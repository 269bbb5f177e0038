"""Each family learns, and its export finds what it learned. Three fetch their backbones from the hub."""

import cv2
import numpy as np
import pytest

from heeler import HeelerError, InputError
from heeler.cli.detector.train import Family
from heeler.core import boxes
from heeler.io.datasets import LabelledPicture
from heeler.perception.detector import SHIPPED_MODEL, Card, OnnxDetector

pytestmark = pytest.mark.usefixtures("train_extra")

SLAB = np.array([[70.0, 130, 60, 110]])


def with_slab(side_px):
    image = np.random.default_rng(0).integers(0, 90, (side_px, side_px, 3), np.uint8)
    return cv2.rectangle(image, SLAB[0].astype(int).tolist(), (40, 220, 250), -1)


@pytest.mark.slow
@pytest.mark.parametrize("name", [family.value for family in Family])
def test_a_family_learns_where_the_slab_is_and_so_does_its_file(name, tmp_path):
    import torch

    from heeler.training.detector.export import export, load_exported
    from heeler.training.detector.families.catalogue import FAMILIES

    torch.manual_seed(0)
    network = FAMILIES[name]()
    image = with_slab(side_px := network.square_px or 352)  # As a square frame is scaled.
    cv2.imwrite(str(tmp_path / "slab.png"), image)
    network.prepare(pictures := [LabelledPicture(tmp_path / "slab.png", SLAB, np.empty((0, 4)))])
    # To be quick, only what comes after the features learns, and from one picture.
    network.apply(lambda layer: isinstance(layer, torch.nn.BatchNorm2d) and setattr(layer, "momentum", 1.0))
    with torch.no_grad():
        features = network.features(torch.from_numpy(image).permute(2, 0, 1)[None].float())
        network.apply(lambda layer: isinstance(layer, torch.nn.BatchNorm2d) and layer.eval())
        features = network.features(torch.from_numpy(image).permute(2, 0, 1)[None].float())
    optimiser = torch.optim.Adam(network.parameters(), lr=network.peak_rate, fused=True)
    for _ in range(40):
        optimiser.zero_grad()
        network.loss(features, side_px, torch.tensor(SLAB[None]).float(), torch.zeros(1, 1, 4)).backward()
        optimiser.step()
    export(network, Card("slab", name, 1.5), pictures, path := tmp_path / "slab.onnx")

    detector = OnnxDetector(path)
    assert detector.card == Card("slab", name, 1.5)
    assert boxes.iou(detector.detect(image).boxes[0], SLAB[0]) > 0.6
    assert detector.detect(image).scores[0] >= 0.5
    load_exported(again := FAMILIES[name](), path)
    assert all(torch.equal(a, b) for a, b in zip(again.parameters(), network.parameters(), strict=True))


def test_a_file_that_differs_from_pytorch_or_is_of_another_family_is_refused():
    from heeler.training.detector.export import load_exported, require_agreement
    from heeler.training.detector.families.catalogue import FAMILIES

    assert list(FAMILIES) == [family.value for family in Family]
    load_exported(network := FAMILIES["small"]().eval(), SHIPPED_MODEL)
    require_agreement(network, SHIPPED_MODEL, with_slab(320))
    for head in network.heads:
        head[-1].bias.data[0] += 0.2
    with pytest.raises(HeelerError, match="differs from PyTorch"):
        require_agreement(network, SHIPPED_MODEL, with_slab(320))
    with pytest.raises(InputError, match="not of the family 'yolo'"):
        load_exported(FAMILIES["yolo"](), SHIPPED_MODEL)
