"""The options that the commands share. Each has the name of its key in `audit.toml`."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import click

from reportgen.errors import ReportgenError

Command = Callable[..., Any]


class CommandOption(NamedTuple):
    """An option's help, and what it means to give it more than once."""

    metavar: str
    help: str
    repeated: Literal["refused", "listed", "joined"] = "refused"
    flags: tuple[str, ...] = ()  # Where they are not simply the key with hyphens.
    value_type: type = str


OPTIONS = {
    "outputs": CommandOption(
        "FILE",
        "Write a .pdf, .html, .json, .md, .eml, .docx or .xlsx report. Repeatable.",
        "listed",
        ("-o", "--output"),
    ),
    "formula": CommandOption("TEXT", 'The model, such as "y ~ a + b".'),
    "model": CommandOption("FILE", "A model that R saved, as .rds or .RData, in place of a formula."),
    "r_object": CommandOption("NAME", "Which model, if the R file holds several."),
    "outcome": CommandOption("COLUMN", "The outcome, in place of a formula."),
    "inputs": CommandOption(
        "A,B", "The inputs. Default: every usable column. With no outcome, they are screened.", "joined"
    ),
    "family": CommandOption("NAME", "The outcome's distribution, such as binomial. Default: gaussian."),
    "link": CommandOption("NAME", "Another link than the family's default, such as probit."),
    "levels": CommandOption("A,B,C", "The levels of an ordinal outcome, lowest first.", "joined"),
    "ties": CommandOption("RULE", "For tied times in a Cox model: efron or breslow. Default: efron."),
    "likelihood": CommandOption("NAME", "What a mixed model maximises: reml or ml. Default: reml."),
    "weights": CommandOption("COLUMN", "Precision weights; for proportions, the number of trials."),
    "freq_weights": CommandOption("COLUMN", "How many times each row counts."),
    "sampling_weights": CommandOption("COLUMN", "A survey's weights."),
    "strata": CommandOption("COLUMN", "A survey's strata."),
    "psu": CommandOption("COLUMN", "A survey's primary sampling units."),
    "imputation": CommandOption("COLUMN", "The column that numbers stacked imputations."),
    "correlation": CommandOption("KIND", "For a GEE: independence, exchangeable or ar1."),
    "offset": CommandOption("COLUMN", 'An offset on the linear predictor, or "log(COLUMN)".'),
    "cov": CommandOption("KIND", "classical (default), HC0 to HC3, cluster:COLUMN, cluster:A,B or HAC:LAGS."),
    "claims": CommandOption(
        "TEXT", 'A claim to judge, such as "tv > radio". Repeatable.', "listed", ("--claim",)
    ),
    "labels": CommandOption(
        "COLUMN=TEXT",
        'A column\'s name for readers, such as "lwt=weight [lb]". Repeatable.',
        "listed",
        ("--label",),
    ),
    "dictionary": CommandOption(
        "FILE", "A table of each column's name, label, unit, step and expected sign."
    ),
    "baselines": CommandOption(
        "FORMULA",
        "Another specification to follow the claims through. Repeatable.",
        "listed",
        ("--baseline",),
    ),
    "controls": CommandOption("A,B", "Inputs that are only adjusted for, and need no claims.", "joined"),
    "keep": CommandOption("A,B", "Inputs that the suggested formula must keep.", "joined"),
    "by": CommandOption("COLUMN", "Groups to refit by, such as sites or seasons."),
    "time": CommandOption("COLUMN", "The rows' order in time."),
    "candidates": CommandOption("N", "How many inputs were searched to reach this formula.", value_type=int),
    "reported": CommandOption("FILE", "The author's table of coefficients, to reconcile with the refit."),
    "covariance": CommandOption("FILE", "The covariance of the reported coefficients, in place of DATA."),
    "new_data": CommandOption("FILE", "Rows that the model will be used on."),
    "previous": CommandOption("REPORT", "The audit of the model's last version."),
    "purpose": CommandOption("NAME", "explanation (default) or prediction."),
    "confidence": CommandOption("SHARE", "The level of the intervals. Default: 0.95.", value_type=float),
    "fail_on": CommandOption(
        "VERDICT",
        "Exit with 1 if a claim has this verdict or a worse one, such as fragile, or if the refit does not"
        " reproduce the reported coefficients.",
    ),
    "sheet": CommandOption("NAME", "The workbook's sheet, or the R file's data frame."),
    "encoding": CommandOption("NAME", "The text file's encoding, such as shift_jis."),
    "decimal": CommandOption("MARK", "The decimal mark: a point or a comma."),
    "date_order": CommandOption("ORDER", "dmy or mdy, for dates like 03/04/2024."),
    "title": CommandOption("TEXT", "The report's title."),
    "model_name": CommandOption("TEXT", "The model's name."),
    "model_version": CommandOption("TEXT", "The model's version."),
    "author": CommandOption("NAME", "Who made the audit."),
    "reviewer": CommandOption("NAME", "Who will sign it off."),
    "row_name": CommandOption("TEXT", 'What the rows are, in the plural, such as "patients".'),
    "detail": CommandOption("LEVEL", "The printed report's length: summary, standard (default) or full."),
    "logo": CommandOption("FILE", "A PNG or JPEG for page one."),
    "accent": CommandOption("COLOUR", 'The accent colour, such as "#1f4e79".'),
    "paper": CommandOption("SIZE", "a4 (default) or letter."),
    "templates": CommandOption("FOLDER", "Templates that replace the shipped ones."),
    "scheduler": CommandOption("ADDRESS", "Run the passes on this Dask cluster."),
    "show_levels": CommandOption(
        "A,B", "Print the levels of these columns, though they identify people. Default: numbered.", "joined"
    ),
}
READING_OPTIONS = ("sheet", "encoding", "decimal", "date_order")


def options(*keys: str) -> Callable[[Command], Command]:
    """A decorator that adds these options. One that is not given is None, so audit.toml can supply it."""

    def decorate(command: Command) -> Command:
        for key in reversed(keys):
            option = OPTIONS[key]
            flags = option.flags or (f"--{key.replace('_', '-')}",)
            command = click.option(
                *flags,
                key,
                metavar=option.metavar,
                help=option.help,
                type=option.value_type,
                multiple=True,  # Otherwise click would silently keep the last of two values.
                callback=_one_value,
            )(command)
        return command

    return decorate


def _one_value(context: click.Context, parameter: click.Parameter, values: tuple[Any, ...]) -> object:
    if not values:
        return None
    repeated = OPTIONS[str(parameter.name)].repeated
    if repeated == "listed":
        return values
    if repeated == "joined":
        return ",".join(values)
    if len(values) > 1:
        raise ReportgenError(f"{parameter.opts[-1]} is given {len(values)} times. Give it once.")
    return values[0]
