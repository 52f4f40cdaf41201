"""Runs an audit for the command line: its progress, its summary and its exit status."""

import shutil
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from reportgen import progress
from reportgen.errors import ReportgenError
from reportgen.inputs.settings import check_one_model, resolve
from reportgen.rendering.outputs import output_paths
from reportgen.rendering.printer import print_here, printer_process
from reportgen.wording.printable import printable_text

GATE_FAILED = 1
QUIET_SECONDS = 1.5  # A shorter run shows no progress, and does not pay for loading the bar.


def run_audit(source: object, given: Mapping[str, Any]) -> int:
    settings = resolve(source, given)
    paths, gate, options = output_paths(settings.run.outputs), settings.run.fail_on, settings.options
    check_one_model(options)
    _protect_inputs(paths, (settings.run.data, settings.run.new_data, settings.run.reported))
    with ExitStack() as stack:
        wants_pdf = any(path.suffix.lower() in (".pdf", ".eml") for path in paths)
        printer = stack.enter_context(printer_process()) if wants_pdf else print_here
        from reportgen.api import audit_with
        from reportgen.rendering.terminal import summary

        with progress_on_terminal():
            result = audit_with(settings)
            if gate and not result.claims:
                raise ReportgenError(
                    "--fail-on judges claims, and a screen of inputs has none. Name the outcome."
                )
            with progress.stage("Writing the report"):
                result.save(*paths, printer=printer)
    show(summary(result.record, min(max(shutil.get_terminal_size((100, 0)).columns, 60), 100)))
    show(
        "\n"
        + (
            printable_text(f"Wrote {', '.join(map(str, paths))}")
            if paths
            else "No report was written. Add -o audit.pdf for one."
        )
    )
    if gate and (failing := result.failing(gate)):
        which = "stated " if options.claims else ""
        count = f"1 {which}claim is" if len(failing) == 1 else f"{len(failing):,} {which}claims are"
        show(f"The gate failed: {count} {gate.replace('_', ' ')} or worse.")
        return GATE_FAILED
    return 0


def _protect_inputs(outputs: list[Path], sources: tuple[object, ...]) -> None:
    read = {
        Path(source).resolve()
        for source in sources
        if isinstance(source, str | Path) and "\0" not in str(source)
    }
    for path in outputs:
        if path.resolve() in read:
            raise ReportgenError(
                f"{path} is one of the audit's inputs, and would be overwritten. Choose another name."
            )


def show(text: str) -> None:
    print(
        text.replace("−", "-").replace("’", "'")
    )  # Not every terminal has a true minus, and a sign must never be lost.


def progress_on_terminal() -> AbstractContextManager[None]:
    return progress.shown_by(_Bar().stage) if sys.stderr.isatty() else nullcontext()


class _Bar:
    def __init__(self) -> None:
        self._started = time.monotonic()

    @contextmanager
    def stage(self, label: str, total: float | None) -> Iterator[progress.Advance]:
        done, bar = 0.0, None

        def advance(amount: float) -> None:
            nonlocal done, bar
            done += amount
            if bar is None and time.monotonic() - self._started > QUIET_SECONDS:
                from rich.console import Console
                from rich.progress import Progress

                bar = stack.enter_context(Progress(console=Console(stderr=True), transient=True))
                bar.add_task(label, total=total)
            if bar is not None:
                bar.update(bar.task_ids[0], completed=done)

        with ExitStack() as stack:
            advance(0)
            yield advance
