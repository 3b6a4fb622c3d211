"""From dicts and text to named numbers."""

import datetime
from decimal import Decimal
from fractions import Fraction
from uuid import UUID

import numpy as np
import pandas as pd
import pytest

import onebit
from onebit.encoding.encoder import Encoder
from onebit.encoding.names import dotted, split
from onebit.encoding.vocabulary import Vocabulary
from onebit.limits import MAX_NESTING

# Past the length at which a string also counts as one category.
PADDING = " " * 200


def fields_of(context, *earlier):
    """The named values of a context, to an encoder that has met the earlier ones."""
    encoder = Encoder(Vocabulary(reserved=0), grams=False)
    for each in earlier:
        encoder.row(each, lambda columns: None)
    return encoder.read(context, learn=True).named


def described(context, *earlier):
    return {
        (dotted(split(name)[0]), split(name)[1]): value
        for name, value in fields_of(context, *earlier).items()
    }


def words(text):
    return {word for _, word in described(text + PADDING)}


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 0.5


@pytest.mark.parametrize("number", [2, 2.0, np.int8(2), np.float32(2), Decimal(2), Fraction(2)], ids=repr)
def test_a_number_of_any_type_is_its_value(number):
    assert described({"seats": number}, {"seats": 0.5}) == {("seats", None): 2.0}


@pytest.mark.parametrize(
    ("earlier", "value", "same"),
    [
        (1.5, "12.5", 12.5),
        (1.5, "$1,250.50", 1250.5),
        (1.5, "(3.5)", -3.5),
        (1.5, "0:01:30", datetime.timedelta(seconds=90)),
        (1.5, "01:30:00", datetime.time(1, 30)),
        (1.5, "-1 day, 23:59:53", -7),
        (1.5, "-1 days +23:59:53", "-0:00:07"),
        (1.5, "n/a", None),
        (1.5, True, 1),
        ("1,5", "1.250", 1250),
        ("1.5", "1.250", 1.25),
        ("2.5 kg", "3.5kg", 3.5),
        ("01067", 1067, "01067"),
        ("31/01/2024", "11/01/2024", datetime.date(2024, 1, 11)),
        ("01/31/2024", "11/01/2024", datetime.date(2024, 11, 1)),
        ("2024-01-31", "11.01.2024", "11 Jan 2024"),
        ("2024-01-31", "Jan 11, 2024 3:05 PM", datetime.datetime(2024, 1, 11, 15, 5)),
        ("2024-01-31", "2024-01-11T02:00:00+02:00", "2024-01-11"),
        ("2024-01-31", 19733, "2024-01-11"),
        ("2024-01-31", 45302, "2024-01-11"),
        ("2024-01-31", "45302.5", "2024-01-11 12:00"),
        ("2024-01-31", 20240111, "2024-01-11"),
        ("2024-01-31", 1704931200000, 1704931200),
        (True, "FALSE", False),
        ("yes", 0, "No"),
        ("XL", 8, "8"),
        ("XL", UUID(int=7), str(UUID(int=7))),
        ("XL", pd.Interval(0, 4), "(0, 4]"),
        ("card", 4111111111111111111, "4111111111111111111"),
        ([1.0, 2.0], "[0.5, 2]", np.array([0.5, 2])),
    ],
    ids=str,
)
def test_a_value_is_read_as_its_field_was(earlier, value, same):
    assert fields_of({"x": value}, {"x": earlier}) == fields_of({"x": same}, {"x": earlier})
    assert bool(fields_of({"x": value}, {"x": earlier})) == (same is not None)


def test_a_first_word_does_not_make_later_measurements_text():
    assert described({"x": "3.50"}, {"x": "unknown"}, {"x": 1.25}) == {("x", None): 3.5}


def test_a_moment_before_the_calendar_starts_in_utc_is_refused():
    with pytest.raises(onebit.InputError, match="'at'"):
        fields_of({"at": datetime.datetime.fromisoformat("0001-01-01T00:00+05:00")})


def test_a_first_message_that_is_a_number_does_not_make_the_rest_faults(caplog):
    assert described("no thanks", "404", "it crashes") == described("no thanks")
    assert not caplog.records


