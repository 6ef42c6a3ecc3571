"""The search as a scikit-learn estimator."""

import os
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import ClassifierTags, RegressorTags, Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from distpml.data.dataset import Dataset
from distpml.data.from_arrays import from_arrays
from distpml.data.new_frames import encode, has_names
from distpml.errors import InputError
from distpml.evaluation.results import Trial
from distpml.features.preprocessing import has_missing
from distpml.metrics.prediction import Prediction
from distpml.model.ensemble import Ensemble
from distpml.model.public import Model
from distpml.numerics.arrays import Array, dense
from distpml.reporting.progress import Progress
from distpml.tasks.catalog import CLASSES, METRICS, NUMBERS
from distpml.tasks.task import Task
from distpml.tuning.limits import FoldLimits
from distpml.workflows.job import open_job
from distpml.workflows.load_model import load_ensemble
from distpml.workflows.search import run_search
from distpml.workflows.settings import Compute, Settings, parse_bytes, parse_seconds


def _if_the_task(offers: Callable[[Task], bool]) -> Any:
    return available_if(lambda search: not hasattr(search, "task_") or offers(search.task_))


class SearchCV(BaseEstimator):
    """Search built-in methods or any estimator on Ray, log to MLflow, and refit the winner on all rows.

    Parameters
    ----------
    method : str, list of str, estimator or None
        Built-in methods by name, or an estimator of your own. None takes the methods that suit the data.
    space : dict, path, list of them, or None
        With an estimator or one method, its parameters' ranges, as under ``search:`` in a space file.
        Otherwise whole spaces: files, or dicts of the same form.
    n_trials, time, folds, holdout, metric, prune, ensemble :
        As the flags of ``distpml search``, but by default no rows are kept back and nothing is blended.
    cpus, address, fold_cpus, fold_memory, fold_time, tracking_uri, experiment, register :
        As the flags.
    task : {"classification", "regression"} or None
        Settles what a numeric target is.
    view_sizes : list of int or None
        The widths of the views, which stand side by side in ``X``.
    random_state : int
        The seed.
    out : path or None
        A run folder, which makes the search resumable. None uses a temporary one.
    verbose : bool
        Show progress on stderr.

    Attributes
    ----------
    best_estimator_ : the best trial's estimator, in a Pipeline if its input had to be prepared; for a blend,
        text columns or a correction by verified rows, the whole model, as ``load_model`` gives it
    best_method_, best_params_, best_score_, best_index_ : of the best trial
    cv_results_ : dict of columns, with a row per trial
    summary_ : the content of summary.json, with the estimate of quality and the MLflow run
    """

    def __init__(
        self,
        method: Any = None,
        space: Any = None,
        *,
        n_trials: int | None = None,
        time: float | str | None = None,
        folds: int = 5,
        holdout: float = 0.0,
        metric: str | None = None,
        prune: bool = True,
        ensemble: bool = False,
        task: str | None = None,
        view_sizes: Sequence[int] | None = None,
        random_state: int = 0,
        cpus: int | None = None,
        address: str | None = None,
        fold_cpus: int = 1,
        fold_memory: str | None = None,
        fold_time: float | str | None = None,
        tracking_uri: str | None = None,
        experiment: str | None = None,
        register: str | None = None,
        out: str | os.PathLike[str] | None = None,
        verbose: bool = False,
    ) -> None:
        self.method = method
        self.space = space
        self.n_trials = n_trials
        self.time = time
        self.folds = folds
        self.holdout = holdout
        self.metric = metric
        self.prune = prune
        self.ensemble = ensemble
        self.task = task
        self.view_sizes = view_sizes
        self.random_state = random_state
        self.cpus = cpus
        self.address = address
        self.fold_cpus = fold_cpus
        self.fold_memory = fold_memory
        self.fold_time = fold_time
        self.tracking_uri = tracking_uri
        self.experiment = experiment
        self.register = register
        self.out = out
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None, *, groups: Any = None, verified: Any = None) -> Self:
        """``y`` holds candidates, classes or numbers. ``X`` may instead be what ``load_dataset`` returns."""
        started, dataset = time.monotonic(), X
        if not isinstance(X, Dataset):
            task = self._declared_task() if len(np.shape(y)) == 1 else self.task
            dataset = from_arrays(
                X,
                y,
                view_sizes=self.view_sizes,
                groups=groups,
                verified=verified,
                task=task,
                keep_numbers=hasattr(self.method, "fit"),
            )
        classes = None
        if dataset.task.has_classes:
            classes = dataset.schema.output_values if dataset is X else np.unique(np.asarray(y))
        with (
            tempfile.TemporaryDirectory(prefix="distpml-") as scratch,
            open_job(dataset, self._settings(Path(self.out or Path(scratch, dataset.name))), classes) as job,
        ):
            result = run_search(job, Progress(quiet=not self.verbose), started)
            # The folder is this call's own, with the same data and spaces, so its model is no stranger's.
            self._model = result.model or load_ensemble(job.folder.path, None, trust=True)

        best, dataset = result.summary.best, job.dataset
        self.summary_, self.task_ = result.summary.to_dict(), dataset.task
        self.best_method_, self.best_score_ = best.method, best.cv_score
        self.cv_results_ = _cv_results(result.trials, job.metric.name, self.folds)
        numbers = [trial.number for trial in result.trials]
        self.best_index_ = numbers.index(best.number) if numbers and best.number is not None else None
        self.best_params_ = result.best_params
        names = list(map(str, X.columns)) if has_names(X) else [c.name for c in dataset.schema.columns]
        self.best_estimator_ = _as_estimator(self._model, dataset, len(names))
        self.n_features_in_ = len(names)
        if dataset.schema.named:
            self.feature_names_in_ = np.array(names, dtype=object)
        self._outputs = dataset.schema.output_values if classes is None else classes
        if dataset.task.has_scores:
            self.classes_ = self._outputs
        return self

    def predict(self, X: Any) -> Array:
        decided = self._predict(X).decided
        return self.task_.answers(decided, self._outputs)

    @_if_the_task(lambda task: task.has_scores and not task.has_classes)
    def decision_function(self, X: Any) -> Array:
        """A score per label."""
        return self._predict(X).scores

    @_if_the_task(lambda task: task.has_scores)
    def predict_proba(self, X: Any) -> Array:
        scores = self._predict(X).scores
        return self._model.probabilities(scores)

    def score(self, X: Any, y: Any) -> float:
        """The search's metric, negated if lower is better."""
        prediction, y = self._predict(X), np.asarray(dense(y) if hasattr(y, "toarray") else y)
        if self.task_.has_classes:
            unseen = np.setdiff1d(y, self.classes_)
            index = {name: place for place, name in enumerate([*self.classes_, *unseen])}
            y = np.array([index[name] for name in y.ravel()])
            prediction = Prediction(np.pad(prediction.scores, ((0, 0), (0, len(unseen)))), prediction.decided)
        return METRICS[self.summary_["metric"]].gain(y.reshape(prediction.decided.shape), prediction)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.target_tags.required = True
        task = getattr(self, "task_", self._declared_task())
        if task == CLASSES:
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        elif task == NUMBERS:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        return tags

    def _predict(self, X: Any) -> Prediction:
        check_is_fitted(self)
        return self._model.predict(encode(self._model.schema, X))

    def _declared_task(self) -> str | None:
        """An estimator knows what it predicts, which numbers alone may leave open."""
        if self.task or not isinstance(self.method, BaseEstimator):
            return self.task
        return {"classifier": "classification", "regressor": "regression"}.get(
            get_tags(self.method).estimator_type
        )

    def _settings(self, out: Path) -> Settings:
        methods, spaces = _methods_and_spaces(self.method, self.space)
        memory = parse_bytes(self.fold_memory) if self.fold_memory else None
        limit, fold_limit = (None if t is None else parse_seconds(t) for t in (self.time, self.fold_time))
        return Settings(
            methods=methods,
            spaces=spaces,
            trials=self.n_trials,
            seconds=limit,
            folds=self.folds,
            holdout=self.holdout,
            seed=self.random_state or 0,
            metric=self.metric,
            prune=self.prune,
            ensemble=self.ensemble,
            compute=Compute(self.cpus, self.address, FoldLimits(self.fold_cpus, memory, fold_limit)),
            tracking_uri=self.tracking_uri,
            experiment=self.experiment,
            register=self.register,
            out=out,
        )


