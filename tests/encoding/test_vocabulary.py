"""Names get columns, in bounded memory."""

import pytest

from onebit.encoding.vocabulary import Vocabulary


def column(vocabulary, name, grow=True):
    [number], _ = vocabulary.look_up({name: 1.0}, grow=grow)
    return number


def test_names_keep_the_columns_of_their_first_appearance():
    vocabulary = Vocabulary()
    assert vocabulary.look_up({"a": 1.0, "b": 2.0}, grow=True) == ([0, 1], [1.0, 2.0])
    assert vocabulary.look_up({"c": 3.0, "a": 4.0}, grow=True) == ([2, 0], [3.0, 4.0])


def test_without_growing_unknown_names_are_left_out():
    vocabulary = Vocabulary(["a"])
    assert vocabulary.look_up({"b": 2.0, "a": 1.0, "c": 3.0}, grow=False) == ([0], [1.0])
    assert len(vocabulary) == 1


@pytest.mark.parametrize("limit", [1, 2, 7, 16])
def test_past_the_limit_new_names_share_the_later_columns(limit):
    vocabulary = Vocabulary(map(str, range(limit)), limit)
    names = [f"name {number} \ud800" for number in range(300)]
    shared = [column(vocabulary, name) for name in names]
    assert set(shared) == set(range(limit // 2, limit))
    assert [column(vocabulary, name, grow=False) for name in names] == shared
    assert len(vocabulary) == limit


def test_a_row_lists_a_shared_column_once():
    columns, values = Vocabulary(limit=8).look_up({str(number): 1.0 for number in range(100)}, grow=True)
    assert sorted(columns) == list(range(8))
    assert len(values) == 8


def test_huge_names_are_told_apart_but_not_stored():
    vocabulary, stem = Vocabulary(), "x" * 100_000
    assert [column(vocabulary, stem + end) for end in "aba"] == [0, 1, 0]
    assert max(map(len, vocabulary.columns)) < 1000
    assert column(Vocabulary(vocabulary.columns), stem + "b", grow=False) == 1
