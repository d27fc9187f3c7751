"""Fewer triangles for a surface, by collapsing edges for as long as it stays near the original.

Quadrics (Garland and Heckbert) order the collapses and place the merged vertex. Each original vertex and
triangle centre is a witness: it belongs to a triangle, and vetoes a collapse that would leave it too far.
The `fast-simplification` library has no such bound, and grows spikes of 1 to 2 cm on the Panda's covers.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from blockfactory.planner.compiled import kernel
from blockfactory.planner.geometry import Array
from blockfactory.planner.shapes.surface import area_vectors, unique_rows
from blockfactory.render.geometry.surfaces import nearest_in, unique_numbers, unit
from blockfactory.render.raster.simd import HOT, LANES
from blockfactory.render.raster.vectors import cross, dot, minus

_BORDER_WEIGHT = 4.0
_MOST_TURN = 0.3  # the least cosine between a triangle's normals before and after a collapse
_MOST_FAN = 4 * LANES


def simplify(parts: Sequence[Array], tolerances: Sequence[float]) -> Iterator[list[Array]]:
    """For each tolerance in rising order, in metres: the [triangles, 3, 3] corners of each part."""
    part_of = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    corners = np.concatenate(parts)
    labelled = np.column_stack([np.repeat(part_of, 3), corners.reshape(-1, 3)])
    first, indices = unique_rows(labelled)
    vertices, faces = corners.reshape(-1, 3)[first].astype(float), indices.reshape(-1, 3)
    quadrics = _quadrics(vertices, faces)
    witnesses = np.concatenate([vertices, corners.mean(axis=1)])
    owners = np.concatenate([first // 3, np.arange(len(faces))])
    for tolerance in tolerances:
        # Collapses that change little go first.
        for limit in (0.6 * tolerance, tolerance):
            before = math.inf
            while len(faces) < 0.97 * before:
                before = len(faces)
                edges, targets = _candidates(vertices, faces, quadrics, limit)
                fans, held = _lists(faces.reshape(-1), len(vertices)), _lists(owners, len(faces))
                locked, chosen = np.zeros(len(vertices), bool), np.empty(len(witnesses), np.int64)
                fan = np.empty(_MOST_FAN, np.int64), np.empty((_MOST_FAN // LANES, 12, LANES), np.float32)
                mesh = vertices, faces, quadrics, witnesses, owners
                _collapse(mesh, edges, targets, fans, held, limit, locked, chosen, fan)
                kept = (faces != np.roll(faces, 1, axis=1)).all(axis=1)
                faces, part_of, owners = faces[kept], part_of[kept], (np.cumsum(kept) - 1)[owners]
        yield [vertices[faces[part_of == part]] for part in range(len(parts))]


def _lists(keys: Array, count: int) -> tuple[Array, Array]:
    """Places in `keys` sorted by key, and where each key's places start among them."""
    order = np.sort(keys * len(keys) + np.arange(len(keys))) % len(keys)  # much faster than a stable sort
    return order, np.cumsum(np.bincount(keys + 1, minlength=count + 1))


def _edge_keys(faces: Array, vertices: int) -> Array:
    following = np.roll(faces, -1, axis=1)
    return (np.minimum(faces, following) * vertices + np.maximum(faces, following)).reshape(-1)


def _quadrics(vertices: Array, faces: Array) -> Array:
    """[vertices, 4, 4] sums of squared distances to the planes around each, and across its borders."""
    normals = np.repeat(area_vectors(vertices[faces]), 3, axis=0)
    starts, ends = faces.reshape(-1), np.roll(faces, -1, axis=1).reshape(-1)
    _, edge, uses = np.unique(_edge_keys(faces, len(vertices)), return_inverse=True, return_counts=True)
    along = vertices[ends] - vertices[starts]
    areas, borders = np.sqrt((normals**2).sum(axis=1)), _BORDER_WEIGHT * (along**2).sum(axis=1)
    outward = np.cross(along, normals)
    result = np.zeros((len(vertices), 4, 4))
    rim = uses[edge] == 1
    for at, direction, weight in (
        (starts, unit(normals), areas),
        (starts[rim], unit(outward[rim]), borders[rim]),
        (ends[rim], unit(outward[rim]), borders[rim]),
    ):
        plane = np.column_stack([direction, -(direction * vertices[at]).sum(axis=1)])
        np.add.at(result, at, plane[:, :, None] * plane[:, None] * weight[:, None, None])
    return result