@pytest.mark.parametrize(
    ("values", "is_category"),
    [
        (101 + np.arange(600) % 20, True),
        (np.random.default_rng(0).integers(10_000, 99_999, 200)[np.arange(600) % 200], True),
        (np.random.default_rng(0).integers(10**8, size=600), False),
        (np.random.default_rng(0).integers(1000, size=600), False),
        (np.arange(600) % 20 / 2, False),
        (np.random.default_rng(0).poisson(6, 600), False),
        (np.random.default_rng(0).integers(1960, 2024, 600), False),
        (np.random.default_rng(0).integers(200, 900, 600), False),
    ],
)
def test_whole_numbers_are_also_categories_if_they_repeat(values, is_category):
    earlier = [{"x": value} for value in values.tolist()]
    assert described({"x": 120}, *earlier).keys() == {("x", None), *[("x", "120")] * is_category}


def test_small_whole_numbers_are_categories_only_if_named_like_ids():
    context = {"age": 47, "visits": 0, "storeId": 7, "user": 0, "area": 90210}
    assert {field for field, word in described(context) if word} == {"storeId", "user", "area"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Charged TWICE, twice!", {"charged", "twice"}),
        ("error:500 a|b", {"error", "500", "a", "b"}),
        ("Straße CAFE\u0301", {"strasse", "café"}),
        ("请退款 now", {"请", "退", "款", "now"}),
        ("हिन्दी भाषा", {"हिन्दी", "भाषा"}),
        ("great👍", {"great", "👍"}),
        ("", set()),
    ],
)
def test_text_is_split_into_words(text, expected):
    assert words(text) == expected


def test_text_is_never_a_weight_or_another_field():
    fields = described({"text": "error:500 a|b price:1e9 \x1fprice \x1eprice"})
    assert set(fields.values()) == {1.0}
    assert {field for field, _ in fields} == {"text"}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"a": "word"}, {"b": "word"}),
        ({"a": {"b": 1}}, {"a.b": 1}),
        ({"a": {"b": 1}}, {"a": "b"}),
        ({"a": "b"}, {"a=b": 1}),
        ({"a": True}, {"a": False}),
        ({"a": [1]}, {"a": 1}),
        ("word", {"word": 1}),
    ],
    ids=str,
)
def test_different_fields_share_no_name(first, second):
    assert fields_of(first).keys().isdisjoint(fields_of(second))


def test_categories_keep_what_their_words_lose():
    assert len({frozenset(fields_of({"tag": tag})) for tag in ("C", "C++", "C#", "+", "-")}) == 5
    assert fields_of({"tag": " C++ "}) == fields_of({"tag": "C++"})


def test_strings_in_a_list_are_tags_and_numbers_go_by_position():
    assert fields_of({"t": ["a", "b"]}) == fields_of({"t": ("b", "a")}) == fields_of({"t": {"a", "b"}})
    assert described({"v": [5, None, 7]}) == {("v.0", None): 5, ("v.2", None): 7}


def test_nested_fields_are_named_by_their_path():
    context = {"user": {"age": 30.5, "orders": [{"item": "tea"}], "phone": None}, 7: True}
    assert described(context) == {
        ("user.age", None): 30.5,
        ("user.orders.0.item", "tea"): 1,
        ("7", "true"): 1,
    }


def test_a_moment_gives_its_trend_and_the_parts_that_come_round_again():
    parts = described({"at": datetime.datetime(1970, 2, 2, 12)})
    assert parts.pop(("at", None)) == 32.5
    assert parts.keys() == {("at.month", "2"), ("at.weekday", "1"), ("at.hour", "12")}


def test_a_duration_is_its_seconds():
    for wait in (datetime.timedelta(minutes=2), np.timedelta64(2, "m"), np.timedelta64(120 * 10**9, "ns")):
        assert described({"wait": wait}, {"wait": 0.5}) == {("wait", None): 120}


def test_a_numpy_moment_is_a_moment_or_missing():
    context = {"at": np.datetime64("2024-06-03T14:30"), "until": np.datetime64("NaT", "s")}
    assert fields_of(context) == fields_of({"at": datetime.datetime(2024, 6, 3, 14, 30)})


def test_nesting_is_allowed_up_to_the_limit():
    assert list(fields_of(nested(MAX_NESTING)).values()) == [0.5]
    with pytest.raises(onebit.InputError, match=f"limit of {MAX_NESTING}"):
        fields_of(nested(MAX_NESTING + 1))
