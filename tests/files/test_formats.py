import datetime
import json
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from scipy.io import arff

from onebit import InputError
from onebit.datasets import read, read_table
from onebit.files.detection import table_in

FRAME = pl.DataFrame(
    {"x": [1 / 3, None, 1e-12], "code": ["007", "120", None], "ok": [True, False, None], "label": [2, 10, 2]}
)
ARFF = """% A comment
@RELATION demo
@attribute 'the size' REAL % in cm
@attribute doors {2, 4, '5, or more'}
@attribute note string
@attribute class{a,b}
@data
"""


@pytest.mark.parametrize("suffix", ["csv", "parquet", "ndjson", "json", "excel"])
def test_formats_are_known_by_their_content_and_agree(tmp_path, suffix):
    with (tmp_path / "data").open("wb") as file:
        getattr(FRAME, f"write_{suffix}")(file)
    data = read(tmp_path / "data")
    assert data.contexts.equals(FRAME.drop("label"))
    assert (data.actions, data.labels.tolist()) == ((2, 10), [0, 1, 0])


def test_a_workbook_with_a_cover_a_title_and_a_margin(tmp_path, notes):
    with xlsxwriter.Workbook(tmp_path / "data.xlsx") as book:
        book.add_worksheet("Cover").write(0, 0, "Read me")
        sheet = book.add_worksheet("Rows")
        sheet.write(1, 1, "Tickets")
        for row, cells in enumerate([["x", "label"], [1, "a"], ["oops", "b"], [3, "a"]], 3):
            sheet.write_row(row, 1, cells)
    assert read(tmp_path / "data.xlsx").contexts.to_dict(as_series=False) == {"x": [1, None, 3]}
    assert "sheet 'Rows'" in notes.text
    assert "row 6" in notes.text


@pytest.mark.parametrize(
    ("form", "days", "expected"),
    [
        ("hh:mm", [1.5 / 24, 0], ["01:30:00", "00:00:00"]),
        ("[h]:mm:ss", [1.5, 100.25], ["36:00:00", "2406:00:00"]),
        ("mm:ss.00", [90.25 / 86400, -0.5], ["00:01:30.250", "-12:00:00"]),
        ("dd/mm/yyyy", [45302, 1], ["2024-01-11", "1900-01-01"]),
        ("m/d/yy h:mm", [45302.5, 45303], ["2024-01-11 12:00:00", "2024-01-12 00:00:00"]),
    ],
)
def test_a_workbook_gives_times_and_dates_as_text(tmp_path, form, days, expected):
    with xlsxwriter.Workbook(tmp_path / "data.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["when", *days, "n/a"], book.add_format({"num_format": form}))
        sheet.write_column(0, 1, ["label", "a", "b", "c"])
    assert table_in(tmp_path / "data.xlsx").columns["when"].to_list() == [*expected, "n/a"]


def test_parquet_types_become_numbers_dates_and_text(tmp_path):
    pl.DataFrame(
        {
            "day": [datetime.date(1970, 1, 3)],
            "moment": [datetime.datetime(1970, 1, 1, 12, tzinfo=datetime.UTC)],
            "time": [datetime.time(0, 1)],
            "wait": [datetime.timedelta(minutes=2)],
            "price": [Decimal("1.25")],
            "plan": pl.Series(["pro"], dtype=pl.Categorical),
            "vector": pl.Series([[1, np.nan]], dtype=pl.Array(pl.Float32, 2), strict=False),
            "user": [{"*": 3, "seen": [datetime.date(1970, 1, 2)]}],
        }
    ).write_parquet(tmp_path / "data.parquet")
    row = read_table(tmp_path / "data.parquet").row(0)
    days = [datetime.datetime(1970, 1, 3), datetime.datetime(1970, 1, 1, 12), datetime.datetime(1970, 1, 2)]
    assert row == (*days[:2], 60.0, 120.0, 1.25, "pro", [1.0, None], {"*": 3.0, "seen": days[2:]})


def test_json_records_may_differ_in_shape(write):
    records = [
        {"x": 1, "tags": ["a"], "user": {"age": 3}, "items": [{"n": 1}], "label": "a"},
        {"x": "n/a", "tags": "b", "user": {"plan": "pro"}, "items": [], "label": "b"},
        {"x": "2.5", "text\ud83d": "cut \ud83d", "label": "a"},
    ]
    data = read(write("\n".join(map(json.dumps, records)), "data.jsonl"))
    assert data.contexts.rows() == [
        (1, ["a"], {"age": 3, "plan": None}, [{"n": 1}], None),
        (None, ["b"], {"age": None, "plan": "pro"}, [], None),
        (2.5, None, None, None, "cut ?"),
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"x": 1, "lab', "line 3 starts a value that is not valid JSON"),
        ("[1, 2]", r"line 3: \[1, 2\] is not an object"),
        ('{"x": {"y": 1}, "label": "b"}', "line 1, column 'x'.*one shape"),
        ('{"y": {"z": [Infinity]}, "label": "b"}', "line 3, column 'y': the value is infinite"),
        ('{"y": ' + "[" * 40 + "]" * 40 + "}", "nested more than 32"),
        ('{"y": ' + "[" * 100_000, "nested more than 32"),
    ],
    ids=lambda value: value[:20],
)
def test_json_mistakes(write, line, message):
    with pytest.raises(InputError, match=message):
        read(write('{"x": 1, "label": "a"}\n\n' + line, "data.jsonl"))


