"""Adds the goal of a playground's episode to a recipe, and makes sure that the result can be built."""

from dataclasses import dataclass
from typing import Any

from blockfactory.errors import InputError
from blockfactory.planner.shapes.registry import DEFAULT_SHAPE
from blockfactory.playground.entries import LeftOpen, Wanted
from blockfactory.playground.names import Refusal
from blockfactory.recipe.assets.kept import kept_assets
from blockfactory.recipe.cameras.framing import Viewpoint
from blockfactory.recipe.model import Recipe
from blockfactory.skills.tasks.custom import Custom
from blockfactory.studio.controls.revision import Revision
from blockfactory.studio.drafts import free_name


@dataclass(frozen=True)
class Addition:
    """An entry for a goal. Where a recipe cannot state the goal itself, `note` says why."""

    wanted: Wanted
    entry: dict[str, Any]
    note: str = ""

    @classmethod
    def of(cls, wanted: Wanted, recipe: Recipe) -> "Addition":
        """The goal itself, or else its skill. `recipe` is the scene's. Raises if neither will do."""
        try:
            entry = wanted.exact_entry()
            stated = Custom.model_validate({key: entry[key] for key in entry if key != "skill"})
            wanted.check(stated, recipe.domain.model_copy(update=_axes_for(wanted)))
        except Refusal as refusal:
            note = f"A recipe cannot state this goal: {str(refusal).removesuffix('.')}."
            if not (other := wanted.skill_entry()):
                raise InputError(note) from None
            if isinstance(refusal, LeftOpen):
                note = "The sentence does not say which block goes where."
            return cls(wanted, other, f"{note} The skill {other['skill']} draws goals of this kind.")
        return cls(wanted, entry)

    @property
    def robot(self) -> str:
        return self.wanted.request.start.scene.robot.name

    def start(self, revision: Revision, robot: str) -> None:
        """Makes a blank draft a recipe of this entry alone. `robot` is how it can name the episode's."""
        axes, examples = _axes_for(self.wanted), list(revision.recipe.skills)
        if kept_assets([robot, *axes.get("objects", ())]):
            raise InputError(
                "This scene's robot or objects come from files. Choose a recipe that names them."
            )
        name = self._put(revision)
        for example in examples:
            revision.remove("skills", example)
        revision.set(["robot"], robot)
        revision.set(["domain"], {key: list(value) for key, value in axes.items()})
        if fault := self._fault(revision, name):
            raise InputError(f"A new recipe cannot draw this goal: {fault}.")

    def add(self, revision: Revision) -> None:
        """Adds the entry, and changes nothing else. Raises if the recipe could then not be built."""
        if broken := revision.fault():
            raise InputError(f"That recipe has a fault, so mend it first: {broken}")
        if fault := self._fault(revision, self._put(revision)):
            raise InputError(f"The goal does not suit that recipe: {fault}.")
        if revision.recipe.robot.name != self.robot:
            revision.notes.append(
                f"This recipe is for another robot, the {revision.recipe.embodiment.title}."
            )

    def _put(self, revision: Revision) -> str:
        name = free_name(f"my_{self.wanted.request.meaning.skill}", revision.recipe.skills)
        revision.set(["skills", name], self.entry | {"weight": 1})
        return name

    def _fault(self, revision: Revision, name: str) -> InputError | None:
        if fault := revision.fault():
            return fault
        try:
            for cell in revision.recipe.training_cells():
                if cell.entry == name and isinstance(cell.skill, Custom):
                    self.wanted.check(cell.skill, Viewpoint(revision.recipe).domain(cell))
        except Refusal as refusal:
            return refusal
        return None


def _axes_for(wanted: Wanted) -> dict[str, tuple[Any, ...]]:
    """What a new recipe's domain needs for the goal: the scene's kinds of object, and no more of a crowd."""
    start = wanted.request.start
    loose = [block for block in start.scene.objects if not start.form(block).cavity]
    shapes = sorted({start.form(b).shape.name for b in loose if not start.form(b).shape.traits})
    spare = len(set(loose) - {block for fact in wanted.goal for block in (fact.block, *fact.references)})
    axes: dict[str, tuple[Any, ...]] = {"distractors": (0, min(spare, 2))}
    return axes if shapes in ([], [DEFAULT_SHAPE]) else axes | {"objects": tuple(shapes)}
