import json

import pandas as pd
import pytest

from distpml import load_model
from tests.commands import summary
from tests.tutorials.following import follow


@pytest.mark.slow
def test_the_tutorial_on_text_does_what_it_says(tmp_path):
    printed, folder = follow("text.md", tmp_path), tmp_path / "tickets"
    assert [summary(folder / run)["trials"]["failed"] for run in ("first", "second")] == [0, 0]

    truth = pd.read_csv(folder / "truth.csv", index_col="ticket")["truth"].str.get_dummies("; ")
    for name, share in (("suspects.csv", 0), ("missing.csv", 1)):
        listed = pd.read_csv(folder / "second" / name).head(200)
        are_true = [truth.at[line.id, line.label] for line in listed.itertuples()]
        assert sum(are_true) / 200 == pytest.approx(share, abs=0.05)

    tagged = pd.read_csv(folder / "tagged.csv")
    right = pd.read_csv(folder / "new_with_truth.csv")["tags"].str.get_dummies("; ").add_prefix("label:")
    assert (tagged[right.columns] == right).mean(axis=None) > 0.95

    served = pd.DataFrame(json.loads(printed.splitlines()[-1])["predictions"])
    own = load_model(folder / "second").predict_table(["My parcel never came. Sent from the app."])
    pd.testing.assert_frame_equal(served, own, check_dtype=False)
