import bz2
import csv
import datetime
import gzip
import io
import lzma

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from xopen import xopen

from onebit import InputError
from onebit.datasets import read, read_table
from onebit.files import opening

CLEAN = "size,count,city,label\n1250.5,3,Zürich,café\n-2.25,1200,Köln,bugs\n0.5,7,Köln,bugs\n,9,Genève,café\n"
HEADER, BODY = CLEAN.split("\n", 1)
SEMICOLONS = CLEAN.replace(",", ";")
SAVED_AS = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252")},
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons": SEMICOLONS,
    "declared separator": "sep=;\n" + SEMICOLONS,
    "decimal commas": SEMICOLONS.replace(".", ","),
    "thousands points": SEMICOLONS.replace(".", ",").replace("1250", "1.250").replace("1200", "1.200"),
    "thousands commas": CLEAN.replace("1250.5", '"1,250.5"').replace("1200", '"1,200"'),
    "accounting": CLEAN.replace("-2.25", "($2.25)").replace("0.5,", "0.5 ,").replace("1250", "$1250"),
    "spaces": CLEAN.replace(",", " , "),
    "spaces round quotes": CLEAN.replace("Köln", ' "Köln" '),
    "decomposed accents": CLEAN.replace("é", "e\u0301", 1),
    "zero byte": CLEAN.replace("Zürich", "Zürich\0"),
    "blank rows": CLEAN.replace("\n", "\n\n  \n,,,\n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "title": "Tickets, by city\nExported,2024-01-01\n\n" + CLEAN,
    "padded title": "Tickets,,,\n,,,\n" + CLEAN,
    "group names": "Order,Order,Place,Outcome\n" + CLEAN,
    "units": f"{HEADER}\nkg,items,,\n{BODY}",
    "totals": CLEAN + "Total,1219,,\n",
    "repeated header": CLEAN.replace("bugs\n", f"bugs\n{HEADER}\n", 1),
    "row index": "\n".join(f"{row - 1 if row else ''},{line}" for row, line in enumerate(CLEAN.splitlines())),
    **{f"missing as {marker}": CLEAN.replace("\n,9", f"\n{marker},9") for marker in ("NA", "?", "nan", "-")},
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_ways_of_saving_give_the_same_data(write, form):
    data = read(write(SAVED_AS[form]))
    assert data.contexts.to_dict(as_series=False) == {
        "size": [1250.5, -2.25, 0.5, None],
        "count": [3, 1200, 7, 9],
        "city": ["Zürich", "Köln", "Köln", "Genève"],
    }
    assert data.contexts.dtypes == [pl.Float64, pl.Float64, pl.String]
    assert (data.actions, data.labels.tolist(), data.label) == (("bugs", "café"), [1, 0, 0, 1], "label")


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1252", ["é", "e"]),
        ("cp1252", ["Größe", "5 €"]),
        ("cp1251", ["Привет, как дела сегодня", "Большое спасибо за помощь"]),
        ("cp932", ["請求書が届いていません", "ログインできません"]),
    ],
)
def test_windows_encodings(write, encoding, words):
    text = "x;label\n" + "".join(f"{row};{word}\n" for row in range(20) for word in words)
    assert read(write(text.encode(encoding))).actions == tuple(sorted(words))


