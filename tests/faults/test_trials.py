"""The first trials of `scripts/faults`."""

import pytest

from tests.faults.trial import run_trial


@pytest.mark.parametrize("seed", range(14))  # two for each kind of work
def test_the_trial_is_clean(seed, forks, tmp_path):
    _, problems = run_trial(seed, forks, tmp_path)
    assert problems == []
