"""The methods for labels."""

from distpml.methods import text_costs
from distpml.methods.labels import costs
from distpml.methods.method import Method


def _labels(estimator: str) -> dict[str, str]:
    return {"labels": f"distpml.methods.labels.{estimator}"}


LABEL_METHODS: tuple[Method, ...] = (
    Method(
        "wpml3cp",
        "Wasserstein loss with a learned label correlation; splits the given labels into true and false",
        _labels("wpml3cp:WPML3CP"),
        costs.wpml3cp,
        text_cost=text_costs.wpml3cp,
    ),
    Method(
        "ridge",
        "Ridge regression that takes every given label as true: the baseline for labels",
        _labels("ridge:CandidateRidge"),
        costs.ridge,
        text_cost=text_costs.ridge,
        in_blocks="linear",
    ),
    Method(
        "kernel-ridge",
        "Kernel ridge regression that discounts the labels that it cannot predict",
        _labels("kernel_ridge:CandidateKernelRidge"),
        costs.kernel_ridge,
        text_cost=text_costs.kernel_ridge,
    ),
    Method(
        "logistic",
        "Logistic regression per label, allowing for false labels",
        _labels("logistic:CandidateLogistic"),
        costs.logistic,
        text_cost=text_costs.logistic,
        in_blocks="linear",
    ),
    Method(
        "label-trees",
        "Extremely randomised trees for all labels at once, which route missing values themselves",
        _labels("trees:CandidateTrees"),
        costs.trees,
    ),
    Method(
        "label-boosting",
        "LightGBM for each label, stopped early: for few labels on a table of mixed columns",
        _labels("boosting:CandidateBoosting"),
        costs.boosting,
        for_narrow=True,
        in_blocks="trees",
    ),
    Method(
        "label-stacking",
        "Ridge regression on all views, then a model of each label on its held-out scores: for text",
        {"labels": "distpml.methods.stacking.labels:CandidateStacking"},
        text_costs.label_stacking,
        by_default=False,
        text_cost=text_costs.label_stacking,
        leads_on_text=True,
    ),
    Method(
        "shortlist",
        "A linear SVM per label, on the features and rows that matter to it: for thousands of labels",
        _labels("shortlist:Shortlist"),
        costs.shortlist,
        by_default=False,
        text_cost=costs.shortlist,
        sparse_labels=True,
    ),
    Method(
        "centroids",
        "Likeness to the mean of each label's rows: the baseline for thousands of labels",
        _labels("shortlist:Centroids"),
        costs.centroids,
        by_default=False,
        text_cost=costs.centroids,
        sparse_labels=True,
    ),
    Method(
        "pml-md",
        "PML-MD: checked rows decide which labels a linear ranker believes",
        _labels("pml_md:PMLMD"),
        costs.pml_md,
        needs_verified=True,
    ),
    Method(
        "ml-knn",
        "ML-kNN: Bayes' rule on how many neighbours have each label",
        _labels("ml_knn:MLkNN"),
        costs.ml_knn,
        by_default=False,
    ),
    Method(
        "pml-ni",
        "PML-NI: a low-rank classifier beside a sparse model of the false labels",
        _labels("pml_ni:PMLNI"),
        costs.pml_ni,
        by_default=False,
    ),
    Method(
        "pml-lrs",
        "After PML-LRS: low-rank true labels plus sparse false ones",
        _labels("pml_lrs:PMLLRS"),
        costs.pml_lrs,
        by_default=False,
    ),
    Method(
        "glc",
        "After GLC: labels as low-rank mixes of each other, smoothed over a label graph",
        _labels("glc:GLC"),
        costs.glc,
        by_default=False,
    ),
    Method(
        "particle-vls",
        "PARTICLE: credible labels, then pairwise votes against a virtual label",
        _labels("particle:ParticleVLS"),
        costs.particle,
        by_default=False,
    ),
    Method(
        "particle-map",
        "PARTICLE: credible labels, then Bayes' rule on pairwise votes",
        _labels("particle:ParticleMAP"),
        costs.particle,
        by_default=False,
    ),
    Method(
        "pamb",
        "After PAMB: ternary output codes with loss-weighted decoding",
        _labels("pamb:PAMB"),
        costs.pamb,
        by_default=False,
    ),
)
