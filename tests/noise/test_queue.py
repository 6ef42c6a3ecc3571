import numpy as np
import pytest

from distpml import load_dataset
from distpml.evaluation.learning_curve import measure_curve
from distpml.noise.queue import Queue, checks_wanted

DATA = load_dataset("demo:text")


def queue_of(data, beliefs, is_open, labelled=100):
    return Queue.of(data, beliefs, np.arange(len(data.y)) < labelled, is_open, seed=0)


def test_copies_of_a_row_are_not_asked_about_one_after_the_other():
    data = DATA.at(np.append(np.arange(300), np.full(10, 299)))
    beliefs = np.where(np.arange(310)[:, None] >= 299, 0.5, np.full(data.y.shape, 0.3))
    queue = queue_of(data, beliefs, np.ones(310, bool))
    picked = queue.lines(beliefs[queue.rows], np.ones(310, bool), queue.teachers(np.zeros(310, bool)), 20, 0)[
        1
    ]
    assert queue.rows[picked[0]] >= 299
    assert (queue.rows[picked] >= 299).sum() <= 3


def test_the_random_rows_do_not_depend_on_the_beliefs_or_on_earlier_picks():
    data = DATA.at(np.arange(300))
    lines = []
    for seed in range(2):
        beliefs = np.random.default_rng(seed).random(data.y.shape)
        is_open = np.ones(300, bool)
        for _ in range(2):
            queue = queue_of(data, beliefs, is_open)
            drawn, picked = queue.lines(beliefs[queue.rows], is_open[queue.rows], np.arange(5), 30, 5)
            is_open[queue.rows[picked]] = False
        lines.append(queue.rows[drawn].tolist())
    assert lines[0] == lines[1]


def test_more_labelled_rows_are_checked_only_where_errors_turn_up():
    assert (
        checks_wanted(np.zeros(5, bool))
        == 0
        < checks_wanted(np.zeros(0, bool))
        < checks_wanted(np.arange(5) < 2)
    )


def test_the_learning_curve_is_steep_on_few_rows_and_flat_where_nothing_can_be_learned():
    few, many = (DATA.at(np.arange(rows)) for rows in (60, 400))
    gains = [
        measure_curve(data.task, data, data.y).gain("micro_f1", len(data.y), len(data.y) + 200)
        for data in (few, many)
    ]
    assert gains[0] > 0.05 > gains[1]
    shuffled = np.random.default_rng(0).permutation(many.y)
    assert measure_curve(many.task, many, shuffled).gain("micro_f1", 400, 600) == pytest.approx(0, abs=0.01)
