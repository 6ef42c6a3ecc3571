"""What the page shows of one row."""

import base64
import io
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from distpml.data.dataset import Dataset
from distpml.data.review.excerpts import fields_of
from distpml.encoders.pictures import decode, read_picture
from distpml.errors import InputError
from distpml.features.kinds.embedded import Picture
from distpml.model.reasons import Explainer
from distpml.model.storage import read_model
from distpml.run.folder import RunFolder

_LONGEST = 20_000  # characters of one text
_MOST_FIELDS = 60
_PICTURE = 800  # pixels


class Cards:
    def __init__(self, run: RunFolder, data: Dataset) -> None:
        self._run = run
        self._data = data

    def content(self, row: int) -> dict[str, Any]:
        data = self._data
        images = data.schema.image_columns
        texts = {
            name: cells[row] for name, cells in data.facts.texts.items() if cells[row] and name not in images
        }
        return {
            "place": int(data.places[row]),
            "id": None if data.ids is None else str(data.ids[row]),
            "texts": [(name, text[:_LONGEST] + "…" * (len(text) > _LONGEST)) for name, text in texts.items()],
            "fields": list(islice(fields_of(data.schema, data.X, row), _MOST_FIELDS)),
            "pictures": [self._picture(name, row) for name in images],
        }

    def reasons(self, row: int, names: list[str]) -> dict[str, list[str]]:
        """For each of these tags, the words or columns for which the run's model would give it."""
        if self._explaining is None:
            return {}
        explainer, outputs = self._explaining
        asked = np.array([outputs.index(name) for name in names if name in outputs], dtype=int)
        [found] = explainer.reasons(self._data.X[row : row + 1], [asked])
        words = {outputs[k]: [explainer.parts.names[each.part] for each in own] for k, own in found.items()}
        return {
            name: [word for word in own if len(word) > 1 or not word.isascii()] for name, own in words.items()
        }

    @cached_property
    def _explaining(self) -> tuple[Explainer, tuple[str, ...]] | None:
        try:
            model = read_model(self._run.model / "data" / "distpml", shipped_with=self._run.path)
            return Explainer(model), model.schema.outputs
        except InputError:  # it needs the user's trust, and the page can do without
            return None

    def _picture(self, name: str, row: int) -> str | None:
        """As a JPEG in base 64."""
        [kind] = (column.kind for column in self._data.schema.columns if column.name == name)
        content = read_picture(Path(self._data.facts.texts[name][row]))
        if not (
            isinstance(kind, Picture) and content and (picture := decode(content, _PICTURE, kind.levels))
        ):
            return None
        picture.thumbnail((_PICTURE, _PICTURE))
        picture.save(file := io.BytesIO(), "JPEG", quality=88)
        return base64.b64encode(file.getvalue()).decode()
