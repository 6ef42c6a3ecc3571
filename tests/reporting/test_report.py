import argparse
import base64
import html
import re
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from distpml.cli import report
from distpml.errors import InputError
from distpml.reporting.charts import axis_over, history
from distpml.reporting.importance import importances
from distpml.reporting.paper import methods_paragraph
from distpml.reporting.summary import Member
from distpml.reporting.wording import verdict
from distpml.run.folder import RunFolder
from distpml.run.report import write_report
from distpml.tables.digits import number
from tests.reporting.report_runs import AWKWARD, small_dataset, stored_run

SEARCH = ["leaderboard", "history", "importance"]
TAGS = ["examples", "suspects", "forgotten", "curves", "confusions", "outputs"]
CLASSES = [name for name in TAGS if name not in ("suspects", "forgotten")]


def sections(folder):
    page = write_report(folder).read_text(encoding="utf-8")
    return dict(re.findall(r'<section id="(\w+)">(.*?)</section>', page, re.DOTALL))


def names(section):
    return {html.unescape(name) for name in re.findall("<bdi>(.*?)</bdi>", section)}


@pytest.fixture
def folder(tmp_path):
    return stored_run(tmp_path, small_dataset("labels", "abc"), trials=3, holdout=0)


@pytest.mark.parametrize(
    ("task", "views", "trials", "holdout", "expected"),
    [
        ("labels", "ab", 30, 0, [*TAGS, "views", "missing", "correlation", "methods", *SEARCH]),
        ("labels", "a", 0, 0.3, [*TAGS, "correlation", "methods"]),
        ("classification", "ab", 30, 0.3, [*CLASSES, "views", "missing", "methods", *SEARCH]),
        ("regression", "a", 1, 0.3, ["examples", "scatter", "methods", *SEARCH[:-1]]),
    ],
)
@pytest.mark.filterwarnings("ignore:Rows with no view")
def test_the_verdict_comes_first_then_what_the_run_can_tell(tmp_path, task, views, trials, holdout, expected):
    dataset = small_dataset(task, "y" if task == "regression" else "xyz", views)
    folder = stored_run(tmp_path, dataset, trials, holdout)
    found = sections(folder)
    assert list(found) == ["verdict", *expected]
    assert all(line in html.unescape(found["verdict"]) for line in verdict(folder.read_summary()))
    assert ("never saw" if holdout else "by cross-validation") in found.get("outputs", found.get("scatter"))


def test_names_come_back_from_the_tables_as_they_were_written(tmp_path, monkeypatch):
    monkeypatch.setattr("distpml.run.report.MOST_SUSPECTS", None)
    methods = [name for name in AWKWARD if not name.startswith("'")]
    dataset = small_dataset("labels", AWKWARD, AWKWARD)
    found = sections(stored_run(tmp_path, dataset, trials=120, holdout=0, methods=methods))
    for section in ("outputs", "views", "suspects"):
        assert names(found[section]) >= set(AWKWARD), section
    assert names(found["importance"]) >= set(methods)
    assert any(re.fullmatch(r"00\d\d", name) for name in names(found["suspects"]))
    assert not re.search("<script|<img|<b>no", "".join(found.values()))


def test_a_flag_leaves_the_rows_out_and_each_figure_saves_as_a_whole_svg(tmp_path):
    dataset = small_dataset("classification", AWKWARD[:3])
    dataset.X[:] += 4321
    folder = stored_run(tmp_path, dataset)
    page = write_report(folder).read_text(encoding="utf-8")
    assert "features0: 432" in page and "features0: " not in write_report(folder, examples=False).read_text()
    saved = dict(re.findall(r'download="([\w-]+).svg" href="data:image/svg\+xml;base64,([^"]+)"', page))
    assert list(saved) == ["roc", "precision-recall", "calibration", "history"]
    for content in saved.values():
        assert ElementTree.fromstring(base64.b64decode(content)).tag.endswith("2000/svg}svg")


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (-8.308e-05, "-0.000083"),
        (0.25, "0.250"),
        (123456.7, "123,500"),
        (101.25, "101.2"),
        (3e-12, "3 × 10⁻¹²"),
    ],
)
def test_numbers_read_as_people_write_them(value, text):
    assert number(value) == text


def test_a_search_in_which_no_trial_was_complete_still_has_a_page(folder):
    summary = folder.read("summary.json")
    line = {"method": "svm", "cv_score": None, "error": "", "trials": 1, "seconds": 0.5}
    folder.write("summary.json", summary | {"leaderboard": [line], "estimate": None})
    (folder.path / "trials.csv").write_text(
        "number,method,state,score,params,error,fold_scores\n0,svm,failed,,{},no memory,[]\n"
    )
    found = sections(folder)
    assert "history" not in found
    assert "no memory" in found["leaderboard"]


