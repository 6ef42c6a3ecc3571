"""Progress on stderr: a live bar in a terminal, and a line for each new best elsewhere."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext

from rich import progress as bars
from rich.console import Console

from distpml.evaluation.results import State, Trial
from distpml.metrics.metric import Metric
from distpml.reporting.wording import plain
from distpml.tables.words import counted

_FAILURES_SHOWN = 5


class Progress:
    def __init__(self, quiet: bool = False) -> None:
        self._console = Console(
            stderr=True, quiet=quiet, markup=False, emoji=False, highlight=False, soft_wrap=True
        )
        self._bar = bars.Progress(
            bars.BarColumn(bar_width=20),
            bars.TimeElapsedColumn(),
            bars.TextColumn("{task.description}", markup=False),
            console=self._console,
            transient=True,
            refresh_per_second=4,
            disable=quiet or not self._console.is_terminal,
        )
        self._failures: set[str] = set()

    def note(self, text: str) -> None:
        self._console.print(plain(text))

    def warn(self, text: str) -> None:
        """A note that reaches even those who asked for quiet."""
        if self._console.quiet:
            warnings.warn(text, stacklevel=2)
        self.note(text)

    @contextmanager
    def counting(self, what: str, total: int) -> Iterator[Callable[[int], None]]:
        """Yields a function that takes how many more are done."""
        self.note(f"{what}.")
        task = self._bar.add_task("", total=total)

        def advance(count: int) -> None:
            state = self._bar.tasks[-1]
            self._bar.advance(task, min(count, total - state.completed))
            left = "" if state.time_remaining is None else f", {state.time_remaining:.0f} s left"
            self._bar.update(task, description=f"{state.completed:,.0f} of {total:,}{left}")

        with self._showing(task):
            yield advance

    def working(self, what: str) -> AbstractContextManager[None]:
        """For work of unknown length. Only a terminal shows it."""
        return self._showing(self._bar.add_task(what, total=None))

    @contextmanager
    def _showing(self, task: bars.TaskID) -> Iterator[None]:
        try:
            with nullcontext() if self._bar.live.is_started else self._bar:
                yield
        finally:
            self._bar.remove_task(task)

    @contextmanager
    def searching(
        self, metric: Metric, methods: Sequence[str], total: int | None, earlier: Sequence[Trial]
    ) -> Iterator[None]:
        self._metric = metric
        self._total = total
        self._done = len(earlier)
        self._best = next(iter(metric.ranked(earlier)), None)
        start = f"Resuming after {counted(len(earlier), 'trial')}:" if earlier else "Searching"
        self.note(f"{start} {', '.join(methods)} by {metric.name}.")
        self._task = self._bar.add_task(self._state(), total=total, completed=self._done)
        with self._showing(self._task):
            yield

    def trial(self, trial: Trial) -> None:
        self._done += 1
        self._total = self._total and max(self._total, self._done)  # a cluster may have grown
        improved = (
            trial.state is State.COMPLETE and self._metric.ranked([trial, self._best or trial])[0] is trial
        )
        self._best = trial if improved else self._best
        if (
            trial.state is State.FAILED
            and trial.error not in self._failures
            and len(self._failures) < _FAILURES_SHOWN
        ):
            self._failures.add(trial.error)
            self.note(f"Trial {trial.number} ({trial.method}) failed on {trial.error}")
        if not self._bar.disable:
            self._bar.update(self._task, description=self._state(), completed=self._done)
        elif improved:
            self.note(self._state())

    def _state(self) -> str:
        count = f"{self._done}{f'/{self._total}' if self._total else ''} trials"
        if self._best is None:
            return count
        return plain(f"{count}, best so far {self._best.score(self._metric.name):.4f} ({self._best.method})")
