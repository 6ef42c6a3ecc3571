"""Rows without an answer, the lists that answer them, new tags, and new names."""

import numpy as np
import pandas as pd
import pytest

from distpml import load_dataset
from distpml.errors import InputError, Question

TAGS = ["cat", "cat; dog", "Puppy", "bird", "", "", "dog", "", "bird; cat", ""]
TABLE = pd.DataFrame(
    {"id": list("abcdefghij"), "x": np.arange(10.0), "site": list("ABABCACBCC"), "tags": TAGS}
)


@pytest.fixture
def load(tmp_path):
    def call(table=TABLE, **keywords):
        table.to_csv(tmp_path / "data.csv", index=False)
        for name in {"checked", "rename"} & keywords.keys():
            (tmp_path / f"{name}.csv").write_text(keywords[name])
            keywords[name] = tmp_path / f"{name}.csv"
        roles = {} if {"target", "labels"} & keywords.keys() else {"labels": "tags", "blank": "unknown"}
        return load_dataset(tmp_path / "data.csv", id="id", **roles | keywords)

    return call


def tags_of(data):
    return {
        name: {data.outputs[k] for k in np.flatnonzero(row)}
        for name, row in zip(data.ids, data.y, strict=True)
    }


def test_unlabelled_rows_are_kept_apart_with_their_places(load):
    data = load()
    assert data.pool.facts.source_rows.tolist() == data.pool.X[:, 0].tolist() == [4, 5, 7, 9]
    assert data.ids.tolist() == list("abcdgi")


def test_an_answer_moves_a_row_from_the_pool_into_its_place_and_its_group(load):
    data = load(
        group="site", checked="row,why,correct,random\n7,unlabelled,dog,yes\n4,unlabelled,none,\n0,random,ok,"
    )
    assert data.places.tolist() == data.X[:, 0].tolist() == [0, 1, 2, 3, 4, 6, 7, 8]
    assert (tags_of(data)["h"], tags_of(data)["e"]) == ({"dog"}, set())
    assert data.pool.facts.ids.tolist() == ["f", "j"]
    facts = data.facts
    assert [data.places[marks].tolist() for marks in (facts.pooled, facts.checked, facts.drawn)] == [
        [4, 7],
        [0],
        [0, 7],
    ]
    assert data.groups.tolist() == pd.factorize(TABLE["site"][data.places])[0].tolist()


def test_a_row_that_is_answered_later_is_not_trained_on_and_tested(load, tmp_path):
    table = TABLE.assign(
        part=["test" if row in (1, 8) else "train" for row in range(10)], site=list("AZABCACBBC")
    )
    keywords = {"test_where": "part=test", "group": "site", "table": table.assign(site=list("AZAACACYYC"))}
    assert load(**keywords).test.facts.source_rows.tolist() == [1, 8]
    data = load(**keywords, checked="row,correct\n7,new:fish")
    assert data.test.facts.source_rows.tolist() == [1]
    assert data.test.y.shape[1] == len(data.outputs)
    assert data.places.tolist() == [0, 2, 3, 6, 7]


def test_ok_cannot_answer_a_row_that_has_no_answer(load):
    with pytest.raises(InputError, match="no label yet that ok could confirm"):
        load(checked="row,candidates,correct\n4,,ok")


def test_a_new_tag_must_be_announced_once(load):
    with pytest.raises(InputError, match="To add it, write new:fish"):
        load(checked="row,correct\n4,fish")
    data = load(checked='row,correct\n4,"cat; New: gold fish"\n5,gold fish')
    assert (tags_of(data)["e"], tags_of(data)["f"]) == ({"cat", "gold fish"}, {"gold fish"})


def test_a_new_class_is_added(load):
    data = load(
        TABLE.assign(tags=[cell[:3] for cell in TAGS]), target="tags", checked="id,correct\nj,new:eel"
    )
    assert data.outputs[data.y[-1]] == "eel"


def test_new_names_hold_in_the_data_and_in_every_list(load):
    renames = "old;new\npuppy;dog\ndog;Hound\nfish;bird\nmuose;cat"
    data = load(rename=renames, checked="row,candidates,correct\n2,Puppy,ok\n4,,puppy; new:fish")
    assert data.outputs == ("bird", "cat", "Hound")
    assert [tags_of(data)[name] for name in "bce"] == [{"cat", "Hound"}, {"Hound"}, {"Hound", "bird"}]
    assert [warning for warning in data.warnings if "--rename" in warning and "'muose'" in warning]


def test_columns_of_labels_and_classes_are_merged_too(load):
    flags = TABLE[:4].drop(columns="tags").assign(p=[1, 0, 0, 0], q=[0, 1, None, 0], r=[0, 0, 1, 1])
    data = load(flags, labels="p,q,r", rename="q,p")
    assert (data.y.tolist(), data.facts.unknown[:, 0].tolist()) == (
        [[1, 0], [1, 0], [0, 1], [0, 1]],
        [0, 0, 1, 0],
    )
    data = load(TABLE.drop(columns="tags"), target="site", rename="c,B")
    assert (data.outputs, np.bincount(data.y).tolist()) == (("A", "B"), [3, 7])


@pytest.mark.parametrize(
    ("renames", "cause"),
    [
        ("cat,dog\ndog,cat", "in a circle"),
        ("cat,a\nCat,b", "two new names"),
        ("cat,a\ndog,", "empty"),
        ("a,b,c", "two columns"),
    ],
)
def test_unclear_new_names_are_refused(load, renames, cause):
    with pytest.raises(InputError, match=cause):
        load(rename=renames)


@pytest.mark.parametrize(
    ("is_blank", "asks"),
    [(lambda row: row % 2, True), (lambda row: row >= 370, True), (lambda row: row % 7 == 0, False)],
)
def test_many_empty_cells_of_tags_are_asked_about(load, is_blank, asks):
    tags = ["" if is_blank(row) else ["cat", "dog; cat", "bird"][row % 3] for row in range(400)]
    table = pd.DataFrame({"id": range(400), "x": np.random.default_rng(0).random(400), "tags": tags})
    questions = [each for each in load(table, labels="tags").warnings if isinstance(each, Question)]
    assert ["--blank unknown" in each for each in questions] == [True] * asks
    assert not load(table, labels="tags", blank="no").warnings
