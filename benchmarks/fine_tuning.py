"""Fine-tuning the encoder, beside its frozen vectors and a plain training loop.

    python -m benchmarks.fine_tuning search SET ROWS SECONDS [frozen]
    python -m benchmarks.fine_tuning noise | speed | photos | rates ENCODER

SET is goemotions, netflix-genres, nlupp, relex, news or noisy-news.
`search` trains on so many rows, and scores the true labels of a set's published test file, or else of a
fifth of it. With `frozen`, it searches the other default methods alone. `noise` makes single fits to
sets with real false labels. The encoders must be in the hub's cache, unless DISTPML_ENCODER names the folder
of one for text. DISTPML_DATA names the folder of benchmark files.
"""

import os
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from huggingface_hub.constants import HF_HUB_CACHE
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier

from benchmarks import text as texts
from distpml import load_dataset
from distpml.encoders.finding import NAMED, RECOMMENDED, find_encoder
from distpml.encoders.tokens import read_pretrained, token_numbers
from distpml.methods.fine_tuning.estimators import FineTunedClassifier, FineTunedLabels
from distpml.search.spaces import line_up

ENCODER = find_encoder(os.environ.get(NAMED, RECOMMENDED["text"]))


def relex():
    [(train, test)] = texts.one_split(texts.read("text/relex.csv").drop(columns="id"))
    return [(train.drop(columns="truth"), test.assign(tags=test["truth"]).drop(columns="truth"))]


def news(topics):
    train, test = texts.read("text/agnews_noisy_train.csv"), texts.read("text/agnews_test.csv")
    return [(train.assign(topic=train[topics]).drop(columns="truth"), test)]


PROBLEMS = texts.PROBLEMS | {
    "relex": texts.Problem(relex, "tags", "labels", 180, ()),
    "news": texts.Problem(lambda: news("truth"), "topic", "labels", 600, ()),
    "noisy-news": texts.Problem(lambda: news("topic"), "topic", "labels", 600, ()),
}


def search(folder, name, rows, seconds, frozen=False):
    problem = replace(PROBLEMS[name], seconds=int(seconds))
    [(train, test)] = problem.splits()
    train = train[: int(rows)]
    names, _, truth = texts.answers(problem, train, test)
    flags = ["--encoder", ENCODER.name]
    if frozen:
        train.to_csv(folder / "rows.csv", index=False)
        usual = line_up(
            load_dataset(folder / "rows.csv", labels=problem.answer), (), (), int(seconds)
        ).documents
        flags += ["--method", ",".join(space["name"] for space in usual)]
    found = texts.scored(problem, truth, *texts.ours(problem, train, test, names, folder / "ours", flags))
    print({metric: round(value, 4) for metric, value in found.items()})


def tokens(cells):
    return token_numbers(ENCODER.folder, cells, 128).astype(np.int32)


def vectors_of(cells):
    from distpml.encoders.networks import embed_here

    return np.array(embed_here(ENCODER.folder, "text", list(cells)), float)


def noise(_):
    """How far a fit repeats the false answers of its own rows, beside logistic regression on frozen vectors.

    Each model gives as many labels as the new rows truly have, so that their cuts compare.
    """
    pretrained = read_pretrained(ENCODER.folder)
    relex = texts.read("text/relex.csv").fillna("")
    news = texts.read("text/agnews_noisy_train.csv")[:5000]
    for name, rows, text, answer in (("relex", relex, "sentence", "tags"), ("news", news, "text", "topic")):
        given = rows[answer].str.get_dummies(";")
        truth = rows["truth"].str.get_dummies(";").reindex(columns=given.columns, fill_value=0).to_numpy()
        given, own = given.to_numpy(), np.arange(len(rows)) < 2400
        lines, vectors = tokens(rows[text]), vectors_of(rows[text])
        plain = LogisticRegression(max_iter=1000)
        if name == "news":
            y = given.argmax(axis=1)[own]
            tuned = FineTunedClassifier().fit(lines[own], y, pretrained).predict_proba(lines)
            plain = GridSearchCV(plain, {"C": (1, 3, 10, 30)})
        else:
            y = given[own]
            tuned = FineTunedLabels().fit(lines[own], y, pretrained).decision_function(lines)
            scoring = metrics.make_scorer(
                metrics.label_ranking_average_precision_score, response_method="predict_proba"
            )
            plain = GridSearchCV(
                OneVsRestClassifier(plain), {"estimator__C": (1, 3, 10, 30)}, scoring=scoring
            )
        frozen = plain.fit(vectors[own], y).predict_proba(vectors)
        new = ~own & truth.any(axis=1)
        for model, scores in (("fine-tuned", tuned), ("frozen", frozen)):
            if name == "news":
                said = scores == scores.max(axis=1, keepdims=True)
                score = f"accuracy {truth[new][said[new]].mean():.3f}"
            else:
                said = scores > np.quantile(scores[~own], 1 - truth[~own].mean())
                score = f"AP {metrics.label_ranking_average_precision_score(truth[new], scores[new]):.3f}"
            repeated = [said[side][(given > truth)[side]].mean() for side in (own, ~own)]
            print(
                f"{name}, {model}: {score} on new rows; it repeats {repeated[0]:.0%} of the wrong labels "
                f"of its own rows, and {repeated[1]:.0%} of those of new rows",
                flush=True,
            )


