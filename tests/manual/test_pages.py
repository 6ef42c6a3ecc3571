"""The manual's links lead somewhere, its examples run, and it names the whole public interface."""

import re
import runpy
import subprocess
import sys

import pytest

import distpml
from distpml.cli.main import _parse
from tests.commands import ENVIRONMENT, ROOT, table
from tests.manual import files
from tests.manual.examples import PAGES, blocks, commands

EACH_PAGE = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@EACH_PAGE
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), anchor


def test_the_commands_shown_are_accepted():
    shown = [words[1:] for page in PAGES for words in commands(page) if words[0] == "distpml"]
    assert len(shown) > 25
    for words in shown:
        assert _parse(words).run


@pytest.mark.slow
def test_the_examples_run(tmp_path, data_folder):
    files.write_tagged(tmp_path)
    files.write_tickets(tmp_path)
    files.write_study(tmp_path)
    files.write_exports(tmp_path)
    files.link_public_sets(tmp_path, data_folder)
    for page, name in (("search.md", "mine.yaml"), ("compare.md", "experiment.yaml")):
        (tmp_path / name).write_text(*blocks(ROOT / "docs/how-to" / page, "yaml"))
    environment = ENVIRONMENT | {"HOME": str(tmp_path), "DISTPML_DATA": str(data_folder)}
    command = [sys.executable, "-m", "tests.manual.examples"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr[-3000:]
    assert len(table(tmp_path / "predictions.csv")) == 400


def test_the_index_lists_every_page():
    index = (ROOT / "docs/index.md").read_text()
    pages = [str(page.relative_to(ROOT / "docs")) for page in PAGES[1:]]
    assert [page for page in pages if f"({page})" not in index] == ["index.md"]


def test_the_reference_is_that_of_todays_help_and_docstrings():
    for page, write in runpy.run_path(str(ROOT / "docs/generate.py"))["PAGES"].items():
        assert (ROOT / "docs/reference" / page).read_text() == write(), "run `python docs/generate.py`"


def test_the_public_names_are_those_listed_and_no_example_needs_another():
    listed = re.search(
        r"^## Names\n(.*?)^## ", (ROOT / "docs/how-to/python.md").read_text(), re.M | re.DOTALL
    )[1]
    first_cells = "".join(re.findall(r"^\|[^|]*", listed, re.MULTILINE))
    assert set(re.findall(r"`(\w+)`", first_cells)) == set(distpml.__all__)
    assert not [code for page in PAGES for code in blocks(page, "python") if "from distpml." in code]
