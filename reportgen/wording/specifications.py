"""How the claims fare in the author's other specifications: a sentence for page one, and a paper's table."""

import math
from typing import Literal

from reportgen.phrases import in_words, listed
from reportgen.record.claims import Claim, SpecifiedEstimate
from reportgen.wording import figures
from reportgen.wording.results import Result, Results
from reportgen.wording.words import is_directed, sentences

Fate = Literal["holds", "lost", "reversed"]
MOST_TOLD = 3  # Claims on page one.
MOST_LINES = 15
MOST_COLUMNS = 6  # In one table.


def fate_in(claim: Claim, other: SpecifiedEstimate) -> Fate:
    """By the other fit's own interval. It is not stress-tested."""
    low, high = other.ci_low, other.ci_high
    above, below = claim.above, claim.below
    if above is None and below is None:  # The claim is of the sign that was found.
        above, below = (0.0, None) if claim.is_positive else (None, 0.0)
    if (
        low is not None
        and high is not None
        and (above is None or low > above)
        and (below is None or high < below)
    ):
        return "holds"
    return "reversed" if is_directed(claim) and (other.estimate or 0.0) * claim.sign < 0 else "lost"


def worst_fate(claim: Claim) -> Fate:
    fates = {fate_in(claim, each) for each in claim.specifications}
    return "reversed" if "reversed" in fates else "lost" if "lost" in fates else "holds"


class Specifications:
    """The audited model is number 1."""

    def __init__(self, results: Results) -> None:
        self._results, self._words = results, results.words
        record = results.words.record
        others = record.specifications
        self.formulas = [record.model.formula, *(each.formula for each in others)] if others else []
        self._rows = [record.rows.used, *(each.rows for each in others)]
        shown = results.stated or sorted(results.separate, key=lambda each: not each.stands)
        self._followed = [
            each for each in shown if each.claim.specifications and each.claim.estimate is not None
        ]

    @property
    def summary(self) -> str:
        """The range of each estimate that may be quoted, and whether the claim holds throughout."""
        standing = [each for each in self._followed if each.stands]
        if self._results.stated and len(standing) <= MOST_TOLD:
            return sentences(*map(self._range, standing))
        steady = [each for each in standing if worst_fate(each.claim) == "holds"]
        return sentences(
            *(
                self._words.say(f"specifications.{key}", len(some), subjects=self._results.subjects(some))
                for key, some in (
                    ("all_hold", steady),
                    ("some_fail", [each for each in standing if each not in steady]),
                )
                if some
            )
        )

    def _range(self, result: Result) -> str:
        claim, say = result.claim, self._words.say
        values = [claim.estimate or 0.0, *(each.estimate or 0.0 for each in claim.specifications)]
        failing = [str(each.number) for each in claim.specifications if fate_in(claim, each) != "holds"]
        scope = "some" if len(values) < len(self.formulas) else "both" if len(values) == 2 else "all"
        return say(
            "specifications.fails_in" if failing else "specifications.holds",
            len(failing),
            claim=self._results.numbers([result]),
            measure=result.effect.measure,
            range=self._span(result, min(values), max(values)),
            where=say(f"specifications.{scope}", number=in_words(len(values))),
            numbers=listed(failing),
        )

    def _span(self, result: Result, low: float | None, high: float | None) -> str:
        ends = sorted(result.effect.as_told(end) for end in (low, high) if end is not None)
        return " to ".join(figures.measured(end, self._error(result)) for end in ends)

    def _error(self, result: Result) -> float:
        """The width of its interval, on the scale that is shown. It sets the digits."""
        effect, claim = result.effect, result.claim
        return abs(effect.as_told(claim.ci_high or 0.0) - effect.as_told(claim.ci_low or 0.0))

    @property
    def tables(self) -> list[tuple[list[str], list[list[str]]]]:
        """The headings and lines of each. A specification that lacks a claim's terms has a blank."""
        say, numbers = self._words.say, range(1, len(self.formulas) + 1)
        lines = [line for each in self._followed[:MOST_LINES] for line in self._lines(each)]
        lines.append(
            [self._words.capital(self._words.rows), *(f"{each:,}" if each else "" for each in self._rows)]
        )
        tables, width = [], math.ceil(len(numbers) / math.ceil(len(numbers) / MOST_COLUMNS)) if numbers else 1
        for start in range(0, len(numbers), width):
            own = numbers[start : start + width]
            headings = [
                say("specifications.audited" if k == 1 else "specifications.column", number=k) for k in own
            ]
            tables.append(
                (
                    [say("specifications.heading"), *headings],
                    [[line[0], *(line[k] for k in own)] for line in lines],
                )
            )
        return tables

    def _lines(self, result: Result) -> list[list[str]]:
        """The estimates, and their intervals beneath them."""
        claim, words = result.claim, self._words
        found: dict[int, Claim | SpecifiedEstimate] = {1: claim} | {
            each.number: each for each in claim.specifications
        }
        name = words.names.of(claim.subject)
        if result.is_stated:
            name = f"{words.capital(self._results.numbers([result]))}: {name}"
        estimates, intervals = [name], [result.effect.measure]
        for number in range(1, len(self.formulas) + 1):
            each = found.get(number)
            estimates.append(self._span(result, each.estimate, None) if each else "")
            intervals.append(self._span(result, each.ci_low, each.ci_high) if each else "")
        return [estimates, intervals]

    @property
    def note(self) -> str:
        """Which were fitted to other rows, and how many results the table has no room for."""
        say, more = self._words.say, len(self._followed) - MOST_LINES
        differ = [
            str(k)
            for k, rows in enumerate(self._rows, start=1)
            if rows and self._rows[0] and rows != self._rows[0]
        ]
        return sentences(
            say("specifications.other_rows", len(differ), numbers=listed(differ, 20)) if differ else "",
            say("specifications.more", more) if more > 0 else "",
        )
