"""What the commands that are ROS nodes share."""

import sys
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from heeler.cli.console import say
from heeler.core.errors import ConfigError

TopicOption = Annotated[
    str | None, typer.Option(metavar="TOPIC", help="Needed only if there are several; none leaves it out.")
]
TopicsOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="TOPIC", help="Needed only if there are several. Repeat it to read more; none reads none."
    ),
]


class RosCommand(TyperCommand):
    """Sets aside all from --ros-args up to a lone --, or to the end, as ROS does."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        own: list[str] = []
        ctx.meta["ros_args"], is_ros = [], False
        for arg in args:
            is_ros |= arg == "--ros-args"
            (ctx.meta["ros_args"] if is_ros else own).append(arg)
            is_ros &= arg != "--"
        return super().parse_args(ctx, own)


def ros_args(ctx: typer.Context) -> list[str]:
    return ctx.meta.get("ros_args", [])


def ask(role: str, rivals: list[str]) -> str | None:
    """Have the user choose among several topics, if there is a terminal to ask at."""
    from heeler.io.ros.roles import REPEATABLE_KINDS
    from heeler.ros.discovery import OPTIONAL_ROLES

    if role in OPTIONAL_ROLES:
        return None
    more = f" To read several sensors, repeat --{role}." * (role in REPEATABLE_KINDS)
    if not sys.stdin.isatty():
        raise ConfigError(
            f"There are several {role} topics. Choose with --{role} from: {', '.join(rivals)}.{more}"
        )
    choices = {str(number): topic for number, topic in enumerate([*rivals, "none"], 1)}
    say(f"There are several {role} topics:\n" + "\n".join(f"  {n}. {topic}" for n, topic in choices.items()))
    while (answer := typer.prompt("Which one", default="1", err=True).strip()) not in choices:
        say(f"Type a number from 1 to {len(choices)}.")
    say(f"Next time, give --{role} {choices[answer]} or set ros.{role}.{more}")
    return choices[answer]
