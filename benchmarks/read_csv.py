"""Time and memory of reading a large CSV file, against pyarrow reading the same file.

    python -m benchmarks.read_csv [--rows 1000000] [--columns 100] [--repeats 3]

Each reading runs in a process of its own, with its imports done before the clock starts. Memory is that whole
process's peak, imports included.
"""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

_DIFFERENT_ROWS = 20_000  # written over and over, since writing is slower than reading


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    result_bytes: int


def write_file(path: Path, rows: int, columns: int) -> None:
    rng, different = np.random.default_rng(0), min(rows, _DIFFERENT_ROWS)
    features = {f"x{place}": rng.standard_normal(different).round(6) for place in range(columns)}
    table = pa.table(features | {"class": rng.integers(0, 5, different)})
    text = pa.BufferOutputStream()
    pyarrow.csv.write_csv(table, text)
    header, *lines = text.getvalue().to_pybytes().splitlines(keepends=True)
    with path.open("wb") as file:
        file.write(header)
        for start in range(0, rows, len(lines)):
            file.writelines(lines[: rows - start])


def measure(reader: str, path: Path) -> Cost:
    if reader == "distpml":
        from distpml.data.load import load_dataset
    with path.open("rb") as file:  # long lines need large blocks, or pyarrow takes many times longer
        options = pyarrow.csv.ReadOptions(block_size=max(1 << 20, 120 * len(file.readline())))
    start, cpu_start = time.perf_counter(), time.process_time()
    result = (
        load_dataset(path, target="class").X if reader == "distpml" else pyarrow.csv.read_csv(path, options)
    )
    seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - cpu_start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(seconds, cpu_seconds, peak, result.nbytes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--columns", type=int, default=100)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    costs: dict[str, list[Cost]] = {"pyarrow": [], "distpml": []}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "large.csv"
        write_file(path, args.rows, args.columns)
        print(
            f"{args.rows:,} × {args.columns}, {path.stat().st_size / 1e6:,.0f} MB; pyarrow has "
            f"{pa.cpu_count()} threads"
        )
        for reader in list(costs) * args.repeats:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                costs[reader].append(process.submit(measure, reader, path).result())
    for reader, runs in costs.items():
        seconds, cpu_seconds = (" ".join(f"{run[field]:.1f}" for run in runs) for field in (0, 1))
        print(
            f"{reader}: {seconds} s; CPU {cpu_seconds} s; peak "
            f"{max(run.peak_bytes for run in runs) / 1e6:,.0f} MB"
        )
    theirs, ours = (min(runs) for runs in costs.values())
    peak = max(run.peak_bytes for run in costs["distpml"])
    print(
        f"best time: {ours.seconds / theirs.seconds:.2f} × pyarrow's (CPU: "
        f"{ours.cpu_seconds / theirs.cpu_seconds:.2f} ×)"
    )
    print(f"peak memory: {peak / ours.result_bytes:.2f} × the matrix's {ours.result_bytes / 1e6:,.0f} MB")


if __name__ == "__main__":
    main()
