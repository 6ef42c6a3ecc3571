"""Chooses the trials to deliver, and weighs them on their out-of-fold predictions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.optimize import minimize, nnls
from scipy.special import expit, logit

from distpml.evaluation.folds import Folds
from distpml.evaluation.row_weights import have_weight
from distpml.metrics.classes import OF_ANSWERS
from distpml.metrics.labels import macro_f1, micro_f1
from distpml.metrics.metric import Metric
from distpml.metrics.prediction import Prediction
from distpml.model.blend import Blend, RiskBlend
from distpml.numerics.arrays import Array
from distpml.numerics.cuts import false_rate, label_cuts
from distpml.tasks.categorical import Categorical
from distpml.tasks.classes import class_weights
from distpml.tasks.survival import GRID, Survival

MOST_MEMBERS = 10
_LEAST_WEIGHT = 0.03
_WEIGHT_SPREAD = 0.07  # the prior standard deviation of a member's weight
_CLOSE = 4  # to the best squared error, as a share of it, times the root of the cells
_CLEARLY = 2  # standard errors. The best trial of many has had luck on the other folds too
_STRETCH_SPREAD = 0.25  # the prior standard deviation of a blend's stretch and shift
_ROUNDING = 1e-9
_CLASS_WEIGHT_POWERS = (0, 0.5, 1)
_CALIBRATION_CELLS = 100_000
_MOST_FALSE = 0.1  # share of the candidates; with more, a rare label's low cut would let in accidents
_LEAST_RETURN = 2.0  # in macro F1, for what cuts per label cost in micro F1


@dataclass(frozen=True)
class Selection:
    """The trials to deliver, and how to join them if they are several."""

    numbers: tuple[int, ...]
    blend: Blend | None = None
    lead: float = 0.0  # the blend's cross-validated gain over the best single trial
    flattery: float = 0.0  # what the blend's score gains from its weights being fitted to the same rows

    def combine(self, predictions: Sequence[Prediction]) -> Prediction:
        return self.blend.combine(predictions) if self.blend else predictions[0]


def choose(folds: Folds, metric: Metric, predictions: Mapping[int, Prediction]) -> Selection:
    """Blend the trials, given best first, unless the best one is clearly better alone.

    Each fold judges weights that were fitted, and a best trial that was picked, on the other folds.
    """
    numbers = list(predictions)
    if len(numbers) < 2:
        return Selection((numbers[0],))
    judged = have_weight(folds, folds.tested)
    tested = folds.tested[judged]
    members = [folds.by_fit(predictions[number])[judged] for number in numbers]
    y = folds.answers[tested]
    if (unknown := folds.unknown(tested)) is not None:  # the best trial's answer stands in, and is not scored
        y = np.where(unknown, members[0].decided, y)
    part_of = folds.parts[folds.rows[tested]] if len(folds.splits) > 1 else folds.halves(tested)
    in_fold = [part_of == part for part in np.unique(part_of)]
    kind = _RiskStacker if isinstance(folds.task, Survival) else _Stacker
    stacker = (_LabelStacker if folds.task.has_candidates else kind)(folds, metric, tested, members, y)
    products = [stacker.products(rows) for rows in in_fold]

    gains = np.array([[stacker.gain(member[rows], rows) for member in members] for rows in in_fold])
    leads = []
    for rows, product, own in zip(in_fold, products, gains, strict=True):
        kept, blend = stacker.fit(np.sum(products, axis=0) - product, ~rows)
        blended = blend.combine([members[index][rows] for index in kept])
        best = own[np.argmax(gains.sum(axis=0) - own)]
        leads.append(stacker.gain(blended, rows) - best)
    kept, blend = stacker.fit(np.sum(products, axis=0), np.ones(len(y), bool))
    lead = float(np.mean(leads))
    doubt = np.std(leads) / len(leads) ** 0.5
    if len(kept) < 2 or not lead + _CLEARLY * doubt > _ROUNDING * np.abs(gains).mean():
        return Selection((numbers[0],))
    blended = blend.combine([members[index] for index in kept])
    seeming = np.mean([stacker.gain(blended[rows], rows) for rows in in_fold]) - gains.mean(axis=0).max()
    chosen = tuple(numbers[index] for index in kept)
    return Selection(chosen, stacker.refined(blend, kept), lead, max(float(seeming) - lead, 0.0))


@dataclass(frozen=True, eq=False)
class _Stacker:
    """Fits weighted means of the members' scores. ``rows`` marks some of ``tested``."""

    folds: Folds
    metric: Metric
    tested: Array  # the rows that count
    members: Sequence[Prediction]  # of those rows
    y: Array  # their answers, with none unknown

    def gain(self, prediction: Prediction, rows: Array) -> float:
        """The score of a prediction of these rows, with the sign that makes higher better."""
        folds = self.folds
        own = self.tested[rows]
        known = prediction.without(folds.unknown(own))
        return self.metric.gain(folds.answers[own], known, folds.weights(own))

    def products(self, rows: Array) -> Array:
        """Inner products of the members' errors, from which any blend's squared error follows."""
        own = self.tested[rows]
        targets = self.folds.task.targets(self.folds.answers[own], len(self.folds.outputs))
        errors = self._errors(np.array([member.scores[rows] for member in self.members]), targets)
        if (weights := self.folds.weights(own)) is not None:
            errors *= np.sqrt(weights)[:, None]
        flat = errors.reshape(len(self.members), -1)
        return flat @ flat.T

    def fit(self, products: Array, rows: Array) -> tuple[Array, Blend]:
        """The members to keep, and their blend. ``products`` are of these rows."""
        task = self.folds.task
        kept, weights = _stack(products, self._cells(rows))
        blend = Blend(task.value, weights)
        if not (self.metric.name in OF_ANSWERS and task.is_imbalanced(self.y)):
            return kept, blend
        counts = self.folds.weights(self.tested)
        cuts = (class_weights(self.y, counts, len(self.folds.outputs), p) for p in _CLASS_WEIGHT_POWERS)
        blends = (replace(blend, cut=cut) for cut in cuts)
        own = [self.members[index][rows] for index in kept]
        return kept, max(blends, key=lambda each: self.gain(each.combine(own), rows))

    def refined(self, blend: Blend, kept: Array) -> Blend:
        """Add what is fitted only once, to the blend that is delivered."""
        return blend

    def _cells(self, rows: Array) -> int:
        """How many errors these rows show. Two classes have one between them, and so has a curve of risks."""
        per_row = max(len(self.folds.outputs) - 1, 1) if isinstance(self.folds.task, Categorical) else 1
        return int(rows.sum()) // self.folds.repeats * per_row

    def _errors(self, scores: Array, targets: Array) -> Array:
        """``scores`` has the shape (members, rows, outputs)."""
        return scores - targets


