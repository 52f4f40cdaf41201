"""How much higher or lower the outcome is, in words: "15% lower odds of low birth weight"."""

from dataclasses import dataclass

from reportgen.record.claims import Claim
from reportgen.wording import figures
from reportgen.wording.effects import Bounds, Effect
from reportgen.wording.words import Words

TOLD_AS_TIMES = 2.0  # From this ratio up, "2.8 times the odds" is clearer than "180% higher odds".


@dataclass(frozen=True)
class Size:
    """An estimate in words. `phrase` completes "goes with" and "have"."""

    phrase: str
    interval: str  # In the same terms, such as "3% to 25%".
    is_multiple: bool = False  # Then "than" cannot follow it.


def size_of(words: Words, claim: Claim, effect: Effect) -> Size | None:
    """None if the interval leaves the direction open, or the model's scale has no plain reading."""
    if claim.estimate is None or claim.ci_low is None or claim.ci_high is None:
        return None
    is_known_ratio = effect.as_ratio and bool(words.ratio or words.logged_outcome)
    if claim.ci_low <= 0 <= claim.ci_high or not (is_known_ratio or has_plain_differences(words)):
        return None
    point, *ends = (effect.scaled(value) for value in (claim.estimate, claim.ci_low, claim.ci_high))
    if effect.as_ratio and point >= TOLD_AS_TIMES:
        times, low, high = _figures(point, ends, effect.error, limits=[1.0])
        return Size(f"{times} times the {words.moved}", f"{low} to {high}", is_multiple=True)

    way = words.higher(claim.estimate > 0)
    sizes = [abs(_signed(words, effect, value)) for value in (point, *ends)]
    error = 100 * effect.error if _is_in_hundredths(words, effect) else effect.error
    # No fall reaches 100%, and none may seem to.
    limits = [0.0, 100.0] if effect.as_ratio and point < 1 else [0.0]
    size, low, high = _figures(sizes[0], sorted(sizes[1:]), error, limits)
    interval = f"{low}% to {high}%" if effect.as_ratio else f"{low} to {high}"
    return Size(f"{_amount(words, effect, size)} {way} {words.moved}", interval)


def has_plain_differences(words: Words) -> bool:
    """Whether a coefficient is a difference in the outcome itself."""
    return words.scale is None and words.logged_outcome is None


def bounded_size(words: Words, effect: Effect, bounds: Bounds) -> str:
    """Such as "more than 2 units higher sales". It completes "goes with" and "have"."""
    low, high = (None if bound is None else _signed(words, effect, bound) for bound in bounds)

    def amount(value: float) -> str:
        return _amount(words, effect, figures.plain(abs(value), figures.TYPED_DIGITS))

    def shift(value: float) -> str:
        return f"{amount(value)} {'higher' if value > 0 else 'lower'}"

    if low is None or high is None:
        bound = low or high or 0.0
        is_least = (bound > 0) == (high is None)
        return f"{'more than' if is_least else 'at most'} {shift(bound)} {words.moved}"
    if low == -high:
        return f"less than {amount(high)} higher or lower {words.moved}"
    if low < 0 < high:
        return f"between {shift(low)} and {shift(high)} {words.moved}"
    nearer, further = sorted((low, high), key=abs)
    first = amount(nearer) if effect.as_ratio else figures.plain(abs(nearer), figures.TYPED_DIGITS)
    return f"between {first} and {shift(further)} {words.moved}"


def _is_in_hundredths(words: Words, effect: Effect) -> bool:
    return effect.as_ratio or words.measure == "probability"


def _signed(words: Words, effect: Effect, figure: float) -> float:
    """A ratio as a percentage change, and a difference in a probability as percentage points."""
    if effect.as_ratio:
        return 100 * (figure - 1)
    return 100 * figure if _is_in_hundredths(words, effect) else figure


def _amount(words: Words, effect: Effect, figure: str) -> str:
    if effect.as_ratio:
        return f"{figure}%"
    if _is_in_hundredths(words, effect):
        return f"{figure} percentage points"
    return words.names.difference(words.record.model.outcome or "", figure)


def _figures(point: float, ends: list[float], error: float, limits: list[float]) -> list[str]:
    """The estimate and its interval's ends, to two digits, or more if the interval is too narrow for two."""
    places = figures.places_for(point, 2)
    if error:
        places = max(places, figures.places_for(error, 1))
    places = min(places, figures.places_for(point, figures.MOST_ESTIMATE_DIGITS))
    texts = []
    for value in (point, *ends):
        own_places = figures.places_to_keep_sides(value, places, limits)
        texts.append(figures.fixed(round(value, own_places), own_places))  # So 6,043 is told as 6,000.
    return texts
