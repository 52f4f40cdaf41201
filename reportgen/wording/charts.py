"""What the report's three main charts show: their rows, figures and titles. `plotting` draws them.

Every figure here is a change in the linear predictor, which a `Gauge` turns into a place and a text.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from reportgen.phrases import in_words
from reportgen.record.checks import ComparedModel, FitComparison
from reportgen.record.claims import Claim
from reportgen.record.groups import Refit
from reportgen.record.model import Change, Coefficient
from reportgen.wording import figures
from reportgen.wording.changes import InputChange, coefficient_change, profile_step, read_at, typical_step
from reportgen.wording.effects import Gauge
from reportgen.wording.overlap import InputSet
from reportgen.wording.remedies import smaller_formula
from reportgen.wording.results import Result, Results
from reportgen.wording.statements import leading_step, profile_of
from reportgen.wording.words import Words, sentences

Span = tuple[float, float]

FEWEST_PANELS, MOST_PANELS = 3, 6
LARGE_MOVE = 1 / 3  # As a share of the estimate.
LONGEST_HEADING = 24  # Characters. A set whose members’ names take more is headed "Both together".
MOST_WITHOUT_ONE = 3
LONGEST_BASELINE = 90  # Characters.
TRIFLE = 0.02  # A loss of adjusted R², as a share of it.
FEWEST_PLACES = 4
TIED_PLACES = 9  # Fits that agree to this many places keep their order on every machine.


@dataclass(frozen=True)
class EffectRow:
    """An input, or a set of inputs together, for one typical step."""

    label: str
    result: Result | None = None  # A set of which nothing is claimed has only its heading.
    inputs: InputSet | None = None
    heads_set: bool = False
    step: str = ""
    estimate: float | None = None
    interval: Span | None = None
    value: str = ""
    ends: str = ""  # Of the interval, as text.
    qualifier: str = ""  # Of its standing.

    @property
    def stands(self) -> bool:
        """Whether it may be quoted."""
        return bool(self.result and self.result.stands and not self.result.on_hold)

    @property
    def size(self) -> float:
        return abs(self.estimate or 0.0)


def effect_rows(results: Results) -> list[EffectRow]:
    """Each set under its joint effect, and then the other inputs. Clear and large effects come first."""
    words = results.words
    own = sorted((_input_row(words, each) for each in results.separate), key=_order)
    blocks = []
    for inputs, joint in results.joint.items():
        members = [row for row in own if row.inputs is inputs]
        heads = [_joint_row(words, each, inputs) for each in joint]
        if not heads and len(members) > 1:
            name = words.set_name(inputs.members) if inputs.letter else words.say("charts.overlapping")
            heads = [EffectRow(words.capital(name), inputs=inputs, heads_set=True)]
        blocks.append([*heads, *members] if heads else [replace(row, inputs=None) for row in members])
    sets = sorted(
        (rows for rows in blocks if rows and rows[0].inputs), key=lambda rows: min(map(_order, rows))
    )
    rest = [row for rows in blocks for row in rows if not row.inputs] + [row for row in own if not row.inputs]
    return [*(row for rows in sets for row in rows), *sorted(rest, key=_order)]


def _order(row: EffectRow) -> tuple[bool, float]:
    return not (row.result and row.result.stands), -row.size


def fewer_rows(results: Results, rows: Sequence[EffectRow], most: int) -> list[EffectRow]:
    """All of them if there are at most `most` inputs, and otherwise that many rows that matter most."""
    if len(results.separate) <= most:
        return list(rows)
    claimed = {name for each in results.stated for name in each.claim.about}

    def importance(row: EffectRow) -> tuple[bool, bool, bool, bool, float]:
        assert row.result
        is_claimed = not claimed.isdisjoint(row.result.claim.about)
        return is_claimed, row.result.stands, row.result.is_fragile, row.heads_set or not row.inputs, row.size

    kept = sorted((row for row in rows if row.result), key=importance, reverse=True)[:most]
    # Without its members beneath it, a joint effect needs their names.
    named = (
        replace(row, label=results.words.capital(row.result.name)) if row.result else row
        for row in rows
        if row in kept
    )
    return [replace(row, inputs=None, heads_set=False) for row in named]


def _joint_row(words: Words, result: Result, inputs: InputSet) -> EffectRow:
    claim, label = result.claim, result.name
    if len(label) > LONGEST_HEADING and label == words.say(
        "names.together", names=words.terms(inputs.members, most=16)
    ):
        label = words.say("charts.together", len(inputs.members) - 1, number=in_words(len(inputs.members)))
    row = EffectRow(words.capital(label), result, inputs, heads_set=True)
    if claim.is_block:
        return _with_figures(words, replace(row, step=words.say("charts.joint_step")), claim, 1.0)
    if claim.coefficient is None:
        return row
    step = typical_step(words, words.record.coefficients[claim.coefficient])
    is_of_all = len(inputs.group.members) == len(inputs.group.set_aside) + 1
    return _with_figures(
        words,
        replace(row, step=words.say("charts.joint_step") if is_of_all else step.amount),
        claim,
        step.size,
    )


def _input_row(words: Words, result: Result) -> EffectRow:
    claim, held = result.claim, result.must_hold
    inputs = next((words.set_of[name] for name in claim.about if name in words.set_of), None)
    qualifier = words.say("charts.held", len(held), name=words.term(held[0])) if held else ""
    row = EffectRow(words.capital(result.name), result, inputs, qualifier=qualifier)
    if claim.coefficient:
        step = typical_step(words, words.record.coefficients[claim.coefficient])
        return _with_figures(words, replace(row, step=step.amount), claim, step.size)
    profile = profile_of(words, claim) if claim.p_value is not None else None
    if profile is None:
        return row
    change = leading_step(profile)
    row = replace(row, step=profile_step(words, claim.subject, change, is_curved=bool(profile.curve)))
    if result.stands:  # The test was of all its coefficients, and not of the one step that is drawn.
        row = replace(row, qualifier=words.say("charts.as_a_whole"))
    return _with_figures(words, row, change, 1.0)


def _with_figures(words: Words, row: EffectRow, source: Claim | Change, size: float) -> EffectRow:
    if source.estimate is None:
        return row
    estimate, (low, high) = size * source.estimate, (source.ci_low, source.ci_high)
    interval = None if low is None or high is None else (size * low, size * high)
    gauge = Gauge(words)
    ends = " to ".join(map(gauge.text, interval or ()))
    return replace(row, estimate=estimate, interval=interval, value=gauge.text(estimate), ends=ends)


@dataclass(frozen=True)
class Panel:
    """How far one coefficient moves over the refits, for its round step."""

    name: str
    result: Result | None  # Its input's, if that has no other coefficient.
    title: str
    text: str  # Its main figures.
    estimate: float
    # By the catalogue's key, or a specification's number. A single refit has both its ends at one place.
    lines: dict[str, Span]

    @property
    def error(self) -> float:
        """About one standard error."""
        low, high = self.lines["fit"]
        return abs(high - low) / figures.ERRORS_IN_INTERVAL

    def reverses(self, line: str) -> bool:
        """Whether some refit on this line gives the other sign."""
        if line.isdigit():  # An interval, whose middle is the estimate.
            return sum(self.lines.get(line, ())) * self.estimate < 0
        return line != "fit" and any(end * self.estimate < 0 for end in self.lines.get(line, ()))

    @property
    def changes_sign(self) -> bool:
        return any(map(self.reverses, self.lines))


LINES = ("fit", "one_row", "tenth", "partner", "alone")


def range_panels(results: Results) -> list[Panel]:
    """For the inputs that are claimed, overlap or reverse, and then for the clearest."""
    words = results.words
    claimed = {name for each in results.stated for name in each.claim.weights}
    own = {each.claim.coefficient: each for each in results.separate}

    def interest(name: str) -> tuple[bool, bool, bool, bool, float]:
        coefficient, result = words.record.coefficients[name], own.get(name)
        overlaps = result is not None and coefficient.term in words.inflated
        is_telling = overlaps or (result in results.reversed)
        is_leading = bool(results.sets) and coefficient.term in results.sets[0].members
        clearness = abs(coefficient.estimate or 0.0) / (coefficient.se or 1.0)
        return (
            name in claimed,
            is_telling,
            is_telling and is_leading,
            coefficient_change(words, name) is not None,
            clearness,
        )

    estimated = [
        name for name, each in words.record.coefficients.items() if each.term and each.estimate is not None
    ]
    judged = [name for name in estimated if name in claimed or _stands_alone(words, name)]
    interests = {name: interest(name) for name in judged if not words.has_rare_level(name)}
    needed = sum(is_claimed or is_telling for is_claimed, is_telling, *_ in interests.values())
    names = sorted(interests, key=interests.__getitem__, reverse=True)[
        : min(max(needed, FEWEST_PANELS), MOST_PANELS)
    ]
    # The members of a set stand side by side.
    places = {term: k for k, inputs in enumerate(results.sets) for term in inputs.members}
    names.sort(
        key=lambda name: (
            places.get(words.record.coefficients[name].term or "", len(places)),
            judged.index(name),
        )
    )
    return [_panel(words, name, own.get(name)) for name in names]


def _stands_alone(words: Words, name: str) -> bool:
    """It is no control's. Nor is its input in a product, where it is only the effect at the other's zero."""
    terms, term = words.record.terms, words.record.coefficients[name].term or ""
    own = set(terms[term].about)
    return term not in words.record.controls and not any(
        own < set(about) for about in words.terms_of_inputs if len(about) > 1
    )


def _panel(words: Words, name: str, result: Result | None) -> Panel:
    each, gauge = words.record.coefficients[name], Gauge(words)
    change = coefficient_change(words, name) or InputChange(words.coefficient(name))
    fit: Claim | Coefficient = result.claim if result else each  # A claim's interval may have been widened.
    ends = {
        "fit": (fit.ci_low, fit.ci_high) if fit.ci_low is not None else (each.estimate, each.estimate),
        "one_row": (each.loo_min, each.loo_max),
        "tenth": (each.tenth_min, each.tenth_max),
        # Of two terms, the one without its partner is the only one.
        "partner": (each.without_partner, each.without_partner)
        if len(words.record.terms) > 2
        else (None, None),
        "alone": (each.solo, each.solo) if len(words.record.terms) > 1 else (None, None),
    }
    lines = {
        key: (change.size * low, change.size * high)
        for key, (low, high) in ends.items()
        if low is not None and high is not None
    }
    own = (claim for claim in words.record.claims if claim.coefficient == name and claim.specifications)
    for other in next((claim.specifications for claim in own), ()):
        if other.ci_low is not None and other.ci_high is not None:
            lines[str(other.number)] = (change.size * other.ci_low, change.size * other.ci_high)
    estimate = change.size * (each.estimate or 0.0)
    told = [words.say("charts.figures.fit", figure=gauge.text(estimate))]
    for key in ("partner", "alone"):
        if key in lines:
            told.append(
                words.say(
                    f"charts.figures.{key}",
                    figure=gauge.text(lines[key][0]),
                    name=words.term(each.partner or ""),
                )
            )
    stated = (claim for claim in words.record.claims if claim.kind == "stated" and claim.coefficient == name)
    where = next((f"where {at}" for claim in stated if (at := read_at(words, claim))), "")
    return Panel(
        change.name,
        result,
        words.capital(", ".join(filter(None, [change.name, change.per, where]))),
        f"{words.capital(change.name)}: {', '.join(told)}.",
        estimate,
        lines,
    )


def range_title(results: Results, panels: Sequence[Panel]) -> str:
    """What the panels show, in a sentence or two."""
    words = results.words
    if all(len(each.lines) == 1 for each in panels):
        return words.say("charts.range.no_refits")
    overlapping = [each for each in panels if each.result and each.result.claim.about[0] in words.inflated]
    found = {
        "one_row": [each for each in overlapping if each.reverses("one_row")],
        "partner": [
            each
            for each in overlapping
            if any(
                abs(end - each.estimate) > max(LARGE_MOVE * abs(each.estimate), each.error)
                for end in each.lines.get("partner" if "partner" in each.lines else "alone", ())
            )
        ],
        "alone": [each for each in panels if each.result and each.result.stands and each.result.is_reversed],
    }
    if not (found["partner"] or found["one_row"]):
        found["only_alone"] = found.pop("alone")
    told = [
        words.say(
            f"charts.range.{key}", len(some), names=words.terms((each.name for each in some), MOST_PANELS)
        )
        for key, some in found.items()
        if some
    ]
    return sentences(*told[:2]) or words.say("charts.range.plain")


@dataclass(frozen=True)
class Candidate:
    """A whole model that a reader might choose."""

    name: str
    adjusted: float
    drops: frozenset[str] = frozenset()  # Set if it is just the audited model without these terms.
    subject: str = ""  # Its name inside a sentence.
    value: str = ""  # Its adjusted R².
    error: str = ""  # Its typical error, where the model has one.


def candidates(results: Results) -> list[Candidate]:
    """The audited model, and then the others from the best fit down."""
    words = results.words
    check, fit = words.record.check(FitComparison), words.record.fit
    if check is None or check.reason or fit is None or fit.adj_r_squared is None:
        return []
    found: dict[object, Candidate] = {}
    for each in _others(words, check, results.sets[:1]):
        if each:
            found.setdefault(each.drops or each.name, each)
    others = sorted(found.values(), key=lambda each: -round(each.adjusted, TIED_PLACES))
    unexplained = max(1 - fit.adj_r_squared, 0.0)
    places = FEWEST_PLACES if fit.perfect else max(FEWEST_PLACES, figures.places_for(unexplained, 2))
    models: list[Candidate] = []
    for each in (Candidate(words.say("charts.models.audited"), fit.adj_r_squared), *others):
        value, error = figures.fixed(each.adjusted, places), ""
        if fit.residual_sd and words.record.model.scale.quadratic and unexplained and not fit.perfect:
            # Adjusted R² is 1 − s²/var(y), so s is in proportion to √(1 − adjusted R²).
            size = fit.residual_sd * (max(1 - each.adjusted, 0.0) / unexplained) ** 0.5
            error = words.amount(words.record.model.outcome or "", figures.significant(size))
        models.append(replace(each, value=value, error=error))
    return models if others else []


def _others(words: Words, check: FitComparison, sets: Sequence[InputSet]) -> Iterator[Candidate | None]:
    """What could be done with these sets, the smaller formula, and any baselines."""

    def candidate(
        key: str, model: Refit | ComparedModel, drops: Sequence[str] = (), names: str = ""
    ) -> Candidate | None:
        if model.adj_r_squared is None:
            return None
        name, subject = (
            words.say(f"charts.{table}.{key}", names=names or words.set_name(drops))
            for table in ("models", "subjects")
        )
        return Candidate(name, model.adj_r_squared, frozenset(drops), subject)

    for inputs in sets:
        for remedy in inputs.group.remedies:
            if remedy.kind == "combine" and remedy.members == inputs.members:
                yield candidate("average", remedy.refits[0], names=words.set_name(inputs.members))
            if remedy.kind == "keep_one" and remedy.members == inputs.members and len(inputs.members) == 2:
                for refit in remedy.refits:
                    yield candidate(
                        "without", refit, [name for name in inputs.members if name not in refit.keeps]
                    )
        for model in check.without_blocks:
            if set(model.removed) == set(inputs.members):
                yield candidate("without", model, inputs.members)
    if (smaller := smaller_formula(words)) and smaller.refit:
        yield candidate("without" if len(smaller.drops) == 1 else "suggested", smaller.refit, smaller.drops)
    # A reader might also drop one input. A block has its remedies, so there it must be a gain.
    has_block = any(inputs.is_block for inputs in sets)
    droppable = words.set_of or words.record.terms
    without_one = [
        each
        for each in check.models
        if each.kind == "without"
        and each.removed[0] in droppable
        and each.removed[0] not in words.record.controls
        and (each.better or not has_block)
    ]
    without_one.sort(key=lambda each: -round(each.adj_r_squared or 0.0, TIED_PLACES))
    for model in without_one[: 1 if has_block else MOST_WITHOUT_ONE]:
        yield candidate("without", model, model.removed)
    for model in check.models:
        if model.kind == "baseline":
            terms = (model.formula or "").partition("~")[2].strip()
            yield candidate(
                "baseline", model, names=terms[:LONGEST_BASELINE] + "…" * (len(terms) > LONGEST_BASELINE)
            )


def fit_title(results: Results, models: Sequence[Candidate]) -> str:
    """What the comparison shows."""
    words, (audited, best, *_) = results.words, models
    floor = audited.adjusted - TRIFLE * abs(audited.adjusted)
    does_as_well = {each.drops: each.adjusted >= floor for each in models[1:]}
    for inputs in results.sets[:1]:
        names, without_all = words.set_name(inputs.members), does_as_well.get(frozenset(inputs.members))
        if without_all:
            return words.say("charts.fit.needs_none", names=names)
        if without_all is False and all(does_as_well.get(frozenset([name])) for name in inputs.members):
            return words.say("charts.fit.needs_one", names=names)
    if best.adjusted < floor:
        return words.say("charts.fit.worse")
    how = "as_well" if best.adjusted >= audited.adjusted else "almost"
    if best.adjusted - audited.adjusted > audited.adjusted - floor:
        how = "better"
    return words.say(f"charts.fit.{how}", model=best.subject)
