"""One world in MuJoCo that lives on from one instruction to the next."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from blockfactory.build.attempts import plan_labels
from blockfactory.episode import Trajectory
from blockfactory.planner.executor import Commands, plan_or_reason
from blockfactory.planner.geometry import Array
from blockfactory.planner.network import Wait
from blockfactory.planner.predicates import Goal, goal_to_json
from blockfactory.planner.primitive import Plan
from blockfactory.planner.scene import Scene, State
from blockfactory.planner.world import World
from blockfactory.playground.entries import Wanted
from blockfactory.playground.layouts import Layout
from blockfactory.playground.names import Refusal
from blockfactory.playground.operator import Operator
from blockfactory.playground.parser import Request, examples, understand
from blockfactory.playground.planning import plan_goal
from blockfactory.recipe.primitives import primitives_of
from blockfactory.runtime.fingerprint import digest
from blockfactory.sim.actions import action_of, most_lead, targets_of
from blockfactory.sim.backend import make_backend
from blockfactory.sim.disturbances import NO_DISTURBANCE
from blockfactory.sim.limits import excesses, force_excess
from blockfactory.sim.object_limits import first_broken
from blockfactory.skills.goals.success import judge_episode

_FALLEN = 0.05  # metres below the table's top
_ACTIVE = np.ones(1, bool)


class Table:
    """A live simulation. Each episode starts with a reset to the present poses, so its actions replay."""

    def __init__(self, layout: Layout, on_frame: Callable[[], None] = lambda: None) -> None:
        """`on_frame` may raise, which stops the arm where it is."""
        self.layout, self._on_frame = layout, on_frame
        self.primitives = primitives_of(layout.recipe.controller)
        self._fps, self._space = layout.recipe.fps, layout.recipe.action_space
        self._backend = make_backend("mujoco", layout.scene.robot, self._fps)
        self._skills = [entry.skill for entry in layout.recipe.skills.values()]
        self.earlier: list[Request] = []  # those that were taken on, which "it" and "undo" refer to
        self.refused: list[str] = []  # the sentences since the last of those
        self.set_down: int | None = None  # what the hand had to let go of, for this episode to start
        self._home = World.at_start(layout.scene).grip
        self._reset(layout.scene)

    @property
    def state(self) -> State:
        return self._states[-1]

    def world(self) -> World:
        """The planner's view of the present state, which new goals take as their start."""
        return self.operator.restart()

    def empty_handed(self) -> World:
        """The world as `go_home` should leave it."""
        if (world := self.world()).held is None:
            return world
        if isinstance(plan := plan_or_reason(world, (), self.primitives), str):
            left = world.arrangement.with_pose(world.held, self.scene.blocks[world.held].pose)
        else:
            left = plan[-1].after.arrangement
        return World.at_start(replace(left.as_scene(), arm_start=self.layout.scene.arm_start))

    def understand(self, sentence: str, world: World | None = None) -> Request:
        """Parses an instruction about the blocks as they lie now or in `world`, or raises a `Refusal`."""
        arrangement = (world or self.world()).arrangement
        return understand(sentence, arrangement, self._skills, self.earlier, self.refused)

    def examples(self) -> list[str]:
        """Sentences to try, each of which has a plan from where the next episode will start."""
        world, found = self.empty_handed(), []
        for sentence in examples(world.arrangement):
            with suppress(Refusal):
                plan_goal(world, understand(sentence, world.arrangement).meaning.goals, self.primitives)
                found.append(sentence)
        return found

    def on_its_own(self, request: Request, goal: Goal) -> Wanted | None:
        """The goal that was just met, with the request as read from its corrected words alone.

        None if those words do not give the goal, as for "undo". No dataset may then have them.
        """
        with suppress(Refusal):
            alone = understand(request.understood, request.start, self._skills)
            if goal in alone.meaning.acceptable(self.world().arrangement) and not alone.then:
                return Wanted(alone, goal, self._skills)
        return None

    def take_on(self, request: Request) -> None:
        """Makes it the request that the next one follows on from."""
        self.earlier.append(request)
        self.refused.clear()

    def solve(self, request: Request, goal: Goal, plan: Plan) -> str | None:
        """Carries out a plan for one of the request's goals. Returns why it failed, if it did."""
        self.take_on(request)
        return self.run(self.operator.solving(goal, plan, request.meaning.goals))

    def begin(self) -> None:
        """Starts an episode."""
        self.set_down = self.world().held
        self.go_home()
        if self.state.block_poses[:, 2].min() < self.scene.table_height - _FALLEN:
            raise Refusal("A block has fallen off the table. Lay out a new scene.")
        arm = tuple(self.operator.command[:-1].tolist())
        self._reset(replace(self.world().arrangement.as_scene(), arm_start=arm))

    def go_home(self) -> None:
        self.run(self.operator.going_home(self._home))

    def run(self, commands: Commands) -> str | None:
        """Simulates the operator's commands, one for each frame. Returns why they failed, if they did."""
        for command in commands:
            assert not isinstance(command, Wait)  # it plans in this thread
            action = action_of(self.scene, self._space, self.operator.send(command), self.state)
            self._actions.append(np.array(action, np.float32))
            targets = np.array(
                [targets_of(self.scene, self._space, self._actions[-1], self.state)], np.float32
            )
            self._backend.step(targets, _ACTIVE)
            if self._read():
                raise Refusal("The simulation diverged. Lay out a new scene.")
            self.operator.see(self.state)
            self._on_frame()
        return self.operator.failure

    def end(self, instruction: str, goals: Sequence[Goal]) -> Trajectory | str:
        """The episode, if it passes the datasets' check for one of the goals; or else why not."""
        self.run(self.operator.resting())
        plan, frames, objections = plan_labels(self.scene, self.operator.executed), len(self._actions), []
        actions, joints = np.array(self._actions), np.array([state.joints for state in self._states])
        noise, forces = (
            np.zeros((frames, self.scene.robot.arm_joints), np.float32),
            np.array(self._touches[:-1]),
        )
        found = excesses(
            self.scene,
            self._fps,
            self._space,
            actions=actions,
            states=self.scene.sensed(joints),
            noise=noise,
            contact_forces=forces,
        )
        if excess := force_excess(self.scene.robot, np.array(self._peak_loads)) or next(found, None):
            return excess.cause
        if broken := first_broken(self.scene, self._states):
            return broken
        for goal in goals:
            verdict = judge_episode(self.scene, {0: goal}, plan, (), self._fps, self._states)
            if verdict.objection:
                objections.append(verdict.objection)
                continue
            return Trajectory(
                key=digest(self.scene.to_json(), instruction, actions.tolist()),
                scene=self.scene,
                instruction=instruction,
                goal=goal_to_json(goal),
                plan=plan,
                failures=(),
                joints=joints,
                block_poses=np.array([state.block_poses for state in self._states]),
                actions=actions,
                rewards=verdict.rewards,
                successes=verdict.successes,
                noise=noise,
                gripper_noise=np.zeros(frames, np.float32),
                disturbances=np.tile(np.asarray(NO_DISTURBANCE, np.float32), (frames, 1)),
                contact_forces=forces,
                drawn={},
                later_goals=[],
            )
        return next((each for each in objections if each != "goal not met"), objections[0])

    def _reset(self, scene: Scene) -> None:
        self.scene = scene
        self._states: list[State] = []
        self._actions: list[Array] = []
        self._touches: list[Array] = []
        self._peak_loads: list[float] = []
        self._backend.reset({0: scene})
        self._read()
        self.operator = Operator(scene, self.primitives, self._fps, most_lead=most_lead(self._space))
        self.operator.see(self.state)

    def _read(self) -> bool:
        """Returns whether the simulation has diverged."""
        readings = self._backend.read()
        self._states.append(readings.state(0, len(self.scene.blocks)))
        self._touches.append(readings.touch[0].astype(np.float32))
        self._peak_loads.append(float(readings.peak_load[0]))
        return bool(readings.diverged[0])
