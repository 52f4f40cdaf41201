"""One line for each check: what it found, and which results that bears on."""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import groupby

from reportgen.phrases import in_words, joined, listed
from reportgen.record.base import Check, Status
from reportgen.record.checks import (
    NOT_REFITTED,
    ConditionIndices,
    ExactDependency,
    FitComparison,
    PairCorrelation,
    PopulationShift,
    RefitStability,
    Reproduction,
    SignChange,
    SignFlip,
    VarianceInflation,
)
from reportgen.record.groups import Relation
from reportgen.wording import figures, reproduction
from reportgen.wording.changes import InputChange, coefficient_change
from reportgen.wording.effects import Gauge
from reportgen.wording.results import Results
from reportgen.wording.words import Words, sentences

# The line on reversed signs speaks for "solo_vs_joint" too.
ORDER = (
    "reproduction",
    "population_shift",
    "exact_dependency",
    "pair_correlation",
    "variance_inflation",
    "sign_flip",
    "refit_stability",
    "fit_comparison",
    "condition_indices",
)
MOST_NAMED = 4
MOST_FIGURES = 3  # In one line.
MOST_TERMS = 8  # In an equation.
TIED_PLACES = 6  # VIFs that agree to this many places keep the model's order.

Found = tuple[str, Collection[str]]  # The sentences, and the terms that they bear on.


@dataclass(frozen=True)
class CheckLine:
    id: str
    title: str
    found: str
    bears_on: str  # It is empty if that is nothing.
    terms: Collection[str]


def checklist(results: Results) -> Iterator[CheckLine]:
    """A screen has none for a check that needs an outcome. Exact dependency has one only if it is found."""
    words = results.words
    for check_id in ORDER:
        check = words.record.checks.get(check_id)
        if check is None or check.reason == "no_outcome":
            continue
        if isinstance(check, ExactDependency) and not check.status.severity:
            continue
        if check.reason:
            reason = (
                "no_rows" if check.reason == "unavailable" and words.record.model.no_rows else check.reason
            )
            found, terms = words.say(f"checks.not_assessed.{reason}"), set[str]()
        else:
            found, flagged = _found(results, check)
            terms = set(flagged)
        bears_on = (
            words.say("checks.unknown")
            if check.reason not in (None, "one_term")
            else _bears_on(results, terms)
        )
        if isinstance(check, Reproduction | PopulationShift) and check.status is Status.FAIL:
            bears_on = words.say(f"checks.{check_id}.bears_on")
        yield CheckLine(check_id, words.say(f"checks.{check_id}.title"), found, bears_on, terms)


def _bears_on(results: Results, terms: Collection[str]) -> str:
    words = results.words
    if stated := [each for each in results.stated if not set(terms).isdisjoint(each.claim.about)]:
        return words.capital(results.numbers(stated))
    inputs = [each for each in results.separate if not set(terms).isdisjoint(each.claim.about)]
    if len(inputs or terms) > MOST_NAMED:
        return words.say("checks.many", len(inputs or terms))
    return words.capital(
        results.names(inputs) or words.terms(name for name in words.record.terms if name in terms)
    )


def _found(results: Results, check: Check) -> Found:
    words = results.words
    match check:
        case Reproduction():
            return reproduction.summary(words, check), ()
        case PopulationShift():
            return _population_shift(results, check)
        case PairCorrelation():
            return _pair_correlation(words, check)
        case VarianceInflation():
            return _variance_inflation(words)
        case SignFlip():
            return _reversed_signs(results)
        case RefitStability():
            return _rows_left_out(results, check)
        case FitComparison():
            return _fit_comparison(words, check), ()
        case ConditionIndices():
            return _condition_number(words, check)
    assert isinstance(check, ExactDependency)
    return _exact_dependency(words, check)


def _population_shift(results: Results, check: PopulationShift) -> Found:
    words, say = results.words, results.words.say
    shifted = [each for each in check.columns if each.status.severity]
    found = [say("checks.population_shift.steady", check.rows)]
    if shifted:
        index = figures.significant(shifted[0].index, 2)
        found = [
            say(
                "checks.population_shift.shifted", check.rows, name=words.name(shifted[0].column), index=index
            )
        ]
    differing = [
        each
        for each in (*results.stated, *results.automatic)
        if each.claim.new_sample and each.claim.new_sample.differs
    ]
    if check.not_refitted:  # Release 0.2.0 stored an error's message there, which may quote a cell.
        found.append(NOT_REFITTED)
    elif differing:
        found.append(say("checks.population_shift.differs", subjects=results.subjects(differing)))
    elif words.record.fit:
        found.append(say(f"checks.population_shift.{'agrees' if check.refitted_rows else 'no_outcome'}"))
    return sentences(*found), [name for each in differing for name in each.claim.about]


