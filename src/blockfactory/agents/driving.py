"""Carries out tool calls on the playground's table."""

from blockfactory.agents.senses import Senses
from blockfactory.agents.tools import Arguments, LookTool, PointedPrimitive, Reply, SolveGoal
from blockfactory.planner.geometry import Array
from blockfactory.planner.world import World
from blockfactory.playground.names import Refusal
from blockfactory.playground.parser import NotUnderstood, Request
from blockfactory.playground.pictures import CAMERAS, live_shot, picture_of
from blockfactory.playground.planning import AlreadySo, plan_goal, plan_move
from blockfactory.playground.table import Table
from blockfactory.render.renderer import Shot


class Driver(Senses):
    """Runs a model's tool calls on a live table. With `vision_only`, replies give away no true state."""

    cameras = CAMERAS

    def __init__(self, table: Table, vision_only: bool) -> None:
        self._table, self._vision_only = table, vision_only

    def world(self) -> World:
        return self._table.world()

    def shot(self, camera: str) -> Shot:
        return live_shot(camera, self._table.layout.scene, self._table.state, self._table.layout.look)

    def picture(self, camera: str) -> Array:
        return picture_of(self.shot(camera))

    def carry_out(self, asked: Arguments) -> Reply:
        """Runs one call to its end. A refusal comes back as a reply that is marked as an error."""
        try:
            match asked:
                case LookTool():
                    return self.look(asked)
                case PointedPrimitive():
                    return self._run(asked)
                case SolveGoal():
                    return self._solve(asked.goal)
            return self.describe()
        except Refusal as refusal:
            return Reply(str(refusal), is_error=True)

    def _run(self, asked: PointedPrimitive) -> Reply:
        table, move = self._table, self.move(asked)
        steps = plan_move(self.world(), move, table.primitives, None if self._vision_only else self.names())
        failure = table.run(table.operator.doing(steps))
        if not self._vision_only:
            return Reply(
                f"Failed: {failure}." if failure else f"Done: {move.sentence}", is_error=bool(failure)
            )
        # Whether it worked is for the model to see. The fingers do feel a block.
        return Reply(f"The arm has stopped, and {self.hand()}.")

    def _solve(self, sentence: str) -> Reply:
        done: list[str] = []
        try:
            while sentence:
                request = self._understand(sentence)
                self._reach(request)
                sentence = request.then
                done.append(request.understood)
        except Refusal as refusal:
            raise Refusal(f"{refusal} This much was done: {' '.join(done)}" if done else refusal) from None
        return Reply(f"Done: the goal is met. It was understood as: {' '.join(done)}")

    def _understand(self, sentence: str) -> Request:
        try:
            return self._table.understand(sentence)
        except NotUnderstood as refusal:
            known = "; ".join(self._table.examples())
            raise Refusal(f"{refusal} The planner knows sentences such as these: {known}.") from None

    def _reach(self, request: Request) -> None:
        try:
            goal, plan = plan_goal(self.world(), request.meaning.goals, self._table.primitives)
        except Refusal as refusal:
            if isinstance(refusal, AlreadySo) and request.then:
                return
            raise Refusal(f"{refusal} It was understood as: {request.understood}") from None
        if failure := self._table.solve(request, goal, plan):
            raise Refusal(f"The planner gave up: {failure}.")
