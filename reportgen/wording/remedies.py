"""What each remedy would give, and what it would cost."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from reportgen.phrases import counted, listed
from reportgen.record.base import Estimate
from reportgen.record.groups import Group, Remedy
from reportgen.wording import figures
from reportgen.wording.words import VERDICTS, Table, Words, left_out


@dataclass(frozen=True)
class RemedyText:
    name: str
    gives: str
    cost: str


@dataclass(frozen=True)
class Remedies:
    options: Sequence[RemedyText]
    refits: Table | None


def describe_remedies(words: Words, index: int) -> Remedies:
    group = words.record.groups[index]
    return Remedies([_describe(words, index, remedy) for remedy in group.remedies], _refits(words, group))


def _describe(words: Words, index: int, remedy: Remedy) -> RemedyText:
    group = words.record.groups[index]
    pair = len(group.members) == 2
    match remedy.kind:
        case "keep_one":
            lost = f"Whatever only the other{'' if pair else 's'} carried."
            lost = "No loss of fit." if pair and group.exact and not group.tables else lost
            gives = "One input, which then stands for the whole group."
            if (needed := len(group.members) - len(group.set_aside)) > 1:
                gives = (
                    f"Only part of what the group carries: it takes {needed} members to stand for the rest."
                )
            return RemedyText("Keep one", gives, lost)
        case "combine":
            how = "their average, after standardising each" if remedy.standardised else "their average"
            if reversed_ := [
                words.coefficient(name) for name, weight in remedy.weights.items() if weight < 0
            ]:
                how += f", with {listed(reversed_)} reversed"
            cost = f"Nothing can be said of {'either' if pair else 'any one'} alone."
            return RemedyText(
                "Combine", f"One input in place of {'the two' if pair else 'the group'}: {how}.", cost
            )
        case "report_group":
            claims = listed(
                f"{words.number(c)} ({VERDICTS[c.verdict].lower()})" for c in words.combined(index)
            )
            return RemedyText(
                "Keep all, report the group",
                f"The model unchanged, quoted as in {claims}.",
                "The separate claims.",
            )
        case "level_and_difference":
            level, difference = _level_and_difference(words, remedy)
            gives = (
                f"The same fit on {level} and on {difference}, which sets what is measured apart from what is"
                " not."
            )
            return RemedyText(
                "Level and difference", gives, "The difference is measured no better than before."
            )
    cost = "New data. It is the only remedy that adds information."
    return RemedyText("Collect rows where they part", _collection(words, group, remedy), cost)


def _level_and_difference(words: Words, remedy: Remedy) -> tuple[str, str]:
    (second, _), (first, weight) = (
        (words.coefficient(name), weight) for name, weight in remedy.weights.items()
    )
    multiple = "" if abs(weight) == 1 else f"{figures.plain(abs(weight))} × "
    return first, f"{second} {'−' if weight < 0 else '+'} {multiple}{first}"


def _refits(words: Words, group: Group) -> Table | None:
    fit = words.record.fit
    if fit is None:
        return None
    error = fit.deviance if fit.sse is None else fit.sse
    places = figures.places_for(error or 1.0, 5)

    def row(name: str, found: Estimate | None, adjusted: float | None, squares: float | None) -> list[str]:
        shown = found or Estimate("", None)
        estimate = [
            figures.measured(shown.estimate, shown.se),
            figures.significant(shown.se, 2),
            figures.span(shown.ci_low, shown.ci_high, shown.se),
        ]
        scores = [
            figures.near_one(adjusted, 4),
            figures.NONE if squares is None or fit.perfect else figures.fixed(squares, places),
        ]
        return [name, *(estimate if found else [""] * 3), *scores]

    rows = [row("The audited model", None, fit.adj_r_squared, error)]
    for remedy in group.remedies:
        for refit in remedy.refits:
            names = ["Their average" if remedy.kind == "combine" else f"Keep {words.terms(refit.keeps, 4)}"]
            if remedy.kind == "level_and_difference":
                names = [
                    f"{part}: {name}"
                    for part, name in zip(
                        ("Level", "Difference"), _level_and_difference(words, remedy), strict=True
                    )
                ]
            rows += [
                row(name, found, refit.adj_r_squared, refit.sse)
                for name, found in zip_longest(names, refit.estimates)
            ]
    choices = sum(len(remedy.refits) for remedy in group.remedies if remedy.kind == "keep_one")
    notes = [f"Of the {len(group.members):,} members, {choices:,} are shown kept alone."] * (
        choices < len(group.members)
    )
    headings = [
        "Refit",
        "Estimate",
        "Standard error",
        f"{words.level} interval",
        f"Adjusted {words.r_squared}",
    ]
    headings.append(words.record.model.scale.loss)
    if any(not row[1] for row in rows[1:]):
        notes.append("A refit that keeps several columns has no single estimate.")
    return (
        Table("tnnnnn", headings, rows, "The refits", [" ".join(notes)] * bool(notes)) if rows[1:] else None
    )


def _collection(words: Words, group: Group, remedy: Remedy) -> str:
    plan = remedy.collection
    if plan is None:
        pair = (
            group.tables[0]
            if len(group.members) == 2 and group.tables and not group.tables[0].means
            else None
        )
        if pair and (
            unusual := round(
                sum(sum(filter(None, row)) - max(filter(None, row), default=0) for row in pair.cells)
            )
        ):
            return (
                f"Only {counted(unusual, 'row')} {'departs' if unusual == 1 else 'depart'} from the usual"
                f" pairing. About {3 * unusual:,} more like that would halve the intervals that depend on it."
            )
        return "Rows with the combinations that are now rare or absent. This fit gives no basis for a count."
    name = words.coefficient(plan.coefficient)
    halved = plan.present_half_width is not None and plan.half_width > 0.47 * plan.present_half_width
    target = "its present width" if halved else "the group’s combined effect"
    others = words.terms([member for member in group.members if words.term(member) != name], 3)
    now = f"by about {figures.significant(plan.present_gap, 2)}" if plan.present_gap else ""
    start = f" from ±{figures.significant(plan.present_half_width, 2)}" if plan.present_half_width else ""
    return (
        f"If such rows can exist, about {plan.rows:,} more would narrow the interval of {name}{start} to"
        f" ±{figures.plain(plan.half_width)}, which is half {target}. In half of them it must be"
        f" {figures.plain(plan.gap)} above what {others} would suggest, and in half as far below. At present"
        f" it {f'departs {now}' if now else 'never departs'}."
    )


def centring_table(words: Words) -> Table | None:
    found = words.record.centring
    rows = [
        [words.term(each.term), figures.significant(each.raw), figures.significant(each.centred)]
        for each in found[:20]
    ]
    headings = ["Term", "VIF as coded", "VIF after centring"]
    return Table("tnn", headings, rows, notes=left_out(len(found) - 20, "term")) if rows else None
