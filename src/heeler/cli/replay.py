"""`heeler replay`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from heeler.cli.console import say
from heeler.cli.options import (
    ConfigOption,
    ControllerOption,
    DetectorOption,
    SizeOption,
    TargetClassOption,
    load_config,
    parse_numbers,
    require_distinct,
)
from heeler.cli.ros_args import TopicOption, TopicsOption

COLUMNS = (
    "time_s",
    "mode",
    "reason",
    "linear_mps",
    "angular_radps",
    "target_x_m",
    "target_y_m",
    "target_state",
)
MapOption = Annotated[
    Path | None, typer.Option("--map", metavar="YAML", help="A map: nobody is tracked inside its walls.")
]
IgnoreMapOption = Annotated[
    Path | None, typer.Option(metavar="YAML", help="Track nobody where this map is painted black.")
]


def replay(
    bag_path: Annotated[
        Path,
        typer.Argument(metavar="BAG", help="A ROS 1 or ROS 2 bag, or a file from `heeler run --record`."),
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The CSV to write, one row a tick.")] = Path(
        "decisions.csv"
    ),
    target: Annotated[
        str | None,
        typer.Option(metavar="X,Y", help="Where the target stands, in metres. Default: the nearest ahead."),
    ] = None,
    start_s: Annotated[
        float, typer.Option(min=0, help="When to start following, from the bag's start.")
    ] = 0.0,
    colour: TopicsOption = None,
    depth: TopicsOption = None,
    scan: TopicsOption = None,
    cloud: TopicsOption = None,
    odometry: TopicOption = None,
    force: TopicOption = None,
    picture: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also draw the tracks from above: .png, .mp4 or .avi.")
    ] = None,
    occupancy_map: MapOption = None,
    ignore_map: IgnoreMapOption = None,
    config_file: ConfigOption = None,
    controller: ControllerOption = None,
    detector: DetectorOption = None,
    class_name: TargetClassOption = None,
    size: SizeOption = None,
) -> None:
    """Run the whole stack on a bag or a recording, and write what it would have decided."""
    from heeler.cli.replay_sources import Wishes, replaying
    from heeler.core.config import Config
    from heeler.core.decision import Reason, TargetState
    from heeler.io.maps import load_map
    from heeler.io.overhead import overhead_writer
    from heeler.io.tables import csv_writer

    require_distinct(ignore_map=ignore_map, CSV=out, picture=picture)
    require_distinct(
        bag=bag_path, CSV=out, picture=picture, map=occupancy_map, settings=config_file, detector=detector
    )
    named = {
        "colour": colour,
        "depth": depth,
        "scan": scan,
        "cloud": cloud,
        "odometry": odometry,
        "force": force,
    }
    paths = {"occupancy": occupancy_map, "ignore": ignore_map}
    wishes = Wishes(
        load_config(config_file) if config_file else None,
        controller,
        detector,
        class_name,
        size,
        parse_numbers(target, "--target", "x,y") if target else None,
        start_s,
        Config(ros=named).ros.model_dump(include=set(named), exclude_none=True),
        {name: load_map(path) for name, path in paths.items() if path},
    )
    reasons: Counter[Reason] = Counter()
    states: Counter[TargetState] = Counter()
    with (
        replaying(bag_path, wishes) as source,
        csv_writer(out, COLUMNS) as write_row,
        overhead_writer(picture, source.config) as draw,
    ):
        for observation, decision, time_s in source.ticks():
            seen = decision.target if decision.target_state is TargetState.TRACKING else None
            place_m = (seen.x_m, seen.y_m) if seen else (None, None)
            command = decision.linear_mps, decision.angular_radps
            write_row(time_s, decision.mode, decision.reason, *command, *place_m, decision.target_state)
            draw(observation, decision, time_s)
            reasons[decision.reason] += 1
            states[decision.target_state] += 1
    say(f"Wrote {out}: {reasons.total()} ticks, with the target in sight for {states[TargetState.TRACKING]}.")
    for reason, ticks in reasons.most_common():
        say(f"{ticks:7} {reason}: {reason.explanation}")
    for remark in source.remarks():
        say(remark)
    if not reasons:
        say(f"The bag has no scan, cloud or picture after {start_s:g} s.")
    elif set(states) == {TargetState.NONE} and source.chooses:
        say("Nobody was there to choose in the first second. Try --start-s or --target.")
