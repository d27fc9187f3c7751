"""What lies on the playground's table at first: toy blocks, tableware, or a problem of a recipe."""

import json
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice, product

from blockfactory.build.attempts import MAX_ATTEMPTS
from blockfactory.build.spec import specs
from blockfactory.planner.executor import plan_or_reason
from blockfactory.planner.robot import DEFAULT_ROBOT, robot_named
from blockfactory.planner.scene import Block, Scene
from blockfactory.planner.world import World
from blockfactory.playground.names import Refusal
from blockfactory.recipe.load import parse_recipe
from blockfactory.recipe.model import Recipe
from blockfactory.recipe.primitives import primitives_of
from blockfactory.render.look import Look
from blockfactory.skills.axes.domain import Domain
from blockfactory.skills.axes.style import FIXED
from blockfactory.skills.goals.filling import has_room_for, in_containers
from blockfactory.skills.layout import draw_scene
from blockfactory.skills.painting import Wish
from blockfactory.skills.skill import SCENE_TRIES, NoProblem, Streams

_SPLIT = "playground/"  # no name in a recipe holds a slash, so no dataset has these scenes
_MIXTURE = 1000  # a recipe's scenes repeat after so many
_BARE = {"distractors": 0, "table_height": 0, "friction": 0.8}
# Where in the robot's range of sizes they lie: large enough to read, and small enough to share a bowl.
_TOY_SIZE, _SMALL_SIZE = 0.75, 0.1
# Metres at a `scale` of 1. The hand then has room to take out one object from beside another.
_ROOMY_BOWL = {"container_width": 0.22, "wall_height": 0.035}
# The whole alphabet, spread so that most short words find a block for each letter. The fifth is on top.
_TOYS = {
    "red": ("B", "E", "M", "star", "C", "J"),
    "blue": ("O", "U", "Y", "heart", "A", "I"),
    "green": ("G", "N", "X", "K", "T", "L"),
    "yellow": ("S", "H", "F", "P", "D", "Z"),
    "purple": ("E", "R", "W", "V", "O", "Q"),
}
# One of each shape and colour, so that either names an object.
_OBJECTS = {"cube": "red", "ball": "green", "cylinder": "yellow"}
_CONTAINERS = {"bowl": "blue", "plate": "white"}


@dataclass(frozen=True)
class Layout:
    """A starting scene for the playground, with its appearance."""

    recipe: Recipe  # for the frame rate, the controllers, and all that a saved dataset has
    scene: Scene
    look: Look
    instruction: str = ""  # of a recipe's problem


def toy_blocks(number: int, robot: str = DEFAULT_ROBOT) -> Layout:
    """Five blocks that carry the whole alphabet between them. `number` seeds their places."""
    wishes = [Wish(size=(_edge(robot, _TOY_SIZE),) * 3)] * len(_TOYS)
    try:
        scene = draw_scene(_bare(robot), Streams(f"{_SPLIT}{number}"), [1] * len(_TOYS), wishes=wishes)
    except NoProblem:
        raise _no_room("five toy blocks", robot) from None
    painted = zip(scene.blocks, _TOYS.items(), strict=True)
    blocks = tuple(replace(block, color=color, faces=faces) for block, (color, faces) in painted)
    return Layout(_recipe(robot, "play"), replace(scene, blocks=blocks), Look())


def tableware(number: int, robot: str = DEFAULT_ROBOT) -> Layout:
    """A cube, a ball and a cylinder, with a bowl that takes them all and, if there is room, a plate."""
    axes = {"objects": list(_OBJECTS), "materials": ["ceramic", "plastic"]}
    usual, scale = (
        _bare(robot, **axes, block_size=_edge(robot, _SMALL_SIZE)),
        robot_named(robot).station.scale,
    )
    roomy = usual.model_copy(update={axis: (length * scale,) * 2 for axis, length in _ROOMY_BOWL.items()})
    recipe = _recipe(robot, {"put_in": {"containers": list(_CONTAINERS)}}, objects=list(_OBJECTS))
    streams, bowl = Streams(f"{_SPLIT}{number}"), len(_OBJECTS)
    wishes = [
        Wish(shapes=(shape,), colors=(color,), among="flat tops" if shape == "cylinder" else "anything")
        for shape, color in (_OBJECTS | _CONTAINERS).items()
    ]
    for domain, count in product((roomy, usual), range(len(wishes), bowl, -1)):
        with suppress(NoProblem):
            for _ in range(SCENE_TRIES):
                scene = draw_scene(domain, streams, [1] * count, wishes=wishes[:count])
                if _is_handy(scene, bowl, recipe):
                    plates = (_smallest(each, usual) for each in scene.blocks[bowl + 1 :])
                    return Layout(recipe, replace(scene, blocks=(*scene.blocks[: bowl + 1], *plates)), Look())
    raise _no_room("a bowl and three objects", robot)


