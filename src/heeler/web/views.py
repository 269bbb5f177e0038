"""A tick in plain values: the state for programs, and the view that the page draws."""

from base64 import b64encode
from dataclasses import replace
from typing import Any

import numpy as np

from heeler.core.arrays import Floats
from heeler.core.config import Config
from heeler.core.decision import Decision, Mode, Person
from heeler.core.observation import Reading
from heeler.costmap.payload import Load
from heeler.io.overhead import obstacles_m
from heeler.io.privacy import Privacy, pose_on_map
from heeler.web.picture import OLDEST_S, Picture
from heeler.web.ticks import Tick

MOST_HITS = 360
Json = dict[str, Any]


def state(tick: Tick, config: Config) -> Json:
    decision, pose = tick.decision, pose_on_map(tick.observation)
    return {
        "tick": tick.number,
        "mode": decision.mode,
        "reason": decision.reason,
        "explanation": decision.reason.explanation,
        "linear_mps": round(decision.linear_mps, 3),
        "angular_radps": round(decision.angular_radps, 3),
        "target_state": decision.target_state,
        "people": [_person(person, decision) for person in decision.people],
        "plan_m": decision.plan and rounded(np.array(decision.plan.path_m)),
        "pose_on_map": pose and rounded(np.array(pose), 3),
        "gap_m": config.follow.gap_m,
        "side": config.follow.side,
    }


def scene(tick: Tick, config: Config, privacy: Privacy, picture: Picture | None) -> Json:
    seen, decision = tick.observation, tick.decision
    scans = [
        replace(scan, ranges_m=np.where(privacy.cut(scan, seen)[0], np.nan, scan.ranges_m))
        for scan in seen.scans
        if _is_recent(scan, seen.time_s)
    ]
    clouds = [privacy.public(cloud, seen) for cloud in seen.clouds if _is_recent(cloud, seen.time_s)]
    hits_m = obstacles_m(replace(seen, scan=scans, cloud=clouds), config)
    boxes = {p.track_id: picture and picture.box(p, p is decision.target) for p in decision.people}
    is_laden = decision.mode is Mode.CARRY
    return {
        "hits_m": rounded(hits_m[:: -(-len(hits_m) // MOST_HITS) or 1]),
        "body": config.robot.footprint._asdict(),
        "load": [part.robot.footprint._asdict() for part in Load(config).parts] if is_laden else [],
        "has_private": privacy.zones is not None,
        "has_force": seen.force is not None,
        "boxes": {track_id: rounded(np.array(box), 1) for track_id, box in boxes.items() if box},
        "picture": picture and {"size_px": picture.size_px, "stamp_s": picture.stamp_s},
    }


def data_url(data: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{b64encode(data).decode()}"


def rounded(values: Floats, digits: int = 2) -> Any:
    return np.round(values.astype(float), digits).tolist()


def _is_recent(reading: Reading, now_s: float) -> bool:
    return abs(now_s - reading.measured_s(now_s)) <= OLDEST_S


def _person(person: Person, decision: Decision) -> Json:
    measures = {
        name: round(getattr(person, name), 2) for name in ("x_m", "y_m", "x_mps", "y_mps", "unseen_s")
    }
    is_target = decision.target is not None and person.track_id == decision.target.track_id
    return {"track_id": person.track_id, "label": person.label, "is_target": is_target, **measures}
