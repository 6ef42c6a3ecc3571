"""The labelling loop. The review is simulated from the sets' own labels.

    python -m benchmarks.labelling hasty|queue|routing [--seeds 5] [SET…]
    python -m benchmarks.labelling page

It calls the functions that a search and the page call, with stacking in place of the trials. Each set has
400 labelled rows, a pool, and rows that are kept apart. DISTPML_DATA names the folder of benchmark files.

- hasty: the 400 rows' labels are spoiled, and 300 rows of the queue are answered.
- queue: they are right. 200 rows of the queue, beside random rows and plain uncertainty sampling.
- routing: 1,000 labelled rows, and the promises of --accuracy and --precision.
- page: the page's times on 10,000 and 100,000 rows.
"""

import argparse
import os
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import entr

from benchmarks.engine import run
from benchmarks.noise import spoiled
from distpml import load_dataset
from distpml.data.new_rows.frames import encode
from distpml.data.new_rows.novelty import Novelty
from distpml.data.pool import with_pool_rows
from distpml.evaluation.audit import audit_labels
from distpml.evaluation.fitting import fit_predictor
from distpml.evaluation.folds import make_folds, rows_key
from distpml.evaluation.learning_curve import measure_curve
from distpml.evaluation.refit import probe
from distpml.evaluation.reviewed import learn_chances, training_sets, with_chances
from distpml.labelling.desk import Desk
from distpml.labelling.learner import Learner
from distpml.labelling.rows import Rows
from distpml.metrics.prediction import Prediction
from distpml.numerics.sparse_rows import SparseRows
from distpml.run.folder import RunFolder
from distpml.search.assess import up_to_all_rows
from distpml.search.chances import first_model
from distpml.search.spaces import build_spaces, shipped_space

# The file, its column of answers, and the rows of the pool and those kept apart.
SETS = {
    "nlupp": ("nlupp_banking.csv", "intents", 1100, 571),
    "goemotions": ("goemotions_train.csv", "tags", 2000, 3000),
    "news": ("agnews_test.csv", "topic", 2000, 3000),
}
LABELLED = 400
BATCH = 10


