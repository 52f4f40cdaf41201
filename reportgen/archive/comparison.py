"""Compares two records: their figures, their claims and their data."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec

from reportgen.archive.result import Verification
from reportgen.phrases import counted, listed
from reportgen.record import Record
from reportgen.record.checks import VarianceInflation
from reportgen.record.claims import Claim

# Compares parts of two records, allowing for the rounding that differs between machines.

# Shares of a figure, or of its standard error. An iterative fit stops short of the exact answer.
LEAST_SQUARES_TOLERANCE, ITERATIVE_TOLERANCE = 1e-6, 1e-5
ROUNDING_ERROR = 1e-13  # Of a well-conditioned fit. It grows with the root of the highest VIF.
LOOSEST_TOLERANCE = 1e-2
LEAST_DIFFERENCE = 1e-9  # A smaller one is none, in a figure that has no standard error.
ROW_NUMBER_FIELDS = ("loo_min_row", "loo_max_row")
_LONGEST_SHOWN = 200


@dataclass(frozen=True)
class Mismatch:
    """One value that differs. `where` is its path in the record, such as coefficients.age.se."""

    where: str
    stored: object
    fresh: object

    def __str__(self) -> str:
        return f"{self.where} is {_shown(self.stored)} in the report, and {_shown(self.fresh)} from the data."


class FigureComparer:
    """Finds mismatches, to the precision that the model of the `fresh` record allows."""

    def __init__(self, fresh: Record) -> None:
        iterative = fresh.fit is not None and fresh.fit.sse is None
        usual = ITERATIVE_TOLERANCE if iterative else LEAST_SQUARES_TOLERANCE
        vifs = [term.vif ** (1 / term.df) for term in fresh.terms.values() if term.vif]
        ill_conditioned = ROUNDING_ERROR * math.sqrt(max(vifs, default=1.0))
        self._tolerance = min(max(usual, ill_conditioned), LOOSEST_TOLERANCE)

        # The residuals of a perfect fit are rounding error, in proportion to its largest term.
        self._perfect = fresh.fit is not None and fresh.fit.perfect
        self._negligible = LEAST_DIFFERENCE
        if self._perfect:
            for coefficient in fresh.coefficients.values():
                size = abs(coefficient.estimate or 0.0) * max(coefficient.spread or 1.0, 1.0)
                self._negligible = max(self._negligible, LEAST_DIFFERENCE * size)

    def mismatches(self, where: str, stored: object, fresh: object) -> list[Mismatch]:
        """The values that differ anywhere within one part of the record."""
        return list(self._walk(where, msgspec.to_builtins(stored), msgspec.to_builtins(fresh), None))

    def field_mismatches(
        self, where: str, stored: object, fresh: object, fields: Iterable[str]
    ) -> list[Mismatch]:
        """The values that differ within these fields of one part, such as a coefficient or a claim."""
        was = {field: msgspec.to_builtins(getattr(stored, field, None)) for field in fields}
        now = {field: msgspec.to_builtins(getattr(fresh, field, None)) for field in was}
        return list(self._walk(where, was, now, getattr(fresh, "se", None)))

    def _walk(self, where: str, was: Any, now: Any, standard_error: float | None) -> Iterator[Mismatch]:
        """`standard_error` is that of the nearest enclosing part that has one."""
        if isinstance(was, dict) and isinstance(now, dict):
            standard_error = now.get("se") or standard_error
            for key in was | now:
                if self._perfect and key in ROW_NUMBER_FIELDS:
                    continue  # Rounding error alone picks the row.
                scale = None if key == "p_value" else standard_error
                yield from self._walk(f"{where}.{key}", was.get(key), now.get(key), scale)
        elif isinstance(was, list | tuple) and isinstance(now, list | tuple) and len(was) == len(now):
            for index in range(len(was)):
                yield from self._walk(f"{where}[{index}]", was[index], now[index], standard_error)
        elif was != now and not self._close(was, now, standard_error):
            yield Mismatch(where, was, now)

    def _close(self, was: object, now: object, standard_error: float | None) -> bool:
        if not (isinstance(was, float) and isinstance(now, float)):
            return False
        floor = self._negligible if standard_error is None else self._tolerance * standard_error
        return math.isclose(was, now, rel_tol=self._tolerance, abs_tol=floor)


def figure_lines(mismatches: Iterable[Mismatch]) -> tuple[str, ...]:
    """Each mismatch as a difference that `verify` lists."""
    return tuple(f"Figure: {mismatch}" for mismatch in mismatches)


def _shown(value: object) -> str:
    if value is None:
        return "absent"
    if isinstance(value, list | tuple | dict):
        return f"a list of {len(value):,}"
    if isinstance(value, float):
        return f"{value:.9g}"
    return str(value)[:_LONGEST_SHOWN]


# Pairs the claims of two records by what they ask, since their places and sentences can change.


class Topic(NamedTuple):
    """What a claim asks. The author's claims go by their text, and the automatic ones by their terms."""

    kind: str
    text: str = ""
    terms: frozenset[str] = frozenset()
    coefficient: str | None = None


