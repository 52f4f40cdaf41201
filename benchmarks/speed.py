"""Times whole processes, each side by side with a baseline, and prints the table.

usage: python benchmarks/speed.py [--repeats 3] [--rscript PATH] [--only PATTERN]

It needs a Unix system, about 5 GB of temporary disk and 6 GB of memory. Without R, the rows that
compare with it show reportgen alone.
"""

import argparse
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
SLOW_SECONDS = 20  # A process that takes longer is run once.
TWENTY = " + ".join(f"x{k}" for k in range(20))
FROM_PYTHON = (
    "import sys, pandas, reportgen;"
    "reportgen.audit(pandas.read_parquet(sys.argv[1]), outcome='y').save(sys.argv[2])"
)


class Table(NamedTuple):
    rows: int
    inputs: int
    study: str = "measured"
    suffix: str = "csv"

    @property
    def name(self):
        return f"{self.study}-{self.rows}-{self.inputs}.{self.suffix}"


def audit(table, output="json", formula=None, *options):
    model = ["--formula", formula] if formula else ["--outcome", "y"]
    return [sys.executable, "-m", "reportgen", "audit", table, *model, *options, "-o", f"ours.{output}"]


def jobs(rscript):
    """Each job's name and our command, then the baseline's name and its command."""

    def script(table, output):
        return "statsmodels", [sys.executable, HERE / "baseline.py", table, f"theirs.{output}"]

    def r(table, model):
        file = "baseline.R" if model in ("gaussian", "binomial") else "baseline_kinds.R"
        return "R", rscript and [rscript, HERE / file, table, model]

    small, wide, long = Table(10, 2), Table(5_000, 300), Table(1_000_000, 50)
    yield "10 × 2 → PDF", audit(small, "pdf"), *script(small, "pdf")
    yield "10 × 2 → HTML", audit(small, "html"), *script(small, "html")
    yield "5,000 × 300 → PDF", audit(wide, "pdf"), *script(wide, "pdf")
    yield "5,000 × 300", audit(wide), *r(wide, "gaussian")
    yield "1,000,000 × 50", audit(long), *r(long, "gaussian")
    events, logistic = Table(500_000, 30, "events"), ("json", None, "--family", "binomial")
    yield "logistic, 500,000 × 30", audit(events, *logistic), *r(events, "binomial")

    design = ("--sampling-weights=weight", "--strata=stratum", "--psu=psu")
    for name, model, table, formula, *options in (
        ("absorbed", "absorbed", Table(1_000_000, 20, "panel"), "y ~ {} | unit + year", "--cov=cluster:unit"),
        ("mixed", "mixed", Table(200_000, 20, "panel"), "y ~ {} + (1 | unit)"),
        ("Cox", "cox", Table(200_000, 20, "survival"), "Surv(days, y) ~ {}"),
        ("negative binomial", "negbin", Table(200_000, 20, "counts"), "y ~ {}", "--family=negbin"),
        ("ordinal", "ordinal", Table(200_000, 20, "ratings"), "y ~ {}", "--family=ordinal"),
        ("survey", "survey", Table(200_000, 20, "survey"), "y ~ {}", *design),
        ("instruments", "iv", Table(1_000_000, 20, "instrumented"), "y ~ {} | dose ~ z"),
        (
            "logistic mixed",
            "glmm",
            Table(5_000, 20, "events_in_units"),
            "y ~ {} + (1 | unit)",
            "--family=binomial",
        ),
    ):
        ours = audit(table, "json", formula.format(TWENTY), *options)
        yield f"{name}, {table.rows:,} × 20", ours, *r(table, model)

    yield (
        "5,000 × 600 in 200 groups",
        audit(Table(5_000, 600, "groups")),
        "one group",
        audit(Table(5_000, 600)),
    )
    skewed = Table(5_000, 300, "skewed")
    yield "5,000 × 300, all skewed", audit(skewed), "normal inputs", audit(wide)
    skewed, normal = (audit(Table(200_000, 20, each), *logistic) for each in ("skewed_events", "events"))
    yield "logistic, 200,000 × 20, all skewed", skewed, "normal inputs", normal
    for name, study, factors in (("50 factors", "factors", 50), ("1,000 levels", "levels", 1)):
        table, formula = Table(20_000, 5, study), "y ~ x0 + x1 + x2 + x3 + x4"
        formula += "".join(f" + f{k}" for k in range(factors))
        ours = audit(table, "json", formula, "--family=binomial")
        yield f"logistic, 20,000 rows, {name}", ours, "least squares", audit(table, "json", formula)
    table, inputs = Table(4_000, 5, "survival_levels"), "x0 + x1 + x2 + x3 + x4 + f0"
    cox, plain = (audit(table, "json", f"{outcome} ~ {inputs}") for outcome in ("Surv(days, y)", "days"))
    yield "Cox, 4,000 rows, 900 levels", cox, "least squares", plain
    formula = "y ~ x0 + x1 + dose + (1 + dose | subject) + (1 + dose | item)"
    large, small = (audit(Table(rows, 2, "crossed"), "json", formula) for rows in (50_000, 5_000))
    yield "crossed slopes, 50,000 rows, 2,500 × 1,000 groups", large, "a tenth of each", small
    yield "500 × 1,999", audit(Table(500, 1_999)), "5,000 rows", audit(Table(5_000, 1_999))

    million, ten_million = (Table(rows, 50, suffix="parquet") for rows in (1_000_000, 10_000_000))
    in_python = [sys.executable, "-c", FROM_PYTHON, million, "ours.pdf"]
    yield "1,000,000 × 50 DataFrame → PDF", in_python, "the Parquet file", audit(million, "pdf")
    yield "10,000,000 × 50 Parquet → PDF", audit(ten_million, "pdf"), "1,000,000 rows", audit(million, "pdf")


def write_table(table):
    import tables  # Not at the top, because a child's peak memory starts from its parent's.

    tables.write(Path(table.name), table.rows, table.inputs, table.study)


def with_files(command):
    """The command with a file's name for each table. One that does not exist yet is written."""
    for table in command:
        if isinstance(table, Table) and not Path(table.name).exists():
            writer = get_context("spawn").Process(target=write_table, args=(table,))
            writer.start()
            writer.join()
    return [each.name if isinstance(each, Table) else each for each in command]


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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--rscript", default=shutil.which("Rscript"))
    parser.add_argument("--only", default="", help="a pattern for the jobs' names")
    args = parser.parse_args()
    print("| rows × inputs | reportgen | baseline | times as fast |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        for work, command, peer, baseline in jobs(args.rscript):
            if not re.search(args.only, work):
                continue
            commands = [with_files(each) for each in (command, baseline) if each]
            (seconds, peak), *others = side_by_side(commands, args.repeats)
            versus = " | "
            for their_seconds, their_peak in others:
                versus = f"{peer}: {their_seconds:.1f} s, {their_peak:.2f} GB | {their_seconds / seconds:.2g}"
            print(f"| {work} | {seconds:.1f} s, {peak:.2f} GB | {versus} |", flush=True)


if __name__ == "__main__":
    main()
