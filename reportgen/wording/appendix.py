"""The appendix: every coefficient and term, what was left out, and where the report came from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress

from reportgen.record.base import Status
from reportgen.record.checks import ConditionIndices, Inflation, VarianceInflation
from reportgen.record.claims import Claim
from reportgen.record.model import Coefficient
from reportgen.wording import figures
from reportgen.wording.checks.inputs import graded
from reportgen.wording.checks.stability import loo_range
from reportgen.wording.groups import MOST_GROUPS
from reportgen.wording.method import method
from reportgen.wording.provenance import data_decisions, not_assessed, provenance
from reportgen.wording.tables import Mark, Row, TextTable, as_one_note
from reportgen.wording.words import Words

MOST_MEMBERS = 40
MOST_SHRUNK = 12
MOST_OF_LITTLE_USE = 12  # More coefficients of controls, or with no estimate, are left off paper.
_ALONE = "As the only input"
_LEFT_OUT = "With one row left out"
LARGEST_SHARE_SHOWN = 0.99  # A larger share of a variance is written "0.99+".
EDITABLE_COPY = (
    "This is a copy to write in. It carries neither the audit’s record nor the data, and cannot be verified. "
    "Archive the PDF or the HTML file beside it."
)


@dataclass(frozen=True)
class Passage:
    """A heading, and the paragraphs or the items under it."""

    title: str
    texts: Sequence[str]


@dataclass(frozen=True)
class Appendix:
    """The text of the appendix."""

    tables: Sequence[tuple[str, TextTable]]  # Each with its title.
    method: Passage
    lists: Sequence[Passage]  # What was not examined, and what was done to the data.
    provenance: Sequence[tuple[str, str]]
    closing: str
    provenance_title: str = "Provenance"


def appendix(
    words: Words, unlisted: Sequence[Claim], embedded_data: bool, unprintable: Sequence[str]
) -> Appendix:
    """The appendix, with the `unlisted` claims and the groups for which the body had no room."""
    tables = {
        "Coefficients": _all_coefficients(words, with_verdicts=bool(unlisted)),
        "Other estimates of the model": _parameters(words),
        "Terms and their VIFs": _terms(words),
        "Belsley’s condition indices": _belsley(words),
        "Further claims": _other_claims(words, unlisted),
        "Further groups": _other_groups(words),
        "Ridge and principal components": _shrinkage(words),
    }
    data = data_decisions(words)
    if words.record.rows.used and not words.record.rows.dropped:
        data.insert(0, "No row was left out.")
    if characters := ", ".join(unprintable):
        data.append(f"No installed font has these characters, so each is shown by its code: {characters}.")
    carried = "the audited columns of the data" if embedded_data else "no copy of the data"
    fit = words.record.fit
    lists = [
        Passage("Notes on the fit", [each.text for each in fit.remarks if not each.action] if fit else []),
        Passage("What was not examined", not_assessed(words)),
        Passage("How the data were read", data),
    ]
    return Appendix(
        tables=[(title, table) for title, table in tables.items() if table],
        method=Passage("Method and thresholds", method(words)),
        lists=[passage for passage in lists if passage.texts],
        provenance=provenance(words),
        closing=(
            f"This file carries the audit’s full record, and {carried}. "
            "Verifying shows that the report follows from the data. "
            "It is not a signature, and does not show who made the report."
        ),
    )


def coefficient_table(words: Words, names: Mapping[str, str]) -> TextTable | None:
    """The coefficients that are keys of `names`, alone and with one row left out too, under its values."""
    rows = []
    for name, label in names.items():
        coefficient = words.record.coefficients[name]
        alone = figures.significant(coefficient.solo)
        rows.append([label, *_estimate_cells(coefficient), alone, loo_range(coefficient)])
    headings = [*_estimate_headings(words), _ALONE, _LEFT_OUT]
    return TextTable("tnnnnn", headings, rows) if rows else None


def _estimate_headings(words: Words) -> list[str]:
    return ["Coefficient", "Estimate", "Standard error", f"{words.level} interval"]


def _estimate_cells(coefficient: Coefficient) -> Row:
    estimate, se = coefficient.estimate, coefficient.se
    return [
        "no estimate" if estimate is None else figures.measured(estimate, se),
        figures.standard_error(se),
        figures.span(coefficient.ci_low, coefficient.ci_high, se),
    ]


def _all_coefficients(words: Words, with_verdicts: bool) -> TextTable | None:
    """Every coefficient with its term's VIF, and with its verdict or else its other estimates."""
    record = words.record
    if not record.coefficients:
        return None
    claims = {claim.coefficient: claim for claim in words.separate}
    rows, of_little_use = [], []
    for name, coefficient in record.coefficients.items():
        row = [_full_label(words, coefficient), *_estimate_cells(coefficient)]
        vif = graded_vif(words, coefficient.term or "")
        if with_verdicts:
            row += [vif, Mark.of(claims[name].verdict) if name in claims else ""]
        else:
            row += [figures.significant(coefficient.solo), vif, loo_range(coefficient)]
        rows.append(row)
        of_little_use.append(coefficient.estimate is None or (coefficient.term or "") in record.controls)

    notes = ["A VIF is how many times overlap multiplies the variance of an estimate."]
    more_rows = list(compress(rows, of_little_use))
    if MOST_OF_LITTLE_USE < len(more_rows) < len(rows):
        rows = [row for row, little in zip(rows, of_little_use, strict=True) if not little]
        notes.insert(0, f"The further rows {_of_little_use(words)}.")
    else:
        more_rows = []
    if words.scale:
        notes.append(f"Coefficients are on the {words.scale} scale.")
    if record.fit and record.fit.overdispersion:
        notes.append("These are the model’s own errors, not widened for overdispersion.")
    layout, last = (
        ("tnnnnt", ["VIF", "Verdict"]) if with_verdicts else ("tnnnnnn", [_ALONE, "VIF", _LEFT_OUT])
    )
    table = TextTable(layout, [*_estimate_headings(words), *last], rows, "", as_one_note(notes), more_rows)
    return table.without_empty_columns()


