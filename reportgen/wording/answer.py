"""Page one: the decision with its reason, what overlap does, and all that must be done before sign-off.

The terminal, Markdown, email and a notebook lead with it too.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from reportgen.phrases import AFFIRMATIVE, agree, counted, in_words, joined, listed
from reportgen.record.base import Readiness, Verdict
from reportgen.record.checks import PairCorrelation, VarianceInflation
from reportgen.record.claims import SORTED_FILE
from reportgen.record.model import FEW_CLUSTERS
from reportgen.wording import figures
from reportgen.wording.appendix import survey_design
from reportgen.wording.catalogue import Mark
from reportgen.wording.charts import EffectRow
from reportgen.wording.findings import MANY_ROWS, Finding, decision
from reportgen.wording.overlap import InputSet
from reportgen.wording.remedies import DROPS, recommended
from reportgen.wording.results import Result, Results
from reportgen.wording.statements import held_fixed
from reportgen.wording.words import Words, is_directed, sentences

NOTABLE, NEAR_COPY = 0.5, 0.99  # Correlations.
MOST_TIES = 3
MOST_RIVALS = 3
MOST_MEMBERS = 8
LARGE_SHARE = 0.8  # Controls that take this much of an input blur it as much as a VIF of 5 would.
LONGEST_TITLE_WITH_NAMES = 52  # Characters. A longer one counts its inputs instead.
MOST_LEVELS = 7  # Of an ordinal outcome, whose order decides every sign.


@dataclass(frozen=True)
class Ruling:
    """One of the author's claims."""

    result: Result
    claim: str  # In the author's own words, if there are any.
    typed: str  # What was tested, if those words are shown.
    detail: str  # The sentence to quote or, if there is none, the reason and what to say instead.
    qualifier: str  # Of the verdict.


