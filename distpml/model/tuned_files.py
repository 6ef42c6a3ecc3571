"""The weights of a fine-tuned encoder are stored as safetensors files, beside the rest of the model."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any


@contextmanager
def weights_set_aside(estimators: Sequence[Any], folder: Path) -> Iterator[None]:
    """Meanwhile they are in their files, and not in the estimators."""
    weights = {path: (each, each.tuned_weights_) for path, each in _files(estimators, folder)}
    for path, (estimator, content) in weights.items():
        path.write_bytes(content)
        estimator.tuned_weights_ = None
    try:
        yield
    finally:
        for estimator, content in weights.values():
            estimator.tuned_weights_ = content


def read_weights(estimators: Sequence[Any], folder: Path) -> None:
    for path, estimator in _files(estimators, folder):
        estimator.tuned_weights_ = estimator.tuned_weights_ or path.read_bytes()  # a pickle has its own


def _files(estimators: Sequence[Any], folder: Path) -> Iterator[tuple[Path, Any]]:
    for place, estimator in enumerate(estimators):
        if hasattr(estimator, "tuned_weights_"):
            yield folder / f"tuned-{place}.safetensors", estimator
