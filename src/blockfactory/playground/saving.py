"""Renders episodes from the playground, and writes them as a dataset."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from blockfactory.build.fingerprints.provenance import provenance
from blockfactory.build.schedule import schedule
from blockfactory.dataset.verify.files import verify_dataset
from blockfactory.dataset.write.replacing import Replacement
from blockfactory.dataset.write.writer import write_dataset
from blockfactory.episode import Episode, Trajectory, video_streams
from blockfactory.errors import BlockfactoryError, InputError
from blockfactory.planner.geometry import Array
from blockfactory.playground.layouts import Layout
from blockfactory.recipe.assets.kept import kept_assets
from blockfactory.recipe.cameras.framing import Viewpoint, framed_for_all
from blockfactory.recipe.mixture import Entry, placed
from blockfactory.recipe.model import Recipe
from blockfactory.recipe.source import Source
from blockfactory.render.embedded import EmbeddedRenderer
from blockfactory.render.film import film, survey
from blockfactory.render.renderer import Shot
from blockfactory.skills.skill import Skill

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

type OnProgress = Callable[[float], None]  # is given the share that is done


@dataclass(frozen=True)
class Recording:
    """A successful episode, with the layout that is needed to render it."""

    trajectory: Trajectory
    layout: Layout
    skill: Skill


def save_dataset(
    recordings: Sequence[Recording], out: Path, on_progress: OnProgress = lambda _: None
) -> None:
    """Writes the recordings as a new dataset, with the cameras and columns of the last one's recipe.

    `out` must not exist, since a dataset from the playground could not be built again. `on_progress` is
    called as pictures are drawn, and at the end. It may raise, which leaves nothing behind.
    """
    if not recordings:
        raise InputError("Choose at least one episode to save.")
    if os.path.lexists(out):
        raise InputError(f"{out} is there already. Choose another name.")
    recipe = _recipe_for(recordings)
    episodes = _rendered(_in_mixture_order(recordings, recipe), recipe, on_progress)
    with Replacement(out, recipe, Source()).staged() as folder:
        write_dataset(folder, recipe, episodes, provenance(recipe))
        if faults := verify_dataset(folder, decode=False, scratch=folder.parent):
            raise BlockfactoryError("the new dataset failed its checks:\n" + "\n".join(faults))
        on_progress(1.0)


def _recipe_for(recordings: Sequence[Recording]) -> Recipe:
    """It has an entry for each skill, whose weight is its number of episodes."""
    last = recordings[-1].layout.recipe
    if len({recording.layout.recipe.robot.model_dump_json() for recording in recordings}) > 1:
        raise InputError("These episodes differ in their robot, or in its settings. Save them apart.")
    for key in ("fps", "action_space"):
        if len(values := {str(getattr(recording.layout.recipe, key)) for recording in recordings}) > 1:
            raise InputError(
                f"These episodes differ in {key} ({', '.join(sorted(values))}). Save them apart."
            )
    bare = Recipe.model_validate({"skills": {"play": 1}, "origin": "playground", "episodes": len(recordings)})
    skills, counts = {each.skill.name: each.skill for each in recordings}, _counts(recordings)
    entries = {name: Entry(skill=skills[name], weight=counts[name]) for name in sorted(skills)}
    kept = {key: getattr(last, key) for key in _KEPT}
    recipe = bare.model_copy(update=kept | {"skills": placed(entries, bare.regions)})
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


def _counts(recordings: Sequence[Recording]) -> Counter[str]:
    return Counter(each.skill.name for each in recordings)


def _in_mixture_order(recordings: Sequence[Recording], recipe: Recipe) -> Sequence[Recording]:
    """As they are, if every prefix has the mixture to within one episode; or else with the skills in turn."""
    totals, whole = _counts(recordings), len(recordings)
    prefixes = (_counts(recordings[:length]) for length in range(whole))
    if all(abs(each[s] * whole - totals[s] * each.total()) <= whole for each in prefixes for s in totals):
        return recordings
    by_skill = {name: [each for each in recordings if each.skill.name == name] for name in totals}
    return [by_skill[slot.cell.entry][slot.rank] for slot in schedule(recipe)]


class _ReportingRenderer(EmbeddedRenderer):
    """Reports each batch of pictures, since one episode can take too long to wait for."""

    def __init__(self, pictures: int, on_progress: OnProgress) -> None:
        super().__init__()
        self._left, self._pictures, self._on_progress = pictures, pictures, on_progress

    def _posed(self, shots: Sequence[Shot], with_shadow: bool) -> Iterator[tuple[Shot, Array]]:
        self._on_progress(1 - self._left / self._pictures)
        self._left -= len(shots)
        return super()._posed(shots, with_shadow)


def _rendered(recordings: Sequence[Recording], recipe: Recipe, on_progress: OnProgress) -> Iterator[Episode]:
    label_streams = [each for each in video_streams(recipe.cameras, recipe.include) if each.kind != "color"]
    cameras, [region] = Viewpoint(recipe).cameras(recipe.cells()[0]), recipe.regions
    per_frame = len(cameras) + len({each.camera for each in label_streams})
    renderer = _ReportingRenderer(per_frame * sum(each.trajectory.frames for each in recordings), on_progress)
    for recording in recordings:
        trajectory, look, skill = recording.trajectory, recording.layout.look, recording.skill.name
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
        yield Episode(skill, skill, region, trajectory, clips, look=look.drawn)
