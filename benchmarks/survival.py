"""The time to an event on five public cohorts, beside tuned Cox models and a survival forest.

    python -m benchmarks.survival accuracy [SPLITS] | hidden [SPLITS] | intervals [SPLITS]

Each split trains on 60% of the patients, with --time 60s, and tests on the others. The Cox peers get
standardised columns with medians for gaps, and a penalty by five-fold cross-validation. They are solved by
`ridge_cox`, which the tests hold to scikit-survival's. C is scikit-survival's own. DISTPML_DATA names the
folder of benchmark files.
"""

import os
import sys
import tempfile
import warnings
from functools import reduce
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold, train_test_split
from sksurv.ensemble import RandomSurvivalForest
from sksurv.metrics import concordance_index_censored
from sksurv.nonparametric import kaplan_meier_estimator
from sksurv.util import Surv

from benchmarks import text
from distpml.numerics.cox import PartialLikelihood, ridge_cox
from distpml.numerics.survival import concordant_pairs

COHORTS = ("hancock", "tcga_blca", "support2", "metabric", "pbc")
PENALTIES = 10.0 ** np.arange(4.5, -1.5, -0.5)


def read(name):
    """The outcome, and each view by its name."""
    home = Path(os.environ["DISTPML_DATA"], "cohorts", name)
    views = {
        path.stem: pd.read_csv(path, index_col=0).rename_axis("id") for path in sorted(home.glob("*.csv"))
    }
    if name != "hancock":
        return views.pop("outcome"), views
    del views["icd_codes"]
    given = views.pop("targets")
    event = (given["survival_status"] == "deceased").astype(int)
    return pd.DataFrame({"time": given["days_to_last_information"], "event": event}), views


def c_index(outcome, risk):
    return concordance_index_censored(outcome["event"] > 0, outcome["time"], risk)[0]


def filled(frame, train):
    frame = pd.get_dummies(frame).astype(float)
    frame = frame.fillna(frame.loc[train].median()).fillna(0)
    return (frame - frame.loc[train].mean()) / frame.loc[train].std().replace(0, np.inf)


def tuned_cox(frame, outcome, train, test):
    frame = filled(frame, train)
    axes = np.linalg.svd(frame.loc[train], full_matrices=False)[2].T  # the same fit, in fewer columns
    X, (time, event) = frame.loc[train].to_numpy() @ axes, outcome.loc[train].to_numpy(float).T
    scores = np.zeros(len(PENALTIES))
    for taught, held in StratifiedKFold(5, shuffle=True, random_state=0).split(X, event):
        likelihood, found, ones = PartialLikelihood(time[taught], event[taught]), None, np.ones(len(held))
        for place, penalty in enumerate(PENALTIES):
            found = ridge_cox(likelihood, X[taught], np.full(X.shape[1], penalty), found)
            scores[place] += np.divide(
                *concordant_pairs(time[held], event[held], X[held] @ found, ones, ones)
            )
    penalties = np.full(X.shape[1], PENALTIES[np.nan_to_num(scores).argmax()])
    return frame.loc[test].to_numpy() @ axes @ ridge_cox(PartialLikelihood(time, event), X, penalties)


def forest(frame, outcome, train, test):
    frame, own = filled(frame, train), outcome.loc[train]
    coarse = np.ceil(own["time"].rank(pct=True) * 50)  # its cost grows with the number of times
    model = RandomSurvivalForest(100, min_samples_leaf=10, low_memory=True, n_jobs=2, random_state=0)
    return model.fit(frame.loc[train], Surv.from_arrays(own["event"], coarse)).predict(frame.loc[test])


def ours(outcome, views, train, test, flags="--duration time --event event --time 60s", asked=""):
    with tempfile.TemporaryDirectory() as scratch:
        (files := Path(scratch, "train")).mkdir()
        for name, view in {"outcome": outcome, **views}.items():
            view[view.index.isin(train)].to_csv(files / f"{name}.csv")
        joined(outcome, views).loc[test].to_csv(Path(scratch, "test.csv"))
        text.run_command(Path(scratch), *f"search train --id id --out run {flags}".split())
        text.run_command(Path(scratch), *f"predict run test.csv --out answers.csv {asked}".split())
        return pd.read_csv(Path(scratch, "answers.csv"))