@dataclass(frozen=True)
class ClaimPair:
    """A stored claim, its number on the pages, and the fresh claim that asks the same, if there is one."""

    number: str
    stored: Claim
    fresh: Claim | None


def topic_of(claim: Claim) -> Topic:
    """The key that is equal for claims which ask the same."""
    if claim.kind == "stated":
        return Topic(claim.kind, text=claim.as_typed)
    if claim.kind == "prediction":
        return Topic(claim.kind)
    # A claim about one coefficient has that term first. A combined one may go on to list its group.
    terms = claim.about[:1] if claim.coefficient else claim.about
    return Topic(claim.kind, terms=frozenset(terms), coefficient=claim.coefficient)


def pair_claims(stored: Record, fresh: Record) -> tuple[list[ClaimPair], list[Claim]]:
    """Each stored claim with its fresh equal, and the fresh claims that are left over.

    The claim about new rows is left out when those rows were not given again.
    """
    lacks_new_rows = stored.provenance.new_data_hash and not fresh.provenance.new_data_hash
    waiting: dict[Topic, list[Claim]] = defaultdict(list)
    for claim in fresh.claims:
        waiting[topic_of(claim)].append(claim)
    pairs = []
    for number, claim in enumerate(stored.claims, start=1):
        if claim.kind == "prediction" and lacks_new_rows:
            continue
        equals = waiting[topic_of(claim)]
        pairs.append(ClaimPair(f"C{number}", claim, equals.pop(0) if equals else None))
    return pairs, [claim for claims in waiting.values() for claim in claims]


# The figures that follow from the data and the model alone, whatever the method and the rows' order.
#
# They are compared in a report of any age, and a mismatch is an edit. A field that is not named here is
# taken to be one that a method decides.

MODEL = ("outcome", "family", "link", "event", "offset", "covariance", "clusters")
DESIGN = ("columns", "rank", "centred")
ROWS = ("used", "dropped", "observations", "missing", "zero_weight")
FIT = ("r_squared", "adj_r_squared", "sse", "deviance", "null_deviance", "aic", "residual_df", "residual_sd")
COEFFICIENT = ("estimate", "se", "ci_low", "ci_high", "loo_min", "loo_max", "spread")
# These are exact only for least squares. For other models, a method decides which rows to refit.
ROW_LEFT_OUT = ("loo_min", "loo_max", "solo_loo_min", "solo_loo_max")
# These depend on which columns count as one term, so they are fixed only while the term is the same.
COEFFICIENT_OF_SAME_TERM = ("solo", "solo_loo_min", "solo_loo_max")
CLAIM = ("estimate", "coefficient", "above", "below", "sentence")


