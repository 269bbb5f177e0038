"""A live robot's sensors: it subscribes to what discovery finds, and keeps only the newest of each."""

import math
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

from heeler.core.camera import Camera
from heeler.core.config import Config
from heeler.core.config.perception import CameraConfig
from heeler.core.errors import InputError
from heeler.core.grid import Grid
from heeler.core.observation import DepthImage, Observation
from heeler.io.ros.observer import SWITCH_ROLES, Observer, to_grid
from heeler.io.ros.roles import NONE, PEOPLE_KINDS, RANGE_KINDS, Wanted, kind_of, of_kinds
from heeler.io.ros.stamps import MOST_AHEAD_S
from heeler.ros.discovery import OPTIONAL_ROLES, Chooser, Discovery
from heeler.ros.graph import Topic, subscribe
from heeler.ros.session import Session
from heeler.tracking.out_of_sequence import OLDEST_S

SEEING_KINDS = (*PEOPLE_KINDS, "sightings")
NEWS_KINDS = {*SEEING_KINDS, "depth"}
SUMMED_ROLES = {"tf", "force", *SWITCH_ROLES}  # Every message counts, and not only the newest.
LATCHED_KINDS = {"tf", "map", "colour_info", "depth_info"}
SUMMED_DEPTH = 100
SILENT_S = 2.0
MAP_PATIENCE_S = 10.0


class _Subscription(NamedTuple):
    topic: Topic
    roles: list[str]
    handles: list[Any]