def joined(outcome, views):
    return reduce(pd.DataFrame.join, views.values(), outcome[[]])


def by_thirds(outcome, answers):
    """In each third of the predicted risk: that risk at the horizon, less the Kaplan–Meier estimate."""
    name = answers.filter(like="risk:").columns[0]
    gaps = []
    for rows in np.array_split(answers[name].argsort().to_numpy(), 3):
        times, free = kaplan_meier_estimator(outcome["event"].iloc[rows] > 0, outcome["time"].iloc[rows])
        observed = 1 - np.append(1, free)[np.searchsorted(times, float(name[5:]), side="right")]
        gaps.append(answers[name].iloc[rows].mean() - observed)
    return dict(zip(("low third", "middle third", "high third"), gaps, strict=True))


def compare(splits, measure):
    lines = []
    for seed in range(int(splits)):
        for name in COHORTS:
            outcome, views = read(name)
            train, test = train_test_split(
                outcome.index.to_numpy(), test_size=0.4, random_state=seed, stratify=outcome["event"]
            )
            lines.append({"cohort": name, **measure(outcome, views, train, test, seed)})
            print(
                seed,
                {key: round(float(v), 4) if key != "cohort" else v for key, v in lines[-1].items()},
                flush=True,
            )
    means = pd.DataFrame(lines).groupby("cohort", sort=False).mean()
    print(pd.concat([means, means.mean().to_frame("mean").T]).round(3).to_string())


def accuracy(splits=5):
    def measure(outcome, views, train, test, _):
        answers = ours(outcome, views, train, test)
        frame = joined(outcome, views)
        risks = {
            "distpml": answers["risk"],
            "ridge Cox": tuned_cox(frame, outcome, train, test),
            "clinical Cox": tuned_cox(frame[views["clinical"].columns], outcome, train, test),
            "forest": forest(frame, outcome, train, test),
        }
        tested = outcome.loc[test]
        return {name: c_index(tested, risk) for name, risk in risks.items()} | by_thirds(tested, answers)

    compare(splits, measure)


def thinned(views, seed):
    """Every view but the clinical one is hidden from 40% of the patients, in training and in the test."""
    return {
        name: view if name == "clinical" else view.sample(frac=0.6, random_state=10 * seed + place)
        for place, (name, view) in enumerate(views.items())
    }


def intervals(splits=5):
    """How often --interval 0.9 holds after six trials, for the status as a class and the age as a number."""

    def measure(outcome, views, train, test, seed):
        views = thinned(views, seed)
        lacks = ~have_all(views, test)
        age = views["clinical"].select_dtypes("number").mean().idxmax()
        flags = "--trials 6 --no-explain --target y --task"
        status = outcome["event"].map({0: "censored", 1: "event"}).rename("y")
        sets = ours(status.to_frame(), views, train, test, f"{flags} classification", "--interval 0.9")[
            "possible"
        ]
        ages = views["clinical"][age].rename("y")
        views["clinical"] = views["clinical"].drop(columns=age)
        ranges = ours(ages.to_frame(), views, train, test, f"{flags} regression", "--interval 0.9")
        holds = {
            "class": np.array([true in cell for true, cell in zip(status[test], sets, strict=True)]),
            "number": ages[test].reset_index(drop=True).between(ranges["low"], ranges["high"]).to_numpy(),
        }
        return {
            f"{kind}{among}": own[rows].mean()
            for kind, own in holds.items()
            for among, rows in (("", ...), (", lacking", lacks))
        }

    compare(splits, measure)


def have_all(views, rows):
    return np.all([pd.Index(rows).isin(view.index) for view in views.values()], axis=0)


def hidden(splits=5):
    def measure(outcome, views, train, test, seed):
        views = thinned(views, seed)
        frame = joined(outcome, views)
        complete = train[have_all(views, train)]
        risks = {
            "distpml": ours(outcome, views, train, test)["risk"],
            "complete cases": tuned_cox(frame, outcome, complete, test),
            "median filling": tuned_cox(frame, outcome, train, test),
        }
        return {name: c_index(outcome.loc[test], risk) for name, risk in risks.items()}

    compare(splits, measure)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    globals()[sys.argv[1]](*sys.argv[2:])
