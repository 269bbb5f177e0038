"""The tick: sensors in, one decision out. The simulator, a bag and a robot all call it."""

from collections.abc import Mapping
from dataclasses import asdict
from datetime import datetime
from threading import Lock
from typing import Any

from heeler.behaviours.carry import Carry, carry_order
from heeler.behaviours.find.finder import Finder, clock_order, require_label
from heeler.behaviours.find.ground import Ground, Maps
from heeler.behaviours.find.job import Find
from heeler.behaviours.follow.job import Follow
from heeler.behaviours.job import Job, MotionRequest, WorldState, job_fault
from heeler.control.catalogue import CONTROLLERS
from heeler.control.controller import Controller
from heeler.control.system_id import SystemIdentifier
from heeler.control.warmup import rehearse_driving
from heeler.core.arrays import Pixels
from heeler.core.boxes import Box
from heeler.core.commands import Command, CommandQueue
from heeler.core.config import Config
from heeler.core.decision import Decision, Mode, Order, Reason
from heeler.core.errors import ConfigError
from heeler.core.grid import Grid
from heeler.core.kinematics import STOP
from heeler.core.observation import Observation
from heeler.core.search import Survey
from heeler.core.threads import use_threads
from heeler.costmap.costmap import Costmap
from heeler.costmap.payload import Load
from heeler.perception.detector import Detector, equip
from heeler.perception.faces import face_cascade
from heeler.safety.guard import Guard, Verdict
from heeler.sensors.frame import Frame, Sensors
from heeler.tracking.camera import Extras
from heeler.tracking.camera_health import ShieldedDetector
from heeler.tracking.choice import Choice
from heeler.tracking.identity import Crowd
from heeler.tracking.things import identity_for
from heeler.tracking.visual.profiles import Profiles
from heeler.tracking.warmup import rehearse


