"""What each remedy would give, and what it would cost."""

from collections.abc import Sequence
from dataclasses import dataclass

from reportgen.record.base import Estimate
from reportgen.record.groups import Group, Refit, Remedy
from reportgen.wording import figures
from reportgen.wording.claims import describe
from reportgen.wording.words import Table, Words, left_out, listed

MOST_LINES = 8


@dataclass(frozen=True)
class RemedyText:
    name: str
    gives: Sequence[str]
    cost: str


def describe_remedies(words: Words, index: int) -> list[RemedyText]:
    group = words.record.groups[index]
    found = [_describe(words, index, remedy) for remedy in group.remedies]
    if found and all(remedy.kind != "combine" for remedy in group.remedies):
        why = "Does not apply: no one average can stand for these members."
        found.insert(1, RemedyText("Combine", [why], figures.NONE))
    return found


def _describe(words: Words, index: int, remedy: Remedy) -> RemedyText:
    group = words.record.groups[index]
    pair = len(group.members) == 2
    match remedy.kind:
        case "keep_one":
            lines = [f"Keep {words.terms(refit.keeps)}: {_refit(words, refit)}" for refit in remedy.refits[:MOST_LINES]]
            lines += left_out(len(group.members) - MOST_LINES, "choice", "")
            lost = f"Whatever only the other{'' if pair else 's'} carried."
            if pair and group.exact and not group.tables:
                lost = "Nothing in fit."
            return RemedyText("Keep one", lines, f"{lost} The kept input then stands for the whole group.")
        case "combine":
            how = "the average after standardising each" if remedy.standardised else "the average"
            if reversed_ := [words.coefficient(name) for name, weight in remedy.weights.items() if weight < 0]:
                how += f", with {listed(reversed_)} reversed"
            cost = f"Nothing can be said of {'either' if pair else 'any one'} alone."
            return RemedyText("Combine", [f"On {how}: {_refit(words, remedy.refits[0])}"], cost)
        case "report_group":
            claims = [describe(words, claim) for claim in words.combined(index)[:MOST_LINES]]
            lines = [f"{claim.number}, {claim.mark.word.lower()}. {claim.figures}" for claim in claims]
            return RemedyText("Keep all, report the group", lines, "The separate claims.")
        case "level_and_difference":
            (second, _), (first, slope) = ((words.coefficient(name), -w) for name, w in remedy.weights.items())
            multiple = "" if abs(slope) == 1 else f"{figures.plain(abs(slope))} × "
            difference = f"{second} {'−' if slope > 0 else '+'} {multiple}{first}"
            level, gap = (_estimate(words, estimate) for estimate in remedy.refits[0].estimates)
            lines = [f"The same fit, on {first}: {level};", f"and on {difference}: {gap}."]
            return RemedyText("Level and difference", lines, "The difference is measured no better than before.")
    cost = "New data. It is the only remedy that adds information."
    return RemedyText("Collect rows where they part", [_collection(words, group, remedy)], cost)


def _estimate(words: Words, found: Estimate) -> str:
    if found.estimate is None:
        return "no estimate"
    text = figures.measured(found.estimate, found.se)
    if found.se is None:
        return text
    return f"{text} (standard error {figures.significant(found.se, 2)}, interval {figures.span(found.ci_low, found.ci_high, found.se)})"


def _refit(words: Words, refit: Refit) -> str:
    parts = [_estimate(words, estimate) for estimate in refit.estimates]
    parts.append(f"adjusted {words.r_squared} {figures.near_one(refit.adj_r_squared, 4)}")
    if refit.sse is not None and words.record.fit and not words.record.fit.perfect:
        parts.append(f"{'squared errors' if words.linear else 'deviance'} {figures.significant(refit.sse, 5)}")
    return "; ".join(parts) + "."


def _collection(words: Words, group: Group, remedy: Remedy) -> str:
    plan = remedy.collection
    if plan is None:
        return "Rows with the combinations that are now rare or absent. This fit gives no basis for a count."
    name = words.coefficient(plan.coefficient)
    others = words.terms([member for member in group.members if words.term(member) != name], 3)
    now = f"they now part by about {figures.significant(plan.present_gap, 2)}" if plan.present_gap else "they now never part"
    start = f" from ±{figures.significant(plan.present_half_width, 2)}" if plan.present_half_width else ""
    return (
        f"About {plan.rows:,} more rows, half with {name} {figures.plain(plan.gap)} above and half with it as far below "
        f"what {others} would suggest ({now}), would bring its interval{start} to ±{figures.plain(plan.half_width)}."
    )


def centring_table(words: Words) -> Table | None:
    found = words.record.centring
    rows = [[words.term(each.term), figures.significant(each.raw), figures.significant(each.centred)] for each in found[:20]]
    headings = ["Term", "VIF as coded", "VIF after centring"]
    return Table("tnn", headings, rows, notes=left_out(len(found) - 20, "term")) if rows else None