def fixed_mismatches(stored: Record, fresh: Record) -> list[Mismatch]:
    """The fixed figures in which two records differ. Those of claims are compared with the claims."""
    comparer = FigureComparer(fresh)
    found = comparer.field_mismatches("model", stored.model, fresh.model, MODEL + DESIGN)
    if _formula_parts(stored) != _formula_parts(fresh):
        found.append(Mismatch("model.formula", stored.model.formula, fresh.model.formula))
    found += comparer.field_mismatches("rows", stored.rows, fresh.rows, ROWS)
    found += comparer.field_mismatches("fit", stored.fit, fresh.fit, FIT)
    found += comparer.mismatches("condition_indices", stored.condition_indices, fresh.condition_indices)
    terms = same_terms(stored, fresh)
    for name in stored.coefficients | fresh.coefficients:
        was, now = stored.coefficients.get(name), fresh.coefficients.get(name)
        if was is None or now is None:
            presence = ("absent", "present") if was is None else ("present", "absent")
            found.append(Mismatch(f"coefficients.{name}", *presence))
            continue
        fields = [*COEFFICIENT, *(COEFFICIENT_OF_SAME_TERM if now.term in terms else ())]
        if stored.method_version != fresh.method_version and fresh.fit and fresh.fit.sse is None:
            fields = [each for each in fields if each not in ROW_LEFT_OUT]
        found += comparer.field_mismatches(f"coefficients.{name}", was, now, fields)
    stored_vifs, fresh_vifs = _raw_vifs(stored), _raw_vifs(fresh)
    for name in terms:
        found += comparer.mismatches(f"terms.{name}.vif", stored.terms[name].vif, fresh.terms[name].vif)
        if name in stored_vifs and name in fresh_vifs:
            found += comparer.mismatches(f"the raw VIF of {name}", stored_vifs[name], fresh_vifs[name])
    return found


def same_terms(stored: Record, fresh: Record) -> list[str]:
    """The terms that both records make of the same inputs, with as many columns."""
    names = []
    for name, now in fresh.terms.items():
        was = stored.terms.get(name)
        if was is not None and (was.kind, was.inputs, was.df) == (now.kind, now.inputs, now.df):
            names.append(name)
    return names


def _formula_parts(record: Record) -> tuple[str, list[str]]:
    """The outcome and the terms, whose order is a release's choice when it takes a fitted object apart."""
    outcome, _, terms = record.model.formula.partition("~ ")
    return outcome, sorted(terms.split(" + "))


def _raw_vifs(record: Record) -> dict[str, float | None]:
    check = record.check(VarianceInflation)
    return {each.term: each.raw for each in check.terms} if check else {}


# Says how data differ from those of a report, which keeps only their hash and figures made from them.

_ORIGINAL = "those that the report was made from"


def same_named_columns(stored: Record, fresh: Record) -> bool:
    """Whether the columns that the options name hold the same values. Every method hashes those alike."""
    return stored.provenance.hash_of_named_columns == fresh.provenance.hash_of_named_columns


def data_changes(stored: Record, fresh: Record) -> tuple[str, ...]:
    """A difference for the audited rows and one for the new rows, if they have changed."""
    changes = []
    if not same_named_columns(stored, fresh):
        changes.append(f"Data: {_audited_rows_change(stored, fresh)}")
    elif (
        stored.method_version == fresh.method_version
        and stored.provenance.data_hash != fresh.provenance.data_hash
    ):
        changes.append(f"Data: {_found_columns_change(stored, fresh)}")
    if fresh.provenance.new_data_hash not in (None, stored.provenance.new_data_hash):
        changes.append(f"Data: the new rows differ from {_ORIGINAL}.")
    return tuple(changes)


def is_resorted(stored: Record, fresh: Record) -> bool:
    """Whether the figures that ignore the rows' order agree, while the rows that stand out have moved."""
    comparer = FigureComparer(fresh)
    moved = any(
        comparer.field_mismatches(name, stored.coefficients.get(name), coefficient, ROW_NUMBER_FIELDS)
        for name, coefficient in fresh.coefficients.items()
    )
    if stored.method_version == fresh.method_version:  # Methods may put the rows in different orders.
        moved |= bool(comparer.field_mismatches("fit", stored.fit, fresh.fit, ["residual_autocorrelation"]))
    return moved and not fixed_mismatches(stored, fresh)