class Companion:
    """Stands still until told to follow. Commands may come from any thread, and apply at the next tick.

    A command's slow part, such as reading a file, is done in its caller's thread. No tick waits for it.
    """

    def __init__(
        self,
        config: Config | None = None,
        *,
        controller: Controller | None = None,
        detector: Detector | None = None,
        thorough_detector: Detector | None = None,
    ) -> None:
        config, detector = equip(config, detector)
        self.config = config
        self.controller = controller or CONTROLLERS[config.follow.controller](config)
        self._sensors = Sensors(config)
        self._identity = identity_for(config, self._sensors.poses, detector)
        heavy = ShieldedDetector(thorough_detector) if thorough_detector else None
        self._finder = Finder(config, ShieldedDetector(detector), heavy)
        self._costmap = Costmap(config)
        self._guard = Guard(config, self._costmap)
        self._learner = SystemIdentifier(config.robot)
        self.commands = CommandQueue()
        self._profiles = Profiles(config.tracker.profiles_folder)
        self._portraits: list[Pixels] = []  # Of the last tick's target.
        self._mapping = Lock()  # Between callers who change the map. No tick takes it.
        self._job: Job | None = None
        self._verdict = Verdict(STOP, halted=True)
        rehearse()  # So that Numba compiles now, and not while the robot moves.
        rehearse_driving(config)
        use_threads(config.perception.threads)

    def follow(
        self,
        label: str | None = None,
        *,
        track_id: int | None = None,
        box: Box | None = None,
        position_m: tuple[float, float] | None = None,
    ) -> None:
        """Follow the person with a label, track id, image box or position; with none, the nearest ahead.

        If a profile was saved under the label, the cameras look for that person.
        """
        choice = Choice(label, track_id, box, position_m)
        with self.commands.asking():
            portraits = self._profiles.load(label) if label and self._profiles.has(label) else None
            self._start(Order("follow", asdict(choice)), portraits)

    def carry(self, goal_m: tuple[float, float] | None = None) -> None:
        """Move with whoever holds the load's other end. It first stands, to zero the force sensor.

        `goal_m`, in the robot's present frame, helps to predict them. The robot never pulls that way.
        """
        with self.commands.asking():
            order = carry_order(self.config, goal_m)
            self._start(order, Carry(self.config, **order.arguments))

    def find(self, label: str | None = None, *, return_to_start: bool = False) -> None:
        """Search the map for anyone, or for one person, come up to them and wait for `answer`."""
        if not self.config.perception.is_for_people:
            raise ConfigError(f"Only people can be found, not a {self.config.perception.target_class}.")
        self._finder.ground.require_home()
        arguments = {"label": require_label(label), "return_to_start": bool(return_to_start)}
        with self.commands.asking():
            self._start(Order("find", arguments))

    def answer(self, label: str | None = None) -> None:
        """Someone has answered the search. Without a label, they are whom it looks for."""
        self.commands.put(Order("answer", {"label": require_label(label)}))

    def stop(self) -> None:
        """End the job, and cancel any start that was called earlier and has not yet returned."""
        self.commands.stop()

    def keep(self, *, gap_m: float | None = None, side: str | None = None) -> None:
        """Follow at another gap, or on another side: "behind", "left" or "right"."""
        changes = {name: value for name, value in (("gap_m", gap_m), ("side", side)) if value is not None}
        Config(follow=changes)  # A bad value is refused now.
        self.commands.put(Order("keep", changes))

    def save_profile(self, name: str) -> None:
        """Save the present target's looks, so that `follow(name)` finds them another day."""
        if not (portraits := self._portraits):
            raise ConfigError(f"No camera has seen a target, so there is nobody to save as {name!r}.")
        self._profiles.save(name, portraits)
        self.commands.put(Order("save_profile", {"name": name}))

    def use_maps(
        self,
        occupancy: Grid | None = None,
        ignore: Grid | None = None,
        no_go: Grid | None = None,
        *,
        memory: Mapping[str, Any] | None = None,
    ) -> None:
        """Search on `occupancy`. Keep out of where the others are occupied, and track nobody in `ignore`.

        What was learned and marked on this map comes from disk. Given what `memory()` returned, or {} for
        nothing, it starts from that and saves nothing.
        """
        with self._mapping:
            ground = self._finder.mapped(Maps(occupancy, ignore, no_go), memory)
            self.commands.put(Order("use_maps", {}), ground)

    def mark(self, *, places: object = None, no_go: object = None, private: object = None) -> None:
        """Replace and save the places, {name: (x, y) or (x, y, yaw)}, or the zones, as lists of polygons."""
        given = {"places": places, "no_go": no_go, "private": private}
        changes = {name: value for name, value in given.items() if value is not None}
        with self._mapping:
            self._put_marks(self._finder.marked(changes))

    def set_clock(self, local_time: datetime | str) -> None:
        """Say what the date and time are at the next tick, so that habits can go by hour and weekday."""
        self.commands.put(clock_order(local_time))

    def survey(self, label: str | None = None) -> Survey | None:
        """The map, its marks and where the person may be; None without a map. It waits for no tick."""
        return self._finder.survey(label)

    @property
    def private_zones(self) -> Grid | None:
        """Occupied wherever nobody may be tracked, shown or recorded, whether painted or marked."""
        return self._finder.ground.private

    def memory(self) -> dict[str, Any]:
        """What has been learned and marked on the present map, as named arrays."""
        return self._finder.ground.arrays()

    def use_cues(self, *, faces: bool = False, motion: bool = False) -> None:
        """Also look for faces, or for motion while the robot stands still, until this is called again."""
        if faces:
            face_cascade()  # It is read, or found missing, now and not in a tick.
        self.commands.put(Order("use_cues", {"faces": bool(faces), "motion": bool(motion)}))

    def wait_for_models(self) -> None:
        """For a replay, whose ticks outrun real time: let a tick wait for the thorough detector's thread."""
        self._finder.knowledge.detectors.is_awaited = True

    def step(self, observation: Observation) -> Decision:
        orders = self._obey_commands()
        frame = self._sensors.validate(observation, self._verdict.command)
        self._guard.observe(frame)
        crowd, wish = Crowd(), MotionRequest(STOP, Reason.NOT_STARTED)
        if frame.has_time:
            world = self._world(frame)
            crowd = world.crowd
            wish = self._finder.wish(self._job, world) or wish
        if (track_id := self._finder.take_refound()) is not None:
            self._identity.choose(Choice(track_id=track_id))
        self._portraits = self._identity.portraits()
        search = self._finder.search
        mode = job.mode if (job := search or self._job) else Mode.IDLE
        self._verdict = verdict = self._guard.review(wish.command, job_fault(mode, crowd, wish))
        # When it wants to stand anyway, its own reason tells the user more than the guard's braking.
        reason = (
            verdict.reason if verdict.reason and (verdict.halted or wish.command != STOP) else wish.reason
        )
        if self._identity.zones.is_blind and self._job and not verdict.halted:
            reason = Reason.NOT_LOCALISED
        report = search.report() if search else None
        return Decision(
            *verdict.command, mode, reason, crowd.state, crowd.target, crowd.people, wish.plan, orders, report
        )

    def _world(self, frame: Frame) -> WorldState:
        self._identity.zones.occupancy = self._finder.walls
        public = self._identity.zones.mask(
            frame.observation, self._sensors.poses
        )  # The costmap sees the rest.
        crowd = self._identity.update(public)
        self._costmap.update(frame, crowd.people if self._job else (), crowd.target)
        last = self._verdict
        self._learner.update(frame.time_s, frame.velocity, None if last.halted else last.command)
        return WorldState(frame, public, crowd, self._costmap, self._guard, last, self._learner.response)

    def _start(self, order: Order, loaded: object = None) -> None:
        """A job obeys the zones that other programs have marked by now."""
        if self._mapping.acquire(blocking=False):  # Whoever holds it is reading them already.
            try:
                if ground := self._finder.refreshed():
                    self._put_marks(ground)
            finally:
                self._mapping.release()
        self.commands.put(order, loaded)

    def _put_marks(self, ground: Ground) -> None:
        self.commands.put(Order("mark", ground.marks.model_dump(mode="json")), ground)

    def _obey_commands(self) -> tuple[Order, ...]:
        orders = []
        for command in self.commands.take():
            self._obey(command)
            if command.order.name != "use_maps":  # Maps are no plain values, and are recorded apart.
                orders.append(command.order)
        return tuple(orders)

    def _obey(self, command: Command) -> None:
        order = command.order
        match order.name:
            case "follow":
                self._begin(Follow(self.config, self.controller))
                self._identity.choose(Choice(**order.arguments), command.loaded)
            case "carry":
                self._begin(command.loaded)
            case "find":
                self._begin(Find(self._finder.knowledge, **order.arguments))
            case "answer" | "set_clock":
                self._finder.obey(order)
            case "use_maps" | "mark":
                self._finder.knowledge.settle_on(command.loaded)
                self._identity.zones.ignore = command.loaded.private
            case "use_cues":
                self._identity.senses.use_extras(Extras(**order.arguments))
            case "stop":
                self._begin(None)
            case "keep":
                follow = self.config.follow.model_copy(update=order.arguments)
                self.config = self.config.model_copy(update={"follow": follow})
                if isinstance(self._job, Follow):
                    self._job.config = self.config

    def _begin(self, job: Job | None) -> None:
        self._job = job
        self._finder.begin(job)
        self._sensors.trust_wheels()
        self._identity.choose(None)
        self._costmap.begin_job(Load(self.config) if isinstance(job, Carry) else None)
        self._guard.arm() if job else self._guard.disarm()