def plain_epoch(cells, Y):
    """Shuffled batches of 32, with every weight trained by AdamW in single precision."""
    import torch
    from transformers import AutoModel, AutoTokenizer

    tokenizer, network = (kind.from_pretrained(ENCODER.folder) for kind in (AutoTokenizer, AutoModel))
    head = torch.nn.Linear(network.config.hidden_size, Y.shape[1])
    groups = [{"params": network.parameters()}, {"params": head.parameters(), "lr": 5e-3}]
    optimiser = torch.optim.AdamW(groups, lr=1e-4)
    network.train()
    started = time.perf_counter()
    for rows in np.random.default_rng(0).permutation(len(Y)).reshape(-1, 32):
        batch = tokenizer(
            [cells[row] for row in rows], padding=True, truncation=True, max_length=96, return_tensors="pt"
        )
        mask = batch["attention_mask"][..., None]
        pooled = (network(**batch).last_hidden_state * mask).sum(dim=1) / mask.sum(dim=1)
        torch.nn.functional.binary_cross_entropy_with_logits(head(pooled), torch.tensor(Y[rows])).backward()
        optimiser.step()
        optimiser.zero_grad()
    return time.perf_counter() - started


def speed(_, rows=1536):
    train = texts.goemotions()[0][0][: int(rows)]
    cells, Y = train["text"].tolist(), train["tags"].str.get_dummies(";").to_numpy(np.float32)
    theirs = plain_epoch(cells, Y)
    steps = len(Y) // 32
    trainer = FineTunedLabels().trainer(
        read_pretrained(ENCODER.folder), tokens(cells), Y, np.ones(len(Y)), steps
    )[1]
    started = time.perf_counter()
    trainer.train(steps)
    ours = time.perf_counter() - started
    print(f"An epoch takes {ours:.1f} s, beside {theirs:.1f} s: {theirs / ours:.1f} times as fast")


def rates(_, name, rows=2000):
    """Whether the usual learning rate suits a larger encoder, which is mostly given a quarter of it."""
    folder = find_encoder(name).folder
    train = texts.goemotions()[0][0][: int(rows) + 2000]
    X = token_numbers(folder, train["text"].tolist(), 128).astype(np.int32)
    Y = train["tags"].str.get_dummies(";").to_numpy()
    for rate in (0.25, 1):
        model = FineTunedLabels(rate=rate).fit(X[:-2000], Y[:-2000], read_pretrained(folder))
        score = metrics.label_ranking_average_precision_score(Y[-2000:], model.decision_function(X[-2000:]))
        print(f"{rate} times the usual rate: AP {score:.3f}", flush=True)


def photos(_):
    """Single fits beside logistic regression on frozen vectors, from one half to the other, four times."""
    encoder = find_encoder(RECOMMENDED["image"])
    clothing = Path(os.environ["DISTPML_DATA"], "images/clothing")
    parts = [load_dataset(clothing / part, encoder=encoder.name) for part in ("validation", "test")]
    vectors, lines = np.hsplit(np.vstack([part.X for part in parts]), parts[0].view_sizes[:1])
    lines, y = lines.astype(np.int32), np.concatenate([part.y for part in parts])
    published = np.split(np.arange(len(y)), [len(parts[0].y)])
    drawn = np.array_split(np.random.default_rng(2).permutation(len(y)), 2)
    for train, test in (published, published[::-1], drawn, drawn[::-1]):
        plain = GridSearchCV(LogisticRegression(max_iter=1000), {"C": (3, 30, 300)}, cv=3)
        frozen = plain.fit(vectors[train], y[train]).predict_proba(vectors[test])
        model = FineTunedClassifier().fit(lines[train], y[train], read_pretrained(encoder.folder))
        tuned = model.predict_proba(lines[test])
        scores = [np.mean(each.argmax(axis=1) == y[test]) for each in (frozen, tuned, frozen + tuned)]
        print("accuracy: frozen {:.3f}, fine-tuned {:.3f}, their mean {:.3f}".format(*scores), flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        (place := Path(os.environ.get("KEEP", scratch))).mkdir(exist_ok=True)
        os.environ["HF_HUB_CACHE"] = HF_HUB_CACHE
        os.environ["XDG_CACHE_HOME"] = str(place / "cache")  # so that encoding counts against the time
        globals()[sys.argv[1]](place, *sys.argv[2:])
