"""The HTML is a page: it links both ways, its lists open, and its tables can be saved."""

import csv
import io
import json
import re

import pytest
from support import EXAMPLES, design, normal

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
    page = opened(mix, java_script_enabled=False)
    for where, words, target in [
        ("#decision .rulings", "C2", "#claim-2"),
        ("#claim-2", "video", "#input-2"),
        ("#input-2", "Group 2", "#group-2"),
        ("#groups", "tv", "#input-1"),
        ("#input-1", "C2", "#claim-2"),
        ("nav", "Findings", "#findings"),
        ("#finding-1", "price", "#input-7"),
        ("#input-7", "Finding F1", "#finding-1"),
        ("nav", "Decision", "#decision"),
        ("#decision .chart", "search", "#input-3"),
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


def test_a_shortened_list_opens(opened, wide):
    page = opened(wide, java_script_enabled=False)
    rows = page.locator("#claims tbody tr:visible")
    assert rows.count() < len(wide.claims)
    page.locator("#claims > details > summary").click()
    assert rows.count() == len(wide.claims)


def test_nothing_is_cut_on_a_phone_and_nothing_looks_like_a_field(opened, mix, wide):
    for audit in (mix, wide):
        page = opened(audit)
        assert page.evaluate(CUT) == []
        assert page.locator(".response:visible, .sign-off:visible").count() == 0


def test_the_tables_and_the_record_can_be_saved(opened):
    audit = reportgen.audit(design().rename(columns={"a": "=1+1"}), outcome="y", inputs=["=1+1", "c"])
    page = opened(audit)

    def saved(name):
        with page.expect_download() as download:
            page.get_by_role("link", name=name).click()
        assert download.value.suggested_filename == name
        return download.value.path().read_text("utf-8-sig")

    assert json.loads(saved("audit.json")) == audit.to_dict()
    rows = list(csv.DictReader(io.StringIO(saved("coefficients.csv"))))
    assert [float(row["Estimate"]) for row in rows] == [each.estimate for each in audit.coefficients.values()]
    assert re.match("'.?=1", rows[1]["Coefficient"])  # A spreadsheet takes it as text.


def test_a_column_named_like_a_claim_is_no_link(tmp_path):
    reportgen.audit(design().rename(columns={"a": "C2"}), "y ~ C2 + c").save(tmp_path / "audit.html")
    assert 'href="#claim-2"' not in (tmp_path / "audit.html").read_text("utf-8")
