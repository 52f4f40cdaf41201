"""The package's own files, fonts and colours."""

import hashlib
from functools import cache
from pathlib import Path
from typing import Literal

PACKAGE = Path(__file__).parent
# In a checkout without symbolic links, the link to the templates is a plain file.
TEMPLATES = PACKAGE / "templates" if (PACKAGE / "templates").is_dir() else PACKAGE.parent / "templates"
CATALOGUE = TEMPLATES / "catalogue.toml"
PAGE_SCRIPT = TEMPLATES / "slider.js"

# The colours of the pages, the charts and the Word file.
INK, MUTED, GREY, RULE, WASH = "#1d232b", "#565f6b", "#7d8692", "#d5d9de", "#f1f4f7"
GREEN, AMBER, RED = "#1c6b40", "#8a5a00", "#a72a22"

FONT_FAMILY = "Source Sans 3"
REGULAR = 400
SEMIBOLD = 600
FONT_WEIGHTS = {REGULAR: "Regular", SEMIBOLD: "Semibold"}


def font_file(weight: int, suffix: Literal["ttf", "woff2"]) -> Path:
    """The shipped font of this CSS weight, in this format."""
    return TEMPLATES / "fonts" / f"SourceSans3-{FONT_WEIGHTS[weight]}.{suffix}"


@cache
def wording_fingerprint() -> str:
    """A short hash that changes whenever the same record could give other pages."""
    sources = [
        path for stage in ("wording", "plotting", "rendering") for path in (PACKAGE / stage).rglob("*.py")
    ]
    templates = [*sorted(TEMPLATES.rglob("*.j2")), CATALOGUE, PAGE_SCRIPT]
    digest = hashlib.sha256()
    for path in [PACKAGE / "phrases.py", Path(__file__), *sorted(sources), *templates]:
        digest.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:16]
