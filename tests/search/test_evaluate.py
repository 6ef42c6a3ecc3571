"""Models of earlier releases have no hashes. Their run folders tell which rows they saw."""

import shutil

import pandas as pd
import pytest

from distpml import InputError
from distpml.inference.evaluate import evaluate
from distpml.inference.load_model import load_ensemble
from distpml.run.folder import MANIFEST, RunFolder
from distpml.run.source import SOURCE, Source
from distpml.tables.request import Request, Roles
from tests.commands import ROOT


@pytest.fixture
def stored(tmp_path):
    return lambda name: shutil.copytree(ROOT / "tests" / "stored" / name, tmp_path / name)


def scores(folder, rows, **roles):
    rows.to_csv(folder / "rows.csv", index=False)
    model = load_ensemble(folder / "run", None, False)
    return evaluate(model, folder / "run", [folder / "rows.csv"], Request(Roles.from_keywords(**roles)), [])


def test_the_training_file_is_known_by_the_run_s_fingerprint(stored):
    folder = stored("format-1-numbers")
    with pytest.raises(InputError, match=r"no row is left.*estimated rmse 1\.812"):
        scores(folder, pd.read_csv(folder / "data.csv"))


def test_the_files_that_a_run_recalls_are_read_again_unless_they_have_changed(stored):
    folder = stored("format-1-numbers")
    trained, run = pd.read_csv(folder / "data.csv"), RunFolder(folder / "run")
    run.write(
        MANIFEST, run.read(MANIFEST) | {SOURCE: Source(["data.csv"], {}, folder=folder).record(run.path)}
    )
    pd.DataFrame({"row": trained.index, "id": "", "part": 1}).to_csv(run.path / "splits.csv", index=False)
    new = trained.select_dtypes("number")[:30] + 0.37
    mixed = pd.concat([trained.sample(20, random_state=0), new])
    found = scores(folder, mixed)
    assert (found.rows, found.seen_rows) == (30, 20)
    assert found.metrics["rmse"].value == pytest.approx(scores(folder, new).metrics["rmse"].value, rel=1e-12)

    mixed.to_csv(folder / "data.csv", index=False)
    found = scores(folder, mixed)
    assert found.seen_rows == 0
    assert any("cannot be told" in warning for warning in found.warnings)
