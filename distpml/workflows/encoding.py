"""Has a command's texts and images encoded on the Ray that its search will use."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from math import inf
from typing import TYPE_CHECKING

from distpml.encoders.embedding import Batch, Vectors, encoding
from distpml.encoders.finding import Encoder
from distpml.reporting.progress import Progress
from distpml.workflows.settings import Compute

if TYPE_CHECKING:
    from distpml.runtime.session import Session

_TIME_SHARE = 0.5  # of a time limit


@contextmanager
def encoding_on_ray(
    compute: Compute, progress: Progress, started: float = 0.0, seconds: float | None = None
) -> Iterator[None]:
    """Ray starts when the first thing is not in the cache, and then stays."""
    with ExitStack() as stack:

        @cache
        def session() -> "Session":
            from distpml.runtime.session import open_session

            return stack.enter_context(open_session(compute.cpus, compute.address))

        def run(encoder: Encoder, batches: Iterable[Batch], count: int) -> Generator[Vectors, None, None]:
            from distpml.runtime.encoding import embed_on_workers

            return embed_on_workers(session(), encoder, batches, count)

        with encoding(run=run, show=progress.counting, deadline=started + _TIME_SHARE * (seconds or inf)):
            yield
