"""Default searches under short limits, as a user runs them: how long each takes, and what it delivers.

    python -m benchmarks.time_limits [CASE…]

Run it on a quiet machine, with loopback as the only network. DISTPML_DATA names the benchmark files' folder.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

from benchmarks.engine import ENVIRONMENT
from benchmarks.size import write_tall

DATA = Path(os.environ.get("DISTPML_DATA", "."))
NLU = [DATA / "text/nlupp_banking.csv", "--labels", "intents"]
EMOTIONS = [DATA / "text/goemotions_train.csv", "--labels", "tags"]
ADULT = [DATA / "tables/adult.csv.gz", "--target", "income >50K", "--metric", "auc"]


def search(folder, name, words, limit):
    command = [sys.executable, "-m", "distpml.search", *map(str, words), "--time", str(limit), "--out", name]
    started = time.monotonic()
    subprocess.run(command, cwd=folder, env=ENVIRONMENT, check=True, capture_output=True)
    seconds = time.monotonic() - started
    summary = json.loads((folder / name / "summary.json").read_text())
    rows = (summary["subsample"] or {}).get("trained_rows", summary["data"]["rows"])
    print(
        f"{name}: {seconds:.1f} s of {limit} ({seconds / limit:.0%}); {summary['metric']} "
        f"{summary['estimate']['value']:.3f}; {rows:,} of {summary['data']['rows']:,} rows; "
        f"{summary['best']['method']}; trials {summary['trials']}",
        flush=True,
    )
    return summary


def advised(folder):
    """A limit that is too short, and then the one that the result names."""
    needed = search(folder, "short", EMOTIONS, 10)["seconds_needed"]
    print("then advised:", search(folder, "advised", EMOTIONS, round(needed))["seconds_needed"])


def tall(folder):
    write_tall(folder / "tall.npz", 200_000)
    search(folder, "tall", ["tall.npz"], 40)


def second_round(folder):
    """The simulated review finds 200 rows right. Two other programs keep both cores busy meanwhile."""
    search(folder, "first", NLU, 10)
    listed = pd.read_csv(folder / "first/to_verify.csv", keep_default_na=False).head(200)
    listed.assign(correct="ok").to_csv(folder / "checked.csv", index=False)
    others = [
        subprocess.Popen([sys.executable, "-c", "while True: pass"], start_new_session=True) for _ in "ab"
    ]
    try:
        search(folder, "second-round", [*NLU, "--checked", "checked.csv"], 40)
    finally:
        for process in others:
            process.kill()


CASES = {
    "nlu-10": lambda folder: search(folder, "nlu-10", NLU, 10),
    "nlu-30": lambda folder: search(folder, "nlu-30", NLU, 30),
    "emotions-10": lambda folder: search(folder, "emotions-10", EMOTIONS, 10),
    "emotions-30": lambda folder: search(folder, "emotions-30", EMOTIONS, 30),
    "adult-20": lambda folder: search(folder, "adult-20", ADULT, 20),
    "advised": advised,
    "tall": tall,
    "second-round": second_round,
}

if __name__ == "__main__":
    for case in sys.argv[1:] or CASES:
        with tempfile.TemporaryDirectory() as scratch:
            CASES[case](Path(scratch))
