"""Scores as probabilities, and the cuts that give a wanted precision, recall or accuracy on new rows."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from distpml.numerics.arrays import Array, Matrix
from distpml.numerics.calibration_curves import ClassCurve, LabelCurves, fit_line, flat_cells
from distpml.numerics.proportions import lower_bound
from distpml.numerics.sparse_rows import mapped
from distpml.numerics.weights import effective_weights
from distpml.tasks.categorical import Categorical

_MOST_CELLS = 2_000_000
_MOST_CUTS = 1000
_Z = 1.8  # a promise is the lower end of a one-sided interval. Among many cuts some are lucky, so over 95%
_Z_OF_CELLS = 2.33  # for a precision without checked rows: less broke the promise on small real sets
_SUREST = 1e-6


@dataclass(frozen=True)
class Cut:
    """What answering only at or above a probability did on rows that the model had not seen."""

    threshold: float
    precision: float  # the share of the answers that are right
    recall: float  # the share of the true tags, or classes, that are found
    rows: float  # the share of the rows that get an answer


@dataclass(frozen=True)
class Route:
    """Rows go unreviewed from this confidence on. The figures are of rows that the model had not seen."""

    threshold: float = np.inf
    accuracy: float = 1.0  # the share of them whose answer is wholly right
    rows: float = 0.0  # their share of all rows


@dataclass(frozen=True, eq=False)
class Routing:
    """The chance that a row's whole answer is right, and how far it can be trusted."""

    curve: LabelCurves  # from the log-odds by the probabilities of its labels, or of its class
    routes: Array  # a line per threshold, from high to low, with the fields of Route
    sure_accuracy: Array  # per threshold, what can be promised

    def at_accuracy(self, accuracy: float) -> Route:
        """The route that passes most rows at this accuracy or more. It may pass none."""
        enough = np.flatnonzero(self.sure_accuracy >= accuracy)
        return Route(*self.routes[enough[-1]].tolist()) if len(enough) else Route()


@dataclass(frozen=True, eq=False)
class Calibration:
    measured_on: str  # what counted as right, in words: "the given labels"
    curves: LabelCurves | ClassCurve | None  # none for classes, whose scores are probabilities already
    cuts: Array  # a line per threshold, from high to low, with the fields of Cut
    sure_precision: Array  # per threshold, what can be promised
    sure_recall: Array
    routing: Routing | None = None  # none in models of the first two formats

    def probabilities(self, scores: Array) -> Array:
        return scores if self.curves is None else self.curves.probabilities(scores)

    def confidence(self, chances: Matrix, answers: Matrix) -> Array:
        """That each row's answer is wholly right. ``answers`` marks its labels, or its class."""
        assert self.routing
        own = (
            _all_right(chances, answers)
            if isinstance(self.curves, LabelCurves)
            else (chances * answers).sum(axis=1)
        )
        return self.routing.curve.probabilities(_log_odds(own))[:, 0]

    @property
    def most_accuracy(self) -> float:
        """That can be promised, in whole hundredths."""
        return float(np.floor(100 * self.routing.sure_accuracy.max()) / 100) if self.routing else 0.0

    def at_precision(self, precision: float) -> Cut | None:
        """The cut that answers most at this precision or more, if any does."""
        enough = np.flatnonzero(self.sure_precision >= precision)
        return Cut(*self.cuts[enough[-1]].tolist()) if len(enough) else None

    def at_recall(self, recall: float) -> Cut | None:
        """The cut that answers least at this recall or more, if any does."""
        enough = np.flatnonzero(self.sure_recall >= recall)
        return Cut(*self.cuts[enough[0]].tolist()) if len(enough) else None


@dataclass(frozen=True, eq=False)
class Guesses:
    """Where the targets are only chances, how well they can be trusted."""

    exact: Array  # marks the rows whose targets are no guess
    tested: Array  # marks those of them that show how the guesses err
    unseen: Array | None = None  # what their targets would have been guessed to be, if that is known

    def __getitem__(self, rows: Array) -> "Guesses":
        return Guesses(
            self.exact[rows], self.tested[rows], None if self.unseen is None else self.unseen[rows]
        )


