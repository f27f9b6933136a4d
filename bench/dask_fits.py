"""k-means on two Dask workers: against dask-ml, and from files four times the workers' memory.

Run it as ``python -m bench.dask_fits``. It prints two Markdown tables.
"""

import argparse
import logging
import math
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
from dask import delayed
from distributed import Client, LocalCluster, wait

from .jobs.common import load

WORKERS, COLUMNS, CLUSTERS = 2, 16, 64
ROW_BYTES = 8 * COLUMNS


@contextmanager
def workers(**options: Any) -> Iterator[Any]:
    """Processes of one thread each, on loopback."""
    cluster = LocalCluster(
        n_workers=WORKERS,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=logging.ERROR,
        **options,
    )
    with cluster, Client(cluster) as client:
        yield client


def make_chunk(number: int, rows: int) -> Any:
    """Rows of 64 Gaussian clusters that overlap a little."""
    centers = np.random.default_rng(0).normal(scale=2, size=(CLUSTERS, COLUMNS))
    rng = np.random.default_rng([1, number])
    values = rng.standard_normal((rows, COLUMNS))
    values += centers[rng.integers(CLUSTERS, size=rows)]
    return values


def write_chunk(path: Path, number: int, rows: int) -> None:
    np.save(path, make_chunk(number, rows))


def as_array(chunks: list[Any], rows: int) -> Any:
    return da.concatenate([da.from_delayed(chunk, (rows, COLUMNS), float) for chunk in chunks])


def timed_fit(estimator: Any, X: Any, rounds: int) -> tuple[Any, float]:
    model = estimator(CLUSTERS, init=make_chunk(0, CLUSTERS), max_iter=rounds, tol=0)
    start = time.perf_counter()
    model.fit(X)
    return model, time.perf_counter() - start


def race(rows: int, rounds: int, chunk_count: int) -> None:
    """Both libraries get the same chunks in memory, the same start, and one small fit to warm up."""
    size = rows // chunk_count
    with workers():
        X = as_array([delayed(make_chunk)(i, size) for i in range(chunk_count)], size).persist()
        wait(X)
        results = {}
        for name, path in ("covey", "covey.dask.KMeans"), ("dask-ml", "dask_ml.cluster.KMeans"):
            timed_fit(load(path), X[:: max(1, size // 1000)], 2)
            results[name] = timed_fit(load(path), X, rounds)
    ours, our_time = results["covey"]
    print(
        f"\n| {len(X):,} × {COLUMNS}, k = {CLUSTERS} | Rounds | Seconds | Times covey's | Centres differ by |"
    )
    print("|---|--:|--:|--:|--:|")
    for name, (model, seconds) in results.items():
        gap = np.abs(model.cluster_centers_ - ours.cluster_centers_).max()
        print(f"| {name} | {model.n_iter_} | {seconds:.2f} | {seconds / our_time:.1f} | {gap:.0e} |")


def peak_bytes() -> int:
    """Linux only: ``getrusage`` would count the memory of the process that started this one."""
    status = Path("/proc/self/status").read_text()
    return 1024 * int(status.split("VmHWM:")[1].split()[0])


def from_files(limit: int, multiple: float, rounds: int, directory: Path | None) -> None:
    size = limit // 24 // ROW_BYTES
    count = math.ceil(multiple * WORKERS * limit / (size * ROW_BYTES))
    with tempfile.TemporaryDirectory(dir=directory) as folder, workers(memory_limit=limit) as client:
        paths = [Path(folder, f"{i}.npy") for i in range(count)]
        processes = client.run(os.getpid)
        client.gather(client.map(write_chunk, paths, range(count), rows=size))
        X = as_array([delayed(np.load)(path) for path in paths], size)
        model, seconds = timed_fit(load("covey.dask.KMeans"), X, rounds)
        if client.run(os.getpid) != processes:
            raise SystemExit("A worker ran out of memory and was restarted.")
        peak = max(client.run(peak_bytes).values())
    print("\n| Rows | Files | Workers' limit | Greatest worker's peak | Rounds | Seconds |")
    print("|--:|--:|--:|--:|--:|--:|")
    sizes = f"{X.nbytes / 1e9:.1f} GB | {WORKERS} × {limit / 1e6:.0f} MB | {peak / 1e6:.0f} MB"
    print(f"| {len(X):,} | {sizes} | {model.n_iter_} | {seconds:.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["race", "files"])
    parser.add_argument("--scale", type=float, default=1, help="a factor on the rows, for a quick check")
    parser.add_argument("--rounds", type=int, default=10, help="in the race")
    parser.add_argument(
        "--chunks", type=int, default=10, help="in the race; ten are Dask's default 128 MB each"
    )
    parser.add_argument("--directory", type=Path, help="for the 4.8 GB of temporary files")
    arguments = parser.parse_args()
    if arguments.only != "files":
        race(int(10_000_000 * arguments.scale), arguments.rounds, arguments.chunks)
    if arguments.only != "race":
        from_files(600_000_000, 4 * arguments.scale, 3, arguments.directory)


if __name__ == "__main__":
    main()
