"""A sample of a large table, and tables in buckets."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import kstest

from distpml import load_dataset
from distpml.errors import InputError

ROWS = 9000
TABLE = pd.DataFrame(
    {"id": [f"r{row}" for row in range(ROWS)], "x": np.random.default_rng(0).normal(size=ROWS)}
)
TABLE = TABLE.assign(y=np.where(np.arange(ROWS) < 6000, "no", "yes"))


def parts(folder, ending, sizes=(1000, 5000, 3000)):
    for number, rows in enumerate(np.split(np.arange(ROWS), np.cumsum(sizes)[:-1])):
        part = TABLE.iloc[rows]
        (part.to_parquet if ending == "parquet" else part.to_csv)(folder / f"{number}.{ending}", index=False)
    return folder


@pytest.mark.parametrize("ending", ["parquet", "csv", "csv.gz"])
def test_it_is_drawn_evenly_from_a_sorted_table_and_its_rows_keep_their_numbers(tmp_path, ending):
    data = load_dataset(parts(tmp_path, ending), target="y", id="id", sample=1000)
    assert (len(data.y), data.population.rows) == (1000, ROWS)
    assert kstest(data.source_rows / ROWS, "uniform").pvalue > 0.01
    assert data.ids.tolist() == TABLE["id"][data.source_rows].tolist()
    np.testing.assert_allclose(data.X[:, 0], TABLE["x"][data.source_rows])


@pytest.mark.parametrize("column", ["row", "id"])
def test_checked_rows_join_it(tmp_path, column):
    (folder := tmp_path / "parts").mkdir()
    rows = np.arange(5, ROWS, 300)
    sheet = pd.DataFrame({"row": rows, "id": TABLE["id"][rows], "correct": "yes"})
    sheet[[column, "correct"]].to_csv(tmp_path / "checked.csv", index=False)
    plain, checked = (
        load_dataset(parts(folder, "csv"), target="y", id="id", sample=1000, **more)
        for more in ({}, {"checked": tmp_path / "checked.csv"})
    )
    assert checked.source_rows[checked.verified].tolist() == rows.tolist()
    assert set(checked.source_rows) == {*plain.source_rows, *rows}


def test_a_bucket_is_read_as_a_folder_is(tmp_path, bucket):
    for file in parts(tmp_path, "csv.gz").iterdir():
        bucket.upload_file(str(file), "data", f"my parts/{file.name}")
    here, there = (load_dataset(place, target="y", id="id") for place in (tmp_path, "s3://data/my parts"))
    np.testing.assert_array_equal(here.X, there.X)
    assert here.ids.tolist() == there.ids.tolist()
    with pytest.raises(InputError, match="s3://data/other"):
        load_dataset("s3://data/other", target="y")
    with pytest.raises(InputError, match="belong in the environment") as refusal:
        load_dataset("s3://key:secret@data/a.csv", target="y")
    assert "secret" not in str(refusal.value)


def test_a_column_keeps_the_levels_that_only_other_rows_have(tmp_path):
    shops = [f"S{each}" for each in np.random.default_rng(0).integers(600, size=ROWS)]
    TABLE.assign(shop=shops).to_parquet(tmp_path / "all.parquet")
    data = load_dataset(tmp_path / "all.parquet", target="y", id="id", sample=1000)
    assert data.X.shape[1] == 1 + 600
