"""The tick: sensors in, one decision out. The simulator, a bag and a robot all call it."""

from heeler.behaviours.carry import Carry
from heeler.behaviours.find.job import Find
from heeler.behaviours.find.knowledge import Knowledge
from heeler.behaviours.find.verification import Detectors
from heeler.behaviours.follow.job import Follow
from heeler.behaviours.job import IDLE, Job, reason_for
from heeler.commands import Commands
from heeler.control.catalogue import CONTROLLERS
from heeler.control.controller import Controller
from heeler.control.goals import Goal, Stand
from heeler.control.pilot import MotionRequest, Pilot
from heeler.control.warmup import rehearse_driving
from heeler.core.commands import Command
from heeler.core.config import Config
from heeler.core.decision import Decision, Order, Reason
from heeler.core.kinematics import STOP
from heeler.core.observation import Observation
from heeler.core.search import Survey
from heeler.core.threads import use_threads
from heeler.costmap.costmap import Costmap
from heeler.costmap.payload import Load
from heeler.perception.detector import Detector, equip
from heeler.safety.guard import Guard, Verdict
from heeler.sensors.frame import Sensors
from heeler.tracking.camera import Extras
from heeler.tracking.choice import Choice
from heeler.tracking.warmup import rehearse
from heeler.world.model import WorldModel
from heeler.world.state import WorldState


class Companion(Commands):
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
        super().__init__(config)
        self.controller = controller or CONTROLLERS[config.follow.controller](config)
        self._sensors = Sensors(config)
        self._costmap = Costmap(config)
        self._guard = Guard(config, self._costmap)
        self._world_model = WorldModel(config, self._sensors.poses, detector, self._costmap, self._guard)
        self._knowledge = Knowledge(
            config, Detectors.of(config, detector, thorough_detector), self._maps.ground
        )
        self._job = IDLE
        self._pilot = Pilot(config, self.controller)
        self._verdict = Verdict(STOP, halted=True)
        rehearse()  # So that Numba compiles now, and not while the robot moves.
        rehearse_driving(config)
        use_threads(config.perception.threads)

    def step(self, observation: Observation) -> Decision:
        orders = self._obey_commands()
        frame = self._sensors.validate(observation, self._verdict.command)
        world = self._world_model.update(frame, self._verdict, self._job.purpose)
        goal = self._next_goal(world)
        request = self._pilot.plan(goal, world)
        self._verdict = self._guard.review(request.command, self._job.fault(request, world))
        return self._report(orders, request, world)

    def survey(self, label: str | None = None) -> Survey | None:
        """The map, its marks and where the person may be; None without a map. It waits for no tick."""
        ground, search = self._maps.ground, self._job.search
        if ground.home is None:
            return None
        return self._knowledge.survey(ground, search.chances(ground.home) if search else None, label)

    def wait_for_models(self) -> None:
        """For a replay, whose ticks outrun real time: let a tick wait for the thorough detector's thread."""
        self._knowledge.detectors.is_awaited = True

    def _next_goal(self, world: WorldState) -> Goal:
        if not world.frame.has_time:
            return Stand(Reason.BAD_TIME)
        self._knowledge.observe(world)  # Habits are learned whatever the job.
        return self._job.next(world)

    def _report(self, orders: tuple[Order, ...], request: MotionRequest, world: WorldState) -> Decision:
        self._portraits = self._world_model.identity.portraits()
        crowd, search = world.crowd, self._job.search
        return Decision(
            *self._verdict.command,
            self._job.mode,
            reason_for(self._verdict, request, world),
            crowd.state,
            crowd.target,
            crowd.people,
            request.plan,
            orders,
            search.report() if search else None,
        )

    def _obey_commands(self) -> tuple[Order, ...]:
        orders = []
        for command in self.commands.take():
            self._obey(command)
            if command.order.name != "use_maps":  # Maps are no plain values, and are recorded apart.
                orders.append(command.order)
        return tuple(orders)

    def _obey(self, command: Command) -> None:
        order, identity = command.order, self._world_model.identity
        match order.name:
            case "follow":
                self._begin(Follow(self.config, self.controller, self._knowledge, identity.choose))
                identity.choose(Choice(**order.arguments), command.loaded)
            case "carry":
                self._begin(command.loaded)
            case "find":
                self._begin(Find(self._knowledge, **order.arguments))
            case "stop":
                self._begin(IDLE)
            case "answer" if self._job.search:
                self._job.search.answer(**order.arguments)
            case "set_clock":
                self._knowledge.set_clock(**order.arguments)
            case "use_maps" | "mark":
                self._knowledge.settle_on(command.loaded)
                self._world_model.use_maps(command.loaded.static_maps)
            case "use_cues":
                identity.senses.use_extras(Extras(**order.arguments))
            case "keep":
                follow = self.config.follow.model_copy(update=order.arguments)
                self.config = self.config.model_copy(update={"follow": follow})
                if isinstance(self._job, Follow):
                    self._job.config = self.config

    def _begin(self, job: Job) -> None:
        self._job = job
        self._pilot = Pilot(self.config, self.controller)
        self._sensors.trust_wheels()
        self._world_model.identity.choose(None)
        self._costmap.begin_job(Load(self.config) if isinstance(job, Carry) else None)
        self._guard.disarm() if job is IDLE else self._guard.arm()
