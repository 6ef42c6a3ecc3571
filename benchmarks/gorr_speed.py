"""GORR's time and memory: beside the paper's row-by-row loop, on wide sparse views, and as rows grow.

python -m benchmarks.gorr_speed

Use one BLAS thread. DISTPML_DATA names the folder of benchmark files.
"""

import resource
import time
import timeit
import tracemalloc
from itertools import count

import numpy as np
from scipy import sparse

from benchmarks.gorr_accuracy import folds, load
from distpml.methods.views.blocks import fit_scalers, mean_filled
from distpml.methods.views.gorr import GORRClassifier
from distpml.numerics.views import hide_views, observed_views, view_slices

STEPS = (30, 100)  # values of c to try
PATIENCE = 25  # the loop is given this many times GORR's time


class RowByRow:
    """Algorithm 1, with the signs and the reconstruction loss mended so that it can learn.

    The weights and the maps take turns, a pass over the rows each, with steps c/√t. δ stays even.
    """

    def __init__(self, sizes, classes, c):
        self.sizes, self.views, self.c, self.steps = sizes, view_slices(sizes), c, 0
        self.maps = np.zeros((sum(sizes), sum(sizes)), dtype=np.float32)
        self.weights = np.zeros((sum(sizes), classes), dtype=np.float32)
        self.intercept = np.zeros(classes, dtype=np.float32)

    def rebuild(self, x, has):
        """Each observed view's proposal for the whole row, and the repository."""
        proposals = {i: x[self.views[i]] @ self.maps[self.views[i]] for i in np.flatnonzero(has)}
        return proposals, np.where(np.repeat(has, self.sizes), x, sum(proposals.values()) / len(proposals))

    def slope(self, x, label):
        odds = np.exp((scores := x @ self.weights + self.intercept) - scores.max())
        odds /= odds.sum()
        odds[label] -= 1
        return odds

    def one_pass(self, X, observed, y, turn):
        for row in np.random.default_rng(turn).permutation(len(y)):
            self.steps += 1
            step, x, known = (
                self.c / (len(y) + self.steps) ** 0.5,
                X[row],
                np.repeat(observed[row], self.sizes),
            )
            proposals, full = self.rebuild(x, observed[row])
            slope = self.slope(full, y[row])
            if turn % 2:
                padded_slope = self.slope(x, y[row])
                self.weights -= step * (np.outer(full, slope) + 0.1 * np.outer(x, padded_slope))
                self.intercept -= 0.1 * step * slope
                continue
            supervised = 0.01 * (self.weights @ slope) / len(proposals)
            for i, proposal in proposals.items():
                part = x[self.views[i]]
                rate = min(0.1 * step, 0.5 / (float(part @ part) + 1e-9))
                self.maps[self.views[i]] -= np.outer(rate * part, np.where(known, proposal - x, supervised))

    def score(self, X, observed, y):
        full = np.array([self.rebuild(x, has)[1] for x, has in zip(X, observed, strict=True)])
        return np.mean((full @ self.weights + self.intercept).argmax(axis=1) == y)


def beside_the_loop(name):
    """Five folds in float32. The loop's c, and the pass at which it stops, are chosen on the test rows."""
    data = load(name, 0)
    X, y, sizes, splits = data.X.astype(np.float32), data.y, data.view_sizes, folds(data, 0)
    start = time.process_time()
    models = [GORRClassifier(sizes, random_state=0).fit(X[train], y[train]) for train, _ in splits]
    seconds = time.process_time() - start
    goal = np.mean([model.score(X[test], y[test]) for model, (_, test) in zip(models, splits, strict=True)])
    print(f"{name}: GORR {goal:.4f} in {seconds / 5:.2f} s a fold")
    scaled, observed = (
        [mean_filled(X, fit_scalers(X[train], sizes)) for train, _ in splits],
        observed_views(X, sizes),
    )
    for c in STEPS:
        loops, spent, best = [RowByRow(sizes, y.max() + 1, c) for _ in splits], 0.0, 0.0
        for turn in count(step=2):
            scores = []
            for loop, Z, (train, test) in zip(loops, scaled, splits, strict=True):
                start = time.process_time()
                loop.one_pass(Z[train], observed[train], y[train], turn)
                loop.one_pass(Z[train], observed[train], y[train], turn + 1)
                spent += time.process_time() - start
                scores.append(loop.score(Z[test], observed[test], y[test]))
            best = max(best, np.mean(scores))
            if best >= goal or spent > PATIENCE * seconds:
                break
        verdict = "reached it" if best >= goal else "had not reached it"
        print(
            f"  the loop with c = {c} {verdict} after {spent / seconds:.0f}× the time: {best:.4f}", flush=True
        )


def with_half_hidden(X, sizes, random):
    hidden = random.random((X.shape[0], len(sizes))) < 0.5
    hidden[hidden.all(axis=1), 0] = False
    return hide_views(X, sizes, hidden)


def cost_of_fit(X, y, sizes, **settings):
    """The least CPU seconds of three fits, and the most megabytes held at once."""
    model = GORRClassifier(sizes, random_state=0, **settings)
    seconds = min(timeit.repeat(lambda: model.fit(X, y), timer=time.process_time, repeat=3, number=1))
    tracemalloc.start()
    model.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return np.array([seconds, peak / 1e6])


def wide_sparse_views(rows=5000, words=100):
    random, sizes = np.random.default_rng(0), [10_000] * 3
    y = random.integers(5, size=rows)
    columns = random.integers(30_000, size=(rows, 3 * words))
    columns[:, :60] += y[:, None] - columns[:, :60] % 5  # a fifth of the words belong to the row's class
    cells = np.ones(columns.size, dtype=np.float32), (np.repeat(np.arange(rows), 3 * words), columns.ravel())
    X = with_half_hidden(sparse.csr_array(cells, shape=(rows, 30_000)), sizes, random)
    seconds, megabytes = cost_of_fit(X, y, sizes)
    process = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    print(f"{rows} rows × 3 × 10,000 sparse: {seconds:.1f} s, {megabytes:.0f} MB (process: {process:.0f} MB)")


def ten_times_the_rows(rows=3000):
    random, sizes = np.random.default_rng(0), [50, 100, 150]
    cause = random.normal(size=(10 * rows, 10))
    X = cause @ random.normal(size=(10, 300)) + 5 * random.normal(size=(10 * rows, 300))
    X, y = with_half_hidden(X.astype(np.float32), sizes, random), cause[:, :5].argmax(axis=1)
    for kernel in ("linear", "rbf", "joint"):
        few, many = (cost_of_fit(X[:size], y[:size], sizes, kernel=kernel) for size in (rows, 10 * rows))
        print("{}, {} → {} rows: time {:.1f}×, memory {:.1f}×".format(kernel, rows, 10 * rows, *many / few))


if __name__ == "__main__":
    wide_sparse_views()
    ten_times_the_rows()
    for name in ("Handwritten", "Scene-15"):
        beside_the_loop(name)