def _as_estimator(model: Ensemble, dataset: Dataset, given_columns: int) -> Any:
    """The plainest thing that predicts as the search does."""
    first = model.members[0]
    numbers = sum(column.is_number for column in dataset.schema.columns)
    if model.blend or first.correction or numbers < given_columns:
        return Model(model)
    prepare = first.preprocessor
    densifies = dataset.schema.sparse and not prepare.sparse_
    if prepare.scale or densifies or (prepare.fill and has_missing(dataset.X)):
        return Pipeline([("prepare", prepare), ("estimator", first.estimator)])
    return first.estimator


def _methods_and_spaces(method: Any, space: Any) -> tuple[list[str], list[Path | Mapping[str, Any]]]:
    ranges_only = isinstance(space, Mapping) and not space.keys() & {"method", "estimator"}
    if hasattr(method, "fit"):
        if space is not None and not isinstance(space, Mapping):
            raise InputError(
                "With an estimator, space is a dict of ranges, such as {'C': {'low': 0.1, 'high': 10}}."
            )
        return [], [{"name": type(method).__name__, "estimator": method, "search": space}]
    methods = method.split(",") if isinstance(method, str) else list(method or ())
    if ranges_only and len(methods) == 1:
        return [], [{"method": methods[0], "search": space}]
    spaces = space if isinstance(space, list | tuple) else [] if space is None else [space]
    return methods, [each if isinstance(each, Mapping) else Path(each) for each in spaces]


def _cv_results(trials: Sequence[Trial], metric: str, n_folds: int) -> dict[str, Any]:
    """Scores are in the metric's own units. Only complete trials have a mean, and they rank first."""
    by_fold = np.full((len(trials), n_folds), np.nan)
    for row, trial in zip(by_fold, trials, strict=True):
        row[: len(trial.folds)] = trial.scores(metric)
    ranks = {trial.number: rank for rank, trial in enumerate(METRICS[metric].ranked(trials), start=1)}
    names = dict.fromkeys(name for trial in trials for name in trial.params)
    return {
        "number": np.array([trial.number for trial in trials]),
        "method": [trial.method for trial in trials],
        "state": [trial.state.value for trial in trials],
        "params": [dict(trial.params) for trial in trials],
        **{f"param_{name}": [trial.params.get(name) for trial in trials] for name in names},
        **{f"split{fold}_test_score": by_fold[:, fold] for fold in range(n_folds)},
        "mean_test_score": by_fold.mean(axis=1),
        "std_test_score": by_fold.std(axis=1),
        "rank_test_score": np.array([ranks.get(trial.number, len(ranks) + 1) for trial in trials]),
        "seconds": np.array([trial.seconds for trial in trials]),
        "error": [trial.error for trial in trials],
    }
