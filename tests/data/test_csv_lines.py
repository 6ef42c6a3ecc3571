import csv
import io

import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from distpml.tables.writing import csv_lines, write_csv

TEXTS = st.none() | st.text(" \t\r\n,;\"'=+-@＝1.aé_", max_size=6)


@given(st.lists(st.tuples(TEXTS, st.booleans(), st.integers(-9, 9), st.floats()), max_size=30))
def test_the_quick_writer_writes_what_pandas_does(rows):
    frame = pd.DataFrame(rows, columns=list("tbif")).astype({"b": bool, "i": int, "f": float})
    write_csv(frame, file := io.StringIO())
    ours, theirs = (list(csv.reader(io.StringIO(text))) for text in (csv_lines(frame), file.getvalue()))
    assert [line[:3] for line in ours] == [line[:3] for line in theirs[1:]]
    assert [line[3] and float(line[3]) for line in ours] == [
        line[3] and float(line[3]) for line in theirs[1:]
    ]
    assert not any(line[3].lstrip("-").isdecimal() for line in ours)
