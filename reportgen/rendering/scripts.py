"""The one script that an HTML report may run, and the Content Security Policy that forbids any other.

Templates may be someone else's. A browser obeys a policy only from the point where it stands, and a
later one can only add limits. So ours opens the file, before anything that a template wrote.
"""

import base64
import hashlib
import re

from reportgen.resources import PAGE_SCRIPT

# The plain opening of a page, which is written again with the policy in it. Every part may be absent.
_OPENING = re.compile(
    r'\s*(<!doctype html>)?\s*(?P<html><html lang="[a-z-]+">)?\s*(<head>)?\s*(<meta charset="utf-8">)?\s*',
    re.IGNORECASE | re.ASCII,
)


def own_script() -> str:
    """The script element that makes the sliders work."""
    return f"<script>{_script_text()}</script>\n"


def with_policy(html: str) -> str:
    """The page under a policy that allows no request, and no script but `own_script()`."""
    opening = _OPENING.match(html)
    assert opening is not None
    # No policy covers <meta http-equiv="refresh">, which would take the reader to another page. With its
    # hyphen as an entity, the word reads the same in text, and means nothing as an attribute.
    rest = re.sub("(?i)(http)-(equiv)", r"\1&#45;\2", html[opening.end() :])
    return (
        f"<!doctype html>\n{opening['html'] or '<html>'}\n<head>\n"
        '<meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_policy()}">\n{rest}'
    )


def _policy() -> str:
    script_hash = base64.b64encode(hashlib.sha256(_script_text().encode()).digest()).decode()
    return (
        f"default-src 'none'; script-src 'sha256-{script_hash}'; style-src 'unsafe-inline'; img-src data:;"
        " font-src data:; base-uri 'none'; form-action 'none'"
    )


def _script_text() -> str:
    return PAGE_SCRIPT.read_text("utf-8")
