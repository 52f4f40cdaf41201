"""Where the package's own files are."""

import hashlib
from functools import cache
from pathlib import Path
from typing import Literal

PACKAGE = Path(__file__).parent
# In a checkout without symbolic links, the link to the templates is a plain file.
TEMPLATES = PACKAGE / "templates" if (PACKAGE / "templates").is_dir() else PACKAGE.parent / "templates"
PAGE_SCRIPT = TEMPLATES / "slider.js"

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
    digest = hashlib.sha256()
    for path in [PACKAGE / "phrases.py", *sorted(sources), *sorted(TEMPLATES.rglob("*.j2")), PAGE_SCRIPT]:
        digest.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:16]
