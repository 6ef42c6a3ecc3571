from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from distpml.data.assemble.from_arrays import from_arrays
from distpml.data.row_facts import RowFacts
from distpml.evaluation.audit import Audit
from distpml.noise.review import Review
from distpml.run.rounds import next_folder, next_round
from distpml.search.results.label_lists import label_lists
from tests.noise.simulated import checked
from tests.reporting.report_runs import job_of, plain_conclusion

FACTS = RowFacts(ids=np.array(["a", "c", "d"]), source_rows=np.array([0, 2, 3]))


def audit(review, beliefs):
    return Audit(review, beliefs, beliefs, False, None)


def test_tags_are_listed_as_first_given_by_their_row_in_the_users_file():
    given = np.array([[1, 1], [0, 1], [1, 0]])
    review = checked(given, 1 - given, [2])
    dataset = replace(from_arrays(np.eye(3), review.labels), facts=FACTS)
    lists = label_lists(dataset, audit(review, np.array([[0.9, 0.99], [0.25, 0.5], [0, 1]])), 0)
    assert lists["suspects.csv"].to_numpy().tolist() == [
        [2, "1", 0.5, "c", 0],
        [0, "0", 0.9, "a", 0],
        [0, "1", 0.99, "a", 0],
        [3, "0", 0.0, "d", 1],
    ]
    assert lists["missing.csv"].to_numpy().tolist() == [[2, "0", 0.25, "c", 0], [3, "1", 1.0, "d", 1]]
    listed = lists["to_verify.csv"].sort_values("row")
    assert list(listed) == ["row", "doubt", "candidates", "id", "why", "suggested", "excerpt", "correct"]
    assert listed[["id", "candidates", "suggested"]].to_numpy().tolist() == [
        ["a", "0; 1", ""],  # the random one
        ["c", "1", "1"],
    ]


def test_a_doubtful_class_comes_with_the_likeliest_other():
    dataset = from_arrays(np.eye(3), np.array(["x", "y", "z"]))
    beliefs = np.array([[0.7, 0.1, 0.2], [0.6, 0.3, 0.1], [0, 0.1, 0.9]])
    lists = label_lists(dataset, audit(Review.of(np.eye(3), one_class=True), beliefs), 0)
    assert lists["suspects.csv"].to_numpy().tolist()[:2] == [[1, "y", 0.3, "x", 0.6], [0, "x", 0.7, "z", 0.2]]
    assert "missing.csv" not in lists


def lists_of(X, y):
    dataset = from_arrays(X, y)
    end = plain_conclusion(job_of(dataset))
    return label_lists(dataset, end.audit, 0)


def test_outcomes_are_no_suspects_and_may_still_be_checked_at_random():
    random = np.random.default_rng(0)
    X = random.normal(size=(300, 3))
    lists = lists_of(X, np.where(2 * X[:, 0] + random.logistic(size=300) > 1, "died", "lived"))
    assert list(lists["suspects.csv"]) == ["row", "label", "confidence", "suggested", "suggested_confidence"]
    assert lists["suspects.csv"].empty
    sheet = lists["to_verify.csv"]
    assert set(sheet["why"]) == {"random"}
    assert set(sheet["suggested"]) == {""}


def test_wrong_classes_of_texts_head_the_list():
    random = np.random.default_rng(0)
    words = np.array([["refund", "invoice", "charged", "price"], ["crash", "freezes", "error", "broken"]])
    topics = np.arange(200) % 2
    texts = [
        f"Hello, about my {' and '.join(random.choice(words[k], 3))} on day {row}"
        for row, k in enumerate(topics)
    ]
    is_wrong = random.random(200) < 0.15
    suspects = lists_of(pd.DataFrame({"text": texts}), topics ^ is_wrong)["suspects.csv"]
    assert is_wrong[suspects["row"][:20]].mean() >= 0.9


@pytest.mark.parametrize(
    ("given", "advised"),
    [
        ("search a.csv", "search a.csv --checked run/to_verify.csv --out run-round3"),
        (
            "search a.csv --out run --seed 1",
            "search a.csv --seed 1 --checked run/to_verify.csv --out run-round3",
        ),
        ("search --out=run --checked b", "search --checked b --checked run/to_verify.csv --out run-round3"),
    ],
)
def test_the_next_round_keeps_the_command_and_takes_a_free_folder(tmp_path, monkeypatch, given, advised):
    monkeypatch.chdir(tmp_path)
    Path("run-round2").mkdir()
    assert next_round(given.split(), [Path("run/to_verify.csv")], next_folder(Path("run"))) == advised.split()
