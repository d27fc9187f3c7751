"""Carries out plans in closed loop: checks each primitive, and replans when it must."""

import math
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from blockfactory.planner.arm import CLOSED, OPEN, Abandoned, Arm
from blockfactory.planner.exploring import Knowledge
from blockfactory.planner.geometry import Array, Vector
from blockfactory.planner.kinematics import Grip
from blockfactory.planner.motion import Obstruction, plan_motion, plan_rise
from blockfactory.planner.network import WAIT, NetworkBatch, Wait
from blockfactory.planner.predicates import Goal, aimed
from blockfactory.planner.predicates.base import held_at_end
from blockfactory.planner.primitive import Plan, Primitive, Step
from blockfactory.planner.rest import is_at_rest, rest_frames
from blockfactory.planner.scene import Scene, State
from blockfactory.planner.search import NoPlan, find_plan
from blockfactory.planner.subgoals import settled
from blockfactory.planner.world import World

MAX_REPLANS = 6  # for each goal
_WITHDRAWAL = 0.1  # metres; it also takes long enough to show that the blocks are at rest
_CLEAR = 0.04  # a hand this far above everything need not withdraw before it tries again
SHUT = 0.004  # fingers nearer to the middle than this have nothing between them
_SQUEEZING = 0.99  # of a stroke: a command that counts as closed
_SLIDING, _LONGEST_WAIT = 0.02, 1.0  # m/s; and the seconds for which a sliding block is waited for
_LONGEST_SETTLING = 4.0


type Commands = Iterator[Array | Wait]  # joint targets and the gripper, one for each frame
type Replan = Callable[[World, Goal, Sequence[Primitive]], Future[Plan | str]]


@dataclass(frozen=True)
class Executed:
    """A primitive that has run."""

    primitive: str
    block: int
    grip: Grip
    start_frame: int
    end_frame: int  # the first frame after it
    worked: bool
    sentence: str  # `{0}` stands for block 0
    weights: str | None = None  # the hash of the weights, if the controller is a learned one
    destination: Vector | None = None

    @classmethod
    def of(cls, step: Step, start: int, end: int, worked: bool) -> "Executed":
        """The record of a step that ran from frame `start` up to frame `end`."""
        primitive = step.primitive
        labels = primitive.describe(step), primitive.weights_hash, step.destination
        return cls(primitive.name, step.subgoal.block, step.grip, start, end, worked, *labels)


def plan_or_reason(world: World, goal: Goal, primitives: Sequence[Primitive]) -> Plan | str:
    """`find_plan`, with a failure returned as a message and not raised."""
    try:
        return find_plan(world, goal, primitives)
    except NoPlan as reason:
        return f"no plan: {reason}"


