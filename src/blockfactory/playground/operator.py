"""The planner as the playground drives it: told one thing after another, with its grip kept in between."""

import math
from collections.abc import Sequence
from contextlib import suppress

from blockfactory.planner.arm import Abandoned
from blockfactory.planner.clutching import setting_down
from blockfactory.planner.executor import Commands, PlanExecutor
from blockfactory.planner.exploring import Knowledge
from blockfactory.planner.kinematics import Grip
from blockfactory.planner.predicates import Goal
from blockfactory.planner.primitive import Plan

_AT_HOME, _OVER_TOWERS = 0.005, 0.1  # metres
_REST_SECONDS = 0.35


class Operator(PlanExecutor):
    """The planner for a live table. Each method gives commands for `Table.run`."""

    knowledge = Knowledge(())

    def solving(self, goal: Goal, plan: Plan, others: Sequence[Goal] = ()) -> Commands:
        """Carries out a plan for the goal.

        After a search it may meet one of the `others` instead. `knowledge.goal` says which.
        """
        self.knowledge = Knowledge(goal, others)
        return self.solve(self.knowledge, plan)

    def doing(self, steps: Plan) -> Commands:
        """Runs just these steps, with no new plan, and keeps hold of any block at the end."""
        self.failure = yield from self.perform(steps)
        if self.observe().held is None:
            yield from self.withdraw()

    def resting(self) -> Commands:
        """Holds the arm still for long enough to show that the blocks have settled."""
        yield from self.wait_for_blocks()
        yield from [self.command] * math.ceil(_REST_SECONDS * self.fps)

    def going_home(self, home: Grip) -> Commands:
        """Sets down any held block and returns to `home`, open and out of the cameras' way."""
        if self.restart().held is not None:
            yield from self.solve(Knowledge(()))
            yield from self._lowering()
        higher = home._replace(z=home.z + _OVER_TOWERS * self.scene.scale)
        if min(math.dist(self.observe().grip, place) for place in (home, higher)) < _AT_HOME:
            return
        if not (yield from self.move_to(home, higher)):
            yield from self.withdraw()
            yield from self.move_to(home, higher)
        yield from self.release()
        yield from self.resting()

    def _lowering(self) -> Commands:
        """Lets go just above a free place of what the planner found no placement for, as over a bowl."""
        if (world := self.observe()).held is not None and (motion := setting_down(world, world.held)):
            with suppress(Abandoned):
                yield from self._arm.follow(motion)
                yield from self.withdraw()
