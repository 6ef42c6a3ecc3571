import numpy as np
import pandas as pd
import pytest

from distpml.data.load import load_dataset
from distpml.data.review.records import record_tables
from distpml.evaluation.folds import make_folds
from tests.data.files import refused, same, warned, write

KINDS = np.array(["cat", "dog", "eel"])
ROLES = {"id": "id", "annotator": "who"}


@pytest.fixture(scope="module")
def crowd():
    """Features, and votes in which one annotator knows, one mostly does, and three guess."""
    random = np.random.default_rng(0)
    truth = random.integers(3, size=150)
    features = pd.DataFrame({"id": [f"r{n}" for n in range(150)], "size": random.normal(size=150).round(3)})
    votes = [
        features[["id"]].assign(
            who=who, kind=KINDS[np.where(random.random(150) < skill, truth, random.integers(3, size=150))]
        )
        for who, skill in {"ann": 1, "bob": 0.8, "cy": 0.5, "di": 0, "ed": 0}.items()
    ]
    return features, pd.concat(votes), truth


def saved(folder, **frames):
    for name, frame in frames.items():
        frame.to_csv(folder / f"{name}.csv", index=False)
    return [folder / f"{name}.csv" for name in frames]


@pytest.mark.parametrize("answers", [{"target": "kind"}, {"labels": "kind"}])
def test_votes_beside_the_features_or_among_them_give_the_same_data(tmp_path, crowd, answers):
    features, votes, truth = crowd
    apart = load_dataset(
        *saved(tmp_path, features=features.assign(kind="cat"), votes=votes), **answers, **ROLES
    )
    long = features.merge(votes).assign(seconds=np.arange(750) % 7)
    together = load_dataset(*saved(tmp_path, long=long), **answers, **ROLES)
    same(together.X, apart.X)
    same(together.y, apart.y)
    assert warned(together, "'seconds'")
    assert warned(apart, "the votes give the answers")
    assert (apart.task.targets(apart.y, 3) == np.eye(3)[truth]).all(axis=1).mean() > 0.88
    tables = record_tables(apart)
    assert tables["annotators.csv"]["annotator"].tolist()[2:] == ["cy", "bob", "ann"]
    assert (tables["consensus.csv"]["consensus"] == KINDS[truth]).mean() > 0.88


@pytest.mark.parametrize("answers", [{"target": "kind"}, {"labels": "kind"}])
def test_votes_on_held_out_rows_teach_nothing(tmp_path, crowd, answers):
    features, votes, _ = crowd
    held = np.arange(150) >= 40
    # There, the three who guess now agree on everything, and so seem to be the experts.
    plotted = votes.id.isin(features.id[held]) & votes.who.isin(["cy", "di", "ed"])
    swayed = votes.assign(kind=np.where(plotted, KINDS[votes.index % 3], votes.kind))
    shouting = features[::-1].assign(id=features.id.str.upper())
    seen = []
    for ballots in (votes, swayed):
        dataset = load_dataset(*saved(tmp_path, features=shouting, votes=ballots), **answers, **ROLES)
        folds = make_folds(dataset, 2, held[::-1], 0)
        order = folds.rows[folds.searched].argsort()
        taught = folds.labels(folds.searched)
        same(folds.answers[folds.searched], taught)
        seen.append((dataset.y[~held[::-1]], taught[order]))
    assert (seen[0][0] != seen[1][0]).any()
    same(seen[0][1], seen[1][1])


def test_a_line_per_tag_and_features_on_the_first_line_only(tmp_path):
    lines = "id,who,size,tag\na,x,1.5,red\na,x,,big\na,y,,big\na,y,,red\nb,x,,big\nb,y,2.5,big\n"
    dataset = load_dataset(write(tmp_path, "votes.csv", lines), labels="last", **ROLES)
    same(dataset.X, [[1.5], [2.5]])
    same(dataset.y, [[1, 1], [1, 0]])


@pytest.mark.parametrize(
    ("lines", "flags", "saying"),
    [
        ("a,x,1.5,u\na,y,1.5,v\n", {"id": None}, ["needs --id"]),
        ("a,x,1.5,u\na,,1.5,v\n", {}, ["line 3", "annotator is empty"]),
        ("a,x,1.5,u\nb,y,2.5,v\n", {}, ["two annotators"]),
        ("a,x,1.5,u\na,y,1.5,u\na,x,1.5,v\n", {}, ["line 4", "another class"]),
        ("a,x,1.5,0.5\na,y,1.5,0.7\n", {}, ["quantity"]),
        ("a,x,1.5,u\na,y,2.5,v\n", {"group": "size"}, ["line 3", "says otherwise"]),
        ("a,x,1.5,u\na,y,1.5,v\n", {"annotator": None}, ["repeated", "--annotator"]),
    ],
)
def test_wrong_votes_are_named(tmp_path, lines, flags, saying):
    path = write(tmp_path, "votes.csv", "id,who,size,kind\n" + lines)
    refused(path, target="kind", **ROLES | flags, saying=["votes.csv", *saying])
