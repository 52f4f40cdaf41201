"""What each remedy would give, and what it would cost."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from reportgen.phrases import agree, counted, listed
from reportgen.record.base import Estimate
from reportgen.record.groups import Collection, CrossTable, Group, Refit, Remedy
from reportgen.wording import figures
from reportgen.wording.advice import exact_members
from reportgen.wording.cross_tables import category_pair
from reportgen.wording.tables import TextTable, as_one_note, left_out
from reportgen.wording.tie_kinds import Tie, tie_of
from reportgen.wording.words import Words

MOST_CENTRED = 20
MORE_ROWS_TO_HALVE = 3  # Four times the rows halve an interval.
MOST_REFITS = 9
FEWEST_CUT = 2  # A note on so few rows would take as much room as they do.
# No new row can break a definition, and an average of one measurement in two units is no remedy.
MOOT_REMEDIES = {
    Tie.DUMMIES: ("combine", "collect_rows", "level_and_difference"),
    Tie.CONVERSION: ("combine", "collect_rows"),
}


@dataclass(frozen=True)
class RemedyText:
    """One remedy, with what it gives and what it costs."""

    name: str
    gives: str
    cost: str


@dataclass(frozen=True)
class Remedies:
    """A group's remedies, and the table of the refits that try them."""

    options: Sequence[RemedyText]
    refits: TextTable | None


def describe_remedies(words: Words, index: int) -> Remedies:
    """The remedies for the record's group at this index."""
    group = words.record.groups[index]
    moot = MOOT_REMEDIES.get(tie_of(words.record, group), ())
    suited = [remedy for remedy in group.remedies if remedy.kind not in moot]
    return Remedies([_describe(words, index, remedy) for remedy in suited], _refits(words, group, suited))


def centring_table(words: Words) -> TextTable | None:
    """The terms whose VIF centring would lower, if there are any."""
    terms = words.record.centring
    if not terms:
        return None
    rows = [
        [words.term(each.term), figures.significant(each.raw), figures.significant(each.centred)]
        for each in terms[:MOST_CENTRED]
    ]
    headings = ["Term", "VIF as coded", "VIF after centring"]
    return TextTable("tnn", headings, rows, notes=left_out(len(terms) - MOST_CENTRED, "term"))


def _describe(words: Words, index: int, remedy: Remedy) -> RemedyText:
    group = words.record.groups[index]
    match remedy.kind:
        case "keep_one":
            return _keep_one(words, group, remedy)
        case "combine":
            return _combine(words, group, remedy)
        case "drop":
            return _drop(words, group, remedy)
        case "report_group":
            return _report_group(words, index)
        case "level_and_difference":
            return _level_and_difference(words, remedy)
        case "collect_rows":
            return _collect_rows(words, group, remedy)


def _those(words: Words, group: Group, remedy: Remedy) -> str:
    """The members that the remedy is about: by name, unless they are the whole group."""
    if remedy.members and remedy.members != group.members:
        return words.terms(remedy.members, most=4)
    return "both" if len(group.members) == 2 else "the whole group"


def _keep_one(words: Words, group: Group, remedy: Remedy) -> RemedyText:
    needed = len(group.members) - len(group.set_aside)
    if needed > 1 and not remedy.members:
        gives = f"Only part of what the group carries: it takes {needed} members to stand for the rest."
    else:
        gives = f"One input, which then stands for {_those(words, group, remedy)}."
    if len(remedy.members or group.members) != 2:
        cost = "Whatever only the others carried."
    elif len(group.members) == 2 and group.exact and not group.tables:
        cost = "No loss of fit."
    else:
        cost = "Whatever only the other carried."
    return RemedyText("Keep one", gives, cost)


