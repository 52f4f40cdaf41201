"""What a report says of the random effects: their spreads and correlations, and what is amiss with them."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from reportgen.engine.algebra.arrays import Array, lengths
from reportgen.engine.kinds.mixed.effects import CorrelatedEffects, RandomFactor
from reportgen.phrases import joined
from reportgen.record.model import Parameter, Remark

SINGULAR = 1e-4  # Of the residual error: a spread below this is zero. It is lme4's limit.
FEW_GROUPS = 5

Loaded = Sequence[tuple[RandomFactor, Array]]  # Each factor with its loading.


def components(factors: Loaded, residual_sd: float) -> Iterator[Parameter]:
    """Standard deviations and correlations, as lme4's VarCorr gives them."""
    for factor, loading in factors:
        yield Parameter(f"Groups of {factor.label}", factor.count, headline=True)
        for each in factor.sets:
            yield from _of_set(factor.label, each, loading[each.place, each.place], residual_sd)
    yield Parameter(
        "Residual standard deviation", residual_sd, "How far a row lies from its own group’s line."
    )


def _of_set(
    group: str, effects: CorrelatedEffects, loading: Array, residual_sd: float
) -> Iterator[Parameter]:
    left, sizes, _ = np.linalg.svd(loading)
    root = effects.to_raw @ (left * np.where(sizes < SINGULAR, 0.0, sizes)) * residual_sd
    spreads = lengths(root)
    names = ["intercept" if slope is None else f"slope of {slope}" for slope in effects.slopes]
    for name, slope, spread in zip(names, effects.slopes, spreads, strict=True):
        what = "the outcome’s level" if slope is None else f"the effect of {slope}"
        if slope is None and len(names) > 1:
            what += ", where the slopes’ inputs are zero,"
        meaning = f"How much {what} differs from one {group} to the next."
        yield Parameter(f"Standard deviation of the {name}, by {group}", spread, meaning)
    for i, j in combinations(range(len(names)), 2):
        correlation = np.clip(root[i] @ root[j] / (spreads[i] * spreads[j]), -1, 1)
        yield Parameter(f"Correlation of the {names[i]} and the {names[j]}, by {group}", correlation)


def variance_shares(factors: Loaded, fixed_variance: float, residual_sd: float) -> Iterator[Parameter]:
    """Nakagawa and Schielzeth's (2013) R², with Johnson's (2014) mean variance for random slopes."""
    random_variance = sum(np.square(loading).sum() for _, loading in factors) * residual_sd**2
    whole = fixed_variance + random_variance + residual_sd**2
    share = "The share of the outcome’s variance that the inputs"
    yield Parameter("Marginal R²", fixed_variance / whole, f"{share} explain.")
    yield Parameter(
        "Conditional R²", (fixed_variance + random_variance) / whole, f"{share} and the groups explain."
    )


def remarks(factors: Loaded, identified: bool) -> Iterator[Remark]:
    """The findings: a singular fit, variances that cannot be told apart, and too few groups."""
    singular = [
        each
        for factor, loading in factors
        for each in factor.sets
        if np.linalg.svd(loading[each.place, each.place], compute_uv=False).min() < SINGULAR
    ]
    if singular:
        what = "a variance is zero"
        if any(len(each.slopes) > 1 for each in singular):
            what += ", or a correlation is perfect"
        yield Remark(
            f"The fit is singular: in {joined([each.code for each in singular])}, {what}. The rows cannot"
            " support these random effects, and the model’s own errors may be too small.",
            "Simplify the random effects, or say why they are kept.",
        )
    elif not identified:
        yield Remark(
            "The rows cannot tell some variances of the random effects apart: other values fit as well.",
            "Remove a repeated grouping, or a random slope whose input is constant within its groups.",
        )
    for factor, _ in factors:
        if factor.count < FEW_GROUPS:
            yield Remark(
                f"With only {factor.count} groups of {factor.label}, their variance is hardly known.",
                f"Enter {factor.label} as an ordinary input, or collect more groups.",
            )


def method(restricted: bool) -> Remark:
    """How the model was fitted, and what its refits hold fixed."""
    name = "restricted maximum likelihood (REML)" if restricted else "maximum likelihood"
    return Remark(
        f"The variances are estimated by {name}. Refits and the comparison of models hold their ratios at"
        " these values. Generalised R² is the share of the variation that the inputs explain once the rows’"
        " correlation is allowed for."
    )
