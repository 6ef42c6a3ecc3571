"""With real models, which .ci/install-encoders downloads. Nothing here may ask the hub."""

import json
import os
import shutil
import subprocess
import sys
import time
from http.client import HTTPConnection

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageDraw

from distpml import InputError, load_dataset, load_model
from distpml.data.new_rows.files import read_new_rows
from distpml.data.new_rows.frames import encode
from distpml.data.schema import Schema
from distpml.encoders import finding
from distpml.encoders.embedding import encoding
from distpml.encoders.recipe import CURRENT, FIRST
from distpml.inference.load_model import load_schema
from distpml.numerics.views import observed_views
from distpml.reporting.progress import Progress
from distpml.run.fingerprint import data_fingerprints
from distpml.search.budget import Budget
from distpml.search.on_demand import reading_on_ray
from distpml.search.settings import Compute
from tests import commands
from tests.commands import run, summary, table

pytestmark = pytest.mark.slow
TEXTS, IMAGES = finding.RECOMMENDED.values()
NOTES = {
    "disc": ["a round thing with no corners", "it looks like a full moon", "shaped like a coin or a wheel"],
    "box": ["a thing with four corners", "it looks like a window pane", "shaped like a tile or a frame"],
}


@pytest.fixture(scope="module", autouse=True)
def own_cache(tmp_path_factory):
    pytest.importorskip("huggingface_hub")
    if not (finding._cached(TEXTS, None) and finding._cached(IMAGES, None)):
        pytest.skip("the models are not here; .ci/install-encoders downloads them")
    hub = str(finding.find_encoder(TEXTS).folder.parents[2])
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {
            "XDG_CACHE_HOME": str(tmp_path_factory.mktemp("cache")),
            "HF_HUB_CACHE": hub,
        }.items():
            patch.setenv(name, value)
            patch.setitem(commands.ENVIRONMENT, name, value)
        yield


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    """A folder for each class, and a table of the same images in which the first three rows are at fault."""
    folder, random, rows = tmp_path_factory.mktemp("shapes"), np.random.default_rng(0), []
    for number in range(40):
        kind, picture = list(NOTES)[number % 2], Image.new("RGB", (96, 96), "white")
        corner, colour = random.integers(5, 30, 2), tuple(random.integers(0, 200, 3).tolist())
        draw = ImageDraw.Draw(picture)
        (draw.ellipse if kind == "disc" else draw.rectangle)([*corner, *(corner + 55)], colour)
        (folder / "pictures" / kind).mkdir(parents=True, exist_ok=True)
        picture.save(folder / f"pictures/{kind}/{number}.png")
        rows.append((f"pictures/{kind}/{number}.png", random.choice(NOTES[kind]), kind))
    frame = pd.DataFrame(rows, columns=["photo", "note", "kind"])
    (folder / "torn.png").write_bytes(b"\x89PNG")
    frame.loc[:2, "photo"] = ["gone.png", "torn.png", "http://127.0.0.1:9/a.png"]
    frame.loc[5, "kind"] = "disc"
    frame.to_csv(folder / "shapes.csv", index=False)
    return folder


def embeddings(texts):
    from distpml.data.assemble.from_arrays import from_arrays

    data = from_arrays(pd.DataFrame({"text": texts}), np.arange(len(texts)) * 1.5, encoder=TEXTS)
    return data.X[:, : -data.view_sizes[-1]][:, -384:].toarray()  # the last view has the tokens


def test_embeddings_are_the_librarys_own_and_a_long_text_counts_to_its_end():
    from sentence_transformers import SentenceTransformer

    short, start = [*NOTES["disc"], "Où est ma carte bancaire ?"], "the weather is mild today. " * 50
    ours = embeddings([*short, start + "my card was stolen. " * 50, start + "the cat sleeps. " * 50])
    peer = SentenceTransformer(str(finding.find_encoder(TEXTS).folder), device="cpu")
    np.testing.assert_allclose(ours[:4], peer.encode(short), atol=2e-4)
    closeness = ours[4:] @ peer.encode(["my card was stolen", "the cat sleeps"]).T
    assert closeness[0, 0] > closeness[1, 0] + 0.1 and closeness[1, 1] > closeness[0, 1] + 0.1


