import csv
import io
import re

import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from distpml.tables.writing import write_csv


def written(frames):
    write_csv(frames, file := io.StringIO(newline=""))
    return file.getvalue()


def test_numbers_and_plain_text_are_unchanged_and_chunks_share_a_header():
    frame = pd.DataFrame({"id": ["007", None], "class": ["-1", "a-b"], "score": [-0.5, 1e-20]})
    assert written([frame[:1], frame[1:]]) == "id,class,score\n007,-1,-0.5\n,a-b,1e-20\n"


@given(
    text=st.text("=+-@\t\r\n \"',;a1(", min_size=1, max_size=6),
    kind=st.sampled_from(["object", "string", "category"]),
)
def test_no_cell_starts_a_formula(text, kind):
    content = written(pd.DataFrame({text: pd.Series([text, f"={text}"], dtype=kind), "number": -1}))
    rows = list(csv.reader(io.StringIO(content, newline="")))
    assert [row[1] for row in rows] == ["number", "-1", "-1"]
    for cell in (row[0] for row in rows):
        assert not re.match(r"\s*[-=+@]", cell) or re.fullmatch(r"[-+]1+", cell)
        assert not re.search(r"[;\t\n] *[=@]", cell)
