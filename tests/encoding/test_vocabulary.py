"""Names get columns, in bounded memory."""

import pytest

from onebit.encoding.names import WORD
from onebit.encoding.vocabulary import Vocabulary


def word(text):
    return f"text{WORD}{text}"


def test_names_keep_the_columns_of_their_first_appearance():
    vocabulary = Vocabulary()
    assert vocabulary.look_up({"a": 1.0, word("b"): 2.0}, grow=True) == {0: 1.0, 1: 2.0}
    assert vocabulary.look_up({"d": 2.0, "a": 1.0}, grow=False) == {0: 1.0}
    assert vocabulary.look_up({"c": 3.0, "a": 4.0}, grow=True) == {2: 3.0, 0: 4.0}


@pytest.mark.parametrize("limit", [1, 2, 7, 16])
def test_past_the_limit_new_words_share_the_later_columns_and_say_so(limit, caplog):
    vocabulary, names = Vocabulary(limit), [word(f"{number} \ud800") for number in range(300)]
    shared = [vocabulary.column(name, grow=True) for name in names][limit:]
    assert set(shared) == set(range(limit // 2, limit))
    assert [vocabulary.column(name, grow=False) for name in names[limit:]] == shared
    assert (len(vocabulary), len(caplog.records)) == (limit, 1)


def test_numbers_share_no_column_with_words():
    vocabulary = Vocabulary(4)
    numbers = [vocabulary.column("early", grow=True)]
    words = vocabulary.look_up({word(number): 1.0 for number in range(100)}, grow=True)
    numbers += [vocabulary.column("late", grow=True), vocabulary.item("vector", 0, grow=True)]
    assert sorted([*numbers, *words]) == list(range(7))


def test_huge_names_are_told_apart_but_not_stored():
    vocabulary, stem = Vocabulary(), "x" * 100_000
    assert [vocabulary.column(stem + end, grow=True) for end in "aba"] == [0, 1, 0]
    assert not vocabulary.known
