"""Carries out a plan in closed loop: checks each primitive, and replans when the world has departed."""

import math
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace

from blockfactory.planner.arm import CLOSED, WAIT, Arm, Wait
from blockfactory.planner.geometry import Array
from blockfactory.planner.kinematics import Grip, grip_of
from blockfactory.planner.motion import plan_rise
from blockfactory.planner.predicates import Goal
from blockfactory.planner.primitive import Primitive, Step
from blockfactory.planner.robot import Robot
from blockfactory.planner.scene import Scene, State
from blockfactory.planner.search import NoPlan, Plan, find_plan
from blockfactory.planner.world import World

MAX_REPLANS = 4
_WITHDRAWAL = 0.1  # metres; it also takes long enough to show that the blocks are at rest
_SAME_CHOICE = 0.015  # how far a grip may shift, with 10 degrees counting as 1 cm, and stay the planned one


@dataclass(frozen=True)
class Executed:
    primitive: str
    block: int
    grip: Grip
    start_frame: int
    end_frame: int  # the first frame after it
    worked: bool


def plan_or_reason(world: World, goal: Goal, primitives: Sequence[Primitive]) -> Plan | str:
    try:
        return find_plan(world, goal, primitives)
    except NoPlan as reason:
        return f"no plan: {reason}"


class Demonstrator:
    """A controller that solves one problem. When it gives up, `failure` says why."""

    def __init__(
        self,
        robot: Robot,
        scene: Scene,
        goal: Goal,
        primitives: Sequence[Primitive],
        fps: int,
        plan: Plan | None = None,
        replan: Callable[[World, Goal, Sequence[Primitive]], Future[Plan | str]] | None = None,
    ) -> None:
        """`plan` is one made ahead. `replan` runs `plan_or_reason` elsewhere, while `act` answers WAIT."""
        self.executed: list[Executed] = []
        self.step: Step | None = None  # the one that is running
        self.failure: str | None = None
        self._robot, self._scene, self._goal = robot, scene, goal
        self._primitives, self._fps, self._replan = primitives, fps, replan
        self._actions = self._solve(plan)
        self._frame = 0

    def act(self, state: State) -> Array | Wait | None:
        """The next action, or None when there is nothing more to do."""
        if self._frame == 0:
            self._arm = Arm(self._robot, self._fps, state)
        self._arm.state = state
        action = next(self._actions, None)
        self._frame += action is not WAIT
        return action

    def _search(self) -> Generator[Wait, None, Plan | str]:
        if self._replan is None:
            return plan_or_reason(self._observe(), self._goal, self._primitives)
        future = self._replan(self._observe(), self._goal, self._primitives)
        while not future.done():
            yield WAIT
        return future.result()

    def _solve(self, first: Plan | None) -> Iterator[Array | Wait]:
        for replans in range(1 + MAX_REPLANS):
            if replans and self._is_solved():
                return
            plan = first if first and not replans else (yield from self._search())
            if isinstance(plan, str):
                self.failure = plan
                return
            if not plan:
                return
            for planned in plan:
                step = self._adjust(planned)
                if step is None:
                    break
                start, self.step = self._frame, step
                yield from step.primitive.control(step, self._arm)
                self.step = None
                worked = step.primitive.check(step, self._observe())
                name, block = step.primitive.name, step.subgoal.block
                self.executed.append(Executed(name, block, step.grip, start, self._frame, worked))
                if not worked or planned is plan[-1]:
                    yield from self._withdraw()
                    break
        if not self._is_solved():
            self.failure = f"still unsolved after {MAX_REPLANS} replans"

    def _is_solved(self) -> bool:
        world = self._observe()
        return world.held is None and all(predicate.holds(world.arrangement) for predicate in self._goal)

    def _observe(self) -> World:
        """Motions start from the last command, not from the arm that trails it, so targets never jump."""
        world = World.observed(self._robot, self._scene, self._arm.state)
        return replace(world, grip=grip_of(self._robot, self._robot.joint_targets(self._arm.command)))

    def _adjust(self, planned: Step) -> Step | None:
        """The same choice, made again from where the blocks really are; None if it is no longer open."""
        world = self._observe()
        for grip in planned.primitive.sample(world, planned.subgoal):
            shift = (
                math.dist(grip[:3], planned.grip[:3]) + math.degrees(abs(grip.yaw - planned.grip.yaw)) / 1000
            )
            if shift <= _SAME_CHOICE:
                step = planned.primitive.attempt(world, planned.subgoal, grip)
                return step if isinstance(step, Step) else None
        return None

    def _withdraw(self) -> Iterator[Array]:
        """Lets go and lifts the hand clear, while whatever is moving comes to rest."""
        if self._arm.command[-1] == CLOSED:
            yield from self._arm.release()
        if motion := plan_rise(self._observe(), _WITHDRAWAL):
            yield from self._arm.follow(motion)
