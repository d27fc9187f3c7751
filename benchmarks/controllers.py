"""Scripted and learned controllers on the same problems, with the guide alone to show what training added."""

import argparse
import math
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np

from blockfactory.build.spec import specs
from blockfactory.planner.demonstrator import Demonstrator, first_plan
from blockfactory.planner.kinematics import ee_poses
from blockfactory.planner.network import NetworkBatch
from blockfactory.planner.predicates import aimed
from blockfactory.planner.robot import panda
from blockfactory.recipe.load import parse_recipe
from blockfactory.runtime.processes import SPAWN, available_cores
from blockfactory.sim.backend import make_backend
from blockfactory.sim.limits import force_excess
from blockfactory.sim.measures import forces_of, jerks_of
from blockfactory.sim.runner import RolloutJob, run
from blockfactory.skills.goals.success import Judge
from blockfactory.skills.learned.registry import learned_primitives, primitives_with
from blockfactory.skills.learned.weights import read_weights

# A label, and what it changes. The ends are what a recipe allows the skill.
CONDITIONS = {
    "default": "",
    "least friction": "domain: {friction: LEAST}",
    "most friction": "domain: {friction: MOST}",
    "size 2 cm": "domain: {block_size: 0.02}",
    "size 12 cm": "domain: {block_size: 0.12, distractors: 0, mass: 1}",
    "cuboids": "domain: {block_aspect: [0.5, 2.5]}",
    "mass 1 kg": "domain: {mass: 1}",
    "5 fps": "fps: 5",
    "10 fps": "fps: 10",
    "60 fps": "fps: 60",
}
FRICTIONS = {"flip": (0.35, 2), "push": (0.1, 1)}
CONTROLLERS = ("scripted", "guide", "learned")


class Watched(Demonstrator):
    """Notes the frames of each contact, and ends at the first step that fails."""

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.approaches = []

    def act(self, state):
        action = super().act(state)
        if self.step and len(self.approaches) == len(self.executed):
            self.approaches.append(math.ceil(self.step.motion.duration * self.fps))
        return action if all(step.worked for step in self.executed) else None


@cache
def backend_of(name, fps, worlds, device):
    return make_backend(name, panda(), fps, worlds, 5, device)


def measure(skill, condition, controller, problems, options):
    """Whether each problem was solved at the first try; and each contact's duration, peak force and jerk."""
    least, most = map(str, FRICTIONS[skill])
    changes = CONDITIONS[condition].replace("LEAST", least).replace("MOST", most)
    recipe = parse_recipe(f"skills: {skill}\nepisodes: {2 * problems}\n{changes}", condition)
    kind = learned_primitives()[skill]
    weights = read_weights(options.weights.read_bytes()) if options.weights else kind.shipped()
    chosen = {"scripted": [], "guide": [kind()], "learned": [kind(weights)]}[controller]
    primitives, batch, goals = primitives_with(chosen), NetworkBatch(), {}

    def jobs():
        for problem in (spec.problem(0) for spec in specs(recipe)):
            # A controller is held to the planner's aim, and not to all that the sentence allows.
            scene, goal = problem.scene, aimed(problem.goal, problem.scene)
            if not isinstance(plan := first_plan(scene, goal, primitives), str):
                watched = Watched(scene, goal, primitives, recipe.fps, plan, batch=batch)
                goals[watched] = goal
                yield RolloutJob(scene, watched, 60 * recipe.fps)

    waiting, solved, contacts = islice(jobs(), problems), [], []
    backend = backend_of(options.backend, recipe.fps, options.envs, options.device)
    for rollout in run(backend, lambda: next(waiting, None)):
        watched = rollout.job.controller
        moved = {step.block for step in watched.executed}
        judge = Judge(rollout.job.scene, goals[watched], recipe.fps, moved)
        judge.score(rollout.states)
        is_gentle = force_excess(panda(), np.array(rollout.peak_loads)) is None
        solved.append(is_gentle and judge.objection is None and all(step.worked for step in watched.executed))
        hands = ee_poses(panda(), np.array([state.joints for state in rollout.states]))[:, :3]
        for step, approach in zip(watched.executed, watched.approaches, strict=False):
            if step.primitive == skill and step.worked:
                frames = slice(step.start_frame + approach, step.end_frame + 1)
                jerk = math.sqrt(np.mean(jerks_of(hands[frames], recipe.fps) ** 2))
                seconds = (frames.stop - frames.start - 1) / recipe.fps
                contacts.append((seconds, forces_of(rollout.touches[frames]).max(), jerk))
    return solved, contacts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--skills", nargs="+", default=["flip", "push"], choices=FRICTIONS)
    parser.add_argument("--conditions", nargs="+", choices=CONDITIONS, help="for Isaac Lab, default alone")
    parser.add_argument("--controllers", nargs="+", default=CONTROLLERS, choices=CONTROLLERS)
    parser.add_argument("--problems", type=int, default=500, help="by default; other conditions get a fifth")
    parser.add_argument("--weights", type=Path, help="a file in place of the shipped weights, for one skill")
    parser.add_argument("--backend", default="mujoco", choices=["mujoco", "isaaclab"])
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--envs", type=int, default=32)
    options = parser.parse_args()
    cases = [
        (skill, condition, controller, options.problems // (1 if condition == "default" else 5))
        for skill in options.skills
        for condition in options.conditions or (CONDITIONS if options.backend == "mujoco" else ["default"])
        for controller in options.controllers
        if condition == "default" or controller != "guide"
    ]
    print("| skill | condition | controller | problems | solved | seconds | peak force, N | jerk, m/s³ |")
    print("| --- " * 8 + "|")
    # Isaac Lab keeps one simulation, at one frame rate, in a process.
    fresh = 1 if options.backend == "isaaclab" else None
    with ProcessPoolExecutor(available_cores(), SPAWN, max_tasks_per_child=fresh) as pool:
        for case, future in [(case, pool.submit(measure, *case, options)) for case in cases]:
            solved, contacts = future.result()
            medians = [f"{value:.2f}" for value in np.median(contacts, axis=0)] if contacts else [""] * 3
            row = [*case[:3], str(len(solved)), f"{np.mean(solved):.1%}", *medians]
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
