"""Each chart, as a function of the record and an axes."""

import math
import statistics
from collections.abc import Sequence

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from reportgen.plotting.drawing import DIGIT_WIDTH, INCH, Span, lay_out_rows, set_scale
from reportgen.record.checks import Density, PairCorrelation
from reportgen.record.groups import PairRegion
from reportgen.record.model import Profile
from reportgen.resources import AMBER, GREEN, GREY, INK, RED
from reportgen.wording.charts import Candidate, EffectRow, Panel
from reportgen.wording.effects import Gauge
from reportgen.wording.words import Words

# Charts of the estimates: each input's effect, how far a coefficient moves, and a fitted curve.

WIDEST = 3  # An interval is cut off at this many times the reach of those that matter.
DOT = 4.6  # In points.


def draw_effects(axes: Axes, words: Words, rows: Sequence[EffectRow]) -> list[list[Artist]]:
    """Each estimate and its interval. It returns the artists of each row."""
    gauge = Gauge(words)
    ends = [
        [gauge.place(each) for each in row.interval or [row.estimate] if each is not None] for row in rows
    ]
    # One wild interval must not shrink all the others to specks.
    reaches = [max(map(abs, each)) for each in ends if each] or [1.0]
    standing = [abs(end) for row, each in zip(rows, ends, strict=True) if row.stands for end in each]
    limit = WIDEST * max([statistics.median(reaches), *standing])
    lay_out_rows(axes, len(rows))
    set_scale(
        axes.xaxis, [0.0, *(min(max(end, -limit), limit) for each in ends for end in each)], gauge.is_ratio
    )

    drawn = []
    for y, (row, span) in enumerate(zip(rows, ends, strict=True)):
        colour = _colour(words, row)
        shown = [min(max(end, -limit), limit) for end in span]
        artists: list[Artist] = [
            *axes.plot(shown, [y] * len(shown), color=colour, linewidth=1.3, clip_on=False)
        ]
        for end, cut in zip(span, shown, strict=True):
            if end != cut:
                artists += axes.plot(
                    cut, y, ">" if end > 0 else "<", color=colour, markersize=4, clip_on=False
                )
        if row.estimate is not None and abs(x := gauge.place(row.estimate)) <= limit:
            fill = colour if row.stands else "white"  # So that it reads in greyscale too.
            artists += axes.plot(x, y, "o", color=colour, markerfacecolor=fill, markersize=DOT, clip_on=False)
        drawn.append(artists)
    return drawn


def _colour(words: Words, row: EffectRow) -> str:
    """That of its mark."""
    colours = {
        "supported": GREEN,
        "unchallenged": words.record.presentation.accent,
        "fragile": AMBER,
        "blurred": AMBER,
    }
    return colours.get(row.result.standing.key, GREY) if row.result else GREY


def draw_range(axes: Axes, words: Words, panel: Panel, lines: Sequence[str]) -> None:
    """One coefficient over the refits, on its own scale. A line that the panel lacks is left blank."""
    gauge, accent = Gauge(words), words.record.presentation.accent
    lay_out_rows(axes, len(lines))
    set_scale(
        axes.xaxis,
        [0.0, *(gauge.place(end) for span in panel.lines.values() for end in span)],
        gauge.is_ratio,
    )
    estimate = gauge.place(panel.estimate)
    axes.axvline(estimate, color=GREY, linewidth=0.5, linestyle=":", zorder=1)
    for y, line in enumerate(lines):
        if line not in panel.lines:
            continue
        ends = [gauge.place(end) for end in panel.lines[line]]
        colour = RED if panel.reverses(line) else accent
        if line == "fit" or line.isdigit():
            centre = estimate if line == "fit" else gauge.place(sum(panel.lines[line]) / 2)
            axes.plot(ends, [y, y], color=colour, linewidth=1.3)
            axes.plot(centre, y, "o", color=colour, markersize=DOT, clip_on=False)
        elif line in ("partner", "alone"):
            axes.plot(ends[0], y, "D", color=colour, markersize=DOT - 0.6, clip_on=False)
        else:  # With many rows a range has no width to speak of, and its end marks still show.
            axes.plot(ends, [y, y], color=colour, linewidth=5, alpha=0.45)
            axes.plot(ends, [y, y], "|", color=colour, markersize=7, markeredgewidth=1.1)


def draw_curve(axes: Axes, words: Words, profile: Profile) -> None:
    """How the outcome changes from the input's average, with a band for the interval."""
    gauge, accent = Gauge(words), words.record.presentation.accent
    xs = [float(point.end) for point in profile.curve]
    # At the average itself the change is exactly zero, and has no interval.
    lows = [gauge.place(point.estimate if point.ci_low is None else point.ci_low) for point in profile.curve]
    highs = [
        gauge.place(point.estimate if point.ci_high is None else point.ci_high) for point in profile.curve
    ]
    axes.fill_between(xs, lows, highs, color=accent, alpha=0.2, linewidth=0)
    axes.axhline(0, color=GREY, linewidth=0.6)
    axes.plot(xs, [gauge.place(point.estimate) for point in profile.curve], color=accent, linewidth=1.4)
    axes.plot(float(profile.curve[0].start), 0, "o", color=INK, markerfacecolor="white", markersize=DOT)
    set_scale(axes.xaxis, xs, margin=0)
    set_scale(axes.yaxis, [*lows, *highs], gauge.is_ratio)


# Charts of the overlap: what it costs the fit, the correlations, and a pair's rows and coefficients.

