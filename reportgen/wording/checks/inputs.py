"""The four checks that need only the inputs."""

import math

from reportgen.phrases import agree, counted, listed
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
from reportgen.wording.checks.base import CheckDescription
from reportgen.wording.equations import describe_relation
from reportgen.wording.name_lists import name_list
from reportgen.wording.tables import Mark, Row, TextTable, left_out
from reportgen.wording.words import Words, capital

MOST_ROWS = 6
FEWEST_CHARTED_TERMS = 3  # The one correlation of two terms needs no chart.
MOST_TERMS_WITH_FIGURES = 14  # A chart of more terms has no room for a figure in each cell.
# A VIF or an index in this range is written with all its digits, unless a limit lies as high.
SMALLEST_WHOLE, LARGEST_WHOLE = 1e3, 1e7
TIED_PLACES = 6  # VIFs that agree to this many places keep the model's order.
NO_GROUP = "No group of inputs stands behind this, so it is a matter for review and not a failure."


def graded(value: float | None, limits: Limits) -> str:
    """A VIF or a condition index, on its own side of the limits. None is an exact dependency."""
    if value is None:
        return "infinite"
    if SMALLEST_WHOLE <= value < LARGEST_WHOLE and limits.fail < SMALLEST_WHOLE - 1:
        return f"{value:,.0f}"
    return figures.significant(value, 3, limits=[limits.review, limits.fail])


def correlation(words: Words, value: float | None) -> str:
    """A correlation, on its own side of the record's limits."""
    limits = words.record.options.thresholds.pair_correlation
    return figures.near_one(value, 2, limits=[limits.review, limits.fail])


def pair_correlation(words: Words, check: PairCorrelation) -> CheckDescription:
    """The strongest correlation, or how many reach the limit for review."""
    limits = words.record.options.thresholds.pair_correlation
    top = check.pairs[0]
    strongest = f"{correlation(words, top.correlation)}, between {words.terms(top.terms)}"
    if check.pair_count == 1:
        sentences = [f"The correlation is {strongest}."]
    elif check.flagged_count:
        reach = agree(check.flagged_count, "reaches", "reach")
        sentences = [
            f"Of {check.pair_count:,} pairs, {check.flagged_count:,} {reach} "
            f"a correlation of {figures.plain(limits.review)}, positive or negative."
        ]
        if len(check.order) < FEWEST_CHARTED_TERMS:
            sentences.append(f"The strongest is {strongest}.")
    else:
        sentences = [f"The strongest of {check.pair_count:,} correlations is {strongest}."]
    if check.flagged_count:
        sentences.append(
            "Where two inputs move together, only the rows in which they part tell their coefficients apart."
        )
    passed = [pair for pair in check.pairs if pair.status is Status.PASS]
    if coded := [pair for pair in passed if abs(pair.raw or 0.0) >= limits.review]:
        sentences.append(
            f"As coded, {words.terms(coded[0].terms)} correlate at {correlation(words, coded[0].raw)}. "
            "That comes from the coding, and is not graded."
        )
    glance = f"the strongest is {strongest}"
    return CheckDescription(glance, sentences, _pair_tables(words, check))


def _pair_tables(words: Words, check: PairCorrelation) -> list[TextTable]:
    """A table of the flagged pairs, unless the chart has a figure for each."""
    flagged = [pair for pair in check.pairs if pair.status is not Status.PASS]
    all_charted = all(name in check.order for pair in flagged for name in pair.terms)
    if not flagged or (all_charted and len(check.order) <= MOST_TERMS_WITH_FIGURES):
        return []
    rows: list[Row] = [
        [*map(words.term, pair.terms), correlation(words, pair.correlation), Mark.of(pair.status)]
        for pair in flagged
    ]
    notes = left_out(check.flagged_count - len(rows), "weaker pair", where="")
    headings = ["Term", "With", "Correlation", "Status"]
    return [TextTable("ttnt", headings, rows[:MOST_ROWS], notes=notes, more_rows=rows[MOST_ROWS:])]


def worst_first(check: VarianceInflation) -> list[Inflation]:
    """The terms that were assessed, from the highest VIF down."""
    assessed = (each for each in check.terms if each.status is not Status.NOT_ASSESSED)
    return sorted(assessed, key=lambda each: round(each.graded or math.inf, TIED_PLACES), reverse=True)


