"""What the arm can do in one step of a plan."""

from blockfactory.planner.primitive import Primitive
from blockfactory.skills.primitives.flip import Flip
from blockfactory.skills.primitives.pick import Pick
from blockfactory.skills.primitives.place import Place
from blockfactory.skills.primitives.push import Push
from blockfactory.skills.primitives.rotate import Rotate

# The search tries them in this order.
PRIMITIVES: tuple[Primitive, ...] = (Flip(), Pick(), Rotate(), Place(), Push())
