"""Finds the rows that show the same image, even at another size or quality.

It compares pixels and not an encoder's vectors, whose last digits depend on the machine, as no fold may.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from distpml.numerics.arrays import Array

_SIDE = 8  # pixels of a sketch
_ALIKE = 0.997  # the correlation of two sketches. A JPEG's losses leave more, and a second shot has less
_NEIGHBOURS = 10


def image_links(paths: Sequence[str], levels: tuple[float, ...], most_rows: float) -> Array:
    """Pairs of rows, as two lines. An image in more than ``most_rows`` is a placeholder, and links none."""
    by_path = {path: sketch for path in set(paths) if (sketch := _sketch(path, levels)) is not None}
    rows = np.flatnonzero([path in by_path for path in paths])
    if not len(rows):
        return np.empty((2, 0), int)
    of_rows = np.array([by_path[path] for path in paths if path in by_path])
    sketches, equal = np.unique(of_rows, axis=0, return_inverse=True)
    links = []
    for codes in (equal, _families(sketches)[equal]):
        firsts = rows[np.unique(codes, return_index=True)[1]]
        links.append(np.array([rows, firsts[codes]])[:, np.bincount(codes)[codes] <= most_rows])
    return np.hstack(links)


def _sketch(path: str, levels: tuple[float, ...]) -> Array | None:
    from distpml.encoders.pictures import decode, read_picture

    content = read_picture(Path(path)) if path else None
    picture = decode(content, 16 * _SIDE, levels) if content else None
    return np.asarray(picture.resize((_SIDE, _SIDE))).ravel() if picture else None


def _families(sketches: Array) -> Array:
    """A code that each sketch shares with those that are nearly the same."""
    from sklearn.neighbors import kneighbors_graph
    from sklearn.preprocessing import normalize

    if len(sketches) == 1:
        return np.zeros(1, int)
    own = sketches - sketches.mean(axis=0)  # what all share, such as a fixed camera's view, is no likeness
    own = normalize(own - own.mean(axis=1, keepdims=True))
    graph = kneighbors_graph(own, min(_NEIGHBOURS, len(own) - 1), mode="distance").tocoo()
    near = (graph.data**2 < 2 * (1 - _ALIKE)) & own.any(axis=1)[graph.row]
    links = sparse.coo_array((np.ones(near.sum()), (graph.row[near], graph.col[near])), graph.shape)
    return connected_components(links, directed=False)[1]
