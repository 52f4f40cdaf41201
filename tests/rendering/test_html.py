import pytest
from support import BOTH, EXAMPLES, TEN_MONTHS, design

import reportgen

HOSTILE = '</script><img src=x onerror="document.title=1">{{7*7}}'


@pytest.mark.parametrize("settings", sorted(EXAMPLES.glob("*/audit.toml")), ids=lambda path: path.parent.name)
def test_examples_on_a_phone(opened, settings):
    page = opened(reportgen.audit(settings))
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    targets = page.eval_on_selector_all(
        "nav a", "links => links.map(link => !!document.querySelector(link.hash))"
    )
    assert len(targets) >= 4
    assert all(targets)


def test_long_and_hostile_names_stay_text(opened):
    names = {"a": HOSTILE, "b": "x" * 60, "c": "<svg onload=1>"}
    audit = reportgen.audit(
        design().rename(columns=names),
        outcome="y",
        inputs=list(names.values()),
        title=HOSTILE,
        author=HOSTILE,
        by="site",
    )
    page = opened(audit)
    assert (page.title(), page.locator("img:not(.drawn)").count()) == (HOSTILE, 0)
    assert (
        page.evaluate("JSON.parse(document.getElementById('reportgen-record').textContent)")
        == audit.to_dict()
    )
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_it_is_complete_without_scripts(opened):
    page = opened(reportgen.audit(TEN_MONTHS, BOTH), java_script_enabled=False)
    page.get_by_text("The inputs that overlap", exact=True).click()
    assert not page.locator(".slider").is_visible()
    assert "The average of nakshatra and chandana" in page.locator("main").inner_text()


def test_a_printout_has_what_the_page_folds(opened):
    page = opened(reportgen.audit(TEN_MONTHS, BOTH))
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator("#claim-2").is_visible()
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    assert not page.locator("#claim-2").is_visible()


def test_a_notebook_is_not_restyled():
    shown = reportgen.audit(
        design().rename(columns={"a": HOSTILE}), outcome="y", inputs=[HOSTILE]
    )._repr_html_()
    assert "Supported" in shown
    assert not any(tag in shown for tag in ("<style", "<script", "<img"))


MARK = "document.documentElement.dataset.ran = 1"
SHIPPED = '{% include "default/report.html.j2" %}'


@pytest.mark.parametrize(
    "template",
    [
        f"<script>{MARK}</script>{SHIPPED}",
        f'<!doctype html><html lang="en" onclick="{MARK}"><head><script>{MARK}</script></head>{SHIPPED}',
        f"""<meta http-equiv="Content-Security-Policy" content="script-src 'unsafe-inline'">{SHIPPED}"""
        f"<script>{MARK}</script>",
        f'<!-- <head> --><img src="data:," onerror="{MARK}"><svg onload="{MARK}"></svg>{SHIPPED}',
        f'<iframe srcdoc="<script>parent.{MARK}</script>"></iframe>{SHIPPED}',
        f'<META HTTP-EQUIV="refresh" content="0; url=other.html">{SHIPPED}',
    ],
    ids=["first", "in a head", "own policy", "handlers", "frame", "redirect"],
)
def test_a_template_runs_no_script(browser, template, tmp_path):
    (tmp_path / "report.html.j2").write_text(template)
    (tmp_path / "other.html").write_text(f"<script>{MARK}</script>")
    reportgen.audit(TEN_MONTHS, BOTH, templates=tmp_path).save(tmp_path / "audit.html")
    page = browser.new_page()
    page.goto((tmp_path / "audit.html").as_uri())
    page.locator("h1").click()
    assert page.url.endswith("audit.html")
    assert page.locator("html").get_attribute("data-ran") is None
    assert page.locator(".slider").get_attribute("hidden") is None  # Our own script still runs.


def test_the_script_still_runs_after_line_endings_change(browser, tmp_path):
    path = tmp_path / "audit.html"
    reportgen.audit(TEN_MONTHS, BOTH).save(path)
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    page = browser.new_page()
    page.goto(path.as_uri())
    assert page.locator(".slider").get_attribute("hidden") is None
