"""A claim's estimate and intervals, on the scale that readers expect: a difference, or a ratio."""

import math

from reportgen.phrases import listed
from reportgen.record.claims import Claim
from reportgen.wording import figures
from reportgen.wording.words import Words, capital, is_sign

LARGEST_EXPONENT = 12.0  # Beyond this a ratio is unreadable, and the coefficient is shown.
LARGEST_FINITE_EXPONENT = 700  # The exponential of a float overflows a little above this.
# A ratio is per unit of an input whose standard deviation is in this range, and else per power of ten.
SMALLEST_UNIT_SPREAD, LARGEST_UNIT_SPREAD = 0.5, 10
FAR_WIDER = 10  # An interval this many times as wide as the claim's own is rounded by its own width.
COARSEST_RATIO_ERROR = 0.5  # As a share of the ratio, so that rounding leaves it two digits.


class Effect:
    """The figures of one claim as text.

    `flag` is true for a yes-or-no input, and `per_unit` for a number. With `as_ratio`, each figure is
    exp(coefficient × `step`), where `step` is a number of the input's units.
    """

    def __init__(self, words: Words, claim: Claim) -> None:
        self._words = words
        self._claim = claim
        coefficient = words.record.coefficients.get(claim.coefficient or "")
        term = words.record.terms.get(coefficient.term or "") if coefficient else None
        self.contrast = claim.contrast
        self.flag = term is not None and term.kind == "flag"
        self.per_unit = term is not None and not self.contrast and term.kind not in ("flag", "category")
        self.step = 1.0
        if words.ratio and self.per_unit and coefficient:
            self.step = _step_for(coefficient.spread)
        has_ratio = bool(words.ratio and (term or self.contrast)) and is_sign(claim)
        self.as_ratio = has_ratio and self._is_readable_as_ratio()
        self.no_effect = "1" if self.as_ratio else "zero"
        self._limits = [bound for bound in (claim.above, claim.below) if bound is not None] or [0.0]

    def point(self) -> str:
        """The estimate."""
        estimate = self._claim.estimate or 0.0
        return self._ratio_text(estimate) if self.as_ratio else figures.measured(estimate, self._claim.se)

    def interval(self, low: float | None, high: float | None) -> str:
        """Such as "1.10 to 1.38", from ends on the coefficient's scale. They may be a challenge's."""
        if low is None or high is None:
            return figures.NONE
        if self.as_ratio:
            return f"{self._ratio_text(low)} to {self._ratio_text(high)}"
        error = self._claim.se
        implied_error = (high - low) / figures.ERRORS_IN_INTERVAL
        if implied_error > FAR_WIDER * (error or 0.0):
            error = implied_error
        return figures.span(low, high, error, self._limits)

    def with_interval(self) -> str:
        """The claim's own interval in brackets, to follow the estimate. It is empty if there is none."""
        claim = self._claim
        if claim.ci_low is None:
            return ""
        kind = "likelihood-ratio interval" if claim.likelihood_ratio else "interval"
        return f" ({self._words.level} {kind} {self.interval(claim.ci_low, claim.ci_high)})"

    def sentence(self) -> str:
        """Such as "Odds ratio 1.23 per unit (95% interval 1.10 to 1.38)."."""
        words, claim = self._words, self._claim
        if claim.estimate is None:
            return self._one_limit() if claim.likelihood_ratio else ""
        if self.as_ratio:
            return f"{capital(str(words.ratio))} {self.point()}{self._per_step()}{self.with_interval()}."
        name = "Difference" if self.contrast or self.flag else "Estimate"
        per = " per unit" if self.per_unit else ""
        if self.per_unit and claim.kind == "combined":
            per += f" of {words.without_rare_levels(claim.subject)}"
        return f"{name} {self.point()}{per}{words.on_scale}{self.with_interval()}."

    def _per_step(self) -> str:
        step = "unit" if self.step == 1 else f"{figures.plain(self.step)} units"
        return f" per {step} of {self._claim.subject}" if self.per_unit else ""

    def _one_limit(self) -> str:
        """Under separation the likelihood bounds the quantity on one side only."""
        words, claim = self._words, self._claim
        side, end = ("above", claim.ci_low) if claim.is_positive else ("below", claim.ci_high)
        if end is None:
            return ""
        if self.as_ratio:
            limit = figures.significant(self._ratio(end), 2, limits=[1.0])
            bound = f"The {words.ratio}{self._per_step()} is {side} {limit}"
        else:
            bound = f"{capital(quantity_name(words, claim))} is {side} {figures.significant(end, 2)}"
        return f"{bound} ({words.level} limit, by the likelihood ratio)."

    def safe_range(self) -> str | None:
        """The wording about this quantity that survives every challenge, if there is one."""
        claim = self._claim
        if not claim.se or (claim.safe_low is None and claim.safe_high is None):
            return None
        low = None if claim.safe_low is None else self._outward(claim.safe_low, figures.DOWN)
        high = None if claim.safe_high is None else self._outward(claim.safe_high, figures.UP)
        per = f" per {figures.plain(self.step)}" if self.step != 1 else ""
        quantity = f"the {self._words.ratio}{per}" if self.as_ratio else quantity_name(self._words, claim)
        if low and high:
            return f"{quantity} lies between {low} and {high}"
        return f"{quantity} is above {low}" if low else f"{quantity} is below {high}"

    def _is_readable_as_ratio(self) -> bool:
        ends = [end for end in (self._claim.ci_low, self._claim.ci_high) if end is not None]
        return bool(ends) and all(abs(end) * self.step < LARGEST_EXPONENT for end in ends)

    def _ratio(self, value: float) -> float:
        exponent = min(value * self.step, LARGEST_FINITE_EXPONENT)
        return math.exp(max(exponent, -LARGEST_FINITE_EXPONENT))

    def _ratio_text(self, value: float) -> str:
        """An estimate and its intervals share their decimals, unless a figure is too small for them."""
        ratio = self._ratio(value)
        centre = self._ratio(self._claim.estimate or 0.0)
        # By the delta method, a ratio's standard error is the ratio times that of its logarithm.
        width = figures.ERRORS_IN_INTERVAL * (self._claim.se or 1.0) * self.step * centre
        places = max(figures.places_for(width, 2), figures.places_for(ratio, 2))
        digits = places - figures.places_for(ratio, 1) + 1
        return figures.significant(ratio, min(digits, figures.MOST_ESTIMATE_DIGITS), limits=[1.0])

    def _outward(self, end: float, direction: int) -> str:
        """An end of the safe range, rounded the more coarsely the further it lies from the estimate."""
        distance = abs(end - (self._claim.estimate or 0.0))
        error = max(self._claim.se or 1.0, distance / 2)
        if not self.as_ratio:
            return figures.outward(end, error, direction)
        ratio = self._ratio(end)
        relative_error = min(figures.ERRORS_IN_INTERVAL * error * self.step, COARSEST_RATIO_ERROR)
        return figures.outward(ratio, ratio * relative_error, direction, limits=[1.0])


