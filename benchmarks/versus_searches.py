"""The model that each search finds for the same estimator, space, folds and cores, on rows that none saw.

    python -m benchmarks.versus_searches FOLDER [--seeds 3] [--tasks svr,trees] [--searches flaml,distpml]

RandomizedSearchCV and OptunaSearchCV get two minutes, and the others a third of that. A peer finishes what it
has begun, and its refit is free. distpml's time holds Ray's start, the refit and a new MLflow store.
Each result is kept in FOLDER, so the same command goes on where it stopped. The plot goes there too.
Needs optuna-integration and flaml. DISTPML_DATA names the folder of benchmark files.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import warnings
from itertools import product
from pathlib import Path
from unittest.mock import patch

import numpy as np
from scipy.stats import loguniform
from sklearn.base import clone, is_classifier
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.metrics import get_scorer
from sklearn.model_selection import HalvingRandomSearchCV, KFold, RandomizedSearchCV, cross_val_score

from benchmarks.search_tasks import TASKS

LONG, SHORT = 120, 40  # seconds


def ranges(task, whole, real, choice=list):
    def one(ends):
        if isinstance(ends, list):
            return choice(ends)
        return whole(*ends) if isinstance(ends[0], int) else real(*ends)

    return {name: one(ends) for name, ends in task.space.items()}


class WholeLogUniform:
    def __init__(self, low, high):
        self.real = loguniform(low, high)

    def rvs(self, random_state=None):
        return round(self.real.rvs(random_state=random_state))


def in_batches(search, X, y, seconds):
    """scikit-learn's searches have no time limit, so they are repeated until it is up."""
    started, course = time.time(), []
    while time.time() < started + seconds:
        search.fit(X, y)
        course.append((time.time() - started, search.best_score_, search.best_params_))
    return course


def randomized(task, X, y, cv, seed):
    settings = {"scoring": task.scoring, "cv": cv, "n_jobs": -1, "refit": False}
    space, random = ranges(task, WholeLogUniform, loguniform), np.random.RandomState(seed)
    search = RandomizedSearchCV(task.estimator, space, n_iter=2, random_state=random, **settings)
    return in_batches(search, X, y, LONG)


def halving(task, X, y, cv, seed):
    settings = {"scoring": task.scoring, "cv": cv, "n_jobs": -1, "refit": False, "return_train_score": False}
    settings |= {"n_candidates": 27, "min_resources": "exhaust", "random_state": np.random.RandomState(seed)}
    search = HalvingRandomSearchCV(task.estimator, ranges(task, WholeLogUniform, loguniform), **settings)
    has_classes = is_classifier(task.estimator) and np.ndim(y) == 1
    # For a classifier it counts the classes, which fails on sets of labels. The count is not used here.
    with patch("sklearn.model_selection._search_successive_halving.is_classifier", lambda _: has_classes):
        return in_batches(search, X, y, SHORT)


def optuna_search(task, X, y, cv, seed):
    from optuna import distributions as of
    from optuna import logging
    from optuna_integration import OptunaSearchCV

    def note(study, trial):
        course.append((time.time() - started, trial.value, trial.params))
        if time.time() > started + LONG:
            study.stop()

    logging.set_verbosity(logging.ERROR)
    space = ranges(
        task,
        lambda *ends: of.IntDistribution(*ends, log=True),
        lambda *ends: of.FloatDistribution(*ends, log=True),
        of.CategoricalDistribution,
    )
    settings = {"n_trials": None, "n_jobs": os.cpu_count(), "random_state": seed, "callbacks": [note]}
    started, course = time.time(), []
    OptunaSearchCV(task.estimator, space, scoring=task.scoring, cv=cv, refit=False, **settings).fit(X, y)
    return course


def flaml(task, X, y, cv, seed):
    """Its own tuner, since its AutoML takes neither a given estimator's space nor sets of labels."""
    from flaml import tune

    def evaluate(drawn):
        params = {
            name: task.space[name][value] if isinstance(task.space[name], list) else value
            for name, value in drawn.items()
        }
        estimator = clone(task.estimator).set_params(**params)
        score = cross_val_score(estimator, X, y, scoring=task.scoring, cv=cv, n_jobs=-1).mean()
        course.append((time.time() - started, score, params))
        return {"score": score}

    # By place, since it cannot choose among tuples.
    space = ranges(task, tune.lograndint, tune.loguniform, lambda each: tune.choice(list(range(len(each)))))
    goal = {"metric": "score", "mode": "max", "time_budget_s": SHORT, "num_samples": -1}
    # It starts where distpml does, from the estimator's defaults.
    given = task.estimator.get_params()
    start = {
        name: ends.index(given[name]) if isinstance(ends, list) else min(max(given[name], ends[0]), ends[1])
        for name, ends in task.space.items()
        if isinstance(ends, list) or not isinstance(given[name], str)
    }
    searcher = tune.searcher.BlendSearch(
        space=space, low_cost_partial_config=task.cheapest, points_to_evaluate=[start], seed=seed, **goal
    )
    started, course = time.time(), []
    tune.run(evaluate, space, search_alg=searcher, verbose=0, **goal)
    return course


