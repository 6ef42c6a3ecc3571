import argparse
import json
from dataclasses import replace

import numpy as np
import pytest

from distpml.cli import inspect
from distpml.data.assemble.from_arrays import from_arrays
from distpml.data.inspection import inspect_dataset, short_form
from tests.data.files import warned, write

RNG = np.random.default_rng(0)
X = RNG.random((60, 40))
TARGETS = {"labels": RNG.integers(0, 2, (60, 12)), "classes": np.arange(60) % 3, "numbers": RNG.random(60)}


def run(capsys, *arguments):
    inspect.configure(parser := argparse.ArgumentParser())
    inspect.run(parser.parse_args(list(map(str, arguments))))
    return capsys.readouterr().out


@pytest.mark.parametrize("kind", TARGETS)
def test_only_a_copy_of_the_target_is_reported(kind):
    y = TARGETS[kind]
    assert not inspect_dataset(from_arrays(X, y)).warnings
    copy = 5 - 3 * y.reshape(60, -1)[:, 0]
    for features in (X, X * (X > 0.97)):
        assert warned(inspect_dataset(from_arrays(np.column_stack([features, copy]), y)), "'40' is a copy")


def test_empty_things_and_uncovered_truth_are_reported():
    features, y = X.copy(), TARGETS["labels"].copy()
    features[0], features[1, 2], y[:, 3], y[:2] = np.nan, np.nan, 0, 0
    text = short_form(inspect_dataset(replace(from_arrays(features, y), truth=TARGETS["labels"])))
    for words in (
        "feature is empty in 1 row",
        "1 feature value",
        "no row has: '3'",
        "No label is given in 2 rows",
        "not among the given ones",
    ):
        assert words in text


def test_the_command_prints_the_promised_json(tmp_path, capsys):
    path = write(tmp_path, "a.csv", "a,b,c,tags\n1,u,,x;y\n2,v,3,y\n,,4,x\n5,u,,y\n")
    found = json.loads(run(capsys, path, "--labels", "tags", "--view", "p=a,b", "--view", "q=c", "--json"))
    assert [found[key] for key in ("task", "rows", "features", "labels")] == ["labels", 4, 3, ["x", "y"]]
    assert found["candidates_per_row"] == 1.25
    assert found["views"][0] == {"name": "p", "features": 2, "observed_rows": 3}
    assert found["view_patterns"][0] == {"views": ["p"], "rows": 2}


def test_users_text_cannot_steer_the_terminal(tmp_path, capsys):
    shown = run(capsys, write(tmp_path, "a.csv", "a\x1b[2J,y\n1,\x1b[31mred\n3,[bold]\n"), "--target", "y")
    assert "\x1b" not in shown
    assert "[bold]" in shown
