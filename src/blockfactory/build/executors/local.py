"""Spreads episode specs over worker processes, and gives their episodes back in order."""

import math
import pickle
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice

from blockfactory.build.cache.store import Cache
from blockfactory.build.episodes import Effort, cached_clips, cached_episode, is_cached, make_episode
from blockfactory.build.executors.workers import Workers
from blockfactory.build.spec import EpisodeSpec
from blockfactory.episode import Episode, Trajectory

_AHEAD = 8  # specs in flight for each worker: enough that one long episode idles no other worker
_LAST = 3  # specs for each worker that start longest first, at the end

type Made = tuple[Episode, Effort]
type Finish = Callable[[Episode, str], Episode]  # it gets the episode's name too, for errors


def make_all(
    specs: Iterable[EpisodeSpec],
    cache: Cache,
    workers: Workers | None = None,
    finish: Finish | None = None,
    check: Callable[[], None] = lambda: None,
) -> Generator[Made]:
    """Yields each render of each spec, in order. A worker passes those that it handles through `finish`.

    With no workers it makes them in this process, where nothing can replace it if it dies or hangs.
    `check` is called before any episode is awaited, when the workers have plenty to do.
    """
    if workers is None:
        check()
        yield from (make_episode(spec, cache, render) for spec in specs for render in range(spec.renders))
        return
    window, specs = _Window(workers, cache, finish), iter(specs)
    for spec in islice(specs, workers.count * _AHEAD):
        window.add(spec)
    check()
    for spec in specs:
        while len(window.pending) >= workers.count * _AHEAD:
            yield from window.oldest()
        window.add(spec)
    window.start_longest_first()
    while window.pending:
        yield from window.oldest()


@dataclass(frozen=True)
class _Sent:
    """One render, as a worker sends it. Its clips are large, so they go by way of the cache."""

    episode: Episode
    clip_bytes: dict[str, int]
    effort: Effort


@dataclass
class _Pending:
    spec: EpisodeSpec
    future: Future[list[_Sent]] | None


class _Window:
    """The specs in flight. Workers fill the cache, and this process only reads it."""

    def __init__(self, workers: Workers, cache: Cache, finish: Finish | None) -> None:
        self.pending: deque[_Pending] = deque()
        self._workers, self._cache, self._finish = workers, cache, pickle.dumps(finish)
        self._lengths: dict[str, tuple[int, int]] = {}  # by entry, its frames and episodes so far

    def add(self, spec: EpisodeSpec) -> None:
        spec.cache_keys()  # they go to the worker with the spec, which spares it the fingerprints
        is_read_here = not self._workers.in_use and is_cached(spec, self._cache)
        self.pending.append(_Pending(spec, None if is_read_here else self._submit(spec)))

    def start_longest_first(self) -> None:
        """Queues the last specs again, so that no worker begins a long one as the others run out."""
        last = list(self.pending)[-_LAST * self._workers.count :]
        waiting = [each for each in last if each.future and each.future.cancel()]
        for each in sorted(waiting, key=lambda each: -self._likely_frames(each.spec)):
            each.future = self._submit(each.spec)

    def oldest(self) -> Iterator[Made]:
        oldest = self.pending.popleft()
        spec, sent = oldest.spec, oldest.future.result() if oldest.future else None
        shown: Trajectory | None = None  # all renders must show the same one, and a GPU cannot repeat it
        for render in range(spec.renders):
            effort = sent[render].effort if sent else Effort()
            if sent:
                episode = self._with_clips(spec, sent[render], shown)
            else:
                episode = cached_episode(spec, self._cache, render, shown)
            if episode is None:
                episode = self._remade(spec, render, shown, effort)
            shown = episode.trajectory
            yield episode, effort
        frames, count = self._lengths.get(spec.entry, (0, 0))
        self._lengths[spec.entry] = frames + episode.trajectory.frames, count + 1

    def _with_clips(self, spec: EpisodeSpec, sent: _Sent, shown: Trajectory | None) -> Episode | None:
        """None unless the cache still has the clips that the worker saw."""
        episode = sent.episode
        clips = cached_clips(spec, episode.render, shown or episode.trajectory, self._cache)
        is_same = {name: len(clip.mp4) for name, clip in clips.items()} == sent.clip_bytes
        return replace(episode, clips=clips) if is_same else None

    def _remade(self, spec: EpisodeSpec, render: int, shown: Trajectory | None, effort: Effort) -> Episode:
        """A worker sends it whole, as the cache may be pruned as fast as it is filled."""
        future = self._workers.submit(make_episode, spec, self._cache, render, shown)
        # One damaged entry suggests more, so the workers check the other specs in parallel.
        for each in self.pending:
            each.future = each.future or self._submit(each.spec)
        episode, its_effort = future.result()
        effort.add(its_effort)
        return episode

    def _likely_frames(self, spec: EpisodeSpec) -> float:
        frames, count = self._lengths.get(spec.entry, (math.inf, 1))
        return frames / count

    def _submit(self, spec: EpisodeSpec) -> Future[list[_Sent]]:
        return self._workers.submit(_into_cache, spec, self._cache, self._finish)


_loaded = lru_cache(1)(pickle.loads)  # a build sends the same `finish` with every spec


def _into_cache(spec: EpisodeSpec, cache: Cache, pickled_finish: bytes) -> list[_Sent]:
    finish, sent, shown = _loaded(pickled_finish), [], None
    for render in range(spec.renders):
        episode, effort = make_episode(spec, cache, render, shown)
        shown, sizes = episode.trajectory, {name: len(clip.mp4) for name, clip in episode.clips.items()}
        if finish:
            with effort.stage("assemble"):
                episode = finish(episode, str(spec))
        sent.append(_Sent(replace(episode, clips={}), sizes, effort))
    return sent
