import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from blockfactory import InputError, verify_dataset
from blockfactory.studio.folders import Folders
from blockfactory.studio.session import Session
from support.program import wait_until
from support.studio import serving_studio


def test_an_instruction_needs_no_view_before_it(tmp_path):
    session = Session(Folders([tmp_path]))
    number = session.instruct("flip the green block", None, 1)
    with pytest.raises(InputError, match="busy"):
        session.instruct("spell CAT", None, 1)
    session.speed = 0
    wait_until(lambda: session.run(number).state != "running")
    assert session.run(number).state == "success"


def test_the_playground_outlives_a_fault_of_its_own(tmp_path, monkeypatch):
    session = Session(Folders([tmp_path]))
    session.view(0, None)
    wait_until(lambda: not session.view(0, None)["busy"])
    with monkeypatch.context() as patch:
        patch.setattr("blockfactory.playground.table.examples", lambda _: 1 / 0)
        number = session.instruct("dance", None, 1)
        wait_until(lambda: session.run(number).state != "running")
    assert "ZeroDivisionError" in session.run(number).message
    session.speed, number = 0, session.instruct("flip the green block", None, 1)
    wait_until(lambda: session.run(number).state == "success")


def test_each_part_of_a_sentence_is_an_episode_whose_instruction_stands_alone(tmp_path):
    session = Session(Folders([tmp_path]))
    session.speed = 0
    for text in ("turn the gren block upside down and then put it on blue", "undo"):
        session.instruct(text, None, 1)
        wait_until(lambda: not session.view(0, None)["busy"])
    *parts, undone = map(session.run, (1, 2, 3))
    assert [(each.take.trajectory.instruction, each.take.skill.name) for each in parts] == [
        ("Turn the green block upside down.", "flip"),
        ("Put the green block on the blue block.", "stack"),
    ]
    assert parts[0].details()["then"] == parts[1].instruction
    assert undone.state == "success" and undone.take is None and "no dataset" in undone.message


@pytest.mark.slow
def test_ctrl_c_in_the_middle_of_a_save_ends_cleanly(tmp_path):
    with ThreadPoolExecutor(1) as thread, serving_studio(tmp_path) as studio:
        studio.post("playground/speed", speed=0)
        runs = [studio.instruct(text)["number"] for text in ("put purple on blue", "spell CAT")]
        thread.submit(studio.post, "playground/save", name="unfinished", runs=runs, ticket="only")
        wait_until(lambda: any(tmp_path.glob("out/playground/.unfinished*")))
    # The server gives a request a few seconds, in which a fast machine finishes the save.
    for left in tmp_path.glob("out/playground/*"):
        assert left.name == "unfinished" and verify_dataset(left) == []


def test_what_is_picked_up_stays_in_the_hand_until_an_instruction_is_understood(tmp_path):
    session = Session(Folders([tmp_path]))
    session.speed = 0
    for text, state, held in (
        ("pick up the red block", "success", 0),
        ("put it on blue", "success", None),
        ("pick up the red block", "success", 0),
        ("juggle it", "unknown", 0),
        ("put it on the pink block", "refused", 0),
        ("put red on green", "success", None),
    ):
        run = session.run(session.instruct(text, None, 1))
        session._submit((idle := threading.Event()).set)
        assert idle.wait(60)
        assert (run.state, session._table.world().held) == (state, held), run.message
