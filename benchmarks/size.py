"""Searches of large data as a user runs them: their time, memory and result.

    python -m benchmarks.size tall | tags | growth | peers

`peers` needs napkinxc, omikuji and DISTPML_DATA, the folder of benchmark files.
"""

import json
import os
import sys
import tempfile
import time
from contextlib import suppress
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from scipy import sparse

from benchmarks.engine import run


def write_tall(path, rows):
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, 100)).astype(np.float32)
    scores = X @ random.normal(size=(100, 30)) / 10 + 0.3 * random.normal(size=(rows, 30))
    np.savez(path, X=X, y=(scores > 1.2).astype(np.uint8))


def write_tags(path, rows, tags):
    """Texts of 40 words with up to five tags. Both are skewed, and each tag has ten telling words."""
    random = np.random.default_rng(0)
    words = np.array(["".join(word) for word in random.choice(list("abcdefghijklmnoprstu"), (30_000, 6))])

    def skewed(count, power, shape):
        shares = np.arange(10, count + 10) ** -power
        return random.choice(count, shape, p=shares / shares.sum())

    telling, given = random.integers(len(words), size=(tags, 10)), skewed(tags, 0.8, (rows, 5))
    given[:tags, 0] = np.arange(tags)[:rows]
    own = telling[given[:, np.arange(15) % 5], random.integers(10, size=(rows, 15))]
    texts = words[random.permuted(np.hstack([own, skewed(len(words), 1.0, (rows, 25))]), axis=1)]
    cells = [";".join(f"t{tag}" for tag in dict.fromkeys(row)) for row in given]
    pd.DataFrame({"text": list(map(" ".join, texts)), "tags": cells}).to_csv(path, index=False)


def measured(folder, *command):
    """Seconds, and the peak in GB of all the command's processes, with shared memory counted once."""
    peak = 0

    def watch(process):
        nonlocal peak
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(each.memory_full_info().pss for each in family))

    given = run(folder, ["distpml", *command], watch)
    return time.time() - given, peak / 1e9


def search(folder, *flags):
    seconds, memory = measured(folder, "search", *flags, "--out", "run")
    summary = json.loads((folder / "run" / "summary.json").read_text())
    lists = [name for name in ("model", "suspects.csv") if (folder / "run" / name).exists()]
    print(f"{seconds:.1f} s, {memory:.2f} GB, trials {summary['trials']}, {', '.join(lists)}")
    print(f"  {summary['best']['method']}, subsample {summary['subsample']}, holdout {summary['holdout']}")
    return seconds, memory, summary


def tall(folder):
    write_tall(folder / "data.npz", 200_000)
    search(folder, "data.npz", "--time", "60s")


def tags(folder):
    write_tags(folder / "data.csv", 30_000, 10_000)
    search(folder, "data.csv", "--labels", "tags", "--time", "170s")
    seconds, memory = measured(folder, "predict", "run", "data.csv", "--top", "5", "--out", "top.csv")
    print(f"predict --top 5: {seconds:.1f} s, {memory:.2f} GB")


def growth(folder):
    """The same five trials on ten times the rows."""
    costs = []
    for rows in (40_000, 400_000):
        (own := folder / str(rows)).mkdir()
        write_tall(own / "data.npz", rows)
        costs.append(search(own, "data.npz", "--method", "ridge", "--trials", "5", "--no-prune")[:2])
    print("time {:.1f} ×, memory {:.1f} ×".format(*np.divide(costs[1], costs[0])))


def napkin(X, y, X_test, cost):
    from napkinxc.models import PLT

    with tempfile.TemporaryDirectory() as scratch:
        model = PLT(scratch, liblinear_c=cost, seed=0)
        model.fit(X, [row.nonzero()[0].tolist() for row in y])
        return model.predict(X_test, top_k=5)


def omikuji(X, y, X_test, cost):
    import omikuji

    def pairs(row):
        return list(zip(row.indices.tolist(), row.data.tolist(), strict=True))

    with tempfile.NamedTemporaryFile("w") as file:
        print(*X.shape, y.shape[1], file=file)
        for row, labels in zip(X, y, strict=True):
            cells = (f"{index}:{value}" for index, value in pairs(row))
            print(",".join(map(str, labels.nonzero()[0])), *cells, file=file)
        file.flush()
        settings = omikuji.Model.default_hyper_param()
        settings.linear_c = cost / 10
        model = omikuji.Model.train_on_data(file.name, settings)
    return [[label for label, _ in model.predict(pairs(row), top_k=5)] for row in X_test]


def peers(folder, seconds="90"):
    """On the published splits. A peer's best setting is picked on the test rows, which favours it."""
    from sklearn.feature_extraction.text import TfidfTransformer

    from distpml import load_dataset

    for name in ("bibtex", "delicious"):
        start = Path(os.environ["DISTPML_DATA"], "multilabel/mulan", name)
        files = [f"{start}-train.arff", "--test", f"{start}-test.arff"]
        data = load_dataset(files[0], test=files[2])
        labelled, y = data.test.y.any(axis=1), data.test.y
        for peer in (napkin, omikuji):
            scores = []
            for use_idf, cost in product((True, False), (3, 10)):
                weighting = TfidfTransformer(use_idf=use_idf).fit(data.X)
                X, X_test = (sparse.csr_matrix(weighting.transform(rows)) for rows in (data.X, data.test.X))
                best = peer(X.sorted_indices(), data.y, X_test.sorted_indices(), cost)
                hits = np.array(
                    [[row[own[:k]].sum() / k for k in (1, 5)] for row, own in zip(y, best, strict=True)]
                )
                scores.append(hits[labelled].mean(axis=0))
            print(
                "{} {}: P@1 {:.4f}, P@5 {:.4f}".format(name, peer.__name__, *np.max(scores, axis=0)),
                flush=True,
            )
        (own := folder / name).mkdir()
        search(own, *files, "--time", seconds)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        {"tall": tall, "tags": tags, "growth": growth, "peers": peers}[sys.argv[1]](
            Path(scratch), *sys.argv[2:]
        )
