"""Does the claim hold with the intercept, and with the inputs of each product, if the model lacks them?

Without them, a slope can merely reflect that the outcome is not near zero, and a product can stand in
for one of its inputs. A ratio is such a product, and two ratios with one denominator are linked by it
alone (Kronmal, 1993).
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial, reduce
from itertools import combinations

from reportgen.analysis.challenges.base import (
    Challenge,
    Estimand,
    Explanation,
    FitContext,
    Retest,
    retest_of_refit,
    robust_retest_of_refit,
)
from reportgen.engine.design.atoms import call, level_test, number
from reportgen.engine.design.design import Design
from reportgen.inputs.formula.expressions import Expression
from reportgen.phrases import listed
from reportgen.record.claims import ChallengeSummary

LEVEL = 0.05
MOST_COLUMNS = 500


def retests(context: FitContext, estimands: Sequence[Estimand]) -> Iterator[Retest]:
    denominators = _shared_denominators(context.model.design)
    margins = _margins(context.model.design) | denominators
    if not margins:
        return
    columns = list(margins)[:MOST_COLUMNS]
    augmented = context.model.with_columns(context.estimates.fit, columns)
    if not augmented.addition.p_value(context.estimates) < LEVEL:
        return
    lacking = listed(dict.fromkeys(margins[columns[j]] for j in augmented.addition.kept), 4)
    explanation = Explanation(
        f"with {lacking} in the model", f"Add {lacking} to the model.", f"The model lacks {lacking}."
    )
    refit = augmented.alternative(context.estimates)
    # Dividing the outcome divides its errors too, which makes them uneven.
    retest_of = robust_retest_of_refit if denominators else retest_of_refit
    for estimand in estimands:
        if 0 not in estimand.weights:  # The intercept would no longer mean the same.
            yield retest_of(context, refit, estimand, explanation)


def _margins(design: Design) -> dict[Expression, str]:
    """The constant and each product's lower-order parts, with their names, unless the model has them all."""
    margins = {} if design.centred else {number(1): "an intercept"}
    present = {frozenset(column.powers.items()) for column in design.columns}
    for j in design.columns_of(design.without_margins if design.centred else range(len(design.terms))):
        powers = design.columns[j].powers
        for size in range(1, len(powers)):
            for atoms in combinations(powers, size):
                part = {atom: powers[atom] for atom in atoms}
                if frozenset(part.items()) not in present:
                    margins[_product(design, part)] = " × ".join(map(_name, atoms))
    return margins


def _shared_denominators(design: Design) -> dict[Expression, str]:
    """1/c for an input b/c, and log c for log(b/c), if the outcome is divided by c too."""
    outcome = design.formula.outcome
    shared = set(_denominators(outcome)) if outcome else set()
    margins = {}
    for atom in (atom for coded in design.columns for atom in coded.powers):
        for denominator in (each for each in _denominators(atom) if each in shared):
            if atom.operation.startswith("log"):
                margins[call("log", call("abs", denominator))] = f"log({denominator.label()})"
            else:
                margins[call("/", 1, denominator)] = f"1/{denominator.label()}"
    return margins


def _denominators(expression: Expression) -> list[Expression]:
    divisors = (node.operands[1] for node in expression.walk() if node.operation == "/")
    return [each for each in divisors if each.columns()]


def _product(design: Design, powers: Mapping[Expression, int]) -> Expression:
    """A single atom is centred, so that a far origin costs no digits."""
    if list(powers.values()) == [1]:
        (atom,) = powers
        return call("-", atom, design.extents[atom].mean)
    return reduce(partial(call, "*"), (call("**", atom, power) for atom, power in powers.items()))


def _name(atom: Expression) -> str:
    """A level goes by the name of its category, and a curve's column by that of its input."""
    return (
        listed(atom.columns())
        if level_test(atom) or atom.operation in ("legendre", "b_spline", "natural_spline", "/", "-")
        else atom.label()
    )


CHALLENGE = Challenge(
    ChallengeSummary(
        name="margins",
        description="adding any missing lower-order term",
        problem="does not survive adding the lower-order terms that the model lacks",
    ),
    retests,
)
