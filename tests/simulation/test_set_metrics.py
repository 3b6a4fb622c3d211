import numpy as np
import pytest
from scipy import sparse
from sklearn import metrics

from onebit.simulation.tasks.set_metrics import METRICS, match


def measured(truth, sets):
    """Each metric in each round, for sets given as lists in order."""
    positions = np.zeros(truth.shape, np.int32)
    for row, tags in zip(positions, sets, strict=True):
        row[tags] = np.arange(1, len(tags) + 1)
    first = np.array([tags[0] if tags else -1 for tags in sets], np.int32)
    true = sparse.csr_array(truth)
    matches, listed = match(
        true.indptr.astype(np.int64), true.indices, np.arange(len(sets)), positions, first
    )
    assert listed.tolist() == [tag for tags in sets for tag in tags]
    values = matches.measures(truth.sum(axis=1), truth.shape[1])
    return {metric.name: value for metric, value in zip(METRICS[:7], values, strict=True)}


@pytest.mark.parametrize(
    ("true", "played", "expected"),
    [
        ([0, 3], [3, 0], [1, 1, 1, 0, 0, 2, 0]),
        ([0, 3], [1, 0, 2], [1 / 3, 1 / 2, 2 / 5, 1, 3 / 4, 3, (1 + 1 + 1 / 3) / 2]),
        ([0, 3], [0, 1, 2], [1 / 3, 1 / 2, 2 / 5, 0, 3 / 4, 3, (1 + 2 / 3 + 1 / 3) / 2]),
        ([0, 3], [], [0, 0, 0, 1, 1 / 2, 0, 1]),
        ([], [2], [0, 1, 0, 1, 1 / 4, 1, 1 / 2]),
        ([], [], [0, 1, 1, 1, 0, 0, 0]),
    ],
)
def test_cases_worked_by_hand(true, played, expected):
    values = measured(np.isin([range(4)], true), [played]).values()
    assert [float(value[0]) for value in values] == pytest.approx(expected)


def test_agrees_with_scikit_learn():
    random = np.random.default_rng(0)
    truth, played = random.random((2, 500, 6)) < 0.25
    values = measured(truth, [random.permutation(np.flatnonzero(row)).tolist() for row in played])
    expected = {
        "precision": metrics.precision_score(truth, played, average="samples", zero_division=0),
        "recall": metrics.recall_score(truth, played, average="samples", zero_division=1),
        "f1": metrics.f1_score(truth, played, average="samples", zero_division=1),
        "hamming_loss": metrics.hamming_loss(truth, played),
    }
    assert {name: values[name].mean() for name in expected} == pytest.approx(expected)
