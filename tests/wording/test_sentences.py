"""Every sentence is composed from the record, for any data."""

import html
import re

import numpy as np
import pytest
from support import BOTH, EXAMPLES, TEN_MONTHS, design, normal

import reportgen

DATA = design(90)
ODD_AUDITS = {
    "screen": lambda: reportgen.audit(DATA, inputs="a,b,g"),
    "two rows": lambda: reportgen.audit(DATA[:2], "y ~ a"),
    "three rows": lambda: reportgen.audit(DATA[:3], "y ~ a"),
    "more columns than rows": lambda: reportgen.audit(normal(3, "y a b c d"), outcome="y"),
    "only a constant": lambda: reportgen.audit(DATA.assign(k=2), "y ~ k"),
    "zeros and no intercept": lambda: reportgen.audit(DATA.assign(k=0), "y ~ 0 + k + a + b"),
    "perfect": lambda: reportgen.audit(DATA.assign(y=DATA.a - DATA.b), "y ~ a + b + g", by="site"),
    "doubled category": lambda: reportgen.audit(DATA.assign(h=DATA.g), "y ~ a * g + h"),
    "separated": lambda: reportgen.audit(
        DATA.assign(event=DATA.a > 0), "event ~ a + b", family="binomial", by="g"
    ),
    "tiny units": lambda: reportgen.audit(
        DATA.assign(a=DATA.a * 1e-14, y=DATA.y * 1e12), "y ~ a + b", claims=["a > b"]
    ),
    "huge ratio": lambda: reportgen.audit(
        DATA.assign(b=DATA.a + DATA.c / 1e6), "event ~ a + b", family="binomial"
    ),
    "prediction": lambda: reportgen.audit(
        DATA, "y ~ a + b", new_data=normal(20, "a b"), purpose="prediction"
    ),
    "counted": lambda: reportgen.audit(
        DATA, "cost ~ a + b + g", family="gamma", freq_weights="n", cov="cluster:g"
    ),
    "mismatch": lambda: reportgen.audit(DATA, "y ~ a + b", reported={"a": 5.0, "z": 1.0}),
}


def text_of(audit, folder):
    audit.save(folder / "audit.html")
    page = re.sub(
        r"<(style|script)\b.*?</\1>", "", (folder / "audit.html").read_text("utf-8"), flags=re.DOTALL
    )
    return " ".join(
        html.unescape(re.sub(r"<[^>]*>", " ", re.sub("</?(a|b|span)\\b[^>]*>", "", page))).split()
    )


@pytest.mark.parametrize("name", ODD_AUDITS)
def test_odd_audits_read_as_prose(name, tmp_path):
    audit = ODD_AUDITS[name]()
    text = text_of(audit, tmp_path)
    audit.save(tmp_path / "audit.md", tmp_path / "audit.json")
    assert not re.search(
        r"\bNone\b(?! shows| that| of|:)"
        r"|\bnan\b|\binf\b|\(\)| \.|\.\.| ,|\b1 (rows|terms|columns|coefficients)\b",
        text,
    )
    assert reportgen.load(tmp_path / "audit.json").record == audit.record


def test_the_ten_months(tmp_path):
    text = text_of(reportgen.audit(TEN_MONTHS, BOTH), tmp_path)
    for expected in (
        "nakshatra and chandana are near copies (correlation 0.999967)",
        "the data cannot separate their effects",
        "0.81 to 2.19",
        "15,001",
    ):
        assert expected in text


def test_the_conclusion_names_complete_separation(tmp_path):
    text = text_of(ODD_AUDITS["separated"](), tmp_path)
    expected = "The inputs predict 90 rows with certainty, so there is no finite estimate for a and b."
    assert expected in text


def test_a_fragile_claim_says_what_broke_it(tmp_path):
    text = text_of(reportgen.audit(EXAMPLES / "marketing-mix" / "audit.toml"), tmp_path)
    assert "It fails without row 102." in text
    assert "“Posters lift sales.”" in text


def test_a_logistic_report_does_not_assume_least_squares(tmp_path):
    text = text_of(reportgen.audit(EXAMPLES / "scorecard" / "audit.toml"), tmp_path)
    assert "event: defaulted = yes" in text
    assert "Odds ratio" in text
    assert not re.search("(?i)least squares|squared errors|adjusted R²", text)


def test_losing_many_rows_is_said_on_page_one():
    gappy = DATA.assign(a=np.where(DATA.index < 10, np.nan, DATA.a))
    assert "11% of the rows could not be used" in reportgen.audit(gappy, "y ~ a")._repr_html_()
    assert (
        "could not be used"
        not in reportgen.audit(gappy[1:].reindex(range(1, 90)).iloc[1:], "y ~ a")._repr_html_()
    )


def test_a_cluster_column_keeps_the_comma_in_its_name(tmp_path):
    data = DATA.rename(columns={"site": "town, state"})
    page = text_of(reportgen.audit(data, "y ~ a + c", cov="cluster:`town, state`,g"), tmp_path)
    assert "errors clustered by town, state and g" in page
    assert re.search(r"clustered by town, state \(\d clusters\) and by g", page)
