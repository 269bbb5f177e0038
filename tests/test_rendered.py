import importlib.util
import json
from dataclasses import replace

import numpy as np
import pytest
from conftest import absent
from PIL import Image

from heeler import Companion, Config, InputError, OnnxDetector
from heeler.core.camera import Camera
from heeler.evaluation.following import score_episode
from heeler.perception.ranging import Ranger
from heeler.sim.flaws import CLEAN
from heeler.sim.rendered.cast import cast_actor
from heeler.sim.rendered.mannequin import load_mannequin
from heeler.sim.rendered.rigs import RGBD
from heeler.sim.scenarios import build_scene
from heeler.sim.sensors import draw_looks
from heeler.sim.world import World


@pytest.fixture(scope="module")
def mannequin(data):
    return load_mannequin(data / "human_mesh")


@pytest.fixture(scope="module")
def sim3d_extra():
    if not importlib.util.find_spec("mujoco"):
        absent("needs the sim3d extra")


def picture(simulation, mannequin):
    from heeler.sim.rendered.studio import Studio

    with Studio(simulation, mannequin, RGBD, 0) as studio:
        return simulation.observe(), studio.actors


def test_a_mesh_in_other_axes_and_units_is_the_same_person(data, mannequin, tmp_path):
    for path in (data / "human_mesh").iterdir():
        if path.suffix != ".obj":
            (tmp_path / path.name).write_bytes(path.read_bytes())
            continue
        rows = [line.split() for line in path.read_text().splitlines()]
        turned = [["v", *(f"{10 * float(r[i]):f}" for i in (2, 3, 1))] if r[:1] == ["v"] else r for r in rows]
        (tmp_path / path.name).write_text("\r\n".join(map(" ".join, turned)))
    other = load_mannequin(tmp_path).vertices
    for extreme in (np.min, np.max):
        assert extreme(other, axis=0) == pytest.approx(extreme(mannequin.vertices, axis=0), abs=0.003)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("v 0 0 0\nf 1 1 1", "line 2"),
        ("v 0 0 0", "needs faces"),
        ("v 0 0 0\nvt 0 0\nf 1/1 1/1 1/1", "man.png"),
    ],
)
def test_a_bad_mesh_is_named(tmp_path, text, words):
    (tmp_path / "man.obj").write_text(text)
    with pytest.raises(InputError, match=words):
        load_mannequin(tmp_path)


def test_look_alikes_share_their_clothes_and_not_their_build(mannequin):
    rng = np.random.default_rng(0)
    looks = draw_looks(2, rng)
    target, twin, stranger = (cast_actor(mannequin, looks[i], rng) for i in (0, 0, 1))
    is_cloth = mannequin.garment_heights > 0.1
    near, far = (np.abs(target.texture - 1.0 * a.texture)[is_cloth].mean() for a in (twin, stranger))
    assert near < 8 < far
    assert target.height_m != twin.height_m


@pytest.mark.usefixtures("sim3d_extra")
@pytest.mark.parametrize("name", ["office", "stairwell"])
def test_mujoco_and_the_plain_depth_camera_see_the_same_world(mannequin, name):
    scene = build_scene(name, 0, flaws=CLEAN)  # This is exact geometry, as is the next.
    scene = replace(scene, routes_m=[np.array([[-50.0, -50.0]])], speeds_mps=np.zeros(1), pauses=())
    world = World(scene, Config().robot, 0)
    drawn = picture(world, mannequin)[0].depth.pixels / 1000
    rng = np.random.default_rng(0)
    plain = RGBD.optics.look(scene.start, world.storey, world.walkers.positions_m, rng).pixels / 1000
    is_near = (plain > 0) & (plain < 3.5)
    assert is_near.mean() > 0.2
    assert np.mean(np.abs(drawn - plain)[is_near] < 0.08) > 0.98


@pytest.mark.usefixtures("sim3d_extra")
@pytest.mark.parametrize("range_m", [1.5, 3.9])
def test_the_3d_box_is_where_the_person_is(mannequin, range_m):
    scene = build_scene("stairwell", 0, flaws=CLEAN)
    scene = replace(scene, routes_m=[scene.start.to_parent(np.array([[range_m, 0.3]]))])
    observation, [actor] = picture(World(scene, Config().robot, 0), mannequin)
    box = tuple(OnnxDetector().detect(observation.colour.pixels).boxes[0])
    body = Ranger(Camera.of(observation.colour, Config().camera), observation.depths, Config()).body(box)
    assert observation.sightings is None
    assert np.linalg.norm(np.subtract(body[:3], (range_m, 0.3, actor.height_m / 2))) < 0.1


@pytest.mark.slow
@pytest.mark.usefixtures("sim3d_extra")
def test_pixels_drive_the_wheels_past_look_alikes(mannequin):
    from heeler.sim.rendered.episode import run_rendered

    episode = run_rendered(build_scene("doors", 111), Companion(), 111, mannequin, RGBD)
    assert score_episode(episode).outcome == "success"


@pytest.mark.slow
@pytest.mark.usefixtures("sim3d_extra")
def test_the_command_renders_a_cheap_robot(heeler, data, tmp_path):
    options = "--people", data / "human_mesh", "--cheap", "--picture", "run.gif", "--json"
    assert json.loads(heeler("sim", "doors", *options).stdout)["tracking_share"] > 0.5
    assert Image.open(tmp_path / "run.gif").n_frames > 50
