"""Seeded damage to small good samples, for the tests that fuzz the parsers."""

import copy
import random
import re

PIECES = [
    *(bytes([byte]) for byte in b",;\t|\"' \n\r:{}[]%#@?\\=/-+.e*\0\xff"),
    *b"1e999 1e308 -1 0 007 nan inf 2147483648 1.820 1,5 2024-02-30 (12) null NA qid:1 @data".split(),
    "²".encode(),
    b"9" * 5000,
]
VALUES = [
    *(None, True, -1, 0, 7, 2**70, 10**400, 1.5, 1e308, "", "x", "\ud800"),
    *([], [[]], [1, "a"], ["a", "a"], {}, {"a": 1}),
]


def damaged_texts(sample, count):
    """Copies of some bytes, with a few words or marks replaced, added, repeated or cut."""
    draw = random.Random(0)
    for _ in range(count):
        tokens = re.findall(rb"[\w.]+|.", sample, re.DOTALL)
        for _ in range(draw.randint(1, 3)):
            at, other = draw.randint(0, len(tokens)), draw.randint(0, len(tokens))
            new = draw.choice([[draw.choice(PIECES)], tokens[other : other + 3], []])
            tokens[at : at + draw.choice([0, 1, 1, 4])] = new
        yield b"".join(tokens)


def damaged_values(sample, count):
    """Copies of nested lists and dicts, with one part replaced or removed."""
    draw = random.Random(0)
    for _ in range(count):
        whole = copy.deepcopy(sample)
        holder, key = draw.choice(list(_places(whole)))
        if draw.random() < 0.15:
            del holder[key]
        else:
            holder[key] = draw.choice(VALUES)
        yield whole


def _places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _places(value[key])
