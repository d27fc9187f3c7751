"""Renders episodes from the playground, and writes them as a dataset."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from blockfactory.build.fingerprints.provenance import provenance
from blockfactory.dataset.verify.files import verify_dataset
from blockfactory.dataset.write.replacing import Replacement
from blockfactory.dataset.write.writer import write_dataset
from blockfactory.episode import Episode, Trajectory, video_streams
from blockfactory.errors import BlockfactoryError, InputError
from blockfactory.playground.layouts import Layout
from blockfactory.recipe.assets.kept import kept_assets
from blockfactory.recipe.cameras.framing import Viewpoint, framed_for_all
from blockfactory.recipe.mixture import Entry, placed
from blockfactory.recipe.model import Recipe
from blockfactory.recipe.source import Source
from blockfactory.render.film import film, survey
from blockfactory.render.renderer import make_renderer
from blockfactory.skills.tasks.play import Play

_ENTRY = "playground"
# The keys of the scene's recipe that are true of these episodes too.
_KEPT = (
    "robot",
    "domain",
    "fps",
    "action_space",
    "controller",
    "cameras",
    "include",
    "video",
    "gripper",
    "like",
)


@dataclass(frozen=True)
class Recording:
    """A successful episode, with the layout that is needed to render it."""

    trajectory: Trajectory
    layout: Layout


def save_dataset(recordings: Sequence[Recording], out: Path) -> None:
    """Writes the recordings as a new dataset, with the cameras and columns of the last one's recipe.

    `out` must not exist, since a dataset from the playground could not be built again.
    """
    if not recordings:
        raise InputError("Choose at least one episode to save.")
    if os.path.lexists(out):
        raise InputError(f"{out} is there already. Choose another name.")
    recipe = _recipe_for(recordings)
    with Replacement(out, recipe, Source()).staged() as folder:
        write_dataset(folder, recipe, _rendered(recordings, recipe), provenance(recipe))
        if faults := verify_dataset(folder, decode=False, scratch=folder.parent):
            raise BlockfactoryError("the new dataset failed its checks:\n" + "\n".join(faults))


def _recipe_for(recordings: Sequence[Recording]) -> Recipe:
    last = recordings[-1].layout.recipe
    if len({recording.layout.recipe.robot.model_dump_json() for recording in recordings}) > 1:
        raise InputError("These episodes differ in their robot. Save them apart.")
    for key in ("fps", "action_space"):
        if len(values := {str(getattr(recording.layout.recipe, key)) for recording in recordings}) > 1:
            raise InputError(
                f"These episodes differ in {key} ({', '.join(sorted(values))}). Save them apart."
            )
    bare = Recipe.model_validate(
        {"skills": {Play.name: 1}, "origin": "playground", "episodes": len(recordings)}
    )
    entries = placed({_ENTRY: Entry(skill=Play())}, bare.regions)
    recipe = bare.model_copy(update={"skills": entries} | {key: getattr(last, key) for key in _KEPT})
    # The dataset keeps the meshes that its domain names.
    others = {
        name
        for each in recordings
        for block in each.trajectory.scene.blocks
        for name in kept_assets([block.shape])
    }
    if more := others - set(last.domain.shapes):
        clutter = tuple(sorted({*last.domain.all_clutter, *map(str, more)}))
        recipe = recipe.model_copy(update={"domain": last.domain.model_copy(update={"clutter": clutter})})
    return framed_for_all(recipe, (recording.layout.recipe for recording in recordings))


def _rendered(recordings: Sequence[Recording], recipe: Recipe) -> Iterator[Episode]:
    renderer, [region] = make_renderer("embedded"), recipe.regions
    label_streams = [each for each in video_streams(recipe.cameras, recipe.include) if each.kind != "color"]
    cameras = Viewpoint(recipe).cameras(recipe.cells()[0])
    for recording in recordings:
        trajectory, look = recording.trajectory, recording.layout.look
        clips = film(
            renderer,
            trajectory,
            cameras,
            recipe.fps,
            recipe.video.codec,
            look,
            seed=trajectory.key,
            compression=recipe.video.compression,
        )
        clips |= survey(renderer, trajectory, cameras, label_streams, recipe.fps, look)
        yield Episode(_ENTRY, Play.name, region, trajectory, clips, look=look.drawn)
