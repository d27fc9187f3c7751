"""What a valid recipe must also meet to be built. Each fault is placed where its key was typed."""

from blockfactory.errors import InputError
from blockfactory.recipe.axes import Axis, every_axis
from blockfactory.recipe.cameras.framing import Viewpoint
from blockfactory.recipe.mixture import Cell
from blockfactory.recipe.model import Recipe
from blockfactory.recipe.yaml.layers import AXIS_PRESETS
from blockfactory.recipe.yaml.node import Keys, Node
from blockfactory.skills.axes.ranges import Fault, shown
from blockfactory.skills.skill import NoProblem

_RIGID_ONLY = {
    "backend": "Newton has cables only in its VBD solver, and not in the MuJoCo solver that drives the arm",
    "renderer": "our scenes there hold rigid meshes alone, and tubing bends in every frame",
}


def check_takes_effect(root: Node, typed_here: list[str]) -> None:
    """Refuses a change to an axis of `domain` that every inherited region overrides."""
    regions = root.find(["regions"])
    names = list(regions.value) if regions and isinstance(regions.value, dict) else []

    def is_overridden(axis: Axis, typed: Node) -> bool:
        later = typed_here[typed_here.index(typed.place.source) :]
        own = [root.find(["regions", name, *axis]) for name in names]
        return bool(own) and all(node and node.value and node.place.source not in later for node in own)

    found = ((axis, root.find(["domain", *axis])) for axis in every_axis())
    changes = {axis: node for axis, node in found if node and node.value and node.place.source in typed_here}
    idle = [axis for axis, typed in changes.items() if is_overridden(axis, typed)]
    # A preset sets every key of its axis, and has an effect if one of them does.
    effective = {axis[0] for axis in changes if axis not in idle} & AXIS_PRESETS.keys()
    idle = [axis for axis in idle if axis[0] not in effective]
    if idle:
        fix = f"change it in those ({', '.join(names)}), or drop them with `regions: null`"
        cause = f"has no effect, since every region sets its own; {fix}"
        raise changes[idle[0]].place.error(["domain", *idle[0]], cause)


def check_renders_differ(recipe: Recipe, root: Node) -> None:
    """Refuses several renders per episode if no domain randomization would tell them apart."""
    if recipe.renders_per_episode > 1 and not any(cell.domain.look.varies for cell in recipe.cells()):
        cause = "every render would be the same; let the appearance vary, as with `domain: {look: varied}`"
        raise root.error(["renders_per_episode"], cause)


def check_engines(recipe: Recipe, root: Node) -> None:
    """Refuses flexible objects in Isaac Lab."""
    if (key := next((key for key in _RIGID_ONLY if getattr(recipe, key) == "isaaclab"), None)) is None:
        return
    for cell in (*recipe.cells(), *(cell for name in recipe.holdout for cell in recipe.holdout_cells(name))):
        if any(form.shape.link for form in cell.skill.equipment(cell.domain)):
            fix = f"leave {key} at its default, or drop the entry {cell.entry!r}"
            raise root.error([key], f"`{cell.skill.name}` cannot run in Isaac Lab: {_RIGID_ONLY[key]}; {fix}")


def check_weights(recipe: Recipe, root: Node) -> None:
    """Refuses a `controller` that names an unknown primitive, or learned weights that do not exist."""
    from blockfactory.recipe.primitives import check_controllers  # it imports numba

    mixtures = {("skills",): recipe.skills} | {
        ("holdout", name, "skills"): holdout.skills or {} for name, holdout in recipe.holdout.items()
    }
    owners = {(*keys, name): entry.controller for keys in mixtures for name, entry in mixtures[keys].items()}
    for keys, controllers in ({(): recipe.controller} | owners).items():
        try:
            check_controllers(controllers, recipe.embodiment)
        except Fault as fault:
            raise root.error([*keys, "controller", *fault.path], str(fault)) from None


