"""A table's rows are the rows that its dicts give one by one."""

import math

import numpy as np
import polars as pl
import pytest
from problems import patchy, play
from scipy.sparse import csr_array

import onebit
from onebit.encoding.batches import Contexts, all_rows, any_width, batches
from onebit.encoding.encoder import Encoder
from onebit.encoding.vocabulary import Vocabulary
from onebit.engine.rows import row_at


def to_rows(contexts):
    return all_rows(Encoder(Vocabulary()), Contexts(contexts, contexts.shape[0], "The table"))


def mixed_records(count):
    random = np.random.default_rng(0)

    def pick(*choices):
        return choices[random.integers(len(choices))]

    return [
        {
            "plan": pick("pro", "Pro+", "free", "", None),
            "seats": pick(0.0, None, *random.normal(size=4).tolist()),
            "text": pick("charged twice", "app crashes, app hangs " * 5, "error:500 a|b", "请退款", None),
            "shop": pick(*range(20), None),
            "day": pick("2024-01-31", "2024-02-29", "soon", None),
            "price": pick("$1.50", "2", "?", "12.5"),
            "paid": pick(True, False, None),
            "tags": pick(["a", "b"], ["b"], [], None),
            "vector": pick([1.5, None], [0.5, -2.0], None),
            "user": pick(
                {"age": random.uniform(20, 60), "city": "Oslo"}, {"age": None, "city": "Rome"}, None
            ),
        }
        for _ in range(count)
    ]


def entries(rows, count):
    """Each row as a mapping from column to value, without the missing ones."""
    raws = [row_at(rows, number) for number in range(count)]
    assert all(len(set(raw.indices)) == len(raw.indices) for raw in raws)
    assert all(0 <= index < rows.width for raw in raws for index in raw.indices)
    return [
        {index: value for index, value in zip(raw.indices, raw.values, strict=True) if not math.isnan(value)}
        for raw in raws
    ]


@pytest.mark.parametrize("limit", [8, 1000])
@pytest.mark.parametrize("kept", [None, ["seats"], ["plan"], ["shop", "price"], ["tags", "user"]], ids=str)
def test_a_table_gives_the_very_rows_of_its_dicts(kept, limit):
    frame = pl.DataFrame(mixed_records(1500), infer_schema_length=None).select(kept or pl.all())
    by_column, by_row = Encoder(Vocabulary(limit)), Encoder(Vocabulary(limit))
    for part, widen in (frame[:5], any_width), (frame, None), (frame, any_width), (frame, None):
        made = batches(by_column, Contexts(part, len(part), "The table"), widen)
        found = [row for _, batch in made for row in batch.rows()]
        expected = [by_row.row(record, widen) for record in part.to_dicts()]
        by_row.unlearned.clear()
        assert [(a.tolist(), b.tolist()) for a, b, _ in found] == [
            (a.tolist(), b.tolist()) for a, b, _ in expected
        ]
        assert by_column.fields == by_row.fields


def test_simulating_a_mixed_table_plays_as_an_agent_given_its_dicts():
    records = mixed_records(200)
    labels = [int(record["paid"] is True) + int(record["plan"] == "pro") for record in records]
    decisions = play(onebit.Classifier(range(3), policy="policy-gradient", seed=0), records, labels)
    rounds = onebit.simulate((pl.DataFrame(records), labels), "policy-gradient", shuffle=False).to_frame()
    assert rounds["action"].to_list() == [decision.action for decision in decisions]
    assert np.allclose(rounds["probability"], [decision.probability for decision in decisions], rtol=1e-3)


@pytest.mark.parametrize("convert", [np.asarray, np.asfortranarray, csr_array])
def test_a_matrix_keeps_its_values_and_stays_writable(convert):
    dense = patchy(30)[0]
    matrix = convert(dense)
    rows = to_rows(matrix)
    assert [[row.get(j, rows.absent) for j in range(5)] for row in entries(rows, 30)] == dense.tolist()
    assert (matrix.data if convert is csr_array else matrix).flags.writeable


def test_sparse_data_is_not_made_dense():
    rows = to_rows(csr_array(([1.0, 2.0], [5, 999_999], [0, 1, 2]), shape=(2, 1_000_000)))
    assert (len(rows.values), rows.width) == (2, 1_000_000)


def test_a_bad_cell_is_named_by_row_and_field():
    with pytest.raises(onebit.InputError, match=r"row 2: .*'vector\.1'"):
        to_rows(pl.DataFrame({"vector": [[1.0, 2.0], [1.0, math.inf]]}))


def test_a_column_of_python_objects_gives_the_rows_of_its_values():
    cells = [{"city": "Oslo"}, ["a", "b"], {"city": "Oslo"}] * 10
    by_row = Encoder(Vocabulary())
    expected = [dict(zip(*by_row.row({"user": cell}, any_width)[:2], strict=True)) for cell in cells]
    assert entries(to_rows(pl.DataFrame({"user": pl.Series(cells, dtype=pl.Object)})), 30) == expected


@pytest.mark.parametrize("first", [[1, 0.5, 7], [1, 0.5, 4711], [1, math.nan, 7]], ids=str)
def test_a_table_of_numbers_gives_the_rows_of_its_dicts_whatever_its_first_row(first):
    schema = {"seats": pl.Int8, "share": pl.Float32, "shop": pl.Int64}
    frame = pl.DataFrame([first, *([n % 3, n / 8, 4711] for n in range(40))], schema, orient="row")
    by_row = Encoder(Vocabulary())
    expected = [dict(zip(*by_row.row(each, any_width)[:2], strict=True)) for each in frame.to_dicts()]
    assert entries(to_rows(frame), 41) == expected
