"""Commands leave other people's files alone, and end cleanly when something runs out."""

import errno
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from blockfactory import BlockfactoryError, InputError
from support.datasets import contents
from support.program import is_gone, run, started, wait_until
from support.releases import command


@pytest.fixture(autouse=True)
def _in_a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=["preview", "diff", "leaderboard"])
def writing(request, smoke_dataset, tmp_path_factory):
    """A command, and a file that it writes."""
    Path("there").mkdir()
    if request.param == "preview":
        return ("preview", smoke_dataset, "--episodes", 1, "--out", "there"), Path("there/sheet.png")
    page = Path("there/page.html")
    if request.param == "diff":
        return ("diff", smoke_dataset, smoke_dataset, "--no-estimate", "--html", page), page
    from blockfactory import EvalOptions, evaluate_policy, load_recipe

    evaluate_policy("random", load_recipe("smoke"), EvalOptions(1, max_seconds=0.1, out=Path("a.json")))
    return ("leaderboard", "a.json", "--out", page), page


def test_only_our_own_files_are_replaced_unasked_and_never_by_half_of_one(writing, monkeypatch):
    arguments, file = writing
    file.write_bytes(b"mine")
    with pytest.raises(InputError, match=r"is not a file that blockfactory wrote.*--replace"):
        command(*arguments)
    assert contents(Path("there")) == {file.name: b"mine"}
    command(*arguments, "--replace")
    before = contents(Path("there"))
    assert b"mine" in before.values() and before[file.name] != b"mine"

    def fill_the_disk(partial, target):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "replace", fill_the_disk)
    with pytest.raises(BlockfactoryError, match="no room for"):
        command(*arguments)
    assert contents(Path("there")) == before


def test_a_closed_terminal_ends_a_build_cleanly(empty_cache):
    with started("build", "smoke", "--episodes", "400", "--workers", "2") as process:
        wait_until(lambda: any(empty_cache.rglob("*.entry")))
        os.killpg(process.pid, signal.SIGHUP)
        errors = process.communicate(timeout=120)[1]
    assert process.returncode == 129 and errors.splitlines()[-1].startswith("Stopped."), errors
    assert "warning" not in errors.lower() and not Path("out").exists()
    wait_until(lambda: is_gone(process.pid))


def test_under_nohup_the_signal_stays_ignored():
    script = "import blockfactory.runtime.signals as s, signal; s.unwind_on_signals(); signal.raise_signal(1)"
    for prefix, status in (([], 129), (["nohup"], 0)):
        reset = None if prefix else lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL)
        done = subprocess.run([*prefix, sys.executable, "-c", script], capture_output=True, preexec_fn=reset)
        assert done.returncode == status


SHORT_OF_MEMORY = """
import resource, sys, psutil, numpy as np
from blockfactory.cli import main
from blockfactory.render.encode import ClipEncoder

encoder, picture = ClipEncoder(4096, 4096, 20, sys.argv[1]), np.zeros((4096, 4096), np.int32)
ClipEncoder(64, 64, 20, "h264").add_packed(picture)
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + (16 << 20), -1))
main.app = lambda: encoder.add_packed(picture)
main.main()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce the limit")
@pytest.mark.parametrize("codec", ["h264", "av1"])
def test_an_encoder_without_memory_says_so(codec):
    done = subprocess.run([sys.executable, "-c", SHORT_OF_MEMORY, codec], capture_output=True, text=True)
    assert done.returncode == 1 and "Traceback" not in done.stderr, done.stderr
    assert "at 4096x4096, is out of memory; use fewer --workers" in done.stderr


PLUGIN = """
from dataclasses import replace
from pathlib import Path

from blockfactory.skills.tasks import move


class Say(move.Move):
    name = "say"
    tone: str = "calm"

    def sample(self, domain, streams):
        words = (Path(__file__).parent / "words" / f"{self.tone}.txt").read_text()
        return replace(super().sample(domain, streams), instruction=words)
"""
SAYING = """
episodes: 1
fps: 5
skills: say
cameras: {front: {width: 32, height: 32}, wrist: null}
holdout: {loud: {skills: {say: {tone: loud}}}}
"""


@pytest.mark.slow
def test_a_plug_ins_data_is_in_its_key_and_its_dataset_opens_without_it(monkeypatch, tmp_path):
    files = {
        "plugin/saying.py": PLUGIN,
        "plugin/words/calm.txt": "Please.",
        "plugin/words/loud.txt": "Now!",
        "plugin/talk-1.2.dist-info/METADATA": "Name: talk\nVersion: 1.2\n",
        "plugin/talk-1.2.dist-info/entry_points.txt": "[blockfactory.skills]\nsay = saying:Say\n",
        "mine.yaml": SAYING,
    }
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    with monkeypatch.context() as patch:
        patch.setenv("PYTHONPATH", str(tmp_path / "plugin"))
        run("build", "mine.yaml", "--workers", 1)
        Path("plugin/words/calm.txt").write_text("If you would.")
        assert json.loads(run("build", "mine.yaml", "--workers", 1, "--json").stdout)["simulated"] == 1
    assert "say from talk 1.2" in Path("out/mine/README.md").read_text()
    assert command("verify", "out/mine", "--replay")["absent_skills"] == ["say"]
    assert command("diff", "out/mine", "smoke", "--no-estimate")["episodes"]["shared"] == 0
    command("export", "out/mine")
    assert "If you would." in Path("out/mine-v2.1/meta/tasks.jsonl").read_text()
    with pytest.raises(InputError, match="say"):
        command("plan", "out/mine/meta/recipe.yaml")
