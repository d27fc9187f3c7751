from hypothesis import given
from hypothesis import strategies as st

from blockfactory.dataset.faults import Faults


@given(st.lists(st.lists(st.sampled_from(["has a NaN", "is short", "is odd\n!"]), max_size=5), max_size=4))
def test_checks_that_run_apart_list_what_they_would_in_a_row(checks):
    together, merged = Faults(), Faults()
    for number, found in enumerate(checks):
        apart = Faults()
        for episode, fault in enumerate(found):
            for faults in (together, apart):
                faults.add(f"episode {10 * number + episode}: {fault}")
        merged.extend(apart)
    assert (merged.lines(), merged.count) == (together.lines(), together.count)
