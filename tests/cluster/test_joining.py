"""What `--address` does before, and apart from, a running cluster."""

import json
import socket
import subprocess
import sys
import threading

import pytest

from distpml.errors import InputError
from distpml.runtime.cluster import connect, launchable_nodes
from distpml.runtime.versions import differences, version_of
from tests.cluster.hosts import ROOT


def test_a_closed_port_is_reported():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(
            InputError, match=r"No Ray cluster answers at 127\.0\.0\.1:\d+: connection refused"
        ):
            connect(f"127.0.0.1:{closed.getsockname()[1]}", {})


def test_a_web_server_is_not_taken_for_a_head():
    with socket.create_server(("127.0.0.1", 0)) as server:

        def answer():
            with server.accept()[0] as line:
                line.recv(100)
                line.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")

        threading.Thread(target=answer, daemon=True).start()
        with pytest.raises(InputError, match="another kind of server"):
            connect(f"127.0.0.1:{server.getsockname()[1]}", {})


@pytest.mark.parametrize(
    "address", ["", "head", "head:port", "head:70000", "ray://head:10001", "a..b:1", "[:1"]
)
def test_what_is_no_address_is_refused(address):
    with pytest.raises(InputError, match="--address takes"):
        connect(address, {})


def test_only_real_differences_count():
    assert differences({name: version_of(name) for name in ("Python", "distpml", "numpy")}) == []
    assert differences({"a-library-of-the-driver-alone": "1.0"}) == []
    assert [text.split()[0] for text in differences({"Python": "2.7.18", "rich": "0.1"})] == [
        "Python",
        "rich",
    ]


def test_the_autoscalers_worker_types_are_read(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert launchable_nodes() == []
    kinds = {
        "head": {"max_workers": 0, "resources": {"CPU": 64}},
        "worker": {"max_workers": 4, "resources": {"CPU": 16, "memory": 10**9}},
    }
    (tmp_path / "ray_bootstrap_config.yaml").write_text(json.dumps({"available_node_types": kinds}))
    assert launchable_nodes() == [{"CPU": 16, "memory": 10**9}]


def test_own_modules_are_copied_and_installed_ones_are_not(tmp_path):
    wanted = ["loose/part.py", "mine.py", "pack/__init__.py", "pack/later.py", "pack/words.txt"]
    for name in (*wanted, "unused.py", "pack/.env", "loose/rows.csv"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "mine.py").write_text("import json, yaml, pack, loose.part")
    (out := tmp_path / "out").mkdir()
    code = "import mine, pathlib, distpml.runtime.own_code as own; own.copy_own_modules(pathlib.Path('out'))"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env={"PYTHONPATH": str(ROOT)}, check=True)
    assert sorted(str(file.relative_to(out)) for file in out.rglob("*") if file.is_file()) == wanted
