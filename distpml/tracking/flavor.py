"""Fetches a model from MLflow, and answers when MLflow loads or serves one.

Stored models name this module and ``_load_pyfunc``, so neither may move.
"""

import os
import tempfile
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from mlflow import MlflowException, artifacts

from distpml.data.new_rows.files import read_new_rows
from distpml.data.new_rows.novelty import Novelty
from distpml.encoders.pictures import FOLDER
from distpml.environment import environment
from distpml.errors import InputError
from distpml.model.answers import Answerer, Form
from distpml.model.ensemble import Ensemble
from distpml.model.public import Model
from distpml.model.storage import read_model
from distpml.tracking.client import prepare_store
from distpml.tracking.csv_requests import keep_sent_text, sent_text
from distpml.tracking.destination import database_file, hide_passwords, registry_uri
from distpml.tracking.mirror import QUICK_FAILURE
from distpml.tracking.patience import is_busy

_SERVED = "__pyfunc_model_path__"  # set in the process of `mlflow models serve`


def download_model(uri: str, tracking_uri: str, into: Path) -> Path:
    """Downloads the model that an MLflow URI names, and returns its folder."""
    registry = registry_uri(tracking_uri)
    asked = registry if uri.startswith("models:") else tracking_uri
    if (own := database_file(tracking_uri)) and not own.exists():
        tracking_uri = asked  # or MLflow would create it
    file = database_file(asked)
    if file and uri.startswith(("runs:", "models:")) and not file.exists():
        raise InputError(f"{uri}: there is no MLflow database at {file}. Pass --tracking-uri.")
    # Some of MLflow's look-ups ignore the arguments, and go to the process's default store.
    store = {"MLFLOW_TRACKING_URI": tracking_uri, "MLFLOW_REGISTRY_URI": registry}
    fetch = partial(
        artifacts.download_artifacts,
        uri,
        dst_path=str(into),
        tracking_uri=tracking_uri,
        registry_uri=registry,
    )
    retries = {name: value for name, value in QUICK_FAILURE.items() if "RETRIES" not in name}
    try:
        if uri.startswith(("runs:", "models:")):
            prepare_store(asked)
        try:
            with environment(store | QUICK_FAILURE):
                return Path(fetch())
        except Exception as error:
            if not is_busy(error):
                raise
        with environment(store | retries):  # the server is there, so MLflow's own are worth their time
            return Path(fetch())
    except (MlflowException, OSError) as error:
        raise InputError(hide_passwords(f"{uri}: cannot be fetched from {asked} : {error}")) from None


class _Served:
    """The model as ``mlflow.pyfunc`` and its server call it."""

    def __init__(self, ensemble: Ensemble) -> None:
        self._ensemble = ensemble

    def predict(self, model_input: Any, params: Any = None) -> pd.DataFrame:
        try:
            flags = {
                name: value for name, value in (params or {}).items() if np.any(value)
            }  # 0 is their default
            text = sent_text(model_input)
            if text is not None:
                return self._predict_csv(text, Answerer(self._ensemble, Form(**flags)))
            return Model(self._ensemble).predict_table(model_input, with_id=True, **flags)
        except InputError as error:
            if _SERVED in os.environ:  # the server shows the message of no other error
                raise MlflowException.invalid_parameter_value(str(error)) from None
            raise

    def _predict_csv(self, text: str, answerer: Answerer) -> pd.DataFrame:
        """Reads the request as ``distpml predict`` reads a file."""
        schema = self._ensemble.schema
        novelty = Novelty(schema)
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, "request.csv")
            path.write_text(text, encoding="utf-8")
            try:
                chunks = list(read_new_rows([path], schema, novelty, encoding="utf-8", is_sent=True))
            except InputError as error:
                raise InputError(str(error).replace(str(path), "The request")) from None
        for remark in novelty.remarks():
            warnings.warn(remark, stacklevel=2)
        return pd.concat(map(answerer.table, chunks), ignore_index=True)


def _load_pyfunc(path: str) -> _Served:
    model = read_model(Path(path), shipped_with=Path(path).parents[1])
    if _SERVED in os.environ and model.schema.image_columns and not os.environ.get(FOLDER):
        raise InputError(
            f"This model reads image files. To serve it, set {FOLDER} to the one folder that it may read."
        )
    keep_sent_text()
    return _Served(model)
