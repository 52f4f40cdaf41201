"""Times whole processes, side by side with the baselines, and prints the table.

usage: python benchmarks/speed.py [--repeats 3] [--rscript PATH] [--quick]

It needs a Unix system, about 5 GB of temporary disk and 6 GB of memory. --quick leaves out the
largest tables. Without R, the rows that compare with it show reportgen alone.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from multiprocessing import get_context
from pathlib import Path

HERE = Path(__file__).parent
SLOW_SECONDS = 20  # A process that takes longer is run once.


def write_table(path, rows, inputs, binary):
    """Inputs that share a common factor, of which the second nearly copies the first."""
    import numpy as np
    import pyarrow as pa
    from pyarrow import csv, parquet

    rng = np.random.default_rng(1)
    slopes, names = rng.normal(size=inputs) / inputs**0.5, ["y", *(f"x{k}" for k in range(inputs))]
    open_writer = csv.CSVWriter if path.suffix == ".csv" else parquet.ParquetWriter
    with open_writer(path, pa.schema(dict.fromkeys(names, pa.float64()))) as writer:
        for size in np.diff([*range(0, rows, 200_000), rows]):
            x = rng.normal(size=(inputs, size)) + rng.normal(0, 0.5, size)
            x[1] = x[0] + rng.normal(0, 0.02, size)
            y = (slopes @ x > rng.logistic(size=size)) * 1.0 if binary else slopes @ x + rng.normal(size=size)
            writer.write_table(pa.table(list(np.vstack([y, x]).round(5)), names=names))


def table(folder, name, rows, inputs, binary=False):
    # In its own process, because a child's peak memory starts from its parent's.
    writer = get_context("spawn").Process(target=write_table, args=(folder / name, rows, inputs, binary))
    writer.start()
    writer.join()
    return folder / name


def run_once(command):
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"Failed: {' '.join(map(str, command))}")
    return time.perf_counter() - started, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)


def side_by_side(commands, repeats):
    """The median seconds and the peak gigabytes of each command, run in turn."""
    runs = [[] for _ in commands]
    for _ in range(repeats):
        for command, done in zip(commands, runs, strict=True):
            if not done or done[0][0] < SLOW_SECONDS:
                done.append(run_once(command))
    return [
        (statistics.median(seconds for seconds, _ in done), max(peak for _, peak in done)) for done in runs
    ]


def jobs(folder, rscript, quick):
    """Each job's name, our command, the baseline's name and its command."""

    def ours(data, kind, *options):
        return [
            sys.executable,
            "-m",
            "reportgen",
            "audit",
            data,
            "--outcome",
            "y",
            "-o",
            folder / f"ours.{kind}",
            *options,
        ]

    def python(data, kind):
        return "statsmodels", [sys.executable, HERE / "baseline.py", data, folder / f"theirs.{kind}"]

    def r(data, family="gaussian"):
        return "R", rscript and [rscript, HERE / "baseline.R", data, family]

    small, wide = table(folder, "small.csv", 10, 2), table(folder, "wide.csv", 5_000, 300)
    yield "10 × 2 → PDF", ours(small, "pdf"), *python(small, "pdf")
    yield "10 × 2 → HTML", ours(small, "html"), *python(small, "html")
    yield "5,000 × 300 → JSON", ours(wide, "json"), *r(wide)
    if quick:
        return
    yield "5,000 × 300 → PDF", ours(wide, "pdf"), *python(wide, "pdf")
    long, events = (
        table(folder, "long.csv", 1_000_000, 50),
        table(folder, "events.csv", 500_000, 30, binary=True),
    )
    yield "1,000,000 × 50 CSV → JSON", ours(long, "json"), *r(long)
    yield (
        "logistic, 500,000 × 30 → JSON",
        ours(events, "json", "--family", "binomial"),
        *r(events, "binomial"),
    )
    for rows in (1_000_000, 10_000_000):
        yield f"{rows:,} × 50 Parquet → PDF", ours(table(folder, "rows.parquet", rows, 50), "pdf"), "", None


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--rscript", default=shutil.which("Rscript"))
    parser.add_argument("--quick", action="store_true")
    args = parser.parse_args()
    print("| rows × inputs | reportgen | baseline | times as fast |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        for work, command, peer, baseline in jobs(Path(scratch), args.rscript, args.quick):
            (seconds, peak), *other = side_by_side(
                [command, baseline] if baseline else [command], args.repeats
            )
            versus = (
                f"{peer}: {other[0][0]:.1f} s, {other[0][1]:.2f} GB | {other[0][0] / seconds:.1f}"
                if other
                else " | "
            )
            print(f"| {work} | {seconds:.1f} s, {peak:.2f} GB | {versus} |", flush=True)
