"""Pretrained encoders, beside logistic regression on the same embeddings, and sentence-transformers.

    python -m benchmarks.encoders text SET [SECONDS] | photos | both | speed | memory

The sets and their splits are those of benchmarks/text.py. The models must be in the hub's cache.
DISTPML_DATA names the folder of benchmark files. Each command starts with no cached embeddings.
TEXT_ENCODER names another model for text, and KEEP a folder for the runs.
"""

import json
import os
import resource
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, train_test_split

from benchmarks import text as texts
from benchmarks.text_peers import _per_label, tfidf_logistic
from distpml import load_dataset
from distpml.encoders.embedding import embed, encoding, key_of
from distpml.encoders.finding import RECOMMENDED, find_encoder
from distpml.encoders.recipe import Recipe

TEXTS, IMAGES = os.environ.get("TEXT_ENCODER", RECOMMENDED["text"]), RECOMMENDED["image"]
CLOTHING = Path(os.environ["DISTPML_DATA"], "images/clothing")
STRENGTHS = (0.3, 1, 3, 10, 30, 100, 300)


def vectors(cells):
    """The very embeddings that the search had."""
    keys = [key_of(cell.strip().encode()) for cell in cells]
    with encoding(caches=True):
        found = embed(find_encoder(TEXTS), Recipe(), dict(zip(keys, cells, strict=True)), "")
    return np.array([found[key] for key in keys], np.float32)


def logistic_on(X, Y, X_test):
    """One model for each label, with the C that does best on a fifth of the rows."""
    X_fit, X_held, Y_fit, Y_held = train_test_split(X, Y, test_size=0.2, random_state=0)
    best = (0, None)
    for C in STRENGTHS:
        model = LogisticRegression(C=C, max_iter=200)
        score = metrics.label_ranking_average_precision_score(Y_held, _per_label(model, X_fit, Y_fit, X_held))
        if score < best[0]:
            break
        best = score, model
    return _per_label(best[1], X, Y, X_test)


def text(folder, name, seconds=None):
    problem = texts.PROBLEMS[name]
    problem = replace(problem, seconds=int(seconds or problem.seconds))
    [(train, test)] = problem.splits()
    names, Y, Y_test = texts.answers(problem, train, test)

    def show(model, *answer):
        figures = texts.scored(problem, Y_test, *answer)
        print(name, model, {metric: round(value, 4) for metric, value in figures.items()}, flush=True)

    show("distpml", *texts.ours(problem, train, test, names, folder / "ours", ["--encoder", TEXTS]))
    schema = json.loads((folder / "ours/run/model/data/distpml/schema.json").read_text())
    columns = [column["name"] for column in schema["columns"] if column["kind"] == "encoded text"]
    X, X_test = (np.hstack([vectors(part[name].fillna("")) for name in columns]) for part in (train, test))
    show(f"logistic on the embeddings of {columns}", logistic_on(X, Y, X_test), None)
    train, test = (part.drop(columns=problem.answer) for part in (train, test))
    show("TF-IDF", tfidf_logistic(train, Y, test), None)


def searched(folder, run, *words):
    texts.run_command(folder, "search", *words, "--out", run)
    return json.loads((folder / run / "summary.json").read_text())


def photos(folder):
    """Trained on the published validation photos, and scored on the test photos."""
    flags = ["--encoder", IMAGES]
    summary = searched(folder, "run", CLOTHING / "validation", "--test", CLOTHING / "test", *flags)
    print("distpml", summary["estimate"]["value"], summary["best"]["method"], len(summary["ensemble"]))
    data = load_dataset(CLOTHING / "validation", test=CLOTHING / "test", encoder=IMAGES)
    peer = GridSearchCV(LogisticRegression(max_iter=1000), {"C": (*STRENGTHS, 1000)}).fit(data.X, data.y)
    print("logistic", peer.score(data.test.X, data.test.y), peer.best_params_)

    files, random = sorted(CLOTHING.glob("*/*/*.jpg")), np.random.default_rng(0)
    kinds, codes = np.unique([file.parent.name for file in files], return_inverse=True)
    wrong = random.permutation(len(files)) < len(files) / 5
    given = (codes + wrong * random.integers(1, len(kinds), len(files))) % len(kinds)
    pd.DataFrame({"photo": files, "kind": kinds[given]}).to_csv(folder / "noisy.csv", index=False)
    searched(folder, "noisy", "noisy.csv", "--target", "kind", "--trials", 20, *flags)
    suspects = pd.read_csv(folder / "noisy/suspects.csv")
    print("suspects' AUC", metrics.roc_auc_score(wrong[suspects["row"]], -suspects["confidence"]))