def _of_little_use(words: Words) -> str:
    record = words.record
    others = [each for each in record.coefficients.values() if (each.term or "") not in record.controls]
    reasons = ["belong to controls"] if len(others) < len(record.coefficients) else []
    if any(each.estimate is None for each in others):
        reasons.append("have no estimate of their own")
    return ", or ".join(reasons)


def _full_label(words: Words, coefficient: Coefficient) -> str:
    """As the model has it, with every level named, and beside it the readers' name if that differs."""
    term = words.record.terms.get(coefficient.term or "")
    for_readers = words.term(coefficient.term) if coefficient.term else ""
    return f"{coefficient.label} ({for_readers})" if term and for_readers != term.label else coefficient.label


def _parameters(words: Words) -> TextTable | None:
    fit = words.record.fit
    if fit is None or not fit.parameters:
        return None
    rows = [[each.label, _parameter_text(each.value), each.meaning] for each in fit.parameters]
    return TextTable("tnt", ["Quantity", "Estimate", "Meaning"], rows)


def _parameter_text(value: float | None) -> str:
    is_count = value is not None and float(value).is_integer()
    return figures.fixed(value or 0, 0) if is_count else figures.significant(value, 4)


def graded_vif(words: Words, term: str) -> str:
    """The term's VIF as it was graded, or nothing if it was not."""
    inflation = words.inflation(term)
    if inflation is None or inflation.status is Status.NOT_ASSESSED:
        return ""
    return graded(inflation.graded, words.record.options.thresholds.variance_inflation)


def _terms(words: Words) -> TextTable | None:
    record, check = words.record, words.record.check(VarianceInflation)
    if check is None:
        return None
    shown = list(check.terms)
    if record.coefficients:  # Their table has the graded VIFs, so only the terms with another are needed.
        shown = [each for each in shown if _has_second_vif(words, each)]
    if not shown:
        return None
    notes = []
    if any(record.terms[each.term].df > 1 for each in shown):
        notes.append(
            "For a term of several columns, the first VIF is the generalised one (GVIF), "
            "and the rest are per column."
        )
    headings = ["Term", "Columns", "VIF as coded", "VIF as graded", "R² on the others", "Error widened"]
    return TextTable("tnnnnn", headings, [_term_row(words, each) for each in shown], notes=notes)


