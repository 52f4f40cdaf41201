"""Estimates and intervals on the scale that readers expect: a difference, a percentage or a ratio."""

import math

from reportgen.record.claims import Claim
from reportgen.wording import figures
from reportgen.wording.changes import change_of, slope_change
from reportgen.wording.words import Words, is_directed

LARGEST_EXPONENT = 12.0  # Beyond this a ratio is unreadable, and the coefficient is shown.
LARGEST_FINITE_EXPONENT = 700  # The exponential of a float overflows a little above this.
FAR_WIDER = 10  # An interval this many times as wide as the claim's own is rounded by its own width.
COARSEST_RATIO_ERROR = 0.5  # As a share of the ratio, so that rounding leaves it two digits.
SHORT_BOUND = 5  # A bound of no more digits than this is one that the author typed.
TOLD_AS_TIMES = 2.0  # From this ratio up, "2.8 times as high" is clearer than "180% higher".
PRECISE = 30  # In standard errors. A figure this far from zero gets a third digit.
PLAIN_RATIO = "ratio"  # Where the model has no name for it, as for an outcome that is a logarithm.

Bounds = tuple[float | None, float | None]


def exponential(exponent: float) -> float:
    """It never overflows."""
    return math.exp(min(max(exponent, -LARGEST_FINITE_EXPONENT), LARGEST_FINITE_EXPONENT))


