"""Keeps the out-of-fold predictions of the best trials on disk, within a bounded size."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from distpml.evaluation.results import Trial
from distpml.metrics.metric import Metric
from distpml.metrics.prediction import Prediction
from distpml.workflows.run_folder import replacing

MOST_BYTES = 256 * 2**20
_MOST_TRIALS = 20
_MOST_PER_METHOD = 3


class PredictionStore:
    """What is kept depends only on the trials, and not on the order in which they finished."""

    def __init__(self, folder: Path, metric: Metric, trials: Iterable[Trial]) -> None:
        self._folder, self._metric = folder, metric
        folder.mkdir(exist_ok=True)
        self._kept = [trial for trial in metric.ranked(trials) if self._path(trial.number).exists()]

    def write(self, number: int, prediction: Prediction) -> None:
        with replacing(self._path(number), binary=True) as file:
            np.savez(file, scores=prediction.scores, decided=prediction.decided)

    def tidy(self, trial: Trial) -> None:
        """Make room after a trial. Each method's best stays longer than any method's second best."""
        if not self._path(trial.number).exists():
            return
        places: Counter[str] = Counter()
        placed = []
        for other in self._metric.ranked([*self._kept, trial]):
            places[other.method] += 1
            placed.append((places[other.method], other))
        room = min(max(MOST_BYTES // self._path(trial.number).stat().st_size, 1), _MOST_TRIALS)
        placed.sort(key=lambda pair: pair[0])
        self._kept = [other for place, other in placed[:room] if place <= _MOST_PER_METHOD]
        for number in {trial.number, *(other.number for _, other in placed)} - {t.number for t in self._kept}:
            self._path(number).unlink()

    def read(self) -> dict[int, Prediction]:
        """By trial number, best first."""
        predictions = {}
        for trial in self._metric.ranked(self._kept):
            with np.load(self._path(trial.number)) as stored:
                predictions[trial.number] = Prediction(stored["scores"], stored["decided"])
        return predictions

    def _path(self, number: int) -> Path:
        return self._folder / f"{number}.npz"
