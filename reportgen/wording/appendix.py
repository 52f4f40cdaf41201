"""The appendix: every coefficient and term, what was left out, and where the report came from."""

from collections.abc import Sequence
from dataclasses import dataclass

from reportgen.phrases import agree, counted, listed
from reportgen.record.checks import ConditionIndices, VarianceInflation
from reportgen.record.claims import Claim
from reportgen.record.model import Coefficient
from reportgen.wording import figures
from reportgen.wording.checks.inputs import graded
from reportgen.wording.checks.stability import loo_range
from reportgen.wording.decision import FORMULA_ON_PAGE_ONE
from reportgen.wording.words import Mark, Table, Words, left_out

MOST_LISTED = 40


@dataclass(frozen=True)
class Appendix:
    coefficients: Table | None
    terms: Table | None
    other_claims: Table | None
    other_groups: Table | None
    belsley: Table | None
    shrinkage: Table | None
    data: Sequence[str]
    not_assessed: Sequence[str]
    provenance: Sequence[tuple[str, str]]


def appendix(words: Words, unlisted: Sequence[Claim], groups_shown: int) -> Appendix:
    """`unlisted` are the claims for which the claims section had no room."""
    record = words.record
    rows = [
        [str(k), words.terms(group.members, 40), "exact" if group.exact else "near"]
        for k, group in enumerate(record.groups, 1)
    ]
    return Appendix(
        coefficients=_coefficients(words, bool(unlisted)) if record.coefficients else None,
        terms=_terms(words),
        other_claims=_other_claims(words, unlisted),
        other_groups=(
            Table("ntt", ["Group", "Members", "Tie"], rows[groups_shown:]) if rows[groups_shown:] else None
        ),
        belsley=_belsley(words),
        shrinkage=_shrinkage(words),
        data=data_decisions(words),
        not_assessed=_not_assessed(words),
        provenance=_provenance(words),
    )


def _coefficients(words: Words, with_verdicts: bool) -> Table:
    record = words.record
    verdicts = {claim.coefficient: claim for claim in words.separate}
    inflation = record.check(VarianceInflation)
    limits = record.options.thresholds.variance_inflation
    vifs = (
        {each.term: graded(each.graded, limits) for each in inflation.terms if each.status != "not_assessed"}
        if inflation
        else {}
    )

    def row(name: str, found: Coefficient) -> list[str | Mark]:
        estimate = "no estimate" if found.estimate is None else figures.measured(found.estimate, found.se)
        cells = [
            found.label,
            estimate,
            figures.significant(found.se, 2),
            figures.span(found.ci_low, found.ci_high, found.se),
            figures.significant(found.solo),
        ]
        if not with_verdicts:
            return [*cells, loo_range(found)]
        claim = verdicts.get(name)
        verdict = f"{words.number(claim)} {Mark.of(claim.verdict).word}" if claim else ""
        return [*cells, vifs.get(found.term or "", ""), verdict]

    headings = ["Coefficient", "Estimate", "Standard error", f"{words.level} interval", "Alone"]
    headings += ["VIF", "Claim"] if with_verdicts else ["One row left out"]
    notes = [f"Coefficients are on the {words.scale} scale."] if words.scale else []
    if record.fit and record.fit.overdispersion:
        notes.append("These are the model’s own errors, not widened for overdispersion.")
    rows = [row(name, found) for name, found in record.coefficients.items()]
    return Table(
        "tnnnnnt" if with_verdicts else "tnnnnn", headings, rows, notes=[" ".join(notes)] if notes else []
    )


def _terms(words: Words) -> Table | None:
    record, check = words.record, words.record.check(VarianceInflation)
    if check is None or not check.terms:
        return None
    limits, terms = record.options.thresholds.variance_inflation, list(check.terms)
    if len(terms) > MOST_LISTED and record.coefficients:  # The table of coefficients then has every VIF.
        terms = [
            each for each in terms if record.terms[each.term].df > 1 or each.status in ("review", "fail")
        ]
    rows = [
        [
            words.term(each.term),
            f"{record.terms[each.term].df:,}",
            figures.NONE if (raw := record.terms[each.term].vif) is None else graded(raw, limits),
            "constant" if each.status == "not_assessed" else graded(each.graded, limits),
            figures.near_one(each.r_squared),
            figures.NONE if each.widening is None else figures.significant(each.widening) + "×",
        ]
        for each in terms
    ]
    headings = ["Term", "Columns", "VIF as coded", "VIF as graded", "R² on the others", "Error widened"]
    several = any(term.df > 1 for term in record.terms.values())
    notes = [
        "For a term of several columns, the first VIF is the generalised one (GVIF), and the rest are per"
        " column."
    ] * several
    notes += left_out(len(check.terms) - len(terms), "term", "The table above has their VIFs.")
    return Table("tnnnnn", headings, rows, notes=notes) if rows else None


