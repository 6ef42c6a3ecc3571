"""The annotators' consensus on relex, beside majority vote and crowd-kit's Dawid-Skene.

    python -m benchmarks.votes

Micro F1 against ``truth``: of the agreed tags, and of a ridge model trained on them, on a fifth of the rows
kept back, over five seeds. Dawid-Skene runs per tag, with the rounds and threshold that suit it best by the
truth. DISTPML_DATA names the folder of benchmark files. Needs crowd-kit.
"""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from crowdkit.aggregation import DawidSkene
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import f1_score
from sklearn.model_selection import train_test_split

from distpml import load_dataset
from distpml.methods.labels.ridge import CandidateRidge

ROWS, VOTES = (Path(os.environ["DISTPML_DATA"], "text", name) for name in ("relex.csv", "relex_votes.csv"))


def micro_f1(truth, tags):
    return f1_score(truth, tags, average="micro")


def dawid_skene(votes, ticks, data):
    def chances(tag, rounds):
        lines = pd.DataFrame({"task": votes["id"], "worker": votes["annotator"], "label": ticks[tag]})
        return DawidSkene(n_iter=rounds).fit_predict_proba(lines)[1].loc[data.ids]

    fits = [np.column_stack([chances(tag, rounds) for tag in data.outputs]) for rounds in (1, 3, 10, 100)]
    choices = (fit > threshold for fit in fits for threshold in np.arange(0.1, 1, 0.1))
    return max(choices, key=lambda tags: micro_f1(data.truth, tags))


def trained_on(tags, sentences, truth, seed):
    train, test = train_test_split(np.arange(len(tags)), test_size=0.2, random_state=seed)
    words = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True).fit(sentences[train])
    model = CandidateRidge(random_state=seed).fit(words.transform(sentences[train]), tags[train].astype(int))
    return micro_f1(truth[test], model.predict(words.transform(sentences[test])))


if __name__ == "__main__":
    data = load_dataset(ROWS, VOTES, id="id", annotator="annotator", labels="tags", truth="truth")
    votes = pd.read_csv(VOTES, keep_default_na=False)
    ticks = votes["tags"].str.get_dummies(";")[list(data.outputs)]
    shares = ticks.groupby(votes["id"]).mean().loc[data.ids].to_numpy()
    sentences = pd.read_csv(ROWS, index_col="id")["sentence"].loc[data.ids].to_numpy()
    entrants = {
        "any vote": shares > 0,
        "majority": shares > 0.5,
        "Dawid-Skene": dawid_skene(votes, ticks, data),
        "--annotator": data.y,
    }
    for name, tags in entrants.items():
        models = [trained_on(tags, sentences, data.truth, seed) for seed in range(5)]
        own = micro_f1(data.truth, tags)
        print(f"{name}: tags {own:.3f}, model {np.mean(models):.3f} ± {np.std(models):.3f}")
