"""NamedRow a column all at once gives what reading each cell gives."""

import datetime

import numpy as np
import polars as pl
import pytest

import onebit
from onebit.encoding.batches import Contexts, any_width, batches
from onebit.encoding.encoder import Encoder
from onebit.encoding.vocabulary import Vocabulary

AMOUNTS = [
    "1.5",
    "1,5",
    "1.250",
    "1,250",
    "-3",
    "$4.5",
    "$-4",
    "-$4",
    "4 kg",
    "kg4",
    "4,5 €",
    "5%",
    "?",
    "inf",
]
DATES = [
    *("2024-01-31", "2024-02-30", "2024-01-31T14:05", "2024-01-31 14:05:09.25Z", "2024-01-31T01:00+02:00"),
    *("02/11/2024", "13/01/2024 14:05", "01/13/2024", "2024-01-31 23:59:60", "45302", "soon"),
]


def listed(rows):
    return [(indices.tolist(), values.tolist()) for indices, values, _ in rows]


@pytest.mark.parametrize(
    ("first", "cells"),
    [
        *((first, AMOUNTS) for first in (0.5, "$0.5", "0.5 kg", "0,5 €", "0.5%")),
        *((first, DATES) for first in ("2024-01-31", "31/01/2024", "01/31/2024")),
        (0.5, [2**100]),
        ("2024-01-31", [datetime.date(1969, 7, 20), datetime.date(2024, 2, 29)]),
        ("2024-01-31", [datetime.datetime.fromisoformat("2024-01-01T00:30:00.000001+02:00")]),
    ],
    ids=lambda each: str(each)[:12],
)
def test_a_cell_in_a_column_is_read_as_in_a_dict(first, cells):
    for cell in cells:
        encoder = Encoder(Vocabulary())
        for value in [first] * 20 + [cell]:
            encoder.row({"x": value}, any_width)
        encoder.unlearned.clear()
        ((_, batch),) = batches(encoder, Contexts(pl.DataFrame({"x": [cell, None]}), 2, "The table"), None)
        assert listed(batch.rows()) == listed(map(encoder.row, [{"x": cell}, {}])), cell


@pytest.mark.parametrize("last", [[], ["odd"]])
@pytest.mark.parametrize(
    "form", ["${}", "{} kg", "comma", "%Y-%m-%dT%H:%M", "%d/%m/%Y %H:%M", "%m/%d/%Y %H:%M"]
)
def test_a_long_column_is_read_as_it_was_written(tmp_path, form, last):
    values = np.random.default_rng(0).normal(0, 900, 1200).round(2).tolist()
    if "%" in form:
        values = [datetime.datetime(2024, 1, 1) + datetime.timedelta(minutes=30 * row) for row in range(1200)]
        cells = [value.strftime(form) for value in values] + ["1 Jan 2024"] * len(last)
    else:
        cells = [str(value).replace(".", ",") if form == "comma" else form.format(value) for value in values]
        cells += last
    pl.DataFrame({"x": cells, "label": np.arange(len(cells)) % 2}).write_csv(tmp_path / "rows.csv")
    assert onebit.read(tmp_path / "rows.csv").contexts["x"].to_list()[:1200] == values
