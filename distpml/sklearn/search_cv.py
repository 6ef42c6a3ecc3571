"""The search as a scikit-learn estimator."""

import os
import tempfile
import time
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import ClassifierTags, RegressorTags, Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from distpml.data.assemble.from_arrays import from_arrays
from distpml.data.dataset import Dataset
from distpml.data.new_rows.frames import encode, has_names
from distpml.data.new_rows.novelty import bare_rows, lacks_features
from distpml.errors import InputError
from distpml.features.preprocessing import Preprocessor, has_missing
from distpml.inference.load_model import load_ensemble
from distpml.metrics.prediction import Prediction
from distpml.model.ensemble import Ensemble
from distpml.model.public import Model
from distpml.numerics.arrays import Array, dense
from distpml.reporting.progress import Progress
from distpml.reporting.wording import model_in_words
from distpml.runtime.fork_server import head_start
from distpml.search.budget import Budget
from distpml.search.job import open_job
from distpml.search.on_demand import reading_on_ray
from distpml.search.run import run_search
from distpml.search.settings import Compute, Settings, parse_bytes, parse_seconds
from distpml.sklearn.arguments import (
    grid_size,
    methods_and_spaces,
    nearest_metric,
    read_cv,
    read_scoring,
)
from distpml.sklearn.data import for_own_estimator, picks_columns, with_weights, without_questions
from distpml.sklearn.results import cv_results
from distpml.tasks.catalog import TASKS
from distpml.tasks.categorical import Categorical
from distpml.tasks.classes import Classes
from distpml.tasks.task import Task
from distpml.tuning.limits import FoldLimits


def _has_scores(search: "SearchCV") -> bool:
    return not hasattr(search, "task_") or isinstance(search.task_, Categorical)


def _has_margins(search: "SearchCV") -> bool:
    if hasattr(search, "task_") and search.task_.scores_are_probabilities:
        is_own = search.best_estimator_ is search._model.members[0].estimator
        return is_own and hasattr(search.best_estimator_, "decision_function")
    return _has_scores(search)


