"""The coefficients that were handed over, beside the refit's."""

import math
from collections.abc import Iterator, Sequence

from reportgen.phrases import agree, counted, listed
from reportgen.record.base import Status
from reportgen.record.reproduction import Reconciled, Reproduction, RowResult, TableConvention
from reportgen.wording import figures
from reportgen.wording.checks.base import CheckDescription
from reportgen.wording.tables import TextTable
from reportgen.wording.words import Words

MOST_ROWS = 12
DIGITS = 4
OPPOSITE = 0.01  # How near two estimates' sizes must be, beyond rounding, to differ only in sign.

# In the order of the table: what was compared comes first, and the worst of that first.
_RESULTS: dict[RowResult, str] = {
    "differs": "Differs",
    "unknown": "Not in the audited model",
    "renamed": "Agrees under another name",
    "agrees": "Agrees",
    "penalised": "Penalised",
    "absent": "Not reported",
    "given": "Taken as given",
    "unidentified": "Not identifiable",
}
_CONVENTIONS: dict[TableConvention, str] = {
    "effect": "The table uses effect coding, which sets each level against the average of the levels.",
    "sum": "The table uses sum contrasts, which set each level against the average of the levels.",
    "helmert": "The table uses Helmert contrasts, which set each level against those before it.",
    "ratios": "The table gives ratios, so their logarithms were compared.",
}


def describe(words: Words, check: Reproduction) -> CheckDescription:
    """The check's section: what was found and, unless it passed, the table of coefficients."""
    if check.status is Status.FAIL:
        glance, sentences = "the refit differs", _failure(words, check)
    elif _with_result(check, "penalised"):
        glance = "penalised fit"
        sentences = [
            f"It was fitted with {words.record.model.penalty or 'a penalty'}, so it need not match.",
            "Claims are judged on the refit without it: a penalty steadies coefficients by assumption.",
        ]
    else:
        glance, sentences = _glance(check), list(_agreement(words, check))
    if check.convention:
        sentences.append(_CONVENTIONS[check.convention])
    sentences += _orders(check)
    sentences += _not_compared(words, check)
    tables = [] if check.status is Status.PASS else [_table(words, check)]
    return CheckDescription(glance, sentences, tables, in_full=check.convention is not None)


def mismatch(words: Words, check: Reproduction) -> str:
    """Why the check failed, as a clause."""
    parts = []
    if differing := _with_result(check, "differs"):
        example = next((each for each in differing if each.name != "Intercept"), differing[0])
        reported, refit = _estimates(example)
        compared = _with_result(check, "differs", "agrees", "renamed")
        parts.append(
            f"{len(differing):,} of {counted(len(compared), 'coefficient')}"
            f" {agree(len(differing), 'differs', 'differ')} from the refit"
            f" ({words.coefficient(example.name)}: {reported} as handed over, {refit} refitted)"
        )
    if unknown := [each.name for each in _with_result(check, "unknown") if each.reported]:
        parts.append(f"the audited model has no coefficient for {listed(unknown, 3, 'or')}")
    return ", and ".join(parts)


def points_to_review(words: Words, check: Reproduction) -> Iterator[tuple[str, str]]:
    """For a check that neither passed nor failed: each finding, and what to do about it."""
    if words.record.model.penalty:
        yield (
            "The coefficients as handed over are shrunk by a penalty.",
            "Quote the unpenalised estimates when making claims.",
        )
        return
    if renamed := _with_result(check, "renamed"):
        yield (
            f"The table’s {_reported_names(renamed)} matched the refit by value, but not by name.",
            f"Confirm that the table means {_names(words, renamed)}.",
        )
    if check.assumed_orders:
        columns = listed(each.column for each in check.assumed_orders)
        yield (
            f"The table agrees with the refit only for one order of the levels of {columns}.",
            "Confirm with the owner that the levels were in the order that the check gives.",
        )
    if _with_other_errors(check):
        yield (
            "The estimates are reproduced, but their standard errors are not, so the owner’s intervals differ"
            " from this report’s.",
            "Ask the owner which covariance was used, and audit again with it as --cov.",
        )
    if any(each.name != "Intercept" for each in _with_result(check, "absent")):
        yield "Not every coefficient was handed over.", "Ask the owner for the full table of coefficients."
    if check.reason or any(each.reported for each in _with_result(check, "unidentified")):
        yield (
            "Some estimates as handed over could not be compared, because the data determine no value.",
            "Do not quote those estimates.",
        )


def _failure(words: Words, check: Reproduction) -> list[str]:
    if words.record.model.family == "binomial" and _all_signs_are_opposite(check):
        cause = (
            "Every estimate has the opposite sign, so the table models the other outcome, as SAS does by"
            f" default. This audit models {words.event}."
        )
    elif check.likely_cause:
        cause = check.likely_cause
    else:
        cause = "Either the data or the formula differ, or the original fit stopped short of its optimum."
    return [f"It is not: {mismatch(words, check)}.", cause, "Every verdict here is about the refit."]


def _all_signs_are_opposite(check: Reproduction) -> bool:
    compared = _with_result(check, "differs", "agrees")
    return len(compared) > 1 and all(
        math.isclose(
            each.reported or 0.0, -(each.refit or 0.0), rel_tol=OPPOSITE, abs_tol=each.tolerance or 0.0
        )
        for each in compared
    )


