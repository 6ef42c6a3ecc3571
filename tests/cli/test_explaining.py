"""A cohort with gaps, from its files to the reasons for an answer."""

import pytest

from distpml.tracking.client import open_client
from tests.commands import run, summary, table
from tests.manual.files import write_study

pytestmark = pytest.mark.slow


def test_a_search_says_what_matters_and_can_keep_its_rows_to_itself(tmp_path):
    write_study(tmp_path)
    files = ["blood=blood.csv", "scan=scan.csv"]
    search = ["search", *files, "outcome.csv", "--id", "patient", "--target", "relapse", "--out", "run"]
    search += ["--method", "mean-fill,lasso", "--trials", 4]
    run(tmp_path, *search, "--no-examples")
    features, views = (table(tmp_path / "run" / name) for name in ("features.csv", "views.csv"))
    assert list(features[0])[:3] == ["feature", "view", "importance"]
    assert features[0]["feature"] in table(tmp_path / f"{features[0]['view']}.csv")[0]
    assert list(views[0])[:5] == ["view", "observed_share", "weight", "score_without", "loss_without"]
    assert all(
        float(v["refit_loss_low"]) < float(v["refit_loss"]) < float(v["refit_loss_high"]) for v in views
    )

    run(tmp_path, *search)  # which does not undo it
    logged = summary(tmp_path / "run")["mlflow"]
    sent = {file.path for file in open_client(logged["tracking_uri"]).list_artifacts(logged["run_id"])}
    assert "features.csv" in sent and "to_verify.csv" not in sent
    assert "<q>" not in (tmp_path / "run/report.html").read_text()

    for flags in ([], ["--top", 1], ["--precision", 0.6, "--probabilities"]):
        run(tmp_path, "predict", "run", *files, "--explain", *flags, "--out", "why.csv")
        assert sum(f"{features[0]['feature']} = " in row["why"] for row in table(tmp_path / "why.csv")) > 10