def test_a_folder_of_classes_is_encoded_once_and_as_transformers_does(shapes):
    from transformers import pipeline

    data = load_dataset(shapes / "pictures", encoder=IMAGES)
    assert (data.outputs, data.ids[0], data.view_sizes) == (("box", "disc"), "box/1.png", (384, 4096))
    peer = pipeline("image-feature-extraction", str(finding.find_encoder(IMAGES).folder), pool=True)
    [theirs] = np.array(peer(str(shapes / "pictures/box/1.png")))
    assert data.X[0, :384] @ theirs / np.linalg.norm(theirs) > 0.995
    with encoding(run=None):
        assert data_fingerprints(load_dataset(shapes / "pictures", encoder=IMAGES)) == data_fingerprints(data)


def test_every_row_is_encoded_however_short_the_time_and_the_search_keeps_its_half(tmp_path, capsys):
    texts = [f"order {number} is late" for number in range(1100)]  # more than one batch
    pd.DataFrame({"text": texts, "late": np.arange(1100) % 2}).to_csv(tmp_path / "late.csv", index=False)
    budget = Budget(10, started=time.monotonic() - 100)
    with reading_on_ray(Compute(cpus=1), Progress(), budget):
        before = time.monotonic()
        data = load_dataset(tmp_path / "late.csv", target="late", text="text", encoder=TEXTS)
    assert observed_views(data.X, data.view_sizes)[:, -1].all()
    assert 5 - (time.monotonic() - before) < budget.left < 5
    assert capsys.readouterr().err.count("Every row is encoded") == 1


def test_dim_and_bright_images_of_16_bits_differ_and_each_is_read_alone_as_among_others(tmp_path):
    noise = np.random.default_rng(0).integers(0, 1000, (4, 32, 32))
    for name, gain in {"dim": 1, "bright": 4}.items():
        (tmp_path / name).mkdir()
        for number, pixels in enumerate(noise):
            Image.fromarray((gain * pixels).astype(np.uint16)).save(tmp_path / f"{name}/{number}.png")
    data = load_dataset(tmp_path, encoder=IMAGES)
    assert (np.sum(data.X[:4, :384] * data.X[4:, :384], axis=1) < 0.95).all()

    stored = json.loads(json.dumps(data.schema.to_dict()))
    names = ["bright/0.png", "dim/0.png"]
    rows = [pd.DataFrame({data.schema.columns[0].name: [str(tmp_path / name)]}) for name in names]
    alone = np.vstack([encode(Schema.from_dict(stored), row) for row in rows])
    np.testing.assert_allclose(alone, data.X[[0, 4]], atol=2e-4)

    for name in ("recipe", "levels", "window"):  # as an earlier release stored it
        del stored["columns"][0]["learned"][name]
    bright, dim = (encode(Schema.from_dict(stored), row) for row in rows)
    np.testing.assert_array_equal(bright, dim)


@pytest.mark.parametrize("lost", ["modules.json", "1_Pooling/config.json", "sentence_bert_config.json"])
@pytest.mark.parametrize("records", [["refs"], ["refs", "trees"]])
def test_a_part_of_a_model_in_the_cache_is_not_taken_for_the_whole(tmp_path, monkeypatch, lost, records):
    whole = finding.find_encoder(TEXTS)
    place = whole.folder.parents[1]
    for record in records:
        shutil.copytree(place / record, tmp_path / place.name / record)
    for file in finding.files_of(whole.folder):
        copy = tmp_path / file.relative_to(place.parent)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.symlink_to(file)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    part = finding.find_encoder(TEXTS)
    (part.folder / lost).unlink()

    with pytest.raises(InputError, match="download it elsewhere"):
        finding.find_encoder(TEXTS)
    with pytest.raises(InputError, match="only in part"):
        finding.find_again(TEXTS, whole.revision, CURRENT)
    assert finding.find_again(TEXTS, whole.revision, FIRST) == part


def test_a_model_with_code_of_its_own_or_without_a_use_is_refused(tmp_path):
    copy = shutil.copytree(finding.find_encoder(TEXTS).folder, tmp_path / "encoder")
    (copy / "modules.json").write_text(json.dumps([{"type": "mine.Module", "path": ""}]))
    for encoder, complaint in {
        copy: "code of its own",
        "./nowhere": "no such folder",
        IMAGES: "takes images",
    }.items():
        with pytest.raises(InputError, match=complaint):
            load_dataset("demo:text", encoder=encoder)


