"""Judges an episode from simulator state alone."""

from collections import deque
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice, pairwise, permutations, product
from typing import Any, NamedTuple

import numpy as np

from blockfactory.planner.arrangement import Arrangement, same_pose
from blockfactory.planner.geometry import Array
from blockfactory.planner.predicates import Goal, Spells
from blockfactory.planner.predicates.base import held_at_end
from blockfactory.planner.rest import is_at_rest, rest_frames
from blockfactory.planner.scene import Scene, State
from blockfactory.planner.subgoals import settled
from blockfactory.planner.world import Observation, World

_MOST_SWAPS = 120


class Judge:
    """Watches the states of one episode, starting with the one before the first action."""

    def __init__(self, scene: Scene, goal: Goal, fps: int, moved: Collection[int]) -> None:
        """`moved` holds the blocks that may leave their places; all others are bystanders."""
        self._scene, self._goal, self._moved = scene, goal, scene.with_links(moved)
        self._held = held_at_end(goal)
        self._recent: deque[Observation] = deque(maxlen=rest_frames(fps))
        self._never_held = {predicate.block for predicate in goal if not predicate.allows_grasp}
        self._was_grasped = False
        self._swaps = _swaps(goal)
        start = Arrangement.at_start(scene)
        self._settled = settled(goal, start)
        self._to_settle = set(start.blocks) - self._settled

    def watch(self, state: State) -> None:
        """Takes in the next state, which `progress` and `objection` then describe."""
        before = self._recent[-1].arrangement.poses if self._recent else None
        self._recent.append(now := Observation(self._scene, state))
        if self._never_held and now.holds_any(self._never_held):
            self._was_grasped = True
        if now.arrangement.poses == before:  # as they are while every block sleeps
            return
        self._settled = settled(self._goal, now.arrangement)
        if len(self._settled) < len(now.arrangement.blocks) and self._is_met_swapped(now.arrangement):
            self._settled = set(now.arrangement.blocks)

    def _is_met_swapped(self, now: Arrangement) -> bool:
        """Whether the goal holds if blocks with the same letter, like the two Gs of EGG, change places."""
        if not self._swaps or not all(p.holds(now) for p in self._goal if isinstance(p, Spells)):
            return False
        for swap in self._swaps:
            order = [swap.get(block, block) for block in now.blocks]
            scene = replace(now.scene, blocks=tuple(now.scene.blocks[block] for block in order))
            swapped = Arrangement(scene, tuple(now.poses[block] for block in order))
            if all(predicate.holds(swapped) for predicate in self._goal):
                return True
        return False

    @property
    def world(self) -> World:
        """The latest state."""
        return self._recent[-1].world

    @property
    def in_place(self) -> Collection[int]:
        """The blocks that are as the goal wants them, held or not, and those of which it wants nothing."""
        return self._settled

    @property
    def progress(self) -> float:
        """The share of the blocks that had to be put in place that now are, and out of the hand or in it."""
        if not self._to_settle:
            return 1.0
        now, done = self._recent[-1], self._settled & self._to_settle
        return sum(now.holds_any([block]) == (block == self._held) for block in done) / len(self._to_settle)

    @property
    def objection(self) -> str | None:
        """Why the episode is no success at this instant; None if it is one."""
        now = self._recent[-1].arrangement
        if len(self._settled) < len(now.blocks):
            return "goal not met"
        if self._was_grasped:
            return "grasped a block that must not be"
        if any(each.held != self._held for each in reversed(self._recent)):
            return "block not released" if self._held is None else "block not held"
        bystanders = (block for block in now.blocks if block not in self._moved)
        if not all(
            same_pose(now.poses[block], self._scene.blocks[block].pose, self._scene.tolerance)
            for block in bystanders
        ):
            return "bystander disturbed"
        at_rest = len(self._recent) == self._recent.maxlen and is_at_rest(
            [each.arrangement.poses for each in self._recent], self._held
        )
        return None if at_rest else "blocks not at rest"

    def score(self, states: Sequence[State]) -> tuple[Array, Array]:
        """Watches a whole episode; returns the progress and the success after each action."""
        self.watch(states[0])
        rewards, successes = [], []
        for state in states[1:]:
            self.watch(state)
            rewards.append(self.progress)
            successes.append(self.objection is None)
        return np.array(rewards, np.float32), np.array(successes, bool)


def _swaps(goal: Goal) -> list[dict[int, int]]:
    """The ways to exchange blocks that stand for the same letter."""
    twins: dict[str, list[int]] = {}
    for predicate in goal:
        if isinstance(predicate, Spells):
            twins.setdefault(predicate.glyph, []).append(predicate.block)
    orders = islice(product(*(islice(permutations(g), _MOST_SWAPS) for g in twins.values())), 1, _MOST_SWAPS)
    return [dict(zip(chain(*twins.values()), chain(*order), strict=True)) for order in orders]


class Verdict(NamedTuple):
    """Why an episode failed, or None, with the [frames] rewards and successes after each action."""

    objection: str | None
    rewards: Array
    successes: Array


def judge_episode(
    scene: Scene,
    goals: Mapping[int, Goal],
    plan: Sequence[Mapping[str, Any]],
    disturbed: Collection[int],
    fps: int,
    states: Sequence[State],
) -> Verdict:
    """Judges a whole episode. `goals` are keyed by the frame at which each is set.

    Each must be met before the next is set, and has an equal share of the reward. Only the blocks that the
    plan moves, and the `disturbed` ones, may leave their places.
    """
    rewards, successes = [], []
    for number, (start, end) in enumerate(pairwise([*goals, len(states) - 1])):
        if number:
            scene = Observation(scene, states[start]).arrangement.as_scene()
        moved = {step["block"] for step in plan if start <= step["start_frame"] < end}
        judge = Judge(scene, goals[start], fps, moved.union(disturbed))
        progress, met = judge.score(states[start : end + 1])
        rewards.append((progress + number) / len(goals))
        successes.append(met & (number == len(goals) - 1))
        if objection := judge.objection:
            break
    return Verdict(objection, np.concatenate(rewards), np.concatenate(successes))