def distpml(task, X, y, cv, seed):
    from distpml import SearchCV
    from distpml.tuning.study import Study

    def ends(low, high):
        return {"low": low, "high": high, "log": True, "type": type(low).__name__}

    with tempfile.TemporaryDirectory() as scratch:
        settings = {"time": SHORT, "random_state": seed, "prune": True}
        settings |= {"out": Path(scratch, "run"), "tracking_uri": f"sqlite:///{scratch}/mlflow.db"}
        search = SearchCV(task.estimator, ranges(task, ends, ends), scoring=task.scoring, cv=cv, **settings)
        started = time.time()
        search.fit(X, y)
        course = [(time.time() - started, search.best_score_ or -np.inf, search.best_params_)]
        for trial in Study(Path(scratch, "run", "study.journal"), "score", 1).finished():
            if trial.score("score") is not None:
                ended = max(fold.started + fold.seconds for fold in trial.folds)
                course.append((ended - started, trial.score("score"), None))
    return course


SEARCHES = {search.__name__: search for search in (randomized, optuna_search, halving, flaml, distpml)}


def measure(name, seed, search, path):
    warnings.simplefilter("ignore")
    task = TASKS[name]()
    X, X_test, y, y_test = task.rows
    course = SEARCHES[search](task, X, y, KFold(5, shuffle=True, random_state=seed), seed)
    params = max((point for point in course if point[2] is not None), key=lambda point: point[1])[2]
    test = get_scorer(task.scoring)(clone(task.estimator).set_params(**params).fit(X, y), X_test, y_test)
    result = {"test": test, "params": params, "course": sorted(point[:2] for point in course)}
    path.write_text(json.dumps(result, default=str))


def show(folder, tasks, seeds):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 6.5), layout="constrained")
    for name, axes in zip(tasks, figure.subplots(2, 2).flat, strict=False):
        finals = []
        for colour, search in enumerate(SEARCHES):
            paths = [folder / f"{name}-{seed}-{search}.json" for seed in range(seeds)]
            if not (results := [json.loads(path.read_text()) for path in paths if path.exists()]):
                continue
            tests, times = [each["test"] for each in results], [each["course"][-1][0] for each in results]
            by_seed = " ".join(f"{test:.4f}" for test in tests)
            print(f"{name:7}{search:14}{np.mean(times):4.0f} s  test {np.mean(tests):.4f}  ({by_seed})")
            for seed, each in enumerate(results):
                at, scores = np.transpose(each["course"])
                style = {"color": f"C{colour}", "lw": 2 if search == "distpml" else 1, "marker": "o"}
                label = None if seed else search
                axes.step(at, np.fmax.accumulate(scores), where="post", markevery=[-1], label=label, **style)
                finals.append(np.nanmax(scores))
        if finals:
            reach = max(finals) - np.quantile(finals, 0.1)
            axes.set(ylim=(max(finals) - 2 * reach, max(finals) + reach / 5), xlim=(0, None))
            axes.set(title=name, xlabel="seconds", ylabel="best cross-validated score")
    figure.axes[0].legend()
    figure.savefig(folder / "searches.png", dpi=90)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--tasks", default=",".join(TASKS))
    parser.add_argument("--searches", default=",".join(SEARCHES))
    parser.add_argument("--one", nargs=3, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.one:
        name, seed, search = args.one
        return measure(name, int(seed), search, args.folder / f"{name}-{seed}-{search}.json")
    args.folder.mkdir(parents=True, exist_ok=True)
    # Every search runs a fit on each core, so a fit's own threads would only be in the way.
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    for seed, name, search in product(range(args.seeds), args.tasks.split(","), args.searches.split(",")):
        if not (args.folder / f"{name}-{seed}-{search}.json").exists():
            command = ["-m", "benchmarks.versus_searches", args.folder, "--one", name, str(seed), search]
            subprocess.run([sys.executable, *command], env=one_thread, check=False)
    return show(args.folder, args.tasks.split(","), args.seeds)


if __name__ == "__main__":
    main()