def _drop(words: Words, group: Group, remedy: Remedy) -> RemedyText:
    count = len(remedy.members)
    takes_over = f"The others take over {agree(count, 'its effect', 'their effects')}."
    is_free = group.exact and set(remedy.members) <= set(exact_members(group)) and not group.tables
    return RemedyText(
        f"Drop {words.terms(remedy.members, most=3)}",
        gives=f"A model without the {agree(count, 'member', 'members')} that the others predict.",
        cost=f"{takes_over} No fit is lost."
        if is_free
        else f"{takes_over} The rest of the fit that {agree(count, 'it', 'they')} gave is lost.",
    )


def _combine(words: Words, group: Group, remedy: Remedy) -> RemedyText:
    is_pair = len(remedy.weights) == 2
    how = "their average, after standardising each" if remedy.standardised else "their average"
    if negated := [words.coefficient(name) for name, weight in remedy.weights.items() if weight < 0]:
        how += f", with {listed(negated)} reversed"
    return RemedyText(
        "Combine",
        gives=f"One input in place of {_those(words, group, remedy)}: {how}.",
        cost=f"Nothing can be said of {'either' if is_pair else 'any one'} alone.",
    )


def _report_group(words: Words, index: int) -> RemedyText:
    claims = words.combined(index)
    standing = [words.number(claim) for claim in claims if claim.verdict.stands]
    gives = f"The model unchanged, quoted as in {listed(standing)}."
    if not standing:
        numbers = listed(map(words.number, claims))
        gives = f"The model unchanged, but nothing to quote of the group: the data do not support {numbers}."
    return RemedyText(
        "Keep all, report the group",
        gives=gives,
        cost="It does not say which member is responsible.",
    )


def _level_and_difference(words: Words, remedy: Remedy) -> RemedyText:
    level, difference = _level_and_difference_names(words, remedy)
    return RemedyText(
        "Level and difference",
        gives=(
            f"The same fit on {level} and on {difference}, "
            "which sets what is measured apart from what is not."
        ),
        cost="The difference is measured no better than before.",
    )


def _level_and_difference_names(words: Words, remedy: Remedy) -> tuple[str, str]:
    """Such as "a" and "b − 2 × a"."""
    other, level = remedy.weights
    weight = remedy.weights[level]
    sign = "−" if weight < 0 else "+"
    multiple = "" if abs(weight) == 1 else f"{figures.plain(abs(weight))} × "
    level_name = words.coefficient(level)
    return level_name, f"{words.coefficient(other)} {sign} {multiple}{level_name}"


def _collect_rows(words: Words, group: Group, remedy: Remedy) -> RemedyText:
    counts = category_pair(group)
    unusual = _unusual_rows(counts) if counts else 0
    tie = tie_of(words.record, group)
    if tie is Tie.LAGS:
        gives = "A longer series, or periods in which the input is changed abruptly, as in an experiment."
    elif tie is Tie.TREND:
        gives = "More periods, above all ones in which the inputs leave their trends."
    elif remedy.collection:
        gives = _collection_plan(words, group, remedy.collection)
    elif unusual:
        gives = (
            f"Only {counted(unusual, 'row')} {agree(unusual, 'departs', 'depart')} from the usual pairing. "
            f"About {MORE_ROWS_TO_HALVE * unusual:,} more like that would halve the intervals "
            "that depend on it."
        )
    else:
        gives = "Rows with the combinations that are now rare or absent. This fit gives no basis for a count."
    cost = "New data. It is the only remedy that adds information."
    return RemedyText("Collect rows where they part", gives, cost)


def _unusual_rows(table: CrossTable) -> int:
    """How many rows do not have the commonest partner of their level."""
    unusual = 0.0
    for cells in table.cells:
        counts = [cell for cell in cells if cell]
        unusual += sum(counts) - max(counts, default=0)
    return round(unusual)


