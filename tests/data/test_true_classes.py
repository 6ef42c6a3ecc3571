import numpy as np

from distpml.data.assemble.from_arrays import from_arrays
from distpml.data.load import load_dataset
from distpml.metrics.prediction import Prediction
from distpml.tasks.catalog import CANDIDATE_CLASSES
from tests.data.files import refused, same, warned, write

DATA = "size,maybe,kind,truth\n1.5,a;b,a,b\n2.5,,b,a\n3.5,b;c,c,c\n4.5,a,a,a\n"


def test_candidates_of_which_one_is_true(tmp_path):
    path, roles = write(tmp_path, "data.csv", DATA), {"ignore": "kind", "task": "classification"}
    dataset = load_dataset(path, labels="maybe", truth="truth", **roles)
    assert dataset.task is from_arrays(dataset.X, dataset.y, task="classification").task is CANDIDATE_CLASSES
    same(dataset.y, [[1, 1, 0], [0, 1, 1], [1, 0, 0]])
    assert warned(dataset, "1 unlabelled row")
    scores = np.eye(3)[[0, 0, 0]]
    answers = Prediction(scores, dataset.task.decide(scores, 0.5))
    assert [dataset.task.metric().compute(y, answers) for y in (dataset.y, dataset.truth)] == [2 / 3, 1 / 3]
    refused(path, labels="truth", truth="maybe", **roles, saying=["none or several in 3 rows"])


def test_true_classes_beside_a_target_or_single_labels(tmp_path):
    path = write(tmp_path, "data.csv", DATA)
    for answers in ({"target": "kind"}, {"labels": "kind", "task": "classification"}):
        dataset = load_dataset(path, truth="truth", ignore="maybe", **answers)
        assert (dataset.y.tolist(), dataset.truth.tolist()) == ([0, 1, 2, 0], [1, 0, 2, 0])
    refused(path, target="kind", truth="maybe", saying=["'a;b'", "never has"])
    refused(path, target="size", truth="truth", saying=["--truth"])
