"""Spreads episode specs over worker processes, and gives their episodes back in order."""

import math
import pickle
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

from blockfactory.build.cache.rows import RowCache
from blockfactory.build.cache.store import Cache
from blockfactory.build.episodes import Effort, cached_episode, is_cached, make_episode
from blockfactory.build.executors.workers import Workers
from blockfactory.build.spec import EpisodeSpec
from blockfactory.episode import Episode, Trajectory

_AHEAD = 8  # specs in flight for each worker: enough that one long episode idles no other worker
_LAST = 3  # specs for each worker that start longest first, at the end

type Made = tuple[Episode, Effort]


def make_all(
    specs: Iterable[EpisodeSpec],
    cache: Cache,
    workers: Workers | None = None,
    rows: RowCache | None = None,
    check: Callable[[], None] = lambda: None,
) -> Generator[Made]:
    """Yields each render of each spec, in order; with `rows`, prepared for the writer.

    With no workers it makes them in this process, where nothing can replace it if it dies or hangs.
    `check` is called before any episode is awaited, when the workers have plenty to do.
    """
    if workers is None:
        check()
        for spec in specs:
            yield from _renders(spec, cache, rows)
        return
    window, specs = _Window(workers, cache, rows), iter(specs)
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


@dataclass
class _Pending:
    spec: EpisodeSpec
    future: Future[Effort] | None


class _Window:
    """The specs in flight. Workers fill the cache, and this process reads it."""

    def __init__(self, workers: Workers, cache: Cache, rows: RowCache | None) -> None:
        self.pending: deque[_Pending] = deque()
        self._workers, self._cache, self._rows, self._pickled_rows = workers, cache, rows, pickle.dumps(rows)
        self._trusts_cache = True
        self._lengths: dict[str, tuple[int, int]] = {}  # by entry, its frames and episodes so far

    def add(self, spec: EpisodeSpec) -> None:
        spec.cache_keys()  # they go to the worker with the spec, which spares it the fingerprints
        is_done = self._trusts_cache and is_cached(spec, self._cache)
        if is_done and self._rows and self._workers.in_use:
            is_done = all(map(self._cache.has, self._rows.cache_keys(spec)))
        self.pending.append(_Pending(spec, None if is_done else self._submit(spec)))

    def start_longest_first(self) -> None:
        """Queues the last specs again, so that no worker begins a long one as the others run out."""
        last = list(self.pending)[-_LAST * self._workers.count :]
        waiting = [each for each in last if each.future and each.future.cancel()]
        for each in sorted(waiting, key=lambda each: -self._likely_frames(each.spec)):
            each.future = self._submit(each.spec)

    def oldest(self) -> Iterator[Made]:
        oldest = self.pending.popleft()
        spec, effort = oldest.spec, oldest.future.result() if oldest.future else Effort()
        shown: Trajectory | None = None  # all renders must show the same one, and a GPU cannot repeat it
        for render in range(spec.renders):
            episode = cached_episode(spec, self._cache, render, shown)
            episode = episode or self._remade(spec, render, shown, effort)
            yield self._rows.prepared(spec, episode, self._cache) if self._rows else episode, effort
            shown, effort = episode.trajectory, Effort()
        assert shown
        frames, count = self._lengths.get(spec.entry, (0, 0))
        self._lengths[spec.entry] = frames + shown.frames, count + 1

    def _remade(self, spec: EpisodeSpec, render: int, shown: Trajectory | None, effort: Effort) -> Episode:
        """A worker sends it back whole, as the cache may be pruned as fast as it is filled."""
        future = self._workers.submit(make_episode, spec, self._cache, render, shown)
        # One damaged entry suggests more, so from here on the workers check every spec in parallel.
        self._trusts_cache = False
        for each in self.pending:
            each.future = each.future or self._submit(each.spec)
        episode, its_effort = future.result()
        effort.add(its_effort)
        return episode

    def _likely_frames(self, spec: EpisodeSpec) -> float:
        frames, count = self._lengths.get(spec.entry, (math.inf, 1))
        return frames / count

    def _submit(self, spec: EpisodeSpec) -> Future[Effort]:
        return self._workers.submit(_into_cache, spec, self._cache, self._pickled_rows)


_unpickled = lru_cache(1)(pickle.loads)  # a build sends the same with every spec


def _into_cache(spec: EpisodeSpec, cache: Cache, pickled_rows: bytes) -> Effort:
    total = Effort()
    for _, effort in _renders(spec, cache, _unpickled(pickled_rows)):
        total.add(effort)
    return total


def _renders(spec: EpisodeSpec, cache: Cache, rows: RowCache | None) -> Iterator[Made]:
    shown = None
    for render in range(spec.renders):
        episode, effort = make_episode(spec, cache, render, shown)
        shown = episode.trajectory
        if rows:
            with effort.stage("assemble"):
                episode = rows.prepared(spec, episode, cache)
        yield episode, effort
