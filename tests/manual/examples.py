"""Runs the manual's commands and Python examples in this folder, on one Ray and with small budgets."""

import re
import runpy
import shlex
import sys

from distpml.cli.main import main
from tests.commands import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
SMALL_BUDGETS = {"search": "--trials 2 --folds 2", "compare": "--trials 1 --folds 2"}
# These serve until they are stopped, or need hosts. tests/cli and tests/cluster run them.
ELSEWHERE = re.compile(r"distpml (ui|cluster (?!init|pack))")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def commands(page):
    """Each as its words. Those with a placeholder are left out."""
    pattern = r"(?:^|^\$ |&& \.venv/bin/)((?:distpml [a-z]+|python docs/)[^`\n]*)$"
    text = "".join(blocks(page, "sh") + blocks(page, "console"))
    shown = re.findall(pattern, text, re.MULTILINE)
    return [shlex.split(line, comments=True) for line in shown if not re.search("…|NAME", line)]


def run(words):
    if words[0] == "python":
        sys.argv = words[1:]
        runpy.run_path(ROOT / words[1], run_name="__main__")
        return
    try:
        main([*words[1:], *SMALL_BUDGETS.get(words[1], "").split()])
    except SystemExit as ending:
        if ending.code:
            raise


if __name__ == "__main__":
    from distpml.runtime.session import open_session

    with open_session():
        for page in PAGES:
            if page.parent.name == "tutorials":  # tests/tutorials follows these
                continue
            for words in commands(page):
                if not ELSEWHERE.match(line := shlex.join(words)):
                    print(f"{page.name}: {line}", file=sys.stderr, flush=True)
                    run(words)
            for code in blocks(page, "python"):
                exec(compile(code, page.name, "exec"), {})
