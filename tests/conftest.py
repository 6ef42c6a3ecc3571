import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")

# A shell's background job ignores Ctrl-C, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_xdist_auto_num_workers(config):
    """The whole quick suite runs in two processes. Chosen files, and the slow tests, run in one."""
    if config.option.file_or_dir or config.option.markexpr != "not slow":
        return 0
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # or their threads would fight for the cores
    return 2


@pytest.fixture(scope="session")
def data_folder():
    """The folder of public benchmark files."""
    if "DISTPML_DATA" not in os.environ:
        pytest.skip("DISTPML_DATA does not name the folder of benchmark files")
    return Path(os.environ["DISTPML_DATA"]).resolve()


@pytest.fixture
def bucket(monkeypatch):
    """A client of an S3 server on loopback, which has the empty bucket `data`."""
    import boto3
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.get_host_and_port()[1]}")
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.setenv(name, "test")
    client = boto3.client("s3", region_name="us-east-1")
    client.create_bucket(Bucket="data")
    yield client
    server.stop()
