"""Reading a time to an event, and the flags that a reviewer's questions need."""

import numpy as np
import pandas as pd
import pytest

from distpml import InputError, load_dataset
from distpml.errors import Question

OUTCOME = {"duration": "months", "event": "status"}


@pytest.fixture
def study():
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "age": random.integers(40, 80, 60),
            "sex": random.choice(["f", "m"], 60),
            "months": random.uniform(1, 50, 60).round(1),
            "status": np.arange(60) % 2,
        }
    )


@pytest.fixture
def read(tmp_path):
    def load(frame, sep=",", **flags):
        frame.to_csv(tmp_path / "study.csv", index=False, sep=sep, decimal="," if sep == ";" else ".")
        return load_dataset(tmp_path / "study.csv", **flags)

    return load


@pytest.mark.parametrize(
    ("words", "event"),
    [
        ((0.0, 1.0), "status"),
        (("No", "YES"), "status"),
        (("alive", "Dead"), "status"),
        (("0:LIVING", "1:DECEASED"), "status"),
        ((1, 2), "status=2"),
        (("well", "Relapse"), "Status = relapse"),
    ],
)
@pytest.mark.parametrize("sep", [",", ";"])
def test_any_spelling_of_the_event_gives_the_same_outcome(study, read, words, event, sep):
    spelled = study.assign(status=np.array(words)[study["status"]])

    data = read(spelled, sep, duration="months", event=event, horizon=[12, 24.5])

    assert data.task == "survival"
    assert np.allclose(data.y, study[["months", "status"]])
    assert [column.name for column in data.schema.columns] == ["age", "sex"]
    assert data.task.horizons.tolist() == [12, 24.5]


@pytest.mark.parametrize(
    ("change", "flags", "message"),
    [
        (
            {"months": lambda f: f.months.mask(f.index == 4, 0)},
            {},
            "line 6.*duration is 0, and must be above 0",
        ),
        ({"months": lambda f: -f.months}, {}, "must be above 0. 60 rows"),
        ({"months": lambda f: f.months.astype(str).mask(f.index == 4, "lost")}, {}, "'lost'.*--missing"),
        ({"status": 0}, {}, "there are no events"),
        ({}, {"event": "status=dead"}, "is ever 'dead'"),
        ({"status": np.arange(60) % 3}, {}, "3 values: '0', '1', '2'. Say which is the event"),
        ({"status": 1 + np.arange(60) % 2}, {}, "Say which is the event"),
        ({"censored": np.arange(60) % 2}, {"event": "censored"}, "could be read either way"),
        ({}, {"horizon": 60}, "beyond the follow-up"),
        ({}, {"horizon": 0.01}, "before the first event"),
        ({}, {"horizon": -1}, "above 0"),
        ({}, {"event": None}, "both --duration"),
        ({}, {"target": "age"}, "--target does not go"),
        ({}, {"duration": "weeks"}, "given for --duration"),
    ],
)
def test_a_wrong_outcome_gets_a_clear_message(study, read, change, flags, message):
    with pytest.raises(InputError, match=message):
        read(study.assign(**change), **OUTCOME | flags)


def test_other_values_than_the_named_event_are_censored_with_a_warning(study, read):
    states = np.array(["alive", "transplant", "dead"])[np.arange(60) % 3]

    data = read(study.assign(status=states), duration="months", event="status=dead")

    assert data.y[:, 1].tolist() == (states == "dead").tolist()
    assert "'alive', 'transplant' all count as censored" in " ".join(data.warnings)


def test_a_row_without_its_time_or_status_is_not_learned_from(study, read):
    study.loc[0, "months"] = study.loc[1, "status"] = np.nan

    assert read(study, **OUTCOME).places.tolist() == list(range(2, 60))


@pytest.mark.parametrize(
    ("time", "status"),
    [
        ("time", "event"),
        ("OS_MONTHS", "OS_STATUS"),
        ("days_to_last_information", "survival_status"),
        ("futime", "fustat"),
    ],
)
def test_half_of_the_outcome_as_a_target_asks_for_the_flags(study, read, time, status):
    study = study.rename(columns={"months": time, "status": status})

    for target, other, task in ((time, status, "regression"), (status, time, "classification")):
        [question] = read(study, target=target, ignore=other).warnings
        assert isinstance(question, Question)
        assert f"--duration {time} --event {status}" in question
        [warning] = read(study, target=target, ignore=other, task=task).warnings
        assert "ignores censoring" in warning
        assert not isinstance(warning, Question)


def test_a_follow_up_among_the_features_of_another_target_is_named(study, read):
    study["dose"] = np.random.default_rng(5).normal(size=len(study))

    [warning] = read(study, target="dose").warnings

    assert "--ignore months,status" in warning
    assert not read(study, target="dose", ignore="months,status").warnings
    assert not read(study, target="dose", keep="months,status").warnings


def test_a_time_that_only_the_events_have_is_no_follow_up(study, read):
    study["months"] = study["months"].where(study["status"] == 1)

    assert not read(study, target="status", ignore="months").warnings


@pytest.mark.parametrize("leak", [lambda f: 30.4 * f.months, lambda f: np.where(f.status, "cancer", "none")])
def test_a_column_that_gives_away_the_time_or_the_event_is_found(study, read, leak):
    assert "'further'" in " ".join(read(study.assign(further=leak), **OUTCOME).warnings)


def test_a_subgroup_column_stays_a_feature_and_is_read_in_any_case(study, read):
    study.loc[:5, "sex"] = study.loc[:5, "sex"].str.upper()

    data = read(study, **OUTCOME, subgroup=["sex", "age"])

    assert len(data.schema.columns) == 2
    assert len(set(data.facts.subgroups["sex"])) == 2
    assert data.facts.subgroups["age"].tolist() == study["age"].tolist()


def test_ignore_takes_the_name_of_a_view(study, read, tmp_path):
    study.rename_axis("id").to_csv(tmp_path / "clinic.csv")
    study[["age"]].rename_axis("id").add(1).assign(crp=study["age"] % 7).to_csv(tmp_path / "blood.csv")
    files = tmp_path / "clinic.csv", tmp_path / "blood.csv"

    assert load_dataset(*files, id="id", **OUTCOME, ignore="Blood").excluded == ("age", "crp")
    assert load_dataset(*files, id="id", **OUTCOME, ignore="clinic").schema.view_names == ("blood",)
    named = read(study, **OUTCOME, views={"person": "sex", "body": "age"}, ignore="person")
    assert named.schema.view_names == ("body",)
