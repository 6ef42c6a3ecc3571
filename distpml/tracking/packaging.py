"""Writes a model as a folder that MLflow can load and serve.

The few small files that MLflow needs are written here, since importing MLflow would take longer than all the
rest of packaging. The tests compare them with those of ``mlflow.pyfunc.save_model``.
"""

import json
import platform
import uuid
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from distpml.encoders.finding import LIBRARIES
from distpml.metrics.prediction import Prediction
from distpml.model.answers import NEEDS_REVIEW, NO_FEATURES
from distpml.model.ensemble import Ensemble
from distpml.model.storage import write_model
from distpml.wheel import own_wheel

_REQUIREMENTS = ("mlflow", "numpy", "pandas", "pyarrow", "scikit-learn", "scipy", "skops")
_DATA = "data/distpml"
_WHEELS = "wheels"
_TYPES = {"f": "double", "i": "long", "b": "boolean"}
_PARAMS = {  # of `Form`. MLflow drops any that it is not told of, and wants a default for each
    **dict.fromkeys(("precision", "recall", "accuracy"), ("double", 0.0)),
    "top": ("long", 0),
    **dict.fromkeys(("probabilities", "explain"), ("boolean", False)),
    "interval": ("double", 0.0),
    "horizon": ("double", []),
}


def package_model(model: Ensemble, folder: Path) -> bool:
    """Write an MLflow model. Returns false if it will load only with the user's trust."""
    safe = write_model(model, folder / _DATA)
    # distpml is named by its file: it is on no package index, where the name may be a stranger's.
    wheel, content = own_wheel()
    (folder / _WHEELS).mkdir()
    (folder / _WHEELS / wheel).write_bytes(content)
    needed = (*_REQUIREMENTS, *(LIBRARIES if model.schema.encoders else ()))
    pins = [f"{name}=={version(name)}".partition("+")[0] for name in needed]
    _write_environment(folder, [*pins, f"./{_WHEELS}/{wheel}"])
    _write_yaml(folder / "MLmodel", _description(model))
    return safe


def _write_environment(folder: Path, requirements: list[str]) -> None:
    python = platform.python_version()
    (folder / "requirements.txt").write_text("\n".join(requirements))
    conda = {
        "name": "mlflow-env",
        "channels": ["conda-forge"],
        "dependencies": [f"python={python}", "pip", {"pip": requirements}],
    }
    _write_yaml(folder / "conda.yaml", conda)
    virtualenv = {
        "python": python,
        "build_dependencies": ["pip", "setuptools", "wheel"],
        "dependencies": ["-r requirements.txt"],
    }
    _write_yaml(folder / "python_env.yaml", virtualenv)


def _description(model: Ensemble) -> dict[str, Any]:
    flavor = {
        "loader_module": "distpml.tracking.flavor",
        "data": _DATA,
        "code": None,
        "env": {"conda": "conda.yaml", "virtualenv": "python_env.yaml"},
        "python_version": platform.python_version(),
        "streamable": False,
    }
    description = {
        "flavors": {"python_function": flavor},
        "mlflow_version": version("mlflow"),
        "model_uuid": uuid.uuid4().hex,
        "utc_time_created": f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S.%f}",
    }
    # No inputs are named: MLflow would drop every column that is not spelled as there, before we see it.
    params = [
        {"name": name, "default": value, "shape": [-1] if value == [] else None, "type": kind}
        for name, (kind, value) in _PARAMS.items()
    ]
    signature = {"inputs": None, "outputs": json.dumps(_output_columns(model)), "params": json.dumps(params)}
    return description | {"signature": signature}


def _output_columns(model: Ensemble) -> list[dict[str, Any]]:
    schema = model.schema
    columns = []
    if not schema.task.is_sparse:  # whose columns would take longer to write and to read than the model
        scores = np.zeros((1, len(schema.outputs)))
        example = schema.task.table(Prediction(scores, schema.task.decide(scores, 0.5)), schema.outputs)
        columns = [_column(_TYPES.get(dtype.kind, "string"), name) for name, dtype in example.dtypes.items()]
    optional = {schema.id_column: "string"} if schema.id_column else {}
    if model.routing:
        optional |= {"tags": "string", "confidence": "double", NEEDS_REVIEW: "boolean"}
    if model.conformal:
        optional |= (
            {"low": "double", "high": "double"} if model.conformal.difficulty else {"possible": "string"}
        )
    taken = {column["name"] for column in columns}
    columns += [_column(kind, name, required=False) for name, kind in optional.items() if name not in taken]
    return [*columns, _column("boolean", NO_FEATURES)]


def _column(kind: str, name: object, required: bool = True) -> dict[str, Any]:
    return {"type": kind, "name": name, "required": required}


def _write_yaml(path: Path, content: dict[str, Any]) -> None:
    path.write_text(yaml.safe_dump(content))
