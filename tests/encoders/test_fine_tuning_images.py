"""Fine-tuning a small vision transformer of random weights."""

import pickle
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from distpml import InputError, load_dataset, load_model
from distpml.data.checks.seen_rows import SeenRows
from distpml.encoders.tokens import image_numbers, image_of, read_pretrained, window_of
from distpml.evaluation.fitting import fit_predictor
from distpml.features.token_lines import TokenLines
from distpml.methods.catalog import METHODS
from distpml.model.recipe import Recipe
from distpml.search.job import open_job
from distpml.search.settings import Settings
from distpml.search.spaces import baseline_recipe, line_up
from tests.commands import in_this_process, run, summary

pytestmark = pytest.mark.slow
RECIPE = Recipe(METHODS["fine-tune"].estimators["classification"], {"rate": 30.0})
SCALE = {"image_mean": [0.5, 0.4, 0.3], "image_std": [0.2, 0.3, 0.4]}


def saved(folder, family, width=16):
    transformers = pytest.importorskip("transformers")
    import torch

    sizes = {"hidden_size": width, "num_hidden_layers": 4, "num_attention_heads": 2, "intermediate_size": 16}
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(family, patch_size=56, initializer_range=0.1, **sizes)
    transformers.AutoModelForImageClassification.from_config(config).save_pretrained(folder)
    transformers.ViTImageProcessor(**SCALE).save_pretrained(folder)
    return folder


def photos(folder, name, rows, seed=0):
    """Reddish and bluish noise."""
    random = np.random.default_rng(seed)
    kinds = np.resize(["red", "blue"], rows)
    for row, kind in enumerate(kinds):
        pixels = random.integers(0, 150, (8, 12, 3)) + ([90, 0, 0] if kind == "red" else [0, 0, 90])
        Image.fromarray(pixels.astype(np.uint8)).save(folder / f"{name}{row}.png")
    table = pd.DataFrame({"photo": [f"{name}{row}.png" for row in range(rows)], "kind": kinds})
    table.to_csv(folder / f"{name}.csv", index=False)
    return table


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("images")
    saved(folder / "encoder", "dinov2")
    photos(folder, "train", 80)
    return folder


@pytest.fixture(autouse=True)
def own_cache(home, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(home / "cache"))


@pytest.fixture
def job(home):
    dataset = load_dataset(home / "train.csv", target="kind", encoder=home / "encoder")
    with open_job(dataset, Settings(methods=["fine-tune"], folds=2, out=home / "job")) as opened:
        return opened


def scores(recipe, folds):
    split = folds.splits[0]
    stored = pickle.loads(pickle.dumps(fit_predictor(recipe, folds, split.train)))
    return stored.predict(folds.features(split.test))


def test_an_image_comes_back_from_its_numbers_and_a_broken_one_has_none(home):
    ramp = np.broadcast_to(np.linspace(0, 255, 448).astype(np.uint8)[:, None], (224, 448, 3))
    noise = np.random.default_rng(0).choice([0, 255], (224, 224, 3)).astype(np.uint8)  # the worst to compress
    for name, pixels in {"ramp": ramp, "noise": noise}.items():
        Image.fromarray(pixels).save(home / f"{name}.png")
    (home / "torn.png").write_bytes(b"\x89PNG")
    paths = [home / f"{name}.png" for name in ("ramp", "noise", "torn", "absent")]

    lines = image_numbers([*paths, None], (), window_of(home / "encoder"))

    assert_allclose(image_of(lines[0]), ramp[:, 112:336].astype(float), atol=3)
    assert np.asarray(image_of(lines[1])).shape == (224, 224, 3)
    assert not lines[2:].any()


@pytest.mark.parametrize("family", ["dinov2", "dinov2_with_registers", "vit"])
def test_before_training_and_once_stored_it_gives_the_vectors_of_the_library(home, family):
    import torch
    import transformers

    from distpml.encoders.tuned import pretrained_network, stored_network

    folder = saved(home / family, family)
    lines = image_numbers([home / "train0.png", home / "train1.png"], (), window_of(folder))
    pixels = transformers.ViTImageProcessor(**SCALE)(list(map(image_of, lines)), return_tensors="pt")
    with torch.no_grad():
        theirs = transformers.AutoModel.from_pretrained(folder)(**pixels).last_hidden_state[:, 0]

    network = pretrained_network(pretrained := read_pretrained(folder), np.zeros(16))
    network.head.weight.data.fill_diagonal_(1)

    assert_allclose(network.scores(lines, is_exact=True), theirs, atol=1e-4)
    assert_allclose(
        stored_network(pretrained.config, network.to_bytes()).scores(lines, True), theirs, atol=0.01
    )