def variance_inflation(words: Words, check: VarianceInflation) -> CheckDescription:
    """The highest VIF, how many are high, and what is supported in spite of them."""
    limits = words.record.options.thresholds.variance_inflation
    terms = worst_first(check)
    if not terms:
        return CheckDescription("no term varies", ["No term varies, so there is no VIF."])
    top = terms[0]
    value = graded(top.graded, limits)
    if top.graded is None:
        tied = words.terms(each.term for each in terms if each.graded is None)
        sentences = [f"The VIF is infinite for {tied}, because other terms determine each exactly."]
    else:
        highest = words.terms((each.term for each in terms if graded(each.graded, limits) == value), most=3)
        sentences = [f"The highest VIF is {value}, for {highest}."]
        if top.widening and top.widening >= figures.NOTICEABLE_FACTOR:
            sentences.append(
                f"That makes the interval {figures.significant(top.widening, 2)} times as wide as it would be"
                " with no overlap."
            )
    high = {each.term for each in terms if each.status is not Status.PASS}
    supported = [
        words.input_of(claim)
        for claim in words.separate
        if claim.verdict.stands and high.intersection(claim.about)
    ]
    if supported:
        sentences.append(
            f"Even so, what is said of {name_list(supported)} holds:"
            f" {agree(len(supported), 'its effect is', 'their effects are')} large enough to show through."
        )
    if high and not words.record.groups:
        sentences.append(NO_GROUP)
    if words.record.centring:
        worst = max(words.record.centring, key=lambda each: each.raw)
        sentences.append(
            f"As coded, {words.term(worst.term)} has a VIF of {graded(worst.raw, limits)}. "
            "That comes from the coding, and is not graded."
        )
    glance = f"the highest VIF is {value}, for {words.term(top.term)}"
    return CheckDescription(glance, sentences, in_full=bool(words.record.centring))


def condition_indices(words: Words, check: ConditionIndices) -> CheckDescription:
    """The condition number and, if it is high, the terms that make it so."""
    limits = words.record.options.thresholds.condition_indices
    value, limit = graded(check.centred, limits), figures.plain(limits.review)
    basis = "centred inputs" if words.record.model.centred else "inputs, which are not centred,"
    sentences = [f"The condition number of the {basis} is {value}, and review starts at {limit}."]
    if check.status is not Status.PASS:
        combination = f"Some combination of {words.terms(check.terms)}"
        if check.centred is None:
            sentences.append(f"{combination} is exactly constant, so its effect cannot be measured.")
        else:
            sentences.append(
                f"{combination} is nearly constant, so its effect is measured less precisely than the rest."
            )
            if not words.record.groups:
                sentences.append(NO_GROUP)
    return CheckDescription(f"the condition number is {value}, and review starts at {limit}", sentences)


def exact_dependency(words: Words, check: ExactDependency) -> CheckDescription:
    """The columns that are constant or follow exactly from others, with their equations."""
    model = words.record.model
    if check.status is Status.PASS:
        glance = "no column is constant, or follows exactly from others"
        if words.record.controls.terms:
            glance = f"apart from the controls and what they absorb, {glance}"
        return CheckDescription(glance, [f"{capital(glance)}."])
    sentences = []
    if check.more_columns_than_rows:
        sentences.append(
            f"The model has {model.columns:,} columns and only"
            f" {counted(words.record.rows.observations, 'row')}, so many different equations fit exactly."
        )
    if model.empty_cells:
        sentences.append(f"There are no rows with {words.cells(model.empty_cells)}.")
    if check.constants:
        constants = listed(map(words.name, check.constants), most=8)
        sentences.append(
            f"In the audited rows, {constants} never {agree(len(check.constants), 'varies', 'vary')}."
        )
    if check.relations:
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
    tables = []
    if check.relations:
        rows = [[describe_relation(words, relation).equation] for relation in check.relations]
        tables.append(TextTable("t", ["In every audited row"], rows[:MOST_ROWS], more_rows=rows[MOST_ROWS:]))
    return CheckDescription(_dependency_glance(check), sentences, tables)


def _dependency_glance(check: ExactDependency) -> str:
    if check.relations:
        return counted(len(check.relations), "exact relation")
    if check.more_columns_than_rows:
        return "more columns than rows"
    return counted(len(check.constants), "constant column")
