"""JSON, fastText's lines, partitions, encodings, and formats in their less usual forms."""

import json
import lzma

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import savemat

from distpml import load_dataset
from distpml.numerics.arrays import dense
from distpml.readers import json_records, read_file
from distpml.tables.request import Request, Roles
from distpml.tables.table import collect
from tests.data.files import new_matrix, refused, same, warned, write

WORDS = [
    "−5 °C",
    "µg/m³",
    "Müller",
    "€3",
    "“so”",
    "東京",
    "😀",
    "a,b",
    "a;b",
    'say "a"',
    "two\nlines",
    "007",
    "x",
]
SPELLINGS = {
    "a.csv": lambda frame, end: frame.to_csv(index=False, lineterminator=end),
    "b.csv": lambda frame, end: (
        f"My study{end}{end}" + frame.to_csv(index=False, sep=";", lineterminator=end)
    ),
    "c.tsv": lambda frame, end: frame.to_csv(index=False, sep="\t", quoting=1, lineterminator=end) + end * 3,
    "a.jsonl": lambda frame, end: frame.to_json(orient="records", lines=True, force_ascii=False).replace(
        "\n", end
    ),
    "a.json": lambda frame, end: frame.to_json(orient="records", indent=2).replace("\n", end),
    **{
        f"{way}.json": lambda frame, _, way=way: frame.to_json(orient=way)
        for way in ("columns", "split", "index")
    },
    "table.json": lambda frame, _: frame.to_json(orient="table", index=False),
    "lists.json": lambda frame, _: json.dumps(frame.to_dict("list")),
}


