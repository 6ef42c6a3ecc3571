"""Reads a table's blocks with Ray Data, works on them in tasks, and keeps results for further passes.

A block that is lost with its node is made again, so work must give the same result each time.
"""

import logging
import pickle
import random
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, TypeVar

import pyarrow as pa
import ray
from ray import cloudpickle
from threadpoolctl import threadpool_limits

from distpml.data.blocks.pieces import Block, Piece
from distpml.data.blocks.runner import Runner
from distpml.errors import InputError, SearchError
from distpml.runtime.session import Session
from distpml.tables.request import Request
from distpml.tuning.limits import FoldLimits

Result = TypeVar("Result")
Counting = Callable[[str, int], AbstractContextManager[Callable[[int], None]]]

_CPUS_PER_READER = 4
_MOST_LOCAL_READERS = 8
_USABLE_MEMORY = 0.5  # of a node's, for one fit. The blocks that it reads lie in the object store
_AHEAD = 3  # tasks for each slot


class RayRunner(Runner):
    """Files on the driver's machine are read there, since the nodes may share no disk.

    Args:
        session: Gives the Ray to use, and may start it.
        counting: Shows progress, given what is being done and to how many rows.
    """

    def __init__(self, session: Callable[[], Session], counting: Counting) -> None:
        self._session = session
        self._counting = counting

    def map(
        self, pieces: Sequence[Piece], request: Request, work: Callable[[Block], Result], doing: str
    ) -> Iterator[Result]:
        with _failures():
            for _, result in self._results(pieces, request, work, doing):
                yield _unpacked(ray.get(result))

    def keep(
        self,
        pieces: Sequence[Piece],
        request: Request,
        work: Callable[[Block], Any],
        doing: str,
        may_go_on: Callable[[], bool],
    ) -> "Kept":
        """The results stay in the object store, which spills to disk. Without time, only the first do."""
        results = []
        blocks = []
        with _failures():
            for block, result in self._results(pieces, request, work, doing):
                results.append(result)
                blocks += [block] * self._session().may_grow  # a single machine loses no node
                if not may_go_on():
                    break
        return Kept(results, self._session(), blocks)

    def _results(
        self, pieces: Sequence[Piece], request: Request, work: Callable[[Block], Any], doing: str
    ) -> Iterator[tuple[Any, Any]]:
        total = sum(piece.rows for piece in pieces)
        size = sum(piece.size for piece in pieces)
        with self._counting(f"{doing} {'about ' * _is_guessed(pieces)}{total:,} rows", total) as advance:
            session = self._session()
            rows_in_block = total / max(len(pieces), size >> 25, total / 50_000, 1)
            for pair in _in_order(_blocks(pieces, request, session), work, session):
                yield pair
                advance(round(rows_in_block))