class _RiskStacker(_Stacker):
    """Stacks curves of risk."""

    def refined(self, blend: Blend, kept: Array) -> Blend:
        task = self.folds.task
        assert isinstance(task, Survival)
        mean = blend.combine([self.members[index] for index in kept])
        centres = logit(mean.scores[:, -GRID:].mean(axis=0).clip(1e-6, 1 - 1e-6))
        plain = RiskBlend(blend.task, np.ones(1), times=task.times, grid=task.grid, centres=centres)
        targets = task.targets(self.y, len(task.times))
        weights = self.folds.weights(self.tested)
        rows = self._cells(np.ones(len(targets), bool))

        def loss(line: Array) -> float:
            risks = replace(plain, stretch=1 + line[0], shift=line[1]).combine([mean]).scores
            error = np.average(((risks - targets) ** 2).mean(axis=1), weights=weights)
            return float(rows * np.log(error) + line @ line / _STRETCH_SPREAD**2)

        stretch, shift = minimize(loss, np.zeros(2), bounds=[(-0.5, 1), (-1, 1)], tol=1e-6).x
        return replace(plain, weights=blend.weights, stretch=1 + float(stretch), shift=float(shift))


class _LabelStacker(_Stacker):
    """Stacks labels. Their scores come on any scale, so each member's are first made probabilities."""

    def fit(self, products: Array, rows: Array) -> tuple[Array, Blend]:
        kept, weights = _stack(products, self._cells(rows))
        blend = Blend(self.folds.task.value, weights, self._calibrations[kept])
        return kept, _with_cut(blend, [self.members[index] for index in kept])

    def refined(self, blend: Blend, kept: Array) -> Blend:
        members = [self.members[index] for index in kept]
        return _with_label_cuts(blend, members, self.y, self.folds.weights(self.tested), self.metric)

    @cached_property
    def _calibrations(self) -> Array:
        weights = self.folds.weights(self.tested)
        return np.array([calibrate(member.scores, self.y, weights) for member in self.members])

    def _errors(self, scores: Array, targets: Array) -> Array:
        slopes, intercepts = self._calibrations.T[..., None, None]
        errors = expit(slopes * scores + intercepts) - targets
        if targets.shape[1] > 1:
            errors -= errors.mean(axis=2, keepdims=True)  # a ranking is blind to a row's level
        return errors


