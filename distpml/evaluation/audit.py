"""Audits the labels by the chosen model's out-of-fold scores. It runs in a worker, like a fold."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from distpml.evaluation.fitting import prepare
from distpml.evaluation.folds import Folds
from distpml.evaluation.quality import Quality, judge_quality, trivial_answer
from distpml.evaluation.reviewed import feature_forms
from distpml.evaluation.sample import Sample, for_every_row
from distpml.evaluation.true_scores import TrueScores
from distpml.evaluation.uncertainty import Interval, interval, objection
from distpml.evaluation.unknown_labels import with_estimates
from distpml.features.kind import is_count
from distpml.metrics.prediction import Prediction
from distpml.model.calibration import Calibration, Guesses, fit_calibration
from distpml.model.recipe import Recipe
from distpml.noise.beliefs import Beliefs, estimate_beliefs
from distpml.noise.capping import capped
from distpml.noise.many_labels import rank_sparse
from distpml.noise.review import FEWEST_ROWS, Review
from distpml.noise.second_opinion import with_second_opinion
from distpml.noise.shares import false_share, forgotten_share
from distpml.numerics.arrays import Array
from distpml.numerics.class_noise import as_probabilities


@dataclass(frozen=True, eq=False)
class Audit:
    """What is believed of each label, and the calibration that follows. Rows are in the data set's order."""

    review: Review
    beliefs: Array
    confidences: Array  # the same for the lists, where no doubt is more than checked rows bear out
    are_chances: bool
    calibration: Calibration
    is_doubted: bool = True  # false where there are no grounds to question the labels
    # The rest needs rows that were checked at random.
    false_share: Interval | None = None
    forgotten_share: Interval | None = None  # none where each row has one class
    quality: Quality | None = None  # on the true labels


def audit_labels(
    recipe: Recipe, folds: Folds, metric: str, unseen: Prediction, baseline: Prediction | None
) -> Audit:
    """The predictions are of ``folds.everything``. The recipe only says how to prepare the features."""
    rows = folds.everything
    review = folds.review(rows)
    order = np.argsort(folds.rows[rows])
    if folds.task.is_sparse:
        calibration = calibrate_on(folds, rows, unseen, review.labels, measured_on="the given labels")
        ranking = rank_sparse(review, calibration.probabilities(unseen.scores))[order]
        return Audit(review[order], ranking, ranking, False, calibration)
    features = feature_forms(prepare(recipe, folds, rows, review.given)[1]) if review.checked.any() else []
    scores = unseen.scores
    if review.one_class and not folds.task.scores_are_probabilities:
        scores = as_probabilities(scores, review.given)
    if review.one_class and not review.checked.any() and any(map(is_count, folds.view_units)):
        scores = with_second_opinion(scores, prepare(recipe, folds, rows, review.given)[1], review.given)
    beliefs = estimate_beliefs(review, scores, features)
    labels = review.labels
    if (unknown := folds.unknown(rows)) is not None:
        labels = with_estimates(prepare(recipe, folds, rows, review.given)[1], labels, unknown)
    calibration = _calibration(folds, replace(review, labels=labels), beliefs, unseen)
    confidences = capped(review, beliefs)
    audit = Audit(review[order], beliefs.values[order], confidences[order], beliefs.are_chances, calibration)
    has_pooled = review.pooled is not None and review.pooled.any()
    if has_pooled:
        audit = replace(audit, quality=_on_random_rows(folds, metric, unseen, baseline))
    if review.drawn.sum() < FEWEST_ROWS:
        return audit
    if not (has_pooled or review.verified.all()):
        audit = replace(audit, quality=_quality(folds, metric, review, beliefs, unseen, baseline))
    return replace(
        audit,
        false_share=_share(*false_share(review, beliefs.unseen)),
        forgotten_share=None if review.one_class else _share(*forgotten_share(review, beliefs.unseen)),
    )


def calibrate_on(folds: Folds, rows: Array, unseen: Prediction, targets: Array, **basis: Any) -> Calibration:
    """Calibrate on these rows' out-of-fold scores and targets. ``basis`` goes to `fit_calibration`."""
    facts = folds.facts.at(rows)
    return fit_calibration(
        folds.categorical_task,
        unseen.scores,
        targets,
        decided=unseen.decided,
        weights=facts.weights,
        groups=facts.units,
        **basis,
    )


def _quality(
    folds: Folds, name: str, review: Review, beliefs: Beliefs, unseen: Prediction, baseline: Prediction | None
) -> Quality | None:
    """The model's quality on the true labels, as estimated from the rows that were checked at random."""
    rows = folds.everything
    metric = folds.task.metric(name)
    facts = folds.facts.at(folds.everything)
    assessed = np.unique(np.concatenate([split.test for split in folds.assessing_splits]))
    scores = TrueScores(review, folds.y[rows], beliefs.unseen, assessed, facts.units, facts.weights)
    why_none = objection(metric, Sample(folds.task, folds.y[rows], rows, facts.units)[assessed])

    def estimate(prediction: Prediction, minus: Prediction | None) -> Interval:
        found = scores.interval(metric, prediction, minus)
        return Interval(found.value, None, None, why_none) if why_none else found

    def measure(prediction: Prediction) -> dict[str, float]:
        values = {each.name: scores.value(each, prediction) for each in folds.task.metrics}
        return {name: value for name, value in values.items() if np.isfinite(value)}

    trivial = for_every_row(trivial_answer(folds, folds.outputs.astype(str).tolist())[0], len(rows))
    quality = judge_quality(estimate, measure, unseen, baseline, trivial)
    return quality if np.isfinite(quality.score.value) else None


def _on_random_rows(
    folds: Folds, name: str, unseen: Prediction, baseline: Prediction | None
) -> Quality | None:
    """Most rows from the pool were picked for being hard, so only the random rows stand for new ones."""
    facts = folds.facts.at(folds.everything)
    assert facts.drawn is not None
    if len(rows := np.flatnonzero(facts.drawn)) < FEWEST_ROWS:
        return None
    sample = Sample(folds.task, folds.y[folds.everything], folds.everything, facts.units, facts.weights)[rows]
    trivial = for_every_row(trivial_answer(folds, folds.outputs.astype(str).tolist())[0], len(rows))
    scoring = partial(interval, folds.task.metric(name), sample)
    quality = judge_quality(scoring, sample.measure, unseen[rows], baseline and baseline[rows], trivial)
    return quality if np.isfinite(quality.score.value) else None


def _share(value: float, margin: float) -> Interval:
    return Interval(value, max(value - margin, 0.0), min(value + margin, 1.0))


def _calibration(folds: Folds, review: Review, beliefs: Beliefs, unseen: Prediction) -> Calibration:
    fit = partial(calibrate_on, folds, folds.everything, unseen)
    noun = "classes" if review.one_class else "labels"
    chances = beliefs.values if beliefs.are_chances else folds.chances_of(folds.everything)
    if chances is None:
        against = "the candidates" if review.one_class and folds.task.has_candidates else f"the given {noun}"
        return fit(review.labels, measured_on=against)
    against = f"the true {noun}, as estimated from {review.verified.sum():,} checked rows"
    guesses = Guesses(review.verified, review.verified)
    if beliefs.are_chances:
        guesses = Guesses(review.verified, review.checked, beliefs.unseen)
    return fit(chances, guesses=guesses, measured_on=against)
