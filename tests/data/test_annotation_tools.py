"""Each tool's export gives the same rows, tags and features as the plain table of the same answers."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

from distpml import load_dataset
from distpml.data.new_rows.frames import encode
from distpml.errors import InputError
from distpml.inference.model_rows import read_rows
from distpml.numerics.arrays import dense
from distpml.tables.request import Request
from tests.data.files import refused, same, warned, write

TAGS = ["billing", "crash", "login"]
RANDOM = np.random.default_rng(0)
TEXTS = [
    " ".join(RANDOM.choice(["my", "card", "was", "lost", "and", "the", "app", "froze", "again"], 6))
    for _ in range(20)
]
TRUTH = [[tag for tag in TAGS if RANDOM.random() < 0.4] or TAGS[:1] for _ in TEXTS]
SKIPPED = (3, 11)


def ballots(truth, annotators):
    """For each text, who said what. None is a skip, and the last of three always adds a tag."""
    return [
        {
            who: None if row in SKIPPED else sorted({*tags, *TAGS[2:] * (who == 2)})
            for who in range(annotators)
        }
        for row, tags in enumerate(truth)
    ]


def as_lines(path, records):
    return write(path, "a.jsonl", "\n".join(map(json.dumps, records)))


def label_studio(path, votes):
    def annotation(who, tags):
        result = [{"from_name": "topic", "type": "choices", "value": {"choices": tags}}]
        result.append({"from_name": "remark", "type": "textarea", "value": {"text": ["hard"]}})
        return {"completed_by": who, "result": result if tags else [], "was_cancelled": tags is None}

    tasks = [
        {"id": row, "inner_id": row * 2, "total_annotations": len(own), "data": {"text": TEXTS[row]},
         "annotations": [annotation(*vote) for vote in own.items()], "predictions": []}
        for row, own in enumerate(votes)
    ]  # fmt: skip
    return write(path, "a.json", json.dumps(tasks)), "annotations"


def label_studio_csv(path, votes):
    lines = [
        {"id": row, "text": TEXTS[row], "annotator": who if tags else None, "lead_time": RANDOM.random(),
         "annotation_id": row * 9 + who if tags else None,
         "topic": tags and (tags[0] if len(tags) == 1 else json.dumps({"choices": tags}))}
        for row, own in enumerate(votes) for who, tags in own.items()
    ]  # fmt: skip
    return write(path, "a.csv", pd.DataFrame(lines).to_csv(index=False)), "topic"


def argilla(path, votes):
    frame = pd.DataFrame({"id": [f"r{row}" for row in range(20)], "text": TEXTS, "status": "completed"})
    frame["topic.responses"] = [list(own.values()) for own in votes]
    frame["topic.responses.users"] = [list(map(str, own)) for own in votes]
    frame["topic.responses.status"] = [["submitted" if t else "discarded" for t in o.values()] for o in votes]
    frame["topic.suggestion"] = TRUTH
    frame.to_parquet(path / "a.parquet")
    return path / "a.parquet", "topic.responses"


def argilla_json(path, votes):
    records = [
        {"id": f"r{row}", "fields": {"text": TEXTS[row]}, "suggestions": {"topic": {"value": TRUTH[row]}},
         "responses": {"topic": [{"value": tags, "user_id": who} for who, tags in own.items() if tags]}}
        for row, own in enumerate(votes)
    ]  # fmt: skip
    return write(path, "a.json", json.dumps(records)), "topic"


def prodigy_task(row, who, **said):
    hashes = {"_input_hash": -7 * row - 1, "_task_hash": int(RANDOM.integers(1e9))}
    return {"text": TEXTS[row], **hashes, "_annotator_id": f"s-{who}", **said}


def prodigy(path, votes):
    tasks = (
        prodigy_task(row, who, accept=tags or [], answer="accept" if tags else "ignore", options=TAGS)
        for row, own in enumerate(votes)
        for who, tags in own.items()
    )
    return as_lines(path, tasks), "accept"


def prodigy_binary(path, votes):
    tasks = (
        prodigy_task(
            row, who, label=tag, answer="ignore" if not tags else "accept" if tag in tags else "reject"
        )
        for row, own in enumerate(votes)
        for tag in TAGS
        for who, tags in own.items()
    )
    return as_lines(path, tasks), "label"


def mturk(path, votes):
    lines = [
        f"H{row},$0.05,A{row}-{who},W{who},{'Approved' if tags else 'Rejected'},{TEXTS[row]},"
        f"{'|'.join(tags or TAGS)},so {who}"
        for row, own in enumerate(votes)
        for who, tags in own.items()
    ]
    header = "HITId,Reward,AssignmentId,WorkerId,AssignmentStatus,Input.text,Answer.topic,Answer.why"
    header += ",Approve,Reject"
    return write(path, "a.csv", "\n".join([header, *lines])), "Answer.topic"


def doccano(path, votes):
    for who in votes[0]:
        lines = (
            {"id": n, "text": TEXTS[n], "label": o[who] or [], "Comments": []} for n, o in enumerate(votes)
        )
        write(path, f"user{who}.jsonl", "\n".join(map(json.dumps, lines)))
    return path, "label"


def doccano_with_users(path, votes):
    texts = (
        {"id": row, "text": TEXTS[row], "annotation_approver": None,
         "annotations": [{"label": tag, "user": who} for who, tags in own.items() for tag in tags or ()]}
        for row, own in enumerate(votes)
    )  # fmt: skip
    return as_lines(path, texts), "annotations"


def spacy(path, votes):
    cats = [own[0] and {tag: 0.9 if tag in own[0] else 0.0 for tag in TAGS} for own in votes]
    return as_lines(path, ({"text": t, "cats": c or {}} for t, c in zip(TEXTS, cats, strict=True))), "cats"


def spacy_list(path, votes):
    cats = [[{"label": t, "value": float(t in own[0])} for t in TAGS] if own[0] else [] for own in votes]
    return as_lines(path, ({"text": t, "cats": c} for t, c in zip(TEXTS, cats, strict=True))), "cats"


def hugging_face_table(numbers, feature):
    about = json.dumps({"info": {"features": {"text": {"_type": "Value"}, "label": feature}}})
    return pa.table({"text": TEXTS, "label": numbers}).replace_schema_metadata({"huggingface": about})


def hugging_face(path, votes):
    numbers = [[TAGS[::-1].index(tag) for tag in own[0]] if own[0] else [-1] for own in votes]
    feature = {"_type": "List", "feature": {"_type": "ClassLabel", "names": TAGS[::-1]}}
    pyarrow.parquet.write_table(hugging_face_table(numbers, feature), path / "a.parquet")
    return path / "a.parquet", "label"


def hugging_face_on_disk(path, votes):
    numbers = [[TAGS.index(tag) for tag in own[0]] if own[0] else [-1] for own in votes]
    table = hugging_face_table(numbers, [{"_type": "ClassLabel", "names": TAGS}])
    with pa.ipc.new_stream(path / "data-00000-of-00001.arrow", table.schema) as stream:
        stream.write_table(table, max_chunksize=7)
    write(path, "state.json", "{}")
    return path, "label"


WITH_VOTES = [label_studio, label_studio_csv, argilla, argilla_json, prodigy, prodigy_binary, mturk]
WITH_VOTES += [doccano, doccano_with_users]
ALONE = [spacy, spacy_list, hugging_face, hugging_face_on_disk]
EXPORTS = pytest.mark.parametrize(
    ("tool", "annotators"), [*((tool, 1) for tool in WITH_VOTES + ALONE), *((tool, 3) for tool in WITH_VOTES)]
)
ANSWERED = [row for row in range(20) if row not in SKIPPED]


@EXPORTS
def test_answers_are_votes_skips_are_unlabelled_and_only_the_text_is_a_feature(tmp_path, tool, annotators):
    path, column = tool(tmp_path, ballots(TRUTH, annotators))
    data = load_dataset(path, labels=column)
    expected = [np.isin(TAGS, TRUTH[row]) for row in ANSWERED]
    assert (list(data.outputs), data.source_rows.tolist()) == (TAGS, ANSWERED)
    same(data.y, expected)
    assert [list(texts) for texts in data.facts.texts.values()] == [[TEXTS[row] for row in ANSWERED]]
    assert len(data.schema.columns) == 1
    assert (data.annotators is None) == (annotators == 1)

    same(read_rows(data.schema, [str(path)], Request()).y, expected)
    same(encode(data.schema, pd.DataFrame({"text": TEXTS[:2]})), dense(data.X[:2]))


@pytest.mark.parametrize("tool", WITH_VOTES + ALONE)
def test_one_choice_each_is_a_target(tmp_path, tool):
    truth = [[TAGS[row % 3]] for row in range(20)]
    path, column = tool(tmp_path, ballots(truth, 2 if tool in WITH_VOTES else 1))
    data = load_dataset(path, target=column)
    assert [data.outputs[code] for code in data.y] == [truth[row][0] for row in ANSWERED]


def test_several_choices_are_no_target_and_a_question_may_be_named(tmp_path):
    path, _ = label_studio(tmp_path, ballots(TRUTH, 1))
    refused(path, target="annotations", saying=["a.json, item", "--labels"])
    same(load_dataset(path, labels="topic").y, load_dataset(path, labels="annotations").y)
    same(load_dataset(path, labels="topic", order_by="inner_id").facts.times, np.multiply(ANSWERED, 2))


def test_a_label_that_prodigy_did_not_ask_about_is_unknown_and_a_later_answer_counts(tmp_path):
    said = [
        (0, "a", "accept"),
        (1, "b", "accept"),
        (1, "a", "reject"),
        (2, "b", "accept"),
        (2, "b", "reject"),
    ]
    path = as_lines(tmp_path, (prodigy_task(row, 0, label=tag, answer=answer) for row, tag, answer in said))
    data = load_dataset(path, labels="label", text="text")
    same(np.where(data.facts.unknown, np.nan, data.y), [[1, np.nan], [0, 1], [np.nan, 0]])


def test_two_projects_may_use_the_same_ids(tmp_path):
    path, _ = label_studio(tmp_path, ballots(TRUTH, 1))
    other = write(tmp_path, "b.json", path.read_text().replace("card", "bill").replace("app", "site"))
    data = load_dataset(path, other, labels="annotations")
    assert (len(data.y), data.ids[0], data.ids[-1]) == (36, "a:0", "b:19")


def test_an_empty_doccano_label_may_mean_no_tag(tmp_path):
    path, _ = doccano(tmp_path, ballots(TRUTH, 1))
    assert warned(load_dataset(path, labels="label"), "2 unlabelled rows")
    assert len(load_dataset(path, labels="label", blank="no").y) == 20


def test_a_category_that_spacy_did_not_judge_is_unknown(tmp_path):
    cats = [{"a": row % 2, "b": 1 - row % 2} | ({"c": row % 4 // 2} if row < 10 else {}) for row in range(20)]
    pairs = [[text, {"cats": own}] for text, own in zip(TEXTS, cats, strict=True)]
    data = load_dataset(write(tmp_path, "a.json", json.dumps(pairs)), labels="cats")
    assert data.facts.unknown.sum(axis=0).tolist() == [0, 0, 10]


def test_a_single_category_is_a_yes_or_no(tmp_path):
    said = ["accept", "reject"] * 10
    tasks = (prodigy_task(row, 0, label="RUDE", answer=said[row]) for row in range(20))
    data = load_dataset(as_lines(tmp_path, tasks), target="label")
    assert [data.schema.outputs[own] for own in data.y] == ["yes", "no"] * 10


def test_prodigys_numbered_options_have_their_texts(tmp_path):
    options = [{"id": place, "text": tag} for place, tag in enumerate(TAGS)]
    tasks = (prodigy_task(row, 0, accept=[row % 3], answer="accept", options=options) for row in range(20))
    assert list(load_dataset(as_lines(tmp_path, tasks), target="accept").schema.outputs) == TAGS


def test_two_questions_are_not_merged(tmp_path):
    def results(row):
        return [
            {"from_name": "topic", "value": {"choices": TRUTH[row]}},
            {"from_name": "stars", "value": {"rating": row % 5}},
        ]

    tasks = [{"data": {"text": TEXTS[row]}, "annotations": [{"result": results(row)}]} for row in range(20)]
    path = write(tmp_path, "a.json", json.dumps(tasks))
    with pytest.raises(InputError, match="'stars', 'topic'"):
        load_dataset(path, labels="annotations")
    assert list(load_dataset(path, labels="topic").schema.outputs) == TAGS


def test_argillas_first_version_has_no_bookkeeping_as_features(tmp_path):
    records = (
        {"text": text, "inputs": {"text": text}, "prediction": [{"label": tags[0], "score": 0.9}],
         "annotation": tags[0], "annotation_agent": "me", "status": "Discarded" if row == 3 else "Validated",
         "id": f"r{row}", "metrics": {"text_length": len(text)}}
        for row, (text, tags) in enumerate(zip(TEXTS, TRUTH, strict=True))
    )  # fmt: skip
    data = load_dataset(as_lines(tmp_path, records), target="annotation")
    assert ([column.name for column in data.schema.columns], len(data.y)) == (["text"], 19)


def test_an_option_keeps_its_own_comma(tmp_path):
    cells = ["Email", "Phone, mobile or landline", "Email, Phone, mobile or landline", "Post, Email"] * 5
    path = write(tmp_path, "a.csv", pd.DataFrame({"age": range(20, 80, 3), "how": cells}).to_csv(index=False))
    assert list(load_dataset(path, labels="how").schema.outputs) == [
        "Email",
        "Phone, mobile or landline",
        "Post",
    ]
