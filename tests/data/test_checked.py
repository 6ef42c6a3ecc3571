import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from distpml.data.load import load_dataset
from distpml.data.review.cells import Names, spelled, unguarded
from distpml.data.review.sheet import is_filled
from distpml.evaluation.folds import make_folds
from distpml.tables.writing import harmless, write_csv
from tests.data.files import refused, warned, write

DATA = """photo,size,tags
007,1.5,café;sea
08,2.5,sea
-x,3.5,"=sum;night, late"
12345678901234567,4.5,
e,0.5,café
f,1.1,sea
g,1.2,sea
h,1.3,café
"""
ROLES = {"labels": "tags", "id": "photo", "tag_separator": ";"}
LIST = pd.DataFrame(
    [
        (2, 0.9, "=sum; night, late", "-x", "doubtful", "sea", "size: 3.5", "night, late; Sea"),
        (0, 0.5, "café; sea", "007", "random", "café", "size: 1.5", "OK"),
        (1, 0.4, "sea", "08", "doubtful", "none", "size: 2.5", "none"),
        (3, 0.3, "", "12345678901234567", "random", "none", "size: 4.5", "=sum|café"),
        (4, 0.2, "café", "e", "random", "café", "size: 0.5", ""),
    ],
    columns=["row", "doubt", "candidates", "id", "why", "suggested", "excerpt", "correct"],
)
RIGHT = [{"café", "sea"}, set(), {"night, late", "sea"}, {"=sum", "café"}, {"café"}]


def as_written(frame):
    write_csv(frame, text := io.StringIO())
    return text.getvalue()


def by_excel(frame):
    """Semicolons, decimal commas, Windows-1252, and ids that were taken for numbers."""
    rows = list(csv.reader(io.StringIO(as_written(frame))))
    changes = {"007": "7", "08": "8", "12345678901234567": "1,23457E+16"}
    text = io.StringIO()
    csv.writer(text, delimiter=";").writerows(
        [changes.get(c, c.replace("0.", "0,")) for c in row] for row in rows
    )
    return text.getvalue().encode("cp1252")


def tags(dataset, y):
    return [{dataset.outputs[place] for place in np.flatnonzero(row)} for row in y]


@pytest.fixture
def data(tmp_path):
    return write(tmp_path, "data.csv", DATA)


@pytest.mark.parametrize(
    "content",
    [
        as_written(LIST),
        by_excel(LIST),
        as_written(LIST).encode("utf-16"),
        "Checked by Ann\n\n" + as_written(LIST.sort_values("id")[LIST.columns[::-1]]),
        by_excel(LIST.drop(columns="id")),
        as_written(LIST[["id", "why", "correct"]].rename(columns={"id": "Photo", "correct": "Correct"})),
    ],
    ids=["as written", "excel", "utf-16", "sorted", "no id", "bare"],
)
def test_a_list_gives_the_same_answers_however_it_was_saved(tmp_path, data, content):
    dataset = load_dataset(data, checked=write(tmp_path, "list.csv", content), **ROLES)
    assert tags(dataset, dataset.y)[:5] == RIGHT
    assert (dataset.facts.given == load_dataset(data, **ROLES).y).all()
    assert (
        np.flatnonzero(dataset.verified).tolist()
        == np.flatnonzero(dataset.facts.checked).tolist()
        == [0, 1, 2, 3]
    )
    assert np.flatnonzero(dataset.facts.drawn).tolist() == [0, 3]


def test_a_workbook_with_ids_as_numbers(tmp_path, data):
    frame = LIST.assign(id=["-x", 7, 8, 1.23456789012346e16, "e"]).replace({"=sum": "'=sum"}, regex=True)
    frame.to_excel(tmp_path / "list.xlsx", index=False)
    dataset = load_dataset(data, checked=[tmp_path / "list.xlsx"], **ROLES)
    assert tags(dataset, dataset.y)[:5] == RIGHT


