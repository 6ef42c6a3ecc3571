import pandas as pd
import pytest

from tests.tutorials.following import follow


@pytest.mark.slow
def test_the_tutorial_on_a_cohort_does_what_it_says(tmp_path):
    follow("cohort.md", tmp_path)
    run = tmp_path / "study/run"
    patients = pd.read_csv(run / "splits.csv").merge(
        pd.read_csv(run.parent / "clinic.csv"), left_on="id", right_on="patient"
    )
    assert len(patients) == 300
    assert patients["part"].nunique() == len(patients.groupby(["part", "hospital"])) == 6

    views = pd.read_csv(run / "views.csv", index_col="view")
    assert set(views["refit_loss"].nlargest(2).index) == {"blood", "rna"}
    features = pd.read_csv(run / "features.csv")
    assert set(features["feature"][:3]) == {"gene_7", "crp", "gene_3"}
    assert not features["clear"].any()
    assert (run / "report.html").read_text().count("Save as SVG") >= 3
