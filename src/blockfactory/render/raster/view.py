"""Points a camera, and draws the links that it sees at the detail that it needs."""

from blockfactory.planner.compiled import kernel
from blockfactory.planner.geometry import Array
from blockfactory.render.geometry.meshes import Meshes
from blockfactory.render.raster.records import Record
from blockfactory.render.raster.room import enclose
from blockfactory.render.raster.simd import HOT, INLINE, LANES
from blockfactory.render.raster.triangles import draw_link
from blockfactory.render.raster.vectors import TILE, Triple, dot, transform

_NEAREST = 0.05  # no camera is taken to be closer to a link than this, when choosing its detail


@kernel(**HOT)
def aim(views: Array, carrier: Array, mount: Array, focal: float, width: int, height: int) -> None:
    """Fills the VIEW record of a camera that is mounted on a frame at the pose `carrier`."""
    view = views[0]
    view.focal, view.columns, view.rows = focal, -(-width // TILE), -(-height // TILE)
    view.stride = -(-view.columns // LANES) * LANES
    for k in range(3):
        right, down, ahead = (
            dot(carrier[k], mount[:, 0]),
            dot(carrier[k], mount[:, 1]),
            dot(carrier[k], mount[:, 2]),
        )
        view.eye[k] = dot(carrier[k], mount[:, 3]) + carrier[k, 3]
        view.rays[k, 0], view.rays[k, 1] = right / focal, down / focal
        view.rays[k, 2] = ahead - (right * width + down * height) / (2 * focal)
        view.projection[0, k] = focal * right + width / 2 * ahead
        view.projection[1, k] = focal * down + height / 2 * ahead
        view.projection[2, k] = ahead
    enclose(view)
    for row in range(3):
        view.projection[row, 3] = -dot(view.projection[row], view.eye)


@kernel(**INLINE)
def _in_view(view: Record, pose: Array, seen: Triple, half: Array) -> bool:
    """Whether a box with its centre seen there reaches inside each of the picture's four sides."""
    for axis, size in ((0, view.columns * TILE), (1, view.rows * TILE)):
        first, last = seen[axis], size * seen[2] - seen[axis]
        for k in range(3):
            along, ahead = dot(view.projection[axis], pose[:3, k]), dot(view.projection[2], pose[:3, k])
            first, last = first + half[k] * abs(along), last + half[k] * abs(size * ahead - along)
        if min(first, last) < 0:
            return False
    return True


@kernel(**HOT)
def draw_robot(
    meshes: Meshes,
    poses: Array,
    error: float,
    views: Array,
    lights: Array,
    offsets: Array,
    marks: Array,
    slots: Array,
    queue: Array,
    setup: Array,
    scratch: Array,
    first_link: int,
    fresh: int,
    used: int,
) -> int:
    """Each link gets the coarsest level that is within `error` pixels of its full mesh.

    Returns how many slots of samples are in use, given how many were before.
    """
    groups, spans, bounds, tolerances, balls = meshes
    view = views[0]
    for link in range(first_link, len(poses)):
        seen, half = transform(view.projection, transform(poses[link], bounds[link, 0])), bounds[link, 1]
        if _in_view(view, poses[link], seen, half):
            depth = max(seen[2] - max(half[0], half[1], half[2]) / 2, _NEAREST)
            level = len(tolerances) - 1
            while tolerances[level] * view.focal > error * depth:
                level -= 1
            first, end = spans[link, level, 0], spans[link, level, 1]
            target = views, lights, offsets, marks, slots, queue, setup, scratch
            used = draw_link(groups, balls, first, end, poses[link], *target, fresh, used)
    return used
