"""A command's Ray. It starts when reading first needs it, and then serves the rest of the command."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from functools import cache
from typing import TYPE_CHECKING

from distpml.encoders.embedding import Batch, Results, encoding
from distpml.encoders.finding import Encoder
from distpml.encoders.recipe import Recipe
from distpml.reporting.progress import Progress
from distpml.search.budget import Budget
from distpml.search.settings import Compute

if TYPE_CHECKING:
    from distpml.runtime.session import Session

_LATE = "Encoding takes over half of the time limit. Every row is encoded, and the search then gets its half."


@contextmanager
def session_on_demand(compute: Compute) -> Iterator[Callable[[], "Session"]]:
    with ExitStack() as stack:

        @cache
        def session() -> "Session":
            from distpml.runtime.session import open_session

            return stack.enter_context(open_session(compute.cpus, compute.address))

        yield session


def blocks_on_demand(session: Callable[[], "Session"], progress: Progress) -> AbstractContextManager[None]:
    """Within it, the blocks of a large table are read on Ray."""
    from distpml.data.blocks.runner import Runner, running_on

    def runner() -> Runner:
        from distpml.runtime.blocks import RayRunner

        return RayRunner(session, progress.counting)

    return running_on(runner)


@contextmanager
def reading_on_ray(compute: Compute, progress: Progress, budget: Budget | None = None) -> Iterator[None]:
    """For a search: Ray reads the blocks of a large table, and encodes what an encoder has not cached."""
    say_that_it_is_late = cache(lambda: progress.note(_LATE))
    with session_on_demand(compute) as session:

        def run(encoder: Encoder, recipe: Recipe, batches: Iterable[Batch], count: int) -> Results:
            from distpml.runtime.encoding import embed_on_workers

            with closing(embed_on_workers(session(), encoder, recipe, batches, count)) as results:
                for vectors in results:
                    if budget and budget.allow_for_encoding():
                        say_that_it_is_late()
                    yield vectors

        with encoding(run=run, show=progress.counting), blocks_on_demand(session, progress):
            yield