def _other_claims(words: Words, unlisted: Sequence[Claim]) -> Table | None:
    rows: list[list[str | Mark]] = [
        [
            words.number(claim),
            claim.subject + (", with its group" if claim.kind == "combined" else ""),
            (
                figures.p_value(claim.p_value, words.alpha)
                if claim.joint_df
                else figures.span(claim.ci_low, claim.ci_high, claim.se)
            ),
            Mark.of(claim.verdict),
        ]
        for claim in unlisted
        if claim.kind != "direction"
    ]
    return Table("ttnt", ["Claim", "About", "Interval or joint test", "Verdict"], rows) if rows else None


def _belsley(words: Words) -> Table | None:
    check, limits = words.record.check(ConditionIndices), words.record.options.thresholds.condition_indices
    if check is None or not check.status.severity:
        return None
    rows = [
        [
            graded(each.index, limits),
            "; ".join(
                f"{words.coefficient(name)} {figures.near_one(min(share, 0.99))}{'+' * (share > 0.99)}"
                for name, share in each.shares.items()
            ),
        ]
        for each in check.dimensions
        if each.shares
    ]
    note = (
        "These are not centred, so they change with each input’s origin. They are for reference, and are not"
        " graded."
    )
    return (
        Table("nt", ["Index", "Coefficients with half or more of their variance there"], rows, notes=[note])
        if rows
        else None
    )


def _shrinkage(words: Words) -> Table | None:
    found = words.record.shrinkage
    if found is None:
        return None
    rows = [
        [
            words.coefficient(name),
            figures.measured(words.record.coefficients[name].estimate, words.record.coefficients[name].se),
            figures.significant(ridge),
            figures.significant(found.principal[name]),
        ]
        for name, ridge in list(found.ridge.items())[: MOST_LISTED // 2]
    ]
    note = (
        f"Ridge uses a penalty of {figures.significant(found.penalty, 2)} on the correlation scale, chosen by"
        f" generalised cross-validation. Principal components keep {found.components:,} of"
        f" {found.of_components:,}."
    )
    note += "" if words.linear else " Both are one weighted step from the audited fit."
    headings = ["Coefficient", "Audited", "Ridge", "Principal components"]
    return Table("tnnn", headings, rows, notes=[note, *left_out(len(found.ridge) - len(rows), "coefficient")])


def data_decisions(words: Words) -> list[str]:
    record, rows = words.record, words.record.rows
    sentences = []
    if rows.dropped:
        why = [f"{count:,} with no {name}" for name, count in rows.missing.items()]
        why += [f"{rows.zero_weight:,} with a weight of zero"] * bool(rows.zero_weight)
        dropped = (
            f"Of {rows.used + rows.dropped:,} rows, {rows.dropped:,} {agree(rows.dropped, 'was', 'were')}"
            " dropped"
        )
        sentences.append(
            f"{dropped}: {', '.join(why)}." if len(why) > 1 else f"{dropped}, {why[0].partition(' ')[2]}."
        )
        if sum(rows.missing.values()) + rows.zero_weight > rows.dropped:
            sentences[0] += " A row can count under more than one reason."
    by_reason: dict[str, list[str]] = {}
    for name, reason in record.data.columns_left_out.items():
        by_reason.setdefault(reason, []).append(name)
    sentences += [
        f"Not taken as an input ({reason}): {', '.join(names)}." for reason, names in by_reason.items()
    ]
    return [*sentences, *record.data.decisions]


def _not_assessed(words: Words) -> list[str]:
    record, options, sentences = words.record, words.record.options, list[str]()
    if record.fit is None:
        return sentences
    if record.data.time_gaps:
        sentences.append(
            f"Serial errors in order of {options.time}, which {counted(record.data.time_gaps, 'audited row')}"
            " lack. The file’s order was used."
        )
    elif not options.time:
        sentences.append("Serial errors in any order but that of the rows: no time column was named.")
    skipped = (result for claim in record.claims for result in claim.challenges if result.skipped)
    sentences += dict.fromkeys(result.finding for result in skipped if result.finding)
    if not options.by:
        sentences.append("Separate fits for sites, seasons or other groups: none was named.")
    elif record.data.by_gaps:
        sentences.append(
            f"A separate fit for the {counted(record.data.by_gaps, 'row')} with no {options.by}."
        )
    return sentences


def _provenance(words: Words) -> list[tuple[str, str]]:
    record, origin = words.record, words.record.provenance
    new_data = " --new-data NEW_DATA" if origin.new_data_hash else ""
    versions = [f"{name} {version}" for name, version in origin.versions.items() if name != "wording"]
    lines = {
        "Formula": record.model.formula if len(record.model.formula) > FORMULA_ON_PAGE_ONE else None,
        "Audited from": record.model.source and f"a {record.model.source} object",
        "Rows in order of": record.options.time,
        "Refitted by": record.options.by,
        "Frequency weights": record.options.freq_weights,
        "Data as used": origin.data_hash,
        "New data": origin.new_data_hash,
        "Made": f"{origin.created.replace('T', ' ').removesuffix('Z')} UTC, with {listed(versions, 9)}",
        "To verify": (
            "reportgen.verify(report, model), in Python"
            if record.model.source
            else f"reportgen verify REPORT DATA{new_data}"
        ),
    }
    return [(name, value) for name, value in lines.items() if value]
