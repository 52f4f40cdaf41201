"""The things to look up: each input's entry, and the rows of the tables behind the checklist.

A browser folds them beneath the report, and only a full report prints them. Templates have the headings.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from reportgen.record.base import Estimate
from reportgen.record.checks import (
    FAIL_INDEX,
    REVIEW_INDEX,
    ConditionIndices,
    Density,
    PairCorrelation,
    PopulationShift,
    RefitStability,
    Reproduction,
)
from reportgen.record.groups import Group, PairRegion, Refit, Remedy
from reportgen.record.model import Profile
from reportgen.wording import figures, reproduction
from reportgen.wording.appendix import Rows, estimate_text, interval_text
from reportgen.wording.checklist import equation
from reportgen.wording.findings import Finding
from reportgen.wording.results import Result, Results

MOST_PAIRS = 40
MOST_CURVES = 6
STAYS_PUT = 0.05  # A slider shows a plain sum if that drifts by less than this share of itself.
MOST_BY_ROWS = 400
LARGEST_SHARE_SHOWN = 0.99  # A larger share of a variance is written "0.99+".


@dataclass(frozen=True)
class Entry:
    """All that is said of one input, or of one product of inputs."""

    name: str
    anchor: str
    terms: Sequence[str]
    results: Sequence[Result]  # Those that are given here in full. Each is in one entry.
    elsewhere: Sequence[Result]  # Those about it that another entry gives.
    findings: Sequence[Finding]


@dataclass(frozen=True)
class Slider:
    """What the page's script needs to move a pair's coefficients along their joint region."""

    reach: float  # The first's change at either end: the half-width of its interval.
    ends: Sequence[str]  # Of that interval.
    weight: float  # What stays put is the first plus this times the second.
    combination: str  # The name of that.


class Lookups:
    def __init__(self, results: Results, findings: Sequence[Finding]) -> None:
        self._results, self._findings = results, findings
        self._words, self._record = results.words, results.words.record

    @cached_property
    def entries(self) -> list[Entry]:
        """In the model's order. A claim about no input, such as one about new rows, is in `other_results`."""
        words, terms_of, results_of = self._words, defaultdict(list), defaultdict(list)
        for name, term in self._record.terms.items():
            terms_of[term.about].append(name)
        for result in self._results.all:
            for name in result.claim.about:
                results_of[name].append(result)
        entries = []
        for k, (about, terms) in enumerate(terms_of.items(), start=1):
            name = words.term(terms[0]) if len(terms) == 1 else " × ".join(map(words.name, about))
            results = list(dict.fromkeys(each for term in terms for each in results_of[term]))
            own = [each for each in results if each.claim.about[0] in terms]
            findings = [each for each in self._findings if not set(terms).isdisjoint(each.terms)]
            entries.append(
                Entry(name, f"input-{k}", terms, own, [each for each in results if each not in own], findings)
            )
        return entries

    @cached_property
    def anchors(self) -> dict[str, str]:
        """The place of each term's entry. A screen has no claims, and so no entries."""
        if not self._record.claims:
            return {}
        return {term: entry.anchor for entry in self.entries for term in entry.terms}

    @property
    def other_results(self) -> list[Result]:
        return [
            each
            for each in self._results.all
            if not each.claim.about or each.claim.about[0] not in self.anchors
        ]

    @property
    def grades(self) -> Rows:
        """Each check's status against its limits."""
        checks = self._record.checks
        return [
            [self._words.say(f"checks.{name}.title"), self._words.mark(checks[name].status)]
            for name in checks
        ]

    @property
    def terms(self) -> Rows:
        """Name, columns, VIF as coded, VIF as graded, R² on the others, and the share that controls take."""
        words, rows = self._words, Rows()
        has_wide_terms = any(self._record.terms[name].df > 1 for name in words.inflations)
        for name, each in words.inflations.items():
            term, share = self._record.terms[name], self._record.controls.shares.get(name)
            graded = words.vif_text(each.graded)
            coded = "" if term.vif is None or words.vif_text(term.vif) == graded else words.vif_text(term.vif)
            columns, taken = str(term.df) * has_wide_terms, "" if share is None else figures.percent(share)
            rows.append([words.term(name), columns, coded, graded, figures.near_one(each.r_squared), taken])
        return rows

    @property
    def correlations(self) -> PairCorrelation | None:
        """The check, if it has terms enough to draw."""
        check = self._record.check(PairCorrelation)
        return check if check and len(check.order) > 1 else None

    @cached_property
    def curves(self) -> dict[str, Profile]:
        """The first inputs that enter as a curve, those whose claims stand first."""
        claims = sorted(self._words.separate, key=lambda claim: -claim.verdict.rank)
        profiles = [(claim.subject, self._record.profiles.get(claim.subject)) for claim in claims]
        return dict([(name, each) for name, each in profiles if each and each.curve][:MOST_CURVES])

    def densities(self, group: Group) -> list[Density]:
        """The pictures of the rows of the group's closest pairs."""
        check = self._record.check(PairCorrelation)
        return [each for each in (check.densities if check else ()) if each.terms[0] in group.members]

    def axis_title(self, term: str) -> str:
        """For such a picture."""
        name = self._words.with_unit(self._record.terms[term].label)
        return self._words.say("charts.beyond_controls", name=name) if self._record.controls.terms else name

    def slider(self, region: PairRegion) -> Slider:
        """When the first rises by 1 the second changes by `trade`, so first − second / trade stays put."""
        first, second = map(self._words.coefficient, region.coefficients)
        coefficient, estimate = self._record.coefficients[region.coefficients[0]], region.estimates[0]
        reach, weight = (coefficient.ci_high or 0.0) - estimate, -1 / region.trade
        ends = figures.span(estimate - reach, estimate + reach, coefficient.se).split(" to ")
        sign, operator = (1.0, "+") if weight > 0 else (-1.0, "−")
        if abs(1 + sign * region.trade) * reach < STAYS_PUT * abs(estimate + sign * region.estimates[1]):
            return Slider(reach, ends, sign, f"{first} {operator} {second}")
        return Slider(
            reach,
            ends,
            weight,
            f"{first} {operator} {figures.significant(abs(weight), 3, limits=[1.0])} × {second}",
        )

    @property
    def pairs(self) -> Rows:
        words, check = self._words, self._record.check(PairCorrelation)
        pairs = check.pairs[:MOST_PAIRS] if check else ()
        return [[*map(words.term, each.terms), words.correlation_text(each.correlation)] for each in pairs]

    @property
    def ranges(self) -> Rows:
        """Name, estimate, and its ranges with one row and with a tenth left out."""
        words, rows = self._words, Rows()
        for name, each in self._record.coefficients.items():
            if (
                each.loo_min is not None
                and each.term
                and each.term not in self._record.controls
                and not words.has_rare_level(name)
            ):
                ranges = (
                    interval_text(words, each.loo_min, each.loo_max),
                    interval_text(words, each.tenth_min, each.tenth_max),
                )
                rows.append([words.coefficient(name), estimate_text(words, each.estimate), *ranges])
        return rows

    @property
    def by_fits(self) -> Rows:
        """Coefficient, level, rows, estimate and interval, with each level of `by` fitted alone."""
        check, words = self._record.check(RefitStability), self._words
        fits = check.by_fits if check else ()
        names = dict.fromkeys(name for fit in fits for name in fit.estimates)
        pairs = [(name, fit) for name in names for fit in fits if name in fit.estimates][:MOST_BY_ROWS]
        return [
            [words.coefficient(name), fit.level, f"{fit.rows:,}", *self._cells(fit.estimates[name])]
            for name, fit in pairs
        ]

    def _cells(self, each: Estimate) -> list[str]:
        return [
            estimate_text(self._words, each.estimate),
            interval_text(self._words, each.ci_low, each.ci_high),
        ]

    @property
    def belsley(self) -> Rows:
        """The weakest dimensions, with the coefficients that have much of their variance there."""
        check, rows = self._record.check(ConditionIndices), Rows()
        for each in check.dimensions if check else ():
            shares = [
                f"{self._words.coefficient(name)} {_share(share)}" for name, share in each.shares.items()
            ]
            if shares:
                rows.append(
                    [
                        figures.graded(each.index, self._record.options.thresholds.condition_indices),
                        "; ".join(shares),
                    ]
                )
        return rows

    @property
    def shrinkage(self) -> Rows:
        """Name, and the estimate as audited, by ridge and by principal components."""
        words, found, rows = self._words, self._record.shrinkage, Rows()
        for name in found.ridge if found else ():
            assert found
            values = self._record.coefficients[name].estimate, found.ridge[name], found.principal[name]
            rows.append([words.coefficient(name), *(estimate_text(words, each) for each in values)])
        return rows

    def equations(self, group: Group) -> list[tuple[str, str]]:
        """Each relation among the members, and its R² unless it is exact."""
        found = []
        for each in group.relations:
            is_exact = group.exact and each.r_squared > 1 - figures.ROUNDING_NEAR_ONE
            found.append(
                (
                    equation(self._words, each, is_exact),
                    "" if is_exact else figures.near_one(each.r_squared, 3),
                )
            )
        return found

    def refits(self, group: Group) -> Rows:
        """Name, estimate, interval and adjusted R² of each remedy's refit."""
        rows = Rows()
        for remedy in group.remedies:
            for refit in remedy.refits:
                fit = "" if refit.adj_r_squared is None else figures.near_one(refit.adj_r_squared, 4)
                estimates = refit.estimates or [Estimate("", None)]
                rows += [
                    [self._refit_name(remedy, refit, each), *self._cells(each), fit] for each in estimates
                ]
        return rows

    def _refit_name(self, remedy: Remedy, refit: Refit, estimate: Estimate) -> str:
        words = self._words
        if remedy.kind == "level_and_difference":
            (other, _), (level, weight) = remedy.weights.items()
            multiple = f"{'−' if weight < 0 else '+'} {figures.plain(abs(weight))} ×"
            difference = f"{words.coefficient(other)} {multiple} {words.coefficient(level)}"
            return words.say(
                f"refits.{estimate.label}", level=words.coefficient(level), difference=difference
            )
        kind = "standardised" if remedy.standardised else remedy.kind
        return words.say(
            f"refits.{kind}",
            kept=words.terms(refit.keeps),
            names=words.terms(remedy.members or refit.keeps, 4),
        )

    @property
    def reproduction(self) -> Rows:
        check = self._record.check(Reproduction)
        return [[*row] for row in reproduction.rows(self._words, check)] if check else []

    @property
    def shifts(self) -> Rows:
        """Name, both means, stability index and status of each input in the new rows."""
        check, rows = self._record.check(PopulationShift), Rows()
        for each in check.columns if check else ():
            means = figures.significant(each.mean_then), figures.significant(each.mean_now)
            index = figures.significant(each.index, 2, limits=[REVIEW_INDEX, FAIL_INDEX])
            rows.append([self._words.name(each.column), *means, index, self._words.mark(each.status)])
        return rows

    @property
    def new_overlap(self) -> Rows:
        check, words = self._record.check(PopulationShift), self._words
        return [
            [words.term(each.term), words.vif_text(each.then), words.vif_text(each.now)]
            for each in (check.overlap if check else ())
        ]

    @property
    def new_estimates(self) -> Rows:
        """Each claim's number, and its interval or test in both samples."""
        rows = Rows()
        for each in self._results.all:
            if new := each.claim.new_sample:
                both = [
                    figures.p_value(one.p_value, self._words.alpha)
                    if new.estimate is None
                    else each.effect.interval(one.ci_low, one.ci_high)
                    for one in (each.claim, new)
                ]
                rows.append(
                    [
                        f"{each.number}. {each.name}",
                        *both,
                        self._words.mark("differs" if new.differs else "agrees").word,
                    ]
                )
        return rows


def _share(share: float) -> str:
    return f"{min(share, LARGEST_SHARE_SHOWN):.2f}" + "+" * (share > LARGEST_SHARE_SHOWN)
