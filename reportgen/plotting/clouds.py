"""The rows of a closely correlated pair as a grid of shaded cells. No single row is drawn."""

from dataclasses import replace

from reportgen.plotting.axes import Frame, ellipse, padded
from reportgen.plotting.canvas import Canvas, tint
from reportgen.plotting.chart import Chart, Strip
from reportgen.record.checks import Bins, Density, PairCorrelation
from reportgen.record.model import FEWEST_QUOTED_ROWS
from reportgen.wording.checks.inputs import correlation
from reportgen.wording.figures import ROUNDING_NEAR_ONE
from reportgen.wording.shapes import with_unit
from reportgen.wording.words import Words

PALEST_TINT = 0.12
OUTLINE = 2  # In standard deviations.
GAP = 0.2  # Around each cell.


def clouds(words: Words, group: int) -> list[Chart]:
    """The pictures of the pairs in the group with this index."""
    check, members = words.record.check(PairCorrelation), words.record.groups[group].members
    return [_chart(words, each) for each in (check.densities if check else ()) if each.terms[0] in members]


def _chart(words: Words, density: Density) -> Chart:
    first, second = map(words.term, density.terms)
    how = "rise and fall together" if density.correlation > 0 else "move in opposite ways"
    title = f"{first} and {second} {how} (correlation {correlation(words, density.correlation)})"
    x_title, y_title = (_axis_title(words, term) for term in density.terms)
    chart = Chart(title, x_title=x_title, y_title=y_title)
    return _with_cells(words, density, chart) if density.counts else _with_outline(words, density, chart)


def _with_cells(words: Words, density: Density, chart: Chart) -> Chart:
    columns, rows = len(density.counts), len(density.counts[0])
    frame = Frame(_range(density.x, columns), _range(density.y, rows), f"{chart.title}.")
    counts = [count for column in density.counts for count in column if count]
    fewest, most = min(counts), max(counts)
    for across, column in enumerate(density.counts):
        left, right = (frame.x.place(_edge(density.x, k)) for k in (across, across + 1))
        for up, count in enumerate(column):
            if count:
                bottom, top = (frame.y.place(_edge(density.y, k)) for k in (up, up + 1))
                frame.canvas.box(left + GAP, right - GAP, top + GAP, bottom - GAP, _shade(words, count, most))
    legend = []
    for count in sorted({fewest, most}):
        swatch = Canvas(9, 8)
        swatch.box(0, 9, 0, 8, _shade(words, count, most))
        legend.append(Strip(f"{count:,} rows", swatch))

    note, observations = _what_parts_them(density), words.record.rows.observations
    if hidden := observations - sum(counts):
        note += (
            f" Cells of under {FEWEST_QUOTED_ROWS} rows, and far outliers, are not drawn:"
            f" {hidden:,} of the {observations:,} rows."
        )
    return replace(chart, drawing=frame.canvas, legend=legend, notes=[note])


def _with_outline(words: Words, density: Density, chart: Chart) -> Chart:
    """For rows too few to fill cells: the ellipse that has their means, spreads and correlation."""
    x, y, accent = density.x, density.y, words.record.presentation.accent
    xs, ys = ellipse((x.mean, y.mean), (OUTLINE * x.spread, OUTLINE * y.spread), density.correlation)
    frame = Frame(padded(min(xs), max(xs), 0.04), padded(min(ys), max(ys), 0.04), f"{chart.title}.")
    frame.polygon(xs, ys, tint(accent, 0.25), accent)
    note = (
        f"{_what_parts_them(density)} The outline shows the rows’ spread, to {OUTLINE} standard deviations."
    )
    if not words.record.controls.terms:  # What controls leave of the rows is never counted in cells.
        note += " They are too few to draw without giving one away."
    return replace(chart, drawing=frame.canvas, notes=[note])


def _what_parts_them(density: Density) -> str:
    if 1 - abs(density.correlation) < ROUNDING_NEAR_ONE:
        return "Every row lies on one line, so nothing tells the two apart."
    return "Only rows away from the diagonal tell the two apart."


def _edge(bins: Bins, index: int) -> float:
    return bins.start + index * bins.width


def _range(bins: Bins, count: int) -> tuple[float, float]:
    return padded(bins.start, _edge(bins, count), share=0.04)


def _shade(words: Words, count: int, most: int) -> str:
    """Small counts are a little darker than in proportion, so that the cloud keeps its edges."""
    return tint(words.record.presentation.accent, PALEST_TINT + (1 - PALEST_TINT) * (count / most) ** 0.75)


def _axis_title(words: Words, term: str) -> str:
    name = with_unit(words, words.record.terms[term].label)
    return f"{name}, beyond what the controls explain" if words.record.controls.terms else name
