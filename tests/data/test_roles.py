"""What each column is taken for."""

import numpy as np
import pandas as pd
import pytest

from distpml.data.load import load_dataset
from distpml.numerics.views import observed_views
from tests.data.files import refused, same, warned, write


@pytest.fixture
def table(tmp_path):
    def save(**columns):
        rows = len(next(iter(columns.values())))
        pd.DataFrame({"x": np.linspace(0.1, 0.7, rows), **columns}).to_csv(tmp_path / "a.csv", index=False)
        return tmp_path / "a.csv"

    return save


@pytest.mark.parametrize(
    ("yes", "no"), [(1, 0), (1, -1), ("Yes", "no"), ("TRUE", "False"), ("x", ""), (1.0, 0.0)]
)
def test_label_columns_in_any_coding(table, yes, no):
    data = load_dataset(table(a=[yes, no, yes], b=[no, yes, yes]), labels="a..b")
    same(data.y, [[1, 0], [0, 1], [1, 1]])


@pytest.mark.parametrize(
    "form", ["{};{}", "{}, {}", "{} | {}", "{} {}", "{}/{}", "['{}', '{}']", '["{}","{}"]']
)
def test_tags_with_any_separator(table, form):
    one = "['{}']".format if "[" in form else str
    tags = [form.format("dog", "cat"), one("cat"), "", one("dog"), form.format("cat", "Dog")]
    data = load_dataset(table(tags=tags), labels="tags")
    assert data.schema.outputs == ("cat", "dog")
    same(data.y, [[1, 1], [1, 0], [0, 0], [0, 1], [1, 1]])


def test_a_tag_may_hold_spaces_and_commas(table):
    data = load_dataset(table(tags=["sea lion;Bonn, Germany", "sea lion", "red fox"]), labels="tags")
    assert data.schema.outputs == ("Bonn, Germany", "red fox", "sea lion")


def test_what_is_no_label_is_refused(table):
    refused(table(a=[1, 0, 2], b=[0, 1, 1]), labels="a,b", saying=["line 4", "'a'", "'2'"])
    refused(table(a=[1, 0, -1], b=[0, 1, 1]), labels="a,b", saying=["line 4", "unknown"])
    refused(table(a=[1, 0, 1]), labels="a", saying=["--target"])
    refused(table(cat=[1, 0], dog=[1, 1]), labels="cat,dgo", saying=["'dgo'", "'dog'"])
    refused(table(a=[1, 0], b=[1, 1]), labels="a,b", truth="b,x", saying=["--labels", "--truth", "'b'"])
    refused(table(a=[1, 0]), saying=["--labels", "--target"])


def test_truth_is_matched_by_name_and_adds_no_label(table):
    path = table(tag_a=[1, 1], tag_b=[1, 0], true_b=[1, 0], true_a=[0, 1], real=["b;z", "a"])
    for truth, other in (("true_*", "real"), ("real", "true_*")):
        data = load_dataset(path, labels="tag_*", truth=truth, ignore=other)
        same(data.truth, [[0, 1], [1, 0]])
        assert data.schema.outputs == ("tag_a", "tag_b")
        assert data.X.shape[1] == 1
    assert warned(data, "'z'")


@pytest.mark.parametrize(
    ("values", "task", "outputs"),
    [
        ([10, 2, 2, 10], "classification", ("2", "10")),
        (["01", "02", "01", "02"], "classification", ("01", "02")),
        (["yes", "no", "unknown", "no"], "classification", ("no", "unknown", "yes")),
        (["a", "A", "b", "a"], "classification", ("A", "a", "b")),
        (list(range(30)) * 2, "classification", tuple(map(str, range(30)))),
        ([0.5, 1, 2, 2], "regression", ("y",)),
        ([n * n for n in range(30)], "regression", ("y",)),
    ],
)
def test_the_task_follows_from_the_target(table, values, task, outputs):
    data = load_dataset(table(y=values), target="y")
    assert (data.task, data.schema.outputs) == (task, outputs)
    assert (
        [outputs[code] for code in data.y] == list(map(str, values))
        if len(outputs) > 1
        else list(data.y) == values
    )