def test_stored_weights_that_do_not_fill_the_network_are_refused(home):
    from safetensors.torch import load, save

    from distpml.encoders.tuned import pretrained_network, stored_network

    pretrained = read_pretrained(home / "encoder")
    weights = load(pretrained_network(pretrained, np.zeros(2)).to_bytes())
    del weights[next(name for name in weights if "cls_token" in name)]

    with pytest.raises(InputError, match=r"lack .*cls_token"):
        stored_network(pretrained.config, save(weights))


def test_it_learns_and_the_kept_states_change_nothing(job, monkeypatch):
    from distpml.encoders import tuned

    monkeypatch.setattr(tuned, "_has_bfloat16", lambda _: False)
    found = scores(RECIPE, job.folds)
    monkeypatch.setattr(tuned, "_KEPT_BYTES", 0)

    assert np.mean(found.decided == job.folds.y[job.folds.splits[0].test]) > 0.9
    assert_allclose(scores(RECIPE, job.folds).scores, found.scores, atol=2e-3)


def test_no_other_method_sees_the_tokens_or_counts_them_as_a_view(job):
    X = job.folds.X.copy()
    X[:, 16:] = job.folds.y[:, None]
    recipe = baseline_recipe(job.dataset)

    assert_array_equal(scores(recipe, replace(job.folds, X=X)).scores, scores(recipe, job.folds).scores)
    names = [document["name"] for document in line_up(job.dataset, (), (), None).documents]
    assert "fine-tune" in names
    assert not any(METHODS[name].needs_views for name in names)


def test_reading_many_images_at_once_leaves_the_warnings_on(home):
    before = list(warnings.filters)

    for _ in range(5):
        image_numbers(sorted(home.glob("train*.png")), (), window_of(home / "encoder"))

    assert warnings.filters == before


def test_a_row_is_known_again_by_its_photo_and_not_by_its_price(home):
    encoder = saved(home / "wide", "dinov2", width=128)  # an image is known by so many of its numbers

    def priced(table, name):
        table.assign(price=np.arange(len(table)) + 0.37).to_csv(home / name, index=False)
        return load_dataset(home / name, target="kind", keep="price", encoder=encoder)

    table = pd.read_csv(home / "train.csv")
    table.loc[40, "photo"] = table.loc[2, "photo"]
    train = priced(table, "priced.csv")
    new = priced(pd.concat([photos(home, "other", 20, seed=2), table[:1]]), "repriced.csv")
    seen = SeenRows.of(train.schema, train.X, train.y, train.facts)

    assert np.flatnonzero(train.facts.copies == train.facts.copies[2]).tolist() == [2, 40]
    assert len(set(train.facts.copies)) == 79
    assert np.flatnonzero(seen.among(train.schema, new.X, new.y, new.facts).same_features).tolist() == [20]


def test_a_model_of_photos_explains_its_answers(home, monkeypatch):
    monkeypatch.chdir(home)
    flags = "--target kind --encoder encoder --method mean-fill --trials 1 --folds 2 --out frozen"
    run(home, "search", "train.csv", *flags.split())

    model = load_model("frozen")
    assert set(model.explain(photos(home, "new", 10, seed=1)[["photo"]])) == {"photo"}
    for image in (Image.open("new0.png"), (home / "new0.png").read_bytes()):
        with pytest.raises(InputError, match="holds an image itself"):
            model.predict(pd.DataFrame({"photo": pd.Series({0: image}, dtype=object)}))


def test_a_row_gives_the_first_image_that_it_has():
    X = np.array([[0.5, 1, 2, 0.5, 3, 4], [np.nan, np.nan, np.nan, 0.5, 5, 0]])

    lines = TokenLines([1, 2, 1, 2], ["image", "tokens"] * 2, 2).transform(X)

    assert lines.tolist() == [[1, 2], [5, 0]]


def test_a_search_delivers_a_model_that_gives_the_same_answers_by_every_route(home, capsys, monkeypatch):
    import mlflow

    monkeypatch.chdir(home)
    new = photos(home, "new", 10, seed=1)[["photo"]]
    flags = "--target kind --encoder encoder --method fine-tune --trials 1 --folds 2 --out run"
    run(home, "search", "train.csv", *flags.split())
    in_this_process(capsys)("predict run new.csv --out answers.csv")

    assert [path.name for path in (home / "run").rglob("*.safetensors")] == ["tuned-0.safetensors"]
    assert not summary(home / "run")["model_needs_trust"]
    written = pd.read_csv("answers.csv").filter(like="score:")
    assert_allclose(load_model("run").predict_proba(new[7:8]), written[7:8], atol=1e-4)
    assert_allclose(
        mlflow.pyfunc.load_model("run/model").predict(new).filter(like="score:"), written, atol=1e-4
    )
