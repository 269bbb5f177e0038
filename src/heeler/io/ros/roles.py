"""What a topic is read as. Further sensors of a kind are numbered: scan, scan2, colour2, colour2_info."""

from collections.abc import Container, Iterable, Sequence

NONE = "none"
SENSOR_KINDS = ("colour", "depth", "scan", "cloud", "odometry", "force")
REPEATABLE_KINDS = ("colour", "depth", "scan", "cloud")
IMAGE_KINDS = ("colour", "depth")
RANGE_KINDS = ("scan", "cloud", "depth")
PEOPLE_KINDS = ("colour", "scan", "cloud")  # Each such message makes a tick.

Wanted = str | Sequence[str] | None  # A topic, several, "none", or no wish.


def kind_of(role: str) -> str:
    return "".join(letter for letter in role if not letter.isdigit())


def sensor_of(role: str) -> str:
    """The name on its readings. The first of a kind needs none."""
    return "" if role == kind_of(role) else role


def of_kinds(roles: Iterable[str], kinds: Container[str]) -> list[str]:
    return [role for role in roles if kind_of(role) in kinds]


def numbered(kind: str, topics: Iterable[str]) -> dict[str, str]:
    """Each distinct topic, by its role."""
    return {f"{kind}{n if n > 1 else ''}": topic for n, topic in enumerate(dict.fromkeys(topics), 1)}


def listed(wanted: Wanted) -> list[str]:
    return list(filter(None, [wanted] if isinstance(wanted, str) else wanted or ()))


def is_left_out(wanted: Wanted) -> bool:
    return [topic.lower() for topic in listed(wanted)] == [NONE]
