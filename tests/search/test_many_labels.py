"""Labels that stay sparse, held to the dense ones at every step. The threshold is lowered to small data."""

import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import distpml
from distpml import InputError, load_model
from distpml.data.assemble.from_arrays import from_arrays
from distpml.data.inspection import inspect_dataset
from distpml.data.load import load_dataset
from distpml.inference.evaluate import evaluate
from distpml.methods.labels.shortlist import Centroids, Shortlist, _hinge_weights
from distpml.metrics.prediction import Prediction
from distpml.numerics import sparse_rows
from distpml.numerics.sparse_rows import SparseRows
from distpml.run.report import write_report
from distpml.search.deliver import write_results
from distpml.search.job import open_job
from distpml.search.settings import Settings
from distpml.tables.request import Request
from distpml.tasks.catalog import LABELS
from distpml.tuning.study import Study
from tests import commands
from tests.reporting.report_runs import plain_conclusion

TAGS = 80


def tagged(rows, tags=TAGS, seed=0):
    """Each tag has a word. A tenth of the rows get a false tag too."""
    random = np.random.default_rng(seed)
    true = random.integers(tags, size=(rows, 2))
    false = np.where(random.random(rows) < 0.1, random.integers(tags, size=rows), true[:, 0])
    return pd.DataFrame(
        {
            "id": [f"r{seed}-{row}" for row in range(rows)],
            "text": [f"on w{a}x and w{b}x, part {row % 7}" for row, (a, b) in enumerate(true)],
            "tags": [f"t{a};t{b};t{c}" for (a, b), c in zip(true, false, strict=True)],
            "truth": [f"t{a};t{b}" for a, b in true],
        }
    )


@pytest.fixture
def few_are_many(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    tagged(700).to_csv("d.csv", index=False)
    tagged(90, TAGS + 2, seed=1).to_csv("new.csv", index=False)
    monkeypatch.setattr(sparse_rows, "_MANY_LABELS", 60)
    monkeypatch.setattr(sparse_rows, "_MANY_CELLS", 0)


def read(**more):
    return load_dataset("d.csv", labels="tags", truth="truth", id="id", **more)


def read_dense(**more):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sparse_rows, "_MANY_LABELS", 10**6)
        return read(**more)


@given(st.integers(0, 1000))
def test_every_metric_is_that_of_the_dense_matrices(seed):
    random = np.random.default_rng(seed)
    y, weights = (random.random((9, 12)) < 0.2).astype(np.int32), random.random((2, 9))
    scores = random.integers(1, 5, (9, 12)) * (np.argsort(random.random((9, 12))) < 6) / 4
    decided = (scores > 0.6).astype(np.uint8)
    for metric in LABELS.metrics:
        for own in (None, weights):
            found = metric.compute(SparseRows(y), Prediction(SparseRows(scores), SparseRows(decided)), own)
            assert_allclose(found, metric.compute(y, Prediction(scores, decided), own), err_msg=metric.name)


def test_the_reader_gives_what_the_dense_one_does(few_are_many):
    many, plain = read(test="new.csv"), read_dense(test="new.csv")
    assert (many.task, many.task.is_sparse, plain.task.is_sparse) == ("labels", True, False)
    assert (many.outputs, many.test.outputs) == (plain.outputs, plain.test.outputs)
    for ours, theirs in ((many.y, plain.y), (many.truth, plain.truth), (many.test.y, plain.test.y)):
        assert_array_equal(ours.toarray(), theirs)
    assert inspect_dataset(many).to_dict() == inspect_dataset(plain).to_dict()
    assert_array_equal(from_arrays(plain.X, sparse.csr_matrix(plain.y)).y.toarray(), plain.y)


def test_a_program_gets_the_sparse_labels(few_are_many):
    public, plain = distpml.load_dataset("d.csv", labels="tags", truth="truth", id="id"), read_dense()
    assert (sparse.issparse(public.y), public.task, public.outputs) == (True, "labels", plain.outputs)
    assert_array_equal([public.truth.toarray(), public.sparse_y.toarray()], [plain.truth, plain.y])


