"""Each kind of column is recognised, gives the right values, and reads new rows as it read the first."""

import json
import re
from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from distpml import InputError, load_dataset
from distpml.data.assemble.from_arrays import from_arrays
from distpml.data.inspection import inspect_dataset
from distpml.data.new_rows.files import read_new_rows
from distpml.data.new_rows.frames import encode
from distpml.data.schema import Schema
from distpml.errors import Question
from distpml.features.cells import _NO_GAP
from distpml.features.kinds.catalog import KINDS
from distpml.numerics.arrays import dense
from distpml.numerics.views import observed_views
from distpml.tables.dates import read_moment
from distpml.tables.words import MISSING
from tests.data.files import new_matrix, refused, same, warned

ROWS = 120
RANDOM = np.random.default_rng(0)
DAYS = pd.Timestamp("2021-03-01") + pd.to_timedelta(RANDOM.integers(0, 900, ROWS), "D")


def drawn(words, count, between=" "):
    return [between.join(RANDOM.choice(words, RANDOM.choice(count), replace=False)) for _ in range(ROWS)]


def repeated(*values):
    return [values[row % len(values)] for row in range(ROWS)]


ENGLISH = [
    "the",
    "card",
    "was",
    "lost",
    "and",
    "my",
    "parcel",
    "never",
    "came",
    "so",
    "please",
    "send",
    "money",
    "back",
    "today",
]
CAST = [f"{first} {last}" for first in ("Ana", "Bo", "Chen", "Dev") for last in ("Ito", "Roy", "Silva")]
LEVELS, FIELDS = ("Senior", "Sr.", "Junior", "Lead", "Chief"), ("Data", "Sales", "Field", "Tax", "Lab")
EXAMPLES = {
    "measurements": ("number", [f"{value:.2f}%" for value in RANDOM.random(ROWS)]),
    "towns": ("category", repeated("Leeds", "New York", "Oslo")),
    "places": ("category", repeated("Paris, France", "Lyon, France", "Rome, Italy", "Turin, Italy")),
    "answers": ("category", repeated("Yes, often", "Yes", "No, never", "Yes, rarely")),
    "stages": ("category", repeated("1A", "1B", "2A", "2B", "3A", "3B", "4A")),
    "versions": ("category", repeated("2.1.10", "2.3.11", "1.4.12")),
    "long versions": ("category", repeated("3.9.18", "3.10.12", "3.10.13", "3.11.10", "3.12.11", "3.8.10")),
    "addresses": ("category", repeated(*(f"192.168.0.{host}" for host in range(9)))),
    "a constant": ("category", repeated("Sent from my mobile phone")),
    "doses": ("category", repeated("10 mg", "20 mg")),
    "english": ("text", drawn(ENGLISH, [5, 8])),
    "repeated sentences": (
        "text",
        repeated("My card was declined", "Where is my order?", "Send it back now"),
    ),
    "prose with commas": ("text", [f"{text}." for text in drawn(ENGLISH, [6], ", ")]),
    "chinese": ("text", drawn(["银行", "信用卡", "丢失", "退款", "订单", "没有", "收到"], [5], "")),
    "thai": ("text", drawn(["บัตรเครดิต", "หายไป", "คืนเงิน", "คำสั่งซื้อ", "ไม่ได้รับ"], [4], "")),
    "hindi": ("text", drawn(["मेरा", "कार्ड", "खो", "गया", "पैसे", "वापस"], [5])),
    "job titles": ("string", [" ".join(map(RANDOM.choice, (LEVELS, FIELDS, ENGLISH))) for _ in range(ROWS)]),
    "cast": ("list", drawn(CAST, [1, 2, 4], ", ")),
    "bars": ("list", drawn(["red", "green", "blue", "teal"], [1, 2], "|")),
    "brackets": ("list", [str(cell.split(",")) for cell in drawn(CAST, [1, 3], ",")]),
    "iso": ("date", list(DAYS.strftime("%Y-%m-%d"))),
    "american": ("date", list(DAYS.strftime("%B %d, %Y"))),
    "log": ("date", list(DAYS.strftime("%d/%b/%Y:14:01:34 +0000"))),
    "clock": ("date", [f"{row % 24}:{row % 60:02}" for row in range(ROWS)]),
    "waits": ("duration", [str(pd.Timedelta(minutes=97 * row)) for row in range(ROWS)]),
    "tickets": ("code", [f"{'KB ' * (row % 3 == 0)}{row * 7919}" for row in range(ROWS)]),
    "minutes": ("quantity", [f"{60 + row} min" for row in range(ROWS)]),
    "durations": ("quantity", [f"{1 + row % 5} Seasons" if row % 3 else f"{row} min" for row in range(ROWS)]),
}
EACH_EXAMPLE = pytest.mark.parametrize(("kind", "cells"), EXAMPLES.values(), ids=EXAMPLES)


