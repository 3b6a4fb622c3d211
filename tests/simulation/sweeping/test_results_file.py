import json
import signal
import threading

import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_array

import onebit
from onebit.datasets import Dataset
from onebit.simulation.sweeping import runs
from onebit.simulation.sweeping.results_file import digest

X = np.random.default_rng(0).normal(size=(200, 3))
Y = X.argmax(axis=1)


def sweep(results=None, values=(0.1, 0.5), data=(X, Y), seeds=2, **options):
    return onebit.sweep(data, "bpa", {"epsilon": values}, seeds=seeds, results=results, **options)


def same(first, second):
    return first.to_frame().equals(second.to_frame()) and repr(first) == repr(second)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "runs.jsonl"


def test_a_rerun_plays_only_what_is_new(path, played):
    first = sweep(path)
    played.clear()
    assert same(sweep(path), first)
    sweep(path, metric="greedy_error_rate", values=["0.50", "0.1"])
    assert [run for run in played if run[1] < 10] == []
    larger = sweep(path, [0.1, 0.5, 0.9], seeds=3)
    new = [(0.1, 2), (0.5, 2), (0.9, 0), (0.9, 1), (0.9, 2)]
    assert sorted(played) == [(f"bpa:epsilon={value}", seed) for value, seed in new]
    assert same(larger, sweep(None, [0.1, 0.5, 0.9], seeds=3))


def test_a_file_cut_anywhere_resumes_to_the_same_results(path):
    expected, whole = sweep(path), path.read_bytes()
    header = whole.index(b"\n")
    for cut in [
        0,
        1,
        header - 1,
        header,
        header + 1,
        header + 9,
        len(whole) // 2,
        len(whole) - 2,
        len(whole) - 1,
    ]:
        path.write_bytes(whole[:cut])
        assert same(sweep(path), expected)
        assert sorted(path.read_bytes().splitlines()) == sorted(whole.splitlines())


def test_a_file_saved_by_a_windows_editor_is_read(path, played):
    expected = sweep(path)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n\r\n"))
    played.clear()
    assert same(sweep(path), expected)
    assert played == []


def test_ctrl_c_keeps_the_finished_runs_and_says_how_to_resume(path, monkeypatch):
    play, once = runs.play, threading.Lock()

    def interrupted(task, policy, seed, totals, stop):
        if policy.epsilon == 0.5:
            if once.acquire(blocking=False):
                signal.raise_signal(signal.SIGINT)
            stop.wait(30)
        return play(task, policy, seed, totals, stop)

    with monkeypatch.context() as patch:
        patch.setattr(runs, "play", interrupted)
        with pytest.raises(KeyboardInterrupt, match="same call again"):
            sweep(path)
    assert 2 <= len(path.read_text().splitlines()) <= 3
    assert same(sweep(path), sweep())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"data": (X + (X[7, 1] == X), Y)}, "other data"),
        ({"data": (X, Y[::-1])}, "other data"),
        ({"rounds": 50}, "rounds=200, not 50"),
        ({"shuffle": False}, "shuffle=True, not False"),
        ({"scale": False}, "scale=True, not False"),
    ],
)
def test_a_file_made_for_something_else_is_refused_untouched(path, change, message):
    sweep(path)
    before = path.read_bytes()
    with pytest.raises(onebit.InputError, match=message):
        sweep(path, **change)
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    "content", [b"a,b\n1,2\n", b"notes", b'{"a": 1}\n', b"\xff\x00", b"[" * 9999], ids=len
)
def test_any_other_file_is_refused_untouched(path, content):
    path.write_bytes(content)
    with pytest.raises(onebit.InputError, match="not the results file"):
        sweep(path)
    assert path.read_bytes() == content


def test_damage_a_newer_format_and_bad_places_are_named(path):
    sweep(path)
    lines = path.read_text().splitlines(keepends=True)
    for damaged in ("oops\n", '{"policy": "bpa", "seed": 0, "metrics": {"error_rate": NaN}}\n'):
        path.write_text("".join([*lines[:2], damaged, *lines[2:]]))
        with pytest.raises(onebit.InputError, match="line 3"):
            sweep(path)
    path.write_text(json.dumps(json.loads(lines[0]) | {"version": 2}))
    for place, message in [
        (path, "version 2"),
        (path.parent, "not a plain file"),
        (path.parent / "a/b", "no folder"),
    ]:
        with pytest.raises(onebit.InputError, match=message):
            sweep(place)


def test_a_file_of_version_1_opens(path, played, caplog):
    """Files like this are in users' hands: never change it."""
    path.write_text(
        '{"format": "onebit-sweep", "version": 1, "onebit": "0.0.1", "data": '
        '"sha256:c6dcdcc472c0ab6cdb5c9ac95ffc88372c8158f03eae7802e00f28a0b7f7ee5a", '
        '"job": "classifier", "rounds": 3, "shuffle": true, "scale": true}\n'
        '{"policy": "bpa:epsilon=0.5,decay=0,C=1,variant=I", "seed": 0, '
        '"metrics": {"error_rate": 0.125, "greedy_error_rate": 0.25}}\n'
    )
    found = sweep(path, [0.5], ([[0.0, 1.0], [1.0, 0.0], [2.0, 0.5]], ["a", "b", "b"]), seeds=1)
    assert found.to_frame()["error_rate"].to_list() == [0.125]
    assert all(seed > 0 for _, seed in played)
    assert "begun by onebit '0.0.1'" in caplog.text


def test_the_digests_of_version_1_never_change():
    labels, actions = np.array([0, 1], np.int32), ("a", "b")
    frame = pl.DataFrame(
        {"x": [1.5, None], "text": ["é", None], "list": [["p"], []], "nest": [{"k": 1.0}, None]}
    )
    kinds = [
        Dataset(frame, labels, actions),
        Dataset(csr_array(np.eye(2)), csr_array(np.eye(2, dtype=bool)), actions),
        onebit.envs.Bernoulli([0.5, 0.4]),
        onebit.envs.Gaussian([0.5, 0.4], 2),
        onebit.envs.Adversarial([[0, 1], [1, 0]]),
        onebit.envs.Logistic([[1, 0], [0, 1]], [2, 0]),
        onebit.envs.Logistic([[1, 0], [0, 1]], [2, 0], link="probit"),
    ]
    assert (
        " ".join(digest(each)[7:15] for each in kinds)
        == "ab872348 d67ab935 734fabe2 4cf75c04 dc008de4 90dcd5ea 9549956a"
    )