def check_corrections(recipe: Recipe, root: Node) -> None:
    """Refuses failure states that are damaged, or come from another skill, robot or set of objects."""
    cells = [cell for cell in recipe.training_cells() if cell.corrections]
    for cell in cells:
        try:
            if misfit := _misfit(cell, recipe):
                fix = f"run `blockfactory recover` again, or drop the entry with `skills.{cell.entry}: null`"
                raise InputError(f"{misfit}; {fix}")
        except InputError as error:
            raise root.error(["skills", cell.entry, "corrections"], str(error)) from None


def _misfit(cell: Cell, recipe: Recipe) -> str | None:
    from blockfactory.recipe.failure_states import checked_needs, states_named  # it imports numba

    assert cell.corrections
    if (states := states_named(cell.corrections)).skill != cell.skill.name:
        return f"its states are problems of {shown(states.skill)}, and not of {cell.skill.name}"
    if cell.region not in states.counts:
        return f"it has no state in the region {cell.region!r}"
    needs = checked_needs(cell.corrections, cell.region)
    if others := needs.robots - {recipe.robot.name}:
        return f"its states are of the robot {min(others)}, and the recipe has {recipe.robot.name}"
    brought = (form.shape.name for form in cell.skill.equipment(cell.domain))
    if others := needs.shapes - {*cell.domain.shapes, *cell.skill.own_shapes, *brought}:
        return f"its states have the object {min(others)}, which the region {cell.region!r} lacks"
    if needs.blocks > (most := cell.skill.most_blocks + cell.domain.distractors[1]):
        return f"its states have up to {needs.blocks} objects, and the entry with its distractors {most}"
    return None


def check_cells(recipe: Recipe, root: Node, is_built: bool = False) -> None:
    """Refuses a recipe with a cell, in any split, that is infeasible or that the cameras cannot show.

    With `is_built`, the checks of cameras and of pushing are skipped, so that a dataset always opens.
    """
    # It imports numba, which `parse_recipe` and a recipe with a typo should not wait for.
    from blockfactory.recipe.cameras.visibility import check_visible
    from blockfactory.skills.feasibility import SkillKey, check_disturbable, check_feasible
    from blockfactory.skills.primitives.push_force import check_pushable

    checked, viewpoint = set(), Viewpoint(recipe)
    for holdout in (None, *recipe.holdout):
        for cell in recipe.holdout_cells(holdout) if holdout else recipe.training_cells():
            if (problem := (SkillKey.of(cell.skill), cell.domain)) in checked:
                continue
            checked.add(problem)
            try:
                if not is_built:
                    check_visible(cell, viewpoint)
            except Fault as fault:
                held = f", holdout {holdout!r}" if holdout else ""
                cause = f"{fault} (entry {cell.entry!r}, region {cell.region!r}{held})"
                raise root.error(["cameras"], cause) from None
            try:
                check_feasible(cell.skill, viewpoint.domain(cell))
                if recipe.disturbances.chance and not is_built:
                    _check_slides(cell, root)
                if not is_built:
                    check_pushable(cell.skill, viewpoint.domain(cell))
                if recipe.disturbances.chance:
                    check_disturbable(cell.domain)
            except NoProblem as error:
                cause = f"{error} (entry {cell.entry!r}, region {cell.region!r})"
                raise root.error(_keys_that_set(error.axis, cell, holdout, root), cause) from None


def _check_slides(cell: Cell, root: Node) -> None:
    if any(form.shape.slots for form in cell.skill.equipment(cell.domain)):
        cause = (
            f"cannot act on the entry {cell.entry!r}, since a pushed vial topples or rolls away; build that"
            " entry from a recipe without them. `eval --stress rare` nudges the rack instead"
        )
        raise root.error(["disturbances"], cause)


def _keys_that_set(axis: str, cell: Cell, holdout: str | None, root: Node) -> Keys:
    """Where a cell's axis or parameter was typed. For a default, its entry or holdout."""
    owners: list[Keys] = [("skills", cell.entry), ("regions", cell.region), ("domain",)]
    if holdout:
        # The training cells passed, so the fault comes with the holdout.
        owners = [("holdout", holdout), ("holdout", holdout, "skills", cell.entry)]
    for owner in owners:
        keys = (*owner, *axis.split("."))
        if (node := root.find(keys)) and node.value:
            return keys
    return owners[0]
