"""Finds the cut that keeps a promise on new rows: a precision, a recall or an accuracy."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from distpml.errors import InputError
from distpml.model.calibration import Cut, Route
from distpml.model.ensemble import Ensemble


@dataclass(frozen=True)
class Promise:
    """It has a cut on the labels, or a route for whole rows, or neither."""

    cut: Cut | None = None
    route: Route | None = None
    share: float | None = None  # that was asked for


def keep_promise(model: Ensemble, asked: Mapping[str, float]) -> Promise:
    """``asked`` has one share at most, by its name."""
    for name, share in asked.items():
        if not 0 < share <= 1:
            raise InputError(f"{name} is a share above 0 and up to 1, such as 0.9, not {share!r}.")
        if name == "accuracy":
            return Promise(route=_route(model, share), share=share)
        return Promise(
            _at_precision(model, share) if name == "precision" else _at_recall(model, share), share=share
        )
    return Promise()


def with_promise(model: Ensemble, asked: Mapping[str, float]) -> Ensemble:
    """The model that keeps it by default. One that cannot stays as it is, and the result says so."""
    try:
        keep_promise(model, asked)
    except InputError:
        return model
    return replace(model, promised=asked)


def _route(model: Ensemble, accuracy: float) -> Route:
    if (routing := model.calibrated().routing) is None:
        raise InputError(
            "An earlier release stored this model, without the confidence that an accuracy needs. To get it, "
            "delete the run's model/ folder and repeat its search."
        )
    return routing.at_accuracy(accuracy)


def _at_precision(model: Ensemble, precision: float) -> Cut:
    calibration = model.calibrated()
    if cut := calibration.at_precision(precision):
        return cut
    raise InputError(
        f"A precision of {precision:g} cannot be promised: against {calibration.measured_on}, the most "
        f"that the rows at hand prove is {np.floor(100 * calibration.sure_precision.max()) / 100:g}, "
        "although the model may well do better. "
        "Ask for less, or search again with more rows, or more checked ones."
    )


def _at_recall(model: Ensemble, recall: float) -> Cut:
    if model.categorical_task().picks_one:
        raise InputError(
            "--recall is for sets of labels, and this model gives one class. Use --top or --precision."
        )
    calibration = model.calibrated()
    return calibration.at_recall(recall) or Cut(*calibration.cuts[-1].tolist())  # every label: all are found
