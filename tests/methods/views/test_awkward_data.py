"""Every classifier and regressor gives finite scores on awkward data."""

from pkgutil import resolve_name

import numpy as np
import pytest
from scipy import sparse

from distpml.errors import InputError
from distpml.methods.views.catalog import VIEW_METHODS
from distpml.methods.views.gorr import GORRClassifier, GORRRegressor
from distpml.numerics.views import hide_views
from tests.methods.views.planted import planted

DATA = planted(rows=30, width=3)
ROW = np.arange(30)[:, None]
QUICK = {"n_estimators": 3, "max_iter": 3}


def without(hidden, X=DATA.whole):
    return hide_views(X, DATA.sizes, np.broadcast_to(hidden, (30, 3)))


AWKWARD = {
    "constant": np.where(np.isnan(DATA.X), np.nan, 3.0),
    "huge": DATA.X * [1e200, 1e-200, 1, 1, 1, 1, 1e30, 1e30, 1e30],
    "huge float32": (DATA.X * 1e35).astype(np.float32),
    "duplicates": DATA.X[ROW[:, 0] % 2],
    "views apart": without(ROW % 3 != [0, 1, 2]),
    "a view in no row, and one in one row": without(ROW >= [30, 0, 1]),
    "an empty column and empty rows": np.where((ROW < 3) | (np.arange(9) == 4), np.nan, DATA.X),
    "almost empty and sparse": without(ROW % 3 == [0, 1, 2], sparse.csr_array(np.eye(30, 9))),
}
ESTIMATORS = [
    *(resolve_name(path)() for m in VIEW_METHODS for task, path in m.estimators.items() if task != "labels"),
    *(
        kind(**form)
        for kind in (GORRClassifier, GORRRegressor)
        for form in ({"kernel": "rbf"}, {"kernel": "joint"}, {"objective": "min-max"})
    ),
]


@pytest.mark.filterwarnings("error::RuntimeWarning", "ignore:Rows with no view")
@pytest.mark.parametrize("model", ESTIMATORS, ids=repr)
def test_awkward_data_gives_finite_scores(model):
    model.set_params(view_sizes=DATA.sizes, **{k: v for k, v in QUICK.items() if k in model.get_params()})
    score = getattr(model, "predict_proba", model.predict)
    y = np.where(ROW[:, 0] == 0, 5, DATA.classes)  # one class has a single row
    for name, X in AWKWARD.items():
        model.fit(X, y)
        assert np.isfinite(score(X)).all(), name
        assert np.isfinite(score(DATA.whole)).all(), name
    assert np.isfinite(
        model.set_params(view_sizes=None).fit(DATA.whole[:2, :1], [0, 1]).predict([[1e9]])
    ).all()


def test_a_constant_number_is_predicted_and_a_single_class_is_refused():
    assert np.allclose(GORRRegressor(DATA.sizes).fit(DATA.X, np.full(30, 4.0)).predict(DATA.X), 4)
    with pytest.raises(InputError, match="only one class"):
        GORRClassifier(DATA.sizes).fit(DATA.X, np.zeros(30))


def test_data_with_nothing_observed_is_refused():
    with pytest.raises(InputError, match="all of X is missing"):
        GORRClassifier(DATA.sizes).fit(np.full((30, 9), np.nan), DATA.classes)