def both(folder):
    """The photos have no text, so each gets a made-up caption, which names its class seven times in ten."""
    files, random = sorted(CLOTHING.glob("*/*/*.jpg")), np.random.default_rng(0)
    kinds = np.array([file.parent.name for file in files])
    named = np.where(random.random(len(files)) < 0.7, kinds, random.permutation(kinds))
    starts = random.choice(["selling my old", "a barely worn", "here is a nice"], len(files))
    ends = random.choice(["in good shape", "from last year", "at a fair price"], len(files))
    frame = pd.DataFrame({"photo": files, "caption": starts + " " + named + " " + ends, "kind": kinds})
    frame = frame.assign(part=[file.parts[-3] for file in files])
    for column in ("photo", "caption"):
        frame[column] = frame[column].where(random.random(len(files)) < 0.5)
    frame.to_csv(folder / "both.csv", index=False)
    uses = {
        "both": ["--encoder", TEXTS, "--encoder", IMAGES],
        "photos": ["--encoder", IMAGES, "--ignore", "caption"],
        "captions": ["--encoder", TEXTS, "--ignore", "photo"],
    }
    for name, flags in uses.items():
        common = ["both.csv", "--target", "kind", "--test-where", "part=test", "--trials", 10]
        print(name, searched(folder, name, *common, *flags)["estimate"]["value"])


def on_ray(cells):
    from distpml.reporting.progress import Progress
    from distpml.search.on_demand import reading_on_ray
    from distpml.search.settings import Compute

    with reading_on_ray(Compute(), Progress(quiet=True)):
        return vectors(cells)


def speed(folder, count=20_000):
    """Both include their imports and loading the model, and ours also starting Ray and filling the cache."""
    cells = texts.goemotions()[0][0]["text"].drop_duplicates()[: int(count)].tolist()
    started = time.monotonic()
    ours = on_ray(cells)
    between = time.monotonic()
    from sentence_transformers import SentenceTransformer

    theirs = SentenceTransformer(str(find_encoder(TEXTS).folder)).encode(cells, normalize_embeddings=True)
    own, peers = between - started, time.monotonic() - between
    print(f"{own:.1f} s beside {peers:.1f} s: {peers / own:.2f} times as fast")
    print("least cosine", np.sum(ours * theirs, axis=1).min())


def memory(folder):
    """Of reading 100,000 different texts into a Dataset, with all of Ray's processes."""
    train = texts.goemotions()[0][0]
    rows = pd.concat([train.assign(text=train["text"] + f" ({copy})") for copy in range(3)])[:100_000]
    rows.to_csv(folder / "many.csv", index=False)
    script = folder / "load.py"
    script.write_text(
        "from distpml import load_dataset\n"
        "from distpml.reporting.progress import Progress\n"
        "from distpml.search.on_demand import reading_on_ray\n"
        "from distpml.search.settings import Compute\n"
        "with reading_on_ray(Compute(), Progress()):\n"
        f"    load_dataset('many.csv', labels='tags', encoder={TEXTS!r})\n"
    )
    seconds, peak = texts.run_python(folder, "load", script)
    largest = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6
    print(f"{seconds:.0f} s, {peak:.2f} GB in all by samples, and {largest:.2f} GB in the largest process")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        place = Path(os.environ.get("KEEP", scratch))
        os.environ["HF_HUB_CACHE"] = str(find_encoder(TEXTS).folder.parents[2])
        os.environ["XDG_CACHE_HOME"] = str(place / "cache")
        place.mkdir(exist_ok=True)
        globals()[sys.argv[1]](place, *sys.argv[2:])
