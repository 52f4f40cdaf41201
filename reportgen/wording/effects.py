"""A claim's estimate and intervals, on the scale that readers expect: a difference, or a ratio."""

import math

from reportgen.phrases import listed
from reportgen.record.claims import Claim
from reportgen.wording import figures
from reportgen.wording.words import Words, capital, is_sign

LARGEST_EXPONENT = 12.0  # Beyond this a ratio is unreadable, and the coefficient is shown.


class Effect:
    def __init__(self, words: Words, claim: Claim) -> None:
        self._words, self._claim = words, claim
        record = words.record
        coefficient = record.coefficients.get(claim.coefficient or "")
        term = record.terms.get(coefficient.term or "") if coefficient else None
        self.contrast = claim.contrast
        self.flag = term is not None and term.kind == "flag"
        self.per_unit = term is not None and not self.contrast and not self.flag and term.kind != "category"
        self.step = 1.0
        if (
            words.ratio
            and self.per_unit
            and coefficient
            and coefficient.spread
            and not 0.5 <= coefficient.spread < 10
        ):
            self.step = 10.0 ** math.floor(math.log10(coefficient.spread))
        ends = [abs(end) * self.step for end in (claim.ci_low, claim.ci_high) if end is not None]
        self.as_ratio = bool(
            words.ratio
            and (term or self.contrast)
            and is_sign(claim)
            and ends
            and max(ends) < LARGEST_EXPONENT
        )
        self.nothing = "1" if self.as_ratio else "zero"
        self._limits = [bound for bound in (claim.above, claim.below) if bound is not None] or [0.0]

    def _ratio(self, value: float) -> str:
        """An estimate and its intervals share their decimals, unless a figure is too small for them."""
        ratio, centre = (
            math.exp(max(min(each * self.step, 700), -700)) for each in (value, self._claim.estimate or 0.0)
        )
        width = 4 * (self._claim.se or 1.0) * self.step * centre
        places = max(figures.places_for(width, 2), figures.places_for(ratio, 2))
        return figures.significant(ratio, min(places - figures.places_for(ratio, 1) + 1, 7), [1.0])

    def interval(self, low: float | None, high: float | None) -> str:
        if self.as_ratio and low is not None and high is not None:
            return f"{self._ratio(low)} to {self._ratio(high)}"
        width = None if low is None or high is None else (high - low) / 4
        far_wider = width is not None and width > 10 * (self._claim.se or 0.0)
        return figures.span(low, high, width if far_wider else self._claim.se, self._limits)

    def point(self) -> str:
        estimate = self._claim.estimate or 0.0
        return self._ratio(estimate) if self.as_ratio else figures.measured(estimate, self._claim.se)

    def with_interval(self) -> str:
        claim = self._claim
        if claim.ci_low is None:
            return ""
        return f" ({self._words.level} interval {self.interval(claim.ci_low, claim.ci_high)})"

    def sentence(self) -> str:
        """Such as "Odds ratio 1.23 per unit (95% interval 1.10 to 1.38)."."""
        words, claim = self._words, self._claim
        if claim.estimate is None:
            return ""
        of = f" of {words.without_rare_levels(claim.subject)}" if claim.kind == "combined" else ""
        if self.as_ratio:
            step = "unit" if self.step == 1 else f"{figures.plain(self.step)} units"
            per = f" per {step} of {claim.subject}" if self.per_unit else ""
            return f"{capital(str(words.ratio))} {self.point()}{per}{self.with_interval()}."
        name = "Difference" if self.contrast or self.flag else "Estimate"
        per = f" per unit{of}" if self.per_unit else ""
        scale = f" on the {words.scale} scale" if words.scale else ""
        return f"{name} {self.point()}{per}{scale}{self.with_interval()}."

    def safe_range(self) -> str | None:
        """The wording about this quantity that survives every challenge."""
        claim = self._claim
        if not claim.se or (claim.safe_low is None and claim.safe_high is None):
            return None
        low = None if claim.safe_low is None else self._outward(claim.safe_low, -1)
        high = None if claim.safe_high is None else self._outward(claim.safe_high, 1)
        per = f" per {figures.plain(self.step)}" if self.step != 1 else ""
        quantity = f"the {self._words.ratio}{per}" if self.as_ratio else quantity_name(self._words, claim)
        if low and high:
            return f"{quantity} lies between {low} and {high}"
        return f"{quantity} is above {low}" if low else f"{quantity} is below {high}"

    def _outward(self, value: float, direction: int) -> str:
        error = max(self._claim.se or 1.0, abs(value - (self._claim.estimate or 0.0)) / 2)
        if not self.as_ratio:
            return figures.outward(value, error, direction)
        ratio = math.exp(max(min(value * self.step, 700), -700))
        return figures.outward(ratio, ratio * min(4 * error * self.step, 0.5), direction, [1.0])


def quantity_name(words: Words, claim: Claim) -> str:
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
    if ranking := ranked_pair(claim):
        return "the coefficient of {} less that of {}".format(*map(words.coefficient, ranking))
    return f"the combination of coefficients {claim.subject}"


def ranked_pair(claim: Claim) -> tuple[str, str] | None:
    """The two coefficients, if the quantity is one less the other."""
    if sorted(claim.weights.values()) != [-1, 1]:
        return None
    first, second = sorted(claim.weights, key=lambda name: -claim.weights[name])
    return first, second