def test_a_search_of_photos_and_text_delivers_a_model_that_takes_both_by_every_route(
    shapes, tmp_path, monkeypatch
):
    search = ["search", shapes / "shapes.csv", "--target", "kind", "--encoder", TEXTS, "--encoder", IMAGES]
    search += ["--method", "mean-fill", "--trials", 1, "--out", "run"]
    said = run(tmp_path, *search).stderr
    assert all(
        part in said for part in ("not found: 'gone.png'", "broken: 'torn.png'", "never fetched", "Encoding")
    )
    assert "Encoding" not in run(tmp_path, *search).stderr
    assert summary(tmp_path / "run")["encoders"] == {
        name: finding.find_encoder(name).revision for name in (TEXTS, IMAGES)
    }
    assert table(tmp_path / "run/suspects.csv")[0]["row"] == "5"
    assert '<img alt="Row 5"' in (tmp_path / "run/report.html").read_text()

    assert "torn.png" in run(tmp_path, "predict", "run", shapes / "shapes.csv", "--out", "answers.csv").stderr
    written = pd.read_csv(tmp_path / "answers.csv")
    rows = pd.read_csv(shapes / "shapes.csv")[["photo", "note"]][4:8]
    assert written["prediction"][4:8].tolist() == ["disc", "box"] * 2
    shutil.copy(shapes / "shapes.csv", tmp_path)
    monkeypatch.chdir(shapes)
    with pytest.raises(InputError, match="no image can be read"):
        list(read_new_rows([tmp_path / "shapes.csv"], load_schema(tmp_path / "run")))
    np.testing.assert_allclose(
        load_model(tmp_path / "run").predict_proba(rows), written.filter(like="score")[4:8], atol=0.002
    )

    port = commands.free_port()
    serve = [
        sys.executable,
        "-m",
        "mlflow",
        "models",
        "serve",
        "-m",
        "run/model",
        "--env-manager",
        "local",
        "-p",
        str(port),
    ]
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])  # noqa: PTH120
    settings = commands.ENVIRONMENT | {
        "DISTPML_IMAGE_FOLDER": str(shapes),
        "PATH": path,
        "MLFLOW_DISABLE_TELEMETRY": "true",
    }
    with subprocess.Popen(serve, cwd=tmp_path, env=settings, start_new_session=True) as server:
        try:
            commands.wait_until(lambda: ask(port, rows), 120)
            assert [each["prediction"] for each in ask(port, rows)["predictions"]] == ["disc", "box"] * 2
            assert "outside the folder" in ask(port, rows.assign(photo="../other.png"))["message"]
        finally:
            os.killpg(server.pid, 9)
    with (
        monkeypatch.context() as patch,
        pytest.raises(InputError, match="To serve it, set DISTPML_IMAGE_FOLDER"),
    ):
        from distpml.tracking import flavor

        patch.setenv(flavor._SERVED, "model")
        flavor._load_pyfunc(str(tmp_path / "run/model/data/distpml"))
    monkeypatch.setitem(commands.ENVIRONMENT, "HF_HUB_CACHE", str(tmp_path / "empty"))
    assert "To download it once" in run(tmp_path, "predict", "run", shapes / "shapes.csv", status=2).stderr


def ask(port, rows):
    try:
        body = json.dumps({"dataframe_records": rows.to_dict("records")})
        (line := HTTPConnection("127.0.0.1", port)).request(
            "POST", "/invocations", body, {"Content-Type": "application/json"}
        )
        return json.load(line.getresponse())
    except ConnectionError:
        return None


def test_an_experiment_names_an_encoder_of_each_kind(shapes, tmp_path):
    from distpml.compare.experiment import parse_experiment
    from distpml.compare.problems import read_problems
    from distpml.tuning.yaml_file import read_yaml

    entry = {"files": "shapes.csv", "target": "kind", "text": "note", "encoder": [TEXTS, IMAGES]}
    (file := tmp_path / "experiment.yaml").write_text(json.dumps({"data": [entry], "methods": ["logistic"]}))
    [problem] = read_problems(parse_experiment(read_yaml(file), shapes))
    assert set(problem.dataset.schema.encoders) == {TEXTS, IMAGES}
