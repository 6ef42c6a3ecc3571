"""Fine-tuning a small network of random weights."""

import json
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from distpml import InputError, load_dataset, load_model
from distpml.encoders.tokens import read_pretrained
from distpml.evaluation.fitting import fit_predictor
from distpml.evaluation.stages import score_stage
from distpml.features.token_lines import TokenLines
from distpml.methods.catalog import METHODS
from distpml.methods.fine_tuning.estimators import FineTunedLabels
from distpml.model.recipe import Recipe
from distpml.search.job import open_job
from distpml.search.settings import Settings
from tests.commands import in_this_process, run, summary
from tests.encoders.test_like_the_library import saved

pytestmark = pytest.mark.slow
QUICK = {"rate": 15.0}
ANSWERS = {
    "labels": {"labels": "tags"},
    "classification": {"target": "kind"},
    "regression": {"target": "size"},
}


def texts(rows, seed=0):
    random = np.random.default_rng(seed)
    words = random.choice(list("abcdefgh"), (rows, 7))
    has = {letter: (words == letter).any(axis=1) for letter in "ab"}
    return pd.DataFrame(
        {
            "text": [" ".join(line) + " ?" for line in words],
            "tags": np.where(has["a"], "x;", "") + np.where(has["b"], "y", "z"),
            "kind": np.where(has["a"], "with", "without"),
            "size": (words == "a").sum(axis=1) + random.normal(0, 0.1, rows),
        }
    )


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tuning")
    saved(folder)
    texts(400).to_csv(folder / "train.csv", index=False)
    return folder


@pytest.fixture(autouse=True)
def own_cache(home, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(home / "cache"))


def folds_of(home, task):
    others = sorted({"tags", "kind", "size"} - set(ANSWERS[task].values()))
    dataset = load_dataset(
        home / "train.csv", **ANSWERS[task], ignore=others, keep="text", encoder=home / "encoder"
    )
    with open_job(dataset, Settings(methods=["fine-tune"], folds=2, out=home / task)) as job:
        return job.folds


def recipe_of(task, **params):
    return Recipe(METHODS["fine-tune"].estimators[task], QUICK | params)


def scores(recipe, folds):
    split = folds.splits[0]
    stored = pickle.loads(pickle.dumps(fit_predictor(recipe, folds, split.train)))
    return stored.predict(folds.features(split.test))


@pytest.mark.parametrize(
    ("task", "metric", "least"),
    [("labels", "micro_f1", 0.9), ("classification", "accuracy", 0.9), ("regression", "r2", 0.6)],
)
def test_it_learns_each_task(home, task, metric, least):
    folds = folds_of(home, task)

    found = scores(recipe_of(task, length=2), folds)

    assert folds.task.metric(metric).compute(folds.y[folds.splits[0].test], found) > least


def test_classes_that_it_could_only_learn_by_heart_get_unsure_answers(home):
    folds = folds_of(home, "classification")
    noise = replace(folds, y=np.random.default_rng(0).permutation(folds.y))
    recipe = recipe_of("classification", length=2)

    sure, unsure = (scores(recipe, each).scores.max(axis=1).mean() for each in (folds, noise))

    assert unsure < 1 / len(folds.outputs) + 0.15 < sure


def test_a_fit_in_stages_is_the_fit_in_one_go(home):
    folds = folds_of(home, "labels")
    checkpoint = None
    for until in (0.3, 0.6):
        stage = replace(recipe_of("labels", until=until), checkpoint=checkpoint)
        checkpoint = pickle.loads(pickle.dumps(score_stage(stage, folds, 1, "average_precision")[1]))

    resumed = scores(replace(recipe_of("labels"), checkpoint=checkpoint), folds)

    assert 0 < checkpoint["step"] < 60
    assert_array_equal(resumed.scores, scores(recipe_of("labels"), folds).scores)


def test_a_step_counts_by_its_tokens_when_the_time_is_foreseen(home):
    lines = np.zeros((64, 12), np.int32)
    lines[:32, :3] = lines[32:, :9] = 5
    pretrained = folds_of(home, "labels").pretrained
    trainer = FineTunedLabels().trainer(pretrained, lines, np.ones((64, 1)), np.ones(64), 2)[1]

    trainer.train(1)

    assert trainer.share_done in (0.25, 0.75)


