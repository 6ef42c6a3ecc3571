"""Logs the delivered model, and keeps the ``champion`` alias on the best one registered."""

import re
from collections.abc import Callable
from pathlib import Path

from mlflow import MlflowClient, MlflowException
from mlflow.entities import LoggedModel, LoggedModelOutput

from distpml.tracking.entries import Delivery

_ALIAS = "champion"


def log_model(
    client: MlflowClient,
    experiment_id: str,
    run_id: str,
    delivery: Delivery,
    upload: Callable[[Path, str], None],
) -> LoggedModel | None:
    """None on a server of MLflow 2, where a model is no more than a run's artifact."""
    try:
        found = client.search_logged_models([experiment_id], f"tags.`distpml.model` = '{delivery.model_key}'")
    except MlflowException as error:
        if error.error_code == "ENDPOINT_NOT_FOUND" or re.search(r"error code 40[45]\b", str(error)):
            return None
        raise
    model = (found and found[0]) or client.create_logged_model(
        experiment_id, "model", run_id, tags={"distpml.model": delivery.model_key}
    )
    if model.status != "READY":
        upload(delivery.model, model.artifact_location)
        client.finalize_logged_model(model.model_id, "READY")
    outputs = client.get_run(run_id).outputs
    if not outputs or all(output.model_id != model.model_id for output in outputs.model_outputs):
        client.log_outputs(run_id, [LoggedModelOutput(model.model_id, delivery.step)])
    return model


def register(
    client: MlflowClient, run_id: str, logged: LoggedModel | None, source: str, delivery: Delivery
) -> str:
    """Add a version, and say in a sentence whether it became the champion.

    ``source`` is where the model is, if it is not ``logged``.
    """
    # Given a models:/ source, MLflow would look the model up in the process's default store, not in this one.
    source, model_id = (logged.artifact_location, logged.model_id) if logged else (source, None)
    key = model_id or delivery.model_key
    name, merit = str(delivery.register), delivery.merit
    try:
        client.create_registered_model(name)
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
    tags = {"data": merit.data, "metric": merit.metric, "score": str(merit.score), "model": key}
    earlier = client.search_model_versions(f"run_id = '{run_id}'")
    version = next((v for v in earlier if v.name == name and v.tags.get("model") == key), None)
    version = version or client.create_model_version(name, source, run_id, tags, model_id=model_id)

    start = f"Registered as {name} version {version.version}"
    holder = client.get_registered_model(name).aliases.get(_ALIAS)
    if holder is not None and str(holder) != str(version.version):
        held = client.get_model_version(name, holder).tags
        if (held.get("data"), held.get("metric")) != (merit.data, merit.metric):
            return f"{start}. Version {holder} stays {_ALIAS}: its data or metric is another."
        to_beat = None if held.get("score", "None") == "None" else float(held["score"])
        if merit.score is None or (to_beat is not None and merit.sign * (merit.score - to_beat) <= 0):
            return f"{start}. Version {holder} stays {_ALIAS}: this one is no better."
    client.set_registered_model_alias(name, _ALIAS, version.version)
    return f"{start}, now models:/{name}@{_ALIAS}."
