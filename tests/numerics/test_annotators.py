import numpy as np
import pytest
from sklearn.metrics import f1_score

from distpml.numerics.annotators import class_consensus, tag_consensus

ROWS, ANNOTATORS = 900, 12
SKILLS = np.linspace(0.3, 0.95, ANNOTATORS)


def three_each(random):
    annotators = random.random((ROWS, ANNOTATORS)).argsort(axis=1)[:, :3].ravel()
    return np.repeat(np.arange(ROWS), 3), annotators


@pytest.mark.parametrize("seed", range(3))
def test_tags_beat_the_majority_and_each_annotator_is_measured(seed):
    random = np.random.default_rng(seed)
    rows, annotators = three_each(random)
    truth = random.random((ROWS, 8)) < 0.5 / np.arange(1, 9)
    slips = random.permutation(np.linspace(0.01, 0.2, ANNOTATORS))
    votes = random.random((len(rows), 8)) < np.where(
        truth[rows], SKILLS[annotators, None], slips[annotators, None]
    )
    consensus = tag_consensus(rows, annotators, votes)
    majority = votes.reshape(ROWS, 3, 8).sum(axis=1) >= 2
    assert (
        f1_score(truth, consensus.decided, average="micro")
        > f1_score(truth, majority, average="micro") + 0.02
    )
    right = np.bincount(annotators, (votes & truth[rows]).sum(axis=1))
    assert np.abs(consensus.recall - SKILLS).mean() < 0.06
    assert np.abs(consensus.precision - right / np.bincount(annotators, votes.sum(axis=1))).mean() < 0.06


@pytest.mark.parametrize("seed", range(3))
def test_classes_beat_the_majority_and_each_annotator_is_measured(seed):
    random = np.random.default_rng(seed)
    rows, annotators = three_each(random)
    truth = random.integers(4, size=ROWS)
    wrong = random.random(len(rows)) > SKILLS[annotators]
    votes = (truth[rows] + wrong * random.integers(1, 4, len(rows))) % 4
    consensus = class_consensus(rows, annotators, votes, 4)
    majority = np.eye(4)[votes].reshape(ROWS, 3, 4).sum(axis=1).argmax(axis=1)
    assert (consensus.decided == truth).mean() > (majority == truth).mean() + 0.02
    assert np.abs(consensus.precision - SKILLS).mean() < 0.06


def test_a_lone_or_unanimous_vote_stands_and_nothing_is_made_up():
    rows, annotators = np.array([0, 0, 1, 1, 2]), np.array([0, 1, 0, 1, 2])
    classes = np.array([0, 0, 0, 0, 2])
    assert class_consensus(rows, annotators, classes, 3).decided.tolist() == [0, 0, 2]
    assert (
        tag_consensus(rows, annotators, np.eye(3)[classes]).decided.tolist() == np.eye(3)[[0, 0, 2]].tolist()
    )


def test_a_row_gets_no_tag_only_where_annotators_may_give_none():
    rows, annotators = np.repeat(np.arange(40), 3), np.tile(np.arange(3), 40)
    votes = np.eye(6)[rows % 6]
    votes[:3] = np.eye(6)[:3]
    assert tag_consensus(rows, annotators, votes).decided[0].sum() == 1
    votes[1:3] = 0
    assert tag_consensus(rows, annotators, votes).decided[0].sum() == 0