def test_arff_agrees_with_scipy(shared_data):
    path = shared_data / "formats/segment.arff"
    data, (rows, meta) = read(path), arff.loadarff(path)
    assert data.contexts.columns == meta.names()[:-1]
    assert data.contexts.rows() == [row[:-1] for row in rows.tolist()]
    assert [data.actions[code].encode() for code in data.labels] == rows["class"].tolist()


def test_dense_arff_follows_its_declared_types(write):
    data = read(write(ARFF + "1.5, 4, 'it\\'s 5%', a\n?,'5, or more',\"x\",b % why\n", "data"))
    assert data.contexts.rows() == [(1.5, "4", "it's 5%"), (None, "5, or more", "x")]
    assert data.contexts.columns == ["the size", "doors", "note"]


@pytest.mark.parametrize("gap", [" ", "\t", " , ", "   "])
@pytest.mark.parametrize("rows", ["1_'5 4'_NA\n2_4_b\n3_4_?", "{0 1_1 '5 4'}\n{0 2_2 b}\n{0 3_2 ?}_{0.5}"])
def test_arff_takes_spaces_for_commas_and_na_for_a_class(write, gap, rows):
    text = "@relation r\n@attribute x real\n@attribute y {4_'5 4'}\n@attribute c {NA_b}\n@data\n" + rows
    data = read(write(text.replace("_", gap), "data.arff"))
    assert (data.actions, data.labels.tolist()) == (("NA", "b"), [0, 1])
    if "{" in rows:
        assert data.contexts.toarray().tolist() == [[1, 1], [2, 0]]
    else:
        assert data.contexts.rows() == [(1, "5 4"), (2, "4")]


@pytest.mark.parametrize(
    ("form", "written", "expected"),
    [
        ('"dd/MM/yyyy"', "02/01/2024", "2024-01-02"),
        ("yyyyMMdd", "20240102", "2024-01-02"),
        ("", "2024-01-02T03:04:05", "2024-01-02 03:04:05"),
        ("\"yyyy-MM-dd'T'HH:mm:ss.SSSZ\"", "2024-01-02T03:04:05.250+0100", "2024-01-02 02:04:05.250"),
        ("'d MMM yy, h:mm a'", "'2 Jan 24, 3:04 PM'", "2024-01-02 15:04"),
        ("yyyy-MM", "2024-03", "2024-03-01"),
        ("HH:mm", "01:30", "1970-01-01 01:30"),
    ],
)
def test_arff_dates_are_read_as_declared(write, form, written, expected):
    path = write(f"@relation r\n@attribute day date {form}\n@data\n{written}\n?\n", "data.arff")
    assert table_in(path).columns["day"].to_list() == [datetime.datetime.fromisoformat(expected), None]


def test_sparse_arff_stays_sparse_and_omits_first_categories(write):
    data = read(write(ARFF + "{0 1.5, 1 '5, or more', 3 b}\n{}\n{1 4,2 hi}\n", "data.arff"))
    assert data.contexts.toarray().tolist() == [[1.5, 0, 1, 0], [0, 0, 0, 0], [0, 1, 0, 1]]
    assert (data.actions, data.labels.tolist()) == (("a", "b"), [1, 0, 0])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (ARFF, "no rows"),
        (ARFF.removesuffix("@data\n"), "no @data"),
        (ARFF.replace("string", "relational"), "line 5.*relational"),
        (ARFF + "1,2,a", "line 8 has 3 values"),
        (ARFF + "big,2,x,a", "line 8, column 'the size': 'big' is not a number"),
        (ARFF + "1,3,x,a", "column 'doors': '3' is not declared"),
        (ARFF.replace("string", "date dd/MM/yyyy") + "1,2,01/31/2024,a", "line 8, column 'note'.*dd/MM/yyyy"),
        (ARFF.replace("string", "date yyyy-ww"), "line 5: cannot read 'ww'"),
        (ARFF + "{0 1, 2}", "line 8: cannot read '2 }'"),
        (ARFF + "{9 1}", "index from 0 to 3"),
        (ARFF + "{0 1", "closing brace"),
    ],
    ids=lambda value: value[-20:],
)
def test_arff_mistakes(write, content, message):
    with pytest.raises(InputError, match=message):
        read(write(content, "data.arff"))
