"""Files that parse without a fault, but could be taken for something else."""

import csv
import io

import numpy as np
import pandas as pd
import pytest

from distpml.data.assemble.from_arrays import from_arrays
from distpml.data.inspection import inspect_dataset
from distpml.data.load import load_dataset
from distpml.readers import delimited
from distpml.readers import text_files as text
from tests.data.files import new_matrix, refused, same, warned, write


@pytest.fixture(params=["small", "large"])
def any_size(request, monkeypatch):
    if request.param == "large":
        monkeypatch.setattr(text, "BLOCK_BYTES", 70)
        monkeypatch.setattr(text, "FIRST_BLOCK_BYTES", 70)
        monkeypatch.setattr(delimited, "HEAD_ROWS", 8)
        monkeypatch.setattr(delimited, "_TAIL_BYTES", 30)


@pytest.fixture
def saved(tmp_path):
    return lambda *lines, name="a.csv": write(tmp_path, name, "\n".join(lines) + "\n")


def number(row):
    return row * 37 % 101 / 4


@pytest.mark.parametrize("separator", [",", ", ", ";", "\t", " "])
@pytest.mark.parametrize(("column", "last"), [(0, 21), (1, 25), (2, 35)])
def test_two_stray_quotes_swallow_no_rows(saved, any_size, separator, column, last):
    rows = [[str(number(row)), "uv"[row % 2], str(row % 3)] for row in range(40)]
    rows[20][column], rows[last][column] = '"big', '12in"'
    path = saved(*map(separator.join, [["a", "b", "y"], *rows]))
    refused(path, target="y", saying=["line 22:", f"line {last + 2},", "quote"])


@pytest.mark.parametrize(
    ("cell", "classes"),
    [("two\nlines", "ab"), ("Dear Ann, hello\nbye", "ab"), ("red,green\nblue", "01"), ("a,1\nb\nc", "01")],
)
def test_a_cell_may_have_several_lines(saved, any_size, cell, classes):
    file = io.StringIO()
    csv.writer(file).writerows([cell if row % 3 else "plain", classes[row % 2]] for row in range(30))
    data = load_dataset(saved("note,y", file.getvalue()), target="y")
    assert (len(data.y), set(data.schema.columns[0].categories)) == (30, {cell, "plain"})


@pytest.mark.parametrize("word", ["NA", "null", "NaN"])
def test_a_category_class_or_group_called_na_is_reported_and_can_be_kept(saved, word):
    names = [word, "EU", "AS"]
    path = saved("x,region,y", *(f"{number(row)},{names[row % 3]},{row % 2}" for row in range(30)))
    told = f"Column 'region': '{word}' counted as missing in 10 cells. If it is a "

    data = load_dataset(path, target="y")
    assert warned(data, told + "category, name the column in --categories")
    assert "10 feature values missing, apart from whole views." in inspect_dataset(data).notes
    assert warned(load_dataset(path, target="y", group="region"), told + "group")
    assert warned(from_arrays(pd.DataFrame({"region": names * 10}), [0, 1] * 15), told + "category")

    data = load_dataset(path, target="y", categories="region")
    assert (set(data.schema.columns[1].categories), data.warnings) == (set(names), ())
    same(new_matrix(data.schema, path), data.X)
    data = load_dataset(path, target="region", categories="region")
    assert (set(data.schema.outputs), len(data.y), data.warnings) == (set(names), 30, ())
    assert len(set(load_dataset(path, target="y", group="region", categories="region").groups)) == 3


def test_a_class_called_none_is_a_class_among_words_and_reported_among_numbers(saved):
    path = saved("x,word,grade", "0.5,None,None", "1.5,Mild,1", "2.5,Severe,2", "None,Mild,2")
    assert not warned(load_dataset(path, target="x"), "may be a class")
    assert load_dataset(path, target="word").schema.outputs == ("Mild", "None", "Severe")
    assert warned(load_dataset(path, target="grade"), "'None' may be a class")


@pytest.mark.parametrize("word", ["NA", "None", "null"])
def test_a_tag_called_na_is_kept_or_reported(saved, word):
    path = saved("x,alone,beside", f"0.5,{word},{word}", f"1.5,a,a;{word}", "2.5,a;b,a;b")
    data = load_dataset(path, labels="alone", ignore="beside")
    assert data.schema.outputs == ("a", "b")
    assert warned(data, f"'{word}' counted as missing in 1 cell. If it is a label")
    kept = [[0, 0, 1], [1, 0, 0], [1, 1, 0]]
    same(load_dataset(path, labels="alone", categories="alone").y, kept)
    data = load_dataset(path, labels="beside", truth="alone")
    same(data.y, [[0, 0, 1], [1, 0, 1], [1, 1, 0]])
    same(data.truth, kept)
    assert not data.warnings


@pytest.mark.parametrize("header", ["2019,2020,2021", "2019,2020,kind", "7157,672,1956", "400.5,410.5,420.5"])
def test_a_header_of_numbers_is_not_taken_for_a_row(saved, header):
    classes = "ab" if "kind" in header else "01"
    path = saved(header, *(f"{number(row)},{number(row + 1)},{classes[row % 2]}" for row in range(30)))
    refused(path, target=-1, saying=["line 1:", "--header"])
    assert len(load_dataset(path, target=-1, header=False, task="classification").y) == 31
    for data in load_dataset(path, target=-1, header=True), load_dataset(path, target=header.split(",")[-1]):
        assert (len(data.y), data.schema.outputs) == (30, tuple(classes))
        same(new_matrix(data.schema, path), data.X)


def test_a_class_that_only_the_first_row_has_points_to_the_header(saved):
    rows = [f"{number(row)},{number(row + 1)},{row % 2}" for row in range(30)]
    assert warned(load_dataset(saved("5,3,9", *rows), target=-1), "--header yes")
    assert not load_dataset(saved(*rows), target=-1).warnings


@pytest.mark.parametrize("target", ["y", -1])
@pytest.mark.parametrize("again", ["a,b,y", '\ufeff"a","b","y"', "B, A, Y"])
@pytest.mark.parametrize("values", ["uv", "12"])
def test_a_repeated_header_is_named(saved, any_size, values, again, target):
    rows = [f"{values[row % 2]},{'pqr'[row % 3]},{'cd'[row % 5 % 2]}" for row in range(40)]
    refused(saved("a,b,y", *rows, again, *rows), target=target, saying=["line 42:", "header is repeated"])


@pytest.mark.parametrize("header", ["2019,2020,2021,2022,2023,2024", "0,1,2,3,4,5"])
def test_a_repeated_header_of_numbers_is_named(saved, any_size, header):
    rows = [f"{number(row)},1,0,3,2,{row % 2}" for row in range(20)]
    refused(saved(header, *rows, header, *rows), target=-1, saying=["line 22:", "header is repeated"])


def test_rows_keep_their_places_when_others_are_left_out(saved):
    features = saved("id,x", "p,0.5", "q,1.5", "r,2.5", "s,3.5")
    labels = saved("id,tags", "s,a;b", "q,a", "r,b", name="labels.csv")
    data = load_dataset(features, labels, id="id", labels="tags")
    assert data.source_rows.tolist() == [1, 2, 3]
    same(data.X[:, 0], np.array([0.5, 1.5, 2.5, 3.5])[data.source_rows])
    assert load_dataset(saved("x,y", "0.5,a", "1.5,", "2.5,b"), target="y").source_rows.tolist() == [0, 2]
    assert load_dataset(saved("x,tags", "0.5,a", "1.5,", "2.5,b"), labels="tags").source_rows is None
