"""Serves the page, and lets only its own script read rows or post answers.

The token travels in the link's fragment and then in a header, so it reaches no log and no other site.
"""

import secrets
import threading
from collections.abc import Callable
from importlib.resources import files
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import to_json
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from distpml.errors import InputError
from distpml.labelling.again import NextRound
from distpml.labelling.desk import Desk

HOST = "127.0.0.1"
_FILES = {
    "": ("index.html", "text/html"),
    "review.css": ("review.css", "text/css"),
    "review.js": ("review.js", "text/javascript"),
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src data:; frame-ancestors 'none'; base-uri 'none'; form-action 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class _Call(BaseModel):
    tab: str
    run: str = ""  # that the tab shows
    row: int = 0
    tags: list[str] | None = None


class Review:
    """What the page can ask for. After a search, it may move on to the new run."""

    def __init__(self, desk: Desk) -> None:
        self.token = secrets.token_urlsafe(24)
        self._desk = desk
        self._round: NextRound | None = None
        self._lock = threading.Lock()
        self._calls: dict[str, Callable[[_Call], dict[str, Any]]] = {
            "state": self._state,
            "answer": self._answer,
            "undo": self._undo,
            "search": self._search,
            "onward": self._onward,
            "back": self._back,
        }
        routes = [Route("/{name}", self._api, methods=["POST"]), Route("/{name:path}", self._file)]
        self.app = Starlette(routes=routes)

    def close(self) -> None:
        if self._round:
            self._round.stop()
        self._desk.close()

    async def _file(self, request: Request) -> Response:
        if not _is_own(request):
            return _refusal(403, "Open the link that `distpml review` printed.")
        if (found := _FILES.get(request.path_params["name"])) is None:
            return _refusal(404, "There is no such page.")
        return Response((files(__package__) / "page" / found[0]).read_bytes(), 200, _HEADERS, found[1])

    async def _api(self, request: Request) -> Response:
        token = request.headers.get("x-token", "")
        if not (_is_own(request) and secrets.compare_digest(token.encode(), self.token.encode())):
            return _refusal(
                403, "This link is not valid any more. Open the one that `distpml review` printed."
            )
        if (name := request.path_params["name"]) not in (*self._calls, "reasons"):
            return _refusal(404, "There is no such call.")
        try:
            call = _Call.model_validate_json(await request.body())
            found = await run_in_threadpool(self._reasons if name == "reasons" else self._in_turn, call, name)
        except ValidationError:
            return _refusal(400, "The request is malformed.")
        except InputError as error:
            return _refusal(409, str(error))
        except OSError as error:
            return _refusal(507, f"The answer was not saved: {error.strerror}.")
        return Response(to_json(found, inf_nan_mode="null"), 200, _HEADERS, "application/json")

    def _in_turn(self, call: _Call, name: str) -> dict[str, Any]:
        with self._lock:
            return self._calls[name](call)

    def _reasons(self, call: _Call, _: str) -> dict[str, Any]:
        """They take longer than the next row may, so they wait for no lock."""
        return self._desk.reasons(call.tab, call.row, call.tags or [])

    def _state(self, call: _Call) -> dict[str, Any]:
        return self._desk.state(call.tab) | {"search": self._round and self._round.state()}

    def _answer(self, call: _Call) -> dict[str, Any]:
        self._require_open(call)
        self._desk.answer(call.tab, call.row, call.tags)
        return self._state(call)

    def _undo(self, call: _Call) -> dict[str, Any]:
        self._require_open(call)
        return {"taken_back": self._desk.undo(call.tab)} | self._state(call)

    def _search(self, call: _Call) -> dict[str, Any]:
        self._round = self._round or NextRound(self._desk.run, self._desk.rows)
        return self._state(call)

    def _onward(self, call: _Call) -> dict[str, Any]:
        if self._round and not self._round.is_running:
            former, self._desk = self._desk, Desk(self._round.run)
            former.close()
            self._round = None
        return self._state(call)

    def _back(self, call: _Call) -> dict[str, Any]:
        if self._round:
            self._round.stop()
            self._round = None
        return self._state(call)

    def _require_open(self, call: _Call) -> None:
        if self._round or call.run != self._desk.name:
            raise InputError("A new search was started in another window, so this answer was not taken.")


def _is_own(request: Request) -> bool:
    """Another site can send a browser here, also under a name of its own. A tunnel has any port."""
    host = request.headers.get("host", "")
    is_loopback = host.partition(":")[0] in (HOST, "localhost")
    return is_loopback and request.headers.get("origin", f"http://{host}") == f"http://{host}"


def _refusal(status: int, message: str) -> Response:
    return JSONResponse({"error": message}, status, _HEADERS)
