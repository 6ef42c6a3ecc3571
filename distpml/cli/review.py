"""Label and check a run's rows in the browser, and search again with the answers."""

import argparse
import os
import socket
import sys
import tempfile
import webbrowser
from contextlib import closing, suppress
from pathlib import Path

from distpml.errors import InputError

_EPILOG = """Answers go to RUN/checked.csv, which `search --checked` reads.

example:
  distpml review runs/tickets"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EPILOG
    parser.add_argument("folder", type=Path, metavar="RUN", help="a run folder")
    parser.add_argument("--port", type=int, default=0, metavar="N", help="default: any free port")


def run(args: argparse.Namespace) -> None:
    import uvicorn

    from distpml.labelling.desk import Desk
    from distpml.labelling.server import HOST, Review
    from distpml.reporting.progress import Progress
    from distpml.run.folder import RunFolder

    try:
        door = socket.create_server((HOST, args.port))
    except (OSError, OverflowError):
        raise InputError(f"Port {args.port} is in use or not allowed. Choose another --port.") from None
    with Progress().working("Reading the run's rows"):
        review = Review(Desk(RunFolder(args.folder)))
    link = f"http://{HOST}:{door.getsockname()[1]}/#{review.token}"
    with door, closing(review), tempfile.TemporaryDirectory(prefix="distpml-") as private:
        print(link, flush=True)
        print("Every answer is saved at once. Ctrl-C stops the page.", file=sys.stderr, flush=True)
        _open_browser(link, Path(private))
        config = uvicorn.Config(review.app, log_level="error", lifespan="off", proxy_headers=False, ws="none")
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([door])


def _open_browser(link: str, private: Path) -> None:
    """Through a file, since every user of the machine can read a browser's command line."""
    if sys.stdout.isatty() and (
        sys.platform != "linux" or os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY"}
    ):
        (page := private / "review.html").write_text(f'<meta http-equiv="refresh" content="0; url={link}">')
        webbrowser.open(page.as_uri())
