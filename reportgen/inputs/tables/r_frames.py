"""A data frame that R saved, as a source."""

from pathlib import Path

from reportgen.errors import ReportgenError
from reportgen.inputs.r.files import chosen, objects_in, reading_r
from reportgen.inputs.r.frames import as_pandas, declares_missing_codes, is_data_frame
from reportgen.inputs.tables.frames import PandasSource
from reportgen.inputs.tables.source import Source

DECLARED_MISSING = "Codes that the file declares missing were read as missing."


def r_source(path: Path, name: str, sheet: str | None) -> Source:
    """The file's data frame. `sheet` names one among several."""
    frames = {each: value for each, value in objects_in(path).items() if is_data_frame(value)}
    if not frames:
        raise ReportgenError(
            f"{name} holds no data frame. If it holds a model, give it as --model, or alone and with no "
            "--formula, --outcome or --inputs."
        )
    with reading_r(name):
        frame = chosen(frames, sheet, name, "data frame", "--sheet")
        source = PandasSource(as_pandas(frame))
    source.name = name
    if any(map(declares_missing_codes, frame.items)):
        source.notes = [*source.notes, DECLARED_MISSING]
    return source
