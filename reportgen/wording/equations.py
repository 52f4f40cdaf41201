"""Equations as text: the relations among inputs, a combined estimate, and fits that do as well."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from reportgen.record.claims import Claim
from reportgen.record.groups import Group, Relation
from reportgen.wording import figures
from reportgen.wording.controls import control_names
from reportgen.wording.no_rows import spreads_are_known
from reportgen.wording.tables import TextTable
from reportgen.wording.words import Words, capital

MOST_TERMS = 10
MOST_LEVELS_WHEN_NEAR = 2  # Of one category. An exact relation may spell out `MOST_TERMS` of them.
MOST_SUMMED = 5
VERY_CLOSE = 0.999  # An R² above which a relation's weights earn a fourth digit.
_LEVEL = re.compile(r"\[(?P<category>.+?): .*\]")


@dataclass(frozen=True)
class EquationText:
    """A relation such as "b ≈ 2 + 0.5 × a", and how closely it holds."""

    equation: str
    closeness: str


def describe_relation(
    words: Words, relation: Relation, maybe_exact: bool = True, within: bool = False
) -> EquationText:
    """The relation as an equation. Without `maybe_exact` it is approximate, however near 1 its R² is.

    `within` says that it holds among what any controls leave of the columns.
    """
    # Under controls the constant differs from row to row, and the relation has none.
    rest = f" + an amount set by {control_names(words)}" if words.record.controls.terms and within else ""
    if maybe_exact and relation.r_squared > 1 - figures.ROUNDING_NEAR_ONE:
        equation = f"{relation.subject} = {_right_side(relation, digits=7, most_levels=MOST_TERMS)}"
        closeness = "exact"
    else:
        digits = 4 if relation.r_squared > VERY_CLOSE else 3
        equation = f"{relation.subject} ≈ {_right_side(relation, digits, MOST_LEVELS_WHEN_NEAR)}"
        closeness = f"R² {figures.near_one(relation.r_squared, 3)}"
        if spreads_are_known(words.record):
            closeness += f", typically off by {figures.significant(relation.residual_sd, 2)}"
    return EquationText(words.name(equation) + rest, closeness)


def _right_side(relation: Relation, digits: int, most_levels: int) -> str:
    """The constant and the weighted columns. A category of over `most_levels` columns is one phrase."""
    pieces = []
    if abs(relation.constant) > relation.residual_sd / 10:  # A smaller one is lost in the relation's error.
        pieces.append(figures.plain(relation.constant, digits + 1))
    summarised = _large_categories(relation.weights, most_levels)
    labels = [label for label in relation.weights if _category_of(label) not in summarised]
    pieces += [_signed_term(relation.weights[label], label, digits) for label in labels[:MOST_TERMS]]
    if len(labels) > MOST_TERMS:
        pieces.append(f"+ {len(labels) - MOST_TERMS:,} more")
    pieces += [f"+ an amount for each {category}" for category in summarised]
    return " ".join(pieces).removeprefix("+ ") or "0"


def _category_of(label: str) -> str | None:
    """Such as "region", for the column "[region: North]"."""
    match = _LEVEL.fullmatch(label)
    return match["category"] if match else None


def _large_categories(weights: Mapping[str, float], most_levels: int) -> list[str]:
    levels = Counter(map(_category_of, weights))
    return [category for category, count in levels.items() if category and count > most_levels]


def _signed_term(weight: float, label: str, digits: int) -> str:
    """Such as "− 0.5 × a" or, for a weight of 1, "+ a"."""
    sign = "−" if weight < 0 else "+"
    size = figures.plain(abs(weight), digits)
    return f"{sign} {label}" if size == "1" else f"{sign} {size} × {label}"


def as_sum(words: Words, claim: Claim) -> str:
    """A sentence that gives a combined claim's estimate in the audited coefficients, or nothing."""
    # Only under a quadratic loss is the refit's estimate exactly this sum.
    if claim.is_block or not words.record.model.scale.quadratic or not 1 < len(claim.weights) <= MOST_SUMMED:
        return ""
    if any(words.record.coefficients[name].contrast for name in claim.weights):
        return ""  # A sum over the levels of a category tells a reader nothing.
    terms = [
        _signed_term(weight, f"β({words.coefficient(name)})", digits=4)
        for name, weight in claim.weights.items()
    ]
    total = " ".join(terms).removeprefix("+ ")
    return f"In the audited coefficients β, the estimate in {words.number(claim)} is {total}."


def alternatives_table(words: Words, group: Group) -> TextTable | None:
    """Three sets of coefficients for the group that predict alike, if the record has them."""
    equations = group.equations
    if not equations:
        return None
    headings = ["Coefficient"]
    # An exact group has no fitted equation to come first, so all of its equations are alternatives.
    for number, equation in enumerate(equations, start=1 if group.exact else 0):
        headings.append("As fitted" if equation.fitted else f"Alternative {number}")
    rows = []
    for name in equations[0].coefficients:
        values = [each.coefficients[name] for each in equations]
        places = figures.places_for(max(map(abs, values)), 3)
        rows.append([words.coefficient(name), *(figures.fixed(value, places) for value in values)])
    if any(each.r_squared is not None for each in equations):
        rows.append([capital(words.r_squared), *(figures.near_one(each.r_squared, 4) for each in equations)])
    if group.exact:
        note = "These are examples, not estimates: the data prefer none of them."
        return TextTable(
            "tnnn", headings, rows, "Three equations that predict exactly the same values", [note]
        )

    moves = [figures.NONE if each.fitted else figures.significant(each.typical_move, 2) for each in equations]
    rows.append([f"Typical move in the {words.predictions}", *moves])
    note = (
        f"Each alternative moves the loosest coefficient within its {words.level} interval, "
        "and refits the rest."
    )
    fit = words.record.fit
    if fit and fit.residual_sd:
        note += f" The fit’s typical error is {figures.significant(fit.residual_sd, 2)}."
    return TextTable("tnnn", headings, rows, "Three equations that predict almost the same values", [note])
