"""The commands and their options."""

from pathlib import Path
from typing import Annotated, Any

import typer

from reportgen.version import __version__

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


def _option(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, show_default=False)


Text = str | None
Outputs = Annotated[
    list[Path] | None,
    _option("FILE", "Write a .pdf, .html, .json, .md or .eml report. Repeatable.", "-o", "--output"),
]
Formula = Annotated[Text, _option("TEXT", 'The model, such as "y ~ a + b".')]
Outcome = Annotated[Text, _option("COLUMN", "The outcome, in place of a formula.")]
Inputs = Annotated[
    Text, _option("A,B", "The inputs. Default: every usable column. With no outcome, they are screened.")
]
Family = Annotated[Text, _option("NAME", "gaussian (default), binomial, poisson or gamma.")]
NewData = Annotated[Text, _option("FILE", "Rows that the model will be used on.")]
Sheet = Annotated[Text, _option("NAME", "The workbook's sheet.")]
Encoding = Annotated[Text, _option("NAME", "The text file's encoding, such as shift_jis.")]
Decimal = Annotated[Text, _option("MARK", "The decimal mark: . or ,")]
DateOrder = Annotated[Text, _option("ORDER", "dmy or mdy, for dates like 03/04/2024.")]
Report = Annotated[Path, typer.Argument(help="A PDF, HTML or JSON report.", show_default=False)]


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"reportgen {__version__}")
        raise typer.Exit


@app.callback()
def reportgen(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Audit a regression for multicollinearity, and report which claims the fit supports."""


@app.command()
def audit(
    data: Annotated[
        str, typer.Argument(help="A table, a folder of tables, - for standard input, or an audit.toml.")
    ],
    outputs: Outputs = None,
    formula: Formula = None,
    outcome: Outcome = None,
    inputs: Inputs = None,
    family: Family = None,
    link: Annotated[Text, _option("NAME", "Another link, such as probit or cloglog.")] = None,
    weights: Annotated[
        Text, _option("COLUMN", "Precision weights; for proportions, the number of trials.")
    ] = None,
    freq_weights: Annotated[Text, _option("COLUMN", "How many times each row counts.")] = None,
    offset: Annotated[Text, _option("COLUMN", 'An offset on the linear predictor, or "log(COLUMN)".')] = None,
    cov: Annotated[
        Text, _option("KIND", "classical (default), HC0 to HC3, cluster:COLUMN or HAC:LAGS.")
    ] = None,
    claims: Annotated[
        list[str] | None, _option("TEXT", 'A claim to judge, such as "tv > radio". Repeatable.', "--claim")
    ] = None,
    baselines: Annotated[
        list[str] | None,
        _option("FORMULA", "Another model to compare the fit with. Repeatable.", "--baseline"),
    ] = None,
    by: Annotated[Text, _option("COLUMN", "Groups to refit by, such as sites or seasons.")] = None,
    time: Annotated[Text, _option("COLUMN", "The rows' order in time.")] = None,
    reported: Annotated[
        Text, _option("FILE", "The author's table of coefficients, to reconcile with the refit.")
    ] = None,
    new_data: NewData = None,
    purpose: Annotated[Text, _option("NAME", "explanation (default) or prediction.")] = None,
    confidence: Annotated[
        float | None, _option("SHARE", "The level of the intervals. Default: 0.95.")
    ] = None,
    fail_on: Annotated[
        Text, _option("VERDICT", "Exit with 1 if a claim has this verdict or a worse one.")
    ] = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    date_order: DateOrder = None,
    title: Annotated[Text, _option("TEXT", "The report's title.")] = None,
    model_name: Annotated[Text, _option("TEXT", "The model's name.")] = None,
    model_version: Annotated[Text, _option("TEXT", "The model's version.")] = None,
    author: Annotated[Text, _option("NAME", "Who made the audit.")] = None,
    reviewer: Annotated[Text, _option("NAME", "Who will sign it off.")] = None,
    logo: Annotated[Text, _option("FILE", "A PNG or JPEG for page one.")] = None,
    accent: Annotated[Text, _option("COLOUR", 'The accent colour, such as "#1f4e79".')] = None,
    paper: Annotated[Text, _option("SIZE", "a4 (default) or letter.")] = None,
    templates: Annotated[Text, _option("FOLDER", "Templates that replace the shipped ones.")] = None,
    embed_data: Annotated[
        bool | None,
        typer.Option(
            "--embed-data/--no-embed-data",
            help="Carry the audited columns in the PDF and HTML. Off by default.",
            show_default=False,
        ),
    ] = None,
    scheduler: Annotated[Text, _option("ADDRESS", "Run the passes on this Dask cluster.")] = None,
) -> None:
    """Audit a model, print its verdicts, and write any reports."""
    given = {name: value for name, value in locals().items() if name != "data"}
    from reportgen.cli.running import run_audit

    raise typer.Exit(run_audit(data, given))


@app.command()
def demo(outputs: Outputs = None) -> None:
    """Audit the built-in example: ten months of one input and its near copy."""
    from reportgen.cli.running import run_audit
    from reportgen.demo import FORMULA, TEN_MONTHS

    raise typer.Exit(run_audit(TEN_MONTHS, {"formula": FORMULA, "outputs": outputs}))


@app.command()
def init(
    data: Annotated[Path, typer.Argument(help="The table that the model is fitted on.")],
    outcome: Outcome = None,
    inputs: Inputs = None,
    formula: Formula = None,
    family: Family = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    output: Annotated[
        Path, _option("FILE", "Where to write it. Default: audit.toml.", "-o", "--output")
    ] = Path("audit.toml"),
) -> None:
    """Write a commented audit.toml to start from."""
    given = {name: value for name, value in locals().items() if name not in ("data", "output")}
    from reportgen.cli.starter import write_starter

    write_starter(data, given, output)
    typer.echo(f"Wrote {output}. Edit it, then run: reportgen audit {output}")


@app.command()
def verify(
    report: Report,
    data: Annotated[
        Text, typer.Argument(help="The data. Default: those that the report carries.", show_default=False)
    ] = None,
    new_data: NewData = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    date_order: DateOrder = None,
) -> None:
    """Check that a report follows from its data.

    Exits with 1 if anything differs, and with 2 if something could not be compared. This is not a
    signature: it does not show who made the report.
    """
    from reportgen import api
    from reportgen.cli.running import progress_on_terminal, show

    with progress_on_terminal():
        result = api.verify(
            report,
            data,
            new_data=new_data,
            sheet=sheet,
            encoding=encoding,
            decimal=decimal,
            date_order=date_order,
        )
    status = 1 if result.differences else 2 if result.not_compared else 0
    show(str(result))
    if status == 2:
        typer.echo("Error: the report could not be verified in full. See what was not compared.", err=True)
    raise typer.Exit(status)


@app.command()
def diff(old: Report, new: Report) -> None:
    """List what changed between two audits."""
    from reportgen import api
    from reportgen.cli.running import show

    show(str(api.diff(old, new)))


@app.command()
def schema() -> None:
    """Print the JSON Schema of the record."""
    import json

    from reportgen.record import json_schema

    typer.echo(json.dumps(json_schema(), indent=1))
