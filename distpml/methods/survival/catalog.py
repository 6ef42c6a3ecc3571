"""The methods for the time to an event."""

from collections.abc import Callable
from dataclasses import replace

from distpml.methods.method import Method, Size


def _method(name: str, summary: str, place: str, cost: Callable[[Size], float]) -> Method:
    def with_text(size: Size) -> float:
        return 0.2 + 1e-6 * size.stored + cost(replace(size, features=min(size.features, 64 * size.views)))

    return Method(name, summary, {"survival": f"distpml.methods.survival.{place}"}, cost, text_cost=with_text)


def _cox_cost(size: Size) -> float:
    return 0.02 + 5e-7 * size.rows * min(size.features, 80 * size.views) + 3e-8 * size.rows * size.features


def _tree_cost(size: Size) -> float:
    return 0.2 + 1e-6 * size.rows * size.features


SURVIVAL_METHODS: tuple[Method, ...] = (
    _method("cox", "Linear Cox regression with a penalty for each view: the baseline", "cox:Cox", _cox_cost),
    _method(
        "smooth-cox",
        "Cox regression with a smooth effect for each column",
        "cox:SmoothCox",
        lambda size: 2 * _cox_cost(size),
    ),
    _method("boosted-cox", "LightGBM on Cox's partial likelihood", "trees:BoostedCox", _tree_cost),
    _method(
        "survival-forest",
        "Extremely randomised trees that assume no proportional hazards",
        "trees:SurvivalForest",
        _tree_cost,
    ),
    *(
        replace(_method(name, summary, place, lambda size: 4 * _cox_cost(size)), needs_views=True)
        for name, summary, place in (
            ("stacked-cox", "A Cox model for each view, and one that weighs them", "stacking:StackedCox"),
            ("gorr-cox", "GORR's repository fills in the views, and a Cox model learns", "cox:GORRCox"),
        )
    ),
)
