"""How far the coefficients travel over the refits."""

from reportgen.phrases import agree, counted
from reportgen.record.base import Estimate, Status
from reportgen.record.checks import RefitStability, SignChange
from reportgen.record.model import Coefficient
from reportgen.wording import figures
from reportgen.wording.checks.base import CheckDescription
from reportgen.wording.tables import Mark, Row, TextTable, left_out
from reportgen.wording.words import Words, capital

MOST_CHANGES = 10
MOST_CHARTED = 6
# Of the tables in which each level of the `by` column is fitted alone.
MOST_LEVELS = 40
MOST_BY_COEFFICIENTS = 9
COEFFICIENTS_A_TABLE = 3
ROUNDING_OF_RANGE = 1e-11  # As a share of its upper end. A narrower range has no width.


def travel(low: float | None, high: float | None) -> str:
    """The width of a range of refitted coefficients."""
    if low is None or high is None:
        return figures.NONE
    width = high - low
    return figures.significant(width, 2) if width > ROUNDING_OF_RANGE * abs(high) else "0"


def loo_range(coefficient: Coefficient) -> str:
    """The range of the coefficient over the refits that leave one row out."""
    if coefficient.loo_min is None or coefficient.loo_max is None:
        return figures.NONE
    return refit_range(coefficient.loo_min, coefficient.loo_max)


def refit_range(low: float, high: float) -> str:
    """A range, to two digits of its width, and at least three of its larger end."""
    larger_end = max(abs(low), abs(high))
    return figures.span(low, high, error=min(high - low, larger_end / 10))


def charted(words: Words) -> tuple[list[str], int]:
    """The first coefficients whose sign changes when rows are left out, and how many more there are."""
    check = words.record.check(RefitStability)
    changes = check.changes if check else ()
    names = list(dict.fromkeys(each.coefficient for each in changes if each.refit != "by"))
    return names[:MOST_CHARTED], len(names[MOST_CHARTED:])


def finding(words: Words, check: RefitStability) -> str:
    """The chart's title: the first sign that one row turns, or else the first that changes at all."""
    if not check.changes:
        return "Leaving rows out reverses no input’s established direction"
    for change in check.changes:
        if change.refit == "row" and change.estimate is not None:
            return _moved_by_one_row(words, change.coefficient)
    first = check.changes[0]
    what = "rests on a single row" if first.estimate is None else f"changes sign {_where(words, first)}"
    return f"The coefficient of {words.coefficient(first.coefficient)} {what}"


def _moved_by_one_row(words: Words, name: str) -> str:
    coefficient = words.record.coefficients[name]
    text = (
        f"Leaving out one row moves the coefficient of {words.coefficient(name)} "
        f"over a range of {travel(coefficient.loo_min, coefficient.loo_max)}"
    )
    if coefficient.solo_loo_min is not None:
        text += f"; alone, it moves by {travel(coefficient.solo_loo_min, coefficient.solo_loo_max)}"
    return text


def _where(words: Words, change: SignChange) -> str:
    match change.refit:
        case "by":
            return f"in {words.record.options.by} = {change.where} alone"
        case "row":
            return f"without row {int(change.where):,}"
        case "tenth":
            return f"without tenth {change.where} of the rows"


def describe(words: Words, check: RefitStability) -> CheckDescription:
    """Which signs change in the refits, and the coefficients of each level that was fitted alone."""
    record = words.record
    has_tenths = any(each.tenth_min is not None for each in record.coefficients.values())
    refits = "one row or one tenth of the rows is left out" if has_tenths else "one row is left out"
    if check.by_fits:
        refits += f", or when each {record.options.by} is fitted alone"
    changed = len({change.coefficient for change in check.changes})
    if changed:
        glance = counted(changed, "sign does not hold", "signs do not hold")
        what = agree(changed, "changes sign", "change sign")
        if any(change.estimate is None for change in check.changes):
            what += " or cannot be estimated"
        sentences = [f"When {refits}, {counted(changed, 'coefficient')} {what}."]
        if check.status is Status.FAIL:
            sentences.append("A sign that one row can turn describes this sample, and nothing beyond it.")
        tables = [_change_table(words, check)]
    else:
        glance = "signs hold"
        sentences = [f"No input whose interval excludes zero changes its direction when {refits}."]
        tables = []
    if record.data.by_gaps:
        sentences.append(
            f"The {counted(record.data.by_gaps, 'row')} with no {record.options.by} stayed in the audit, "
            "and were not fitted alone."
        )
    return CheckDescription(glance, sentences, tables + _by_tables(words, check))


def _change_table(words: Words, check: RefitStability) -> TextTable:
    rows: list[Row] = []
    for change in check.changes[:MOST_CHANGES]:
        audited = words.record.coefficients[change.coefficient]
        rows.append(
            [
                words.coefficient(change.coefficient),
                capital(_where(words, change)),
                figures.measured(audited.estimate, audited.se, limits=[0.0]),
                "undetermined" if change.estimate is None else figures.significant(change.estimate),
                Mark.of(change.status),
            ]
        )
    notes = left_out(len(check.changes) - MOST_CHANGES, "change")
    return TextTable("ttnnt", ["Coefficient", "Refit", "Audited", "Refitted", "Status"], rows, notes=notes)


def _by_tables(words: Words, check: RefitStability) -> list[TextTable]:
    """Each level's own coefficients, a few to a table, with those that change sign or overlap first."""
    by = words.record.options.by or ""
    estimated = dict.fromkeys(name for fit in check.by_fits for name in fit.estimates)
    changed = {change.coefficient for change in check.changes}

    def interest(name: str) -> tuple[bool, bool]:
        return name in changed, words.record.coefficients[name].term in words.grouped_terms

    names = sorted(estimated, key=interest, reverse=True)[:MOST_BY_COEFFICIENTS]
    caption = f"Coefficients with each {by} fitted alone, and their {words.level} intervals"
    notes = left_out(len(check.by_fits) - MOST_LEVELS, "level")
    notes += left_out(len(estimated) - len(names), "coefficient")
    tables = []
    for start in range(0, len(names), COEFFICIENTS_A_TABLE):
        end = start + COEFFICIENTS_A_TABLE
        shown = names[start:end]
        tables.append(
            TextTable(
                layout="tn" + "n" * len(shown),
                headings=[by, "Rows", *map(words.coefficient, shown)],
                rows=_by_rows(words, check, shown),
                caption=caption if start == 0 else f"{caption}, continued",
                notes=notes if end >= len(names) else [],
            )
        )
    return tables


def _by_rows(words: Words, check: RefitStability, names: list[str]) -> list[Row]:
    rows: list[Row] = []
    for fit in check.by_fits[:MOST_LEVELS]:
        cells = [_with_interval(fit.estimates.get(name)) for name in names]
        rows.append([fit.level, f"{fit.rows:,}", *cells])
    audited = [_with_interval(words.record.coefficients[name]) for name in names]
    rows.append(["All rows", f"{words.record.rows.observations:,}", *audited])
    return rows


def _with_interval(value: Estimate | Coefficient | None) -> str:
    if value is None or value.estimate is None:
        return figures.NONE
    text = figures.measured(value.estimate, value.se)
    if value.ci_low is not None:
        text += f" ({figures.span(value.ci_low, value.ci_high, value.se)})"
    return text