def _found_columns_change(stored: Record, fresh: Record) -> str:
    """The model's own columns agree, but not those in which the audit found units, a clock or a map."""
    was, now = stored.structure.found, fresh.structure.found
    if lacking := [name for name in was if name not in now]:
        return (
            f"the report found units, a clock or a map in {listed(lacking)}, and these data do not show them."
        )
    if added := [name for name in now if name not in was]:
        return f"these data have units, a clock or a map in {listed(added)}, which {_ORIGINAL} did not show."
    return f"the units, the clock or the map in {listed(was)} differ from {_ORIGINAL}."


def _audited_rows_change(stored: Record, fresh: Record) -> str:
    was, now = stored.rows, fresh.rows
    rows_then, rows_now = was.used + was.dropped, now.used + now.dropped
    if rows_now != rows_then:
        change = "rows are missing" if rows_now < rows_then else "rows have been added"
        return f"{change}. The report was made from {counted(rows_then, 'row')}, and these are {rows_now:,}."
    if now.used != was.used:
        change = "values are missing" if now.used < was.used else "gaps have been filled"
        return f"{change}. The report could use {counted(was.used, 'row')}, and these give {now.used:,}."
    if fixed_mismatches(stored, fresh):
        return f"the values differ from {_ORIGINAL}."
    if is_resorted(stored, fresh):
        return (
            "the rows are in another order. Every figure that does not depend on their order agrees. Sort"
            " them as they were, and verify again."
        )
    if fresh.fit is None:  # A screen has no figure that depends on the order.
        return "the figures agree, so the rows are in another order, or values differ in their last digits."
    return f"the values differ from {_ORIGINAL}, but only in their last digits or where the fit ignores them."


# Compares a report of today's method with the same audit computed again. All of it must agree.

# How the data were read and the report dressed. A copy saved another way may differ in these.
_NOT_FINDINGS = ("method_version", "options", "presentation", "provenance", "reported", "data", "review")
# The parts of a record, and of a claim, that are compared value by value.
FINDINGS = tuple(field for field in Record.__struct_fields__ if field not in (*_NOT_FINDINGS, "claims"))
CLAIM_FINDINGS = tuple(field for field in Claim.__struct_fields__ if field not in ("verdict", "text"))


def compare_same_method(stored: Record, fresh: Record) -> Verification:
    """The differences in the data, then in the verdicts, then in the figures."""
    changes = data_changes(stored, fresh)
    mismatches = finding_mismatches(stored, fresh)
    differences = [*changes, *_verdict_differences(stored, fresh)]
    if not is_resorted(stored, fresh):
        differences += figure_lines(mismatches)
    elif same_named_columns(stored, fresh):  # Under --time the hash is of the sorted rows.
        differences.append(
            "Data: the row numbers differ, as they do when a file's rows are in another order."
        )
        differences += figure_lines(mismatches)
    return Verification(tuple(differences), compared=("the data's hash, the verdicts and the figures",))


def finding_mismatches(stored: Record, fresh: Record) -> list[Mismatch]:
    """Every value that differs, but for the claims' verdicts and text."""
    comparer = FigureComparer(fresh)
    found = []
    for part in FINDINGS:
        found += comparer.mismatches(part, getattr(stored, part), getattr(fresh, part))
    pairs, _ = pair_claims(stored, fresh)
    for pair in pairs:
        if pair.fresh is not None:
            found += comparer.field_mismatches(pair.number, pair.stored, pair.fresh, CLAIM_FINDINGS)
    return found


def _verdict_differences(stored: Record, fresh: Record) -> list[str]:
    pairs, left_over = pair_claims(stored, fresh)
    lines = []
    for pair in pairs:
        if pair.fresh is None:
            lines.append(f"Verdict: {pair.number} ({pair.stored.text}) is not a claim that the data give.")
        elif pair.stored.verdict != pair.fresh.verdict:
            lines.append(
                f"Verdict: {pair.number} ({pair.fresh.text}) is {pair.stored.verdict} in the report, and"
                f" {pair.fresh.verdict} from the data."
            )
    for claim in left_over:
        lines.append(
            f"Verdict: the report lacks a claim ({claim.text}) that is {claim.verdict} from the data."
        )
    order = [topic_of(pair.stored) for pair in pairs]
    if not lines and order != [topic_of(claim) for claim in fresh.claims]:
        lines.append("Verdict: the report has its claims in another order than the data give.")
    return lines
