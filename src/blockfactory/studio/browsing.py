"""Finds and reads single episodes of any LeRobot dataset, of any size."""

import json
import math
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, lru_cache, reduce
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from blockfactory.dataset.faults import damage_explained
from blockfactory.dataset.features import CAMERA_PREFIX
from blockfactory.dataset.layout import is_foreign
from blockfactory.dataset.manifest import read_build
from blockfactory.dataset.merge.units import convention_of, described
from blockfactory.dataset.reader import read_recipe
from blockfactory.dataset.showing import instructions, kind_of
from blockfactory.dataset.sources import source_folder
from blockfactory.dataset.tables import numbers_of, to_arrow, to_numpy, to_table
from blockfactory.dataset.whole_rows import Extras
from blockfactory.errors import InputError
from blockfactory.planner.geometry import Array
from blockfactory.planner.scene import MAX_BLOCKS, Scene
from blockfactory.playground.pictures import jpeg
from blockfactory.recipe.assets.kept import keep_assets_of
from blockfactory.recipe.like.model import ACTION, STATE, names_of
from blockfactory.recordings.dataset import Recording, Recordings
from blockfactory.recordings.files import Unreadable
from blockfactory.render.video.lossless import picture_of
from blockfactory.studio.false_color import depth_scale, object_name, segmentation_key, visible
from blockfactory.studio.versions import version_of
from blockfactory.studio.word_search import WordSearch

PAGE = 50  # episodes
_KINDS = ("source", "entry", "skill", "region")
_LISTED = pa.schema(
    {"episode_index": pa.int64(), "tasks": pa.list_(pa.string()), "length": pa.int64()}
    | dict.fromkeys(_KINDS, pa.string())
)
_FORCES, _COUNT = "privileged.contact_force", "privileged.block_count"
_STEP_KEYS = ("primitive", "sentence", "start_frame", "end_frame", "worked")
_STRIP_FRAMES, _STRIP_PIXELS = 32, 8192  # the most in one strip, and its greatest height


def browse(folder: Path) -> "Browser":
    """The dataset's browser, which is reused until the dataset is replaced."""
    with _explained("the dataset"):
        return _browser(folder, version_of([folder]))


@lru_cache(maxsize=4)
def _browser(folder: Path, version: str) -> "Browser":
    return Browser(folder)


