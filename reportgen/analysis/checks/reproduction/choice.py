"""Which of a file's tables are the audited model's, and why one may not agree with the refit.

A table is chosen by its outcome and its terms. Its figures play no part, or the check could not fail.
"""

import fnmatch
import glob
import re
from collections.abc import Iterator, Sequence, Set
from dataclasses import replace

from msgspec import structs

from reportgen.analysis.checks.reproduction.model import ModelColumns, Product
from reportgen.analysis.checks.reproduction.names import NameReader, loose, unwrapped
from reportgen.errors import ReportgenError
from reportgen.inputs.formula.coefficient_names import is_intercept
from reportgen.inputs.job import PrintedTable, without_restatements
from reportgen.phrases import listed
from reportgen.record.checks import MismatchCause, Reconciled, ReportedValue

# Rows that are printed with the coefficients, and are none: statistics, and a distribution's parameters.
_ANCILLARY = re.compile(
    r"(?i)scale|dispersion|alpha|theta|sigma\w?|/\w+|.+ (var|cov)|(sd|cor)\W*[_(].*|n|aic|bic|ll|rmse|r2_\w+"
    r"|(num\W*|no\W*|number of )?obs(ervations)?\.?|(adj\w*\W*|pseudo\W*)?r\W*(2|²|sq\w*)( adj\w*\.?)?"
)
_THRESHOLD = re.compile(r"(?i).+[|/].+|cut\d+|intercept .+")
_COMPARED = re.compile(r"[<>]?=")  # After the outcome's name, as in [rating = 2].
_WORD = re.compile(r"[^\W\d]\w*")
MOST_ALIKE = 200  # Among more, as in a bootstrap's log, one could agree by chance.
_SHORTEST_CUT = 8  # No program cuts a name shorter than this.


def tables_alike(tables: Sequence[PrintedTable], model: ModelColumns) -> list[PrintedTable]:
    """Those that come nearest to the model's outcome and terms, with only their rows of coefficients."""
    reader = NameReader(model)
    tables = [replace(table, values=tuple(_coefficients(table.values, reader, model))) for table in tables]
    tables = [each for each in tables if each.values] or tables  # The others held only statistics.
    if any(_has_outcome(each, model) for each in tables):
        tables = [each for each in tables if _has_outcome(each, model) or not each.outcomes]
    distances = [_distance(each, reader, model) for each in tables]
    nearest = min(distances)
    alike = [table for table, distance in zip(tables, distances, strict=True) if distance == nearest]
    if fault := next((each.fault for each in alike if each.fault), None):
        raise ReportgenError(fault)
    if len(alike) > MOST_ALIKE:
        raise ReportgenError(
            f"{alike[0].title} has {len(alike):,} tables that could be the model's, and the limit is"
            f" {MOST_ALIKE}. Keep the part with the audited model."
        )
    return without_restatements(alike)


def refuse_if_unrelated(table: PrintedTable, rows: Sequence[Reconciled], model: ModelColumns) -> None:
    """A table that shares no name or figure with the model may be anything, such as a list of people."""
    if table.title and {each.result for each in rows if each.reported is not None} == {"unknown"}:
        raise ReportgenError(
            f"{table.title} has no table of coefficients that names {listed(model.names, 4, 'or')}. Give the "
            "audited model's results."
        )


def _coefficients(
    rows: Sequence[ReportedValue], reader: NameReader, model: ModelColumns
) -> Iterator[ReportedValue]:
    """A row with no figure may name the category whose levels follow."""
    heading, dummies = "", _dummies([row.name for row in rows], model)
    for row in rows:
        if heading and not is_intercept(row.name) and reader.read(f"{heading}={row.name}"):
            yield structs.replace(row, name=f"{heading}={row.name}")
        elif row.estimate is None:
            heading = row.name
            yield from [row] if reader.read(row.name) is not None else []
        elif _is_coefficient(row.name, dummies, reader, model):
            yield row