def _pair_correlation(words: Words, check: PairCorrelation) -> Found:
    limit = figures.plain(words.record.options.thresholds.pair_correlation.review)
    top = check.pairs[0]
    if round(top.correlation or 0.0, 2) == 0:
        return words.say("checks.pair_correlation.none"), ()
    found = words.say(
        "checks.pair_correlation.highest",
        names=words.terms(top.terms),
        correlation=words.correlation_text(top.correlation),
    )
    if check.flagged_count > 1:
        found = sentences(
            found, words.say("checks.pair_correlation.more", check.flagged_count - 1, limit=limit)
        )
    elif check.flagged_count and check.pair_count > 1:
        found = sentences(found, words.say("checks.pair_correlation.no_more", limit=limit))
    return found, {
        name for pair in check.pairs if pair.status.severity for name in pair.terms
    } & words.inflated


def _variance_inflation(words: Words) -> Found:
    say, limit = words.say, figures.plain(words.record.options.thresholds.variance_inflation.review)
    terms = sorted(words.inflations.values(), key=lambda each: -round(each.graded or math.inf, TIED_PLACES))
    high = [each for each in terms if each.status.severity]
    if not terms:
        return say("checks.not_assessed.one_term"), ()
    if not high:
        found = [
            say(
                "checks.variance_inflation.low",
                name=words.term(terms[0].term),
                vif=words.vif_text(terms[0].graded),
                limit=limit,
            )
        ]
    else:
        named = high if len(high) <= MOST_FIGURES else high[: MOST_FIGURES - 1]
        alike = groupby(named, lambda each: words.vif_text(each.graded))
        vifs = joined([f"{vif} for {words.terms(each.term for each in some)}" for vif, some in alike])
        found = [say("checks.variance_inflation.high", vifs=vifs)]
        if len(high) > len(named):
            found.append(
                say("checks.variance_inflation.more", number=in_words(len(high) - len(named)), limit=limit)
            )
        if widening := high[0].widening:
            found.append(
                say("checks.variance_inflation.widens", len(high), times=figures.significant(widening, 2))
            )
    if centring := words.record.centring:
        worst = max(centring, key=lambda each: each.raw)
        found.append(
            say(
                "checks.variance_inflation.coding", name=words.term(worst.term), vif=words.vif_text(worst.raw)
            )
        )
    return sentences(*found), words.inflated


def _reversed_signs(results: Results) -> Found:
    words, gauge = results.words, Gauge(results.words)
    turned = results.reversed
    if not turned:
        return words.say("checks.sign_flip.none"), ()
    first, *rest = turned
    name = first.claim.coefficient or ""
    coefficient, change = (
        words.record.coefficients[name],
        coefficient_change(words, name) or InputChange(first.name),
    )
    alone, together = (
        gauge.text(change.size * (each or 0.0)) for each in (coefficient.solo, coefficient.estimate)
    )
    found = words.say(
        "checks.sign_flip.first", name=first.name, alone=f"{alone} {change.per}".strip(), together=together
    )
    more = words.say("checks.sign_flip.more", len(rest), names=results.names(rest)) if rest else ""
    return sentences(found, more), [term for each in turned for term in each.claim.about]


def _rows_left_out(results: Results, check: RefitStability) -> Found:
    words, say = results.words, results.words.say
    terms = dict.fromkeys(words.record.coefficients[each.coefficient].term or "" for each in check.changes)
    if check.changes:
        first, (_, *others) = check.changes[0], terms
        way = "lost" if first.estimate is None else "positive" if first.estimate > 0 else "negative"
        found = [
            say(
                f"checks.refit_stability.{way}",
                when=_when(words, first),
                name=words.coefficient(first.coefficient),
            )
        ]
        if others:
            found.append(say("checks.refit_stability.more", len(others), names=words.terms(others)))
    else:
        by = words.name(words.record.options.by or "")
        found = [say(f"checks.refit_stability.{'steady_by' if check.by_fits else 'steady'}", by=by)]
    # A result can rest on a few rows, and still keep its sign without them.
    weakened = [
        each
        for each in (*results.stated, *results.automatic)
        if each.is_fragile
        and each.claim.cause in ("one_row", "far_rows")
        and terms.keys().isdisjoint(each.claim.about)
    ]
    if weakened:
        found.append(say("checks.refit_stability.weakened", subjects=results.subjects(weakened)))
    return sentences(*found), [*terms, *(term for each in weakened for term in each.claim.about)]


