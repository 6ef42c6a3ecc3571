"""The encoders that a user names, and whether the data has a use for them."""

import os
from collections.abc import Mapping
from typing import Any

from distpml.data.schema import Schema
from distpml.encoders.finding import IMAGE, RECOMMENDED, TEXT, Encoder, find_encoder
from distpml.errors import InputError
from distpml.features.kinds.text import FreeText


def find_encoders(given: Any, has_images: bool = False) -> dict[str, Encoder]:
    """By what they take. ``given`` is a name or a folder, several, or none."""
    found: dict[str, Encoder] = {}
    for name in [given] if isinstance(given, str | os.PathLike) else given or ():
        encoder = find_encoder(os.fspath(name))
        if found.setdefault(encoder.takes, encoder) != encoder:
            raise InputError(f"--encoder names two models for {encoder.takes}s. Give one of each kind.")
    if has_images and IMAGE not in found:
        raise InputError(f"--images needs an encoder for images. Add --encoder {RECOMMENDED[IMAGE]}.")
    return found


def require_used(encoders: Mapping[str, Encoder], schema: Schema, warnings: tuple[str, ...]) -> None:
    for takes, encoder in encoders.items():
        if encoder.name not in schema.encoders:
            flag = "--text" if takes == TEXT else "--images"
            reason = f"The encoder {encoder.name} takes {takes}s, and no column was read as such."
            raise InputError(" ".join([reason, *warnings, f"Name one in {flag}."]))


def encoder_hint(schema: Schema) -> str | None:
    if not any(type(column.kind) is FreeText for column in schema.columns):
        return None
    return f"A pretrained model often improves on text: for English, add --encoder {RECOMMENDED[TEXT]}."