def _collection_plan(words: Words, group: Group, plan: Collection) -> str:
    name = words.coefficient(plan.coefficient)
    member = words.record.coefficients[plan.coefficient].term or ""
    others = words.terms(
        group.partners.get(member) or [each for each in group.members if each != member], most=3
    )
    present = plan.present_half_width
    start = f" from ±{figures.significant(present, 2)}" if present else ""
    gap = f"is typically {figures.significant(plan.present_gap, 2)}" if plan.present_gap else "never occurs"
    return (
        f"About {counted(plan.rows, 'more row')}, if they can exist, would narrow the interval of"
        f" {name}{start} to ±{figures.plain(plan.half_width)}. In half of them {name} must lie"
        f" {figures.plain(plan.gap)} above what {others} would suggest, and in half as far below. At present"
        f" such a gap {gap}."
    )


def _refits(words: Words, group: Group, remedies: Sequence[Remedy]) -> TextTable | None:
    """The audited model beside each remedy's refits, if there are any."""
    fit = words.record.fit
    if fit is None:
        return None
    audited_loss = fit.deviance if fit.sse is None else fit.sse
    places = figures.places_for(audited_loss or 1.0, 5)

    def scores(adjusted_r_squared: float | None, loss: float | None) -> list[str]:
        loss_text = figures.NONE if loss is None or fit.perfect else figures.fixed(loss, places)
        return [figures.near_one(adjusted_r_squared, 4), loss_text]

    rows, any_without_estimate = [], False
    # The many ways to keep one come last, so that they are the ones to be cut.
    for remedy in sorted(remedies, key=lambda remedy: remedy.kind == "keep_one"):
        for refit in remedy.refits:
            for name, estimate in zip_longest(_refit_names(words, group, remedy, refit), refit.estimates):
                rows.append([name, *_estimate_cells(estimate), *scores(refit.adj_r_squared, refit.sse)])
                if estimate is None:
                    any_without_estimate = True
    if not rows:
        return None

    notes = []
    for remedy in remedies:
        count = len(remedy.members or group.members)
        if remedy.kind == "keep_one" and len(remedy.refits) < count:
            notes.append(f"Of the {count:,} members, {len(remedy.refits):,} were tried alone.")
    if any(remedy.kind == "combine" and remedy.standardised for remedy in remedies):
        notes.append("The estimate for an average is for one standard deviation more of every input in it.")
    if any_without_estimate and any(row[1] for row in rows):
        notes.append("A refit that keeps several columns has no single estimate.")
    headings = [
        "Refit",
        "Estimate",
        "Standard error",
        f"{words.level} interval",
        f"Adjusted {words.r_squared}",
        words.record.model.scale.loss,
    ]
    audited = ["The audited model", *_estimate_cells(None), *scores(fit.adj_r_squared, audited_loss)]
    if not words.record.model.no_rows:
        rows.insert(0, audited)
    shown = len(rows) if len(rows) <= MOST_REFITS + FEWEST_CUT else MOST_REFITS
    table = TextTable("tnnnnn", headings, rows[:shown], "The refits", as_one_note(notes), rows[shown:])
    return table.without_empty_columns()


def _refit_names(words: Words, group: Group, remedy: Remedy, refit: Refit) -> list[str]:
    """A name for each row that the refit has in the table."""
    if remedy.kind == "combine":
        return [
            "Their average" if len(group.blocks) < 2 else f"Average of {words.terms(refit.keeps, most=3)}"
        ]
    if remedy.kind == "drop":
        return [f"Drop {words.terms(remedy.members, most=4)}"]
    if remedy.kind == "level_and_difference":
        level, difference = _level_and_difference_names(words, remedy)
        return [f"Level: {level}", f"Difference: {difference}"]
    if len(group.blocks) > 1:
        others = (name for name in remedy.members if name not in refit.keeps)
        return [f"Keep {words.terms(refit.keeps)}, not {words.terms(others, most=3, word='or')}"]
    return [f"Keep {words.terms(refit.keeps, most=4)}"]


def _estimate_cells(estimate: Estimate | None) -> list[str]:
    if estimate is None:
        return ["", "", ""]
    return [
        figures.measured(estimate.estimate, estimate.se),
        figures.standard_error(estimate.se),
        figures.span(estimate.ci_low, estimate.ci_high, estimate.se),
    ]