def test_the_rows_that_test_it_and_rows_without_weight_teach_it_nothing(home):
    folds = folds_of(home, "classification")
    weights = np.arange(len(folds.y)) % 3.0
    folds = replace(folds, facts=replace(folds.facts, weights=weights))
    y = np.where(weights == 0, 1 - folds.y, folds.y)
    y[folds.splits[0].test] = 0
    recipe = recipe_of("classification", length=0.2)

    assert_array_equal(scores(recipe, folds).scores, scores(recipe, replace(folds, y=y)).scores)


def test_unknown_tags_are_not_learned_as_absent(home):
    folds = folds_of(home, "labels")
    unknown = (np.arange(len(folds.y)) % 3 > 0)[:, None] & [True, False, False]
    gappy = replace(folds, y=folds.y * ~unknown, facts=replace(folds.facts, unknown=unknown))

    found = scores(recipe_of("labels", length=2), gappy)

    # Taken as absent, they give 0.4.
    assert np.mean(found.decided[:, 0] == folds.y[folds.splits[0].test, 0]) > 0.7


def test_a_lack_of_memory_halves_the_batch_and_changes_nothing(home, monkeypatch):
    import torch

    from distpml.encoders import tuned

    folds = folds_of(home, "classification")
    recipe = recipe_of("classification", length=0.1)
    monkeypatch.setattr(tuned, "_has_bfloat16", lambda _: False)
    whole = scores(recipe, folds)
    forward = tuned.Network.forward

    def with_little_memory(network, tokens):
        if torch.is_grad_enabled() and len(tokens) > 8:
            raise torch.OutOfMemoryError
        return forward(network, tokens)

    monkeypatch.setattr(tuned.Network, "forward", with_little_memory)

    assert_allclose(scores(recipe, folds).scores, whole.scores, atol=5e-3)


def test_before_training_it_pools_as_the_library_does(home):
    from distpml.encoders.tokens import token_numbers
    from distpml.encoders.tuned import pretrained_network
    from tests.encoders.test_like_the_library import TEXTS, theirs

    network = pretrained_network(read_pretrained(home / "encoder"), np.zeros(16))
    network.head.weight.data.fill_diagonal_(1)
    found = network.scores(token_numbers(home / "encoder", TEXTS, 38), is_exact=True)

    assert_allclose(
        found / np.linalg.norm(found, axis=1, keepdims=True), theirs(home / "encoder", TEXTS), atol=1e-5
    )


def test_several_texts_share_the_window():
    X = np.array([[1, 2, 3, 4, 9, 5, 6, 0, 0], [1, 0, 0, 0, 9, np.nan, np.nan, np.nan, np.nan]])

    lines = TokenLines([4, 1, 4], ["tokens", "plain", "tokens"], 4).transform(X)

    assert lines.tolist() == [[1, 2, 5, 6], [1, 0, 0, 0]]


def test_it_needs_an_encoder(home):
    dataset = load_dataset(home / "train.csv", labels="tags", ignore="kind,size")
    with (
        pytest.raises(InputError, match="needs --encoder with a model of text"),
        open_job(dataset, Settings(methods=["fine-tune"])),
    ):
        pass


def test_a_search_delivers_safetensors_and_every_route_gives_the_same_answers(home, capsys, monkeypatch):
    import mlflow

    monkeypatch.chdir(home)
    new = texts(30, seed=1)[["text"]]
    new.to_csv("new.csv", index=False)
    flags = "--labels tags --ignore kind,size --encoder encoder --method fine-tune --trials 2 --folds 2"
    run(home, "search", "train.csv", *flags.split(), "--no-ensemble", "--out", "run")
    in_this_process(capsys)("predict run new.csv --out answers.csv")

    assert [len(json.loads(rungs)) for rungs in pd.read_csv("run/trials.csv")["rung_scores"]] == [2, 2]
    assert [path.name for path in (home / "run").rglob("*.safetensors")] == ["tuned-0.safetensors"]
    assert not summary(home / "run")["model_needs_trust"]
    written = pd.read_csv("answers.csv").filter(like="score:")
    model = load_model("run")
    with pytest.raises(InputError, match="cannot name the words"):
        model.explain(new)
    assert_allclose(model.decision_function(new), written, atol=1e-4)
    assert_allclose(model.decision_function(new[7:8]), written[7:8], atol=1e-4)
    assert_allclose(
        mlflow.pyfunc.load_model("run/model").predict(new).filter(like="score:"), written, atol=1e-4
    )
