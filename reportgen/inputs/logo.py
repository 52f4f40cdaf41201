"""Reads the logo that a report shows on its first page."""

import base64
import io
from pathlib import Path

from reportgen.errors import ReportgenError
from reportgen.paths import file_contents

MAX_BYTES = 5_000_000
MAX_PIXELS = (900, 300)


def logo_uri(path: Path) -> str:
    """The picture as a `data:` URI: a small PNG on white, without the metadata of its file."""
    from PIL import Image

    content = io.BytesIO(file_contents(path, MAX_BYTES))
    try:
        picture = Image.open(content, formats=("PNG", "JPEG"))
        picture.thumbnail(MAX_PIXELS)
        on_white = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise ReportgenError(
            f"The logo {path} cannot be read as a picture. Give a PNG or JPEG file."
        ) from error
    png = io.BytesIO()
    on_white.convert("RGB").save(png, "PNG")
    return "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()