def _is_coefficient(name: str, dummies: Set[str], reader: NameReader, model: ModelColumns) -> bool:
    """Absorbed effects take up the intercept and their own dummies, and thresholds take up the intercept."""
    if model.absorbed and is_intercept(name):
        return bool(reader.read(name))
    if reader.read(name) is not None:
        return True
    is_threshold = _THRESHOLD.fullmatch(name) or any(
        _COMPARED.match(_after(outcome, name) or "") for outcome in model.outcomes
    )
    return not (name in dummies or _ANCILLARY.fullmatch(name) or (model.intercept_absorbed and is_threshold))


def _dummies(names: Sequence[str], model: ModelColumns) -> set[str]:
    """The rows that start with an absorbed column's name, however they spell its levels.

    Dummies come several at a time, or are numbered. So by itself, shop_size is a term of its own.
    """
    found: set[str] = set()
    for column, levels in model.absorbed.items():
        own = [name for name in names if _after(column, name) is not None]
        if len(own) >= min(2, levels - 1) or re.search(r"\d", "".join(own)):
            found.update(own)
    return found


def _after(column: str, name: str) -> str | None:
    """What follows the column in shop2, C(shop)[T.2], shop=2, [shop = 2], 2.shop and _Ishop_2."""
    name = loose(unwrapped(re.sub(r"^(\[|_I|\d+[a-z]*\.)", "", name)))
    return name.removeprefix(loose(column)) if name.startswith(loose(column)) else None


def _has_outcome(table: PrintedTable, model: ModelColumns) -> bool:
    """SAS prints an outcome's name and then its label, and Stata shortens a long name with a tilde."""
    ours = [loose(each) for each in model.outcomes]
    stated = [loose(text) for each in table.outcomes for text in (each, *each.split()[:1])]
    return any(fnmatch.filter(ours, glob.escape(each).replace("~", "*")) for each in stated)


def _distance(table: PrintedTable, reader: NameReader, model: ModelColumns) -> tuple[int, int, bool]:
    """The model's terms that the table lacks, and then the rows that it has too many or too few for them.

    Among equals, bare names and values come last, because they could be anything.
    """
    terms = [_term(product) for product in model.products if product]
    products = [reader.read(row.name) for row in table.values]
    estimated = [each for each, row in zip(products, table.values, strict=True) if row.estimate is not None]
    named, ours = {_term(each) for each in products if each}, {(), *terms}
    others = sum(each is None or _term(each) not in ours for each in estimated)
    lacking = [term for term in terms if term not in named]
    return len(set(lacking)), abs(others - len(lacking)), table.is_bare


def _term(product: Product) -> tuple[str, ...]:
    return tuple(operand.variable for operand in product)


def causes(unknown: Sequence[str], model: ModelColumns) -> Iterator[MismatchCause]:
    """What the names of the rows that the model lacks show about how the author's model differs."""
    numbers = {each.variable for product in model.products for each in product if each.kind == "number"}
    for variable in (*model.categories, *sorted(numbers)):
        spellings = [loose(each) for each in (variable, *model.labels.get(variable, ()))]
        for name in unknown:
            word = _WORD.match(name)
            if variable in model.categories and loose(name) in spellings:
                yield MismatchCause("as_number", variable)
            elif variable in numbers and re.search(r"\d", name) and _is_numbered_level(variable, name):
                yield MismatchCause("as_category", variable)
            elif word and _SHORTEST_CUT <= len(word[0]) < len(variable) and _starts(variable, word[0]):
                yield MismatchCause("cut_short", variable)
            else:
                continue
            break


def _is_numbered_level(variable: str, name: str) -> bool:
    """As in 2.size, size=2 and factor(size)2, but not size2, which may be a square."""
    name = name.casefold()
    return bool(re.fullmatch(rf"\d+\.{(own := re.escape(variable.casefold()))}|(.*[(\[])?{own}[ )=].*", name))


def _starts(variable: str, word: str) -> bool:
    return variable.casefold().startswith(word.casefold())
