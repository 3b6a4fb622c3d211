"""A row that is joined from remembered pieces is the row that its names give."""

import random

import numpy as np
import pytest

from onebit.encoding.batches import any_width
from onebit.encoding.encoder import Encoder
from onebit.encoding.vocabulary import Vocabulary

WORDS = [
    "refund",
    "Refund!",
    "top_up",
    "a17",
    "12",
    "-",
    "naïve",
    "请退款",
    "x" * 300,
    "card,card",
    "the",
    "May",
]
ODD_NUMBERS = [None, True, float("nan"), np.float32(2.5), "7", 10**20]


def contexts(count):
    draw = random.Random(0)
    for number in range(count):
        numbers = {"price": draw.random(), "age": draw.choice([30, 41.5, 7, draw.choice(ODD_NUMBERS)])}
        text, subject = (
            " ".join(draw.choices([*WORDS, f"new{'abc'[number % 3] * (number // 20)}"], k=draw.randrange(9)))
            for _ in range(2)
        )
        mixed = {"text": text, "plan": draw.choice(["pro", "A+", True]), **numbers, "note": subject}
        yield draw.choice([numbers, numbers, mixed, mixed, text, {"text": "Mon, 3 May 2021 10:00"}])


def by_names(encoder, context, learn):
    reading = encoder.read(context, learn=learn)
    encoder.take(reading, learn=learn)
    return list(encoder.vocabulary.look_up(reading.named, grow=learn).items())


@pytest.mark.parametrize("most_bytes", [2**23, 3000])
def test_rows_are_those_of_the_names(monkeypatch, most_bytes):
    monkeypatch.setattr("onebit.encoding.pieces._MOST_BYTES", most_bytes)
    encoder, twin = Encoder(Vocabulary()), Encoder(Vocabulary())
    for context in contexts(600):
        for widen in None, any_width:
            indices, values, _ = encoder.row(context, widen)
            assert list(zip(indices, values, strict=True)) == by_names(twin, context, widen is not None)
        encoder.learned(indices)
    assert encoder.fields == twin.fields