def test_later_rounds_win_and_ok_confirms_what_the_list_showed(tmp_path, data):
    first = write(tmp_path, "1.csv", "id,candidates,why,correct\n08,sea,doubtful,café\ne,café,random,sea\n")
    second = write(tmp_path, "2.csv", "id,candidates,why,correct\n08,café,random,ok\ne,café,doubtful,ok\n")
    dataset = load_dataset(data, checked=[first, second], **ROLES)
    assert tags(dataset, dataset.y[[1, 4]]) == [{"café"}, {"café"}]
    assert np.flatnonzero(dataset.facts.drawn).tolist() == [4]


def test_classes_go_by_the_row_in_the_file_where_there_are_no_ids(tmp_path):
    data = write(tmp_path, "data.csv", "size,kind\n1.5,a\n2.5,\n3.5,b\n4.5,b\n")
    checked = write(tmp_path, "list.csv", "row,candidates,why,correct\n2,b,random,a\n0,a,random,ok\n")
    dataset = load_dataset(data, target="kind", checked=checked)
    assert (dataset.facts.given.tolist(), dataset.y.tolist()) == ([0, 1, 1], [0, 0, 1])
    for cell in ("none", "a;b"):
        checked.write_text(f"row,candidates,correct\n2,b,{cell}\n0,a,\n")
        refused(data, target="kind", checked=checked, saying=["line 2", "exactly one"])
    refused(data, target="size", checked=checked, saying=["--checked", "number"])


@pytest.mark.parametrize(
    ("content", "saying"),
    [
        ("id,correct\ne,ok\nf,sea; cafe\n", ["line 3", "'cafe'", "Did you mean 'café'?"]),
        ("id,correct\nzz,ok\n", ["line 2", "no id 'zz'", "other data"]),
        ("id,candidates,correct\ne,dog,ok\nf,cat,\n", ["line 2", "'dog'", "other data"]),
        ("row,candidates,correct\n4,sea,ok\n5,sea,\n6,sea,\n7,café,\n1,sea,\n", ["line 2", "other data"]),
        ("id,correct\ne,\nf,\n", ["empty in every row"]),
        ("id,candidates\ne,sea\n", ["no column 'correct'"]),
        ("why,correct\nrandom,ok\n", ["no column 'row'"]),
        ("id,correct\ne,ok\ne,sea\n", ["line 3", "line 2", "another answer"]),
    ],
)
def test_a_wrong_list_is_named(tmp_path, data, content, saying):
    refused(data, checked=write(tmp_path, "list.csv", content), saying=["list.csv", *saying], **ROLES)


def test_an_id_that_lost_its_zeros_is_not_taken_for_another(tmp_path):
    data = write(tmp_path, "data.csv", "id,size,kind\n07,1.5,a\n7,2.5,a\n8,3.5,b\n")
    checked = write(tmp_path, "list.csv", "row,id,correct\n0,7,b\n")
    assert load_dataset(data, target="kind", id="id", checked=checked).y.tolist() == [1, 0, 1]
    checked.write_text("id,correct\n7,b\n")
    refused(data, target="kind", id="id", checked=checked, saying=["'07' or '7'"])


def test_a_tag_called_none_is_told_from_no_tag(tmp_path):
    data = write(tmp_path, "data.csv", "size,tags\n1.5,a;NONE\n2.5,a\n3.5,b\n")
    checked = write(tmp_path, "list.csv", "row,correct\n0,none\n1,NONE\n2,-\n")
    dataset = load_dataset(data, labels="tags", checked=checked)
    assert tags(dataset, dataset.y) == [set(), {"NONE"}, set()]
    assert warned(dataset, "'none' is read as the word")
    checked.write_text("row,correct\n0,None\n")
    refused(data, labels="tags", checked=checked, saying=["may be the label 'NONE'"])
    checked.write_text("row,correct\n0,'-\n")  # as the list suggests it
    assert not load_dataset(data, labels="tags", checked=checked).y[0].any()
    checked.write_text("row,correct\n0,ok; b\n")
    refused(data, labels="tags", checked=checked, saying=["'ok' must stand alone"])


def test_a_list_that_was_worked_in_is_recognised(tmp_path):
    assert is_filled(write(tmp_path, "list.csv", by_excel(LIST)))
    for unused in (LIST.assign(correct=""), LIST[:0], LIST.drop(columns="correct")):
        assert not is_filled(write(tmp_path, "list.csv", as_written(unused)))


