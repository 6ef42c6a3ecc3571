"""A pretrained encoder, trained further on the answers. PyTorch is imported only once it is needed."""

from functools import lru_cache
from math import ceil
from typing import TYPE_CHECKING, Any, ClassVar, Self
from weakref import WeakKeyDictionary

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, logit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from distpml.encoders.tokens import Pretrained
from distpml.methods.fine_tuning.catalog import usual_schedule
from distpml.methods.labels.label_sets import LabelSetRule
from distpml.methods.views.target_scale import bounds
from distpml.numerics.arrays import Array

if TYPE_CHECKING:
    from distpml.encoders.training import Trainer
    from distpml.encoders.tuned import Network

_HELD_ROWS = 500  # at most, and at most this share, are kept out of a fit, to calibrate it
_HELD_SHARE = 0.1
_REMEMBERED_NUMBERS = 10_000_000
# In the worker that fitted them, they score their folds in the precision of their training.
_just_fitted: "WeakKeyDictionary[_FineTuned, Network]" = WeakKeyDictionary()


class _FineTuned(BaseEstimator):
    """``X`` has each row's text or image as numbers, and then zeros. A row of zeros gets the prior.

    Parameters
    ----------
    length, rate, depth : the number of steps, the learning rate, and the share of the layers that learn, each
        as a multiple of what usually suits the encoder and the rows.
    until : the share of the steps after which it stops. ``checkpoint_`` then lets another fit go on.

    Attributes
    ----------
    tuned_weights_ : the whole network, as the bytes of a safetensors file.
    """

    takes_tokens: ClassVar[bool] = True
    _loss: ClassVar[str]

    def __init__(
        self,
        *,
        length: float = 1.0,
        rate: float = 1.0,
        depth: float = 1.0,
        until: float = 1.0,
        random_state: Any = None,
    ) -> None:
        self.length = length
        self.rate = rate
        self.depth = depth
        self.until = until
        self.random_state = random_state

    def fit(
        self,
        X: Array,
        y: Array,
        pretrained: Pretrained,
        row_weights: Array | None = None,
        chances: Array | None = None,
        checkpoint: dict[str, Any] | None = None,
    ) -> Self:
        """``chances`` of the labels or classes are learned in place of ``y``."""
        targets = self._targets(np.asarray(y))
        has_chances = chances is not None and np.shape(chances) == targets.shape
        targets = np.asarray(chances, dtype=float) if has_chances else targets
        weights = np.ones(len(X)) if row_weights is None else row_weights
        rows = np.random.default_rng(self.random_state or 0).permutation(np.flatnonzero(X.any(axis=1)))
        held, taught = np.split(rows, [self._rows_to_hold(len(rows))])
        steps = ceil(self.length * usual_schedule(pretrained.config).steps(len(taught)))
        self.prior_ = self._biases(np.average(targets, axis=0, weights=weights))
        self.config_ = pretrained.config

        network, trainer = self.trainer(pretrained, X[taught], targets[taught], weights[taught], steps)
        if checkpoint:
            trainer.resume(checkpoint)
        trainer.train(ceil(self.until * steps))
        self.checkpoint_ = trainer.state() if self.until < 1 else None
        self.tuned_weights_ = network.to_bytes()
        network.kept.clear()
        _just_fitted[self] = network
        self._finish(X[held], targets[held], has_chances)
        return self

    def trainer(
        self, pretrained: Pretrained, X: Array, targets: Array, weights: Array, steps: int
    ) -> tuple["Network", "Trainer"]:
        from distpml.encoders.training import Lessons, Trainer
        from distpml.encoders.tuned import pretrained_network

        usual = usual_schedule(pretrained.config)
        network = pretrained_network(pretrained, self._biases(np.average(targets, axis=0, weights=weights)))
        lessons = Lessons(X, targets, weights, self._loss)
        return network, Trainer(
            network, lessons, steps, self.rate * usual.rate, self.depth * usual.depth, self.random_state or 0
        )

    def _scores(self, X: Array) -> Array:
        """Each different row is run once. A search asks for the same rows again with other views hidden."""
        scores = np.tile(self.prior_, (len(X), 1))
        if (is_there := X.any(axis=1)).any():
            lines, places = np.unique(X[is_there], axis=0, return_inverse=True)
            run = _run if lines.size <= _REMEMBERED_NUMBERS else _run.__wrapped__
            network = _just_fitted.get(self) or _network(self.config_, self.tuned_weights_)
            found = run(network, lines.astype(np.int32).tobytes(), len(lines), self not in _just_fitted)
            scores[is_there] = found[places]
        return scores

    def _targets(self, y: Array) -> Array:
        raise NotImplementedError

    def _biases(self, means: Array) -> Array:
        """The scores that give the targets' means."""
        raise NotImplementedError

    def _rows_to_hold(self, rows: int) -> int:
        return min(ceil(_HELD_SHARE * rows), _HELD_ROWS)

    def _finish(self, held: Array, targets: Array, are_chances: bool) -> None:
        """What is learned from the rows that were kept out."""


