"""Where the package's own files are."""

import hashlib
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parent
# In a checkout without symbolic links, the link to the templates is a plain file.
TEMPLATES = PACKAGE / "templates" if (PACKAGE / "templates").is_dir() else PACKAGE.parent / "templates"
FONT_FAMILY = "Source Sans 3"
FONT_WEIGHTS = {400: "Regular", 600: "Semibold"}


def font_file(weight: int, suffix: str) -> Path:
    return TEMPLATES / "fonts" / f"SourceSans3-{FONT_WEIGHTS[weight]}.{suffix}"


@cache
def wording_fingerprint() -> str:
    """Changes whenever the same record could give other pages."""
    sources = [
        path for stage in ("wording", "plotting", "rendering") for path in (PACKAGE / stage).rglob("*.py")
    ]
    digest = hashlib.sha256()
    for path in [PACKAGE / "phrases.py", *sorted(sources), *sorted(TEMPLATES.rglob("*.j2"))]:
        digest.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:16]
