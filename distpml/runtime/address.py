"""Whether a Ray head answers at an address. Ray itself would retry for many minutes."""

import socket
from urllib.parse import urlsplit

from distpml.errors import InputError

_SECONDS = 5
_HTTP2_GREETING = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + b"\0\0\0\4\0\0\0\0\0"
_SETTINGS_FRAME = b"\4"


def why_silent(address: str) -> str:
    """Empty if something there speaks HTTP/2, as a head does."""
    try:
        with socket.create_connection(_split(address), _SECONDS) as line:
            line.sendall(_HTTP2_GREETING)
            if line.recv(4)[3:] == _SETTINGS_FRAME:
                return ""
    except TimeoutError:
        return f"no reply in {_SECONDS} s"
    except OSError as error:
        return str(error.strerror or error).lower()
    return "another kind of server listens there"


def _split(address: str) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{address}")
        if parts.hostname and parts.port and parts.netloc == address and "@" not in address:
            return parts.hostname.encode("idna").decode(), parts.port
    except ValueError:
        pass
    raise InputError(
        f"--address takes auto or the head's host:port, such as 10.0.0.1:6379, not {address!r}. "
        "Run the search on a node of the cluster, as `distpml cluster submit` does."
    )
