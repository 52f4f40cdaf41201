"""The joint confidence region of an overlapping pair, and the slider that moves a dot along it."""

from dataclasses import dataclass

from reportgen.plotting.axes import Frame, ellipse
from reportgen.plotting.canvas import INK, WHITE, tint
from reportgen.plotting.chart import Chart
from reportgen.record.groups import PairRegion
from reportgen.wording import figures
from reportgen.wording.words import Words

# Lengths along an axis, in half-widths of the ellipse.
AXIS_HALF_LENGTH = 1.12
ZERO_IS_NEAR = 3.0
ROOM_BEYOND_ZERO = 0.1

# Sizes of the two estimates' correlation.
PINS_A_COMBINATION = 0.9
LOOKS_LIKE_A_LINE = 0.9995
EQUAL_WEIGHTS = (0.9, 1.1)  # Within these rates of trade, the combination is a plain sum or difference.
STAYS_PUT = 0.05  # A plain sum is shown on the slider if it drifts by less than this share of itself.


@dataclass(frozen=True)
class Slider:
    """What the page's script needs to move a pair's coefficients along their region."""

    reach: float  # The first's change at either end: the half-width of its interval.
    ends: tuple[str, str]  # Of that interval.
    weight: float  # What stays put is the first plus this times the second.
    combination: str  # The name of that.
    dot: str  # The class of the dot in the chart.
    dot_moves: tuple[float, float]  # Across and down, in points, at the upper end.


def joint_region(words: Words, group: int) -> Chart | None:
    """The chart for the group with this index, or None if the group has no joint region."""
    region = words.record.groups[group].region
    if region is None:
        return None
    first, second = (words.coefficient(name) for name in region.coefficients)
    title, accent = _title(region), words.record.presentation.accent
    frame = _frame(region, f"The joint region of the coefficients of {first} and {second}. {title}.")
    frame.dash_x(0.0)
    frame.dash_y(0.0)
    half_widths = (region.radius * region.errors[0], region.radius * region.errors[1])
    frame.polygon(*ellipse(region.estimates, half_widths, region.correlation), tint(accent, 0.25), accent)
    x, y = frame.x.place(region.estimates[0]), frame.y.place(region.estimates[1])
    frame.canvas.dot(x, y, WHITE, INK, radius=3.2)
    frame.canvas.dot(x, y, INK, role=_dot_class(group))

    note = f"The ring is the estimate. The data allow every pair of values in the {words.level} region."
    if abs(region.correlation) > LOOKS_LIKE_A_LINE:
        note += " It is so thin that it looks like a line."
    return Chart(
        title,
        drawing=frame.canvas,
        x_title=f"Coefficient of {first}",
        y_title=f"Coefficient of {second}",
        notes=[note],
    )


def slider(words: Words, region: PairRegion) -> Slider:
    """The slider for one of the record's regions. It spans the interval of the first coefficient."""
    group = [each.region for each in words.record.groups].index(region)
    coefficient, estimate = words.record.coefficients[region.coefficients[0]], region.estimates[0]
    reach = (coefficient.ci_high or 0.0) - estimate
    low, _, high = figures.span(estimate - reach, estimate + reach, coefficient.se).partition(" to ")
    weight, combination = _steady_combination(words, region, reach)
    frame = _frame(region, "")
    dot_moves = (frame.x.length_of(reach), frame.y.length_of(region.trade * reach))
    return Slider(reach, (low, high), weight, combination, _dot_class(group), dot_moves)


def _steady_combination(words: Words, region: PairRegion, reach: float) -> tuple[float, str]:
    """When the first rises by 1 the second changes by `trade`, so first − second / trade does not move."""
    first, second = (words.coefficient(name) for name in region.coefficients)
    weight = -1 / region.trade
    sign, operator = (1.0, "+") if weight > 0 else (-1.0, "−")
    plain = region.estimates[0] + sign * region.estimates[1]
    if abs(1 + sign * region.trade) * reach < STAYS_PUT * abs(plain):
        return sign, f"{first} {operator} {second}"
    return weight, f"{first} {operator} {figures.significant(abs(weight), 3, limits=[1.0])} × {second}"


def _dot_class(group: int) -> str:
    return f"dot-of-group-{group + 1}"


def _title(region: PairRegion) -> str:
    if abs(region.correlation) < PINS_A_COMBINATION:
        return "The two coefficients trade off against each other"
    lowest, highest = EQUAL_WEIGHTS
    which = "their" if lowest < abs(region.trade) < highest else "a weighted"
    combination = "sum" if region.correlation < 0 else "difference"
    return f"The data pin down {which} {combination} far better than either coefficient"


def _frame(region: PairRegion, description: str) -> Frame:
    return Frame(_range(region, 0), _range(region, 1), description)


def _range(region: PairRegion, which: int) -> tuple[float, float]:
    """One coefficient's axis has room for the ellipse and, when it is near, for zero."""
    estimate, half_width = region.estimates[which], region.radius * region.errors[which]
    low, high = estimate - AXIS_HALF_LENGTH * half_width, estimate + AXIS_HALF_LENGTH * half_width
    if abs(estimate) >= ZERO_IS_NEAR * half_width:
        return low, high
    margin = ROOM_BEYOND_ZERO * half_width
    return min(low, -margin), max(high, margin)
