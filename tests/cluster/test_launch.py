import argparse
import sys
from importlib.metadata import version
from zipfile import ZipFile

import pytest

from distpml.cli import search
from distpml.errors import InputError
from distpml.launch.background import Background
from distpml.launch.bundle import pack, pinned
from distpml.launch.submission import words_on_head
from tests.cluster.hosts import wait_for


def test_the_bundle_holds_this_distpml_and_pins_what_it_needs(tmp_path):
    pack(tmp_path, [], {"AWS_SECRET_ACCESS_KEY": "secret"})
    pins = dict(line.split("==") for line in (tmp_path / "requirements.txt").read_text().split())
    assert all(pins[name] == version(name) for name in ("ray", "scikit-learn", "aiohttp", "joblib"))
    assert not pins.keys() & {"distpml", "pytest"}
    with ZipFile(tmp_path / "distpml.zip") as archive:
        wanted = {"search_spaces/gorr.yaml", "search_spaces/text/gorr.yaml", "launch/agent.py"}
        assert {f"distpml/{name}" for name in wanted} <= set(archive.namelist())
        assert len({entry.date_time for entry in archive.infolist()}) == 1
    assert (tmp_path / "mlflow.json").stat().st_mode & 0o077 == 0


def test_a_library_that_is_not_installed_here_is_refused():
    with pytest.raises(InputError, match="lacks no-such-library"):
        pinned(["no-such-library"])


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("demo:labels --trials 3", "demo:labels --trials 3"),
        ("--no-prune tags --labels tags", "--no-prune HERE/tags --labels tags"),
        ("scan=../b.csv HERE/a.csv --view v=a,b", "scan=UP/b.csv HERE/a.csv --view v=a,b"),
        ("a --test scan=t --test-where x=a", "HERE/a --test scan=HERE/t --test-where x=a"),
        ("a --space=s.yaml --out ../x/y", "HERE/a --space HERE/s.yaml --out runs/y"),
        ("a --tracking-uri postgresql://u:p@db/x --tracking-uri=http://u:p@h", "HERE/a"),
    ],
)
def test_a_command_is_rewritten_for_the_head(tmp_path, monkeypatch, given, expected):
    monkeypatch.chdir(tmp_path)
    parser = argparse.ArgumentParser()
    search.configure(parser)
    words = given.replace("HERE", str(tmp_path)).split()
    expected = expected.replace("HERE", f"inputs{tmp_path}").replace("UP", f"inputs{tmp_path.parent}")
    assert words_on_head(words, parser.parse_intermixed_args(words)) == expected.split()


def test_a_killed_command_counts_as_cut_off_and_a_stopped_one_does_not(tmp_path):
    job = Background(tmp_path / "job")
    code = "import os, time; print(os.environ['URI']); time.sleep(60)"
    job.define([sys.executable, "-c", code], {"URI": "postgresql://ada:hunter2@db/runs"})
    job.start()
    wait_for(job.log.read_text, "the log")
    assert job.is_running and job.log.read_text() == "postgresql://ada:***@db/runs\n"
    job.kill()
    assert not job.is_running and job.status is None
    job.stop()
    assert job.status == 130
