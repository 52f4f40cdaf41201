"""A claim's estimate and intervals, on the scale that readers expect: a difference, or a ratio."""

import math

from reportgen.record.claims import Claim
from reportgen.wording import figures
from reportgen.wording.changes import change_of, slope_change
from reportgen.wording.words import Words, capital, is_directed

LARGEST_EXPONENT = 12.0  # Beyond this a ratio is unreadable, and the coefficient is shown.
LARGEST_FINITE_EXPONENT = 700  # The exponential of a float overflows a little above this.
FAR_WIDER = 10  # An interval this many times as wide as the claim's own is rounded by its own width.
COARSEST_RATIO_ERROR = 0.5  # As a share of the ratio, so that rounding leaves it two digits.
SHORT_BOUND = 5  # A bound of no more digits than this is one that the author typed.
PLAIN_RATIO = "ratio"  # Where the model has no name for it, as for an outcome that is a logarithm.

Bounds = tuple[float | None, float | None]


class Effect:
    """The figures of one claim, for the `change` in its inputs that its sentence speaks of.

    A figure is the quantity × `step`. With `as_ratio` it is the exponential of that.
    """

    def __init__(self, words: Words, claim: Claim) -> None:
        self._words, self._claim = words, claim
        self.change = change_of(words, claim)
        self.step, self.per = claim.ratio_per or 1.0, ""
        if self.change:
            self.step, self.per = self.change.size, self.change.per
        elif len({slope.input for slope in claim.slopes}) == 1 and claim.ratio_per is None:
            change = slope_change(words, claim, claim.slopes[0])
            self.step, self.per = change.size, change.per

        logged = words.logged_outcome
        self.ratio = words.ratio or (PLAIN_RATIO if logged or claim.ratio_per else None)  # Its name.
        self._exponent = self.step / logged.rate if logged else self.step
        # Bounds on a logged outcome's coefficient, such as an elasticity, are left as they were typed.
        suits = self.change is not None and (words.ratio is not None or is_directed(claim))
        self.as_ratio = bool(self.ratio and (suits or claim.ratio_per)) and self._is_readable_as_ratio()
        self.no_effect = "1" if self.as_ratio else "zero"

    def scaled(self, value: float) -> float:
        """A value of the quantity as the figure that is shown."""
        if not self.as_ratio:
            return value * self.step
        exponent = min(value * self._exponent, LARGEST_FINITE_EXPONENT)
        return math.exp(max(exponent, -LARGEST_FINITE_EXPONENT))

    @property
    def error(self) -> float:
        """The standard error of the figure that is shown. A ratio's is by the delta method."""
        error = self._claim.se or 0.0
        if self.as_ratio:
            return error * self._exponent * self.scaled(self._claim.estimate or 0.0)
        return error * self.step

    def point(self) -> str:
        """The estimate."""
        estimate = self.scaled(self._claim.estimate or 0.0)
        if self.as_ratio:
            return self._ratio_text(estimate)
        return figures.measured(estimate, self.error, self._limits() if self._claim.kind == "stated" else ())

    def interval(self, low: float | None, high: float | None) -> str:
        """Such as "1.10 to 1.38", from ends on the coefficient's scale. They may be a challenge's."""
        if low is None or high is None:
            return figures.NONE
        low, high = self.scaled(low), self.scaled(high)
        if self.as_ratio:
            return f"{self._ratio_text(low)} to {self._ratio_text(high)}"
        implied_error = (high - low) / figures.ERRORS_IN_INTERVAL
        error = implied_error if implied_error > FAR_WIDER * self.error else self.error
        return figures.span(low, high, error, self._limits())

    @property
    def interval_name(self) -> str:
        """Such as "95% interval"."""
        kind = "likelihood-ratio interval" if self._claim.likelihood_ratio else "interval"
        return f"{self._words.level} {kind}"

    def with_interval(self) -> str:
        """The claim's own interval in brackets, to follow the estimate. It is empty if there is none."""
        claim = self._claim
        if claim.ci_low is None:
            return ""
        return f" ({self.interval_name} {self.interval(claim.ci_low, claim.ci_high)})"

    def estimate(self) -> str:
        """Such as "odds ratio 1.23 per year"."""
        words, per = self._words, f" {self.per}" if self.per else ""
        if self.as_ratio:
            return f"{self.ratio if self.change else PLAIN_RATIO} {self.point()}{per}"
        is_difference = len(self._claim.slopes) == 2 or (self.change and self.change.groups)
        on_scale = " on the log scale" if words.logged_outcome else words.on_scale
        return f"{'difference' if is_difference else 'estimate'} {self.point()}{per}{on_scale}"

    def sentence(self) -> str:
        """Such as "Odds ratio 1.23 per year (95% interval 1.10 to 1.38)."."""
        if self._claim.estimate is None:
            return self._one_limit() if self._claim.likelihood_ratio else ""
        return f"{capital(self.estimate())}{self.with_interval()}."

    def bounds(self) -> Bounds:
        """The author's bounds as they are shown. One that had to be converted is rounded."""
        return self._shown_bound(self._claim.above), self._shown_bound(self._claim.below)

    def safe_range(self) -> Bounds:
        """The range that survives every challenge as it is shown, rounded outwards."""
        claim = self._claim
        low = None if claim.safe_low is None else self._outward(claim.safe_low, figures.DOWN)
        high = None if claim.safe_high is None else self._outward(claim.safe_high, figures.UP)
        return low, high

    def _one_limit(self) -> str:
        """Under separation the likelihood bounds the quantity on one side only."""
        words, claim = self._words, self._claim
        side, end = ("above", claim.ci_low) if claim.is_positive else ("below", claim.ci_high)
        if end is None:
            return ""
        limit = figures.significant(self.scaled(end), 2, limits=[1.0] if self.as_ratio else [])
        name = self.ratio if self.as_ratio else f"effect{words.on_scale}"
        quantity = f"{name} {self.per}".strip()
        return f"The {quantity} is {side} {limit} ({words.level} limit, by the likelihood ratio)."

    def _is_readable_as_ratio(self) -> bool:
        claim = self._claim
        figures_shown = [claim.ci_low, claim.ci_high, claim.above, claim.below]
        known = [each for each in figures_shown if each is not None]
        return bool(known) and all(abs(each) * self._exponent < LARGEST_EXPONENT for each in known)

    def _limits(self) -> list[float]:
        """The values that a figure must be seen on its own side of: no effect, and the bounds."""
        exact = [
            self.scaled(each) for each in (0.0, self._claim.above, self._claim.below) if each is not None
        ]
        return [*exact, *(bound for bound in self.bounds() if bound is not None)]

    def _shown_bound(self, bound: float | None) -> float | None:
        if bound is None:
            return None
        value, claim = self.scaled(bound), self._claim
        typed = round(value, figures.places_for(value, figures.TYPED_DIGITS))
        if not self.as_ratio or typed == round(value, figures.places_for(value, SHORT_BOUND)):
            return typed
        ends = [claim.estimate, claim.ci_low, claim.ci_high]
        ends += [end for result in claim.challenges for end in (result.ci_low, result.ci_high)]
        places = max(figures.places_for(value, 2), figures.places_for(value - 1, 2))
        return figures.rounded(value, places, [self.scaled(end) for end in ends if end is not None])

    def _ratio_text(self, ratio: float) -> str:
        """An estimate and its intervals share their decimals, unless a figure is too small for them."""
        width = figures.ERRORS_IN_INTERVAL * (self.error or self.scaled(self._claim.estimate or 0.0))
        places = max(figures.places_for(width, 2), figures.places_for(ratio, 2))
        digits = places - figures.places_for(ratio, 1) + 1
        return figures.significant(ratio, min(digits, figures.MOST_ESTIMATE_DIGITS), self._limits())

    def _outward(self, end: float, direction: int) -> float:
        """An end of the safe range, rounded the more coarsely the further it lies from the estimate."""
        distance = abs(end - (self._claim.estimate or 0.0))
        error = max(self._claim.se or 1.0, distance / 2)
        if not self.as_ratio:
            return figures.outward(self.scaled(end), error * self.step, direction)
        ratio = self.scaled(end)
        relative_error = min(figures.ERRORS_IN_INTERVAL * error * self._exponent, COARSEST_RATIO_ERROR)
        return figures.outward(ratio, ratio * relative_error, direction, limits=[1.0])
