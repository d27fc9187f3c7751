import pytest

from blockfactory import InputError
from blockfactory.studio.folders import Folders
from blockfactory.studio.session import Session
from support.program import wait_until


def test_an_instruction_needs_no_view_before_it(tmp_path):
    session = Session(Folders([tmp_path]))
    number = session.instruct("flip the green block", None, 1)
    with pytest.raises(InputError, match="busy"):
        session.instruct("spell CAT", None, 1)
    session.speed = 0
    wait_until(lambda: session.run(number).state != "running")
    assert session.run(number).state == "success"