class Sensors:
    def __init__(self, session: Session, config: Config, wanted: Mapping[str, Wanted]) -> None:
        self._session, self._discovery = session, Discovery(session, wanted)
        self.observer = Observer(is_live=True, force_range_n=config.carry.force_range_n)
        self._camera = config.camera
        self._subscriptions: dict[str, _Subscription] = {}
        self._fresh: set[str] = set()  # Subscribed to only just now.
        self._inbox: dict[str, tuple[Any, float]] = {}
        self._switches: dict[str, bool] = {}
        self._heard_s: dict[str, float] = {}  # By the computer's own clock.
        self._map: Any = None
        self._patience_s = max(SILENT_S, config.ros.stall_s)
        self._observed_s = -math.inf
        self._faults: dict[str, str] = {}
        self._known_depths: set[str] = set()  # The roles of those that have ever been usable.
        self.has_news = False  # Something has come that calls for a tick.

    @property
    def topics(self) -> dict[str, str]:
        """By role."""
        return {
            role: name for name, each in self._subscriptions.items() for role in each.roles if role != "tf"
        }

    def connect(self, choose: Chooser) -> None:
        self._subscribe(self._discovery.settle(choose))
        if "map" in self.topics:  # The privacy zones that were marked on it must hold from the first tick.
            self._session.wait(MAP_PATIENCE_S, lambda: self._map is not None)

    def survey(self) -> None:
        """Take up the sensors that have started since, or whose publisher has changed."""
        self._subscribe(self._discovery.survey(lambda role, rivals: None))

    def observe(self, now_s: float) -> Observation:
        for role, (message, arrival_s) in self._inbox.items():
            # Simulated time comes in steps, and a message may come ahead of the step that it belongs to.
            came_s = now_s if arrival_s == self._observed_s else arrival_s
            self.observer.receive(role, message, came_s, self.topics.get(role, ""))
            self._faults.pop(role, None)
        self._inbox, self._observed_s, self.has_news = {}, now_s, False
        observation = self.observer.observe(now_s)
        self._faults |= self.observer.undecodable
        for image in observation.depths:
            role = image.sensor or "depth"
            if unknown := self._unknown_of(image):
                self._faults[role] = unknown
            else:
                self._known_depths.add(role)
        return observation

    def take_map(self, use: Callable[[Grid], None]) -> None:
        """Hand over the map that has come since the last call. One that is refused is a problem to report."""
        message, self._map = self._map, None
        if message is None:
            return
        try:
            use(to_grid(message))
            self._faults.pop("map", None)
        except InputError as error:
            self._faults["map"] = str(error).rstrip(".")

    def is_heard(self, role: str) -> bool:
        return time.monotonic() - self._heard_s.get(role, -math.inf) < self._patience_s

    def blindness(self) -> str | None:
        """Why it could not see well enough for a job just now."""
        if unchosen := self._unchosen(are_optional=False):
            return unchosen[0]
        if any(map(self.is_heard, of_kinds(list(self._heard_s), SEEING_KINDS))):
            return None
        chosen = self._discovery.chosen
        kinds = [
            kind
            for role, kind in (("colour", "a colour camera"), ("scan", "a lidar"))
            if chosen.get(role) != NONE
        ]
        topics = chosen | self.topics
        named = [topics[role] for role in of_kinds(topics, SEEING_KINDS) if topics[role] != NONE]
        return f"Waiting for {' or '.join(named or kinds) or 'sightings'}."

    def unusable_range_sensor(self) -> str | None:
        """Each sees what the other misses, so the robot does not quietly go on without one."""
        chosen = self._discovery.chosen
        for role in of_kinds(chosen, RANGE_KINDS):
            kind = kind_of(role)
            is_one_of_several = len(of_kinds(chosen, [kind])) > 1
            if role in self._faults:
                remedy = "leave it out" if is_one_of_several else f"start with --{kind} none"
                return f"{self._complaint(role)} Fix that, or {remedy}."
            if is_one_of_several and role not in self._heard_s:
                return f"Waiting for {chosen[role]}."
        return None

    def shared_topic(self) -> str | None:
        """As when two robots are on one network, where one command would also drive both."""
        for role in of_kinds(self.topics, ("odometry", *RANGE_KINDS)):
            topic = self._discovery.topics.get(self.topics[role])
            if topic and len(topic.publishers) > 1:
                nodes = " and ".join(sorted(end.node for end in topic.publishers))
                return f"{nodes} all publish on {topic.name}. Give each a topic or a namespace of its own."
        return None

    def unguarded(self) -> str | None:
        """The guard halts for any sensor that fails, but cannot miss a camera that it has never had."""
        never = [role for role in of_kinds(self._faults, ["depth"]) if role not in self._known_depths]
        return self._complaint(never[0]) if never else None

    def problems(self) -> list[str]:
        chosen = self._discovery.chosen
        silent = [
            f"Nothing comes on {name}."
            for role, name in chosen.items()
            if name != NONE and role != "map" and not self.is_heard(role) and name not in self._fresh
        ]
        dropped = [self._complaint(role) for role in self._faults]
        return [*silent, *self._unchosen(are_optional=True), *dropped, *self._mistimed()]

    def _complaint(self, role: str) -> str:
        return f"Cannot use {self.topics.get(role, role)}: {self._faults[role]}."

    def _unknown_of(self, image: DepthImage) -> str | None:
        """What neither the robot nor the settings say about a depth camera."""
        if not Camera.of(image, self._camera).knows_floor:
            return "neither tf nor camera.height_m says how high above the floor it is"
        if not image.intrinsics and self._camera.field_of_view_rad == CameraConfig().field_of_view_rad:
            return "neither a camera_info nor camera.field_of_view_rad says how wide it sees"
        return None

    def _mistimed(self) -> list[str]:
        return [
            f"{self.topics.get(role, role)} is late, or stamped by another clock. Run `heeler doctor`."
            for role, stamps in self.observer.stamps.items()
            if kind_of(role) not in LATCHED_KINDS
            and stamps.is_believed
            and not -MOST_AHEAD_S <= stamps.delay_s <= OLDEST_S
        ]

    def _unchosen(self, are_optional: bool) -> list[str]:
        return [
            f"There are several {role} topics: {', '.join(rivals)}. Name one as ros.{role}, and start again."
            for role, rivals in self._discovery.rivals.items()
            if (role in OPTIONAL_ROLES) == are_optional
        ]

    def _subscribe(self, uses: dict[str, list[str]]) -> None:
        self._fresh = uses.keys() - self._subscriptions.keys()
        for name, roles in uses.items():
            topic, old = self._discovery.topics[name], self._subscriptions.get(name)
            if old and (_offers(old.topic), old.roles) == (_offers(topic), roles):
                continue
            for handle in old.handles if old else ():
                self._session.node.destroy_subscription(handle)
            if not old and roles != ["tf"]:
                self._session.say(f"Reading {' and '.join(roles).replace('_', ' ')} from {name}.")
            self._subscriptions[name] = _Subscription(topic, roles, self._handles(topic, roles))

    def _handles(self, topic: Topic, roles: list[str]) -> list[Any]:
        depth, past = SUMMED_DEPTH if roles[0] in SUMMED_ROLES else 1, kind_of(roles[0]) in LATCHED_KINDS
        # Where only some publishers are latched, their past needs a subscription of its own.
        latched = topic._replace(publishers=tuple(end for end in topic.publishers if end.is_latched))
        views = [topic, latched] if past and latched.publishers and latched != topic else [topic]
        receive = partial(self._receive, roles, topic.name.endswith("_static"))
        return [subscribe(self._session, view, receive, depth=depth, past=past) for view in views]

    def _receive(self, roles: list[str], is_static: bool, message: Any) -> None:
        for role in roles:
            self._heard_s[role] = time.monotonic()
            if role == "map":
                self._map = message
            elif role in SWITCH_ROLES:
                self._switch(role, message)
            elif role in SUMMED_ROLES:
                self.observer.receive(role, message, math.inf if is_static else self._session.now_s)
            else:
                self._inbox[role] = message, self._session.now_s
                self.has_news |= kind_of(role) in NEWS_KINDS

    def _switch(self, role: str, message: Any) -> None:
        """Only a change is news."""
        self.has_news |= self._switches.get(role) != message.data
        self._switches[role] = message.data
        self.observer.receive(role, message, self._session.now_s)


def _offers(topic: Topic) -> set[tuple[str, bool, bool]]:
    return {(end.type_name, end.is_reliable, end.is_latched) for end in topic.publishers}