def _is_handy(scene: Scene, bowl: int, recipe: Recipe) -> bool:
    """Whether the middle of the table is free of containers, and each object has a way into the bowl."""
    world, primitives = World.at_start(scene), primitives_of(recipe.controller)
    start, margin = world.arrangement, world.arrangement.radius(0)
    gaps = (
        math.dist(start.poses[each][:2], scene.workspace.centre) - start.radius(each)
        for each in start.blocks[bowl:]
    )
    plans = (plan_or_reason(world, in_containers({each: bowl}), primitives) for each in range(bowl))
    return (
        min(gaps) > margin
        and has_room_for(start, in_containers(dict.fromkeys(range(bowl), bowl)))
        and not any(isinstance(plan, str) for plan in plans)
    )


def _smallest(container: Block, domain: Domain) -> Block:
    """The container at the domain's smallest size, since one draw gives all containers the bowl's."""
    form, (x, y, z, *turn) = domain.extreme(container.shape, 0), container.pose
    pose = (x, y, z + (form.size[2] - container.size[2]) / 2, *turn)
    mass = container.mass * form.volume / container.form.volume
    return replace(container, size=form.size, mass=mass, pose=pose)


# The scenes that need no recipe, by title. Each takes a number and a robot's name.
STARTERS: dict[str, Callable[[int, str], Layout]] = {"Toy blocks": toy_blocks, "Tableware": tableware}


def for_word(word: str, number: int, robot: str = DEFAULT_ROBOT) -> Layout:
    """A scene with blocks that can spell the word. They are smaller than the toys if the row needs that."""
    for size in (_TOY_SIZE, 0.0):
        skills = {"spell": {"words": [word], "start": "visible"}}
        with suppress(Refusal):
            layout = of_recipe(_recipe(robot, skills, **_BARE, block_size=_edge(robot, size)), number)
            return replace(layout, instruction=f"Spell {word}")
    raise _no_room(f"the word {word}", robot)


def of_recipe(recipe: Recipe, number: int) -> Layout:
    """A recipe's scene of that number. Successive numbers follow its mixture."""
    mixture = recipe.model_copy(update={"episodes": _MIXTURE})
    spec = next(islice(specs(mixture), number % _MIXTURE, None))
    spec, cause = replace(spec, split=_SPLIT + spec.split), ""
    for attempt in range(MAX_ATTEMPTS):
        try:
            problem = spec.problem(attempt)
        except NoProblem as reason:
            cause = str(reason)
            continue
        return Layout(recipe, problem.scene, spec.look(0), problem.instruction)
    raise Refusal(f"The entry {spec.entry!r} has no scene: {cause}.")


def _recipe(robot: str, skills: object, **domain: object) -> Recipe:
    return parse_recipe(json.dumps({"robot": robot, "skills": skills, "domain": domain}), "playground")


def _bare(robot: str, **axes: object) -> Domain:
    """The robot's usual workspace, with nothing in it that was not asked for."""
    return _recipe(robot, "play", **_BARE, **axes).domain.model_copy(update={"style": FIXED})


def _edge(robot: str, share: float) -> float:
    smallest, largest = robot_named(robot).station.block_size
    return round(smallest + share * (largest - smallest), 3)


def _no_room(what: str, robot: str) -> Refusal:
    return Refusal(f"The {robot_named(robot).title}'s workspace has no room for {what}.")