def test_the_methods_paragraph_names_each_method_of_a_blend_once(folder):
    blend = [
        Member(method=method, number=0, params={}, cv_score=0.5, weight=weight)
        for method, weight in (("ridge", 0.5), ("gorr", 0.3), ("ridge", 0.2))
    ]
    paragraph = methods_paragraph(replace(folder.read_summary(), ensemble=blend))
    assert "blend of 3 configurations (70% ridge, 30% gorr)." in paragraph


def test_the_shares_of_a_blend_add_up(folder):
    blend = [
        Member(method=method, number=0, params={}, cv_score=0.5, weight=weight)
        for method, weight in (("ridge", 0.667), ("gorr", 0.167), ("logistic", 0.166))
    ]
    paragraph = methods_paragraph(replace(folder.read_summary(), ensemble=blend))
    assert "(67% ridge, 17% gorr, 16% logistic)." in paragraph


def test_the_methods_paragraph_gives_the_baseline(folder):
    summary = folder.read_summary()
    plain = summary.estimate.baseline
    assert f"baseline ({plain.method}, " in methods_paragraph(summary)
    assert f") scored {plain.score:.3f}; the difference" in methods_paragraph(summary)


def test_the_methods_paragraph_tells_of_gaps_and_of_a_review(folder):
    summary = folder.read_summary()
    summary = replace(
        summary,
        noise=replace(summary.noise, checked_rows=200, random_rows=100),
        estimate=replace(summary.estimate, measured_on="checked rows"),
    )
    views = [{"view": "rna", "observed_share": 1.0}, {"view": "scan", "observed_share": 0.7}]
    for words in ("2 views", "(missing: scan in 30%)", "200 rows were checked, 100 of", "jackknife"):
        assert words in methods_paragraph(summary, views)


def test_the_command_rebuilds_the_same_page_and_needs_only_the_summary(folder, capsys):
    first = write_report(folder).read_bytes()
    (folder.path / "report.html").unlink()
    report.run(argparse.Namespace(folder=folder.path))
    assert capsys.readouterr().out.strip() == str(folder.path / "report.html")
    assert (folder.path / "report.html").read_bytes() == first
    for name in ("details.json", "trials.csv", "suspects.csv", "missing.csv"):
        (folder.path / name).unlink()
    assert list(sections(folder)) == ["verdict", "methods", "leaderboard"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("trials.csv", "number\n1\n", "trials.csv.*'method' is missing"),
        ("suspects.csv", "row,label,confidence\n1,a,low\n", "suspects.csv.*low"),
        ("details.json", '{"format": 99}', "newer distpml"),
        ("summary.json", '{"format": 1}', "summary.json.*lacks"),
    ],
)
def test_a_damaged_file_is_named_and_the_old_page_stays(folder, name, content, message):
    before = write_report(folder).read_bytes()
    (folder.path / name).write_text(content)
    with pytest.raises(InputError, match=message):
        write_report(folder)
    assert (folder.path / "report.html").read_bytes() == before


def test_a_folder_without_a_finished_run_is_refused(tmp_path):
    with pytest.raises(InputError, match="no such folder"):
        write_report(RunFolder(tmp_path / "absent"))
    (tmp_path / "search.json").touch()
    with pytest.raises(InputError, match="has not finished"):
        write_report(RunFolder(tmp_path))


def trial(number, scores, state="complete", **params):
    score = sum(scores) / len(scores) if state == "complete" else None
    return {
        "number": number,
        "method": "m",
        "state": state,
        "score": score,
        "fold_scores": scores,
        "params": params,
    }


@pytest.mark.parametrize("sign", [1, -1])
def test_importance_finds_the_parameter_that_matters_and_its_best_range(sign):
    trials = [trial(n, [-sign * abs(n - 27)], x=n, idle=[n % 3], fixed=1) for n in range(60)]
    [found] = importances(trials, higher_is_better=sign > 0)
    matters, idle = found.effects
    assert (matters.parameter, found.is_clear(matters), matters.best) == ("x", True, (20, 29))
    assert matters.share > 0.8
    assert (idle.share, found.is_clear(idle)) == (0, False)
    assert importances(trials[:7], True) == []


def test_a_pruned_trial_is_judged_on_the_folds_that_it_ran():
    complete = [trial(n, [0.9, 0.1], kind="good") for n in range(5)]
    pruned = [trial(n, [0.8], "pruned", kind="bad") for n in range(5, 10)]
    assert importances(complete + pruned, True)[0].effects[0].best == ("good",)


def test_history_follows_the_best_and_is_not_flattened_by_one_diverged_trial():
    chart = history([trial(n, [score]) for n, score in enumerate([5, 6, 1e9, 4, 4.5, 4])], False)
    assert chart.records == [(0, 3, 5), (3, 5, 4)]
    assert chart.off_scale == 1
    assert chart.y.high < 7


@given(st.lists(st.floats(-1e30, 1e30), min_size=1, max_size=4))
def test_any_values_get_an_axis_with_distinct_ticks(values):
    axis = axis_over(values)
    texts = [text for _, text in axis.ticks]
    assert 2 <= len(set(texts)) == len(texts) <= 7
    assert all(0 < axis.at(value) < 100 for value in values)
