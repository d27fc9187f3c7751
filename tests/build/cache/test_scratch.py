from dataclasses import replace

from blockfactory import load_recipe
from blockfactory.build.cache import scratch
from blockfactory.build.executors.resources import BuildResources
from blockfactory.build.pipeline import build_with
from support.tabletop import files_of


def test_the_scratch_folder_holds_only_what_is_not_yet_assembled(smoke_dataset, tmp_path, monkeypatch):
    """In waves of two, as a batched engine's orders go."""
    monkeypatch.setattr(scratch, "_LEAST_BATCH", 2)
    monkeypatch.setattr(scratch, "_REFILLS", 1)
    recipe, entries = load_recipe("smoke"), []

    def count(stage):
        entries.append(len(list(tmp_path.rglob("*.entry"))))

    resources = replace(BuildResources.for_recipe(recipe, 1, envs=1), in_process=True)
    build_with(resources, recipe, tmp_path / "out", count, keep_cache=False)
    assert max(entries) == 2 and entries[-1] == 0
    assert files_of(tmp_path / "out") == files_of(smoke_dataset)
