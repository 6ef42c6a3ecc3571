"""Two real searches with a review between them, which follows the first one's advice and is simulated.

    python -m benchmarks.noise_search relex|nlupp|news [FLAGS OF THE SEARCH…]

Both models are scored against the true labels of a fifth of the rows, which neither search is given.
DISTPML_DATA names the folder of benchmark files.
"""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.noise import CHECKED, SHORT, load
from distpml import load_model
from distpml.metrics.prediction import Prediction

FILES = {"relex": "relex.csv", "nlupp": "nlupp_banking.csv", "news": "agnews_noisy_train.csv"}


def distpml(folder, words):
    done = subprocess.run(
        [sys.executable, "-m", "distpml", *words], cwd=folder, stdout=subprocess.PIPE, text=True, check=True
    )
    print(done.stdout, flush=True)
    return done.stdout


def main(name, flags):
    data, path = load(name, 0), Path(os.environ["DISTPML_DATA"], "text", FILES[name])
    names = np.array(data.outputs)
    given, truth = (
        np.array([";".join(names[row > 0]) for row in data.task.targets(y, len(names))])
        for y in (data.y, data.truth)
    )
    table = pd.read_csv(path).drop(columns=["id", "tags", "intents", "topic", "truth"], errors="ignore")
    test, train = np.split(np.random.default_rng(0).permutation(len(table)), [len(table) // 5])
    role = "--target" if data.task == "classification" else "--labels"
    with tempfile.TemporaryDirectory() as folder:
        table.assign(answer=given).iloc[train].to_csv(f"{folder}/data.csv", index=False)
        said = distpml(folder, ["search", "data.csv", role, "answer", "--out", "run", *flags])
        advice = next(line for line in said.splitlines() if "--checked run/" in line)
        listed = pd.read_csv(f"{folder}/run/to_verify.csv", keep_default_na=False)[:CHECKED]
        correct = [answer or "-" for answer in truth[train][listed["row"]]]
        listed.assign(correct=correct).to_csv(f"{folder}/run/to_verify.csv", index=False)
        distpml(folder, shlex.split(advice)[1:])
        for run in ("run", "run-round2"):
            model, rows = load_model(f"{folder}/{run}"), table.iloc[test]
            assert list(model.classes_) == list(names)
            scores = model.decision_function(rows)
            decided = scores.argmax(axis=1) if data.task == "classification" else model.predict(rows)
            found = data.task.measure(data.truth[test], Prediction(scores, decided))
            print(run, {short: round(found[metric], 3) for metric, short in SHORT.items() if metric in found})


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