class Answer:
    """`effects` are all the rows of the chart of effects. `others` are the lines that other parts word."""

    def __init__(
        self,
        results: Results,
        findings: Sequence[Finding],
        effects: Sequence[EffectRow],
        embedded_data: bool,
        others: Mapping[str, str],
    ) -> None:
        self._results, self._findings, self._effects = results, findings, effects
        self._embedded_data, self._others = embedded_data, others
        self._words = words = results.words
        self._record = record = words.record
        self.kind = words.say("heading.audit" if record.fit else "heading.screen")
        self.title = record.presentation.title or record.presentation.model_name or _title(words)
        self.subject = (
            record.presentation.title or f"{self.kind}: {self.title}"
        )  # It stands without the page.
        created = datetime.fromisoformat(record.provenance.created)
        self.date = f"{created.day} {words.say('heading.months').split()[created.month - 1]} {created.year}"
        self.byline = " · ".join(filter(None, [*_facts(words), self.date]))
        self.is_ready = record.decision is Readiness.READY
        use = "fit" if record.fit is None else record.options.purpose
        self.mark = Mark(
            record.decision.value, words.mark(f"ready_for_{use}" if self.is_ready else record.decision).word
        )

    @property
    def headline(self) -> str:
        return f"{self.mark.word}: {self._reason()}"

    def _reason(self) -> str:
        words, results, say = self._words, self._results, self._words.say
        grave = [each for each in self._findings if each.mark.key != "low"]
        if decision(self._findings) is not self._record.decision:
            return say("headline.earlier_rules")
        if grave and grave[0].mark.key == "high" and not grave[0].results:
            return grave[0].reason
        if self.mark.key == "not_ready" and not results.stated and grave[0].kind.startswith("overlap"):
            return say("headline.no_estimates")
        if stated := results.stated:
            tally = self._tally(stated)
            others = [each for each in grave if not each.results]
            is_all = all(each.stands for each in stated)
            return say("headline.but", tally=tally, reason=others[0].reason) if is_all and others else tally
        if grave:
            return grave[0].reason
        if self._record.fit is None or self._record.options.purpose == "prediction":
            return say("headline.new_rows_fit" if results.prediction else "headline.no_overlap")
        clear, inputs = sum(each.stands for each in results.separate), len(results.separate)
        if not clear:
            return say("headline.only_together")
        if clear == inputs:
            return say("headline.all_clear", inputs)
        return words.say("headline.some_clear", clear, some=in_words(clear), all=in_words(inputs))

    def _tally(self, stated: Sequence[Result]) -> str:
        say, holding = self._words.say, sum(each.stands for each in stated)
        for verdict in (Verdict.CONTRADICTED, Verdict.NOT_IDENTIFIABLE):
            if refused := [each for each in stated if each.claim.verdict is verdict]:
                return say(f"headline.{verdict}", claims=self._results.numbers(refused))
        if holding in (0, len(stated)):
            return say("headline.all_hold" if holding else "headline.none_holds", len(stated))
        return say("headline.some_hold", holding, some=in_words(holding), all=in_words(len(stated)))

    @cached_property
    def overlap(self) -> str:
        """Which inputs overlap, and whether that matters."""
        words, record, results, say = self._words, self._record, self._results, self._words.say
        inflation = record.check(VarianceInflation)
        if record.model.too_few_rows and (record.fit is None or record.fit.perfect):
            return say("overlap.too_few_rows")
        if inflation and inflation.reason == "instruments":
            return say("overlap.instruments")
        if not words.sets:
            return sentences(
                self._on_claims() or self._no_sets(), self._reversal(), self._taken_by_controls()
            )
        shown = results.stated or results.separate
        blurred = [each for each in shown if each.blurred_by]
        sets = results.sets
        told = sets if len(sets) <= MOST_TIES else sets[: MOST_TIES - 1]
        ties = [_tie(words, inputs) for inputs in told]
        if len(sets) > len(told):
            ties.append(say("overlap.more", number=in_words(len(sets) - len(told))))
        if (claims := self._on_claims()) and not any(map(results.is_claimed, sets)):
            remark = say("overlap.among_others", ties=sentences(*ties))
            return sentences(claims, remark, self._reversal(), self._taken_by_controls())
        if record.fit is None:
            verdict = ""
        elif blurred and (results.stated or record.options.purpose != "prediction"):
            is_all = not results.stated and len(blurred) == sum(len(inputs.members) for inputs in sets)
            verdict = say(
                "overlap.blurs_all" if is_all else "overlap.matters", subjects=results.subjects(blurred)
            )
            if (
                len(sets) == 1
                and not sets[0].exact_relations
                and any(each.quote for each in results.joint[sets[0]])
            ):
                verdict = sentences(say("overlap.joint_is_clear"), verdict)
        elif record.options.purpose == "prediction":
            verdict = say("overlap.prediction")
        elif results.stated:
            verdict = say("overlap.spares_claims", len(results.stated))
        elif weak := [
            each
            for each in shown
            if each.claim.verdict is Verdict.FRAGILE and words.inflated.intersection(each.claim.about)
        ]:
            verdict = say("overlap.may_matter", subjects=results.subjects(weak))
        else:
            is_held = any(each.must_hold and each.claim.about[0] in words.set_of for each in shown)
            verdict = say("overlap.only_held" if is_held else "overlap.harmless")
        return sentences(*ties, verdict, claims, self._reversal(), self._taken_by_controls())

    def _on_claims(self) -> str:
        """Which of the author's claims overlap touches, with their VIFs."""
        words, results, told = self._words, self._results, list[str]()
        on_effects = [each for each in results.stated if not each.claim.of_vif]
        touched = [each for each in on_effects if words.inflated.intersection(each.claim.about)]
        for key, some in (
            ("touches", touched),
            ("spares", [each for each in on_effects if each not in touched]),
        ):
            terms = {name for each in some for name in each.claim.about}
            vifs = {name: each.graded for name, each in words.inflations.items() if name in terms}
            if vifs and None not in vifs.values():
                highest = max(vifs, key=lambda name: vifs[name] or 0.0)
                fields = {
                    "claims": results.numbers(some),
                    "name": words.term(highest),
                    "vif": words.vif_text(vifs[highest]),
                }
                factor = "VIF" if told else words.say("overlap.vif_in_full")
                told.append(words.say(f"overlap.{key}", len(vifs), factor=factor, **fields))
        return sentences(*told)

    def _no_sets(self) -> str:
        words, check = self._words, self._record.check(PairCorrelation)
        if words.inflated:
            return words.say(
                "overlap.diffuse",
                names=words.terms(name for name in words.inflations if name in words.inflated),
            )
        if check and check.pairs and abs(check.pairs[0].correlation or 0.0) >= NOTABLE:
            pair = check.pairs[0]
            return words.say(
                "overlap.mild",
                names=words.terms(pair.terms),
                correlation=words.correlation_text(pair.correlation),
            )
        if self._record.model.no_rows:
            return words.say("overlap.none_in_covariance")
        return words.say("overlap.none", len(words.inflations))

    def _reversal(self) -> str:
        """Even a tie that blurs nothing can turn an effect round, or hide it."""
        words, results = self._words, self._results
        emerging = [each for each in results.separate if each.is_hidden_alone]
        for each in (*results.reversed, *emerging):
            if (
                (each.quote or each.is_fragile)
                and each.claim.about[0] not in words.set_of
                and (held := held_fixed(words, each.claim))
            ):
                return words.say(
                    "overlap.reverses" if each.is_reversed else "overlap.emerges", name=each.name, held=held
                )
        return ""

    def _taken_by_controls(self) -> str:
        words, controls = self._words, self._record.controls
        large = {
            name: share
            for name, share in controls.shares.items()
            if share >= LARGE_SHARE and name not in controls
        }
        if not large:
            return ""
        share = figures.percent(min(large.values()))
        return words.say(
            "overlap.controls", len(large), controls=words.controls(), share=share, names=words.terms(large)
        )

    def _accuracy(self) -> str:
        if (accuracy := self._record.accuracy) is None:
            return ""
        fitted, new = (figures.fixed(each, 3) for each in (accuracy.fitted, accuracy.new))
        key = "fallen" if accuracy.has_fallen else "chance" if accuracy.new < accuracy.fitted else "kept"
        return self._words.say(f"accuracy.{key}", measure=accuracy.measure, fitted=fitted, new=new)

    def _instruments(self) -> str:
        """What they cost, which is told apart from what overlap costs."""
        words, model = self._words, self._record.model
        if not model.instrumented:
            return ""
        costs = [
            words.say(
                "instruments.cost",
                name=words.terms([name]),
                times=figures.significant(each.widening, 2),
                f=figures.significant(each.first_stage_f),
            )
            for name, each in model.instrumented.items()
        ]
        exclusion = words.say(
            "instruments.exclusion",
            len(model.instruments),
            instruments=listed(map(words.name, model.instruments)),
            outcome=words.outcome,
            names=words.terms(model.instrumented),
        )
        return sentences(*costs, exclusion)

    @cached_property
    def largest(self) -> str:
        """The largest effect that may be quoted. It compares estimates, and is no test."""
        say = self._words.say
        drawn = [row for row in self._effects if row.estimate is not None]
        clear = [
            row
            for row in drawn
            if row.result and row.result.quote and row.interval and figures.excludes_zero(*row.interval)
        ]
        # A joint effect of every input has nothing to be larger than.
        everything = {name for each in self._results.separate for name in each.claim.about}
        clear = [row for row in clear if row.result and set(row.result.claim.about) < everything] or clear
        if not self._effects:
            return ""
        if not clear:
            return say("largest.no_figure" if self._results.to_quote else "largest.none")
        first, *rest = sorted(clear, key=lambda row: -row.size)
        assert first.result and first.interval
        if rest and not self._words.spreads_are_known:
            return say("largest.unknown")
        is_outdone = any(
            row.size > first.size and not row.stands and not (first.heads_set and row.inputs is first.inputs)
            for row in drawn
        )
        told = say("largest.of_the_clear" if is_outdone else "largest.is", name=first.result.name)
        own = {*first.result.claim.about, *first.result.claim.weights}
        rivals = [
            row.result
            for row in rest
            if row.result
            and own.isdisjoint(row.result.claim.about)
            and row.size > min(map(abs, first.interval))
        ]
        names = self._results.names(rivals, most=MOST_RIVALS)
        return sentences(told, say("largest.rival", len(rivals), names=names) if rivals else "")

    @cached_property
    def steps(self) -> list[str]:
        """All the conditions or, if there is none, what comes next."""
        say, results = self._words.say, self._results
        on_results = [each for each in self._findings if each.mark.key != "low" and each.results]
        steps = [f"{each.action} ({each.number})" for each in self._findings if each.is_condition]
        if on_results:
            on_claims = self._on_failed_claims() if results.stated else self._on_failed_results(on_results)
            steps = [*on_claims, *steps] if self._findings[0].results else [*steps, *on_claims]
        if not steps:
            use = "fit" if self._record.fit is None else self._record.options.purpose
            steps = [say("steps.claims" if results.stated else f"steps.{use}", len(results.stated))]
        held = [each for each in results.stated if each.must_hold]
        if len(held) == 1:
            steps.append(
                say(
                    "steps.name_held",
                    claims=results.numbers(held),
                    names=held_fixed(self._words, held[0].claim),
                )
            )
        elif held:
            steps.append(say("steps.say_held", claims=results.numbers(held)))
        return steps

    def _on_failed_claims(self) -> Iterator[str]:
        results, failing = self._results, [each for each in self._results.stated if not each.stands]
        if replaced := [each for each in failing if results.instead(each)]:
            yield self._words.say("steps.replace", claims=results.numbers(replaced))
        if withdrawn := [each for each in failing if each not in replaced]:
            yield self._words.say("steps.withdraw", claims=results.numbers(withdrawn))

    def _on_failed_results(self, findings: Sequence[Finding]) -> Iterator[str]:
        results, by_step = self._results, dict[str, list[Result]]()
        for each in dict.fromkeys(result for finding in findings for result in finding.results):
            step, inputs = "fragile" if each.is_fragile else "blurred", each.blurred_by
            if inputs and recommended(results, inputs) in DROPS:
                step = "drop"
            elif step == "blurred" and inputs and any(one.quote for one in results.joint[inputs]):
                step = "only_together"
            by_step.setdefault(step, []).append(each)
        for step, failing in by_step.items():
            sets = list(dict.fromkeys(each.blurred_by for each in failing if each.blurred_by))
            count, names = (
                len(sets if step == "only_together" else failing),
                results.names(failing, word="and" if step == "fragile" else "or"),
            )
            if step == "drop":
                determined = [name for inputs in sets for name in inputs.determined]
                count, names = len(determined), self._words.terms(determined)
            numbers = [each.number for each in findings if not set(each.results).isdisjoint(failing)]
            yield f"{self._words.say(f'steps.{step}', count, names=names)} ({', '.join(numbers)})"

    @cached_property
    def notes(self) -> list[str]:
        """What limits the whole report, and calls for no action."""
        words, record, rows, notes = self._words, self._record, self._record.rows, []
        # Rows that absorbed effects drop hold no information, so their loss biases nothing.
        lost = rows.dropped - sum(rows.uninformative.values())
        if lost > MANY_ROWS * (rows.used + rows.dropped):
            notes.append(
                words.say(
                    "notes.dropped", share=figures.percent(lost / (rows.used + rows.dropped), [MANY_ROWS])
                )
            )
        if record.fit and record.model.clusters and record.model.clusters < FEW_CLUSTERS:
            notes.append(words.say("notes.few_clusters", record.model.clusters))
        lacking = [each for each in record.coefficients.values() if each.term and each.missing_information]
        if most := max(lacking, key=lambda each: each.missing_information or 0.0, default=None):
            share = figures.percent(most.missing_information or 0.0)
            notes.append(words.say("notes.imputed", share=share, name=words.terms([most.term or ""])))
        shown = (*self._results.stated, *self._results.automatic)
        if spared := [
            each
            for each in shown
            if each.stands and any(one.skipped == SORTED_FILE for one in each.claim.challenges)
        ]:
            notes.append(words.say("notes.sorted_file", subjects=self._results.subjects(spared)))
        if (today := decision(self._findings)) is not record.decision:
            word = words.mark("ready_for_explanation" if today is Readiness.READY else today).word
            notes.append(words.say("notes.earlier_rules", decision=word))
        return [*notes, words.say("notes.carries_data")] if self._embedded_data else notes

    @cached_property
    def lines(self) -> list[tuple[str, list[str]]]:
        """The label and the items of each line under the headline."""
        lines = {
            "overlap": [self.overlap],
            "instruments": [self._instruments()],
            "specifications": [self._others["specifications"]],
            "accuracy": [self._accuracy()],
            "largest": [self.largest],
            "next" if self.is_ready else "conditions": self.steps,
            "review": [self._others["review"]],
            "notes": [sentences(*self.notes)],
        }
        return [(self._words.say(f"labels.{key}"), items) for key, items in lines.items() if any(items)]

    @cached_property
    def rulings(self) -> list[Ruling]:
        rulings, offered = [], dict[str, Result]()
        say = self._words.say
        for result in self._results.stated:
            claim, instead = result.claim, self._results.instead(result)
            # A fragile claim's own interval agrees with it, and would read as support.
            grounds = sentences(result.reason, "" if result.is_fragile else result.figures)
            repeats = not claim.sentence and result.quote.startswith(result.statement.removesuffix("."))
            if claim.of_vif:
                detail = result.figures
            elif result.quote and (claim.sentence or is_directed(claim)) and not repeats:
                detail = result.quote
            elif instead in offered:
                earlier = self._results.numbers([offered[instead]])
                detail = sentences(grounds, say("steps.same_instead", claims=earlier))
            elif instead:
                detail, offered[instead] = sentences(grounds, say("steps.instead", sentence=instead)), result
            else:
                detail = grounds
            # Whatever the author's words say of cause, only an association was tested.
            qualifier = (
                say("labels.association") if claim.sentence and result.quote and not claim.of_vif else ""
            )
            own_words = f"“{claim.sentence}”" if claim.sentence else ""
            rulings.append(
                Ruling(
                    result,
                    own_words or result.statement,
                    claim.as_typed if own_words else "",
                    detail,
                    qualifier,
                )
            )
        return rulings


