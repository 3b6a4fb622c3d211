from unittest.mock import create_autospec
from urllib.error import URLError

import numpy as np
import pytest
from scipy import sparse
from sklearn import datasets
from sklearn.linear_model import Perceptron
from sklearn.utils import Bunch

from onebit import InputError
from onebit.datasets import read
from onebit.datasets.synthetic import synthetic


@pytest.fixture
def fetcher(monkeypatch):
    """Replace one of scikit-learn's fetchers with a mock that checks its arguments."""
    monkeypatch.delenv("ONEBIT_DATA", raising=False)

    def replace(name, **behaviour):
        mock = create_autospec(getattr(datasets, name), **behaviour)
        monkeypatch.setattr(datasets, name, mock)
        return mock

    return replace


def test_digits_are_those_of_scikit_learn():
    data, (pixels, digits) = read("digits"), datasets.load_digits(return_X_y=True)
    np.testing.assert_array_equal(data.contexts, pixels)
    np.testing.assert_array_equal(np.array(data.actions)[data.labels], digits)


def test_a_file_wins_over_a_name_but_a_folder_does_not(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("x,label\n1,a\n2,b\n", "letter")
    (tmp_path / "digits").mkdir()
    assert (len(read("letter")), len(read("digits"))) == (2, 1797)


def test_synthetic_sets_follow_their_recipe():
    clean, noisy = read("synsep"), read("synnonsep")
    assert clean.contexts.shape == (100_000, 400)
    assert clean.contexts.has_canonical_format
    assert 35 <= clean.contexts.sum(axis=1).min() <= clean.contexts.sum(axis=1).max() <= 55
    assert set(clean.contexts[:, 120:].sum(axis=1)) == {20}
    np.testing.assert_allclose(clean.contexts[:, 120:].mean(axis=0), 20 / 280, atol=0.005)
    assert np.mean(clean.labels != noisy.labels) == pytest.approx(0.05, abs=0.003)


def test_synsep_is_separable():
    data = synthetic("synsep", noise=0, rows=2000)
    assert Perceptron(random_state=0).fit(data.contexts, data.labels).score(data.contexts, data.labels) == 1


@pytest.mark.parametrize(
    ("name", "shape", "actions"),
    [
        ("letter", (20000, 16), 26),
        ("pendigits", (10992, 16), 10),
        ("segment", (2310, 19), 7),
        ("rcv1", (18554, 47236), 52),
        ("rcv1-top", (23428, 47236), 4),
        ("yeast", (2417, 103), 14),
    ],
)
def test_sets_from_the_data_folder(shared_data, monkeypatch, name, shape, actions):
    monkeypatch.setenv("ONEBIT_DATA", str(shared_data))
    data = read(name)
    assert (data.name, data.contexts.shape, len(data.actions)) == (name, shape, actions)


def test_a_data_folder_that_lacks_the_set(tmp_path, monkeypatch):
    monkeypatch.setenv("ONEBIT_DATA", str(tmp_path))
    with pytest.raises(InputError, match=r"letter\.csv\.gz.*ONEBIT_DATA"):
        read("letter")


def test_uci_sets_come_from_openml(fetcher):
    fetched = Bunch(
        data=np.array([[1.0, 2], [3, 4]]), target=np.array(["9", "0"], object), feature_names="xy"
    )
    fetch = fetcher("fetch_openml", return_value=fetched)
    data = read("pendigits")
    fetch.assert_called_once_with(data_id=32, as_frame=False, parser="liac-arff")
    assert (data.contexts.to_dict(as_series=False), data.actions) == ({"x": [1, 3], "y": [2, 4]}, (0, 9))


@pytest.mark.parametrize(
    ("name", "kept"),
    [("rcv1", {0: "C15", 2: "GCRIM"}), ("rcv1-top", {0: "CCAT", 1: "CCAT", 2: "GCAT", 3: "GCAT"})],
)
def test_rcv1_keeps_the_documents_of_one_group(fetcher, name, kept):
    topics = np.array(["C15", "C151", "C17", "CCAT", "GCAT", "GCRIM"], object)
    documents = ["C15 C151 CCAT", "C15 C17 CCAT", "GCAT GCRIM", "GCAT", "C17 CCAT GCAT GCRIM"]
    target = sparse.csr_matrix([np.isin(topics, document.split()) for document in documents], dtype=np.uint8)
    fetcher("fetch_rcv1", return_value=Bunch(data=sparse.eye(5).tocsr(), target=target, target_names=topics))
    data = read(name)
    assert dict(zip(data.contexts.indices, np.array(data.actions)[data.labels], strict=True)) == kept


def test_multilabel_sets_are_downloaded_with_their_tags(fetcher):
    names, marks = np.array(["B", "A"], object), np.array([[1, 1], [1, 0]], np.uint8)
    rcv1 = Bunch(data=sparse.eye(2).tocsr(), target=sparse.csr_matrix(marks), target_names=names)
    words = np.where(marks, "TRUE", "FALSE").astype(object)
    fetcher("fetch_rcv1", return_value=rcv1)
    fetcher(
        "fetch_openml",
        return_value=Bunch(data=np.eye(2), feature_names="xy", target=words, target_names=names),
    )
    for name, actions in (("rcv1-topics", ("A", "B")), ("yeast", ("y_A", "y_B"))):
        data = read(name)
        assert (data.actions, data.labels.toarray().tolist()) == (actions, [[1, 1], [0, 1]])


@pytest.mark.parametrize(("name", "function"), [("letter", "fetch_openml"), ("rcv1", "fetch_rcv1")])
def test_a_failed_download_points_to_the_data_folder(fetcher, name, function):
    fetcher(function, side_effect=URLError("no route"))
    with pytest.raises(InputError, match=r"no route.*ONEBIT_DATA"):
        read(name)