NEGATIVE = "#a8480f"
# Weaker correlations are pale, with dark figures, and stronger ones dark, with white figures. The tints
# between the two are skipped, because neither colour could be read on them.
DARK_FROM, SKIPPED_TINTS, PALEST_TINT = 0.8, 0.3, 0.05
WEAKEST_WITH_SIGN = 0.1  # A cell with no room for its figure has a minus if it is below minus this.
OUTLINE = 2  # In standard deviations.
ZERO_IS_NEAR = 3.0  # In half-widths of a joint region.
ELLIPSE_POINTS = 72


def draw_fit_comparison(axes: Axes, words: Words, models: Sequence[Candidate]) -> list[list[Artist]]:
    """Bars from zero, so that a trifle looks like one. It returns the artists of each row."""
    lay_out_rows(axes, len(models))
    set_scale(
        axes.xaxis, [0.0, *(each.adjusted for each in models), min(1.0, 1.1 * models[0].adjusted)], margin=0
    )
    accent = words.record.presentation.accent
    return [
        [
            *axes.plot(
                [0, each.adjusted], [y, y], color=accent, alpha=0.5 if y else 1.0, linewidth=9, clip_on=False
            )
        ]
        for y, each in enumerate(models)
    ]


def draw_correlations(axes: Axes, words: Words, check: PairCorrelation) -> list[list[Artist]]:
    """A triangle whose columns go by the numbers of its rows. It returns the artists of each row."""
    count = len(check.order)
    axes.set(xlim=(-0.5, max(count - 1.5, 3.5)), ylim=(count - 0.5, -0.5), yticks=[])
    axes.set_xticks(range(count - 1), [str(k) for k in range(1, count)])
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    has_room = axes.bbox.width * INCH / axes.figure.dpi / count > DIGIT_WIDTH * len("−0.00")
    drawn = []
    for y in range(count):
        artists: list[Artist] = []
        for x, value in enumerate(check.matrix[y][:y]):
            is_dark = abs(value) >= DARK_FROM
            tint = (
                PALEST_TINT + (1 - SKIPPED_TINTS - PALEST_TINT) * min(value**2, 1.0) + SKIPPED_TINTS * is_dark
            )
            colour = NEGATIVE if value < 0 else words.record.presentation.accent
            cell = Rectangle(
                (x - 0.48, y - 0.46),
                0.96,
                0.92,
                color=colour,
                alpha=min(tint, 1.0),
                linewidth=0,
                clip_on=False,
            )
            artists.append(axes.add_artist(cell))
            # Cutting digits off never carries a figure across a limit.
            text = words.correlation_text(value)[:6] if has_room else "−" * (value < -WEAKEST_WITH_SIGN)
            if text:
                artists.append(
                    axes.text(
                        x, y, text, color="white" if is_dark else INK, ha="center", va="center_baseline"
                    )
                )
        drawn.append(artists)
    return drawn


def draw_pair(axes: Axes, words: Words, density: Density) -> None:
    """A pair's rows as shaded cells or, if they are too few for that, as an outline. No one row is drawn."""
    x, y, accent = density.x, density.y, words.record.presentation.accent
    if density.counts:
        most = max(map(max, density.counts))
        for across, column in enumerate(density.counts):
            for up, count in enumerate(column):
                if count:  # Small counts are darker than in proportion, so that the cloud keeps its edges.
                    corner, tint = (
                        (x.start + across * x.width, y.start + up * y.width),
                        0.12 + 0.88 * (count / most) ** 0.75,
                    )
                    axes.add_artist(
                        Rectangle(
                            corner, x.width, y.width, color=accent, alpha=tint, linewidth=0, clip_on=False
                        )
                    )
        xs, ys = (
            [x.start, x.start + len(density.counts) * x.width],
            [y.start, y.start + len(density.counts[0]) * y.width],
        )
    else:
        xs, ys = _ellipse((x.mean, y.mean), (OUTLINE * x.spread, OUTLINE * y.spread), density.correlation)
        axes.fill(xs, ys, facecolor=(accent, 0.25), edgecolor=accent, linewidth=0.8)
    set_scale(axes.xaxis, xs)
    set_scale(axes.yaxis, ys)


def draw_joint_region(axes: Axes, words: Words, region: PairRegion) -> None:
    """The confidence ellipse of two coefficients, with a ring at the estimate, and zero if it is near."""
    accent = words.record.presentation.accent
    half_widths = (region.radius * region.errors[0], region.radius * region.errors[1])
    outline = _ellipse(region.estimates, half_widths, region.correlation)
    axes.axhline(0, color=GREY, linewidth=0.6)
    axes.axvline(0, color=GREY, linewidth=0.6)
    axes.fill(*outline, facecolor=(accent, 0.25), edgecolor=accent, linewidth=0.8)
    axes.plot(*region.estimates, "o", color=INK, markerfacecolor="white", markersize=6)
    for axis, values, estimate, half_width in zip(
        (axes.xaxis, axes.yaxis), outline, region.estimates, half_widths, strict=True
    ):
        set_scale(axis, [*values, 0.0] if abs(estimate) < ZERO_IS_NEAR * half_width else values)


def _ellipse(centre: Span, half_widths: Span, correlation: float) -> tuple[list[float], list[float]]:
    """The points (cos(t + d/2), cos(t − d/2)), where cos d is the correlation (Murdoch and Chow, 1996)."""
    half = math.acos(max(-1.0, min(correlation, 1.0))) / 2
    angles = [2 * math.pi * k / ELLIPSE_POINTS for k in range(ELLIPSE_POINTS)]
    return (
        [centre[0] + half_widths[0] * math.cos(t + half) for t in angles],
        [centre[1] + half_widths[1] * math.cos(t - half) for t in angles],
    )
