"""The users' images and weights in a dataset, from which its recipe builds it again."""

from pathlib import Path

from blockfactory.dataset.faults import Faults
from blockfactory.dataset.layout import ASSETS, RECIPE, existing_file, file_hash, is_litter
from blockfactory.recipe.assets import asset_content, asset_names, assets_of
from blockfactory.recipe.model import Recipe


def write_assets(folder: Path, recipe: Recipe) -> None:
    for asset in assets_of(recipe):
        (folder / ASSETS).mkdir(parents=True, exist_ok=True)
        (folder / "meta" / asset).write_bytes(asset_content(asset))


def check_assets(folder: Path, names: list[str], recipe: Recipe, faults: Faults) -> None:
    needed = [f"meta/{name}" for name in asset_names(recipe)]
    for name in needed:
        with faults.reading(name):
            if not file_hash(existing_file(folder, name)).startswith(Path(name).stem):
                kind = "file" if name.endswith(".safetensors") else "image"
                faults.add(f"{name}: is not the {kind} that {RECIPE} names")
    for name in names:
        if name.startswith(ASSETS) and name not in needed and not is_litter(name):
            faults.add(f"{name}: is a stale file, which {RECIPE} does not name")
