"""A packaged model brings distpml along, and is served only by an MLflow that hands it CSV as it was sent."""

import site
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pandas as pd
import pytest
import yaml
from mlflow import MlflowException, pyfunc
from mlflow.models import Model, ModelSignature
from mlflow.pyfunc import scoring_server
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema

from distpml import load_dataset, load_model
from distpml.model.answers import Form
from distpml.tracking.csv_requests import keep_sent_text
from distpml.tracking.packaging import package_model
from tests.reporting.report_runs import job_of, plain_conclusion

PROGRAM = """
import sys, distpml, mlflow.pyfunc
assert distpml.__file__.startswith(sys.prefix)
print(mlflow.pyfunc.load_model(".").predict([[0.0] * 10])["prediction"][0])
"""


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    data, folder = load_dataset("demo:regression"), tmp_path_factory.mktemp("packaged") / "model"
    package_model(plain_conclusion(job_of(data, 2)).model, folder)
    return folder


def own_requirement(model):
    [line] = [line for line in (model / "requirements.txt").read_text().splitlines() if "distpml" in line]
    return line


def test_distpml_is_required_as_a_file_and_never_by_its_name(model):
    line = own_requirement(model)
    assert line.startswith("./") and (model / line).is_file()
    assert line in (model / "conda.yaml").read_text()


def test_the_files_say_what_mlflow_itself_would_write(model, tmp_path, monkeypatch):
    def read(folder, name):
        return yaml.safe_load((folder / name).read_text())

    monkeypatch.setenv("MLFLOW_UV_AUTO_DETECT", "false")
    monkeypatch.setattr("mlflow.utils.environment.warn_dependency_requirement_mismatches", id)  # it is slow
    outputs = Schema([ColSpec("double", "prediction"), ColSpec("boolean", "no_features")])
    kinds = {float: "double", int: "long", bool: "boolean"}
    *flags, times = fields(Form)
    defaults = zip(flags, (0.0, 0.0, 0.0, 0, False, False, 0.0), strict=True)
    params = [ParamSpec(flag.name, kinds[type(value)], value) for flag, value in defaults]
    params.append(ParamSpec(times.name, "double", [], (-1,)))
    pyfunc.save_model(
        tmp_path,
        loader_module="distpml.tracking.flavor",
        data_path=model / "data" / "distpml",
        mlflow_model=Model(signature=ModelSignature(outputs=outputs, params=ParamSchema(params))),
        pip_requirements=(model / "requirements.txt").read_text().splitlines(),
    )
    ours, theirs = read(model, "MLmodel"), read(tmp_path, "MLmodel")
    assert ours.keys() <= theirs.keys()
    for key in ("flavors", "signature", "mlflow_version"):
        assert ours[key] == theirs[key]
    assert read(model, "conda.yaml")["dependencies"][::2] == read(tmp_path, "conda.yaml")["dependencies"][::2]
    unpinned = {"build_dependencies": ["pip", "setuptools", "wheel"]}
    assert read(model, "python_env.yaml") == read(tmp_path, "python_env.yaml") | unpinned


@pytest.mark.slow
def test_packaging_imports_neither_mlflow_nor_pytorch():
    program = "import sys, distpml.tracking.packaging; print({'mlflow', 'torch'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Unlike the training data")
def test_the_model_loads_where_distpml_was_never_installed(model, tmp_path):
    def run(*words):
        return subprocess.run(words, cwd=model, env={}, check=True, capture_output=True, text=True).stdout

    python = tmp_path / "bin" / "python"
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path)
    install = ["install", "--no-index", "--no-deps", "--no-compile", own_requirement(model)]
    run(sys.executable, "-m", "pip", "--python", python, *install)
    # The other libraries are borrowed. A path named here does not bring in an editable install.
    own_site = run(python, "-c", "import site; print(site.getsitepackages()[0])").strip()
    Path(own_site, "libraries.pth").write_text(site.getsitepackages()[0])
    assert float(run(python, "-c", PROGRAM)) == pytest.approx(load_model(model).predict([[0.0] * 10])[0])


def test_a_server_that_would_lose_the_text_is_refused(monkeypatch):
    def parsing_elsewhere(data, content_type, model, input_schema):
        return model.predict(pd.DataFrame())

    monkeypatch.setattr(scoring_server, "invocations", parsing_elsewhere)
    monkeypatch.setattr(scoring_server, "parse_csv_input", scoring_server.parse_csv_input)  # to restore it
    with pytest.raises(MlflowException, match="would misread CSV"):
        keep_sent_text()
