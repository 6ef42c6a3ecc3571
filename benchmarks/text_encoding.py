"""How the time and memory to encode texts grow with their number, beside scikit-learn's vectorisers.

    python -m benchmarks.text_encoding

It reads a tenth of GoEmotions' training file, and then all of it. Memory is the peak of what Python and NumPy
allocate, in a run of its own. DISTPML_DATA names the folder of benchmark files.
"""

import os
import tempfile
import time
import tracemalloc
from pathlib import Path

import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer

from distpml import load_dataset


def ours(path):
    load_dataset(path, labels="tags")


def plain(path):
    texts = pd.read_csv(path)["text"]
    CountVectorizer(ngram_range=(1, 2), min_df=2).fit_transform(texts)
    CountVectorizer(analyzer="char_wb", ngram_range=(2, 5), min_df=2).fit_transform(texts)


def seconds(encode, path):
    started = time.process_time()
    encode(path)
    return time.process_time() - started


def megabytes(encode, path):
    tracemalloc.start()
    encode(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


if __name__ == "__main__":
    whole = Path(os.environ["DISTPML_DATA"], "text/goemotions_train.csv")
    with tempfile.TemporaryDirectory() as scratch:
        pd.read_csv(whole)[::10].to_csv(tenth := Path(scratch, "tenth.csv"), index=False)
        few, many, peer = (
            min(seconds(*run) for _ in range(2)) for run in ((ours, tenth), (ours, whole), (plain, whole))
        )
        print(f"CPU seconds: {few:.2f} and {many:.2f}, {many / few:.1f}×; {many / peer:.2f}× scikit-learn's")
        few, many = megabytes(ours, tenth), megabytes(ours, whole)
        print(f"MB: {few:.0f} and {many:.0f}, {many / few:.1f}×")
