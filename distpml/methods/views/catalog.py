"""The methods for views. Costs assume that about half the views are missing."""

from distpml.methods import text_costs
from distpml.methods.method import Method, Size

_HERE = "distpml.methods.views"
_STACKING = "distpml.methods.stacking.views:Stacking"


def _both_tasks(stem: str) -> dict[str, str]:
    return {"classification": f"{_HERE}.{stem}Classifier", "regression": f"{_HERE}.{stem}Regressor"}


def _cells(size: Size) -> int:
    return size.rows * size.features


def _linear_cost(size: Size) -> float:
    return 0.02 + 1e-8 * size.stored * (size.outputs + 5)


def _lasso_cost(size: Size) -> float:
    return 0.05 + 6e-8 * size.stored + 1e-6 * size.rows * size.outputs * min(size.features, size.rows)


def _code_cost(size: Size) -> float:
    """Of finding each view's principal components, and of the maps between them."""
    codes = min(size.features, 64 * size.views)
    return (
        0.03 + 1e-7 * size.stored + 3e-6 * size.features + 5e-10 * size.rows * codes**2 + 1e-3 * size.views**2
    )


def _gorr_cost(size: Size) -> float:
    linear = _code_cost(size) + 1.5e-6 * size.rows * size.views * (size.outputs + 8)
    return linear + _late_fusion_cost(size)  # the joint form takes about twice that, and a search tries both


def _gorr_wpml3cp_cost(size: Size) -> float:
    return (
        0.2 + _code_cost(size) + 1e-7 * _cells(size) + size.outputs * (5e-9 * _cells(size) + 2e-6 * size.rows)
    )


def _late_fusion_cost(size: Size) -> float:
    rows = size.rows if size.views == 1 else 0.6 * size.rows
    landmarks = rows if rows <= 3000 else 2500 if size.views == 1 else 1500
    return 0.05 + size.views * rows * landmarks * (6e-8 + 5e-11 * landmarks) + 2e-10 * size.stored * landmarks


def _iterative_cost(size: Size) -> float:
    return 0.03 + size.views * _cells(size) * (3e-8 + 5e-11 * min(size.rows, size.features))


VIEW_METHODS: tuple[Method, ...] = (
    Method(
        "gorr",
        "Rebuilds missing views from the observed ones, and predicts from all of them",
        _both_tasks("gorr:GORR"),
        _gorr_cost,
        text_cost=text_costs.gorr,
        portfolio_first=True,
    ),
    Method(
        "gorr-wpml3cp",
        "GORR's repository fills in the views, and WPML³CP learns from the given labels",
        {"labels": f"{_HERE}.gorr_wpml3cp:GORRWPML3CP"},
        _gorr_wpml3cp_cost,
        needs_views=True,
    ),
    Method(
        "mean-fill",
        "Training means for what is missing, then a linear model: the baseline for views",
        _both_tasks("mean_fill:MeanFill"),
        _linear_cost,
        text_cost=text_costs.mean_fill,
        in_blocks="linear",
    ),
    *(
        Method(
            name,
            summary,
            _both_tasks("lasso:Lasso"),
            _lasso_cost,
            name == "view-lasso",
            by_default=False,
            for_wide=True,
        )
        for name, summary in {
            "lasso": "A linear model of few features: for far more features than rows",
            "elastic-net": "The same, keeping features that go together",
            "view-lasso": "The same, dropping whole views",
        }.items()
    ),
    Method(
        "late-fusion",
        "Kernel models for each view, and a learned vote among the views that a row has",
        _both_tasks("late_fusion:LateFusion"),
        _late_fusion_cost,
    ),
    Method(
        "boosted-trees",
        "scikit-learn's gradient boosting, with a fixed number of rounds",
        _both_tasks("trees:BoostedTrees"),
        lambda size: 0.1 + size.outputs * (0.1 + 1e-3 * size.features + 4e-7 * _cells(size)),
        by_default=False,
    ),
    Method(
        "stacking",
        "Ridge regression on all views, then boosted trees on its held-out scores: for text",
        {"classification": f"{_STACKING}Classifier", "regression": f"{_STACKING}Regressor"},
        text_costs.view_stacking,
        by_default=False,
        text_cost=text_costs.view_stacking,
        leads_on_text=True,
    ),
    Method(
        "extra-trees",
        "Extremely randomised trees that route missing values themselves",
        _both_tasks("trees:ExtraTrees"),
        lambda size: 0.2 + 5.5e-6 * _cells(size),
        by_default=False,
    ),
    Method(
        "iterative-fill",
        "Regresses each view on the others in turn, then a linear model",
        _both_tasks("fillers:IterativeFill"),
        _iterative_cost,
        needs_views=True,
        by_default=False,
    ),
    Method(
        "knn-fill",
        "Fills gaps from the nearest rows, then a linear model",
        _both_tasks("fillers:KNNFill"),
        lambda size: 0.05 + 6e-9 * _cells(size) * min(size.rows, 2000),
        by_default=False,
    ),
    Method(
        "momap",
        "MOMAP: each view also learns from the others' rows, rotated class by class",
        {"classification": f"{_HERE}.momap:MOMAPClassifier"},
        lambda size: _code_cost(size) + size.views**2 * size.outputs * (1e-3 + 1e-6 * size.rows),
        needs_views=True,
        by_default=False,
    ),
    Method(
        "hdama",
        "HDAMA: projects all views into one space, aligned by class",
        _both_tasks("hdama:HDAMA"),
        _code_cost,
        needs_views=True,
        by_default=False,
    ),
    Method(
        "nmf",
        "Completes the views by non-negative matrix factorisation, then a linear model",
        _both_tasks("nmf:NMF"),
        lambda size: 0.05 + 8e-7 * _cells(size),
        by_default=False,
    ),
    Method(
        "dlfm",
        "After DLFM: completes the views by chained latent factor models, then a linear model",
        _both_tasks("dlfm:DLFM"),
        lambda size: 0.05 + 6e-7 * _cells(size) + 1e-4 * (size.rows + size.features),
        by_default=False,
    ),
)
