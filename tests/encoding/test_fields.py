"""From dicts and text to named numbers."""

import datetime
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

import onebit
from onebit.encoding.fields import describe, fields_of
from onebit.limits import MAX_NESTING

# Past the length at which a string also counts as one category.
PADDING = " " * 200


def described(context):
    return {describe(name): value for name, value in fields_of(context).items()}


def words(text):
    return {word for _, word in described(text + PADDING)}


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 1.0


@pytest.mark.parametrize("number", [2, 2.0, np.int8(2), np.float32(2), Decimal(2), Fraction(2)], ids=repr)
def test_a_number_of_any_type_is_its_value(number):
    assert described({"seats": number}) == {("seats", None): 2.0}


def test_a_number_in_a_string_is_a_category():
    assert described({"zip": "90210"}) == {("zip", "90210"): 1.0}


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
    context = {"user": {"age": 30, "orders": [{"item": "tea"}], "phone": None}, 7: True}
    assert described(context) == {("user.age", None): 30, ("user.orders.0.item", "tea"): 1, ("7", "true"): 1}


def test_a_moment_gives_the_parts_that_come_round_again():
    parts = set(described({"at": datetime.datetime(2024, 6, 3, 14, 30)}))
    assert parts == {("at.month", "6"), ("at.weekday", "1"), ("at.hour", "14")}


def test_a_duration_is_its_seconds():
    for wait in (datetime.timedelta(minutes=2), np.timedelta64(2, "m"), np.timedelta64(120 * 10**9, "ns")):
        assert described({"wait": wait}) == {("wait", None): 120}


def test_a_numpy_moment_is_a_moment_or_missing():
    context = {"at": np.datetime64("2024-06-03T14:30"), "until": np.datetime64("NaT", "s")}
    assert fields_of(context) == fields_of({"at": datetime.datetime(2024, 6, 3, 14, 30)})


def test_nesting_is_allowed_up_to_the_limit():
    assert list(fields_of(nested(MAX_NESTING)).values()) == [1.0]
    with pytest.raises(onebit.InputError, match=f"limit of {MAX_NESTING}"):
        fields_of(nested(MAX_NESTING + 1))


def test_a_result_can_be_changed_without_affecting_the_next():
    fields_of({"plan": "pro"}).clear()
    assert described({"plan": "pro"}) == {("plan", "pro"): 1}