def _candidates(vertices: Array, faces: Array, quadrics: Array, limit: float) -> tuple[Array, Array]:
    """Edges, cheapest first, and where each would collapse to."""
    edges = np.column_stack(np.divmod(unique_numbers(_edge_keys(faces, len(vertices))), len(vertices)))
    quadric = quadrics[edges[:, 0]] + quadrics[edges[:, 1]]
    quadric /= np.trace(quadric[:, :3, :3], axis1=1, axis2=2)[:, None, None]
    # A slight pull toward the edge's middle settles the directions that the planes leave free.
    pull = 2e-3
    matrix = quadric[:, :3, :3] + pull * np.eye(3)
    wanted = pull * (vertices[edges[:, 0]] + vertices[edges[:, 1]]) / 2 - quadric[:, :3, 3]
    cofactors = np.cross(matrix[:, [1, 2, 0]], matrix[:, [2, 0, 1]])
    targets = (
        np.einsum("nij,nj->ni", cofactors, wanted) / (cofactors[:, 0] * matrix[:, 0]).sum(axis=1)[:, None]
    )
    points = np.column_stack([targets, np.ones(len(targets))])
    costs = np.einsum("ni,nij,nj->n", points, quadric, points)
    cheap = np.flatnonzero(costs <= limit**2 / 2)
    order = cheap[np.argsort(costs[cheap], kind="stable")]
    return edges[order], targets[order]


@kernel(**HOT)
def _collapse(
    mesh: tuple[Array, ...],
    edges: Array,
    targets: Array,
    fans: tuple[Array, Array],
    held: tuple[Array, Array],
    limit: float,
    locked: Array,
    chosen: Array,
    fan: tuple[Array, Array],
) -> None:
    """One pass. A collapse locks its neighbours, since the lists no longer describe their triangles."""
    vertices, faces, quadrics, witnesses, owners = mesh
    for number in range(len(edges)):
        a, b, target = edges[number, 0], edges[number, 1], targets[number]
        if locked[a] or locked[b]:
            continue
        count = _new_fan(vertices, faces, fans, a, b, target, fan)
        allowed = count > 0
        groups = fan[1][: (count + LANES - 1) // LANES]
        for vertex in (a, b):
            for corner in fans[0][fans[1][vertex] : fans[1][vertex + 1]]:
                for witness in held[0][held[1][corner // 3] : held[1][corner // 3 + 1]]:
                    if allowed:
                        nearest, squared = nearest_in(groups, witnesses[witness], target, 0.0)
                        allowed, chosen[witness] = squared <= limit**2, fan[0][min(nearest, count - 1)]
        if not allowed:
            continue
        for vertex in (a, b):
            for corner in fans[0][fans[1][vertex] : fans[1][vertex + 1]]:
                for witness in held[0][held[1][corner // 3] : held[1][corner // 3 + 1]]:
                    owners[witness] = chosen[witness]
                for k in range(3):
                    locked[faces[corner // 3, k]] = True
                faces[corner // 3, corner % 3] = a
        for k in range(16):
            quadrics[a, k // 4, k % 4] += quadrics[b, k // 4, k % 4]
        for k in range(3):
            vertices[a, k] = target[k]


@kernel(**HOT)
def _new_fan(
    vertices: Array,
    faces: Array,
    fans: tuple[Array, Array],
    a: int,
    b: int,
    target: Array,
    fan: tuple[Array, Array],
) -> int:
    """Lists the triangles that would surround the merged vertex. Returns how many, or 0 if one would fold."""
    count = 0
    for vertex in (a, b):
        for corner in fans[0][fans[1][vertex] : fans[1][vertex + 1]]:
            second, third = faces[corner // 3, (corner + 1) % 3], faces[corner // 3, (corner + 2) % 3]
            if a + b - vertex in (second, third):
                continue
            p, q = vertices[second], vertices[third]
            old, new = cross(minus(q, p), minus(vertices[vertex], p)), cross(minus(q, p), minus(target, p))
            length = math.sqrt(dot(new, new))
            if count == _MOST_FAN or dot(old, new) <= _MOST_TURN * length * math.sqrt(dot(old, old)):
                return 0
            fan[0][count], group = corner // 3, fan[1][count // LANES]
            # The group's later lanes hold copies until triangles replace them.
            for lane in range(count % LANES, LANES):
                for k in range(3):
                    group[k, lane], group[3 + k, lane], group[6 + k, lane] = target[k], p[k], q[k]
                    group[9 + k, lane] = new[k] / length
            count += 1
    return count
