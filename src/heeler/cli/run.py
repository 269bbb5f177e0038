"""`heeler run` and `heeler perceive`."""

import gc
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from heeler.cli.console import busy
from heeler.cli.options import (
    ConfigOption,
    ControllerOption,
    DetectorOption,
    SizeOption,
    TargetClassOption,
    build_companion,
    load_config,
    load_detector,
    require_distinct,
    with_target,
)
from heeler.cli.page import ListenOption, PortOption, serving
from heeler.cli.replay import IgnoreMapOption, MapOption
from heeler.cli.ros_args import TopicOption, TopicsOption, ask, ros_args
from heeler.core.errors import ConfigError

if TYPE_CHECKING:
    from heeler import Config
    from heeler.ros.session import Session


def run(
    ctx: typer.Context,
    config_file: ConfigOption = None,
    listen: ListenOption = False,
    port: PortOption = None,
    velocity: Annotated[
        str | None, typer.Option(metavar="TOPIC", help="The topic to drive. Default: cmd_vel.")
    ] = None,
    colour: TopicsOption = None,
    depth: TopicsOption = None,
    scan: TopicsOption = None,
    cloud: TopicsOption = None,
    odometry: TopicOption = None,
    force: TopicOption = None,
    occupancy_map: MapOption = None,
    ignore_map: IgnoreMapOption = None,
    no_go_map: Annotated[
        Path | None, typer.Option(metavar="YAML", help="Keep out of where this map is painted black.")
    ] = None,
    record: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Record to a new .mcap, or into a folder.")
    ] = None,
    model: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Deep-MPC starts from this file if it exists, and saves to it."),
    ] = None,
    controller: ControllerOption = None,
    detector: DetectorOption = None,
    class_name: TargetClassOption = None,
    size: SizeOption = None,
) -> None:
    """Drive a ROS 2 robot, and serve the phone page. It also takes --ros-args."""
    from heeler.ros.session import ended_by_signals, open_session

    with (
        ended_by_signals() as has_ended,
        open_session(
            "heeler", ros_args(ctx)
        ) as session,  # First, so that discovery runs while the rest loads.
        ExitStack() as stack,
    ):
        gc.disable()  # Modules are no garbage, and searching them for it is a tenth of the start.
        from heeler.core.store import require_writable
        from heeler.io.maps import load_map
        from heeler.io.recording.recorder import Recorder, require_new
        from heeler.ros.node import Node
        from heeler.ros.sensors import Sensors
        from heeler.ros.wheels import Wheels

        gc.freeze()
        gc.enable()
        require_distinct(settings=config_file, recording=record, model=model, map=occupancy_map)
        if record and record.is_dir():
            record /= time.strftime("heeler-%Y%m%d-%H%M%S.mcap")
        if record:
            require_new(record)
        if model:
            require_writable(model)
        paths = {"occupancy": occupancy_map, "ignore": ignore_map, "no_go": no_go_map}
        maps = {name: load_map(path) for name, path in paths.items() if path}
        topics = {"colour": colour, "depth": depth, "scan": scan, "cloud": cloud}
        options = _ros_settings(
            **topics, odometry=odometry, force=force, velocity=velocity, map="none" if occupancy_map else None
        )
        if model and model.exists():
            options["deep_mpc.model_file"] = str(model)
        config = with_target(_settings(session, config_file, options), class_name, size)
        with busy():
            companion = build_companion(config, controller, load_detector(detector, config))
        if model and not hasattr(companion.controller, "save"):
            raise ConfigError("--model needs a controller that learns. Add --controller deep-mpc.")
        sensors, wheels = Sensors(session, config, config.ros.model_dump()), Wheels(session, config.ros)
        wheels.survey()
        sensors.connect(ask)
        recorder = stack.enter_context(Recorder(record, config, controller, detector)) if record else None
        node = Node(session, companion, sensors, wheels, recorder)
        node.use_maps(**maps)
        page = stack.enter_context(serving(companion, listen, port, before_start=node.require_ready))
        node.feeds.append(page.feed)
        node.show_notice = lambda notice: setattr(page, "notice", notice)
        with suppress(KeyboardInterrupt), wheels:  # The robot stops before anything else is closed.
            node.offer_services(model)
            session.say("Ready. It stands still until told to start.")
            node.run(until=has_ended)
        node.close()
        if model:
            session.say(node.begin_saving(model)())


def perceive(
    ctx: typer.Context,
    config_file: ConfigOption = None,
    colour: TopicOption = None,
    depth: TopicsOption = None,
    person: Annotated[
        str | None, typer.Option(metavar="NAME", help="Label whoever was saved under this profile.")
    ] = None,
    detector: DetectorOption = None,
    class_name: TargetClassOption = None,
    size: SizeOption = None,
) -> None:
    """Find people on a second computer, and publish sightings for `heeler run`. It also takes --ros-args."""
    from heeler.ros.session import ended_by_signals, open_session

    with ended_by_signals() as has_ended, open_session("heeler_perception", ros_args(ctx)) as session:
        from heeler.ros.perception import perceive_on
        from heeler.tracking.spotter import Spotter

        config = _settings(session, config_file, _ros_settings(colour=colour, depth=depth))
        config = with_target(config, class_name, size)
        with busy():
            spotter = Spotter(config, load_detector(detector, config), person)
        perceive_on(session, config, spotter, ask, until=has_ended)


def _ros_settings(**options: str | list[str] | None) -> dict[str, Any]:
    return {f"ros.{name}": value for name, value in options.items() if value}


def _settings(session: "Session", path: Path | None, options: dict[str, Any]) -> "Config":
    """Options outweigh ROS parameters, which outweigh the file."""
    from heeler.ros.parameters import given_parameters, with_changes

    return with_changes(load_config(path), given_parameters(session) | options)
