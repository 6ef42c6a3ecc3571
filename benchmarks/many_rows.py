"""A table of a million rows, and one of more than memory, searched and scored as a user would.

python -m benchmarks.many_rows million | growth [ROWS…] | beyond-memory
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from benchmarks.cluster_scaling import ROOT, simulated_cluster
from benchmarks.size import measured

LEVELS = 50_000
WORDS = 5000
GRANTED = {"memory": 700e6, "object_store_memory": 300e6}  # to each node


def table(rows, seed, numbers=10):
    """Numbers with a product and a cosine among them, a skewed code, an even one, and six words."""
    world = np.random.default_rng(0)
    words = np.array(["".join(word) for word in world.choice(list("abcdefghijklmnoprstu"), (WORDS, 6))])
    of_shop, of_item, of_word = (world.normal(size=size) for size in (LEVELS, LEVELS, WORDS))
    random = np.random.default_rng([1, seed])

    def skewed(count, shape):
        shares = 1 / np.arange(5, count + 5)
        return random.choice(count, shape, p=shares / shares.sum())

    X = random.normal(size=(rows, numbers))
    shop, item, said = skewed(LEVELS, rows), random.integers(LEVELS, size=rows), skewed(WORDS, (rows, 6))
    odds = 0.7 * X[:, 0] - 0.5 * X[:, 1] + 0.8 * X[:, 2] * X[:, 3] + np.cos(2 * X[:, 4])
    odds += 0.8 * of_shop[shop] + 0.7 * of_item[item] + 0.35 * of_word[said].sum(axis=1)
    columns = {
        "id": [f"r{seed}-{row}" for row in range(rows)],
        **{f"x{place}": X[:, place] for place in range(numbers)},
        "shop": [f"S{level}" for level in shop],
        "item": [f"I{level}" for level in item],
        "text": list(map(" ".join, words[said].tolist())),
        "bought": np.where(random.random(rows) < expit(odds), "yes", "no"),
    }
    return pa.table(columns)


def write(path, rows, seed=0, part_rows=250_000, **shape):
    """One file, or a folder of parts if the path has no ending."""
    if path.suffix:
        pq.write_table(table(rows, seed, **shape), path)
        return
    path.mkdir()
    for part in range(-(-rows // part_rows)):
        pq.write_table(table(part_rows, 100 + part, **shape), path / f"part-{part:03d}.parquet")


def recipe(train, test):
    """The peer: ridge on the codes and words, out of fold in three parts, feeds LightGBM. In memory."""
    import lightgbm
    from scipy import sparse
    from sklearn.feature_extraction.text import HashingVectorizer
    from sklearn.linear_model import Ridge
    from sklearn.preprocessing import OneHotEncoder

    codes = OneHotEncoder(handle_unknown="ignore").fit(train[["shop", "item"]])
    words = HashingVectorizer(n_features=2**18, alternate_sign=False, norm=None)
    wide, new_wide = (
        sparse.hstack([codes.transform(rows[["shop", "item"]]), words.transform(rows["text"])], format="csr")
        for rows in (train, test)
    )
    y = (train["bought"] == "yes").to_numpy(float)
    part = np.arange(len(y)) % 3
    unseen, new = np.zeros(len(y)), 0
    for held in range(3):
        ridge = Ridge(alpha=12).fit(wide[part != held], y[part != held])  # the best of 4, 12 and 30
        unseen[part == held] = ridge.predict(wide[part == held])
        new += ridge.predict(new_wide) / 3
    trees = lightgbm.LGBMClassifier(n_estimators=200, n_jobs=2, verbose=-1)
    trees.fit(np.column_stack([train.filter(regex=r"^x\d"), unseen]), y)
    return trees.predict_proba(np.column_stack([test.filter(regex=r"^x\d"), new]))[:, 1]


def searched(folder, data, *flags):
    seconds, memory = measured(folder, "search", data, "--target", "bought", "--out", "run", *flags)
    summary = json.loads((folder / "run" / "summary.json").read_text())
    print(f"search: {seconds:.1f} s, {memory:.2f} GB, trials {summary['trials']}, {summary['all_rows']}")
    return seconds, memory


def predicted(folder, data, out="answers.csv"):
    seconds, memory = measured(folder, "predict", "run", data, "--out", out)
    print(f"predict {data} --out {out}: {seconds:.1f} s, {memory:.2f} GB")
    return seconds, memory


def million(folder):
    write(folder / "train.parquet", 1_000_000)
    write(folder / "test.parquet", 100_000, seed=1)
    searched(folder, "train.parquet", "--time", "2m")
    predicted(folder, "train.parquet")
    predicted(folder, "train.parquet", "answers.parquet")
    predicted(folder, "test.parquet")
    train, test = (pd.read_parquet(folder / f"{name}.parquet") for name in ("train", "test"))
    ours = roc_auc_score(test["bought"] == "yes", pd.read_csv(folder / "answers.csv")["score:yes"])
    started = time.monotonic()
    theirs = roc_auc_score(test["bought"] == "yes", recipe(train, test))
    print(f"AUC {ours:.4f}, and the recipe's {theirs:.4f} in {time.monotonic() - started:.0f} s")


def growth(folder, *sizes):
    """The same search on a tenth of the million rows, on the million, and on ten times as many."""
    flags = ["--method", "boosting", "--sample", "20000", "--trials", "1", "--no-explain"]
    costs = []
    for rows in sizes or (100_000, 1_000_000, 10_000_000):
        (own := folder / str(rows)).mkdir()
        write(own / "train", rows, part_rows=min(rows, 250_000))
        print(f"{rows:,} rows")
        costs.append([*searched(own, "train", *flags), *predicted(own, "train")])
        shutil.rmtree(own)
    for ratios in np.divide(costs[1:], costs[:-1]):
        print("search: time {:.1f} ×, memory {:.1f} ×; predict: {:.1f} ×, {:.1f} ×".format(*ratios))


def beyond_memory(folder, rows=4_250_000):
    """Three nodes of 1 GB each. In each step one of them is killed, and a new one joins."""
    write(folder / "train", rows, numbers=120)
    write(folder / "test.parquet", 100_000, seed=1, numbers=120)
    size = sum(pq.read_table(part).nbytes for part in (folder / "train").iterdir())
    print(f"{rows:,} rows, {size / 1e9:.1f} GB in Arrow's memory")
    with simulated_cluster(3, nodes=3, **GRANTED) as (_, cluster):
        flags = [
            "--target",
            "bought",
            "--sample",
            "30000",
            "--method",
            "boosting",
            "--trials",
            "3",
            "--no-explain",
            "--out",
            "run",
        ]
        steps = ["Reading", "Encoding", "Fitting a linear", "Searching", "Boosting"]
        disturbed(folder, cluster, steps, "search", "train", *flags)
        print(json.loads((folder / "run" / "summary.json").read_text())["all_rows"])
        disturbed(folder, cluster, ["Predicting"], "predict", "run", "train", "--out", "answers.parquet")
    given, answered = (pq.read_table(folder / name, columns=["id"]) for name in ("train", "answers.parquet"))
    is_same = given["id"].to_pylist() == answered["id"].to_pylist()
    print(f"{len(answered):,} answers, with the table's ids in their order: {is_same}")
    predicted(folder, "test.parquet")
    bought = pd.read_parquet(folder / "test.parquet")["bought"] == "yes"
    print(f"AUC {roc_auc_score(bought, pd.read_csv(folder / 'answers.csv')['score:yes']):.4f}")


def disturbed(folder, cluster, steps, *command):
    """Runs the command on the cluster, and kills the oldest node ten seconds into each of the steps."""
    started = time.monotonic()
    due = {}
    peaks = Counter()
    with (folder / "output").open("w") as output:
        words = [sys.executable, "-m", "distpml", *command, "--address", cluster.address]
        env = os.environ | {"PYTHONPATH": str(ROOT)}
        driver = psutil.Popen(words, cwd=folder, env=env, stdout=output, stderr=subprocess.STDOUT)
        while driver.poll() is None:
            nodes = sorted(cluster.worker_nodes, key=lambda node: raylet(node).create_time())
            peaks |= {"driver": memory_of(driver), "a node": max(memory_of(raylet(node)) for node in nodes)}
            has_begun = steps and steps[0] in (folder / "output").read_text()
            if has_begun and time.monotonic() > due.setdefault(steps[0], time.monotonic() + 10):
                print(f"{time.monotonic() - started:.0f} s: killed a node during {steps.pop(0)!r}")
                cluster.remove_node(nodes[0], allow_graceful=False)
                cluster.add_node(num_cpus=1, node_ip_address=nodes[0].node_ip_address, **GRANTED)
            time.sleep(1)
    if driver.returncode or steps:
        sys.exit((folder / "output").read_text())
    memory = ", ".join(f"{name} {peak / 1e9:.2f} GB" for name, peak in peaks.items())
    print(f"{command[0]}: {time.monotonic() - started:.0f} s, at most: {memory}")


def raylet(node):
    return psutil.Process(node.all_processes["raylet"][0].process.pid)


def memory_of(process):
    """With its children, and with shared memory counted once."""
    with suppress(psutil.Error):
        return sum(each.memory_full_info().pss for each in [process, *process.children(recursive=True)])
    return 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        cases = {"million": million, "growth": growth, "beyond-memory": beyond_memory}
        cases[sys.argv[1]](Path(scratch), *map(int, sys.argv[2:]))
