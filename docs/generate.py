"""Writes the reference of the commands and of the Python names, from the help and the docstrings.

python docs/generate.py
"""

import argparse
import inspect
import re
from pathlib import Path

import distpml
from distpml.cli.main import command_parsers

_NOTE = "<!-- Written by docs/generate.py. Change the {} that it is made from, and run that again. -->"


def commands() -> str:
    parts = [
        "# Commands",
        _NOTE.format("help"),
        "This page lists every command with all its flags. `distpml COMMAND --help` shows the same in a "
        "terminal.",
    ]
    for parser in command_parsers().values():
        parts += _command(parser)
    return "\n\n".join(parts) + "\n"


def _command(parser: argparse.ArgumentParser) -> list[str]:
    summary, _, more = (parser.description or "").partition("\n\n")
    parts = [
        f"## {parser.prog}",
        summary,
        *(f"```text\n{each}\n```" for each in (more, parser.epilog) if each),
    ]
    steps = []
    for group in parser._action_groups:
        shown = [each for each in group._group_actions if each.help != argparse.SUPPRESS]
        steps += [each for each in shown if isinstance(each, argparse._SubParsersAction)]
        if lines := [_flag(each) for each in shown if each not in steps]:
            is_plain = group.title in ("positional arguments", "options")
            title = "" if is_plain else f"**{group.title[0].upper()}{group.title[1:]}.**"
            note = _escaped(" ".join((group.description or "").split()))
            parts += filter(
                None, [f"{title} {note}".strip(), "\n".join(["| Argument | Meaning |", "|---|---|", *lines])]
            )
    return [*parts, *(part for each in steps for step in each.choices.values() for part in _command(step))]


def _flag(action: argparse.Action) -> str:
    value = action.metavar or (
        "{" + ",".join(action.choices) + "}" if action.choices else action.dest.upper()
    )
    name = " ".join([*action.option_strings, *[value] * (action.nargs != 0)])
    return f"| `{name}` | {_escaped(action.help or '')} |"


def _escaped(text: str) -> str:
    return re.sub(r"([*|<\[])", r"\\\1", text.replace("%%", "%"))


def python_names() -> str:
    parts = [
        "# Python names",
        _NOTE.format("docstring"),
        "These names in `distpml` are its whole public interface. The tests run every example on this page.",
    ]
    for name in distpml.__all__:
        parts += _described("##", name, getattr(distpml, name))
    from distpml.model.public import Model

    return "\n\n".join([*parts, *_described("##", "The model", Model)]) + "\n"


def _described(level: str, name: str, thing: object) -> list[str]:
    parts = [f"{level} {name}"]
    if name.isidentifier() and not (isinstance(thing, type) and issubclass(thing, Exception)):
        arguments = [
            each.replace(annotation=each.empty)
            for each in inspect.signature(thing).parameters.values()
            if each.name != "self"
        ]
        parts.append(f"`{name}{inspect.Signature(arguments)}`")
    parts.append(f"```text\n{inspect.getdoc(thing)}\n```")
    members = vars(thing).items() if isinstance(thing, type) else ()
    for method, function in members:
        if inspect.isfunction(function) and function.__doc__ and not method.startswith(("_", "set_")):
            parts += _described("###", method, function)
    return parts


PAGES = {"commands.md": commands, "python.md": python_names}

if __name__ == "__main__":
    for page, write in PAGES.items():
        Path(__file__).with_name("reference").joinpath(page).write_text(write())
