"""Every use of Isaac Lab's and Newton's private API. tests/isaac/test_private.py watches each for change."""

from typing import Any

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


def warm_start() -> torch.Tensor:
    """[worlds, freedoms]: the solver's guess for its next step, the one part of a world's state that is hidden.

    A world that waits must get it back, or its future would depend on how long it waited.
    """
    return wp.to_torch(_solver().mjw_data.qacc_warmstart)