class Case:
    def __init__(self, name, seed, folder, labelled=LABELLED, is_hasty=False):
        file, column, pool, apart = SETS[name]
        table = pd.read_csv(Path(os.environ["DISTPML_DATA"], "text", file), keep_default_na=False)
        table = table.sample(frac=1, random_state=seed, ignore_index=True)[: LABELLED + pool + apart]
        self.seed, self.folder, self.is_class = seed, folder, name == "news"
        self.random = np.random.default_rng(seed)
        self.cells = table[column].str.replace("; ", ";").replace("", "none")
        self.truth = self.cells.str.get_dummies(";").drop(columns="none", errors="ignore")
        self.test = table[LABELLED + pool :]
        given = self.cells[: LABELLED + pool].copy()
        if is_hasty and self.is_class:
            given[self.random.random(len(given)) < 0.2] = np.nan
            given = given.fillna(pd.Series(self.random.choice(self.truth.columns, len(given))))
        elif is_hasty:
            tags = spoiled(self.truth.to_numpy(), seed)[: len(given)]
            given[:] = [";".join(self.truth.columns[row > 0]) or "none" for row in tags]
        given[labelled:] = ""
        pd.DataFrame({"text": table["text"][: len(given)], "y": given}).to_csv(
            folder / "data.csv", index=False
        )

    def load(self, rows=(), drawn=()):
        roles = {"target": "y"} if self.is_class else {"labels": "y", "blank": "unknown"}
        if len(rows):
            cells = [
                ";".join(f"new:{tag}" for tag in cell.split(";")) if cell != "none" else cell
                for cell in self.cells[rows]
            ]
            sheet = pd.DataFrame(
                {"row": rows, "why": np.where(np.isin(rows, drawn), "random", ""), "correct": cells}
            )
            sheet.to_csv(self.folder / "checked.csv", index=False)
            roles["checked"] = self.folder / "checked.csv"
        return load_dataset(self.folder / "data.csv", **roles)

    def search(self, data, audits=False, learns=True):
        """The model's prediction of the rows kept apart, with their true labels, the fit, and its audit."""
        folds = make_folds(data, 5, 0.0, self.seed)
        sets = training_sets(folds)[: None if audits else 1] if learns else []
        learned = {rows_key(rows): learn_chances(first_model(data), folds, rows) for rows in sets}
        folds = with_chances(folds, {key: each for key, each in learned.items() if each is not None})
        space = shipped_space("stacking" if self.is_class else "label-stacking", True)
        recipe = build_spaces([space], data)[0].untuned()
        model = fit_predictor(recipe, folds, folds.everything)
        audit = None
        if audits:
            unseen = Prediction.join(
                [probe(recipe, folds, split, False).prediction for split in folds.splits]
            )
            audit = audit_labels(first_model(data), folds, self.metric(data).name, unseen, None)
        prediction = model.predict(encode(data.schema, self.test[["text"]], Novelty(data.schema)))
        return Searched(data, folds, model, audit, prediction, self.truth.loc[self.test.index])

    def metric(self, data):
        return data.task.metric("accuracy" if self.is_class else "micro_f1")

    def queued(self, first, count):
        """The rows that the page would show, and the random ones among them."""
        data = with_pool_rows(first.data)
        pool = first.audit.calibration.probabilities(first.model.predict(first.data.pool.X).scores)
        labels = SparseRows(data.task.indicators(data.y, len(data.outputs)))
        beliefs = SparseRows(np.vstack([first.audit.beliefs, pool]), dtype=np.float32)
        is_closed = np.zeros(len(data.y), bool)
        learner = Learner(
            Rows(data, None, self.seed, None, labels, labels, beliefs, ~data.facts.pooled, is_closed.copy())
        )
        truth = self.truth[list(data.outputs)].to_numpy()[data.places]
        answers, drawn = {}, []
        for turn in range(count):
            if not turn % BATCH:
                order = learner.order(answers, is_closed, len(data.outputs))
            is_random = learner.queue.is_random_turn(turn)
            row = next(row for row in (order.drawn if is_random else order.picked) if not is_closed[row])
            answers[row], is_closed[row] = frozenset(np.flatnonzero(truth[row]).tolist()), True
            drawn += [row] * is_random
        return data.places[list(answers)], data.places[drawn]

    def least_sure(self, first, count, rounds=4):
        """The peer: the rows of the highest entropy by the same learner, fitted anew for each round."""
        rows, found = [], first
        for turn in range(rounds):
            found = self.search(self.load(rows), learns=False) if turn else first
            pool = found.data.pool
            chances = first.audit.calibration.probabilities(
                found.model.predict(pool.X).scores[:, : len(first.data.outputs)]
            )
            doubt = (entr(chances) + (0 if self.is_class else entr(1 - chances))).sum(axis=1)
            rows += pool.facts.source_rows[np.argsort(-doubt)[: count // rounds]].tolist()
        return rows


class Searched:
    def __init__(self, data, folds, model, audit, prediction, truth):
        self.data, self.folds, self.model, self.audit, self.prediction = data, folds, model, audit, prediction
        names = [*data.outputs, *(name for name in truth if name not in data.outputs)]
        self.truth = truth[names].to_numpy()
        self.answers = data.task.indicators(prediction.decided, len(data.outputs))
        self._wide = np.pad(self.answers, ((0, 0), (0, len(names) - len(data.outputs))))
        self.is_right = (self._wide == self.truth).all(axis=1)

    @property
    def score(self):
        """Micro F1, which for classes is the accuracy."""
        return 2 * (self._wide * self.truth).sum() / (self._wide.sum() + self.truth.sum())

    def curve(self):
        audit = self.audit
        return measure_curve(
            self.data.task, self.data, audit.beliefs if audit.are_chances else audit.review.labels
        )

    def estimate(self, metric):
        found = up_to_all_rows(self.audit.quality.score, metric, self.folds, self.curve())
        return {
            "covered": found.low <= self.score <= found.high,
            "estimate - actual": found.value - self.score,
            "width": found.high - found.low,
        }


def hasty(name, seed, folder):
    case = Case(name, seed, folder, is_hasty=True)
    first = case.search(case.load(), audits=True)
    rows, drawn = case.queued(first, 300)
    second = case.search(case.load(rows, drawn), audits=True)
    result = {"before": first.score, "after": second.score, "checked": np.sum(rows < LABELLED)}
    return result | second.estimate(case.metric(first.data))


def queue(name, seed, folder):
    case = Case(name, seed, folder)
    first = case.search(case.load(), audits=True)
    by_chance = case.random.permutation(first.data.pool.facts.source_rows)
    picks = {f"{count} random": by_chance[:count] for count in (200, 300, 400)}
    picks["200 least sure"] = case.least_sure(first, 200)
    result = {"before": first.score}
    result |= {title: case.search(case.load(rows)).score for title, rows in picks.items()}
    second = case.search(case.load(*case.queued(first, 200)), audits=True)
    metric = case.metric(first.data)
    foretold = first.curve().gain(metric.name, LABELLED, LABELLED + 200)
    return result | {"200 queued": second.score, "gain foretold": foretold} | second.estimate(metric)


def routing(name, seed, folder):
    case = Case(name, seed, folder, labelled=1000)
    found = case.search(case.load(), audits=True)
    calibration = found.audit.calibration
    chances = calibration.probabilities(found.prediction.scores)
    confidence = calibration.confidence(chances, found.answers)
    passes = confidence >= calibration.routing.at_accuracy(0.9).threshold
    is_true = found.truth[:, : chances.shape[1]] > 0
    cut = calibration.at_precision(0.9)
    given = (chances >= (cut.threshold if cut else np.inf)) & ((found.answers > 0) | (not case.is_class))
    return {
        "holds": not passes.any() or found.is_right[passes].mean() >= 0.9,
        "accuracy": found.is_right[passes].mean(),
        "passed": passes.mean(),
        "with hindsight": most_at(confidence, found.is_right) / len(passes),
        "confidence - right": confidence.mean() - found.is_right.mean(),
        "precision": is_true[given].mean(),
        "recall": is_true[given].sum() / is_true.sum(),
        "recall with hindsight": 0.9 * most_at(chances.ravel(), is_true.ravel()) / is_true.sum(),
    }


def most_at(confidence, is_right, share=0.9):
    right = is_right[np.argsort(-confidence)].cumsum() / np.arange(1, len(is_right) + 1)
    return 1 + np.flatnonzero(right >= share).max(initial=-1)


def page(folder):
    """Comments of GoEmotions, repeated with other words to reach the size."""
    table = pd.read_csv(Path(os.environ["DISTPML_DATA"], "text", "goemotions_train.csv"))
    for rows in (10_000, 100_000):
        data = table.sample(rows, replace=True, random_state=0, ignore_index=True)
        data["text"] += " " + table["text"].sample(rows, replace=True, random_state=1).to_numpy()
        data["tags"] = data["tags"].where(data.index < 2000)
        data[["text", "tags"]].to_csv(folder / "data.csv", index=False)
        flags = f"--labels tags --blank unknown --method ridge --trials 1 --no-explain --out run{rows}"
        run(folder, ["distpml", "search", "data.csv", *flags.split()])
        started = time.perf_counter()
        desk = Desk(RunFolder(folder / f"run{rows}"))
        opening, turns, orders = time.perf_counter() - started, [], []
        card = desk.state("tab")["card"]
        for _ in range(100):
            started = time.perf_counter()
            desk.answer("tab", card["row"], card["suggested"])
            card = desk.state("tab")["card"]
            turns.append(time.perf_counter() - started)
            time.sleep(0.05)
        desk.close()
        for _ in range(3):
            started = time.perf_counter()
            desk.reorder()
            orders.append(time.perf_counter() - started)
        print(
            f"{rows:,} rows: opens in {opening:.0f} s; the next row after {np.median(turns) * 1000:.0f} ms, "
            f"at worst {max(turns) * 1000:.0f} ms; a new order in {max(orders):.2f} s"
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {part.__name__: part for part in (hasty, queue, routing, page)}
    parser = argparse.ArgumentParser()
    parser.add_argument("part", choices=parts)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("sets", nargs="*", default=list(SETS))
    args = parser.parse_intermixed_args()
    with tempfile.TemporaryDirectory() as scratch:
        if args.part == "page":
            page(Path(scratch))
        for name in args.sets * (args.part != "page"):
            found = [parts[args.part](name, seed, Path(scratch)) for seed in range(args.seeds)]
            table = pd.DataFrame(found).astype(float).T
            print(name, table.assign(mean=table.mean(axis=1)).round(3).to_string(), "", sep="\n", flush=True)