def test_task_settles_doubt(table):
    assert load_dataset(table(y=[1, 2, 1, 2]), target="y", task="regression").y.tolist() == [1, 2, 1, 2]
    refused(table(y=[1, 2, "3+", 2]), target="y", saying=["line 4", "--task classification"])
    assert load_dataset(table(y=[1, 2, "3+", 2]), target="y", task="classification").schema.outputs == (
        "1",
        "2",
        "3+",
    )
    assert load_dataset(table(a=[1, 0, 0], b=[0, 1, 1]), labels="a,b", task="classification").y.tolist() == [
        0,
        1,
        1,
    ]


def test_a_row_without_a_target_is_left_out_with_a_word(table):
    data = load_dataset(table(y=["a", "", "b"], key=["p", "q", "r"]), target="y", id="key")
    assert data.ids.tolist() == ["p", "r"]
    assert warned(data, "line 3")


def test_ids_and_empty_columns_are_left_out_with_a_word(table):
    rows = np.arange(30)
    odd = {
        "protein": [f"P{row * 7}" for row in rows],
        "user_id": rows * 37 % 101,
        "n": rows + 1,
        "nothing": [None] * 30,
    }
    data = load_dataset(table(**odd, income=rows * 991 % 997, shop_id=rows % 3, y=rows % 2), target="y")
    assert [column.name for column in data.schema.columns] == ["x", "income", "shop_id"]
    assert all(warned(data, repr(name)) for name in odd)
    assert data.schema.id_column == "user_id"


def test_categories(table):
    path = table(
        grade=["N", "T", "F", "N"], zip=["01", "1", "01", ""], ok=["y", "N", "", "yes"], y=[0, 1, 0, 1]
    )
    data = load_dataset(path, target="y", categories="zip")
    assert [column.categories for column in data.schema.columns] == [(), ("F", "N", "T"), ("01", "1"), ()]
    same(data.X[:, 4:], [[1, 0, 1], [0, 1, 0], [1, 0, np.nan], [0, 0, 1]])


def test_views_groups_and_verified_rows(table):
    path = table(
        b1=[1, None, None],
        a=["u", "v", ""],
        b2=[2, 3, None],
        site=["s", "", "S"],
        ok=["yes", "", "no"],
        y=[0, 1, 0],
    )
    data = load_dataset(path, target="y", views={"A": "a", "B": "b?"}, group="site", verified="ok")
    assert (data.schema.view_names, data.view_sizes) == (("A", "B", "other"), (2, 2, 1))
    same(observed_views(data.X, data.view_sizes), [[1, 1, 1], [1, 1, 1], [0, 0, 1]])
    assert (data.groups.tolist(), data.verified.tolist()) == ([0, 1, 0], [True, False, False])
    assert warned(data, "'other'")
    refused(path, target="y", views={"A": "a,b1", "B": "b?"}, saying=["--view A", "--view B", "'b1'"])


def test_one_gap_in_a_sparse_row_is_not_a_missing_view(table):
    columns = {f"w{i}": [None if i == 3 else 0, None, int(i == 3), 0] for i in range(60)}
    data = load_dataset(table(**columns, y=[0, 1, 0, 1]), target="y", views={"words": "w*"})
    assert data.schema.sparse
    assert observed_views(data.X, data.view_sizes)[:, 0].tolist() == [True, False, True, True]


def test_a_wrong_source_is_named(tmp_path):
    write(tmp_path, "birds.csv", "a,b\n1,2\n")
    refused(tmp_path / "bird.csv", saying=["no such file", "'birds.csv'"])
    refused(write(tmp_path, "a.pkl", "x"), saying=[".pkl", ".csv"])
    refused("demo:label", saying=["'demo:labels'"])
    refused("scheme://place/a.csv", saying=["not a file on this machine", "s3://"])
