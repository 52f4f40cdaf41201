"""The vocabulary of one record: its names, its scale of effects, and its claims' numbers."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from reportgen.phrases import joined, listed
from reportgen.record import Record
from reportgen.record.base import Status, Verdict
from reportgen.record.checks import Inflation, VarianceInflation
from reportgen.record.claims import Claim
from reportgen.wording.figures import plain

RARE_LEVEL = "a rare level"
MOST_CELLS = 3
VERDICTS = {
    Verdict.SUPPORTED: "Supported",
    Verdict.FRAGILE: "Fragile",
    Verdict.NOT_ESTABLISHED: "Not established",
    Verdict.CONTRADICTED: "Contradicted",
    Verdict.NOT_IDENTIFIABLE: "Not identifiable",
}
STATUSES = {
    Status.PASS: "Pass",
    Status.REVIEW: "Review",
    Status.FAIL: "Fail",
    Status.NOT_ASSESSED: "Not assessed",
}


@dataclass(frozen=True)
class Mark:
    """A verdict or a status in a table's cell. Templates give it a shape as well as its word."""

    key: str
    word: str

    @staticmethod
    def of(value: Verdict | Status) -> "Mark":
        return Mark(value.value, VERDICTS[value] if isinstance(value, Verdict) else STATUSES[value])


Rows = list[list[str | Mark]]


@dataclass(frozen=True)
class Table:
    """`layout` has a letter for each column: t for text, and n for a figure."""

    layout: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str | Mark]]
    caption: str = ""
    notes: Sequence[str] = field(default=())


def left_out(count: int, noun: str, where: str = "The record has them all.") -> list[str]:
    return (
        [f"{count:,} more {noun}{' is' if count == 1 else 's are'} not shown. {where}"] if count > 0 else []
    )


def capital(text: str) -> str:
    """Only for text that starts with our own words: a user's name keeps its case."""
    return text[:1].upper() + text[1:]


class Words:
    """The names and phrases of one record, which every part of its report shares."""

    def __init__(self, record: Record) -> None:
        self.record, model, scale = record, record.model, record.model.scale
        self.level = plain(100 * record.options.confidence) + "%"
        self.alpha = 1 - record.options.confidence
        self.r_squared, self.ratio, self.scale = scale.fit_measure, scale.ratio, scale.name
        self.linear = scale.quadratic  # Figures that come from the fit's curvature are then exact.
        self.outcome = model.outcome or ""
        affirmative = (model.event or "1").lower() in ("1", "true", "yes", "y")
        self.event = self.outcome if affirmative else f"{self.outcome} = {model.event}"
        # What goes up or down: it completes "goes with higher ...".
        self.response = f"{scale.response} of {self.event}" if scale.response else self.outcome
        self.grouping = record.options.by or model.covariance.partition("cluster:")[2]
        self.predictions = f"fitted values on the {self.scale} scale" if self.scale else "fitted values"

    def term(self, name: str) -> str:
        return self.record.terms[name].label if name in self.record.terms else name

    def terms(self, names: Iterable[str], most: int = 5, word: str = "and") -> str:
        return listed(map(self.term, names), most, word)

    def coefficient(self, name: str) -> str:
        """As it reads inside a sentence."""
        found = self.record.coefficients.get(name)
        if found is None:
            return name
        if found.contrast:
            column, level, reference = found.contrast
            return f"{column} ({self.level_of(column, level)} against {self.level_of(column, reference)})"
        return self.without_rare_levels(found.label)

    def is_rare(self, column: str, level: str) -> bool:
        """Whether the level has too few rows to be quoted."""
        return level in self.record.model.rare_levels.get(column, ())

    def level_of(self, column: str, level: str) -> str:
        return RARE_LEVEL if self.is_rare(column, level) else level

    def without_rare_levels(self, label: str) -> str:
        """A label, in which a level stands as "region: North" or "region: North against South"."""
        for column, levels in self.record.model.rare_levels.items():
            if f"{column}: " in label:
                rare = "|".join(map(re.escape, sorted(levels, key=len, reverse=True)))
                before = rf"({re.escape(column)}: | against )"
                label = re.sub(rf"{before}(?:{rare})(?=$| against |[)\]])", rf"\1{RARE_LEVEL}", label)
        return label

    def cell(self, levels: Mapping[str, str]) -> str:
        """Such as "size = small and zone = west". It completes "rows with"."""
        return joined(
            [
                f"{RARE_LEVEL} of {column}" if self.is_rare(column, level) else f"{column} = {level}"
                for column, level in levels.items()
            ]
        )

    def cells(self, cells: Sequence[Mapping[str, str]]) -> str:
        """The first few, as alternatives."""
        named = list(dict.fromkeys(map(self.cell, cells)))
        if len(named) > MOST_CELLS:
            named = [*named[: MOST_CELLS - 1], "some other levels"]
        return ", or with ".join(named)

    def exact_ties(self, relations: Sequence[Sequence[str]]) -> str:
        """Such as "An exact relation ties a, b and total", for one or more."""
        if len(relations) == 1:
            return f"An exact relation ties {self.terms(relations[0])}"
        first, second, *rest = (self.terms(members, 4) for members in relations)
        if not rest:
            return f"One exact relation ties {first}, and another ties {second}"
        return f"Of {len(relations):,} exact relations, one ties {first}, and another ties {second}"

    def higher(self, positive: bool) -> str:
        """Which way the outcome goes for a coefficient of this sign. The inverse link turns it round."""
        return "higher" if positive != self.record.model.scale.reversed else "lower"

    @cached_property
    def _numbers(self) -> dict[int, str]:
        return {id(claim): f"C{number}" for number, claim in enumerate(self.record.claims, start=1)}

    def number(self, claim: Claim) -> str:
        return self._numbers[id(claim)]

    def combined(self, group: int | None, verdict: Verdict | None = None) -> list[Claim]:
        claims = (claim for claim in self.record.claims if claim.kind == "combined" and claim.group == group)
        return [claim for claim in claims if verdict in (None, claim.verdict)]

    @cached_property
    def separate(self) -> list[Claim]:
        """One claim for each input: its automatic one, or the stated claim that replaced it."""
        claims = self.record.claims
        automatic = [claim for claim in claims if claim.kind in ("direction", "term")]
        covered = {term for claim in automatic for term in claim.about}
        replacing = {
            c.about[0]: c
            for c in claims
            if c.kind == "stated" and c.coefficient and is_sign(c) and c.about[0] not in covered
        }
        order = {name: position for position, name in enumerate(self.record.terms)}
        found = [*automatic, *(claim for term, claim in replacing.items() if term in order)]
        return sorted(found, key=lambda claim: order[claim.about[0]])

    def inflation(self, term: str) -> Inflation | None:
        return self._inflations.get(term)

    @cached_property
    def _inflations(self) -> dict[str, Inflation]:
        check = self.record.check(VarianceInflation)
        return {each.term: each for each in check.terms} if check else {}

    def is_blurred(self, term: str) -> bool:
        """Whether the term's own VIF is high. A group also has members that merely help to predict one."""
        found = self.inflation(term)
        return found is not None and found.status.severity > 0

    def input_of(self, claim: Claim) -> str:
        return claim.subject if claim.coefficient is None else self.term(claim.about[0])

    @cached_property
    def several_inputs(self) -> bool:
        return len(self.separate) > 1


def is_sign(claim: Claim) -> bool:
    """Whether the claim is about the sign of one coefficient, or of one level against another."""
    bounds = (claim.above, claim.below)
    return bool(claim.coefficient or claim.contrast) and bounds in ((None, None), (0, None), (None, 0))