@pytest.fixture
def table(tmp_path):
    def save(name="a.csv", **columns):
        rows = len(next(iter(columns.values())))
        pd.DataFrame({"y": np.arange(rows) % 2, **columns}).to_csv(tmp_path / name, index=False)
        return tmp_path / name

    return save


def load(path, **flags):
    return load_dataset(path, target="y", **flags)


def kinds(data):
    return {column.name: column.kind.name for column in data.schema.columns}


def values(data):
    """Of the first column, by the name of the feature."""
    names = [name for own in data.schema.columns[0].kind.features().values() for name in own]
    return pd.DataFrame(dense(data.X)[:, : len(names)], columns=names)


def test_every_kind_has_an_example():
    assert {kind for kind, _ in EXAMPLES.values()} == {kind.name for kind in KINDS if not kind.needs}


@EACH_EXAMPLE
def test_a_kind_is_recognised_and_every_route_gives_one_matrix(table, kind, cells):
    cells = [None, *cells[1:]]
    path = table(c=cells)
    data = load(path)
    assert kinds(data) == {"c": kind}
    assert inspect_dataset(data).to_dict()["columns"][0]["reason"]
    assert observed_views(data.X, data.view_sizes).all(axis=1).tolist() == [False] + [True] * (ROWS - 1)

    stored = Schema.from_dict(json.loads(json.dumps(data.schema.to_dict())))
    frame = pd.DataFrame({"c": cells})
    assert stored == data.schema
    for X in (new_matrix(stored, path), encode(stored, frame), from_arrays(frame, data.y).X):
        np.testing.assert_allclose(dense(X), dense(data.X), rtol=1e-6)
    for row in (0, 7):
        np.testing.assert_allclose(
            dense(encode(stored, frame[row : row + 1])), dense(data.X[[row]]), rtol=1e-6
        )


@pytest.mark.parametrize("form", ["Patient {}", "IMG_{:04}.jpg", "u{:x}@example.org", "{}A"])
def test_names_of_rows_are_no_text(table, form):
    data = load(table(c=[form.format(row * 7919) for row in range(ROWS)], x=RANDOM.random(ROWS)))
    assert (kinds(data), data.schema.id_column) == ({"x": "number"}, "c")


def test_files_and_frames_are_planned_alike(table):
    columns = {name: EXAMPLES[name][1] for name in ("english", "towns", "cast", "minutes")}
    columns |= {"user_id": np.arange(ROWS) * 3, "code": [f"K{row}" for row in range(ROWS)], "day": DAYS}
    from_file, frame = load(table(**columns)), pd.DataFrame(columns)
    frame["cast"] = [np.array(cell.split(", ")) for cell in frame["cast"]]  # as pandas reads Parquet
    from_frame = from_arrays(frame, from_file.y)
    assert kinds(from_frame) == kinds(from_file) and len(kinds(from_file)) == 5
    same(from_frame.X, dense(from_file.X))
    same(encode(from_frame.schema, frame.to_numpy()), dense(from_file.X))


def test_a_list_of_texts_is_one_column():
    texts = EXAMPLES["english"][1]
    data = from_arrays(texts, np.arange(ROWS) % 2)
    same(encode(data.schema, pd.Series(texts[:3])), dense(data.X[:3]))


@given(
    st.datetimes(datetime(1950, 1, 1), datetime(2049, 12, 31)).map(
        lambda moment: moment.replace(microsecond=0)
    ),
    st.sampled_from(
        [
            ("%Y-%m-%d", "mdy"),
            ("%Y/%m/%d", "dmy"),
            ("%d.%m.%Y", "dmy"),
            ("%m/%d/%y", "mdy"),
            ("%y-%m-%d", "ymd"),
            ("%d-%b-%y", "mdy"),
            ("%A, %B %dth, %Y", "dmy"),
            ("%Y年%m月%d日", "dmy"),
            ("%d%b%Y", "dmy"),
        ]
    ),
    st.sampled_from([" %H:%M:%S", " %I:%M:%S %p", " %H:%M:%S +0200", " at %H:%M:%S UTC"]),
)
def test_a_moment_reads_back_however_it_is_written(moment, day, clock):
    form, order = day
    assert read_moment(moment.strftime(form + clock), order).replace(tzinfo=None) == moment
    assert read_moment(moment.strftime(form), order).date() == moment.date()


