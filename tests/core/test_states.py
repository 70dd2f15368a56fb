import itertools

import pytest

from jupyter_agent._core.states import Signal, State, advance

# Written out apart from the table, so that a change to either shows.
MOVES = """
queued start running | running block waiting | waiting unblock running | running succeed succeeded
queued fail failed | running fail failed | waiting fail failed
queued stop cancelling | running stop cancelling | waiting stop cancelling
cancelling drained cancelled | cancelling drained_at_limit exhausted | cancelling give_up abandoned
queued die abandoned | running die abandoned | waiting die abandoned | cancelling die abandoned
"""
EXPECTED = {
    (state, signal): after
    for state, signal, after in map(str.split, MOVES.strip().replace("\n", "|").split("|"))
}


@pytest.mark.parametrize(("state", "signal"), list(itertools.product(State, Signal)))
def test_every_pair(state, signal):
    assert advance(state, signal) == EXPECTED.get((state, signal), state)


def test_the_final_states_are_those_that_nothing_leaves():
    assert {state for state in State if not state.final} == {state for state, _ in EXPECTED}
