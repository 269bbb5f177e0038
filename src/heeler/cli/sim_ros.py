"""`heeler sim --ros`."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from heeler.cli.console import busy, print_scores, say
from heeler.cli.options import ConfigOption, JsonOption, load_config
from heeler.cli.ros_args import ros_args
from heeler.cli.seeds import CleanOption
from heeler.cli.sim import SCENARIO_HELP
from heeler.core.errors import ConfigError


def sim_ros(
    ctx: typer.Context,
    scenario: Annotated[str, typer.Argument(metavar="SCENARIO", help=SCENARIO_HELP)] = "hall",
    map_file: Annotated[
        Path | None, typer.Option("--map", metavar="FILE", help="Walk in a ROS map's YAML.")
    ] = None,
    people: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Publish rendered pictures of people of this mesh.")
    ] = None,
    seed: Annotated[int, typer.Option("--seed", "--seeds", min=0, metavar="N", help="Picks the scene.")] = 0,
    duration_s: Annotated[
        float | None, typer.Option(min=0.1, help="From the first command. Default: the scenario's own.")
    ] = None,
    stamped: Annotated[bool, typer.Option("--stamped", help="Expect TwistStamped, and not Twist.")] = False,
    lockstep: Annotated[
        bool, typer.Option("--lockstep", help="Publish /clock, and wait for a command at each step.")
    ] = False,
    clean: CleanOption = False,
    config_file: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Put a simulated robot on ROS 2 topics, for `heeler run` to drive. It also takes --ros-args."""
    from statistics import fmean

    from heeler.core.kinematics import STOP
    from heeler.io.maps import load_map
    from heeler.ros.session import ended_by_signals, open_session
    from heeler.ros.simulated import SimulatedRobot
    from heeler.sim.flaws import CLEAN, Flaws
    from heeler.sim.rendered.rigs import RGBD
    from heeler.sim.scenarios import build_scene
    from heeler.sim.world import World

    if scenario in ("find", "carry"):
        raise ConfigError(
            "--ros takes a following scenario. Each publishes its map, so a search works in it."
        )
    config, grid = load_config(config_file), load_map(map_file) if map_file else None
    radius_m, top_mps = config.robot.footprint.turning_radius_m, config.robot.max_linear_mps
    scene = build_scene(scenario, seed, grid, radius_m, top_mps=top_mps)
    scene = RGBD.fit(scene) if people else scene
    # ROS brings its own delays and stamps.
    scene = replace(scene, flaws=CLEAN if clean else Flaws.draw(seed).on_time())
    with busy():
        spare = World(scene, config.robot, seed)
        spare.observe(), spare.drive(STOP), spare.contact()  # type: ignore[func-returns-value]
    world, contact, gaps_m = World(scene, config.robot, seed), None, []
    with (
        ended_by_signals() as has_ended,
        open_session("heeler_sim", ros_args(ctx)) as session,
        ExitStack() as stack,
    ):
        robot = SimulatedRobot(session, config, world, stamped=stamped, lockstep=lockstep)
        if people:
            from heeler.sim.rendered.mannequin import load_mannequin
            from heeler.sim.rendered.studio import Studio

            stack.enter_context(Studio(world, load_mannequin(people), RGBD, seed))
        say(f"A simulated robot awaits commands on {session.resolve('cmd_vel')}. Ctrl-C ends it.")
        gaps_m = robot.gaps_m
        contact = robot.run(duration_s or scene.duration_s, until=has_ended)
    if contact:
        say(f"It ended with a contact: {contact}.")
    scores = {"duration_s": world.time_s, "collisions": int(contact is not None)}
    if gaps_m:
        scores |= {"mean_gap_m": fmean(gaps_m), "widest_gap_m": max(gaps_m)}
    print_scores(scores, as_json)