def calibrate(scores: Array, labels: Array, weights: Array | None = None) -> tuple[float, float]:
    """The slope and intercept of the rising logistic curve from scores to labels (Platt scaling)."""
    stride = -(-scores.size // _CALIBRATION_CELLS)
    x = scores[::stride].ravel().astype(float)
    y = labels[::stride].ravel()
    by_row = np.ones(len(scores)) if weights is None else weights / weights.mean()
    counts = np.repeat(by_row[::stride], scores.size // len(scores))
    centre = x.mean()
    spread = x.std() or 1.0
    x = (x - centre) / spread

    def loss(line: Array) -> tuple[float, Array]:
        odds = line[0] * x + line[1]
        residual = counts * (expit(odds) - y)
        # The small penalty keeps the curve finite where the scores separate the labels.
        value = (counts * (np.logaddexp(0, odds) - y * odds)).sum() + line @ line / 20
        return value / len(x), (np.array([residual @ x, residual.sum()]) + line / 10) / len(x)

    slope, intercept = minimize(loss, [1.0, -1.0], jac=True, bounds=[(1e-3, None), (None, None)]).x
    return slope / spread, intercept - slope * centre / spread


def _stack(products: Array, cells: int) -> tuple[Array, Array]:
    """The few members, and their weights on the simplex, with the least squared error.

    Few ``cells`` cannot tell good members apart, so a prior draws their weights together. One that is clearly
    worse than the best takes part only if it helps without that prior.
    """
    products = products / (products.diagonal().mean() or 1.0)
    errors = products.diagonal()
    is_close = errors <= errors.min() * (1 + _CLOSE / max(cells, 1) ** 0.5)
    kept = np.flatnonzero(is_close | (_on_simplex(products) >= _LEAST_WEIGHT))
    prior = errors.min() / max(cells, 1) / _WEIGHT_SPREAD**2
    # It draws a member that is clearly worse towards 0, and the others towards equal shares.
    while True:
        own = products[np.ix_(kept, kept)]
        away = np.eye(len(kept)) - (is_close[kept] / max(is_close[kept].sum(), 1))[:, None]
        weights = _on_simplex(own + prior * away.T @ away)
        if len(kept) <= MOST_MEMBERS and weights.min() >= _LEAST_WEIGHT:
            order = np.argsort(-weights, kind="stable")
            return kept[order], weights[order]
        kept = np.delete(kept, weights.argmin())


def _on_simplex(products: Array) -> Array:
    root = np.linalg.cholesky(products + 1e-9 * np.eye(len(products))).T
    # Asking for a sum of one as one more equation shrinks the weights, but keeps their proportions.
    weights = nnls(np.vstack([root, np.ones(len(root))]), np.append(np.zeros(len(root)), 1))[0]
    return weights / weights.sum()


def _with_cut(blend: Blend, members: Sequence[Prediction]) -> Blend:
    """Set the cut so that the blend predicts as many labels as its members, which allow for false ones."""
    stride = -(-members[0].scores.size // _CALIBRATION_CELLS)
    members = [member[::stride] for member in members]
    share = blend.weights @ [member.decided.mean() for member in members]
    cut = float(np.quantile(blend.combine(members).scores, min(max(1 - share, 0), 1)))
    return Blend(blend.task, blend.weights, blend.calibrations, cut)


def _with_label_cuts(
    blend: Blend, members: Sequence[Prediction], y: Array, weights: Array | None, metric: Metric
) -> Blend:
    """A cut for each label, if that finds the rare ones at little cost, and none to the search's metric."""
    shared = blend.combine(members)
    if false_rate(shared.scores, y) > _MOST_FALSE * y.mean():
        return blend
    apart = replace(blend, cut=label_cuts(shared.scores, float(blend.cut)))
    own = apart.combine(members)
    gain = macro_f1(y, own, weights) - macro_f1(y, shared, weights)
    loss = micro_f1(y, shared, weights) - micro_f1(y, own, weights)
    pays = gain > _LEAST_RETURN * max(loss, 0) and metric.gain(y, own, weights) >= metric.gain(
        y, shared, weights
    )
    return apart if pays else blend
