"""The XML file in which Mulan lists an ARFF file's labels."""

import re
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from distpml.errors import InputError
from distpml.readers import split_suffix
from distpml.readers.text_files import read_text
from distpml.tables.request import Finder
from distpml.tables.words import listed


def mulan_labels(arff: Path, attributes: Sequence[str]) -> tuple[str, ...]:
    """The labels in the attributes' order, or none. ``birds.xml`` also serves ``birds-train.arff``."""
    stem = split_suffix(arff)[0].casefold()
    beside = {file.stem.casefold(): file for file in arff.parent.glob("*.[xX][mM][lL]")}
    fitting = [name for name in beside if re.fullmatch(rf"{re.escape(name)}([-_. ].*|train.*|test.*)?", stem)]
    if not fitting:
        return ()
    path = beside[max(fitting, key=len)]
    finder = Finder(attributes)
    found = {name: finder.named(name) for name in _label_names(path)}
    if unknown := [name for name, attribute in found.items() if attribute is None]:
        raise InputError(
            f"{path} lists the labels {listed(unknown)}, which {arff} lacks. Make the names agree."
        )
    labels = set(found.values())
    return tuple(name for name in attributes if name in labels)


def _label_names(path: Path) -> list[str]:
    text = read_text(path).strip()
    if "<!ENTITY" in text:
        raise InputError(
            f"{path}: XML entities are not read, since they can swell without limit. Remove them."
        )
    try:
        root = ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise InputError(f"{path}: the XML is damaged ({error}). Correct it, or copy it again.") from error
    names = [node.get("name", "") for node in root.iter() if node.tag.rpartition("}")[2] == "label"]
    if not names:
        raise InputError(f'{path}: no <label name="…"> is listed. List the labels, or move the file away.')
    return names
