"""Checks a dataset's files: against their hashes, and against what LeRobot will make of them."""

from concurrent.futures import Executor
from contextlib import ExitStack, closing
from itertools import batched
from pathlib import Path

from blockfactory.dataset.assets import check_assets
from blockfactory.dataset.catalog import catalog_files, read_rows
from blockfactory.dataset.extras import WHOLE_INFO, read_info, shown_columns
from blockfactory.dataset.faults import Faults
from blockfactory.dataset.features import FORMAT_VERSION, video_keys
from blockfactory.dataset.hashes import FileHashes
from blockfactory.dataset.layout import (
    BUILD,
    CARD,
    INFO,
    RECIPE,
    STATS,
    TASKS,
    is_foreign,
    is_litter,
    list_files,
)
from blockfactory.dataset.lerobot_v21.layout import check_export
from blockfactory.dataset.manifest import (
    UNHASHED,
    Build,
    NewerFormat,
    read_build,
    read_text,
)
from blockfactory.dataset.stored import stored_digests, stored_records
from blockfactory.dataset.verify.catalog import check_catalog, check_catalog_file
from blockfactory.dataset.verify.frames import check_frames
from blockfactory.dataset.verify.holdout import check_holdouts
from blockfactory.dataset.verify.meta import check_card, check_info, check_recipe, check_shown, check_tasks
from blockfactory.dataset.verify.recordings import check_recordings
from blockfactory.dataset.verify.stats import check_exported_stats, read_stats
from blockfactory.dataset.verify.videos import video_faults
from blockfactory.errors import InputError
from blockfactory.recipe.load import parse_stored
from blockfactory.runtime.processes import Inline

# What git and the Hub's client keep in a downloaded copy.
_TOOLS = (".git/", ".gitattributes", ".cache/")
_VIDEOS_IN_A_TASK = 2  # they take less time than the tables, and more tasks would take cores from those


def verify_dataset(
    folder: str | Path,
    decode: bool = True,
    scratch: Path | None = None,
    *,
    workers: Executor | None = None,
    hashes: FileHashes | None = None,
) -> list[str]:
    """One line for each fault, and none for a sound dataset. A fault that repeats is shown once, counted.

    Without `decode` it takes a fraction of the time, and leaves out only pixels and digests. `scratch` is a
    folder for a temporary copy of the numeric columns, in place of the system's. A dataset that
    blockfactory did not write is checked against LeRobot's format alone.

    A build lends its `workers` to check the data files and the videos, and the `hashes` that it has computed.
    """
    folder = Path(folder)
    try:
        names = list_files(folder) if any((folder / name).exists() for name in (INFO, BUILD)) else None
    except OSError as error:
        return [f"{error.filename}: cannot be read: {error.strerror}"]
    if names is None:
        cause = f"it has no {INFO}" if folder.is_dir() else "there is no such folder"
        raise InputError(f"{folder} is not a dataset: {cause}")
    faults, build = Faults(), None
    if is_foreign(folder):
        with faults.reading("the dataset"):
            check_recordings(folder, None, decode, scratch, faults)
        return faults.lines()
    try:
        build = read_build(folder)
    except NewerFormat as error:
        return [str(error)]
    except InputError as error:
        faults.add(str(error))
    with faults.reading(CARD):
        check_card(read_text(folder, CARD), faults, bool(build and build.export))
    with ExitStack() as resources:
        hashes = hashes or resources.enter_context(closing(FileHashes(folder)))
        for name in build.files if build else ():
            hashes.start(name)
        with faults.reading("the dataset"):
            if build and build.export:
                check_export(folder, decode, faults)
                check_exported_stats(folder, build.format_version, faults)
            elif build and build.sources:
                check_recordings(folder, build, decode, scratch, faults)
            else:
                _check_meaning(folder, names, build, decode, scratch, workers or Inline(), faults)
        if build:
            _check_hashes(hashes, names, build, faults)
    return faults.lines()


def _check_meaning(
    folder: Path,
    names: list[str],
    build: Build | None,
    decode: bool,
    scratch: Path | None,
    workers: Executor,
    faults: Faults,
) -> None:
    """Each check runs if the files that it builds on can be read."""
    recipe, tasks, stats = None, None, {}
    version = build.format_version if build else FORMAT_VERSION
    with faults.reading(RECIPE):
        recipe = parse_stored(read_text(folder, RECIPE), RECIPE, folder / "meta")
    info = read_info(folder)
    if not check_info(info, recipe, version, faults):
        return
    if recipe:
        check_recipe(recipe, info, version, faults)
        check_assets(folder, names, recipe, faults)
        if recipe.is_plain or WHOLE_INFO in names:
            check_shown(folder, recipe, info, faults)
    with faults.reading(TASKS):
        tasks = check_tasks(folder, info, faults)
    with faults.reading(STATS):
        stats = read_stats(folder, shown_columns(info, recipe), faults)
    catalog, before = catalog_files(folder), faults.count
    for name in catalog:
        with faults.reading(name):
            check_catalog_file(folder, name, info, faults)
    if faults.count > before:
        return
    videos = [
        workers.submit(video_faults, folder, catalog, info, keys, stats, decode)
        for keys in batched(video_keys(info.features), _VIDEOS_IN_A_TASK)
    ]
    used = check_catalog(folder, catalog, info, recipe, build, faults)
    for name in names:
        if name not in used and _is_shard(name):
            faults.add(f"{name}: is a stale file, to which no episode points")
    if recipe:
        check_holdouts(read_rows(folder, catalog), recipe, faults)
    check_frames(folder, catalog, info, tasks, stats, recipe, version, faults, scratch, workers)
    for future in videos:
        faults.extend(future.result())
    if decode and not faults.count:
        for index, (record, digest) in enumerate(
            zip(stored_records(folder), stored_digests(folder), strict=True)
        ):
            if record.digest != digest:
                faults.add(f"episode {index}: its digest is not that of what it records")


def _is_shard(name: str) -> bool:
    # LeRobot reads every table that it finds, even one that a file manager made.
    if name.startswith(("data/", "meta/episodes/")):
        return name.endswith(".parquet")
    return name.startswith("videos/") and not is_litter(name)


def _check_hashes(hashes: FileHashes, names: list[str], build: Build, faults: Faults) -> None:
    for name, digest in build.files.items():
        with faults.reading(name):
            if hashes[name] != digest:
                faults.add(f"{name}: has changed since the build (its hash differs from {BUILD})")
    for name in names:
        if not (name in build.files or name in UNHASHED or is_litter(name) or name.startswith(_TOOLS)):
            faults.add(f"{name}: is not part of the build ({BUILD} does not list it)")
