"""The four checks that need only the inputs."""

import math

from reportgen.phrases import counted, listed
from reportgen.record.base import Status
from reportgen.record.checks import (
    ConditionIndices,
    ExactDependency,
    Inflation,
    PairCorrelation,
    VarianceInflation,
)
from reportgen.record.options import Limits
from reportgen.wording import figures
from reportgen.wording.checks.base import Found
from reportgen.wording.groups import describe_relation
from reportgen.wording.words import Mark, Rows, Table, Words, left_out

MOST_ROWS = 10
NO_GROUP = "No group of inputs stands behind this, so it is a matter for review and not a failure."


def graded(value: float | None, limits: Limits) -> str:
    if value is None:
        return "infinite"
    return (
        f"{value:,.0f}"
        if 1e3 <= value < 1e7 and limits.fail < 999
        else figures.significant(value, 3, [limits.review, limits.fail])
    )


def correlation(words: Words, value: float | None) -> str:
    limits = words.record.options.thresholds.pair_correlation
    return figures.near_one(value, 2, [limits.review, limits.fail])


def pair_correlation(words: Words, check: PairCorrelation) -> Found:
    top, limits = check.pairs[0], words.record.options.thresholds.pair_correlation
    strongest = f"{correlation(words, top.correlation)}, between {words.terms(top.terms)}"
    coded = [p for p in check.pairs if p.status is Status.PASS and abs(p.raw or 0.0) >= limits.review]
    if check.pair_count == 1:
        sentences = [f"The correlation is {strongest}."]
    elif check.flagged_count:
        reach = "reaches" if check.flagged_count == 1 else "reach"
        sentences = [
            f"Of {check.pair_count:,} pairs, {check.flagged_count:,} {reach} a correlation of"
            f" {figures.plain(limits.review)}."
        ]
    else:
        sentences = [f"The strongest of {check.pair_count:,} correlations is {strongest}."]
    if check.flagged_count:
        sentences.append(
            "Where two inputs move together, only the rows in which they part tell their coefficients apart."
        )
    if coded:
        sentences.append(
            f"As coded, {words.terms(coded[0].terms)} correlate at {correlation(words, coded[0].raw)}. "
            "That comes from the coding, and is not graded."
        )
    flagged = [pair for pair in check.pairs if pair.status is not Status.PASS]
    rows: Rows = [
        [*map(words.term, p.terms), correlation(words, p.correlation), Mark.of(p.status)]
        for p in flagged[:MOST_ROWS]
    ]
    notes = left_out(check.flagged_count - len(rows), "pair", "")
    beyond_chart = (
        any(name not in check.order for pair in flagged for name in pair.terms) or len(check.order) > 14
    )
    tables = (
        [Table("ttnt", ["Term", "With", "Correlation", "Status"], rows, notes=notes)]
        if beyond_chart and rows
        else []
    )
    return Found(f"strongest {correlation(words, top.correlation)}", sentences, tables)


def worst_first(check: VarianceInflation) -> list[Inflation]:
    assessed = (each for each in check.terms if each.status is not Status.NOT_ASSESSED)
    return sorted(assessed, key=lambda each: -round(each.graded or math.inf, 6))


def variance_inflation(words: Words, check: VarianceInflation) -> Found:
    limits, terms = words.record.options.thresholds.variance_inflation, worst_first(check)
    if not terms:
        return Found("no term varies", ["No term varies, so there is no VIF."])
    top, high = terms[0], [each for each in terms if each.status is not Status.PASS]
    value = graded(top.graded, limits)
    if top.graded is None:
        tied = words.terms(each.term for each in terms if each.graded is None)
        sentences = [f"The VIF is infinite for {tied}, because other terms determine each exactly."]
    else:
        highest = words.terms((each.term for each in terms if graded(each.graded, limits) == value), 3)
        sentences = [f"The highest VIF is {value}, for {highest}."]
        if top.widening and top.widening >= 1.05:
            sentences.append(
                f"That makes a standard error {figures.significant(top.widening)} times what it would be with"
                " no overlap."
            )
    if 0 < len(high) < len(terms) or len(high) > 2:
        sentences.append(
            f"Of {counted(len(terms), 'term')}, {len(high):,} {'reaches' if len(high) == 1 else 'reach'}"
            f" {figures.plain(limits.review)}."
        )
    named = {each.term for each in high}
    if held := [
        words.input_of(c) for c in words.separate if c.verdict == "supported" and named.intersection(c.about)
    ]:
        sentences.append(
            f"A high VIF is no verdict: the data still support a statement about {listed(held)}."
        )
    if high and not words.record.groups:
        sentences.append(NO_GROUP)
    if words.record.centring:
        worst = max(words.record.centring, key=lambda each: each.raw)
        sentences.append(
            f"As coded, {words.term(worst.term)} has a VIF of {graded(worst.raw, limits)}. That comes from"
            " the coding, and is not graded."
        )
    return Found(f"highest {value}" if top.graded else value, sentences)


def condition_indices(words: Words, check: ConditionIndices) -> Found:
    limits = words.record.options.thresholds.condition_indices
    value = graded(check.centred, limits)
    basis = "centred inputs" if words.record.model.centred else "inputs, which are not centred,"
    sentences = [f"The condition number of the {basis} is {value}."]
    if check.status is not Status.PASS:
        exact = check.centred is None
        how, measured = (
            ("exactly", "cannot be measured")
            if exact
            else ("nearly", "is measured less precisely than the rest")
        )
        sentences.append(
            f"Some combination of {words.terms(check.terms)} is {how} constant, so its effect {measured}."
        )
        sentences.append("" if words.record.groups or check.centred is None else NO_GROUP)
    return Found(f"largest {value}" if check.centred else value, sentences)


def exact_dependency(words: Words, check: ExactDependency) -> Found:
    model = words.record.model
    if check.status is Status.PASS:
        return Found("none", ["No column is constant, or an exact combination of others."])
    sentences, glance = [], []
    if check.more_columns_than_rows:
        glance.append("more columns than rows")
        sentences.append(
            f"The model has {model.columns:,} columns and only"
            f" {counted(words.record.rows.observations, 'row')}, so many different equations fit exactly."
        )
    if model.empty_cells:
        sentences.append(f"There are no rows with {words.cells(model.empty_cells)}.")
    if check.constants:
        glance.append(counted(len(check.constants), "constant column"))
        sentences.append(
            f"In the audited rows, {listed(map(words.without_rare_levels, check.constants), 8)} never"
            f" {'varies' if len(check.constants) == 1 else 'vary'}."
        )
    if check.relations:
        glance.append(counted(len(check.relations), "exact relation"))
        sentences.append(
            f"The data hold {counted(len(check.relations), 'exact relation')} among the columns."
        )
    if check.status is Status.REVIEW:
        sentences.append(
            "The model has no intercept, and these columns stand in for it. No one of them can move with the"
            " others held fixed."
        )
    else:
        sentences.append(
            "The coefficients involved have no estimate, and any figure that software prints for them is"
            " arbitrary."
        )
    rows = [[describe_relation(words, relation).equation] for relation in check.relations[:MOST_ROWS]]
    table = Table(
        "t", ["In every audited row"], rows, notes=left_out(len(check.relations) - MOST_ROWS, "relation")
    )
    return Found(glance[-1] if check.relations else glance[0], sentences, [table] if rows else [])