def _step_for(spread: float | None) -> float:
    """The number of units that a ratio is quoted for, given the input's standard deviation."""
    if not spread or SMALLEST_UNIT_SPREAD <= spread < LARGEST_UNIT_SPREAD:
        return 1.0
    return 10.0 ** math.floor(math.log10(spread))


def quantity_name(words: Words, claim: Claim) -> str:
    """What the claim is about, such as "the coefficient of age"."""
    if claim.kind == "combined":
        return "the combined coefficient"
    if claim.contrast:
        column, level, reference = claim.contrast
        first, second = words.level_of(column, level), words.level_of(column, reference)
        return f"the difference between {first} and {second} in {column}"
    if claim.coefficient:
        return f"the coefficient of {words.coefficient(claim.coefficient)}"
    if set(claim.weights.values()) == {1}:
        return f"the sum of the coefficients of {listed(map(words.coefficient, claim.weights))}"
    if pair := ranked_pair(claim):
        first, second = map(words.coefficient, pair)
        return f"the coefficient of {first} less that of {second}"
    return f"the combination of coefficients {claim.subject}"


def ranked_pair(claim: Claim) -> tuple[str, str] | None:
    """The two coefficients, if the quantity is the first less the second."""
    if sorted(claim.weights.values()) != [-1, 1]:
        return None
    by_weight = {weight: name for name, weight in claim.weights.items()}
    return by_weight[1], by_weight[-1]