@given(st.text("0123456789-/.: TZjanmpé", max_size=22), st.sampled_from(["dmy", "mdy", "ymd"]))
def test_any_text_is_a_moment_or_none(text, order):
    assert isinstance(read_moment(text, order), datetime | None)


@pytest.mark.parametrize("form", ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%y-%m-%d", "%d-%b-%y", "%m/%d/%y"])
def test_the_column_settles_the_order_of_a_date(table, form):
    parts = values(load(table(c=DAYS.strftime(form))))
    same(parts[["year", "month", "day"]].to_numpy(), np.transpose([DAYS.year, DAYS.month, DAYS.day]))
    assert parts["days since 1970"][0] == (DAYS[0] - pd.Timestamp("1970-01-01")).days


@pytest.mark.parametrize("numbers", [(DAYS - pd.Timestamp("1899-12-30")).days, DAYS.strftime("%Y%m%d")])
def test_numbers_are_dates_if_the_flag_says_so(table, numbers):
    assert kinds(load(table(c=numbers))) == {"c": "number"}
    same(values(load(table(c=numbers), dates="c"))["day"].to_numpy(), DAYS.day)


@pytest.mark.parametrize(("form", "order"), [("%m%d%y", "mdy"), ("%d%m%Y", "dmy"), ("%y%m%d", "ymd")])
def test_digits_alone_follow_the_order_that_is_given(table, form, order):
    days = DAYS[DAYS.month < 10]
    data = load(table(c=days.strftime(form).astype(int)), dates="c", date_order=order)
    same(values(data)[["year", "day"]].to_numpy(), np.transpose([days.year, days.day]))


def test_a_database_s_never_is_no_date(table):
    assert warned(load(table(c=["9999-12-31", *EXAMPLES["iso"][1]])), "'9999-12-31' counted as missing")


def test_a_spreadsheet_s_days_are_warned_of(table):
    births, recent = RANDOM.integers(15_000, 40_000, ROWS), RANDOM.integers(40_000, 46_000, ROWS)
    for name, days, is_doubted in (
        ("due_date", births, True),
        ("updates", births, False),
        ("seen", recent, True),
    ):
        assert warned(load(table(**{name: days})), "--dates") == is_doubted


def test_the_order_of_a_date_is_never_guessed(table):
    path = table(c=repeated("01/02/2024", "03/04/2024"), x=RANDOM.random(ROWS))
    assert "c" not in kinds(load(path)) and warned(load(path), "--date-order")
    assert any(isinstance(remark, Question) for remark in load(path).warnings)
    refused(path, target="y", dates="c", saying=["'01/02/2024'", "--date-order"])
    assert [values(load(path, date_order=order))["month"][0] for order in ("dmy", "mdy")] == [2, 1]
    mixed = table(c=repeated("13/02/2024", "02/13/2024", "01/02/2024"), x=RANDOM.random(ROWS))
    assert warned(load(mixed), "others with the month")


def test_new_dates_follow_the_order_that_was_learned(table):
    schema = load(table(c=DAYS.strftime("%m/%d/%Y"))).schema
    same(encode(schema, ["01/02/2024"]), encode(schema, ["2024-01-02"]))
    with pytest.raises(InputError, match=r"'25/12/2024' is not a date in the order mdy"):
        encode(schema, ["25/12/2024"])
    schema = load(table(c=DAYS)).schema
    with pytest.raises(InputError, match="--date-order"):
        encode(schema, ["01/02/2024"])
    [rows] = read_new_rows([table(c=["01/02/2024"])], schema, date_order="dmy")
    same(rows.X, encode(schema, ["2024-02-01"]))


@pytest.mark.parametrize("name", ["iso", "minutes"])
def test_a_stray_cell_is_named_and_counts_as_missing(table, name):
    path = table(c=["soon", *EXAMPLES[name][1][1:]])
    data = load(path)
    assert warned(data, "line 2, column 'c': 'soon' counted as missing")
    same(new_matrix(data.schema, path), data.X)
    assert np.isnan(encode(data.schema, ["later"])).all()


def test_units_are_converted_or_kept_apart(table):
    cells = ["90 min", "1h 30m", "1,5 hours", "5400s", "45 Min.", "1 Season", "3 Seasons", "unknown"]
    data = load(table(c=cells))
    nan = np.nan
    expected = [[90, nan]] * 4 + [[45, nan], [nan, 1], [nan, 3], [nan, nan]]
    same(values(data)[["minutes", "season"]].to_numpy(), expected)
    assert np.isnan(encode(data.schema, ["3 kg"])).all()
    refused(table(c=[f"1,{row}00 km" for row in range(9)]), target="y", saying=["--decimal"])


@pytest.mark.parametrize(("other", "size"), [("2h", 120), ("2y", 24 * 43830), ("2k", 2e3), ("2km", 2e3)])
def test_the_other_units_say_what_m_is(table, other, size):
    data = load(table(c=[other, "1m", "2m", "3m", "4m", "5m"]))
    metre = {"2h": 1, "2y": 43830, "2k": 1e6, "2km": 1}[other]
    same(data.X[:2], [[size], [metre]])


def test_new_lists_may_have_another_separator(table):
    schema = load(table(c=EXAMPLES["bars"][1])).schema
    same(encode(schema, ["red, blue"]), dense(encode(schema, ["blue|red"])))


def test_items_are_matched_whatever_their_order_and_case(table):
    data = load(table(c=["Ito, Roy", "roy,ito", "Roy, Silva, Once", "Silva"]), lists="c")
    assert values(data).to_dict("list") == {"ito": [1, 1, 0, 0], "roy": [1, 1, 1, 0], "silva": [0, 0, 1, 1]}


@pytest.mark.parametrize(
    ("name", "flag", "kind"),
    [("english", "categories", "category"), ("towns", "text", "text"), ("places", "lists", "list")],
)
def test_a_flag_settles_the_kind(table, name, flag, kind):
    assert kinds(load(table(c=EXAMPLES[name][1]), **{flag: "c"})) == {"c": kind}


def test_a_flag_that_cannot_be_followed_is_refused(table):
    path = table(c=EXAMPLES["english"][1], x=RANDOM.random(ROWS))
    refused(path, target="y", dates="c", saying=["column 'c'", "is not a date"])
    refused(path, target="y", text="c", categories="c", saying=["--categories", "--text"])
    refused(path, target="y", text="y", saying=["--text names 'y'"])
    refused(path, target="y", text="c", ignore="c", saying=["--text names 'c'"])
    refused(path, target="y", text="k", saying=["no column matches 'k'"])


def test_each_text_makes_two_views_unless_a_view_joins_them(table):
    texts = EXAMPLES["english"][1]
    path = table(a=["", "", *texts[2:]], x=RANDOM.random(ROWS), b=["", *texts[:0:-1]])
    assert load(path).schema.view_names == ("a:words", "a:characters", "features", "b:words", "b:characters")
    joined = load(path, views={"notes": "a,b"})
    assert joined.schema.view_names == ("notes:words", "notes:characters", "other")
    assert observed_views(joined.X, joined.view_sizes)[:2, 0].tolist() == [False, True]
    same(new_matrix(joined.schema, path), dense(joined.X))


def test_a_file_of_text_is_joined_like_any_other(table):
    ids = [f"p{row}" for row in range(ROWS)]
    notes = table("notes.csv", id=ids[::2], text=EXAMPLES["english"][1][::2], y=[0] * 60)
    sources = notes, table("blood.csv", id=ids, hb=RANDOM.random(ROWS))
    data = load_dataset(*sources, target="y", id="id")
    assert data.schema.view_names == ("notes:words", "notes:characters", "blood")
    assert observed_views(data.X, data.view_sizes).sum(axis=0).tolist() == [60, 60, 120]
    same(new_matrix(data.schema, *sources), dense(data.X))


def test_rows_that_differ_in_a_rare_word_are_no_duplicates(table):
    texts = [f"my order was lost in {chr(0x4E00 + row)}" for row in range(ROWS)]
    assert inspect_dataset(load(table(c=texts))).warnings == ()


def test_a_few_wordings_are_no_copies(table):
    assert load(table(c=EXAMPLES["repeated sentences"][1])).facts.copies is None


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
@pytest.mark.parametrize("long", ["word " * 30_000, "a, word " * 30_000], ids=["plain", "quoted"])
def test_a_cell_past_the_limit_is_refused(tmp_path, name, long):
    frame = pd.DataFrame({"c": [*EXAMPLES["english"][1], long], "y": np.arange(ROWS + 1) % 2})
    (frame.to_csv if name == "a.csv" else frame.to_parquet)(tmp_path / name, index=False)
    refused(tmp_path / name, target="y", saying=["past the limit of 131,072"])


def test_no_word_for_a_gap_has_a_digit_that_would_hide_it():
    assert [word for word in MISSING if re.search(_NO_GAP, word)] == []
