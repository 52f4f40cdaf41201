"""Charts of the estimates: each input's effect, how far a coefficient moves, and a fitted curve."""

import statistics
from collections.abc import Sequence

from matplotlib.artist import Artist
from matplotlib.axes import Axes

from reportgen.plotting.drawing import lay_out_rows, set_scale
from reportgen.record.profiles import Profile
from reportgen.resources import AMBER, GREEN, GREY, INK, RED
from reportgen.wording.charts import EffectRow, Panel
from reportgen.wording.effects import Gauge
from reportgen.wording.words import Words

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
        if line == "fit":
            axes.plot(ends, [y, y], color=accent, linewidth=1.3)
            axes.plot(estimate, y, "o", color=accent, markersize=DOT, clip_on=False)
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