def _tie(words: Words, inputs: InputSet) -> str:
    """A sentence on how the set's members are tied."""
    say, members = words.say, inputs.members
    names = words.terms(members, MOST_MEMBERS)
    if inputs.letter:
        names = f"{names} ({words.set_name(members)})"
    if relations := inputs.exact_relations:
        exact = [
            say("overlap.exact", names=words.terms(each, MOST_MEMBERS)) for each in relations[:MOST_TIES]
        ]
        near = [name for name in members if not any(name in each for each in relations)]
        return sentences(*exact, say("overlap.near_too", len(near), names=words.terms(near)) if near else "")
    correlation = words.correlation(members)
    if correlation and all(words.record.terms[name].df == 1 for name in members):
        how = "copies" if correlation >= NEAR_COPY else "pair" if correlation > 0 else "opposed"
        return say(f"overlap.{how}", names=names, correlation=words.correlation_text(correlation))
    if inputs.is_block:
        return say("overlap.block", names=names)
    for name in members:
        partners = inputs.group.partners.get(name, ())
        if partners and {name, *partners} >= set(members) and not inputs.letter:
            return say("overlap.follows", name=words.term(name), names=words.terms(partners))
    return say("overlap.loose", len(members), names=names)


def _title(words: Words) -> str:
    """One that says what the model is for."""
    record = words.record
    if not words.outcome:
        return words.say("heading.no_outcome")
    # A bare column name is quoted, so that "bad" or "low" does not read as a word of the title.
    outcome = f"“{words.outcome}”" if words.outcome == record.model.outcome else words.outcome
    if record.model.scale.timed:
        outcome = words.say("heading.timed", outcome=outcome)
    key = "heading.no_rows" if record.model.no_rows else f"heading.{record.options.purpose}"
    title = words.say(
        key, outcome=outcome, inputs=joined([words.input_of(claim) for claim in words.separate])
    )
    if words.separate and len(title) <= LONGEST_TITLE_WITH_NAMES:
        return title
    return words.say(key, outcome=outcome, inputs=_inputs(words))


