"""The HTML is a page: it links both ways, its lists open, and its tables can be saved."""

import csv
import io
import json
import re

import pytest
from support import EXAMPLES, claim, design, normal

import reportgen

# The texts that a reader cannot see whole: those beyond the screen, or beyond their own cell.
CUT = """() => {
  document.querySelectorAll("details").forEach(each => each.open = true);
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), cut = [];
  while (walker.nextNode()) {
    const text = walker.currentNode, range = document.createRange();
    range.selectNodeContents(text);
    const box = range.getBoundingClientRect(), cell = text.parentElement.closest("td, th");
    const edge = Math.min(innerWidth, cell ? cell.getBoundingClientRect().right : Infinity);
    if (text.data.trim() && box.width && box.right > edge + 1) cut.push(text.data);
  }
  return cut;
}"""
IN_VIEW = """() => {
  const top = document.querySelector(":target").getBoundingClientRect().top;
  return top >= document.querySelector("nav").getBoundingClientRect().bottom - 1 && top < innerHeight;
}"""


@pytest.fixture(scope="module")
def wide():
    names = [f"input_with_a_long_name_{k}" for k in range(17)]
    data = normal(90, " ".join(["y", *names]))
    data[names[1]] = data[names[0]] + data[names[1]] / 30
    return reportgen.audit(data.assign(y=1e7 * (data.y + data[names[0]])), outcome="y")


@pytest.fixture(scope="module")
def mix():
    return reportgen.audit(EXAMPLES / "marketing-mix" / "audit.toml")


def test_links_lead_to_the_evidence_and_back(opened, mix):
    first = mix.findings[0].id
    page = opened(mix, java_script_enabled=False)
    for where, words, target in [
        ("#decision .rulings", "2", "#claim-2"),
        ("nav", "Findings", "#findings"),
        (f"#finding-{first}", "price", "#input-7"),
        ("#input-7", first, f"#finding-{first}"),
        ("nav", "Answer", "#decision"),
        ("#decision .chart", "search", f"#claim-{mix.claims.index(claim(mix, 'direction', 'search')) + 1}"),
    ]:
        page.locator(where).get_by_role("link", name=words, exact=True).first.click()
        assert page.url.endswith(target)
        assert page.evaluate(IN_VIEW), target


def test_every_link_has_one_place_to_go(opened, mix, wide):
    for audit in (mix, wide, reportgen.audit(design(), inputs="a,b,g")):
        page = opened(audit)
        places = page.eval_on_selector_all("[id]", "all => all.map(each => each.id)")
        links = page.eval_on_selector_all("a[href^='#']", "all => all.map(each => each.hash.slice(1))")
        assert len(places) == len(set(places))
        assert set(links) <= set(places)


def test_the_contents_stay_in_reach(opened, mix):
    page = opened(mix)
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    box = page.locator("nav").bounding_box()
    assert box["y"] == 0
    assert box["height"] < 80


def test_every_claim_can_be_looked_up(opened, wide):
    page = opened(wide, java_script_enabled=False)
    rows = page.locator("[id^='claim-']:visible")
    assert rows.count() == 0
    page.locator("#lookups summary").first.click()
    assert rows.count() == len(wide.claims)


def test_nothing_is_cut_on_a_phone_and_nothing_looks_like_a_field(opened, mix, wide):
    for audit in (mix, wide):
        page = opened(audit)
        assert page.evaluate(CUT) == []
        assert page.locator(".response:visible, .sign-off:visible").count() == 0


def test_the_tables_and_the_record_can_be_saved(opened):
    audit = reportgen.audit(design().rename(columns={"a": "=1+1"}), outcome="y", inputs=["=1+1", "c"])
    page, names = opened(audit), []

    def saved(name):
        with page.expect_download() as download:
            page.get_by_role("link", name=name).click()
        names.append(download.value.suggested_filename)
        return download.value.path().read_text("utf-8-sig")

    assert json.loads(saved("The record")) == audit.to_dict()
    rows = list(csv.DictReader(io.StringIO(saved("Coefficients"))))
    page = opened(reportgen.audit(design(), "y ~ a"))
    saved("Coefficients")
    assert len(set(names)) == 3
    assert [float(row["Estimate"]) for row in rows] == [each.estimate for each in audit.coefficients.values()]
    assert re.match("'.?=1", rows[1]["Coefficient"])  # A spreadsheet takes it as text.


def test_a_download_gives_a_claim_in_the_units_of_its_sentence(opened):
    data = design(200).assign(a=lambda d: 30 * d.a)
    page = opened(reportgen.audit(data, "y ~ a + c"))
    with page.expect_download() as download:
        page.get_by_role("link", name="Claims (CSV)").click()
    row = next(csv.DictReader(io.StringIO(download.value.path().read_text("utf-8-sig"))))
    assert f"about {float(row['Estimate']):.2f} higher for each rise of 10 in a" in " ".join(row.values())
