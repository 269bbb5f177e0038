"""`heeler find`, which shows and edits what the robot knows of a home."""

from pathlib import Path
from typing import Annotated

import typer

from heeler.cli.console import busy, say
from heeler.cli.options import ConfigOption, load_config, parse_numbers, require_distinct
from heeler.core.errors import ConfigError

OFF_THE_FLOOR_M = 1.0

app = typer.Typer(help="Show or erase what the robot has learned of a home.", no_args_is_help=True)

MapOption = Annotated[Path, typer.Option("--map", metavar="FILE", help="The ROS map's YAML.")]
PersonOption = Annotated[str | None, typer.Option(metavar="LABEL", help="One person. Otherwise, everyone.")]


@app.command()
def plot(
    map_file: MapOption,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The picture to write, as .png.")],
    at: Annotated[
        str | None, typer.Option(metavar="TIME", help="As 2027-01-31T18:30. Otherwise, now.")
    ] = None,
    person: PersonOption = None,
    start: Annotated[str | None, typer.Option(metavar="x,y", help="Also draw the route from here.")] = None,
    ignore_map: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A map of the private places.")
    ] = None,
    no_go_map: Annotated[Path | None, typer.Option(metavar="FILE", help="A keepout mask's YAML.")] = None,
    config_file: ConfigOption = None,
) -> None:
    """Draw where a person is likely to be, with the view points, places and zones."""
    from datetime import datetime

    from heeler.behaviours.find.ground import Ground, Maps
    from heeler.behaviours.find.occurrence_map import When, local_time_of
    from heeler.behaviours.find.preview import planned_route_m
    from heeler.behaviours.find.prior import usual_chances
    from heeler.core.kinematics import Pose
    from heeler.io.canvas import ROBOT
    from heeler.io.heat_map import HeatMap, require_png
    from heeler.io.maps import load_map

    require_png(out)
    moment, robot = (
        local_time_of(at or datetime.now()),
        Pose(*parse_numbers(start, "--start", "x,y")) if start else None,
    )
    paths = map_file, ignore_map, no_go_map
    for path in paths:
        require_distinct(map=path, plot=out)
    with busy():
        ground = Ground.of(
            load_config(config_file), Maps(*(load_map(path) if path else None for path in paths)), None
        )
    home = ground.require_home()
    ground.habits.erase(ground.private)  # From the picture only.
    if robot and home.roadmap.tree.query(robot[:2])[0] > OFF_THE_FLOOR_M:
        raise ConfigError(f"--start is {start}, but the map has no room for the robot near there.")
    survey = ground.survey(usual_chances(home, ground.habits, When.of(moment), person), robot)
    picture = HeatMap(survey)
    if robot:
        picture.line(planned_route_m(home, ground.views, survey.chances, robot), ROBOT, 2)
    picture.save(out, [f"{person or 'Anyone'}, {moment:%A %H:%M}. Learned visits: {len(ground.habits)}."])
    say(f"Wrote {out}.")


@app.command()
def forget(map_file: MapOption, person: PersonOption = None, config_file: ConfigOption = None) -> None:
    """Erase the habits learned on a map, and on similar ones. Places and zones stay."""
    from heeler.behaviours.find.memory import Memory
    from heeler.io.maps import load_map

    memory = Memory(load_map(map_file), load_config(config_file).find.memory_folder)
    before = len(memory.habits)
    memory.forget(person)
    say(f"Erased {before - len(memory.habits)} of {before} visits.")
