"""The plain words that open the report and close the terminal."""

from dataclasses import replace

import pytest

from distpml.evaluation.uncertainty import Interval
from distpml.reporting.headline import headline
from tests.reporting.report_runs import small_dataset, stored_run


@pytest.fixture(scope="module")
def summary(tmp_path_factory):
    folder = stored_run(tmp_path_factory.mktemp("run"), small_dataset("labels", "abc"), trials=1, holdout=0.3)
    return folder.read_summary()


def said(summary, lead=0.2, **changes):
    estimate = summary.estimate
    trivial = replace(estimate.trivial, score=0.1, difference=Interval(lead, lead - 0.1, lead + 0.1))
    known = {"wholly_right": 0.614, "metrics": {**estimate.metrics, "one_error": 0.001}, "trivial": trivial}
    return headline(replace(summary, estimate=replace(estimate, **known | changes)))


@pytest.mark.parametrize(
    ("measured_on", "first"),
    [
        ("candidates", "61 of 100 rows get exactly the labels that they were given."),
        ("truth", "61 of 100 rows get exactly their true labels."),
        ("verified rows", "61 of 100 rows get exactly their true labels."),
        ("checked rows", "The label that it ranks first is right in 99 of 100 rows."),
    ],
)
def test_it_leads_with_the_best_known_answers(summary, measured_on, first):
    sentences = said(summary, measured_on=measured_on)
    assert sentences[0] == first
    assert ("Wrong labels count as right" in sentences[-1]) == (measured_on == "candidates")


def test_a_lead_that_may_be_luck_is_said_first(summary):
    assert said(summary, lead=0.05)[0].startswith("The model is not clearly better than")
