"""The fitted shape of each input that enters the model as a curve, with its band."""

from reportgen.plotting.axes import LARGEST_LOG_RATIO, Frame, padded
from reportgen.plotting.canvas import INK, WHITE, tint
from reportgen.plotting.chart import Chart
from reportgen.record.profiles import Profile
from reportgen.wording import shapes
from reportgen.wording.effect_texts import change_title, ratio_title
from reportgen.wording.words import Words

MOST_CURVES = 6
BAND_TINT = 0.22


def curves(words: Words) -> list[Chart]:
    """The curves of the first inputs that have one, those whose claims stand first."""
    claims = sorted(words.separate, key=lambda claim: -claim.verdict.rank)
    profiles = {claim.subject: words.record.profiles.get(claim.subject) for claim in claims}
    curved = [(name, profile) for name, profile in profiles.items() if profile and profile.curve]
    return [_chart(words, name, profile) for name, profile in curved[:MOST_CURVES]]


def _chart(words: Words, name: str, profile: Profile) -> Chart:
    title, accent = shapes.finding(words, name, profile), words.record.presentation.accent
    xs = [float(point.end) for point in profile.curve]
    ys = [point.estimate for point in profile.curve]
    # At the average itself the change is exactly zero, and has no interval.
    lows = [point.estimate if point.ci_low is None else point.ci_low for point in profile.curve]
    highs = [point.estimate if point.ci_high is None else point.ci_high for point in profile.curve]
    y_range = padded(min(lows), max(highs), share=0.04)
    ratio = ratio_title(words) if max(map(abs, y_range)) < LARGEST_LOG_RATIO else None
    frame = Frame((xs[0], xs[-1]), y_range, f"{title}.", y_as_ratios=bool(ratio))

    frame.polygon([*xs, *reversed(xs)], [*lows, *reversed(highs)], tint(accent, BAND_TINT))
    frame.dash_y(0.0)
    frame.canvas.line(list(map(frame.x.place, xs)), list(map(frame.y.place, ys)), accent, 1.4)
    frame.canvas.dot(frame.x.place(float(profile.curve[0].start)), frame.y.place(0.0), WHITE, INK)
    return Chart(
        title,
        drawing=frame.canvas,
        x_title=shapes.with_unit(words, name),
        y_title=ratio or change_title(words),
        notes=[shapes.note(words, name, profile)],
    )
