"""All that a worker needs to make one trajectory and its renders, with their seeds and cache keys."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING

from blockfactory.build.fingerprints.provenance import rendering_fingerprint, simulation_fingerprint
from blockfactory.build.schedule import LengthOf, schedule
from blockfactory.episode import Trajectory, VideoStream, video_streams
from blockfactory.recipe.cameras.framing import Viewpoint
from blockfactory.recipe.execution import Execution
from blockfactory.recipe.model import Recipe
from blockfactory.recipe.outputs import Camera, Video
from blockfactory.recipe.primitives import weights_hashes
from blockfactory.recipe.splits import TRAIN
from blockfactory.render.look import Look, draw_look
from blockfactory.runtime.fingerprint import digest
from blockfactory.skills.axes.domain import Domain
from blockfactory.skills.skill import INSTRUCTIONS, Problem, Skill, Streams

if TYPE_CHECKING:
    from blockfactory.recipe.failure_states import FailureState

_TRIES_OF_A_STATE = 2  # before another failure state takes its place


@dataclass(frozen=True)
class EpisodeSpec:
    """One episode to make. It holds no weights, totals or other cells, so no cache key depends on them."""

    seed: int
    entry: str
    region: str
    rank: int  # among the episodes of its cell
    skill: Skill
    domain: Domain
    fps: int
    backend: str
    renderer: str
    cameras: Mapping[str, Camera]
    video: Video
    split: str
    execution: Execution
    videos: tuple[VideoStream, ...]
    renders: int
    corrections: str | None = None  # the asset with the failure states that its cell starts from
    # The series that are known so far. `at_rank` shares them within a cell, and `replace` forgets them.
    _series: dict[object, str] = field(default_factory=dict, init=False, repr=False, compare=False)

    def __str__(self) -> str:
        return f"episode {self.rank} of the entry {self.entry!r} in the region {self.region!r}"

    def at_rank(self, rank: int) -> "EpisodeSpec":
        """Another spec of the same cell."""
        other = replace(self, rank=rank)
        object.__setattr__(other, "_series", self._series)
        return other

    def streams(self, attempt: int) -> Streams:
        """An attempt's random streams. Changing the code or the back end does not change their seed."""
        if state := self.failure_state(attempt):
            return Streams(state.seed)
        return Streams(digest(*self._place, attempt))

    def failure_state(self, attempt: int) -> "FailureState | None":
        """What a correction starts from. States are used in order, and then again with other seeds."""
        if not self.corrections or self.split != TRAIN:
            return None
        from blockfactory.recipe.failure_states import states_named  # it imports the planner

        states = states_named(self.corrections)
        count, skipped = states.counts[self.region], attempt // _TRIES_OF_A_STATE
        state = states.state(self.region, (self.rank + skipped) % count)
        # Its first use is the correction that `recover` saw succeed.
        return replace(state, seed=digest(*self._place, attempt)) if attempt or self.rank >= count else state

    def problem(self, attempt: int) -> Problem:
        """Draws an attempt's scene, goal and instruction. Raises `NoProblem` if it finds no scene."""
        if state := self.failure_state(attempt):
            scene = replace(state.problem.scene, servo_model=self.domain.servo_model, eye=self.domain.eye)
            return replace(state.problem, scene=scene)
        streams = self.streams(attempt)
        problem = self.skill.draw(self.domain, streams)
        names = [*type(self.skill).model_fields, "containers", "distractors"]
        return replace(problem, drawn={name: streams.drawn[name] for name in names if name in streams.drawn})

    def worded(self, trajectory: Trajectory) -> Trajectory:
        """With this spec's wordings. The cache has it with those of whichever recipe made it first."""
        phrased = self.skill.phrased(trajectory.drawn) if self.skill.is_rewordable else []
        if len(phrased) != 1 + len(trajectory.later_goals):
            return trajectory
        first, *later = (str(book.say(phrasing)) for book, phrasing in phrased)
        goals = [
            goal | {"instruction": said} for goal, said in zip(trajectory.later_goals, later, strict=True)
        ]
        return replace(trajectory, instruction=first, later_goals=goals)

    @property
    def series(self) -> str:
        """The part of the cache key that all trajectories of this spec's cell share."""
        if None not in self._series:
            self._series[None] = self._trajectory_series()
        return self._series[None]

    def _trajectory_series(self) -> str:
        axes = self.domain.model_dump(mode="json", exclude={"look"})
        wordings = {INSTRUCTIONS} if self.skill.is_rewordable else set()  # see `worded`
        settings = (
            self.skill.name,
            self.skill.model_dump(mode="json", exclude=wordings),
            axes,
            self.domain.eye,
        )
        controllers = self.execution.controller
        return "trajectories/" + digest(
            self._place[:-1],
            settings,
            (self.domain.robot_name, asdict(self.domain.servo_model)),
            self.fps,
            self.backend,
            self.execution.model_dump(mode="json") | {"controller": weights_hashes(controllers)},
            simulation_fingerprint(self.skill, self.backend, controllers),
            *filter(None, [self.corrections]),
        )

    @property
    def key(self) -> str:
        """The cache key of the trajectory, whichever attempt gives it."""
        return f"{self.series}/{self.rank}"

    def episode_key(self, attempt: int) -> str:
        """The identifier of the trajectory that this attempt gives, stored as `Trajectory.key`."""
        return digest(self.key, attempt)

    def look_seed(self, render: int) -> str:
        """The seed of a render's appearance. It depends on neither the code nor the number of renders."""
        return digest(*self._place, "look", render)

    def look(self, render: int) -> Look:
        """Draws the randomized appearance of one render."""
        return draw_look(self.domain.look, Streams(self.look_seed(render)))

    def clip_series(self, stream: VideoStream, render: int = 0) -> str:
        """The part of the cache key that the cell's clips of one video stream and render share."""
        if (stream, render) not in self._series:
            self._series[stream, render] = self._clip_series(stream, render)
        return self._series[stream, render]

    def _clip_series(self, stream: VideoStream, render: int) -> str:
        camera = self.cameras[stream.camera]
        encoding = self.video.model_dump() if stream.kind == "color" else None
        unseen = {"key"} if stream.kind == "color" else {"key", "background"}
        settings = stream, camera.model_dump(mode="json", exclude=unseen), self.renderer, encoding
        look = self.domain.look.model_dump(mode="json"), render
        return "clips/" + digest(self.series, settings, look, rendering_fingerprint(self.renderer))

    def clip_key(self, stream: VideoStream, render: int = 0) -> str:
        return f"{self.clip_series(stream, render)}/{self.rank}"

    def cache_keys(self) -> list[str]:
        """The trajectory's key, and then those of all its clips."""
        clips = (self.clip_key(stream, render) for render in range(self.renders) for stream in self.videos)
        return [self.key, *clips]

    @property
    def _place(self) -> tuple[int, str, str, str, int]:
        return self.seed, self.split, self.entry, self.region, self.rank


def specs(recipe: Recipe, length_of: LengthOf | None = None) -> Iterator[EpisodeSpec]:
    """A spec for each trajectory of the recipe, in the dataset's order."""
    firsts = first_specs(recipe)
    return (
        firsts[slot.cell.entry, slot.cell.region].at_rank(slot.rank) for slot in schedule(recipe, length_of)
    )


def first_specs(recipe: Recipe) -> dict[tuple[str, str], EpisodeSpec]:
    """The first spec of each cell, by entry and region. Its other specs differ only in their rank."""
    videos = tuple(video_streams(recipe.cameras, recipe.include))
    viewpoint = Viewpoint(recipe)
    return {
        (cell.entry, cell.region): EpisodeSpec(
            seed=recipe.seed,
            entry=cell.entry,
            region=cell.region,
            rank=0,
            skill=cell.skill,
            domain=viewpoint.domain(cell),
            fps=recipe.fps,
            backend=recipe.backend,
            renderer=recipe.renderer,
            cameras=viewpoint.cameras(cell),
            video=recipe.video,
            split=recipe.split,
            execution=recipe.execution_of(cell),
            videos=videos,
            renders=recipe.renders_per_episode,
            corrections=cell.corrections,
        )
        for cell in recipe.cells()
    }
