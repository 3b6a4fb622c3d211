import re

import numpy as np
import pytest
from sklearn.metrics import hamming_loss

import onebit
from onebit.datasets.coerce import as_dataset
from onebit.simulation.tasks import tagging

NAMES = np.array(["ant", "bee", "cat", "dog"])


@pytest.fixture(scope="module")
def tagged():
    contexts = np.random.default_rng(0).normal(size=(500, 4))
    return contexts, [NAMES[row].tolist() for row in contexts > [0.8, -0.6, 0.5, -0.3]]


def marks(sets):
    return np.array([np.isin(NAMES, list(tags)) for tags in sets])


def test_the_metrics_are_those_of_the_sets_on_record(tagged):
    result = onebit.simulate(tagged, "bpas:epsilon=0.3", rounds=700)
    frame = result.to_frame()
    truth = [tagged[1][row] for row in frame["row"]]
    assert frame["label"].to_list() == truth
    assert result.actions == list(map(tuple, frame["action"].to_list()))
    assert frame["reward"].to_list() == (marks(truth) & marks(result.actions)).sum(axis=1).tolist()
    assert result.played_hamming_loss == pytest.approx(hamming_loss(marks(truth), marks(result.actions)))
    assert result.hamming_loss == pytest.approx(hamming_loss(marks(truth), marks(frame["greedy_action"])))
    wrong_first = [not tags or tags[0] not in true for tags, true in zip(result.actions, truth, strict=True)]
    assert result.played_one_error == pytest.approx(np.mean(wrong_first))
    assert result.hamming_loss < min(0.2, result.played_hamming_loss)


def test_the_length_of_chunks_changes_nothing(tagged, monkeypatch):
    whole = onebit.simulate(tagged, "bpas")
    monkeypatch.setattr(tagging, "_CHUNK_CELLS", 12)
    assert onebit.simulate(tagged, "bpas").to_frame().equals(whole.to_frame())


@pytest.mark.parametrize(
    ("sets", "detail", "expected"),
    [
        (
            ["ab", "b", "abc", "ab", ""],
            "'b', 'a'",
            [0.7, 14 / 15, 52 / 75, 0.2, 4 / 15, 2, 0.3],
        ),
        (["a", "b", "b", "c", "d"], "empty, with 'b' ranked first", [0, 0, 0, 0.6, 0.25, 0, 0.5]),
    ],
)
def test_the_best_constant_set(sets, detail, expected):
    data = as_dataset((np.zeros((5, 1)), list(map(list, sets))))
    baseline = tagging.Tagging(data, rounds=None, shuffle=True, scale=True).problem.baseline
    assert baseline.detail == detail
    assert list(baseline.values.values()) == pytest.approx(2 * expected)


def test_the_tables_fit_80_columns_and_the_report_draws_both_sets(tagged, tmp_path):
    comparison = onebit.compare(tagged, ["bpas", "bpas:epsilon=0.123456789,C=0.123456789"], seeds=2)
    text, row = str(comparison), comparison.to_frame().row(0, named=True)
    assert max(map(len, text.splitlines())) <= 80
    assert "…" not in text
    shown = re.findall(r"(?m)^bpas +(\S+)", text)
    assert shown == [f"{row['precision']:.1%}", f"{row['played_precision']:.1%}"]

    comparison.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.count("<table") == 2
    assert page.count("Greedy sets, cumulative") == page.count("Played sets, cumulative") == 7


def test_a_policy_of_the_other_job_is_refused_in_terms_of_the_data(tagged, blobs):
    for policy in ("bpa:C=1", onebit.policies.BPA()):
        with pytest.raises(onebit.InputError, match=r"for a classifier, but the data is multilabel.*bpas"):
            onebit.simulate(tagged, policy)
    with pytest.raises(onebit.InputError, match="for a tagger, but the data is not multilabel"):
        onebit.simulate(blobs, "bpas")


def test_weighted_copies_are_played_in_proportion():
    data = as_dataset((np.eye(2), [["a"], ["b", "c", "d"]])).to_multiclass("weighted-copy")
    assert len(onebit.simulate(data, "bpa").actions) == 2
    rows = onebit.simulate(data, "bpa", rounds=12_000).to_frame()["row"]
    assert np.bincount(rows) / 12_000 == pytest.approx([1 / 2, 1 / 6, 1 / 6, 1 / 6], abs=0.015)
