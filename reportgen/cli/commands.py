"""The commands and their options."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from reportgen.errors import ReportgenError
from reportgen.version import __version__

Command = Callable[..., Any]
_REPEATABLE = {"output": "outputs", "claim": "claims", "baseline": "baselines"}
_OPTIONS = {
    "output": ("FILE", "Write a .pdf, .html, .json, .md or .eml report. Repeatable."),
    "formula": ("TEXT", 'The model, such as "y ~ a + b".'),
    "outcome": ("COLUMN", "The outcome, in place of a formula."),
    "inputs": ("A,B", "The inputs. Default: every usable column. With no outcome, they are screened."),
    "family": ("NAME", "gaussian (default), binomial, poisson or gamma."),
    "link": ("NAME", "Another link, such as probit or cloglog."),
    "weights": ("COLUMN", "Precision weights; for proportions, the number of trials."),
    "freq-weights": ("COLUMN", "How many times each row counts."),
    "offset": ("COLUMN", 'An offset on the linear predictor, or "log(COLUMN)".'),
    "cov": ("KIND", "classical (default), HC0 to HC3, cluster:COLUMN or HAC:LAGS."),
    "claim": ("TEXT", 'A claim to judge, such as "tv > radio". Repeatable.'),
    "baseline": ("FORMULA", "Another model to compare the fit with. Repeatable."),
    "by": ("COLUMN", "Groups to refit by, such as sites or seasons."),
    "time": ("COLUMN", "The rows' order in time."),
    "reported": ("FILE", "The author's table of coefficients, to reconcile with the refit."),
    "new-data": ("FILE", "Rows that the model will be used on."),
    "purpose": ("NAME", "explanation (default) or prediction."),
    "confidence": ("SHARE", "The level of the intervals. Default: 0.95."),
    "fail-on": ("VERDICT", "Exit with 1 if a claim has this verdict or a worse one, such as fragile."),
    "sheet": ("NAME", "The workbook's sheet."),
    "encoding": ("NAME", "The text file's encoding, such as shift_jis."),
    "decimal": ("MARK", "The decimal mark: a point or a comma."),
    "date-order": ("ORDER", "dmy or mdy, for dates like 03/04/2024."),
    "title": ("TEXT", "The report's title."),
    "model-name": ("TEXT", "The model's name."),
    "model-version": ("TEXT", "The model's version."),
    "author": ("NAME", "Who made the audit."),
    "reviewer": ("NAME", "Who will sign it off."),
    "logo": ("FILE", "A PNG or JPEG for page one."),
    "accent": ("COLOUR", 'The accent colour, such as "#1f4e79".'),
    "paper": ("SIZE", "a4 (default) or letter."),
    "templates": ("FOLDER", "Templates that replace the shipped ones."),
    "scheduler": ("ADDRESS", "Run the passes on this Dask cluster."),
}
_READING = ("sheet", "encoding", "decimal", "date-order")


def _given(context: click.Context, option: click.Parameter, values: tuple[Any, ...]) -> Any:
    if option.name in _REPEATABLE.values():
        return values or None
    if option.name == "inputs" and values:
        return ",".join(values)
    if len(values) > 1:
        raise ReportgenError(f"{option.opts[-1]} is given {len(values)} times. Give it once.")
    return values[0] if values else None


def options(*names: str) -> Callable[[Command], Command]:
    """An option that is not given is None, so that audit.toml can supply it."""

    def decorate(command: Command) -> Command:
        for name in reversed(names):
            metavar, text = _OPTIONS[name]
            command = click.option(
                *["-o"] * (name == "output"),
                f"--{name}",
                _REPEATABLE.get(name, name.replace("-", "_")),
                metavar=metavar,
                help=text,
                type=float if name == "confidence" else str,
                multiple=True,
                callback=_given,
            )(command)
        return command

    return decorate


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, message="reportgen %(version)s")
def app() -> None:
    """Audit a regression for multicollinearity, and report which claims the fit supports."""


@app.command()
@click.argument("data")
@options(*_OPTIONS)
@click.option(
    "--embed-data/--no-embed-data", default=None, help="Carry the audited columns in the report. Default: no."
)
def audit(data: str, **given: Any) -> None:
    """Audit a model and write its reports.

    DATA is a table, a folder of tables, - for standard input, or an audit.toml.
    """
    from reportgen.cli.running import run_audit

    raise SystemExit(run_audit(data, given))


@app.command()
@options("output")
def demo(**given: Any) -> None:
    """Audit the built-in ten-month example."""
    from reportgen.cli.running import run_audit
    from reportgen.demo import FORMULA, TEN_MONTHS

    raise SystemExit(run_audit(TEN_MONTHS, {"formula": FORMULA, **given}))


@app.command()
@click.argument("data", type=Path)
@options("outcome", "inputs", "formula", "family", *_READING)
@click.option("-o", "--output", type=Path, default="audit.toml", metavar="FILE", help="Default: audit.toml.")
def init(data: Path, output: Path, **given: Any) -> None:
    """Write a commented audit.toml to start from."""
    from reportgen.cli.starter import write_starter

    write_starter(data, given, output)
    click.echo(f"Wrote {output}. Edit it, then run: reportgen audit {output}")


@app.command()
@click.argument("report")
@click.argument("data", required=False)
@options("new-data", *_READING)
def verify(report: str, data: str | None, **given: Any) -> None:
    """Check that a report follows from its data.

    REPORT is a PDF, HTML or JSON report. DATA may be left out if the report carries it. Exits with 1
    if anything differs, and with 2 if something could not be compared. This is not a signature: it
    does not show who made the report.
    """
    from reportgen import api
    from reportgen.cli.running import progress_on_terminal, show

    with progress_on_terminal():
        result = api.verify(report, data, **given)
    show(str(result))
    if result.differences:
        raise SystemExit(1)
    if result.not_compared:
        raise ReportgenError(
            f"The report could not be verified in full. Not compared: {result.not_compared[0]}"
        )


@app.command()
@click.argument("old")
@click.argument("new")
def diff(old: str, new: str) -> None:
    """List what changed between two reports."""
    from reportgen import api
    from reportgen.cli.running import show

    show(str(api.diff(old, new)))


@app.command()
def schema() -> None:
    """Print the JSON Schema of the record."""
    import json

    from reportgen.record import json_schema

    click.echo(json.dumps(json_schema(), indent=1))
