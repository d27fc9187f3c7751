"""The name of the folder that a recipe's dataset is built into."""

import re
from pathlib import Path

from blockfactory.recipe.files import STORED
from blockfactory.recipe.model import Recipe
from blockfactory.recipe.splits import TRAIN


def recipe_name(source: str | Path) -> str:
    """A folder name for the recipe's dataset: one plain word that is not hidden and not an option."""
    if Path(source).parts[-2:] == STORED:
        return f"{recipe_name(Path(source).absolute().parents[1])}-rebuilt"
    stem = re.sub(r"\.(ya?ml|json)$", "", Path(source).name, flags=re.IGNORECASE)
    return re.sub(r"[^\w.-]+", "_", stem).strip("._-")[:50].rstrip(".") or "recipe"


def with_split(name: str, recipe: Recipe) -> str:
    """The folder name for the recipe's split, so that building one split never replaces another."""
    if recipe.split == TRAIN:
        return name
    split = f"-holdout-{recipe.held_out}" if recipe.held_out else f"-{recipe.split}"
    # A stored recipe is named after its dataset's folder, which may say the split already.
    return name if name.endswith(f"{split}-rebuilt") else name + split