def test_twenty_thousand_tags_are_inspected_in_the_memory_of_their_file(tmp_path):
    rows = np.arange(20_000)
    pd.DataFrame({"x": rows % 7, "tags": [f"t{row};all" for row in rows]}).to_csv(
        tmp_path / "d.csv", index=False
    )
    tracemalloc.start()
    found = inspect_dataset(load_dataset(tmp_path / "d.csv", labels="tags"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(found.outputs) == 20_001
    assert peak < 20_000**2 / 4


def test_past_the_limits_the_refusal_names_the_cause(few_are_many, monkeypatch):
    monkeypatch.setattr("distpml.search.label_form._BYTES_PER_CELL", 1e9)
    with pytest.raises(InputError, match=r"'wpml3cp' needs a score for each of 700 rows × 80 labels"):
        open_job(read(), Settings(methods=["wpml3cp"])).__enter__()
    monkeypatch.setattr("distpml.tables.limits.MAX_LABELS", 70)
    with pytest.raises(InputError, match="80 different labels are past the limit of 70"):
        read()


def test_a_named_method_gets_dense_labels(few_are_many):
    with open_job(read(), Settings(methods=["wpml3cp"])) as job:
        assert not job.dataset.task.is_sparse
    with open_job(read(), Settings(seed=1)) as job:
        assert [space.name for space in job.spaces] == ["centroids", "shortlist"]


def test_from_the_file_to_the_lists_the_review_and_new_rows(few_are_many, tmp_path):
    def deliver(dataset, out):
        with open_job(dataset, Settings(out=tmp_path / out)) as job:
            end = plain_conclusion(job)
            summary = write_results(job, Study(None, job.metric.name, 1), end)
            write_report(job.folder, summary)
        return summary, end.model

    summary, model = deliver(read(), "run")
    assert (summary.task, summary.model_needs_trust) == ("labels", False)
    assert 0.8 < summary.estimate.low < summary.estimate.value <= summary.estimate.high
    truth = tagged(700).set_index("id")["truth"]
    suspects, sheet = pd.read_csv("run/suspects.csv").head(50), pd.read_csv("run/to_verify.csv")
    assert np.mean([row.label not in truth[row.id].split(";") for row in suspects.itertuples()]) > 0.8

    sheet.head(100).assign(correct=truth[sheet["id"][:100]].to_numpy()).to_csv("checked.csv", index=False)
    assert_array_equal(read(checked="checked.csv").y.toarray(), read_dense(checked="checked.csv").y)
    assert deliver(read(checked="checked.csv", test="new.csv"), "again")[0].noise.checked_rows == 100

    stored, new = load_model("run"), tagged(30, seed=2)
    top, scores = stored.predict_top(new, 2), stored.decision_function(new)
    assert_array_equal(top["score"], -np.sort(-scores)[:, :2].ravel())
    assert stored.predict(new).shape == stored.predict_proba(new).shape == (30, TAGS)
    assert stored.predict_table(new).shape == (30, 2 * TAGS + 3)
    assert evaluate(model, tmp_path / "run", ["new.csv"], Request(), []).metrics["precision_at_1"].value > 0.9


@pytest.mark.parametrize("storage", [np.array, sparse.csr_array])
@pytest.mark.parametrize("method", [Centroids, Shortlist])
def test_the_methods_learn_sparse_labels_and_answer_alike_by_every_route(method, storage):
    random = np.random.default_rng(0)
    y = (random.random((900, 70)) < 0.03).astype(np.int32)
    y[:, 0] = 0
    X = storage(y + (random.random(y.shape) < 0.01).astype(float))
    model = method().fit(X[:800], SparseRows(y[:800]))
    scores = model.top_scores(X[800:])
    assert_array_equal(model.predict(X[800:]), scores.toarray() >= model.cut_)
    assert LABELS.metric().compute(y[800:], Prediction(scores.toarray(), y[800:])) > 0.8


def test_two_newton_steps_come_near_the_least_squared_hinge_loss():
    from scipy.optimize import minimize

    X = np.random.default_rng(0).normal(size=(60, 20)).astype(np.float32)
    sides = np.where(np.arange(60) < 15, 1, -1)

    def loss(w):
        return np.sum(((sides > 0) - X @ w) * sides * (((sides > 0) - X @ w) * sides).clip(min=0)) + 5 * w @ w

    assert loss(_hinge_weights(X, 15, 5.0)) < 1.05 * minimize(loss, np.zeros(20)).fun < loss(np.zeros(20))


@pytest.mark.slow
def test_a_search_of_many_tags_climbs_rungs_and_logs_them_apart(tmp_path):
    tagged(7000, 1600).to_csv(tmp_path / "d.csv", index=False)
    flags = [
        "--labels",
        "tags",
        "--id",
        "id",
        "--truth",
        "truth",
        "--trials",
        3,
        "--folds",
        2,
        "--out",
        "run",
    ]
    assert "WPML³CP and the others step aside" in commands.run(tmp_path, "search", "d.csv", *flags).stderr
    assert commands.summary(tmp_path / "run")["holdout"]["precision_at_1"] > 0.8
    [rows] = json.loads(commands.table(tmp_path / "run" / "trials.csv")[1]["rung_scores"])
    assert f"rung_{rows}_rows".encode() in (tmp_path / "mlflow.db").read_bytes()
    assert len(commands.run(tmp_path, "predict", "run", "d.csv", "--top", 3).stdout.splitlines()) == 21_001
