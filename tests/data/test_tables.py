"""CSV files and sheets as people save them."""

import gzip

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from distpml.data.load import load_dataset
from distpml.readers import delimited
from distpml.readers import text_files as text
from distpml.tables import matrices, table
from tests.data.files import refused, same, warned, write

CLEAN = """id,size,mass,city,kind
007,1.5,-1200.25,Zürich,good
008,2.25,30,Oslo,bad
7,,4.5,Oslo,good
010,4,0.125,Zürich,bad
011,5.5,6,Oslo,good
"""
MATRIX = [[1.5, -1200.25, 0, 1], [2.25, 30, 1, 0], [np.nan, 4.5, 1, 0], [4, 0.125, 0, 1], [5.5, 6, 1, 0]]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
SAVED_AS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",,", ",NA,").replace(",", "   "),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1200", "1.200"),
    "thousands commas": CLEAN.replace("-1200.25", '"-1,200.25"'),
    "accounting": CLEAN.replace("-1200.25", "($1200.25)").replace("0.125", "12.5%"),
    "typographic minus": CLEAN.replace("-", "−"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 unmarked": CLEAN.encode("utf-16-be"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "gzip": gzip.compress(CLEAN.encode()),
    "title": "Survey of 2024\n\n" + CLEAN,
    "padded title": "Survey,,,,\n,,,,\n" + CLEAN,
    "export details": "Exported by,Ann\nRows,5\n\n" + CLEAN,
    "column groups": ",Measures,,Other,\n" + CLEAN,
    "comments": "# made by a, b, c, d, e\n" + CLEAN.replace("008", "# checked\n008"),
    "separator line": "sep=;\n" + GERMAN,
    "blank rows": CLEAN.replace("008", "\n , ,,,\n   \n008") + "\n,,,,\n",
    "stray spaces": CLEAN.replace(",", " , ").replace("\n", " \n"),
    "spaces before quotes": CLEAN.replace(",Oslo", ', "Oslo"'),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "letter case": CLEAN.replace("kind", "KIND")
    .replace("30,Oslo", "30,OSLO")
    .replace("6,Oslo,good", "6,Oslo,Good."),
    "separate accent": CLEAN.replace("ü", "u\u0308", 1),
    **{
        f"missing as {word}": CLEAN.replace(",,", f",{word},")
        for word in ("NA", "n/a", "NuLL", "?", "-", "#N/A")
    },
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_saved_file_reads_like_the_clean_one(tmp_path, form):
    data = load_dataset(write(tmp_path, "a.csv", SAVED_AS[form]), target="kind", id="id")
    same(data.X, MATRIX)
    assert data.ids.tolist() == ["007", "008", "7", "010", "011"]
    assert [data.schema.outputs[code] for code in data.y] == ["good", "bad", "good", "bad", "good"]


FAULTS = {
    "long row": (CLEAN.replace("2.25", "2,25"), ["line 3", "ragged"]),
    "short row": (CLEAN.replace("2.25,", ""), ["line 3", "ragged"]),
    "short first row": (CLEAN.replace("1.5,", ""), ["line 2", "ragged"]),
    "short header": (CLEAN.replace("size,", ""), ["line 2", "ragged"]),
    "truncated": (CLEAN[:-12], ["line 6", "truncated"]),
    "truncated gzip": (gzip.compress(CLEAN.encode())[:-12], ["truncated"]),
    "open quote": (CLEAN.replace(",bad", ',"bad', 1), ["line 3", "quote"]),
    "two open quotes": (CLEAN.replace(",bad", ',"bad'), ["line 3", "quote"]),
    "repeated id": (CLEAN.replace("010", "008"), ["line 5", "'008'", "line 3", "--group"]),
    "empty id": (CLEAN.replace("010", ""), ["line 5", "'id'", "empty"]),
    "totals": (CLEAN + "Total,13,0,,\n", ["line 7", "totals"]),
    "empty": ("", ["empty"]),
    "blank": ("\n \n", ["empty"]),
    "header alone": ("id,size,kind\n", ["empty"]),
    "binary": (bytes(range(256)), ["binary"]),
    "comma of either kind": ('id,n,kind\na,"1,234",x\nb,"2,500",y\n', ["line 2", "'1,234'", "--decimal"]),
    "point of either kind": ("id;n;kind\na;1.234;x\nb;950;y\n", ["'1.234'", "--decimal"]),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named_with_its_place(tmp_path, fault):
    content, words = FAULTS[fault]
    refused(write(tmp_path, "a.csv", content), target="kind", id="id", saying=["a.csv", *words])


def test_flags_settle_what_is_ambiguous(tmp_path):
    path = write(tmp_path, "a.csv", 'n,kind\n"1,234",x\n"2,500",y\n')
    same(load_dataset(path, target="kind", decimal=",").X, [[1.234], [2.5]])
    same(load_dataset(path, target="kind", decimal=".").X, [[1234], [2500]])
    path = write(tmp_path, "b.csv", "size,10,20,1\n1,2,3,0\n4,5,6,1\n")
    refused(path, target=-1, saying=["line 1", "--header"])
    same(load_dataset(path, target=-1, header=True).X, [[1, 2, 3], [4, 5, 6]])


def test_a_thousands_point_far_below_the_first_rows_is_noticed(tmp_path):
    path = write(tmp_path, "a.csv", "a;n;kind\n" + "0,5;12;x\n" * 200 + "0,5;1.950;y\n")
    refused(path, target="kind", saying=["line 202", "--decimal"])
    assert load_dataset(path, target="kind", decimal=",").X[-1, 1] == 1950


@pytest.mark.parametrize("title", ["", "Measurements\n"])
@pytest.mark.parametrize("first", ["1,2,3,a", "0,1,0,a", "1,2,,a", "?,2,3,a", "1.5,2,3,rare", "1,2,3,"])
def test_no_row_of_a_headerless_file_is_lost(tmp_path, title, first):
    data = load_dataset(write(tmp_path, "a.csv", f"{title}{first}\n4,2,7,b\n9,1,1,a\n2,2,5,b\n"), target=0)
    assert len(data.y) + warned(data, "1 unlabelled row") == 4
    assert not data.schema.named


def test_a_number_that_heads_two_columns_picks_neither(tmp_path):
    path = write(tmp_path, "a.csv", "0,1,2,0\n1.5,2,3,0\n0.5,1,7,1\n")
    refused(path, target=0, saying=["takes one column"])
    same(load_dataset(path, target="last").X, [[1.5, 2, 3], [0.5, 1, 7]])


@pytest.fixture(scope="module")
def tiny_blocks():
    """Sends a small file down the path of a large one."""
    with pytest.MonkeyPatch.context() as patch:
        yield lambda on: [
            patch.setattr(module, name, small if on else usual)
            for module, name, small, usual in (
                (text, "BLOCK_BYTES", 70, 8 << 20),
                (text, "FIRST_BLOCK_BYTES", 70, 1 << 18),
                (delimited, "HEAD_ROWS", 4, 100),
                (delimited, "_TAIL_BYTES", 30, 20_000),
            )
        ]


NUMBERS = st.sampled_from(["1", "-2.5", " 3 ", "1e3", "", "NA", " n/a", '"4"', "−5", "nOne"])
WORDS = st.sampled_from(["red", '"a,b"', '"two\nlines"', '"say ""hi"""', '5" disk', ' "x,y"', "", "é"])
LINES = st.one_of(
    *[st.tuples(NUMBERS, WORDS).map("{0[0]},a,{0[1]}".format)] * 4, st.sampled_from(["", ",,", "# x"])
)


@given(lines=st.lists(LINES, min_size=15, max_size=40))
def test_blocks_do_not_change_the_reading(tmp_path_factory, tiny_blocks, lines):
    content = "\r\n".join(["n,kind,word", "1,b,red", "2,a,red", *lines, "3,a,red"])
    folder, results = tmp_path_factory.mktemp("blocks"), []
    for on in (True, False):
        tiny_blocks(on)
        results.append(load_dataset(write(folder, "a.csv", content), target="kind"))
        last = content.count("\n") + 2
        odd = write(folder, "b.csv", content + "\noops,a,red" + "\n1,a,red" * 60)
        assert warned(load_dataset(odd, target="kind"), f"line {last},")
    assert results[0].schema == results[1].schema
    same(results[0].X, results[1].X)


def test_a_large_file_is_float32_but_its_target_stays_exact(tmp_path, monkeypatch):
    monkeypatch.setattr(matrices, "LARGE", 1000)
    monkeypatch.setattr(table, "LARGE", 1000)
    frame = pd.DataFrame(np.random.default_rng(0).random((8000, 3)), columns=["a", "b", "y"])
    frame.to_csv(tmp_path / "a.csv", index=False)
    data = load_dataset(tmp_path / "a.csv", target="y")
    same(data.X, frame[["a", "b"]].astype(np.float32))
    same(data.y, frame["y"])


def test_the_sheet_with_the_table_is_found(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    for name, offset in (("2023", 0), ("2024", 10)):
        sheet = book.create_sheet(name)
        for row in (["Title"], [], [None, "size", "kind"], [None, 1.5 + offset, 1], [None, "#DIV/0!", 2]):
            sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    data = load_dataset(tmp_path / "a.xlsx", target="kind")
    same(data.X, [[1.5], [np.nan]])
    assert data.schema.outputs == ("1", "2")
    assert warned(data, "--sheet")
    assert warned(data, "#DIV/0!")
    assert load_dataset(tmp_path / "a.xlsx", target="kind", sheet="2024").X[0, 0] == 11.5
    refused(tmp_path / "a.xlsx", target="kind", sheet="2025", saying=["'2025'"])


def test_parquet_lists_are_tags_or_vectors(tmp_path):
    frame = pd.DataFrame(
        {"vector": [[0.5, 1], None, [2, 3.5]], "tags": [["a, b", "c"], [], ["c"]]}, index=[5, 2, 9]
    )
    frame.to_parquet(tmp_path / "a.parquet")
    data = load_dataset(tmp_path / "a.parquet", labels="tags")
    same(data.X, [[0.5, 1], [np.nan, np.nan], [2, 3.5]])
    assert data.schema.outputs == ("a, b", "c")
    same(data.y, [[1, 1], [0, 0], [0, 1]])


def test_a_date_order_without_dates_is_pointed_out(tmp_path):
    path = write(tmp_path, "data.csv", "size,kind\n1.5,a\n2.5,b\n")
    assert warned(load_dataset(path, target="kind", date_order="dmy"), "--date-order has no effect")
