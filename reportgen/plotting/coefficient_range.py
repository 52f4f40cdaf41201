"""The coefficients whose sign does not hold when rows are left out, each beside its estimate alone."""

from reportgen.plotting.axes import Axis, padded
from reportgen.plotting.canvas import GREY, INK, MUTED, WHITE, Canvas, tint
from reportgen.plotting.chart import Chart, Columns, Strip, column_width
from reportgen.record.checks import RefitStability
from reportgen.record.model import Coefficient
from reportgen.wording import anchors, figures
from reportgen.wording.checks.stability import charted, finding, refit_range
from reportgen.wording.tables import left_out
from reportgen.wording.words import Words

WIDTH = 190.0
MARGIN = 4.0
PITCH = 12.0
ONE_ROW_BAR = 5.0
ONE_TENTH_BAR = 9.0
ONE_TENTH_TINT = 0.25
WITH_OTHERS, ALONE = "in this model", "as the only input"


def coefficient_range(words: Words) -> Chart | None:
    """The chart of the refit-stability check, or None if no sign changes when rows are left out."""
    check = words.record.check(RefitStability)
    names, more = charted(words)
    if check is None or not names:
        return None
    shown = [words.record.coefficients[name] for name in names]
    texts = [refit_range(each.loo_min, each.loo_max) for each in shown]
    texts += [refit_range(each.solo_loo_min, each.solo_loo_max) for each in shown]
    heading = "One row left out"
    columns = Columns(WIDTH, column_width([WITH_OTHERS, ALONE]), column_width([heading, *texts]))
    zero = Canvas(WIDTH, PITCH)
    zero.text(WIDTH / 2, PITCH / 2, "0", "middle", MUTED)
    rows = [Strip("", zero, value=heading, style="header")]
    for position, name in enumerate(names):
        rows += _strips(words, name, columns, shaded=position % 2 == 0)
    notes = ["Each coefficient has its own scale.", *left_out(more, "coefficient", "")]
    with_tenths = any(each.tenth_min is not None for each in shown)
    legend = _legend(words, with_tenths)
    return Chart(finding(words, check), rows, columns, legend=legend, notes=[" ".join(notes).strip()])


def _axis(coefficient: Coefficient) -> Axis:
    """Zero is in the middle of every strip."""
    values = (
        *(coefficient.estimate, coefficient.loo_min, coefficient.loo_max),
        *(coefficient.tenth_min, coefficient.tenth_max),
        *(coefficient.solo, coefficient.solo_loo_min, coefficient.solo_loo_max),
    )
    largest = max(abs(value or 0.0) for value in values)
    return Axis(*padded(-largest, largest, share=0.01), MARGIN, WIDTH - MARGIN)


def _strips(words: Words, name: str, columns: Columns, shaded: bool) -> list[Strip]:
    """One strip for the coefficient in the audited model, and one for its input alone."""
    coefficient, label = words.record.coefficients[name], words.coefficient(name)
    x, accent = _axis(coefficient).place, words.record.presentation.accent
    moves = refit_range(coefficient.loo_min, coefficient.loo_max)
    estimate = figures.measured(coefficient.estimate, coefficient.se)
    description = f"{label}: {estimate}, and {moves} with one row left out."
    canvas = Canvas(WIDTH, columns.height_for(label, least=PITCH), description)
    y = canvas.height / 2
    if coefficient.tenth_min is not None and coefficient.tenth_max is not None:
        pale = tint(accent, ONE_TENTH_TINT)
        canvas.bar(x(coefficient.tenth_min), x(coefficient.tenth_max), y, ONE_TENTH_BAR, pale)
    if coefficient.loo_min is not None and coefficient.loo_max is not None:
        canvas.bar(x(coefficient.loo_min), x(coefficient.loo_max), y, ONE_ROW_BAR, accent)
    canvas.line([x(0.0)] * 2, [0, canvas.height], INK)
    canvas.dot(x(coefficient.estimate or 0.0), y, WHITE, INK)
    anchor = anchors.of_term(words.record, coefficient.term or "")
    strips = [Strip(label, canvas, WITH_OTHERS, value=moves, shaded=shaded, anchor=anchor)]
    if coefficient.solo is None or not words.several_inputs:
        return strips

    moves = refit_range(coefficient.solo_loo_min, coefficient.solo_loo_max)
    description = (
        f"{label} {ALONE}: {figures.significant(coefficient.solo)}, and {moves} with one row left out."
    )
    canvas = Canvas(WIDTH, PITCH, description)
    if coefficient.solo_loo_min is not None and coefficient.solo_loo_max is not None:
        canvas.bar(x(coefficient.solo_loo_min), x(coefficient.solo_loo_max), PITCH / 2, ONE_ROW_BAR, GREY)
    canvas.line([x(0.0)] * 2, [0, PITCH], INK)
    canvas.dot(x(coefficient.solo), PITCH / 2, WHITE, INK)
    return [*strips, Strip("", canvas, ALONE, value=moves, shaded=shaded)]


def _legend(words: Words, with_tenths: bool) -> list[Strip]:
    accent = words.record.presentation.accent
    estimate, one_row, one_tenth = Canvas(6, 9), Canvas(14, 9), Canvas(14, 9)
    estimate.dot(3, 4.5, WHITE, INK)
    one_row.bar(0, 14, 4.5, ONE_ROW_BAR, accent)
    one_tenth.bar(0, 14, 4.5, ONE_TENTH_BAR, tint(accent, ONE_TENTH_TINT))
    legend = [Strip("Estimate", estimate), Strip("Range with any one row left out", one_row)]
    if with_tenths:
        legend.append(Strip("With a tenth of the rows left out", one_tenth))
    return legend
