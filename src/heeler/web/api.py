"""The HTTP API. Slow work is done on other threads than the server's, so that a stop waits for none."""

import asyncio
from collections.abc import Callable
from typing import Any

import numpy as np
from pydantic_core import to_json
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from heeler.companion import Companion
from heeler.core.decision import Decision, Reason
from heeler.core.errors import HeelerError, InputError
from heeler.core.observation import Observation
from heeler.core.search import Survey
from heeler.io.privacy import Privacy, pose_on_map
from heeler.tracking.visual.profiles import Profiles
from heeler.web import requests, views
from heeler.web.document import document
from heeler.web.home import HomeView, revision_of
from heeler.web.jobs import HEARTBEAT_S, Job, Jobs
from heeler.web.picture import Picture
from heeler.web.ticks import Moment, Tick, Ticks
from heeler.web.tokens import Tokens

LATEST_START_S = 3.0  # By then the page has told its user that the robot did not answer.
TOKEN_EVERY_S = 0.1
OVERTAKEN = "A stop overtook this request. Ask again."
NO_MAP = "The robot has no usable map. Publish one, or give one with --map."
TOO_LATE = "This request came too late to be safe. Ask again."


class Api:
    def __init__(
        self,
        companion: Companion,
        clock: Callable[[], float],
        before_start: Callable[[], None],
        lasting: Tokens,
    ) -> None:
        self._companion, self._clock, self._before_start = companion, clock, before_start
        self.ticks = Ticks(clock(), companion.config.find.localised_within_s)
        self.jobs = Jobs(companion, clock)
        self.notice: str | None = None
        self._profiles = Profiles(companion.config.tracker.profiles_folder)
        self._lasting = lasting
        self._starting = asyncio.Lock()  # So that starts keep their order.
        self._token_watches: set[asyncio.Task[None]] = set()
        self._encoded: tuple[object, bytes] = None, b""
        self._home, self._marking = HomeView(), asyncio.Lock()
        page = document()
        routes: dict[str, Callable[..., Any]] = {
            "GET /": lambda request: page,
            "GET /api/state": self._state,
            "GET /api/view": self._view,
            "GET /api/picture": self._picture,
            "POST /api/stop": self._stop,
            "POST /api/keep": self._keep,
            "POST /api/jobs": self._start,
            "GET /api/jobs/{id}": self._watch,
            "DELETE /api/jobs/{id}": self._cancel,
            "POST /api/jobs/{id}/heartbeat": self._hear,
            "POST /api/jobs/{id}/answer": self._answer,
            "GET /api/map": self._map,
            "PATCH /api/map": self._mark,
            "GET /api/profiles": self._list_profiles,
            "POST /api/profiles": self._save_profile,
            "DELETE /api/profiles": self._delete_profile,
        }
        self.app = Starlette(
            routes=[Route(key.split()[1], call, methods=key.split()[:1]) for key, call in routes.items()],
            exception_handlers=dict.fromkeys((HTTPException, HeelerError, OSError, ClientDisconnect), _error),
        )

    def feed(self, observation: Observation, decision: Decision) -> None:
        self.jobs.update(decision)
        self.ticks.add(observation, decision, self._now())

    async def _state(self, request: Request) -> Response:
        wait = requests.read_wait(request)
        await self.ticks.until(lambda: self.ticks.newest.number != wait.after, wait.wait_s)
        return _json(self._described(self.ticks.newest))

    async def _view(self, request: Request) -> Response:
        tick, config = await self.ticks.next(requests.read_wait(request).wait_s), self._companion.config
        picture = Picture.recent(self.ticks.pictured, tick, config)
        view = self._described(tick) | views.scene(tick, config, self._privacy, picture)
        if picture and request.query_params.get("has_picture") != repr(picture.stamp_s):
            view["picture"]["url"] = views.data_url(self._jpeg(picture), "image/jpeg")
        if picture:
            view["picture"]["key"] = repr(picture.stamp_s)
        return _json(view)

    async def _picture(self, request: Request) -> Response:
        if not (picture := Picture.recent(self.ticks.pictured, self.ticks.newest, self._companion.config)):
            raise HTTPException(404, "There is no recent picture.")
        return Response(self._jpeg(picture), media_type="image/jpeg")

    async def _stop(self, request: Request) -> Response:
        self.jobs.stop()
        return _json({})

    async def _keep(self, request: Request) -> Response:
        self._companion.keep(**dict(await requests.read(request, requests.KEEP)))
        return _json({})

    async def _start(self, request: Request) -> Response:
        asked: Moment | None = self._now()  # The body may be long in coming.
        start = await requests.read(request, requests.START)
        if start.seen_tick is not None:
            asked = self.ticks.moment_of(start.seen_tick)
        token = request.state.lasting_token
        async with self._starting:
            job = await run_in_threadpool(self._start_job, start, asked, token)
        self._watch_later()
        if token:
            watch = asyncio.create_task(self._stop_if_revoked(job, token))
            self._token_watches.add(watch)  # The loop keeps only a weak reference.
            watch.add_done_callback(self._token_watches.discard)
        return _json(job.describe(), 201, Location=f"/api/jobs/{job.id}")

    def _start_job(self, start: requests.Start, asked: Moment | None, lasting_token: str | None) -> Job:
        if asked and asked.stops != self._companion.commands.stops:
            raise HTTPException(409, OVERTAKEN)
        if asked is None or self._clock() - asked.time_s > LATEST_START_S:
            raise HTTPException(409, TOO_LATE)
        if lasting_token and not self._lasting.has(lasting_token):
            raise HTTPException(401, "The token has been revoked.", {"WWW-Authenticate": "Bearer"})
        if self._marking.locked():
            raise HTTPException(409, "The map is still being saved. Ask again.")
        arguments = self._arguments(start)
        try:
            self._before_start()
        except HeelerError as error:
            raise HTTPException(409, str(error)) from error
        is_attended = start.heartbeat or lasting_token is None
        needs_heartbeat = is_attended and self._companion.config.page.needs_heartbeat
        if job := self.jobs.start(start.kind, arguments, needs_heartbeat, asked.stops):
            return job
        raise HTTPException(409, OVERTAKEN)

    async def _stop_if_revoked(self, job: Job, token: str) -> None:
        while not job.outcome:
            await asyncio.sleep(TOKEN_EVERY_S)
            if not await run_in_threadpool(self._lasting.has, token):
                self.jobs.cancel(job, "revoked")
                return

    async def _watch(self, request: Request) -> Response:
        job, wait = self._job(request), requests.read_wait(request)
        await self.ticks.until(lambda: bool(job.outcome) or 0 <= wait.after < len(job.events), wait.wait_s)
        return _json(job.describe())

    async def _answer(self, request: Request) -> Response:
        answer, job = await requests.read(request, requests.ANSWER), self._job(request)
        if not self.jobs.can_answer(job):
            raise HTTPException(409, "This job has no search that could take an answer.")
        self._companion.answer(answer.label)
        return _json(job.describe())

    async def _map(self, request: Request) -> Response:
        await self.ticks.next(requests.read_wait(request).wait_s)
        survey = await run_in_threadpool(self._survey, request.query_params.get("label"))
        return _json(
            await run_in_threadpool(self._home.describe, survey, request.query_params.get("has_image"))
        )

    async def _mark(self, request: Request) -> Response:
        marks = await requests.read(request, requests.MARK)
        job = self.jobs.newest
        if job and not job.outcome:  # On a large map it takes seconds, and would take them from the ticks.
            raise HTTPException(409, "Stop the robot before changing the map.")
        async with self._marking:
            await run_in_threadpool(self._save_marks, marks)
        return await self._map(request)

    def _save_marks(self, marks: requests.Mark) -> None:
        survey = self._companion.survey()
        if survey is None and not (marks.no_go == [] or marks.private == []):  # Zones may be what spoils it.
            raise HTTPException(409, NO_MAP)
        if survey and marks.revision not in (None, revision_of(survey.marks)):
            raise HTTPException(409, "Someone else has just changed the map. Look at it, and try again.")
        self._companion.mark(**marks.model_dump(exclude={"revision"}))

    async def _cancel(self, request: Request) -> Response:
        self.jobs.cancel(job := self._job(request))
        return _json(job.describe())

    async def _hear(self, request: Request) -> Response:
        self.jobs.hear(job := self._job(request))
        self._watch_later()
        return _json(job.describe())

    async def _list_profiles(self, request: Request) -> Response:
        return _json(await run_in_threadpool(self._profiles.names))

    async def _save_profile(self, request: Request) -> Response:
        profile = await requests.read(request, requests.SAVE_PROFILE)
        if await run_in_threadpool(self._profiles.has, profile.name) and not profile.replace:
            raise HTTPException(409, f"There is already a profile called {profile.name}.")
        await run_in_threadpool(self._companion.save_profile, profile.name)
        return _json(await run_in_threadpool(self._profiles.names), 201)

    async def _delete_profile(self, request: Request) -> Response:
        name = request.query_params.get("name", "")
        if not await run_in_threadpool(self._profiles.has, name):
            raise HTTPException(404, f"There is no profile called {name}.")
        await run_in_threadpool(self._profiles.delete, name)
        return await self._list_profiles(request)

    def _now(self) -> Moment:
        return Moment(self._clock(), self._companion.commands.stops)

    def _arguments(self, start: requests.Start) -> dict[str, Any]:
        arguments = start.model_dump(exclude=set(requests.Start.model_fields), exclude_none=True)
        tick = self.ticks.newest
        if "track_id" in arguments and arguments["track_id"] not in [
            p.track_id for p in tick.decision.people
        ]:
            raise HTTPException(409, "That person is no longer in sight. Choose again.")
        if (name := arguments.pop("place", None)) is not None:
            places, pose = self._survey().marks.places, pose_on_map(tick.observation)
            if name not in places or arguments:
                raise InputError(
                    f"Give either goal_m or one of the places: {', '.join(places) or 'none yet'}."
                )
            if pose is None:
                raise HTTPException(409, Reason.LOCALISATION_LOST.explanation)
            arguments["goal_m"] = tuple(pose.to_local(np.array(places[name][:2])).tolist())
        return arguments

    def _survey(self, label: str | None = None) -> Survey:
        if survey := self._companion.survey(label):
            return survey
        raise HTTPException(409, NO_MAP)

    def _described(self, tick: Tick) -> views.Json:
        job = self.jobs.newest
        return views.state(tick, self._companion.config) | {
            "age_s": round(self._clock() - tick.fed_s, 2),
            "notice": self.notice,
            "job": job and job.describe(),
        }

    def _job(self, request: Request) -> Job:
        if job := self.jobs.get(request.path_params["id"]):
            return job
        raise HTTPException(404, "There is no such job. It is too old, or Heeler was restarted.")

    def _watch_later(self) -> None:
        """Each tick checks the heartbeat too, but ticks may be slow or stalled."""
        asyncio.get_running_loop().call_later(HEARTBEAT_S + 0.005, self.jobs.watch)

    @property
    def _privacy(self) -> Privacy:
        return Privacy(self._companion.private_zones)

    def _jpeg(self, picture: Picture) -> bytes:
        """Once a picture, however many phones are watching."""
        privacy = self._privacy
        if self._encoded[0] != (key := (picture.stamp_s, privacy.zones)):
            self._encoded = key, picture.jpeg(privacy)
        return self._encoded[1]


def _json(content: object, status: int = 200, **headers: str) -> Response:
    return Response(to_json(content, inf_nan_mode="null"), status, headers, "application/json")


async def _error(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return _json({"error": error.detail}, error.status_code, **error.headers or {})
    return _json({"error": str(error)}, 500 if isinstance(error, OSError) else 400)
