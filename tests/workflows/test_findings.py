from dataclasses import replace

import numpy as np

from distpml.data.from_arrays import from_arrays
from distpml.data.row_facts import RowFacts
from distpml.workflows import findings


def test_doubtful_candidates_are_listed_by_their_row_in_the_users_file():
    dataset = from_arrays(np.eye(3), np.array([[1, 1], [0, 1], [1, 0]]))
    dataset = replace(dataset, facts=RowFacts(ids=np.array(["a", "c", "d"]), source_rows=np.array([0, 2, 3])))
    confidences = np.array([[0.9, 0.99], [0, 0.5], [1, 0]])
    assert findings.suspects(dataset, confidences).to_numpy().tolist() == [
        [2, "1", 0.5, "c"],
        [0, "0", 0.9, "a"],
        [0, "1", 0.99, "a"],
        [3, "0", 1.0, "d"],
    ]
    assert list(findings.to_verify(dataset, confidences).id) == ["c", "a"]