@pytest.mark.parametrize("name", ["BMI", "MZ", "ID3", "~{ab~}"])
def test_text_may_start_like_another_kind_of_file(write, name):
    assert read_table(write(f"{name},label\n1,a\n2,b\n")).columns == [name, "label"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_an_accent_may_come_after_the_first_block(write, monkeypatch, encoding):
    monkeypatch.setattr(opening, "BLOCK_BYTES", 63)
    text = "city,label\n" + "Oslo,a\n" * 20 + "Zürich,b\n"
    assert read_table(write(text.encode(encoding)))["city"][-1] == "Zürich"


def test_compression_is_told_from_the_content(write, tmp_path):
    with xopen(tmp_path / "data.csv.zst", "wt", threads=0) as file:
        file.write(CLEAN)
    assert read_table(tmp_path / "data.csv.zst").equals(read_table(write(CLEAN, "unpacked.csv.gz")))


SCORES = "model,score,cost\na,1,10\nb,2,30\nc,6,20\n"


@pytest.mark.parametrize(
    "summary",
    [
        "Average,3,20\nMax,6,30\nMin,1,10\n",
        ",,\nMean,3.0,20.0\nMedian,2,20\nCount,3,3\nStd,2.6,10\n",
        "\nSummary,,\nMaximum:,6,30\nStd. Dev.,2.6,#DIV/0!\nTotal (3 models),9,$60\n",
        "count,3,3\nmean,3,20\nstd,2.6,10\nmin,1,10\n25%,1.5,15\n50%,2,20\n75%,4,25\nmax,6,30\n",
        "MAX,6,30\n",
        "Average,,20\n",
    ],
)
def test_summary_rows_are_left_out(write, notes, summary):
    assert read_table(write(SCORES + summary)).rows() == [("a", 1, 10), ("b", 2, 30), ("c", 6, 20)]
    assert "summary row" in notes.text


@pytest.mark.parametrize(
    "last",
    ["Max,7,45\n", "Mean,0.5,1\nMedian,0.6,1\n", "Max pooling,6,30\n", "Q4,6,30\n", "Sum,1,1\nSum,2,2\n"],
)
def test_data_may_be_named_like_a_summary(write, last):
    assert len(read_table(write(SCORES + last))) == 3 + last.count("\n")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (",,\n,,\n", "is empty"),
        ("x,label\n", "no rows"),
        ("x,label", "no rows"),
        ("label\na\nb\n", "one column only"),
        ("x,x,label\n1,2,a\n3,4,b\n", "columns 1 and 2 are both named 'x'"),
        ("x,y,label\n1,2,a\n3,b\n4,5,a\n", "line 3 has 2 cells"),
        ('x,y,label\n1,"two\nlines",a\n3,4,b,c\n4,5,a\n', "line 4 has 4 cells"),
        ("x,label\n1,2,3,4,a\n1,2,3,5,b\n2,2,3,5,a\n", "line 2 has 5 cells"),
        ('x,label\n1,a\n2,"b\n3,a\n', "line 3: a quoted cell"),
        ('x,y,label\n1,"two\nlines",a\ninf,z,b\n', "line 4, column 'x': the value is infinite"),
        ("x;label\n1,250;a\n2,500;b\n", "line 2, column 'x': the comma in '1,250'"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-20], "cut short"),
        (bytes(range(256)) * 8, "not text"),
        (b"PK\x03\x04 cut", "not a readable workbook"),
        (b"PAR1\x15 cut", "damaged"),
        ("<!DOCTYPE html><html>", "web page"),
    ],
)
def test_mistakes_name_their_cause(write, content, message):
    with pytest.raises(InputError, match=message):
        read(write(content))


def test_bad_paths(tmp_path):
    for path, message in [
        (tmp_path, "folder"),
        (tmp_path / "absent.csv", "no file"),
        ("digit", "Did you mean 'digits'"),
        ("a\0b", "Cannot open"),
        (None, "Expected the path"),
    ]:
        with pytest.raises(InputError, match=message):
            read(path)


@pytest.mark.parametrize("text", ["1,5,a\n2,4,b\n3,3,a\n", "1 5 a\n2  4 b\n3 3 a\n", "u,v,a\nw,x,b\nu,x,a\n"])
def test_a_file_with_no_header_keeps_its_first_row(write, notes, text):
    data = read(write(text))
    assert (data.labels.tolist(), data.contexts.columns) == ([0, 1, 0], ["column_1", "column_2"])
    assert "no header" in notes.text


@pytest.mark.parametrize("header", ["0,1,2,3", "2019,2020,2021,kind", "7,3,9,Class"])
def test_a_header_may_hold_numbers(write, header):
    assert read_table(write(header + "\n" + "5,6,9,1\n4,2,8,0\n" * 10)).columns == header.split(",")


