"""A fault at every request of a publish in turn, and rival publishers at every request."""

import contextlib
import functools
import os
import shutil
import signal
import threading

import pytest

from blockfactory import BlockfactoryError, InputError
from blockfactory.dataset.layout import ShardLimits
from blockfactory.hub import publish
from blockfactory.hub.local import Local
from blockfactory.hub.transaction import LostRace
from support.datasets import contents
from support.hub.routes import Reply, as_json
from support.releases import REPO, assert_released, dataset_files, published, small


@functools.cache
def verified_once(folder):
    local = Local(folder)
    local.preview = functools.cache(local.preview)
    local.preview()
    return local


@pytest.fixture(autouse=True)
def _quick(monkeypatch):
    monkeypatch.setattr(publish, "Local", verified_once)


@pytest.fixture(scope="module")
def split(tmp_path_factory):
    """Has video files that the next release lacks."""
    return small(tmp_path_factory.mktemp("split"), 3, limits=ShardLimits(video_frames=20))


def watch_readers(hub, *folders):
    """After every request, each name that a reader can ask for must hold one of these datasets, whole."""
    whole, seen = [dataset_files(contents(folder)) for folder in folders], {}

    def check():
        if repo := hub.repos.get(REPO):
            for name, commit in (repo.branches | repo.tags).items():
                if name == "main" and not repo.tags and not repo.contents():
                    continue
                assert "staging" in name or dataset_files(repo.contents(commit)) in whole, name
            assert all(seen.setdefault(tag, commit) == commit for tag, commit in repo.tags.items())
            assert "v3.0" in repo.branches or "v3.0" not in seen
            seen.update({"v3.0": True} if "v3.0" in repo.branches else {})

    hub.after_each = check


def each_request(hub, before, after):
    """Yields each request's number, with the Hub set back to where the publish of `after` starts."""
    if before:
        published(before)
    start = {name: repo.copy() for name, repo in hub.repos.items()}
    hub.requests.clear()
    published(after)
    requests = list(hub.requests)
    assert len(requests) > 20
    for request in requests:
        hub.repos = {name: repo.copy() for name, repo in start.items()}
        hub.requests.clear()
        hub.waits.clear()
        hub.commit_times.clear()
        yield request


def too_many(proceed):
    return as_json({"error": "Too many requests"}, 429, {"RateLimit": '"api";r=0;t=77'})


def dropped(proceed):
    return None


def reply_lost(proceed):
    proceed()


def timed_out_after_landing(proceed):
    proceed()
    return Reply(b"<html>Gateway Timeout</html>", 504, {"Content-Type": "text/html"})


@pytest.mark.parametrize(
    ("fault", "is_first"),
    [
        (too_many, False),
        pytest.param(dropped, False, marks=pytest.mark.slow),
        (reply_lost, False),
        (timed_out_after_landing, True),
    ],
)
def test_one_fault_is_ridden_out(hub, split, five, fault, is_first):
    for target in each_request(hub, None if is_first else split, five):
        watch_readers(hub, split, five)
        hub.intercept = lambda r, proceed, at=target.number: fault(proceed) if r.number == at else proceed()
        assert published(five).status == "released", target.path
        assert_released(hub, five, *["1.0.0", "1.1.0"][: 2 - is_first])
        if fault is too_many:
            assert hub.waits == [78], target.path


@pytest.mark.slow
def test_after_an_outage_the_same_command_completes_it(hub, split, five):
    for target in each_request(hub, split, five):
        watch_readers(hub, split, five)
        down = Reply(b"<html>Unavailable</html>", 503, {"Content-Type": "text/html"})
        hub.intercept = lambda r, proceed, at=target.number, down=down: down if r.number >= at else proceed()
        is_tidying = target.method == "DELETE"
        with contextlib.nullcontext() if is_tidying else pytest.raises(BlockfactoryError, match=r"^cannot "):
            published(five)
        hub.intercept = None
        assert published(five).status in ("released", "completed")
        assert_released(hub, five, "1.0.0", "1.1.0")


