"""Asks the head's own servers, on loopback, how they are."""

import json
from contextlib import suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any

MLFLOW_PORT = 5000
DASHBOARD_PORT = 8265
HEADS_URI = f"http://127.0.0.1:{MLFLOW_PORT}"
SNAPSHOT = "snapshot.db"  # of the head's store, beside it


def live_nodes() -> list[dict[str, Any]]:
    """Empty if Ray is not running."""
    token = Path.home() / ".ray" / "auth_token"
    headers = {"Authorization": f"Bearer {token.read_text().strip()}"} if token.exists() else {}
    alive = "filter_keys=state&filter_predicates=%3D&filter_values=ALIVE"
    answer = _get(DASHBOARD_PORT, f"/api/v0/nodes?limit=10000&timeout=10&{alive}", headers)
    return json.loads(answer)["data"]["result"]["result"] if answer else []


def ray_is_up() -> bool:
    return any(node["is_head_node"] for node in live_nodes())


def mlflow_is_up() -> bool:
    return bool(_get(MLFLOW_PORT, "/health", {}))


def _get(port: int, path: str, headers: dict[str, str]) -> bytes:
    connection = HTTPConnection("127.0.0.1", port, timeout=15)
    try:
        with suppress(OSError, HTTPException):
            connection.request("GET", path, headers=headers)
            if (response := connection.getresponse()).status == 200:
                return response.read()
        return b""
    finally:
        connection.close()
