"""Why a skill cannot run in a region. Loading a recipe stops at the first such cell; controls need all."""

from dataclasses import dataclass
from functools import lru_cache

from blockfactory.recipe.cameras.framing import Viewpoint
from blockfactory.recipe.cameras.visibility import check_visible
from blockfactory.recipe.mixture import Cell
from blockfactory.skills.axes.domain import Domain
from blockfactory.skills.axes.ranges import Fault
from blockfactory.skills.feasibility import SkillKey, check_feasible
from blockfactory.skills.primitives.push_force import check_pushable
from blockfactory.skills.skill import NoProblem

CAMERAS = "cameras"


@dataclass(frozen=True)
class Misfit:
    """`axis` is the key at fault: one of a domain or a skill, or `CAMERAS`."""

    axis: str
    cause: str

    @property
    def briefly(self) -> str:
        """Without the advice that follows it."""
        return self.cause.partition("; ")[0].partition(". ")[0]


def misfit(cell: Cell, viewpoint: Viewpoint) -> Misfit | None:
    """None if the cameras show the cell, and its skill finds problems."""
    try:
        check_visible(cell, viewpoint)
    except Fault as fault:
        return Misfit(CAMERAS, str(fault))
    return _infeasible(SkillKey.of(cell.skill), viewpoint.domain(cell))


@lru_cache(maxsize=1024)
def _infeasible(key: SkillKey, domain: Domain) -> Misfit | None:
    try:
        check_feasible(key.skill, domain)
        check_pushable(key.skill, domain)
    except NoProblem as error:
        return Misfit(error.axis, str(error))
    return None
