"""All that a report says, for the templates. Each part is composed when it is first asked for."""

from collections.abc import Sequence
from functools import cached_property

from reportgen.record import Record
from reportgen.wording import charts
from reportgen.wording.answer import Answer, Ruling
from reportgen.wording.appendix import Appendix
from reportgen.wording.catalogue import Catalogue
from reportgen.wording.checklist import CheckLine, checklist
from reportgen.wording.effects import Gauge
from reportgen.wording.findings import Finding, findings
from reportgen.wording.lookups import Lookups
from reportgen.wording.remedies import Remedies, remedies, suggestion
from reportgen.wording.results import Result, Results
from reportgen.wording.review import FindingLog
from reportgen.wording.specifications import Specifications
from reportgen.wording.words import Words

# By `squeeze`: how many sentences to quote, claims and inputs page one has.
# Only a summary, which must fit its one page, goes past the second.
PAGE_ONE = ((3, 500, 25), (1, 500, 25), (1, 6, 18), (1, 4, 10), (0, 2, 5), (0, 1, 2))
FEW_QUOTES = 5
MOST_OTHER_RESULTS = 12
MOST_REMEDIED = 2  # Sets.


class Document:
    """What templates know as `document`.

    `record` must already be printable. `embedded_data` says whether the file will carry the data, and
    `unprintable` describes the characters that no font has. An `editable` copy carries no record.
    """

    def __init__(
        self,
        record: Record,
        catalogue: Catalogue | None = None,
        embedded_data: bool = False,
        unprintable: Sequence[str] = (),
        squeeze: int = 0,
        editable: bool = False,
    ) -> None:
        self.record, self.words = record, Words(record, catalogue)
        self.embedded_data, self.unprintable = embedded_data, unprintable
        self.squeeze, self.editable = squeeze, editable
        self._most_quotes, self._most_claims, self._most_inputs = PAGE_ONE[squeeze]
        self.results = Results(self.words)
        self.appendix = Appendix(self.results)
        self.gauge = Gauge(self.words)
        self.specifications = Specifications(self.results)

    @cached_property
    def findings(self) -> list[Finding]:
        return findings(self.results)

    @cached_property
    def review(self) -> FindingLog:
        """The findings with the reviewer's own, their history and the owner's responses."""
        return FindingLog(self.words, self.findings)

    @cached_property
    def answer(self) -> Answer:
        """The heading and the decision."""
        others = {"specifications": self.specifications.summary, "review": self.review.summary}
        return Answer(self.results, self.findings, self._all_effects, self.embedded_data, others)

    @cached_property
    def rulings(self) -> list[Ruling]:
        """The author's claims or, if there is no room for all, those with the worst verdicts."""
        worst = sorted(self.results.stated, key=lambda each: each.claim.verdict.rank)[: self._most_claims]
        return [each for each in self.answer.rulings if each.result in worst]

    @cached_property
    def quotes(self) -> list[Result]:
        """If the author makes no claims, the results that take their place."""
        quotable = [] if self.results.stated else self.results.to_quote
        has_room_for_all = self.squeeze == 0 and len(quotable) <= FEW_QUOTES
        return quotable if has_room_for_all else quotable[: self._most_quotes]

    @cached_property
    def other_results(self) -> list[str]:
        """The rest of the sentences that may be quoted, and then the inputs that show no firm effect."""
        say, results = self.words.say, self.results
        rest = results.to_quote[len(self.quotes) :]
        told = [each.quote for each in rest[:MOST_OTHER_RESULTS]]
        for key in ("borderline", "unclear"):
            if alike := [each for each in results.automatic if each.standing.key == key]:
                told.append(
                    say(
                        f"results.{key}", names=results.names(alike, word="or" if key == "unclear" else "and")
                    )
                )
        return told

    @property
    def results_left_out(self) -> int:
        """How many more sentences may be quoted. The things to look up have them."""
        return max(len(self.results.to_quote) - len(self.quotes) - MOST_OTHER_RESULTS, 0)

    @cached_property
    def standings(self) -> list[tuple[str, str]]:
        """The word for each standing and the inputs that have it, for a format that has no chart."""
        names: dict[str, list[Result]] = {}
        for row in sorted(
            self._all_effects, key=lambda row: -row.result.claim.verdict.rank if row.result else 0
        ):
            if row.result:
                names.setdefault(row.result.standing.word, []).append(row.result)
        return [(word, self.results.names(alike, most=self._most_inputs)) for word, alike in names.items()]

    @cached_property
    def _all_effects(self) -> list[charts.EffectRow]:
        return charts.effect_rows(self.results)

    @cached_property
    def effects(self) -> list[charts.EffectRow]:
        """The rows of page one's chart."""
        return charts.fewer_rows(self.results, self._all_effects, self._most_inputs)

    @property
    def inputs_off_chart(self) -> int:
        return len(set(self.results.separate) - {row.result for row in self.effects})

    @cached_property
    def panels(self) -> list[charts.Panel]:
        """Those of the coefficient-range chart."""
        return charts.range_panels(self.results)

    @cached_property
    def range_lines(self) -> dict[str, str]:
        """The label of each line that some panel has."""
        lines = [line for line in charts.LINES if any(line in each.lines for each in self.panels)]
        labels = {line: self.words.say(f"charts.lines.{line}") for line in lines}
        for line in map(str, range(2, len(self.specifications.formulas) + 1)):
            if any(line in each.lines for each in self.panels):
                labels[line] = self.words.say("charts.lines.specification", number=line)
        return labels

    @property
    def range_title(self) -> str:
        return charts.range_title(self.results, self.panels)

    @cached_property
    def candidates(self) -> list[charts.Candidate]:
        """The models of the adjusted-R² chart."""
        return charts.candidates(self.results)

    @property
    def fit_title(self) -> str:
        return charts.fit_title(self.results, self.candidates) if self.candidates else ""

    @cached_property
    def checks(self) -> list[CheckLine]:
        return list(checklist(self.results))

    @cached_property
    def remedies(self) -> list[Remedies]:
        """For the sets that matter or, if none does, for the first."""
        sets = list(filter(self.results.calls_for_advice, self.results.sets))
        sets = list(filter(self.results.matters, sets))[:MOST_REMEDIED] or sets[:1]
        is_moot = self.record.fit is None or any(each.is_fatal for each in self.findings)
        priced = [] if is_moot else [remedies(self.results, each) for each in sets]
        return [each for each in priced if each.options]

    @cached_property
    def suggestion(self) -> str:
        """What the suggested formula drops and costs."""
        is_wanted = any(map(self.results.calls_for_advice, self.results.sets))
        return (
            suggestion(self.words) if is_wanted and not any(each.is_fatal for each in self.findings) else ""
        )

    @cached_property
    def lookups(self) -> Lookups:
        return Lookups(self.results, self.findings)

    def compose(self) -> None:
        """Composes every part now, which raises an error if the record contradicts itself."""
        for owner in (self, self.answer, self.appendix, self.lookups, self.specifications, self.review):
            for name, member in vars(type(owner)).items():
                if isinstance(member, property | cached_property):
                    getattr(owner, name)
