"""Packs a mesh with all that is worked out from it into the one file that a dataset keeps."""

import hashlib
import io
import math
from pathlib import Path

import numpy as np

from blockfactory.errors import InputError
from blockfactory.planner.geometry import Array
from blockfactory.planner.shapes.form import Form
from blockfactory.planner.shapes.mesh import Mesh
from blockfactory.planner.shapes.shape import Sizing
from blockfactory.recipe.own_mesh.entry import MeshEntry
from blockfactory.recipe.own_mesh.files import MAX_MESH_BYTES, companions_of, mesh_content
from blockfactory.recipe.own_mesh.nouns import without_colors
from blockfactory.runtime.fingerprint import sources_in
from blockfactory.runtime.prepared import prepared

SHORTEST, LONGEST, THINNEST = 0.015, 0.3, 0.003  # metres
_UNITS = (("millimetres", 0.001), ("centimetres", 0.01), ("inches", 0.0254))
_LIBRARIES = ("coacd", "fast-simplification", "manifold3d", "numpy", "pillow", "scipy", "trimesh")
_UPRIGHT = math.cos(math.radians(20))
_MOST_RESTS = 12


def packed_mesh(path: Path, entry: MeshEntry) -> bytes:
    """The content of the mesh's asset, worked out once. An `InputError` gives the cause alone."""
    content, companions = mesh_content(path), dict[str, bytes]()
    for name, file in companions_of(path):
        companions[name] = mesh_content(
            file, MAX_MESH_BYTES - len(content) - sum(map(len, companions.values()))
        )
    hashes = [hashlib.sha256(each).hexdigest() for each in (content, *companions.values())]
    settings = hashes, path.suffix.lower(), entry.model_dump()
    sources = sources_in("recipe/own_mesh", "planner/shapes")
    arrays = prepared(
        "own-mesh", lambda: _pack(path, content, companions, entry), sources, _LIBRARIES, settings
    )
    return arrays["content"].tobytes()


def _pack(path: Path, content: bytes, companions: dict[str, bytes], entry: MeshEntry) -> dict[str, Array]:
    # These import libraries that take seconds, which a mesh that has been packed need not wait for.
    from scipy.spatial.transform import Rotation
    from trimesh.bounds import oriented_bounds_2D

    from blockfactory.recipe.own_mesh.appearance import drawn_surface
    from blockfactory.recipe.own_mesh.mending import mended
    from blockfactory.recipe.own_mesh.physics import convex_parts, stable_poses
    from blockfactory.recipe.own_mesh.reading import read_pieces

    pieces = read_pieces(content, path.suffix, companions)
    points = np.concatenate([piece.vertices[np.unique(piece.faces)] for piece in pieces])
    _check_size(np.ptp(points, axis=0), points, entry)
    middle = (points.min(axis=0) + points.max(axis=0)) / 2
    pieces = [piece._replace(vertices=(piece.vertices - middle) * entry.scale) for piece in pieces]
    surface = drawn_surface(mended(pieces))
    parts = convex_parts(np.concatenate([piece.vertices[piece.faces] for piece in pieces]))
    hulls = np.concatenate(parts)
    volumes = np.linalg.det(hulls)
    poses, rolls = stable_poses(hulls.reshape(-1, 3), volumes @ hulls.sum(axis=1) / 4 / volumes.sum())
    rests = _starts(poses, path, entry)[:_MOST_RESTS]

    # Its frame is that of its first pose, with x along the longer side of the smallest box around it.
    frame = np.eye(3)
    frame[:2, :2] = oriented_bounds_2D(hulls.reshape(-1, 3) @ rests[0][0][:2].T)[0][:2, :2]
    frame[1] *= np.linalg.det(frame)
    frame = frame @ rests[0][0]
    hulls = hulls @ frame.T
    centre = (hulls.min(axis=(0, 1)) + hulls.max(axis=(0, 1))) / 2
    turns = [np.eye(3), *(turn @ frame.T for turn, _ in rests[1:])]
    arrays = {
        "noun": np.array(without_colors(str(entry.noun)) if surface.texture is None else entry.noun),
        "rolls": np.array(rolls),
        "corners": (surface.corners @ frame.T - centre).astype(np.float32),
        "hulls": hulls - centre,
        "hull_ends": np.cumsum(list(map(len, parts))),
        "rests": np.array(
            [
                (0, 0, 0, *Rotation.from_matrix(turn).as_quat(), chance)
                for turn, (_, chance) in zip(turns, rests, strict=True)
            ]
        ),
        "grasps": np.empty((0, 7)),
    }
    if surface.uv is not None and surface.texture is not None:
        arrays |= {"uv": surface.uv.astype(np.float32), "texture": surface.texture}
    shape = Mesh("", arrays)
    form = Form(shape, shape.size(Sizing(0)))
    arrays["grasps"] = np.concatenate(
        [np.insert(form.find_grasps(turn), 0, n, axis=1) for n, turn in enumerate(turns)]
    )
    np.savez_compressed(packed := io.BytesIO(), allow_pickle=False, **arrays)
    return {"content": np.frombuffer(packed.getvalue(), np.uint8)}


def _check_size(extents: Array, points: Array, entry: MeshEntry) -> None:
    longest, scale = float(extents.max()), entry.scale
    fitting = SHORTEST <= longest * scale <= LONGEST
    axes = np.linalg.svd(points - points.mean(axis=0), full_matrices=False).Vh
    thickness = np.ptp(points @ axes.T, axis=0).min()
    # No scale is suggested for a mesh that is too thin even at the largest.
    if thickness * (scale if fitting else LONGEST / (longest or 1)) < THINNEST:
        raise InputError(
            f"is flat, and an object is at least {1000 * THINNEST:g} mm thick; give it a thickness"
        )
    if not fitting:
        fits = [(unit, factor) for unit, factor in _UNITS if SHORTEST <= longest * factor <= LONGEST]
        unit, factor = fits[0] if fits else ("", float(f"{0.06 / (longest or 1):.1g}"))
        fix = f"If it is in {unit}, write" if unit else "To use it at about 6 cm, write"
        size = " x ".join(f"{edge * scale:.3g}" for edge in extents)
        raise InputError(
            f"measures {size} m, and an object's longest side is {SHORTEST:g} to {LONGEST:g} m."
            f" {fix} {entry.typed_with(scale=factor)}"
        )


def _starts(rests: list[tuple[Array, float]], path: Path, entry: MeshEntry) -> list[tuple[Array, float]]:
    """The poses that it starts in. It stands as it was modelled in half of them, or with `up` in all."""
    axis = entry.up or ("y" if path.suffix.lower() == ".glb" else "z")
    up = np.eye(3)["xyz".index(axis[-1])] * (-1 if axis[0] == "-" else 1)
    upright = max(rests, key=lambda rest: rest[0][2] @ up)
    if upright[0][2] @ up < _UPRIGHT:
        if entry.up:
            raise InputError(f"topples with {axis} up; choose another `up`, or leave that out")
        return rests
    others = [] if entry.up else [rest for rest in rests if rest is not upright][: _MOST_RESTS - 1]
    return [(upright[0], max(sum(chance for _, chance in others), upright[1])), *others]