class SearchCV(BaseEstimator):
    """Search built-in methods or any estimator on Ray, log to MLflow, and refit the winner on all rows.

    Parameters
    ----------
    method : str, list of str, estimator or None
        Built-in methods by name, or an estimator of your own. None takes the methods that suit the data.
        It gets the rows of ``X`` as you give them.
    space : dict, path, list of them, or None
        With an estimator or one method, its parameters' lists, SciPy's or Optuna's distributions, or ranges
        as under ``search:`` in a space file. Otherwise whole spaces: files, or dicts of the same form.
    cv, scoring, refit :
        As in GridSearchCV, but the winner is always refitted. With ``cv`` or ``scoring``, by default no
        trial is pruned, and a space of lists is tried whole.
    n_trials, time, folds, repeats, holdout, metric, prune, ensemble :
        As the flags of ``distpml search``, but by default no rows are kept back and nothing is blended.
    cpus, address, fold_cpus, fold_gpus, fold_memory, fold_time, encoder :
        As the flags.
    tracking_uri, experiment, register, upload_rows :
        As the flags.
    task : {"classification", "regression"} or None
        Settles what a numeric target is.
    view_sizes : list of int or None
        The widths of the views, which stand side by side in ``X``.
    keep : str, list of str or None
        Columns of a frame to use although they give the answer away, or are named like an id.
    random_state : int
        The seed.
    out : path or None
        A run folder, which makes the search resumable. None uses a temporary one.
    verbose : bool
        Show progress on stderr.
    n_jobs : int or None
        scikit-learn's name for ``cpus``. None and -1 take all.

    Attributes
    ----------
    best_estimator_ : the best trial's estimator, in a Pipeline if its input had to be prepared; for a blend,
        encoded text or weighed classes, the whole model, as ``load_model`` gives it
    best_method_, best_params_, best_score_, best_index_ : of the best trial
    cv_results_ : dict of columns, with a row per trial
    summary_ : the content of summary.json, with the estimate of quality and the MLflow run

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.linear_model import LogisticRegression
    >>> from distpml import SearchCV
    >>> X, y = load_iris(return_X_y=True)
    >>> search = SearchCV(LogisticRegression(max_iter=500), {"C": [0.001, 1.0]}, cv=3).fit(X, y)
    >>> search.best_params_
    {'C': 1.0}
    >>> search.predict(X[:2]).tolist(), search.decision_function(X[:2]).shape
    ([0, 0], (2, 3))
    >>> round(search.score(X, y), 2)
    0.97
    """

    def __init__(
        self,
        method: Any = None,
        space: Any = None,
        *,
        n_trials: int | None = None,
        time: float | str | None = None,
        cv: Any = None,
        scoring: Any = None,
        refit: bool | str = True,
        folds: int = 5,
        repeats: int = 1,
        holdout: float = 0.0,
        metric: str | None = None,
        prune: bool | None = None,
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
        n_jobs: int | None = None,
        encoder: Any = None,
        fold_gpus: float = 0,
        upload_rows: bool = False,
        keep: str | Sequence[str] | None = None,
    ) -> None:
        self.method = method
        self.space = space
        self.n_trials = n_trials
        self.time = time
        self.cv = cv
        self.scoring = scoring
        self.refit = refit
        self.folds = folds
        self.repeats = repeats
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
        self.n_jobs = n_jobs
        self.encoder = encoder
        self.fold_gpus = fold_gpus
        self.upload_rows = upload_rows
        self.keep = keep

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        groups: Any = None,
        verified: Any = None,
        sample_weight: Any = None,
        **params: Any,
    ) -> Self:
        """Run the search, and refit its winner.

        Args:
            X: The rows, or what ``load_dataset`` returns, which has the answers too.
            y: A matrix of labels as 0 and 1, or a class or a number for each row.
            groups: Rows with the same value are never split between training and testing.
            verified: Marks the rows whose labels are known to be right.
            sample_weight: How much each row counts.
            params: They go to the ``fit`` of your estimator.
        """
        budget = Budget(_seconds(self.time), time.monotonic())
        progress = Progress(quiet=not self.verbose)
        with head_start(self.address), reading_on_ray(self._compute(), progress, budget):
            dataset = with_weights(self._dataset(X, y, groups, verified, params), sample_weight)
            return self._fit(dataset, X, y, groups, progress, budget)

    def _fit(self, dataset: Dataset, X: Any, y: Any, groups: Any, progress: Progress, budget: Budget) -> Self:
        classes = None
        if isinstance(dataset.task, Classes):
            classes = dataset.schema.output_values if isinstance(X, Dataset) else np.unique(np.asarray(y))
        splits = []
        if self.cv is not None:
            rows: tuple[Any, Any, Any] = (X.X, X.y, X.groups) if isinstance(X, Dataset) else (X, y, groups)
            splits = read_cv(self.cv, *rows, classes is not None)
        with (
            tempfile.TemporaryDirectory(prefix="distpml-") as scratch,
            open_job(
                dataset,
                self._settings(dataset, splits, Path(self.out or Path(scratch, dataset.name))),
                classes,
            ) as job,
        ):
            result = run_search(job, progress, budget)
            # The folder is this call's own, with the same data and spaces, so its model is no stranger's.
            self._model = result.model or load_ensemble(job.folder.path, None, trust=True)

        best = result.summary.best
        dataset = job.dataset
        if best.number is None:
            warnings.warn(
                model_in_words(result.summary).replace("the command", "the fit").replace("--", ""),
                stacklevel=3,
            )
        self.summary_ = result.summary.to_dict()
        self.task_ = dataset.task
        self.best_method_ = best.method
        self.best_score_ = best.cv_score
        numbers = [trial.number for trial in result.trials]
        scorers = job.settings.scorers
        tried = [result.params[trial.number] if scorers else trial.params for trial in result.trials]
        self.n_splits_ = len(job.folds.splits)
        self._scorer = next(iter(scorers.values()), None)
        self.cv_results_ = cv_results(result.trials, tried, job.metric, list(scorers), self.n_splits_)
        self.best_index_ = numbers.index(best.number) if numbers and best.number is not None else None
        alike = (trial.number for trial in result.trials if best.params and trial.params == best.params)
        self.best_params_ = result.params.get(next(alike, -1) if best.number is None else best.number, {})
        names = list(map(str, X.columns)) if has_names(X) else [c.name for c in dataset.schema.columns]
        if form := self._model.schema.form:
            names = list(form.dtypes)
        self.best_estimator_ = _as_estimator(self._model, dataset, len(names))
        self.n_features_in_ = len(names)
        if dataset.schema.named:
            self.feature_names_in_ = np.array(names, dtype=object)
        self._outputs = dataset.schema.output_values if classes is None else classes
        if _has_scores(self):
            self.classes_ = self._outputs
        if result.unregistered:  # this object is fitted all the same
            raise result.unregistered
        return self

    def predict(self, X: Any) -> Array:
        decided = self._predict(X).decided
        return self.task_.answers(decided, self._outputs)

    @available_if(_has_margins)
    def decision_function(self, X: Any) -> Array:
        """A score per label, or your classifier's own margins."""
        check_is_fitted(self)
        if self.task_.scores_are_probabilities:
            return self.best_estimator_.decision_function(encode(self._model.schema, X))
        return dense(self._predict(X).scores)

    @available_if(_has_scores)
    def predict_proba(self, X: Any) -> Array:
        scores = self._predict(X).scores
        return dense(self._model.probabilities(scores))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The search's scorer, or else its metric, negated if lower is better."""
        check_is_fitted(self)
        if self._scorer:
            member = self._model.members[0]
            weighed = {} if sample_weight is None else {"sample_weight": sample_weight}
            return self._scorer(
                member.estimator, member.prepared(encode(self._model.schema, X)), y, **weighed
            )
        weights = None if sample_weight is None else np.asarray(sample_weight, dtype=float)
        y, outputs = self.task_.read_target(y, self._outputs)
        prediction = self.task_.widened(self._predict(X), outputs)
        if len(y) != len(prediction.scores):
            raise InputError(f"y has {len(y)} rows, but X has {len(prediction.scores)}.")
        return self.task_.metric(self.summary_["metric"]).gain(y, prediction, weights)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.target_tags.required = True
        task = getattr(self, "task_", None) or TASKS.get(self._declared_task() or "")
        tags.estimator_type = task.estimator_type if task else None
        if tags.estimator_type == "classifier":
            tags.classifier_tags = ClassifierTags()
        elif tags.estimator_type == "regressor":
            tags.regressor_tags = RegressorTags()
        return tags

    def _predict(self, X: Any) -> Prediction:
        check_is_fitted(self)
        schema = self._model.schema
        rows = encode(schema, X)
        if bare := int(lacks_features(schema, rows).sum()):
            warnings.warn(f"X has {bare_rows(bare)}.", stacklevel=3)
        return self._model.predict(rows)

    def _declared_task(self) -> str | None:
        """An estimator knows what it predicts, which numbers alone may leave open."""
        if self.task or not isinstance(self.method, BaseEstimator):
            return self.task
        return {"classifier": "classification", "regressor": "regression"}.get(
            get_tags(self.method).estimator_type
        )

    def _dataset(self, X: Any, y: Any, groups: Any, verified: Any, params: Mapping[str, Any]) -> Dataset:
        is_own = hasattr(self.method, "fit") and not isinstance(X, Dataset)
        if params and (self.encoder or not is_own):
            raise InputError(
                f"fit takes {', '.join(params)} only to pass on to an estimator of your own, with X and y."
            )
        if isinstance(X, Dataset):
            if self.encoder:
                raise InputError("These rows are encoded already. Give the encoder to load_dataset instead.")
            return X
        task = self._declared_task() if len(np.shape(y)) == 1 else self.task
        roles = {"view_sizes": self.view_sizes, "groups": groups, "verified": verified, "task": task}
        if is_own and not self.encoder:
            dataset = for_own_estimator(self.method, self.space, X, y, params, keep=self.keep, **roles)
        else:
            dataset = from_arrays(X, y, encoder=self.encoder, keep=self.keep, **roles)
        return dataset if has_names(X) and not picks_columns(self.method) else without_questions(dataset)

    def _scoring(self, task: Task) -> tuple[dict[str, Any], str | None]:
        """The scorers, and the metric of the estimate."""
        scoring, metric = (self.metric, None) if callable(self.metric) else (self.scoring, self.metric)
        by_default = (
            self.cv is not None and metric is None and hasattr(self.method, "score") and not self.ensemble
        )
        if scoring is None and not by_default:
            return {}, metric
        if self.ensemble:
            raise InputError(
                "scoring judges one estimator, and a blend is several. Give metric, or ensemble=False."
            )
        scorers = read_scoring(scoring, self.refit, self.method)
        return scorers, metric or nearest_metric(scoring, next(iter(scorers)), task)

    def _compute(self) -> Compute:
        memory = parse_bytes(self.fold_memory) if self.fold_memory else None
        limits = FoldLimits(self.fold_cpus, memory, _seconds(self.fold_time), self.fold_gpus)
        return Compute(self.cpus or (self.n_jobs if (self.n_jobs or 0) > 0 else None), self.address, limits)

    def _settings(self, dataset: Dataset, splits: Sequence[tuple[Array, Array]], out: Path) -> Settings:
        if splits and self.holdout:
            raise InputError("cv gives all the splits, so no rows can be kept back. Leave out holdout.")
        if callable(self.refit):
            raise InputError("refit names the score that chooses the model. It cannot be a function.")
        scorers, metric = self._scoring(dataset.task)
        as_sklearn = bool(splits or scorers)
        size = grid_size(self.space) if as_sklearn and self.time is None else None
        whole_grid = size is not None and (self.n_trials is None or self.n_trials >= size)
        methods, spaces = methods_and_spaces(self.method, self.space, whole_grid)
        return Settings(
            methods=methods,
            spaces=spaces,
            trials=size if whole_grid else self.n_trials,
            seconds=_seconds(self.time),
            folds=self.folds if dataset.facts.folds is None else None,
            repeats=self.repeats,
            holdout=self.holdout,
            seed=self.random_state or 0,
            metric=metric,
            prune=not as_sklearn if self.prune is None else self.prune,
            ensemble=self.ensemble,
            compute=self._compute(),
            tracking_uri=self.tracking_uri,
            experiment=self.experiment,
            register=self.register,
            upload_rows=self.upload_rows,
            out=out,
            splits=splits,
            scorers=scorers,
            in_order=whole_grid,
        )


def _seconds(given: float | str | None) -> float | None:
    return None if given is None else parse_seconds(given)


def _as_estimator(model: Ensemble, dataset: Dataset, given_columns: int) -> Any:
    """The plainest thing that predicts as the search does."""
    first = model.members[0]
    numbers = sum(column.is_number for column in dataset.schema.columns)
    prepare = first.preprocessor
    if (
        model.blend
        or first.correction
        or first.class_weights is not None
        or (prepare and numbers < given_columns)
    ):
        return Model(model)
    if not isinstance(prepare, Preprocessor):
        return first.estimator
    densifies = dataset.schema.sparse and not prepare.sparse_
    if prepare.scale or densifies or (prepare.fill and has_missing(dataset.X)):
        return Pipeline([("prepare", prepare), ("estimator", first.estimator)])
    return first.estimator
