import numpy as np
import pytest

from onebit.simulation.tally import Tally, window_means
from onebit.simulation.tasks.task import Baseline, Metric, Problem


@pytest.mark.parametrize("rounds", [1, 19, 400, 401, 12_345])
def test_curves_equal_those_of_the_rounds_however_they_arrive(rounds):
    random = np.random.default_rng(rounds)
    wrong = random.random(rounds) < 0.3
    tally = Tally(Problem("", {}, rounds, (), [Metric("error", "", "")], Baseline("", "", {})))
    for chunk in np.split(wrong, np.unique(random.integers(rounds, size=30))):
        if len(chunk):
            tally.add([chunk], seconds=1)

    ends = tally.ends()
    assert ends[-1] == rounds
    assert tally.value(tally.problem.metrics[0]) == pytest.approx(wrong.mean())
    assert tally.totals("error") == pytest.approx([wrong[:end].sum() for end in ends])
    # The last block may be short, and its window with it.
    starts = np.maximum(ends[0] * np.arange(1, len(ends) + 1) - tally.window, 0)
    expected = [wrong[start:end].mean() for start, end in zip(starts, ends, strict=True)]
    assert window_means(tally.totals("error"), ends) == pytest.approx(expected)