def stop_after_the_main_branch(hub, folder):
    hub.intercept = lambda request, proceed: Reply(status=500) if "/tag/" in request.path else proceed()
    with pytest.raises(BlockfactoryError, match="carries on"):
        published(folder)
    hub.intercept = None


def test_edits_to_an_unfinished_release_never_reach_its_tag(hub, three, five):
    published(three)
    stop_after_the_main_branch(hub, five)
    repo, whole = hub.repos[REPO], hub.repos[REPO].contents()
    repo.edit({"README.md": b"Edited.", "meta/stats.json": None})
    with pytest.raises(InputError, match=r"stats\.json"):
        published(five)
    repo.edit({"meta/stats.json": whole["meta/stats.json"]})
    assert published(five).status == "completed"
    assert repo.contents("release-1.1.0") == repo.contents("v3.0") == whole


def test_a_loser_leaves_a_stopped_winners_release_to_be_completed(hub, three, five, tmp_path):
    published(three)
    theirs = shutil.copytree(five, tmp_path / "theirs")
    (theirs / "README.md").write_text((five / "README.md").read_text() + "\nA note.\n")

    def overtake(request, proceed):
        if "/commit/main" in request.path:
            stop_after_the_main_branch(hub, theirs)
        return proceed()

    hub.intercept = overtake
    with pytest.raises(LostRace):
        published(five)
    assert published(theirs).status == "completed"
    assert_released(hub, five, "1.0.0", "1.1.0")


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("is_first", [pytest.param(True, marks=pytest.mark.slow), False])
def test_after_a_kill_the_same_command_completes_it(hub, split, five, is_first):
    for target in each_request(hub, None if is_first else split, five):
        watch_readers(hub, split, five)
        child, started = [], threading.Event()

        def kill(request, proceed, at=target.number, child=child, started=started):
            reply = proceed()
            if request.number == at:
                started.wait()
                os.kill(child[0], signal.SIGKILL)
            return reply

        hub.intercept = kill
        child.append(os.fork())
        if child == [0]:
            with contextlib.suppress(BaseException):
                published(five)
            os._exit(0)
        started.set()
        assert os.waitstatus_to_exitcode(os.waitpid(child[0], 0)[1]) == -signal.SIGKILL
        hub.intercept = None
        published(five)
        assert_released(hub, five, *["1.0.0", "1.1.0"][: 2 - is_first])


@pytest.mark.slow
@pytest.mark.parametrize("rival_has", ["other files", "the same files"])
def test_of_two_racing_publishers_one_wins_and_the_other_says_so(hub, three, five, tmp_path, rival_has):
    """The rival runs from start to end just before each request that writes."""
    theirs = five if rival_has == "the same files" else small(tmp_path / "two", 2)
    endings = set()
    for target in each_request(hub, three, five):
        if target.method in ("GET", "PUT") or any(
            part in target.path for part in ("/paths-info/", "/validate")
        ):
            continue
        watch_readers(hub, three, five, theirs)
        rival = []

        def overtake(request, proceed, at=target.number, rival=rival):
            if request.number == at:
                rival.append(published(theirs, allow_shrink=True))
            return proceed()

        hub.intercept = overtake
        try:
            ours = published(five).status
        except LostRace as error:
            assert "another publisher" in str(error)
            ours = "lost"
        endings.add((ours, rival[0].status))
        if theirs is five:
            assert_released(hub, five, "1.0.0", "1.1.0")
        else:
            # Once ours is on the main branch the race is over, and the rival's release comes after it.
            assert_released(hub, theirs, "1.0.0", *["1.1.0"] * (ours != "lost"), "2.0.0")
    assert ("lost", "released") in endings
    assert theirs is not five or ("released", "released") not in endings