def _blocks(pieces: Sequence[Piece], request: Request, session: Session) -> Iterator[Any]:
    """A reference to each, in order. Ray Data reads only so far ahead as its share of memory allows."""
    data = _ray_data()
    readers = max(session.slots(FoldLimits()) // _CPUS_PER_READER, 1)
    place: dict[str, Any] = {"num_cpus": 0}  # reading waits for disks, and must not starve the work
    if any(piece.is_local for piece in pieces):
        readers = min(readers, _MOST_LOCAL_READERS)
        place["resources"] = {f"node:{ray.util.get_node_ip_address()}": 0.001}
    blocks = data.from_arrow([_packed(piece) for piece in pieces]).map_batches(
        _read,
        fn_args=(request,),
        compute=data.TaskPoolStrategy(readers),
        batch_size=None,
        batch_format="pyarrow",
        **place,
    )
    for bundle in blocks.iter_internal_ref_bundles():
        yield from bundle.block_refs


def _in_order(
    values: Iterable[Any], work: Callable[[Any], Any], session: Session
) -> Iterator[tuple[Any, Any]]:
    """References to each value and its finished result. A task runs where its value lies, if it can.

    A value is held for as long as its result may be lost. Ray could read it again, but then often waits for
    ever, once several blocks of one file are wanted.
    """
    shared = [_share(work)]
    running = deque[tuple[Any, Any]]()

    def finished() -> tuple[Any, Any]:
        ray.wait([running[0][1]], fetch_local=False)
        return running.popleft()

    for value in values:
        running.append((value, _work_task.remote(value, shared)))
        if len(running) > _AHEAD * max(session.slots(FoldLimits()), 1):
            yield finished()
    while running:
        yield finished()


@dataclass(frozen=True)
class Kept:
    """A value for each block, somewhere in the cluster."""

    references: Sequence[Any]
    session: Session
    blocks: Sequence[Any] = ()  # from which Ray makes a lost value again

    def map(self, work: Callable[[Any], Result]) -> Iterator[Result]:
        """In order."""
        with _failures():
            for _, result in _in_order(self.references, work, self.session):
                yield _unpacked(ray.get(result))

    def shuffled(self) -> "Kept":
        return replace(self, references=random.Random(0).sample(list(self.references), len(self.references)))

    def derive(self, work: Callable[[Any], Any]) -> "Kept":
        shared = [_share(work)]
        return replace(self, references=[_work_task.remote(each, shared) for each in self.references])

    def gather(self, work: Callable[[Iterable[Any]], Result], beside: int = 1) -> Callable[[], Result]:
        """Starts one task that is given all the values in turn, and returns a function that waits for it.

        ``beside`` such tasks share the largest node.
        """
        cpus = max(int(self._largest("CPU")) // beside, 1)
        reference = _gather_task.options(num_cpus=cpus).remote(list(self.references), _share(work), cpus)

        def wait() -> Result:
            with _failures():
                return _unpacked(ray.get(reference))

        return wait

    @property
    def memory(self) -> float:
        """The bytes that gathering tasks may take on one node."""
        return _USABLE_MEMORY * self._largest("memory")

    @property
    def cpus(self) -> int:
        """Of the largest node."""
        return max(int(self._largest("CPU")), 1)

    def _largest(self, resource: str) -> float:
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
        return max((node.get(resource, 0) for node in nodes), default=0)


def _is_guessed(pieces: Sequence[Piece]) -> bool:
    return not all(piece.stretch for piece in pieces)


def _ray_data() -> Any:
    import ray.data

    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = False
    context.execution_options.preserve_order = True
    context.target_max_block_size = 1  # each of our blocks is one row of Ray's, and stays a block of its own
    return ray.data


def _read(pieces: pa.Table, request: Request) -> Iterator[pa.Table]:
    try:
        yield from map(_packed, _unpacked(pieces).blocks(request))
    except InputError as error:
        yield _packed(error)


def _work(block: pa.Table, shared: Sequence[Any]) -> pa.Table:
    """``shared`` holds a reference to the function, which a worker unpickles only once."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return _packed(_function(shared[0])(_unpacked(block)))
    except InputError as error:
        return _packed(error)


def _gather(references: Sequence[Any], work: bytes, cpus: int) -> pa.Table:
    function = cloudpickle.loads(work)
    with threadpool_limits(cpus), warnings.catch_warnings(action="ignore"):
        return _packed(function(_unpacked(ray.get(reference)) for reference in references))


_work_task = ray.remote(max_retries=-1)(_work)
_gather_task = ray.remote(max_retries=3)(_gather)


def _share(work: Callable[..., Any]) -> Any:
    """As bytes, because arrays that cross the object store turn read-only, and some fitted models mind."""
    return ray.put(cloudpickle.dumps(work))


@lru_cache(maxsize=1)
def _function(reference: Any) -> Any:
    return cloudpickle.loads(ray.get(reference))


def _packed(value: Any) -> pa.Table:
    return pa.table({"value": pa.array([cloudpickle.dumps(value)], pa.large_binary())})


def _unpacked(table: pa.Table) -> Any:
    """Wrong input in a block travels as its value, and is told as it would be of a small file."""
    [cell] = table["value"]
    value = pickle.loads(cell.as_buffer())
    if isinstance(value, InputError):
        raise value
    return value


@contextmanager
def _failures() -> Iterator[None]:
    try:
        yield
    except ray.exceptions.RayError as error:
        reason = str(error).strip().splitlines()[-1]
        raise SearchError(f"The work on a block of rows failed in a worker: {reason}") from error
