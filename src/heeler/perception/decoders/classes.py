"""Which of a model's classes the user means."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import NamedTuple

from heeler.core.config.perception import PERSON, is_same_class, names_people
from heeler.core.errors import ConfigError

COCO_PERSON = {80: 0, 91: 1}  # By the number of classes, for a file that names none.
MOST_LISTED = 12


class ChosenClass(NamedTuple):
    number: int
    name: str


def choose_class(
    model: object, wanted: str | None, names: Mapping[int, str], count: int | None
) -> ChosenClass:
    """`wanted` is a name or a number. Without one, it is the model's only class, or else people.

    `count` is None where the outputs do not show it. A file that names nothing then has COCO's classes.
    """
    if all(name.removeprefix("LABEL_").isdecimal() for name in names.values()):  # Exporters' stand-ins.
        return _among_numbers(model, wanted, len(names) or count)
    if not wanted and len(names) == 1:
        return ChosenClass(*next(iter(names.items())))
    wanted = wanted or PERSON
    by_name = [number for number, name in names.items() if name.casefold() == wanted.casefold()]
    by_number = [number for number in names if str(number) == wanted]
    by_meaning = [number for number, name in names.items() if is_same_class(name, wanted)]
    for number in by_name or by_number or by_meaning:
        return ChosenClass(number, names[number])
    if len(known := list(names.values())) > MOST_LISTED:
        hint = f"The nearest of its {len(known)} are: {', '.join(get_close_matches(wanted, known, 5, 0))}"
    else:
        hint = f"It knows: {', '.join(known)}"
    raise ConfigError(f"{model} has no class {wanted!r}. {hint}. Give --class, or another --detector.")


def _among_numbers(model: object, wanted: str | None, count: int | None) -> ChosenClass:
    if count == 1:
        return ChosenClass(0, wanted or "0")  # Not taken for a person, whose height would misplace it.
    wanted = wanted or PERSON
    if wanted.isdecimal() and (count is None or int(wanted) < count):
        return ChosenClass(int(wanted), wanted)
    if names_people(wanted) and (count or 80) in COCO_PERSON:
        return ChosenClass(COCO_PERSON[count or 80], wanted)
    choices = "0 up" if count is None else f"0 to {count - 1}"
    raise ConfigError(
        f"{model} does not name its classes. Give --class a number from {choices}, not {wanted!r}."
    )