@lru_cache(maxsize=2)
def _run(network: "Network", lines: bytes, rows: int, is_exact: bool) -> Array:
    return network.scores(np.frombuffer(lines, np.int32).reshape(rows, -1), is_exact)


@lru_cache(maxsize=2)
def _network(config: str, weights: bytes) -> "Network":
    from distpml.encoders.tuned import stored_network

    return stored_network(config, weights)


class FineTunedLabels(ClassifierMixin, _FineTuned):
    """For candidate labels. Its cut allows for false ones, as that of every method for labels does."""

    _loss = "labels"

    def decision_function(self, X: Array) -> Array:
        return self.label_rule_.margins(self._scores(X))

    def predict(self, X: Array) -> Array:
        return (self.decision_function(X) > 0).astype(np.uint8)

    def _targets(self, y: Array) -> Array:
        self.classes_ = np.arange(y.shape[1])
        return y.astype(float)

    def _biases(self, means: Array) -> Array:
        return logit(means.clip(1e-4, 1 - 1e-4))

    def _finish(self, held: Array, targets: Array, are_chances: bool) -> None:
        self.label_rule_ = LabelSetRule().fit(self._scores(held), targets, are_chances)


class FineTunedClassifier(ClassifierMixin, _FineTuned):
    _loss = "classes"

    def predict_proba(self, X: Array) -> Array:
        return softmax(self.sharpness_ * self._scores(X), axis=1)

    def predict(self, X: Array) -> Array:
        return self.classes_[self._scores(X).argmax(axis=1)]

    def _targets(self, y: Array) -> Array:
        self.classes_ = np.unique(y)
        return (y[:, None] == self.classes_).astype(float)

    def _biases(self, means: Array) -> Array:
        return np.log(means.clip(min=1e-4))

    def _finish(self, held: Array, targets: Array, are_chances: bool) -> None:
        """Temperature scaling, since a network that has seen its rows often is far too sure."""
        scores = self._scores(held)
        # One imagined row of any class keeps a few rows that are all right from proving certainty.
        smoothed = (len(held) * targets + 1 / targets.shape[1]) / (len(held) + 1)
        self.sharpness_ = minimize_scalar(
            lambda factor: -(smoothed * log_softmax(factor * scores, axis=1)).sum(), bounds=(0.05, 1)
        ).x.item()


class FineTunedRegressor(RegressorMixin, _FineTuned):
    _loss = "number"

    def predict(self, X: Array) -> Array:
        return (self._scores(X)[:, 0] * self.spread_ + self.centre_).clip(*self.bounds_)

    def _targets(self, y: Array) -> Array:
        self.centre_, self.spread_, self.bounds_ = float(y.mean()), float(y.std()) or 1.0, bounds(y)
        return (y[:, None] - self.centre_) / self.spread_

    def _biases(self, means: Array) -> Array:
        return means

    def _rows_to_hold(self, rows: int) -> int:
        return 0
