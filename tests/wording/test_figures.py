import pytest
from hypothesis import given
from hypothesis import strategies as st

from reportgen.wording import figures

SUPERSCRIPTS = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹−", "-0123456789-", ",")
sizes = st.floats(1e-20, 1e20)
values = st.tuples(sizes, st.sampled_from([1, -1])).map(lambda pair: pair[0] * pair[1])


def read(text):
    return float(text.replace("×10", "e").translate(SUPERSCRIPTS))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (figures.measured(1.5, 0.3014), "1.50"),
        (figures.measured(-1.00001, 39.45), "−1.0"),
        (figures.measured(-3482258.6, 890420.4), "−3,480,000"),
        (figures.measured(-18783.2, 3037.4), "−18,800"),
        (figures.span(-24736.1, -12829.3, 3037.4), "−24,700 to −12,800"),
        (figures.span(31.0, 12829.3, 3037.4), "30 to 12,800"),
        (figures.standard_error(3037.4), "3,000"),
        (figures.measured(-1e-17, 0.3), "0.00"),
        (figures.span(0.80497, 2.19503, 0.3014), "0.80 to 2.20"),
        (figures.span(0.0004, 2.2, 0.5), "0.0004 to 2.20"),
        (figures.significant(9.996, 3, [5, 10]), "9.996"),
        (figures.significant(2.5e-11), "2.50×10⁻¹¹"),
        (figures.near_one(0.9999667), "0.999967"),
        (figures.near_one(-1.0), "−1"),
        (figures.near_one(-0.7996, 2, [0.8]), "−0.7996"),
        (figures.p_value(0.0499, 0.05), "p = 0.0499"),
        (figures.percent(0.9996), "99.96%"),
        (figures.change(-0.00002, 4), "−0.00002"),
        (figures.plain(1.8000000000001), "1.8"),
    ],
)
def test_examples(text, expected):
    assert text == expected


@given(values, st.floats(-1e-3, 1e-3).filter(lambda share: abs(share) > 1e-12))
def test_rounding_never_crosses_a_limit(limit, share):
    limit = float(f"{limit:.2g}")
    value = limit * (1 + share)
    assert (read(figures.significant(value, 3, [limit])) - limit) * (value - limit) > 0


@given(values, st.floats(1e-4, 10))
def test_a_safe_range_is_rounded_outward_and_keeps_its_sign(value, share):
    low, high = (figures.outward(value, abs(value) * share, direction) for direction in (-1, 1))
    assert low <= value <= high
    assert low * value > 0 < high * value