def _inputs(words: Words) -> str:
    """Those that have a claim. A screen has none, and counts its terms."""
    return counted(len(words.separate) or len(words.record.terms), "input")


def _facts(words: Words) -> Iterator[str | None]:
    """Each can be understood without a label."""
    record, presentation = words.record, words.record.presentation
    model, rows, version, levels = (
        record.model,
        record.rows,
        presentation.model_version,
        record.options.levels,
    )
    yield presentation.model_name if presentation.title else None  # Otherwise it is the title.
    yield f"Version {version}" if version and version[0].isdigit() else version
    yield model.scale.model if model.outcome else None
    yield f"event: {words.event}" if model.event and model.event.lower() not in AFFIRMATIVE else None
    yield f"levels: {' < '.join(levels)}" if 0 < len(levels) <= MOST_LEVELS else None
    name, given = presentation.row_name, rows.used + rows.dropped
    if model.no_rows:
        yield "no rows examined"
    elif rows.observations != rows.used:
        yield f"{rows.observations:,} {name or 'observations'} in {counted(rows.used, 'row')}"
    else:
        of_all = f" of {given:,}" if rows.dropped else ""
        yield f"{rows.used:,}{of_all} {name or agree(given, 'row', 'rows')}"
    for each in record.fit.parameters if record.fit else ():
        if each.headline and each.value is not None:  # Such as the count of events.
            yield f"{each.value:,.0f} {each.label[0].lower()}{each.label[1:]}"
    yield _inputs(words)
    yield f"adjusted for {words.controls()}" if record.controls.terms else None
    if model.cluster_columns:
        yield f"errors clustered by {listed(map(words.name, model.cluster_columns))}"
    yield survey_design(words)
    yield presentation.author
