import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference

from distpml.errors import InputError
from distpml.evaluation.results import FoldScore, State, Trial
from distpml.metrics.prediction import Prediction
from distpml.tasks.catalog import CLASSES, LABELS, METRICS, NUMBERS

seeds = st.integers(0, 10**6)


@given(seeds, st.integers(2, 9), st.booleans())
def test_label_metrics_agree_with_scikit_learn(seed, width, with_ties):
    random = np.random.default_rng(seed)
    labels = (random.random((30, width)) < 0.3).astype(np.uint8)
    labels[0], labels[1], labels[2] = 0, 1, np.arange(width) == 0
    scores = random.integers(3, size=labels.shape) / 2 if with_ties else random.random(labels.shape)
    decided = (scores > 0.6).astype(np.uint8)
    some, mixed = labels.any(axis=1), labels.any(axis=1) & ~labels.all(axis=1)
    ours = LABELS.measure(labels, Prediction(scores, decided))
    top = np.take_along_axis(labels, np.argsort(-scores, axis=1, kind="stable"), axis=1)
    assert ours == pytest.approx(
        {
            "average_precision": reference.label_ranking_average_precision_score(labels[some], scores[some]),
            "average_precision_all_rows": reference.label_ranking_average_precision_score(labels, scores),
            "coverage": (reference.coverage_error(labels[some], scores[some]) - 1) / width,
            "ranking_loss": reference.label_ranking_loss(labels[mixed], scores[mixed]),
            "one_error": np.mean(
                [not row[np.argmax(s)] for row, s in zip(labels[some], scores[some], strict=True)]
            ),
            "hamming_loss": reference.hamming_loss(labels, decided),
            "macro_f1": reference.f1_score(labels, decided, average="macro", zero_division=0),
            "micro_f1": reference.f1_score(labels, decided, average="micro", zero_division=0),
            **{f"precision_at_{k}": top[some, :k].sum(axis=1).mean() / k for k in (1, 3, 5)},
        }
    )


@given(seeds, st.integers(2, 5))
def test_class_metrics_agree_with_scikit_learn(seed, n_classes):
    random = np.random.default_rng(seed)
    classes = np.append(np.arange(n_classes), random.integers(n_classes, size=30))
    chances = random.integers(1, 4, size=(len(classes), n_classes)).astype(float)
    chances /= chances.sum(axis=1, keepdims=True)
    decided = chances.argmax(axis=1)
    sought = slice(None) if n_classes > 2 else int(np.mean(classes == 0) >= 0.4)
    assert CLASSES.measure(classes, Prediction(chances, decided)) == pytest.approx(
        {
            "accuracy": reference.accuracy_score(classes, decided),
            "balanced_accuracy": reference.balanced_accuracy_score(classes, decided),
            "auc": reference.roc_auc_score(np.eye(n_classes)[classes], chances),
            "log_loss": reference.log_loss(classes, chances),
            "pr_auc": reference.average_precision_score(
                np.eye(n_classes)[classes][:, sought], chances[:, sought]
            ),
            "brier": reference.brier_score_loss(classes, chances),
        }
    )


@given(seeds)
def test_regression_metrics_agree_with_scikit_learn(seed):
    numbers, predicted = np.random.default_rng(seed).normal(size=(2, 20))
    assert NUMBERS.measure(numbers, Prediction(predicted[:, None], predicted)) == pytest.approx(
        {
            "rmse": reference.root_mean_squared_error(numbers, predicted),
            "mae": reference.mean_absolute_error(numbers, predicted),
            "r2": reference.r2_score(numbers, predicted),
        }
    )


@pytest.mark.parametrize(
    "metric", [*LABELS.metrics, *CLASSES.metrics, *NUMBERS.metrics], ids=lambda m: m.name
)
def test_the_right_answer_gains_more_than_a_wrong_one(metric):
    classes = np.arange(12) % 9
    forms = {LABELS: np.eye(9)[classes], CLASSES: classes, NUMBERS: classes * 1.0}
    right = Prediction(
        np.eye(9)[classes], next(form for task, form in forms.items() if metric in task.metrics)
    )
    assert metric.gain(right.decided, right) > metric.gain(right.decided, right[np.roll(np.arange(12), 1)])


@given(seeds, st.sampled_from([LABELS, CLASSES, NUMBERS]))
def test_a_weight_counts_as_so_many_copies_of_the_row(seed, task):
    random = np.random.default_rng(seed)
    scores, classes = random.dirichlet(np.ones(3), 40), np.arange(40) % 3
    y, prediction = {
        LABELS: (random.integers(2, size=(40, 3)), Prediction(scores, (scores > 0.3).astype(np.uint8))),
        CLASSES: (classes, Prediction(scores, scores.argmax(axis=1))),
        NUMBERS: (scores[:, 1], Prediction(scores[:, :1], scores[:, 0])),
    }[task]
    weights = random.integers(4, size=40)
    copies = np.repeat(np.arange(40), weights)
    weighted = task.measure(y, prediction, weights.astype(float))
    assert weighted == pytest.approx(task.measure(y[copies], prediction[copies]))


@pytest.mark.parametrize("name", ["auc", "pr_auc"])
def test_scores_of_different_fits_are_not_ranked_against_each_other(name):
    classes, chances = np.array([0, 1, 0, 1]), np.array([0.1, 0.2, 0.8, 0.9])
    scores = np.column_stack([1 - chances, chances])
    assert METRICS[name].compute(classes, Prediction(scores, classes)) < 0.9
    assert METRICS[name].compute(classes, Prediction(scores, classes, fits=np.array([0, 0, 1, 1]))) == 1


def test_an_undefined_metric_is_left_out():
    nothing = np.zeros((3, 2), dtype=np.uint8)
    assert "average_precision" not in LABELS.measure(nothing, Prediction(np.ones((3, 2)), nothing))


def test_a_metric_of_another_task_is_refused_with_a_suggestion():
    with pytest.raises(InputError, match="Did you mean 'micro_f1'"):
        LABELS.metric("micro-f1")
    with pytest.raises(InputError, match="not a metric for regression"):
        NUMBERS.metric("accuracy")


def test_only_a_complete_trial_is_ranked_however_well_the_others_began():
    errors = {State.PRUNED: [0.1], State.FAILED: [0.1], State.COMPLETE: [0.2, 0.9]}
    trials = [
        Trial(number, "a", {}, state, [FoldScore({"rmse": error}, 0, 1) for error in errors[state]], 1)
        for number, state in enumerate(errors)
    ]
    assert METRICS["rmse"].ranked(trials) == trials[2:]
