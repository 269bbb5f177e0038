"""What callers may send, and how a bad request is answered."""

from typing import Annotated, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, TypeAdapter, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request

from heeler.core.errors import InputError

LARGEST_BODY_BYTES = 256_000
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=60)]
Metres = Annotated[float, Field(ge=-1e6, le=1e6)]
BodyT = TypeVar("BodyT")


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class Start(Body):
    """The fields of each kind are the arguments of the `Companion`'s command of that name."""

    kind: str
    heartbeat: bool = False
    seen_tick: int | None = None  # What the user was looking at.


class StartFollowing(Start):
    kind: Literal["follow"]
    label: Name | None = None
    track_id: int | None = None
    box: tuple[float, float, float, float] | None = None
    position_m: tuple[Metres, Metres] | None = None


class StartFinding(Start):
    kind: Literal["find"]
    label: Name | None = None
    return_to_start: bool = False


class StartCarrying(Start):
    kind: Literal["carry"]
    goal_m: tuple[Metres, Metres] | None = None
    place: str | None = None  # Stands for `goal_m`.


class Answer(Body):
    label: Name | None = None


class Mark(Body):
    places: dict[str, list[Metres]] | None = None
    no_go: list[list[tuple[Metres, Metres]]] | None = None
    private: list[list[tuple[Metres, Metres]]] | None = None
    revision: str | None = None  # Of the marks that the user was looking at.


class Keep(Body):
    gap_m: float | None = None
    side: str | None = None


class SaveProfile(Body):
    name: Name
    replace: bool = False


class Wait(BaseModel):
    """A query."""

    after: int = -1
    wait_s: float = Field(default=0.0, ge=0, le=600)


START: TypeAdapter[Start] = TypeAdapter(
    Annotated[StartFollowing | StartFinding | StartCarrying, Field(discriminator="kind")]
)
ANSWER, MARK = TypeAdapter(Answer), TypeAdapter(Mark)
KEEP, SAVE_PROFILE = TypeAdapter(Keep), TypeAdapter(SaveProfile)


async def read(request: Request, kind: TypeAdapter[BodyT]) -> BodyT:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > LARGEST_BODY_BYTES:
            raise HTTPException(413, f"A request may hold up to {LARGEST_BODY_BYTES} bytes.")
    try:
        return kind.validate_json(body.removeprefix(b"\xef\xbb\xbf") or b"{}")  # PowerShell writes that mark.
    except ValidationError as error:
        raise _explained(error) from None


def read_wait(request: Request) -> Wait:
    try:
        return Wait.model_validate(dict(request.query_params))
    except ValidationError as error:
        raise _explained(error) from None


def _explained(error: ValidationError) -> InputError:
    first = error.errors()[0]
    place = ".".join(map(str, first["loc"]))
    return InputError(f"{place}: {first['msg']}." if place else f"{first['msg']}.")
