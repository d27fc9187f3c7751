"""Makes pictures of a camera's samples, on its device.

The Warp renderer has one white sun and a fixed, dim sky. So it supplies each sample's paint, normal and
shadow, and this kernel lights them as the embedded renderer would, adds the room, and averages them.
"""

from typing import Any

import warp as wp

from blockfactory.render.records import FLOOR_HEIGHT, WALL_X

SAMPLES = 2  # along each side of a pixel
OUTPUTS = ("albedo", "normals", "rgb_hdr", "semantic_segmentation")
LIGHTS = ("direction", "sun", "sky", "wall", "floor")  # the fields of `stage.lighting` that a world needs

_DIRECTION, _SUN, _SKY, _WALL, _FLOOR = range(len(LIGHTS))
_NOTHING, _ROBOT = 0, 2  # Isaac Lab's labels for a miss and for the first class
_LIT = 0.65  # the renderer leaves 0.3 of the sun in a shadow

# Warp reads annotations when it compiles, and its array types are values.
_Bytes: Any = wp.array4d(dtype=wp.uint8)
_Vectors: Any = wp.array3d(dtype=wp.vec3)
_Labels: Any = wp.array4d(dtype=wp.int32)
_Lights: Any = wp.array2d(dtype=wp.vec3)
_Poses: Any = wp.array(dtype=wp.transform)
_Indices: Any = wp.array(dtype=wp.int32)


@wp.func
def _room(eye: wp.vec3, ray: wp.vec3, wall: wp.vec3, floor: wp.vec3) -> wp.vec3:
    nearness = wp.max(wp.max(ray[2] / (FLOOR_HEIGHT - eye[2]), ray[0] / (WALL_X - eye[0])), 0.02)
    height = wp.clamp((eye[2] + ray[2] / nearness - FLOOR_HEIGHT) * 0.9, 0.0, 1.0)
    return wp.lerp(floor, wall, height * (2.0 - height))


@wp.func
def _sun_share(paint: wp.vec3, shaded: wp.vec3, facing: float) -> float:
    """`paint` is sRGB from 0 to 255, and `shaded` is linear."""
    unshaded = wp.pow((wp.max(paint) / 255.0 + 0.055) / 1.055, 2.4) * facing
    return wp.where(facing > 0.0 and wp.max(shaded) > _LIT * unshaded, facing, 0.0)


@wp.kernel(enable_backward=False)
def develop(
    albedo: _Bytes,
    normals: _Vectors,
    shaded: _Vectors,
    labels: _Labels,
    lights: _Lights,
    cameras: _Poses,
    focal: float,
    worlds: _Indices,
    pictures: _Bytes,
) -> None:
    picture, row, column = wp.tid()  # type: ignore[misc, unused-ignore]
    world, total = worlds[picture], wp.vec3()
    for sample in range(SAMPLES * SAMPLES):
        y, x = row * SAMPLES + sample // SAMPLES, column * SAMPLES + sample % SAMPLES
        right, down = float(2 * x + 1 - albedo.shape[2]), float(2 * y + 1 - albedo.shape[1])
        ray = wp.transform_vector(cameras[world], wp.vec3(right, down, 2.0 * focal) / (2.0 * focal))
        label = labels[world, y, x, 0]
        if label == _NOTHING:
            eye = wp.transform_get_translation(cameras[world])
            total += _room(eye, ray, lights[world, _WALL], lights[world, _FLOOR])
        else:
            texel, normal = albedo[world, y, x], normals[world, y, x]
            paint = wp.vec3(float(texel[0]), float(texel[1]), float(texel[2]))
            sun = _sun_share(paint, shaded[world, y, x], wp.dot(normal, lights[world, _DIRECTION]))
            sky = wp.dot(normal, wp.vec3(0.15, 0.03, 0.11)) + 0.89
            if label == _ROBOT:
                # White links would burn out, and merge with each other unless their outlines darken.
                sun *= 0.8
                sky *= 0.72 + 0.28 * wp.max(-wp.dot(normal, wp.normalize(ray)), 0.0)
            lit = wp.cw_mul(paint, lights[world, _SKY] * sky + lights[world, _SUN] * sun)
            total += wp.min(lit, wp.vec3(255.0))
    for channel in range(3):
        pictures[picture, row, column, channel] = wp.uint8(total[channel] / float(SAMPLES * SAMPLES) + 0.5)
