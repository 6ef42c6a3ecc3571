import io
import json
import os
import pickle
import sys

import numpy as np
import pytest
import skops.io
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from distpml import InputError, load_dataset, load_model
from distpml.data.assemble.from_arrays import from_arrays
from distpml.data.new_rows.matrix import NewRows
from distpml.evaluation.folds import make_folds
from distpml.evaluation.refit import fit_everything
from distpml.methods.catalog import METHODS
from distpml.model.answers import Answerer
from distpml.model.blend import Blend
from distpml.model.ensemble import Ensemble
from distpml.model.old_names import RenamingUnpickler
from distpml.model.recipe import Recipe
from distpml.model.storage import read_model, write_model
from distpml.tracking.packaging import package_model
from tests.estimators import Moody

DEMOS = {
    "labels": "demo:both",
    "classification": "demo:views",
    "regression": "demo:regression",
    "survival": None,
}


def fitted(estimator, demo="demo:regression", **params):
    dataset = load_dataset(demo or "demo:regression")
    if demo is None:  # its target serves as a time
        y = np.column_stack([dataset.y, dataset.X[:, 1] != 1])
        dataset = from_arrays(dataset.X, y, view_sizes=dataset.view_sizes, task="survival")
    folds = make_folds(dataset, 2, 0, seed=0)
    return Ensemble(dataset.schema, [fit_everything(Recipe(estimator, params), folds)], None), dataset.X


def answer_alike(first, second, X):
    return Answerer(first).table(NewRows(X)).equals(Answerer(second).table(NewRows(X)))


@pytest.mark.parametrize(
    ("name", "task"),
    [
        pytest.param(method.name, task, marks=() if method.by_default else pytest.mark.slow)
        for method in METHODS.values()
        for task in method.estimators
        if not (method.needs_verified or method.tunes_encoder)
    ],
)
def test_every_method_loads_without_trust(tmp_path, name, task):
    model, X = fitted(METHODS[name].estimators[task], DEMOS[task])
    assert write_model(model, tmp_path / "model")
    assert answer_alike(read_model(tmp_path / "model"), model, X)


@pytest.mark.parametrize("form", [{"kernel": "joint"}, {"kernel": "rbf"}, {"objective": "min-max"}], ids=str)
@pytest.mark.parametrize("task", METHODS["gorr"].estimators)
def test_every_form_of_gorr_loads_without_trust(tmp_path, task, form):
    model, X = fitted(METHODS["gorr"].estimators[task], DEMOS[task], **form)
    assert write_model(model, tmp_path / "model")
    assert answer_alike(read_model(tmp_path / "model"), model, X)


def test_mlflow_takes_rows_that_lack_a_whole_view(tmp_path):
    import pandas as pd
    from mlflow import pyfunc

    model, X = fitted(METHODS["gorr"].estimators["classification"], "demo:views")
    package_model(model, tmp_path / "model")
    columns = model.schema.columns
    rows = pd.DataFrame(X, columns=[column.name for column in columns]).dropna(subset=[columns[-1].name])
    first_view = [column.name for column in columns if column.view == columns[0].view]
    answer = pyfunc.load_model(str(tmp_path / "model")).predict(rows.drop(columns=first_view))
    assert answer.equals(load_model(tmp_path).predict_table(rows.assign(**dict.fromkeys(first_view, np.nan))))
    assert set(answer.prediction) == {"benign", "malignant"}


def test_a_users_own_estimator_class_needs_no_trust(tmp_path):
    model, X = fitted(Moody(x=3.0))
    assert write_model(model, tmp_path / "model")
    assert set(read_model(tmp_path / "model").predict(X).decided) == {3.0}


@pytest.mark.parametrize(("function", "message"), [(lambda X: X, "is a pickle"), (os.fspath, "posix.fspath")])
def test_a_model_that_could_run_code_loads_only_with_trust(tmp_path, function, message):
    model, X = fitted(make_pipeline(FunctionTransformer(inverse_func=function, check_inverse=False), Moody()))
    assert not write_model(model, tmp_path / "model")
    with pytest.raises(InputError, match=f"{message}.*--trust"):
        read_model(tmp_path / "model")
    assert set(read_model(tmp_path / "model", trust=True).predict(X).decided) == {0.0}


def test_a_damaged_or_newer_model_is_named_as_such(tmp_path):
    write_model(fitted(Moody())[0], folder := tmp_path / "model")
    (folder / "parts.skops").write_bytes(b"half a file")
    with pytest.raises(InputError, match="damaged"):
        read_model(folder)
    (folder / "schema.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(InputError, match="from a newer distpml"):
        read_model(folder)


@pytest.mark.parametrize("place", ["shared/helper.py", "script.py"])
def test_a_model_cannot_have_a_module_run_by_naming_it(tmp_path, monkeypatch, place):
    module = place.removesuffix(".py").replace("/", ".")
    defined = "class Mine(Exception): pass" if "/" in place else ""
    (tmp_path / "shared").mkdir()
    (tmp_path / place).write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()\n{defined}")
    model, _ = fitted(Moody())
    model.members[0].estimator.__class__ = type("Mine", (Moody,), {"__module__": module})
    parts = skops.io.dumps({"members": model.members, "blend": None})
    write_model(fitted(Moody())[0], stored := tmp_path / "shared" / "model" / "data" / "distpml")
    (stored / "parts.skops").write_bytes(parts)
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path)])
    with pytest.raises(InputError, match=f"holds {module}.Mine"):
        load_model(tmp_path / "shared")
    assert not (tmp_path / "ran").exists()


def test_a_pickle_finds_the_classes_that_have_moved():
    written = pickle.dumps(Blend("regression", np.ones(2)), protocol=0)
    old = written.replace(b"distpml.model.blend", b"distpml.evaluation.blend")
    assert old != written and isinstance(RenamingUnpickler(io.BytesIO(old)).load(), Blend)