def _when(words: Words, change: SignChange) -> str:
    record = words.record
    if change.refit == "by":
        return words.say(
            "checks.refit_stability.by", cell=words.cell({record.options.by or "": change.where})
        )
    if change.refit == "row":
        return words.say("checks.refit_stability.row", row=f"{int(change.where):,}")
    first, last = (
        math.ceil(tenth * record.rows.used / 10) for tenth in (int(change.where) - 1, int(change.where))
    )
    # A tenth is counted among the rows that were used, in the order in which the audit took them.
    key = "tenth_in_time" if record.options.time else "tenth_of_used" if record.rows.dropped else "tenth"
    time = words.name(record.options.time or "")
    return words.say(f"checks.refit_stability.{key}", first=f"{first + 1:,}", last=f"{last:,}", time=time)


def _fit_comparison(words: Words, check: FitComparison) -> str:
    idle = [each.removed[0] for each in check.models if each.kind == "without" and each.better]
    idle = [
        name
        for name in idle
        if name not in words.record.controls and (name in words.set_of or not words.sets)
    ]
    key = "idle" if idle else "needed_overlap" if words.sets else "needed"
    found = [
        words.say(f"checks.fit_comparison.{key}", names=words.terms(idle, word="or"), measure=words.r_squared)
    ]
    if words.record.model.instrumented:
        found.append(words.say("checks.fit_comparison.instrumented"))
    found += [
        words.say("checks.fit_comparison.gaps", formula=each.formula) for each in check.models if each.gaps
    ]
    return sentences(*found)


def _condition_number(words: Words, check: ConditionIndices) -> Found:
    limits = words.record.options.thresholds.condition_indices
    key = "high" if check.status.severity else "low"
    number = figures.graded(check.centred, limits)
    found = words.say(
        f"checks.condition_indices.{key}",
        number=number,
        names=words.terms(check.terms, 4),
        limit=figures.plain(limits.review),
    )
    return found, words.inflated.intersection(check.terms) if check.status.severity else ()


def _exact_dependency(words: Words, check: ExactDependency) -> Found:
    found = [f"{equation(words, each, is_exact=True)}." for each in check.relations[:MOST_FIGURES]]
    if len(check.relations) > MOST_FIGURES:
        found.append(words.say("checks.exact_dependency.more", len(check.relations) - MOST_FIGURES))
    if check.constants:
        found.append(
            words.say(
                "checks.exact_dependency.constant",
                len(check.constants),
                names=listed(map(words.name, check.constants)),
            )
        )
    if check.more_columns_than_rows:
        found = [words.say("checks.exact_dependency.too_few_rows", size=words.size())]
    tied = [name for group in words.record.groups for members in group.exact_relations for name in members]
    return sentences(*found), [*tied, *(name for name in check.constants if name in words.record.terms)]


def equation(words: Words, relation: Relation, is_exact: bool) -> str:
    """Such as "total = a + b", or "b ≈ 2 + 0.5 × a"."""
    digits, pieces = 7 if is_exact else 4, []
    if abs(relation.constant) > relation.residual_sd / 10:  # A smaller one is lost in the relation's error.
        pieces.append(figures.plain(relation.constant, digits))
    for label, weight in list(relation.weights.items())[:MOST_TERMS]:
        size = figures.plain(abs(weight), digits)
        pieces.append(
            f"{'−' if weight < 0 else '+'} {'' if size == '1' else f'{size} × '}{words.name(label)}"
        )
    if len(relation.weights) > MOST_TERMS:
        pieces.append("+ …")
    right = " ".join(pieces).removeprefix("+ ") or "0"
    return f"{words.name(relation.subject)} {'=' if is_exact else '≈'} {right}"
