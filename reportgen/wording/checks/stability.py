"""How far the coefficients travel over the refits."""

from reportgen.phrases import counted
from reportgen.record.base import Estimate, Status
from reportgen.record.checks import RefitStability, SignChange
from reportgen.record.model import Coefficient
from reportgen.wording import figures
from reportgen.wording.checks.base import Found
from reportgen.wording.words import Mark, Rows, Table, Words, capital, left_out

MOST_ROWS, MOST_LEVELS = 10, 40
MOST_CHARTED, MOST_BY_COLUMNS, COLUMNS_A_TABLE = 8, 9, 3


def travel(low: float | None, high: float | None) -> str:
    return (
        figures.NONE
        if low is None or high is None
        else figures.significant(high - low if high - low > 1e-11 * abs(high) else 0.0, 2)
    )


def loo_range(found: Coefficient) -> str:
    if found.loo_min is None or found.loo_max is None:
        return figures.NONE
    return refit_range(found.loo_min, found.loo_max)


def refit_range(low: float, high: float) -> str:
    """To two digits of its width, and at least three of its larger end."""
    return figures.span(low, high, min(high - low, max(abs(low), abs(high)) / 10))


def charted(words: Words) -> list[str]:
    """The coefficients most worth a look, in the model's order: group members, then the least steady."""
    record, check = words.record, words.record.check(RefitStability)
    changed = {change.coefficient for change in check.changes} if check else set()
    members = {member for group in record.groups for member in group.members}

    def concern(name: str) -> tuple[bool, bool, bool, float]:
        found = record.coefficients[name]
        single = record.terms[found.term or ""].df == 1
        return name not in changed, not single, found.term not in members, -_relative_travel(found)

    estimated = [
        name for name, found in record.coefficients.items() if found.term and found.estimate is not None
    ]
    chosen = set(sorted(estimated, key=concern)[:MOST_CHARTED])
    return [name for name in estimated if name in chosen]


def _relative_travel(found: Coefficient) -> float:
    return ((found.loo_max or 0.0) - (found.loo_min or 0.0)) / (abs(found.estimate or 0.0) or 1.0)


def finding(words: Words, check: RefitStability) -> str:
    if name := next(
        (c.coefficient for c in check.changes if c.refit == "row" and c.estimate is not None), None
    ):
        found = words.record.coefficients[name]
        alone = (
            f"; alone, it moves by {travel(found.solo_loo_min, found.solo_loo_max)}"
            if found.solo_loo_min is not None
            else ""
        )
        return (
            f"Leaving out one row moves the coefficient of {words.coefficient(name)} over a range of"
            f" {travel(found.loo_min, found.loo_max)}{alone}"
        )
    if check.changes:
        change = check.changes[0]
        what = "rests on a single row" if change.estimate is None else f"changes sign {_where(words, change)}"
        return f"The coefficient of {words.coefficient(change.coefficient)} {what}"
    return "Leaving rows out reverses no input’s established direction"


def _where(words: Words, change: SignChange) -> str:
    if change.refit == "by":
        return f"in {words.record.options.by} = {change.where} alone"
    return (
        f"without row {int(change.where):,}"
        if change.refit == "row"
        else f"without tenth {change.where} of the rows"
    )


def describe(words: Words, check: RefitStability) -> Found:
    record = words.record
    tenths = any(found.tenth_min is not None for found in record.coefficients.values())
    refits = "one row or one tenth of the rows" if tenths else "one row"
    by = f", or when each {record.options.by} is fitted alone" if check.by_fits else ""
    changed = {change.coefficient for change in check.changes}
    if not check.changes:
        sentences = [
            f"No input whose interval excludes zero changes its direction when {refits} is left out{by}."
        ]
    else:
        verb = "changes" if len(changed) == 1 else "change"
        lost = " or cannot be estimated" if any(change.estimate is None for change in check.changes) else ""
        sentences = [
            f"When {refits} is left out{by}, {counted(len(changed), 'coefficient')} {verb} sign{lost}."
        ]
        if check.status is Status.FAIL:
            sentences.append("A sign that one row can turn describes this sample, and nothing beyond it.")
    if record.data.by_gaps:
        sentences.append(
            f"The {counted(record.data.by_gaps, 'row')} with no {record.options.by} stayed in the audit, and"
            " were not fitted alone."
        )
    rows: Rows = [
        [
            words.coefficient(change.coefficient),
            capital(_where(words, change)),
            figures.measured(
                record.coefficients[change.coefficient].estimate,
                record.coefficients[change.coefficient].se,
                [0.0],
            ),
            "undetermined" if change.estimate is None else figures.significant(change.estimate),
            Mark.of(change.status),
        ]
        for change in check.changes[:MOST_ROWS]
    ]
    notes = left_out(len(check.changes) - MOST_ROWS, "change")
    tables = (
        [Table("ttnnt", ["Coefficient", "Refit", "Audited", "Refitted", "Status"], rows, notes=notes)]
        if rows
        else []
    )
    glance = counted(len(changed), "sign does not hold", "signs do not hold") if changed else "signs hold"
    return Found(glance, sentences, tables + _by_tables(words, check))


def _cell(found: Estimate | Coefficient | None) -> str:
    if found is None or found.estimate is None:
        return figures.NONE
    interval = "" if found.ci_low is None else f" ({figures.span(found.ci_low, found.ci_high, found.se)})"
    return figures.measured(found.estimate, found.se) + interval


def _by_tables(words: Words, check: RefitStability) -> list[Table]:
    record, by = words.record, words.record.options.by or ""
    estimated = dict.fromkeys(name for fit in check.by_fits for name in fit.estimates)
    first = set(charted(words))
    names = sorted(estimated, key=lambda name: name not in first)[:MOST_BY_COLUMNS]
    tables = []
    for start in range(0, len(names), COLUMNS_A_TABLE):
        shown = names[start : start + COLUMNS_A_TABLE]
        rows = [
            [fit.level, f"{fit.rows:,}", *(_cell(fit.estimates.get(name)) for name in shown)]
            for fit in check.by_fits[:MOST_LEVELS]
        ]
        rows.append(
            [
                "All rows",
                f"{record.rows.observations:,}",
                *(_cell(record.coefficients[name]) for name in shown),
            ]
        )
        last = start + COLUMNS_A_TABLE >= len(names)
        notes = left_out(len(check.by_fits) - MOST_LEVELS, "level") + left_out(
            len(estimated) - len(names), "coefficient"
        )
        caption = (
            f"Coefficients with each {by} fitted alone, and their {words.level}"
            f" intervals{', continued' if start else ''}"
        )
        tables.append(
            Table(
                "tn" + "n" * len(shown),
                [by, "Rows", *map(words.coefficient, shown)],
                rows,
                caption,
                notes if last else [],
            )
        )
    return tables
