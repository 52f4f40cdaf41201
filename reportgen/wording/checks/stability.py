"""The signs that change when rows are left out, or when each group of rows is fitted alone."""

from reportgen.phrases import agree, counted
from reportgen.record.base import Estimate, Status
from reportgen.record.checks import RefitStability, SignChange
from reportgen.record.model import Coefficient
from reportgen.wording import figures
from reportgen.wording.checks.base import CheckDescription
from reportgen.wording.tables import Row, TextTable, left_out
from reportgen.wording.words import Words, capital

MOST_CHANGES = 6
MOST_CHARTED = 6
# Of the tables in which each level of the `by` column is fitted alone.
MOST_LEVELS = 40
MOST_BY_COEFFICIENTS = 9
COEFFICIENTS_A_TABLE = 3
ROUNDING_OF_RANGE = 1e-11  # As a share of its upper end. A narrower range has no width.
MOST_IN_A_SENTENCE = 4  # More changes than this get a table.
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "last")


def loo_range(coefficient: Coefficient) -> str:
    """The range of the coefficient over the refits that leave one row out."""
    return refit_range(coefficient.loo_min, coefficient.loo_max)


def refit_range(low: float | None, high: float | None) -> str:
    """A range, to two digits of its width, and at least three of its larger end."""
    if low is None or high is None:
        return figures.NONE
    larger_end = max(abs(low), abs(high))
    return figures.span(low, high, error=min(high - low, larger_end / 10))


def charted(words: Words) -> tuple[list[str], int]:
    """The first coefficients whose sign changes when rows are left out, and how many more there are."""
    check = words.record.check(RefitStability)
    changes = check.changes if check else ()
    names = list(dict.fromkeys(each.coefficient for each in changes if each.refit != "by"))
    return names[:MOST_CHARTED], len(names[MOST_CHARTED:])


def finding(words: Words, check: RefitStability) -> str:
    """The chart's title: the first sign that one row reverses, or else the first that changes at all."""
    changes = [change for change in check.changes if change.refit != "by"]
    first = min(changes, key=lambda change: (change.refit != "row", change.estimate is None))
    name = words.coefficient(first.coefficient)
    if first.estimate is None:
        return f"The coefficient of {name} rests on a single row"
    if first.refit != "row":
        return f"The coefficient of {name} changes sign {_where(words, first)}"
    moved = words.record.coefficients[first.coefficient]
    width = _width(moved.loo_min, moved.loo_max)
    title = f"Leaving out one row moves the coefficient of {name} over a range of {width}"
    if moved.solo_loo_min is not None and words.several_inputs:
        title += f"; alone, it moves by {_width(moved.solo_loo_min, moved.solo_loo_max)}"
    return title


def _width(low: float | None, high: float | None) -> str:
    width = (high or 0.0) - (low or 0.0)
    return figures.significant(width, 2) if width > ROUNDING_OF_RANGE * abs(high or 0.0) else "0"


def _where(words: Words, change: SignChange) -> str:
    match change.refit:
        case "by":
            return f"in the rows with {words.cell({words.record.options.by or '': change.where})}"
        case "row":
            return f"without row {int(change.where):,}"
        case "tenth":
            return f"without the {_ORDINALS[int(change.where) - 1]} tenth of the rows"


def describe(words: Words, check: RefitStability) -> CheckDescription:
    """Which signs change in the refits, and the coefficients of each level that was fitted alone.

    An input that neither overlaps nor has a clear effect has no sign to lose, and is not counted.
    """
    record, by = words.record, words.name(words.record.options.by or "")
    has_tenths = any(each.tenth_min is not None for each in record.coefficients.values())
    refits = "any one row or a tenth of the rows is left out" if has_tenths else "any one row is left out"
    if check.by_fits:
        refits += f", or when each {by} is fitted alone"
    tables = []
    if changed := len({change.coefficient for change in check.changes}):
        glance = counted(changed, "sign does not hold", "signs do not hold")
        sentences = [f"Among the inputs that overlap or have a clear effect, {glance}."]
        if len(check.changes) > MOST_IN_A_SENTENCE:
            tables.append(_change_table(words, check))
        else:
            sentences += [_change_sentence(words, change) for change in check.changes]
        if check.status is Status.FAIL:
            sentences.append("A sign that one row can reverse describes this sample, and nothing beyond it.")
    else:
        glance = "every clear effect keeps its sign"
        sentences = [f"Every input whose interval excludes zero keeps its sign when {refits}."]
    if record.data.by_gaps:
        sentences.append(
            f"The {counted(record.data.by_gaps, 'row')} with no {by} stayed in the audit, "
            f"and {agree(record.data.by_gaps, 'was', 'were')} not fitted alone."
        )
    return CheckDescription(glance, sentences, tables + _by_tables(words, check))


def _change_sentence(words: Words, change: SignChange) -> str:
    opening = f"{capital(_where(words, change))}, the coefficient of {words.coefficient(change.coefficient)}"
    if change.estimate is None:
        return f"{opening} cannot be estimated."
    return f"{opening} is {figures.significant(change.estimate)} in place of {_audited(words, change)}."


def _audited(words: Words, change: SignChange) -> str:
    coefficient = words.record.coefficients[change.coefficient]
    return figures.measured(coefficient.estimate, coefficient.se, limits=[0.0])


def _change_table(words: Words, check: RefitStability) -> TextTable:
    """One row for each coefficient, with its worst change, so that the rows can be counted."""
    worst: dict[str, SignChange] = {}
    for change in check.changes:
        worst.setdefault(change.coefficient, change)
    rows: list[Row] = [
        [
            words.coefficient(name),
            _audited(words, change),
            "no estimate" if change.estimate is None else figures.significant(change.estimate),
            capital(_where(words, change)),
        ]
        for name, change in worst.items()
    ]
    headings = ["Coefficient", "With all rows", "Refitted", "When"]
    return TextTable("tnnt", headings, rows[:MOST_CHANGES], more_rows=rows[MOST_CHANGES:])


def _by_tables(words: Words, check: RefitStability) -> list[TextTable]:
    """Each level's own coefficients, a few to a table, with those that change sign or overlap first."""
    by = words.name(words.record.options.by or "")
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