class PlanExecutor:
    """The planner in control of an arm. When it gives up, `failure` says why.

    Its methods yield commands. Call `see` with the first state and with each new one, and pass each command
    through `send` on its way to the robot.
    """

    def __init__(
        self,
        scene: Scene,
        primitives: Sequence[Primitive],
        fps: int,
        replan: Replan | None = None,
        batch: NetworkBatch | None = None,
        most_lead: float = math.inf,
    ) -> None:
        """`replan` runs `plan_or_reason` elsewhere, while the commands are WAIT.

        With a `batch`, a learned controller yields WAIT once in each frame, so that its network runs for all
        worlds together. `most_lead` is as for `Arm`.
        """
        self.robot, self.primitives, self.fps = scene.robot, primitives, fps
        self.scene = scene  # flips and turns count from where it has the blocks
        self.executed: list[Executed] = []
        self.step: Step | None = None  # the one that is running
        self.ahead: Plan = ()  # that step, and those that are planned after it
        self.failure: str | None = None
        self.frame = 0
        self._replan, self._batch, self._most_lead = replan, batch, most_lead
        self._earlier: State | None = None
        self._recent: deque[Array] = deque(maxlen=rest_frames(fps))  # the blocks' poses

    @property
    def command(self) -> Array:
        """The latest command. Sending it again holds the arm where it is."""
        return self._arm.command

    def see(self, state: State, commands: Sequence[Array] = ()) -> None:
        """Takes in the latest state.

        With the first state, `commands` are the last ones that the arm was sent, oldest first.
        """
        if self._earlier is None:
            self._arm, self._earlier = (
                Arm(self.scene, self.fps, state, self._batch, commands, self._most_lead),
                state,
            )
            ready = self.robot.jaws.ready
            closure = max(0.0, (commands[-1][-1] - ready) / (1 - ready)) if len(commands) else OPEN
            is_shut = self._arm.opening < SHUT or World.observed(self.scene, state).held is not None
            self._arm.command[-1] = CLOSED if is_shut or closure > _SQUEEZING else closure
        elif state is not self._arm.state:
            self._earlier, self._arm.state = self._arm.state, state
            self._recent.append(state.block_poses)

    def send(self, command: Array) -> Array:
        """Ends the frame. Gives what the robot is to be sent, as `Arm.limited` does."""
        self.frame += 1
        return self._arm.limited(command)

    def observe(self) -> World:
        """The world to plan from. Its grip is the commanded one, not the measured, so targets never jump."""
        world = World.observed(self.scene, self._arm.state)
        closed = world.held is None and self._arm.command[-1] == CLOSED
        return replace(world, grip=self._arm.aim, closed=bool(closed))

    def restart(self) -> World:
        """Clears any failure and returns the world for a new goal. Flips and turns count from here."""
        self.scene, self.failure, self.step = self.observe().arrangement.as_scene(), None, None
        return self.observe()

    def is_solved(self, goal: Goal) -> bool:
        """Whether the goal holds, with the hand empty unless the goal fills it."""
        world = self.observe()
        return world.held == held_at_end(goal) and all(
            predicate.holds(world.arrangement) for predicate in goal
        )

    def solve(self, knowledge: Knowledge, plan: Plan | str | None = None) -> Commands:
        """Meets `knowledge.goal`, starting with the plan if there is one. The arm must be at rest."""
        tries = 0
        while not self.is_solved(aimed(knowledge.goal, self.scene)):
            known, aim = len(knowledge.seen), knowledge.aim(self.observe())
            # A try that revealed a new face does not count as a failure.
            tries += not 0 < known < len(knowledge.seen)
            if tries > 1 + MAX_REPLANS:
                self.failure = f"still unsolved after {MAX_REPLANS} replans"
                return
            plan = plan or (yield from self._search(aim))
            if isinstance(plan, str):
                self.failure = plan
                return
            yield from self._carry_out(plan, aim)
            plan, self.ahead = None, ()

    def perform(self, steps: Plan) -> Generator[Array | Wait, None, str | None]:
        """Runs just these steps, with no replanning or withdrawal. Returns why it stopped, if it did."""
        try:
            for number, planned in enumerate(steps):
                if (step := self._adjust(planned, ())) is None:
                    return "the block is no longer where the motion was planned for"
                yield from self._run(step, steps[number + 1 :])
                yield from self.wait_for_blocks()
                if not self.executed[-1].worked:
                    return f"the {step.primitive.name} did not end as planned"
            return None
        finally:
            self.ahead = ()

    def move_to(self, *places: Grip) -> Generator[Array, None, bool]:
        """Opens the empty hand and takes it to the first place that it can reach. Returns whether it did."""
        world = self.observe()
        for place in places if world.held is None else ():
            if not isinstance(motion := plan_motion(world, place), Obstruction):
                with suppress(Abandoned):
                    yield from self._arm.follow(motion, OPEN)
                    return True
        return False

    def release(self) -> Iterator[Array]:
        """Opens the fingers."""
        return self._arm.release()

    def withdraw(self) -> Iterator[Array]:
        """Lets go and lifts the hand clear, while whatever is moving comes to rest."""
        if self._arm.command[-1] == CLOSED and self._arm.opening > SHUT:
            yield from self._arm.release()
        if motion := plan_rise(self.observe(), _WITHDRAWAL * self.scene.scale):
            with suppress(Abandoned):
                yield from self._arm.follow(motion)

    def wait_for_blocks(self) -> Iterator[Array]:
        """Holds still while a block slides."""
        for _ in range(round(_LONGEST_WAIT * self.fps)):
            assert self._earlier
            shifts = self._arm.state.block_poses[:, :3] - self._earlier.block_poses[:, :3]
            sliding = np.flatnonzero(np.linalg.norm(shifts, axis=1) * self.fps > _SLIDING).tolist()
            if not sliding or sliding == [self.observe().held]:
                return
            yield self._hold_still()

    def _search(self, goal: Goal) -> Generator[Wait, None, Plan | str]:
        if self._replan is None:
            return plan_or_reason(self.observe(), goal, self.primitives)
        future = self._replan(self.observe(), goal, self.primitives)
        while not future.done():
            yield WAIT
        return future.result()

    def _carry_out(self, plan: Plan, goal: Goal) -> Commands:
        """Returns early, with the hand still and the blocks at rest, when a new plan is needed."""
        for number, planned in enumerate(plan):
            yield from self.wait_for_blocks()
            if (step := self._adjust(planned, goal)) is None:
                return
            finished = yield from self._run(step, plan[number + 1 :])
            if not self.executed[-1].worked:
                world = self.observe()
                above = world.grip.z - max(map(world.arrangement.top, world.arrangement.blocks))
                if finished or (world.held is None and above < _CLEAR * self.scene.scale):
                    yield from self.withdraw()
                yield from self._arm.wait_until_open()
                yield from self.wait_for_blocks()
                return
        if plan and plan[-1].after.held is None:
            yield from self.withdraw()
        yield from self._settle()

    def _settle(self) -> Iterator[Array]:
        """Holds still until everything is at rest, since a ball rolls on, and shows that a grasp lasts."""
        held = self.observe().held
        for waited in range(round(_LONGEST_SETTLING * self.fps)):
            recent = [poses.tolist() for poses in self._recent]
            if (held is None or waited >= len(recent)) and is_at_rest(recent, held):
                return
            yield self._hold_still()

    def _hold_still(self) -> Array:
        """The command for a frame of waiting. With its block still in hand, the last step lasts that long."""
        last = self.executed[-1] if self.executed else None
        if last and last.end_frame == self.frame and last.block == self.observe().held:
            self.executed[-1] = replace(last, end_frame=self.frame + 1)
        return self._arm.command

    def _run(self, step: Step, later: Plan) -> Generator[Array | Wait, None, bool]:
        """Adds the step to `executed`. Returns False if its controller gave up."""
        world, subgoal, start = step.before, step.subgoal, self.frame
        references = [block for predicate in subgoal.predicates for block in predicate.references]
        heading_for = [subgoal.block] if world.held is None else references
        self._arm.expected = {block: world.arrangement.poses[block] for block in heading_for}
        self._arm.carried = world.held
        self.step, self.ahead, finished = step, (step, *later), False
        try:
            yield from step.primitive.control(step, self._arm)
            finished = True
        except Abandoned:
            yield from self._arm.stop()
        finally:
            self._arm.expected, self._arm.carried = {}, None
        worked = finished and step.primitive.check(step, self.observe())
        self.step, self.ahead = None, later
        self.executed.append(Executed.of(step, start, self.frame, worked))
        return finished

    def _adjust(self, planned: Step, goal: Goal) -> Step | None:
        """The step, replanned from the measured poses; None if it cannot be, or earlier work is undone."""
        world = self.observe()
        if settled(goal, planned.before.arrangement) - settled(goal, world.arrangement) - {world.held}:
            return None
        choice = planned.primitive.again(planned, world)
        step = planned.primitive.attempt(world, planned.subgoal, choice) if choice else None
        return step if isinstance(step, Step) else None
