"""Flags as data, so that each command can put the ones it shares in its own order."""

import argparse
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

MOST_NEEDED = "what most searches need"  # the title of the one group that --help shows, where there is one


@dataclass(frozen=True)
class Group:
    """A section of a command's help."""

    title: str
    flags: Mapping[str, Mapping[str, Any]]  # the keywords of ``add_argument``, by flag
    note: str | None = None


def flag(metavar: str | None, help: str, **settings: Any) -> dict[str, Any]:
    return {"metavar": metavar, "help": help, **settings}


def switch(help: str) -> dict[str, Any]:
    return {"action": "store_true", "help": help}


def with_commas(kind: type, advice: str) -> Callable[[str], list[Any]]:
    """The type of a flag that lists numbers."""

    def convert(text: str) -> list[Any]:
        try:
            return [kind(word) for word in text.split(",")]
        except ValueError:
            raise argparse.ArgumentTypeError(f"{advice}, not {text!r}") from None

    return convert


def add_groups(parser: argparse.ArgumentParser, *groups: Group) -> None:
    for group in groups:
        section = parser.add_argument_group(group.title, group.note)
        for name, settings in group.flags.items():
            section.add_argument(name, **settings)


def moved_first(title: str, names: Sequence[str], *groups: Group) -> list[Group]:
    """The groups, behind a new one that takes these flags from them."""
    flags = {name: settings for group in groups for name, settings in group.flags.items()}
    return [
        Group(title, {name: flags[name] for name in names}),
        *(replace(each, flags={n: flags[n] for n in each.flags if n not in names}) for each in groups),
    ]
