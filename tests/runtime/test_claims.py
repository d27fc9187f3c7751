import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier, Event

import pytest

from blockfactory import heartbeat
from blockfactory.runtime import claims
from blockfactory.runtime.claims import made_once, meanwhile

CLAIMANT = """
import sys
from pathlib import Path
from blockfactory.runtime.claims import made_once

def make():
    print(flush=True)
    sys.stdin.readline()
    Path(sys.argv[1]).write_text("theirs")

made_once(Path(sys.argv[1] + ".claim"), lambda: None, make)
"""


def text_of(path, make=lambda: "ours"):
    return made_once(path.with_suffix(".claim"), lambda: path.read_text() if path.exists() else None, make)


@pytest.fixture
def claimant(tmp_path):
    """Another process that is making `slow`, and finishes when its input closes."""
    command = [sys.executable, "-c", CLAIMANT, tmp_path / "slow"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield process
        process.kill()


def test_of_many_that_ask_at_once_one_makes_it(tmp_path):
    made, start = [], Barrier(64)

    def make():
        made.append("it")
        Event().wait(0.1)
        (tmp_path / "partial").write_text("it")
        (tmp_path / "partial").replace(tmp_path / "thing")
        return "it"

    def ask(_):
        start.wait()
        return text_of(tmp_path / "thing", make)

    with ThreadPoolExecutor(64) as threads:
        assert list(threads.map(ask, range(64))) == ["it"] * 64
    assert made == ["it"]


def test_a_waiting_process_does_the_chores_that_need_no_wait(claimant, tmp_path):
    done = []
    with meanwhile(
        lambda: done.append(text_of(tmp_path / "slow")),
        lambda: 1 / 0,
        lambda: done.append(text_of(tmp_path / "other")),
        claimant.stdin.close,
    ):
        assert text_of(tmp_path / "slow") == "theirs"
    assert done == ["ours"]


def test_nobody_does_chores_without_a_wait(tmp_path):
    done = []
    with meanwhile(lambda: done.append(1)):
        assert text_of(tmp_path / "thing") == "ours"
    assert not done


def test_a_claim_ends_with_its_process(claimant, tmp_path, monkeypatch):
    monkeypatch.setattr(claims, "_MOST_POLLS", sys.maxsize)
    with meanwhile(claimant.kill):
        assert text_of(tmp_path / "slow") == "ours"


def test_a_stopped_claimant_is_waited_for_with_heartbeats_and_not_for_ever(claimant, tmp_path, monkeypatch):
    beats = []
    monkeypatch.setattr(claims, "_MOST_POLLS", 30)
    monkeypatch.setattr(heartbeat, "_listener", lambda: beats.append(1))
    claimant.send_signal(signal.SIGSTOP)
    assert text_of(tmp_path / "slow") == "ours"
    assert len(beats) > 1


def test_a_folder_that_takes_no_claim_only_costs_time(tmp_path):
    (tmp_path / "file").touch()
    assert text_of(tmp_path / "file" / "thing") == "ours"
