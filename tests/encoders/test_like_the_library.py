"""Vectors are those of `SentenceTransformer.encode`, for small networks of random weights and every make."""

import json
import string

import numpy as np
import pandas as pd
import pytest

from distpml import InputError, load_dataset
from distpml.data.new_rows.frames import encode
from distpml.data.schema import Schema
from distpml.encoders.embedding import key_of
from distpml.encoders.finding import TEXT, find_encoder
from distpml.encoders.recipe import FIRST, Recipe
from distpml.encoders.store import Store
from distpml.features.kind import EMBEDDING
from distpml.numerics.views import view_slices

pytestmark = pytest.mark.slow
TEXTS = ["a b", "The card is lost", "the  card is here", "b?", "x y z " * 8 + "a", "the card at last"]
PROMPT = {"prompts": {"topic": "topic: "}, "default_prompt_name": "topic"}
MAKES = {
    "mean": {},
    "first token": {"pooling": {"pooling_mode": "cls"}},
    "last token": {"pooling": {"pooling_mode": "lasttoken"}, **PROMPT},
    "prompt": PROMPT,
    "prompt that is not pooled": {"pooling": {"include_prompt": False}, **PROMPT},
    "prompt that is no default": {"prompts": {"query": "query: "}},
    "fewer dimensions": {"truncate_dim": 8},
    "long window": {"window": 700},
}


def saved(folder, pooling=None, window=40, **settings):
    library = pytest.importorskip("sentence_transformers")
    import torch
    import transformers

    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ":", "?", *string.ascii_lowercase]
    pieces += [f"##{letter}" for letter in string.ascii_lowercase]
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    config = transformers.BertConfig(
        vocab_size=len(pieces), max_position_embeddings=window, initializer_range=0.5, **sizes
    )
    torch.manual_seed(0)
    transformers.BertModel(config).save_pretrained(folder / "base")
    vocabulary = {piece: number for number, piece in enumerate(pieces)}
    transformers.BertTokenizer(vocab=vocabulary).save_pretrained(folder / "base")
    base, pooler = library.SentenceTransformer(str(folder / "base"), device="cpu")
    model = library.SentenceTransformer(modules=[base, type(pooler)(16, **pooling or {})], **settings)
    model.save(str(folder / "encoder"), create_model_card=False)
    return folder / "encoder"


def theirs(folder, texts, **settings):
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(str(folder)).encode(texts, normalize_embeddings=True, **settings)


def ours(folder, texts):
    from distpml.encoders.networks import embed_here

    return np.array(embed_here(folder, TEXT, texts))


@pytest.mark.parametrize("make", MAKES)
def test_together_and_alone(tmp_path, make):
    folder = saved(tmp_path, **MAKES[make])
    texts = TEXTS + ["a b c " * 100 + "x y " * 150] * (make == "long window")
    expected = theirs(folder, texts)
    np.testing.assert_allclose(ours(folder, texts), expected, atol=1e-3)
    np.testing.assert_allclose([ours(folder, [text])[0] for text in texts], expected, atol=1e-3)


def test_each_window_of_a_long_text_gets_the_prompt(tmp_path):
    folder = saved(tmp_path, **PROMPT)
    halves = [" ".join("abc" * 10), " ".join("xyz" * 10)]
    mean = theirs(folder, halves).mean(axis=0)
    np.testing.assert_allclose(ours(folder, [" ".join(halves)])[0], mean / np.linalg.norm(mean), atol=2e-3)


def vectors_in(X, schema):
    return X[:, view_slices(schema.view_sizes)[schema.view_units.index(EMBEDDING)]].toarray()


def test_a_search_takes_no_vector_of_the_first_recipe_and_its_models_keep_theirs(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    folder = saved(tmp_path, **PROMPT)
    rows = pd.DataFrame({"text": TEXTS, "y": np.arange(6) * 1.5})
    rows.to_csv(tmp_path / "rows.csv", index=False)
    stale = {key_of(text.encode()): np.ones(16) for text in rows["text"]}
    Store(find_encoder(str(folder)).revision, Recipe(FIRST)).write(stale)

    data = load_dataset(tmp_path / "rows.csv", target="y", text="text", encoder=folder)
    np.testing.assert_allclose(vectors_in(data.X, data.schema), theirs(folder, TEXTS), atol=1e-3)

    stored = json.loads(json.dumps(data.schema.to_dict()))
    del stored["columns"][0]["learned"]["recipe"]
    vectors = vectors_in(encode(Schema.from_dict(stored), rows[["text"]]), data.schema)
    np.testing.assert_allclose(vectors, theirs(folder, TEXTS, prompt=""), atol=0.03)


def test_a_folder_without_a_vocabulary_is_refused(tmp_path):
    folder = saved(tmp_path)
    (folder / "tokenizer.json").unlink()
    with pytest.raises(InputError, match="cannot be loaded"):
        ours(folder, TEXTS)
