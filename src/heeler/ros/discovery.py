"""Which of a live robot's topics carries which reading."""

import time
from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from heeler.core.errors import ConfigError
from heeler.io.ros.clouds import CLOUD
from heeler.io.ros.roles import IMAGE_KINDS, NONE, Wanted, is_left_out, kind_of, listed, numbered
from heeler.io.ros.topics import ROLE_OF_TYPE, can_serve, candidates, cloud_role, info_of, role_of, stream_of
from heeler.ros.graph import Topic, published_topics, subscribe
from heeler.ros.session import Session

SETTLING_S = 1.5  # For discovery to hear of the nodes that are running.
SAMPLING_S = 2.0
MOST_SAMPLES = 5  # A topic is passed over if none of these can be decoded.
LIVE_ROLE_OF_TYPE = ROLE_OF_TYPE | {"nav_msgs/msg/OccupancyGrid": "map"}
# Remapping one of these names chooses the topic.
USUAL_NAMES = {
    "colour": "image",
    "depth": "depth",
    "scan": "scan",
    "cloud": "points",
    "odometry": "odom",
    "force": "wrench",
    "map": "map",
}
# Their types carry much else too, so these are known by name.
NAMED_ROLES = {
    "sightings": (CLOUD, "geometry_msgs/msg/PoseArray"),
    "bumper": ("std_msgs/msg/Bool",),
    "cliff": ("std_msgs/msg/Bool",),
}
TYPES = {*LIVE_ROLE_OF_TYPE, *(name for names in NAMED_ROLES.values() for name in names)}
OPTIONAL_ROLES = ("force", "map")  # Following works without them, so it does not wait for a choice.
SAMPLED_KINDS = (*IMAGE_KINDS, "cloud")  # Only a message tells what these hold.
NO_MAPS = ("costmap", "mask", "keepout")

Chooser = Callable[[str, list[str]], str | None]  # From a role and its rivals, likeliest first.


def likeliest(role: str, rivals: list[str]) -> str:
    return rivals[0]