def _glance(check: Reproduction) -> str:
    if _with_other_errors(check):
        return "standard errors differ"
    if renamed := _with_result(check, "renamed"):
        return counted(len(renamed), "name differs", "names differ")
    if check.assumed_orders:
        return "order of levels assumed"
    if check.status is Status.PASS:
        return counted(len(_with_result(check, "agrees")), "estimate agrees", "estimates agree")
    if absent := [each for each in _with_result(check, "absent") if each.name != "Intercept"]:
        return counted(len(absent), "coefficient was not handed over", "coefficients were not handed over")
    return "some estimates could not be compared"


def _agreement(words: Words, check: Reproduction) -> Iterator[str]:
    agreeing = len(_with_result(check, "agrees", "renamed"))
    every = "all " if agreeing > 1 and agreeing == len(check.coefficients) else ""
    yield f"The refit reproduces {every}{counted(agreeing, 'estimate')} as handed over."
    if renamed := _with_result(check, "renamed"):
        yield (
            f"The model has no {_reported_names(renamed, 'or')}, but"
            f" {agree(len(renamed), 'that estimate equals the one', 'those estimates equal the ones')} for"
            f" {_names(words, renamed)}."
        )
    results = [each.se_result for each in check.coefficients if each.se_result]
    if differing := _with_other_errors(check):
        example = max(differing, key=_error_gap)
        yield (
            f"But {len(differing):,} of {counted(len(results), 'standard error')}"
            f" {agree(len(differing), 'differs', 'differ')} ({words.coefficient(example.name)}:"
            f" {' as handed over, '.join(_errors(example))} refitted)."
        )
        yield (
            "That usually means another covariance: a different way of working out the errors, such as robust"
            f" or clustered. This report uses {words.record.model.covariance} errors."
        )
    elif "close" in results:
        gap = max(_error_gap(each) for each in check.coefficients if each.se_result == "close")
        yield f"The standard errors differ by up to {figures.percent(gap)}, as programs’ conventions can."
    elif results:
        yield "The standard errors agree too."


def _orders(check: Reproduction) -> Iterator[str]:
    for order in check.assumed_orders:
        yield (
            f"The table refers to the levels of {order.column} by their order, and was compared as if that is"
            f" {listed(order.levels, 8, 'then')}. The data do not confirm it."
        )


def _not_compared(words: Words, check: Reproduction) -> Iterator[str]:
    if absent := _with_result(check, "absent"):
        yield f"Nothing was handed over for {_names(words, absent)}."
    if given := _with_result(check, "given"):
        yield (
            f"The data determine {_names(words, given)} only in combination with other coefficients, so"
            " those combinations were compared."
        )
    if undetermined := _with_result(check, "unidentified"):
        yield f"For {counted(len(undetermined), 'coefficient')} the data determine no value to compare with."


def _table(words: Words, check: Reproduction) -> TextTable:
    order = list(_RESULTS)
    ordered = sorted(
        check.coefficients, key=lambda each: (order.index(each.result), each.se_result != "differs")
    )
    shows_errors = bool(_with_other_errors(check))
    rows = []
    for each in ordered:
        name = words.coefficient(each.name)
        if each.reported_name:
            name += f" (as {each.reported_name})"
        errors = _errors(each) if shows_errors else ()
        is_error_only = each.result == "agrees" and each.se_result == "differs"
        result = "Standard error differs" if is_error_only else _RESULTS[each.result]
        rows.append([name, *_estimates(each), *errors, result])
    layout, headings = "tnnt", ["Coefficient", "Handed over", "Refit", "Result"]
    if shows_errors:
        layout = "tnnnnt"
        headings[3:3] = ["Standard error handed over", "Standard error of refit"]
    return TextTable(layout, headings, rows[:MOST_ROWS], more_rows=rows[MOST_ROWS:])


def _estimates(row: Reconciled) -> tuple[str, str]:
    """As handed over and as refitted, with enough digits to show a difference."""
    if row.reported is None or row.refit is None:
        return figures.significant(row.reported, DIGITS), figures.significant(row.refit, DIGITS)
    places = figures.places_for(row.refit, DIGITS)
    if row.result == "differs":
        places = max(places, figures.places_for(row.reported - row.refit, 2))
    reported_digits = max(places - figures.places_for(row.reported, 1) + 1, 1)
    return figures.plain(row.reported, reported_digits), figures.fixed(row.refit, places)


def _errors(row: Reconciled) -> tuple[str, str]:
    reported = figures.NONE if row.reported_se is None else figures.plain(row.reported_se, 3)
    return reported, figures.significant(row.refit_se, 3)


def _error_gap(row: Reconciled) -> float:
    """How far the reported standard error is from the refit's, as a share of the refit's."""
    return abs(row.reported_se / row.refit_se - 1) if row.reported_se and row.refit_se else math.inf


def _with_result(check: Reproduction, *results: RowResult) -> list[Reconciled]:
    return [each for each in check.coefficients if each.result in results]


def _with_other_errors(check: Reproduction) -> list[Reconciled]:
    return [each for each in check.coefficients if each.se_result == "differs"]


def _names(words: Words, rows: Sequence[Reconciled]) -> str:
    return listed(words.coefficient(each.name) for each in rows)


def _reported_names(rows: Sequence[Reconciled], word: str = "and") -> str:
    return listed((each.reported_name or each.name for each in rows), word=word)
