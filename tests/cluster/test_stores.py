"""The head's MLflow server on real PostgreSQL and a real S3-compatible store, all on one host's loopback."""

import json
import shutil
import sys
from pathlib import Path

import pytest
import yaml

from tests.cluster.hosts import ROOT, Host, require, wait_for
from tests.cluster.lab import NODE

pytestmark = pytest.mark.slow

PASSWORD, SECRET = "pg$ecret-77", "s3-secret-77"
SERVER = "http://127.0.0.1:5000"
SETTINGS = f"""
MLFLOW_BACKEND_STORE_URI=postgresql://mlflow:{PASSWORD}@127.0.0.1/postgres
MLFLOW_ARTIFACTS_DESTINATION=s3://models
MLFLOW_S3_ENDPOINT_URL=http://127.0.0.1:8333
AWS_ACCESS_KEY_ID=mlflow
AWS_SECRET_ACCESS_KEY={SECRET}
AWS_DEFAULT_REGION=us-east-1
AWS_EC2_METADATA_DISABLED=true
"""
S3_ENV = dict(line.split("=", 1) for line in SETTINGS.split() if line.startswith("AWS"))
S3 = "import boto3; s3 = boto3.client('s3', endpoint_url='http://127.0.0.1:8333'); "
DISTPML = (sys.executable, "-m", "distpml")


@pytest.fixture
def head(tmp_path):
    require("weed", "psql", "setpriv", "ss")
    for library in ("boto3", "psycopg"):
        pytest.importorskip(library)
    if not (versions := sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))):
        pytest.skip("no PostgreSQL server; .ci/install-cluster-tools installs one")
    host = Host("head", "127.0.0.1", tmp_path / "head")
    try:
        host.boot()
        start_s3(host)
        start_postgresql(host, versions[-1].parent)
        wait_for(lambda: ":8333" in host.run("ss", "-Hltn"), "the S3 store")
        host.run(sys.executable, "-c", S3 + "s3.create_bucket(Bucket='models')", env=S3_ENV)
        yield host
    finally:
        host.power_off()


def start_s3(host):
    keys = {"accessKey": "mlflow", "secretKey": SECRET}
    user = {"name": "mlflow", "credentials": [keys], "actions": ["Admin", "Read", "Write", "List"]}
    (host.home / "s3.json").write_text(json.dumps({"identities": [user]}))
    flags = (
        "-ip=127.0.0.1 -master.telemetry=false -master.peers=none -master.volumeSizeLimitMB=64 -volume.max=20"
    )
    host.run("sh", "-c", f"mkdir s3; weed server -dir=s3 -s3 -s3.config=s3.json {flags} >s3.log 2>&1 &")


def start_postgresql(host, programs):
    (host.disk / "tmp/password").write_text(PASSWORD)
    as_postgres = ("setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups", "env", "--chdir=/tmp")
    new = ("--no-sync", "--username=mlflow", "--pwfile=/tmp/password", "--auth=scram-sha-256")
    host.run(*as_postgres, programs / "initdb", *new, "/tmp/pg")
    host.run(
        *as_postgres, programs / "pg_ctl", "start", "-D", "/tmp/pg", "-l", "/tmp/pg.log", "-o", "-F -k /tmp"
    )


def test_a_search_logs_to_postgresql_and_s3_and_its_registered_model_loads_back(head):
    config = yaml.safe_load((ROOT / "cluster/ssh.yaml").read_text().replace("EDIT-ME", "localhost"))
    config["metadata"]["mlflow_settings"] = "stores.env"
    del config["auth"]["ssh_private_key"]
    (head.home / "lab.yaml").write_text(yaml.safe_dump(config))
    (head.home / "stores.env").write_text(SETTINGS)
    head.run(*DISTPML, "cluster", "pack", "lab.yaml")
    shutil.copytree(head.home / ".distpml/bundle", head.home / "distpml/bundle")
    assert "psycopg-binary==" in (head.home / "distpml/bundle/requirements.txt").read_text()
    head.run(*NODE, "install")
    head.run(*NODE, "mlflow")

    rows = "".join(f"{row % 7},{row % 5},{row * 0.37}\n" for row in range(60))
    (head.home / "rows.csv").write_text("a,b,y\n" + rows)
    search = "search rows.csv --target y --method mean-fill --trials 2 --folds 2 --cpus 1 --out run"
    head.run(*DISTPML, *search.split(), "--register", "best", "--tracking-uri", SERVER)
    head.run(*DISTPML, "predict", "run", "rows.csv", "--out", "here.csv")
    head.run(*DISTPML, "predict", "models:/best/1", "rows.csv", "--out", "back.csv", "--tracking-uri", SERVER)
    assert (head.home / "back.csv").read_text() == (head.home / "here.csv").read_text()

    count = ("psql", "-h", "127.0.0.1", "-U", "mlflow", "postgres", "-Atc", "select count(*) from runs")
    assert head.run(*count, env={"PGPASSWORD": PASSWORD}).strip() == "3"
    keys = "print([each['Key'] for each in s3.list_objects_v2(Bucket='models')['Contents']])"
    stored = head.run(sys.executable, "-c", S3 + keys, env=S3_ENV)
    assert "MLmodel" in stored and "trials.csv" in stored
    assert not list((head.home / "distpml/mlflow").iterdir())
    head.run("grep", "-rF", "-e", PASSWORD, "-e", SECRET, "run", "distpml/mlflow-server/log", status=1)
    assert PASSWORD not in head.run("ps", "-eww", "-o", "args")