def _has_second_vif(words: Words, inflation: Inflation) -> bool:
    """Whether the term's VIF as it is coded, which other programs print, differs from the graded one."""
    vif = words.record.terms[inflation.term].vif
    if vif is None or inflation.term in words.record.controls:
        return False
    limits = words.record.options.thresholds.variance_inflation
    return graded(vif, limits) != graded(inflation.graded, limits)


def _term_row(words: Words, inflation: Inflation) -> Row:
    term = words.record.terms[inflation.term]
    limits = words.record.options.thresholds.variance_inflation
    return [
        words.term(inflation.term),
        f"{term.df:,}",
        figures.NONE if term.vif is None else graded(term.vif, limits),
        graded_vif(words, inflation.term) or "constant",
        figures.near_one(inflation.r_squared),
        figures.NONE if inflation.widening is None else figures.significant(inflation.widening) + "×",
    ]


def _other_claims(words: Words, unlisted: Sequence[Claim]) -> TextTable | None:
    rows: list[Row] = []
    for claim in unlisted:
        if claim.kind == "direction":  # Its verdict is in the table of coefficients.
            continue
        about = words.name(claim.subject) + (", with its group" if claim.kind == "combined" else "")
        if claim.joint_df:
            evidence = figures.p_value(claim.p_value, words.alpha)
        else:
            evidence = figures.span(claim.ci_low, claim.ci_high, claim.se)
        rows.append([words.number(claim), about, evidence, Mark.of(claim.verdict)])
    return TextTable("ttnt", ["Claim", "About", "Interval or joint test", "Verdict"], rows) if rows else None


def _other_groups(words: Words) -> TextTable | None:
    rows = [
        [str(number), words.terms(group.members, most=MOST_MEMBERS), "exact" if group.exact else "near"]
        for number, group in enumerate(words.record.groups[MOST_GROUPS:], start=MOST_GROUPS + 1)
    ]
    return TextTable("ntt", ["Group", "Members", "Tie"], rows) if rows else None


def _belsley(words: Words) -> TextTable | None:
    """Belsley's condition indices and variance proportions, when the check did not pass."""
    check = words.record.check(ConditionIndices)
    if check is None or not check.status.severity:
        return None
    limits = words.record.options.thresholds.condition_indices
    rows = []
    for dimension in check.dimensions:
        shares = [f"{words.coefficient(name)} {_share(share)}" for name, share in dimension.shares.items()]
        if shares:
            rows.append([graded(dimension.index, limits), "; ".join(shares)])
    if not rows:
        return None
    note = (
        "These are not centred, so they change with each input’s origin. "
        "They are for reference, and are not graded."
    )
    return TextTable(
        "tt", ["Index", "Coefficients with half or more of their variance there"], rows, notes=[note]
    )


def _share(share: float) -> str:
    if share > LARGEST_SHARE_SHOWN:
        return figures.near_one(LARGEST_SHARE_SHOWN) + "+"
    return figures.near_one(share)


def _shrinkage(words: Words) -> TextTable | None:
    shrinkage = words.record.shrinkage
    if shrinkage is None:
        return None
    rows = []
    for name in shrinkage.ridge:
        audited = words.record.coefficients[name]
        rows.append(
            [
                words.coefficient(name),
                figures.measured(audited.estimate, audited.se),
                figures.significant(shrinkage.ridge[name]),
                figures.significant(shrinkage.principal[name]),
            ]
        )
    note = (
        "These methods steady coefficients by assumption, and are never evidence for a claim. "
        f"Ridge uses a penalty of {figures.significant(shrinkage.penalty, 2)} on the correlation scale, "
        "chosen by generalised cross-validation. "
        f"Principal components keep {shrinkage.components:,} of {shrinkage.of_components:,}."
    )
    # Both come from the fit's curvature, which gives the true optimum only under a quadratic loss.
    if not words.record.model.scale.quadratic:
        note += " Both are one weighted step from the audited fit."
    headings = ["Coefficient", "Audited", "Ridge", "Principal components"]
    return TextTable("tnnn", headings, rows[:MOST_SHRUNK], notes=[note], more_rows=rows[MOST_SHRUNK:])
