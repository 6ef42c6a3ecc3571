"""The commands on raw tables with text, beside tuned TF-IDF and skrub, on rows that none of them saw.

    python -m benchmarks.text [--only distpml|peers] [--keep DIR] [SET…]

Each set is saved as a training and a test file, and goes through `search` and `predict` as a user's would.
GoEmotions has its published test file, HANCOCK five folds, and the others a fifth of their rows at random.
DISTPML_DATA names the folder of benchmark files. The peers need skrub.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from sklearn import metrics
from sklearn.model_selection import StratifiedKFold, train_test_split

from benchmarks.text_peers import skrub_pipeline, tfidf_logistic

TFIDF = ("TF-IDF", "TF-IDF with characters")


@dataclass(frozen=True)
class Problem:
    splits: Callable[[], list[tuple[pd.DataFrame, pd.DataFrame]]]
    answer: str
    task: str
    seconds: int
    peers: tuple[str, ...]
    separator: str = ";"


def read(name, **options):
    return pd.read_csv(Path(os.environ["DISTPML_DATA"], name), **options)


def one_split(frame):
    return [train_test_split(frame, test_size=0.2, random_state=0)]


def goemotions():
    return [tuple(read(f"text/goemotions_{part}.csv").drop(columns="id") for part in ("train", "test"))]


def netflix():
    return one_split(read("text/netflix_titles.csv").drop(columns="show_id"))


def hancock():
    sources = ("blood", "clinical", "icd_codes", "pathological", "tma_cell_density")
    tables = [read("cohorts/hancock/targets.csv", usecols=["patient_id", "recurrence"])]
    tables += [read(f"cohorts/hancock/{source}.csv") for source in sources]
    frame = reduce(lambda left, right: left.merge(right, how="left"), tables).drop(columns="patient_id")
    folds = StratifiedKFold(5, shuffle=True, random_state=0).split(frame, frame["recurrence"])
    return [(frame.iloc[train], frame.iloc[test]) for train, test in folds]


def salaries(rows=5000):
    """Made up: pay follows the parts of a job title, which is typed carelessly, and the years of service."""
    rng = np.random.default_rng(0)
    parts = [
        ["", "Senior", "Sr.", "Junior", "Principal", "Assistant", "Chief", "Lead"],
        ["Fire", "Police", "Library", "Transit", "Budget", "Health", "Network", "Permit", "Parks", "Legal"],
        ["Officer", "Technician", "Manager", "Aide", "Analyst", "Operator", "Inspector", "Specialist"],
        ["", "", "I", "II", "III"],
    ]
    picks = [rng.choice(len(part), rows, p=rng.dirichlet(np.full(len(part), 2))) for part in parts]
    titles = [
        " ".join(part[pick] for part, pick in zip(parts, own, strict=True)) for own in np.transpose(picks)
    ]
    typos = rng.integers(0, 150, rows)
    titles = [(title[:typo] + title[typo + 1 :]).strip() for title, typo in zip(titles, typos, strict=True)]
    days, full_time = rng.integers(0, 12_000, rows), rng.random(rows) < 0.88
    level = sum(rng.normal(0, 0.15, len(part))[pick] for part, pick in zip(parts, picks, strict=True))
    level += 0.35 * np.minimum(days / 7000, 1) - 0.6 * ~full_time + rng.normal(0, 0.08, rows)
    frame = {
        "title": titles,
        "hired": (pd.Timestamp("2020-01-01") - pd.to_timedelta(days, "D")).strftime("%m/%d/%Y"),
        "hours": np.where(full_time, "full time", "part time"),
        "salary": (50_000 * np.exp(level)).round(2),
    }
    return one_split(pd.DataFrame(frame))


PROBLEMS = {
    "goemotions": Problem(goemotions, "tags", "labels", 180, TFIDF),
    "nlupp": Problem(lambda: one_split(read("text/nlupp_banking.csv")), "intents", "labels", 60, TFIDF),
    "netflix-genres": Problem(netflix, "listed_in", "labels", 90, (*TFIDF, "skrub"), ", "),
    "netflix-year": Problem(netflix, "release_year", "regression", 60, ("skrub",)),
    "salaries": Problem(salaries, "salary", "regression", 60, ("skrub",)),
    "hancock": Problem(hancock, "recurrence", "classification", 30, ("skrub",)),
}


def run_command(folder, *words):
    return run_python(folder, words[0], "-m", "distpml", *words)


def run_python(folder, name, *words):
    """Returns the seconds, and the peak GB of all its processes, with shared memory counted once."""
    command = [sys.executable, *map(str, words)]
    started, peak = time.monotonic(), 0
    with (folder / f"{name}.log").open("w") as log:
        process = psutil.Popen(command, cwd=folder, stdout=log, stderr=log)
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_full_info().pss for member in family))
            time.sleep(1)
    if process.returncode:
        raise subprocess.SubprocessError((folder / f"{name}.log").read_text())
    return time.monotonic() - started, peak / 1e9


def ours(problem, train, test, names, folder, more=()):
    folder.mkdir(parents=True)
    train.to_csv(folder / "train.csv", index=False)
    test.drop(columns=problem.answer).to_csv(folder / "test.csv", index=False)
    flags = {"labels": ["--labels"], "classification": ["--metric", "auc", "--target"]}
    flags = [*flags.get(problem.task, ["--task", "regression", "--target"]), problem.answer, *more]
    seconds, peak = run_command(
        folder, "search", "train.csv", *flags, "--time", problem.seconds, "--out", "run"
    )
    run_command(folder, "predict", "run", "test.csv", "--out", "predictions.csv")
    summary = json.loads((folder / "run" / "summary.json").read_text())
    model = " + ".join(each["method"] for each in summary["ensemble"] or [summary["best"]])
    print(f"  {sum(summary['trials'].values())} trials, {seconds:.0f} s, {peak:.2f} GB: {model}", flush=True)
    table = pd.read_csv(folder / "predictions.csv")
    if problem.task == "regression":
        return table["prediction"].to_numpy(), None
    decided = table[[f"label:{name}" for name in names]].to_numpy() if problem.task == "labels" else None
    return table[[f"score:{name}" for name in names]].to_numpy(), decided


def answers(problem, train, test):
    """The names of the outputs, and both parts' answers. Two classes are scored as the second one's label."""
    given = pd.concat([train, test])[problem.answer]
    if problem.task == "regression":
        return [], *np.split(given.to_numpy(), [len(train)])
    flags = given.str.get_dummies(problem.separator)
    flags = flags.loc[:, flags[: len(train)].any()].iloc[:, int(problem.task == "classification") :]
    return list(flags), *np.split(flags.to_numpy(), [len(train)])


def peer(name, problem, train, y, test):
    train, test = (frame.drop(columns=problem.answer) for frame in (train, test))
    if name in TFIDF:
        return tfidf_logistic(train, y, test, characters=name == TFIDF[1]), None
    return skrub_pipeline(train, y, test, "regression" if problem.task == "regression" else "labels"), None


def scored(problem, y, scores, decided):
    if problem.task != "labels":
        name, score = (
            ("R²", metrics.r2_score) if problem.task == "regression" else ("AUC", metrics.roc_auc_score)
        )
        return {name: score(y, scores)}
    labelled = y.any(axis=1)
    found = {"AP": metrics.label_ranking_average_precision_score(y[labelled], scores[labelled])}
    for mean in ("macro", "micro") if decided is not None else ():
        found[f"{mean} F1"] = metrics.f1_score(y, decided, average=mean, zero_division=0)
    return found


def measure(name, only, folder):
    problem, results = PROBLEMS[name], defaultdict(list)
    for number, (train, test) in enumerate(problem.splits()):
        names, y, y_test = answers(problem, train, test)
        if only != "peers":
            answer = ours(problem, train, test, names, folder / f"{name}-{number}")
            results["distpml"].append(scored(problem, y_test, *answer))
        for each in problem.peers if only != "distpml" else ():
            results[each].append(scored(problem, y_test, *peer(each, problem, train, y, test)))
    for model, folds in results.items():
        figures = ", ".join(f"{metric} {value:.4f}" for metric, value in pd.DataFrame(folds).mean().items())
        print(f"{name}, {model}: {figures}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", help=f"of {', '.join(PROBLEMS)} (default: all)")
    parser.add_argument("--only", choices=["distpml", "peers"])
    parser.add_argument("--keep", type=Path, help="a new folder for the runs")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for each in arguments.sets or PROBLEMS:
            measure(each, arguments.only, arguments.keep or Path(scratch))