def fit_calibration(
    task: Categorical,
    scores: Array,
    targets: Array,
    *,
    decided: Array | None = None,
    weights: Array | None = None,
    groups: Array | None = None,
    guesses: Guesses | None = None,
    measured_on: str = "the given labels",
) -> Calibration:
    """``scores`` are of rows that the model had not seen. ``targets`` are 0/1, or chances, of the same shape.

    ``decided`` is the model's own answer to each row, which need not be its likeliest. Rows of the same
    ``groups`` are worth less, as far as they err together.
    """
    weights = np.ones(scores.shape[0]) if weights is None else weights
    rows = np.flatnonzero(weights)[:: -(-scores.size // _MOST_CELLS)]
    scores = scores[rows].astype(float)
    targets = targets[rows].astype(float)
    decided = None if decided is None else decided[rows]
    guesses = guesses and guesses[rows]
    counting = _Counting(
        effective_weights(weights[rows])[:, None], None if groups is None else groups[rows], guesses
    )
    fitted = task.calibrate(scores, targets, counting.weights, decided)
    guessed = (
        guesses
        and guesses.unseen is not None
        and task.calibrate(scores, guesses.unseen, counting.weights, decided)
    )
    guessed_cells = guessed.right if guessed else fitted.chances

    z = _Z if guesses else _Z_OF_CELLS
    cuts, answers, sure_precision = counting.sweep(fitted.chances, fitted.right, guessed_cells, z)
    positives = max(float((counting.weights * fitted.true_counts).sum()), 1e-9)
    recall = (cuts[:, 1] * answers / positives).clip(0, 1)
    counted = positives**2 / max(float((counting.weights**2 * fitted.true_counts).sum()), 1e-9)
    counted *= counting.worth(fitted.chances, fitted.right) * (guesses.exact.mean() if guesses else 1)
    routing = None
    if task.picks_one:
        routing = _routing(fitted.chances[:, 0], fitted.right, guessed.right if guessed else None, counting)
    elif decided is not None:
        assert fitted.curves
        chances = fitted.chances if isinstance(scores, np.ndarray) else fitted.curves.probabilities(scores)
        unseen = guesses and guesses.unseen
        guessed_right = None if unseen is None else _all_right(unseen, decided)[:, None]
        routing = _routing(
            _all_right(chances, decided), _all_right(targets, decided)[:, None], guessed_right, counting
        )
    return Calibration(
        measured_on,
        fitted.curves,
        np.insert(cuts, 2, recall, axis=1),
        sure_precision,
        lower_bound(recall, np.full(len(recall), counted), z),
        routing,
    )


@dataclass(frozen=True, eq=False)
class _Counting:
    """How much each row counts, as a part of a share and as evidence for it."""

    weights: Array  # a column
    groups: Array | None
    guesses: Guesses | None

    def sweep(self, chances: Array, right: Array, guessed: Array, z: float) -> tuple[Array, Array, Array]:
        """For thresholds from high to low: the fields of Route, the answers' weight, and the sure share.

        The arguments have a line for each row, and a column for each answer that it may get. Guesses are
        corrected by their error in the tested rows, whose variance they add: see `evaluation/true_scores.py`.
        """
        flat = flat_cells(chances, self.weights)[0]
        order = np.argsort(-flat)
        wanted = np.geomspace(1, len(order), _MOST_CUTS).round().astype(int)
        ends = np.unique(np.searchsorted(-flat[order], -flat[order][wanted - 1], side="right")) - 1
        thresholds = np.append(flat[order][ends[:-1]], 0.0)

        def summed(values: Array) -> Array:
            return flat_cells(values, chances)[0][order].cumsum()[ends]

        answers = summed(self.weights)
        share = summed(self.weights * right) / answers
        count = answers**2 / summed(self.weights**2)
        if self.guesses:
            tested = self.guesses.tested[:, None] * 1.0
            errors = tested * (right - guessed)
            tests = summed(tested)
            open_share = summed(self.weights * ~self.guesses.exact[:, None]) / answers
            share = (share + open_share * summed(errors) / (tests + 1)).clip(0, 1)
            # An error may lie just outside the tested rows, so one is added.
            variance = open_share**2 * (summed(errors**2) + 1) / (tests + 1) ** 2
            smoothed = (share * count + 1) / (count + 2)
            count = 1 / (1 / count + variance / (smoothed * (1 - smoothed)))
        rows = _shares_from(thresholds, chances.max(axis=1), self.weights)
        sure = lower_bound(share, count * self.worth(chances, right), z)
        return np.column_stack([thresholds, share, rows]), answers, sure

    def worth(self, chances: Array, right: Array) -> float:
        """Of a row, beside one that is independent of the others."""
        if self.groups is None:
            return 1.0
        errors = (self.weights * chances * (right - chances)).sum(axis=1)
        errors -= errors.mean()
        sums = np.bincount(self.groups, errors)
        return 1 / max(float(sums @ sums / (errors @ errors or 1.0)), 1.0)


def _routing(chances: Array, right: Array, guessed: Array | None, counting: _Counting) -> Routing:
    """Labels err together, and classes keep the model's own probabilities, so ``chances`` are calibrated."""
    curve = fit_line(_log_odds(chances), right, counting.weights)
    confidence = curve.probabilities(_log_odds(chances))
    routes, _, sure = counting.sweep(confidence, right, confidence if guessed is None else guessed, _Z)
    return Routing(curve, routes, sure)


def _all_right(chances: Matrix, answers: Matrix) -> Array:
    """Were the labels independent."""
    wrong = abs(chances - answers.astype(float))
    return np.exp(mapped(wrong, lambda cells: np.log1p(-cells.clip(max=1 - 1e-12))).sum(axis=1))


def _log_odds(chances: Array) -> Array:
    return logit(chances.clip(_SUREST, 1 - _SUREST))[:, None]


def _shares_from(thresholds: Array, values: Array, weights: Array) -> Array:
    """Of the rows whose value reaches each threshold."""
    order = np.argsort(values)
    below = np.append(0, weights[order].cumsum())
    return 1 - below[np.searchsorted(values[order], thresholds)] / below[-1]
