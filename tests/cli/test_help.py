"""The help of `search` is the reference for its flags, and starts with those that most people need."""

import re

import pytest

from distpml.cli.main import _parse
from distpml.errors import InputError


@pytest.fixture
def shown(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    with pytest.raises(SystemExit):
        _parse(["search", "--help-all"])
    return capsys.readouterr().out


def groups(text):
    sections = re.findall(r"^(\w[^\n:]*):\n((?:(?:  .*)?\n)+)", text, re.MULTILINE)
    return {title: re.findall(r"^  (--[a-z-]+|DATA)", body, re.MULTILINE) for title, body in sections}


def test_examples_come_first_then_what_most_need_and_benchmarking_last(shown):
    found = groups(shown)
    examples, first, *others, last = found
    assert shown.splitlines()[1] == "" and examples == "examples"
    assert " ".join(found[first]) == (
        "DATA --labels --target --duration --event "
        "--id --view --time --out --checked --test --group --order-by"
    )
    assert shown[: shown.index(f"\n{others[0]}:")].count("\n") <= 45
    assert all(0 < len(found[title]) <= 10 for title in others)
    assert (last, found[last]) == ("benchmarking", ["--false-labels", "--map-views", "--drop-views"])


def test_the_plain_help_shows_a_dozen_flags_and_the_way_to_the_others(capsys):
    with pytest.raises(SystemExit):
        _parse(["search", "--help"])
    brief = capsys.readouterr().out

    assert sum(map(len, groups(brief).values())) == 13
    assert brief.endswith("distpml search --help-all\n")


def test_every_flag_is_explained_once_within_the_terminal(shown):
    listed = [name for names in groups(shown).values() for name in names]
    taken = set(vars(_parse(["search", "demo:text"]))) - {"run"}
    assert sorted(name.lstrip("-").replace("-", "_").lower() for name in listed) == sorted(taken)
    assert set(re.findall(r"--[a-z-]+", shown)) - {"--help"} <= set(listed)
    assert max(map(len, shown.splitlines())) <= 80


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("search x --lables y", "--labels"),
        ("search x --hlep", "--help"),
        ("cluster --time status x", "--help"),
    ],
)
def test_only_a_commands_own_flags_are_offered_for_a_wrong_one(line, offered):
    with pytest.raises(InputError, match=f"does not take '--[a-z]+'[^-]*{offered}"):
        _parse(line.split())
