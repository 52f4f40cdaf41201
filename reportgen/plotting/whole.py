"""The charts as matplotlib figures that stand alone, with their names and titles."""

import textwrap
from collections.abc import Iterator, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from reportgen.plotting import drawing
from reportgen.plotting.charts import (
    draw_correlations,
    draw_curve,
    draw_effects,
    draw_fit_comparison,
    draw_joint_region,
    draw_pair,
    draw_range,
)
from reportgen.wording.document import Document
from reportgen.wording.effects import Gauge

# In inches.
WIDTH, ROW_HEIGHT, FRAME_HEIGHT = 7.0, 0.22, 0.9
TWO_AXES = (4.0, 3.0)
PANELS_ACROSS = 3
LONGEST_LINE = 32  # Characters.


@drawing.settings()
def figures(document: Document) -> dict[str, Figure]:
    """By name. A chart that the report does not have is absent."""
    return dict([*_main_charts(document), *_lookups(document)])


def _main_charts(document: Document) -> Iterator[tuple[str, Figure]]:
    words = document.words
    if rows := document.effects:
        figure, axes = _with_rows(len(rows), words.say("charts.effects"))
        draw_effects(axes, words, rows)
        names = [f"{row.label} ({row.step})" if row.step else row.label for row in rows]
        _name_rows(
            axes, names, [f"{row.value}  {row.result.standing.word if row.result else ''}" for row in rows]
        )
        axes.set_xlabel(Gauge(words).title)
        yield "effects", figure
    if document.panels:
        yield "coefficient_range", _coefficient_range(document)
    if models := document.candidates:
        figure, axes = _with_rows(len(models), document.fit_title)
        draw_fit_comparison(axes, words, models)
        _name_rows(axes, [each.name for each in models], [each.value for each in models])
        axes.set_xlabel(words.say("charts.adjusted", measure=words.r_squared))
        yield "fit_comparison", figure


def _coefficient_range(document: Document) -> Figure:
    panels, lines = document.panels, document.range_lines
    across = min(len(panels), PANELS_ACROSS)
    bands = -(-len(panels) // across)
    figure = Figure((WIDTH, bands * (len(lines) * ROW_HEIGHT + FRAME_HEIGHT)), layout="constrained")
    figure.suptitle(document.range_title, wrap=True)
    figure.supxlabel(Gauge(document.words).title, fontsize="medium")
    for k, panel in enumerate(panels):
        axes = figure.add_subplot(bands, across, k + 1)
        draw_range(axes, document.words, panel, list(lines))
        axes.set_title(textwrap.fill(panel.title, LONGEST_LINE), fontsize="medium")
        if k % across == 0:
            _name_rows(axes, list(lines.values()))
    return figure


def _lookups(document: Document) -> Iterator[tuple[str, Figure]]:
    words, lookups = document.words, document.lookups
    if check := lookups.correlations:
        figure, axes = _with_rows(len(check.order), words.say("checks.pair_correlation.title"))
        draw_correlations(axes, words, check)
        _name_rows(axes, [f"{words.term(name)}  {k}" for k, name in enumerate(check.order, start=1)])
        yield "correlations", figure
    for name, profile in lookups.curves.items():
        figure, axes = _with_two_axes(words.with_unit(name), Gauge(words).title)
        draw_curve(axes, words, profile)
        yield f"curve:{name}", figure
    for group in words.record.groups:
        for density in lookups.densities(group):
            figure, axes = _with_two_axes(*map(lookups.axis_title, density.terms))
            draw_pair(axes, words, density)
            yield f"pair:{','.join(density.terms)}", figure
        if region := group.region:
            figure, axes = _with_two_axes(
                *(
                    words.say("charts.coefficient", name=words.coefficient(each))
                    for each in region.coefficients
                )
            )
            draw_joint_region(axes, words, region)
            yield f"joint_region:{','.join(region.coefficients)}", figure


def _with_rows(count: int, title: str) -> tuple[Figure, Axes]:
    figure = Figure((WIDTH, count * ROW_HEIGHT + FRAME_HEIGHT), layout="constrained")
    figure.suptitle(title, wrap=True)
    return figure, figure.add_subplot()


def _with_two_axes(across: str, up: str) -> tuple[Figure, Axes]:
    figure = Figure(TWO_AXES, layout="constrained")
    return figure, figure.add_subplot(xlabel=across, ylabel=up)


def _name_rows(axes: Axes, names: Sequence[str], values: Sequence[str] = ()) -> None:
    """The names go on the left, and the values on the right."""
    shortened = [name if len(name) <= 2 * LONGEST_LINE else f"{name[: 2 * LONGEST_LINE]}…" for name in names]
    axes.set_yticks(range(len(names)), shortened)
    axes.tick_params(axis="y", length=0, pad=6)
    for y, value in enumerate(values):
        axes.text(1.03, y, value, transform=axes.get_yaxis_transform(), va="center_baseline")
