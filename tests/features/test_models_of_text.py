"""From a raw table to a stored model, and back through every route."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge

from distpml import InputError, load_dataset, load_model
from distpml.data.assemble.from_arrays import from_arrays
from distpml.data.new_rows.files import read_new_rows
from distpml.data.new_rows.matrix import NewRows
from distpml.evaluation.fitting import fit_predictor
from distpml.evaluation.folds import make_folds
from distpml.evaluation.refit import fit_everything
from distpml.methods.catalog import METHODS
from distpml.model.answers import Answerer
from distpml.model.ensemble import Ensemble
from distpml.model.recipe import Recipe
from distpml.model.storage import read_model, write_model
from distpml.search.spaces import baseline_recipe, build_spaces, line_up, read_spaces, shipped_space
from distpml.tracking.packaging import package_model
from tests.features.test_kinds import DAYS, EXAMPLES, ROWS

ROWS_AS_GIVEN = pd.DataFrame(
    {name: EXAMPLES[name][1] for name in ("english", "job titles", "cast", "minutes", "towns")}
).assign(day=DAYS.strftime("%d/%m/%Y"))
ROWS_AS_GIVEN.loc[::9, ["english", "cast", "day"]] = None
HAS_WORD = ROWS_AS_GIVEN["english"].fillna("").str.contains("parcel").to_numpy()
ANSWERS = {
    "labels": np.column_stack([HAS_WORD, ~HAS_WORD]).astype(int),
    "classification": np.where(HAS_WORD, "post", "other"),
    "regression": HAS_WORD + np.linspace(0, 0.01, ROWS),
    "survival": np.rec.fromarrays([np.arange(ROWS) % 5 > 0, np.linspace(1, 3, ROWS) + 2 * ~HAS_WORD]),
}
OF_TERMS = [method for method in METHODS.values() if method.text_cost]


def dataset(task):
    return from_arrays(ROWS_AS_GIVEN, ANSWERS[task], task=task)


@pytest.mark.parametrize(
    ("name", "task"),
    [(method.name, task) for method in OF_TERMS for task in method.estimators],
)
def test_each_method_for_text_finds_a_telling_word_and_is_stored_without_pickle(tmp_path, name, task):
    data = dataset(task)
    folds, [space] = make_folds(data, 2, 0.25, 0), build_spaces([shipped_space(name, True)], data)
    model = Ensemble(data.schema, [fit_predictor(space.untuned(), folds, folds.searched)])
    X, y = folds.features(folds.holdout), folds.y[folds.holdout]
    scores, targets = model.predict(X).scores, data.task.targets(y, len(data.outputs))
    told = y[:, 0] < 3 if task == "survival" else targets[:, 0]
    assert np.corrcoef(scores[:, 0], told)[0, 1] > 0.5
    assert write_model(model, tmp_path / "model")
    assert (
        Answerer(read_model(tmp_path / "model")).table(NewRows(X)).equals(Answerer(model).table(NewRows(X)))
    )


@pytest.mark.parametrize(("task", "paper"), [("labels", "wpml3cp"), ("classification", "gorr")])
def test_a_default_search_of_text_starts_with_the_baseline_and_stacking_and_has_the_paper_s_method(
    task, paper
):
    names = [document["name"] for document in line_up(dataset(task), (), (), None).documents]
    assert names[0] == dataset(task).task.baseline and "stacking" in names[1] and paper in names


def test_the_texts_of_held_out_rows_leave_no_trace_in_a_fit():
    def weights(held_out_text):
        rows = ROWS_AS_GIVEN[["english"]].copy()
        rows[100:] = held_out_text
        data = from_arrays(rows, ANSWERS["regression"], task="regression")
        folds = make_folds(data, 2, np.arange(ROWS) >= 100, 0)
        return fit_predictor(Recipe(Ridge()), folds, folds.searched).estimator.coef_

    np.testing.assert_allclose(weights("the parcel parcel was lost"), weights("quite other words"), atol=1e-6)


def test_an_estimator_gets_sparse_rows_if_it_takes_them_and_else_a_few_components():
    folds = make_folds(dataset("regression"), 2, 0, 0)
    linear = fit_everything(Recipe(Ridge(), scale=True), folds)
    trees = fit_everything(
        Recipe(HistGradientBoostingRegressor(max_iter=1), {"features.components": 3}), folds
    )
    assert linear.preprocessor.sparse_ and not linear.preprocessor.scale
    assert trees.estimator.n_features_in_ < 40 < linear.estimator.n_features_in_


def test_a_space_may_search_the_features_and_say_where_to_start():
    def built(data, **document):
        return build_spaces(read_spaces([{"method": "mean-fill", **document}]), data)[0]

    search = {"features.characters": {"low": 0.1, "high": 3.0}}
    space = built(dataset("regression"), search=search, start={"features.characters": 2.0})
    assert (
        space.untuned().feature_params == {"characters": 2.0} and space.defaults["features.characters"] == 2
    )
    for data, document, message in [
        (dataset("regression"), {"search": search, "start": {"features.characters": 9}}, "does not cover"),
        (dataset("regression"), {"fixed": {"features.character": 1}}, "Did you mean 'features.characters'"),
        (load_dataset("demo:regression"), {"search": search}, "no text"),
    ]:
        with pytest.raises(InputError, match=message):
            built(data, **document)


def test_every_route_takes_raw_rows(tmp_path):
    from mlflow import pyfunc
    from mlflow.pyfunc.scoring_server import invocations

    data = dataset("labels")
    model = Ensemble(data.schema, [fit_everything(baseline_recipe(data), make_folds(data, 2, 0, 0))])
    assert package_model(model, tmp_path / "model")
    expected = Answerer(model).table(NewRows(data.X))
    served = pyfunc.load_model(tmp_path / "model")
    typed = ROWS_AS_GIVEN.assign(
        day=pd.to_datetime(ROWS_AS_GIVEN["day"], dayfirst=True), cast=ROWS_AS_GIVEN["cast"].str.split(", ")
    )
    ROWS_AS_GIVEN.to_csv(tmp_path / "new.csv", index=False)
    typed.to_parquet(tmp_path / "new.parquet")
    tables = [Answerer(model).table(*read_new_rows([path], data.schema)) for path in tmp_path.glob("new.*")]
    for rows in (ROWS_AS_GIVEN, typed):
        tables += [load_model(tmp_path).predict_table(rows), served.predict(rows)]
    request = f'{{"dataframe_records": {ROWS_AS_GIVEN.to_json(orient="records")}}}'
    answer = invocations(request, "application/json", served, served.metadata.get_input_schema())
    tables.append(pd.DataFrame(json.loads(answer.response)["predictions"]))
    for table in tables:
        pd.testing.assert_frame_equal(table[list(expected)], expected, atol=1e-5, check_dtype=False)


def test_an_empty_text_keeps_its_row_in_a_file_of_one_column(tmp_path):
    schema = from_arrays(ROWS_AS_GIVEN[["english"]], ANSWERS["labels"]).schema
    pd.DataFrame({"english": ["", "#1, my parcel", "", "lost", ""]}).to_csv(tmp_path / "a.csv", index=False)
    assert sum(rows.X.shape[0] for rows in read_new_rows([tmp_path / "a.csv"], schema)) == 5