@given(
    st.lists(st.text("ab-=, /é", min_size=1, max_size=5).map(str.strip), min_size=1, max_size=4, unique=True)
)
def test_what_is_written_in_a_cell_is_read_back(names):
    names = [name for name in names if name]
    cell = spelled(range(len(names)), names)
    assert unguarded(harmless(cell)) == cell
    assert Names(names).answer(harmless(cell)) == set(range(len(names)))


def test_an_excerpt_shows_the_text_or_else_the_cells_and_never_the_answers(tmp_path):
    lines = [f'{n},"The {n}th complaint,\nwhich goes on at some length",a;b,a,{n}.5' for n in range(30)]
    data = write(tmp_path, "data.csv", "\n".join(["id,text,tags,truth,size", *lines]))
    roles = {"labels": "tags", "truth": "truth"}
    assert load_dataset(data, **roles).excerpt(np.array([4])) == [
        "The 4th complaint, which goes on at some length"
    ]
    assert load_dataset(data, ignore="text", **roles).excerpt(np.array([4])) == ["size: 4.5"]


def test_checked_rows_reach_the_fingerprint_a_comparison_and_a_cluster(tmp_path, data, monkeypatch):
    from distpml.cli.compare import _experiment
    from distpml.cli.main import _parse
    from distpml.compare.problems import read_problems
    from distpml.launch.submission import words_on_head
    from distpml.run.fingerprint import data_fingerprints

    monkeypatch.chdir(tmp_path)
    lists = [write(tmp_path, f"{why}.csv", f"id,why,correct\ne,{why},ok\n") for why in ("random", "doubtful")]
    prints = [data_fingerprints(load_dataset(data, checked=path, **ROLES)) for path in lists]
    assert prints[0] != prints[1]
    words = ["data.csv", "--labels", "tags", "--id", "photo", "--checked", "random.csv"]
    [problem] = read_problems(_experiment(_parse(["compare", *words, "--method", "ridge"])))
    assert np.flatnonzero(problem.dataset.facts.drawn).tolist() == [4]
    assert words_on_head(words, _parse(["search", *words]))[-1] == f"inputs{lists[0].resolve()}"


@pytest.mark.parametrize(("right_rows", "learned_from"), [("ok", 40), ("", 0)])
def test_a_list_that_is_filled_in_only_where_it_is_wrong_says_nothing_of_other_rows(
    tmp_path, right_rows, learned_from
):
    pd.DataFrame({"size": np.arange(40) / 7, "tags": ["a;b", "b"] * 20}).to_csv(
        tmp_path / "data.csv", index=False
    )
    listed = pd.DataFrame({"row": range(40), "why": "random", "correct": [right_rows, "a"] * 20})
    listed.to_csv(tmp_path / "list.csv", index=False)
    dataset = load_dataset(tmp_path / "data.csv", labels="tags", checked=[tmp_path / "list.csv"])
    assert dataset.facts.checked.sum() == dataset.facts.drawn.sum() == learned_from
    assert dataset.verified[1::2].all() and dataset.y[1].tolist() == [1, 0]
    assert any("Write ok" in warning for warning in dataset.warnings) == (not learned_from)


@pytest.mark.parametrize("role", ["labels", "target"])
@pytest.mark.parametrize("verified", [{}, {"verified": "sure"}])
def test_a_review_round_keeps_its_split(tmp_path, role, verified):
    random = np.random.default_rng(0)
    answers = random.choice(["a", "b", "c"], 200)
    rows = pd.DataFrame({"x": random.random(200), "sure": random.integers(2, size=200), "answer": answers})
    rows.to_csv(tmp_path / "rows.csv", index=False)
    listed = pd.DataFrame({"row": range(60), "candidates": answers[:60], "why": "random", "correct": "a"})
    listed.to_csv(tmp_path / "list.csv", index=False)
    first, second = (
        make_folds(load_dataset(tmp_path / "rows.csv", **{role: "answer"}, **verified, **more), 5, 0.2, 0)
        for more in ({}, {"checked": tmp_path / "list.csv"})
    )
    assert (first.y != second.y).any() and (first.parts == second.parts).all()