@settings(max_examples=200)
@given(
    st.lists(st.tuples(*[st.sampled_from(WORDS)] * 3), min_size=2, max_size=8),
    st.sampled_from(list(SPELLINGS)),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_any_table_in_any_spelling_reads_back_equal(tmp_path_factory, rows, name, encoding, end):
    frame = pd.DataFrame(rows, columns=["one", "two", "kind"]).map(
        lambda c: c.encode(encoding, "replace").decode(encoding)
    )
    path = write(tmp_path_factory.mktemp("any"), name, SPELLINGS[name](frame, end).encode(encoding))
    table = collect(read_file(path, Request(Roles(target=("kind",), categories=("one", "two")))))
    assert {name: table.text(name).to_pylist() for name in table.columns} == frame.to_dict("list")


def test_another_encoding_takes_the_flag(tmp_path):
    path = write(tmp_path, "a.csv", "x,y\n1.5,＝東京\n2,大阪\n".encode("shift_jis"))
    refused(path, target="y", saying=["--encoding"])
    refused(path, target="y", encoding="base64", saying=["--encoding", "unknown"])
    refused(path, target="y", encoding="utf-8", saying=["--encoding"])
    assert "大阪" in load_dataset(path, target="y", encoding="shift_jis").outputs


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_a_letter_far_down_a_large_file(tmp_path, encoding):
    path = write(tmp_path, "a.csv", ("x,y\n" + "1.5,a\n" * 60_000 + "2,Müller\n").encode(encoding))
    assert load_dataset(path, target="y").outputs == ("Müller", "a")


def test_json_keeps_digits_flattens_objects_and_spreads_vectors(tmp_path):
    lines = [
        '{"id": 1, "about": {"age": 30}, "emb": [0.5, -1], "tags": [250.0, "a"]}',
        '{"tags": [250.00], "id": 2, "emb": null}',
        '{"id": 3, "about": {"age": 41}, "emb": [2, 1e-2], "tags": []}',
    ]
    dataset = load_dataset(path := write(tmp_path, "a.jsonl", "\n".join(lines)), id="id", labels="tags")
    assert [column.name for column in dataset.schema.columns] == ["about.age", "emb_0", "emb_1"]
    assert dataset.outputs == ("250.0", "250.00", "a")
    same(dataset.X, [[30, 0.5, -1], [np.nan] * 3, [41, 2, 0.01]])
    same(new_matrix(dataset.schema, path), dataset.X)


@pytest.mark.parametrize(
    ("content", "saying"),
    [
        ('{"x": 1, "y": "a"}\n{"x": 2, "y": \n', ["line 3", "not JSON"]),
        ('{"x": 1, "y": "a"}\n{"x": 2, "x": 3}\n', ["line 2", "'x' is repeated"]),
        ("[1, 2]", ["item 1", "no object"]),
        ("[" * 100_000, ["limit"]),
        (('{"y": 1, "x":' + '{"a":' * 20 + "1" + "}" * 21 + "\n") * 2, ["limit"]),
    ],
    ids=["cut off", "a key twice", "numbers", "lists in lists", "objects in objects"],
)
def test_wrong_json_is_named(tmp_path, content, saying):
    refused(write(tmp_path, "a.json", content), target="y", saying=saying)


def test_json_past_its_size_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(json_records, "MAX_JSON_BYTES", 1000)
    refused(write(tmp_path, "a.jsonl", '{"x": 1, "y": "a"}\n' * 100), target="y", saying=["limit"])


@pytest.mark.parametrize("form", [str, lambda v: str(np.array(v)), lambda v: "{" + str(v)[1:-1] + "}"])
def test_a_vector_in_a_cell_is_a_feature_for_each_place(tmp_path, form):
    vectors = [[0.5, -1.0, 3.0], [1e-05, 2.0, 0.0], [4.0, 4.5, 1.0]]
    path = write(
        tmp_path, "a.csv", pd.DataFrame({"v": map(form, vectors), "y": list("aba")}).to_csv(index=False)
    )
    same(load_dataset(path, target="y").X, vectors)


def test_fasttexts_lines_and_bare_new_ones(tmp_path):
    lines = ["__label__a __label__b warm, wet day", "__label__b a cold, wet night", "dry day __label__c"] * 4
    dataset = load_dataset(write(tmp_path, "cooking.train", "\n".join(lines)))
    same(dataset.y[:3], [[1, 1, 0], [0, 1, 0], [0, 0, 1]])
    assert list(dataset.facts.texts["text"][:3]) == ["warm, wet day", "a cold, wet night", "dry day"]
    same(
        new_matrix(dataset.schema, write(tmp_path, "new.txt", "warm, wet day\ndry day\n")),
        dense(dataset.X[[0, 2]]),
    )
    assert load_dataset(write(tmp_path, "one.txt", "\n".join(lines[1:3] * 4))).task == "classification"


def test_a_folder_with_partitions(tmp_path):
    frame = pd.DataFrame(
        {"x": [0.5, 1, 2, 3], "year": [2020, 2020, 2021, 2021], "y": ["a b", "c", "a b", "c"]}
    )
    frame.to_parquet(tmp_path / "set", partition_cols=["year", "y"])
    write(tmp_path / "set", "_SUCCESS", "")
    dataset = load_dataset(tmp_path / "set", target="y")
    same(dataset.X, frame[["x", "year"]])
    assert [dataset.outputs[code] for code in dataset.y] == list(frame["y"])


def test_notes_in_json_beside_a_table_are_not_data(tmp_path):
    write(tmp_path, "about.json", '{"title": "A study"}')
    write(tmp_path, "a.csv", "x,y\n.5,a\n2,b\n")
    same(load_dataset(tmp_path, target="y").X, [[0.5], [2]])


@pytest.mark.parametrize("name", ["a9a", "a9a.t", "heart.scale", "dna.scale.tr", "mnist.t.xz"])
def test_libsvms_endings(tmp_path, name):
    content = b"+1 1:0.5 2:2\n-1 2:3\n"
    same(
        load_dataset(write(tmp_path, name, lzma.compress(content) if "xz" in name else content)).X,
        [[0.5, 2], [0, 3]],
    )


def test_arff_with_spaces_between_values(tmp_path):
    header = "@relation r\n@attribute x numeric\n@attribute y {'a b' c}\n@data\n"
    dataset = load_dataset(write(tmp_path, "a.arff", header + "1.5  'a b'\n? c\n{0 2 1 c}\n"))
    same(dataset.X, [[1.5], [np.nan], [2]])
    same(dataset.y, [0, 1, 1])


@pytest.mark.parametrize("stray", [b"\n", b"\0" * 64, b"Downloaded from a site\r\n"])
def test_stray_bytes_after_a_matlab_files_last_variable(tmp_path, stray):
    savemat(
        path := tmp_path / "a.mat", {"X": (X := np.arange(12.0).reshape(4, 3) / 2), "y": [[1], [2], [1], [2]]}
    )
    whole = path.read_bytes()
    dataset = load_dataset(write(tmp_path, "a.mat", whole + stray))
    same(dataset.X, X)
    assert warned(dataset, "stray byte")
    refused(write(tmp_path, "a.mat", whole[:-9]), saying=["truncated"])
