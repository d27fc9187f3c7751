"""One core's share of the stock stack, or of the floor. build_speed.py runs one on each core.

It prints the frames and the seconds of each of its episodes.
"""

import argparse
import json
import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path

import numpy as np
from official_writer import OfficialWriter, our_pictures, views_of

from blockfactory.build.cache.store import Cache
from blockfactory.build.episodes import backend_for, make_trajectory
from blockfactory.build.spec import EpisodeSpec, specs
from blockfactory.recipe.load import load_recipe
from blockfactory.recipe.model import Recipe
from blockfactory.render.encode import encode_clip

type Timing = dict[str, float]  # `frames`, and the wall seconds of each part


def stock(recipe: Recipe, todo: Iterable[EpisodeSpec], out: Path) -> Iterator[Timing]:
    """Our planner and physics, `mujoco.Renderer`, and LeRobot's streaming writer with x264 at its fastest."""
    from stock_scene import StockRenderer

    with (
        closing(StockRenderer(recipe.cameras)) as renderer,
        closing(OfficialWriter(recipe, out, vcodec="h264", preset="ultrafast", crf=23)) as writer,
    ):
        for spec in todo:
            began = time.perf_counter()
            trajectory = make_trajectory(spec)
            simulated = time.perf_counter()
            writer.add(spec, trajectory, renderer.film(trajectory, views_of(spec, trajectory.scene)))
            rest = time.perf_counter() - simulated
            yield {
                "frames": trajectory.frames,
                "plan and simulate": simulated - began,
                "render and write": rest,
            }


def floor(recipe: Recipe, todo: Iterable[EpisodeSpec], out: Path) -> Iterator[Timing]:
    """Steps the physics through cached actions, and encodes pictures that are drawn off the clock."""
    backend, active = backend_for(recipe.backend, recipe.embodiment, recipe.fps), np.ones(1, bool)
    for spec in todo:
        trajectory = Cache().trajectory(spec.key)
        assert trajectory, f"the cache lacks {spec.key}"
        pictures = list(our_pictures(spec, trajectory))
        began = time.perf_counter()
        backend.reset({0: trajectory.scene})
        for action in trajectory.actions:
            backend.step(action[None], active)
        simulated = time.perf_counter()
        for name, camera in recipe.cameras.items():
            encode_clip(
                (each[name] for each in pictures), camera.width, camera.height, recipe.fps, spec.video.codec
            )
        encoding = time.perf_counter() - simulated
        yield {"frames": trajectory.frames, "physics": simulated - began, "encoding": encoding}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["stock", "floor"])
    parser.add_argument("recipe")
    parser.add_argument("out", type=Path)
    parser.add_argument("share", type=int, nargs=3, help="the start, stop and step of its episodes' numbers")
    arguments = parser.parse_args()
    recipe = load_recipe(arguments.recipe, [f"episodes={arguments.share[1]}"])
    run = stock if arguments.what == "stock" else floor
    print(json.dumps(list(run(recipe, islice(specs(recipe), *arguments.share), arguments.out))))


if __name__ == "__main__":
    main()