class Gauge:
    """The one scale on which charts and tables give any change in the linear predictor."""

    def __init__(self, words: Words) -> None:
        self._words, logged = words, words.logged_outcome
        self.is_ratio = bool(words.ratio or logged)
        self._in_points = words.measure == "probability" and not (words.scale or self.is_ratio)
        self._factor = 1 / logged.rate if logged else 100.0 if self._in_points else 1.0
        self._column = "" if words.scale or words.measure else words.record.model.outcome or ""

    @property
    def title(self) -> str:
        """Such as "Change in pay ($)"."""
        words = self._words
        if self.is_ratio:
            return words.say("charts.ratio", outcome=words.the_moved)
        unit = "percentage points" if self._in_points else words.unit(self._column)
        outcome = (words.event if words.scale else words.the_moved) + (f" ({unit})" if unit else "")
        key = "charts.falling_change" if words.record.model.scale.reversed else "charts.change"
        return words.say(key, outcome=outcome + words.on_scale)

    def place(self, change: float) -> float:
        """Where it lies on an axis. For a ratio, that is its logarithm."""
        return change * self._factor

    def text(self, change: float, error: float | None = None) -> str:
        """Such as "+$5.5" or "×1.8"."""
        value = self.place(change)
        if self.is_ratio:
            return "×" + figures.ratio(exponential(value))
        digits = 3 if abs(value) >= 100 or (error and abs(change) > PRECISE * error) else 2
        figure = figures.significant(abs(round(value, figures.places_for(value, digits))), digits)
        with_unit = self._words.amount(self._column, figure)
        # Only a currency, which stands first, is short enough to repeat with every figure.
        return ("−" if value < 0 else "+") + (figure if with_unit.startswith(figure) else with_unit)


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
        return exponential(value * self._exponent)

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
        if self.change and per[-1:].isdigit():  # A step with no unit.
            per += f" of {self.change.name}"
        if self.as_ratio:
            return f"{self.ratio if self.change else PLAIN_RATIO} {self.point()}{per}"
        is_difference = len(self._claim.slopes) == 2 or (self.change and not self.change.higher)
        on_scale = " on the log scale" if words.logged_outcome else words.on_scale
        return f"{'difference' if is_difference else 'estimate'} {self.point()}{per}{on_scale}"

    def sentence(self) -> str:
        """Such as "Odds ratio 1.23 per year (95% interval 1.10 to 1.38)."."""
        if self._claim.estimate is None:
            return self._one_limit() if self._claim.likelihood_ratio else ""
        return f"{self._words.capital(self.estimate())}{self.with_interval()}."

    @property
    def has_plain_reading(self) -> bool:
        """Whether it is a percentage or a difference in the outcome itself, as a probit's effect is not."""
        words = self._words
        return (
            bool(words.ratio or words.logged_outcome)
            if self.as_ratio
            else not (words.scale or words.logged_outcome)
        )

    def size(self) -> tuple[str, str] | None:
        """Such as "15% lower" and "3% to 25%". None if it has no plain reading, or may point either way."""
        claim = self._claim
        if claim.estimate is None or claim.ci_low is None or claim.ci_high is None:
            return None
        if claim.ci_low <= 0 <= claim.ci_high or not self.has_plain_reading:
            return None
        values = [self.scaled(value) for value in (claim.estimate, claim.ci_low, claim.ci_high)]
        if self.as_ratio and values[0] >= TOLD_AS_TIMES:
            times, low, high = _alike(values, self.error, limits=[1.0])
            return f"{times} times as high", f"{low} to {high}"
        point, *ends = (abs(self._signed(value)) for value in values)
        error = abs(self._signed(values[0] + self.error) - self._signed(values[0]))
        # No fall reaches 100%, and none may seem to.
        limits = [0.0, 100.0] if self.as_ratio and values[0] < 1 else [0.0]
        size, low, high = _alike([point, *sorted(ends)], error, limits)
        if " " not in self._amount(size):  # A currency or a percent sign goes with every figure.
            low, high = self._amount(low), self._amount(high)
        return f"{self._amount(size)} {self._words.higher(claim.estimate > 0)}", f"{low} to {high}"

    def as_told(self, value: float) -> float:
        """A value of the quantity in the terms of `measure`."""
        return self.scaled(value) if self.as_ratio else self._signed(self.scaled(value))

    @property
    def measure(self) -> str:
        """Such as "odds ratio per 10 lb"."""
        words = self._words
        points = " in percentage points" if words.measure == "probability" else ""
        on_scale = " on the log scale" if words.logged_outcome else words.on_scale or points
        return f"{self.ratio if self.as_ratio else 'difference' + on_scale} {self.per}".strip()

    def bounded_size(self, bounds: Bounds) -> str:
        """Such as "more than $2 higher", for bounds on the scale that is shown."""
        low, high = (None if bound is None else self._signed(bound) for bound in bounds)

        def amount(value: float) -> str:
            return self._amount(figures.plain(abs(value), figures.TYPED_DIGITS))

        def shift(value: float) -> str:
            return f"{amount(value)} {'higher' if value > 0 else 'lower'}"

        if low is None or high is None:
            bound = low or high or 0.0
            return f"{'more than' if (bound > 0) == (high is None) else 'at most'} {shift(bound)}"
        if low == -high:
            return f"less than {amount(high)} higher or lower"
        if low < 0 < high:
            return f"between {shift(low)} and {shift(high)}"
        nearer, further = sorted((low, high), key=abs)
        return f"between {amount(nearer)} and {shift(further)}"

    def _signed(self, figure: float) -> float:
        """A ratio as a percentage change, and a difference in a probability as percentage points."""
        if self.as_ratio:
            return 100 * (figure - 1)
        return 100 * figure if self._words.measure == "probability" and not self._words.scale else figure

    def _amount(self, figure: str) -> str:
        if self.as_ratio:
            return f"{figure}%"
        if self._words.measure == "probability":
            return f"{figure} percentage points"
        return self._words.amount(self._words.record.model.outcome or "", figure)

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


def _alike(values: list[float], error: float, limits: list[float]) -> list[str]:
    """An estimate and its interval's ends, to two digits, or more if the interval is too narrow for two."""
    places = max(figures.places_for(values[0], 2), figures.places_for(error or values[0], 1))
    places = min(places, figures.places_for(values[0], figures.MOST_ESTIMATE_DIGITS))
    texts = []
    for value in values:
        own_places = figures.places_to_keep_sides(value, places, limits)
        texts.append(figures.fixed(round(value, own_places), own_places))  # So 6,043 is told as 6,000.
    return texts
