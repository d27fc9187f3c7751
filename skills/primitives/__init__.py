"""What the arm can do in one step of a plan."""

from blockfactory.planner.primitive import Primitive
from blockfactory.skills.primitives.pick import Pick
from blockfactory.skills.primitives.place import Place
from blockfactory.skills.primitives.rotate import Rotate

# The search tries them in this order.
PRIMITIVES: tuple[Primitive, ...] = (Pick(), Rotate(), Place())