class Browser:
    """Answers the page's questions about one dataset. It keeps a few columns of every episode in memory."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._recordings = folder, Recordings.at(folder, confined=True)
        self._build = None if is_foreign(folder) else read_build(folder)
        self._sources = self._build.sources if self._build else ()
        self._recipe = read_recipe(folder) if self._build and not self._sources else None
        self._tasks, self._cells = self._recordings.tasks(), Counter[tuple[str, ...]]()
        episodes = self._recordings.episodes(_KINDS if self._build else ())
        tables = [self._listed(some) for some in batched(episodes, 1000)]
        if not tables:
            raise Unreadable("has no episodes")
        self._table = pa.concat_tables(tables).combine_chunks()
        self._indices = numbers_of(self._table["episode_index"], 1)[:, 0]
        self._cameras = {key.removeprefix(CAMERA_PREFIX): key for key in self._recordings.camera_keys}
        self._stored = lru_cache(maxsize=64)(self._read)

    def overview(self) -> dict[str, Any]:
        """The dataset's robot, size, mixture, cameras and columns' names. Only a build has a yield."""
        cells = self._build.yields if self._build else ()
        with _explained("the dataset"):
            robot_type = str(self._recordings.info.get("robot_type") or "")
            return {
                "description": self._description(),
                "robot": self._recipe.embodiment.title if self._recipe else robot_type,
                "units": self._units(),
                "split": self._build.split if self._build else "train",
                "episodes": len(self._table),
                "first_episode": int(self._indices[0]),
                "frames": pc.sum(self._table["length"]).as_py(),
                "fps": self._recordings.fps,
                "yield": sum(c.episodes for c in cells) / sum(c.attempts for c in cells) if cells else None,
                "cells": [
                    dict(zip(_KINDS, cell, strict=True)) | {"episodes": episodes}
                    for cell, episodes in sorted(self._cells.items())
                ],
                "cameras": [self._camera(name) for name in self._cameras],
                "depth_scale": depth_scale(),
                "action_names": self._names(ACTION),
                "state_names": self._names(STATE),
            }

    def episodes(
        self, equal: dict[str, str], words: str, page: int | None, episode: int | None = None
    ) -> dict[str, Any]:
        """A page of the episodes whose columns match `equal`, and whose instructions have all `words`.

        Without a `page`, it is the one that has `episode`. `previous` and `next` are that one's neighbours.
        """
        tests = [pc.equal(self._table[column], _scalar(value)) for column, value in equal.items() if value]
        tests += self._search.tests(words) if words.strip() else []
        found = pc.indices_nonzero(reduce(pc.and_, tests, pc.is_valid(self._table["length"])))
        indices = to_numpy(self._table["episode_index"].take(found)) if len(found) else self._indices[:0]
        here = -1 if episode is None else episode
        before, after = indices[indices < here], indices[indices > here]
        if page is None:
            page = int((indices == here).argmax()) // PAGE if len(found) else 0
        pages = max(1, math.ceil(len(found) / PAGE))
        page = min(page, pages - 1)
        return {
            "total": len(found),
            "page": page,
            "pages": pages,
            "rows": self._table.take(found[page * PAGE : (page + 1) * PAGE]).to_pylist(),
            "previous": int(before.max()) if len(before) else None,
            "next": int(after.min()) if len(after) else None,
        }

    def episode(self, index: int) -> dict[str, Any]:
        """One episode's goals and plan, with its actions, states and forces, each as [values, frames].

        Only a simulated episode has a plan and forces, and only one with segmentation a key to that.
        """
        episode, features = self._stored(index), self._recordings.features
        with _explained(f"episode {index}"), Extras(self._recordings) as extras:
            rows = self._recordings.table(
                episode, [k for k in ("task_index", ACTION, STATE, _FORCES, _COUNT) if k in features]
            )
            columns = dict(zip(rows.column_names, rows.columns, strict=True))
            columns = (extras.of(episode) if self._build else {}) | columns
            actions, states, forces, counts = (
                numbers_of(columns[k], -1) if k in columns else np.zeros((len(rows), 0))
                for k in (ACTION, STATE, _FORCES, _COUNT)
            )
            forces = np.linalg.norm(forces.reshape(len(rows), forces.shape[1] // 3, 3), axis=2)
            goals = instructions(rows, self._tasks)
            plan = json.loads(episode.labels.get("plan") or "[]")
            is_segmented = any(self._camera(name)["kind"] == "segmentation" for name in self._cameras)
            objects = self._objects(episode, int(counts.max(initial=0))) if is_segmented else None
            return {
                "index": index,
                "frames": episode.length,
                **self._kinds(episode),
                "goals": [{"instruction": text, "start_frame": frame} for frame, text in goals.items()],
                "plan": [{key: step.get(key) for key in _STEP_KEYS} for step in plan],
                "actions": _series(actions, 4),
                "states": _series(states, 4),
                "forces": _series(forces, 2),
                "segmentation_key": [] if objects is None else segmentation_key(objects),
            }

    def strip(self, index: int, camera: str, first: int, count: int) -> bytes:
        """Up to `count` frames from `first` on, stacked in one JPEG, so that the page needs no codec."""
        episode = self._stored(index)
        if camera not in self._cameras or not 0 <= first < episode.length:
            raise InputError(f"episode {index} has no such camera or frame")
        about = self._camera(camera)
        numbers = range(first, min(first + count, first + about["strip"], episode.length))
        with _explained(f"episode {index}"):
            frames = self._recordings.frames(episode, self._cameras[camera], numbers)
            return jpeg(visible(np.concatenate(list(map(picture_of, frames))), about["kind"]), 92)

    @cached_property
    def _search(self) -> WordSearch:
        return WordSearch(pc.binary_join(self._table["tasks"], _scalar(" ")))

    def _units(self) -> dict[str, str] | None:
        """Only a dataset that blockfactory wrote states them."""
        convention = convention_of(self._recipe) if self._recipe else self._build and self._build.convention
        if not convention:
            return None
        return convention.model_dump(include={"joints", "action_space"}) | {"about": described(convention)}

    def _names(self, key: str) -> list[str]:
        feature = self._recordings.features.get(key)
        width, names = int(np.prod(feature["shape"])) if feature else 0, names_of(feature or {})
        return names if len(names) == width else [f"[{number}]" for number in range(width)]

    def _objects(self, episode: Recording, count: int) -> list[str]:
        """A name for each slot. Saved rollouts have no scene, and so only numbers."""
        if not (scene := episode.labels.get("scene")):
            return [f"object {slot}" for slot in range(min(count, MAX_BLOCKS))]
        keep_assets_of(self._folder / (source_folder(episode.labels["source"]) if self._sources else "meta"))
        return list(map(object_name, Scene.from_json(json.loads(scene)).blocks))

    def _description(self) -> str:
        if self._recipe:
            return self._recipe.description
        origins = (f"{each.name} ({each.kind})" for each in self._sources)
        return f"From {', '.join(origins)}" if self._sources else "Not made by blockfactory"

    def _kinds(self, episode: Recording) -> dict[str, str]:
        source = self._sources[episode.labels["source"]].name if self._sources else ""
        return {key: episode.labels.get(key, "") for key in _KINDS} | {"source": source}

    def _listed(self, episodes: tuple[Recording, ...]) -> pa.Table:
        kinds = [tuple(self._kinds(each).values()) for each in episodes]
        rows = [
            (each.index, each.tasks, each.length, *its) for each, its in zip(episodes, kinds, strict=True)
        ]
        self._cells.update(kinds)
        return to_table(dict(zip(_LISTED.names, zip(*rows, strict=True), strict=True)), _LISTED)

    def _camera(self, name: str) -> dict[str, Any]:
        shape = self._recordings.features[key := self._cameras[name]]["shape"]
        height, width = shape[1:] if shape[0] <= 3 else shape[:2]  # some put the channels first
        return {
            "name": name,
            "kind": kind_of(self._recordings, key),
            "width": width,
            "height": height,
            "strip": max(1, min(_STRIP_FRAMES, _STRIP_PIXELS // height)),
        }

    def _read(self, index: int) -> Recording:
        places = np.flatnonzero(self._indices == index)
        if not len(places):
            raise InputError(f"There is no episode {index}: the dataset has {len(self._table)}.")
        with _explained(f"episode {index}"):
            labels = (*_KINDS, "plan", "scene") if self._build else ()
            return next(self._recordings.episodes(labels, int(places[0])))


@contextmanager
def _explained(what: str) -> Iterator[None]:
    with damage_explained(what):
        try:
            yield
        except Unreadable as error:
            raise ValueError(f"the dataset {error}") from None


def _scalar(text: str) -> pa.Scalar:
    """Arrow's own conversion would import pandas, and so delay the first page by half a second."""
    return to_arrow([text], pa.string())[0]


def _series(rows: Array, digits: int) -> list[list[float]]:
    return list(np.nan_to_num(rows.T).astype(float).round(digits).tolist())