@pytest.mark.parametrize(
    ("cells", "expected", "note"),
    [
        (["1", "2"] * 150 + ["oops"], [1, 2] * 150 + [None], "'oops' at"),
        (["120"] * 300 + ["007"], ["120"] * 300 + ["007"], "codes such as '007'"),
        (["2", "3", "4", "5+"] * 5, ["2", "3", "4", "5+"] * 5, "mixes numbers with words"),
        (["1.5", "05"], [1.5, 5], ""),
        (["5 kg", "7.5 kg", "2 lb"], [5, 7.5, None], "'2 lb' at"),
        (["TRUE", "false", "?"], [True, False, None], ""),
        (["red", "NA", "none"], ["red", None, "none"], ""),
        (["EU", "NA", "APAC"], ["EU", "NA", "APAC"], ""),
        (
            ["1970-01-02", "1970-01-03T12:00:00Z"],
            [datetime.datetime(1970, 1, 2), datetime.datetime(1970, 1, 3, 12)],
            "",
        ),
        (["02/01/1970", "13/01/1970"], [datetime.datetime(1970, 1, 2), datetime.datetime(1970, 1, 13)], ""),
        (["02/01/1970", "03/01/1970"], ["02/01/1970", "03/01/1970"], "no one clear order"),
        (['5" nail', '6" nail'], ['5" nail', '6" nail'], ""),
    ],
)
def test_columns_are_typed_by_their_cells(write, notes, cells, expected, note):
    table = read_table(write("value,label\n" + "".join(f"{cell},a\n" for cell in cells)))
    assert table["value"].to_list() == expected
    assert note in notes.text


def test_quotes_are_letters_in_unquoted_tab_separated_text(write):
    table = read_table(write('text\tlabel\n"Hi" she said\ta\n"open\tb\n'))
    assert table["text"].to_list() == ['"Hi" she said', '"open']


def test_column_names_are_never_patterns(write):
    data = read(write("*,^a.*$,ab,label\n1,x,2,a\n3,y,?,b\n4,y,5,\n"))
    assert data.contexts.rows() == [(1, "x", 2), (3, "y", None)]


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(
    st.lists(
        st.tuples(st.floats(allow_nan=False, allow_infinity=False), st.text('ab ,;"\n\t', max_size=6)),
        min_size=1,
        max_size=8,
    ),
    st.sampled_from(",;\t"),
)
def test_reads_what_the_csv_module_writes(tmp_path_factory, rows, separator):
    rows = [(number, f"a{text}z", "k") for number, text in rows]
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("x", "text", "label"), *rows])
    path = tmp_path_factory.getbasetemp() / "round_trip.csv"
    path.write_bytes(text.getvalue().encode())
    assert read_table(path).rows() == rows


@pytest.mark.parametrize("name", ["letter", "segment", "mixed/hypothyroid", "mixed/arrhythmia"])
def test_real_tables_agree_with_pandas(shared_data, name):
    path = shared_data / f"{name}.csv.gz"
    data, expected = read(path), pd.read_csv(path)
    assert [data.actions[code] for code in data.labels] == expected.pop("label").tolist()
    assert data.contexts.columns == list(expected)
    for column in data.contexts:
        if column.dtype == pl.Float64:
            np.testing.assert_array_equal(column.to_numpy(), expected[column.name].to_numpy(float))
        else:
            assert column.fill_null("").to_list() == expected[column.name].fillna("").tolist()


@pytest.mark.parametrize("units", ["kg,", "[kg],[name]", "$,-", "-,-"])
def test_one_unit_is_enough_for_a_row_of_units(write, notes, units):
    table = read_table(write(f"weight,city\n{units}\n1,Oslo\n2,Rome\n3,Oslo\n"))
    assert table["weight"].to_list() == [1, 2, 3]
    assert "Left out 1 line above the data" in notes.text


@pytest.mark.parametrize("first", ["kg,Oslo", "-,Bern", "NA,", "#REF!,"])
def test_a_first_row_that_lacks_its_number_is_still_data(write, first):
    table = read_table(write(f"weight,city\n{first}\n1,Oslo\n2,Rome\n3,Oslo\n"))
    assert table["weight"].to_list() == [None, 1, 2, 3]


@pytest.mark.parametrize("before", [1, 300])
def test_a_point_that_may_mark_thousands_gets_a_warning(write, notes, before):
    table = read_table(write("cost;city\n" + "307;Oslo\n" * before + "1.820;Rome\n"))
    assert table["cost"][-1] == 1.82
    assert f"line {before + 2}, column 'cost': read '1.820' as 1.82." in notes.text
    assert notes.records[-1].levelname == "WARNING"


@pytest.mark.parametrize(("other", "cost"), [("0.5", 1.82), ("0,5", 1820), ("1.234.567", 1820)])
def test_another_column_settles_what_a_point_marks(write, notes, other, cost):
    assert read_table(write(f"cost;size\n307;1\n1.820;{other}\n"))["cost"].to_list() == [307, cost]
    assert "If its point" not in notes.text
