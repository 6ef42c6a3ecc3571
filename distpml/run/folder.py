"""The folder that holds a run: who may write to it, and what it was started with."""

import fcntl
import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import IO, Any

from pydantic import ValidationError

from distpml.errors import InputError
from distpml.outputs import put, remove, replacing, writing
from distpml.reporting.summary import Summary

FORMAT = 1
MANIFEST_FORMAT = 2  # which may mark trials as outdated
RESULT_FILES = (
    "summary.json",
    "trials.csv",
    "suspects.csv",
    "missing.csv",
    "to_verify.csv",
    "unlabelled.csv",
    "labelled.csv",
    "annotators.csv",
    "consensus.csv",
    "views.csv",
    "features.csv",
    "features_by_output.csv",
    "splits.csv",
    "groups.csv",
    "subgroups.csv",
    "out_of_fold.csv",
    "cohort.csv",
    "equation.csv",
    "details.json",
    "report.html",
)
_JSON_RESULTS = ("summary.json", "details.json", "results.json")  # any other JSON is a working file
MANIFEST = "search.json"
FIGURES = "figures"  # a folder
SEARCH = "search"  # the command that a run's results count as outputs of, whichever one wrote them


class OtherSearchError(InputError):
    def __init__(self, path: Path, differences: str) -> None:
        super().__init__(path, differences)
        self.path = path
        self.differences = differences

    def __str__(self) -> str:
        remedy = "Repeat its command to resume it, or choose another --out."
        return f"{self.path} holds another search: {self.differences}. {remedy}"


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.model = path / "model"
        self.study = path / "study.journal"
        self.chances = path / "chances.npz"
        self.beliefs = path / "beliefs.npz"
        self.checked = path / "checked.csv"
        self.predictions = path / "predictions"

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The lock is the kernel's, on the folder itself, so it cannot outlive its process."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            descriptor = os.open(self.path, os.O_RDONLY)
        except (FileExistsError, NotADirectoryError, PermissionError) as error:
            raise InputError(
                f"{self.path} cannot be a run folder: {error.strerror}. Choose another --out."
            ) from None
        try:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(
                    f"{self.path} is in use by another search. Wait, or choose another --out."
                ) from None
            if (self.path / MANIFEST).exists():
                self._remove_drafts()
            yield
        finally:
            os.close(descriptor)

    def _remove_drafts(self) -> None:
        """Those that a killed search left."""
        for draft in (*self.path.glob(".parts-*"), *self.path.glob(".model.*/")):
            if draft.name != ".model.old" or self.model.exists():
                shutil.rmtree(draft, ignore_errors=True)
            else:
                draft.rename(self.model)

    def read(self, name: str) -> dict[str, Any] | None:
        """A versioned JSON file, if it is there."""
        path = self.path / name
        try:
            content: dict[str, Any] = json.loads(path.read_text(encoding="utf-8"))
            newer = content["format"] > (MANIFEST_FORMAT if name == MANIFEST else FORMAT)
        except FileNotFoundError:
            return None
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{path} is damaged, or is not distpml's. Choose another --out.") from None
        if newer:
            raise InputError(
                f"{path} has format {content['format']}, from a newer distpml. Upgrade to read it."
            )
        return content

    def read_summary(self) -> Summary | None:
        stored = self.read("summary.json")
        try:
            return None if stored is None else Summary.from_dict(stored)
        except ValidationError as error:
            fields = ", ".join(dict.fromkeys(str(fault["loc"][0]) for fault in error.errors()))
            raise InputError(
                f"{self.path / 'summary.json'} lacks {fields} as a search writes them. Name a run folder."
            ) from None

    def write(self, name: str, content: Mapping[str, Any]) -> None:
        with self.writing(name) if name in _JSON_RESULTS else replacing(self.path / name) as file:
            json.dump(
                {"format": FORMAT, **content},
                file,
                indent=2,
                ensure_ascii=False,
                default=repr,
            )
            file.write("\n")

    def resume(self, identity: Mapping[str, Any]) -> dict[str, Any] | None:
        """What the run was started with, if it has been started. Refuses a run with another identity."""
        manifest = self.read(MANIFEST)
        if manifest is None:
            taken = [
                name
                for name in (
                    *RESULT_FILES,
                    "model",
                    "predictions",
                    self.study.name,
                    self.chances.name,
                    self.beliefs.name,
                )
                if (self.path / name).exists()
            ]
            if taken:
                raise InputError(
                    f"{self.path} is no run folder, and its {taken[0]} would be lost. Choose another --out."
                )
        elif differences := list(
            _differences(manifest["identity"], json.loads(json.dumps(identity, default=repr)))
        ):
            raise OtherSearchError(self.path, "; ".join(differences))
        return manifest

    def writing(self, name: str) -> AbstractContextManager[IO[str]]:
        """Write one of the results. If the user has changed the earlier one, that is set aside."""
        return writing(self.path / name, SEARCH)

    def remove(self, name: str) -> None:
        remove(self.path / name, SEARCH)

    @contextmanager
    def replacing_model(self) -> Iterator[Path]:
        """Yields a path to build the model at. It takes the old one's place only when whole."""
        draft = self.path / ".model.new"
        try:
            yield draft
            put(draft, self.model, SEARCH)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def _differences(stored: Mapping[str, Any], now: Mapping[str, Any], within: str = "") -> Iterator[str]:
    for key in dict.fromkeys([*stored, *now]):
        before = stored.get(key)
        after = now.get(key)
        if before == after:
            continue
        if key == "data" and not within:
            parts = [
                part for part in {**stored[key], **now[key]} if stored[key].get(part) != now[key].get(part)
            ]
            yield f"the data differs in its {', '.join(parts)}"
        elif isinstance(before, dict) and isinstance(after, dict):
            yield from _differences(before, after, f"{within}{key}.")
        else:
            yield f"{within}{key} was {_shown(before)} and is now {_shown(after)}"


def _shown(value: Any) -> str:
    return (
        "not given"
        if value is None or value == []
        else "given"
        if isinstance(value, dict)
        else json.dumps(value)
    )
