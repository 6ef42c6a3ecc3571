"""Tags as databases, languages, annotation tools and sites write them; and labels that nobody knows."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from distpml import load_dataset
from distpml.data.review.rewriting import AnswerColumns
from distpml.tables.frames import frame_table
from distpml.tables.request import Request
from tests.data.files import refused, same, warned, write

WRITERS = {
    "semicolons": "; ".join,
    "bars around": lambda tags: f"|{'|'.join(tags)}|",
    "hashes": "#".join,
    "json": json.dumps,
    "python": repr,
    "tuple": lambda tags: repr(tuple(tags)),
    "set": lambda tags: repr(set(tags)),
    "frozenset": lambda tags: repr(frozenset(tags)),
    "numpy": lambda tags: str(np.array(tags)),
    "numpy's repr": lambda tags: repr(np.array(tags, dtype=object)),
    "numpy's strings": lambda tags: repr(list(np.array(tags))),
    "postgres": lambda tags: "{" + ",".join(f'"{tag}"' if " " in tag else tag for tag in tags) + "}",
    "r": lambda tags: f"c({json.dumps(tags)[1:-1]})" if len(tags) > 1 else "".join(tags) or "character(0)",
    "stack exchange": lambda tags: "".join(f"<{tag}>" for tag in tags),
    "its dump": lambda tags: "".join(f"&lt;{tag}&gt;" for tag in tags),
    "sharepoint": ";#".join,
    "spark": lambda tags: f"WrappedArray({', '.join(tags)})",
    "a pandas group": lambda tags: repr(tags or [np.nan]),
    "hashtags": lambda tags: " ".join(f"#{tag}" for tag in tags),
    "label studio": lambda tags: json.dumps({"choices": tags}) if len(tags) > 1 else "".join(tags),
    "its export": lambda tags: json.dumps([{"id": 7, "result": [{"id": "x", "value": {"choices": tags}}]}]),
    "objects": lambda tags: repr([{"id": 3, "name": tag} for tag in tags]),
    "spacy": lambda tags: json.dumps({"unused": 0.0} | dict.fromkeys(tags, 1.0)),
    "fasttext": lambda tags: " ".join(f"__label__{tag}" for tag in tags),
}
NAMES = ["billing", "sea lion", "250.0", "250.00", "042", "c++", "größe", "x-ray"]


@pytest.fixture
def tagged(tmp_path):
    return lambda cells: saved(tmp_path, cells)


def saved(folder, cells):
    frame = pd.DataFrame({"x": np.sin(np.arange(len(cells))), "tags": cells})
    return write(folder, "a.csv", frame.to_csv(index=False))


def tags_of(dataset):
    return [{dataset.outputs[place] for place in np.flatnonzero(row)} for row in dataset.y]


@pytest.mark.parametrize("writer", WRITERS)
@given(st.lists(st.lists(st.sampled_from(NAMES), unique=True, max_size=4), max_size=6))
def test_tags_read_back_however_they_are_written(tmp_path_factory, writer, drawn):
    sets = [*([name] for name in NAMES), NAMES[:2], NAMES[1:4], *drawn]
    dataset = load_dataset(
        saved(tmp_path_factory.mktemp("tags"), list(map(WRITERS[writer], sets))), labels="tags"
    )
    assert tags_of(dataset) == list(map(set, sets))


@pytest.mark.parametrize("writer", WRITERS)
def test_corrected_tags_read_back_and_keep_their_notation(tagged, writer):
    names = ["billing", "c++", "x ray" if writer == "hashtags" else "x-ray"]
    write_tags = WRITERS[writer]
    before = [names[:1], names[1:2], names[2:], names[:2], names[1:], names[::2], names, []] * 2
    after = [names[:2], [], names, names[2:], *before[4:]]
    table = frame_table(pd.DataFrame({"tags": list(map(write_tags, before))}), "a")
    answers = np.array([np.isin(names, tags) for tags in after])
    cells = AnswerColumns(table, ["tags"], names, False, Request()).rewritten(answers)["tags"].to_pylist()
    assert tags_of(load_dataset(tagged(cells), labels="tags")) == list(map(set, after))
    if writer not in ("its export", "objects", "spacy", "set", "frozenset"):  # with numbers, or in any order
        assert [cell or "" for cell in cells] == list(map(write_tags, after))


@pytest.mark.parametrize(
    "form", [str, lambda row: str(np.array(row, float)), lambda row: str(list(map(bool, row)))]
)
def test_lists_of_0_and_1_are_labels_by_position(tagged, tmp_path, form):
    rows = [[1, 0, 0, 1], [0, 1, 0, 0], [1, 1, 0, 0], [0, 0, 0, 0]]
    same(load_dataset(tagged(list(map(form, rows))), labels="tags").y, rows)
    for kind in (int, float, bool):
        pd.DataFrame({"x": [0.5, 1, 3, 2], "tags": list(np.array(rows, kind))}).to_parquet(
            tmp_path / "a.parquet"
        )
        same(load_dataset(tmp_path / "a.parquet", labels="tags").y, rows)


def test_a_comma_inside_brackets_or_quotes_does_not_separate(tagged):
    cells = ["Pad (left, right), Mouse", "Mouse", '"Yes, often", Mouse', "Pad (left, right)"]
    assert load_dataset(tagged(cells), labels="tags").outputs == ("Mouse", "Pad (left, right)", "Yes, often")


@pytest.mark.parametrize(
    "cells", [["a;b, c", "a", "d"], ["Smith, John", "Doe, Jane", "Roe"], ["a", "b", "a/b", "c/d"]]
)
def test_a_separator_that_is_in_doubt_is_named(tagged, cells):
    assert warned(load_dataset(tagged(cells), labels="tags"), "--tag-separator")


@pytest.mark.parametrize(
    ("cells", "saying"),
    [
        (["[1, 0, 1]", "[0, 1]"], "equally long"),
        (["[1 0 ... 0 1]", "[0 0 ... 1 1]"], "in full"),
        (['{"who": "me", "when": "now"}', '["a"]'], "cannot tell the labels"),
    ],
)
def test_cells_whose_tags_cannot_be_told_are_refused(tagged, cells, saying):
    refused(tagged(cells), labels="tags", saying=["'tags'", saying])


def test_a_line_for_each_id_and_tag(tmp_path):
    features = write(tmp_path, "x.csv", "id,x\n1,.5\n2,.7\n3,.1\n")
    lines = write(tmp_path, "y.csv", "id,tag\n3,b\n1,a\n2,c\n1,b\n")
    assert tags_of(load_dataset(features, lines, id="id", labels="tag")) == [{"a", "b"}, {"c"}, {"b"}]
    differing = write(tmp_path, "z.csv", "id,x,tag\n1,.5,a\n1,.6,b\n2,.1,a\n")
    refused(differing, id="id", labels="tag", saying=["repeated"])


CHEST = "x,a,b\n.1,1,0\n.2,-1,1\n.3,,0\n.4,0,1\n.5,-1,\n"


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ({"uncertain": "unknown"}, ["10", "?1", "?0", "01"]),
        ({"missing": "-1", "blank": "no"}, ["10", "?1", "00", "01", "?0"]),
        ({"uncertain": "yes"}, ["10", "11", "?0", "01", "1?"]),
        ({"uncertain": "no", "blank": "no"}, ["10", "01", "00", "01", "00"]),
    ],
)
def test_flags_say_what_minus_one_and_an_empty_cell_mean(tmp_path, flags, expected):
    refused(path := write(tmp_path, "a.csv", CHEST), labels="a,b", saying=["--uncertain"])
    dataset = load_dataset(path, labels="a,b", **flags)
    unknown = False if dataset.facts.unknown is None else dataset.facts.unknown
    assert ["".join(row) for row in np.where(unknown, "?", dataset.y.astype(str))] == expected


def test_rows_whose_labels_are_unknown_are_left_out_and_those_without_any_are_not(tagged, tmp_path):
    assert tags_of(load_dataset(tagged(["a;b", "?", "", "b"]), labels="tags")) == [{"a", "b"}, set(), {"b"}]
    assert tags_of(load_dataset(tagged(["['a']", "", "[]", "['b']"]), labels="tags")) == [{"a"}, set(), {"b"}]
    ticks = load_dataset(write(tmp_path, "b.csv", "x,a,b\n.1,x,\n.2,,\n.3,,x\n"), labels="a,b")
    assert tags_of(ticks) == [{"a"}, set(), {"b"}]
    header = "@relation 'r: -C 2'\n@attribute a {0,1}\n@attribute b {0,1}\n@attribute x numeric\n@data\n"
    dataset = load_dataset(write(tmp_path, "c.arff", header + "{0 1,2 .1}\n{0 ?,1 ?}\n{1 1}\n{2 .4}\n"))
    assert list(dataset.source_rows) == [0, 2, 3]
    assert warned(dataset, "unknown")
