"""How a command read its data, so that `distpml refit` can read it again."""

import os
from collections.abc import Mapping, Sequence
from contextlib import chdir
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    from distpml.data.dataset import Dataset

SOURCE = "source"  # in a manifest


@dataclass(frozen=True)
class Source:
    data: Sequence[str]
    keywords: Mapping[str, Any]  # of ``load_dataset``
    modules: Sequence[str] = ()  # the folders of the user's spaces
    folder: Path = field(default_factory=Path.cwd)  # from which all these paths lead
    command: Sequence[str] = ()  # the search's words, without passwords, for the next round of a review

    def load(self, seed: int = 0) -> "Dataset":
        from distpml.data.load import load_dataset

        with chdir(self.folder):
            return load_dataset(*self.data, **{"seed": seed, **self.keywords})

    def record(self, run: Path) -> dict[str, Any]:
        places = {"folder": str(self.folder), "from_here": os.path.relpath(self.folder, run.resolve())}
        return {
            "data": self.data,
            "keywords": self.keywords,
            "modules": self.modules,
            "command": self.command,
            **places,
        }

    @classmethod
    def of(cls, record: Mapping[str, Any], run: Path) -> Self:
        """The run may have been moved with its data, or without."""
        first = record["data"][0]
        places = [(run / record["from_here"]).resolve(), Path(record["folder"]), Path.cwd()]
        names = {first, first.partition("=")[2] or first}
        folder = next((p for p in places if any((p / name).exists() for name in names)), places[-1])
        return cls(record["data"], record["keywords"], record["modules"], folder, record.get("command", ()))
