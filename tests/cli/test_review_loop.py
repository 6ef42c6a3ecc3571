"""A user follows the search's advice to its end. The review is simulated from the truth."""

import shlex

import numpy as np
import pandas as pd
import pytest

from distpml import load_model
from tests import commands
from tests.noise.simulated import tags

pytestmark = [pytest.mark.slow, pytest.mark.thorough]
SEARCH = "search tags.csv --labels tags --id key --method ridge,logistic --folds 3 --trials 2 --out run"


def test_checking_the_listed_rows_measures_the_noise_and_mends_the_model(tmp_path):
    given, truth, X = tags(0, rows=3000, forgotten=0.5)
    names = np.array(list("abcdef"))
    frame = pd.DataFrame(X).add_prefix("x").assign(key=[f"k{row}" for row in range(3000)])
    frame[:1500].assign(tags=[";".join(names[row > 0]) for row in given[:1500]]).to_csv(
        tmp_path / "tags.csv", index=False
    )
    first = commands.run(tmp_path, *SEARCH.split()).stdout
    assert "only rank" in first and commands.summary(tmp_path / "run")["noise"]["false_share"] is None

    path = tmp_path / "run" / "to_verify.csv"
    listed = pd.read_csv(path, dtype=str, keep_default_na=False)
    listed.loc[:199, "correct"] = [";".join(names[truth[int(row)] > 0]) or "none" for row in listed.row[:200]]
    listed.to_csv(path, index=False)
    work = path.read_bytes()
    commands.run(tmp_path, *SEARCH.split(), "--trials", 3)
    assert path.read_bytes() == work
    commands.run(tmp_path, *shlex.split(first.splitlines()[-1])[1:])

    second = tmp_path / "run-round2"
    summary = commands.summary(second)
    estimate, forgotten = summary["estimate"], summary["noise"]["forgotten_share"]
    assert forgotten["low"] < 1 - given[truth > 0].mean() < forgotten["high"] < forgotten["low"] + 0.25
    assert (estimate["measured_on"], summary["cv_measured_on"]) == ("checked rows", "likely labels")
    assert estimate["baseline"] is not None
    decided = load_model(second).predict(frame[1500:])
    assert 2 * (decided & truth[1500:]).sum() / (decided.sum() + truth[1500:].sum()) > 0.72
    assert not set(pd.read_csv(second / "to_verify.csv").id) & set(listed.id[:200])
    commands.run(tmp_path, "correct", "run-round2", "tags.csv", "--out", "fixed.csv")
    fixed = pd.read_csv(tmp_path / "fixed.csv")["tags"].str.get_dummies(";")[names].to_numpy()
    changed = fixed != given[:1500]
    changed[listed.row[:200].astype(int)] = False
    assert changed.sum() > 100
    assert (fixed == truth[:1500])[changed].mean() >= 0.9
    assert "Chance that it is true" in (second / "report.html").read_text()
    assert "Chance that it is true" not in (tmp_path / "run" / "report.html").read_text()
