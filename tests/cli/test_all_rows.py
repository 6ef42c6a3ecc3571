"""Tables that are taken in blocks, from the search to `correct`. A small --sample makes any table large."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score, roc_auc_score

from distpml.runtime.session import open_session
from tests import commands

pytestmark = pytest.mark.slow

ROWS = 12_000
QUICK = "--id id --sample 1500 --trials 2 --folds 3 --no-explain --out run"


def shop_table(rows, seed):
    """Each of 600 shops has an effect, which the sample has too few rows to learn."""
    random = np.random.default_rng(seed)
    shop = random.integers(600, size=rows)
    a, b, c = random.normal(size=(3, rows))
    signal = 2 * np.random.default_rng(0).normal(size=600)[shop] + a * b
    tags = [";".join(np.array(["p", "q", "r"])[row]) for row in np.column_stack([signal > 0, c > 0, c <= 0])]
    return pd.DataFrame({"id": [f"{seed}-{row:05d}" for row in range(rows)], "a": a, "b": b, "c": c}).assign(
        shop=[f"S{each}" for each in shop],
        size=signal + 0.3 * random.normal(size=rows),
        bought=np.where(signal + 0.3 * random.normal(size=rows) > 0, "yes", "no"),
        grade=np.array(["low", "mid", "top"])[np.digitize(a + c, [-1, 1])],
        tags=tags,
    )


TRAIN, TEST = shop_table(ROWS, 1), shop_table(2000, 2)
FEATURES = ["id", "a", "b", "c", "shop"]


@pytest.fixture(scope="module", autouse=True)
def _one_ray():
    with open_session(cpus=2):
        yield


@pytest.fixture
def distpml(tmp_path, monkeypatch, capsys):
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    monkeypatch.chdir(tmp_path)
    return commands.in_this_process(capsys)


def write_parts(table, ending=".parquet", folder="parts"):
    Path(folder).mkdir()
    for number, start in enumerate(range(0, len(table), 4000)):
        part = table[start : start + 4000]
        (part.to_csv if ending == ".csv" else part.to_parquet)(f"{folder}/{number}{ending}", index=False)


def answers(distpml):
    TEST[FEATURES].to_csv("new.csv", index=False)
    distpml("predict run new.csv --out answers.csv")
    return pd.read_csv("answers.csv")


def test_sorted_parts_are_all_learned_and_answered_as_one_file_is(distpml):
    table = TRAIN[[*FEATURES, "bought"]].sort_values("bought")
    write_parts(table, ".csv")
    said = distpml(f"search parts --target bought {QUICK}")
    summary = commands.summary(Path("run"))
    assert "trained in blocks on all 12,000 rows" in said
    assert (summary["data"]["rows"], summary["all_rows"]["sample_rows"]) == (ROWS, 1500)
    alone = answers(distpml)
    assert roc_auc_score(TEST["bought"], alone["score:yes"]) > 0.95
    holdout = summary["estimate"]
    assert holdout["low"] < np.mean(alone["prediction"] == TEST["bought"]) < holdout["high"]

    distpml("predict run parts --out here.csv")
    distpml("predict run parts --cpus 2 --out spread.csv")
    distpml("predict run parts --cpus 2 --out spread.parquet")
    here = pd.read_csv("here.csv")
    assert here["id"].tolist() == table["id"].tolist()
    pd.testing.assert_frame_equal(pd.read_csv("spread.csv"), here)
    pd.testing.assert_frame_equal(pd.read_parquet("spread.parquet"), here, check_dtype=False)

    write_parts(pd.concat([TEST, TRAIN[:5000]])[table.columns], folder="mixed")
    at_once, in_blocks = (
        json.loads(distpml(f"evaluate run mixed --json {flag}")) for flag in ("", "--cpus 2")
    )
    assert (in_blocks["rows"], in_blocks["seen_rows"]) == (2000, 5000)
    assert in_blocks["metrics"]["auc"] == pytest.approx(at_once["metrics"]["auc"])


def test_wrong_tags_are_listed_and_corrected_in_every_row(distpml):
    table = TRAIN[[*FEATURES, "tags"]].copy()
    is_false = (np.arange(ROWS) % 10 == 0) & (table["c"] < -0.3)
    table.loc[is_false, "tags"] += ";q"
    write_parts(table)
    truth = TRAIN.set_index("id")["tags"]
    truth[:600].rename("correct").to_csv("checked.csv")
    distpml(f"search parts --labels tags --checked checked.csv {QUICK}")
    suspects = pd.read_csv("run/suspects.csv")
    first = suspects[suspects["label"] == "q"][: is_false.sum()]
    assert first["id"].isin(table["id"][is_false]).mean() > 0.85
    assert (table["id"].to_numpy()[suspects["row"]] == suspects["id"]).all()

    distpml("correct run parts --out here.csv")
    distpml("correct run parts --cpus 2 --out spread.parquet")
    here, spread = (
        pd.read_csv("here.csv", keep_default_na=False),
        pd.read_parquet("spread.parquet").fillna(""),
    )
    assert (here[["id", "tags"]].to_numpy() == spread[["id", "tags"]].to_numpy()).all()
    assert np.sum(here["tags"] != TRAIN["tags"]) < is_false.sum() / 2


def test_a_number_is_learned_from_a_bucket_and_answered_into_it(distpml, bucket):
    write_parts(TRAIN[[*FEATURES, "size"]])
    for file in Path("parts").iterdir():
        bucket.upload_file(str(file), "data", f"parts/{file.name}")
    distpml(f"search s3://data/parts --target size {QUICK}")
    assert r2_score(TEST["size"], answers(distpml)["prediction"]) > 0.85

    distpml("predict run s3://data/parts/ --cpus 2 --out s3://data/answers/")
    found = bucket.list_objects_v2(Bucket="data", Prefix="answers/")["Contents"]
    *parts, last = sorted((each["Key"] for each in found), key=lambda key: key.endswith("_SUCCESS"))
    assert last == "answers/_SUCCESS"
    for key in parts:
        bucket.download_file("data", key, Path(key).name)
    assert pd.concat(pd.read_parquet(Path(key).name) for key in parts)["id"].tolist() == TRAIN["id"].tolist()


def test_gorr_streams_through_all_rows(distpml):
    write_parts(TRAIN[["id", "a", "b", "c", "grade"]])
    said = distpml(f"search parts --target grade --keep a,c --method gorr {QUICK}")
    assert "in its streaming form, trained in blocks on all 12,000 rows" in said
    assert np.mean(answers(distpml)["prediction"] == TEST["grade"]) > 0.9


def test_a_table_of_numbers_alone_says_which_rows_it_left_out(distpml):
    table = TRAIN[["id", "a", "b"]].assign(y=(TRAIN["a"] * TRAIN["b"]).mask(TRAIN.index % 100 == 0))
    write_parts(table)
    Path("parts/empty.parquet").touch()
    assert "on 11,880 of the 12,000 rows" in distpml(f"search parts --target y --method boosting {QUICK}")
    assert (
        "Among all rows: left out 120 rows without an answer."
        in commands.summary(Path("run"))["data"]["notes"]
    )


def test_the_estimate_is_not_flattered_by_a_subject_s_rows_outside_the_sample(distpml):
    """Only the subject tells the answer, and a feature gives the subject away."""
    random = np.random.default_rng(0)
    subject = random.integers(300, size=ROWS)
    table = TRAIN[["id", "a"]].assign(
        person=subject, badge=[f"B{each}" for each in subject], ill=random.choice(["yes", "no"], 300)[subject]
    )
    write_parts(table)
    distpml(f"search parts --target ill --group person --keep badge --method boosting {QUICK}")
    assert commands.summary(Path("run"))["estimate"]["value"] < 0.7
