"""Can the data be learned? Clones a plain MLP from true state on `move`, and runs it closed loop."""

import argparse
import math
from dataclasses import replace

import numpy as np
import torch

from blockfactory.build.cache import Cache
from blockfactory.build.making import make_trajectory
from blockfactory.build.order import Order, orders
from blockfactory.episode import Trajectory
from blockfactory.planner.arrangement import Arrangement
from blockfactory.planner.geometry import Array, heading
from blockfactory.planner.kinematics import grip_of
from blockfactory.planner.predicates import Beside, Goal, goal_from_json
from blockfactory.planner.robot import panda
from blockfactory.planner.scene import Scene, State
from blockfactory.recipe.load import parse_recipe
from blockfactory.sim.backend import make_backend
from blockfactory.sim.runner import Job, run
from blockfactory.skills.success import Judge

NEEDED = 0.5
FPS = 20
TIME_LIMIT = 12  # seconds; a demonstration takes about 3.5
HORIZON = 8  # actions predicted at once
JITTER = 0.01  # radians, at most, added to the joints that the network sees in training
JITTERED_COPIES = 3


def features(scene: Scene, goal: Goal, state: State) -> Array:
    """One instant, with no history, clock or phase: the arm, the block, and where the block belongs."""
    arrangement = Arrangement(scene, tuple(map(tuple, state.block_poses.tolist())))
    predicate = goal[0]
    point = predicate.point(arrangement) if isinstance(predicate, Beside) else predicate.aim
    block, grip = state.block_poses[predicate.block], grip_of(panda(), state.joints)
    to_block = block[:3] - grip[:3]
    to_goal = np.array(arrangement.on_table_at(predicate.block, *point)) - block[:3]
    yaw = 4 * (heading(tuple(block)) - grip.yaw)  # a cube looks the same after a quarter turn
    offsets = np.concatenate([to_block, to_goal])
    rest = math.sin(yaw), math.cos(yaw), arrangement.height(predicate.block)
    return np.concatenate([panda().observe(state.joints), offsets, np.tanh(offsets / 0.02), rest])


def examples(trajectory: Trajectory, jitter: float, random: np.random.Generator) -> tuple[Array, Array]:
    """Features, and the next actions with the arm's given relative to where it is."""
    goal, frames = goal_from_json(trajectory.goal), np.arange(trajectory.frames)
    joints = trajectory.joints[:-1].copy()
    joints[:, :7] += random.normal(size=(len(joints), 7)) * random.uniform(0, jitter, (len(joints), 1))
    states = map(State, joints, trajectory.block_poses)
    inputs = np.array([features(trajectory.scene, goal, state) for state in states])
    ahead = trajectory.actions[np.minimum(frames[:, None] + np.arange(HORIZON), trajectory.frames - 1)]
    ahead[..., :7] -= joints[:, None, :7]
    return inputs, ahead.reshape(trajectory.frames, -1)


def demonstration(order: Order, cache: Cache) -> Trajectory:
    trajectory = cache.trajectory(order.key)
    if trajectory is None:
        cache.store_trajectory(order.key, trajectory := make_trajectory(order))
    return trajectory


class Network:
    def __init__(self, inputs: Array, outputs: Array, steps: int) -> None:
        self._in, self._out = ((a.mean(axis=0), a.std(axis=0) + 1e-3) for a in (inputs, outputs))
        x = torch.tensor((inputs - self._in[0]) / self._in[1], dtype=torch.float32)
        y = torch.tensor((outputs - self._out[0]) / self._out[1], dtype=torch.float32)
        hidden = [m for size in (x.shape[1], 256, 256) for m in (torch.nn.Linear(size, 256), torch.nn.SiLU())]
        self._layers = torch.nn.Sequential(*hidden, torch.nn.Linear(256, y.shape[1]))
        optimiser = torch.optim.AdamW(self._layers.parameters(), fused=True)
        rate = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=steps)
        for _ in range(steps):
            batch = torch.randint(len(x), (256,))
            optimiser.zero_grad()
            torch.nn.functional.l1_loss(self._layers(x[batch]), y[batch]).backward()
            optimiser.step()
            rate.step()

    @torch.no_grad()
    def __call__(self, inputs: Array) -> Array:
        scaled = self._layers(torch.tensor((inputs - self._in[0]) / self._in[1], dtype=torch.float32))
        return (scaled.numpy() * self._out[1] + self._out[0]).reshape(HORIZON, -1)


class Policy:
    """Runs the first `stride` predicted actions, then looks again. It stops at success."""

    def __init__(self, network: Network, scene: Scene, goal: Goal, stride: int) -> None:
        self._network, self._scene, self.goal, self._stride = network, scene, goal, stride
        self.judge = Judge(panda(), scene, goal, FPS, moved={goal[0].block})
        self._queue: list[Array] = []

    def act(self, state: State) -> Array | None:
        self.judge.watch(state)
        if self.judge.objection is None:
            return None
        if not self._queue:
            actions = self._network(features(self._scene, self.goal, state))[: self._stride]
            actions[:, :7] += state.joints[:7]
            actions[:, 7] = actions[:, 7].clip(0, 1)
            self._queue = list(actions)
        return self._queue.pop(0)


def evaluate(network: Network, unseen: list[Order], stride: int) -> dict[str, list[bool]]:
    problems = (order.problem(0) for order in unseen)
    jobs = (Job(p.scene, Policy(network, p.scene, p.goal, stride), TIME_LIMIT * FPS) for p in problems)
    outcomes: dict[str, list[bool]] = {"all": [], "Beside": [], "InArea": []}
    for rollout in run(make_backend("mujoco", panda(), FPS), lambda: next(jobs, None)):
        for kind in ("all", type(rollout.job.controller.goal[0]).__name__):
            outcomes[kind].append(rollout.failure is None)
    return outcomes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--demonstrations", type=int, default=1000)
    parser.add_argument("--steps", type=int, default=20000)
    parser.add_argument("--problems", type=int, default=200)
    arguments = parser.parse_args()
    torch.manual_seed(0)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    recipe = parse_recipe(
        f"{{episodes: {arguments.demonstrations}, fps: {FPS}, skills: {{move: 1}}}}", "move"
    )
    demonstrations = [demonstration(order, Cache()) for order in orders(recipe)]
    many = recipe.model_copy(update={"episodes": arguments.problems})
    unseen = [replace(order, split="eval") for order in orders(many)]
    random, best = np.random.default_rng(0), 0.0
    for jitter, copies in ((JITTER, JITTERED_COPIES), (0.0, 1)):
        inputs, outputs = zip(
            *(examples(each, jitter, random) for each in demonstrations * copies), strict=True
        )
        network = Network(np.concatenate(inputs), np.concatenate(outputs), arguments.steps)
        for stride in (1, 4):
            outcomes = evaluate(network, unseen, stride)
            best = max(best, np.mean(outcomes["all"]))
            shares = (f"{kind} {sum(of)}/{len(of)} = {np.mean(of):.0%}" for kind, of in outcomes.items())
            print(f"jitter {jitter}, {stride} action(s) a prediction: {', '.join(shares)}", flush=True)
    return int(best < NEEDED)


if __name__ == "__main__":
    raise SystemExit(main())