class Discovery:
    """Call `survey` now and then. It never blocks, and a topic once chosen stays chosen."""

    def __init__(self, session: Session, wanted: Mapping[str, Wanted]) -> None:
        """`wanted` has a topic, a list of them, "none" or nothing for each kind of sensor."""
        self._session = session
        self._namespace = session.node.get_namespace().rstrip("/") + "/"
        self._sampled_roles: dict[str, str | None] = {}
        self._probes: dict[str, Any] = {}
        self._samples: Counter[str] = Counter()
        self._sampling_until_s = 0.0
        self.topics: dict[str, Topic] = {}
        self.chosen: dict[str, str] = {}  # By role.
        for kind, usual in USUAL_NAMES.items():
            self.chosen |= numbered(kind, self._named(wanted.get(kind), usual))
        self._named_roles = {role: types for role, types in NAMED_ROLES.items() if wanted.get(role) != NONE}
        self.rivals: dict[str, list[str]] = {}  # Of the roles that await the user's choice.

    def settle(self, choose: Chooser) -> dict[str, list[str]]:
        """The first survey, which waits for discovery and for a picture from each camera."""
        self._session.wait(self._session.opened_s + SETTLING_S - time.monotonic())
        self._look()
        self._session.wait(SAMPLING_S, lambda: self._probes.keys() <= self._sampled_roles.keys())
        return self.survey(choose)

    def survey(self, choose: Chooser) -> dict[str, list[str]]:
        """The published topics to read, with the uses of each."""
        self._look()
        self.rivals = {}
        for role in USUAL_NAMES:
            if role in SAMPLED_KINDS and self._probes and time.monotonic() < self._sampling_until_s:
                continue  # The camera that answers first must not win by that.
            if role not in self.chosen and (rivals := self.candidates(role)):
                if topic := rivals[0] if len(rivals) == 1 else choose(role, rivals):
                    self.chosen[role] = topic
                else:
                    self.rivals[role] = rivals
        return self._uses()

    @property
    def unheard(self) -> list[str]:
        """The cameras and clouds that have not yet sent a message."""
        return list(self._probes)

    def candidates(self, kind: str) -> list[str]:
        """Those in the node's namespace, likeliest first. Another robot's are never taken."""
        names = candidates(kind, self.offered, self.chosen)
        if kind == "map":
            return [name for name in names if not any(word in name for word in NO_MAPS)]
        return [name for name in names if kind != "cloud" or name in self._sampled_roles]

    @property
    def offered(self) -> dict[str, str]:
        """The role of each topic in the node's namespace, as far as it is known."""
        own = [name for name in self.topics if name.startswith(self._namespace)]
        roles = {name: role for name in own if (role := self._role(name))}
        roles.pop(self._session.resolve("sightings"), None)
        return roles

    def _named(self, wanted: Wanted, usual: str) -> list[str]:
        if wanted:
            return [NONE] if is_left_out(wanted) else [self._session.resolve(name) for name in listed(wanted)]
        remapped = self._session.resolve(usual)
        return [remapped] if remapped != self._namespace + usual else []

    def _role(self, name: str) -> str | None:
        role = LIVE_ROLE_OF_TYPE.get(self.topics[name].type_name)
        if role == "cloud":
            return self._sampled_roles.get(name) or cloud_role(name)
        return self._sampled_roles.get(name) if role == "colour" else role

    def _look(self) -> None:
        """Only a picture tells colour from depth, and only its frame whose a cloud is, so one is taken."""
        self.topics = published_topics(self._session, TYPES)
        is_open = not self.chosen.keys() >= set(IMAGE_KINDS)
        unknown = {
            name
            for name, topic in self.topics.items()
            if ROLE_OF_TYPE.get(topic.type_name) == "colour"
            and (name in self.chosen.values() or (is_open and self._is_own_stream(name)))
        }
        if "cloud" not in self.chosen:
            # A camera's depth may start later than its cloud, and must not lose by that.
            awaited = {name: "depth" for name in unknown - self._sampled_roles.keys() if "depth" in name}
            unknown |= set(candidates("cloud", self.offered | awaited, self.chosen))
        unknown -= self._sampled_roles.keys()
        for name in self._probes.keys() - unknown:
            self._session.node.destroy_subscription(self._probes.pop(name))
        for name in unknown - self._probes.keys():
            topic = self.topics[name]
            self._probes[name] = subscribe(self._session, topic, partial(self._sample, name, topic.type_name))
            self._sampling_until_s = time.monotonic() + SAMPLING_S

    def _is_own_stream(self, name: str) -> bool:
        """Subscribing to the compressed copy of a raw topic would only make its driver compress."""
        return name.startswith(self._namespace) and (
            stream_of(name) == name or stream_of(name) not in self.topics
        )

    def _sample(self, name: str, type_name: str, message: Any) -> None:
        self._samples[name] += 1
        role = role_of(name, type_name, message)
        if role or self._samples[name] >= MOST_SAMPLES:
            self._sampled_roles.setdefault(name, role)

    def _uses(self) -> dict[str, list[str]]:
        uses: dict[str, list[str]] = {name: ["tf"] for name in self._transform_topics()}
        infos = [name for name in self.topics if self._role(name) == "info"]
        for role, name in self.chosen.items():
            kind = kind_of(role)
            if name not in self.topics or (name in self._probes and kind in IMAGE_KINDS):
                continue
            if not can_serve(self._role(name), kind):
                others = ", ".join(topic for topic, its in self.offered.items() if can_serve(its, kind))
                raise ConfigError(f"{name} is no {kind} topic. Choose from: {others or '(there is none)'}.")
            uses[name] = [role]
            if kind in IMAGE_KINDS and (info := info_of(name, infos)):
                uses.setdefault(info, []).append(f"{role}_info")
        for role, type_names in self._named_roles.items():
            if (topic := self.topics.get(self._session.resolve(role))) and topic.type_name in type_names:
                uses[topic.name] = [role]
        return uses

    def _transform_topics(self) -> list[str]:
        """Robots that share a network each keep their transforms in their own namespace, or all in /tf."""
        owners = [self._namespace, *self.chosen.values()]
        found = []
        for usual in ("/tf", "/tf_static"):
            own = [
                name
                for name in self.topics
                if name.endswith(usual) and any(owner.startswith(name[: 1 - len(usual)]) for owner in owners)
            ]
            remapped = self._session.resolve(usual)
            found.append(remapped if remapped != usual else max(own, key=len, default=usual))
        return [name for name in found if name in self.topics and self._role(name) == "tf"]
