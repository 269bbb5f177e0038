"""`heeler replay`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from heeler.cli.console import busy, progress_bar, say
from heeler.cli.options import (
    ConfigOption,
    ControllerOption,
    DetectorOption,
    build_companion,
    load_config,
    load_detector,
    parse_numbers,
    require_distinct,
)
from heeler.core.errors import ConfigError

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
TopicOption = Annotated[str | None, typer.Option(metavar="TOPIC", help="Needed only if the bag has several.")]


def replay(
    bag_path: Annotated[
        Path, typer.Argument(metavar="BAG", help="A ROS 1 or ROS 2 bag: its folder or its file.")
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
    colour: TopicOption = None,
    depth: TopicOption = None,
    scan: TopicOption = None,
    odometry: TopicOption = None,
    config_file: ConfigOption = None,
    controller: ControllerOption = None,
    detector: DetectorOption = None,
) -> None:
    """Run the whole stack on a bag, and write what it would have decided."""
    from heeler.core.decision import Reason, TargetState
    from heeler.io.ros.bags import open_bag
    from heeler.io.tables import csv_writer

    require_distinct(bag=bag_path, CSV=out, settings=config_file)
    position_m, config = (
        parse_numbers(target, "--target", "x,y") if target else None,
        load_config(config_file),
    )
    named = {"colour": colour, "depth": depth, "scan": scan, "odometry": odometry}
    reasons: Counter[Reason] = Counter()
    states: Counter[TargetState] = Counter()
    with (
        open_bag(bag_path, {r: t for r, t in named.items() if t}) as bag,
        csv_writer(out, COLUMNS) as write_row,
    ):
        if not start_s < bag.duration_s:
            raise ConfigError(f"--start-s is {start_s:g}, but the bag lasts only {bag.duration_s:.1f} s.")
        say("Reading " + ", ".join(f"{role} from {topic}" for role, topic in bag.topics.items()) + ".")
        with busy():
            companion = build_companion(config, controller, load_detector(detector, config))
        with progress_bar() as bar:
            task = bar.add_task("Replaying", total=bag.duration_s)
            for observation in bag.observations(from_s=start_s):
                if not reasons:
                    companion.follow(position_m=position_m)
                decision, time_s = companion.step(observation), observation.time_s - bag.start_s
                seen = decision.target if decision.target_state is TargetState.TRACKING else None
                place_m = (seen.x_m, seen.y_m) if seen else (None, None)
                command = decision.linear_mps, decision.angular_radps
                write_row(time_s, decision.mode, decision.reason, *command, *place_m, decision.target_state)
                reasons[decision.reason] += 1
                states[decision.target_state] += 1
                bar.update(task, completed=time_s)
    say(f"Wrote {out}: {reasons.total()} ticks, with the target in sight for {states[TargetState.TRACKING]}.")
    for reason, ticks in reasons.most_common():
        say(f"{ticks:7} {reason}: {reason.explanation}")
    if set(states) == {TargetState.NONE}:
        say("Nobody was there to choose in the first second. Try --start-s or --target.")
