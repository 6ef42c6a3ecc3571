"""The learners for tables. They differ enough for a blend of them to beat each, so each is a method."""

from collections.abc import Callable
from dataclasses import replace

from distpml.methods.method import Method, Size
from distpml.methods.tables import costs


def _method(name: str, summary: str, stem: str, cost: Callable[[Size], float]) -> Method:
    estimators = {
        "classification": f"distpml.methods.tables.{stem}Classifier",
        "regression": f"distpml.methods.tables.{stem}Regressor",
    }
    text_cost = costs.with_text(cost)
    return Method(
        name, summary, estimators, cost, text_cost=text_cost, for_narrow=True, rung_rows=costs.BAGGED_ROWS
    )


def _boosting(name: str, summary: str) -> Method:
    return replace(_method(name, summary, "boosting:Boosting", costs.boosting), in_blocks="trees")


_PLAIN_BOOSTING = _boosting("boosting", "LightGBM with small trees, stopped early")
_MACHINE = _method(
    "feature-machine",
    "A kernel model that learns its own distance",
    "feature_machine:FeatureMachine",
    costs.feature_machine,
)

TABLE_METHODS: tuple[Method, ...] = (
    replace(_PLAIN_BOOSTING, for_narrow=False, unless_wide=True),
    _method("network", "A small neural network, stopped early", "network:Network", costs.network),
    _boosting("random-boosting", "LightGBM with larger trees and random cuts"),
    _boosting("encoded-boosting", "LightGBM with target means of categories, and of sets of them"),
    replace(_MACHINE, rung_rows=6000),  # learning the distance takes as long on any number
)
