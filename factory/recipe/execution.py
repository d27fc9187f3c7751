"""What a recipe says about how actions are written and carried out."""

from typing import Literal

from blockfactory.skills.settings import Settings

ActionSpace = Literal["joint", "ee_pose", "ee_delta"]


class Execution(Settings):
    """Its keys stand at the top level of a recipe."""

    action_space: ActionSpace = "joint"
    """What `action` holds."""
