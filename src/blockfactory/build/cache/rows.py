"""Episodes' rows in the cache. Workers compute them, so the process that assembles need only append them."""

import zlib
from contextlib import suppress

import numpy as np
import pyarrow as pa

from blockfactory.build.cache.entries import Entry
from blockfactory.build.cache.store import Cache, checksum
from blockfactory.build.fingerprints.provenance import program_fingerprint
from blockfactory.build.spec import EpisodeSpec
from blockfactory.dataset.write.prepared import PreparedEpisode, Preparer, Rows
from blockfactory.episode import Episode
from blockfactory.errors import BlockfactoryError
from blockfactory.recipe.model import ABOUT, Recipe
from blockfactory.runtime.fingerprint import digest

_MIXTURE = {"episodes", "weight_by", "skills", "regions"}  # a spec has all that they mean for its rows
_INDEX_BYTES = 16 << 10  # a clip ends with the sizes of its pictures


class RowCache:
    """Reads or computes the rows of one recipe's episodes. Any change to our source gives them new keys."""

    def __init__(self, recipe: Recipe) -> None:
        settings = recipe.model_dump(mode="json", exclude=ABOUT | _MIXTURE)
        self._preparer = Preparer(recipe)
        self._common = digest(settings, program_fingerprint(), list(map(str, self._preparer.schema)))
        self._series: dict[tuple[str, int], str] = {}

    def cache_keys(self, spec: EpisodeSpec) -> list[str]:
        """One for each render."""
        return [self._key(spec, render) for render in range(spec.renders)]

    def prepared(self, spec: EpisodeSpec, episode: Episode, cache: Cache) -> PreparedEpisode:
        """The episode with its rows, which are stored unless the cache has them."""
        key, source = self._key(spec, episode.render), _checksums(episode)
        if (entry := cache.entry(key)) and entry.about["source"] == source:
            return PreparedEpisode(**vars(episode), rows=_rows(entry, self._preparer.schema))
        prepared = self._preparer.prepare(episode, str(spec))
        with suppress(BlockfactoryError):  # a full or read-only cache only costs time
            cache.store(key, _entry(prepared.rows, source))
        return prepared

    def _key(self, spec: EpisodeSpec, render: int) -> str:
        if (place := (spec.series, render)) not in self._series:
            clips = [spec.clip_series(stream, render) for stream in spec.videos]
            self._series[place] = digest(self._common, place, clips, spec.skill.model_dump(mode="json"))
        return f"rows/{self._series[place]}/{spec.rank}"


def _checksums(episode: Episode) -> list[str | int]:
    """They tell apart what a GPU has made twice under one key."""
    clips = (episode.clips[name] for name in sorted(episode.clips))
    return [checksum(episode.trajectory), *(zlib.crc32(clip.mp4[-_INDEX_BYTES:]) for clip in clips)]


def _entry(rows: Rows, source: list[str | int]) -> Entry:
    pictures = {
        key: {name: value.tolist() for name, value in stats.items()}
        for key, stats in rows.picture_stats.items()
    }
    about = {"source": source, "labels": rows.labels, "pictures": pictures}
    return Entry(about, {"stats": rows.stats}, rows.frames.serialize().to_pybytes())


def _rows(entry: Entry, schema: pa.Schema) -> Rows:
    pictures = {
        key: {name: np.array(value) for name, value in stats.items()}
        for key, stats in entry.about["pictures"].items()
    }
    frames = pa.ipc.read_record_batch(pa.py_buffer(entry.content), schema)
    return Rows(entry.about["labels"], frames, pictures, entry.arrays["stats"])
