"""Writes the reference of the commands and of the Python names, from the help and the docstrings.

python docs/generate.py
"""

import argparse
import inspect
import re
import textwrap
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
    """As Markdown, with flags set as code. What is code already stays as it is."""
    pieces = text.replace("%%", "%").replace("``", "`").split("`")
    for place in range(0, len(pieces), 2):
        plain = re.sub(r"([*|\[])", r"\\\1", pieces[place]).replace("<", "&lt;")
        pieces[place] = re.sub(r"(?<![\w-])--[a-z][a-z-]*", r"`\g<0>`", plain)
    return "`".join(pieces)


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
    parts += (part for paragraph in inspect.getdoc(thing).split("\n\n") for part in _paragraph(paragraph))
    members = vars(thing).items() if isinstance(thing, type) else ()
    for method, function in members:
        if inspect.isfunction(function) and function.__doc__ and not method.startswith(("_", "set_")):
            parts += _described("###", method, function)
    return parts


def _paragraph(text: str) -> list[str]:
    """Of a docstring in NumPy's or Google's style."""
    heading = re.match(r"(\w+)(:\n|\n-+\n)", text)
    title = [f"**{heading[1]}**"] if heading else []
    text = textwrap.dedent(text[heading.end() :]) if heading else text
    if text.startswith(">>>"):
        return [*title, f"```pycon\n{text}\n```"]
    if heading and heading[1] != "Returns":
        return [*title, "\n".join(map(_entry, re.split(r"\n(?=\S)", text)))]
    return [*title, _escaped(text)]


def _entry(text: str) -> str:
    names, _, meaning = text.partition(":")
    meaning = re.sub(r"\A(.*[^.,;\n])\n(?= +[A-Z][a-z])", r"\1. ", meaning)  # after a line of types
    return f"- `{names.strip()}`: {_escaped(' '.join(meaning.split()))}"


PAGES = {"commands.md": commands, "python.md": python_names}

if __name__ == "__main__":
    for page, write in PAGES.items():
        Path(__file__).with_name("reference").joinpath(page).write_text(write())
