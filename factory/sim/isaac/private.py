"""Every use of Isaac Lab's and Newton's private API. tests/isaac/test_private.py watches each for change."""

from typing import Any

import mujoco_warp
import torch
import warp as wp
from isaaclab_newton.physics import NewtonManager


def _solver() -> Any:
    # The manager has getters for the model, the state and the controls, but none for its solver.
    return NewtonManager._solver


class BroadPhase:
    """Newton updates a resized shape, but not the bounds by which MuJoCo Warp culls its collisions.

    A block that is larger than the one that the scene was built with then falls through the table.
    """

    def __init__(self, worlds: int) -> None:
        """Make it before the first step: a captured graph would keep the old, shared array of boxes."""
        model = _solver().mjw_model
        boxes = wp.to_torch(model.geom_aabb).expand(worlds, -1, -1, -1).contiguous()
        model.geom_aabb = wp.from_torch(boxes, dtype=wp.vec3)
        self._boxes, self._radii = boxes, wp.to_torch(model.geom_rbound)
        self._shapes = wp.to_torch(_solver().mjc_geom_to_newton_shape).long()

    def fit(self, resized: torch.Tensor, half_sizes: torch.Tensor) -> None:
        """Both arguments have a row for each of Newton's shapes."""
        chosen = resized[self._shapes]
        self._boxes[:, :, 1][chosen] = half_sizes[self._shapes[chosen]]
        self._radii[chosen] = half_sizes[self._shapes[chosen]].norm(dim=-1)


def collide_boxes_analytically() -> None:
    """Neither Isaac Lab nor Newton offers this switch of MuJoCo Warp. Call it before the first step.

    The general routine for convex shapes gives a slightly tilted block too few contacts, and it spins for ever.
    """
    _solver().mjw_model.opt.disableflags |= mujoco_warp.DisableBit.NATIVECCD


def warm_start() -> torch.Tensor:
    """[worlds, freedoms]: the solver's guess for its next step, the one part of a world's state that is hidden.

    A world that waits must get it back, or its future would depend on how long it waited.
    """
    return wp.to_torch(_solver().mjw_data.qacc_warmstart)


class LiveTextures:
    """Newton's camera sensor loads textures once, and has no call to add one or to give it to another shape.

    A world could then show only the letters that the scene was built with. tests/isaac/test_cameras.py
    watches this one.
    """

    def __init__(self, sensor: Any) -> None:
        self._context = sensor._SensorTiledCamera__render_context
        # The device holds only handles: this list keeps the textures alive.
        self._textures = list(self._context._RenderContext__texture_data)
        self.of_shapes = wp.to_torch(self._context.shape_texture_ids)  # writable; -1 for none

    def add(self, texels: Any) -> int:
        """Takes a uint8 [rows, columns, 4] array, and gives its number for `of_shapes`."""
        table = self._context.texture_data
        entry = table.dtype()
        entry.repeat = wp.vec2(1.0, 1.0)
        entry.texture = wp.Texture2D(
            texels,
            filter_mode=wp.TextureFilterMode.LINEAR,
            address_mode=wp.TextureAddressMode.CLAMP,
            device=table.device,
        )
        self._textures.append(entry)
        self._context.texture_data = wp.array(self._textures, dtype=table.dtype, device=table.device)
        return len(self._textures) - 1
