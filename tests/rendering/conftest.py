import shutil

import pytest

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")


@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        pytest.skip("Chromium is not installed, so the HTML is not tried in a browser")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-background-networking"])


@pytest.fixture
def opened(browser, tmp_path):
    """Call it to open an audit's HTML on a phone. It fails if the page makes a request or logs anything."""

    def open_report(audit, **options):
        path = tmp_path / "audit.html"
        audit.save(path)
        page, events = browser.new_page(viewport={"width": 390, "height": 800}, **options), []
        page.on("console", lambda message: events.append(message.text))
        page.on("pageerror", lambda error: events.append(str(error)))
        page.on("request", lambda request: request.url.startswith("data:") or events.append(request.url))
        page.goto(path.as_uri())
        assert events == [path.as_uri()]
        return page

    return open_report
