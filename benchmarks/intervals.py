"""How often the printed 95% intervals hold the true score, in simulation, and how wide they are.

    python -m benchmarks.intervals [--runs 500] [CASE…]

A case is a made-up world with two fixed models in it. The true score is that on 200,000 of its rows. Each
line has the coverage of a model's interval, and of its lead over the other, among the runs that print one.
The width is a ratio to that of a percentile bootstrap with 200 resamples, on 400 independent rows.
"""

import argparse
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri, softmax

from distpml.evaluation.sample import Sample
from distpml.evaluation.uncertainty import interval
from distpml.metrics.prediction import Prediction
from distpml.tasks.catalog import CLASSES, LABELS, NUMBERS, SURVIVAL
from distpml.tasks.survival import GRID


def classes(shares, signal):
    def world(random, ease):
        y = random.choice(len(shares), len(ease), p=shares)
        evidence = signal * ease[:, None] * np.eye(len(shares))[y] + random.normal(size=(len(y), len(shares)))
        seen = evidence, evidence + 0.5 * random.normal(size=evidence.shape)
        chances = [softmax(signal * each + np.log(shares), axis=1) for each in seen]
        return CLASSES, y, *(Prediction(each, each.argmax(axis=1)) for each in chances)

    return world


def labels(shares, signal):
    def world(random, ease):
        y = (random.random((len(ease), len(shares))) < shares).astype(np.int32)
        evidence = signal * (ease[:, None] * y - 0.5) + random.normal(size=y.shape)
        seen = evidence, evidence + 0.5 * random.normal(size=y.shape)
        odds = [signal * each + 1.7 * ndtri(shares) for each in seen]
        return LABELS, y, *(Prediction(each, (each > 0).astype(np.uint8)) for each in odds)

    return world


def numbers(freedom):
    def world(random, ease):
        known = random.normal(size=len(ease))
        y = known + 0.5 * random.standard_t(freedom, len(ease)) / ease
        guesses = known, known + 0.25 * random.normal(size=len(ease))
        return NUMBERS, y, *(Prediction(each[:, None], each) for each in guesses)

    return world


def times(signal, censoring):
    """Exponential times to the event and to censoring, both at a rate of about one in the mean."""
    task = SURVIVAL.with_outputs([0.5, *np.linspace(0.05, 0.9, GRID)])

    def world(random, ease):
        known = signal * random.normal(size=len(ease))
        event = random.exponential(size=len(ease)) / np.exp(known * ease)
        left = random.exponential(size=len(ease)) / censoring
        seen = known, known + 0.4 * random.normal(size=len(ease))
        risks = [1 - np.exp(-np.outer(np.exp(each), task.times)) for each in seen]
        y = np.column_stack([np.minimum(event, left), event <= left])
        return task, y, *(Prediction(each, task.decide(each, 0)) for each in risks)

    return world


@dataclass(frozen=True)
class Case:
    world: object
    rows: int
    groups: int = 0


PLAIN = {
    "two classes": classes([0.6, 0.4], 1.2),
    "five classes": classes([0.3, 0.25, 0.2, 0.15, 0.1], 1.8),
    "labels": labels(np.linspace(0.35, 0.1, 8), 1.8),
    "numbers": numbers(30),
}
NEAR_97 = {"accuracy": classes([0.63, 0.37], 2.62), "AP": labels(np.linspace(0.35, 0.1, 8), 3.0)}
CASES = {
    **{f"400 rows, {name}": Case(world, 400) for name, world in PLAIN.items()},
    **{f"400 rows, {name} near .97": Case(world, 400) for name, world in NEAR_97.items()},
    **{
        f"{groups} groups, {name}": Case(PLAIN[name], 240, groups)
        for groups in (1, 2, 4, 5, 8, 30)
        for name in ("two classes", "labels", "numbers")
    },
    **{
        f"a long tail, {rows} rows": Case(labels(0.4 / np.arange(1, 61) ** 1.1, 2.6), rows)
        for rows in (200, 1500)
    },
    **{f"times, {rows} rows": Case(times(0.8, 0.7), rows) for rows in (40, 150)},
    "times, mostly censored": Case(times(0.8, 2.5), 150),
    "times, 8 groups": Case(times(0.8, 0.7), 240, 8),
    **{
        f"5 positive rows, signal {signal}": Case(classes([0.95, 0.05], signal), 100)
        for signal in (0.5, 1.2, 2.2)
    },
    **{
        f"{name} near .97, {rows} rows": Case(world, rows)
        for name, world in NEAR_97.items()
        for rows in (15, 40, 114)
    },
    **{
        f"{name} errors, {rows} rows": Case(numbers(freedom), rows)
        for name, freedom in (("normal", 1000), ("long-tailed", 5))
        for rows in (15, 40, 114)
    },
}


def draw(case, random, rows, groups):
    """Groups differ in size, and in how easy they are."""
    group = (
        np.zeros(rows, int) if not groups else random.choice(groups, rows, p=random.dirichlet([8] * groups))
    )
    ease = np.exp(0.35 * random.normal(size=groups))[group] if groups else np.ones(rows)
    task, y, model, rival = case.world(random, ease)
    return Sample(task, y, np.arange(rows), group if groups else None), model, rival


def percentile_width(metric, sample, prediction, random):
    counts = random.multinomial(len(sample.y), np.full(len(sample.y), 1 / len(sample.y)), 200)
    return np.ptp(np.nanquantile(metric.compute(sample.y, prediction, counts), [0.025, 0.975]))


def simulate(case, runs, seed=0, population=200_000, only=None):
    """A line for each metric."""
    random = np.random.default_rng(seed)
    everyone, model, rival = draw(case, random, population, case.groups and population)
    metrics = [metric for metric in everyone.task.metrics if only is None or metric.name in only]
    truths = [(everyone.score(metric, model), everyone.score(metric, rival)) for metric in metrics]
    lines = []
    for _ in range(runs):
        sample, model, rival = draw(case, random, case.rows, case.groups)
        for metric, (true, rivals) in zip(metrics, truths, strict=True):
            own, lead = interval(metric, sample, model), interval(metric, sample, model, rival)
            line = {"metric": metric.name, "true": true, "printed": own.low is not None}
            if own.low is not None:
                line |= {"covered": own.low <= true <= own.high, "width": own.high - own.low}
                line["lead covered"] = lead.low <= true - rivals <= lead.high
                if case.rows == 400:
                    line["bootstrap"] = percentile_width(metric, sample, model, random)
            lines.append(line)
    table = pd.DataFrame(lines).set_index("metric").astype(float).groupby("metric", sort=False).mean()
    return table.assign(ratio=table["width"] / table.pop("bootstrap")) if "bootstrap" in table else table


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=[""], help="parts of their names (default: all)")
    parser.add_argument("--runs", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    for name, case in CASES.items():
        if any(word in name for word in args.cases):
            print(name, simulate(case, args.runs, args.seed).round(3).to_string(), "", sep="\n", flush=True)
